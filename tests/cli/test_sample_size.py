import re
import subprocess
import sys

import numpy as np
import pytest
from cyclopts import App

from funcclust.cli.sample_size import sample_size
from funcclust.datasets import six_group_law, six_groups, write_campaign


def run(options):
    App(default_command=sample_size, result_action="return_value")(options.split(), exit_on_error=False)


def test_every_bound_is_printed_under_its_question(capsys):
    run("--tolerance 0.1 --sq-radius 1 --decay 2 --spread 0.2 -k 6")
    measuring, training = capsys.readouterr().out.split("How many training curves")
    assert "betting" in measuring
    assert "2,952" in measuring  # 8 ln(40) / 0.1^2
    for expected in ("158,333", "132,004,978  d = 13", "Recommended"):
        assert expected in training


def test_percentages_and_plain_numbers_agree(capsys):
    run("--tolerance 2% --distortion 25 --confidence 90% --loss-bound 10")
    in_percent = capsys.readouterr().out
    run("--tolerance 0.5 --confidence 0.9 --loss-bound 10")
    assert capsys.readouterr().out == in_percent
    assert "Recommended: 600 curves" in in_percent  # 10^2 ln(20) / (2 * 0.5^2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--loss-bound 1", "--distortion"),
        ("--loss-bound 1 --tolerance small", "'small'"),
        ("--loss-bound 1 --tolerance 0", "above 0; got 0"),
        ("--loss-bound 1 --tolerance 0.1 --confidence 95", "between 0 and 1"),
        ("--loss-bound 1 --tolerance 0.1 --spread 4", "variance"),
        ("--sq-radius 1 --tolerance 0.1", "--decay"),
        ("--sq-norm-bound 1 --tolerance 0.1 -k 2 --n-basis 0", "n_basis.*got 0"),
        ("--sq-norm-bound 1 --tolerance 0.1 -k 2 --truncation-bound 0.01", "n_basis"),
    ],
)
def test_mistakes_name_their_remedy(options, message):
    with pytest.raises(ValueError, match=message):
        run(options)


def test_solving_from_constants_loads_no_heavy_library():
    script = (
        "import sys; from funcclust.cli.sample_size import Modelling, sample_size;"
        "sample_size(tolerance='0.1', sq_radius=1, decay=2, spread=0.2, modelling=Modelling(6));"
        "sys.exit(str({'scipy', 'pandas', 'numba', 'sklearn', 'xarray'} & set(sys.modules) or '') or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_pilot_curves_give_the_distortion_and_every_bound(tmp_path, capsys):
    curves, grid, _ = six_groups(1000, 71)
    np.savetxt(tmp_path / "pilot.csv", np.column_stack([grid, curves.T]), delimiter=",")
    run(f"{tmp_path / 'pilot.csv'} -k 6 --tolerance 2%")
    text = " ".join(capsys.readouterr().out.split())
    value, low, high = map(float, re.search(r"pilot: (\S+) \(95% interval (\S+) to (\S+);", text).groups())
    assert low < six_group_law(grid).distortion < high
    assert float(re.search(r"at most (\S+),", text)[1]) == pytest.approx(0.02 * value, rel=1e-3)
    for expected in ("Proposition 1", "Dimension-free", "Theorem", "Recommended", "estimates from 1,000"):
        assert expected in text


def test_a_pilot_may_have_several_variables_and_crashed_runs(tmp_path, capsys):
    write_campaign(tmp_path, 60, seed=0)
    run(f"{tmp_path / 'runs'} --loss-bound 10")
    text = " ".join(capsys.readouterr().out.split())
    assert "Recommended" in text
    assert "left out" in text


def test_a_random_projection_says_when_it_reduces_nothing(tmp_path, capsys):
    np.save(tmp_path / "pilot.npy", six_groups(400, 20).curves)
    run(f"{tmp_path / 'pilot.npy'} -k 6")
    assert re.search(
        "Random projection.*reduces nothing, as a curve has only 20 values", capsys.readouterr().out
    )
    run("--tolerance 0.1 --sq-norm-bound 1 -k 6")
    assert re.search("Random projection.*reduces nothing unless", capsys.readouterr().out)


def test_the_questions_that_need_no_data_are_answered_without_any(capsys):
    run("--rarity 0.1%")

    printed = capsys.readouterr().out
    assert all(words in printed for words in ("59 runs", "402 runs", "2,995 runs", "--sq-norm-bound"))
