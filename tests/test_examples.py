import doctest
import re
import runpy
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from matplotlib.image import imread


def six_groups(table):
    np.testing.assert_allclose(table.root_W_N / table.exact, 1, atol=4 * 0.476 / (3 * 500) ** 0.5)


def four_distortions(table):
    assert (table.W_dN <= table.W_N).all()
    assert (table.W_inf - table.W_d <= table.truncation_bound).all()
    assert (table.W_inf - table.W_N <= table.gap_bound).all()
    # Enough terms reach the optimum, to four standard errors. Too few cannot see the amplitudes.
    ratios = table.W_inf.isel(N=-1) / 155_836
    np.testing.assert_allclose(ratios.sel(d=64), 1, atol=4 * 0.952 / 2000**0.5)
    assert (ratios.sel(d=8) > 1.25).all()


def thesis_tables(table):
    np.testing.assert_allclose(table.final_cost / table.plain_cost, 1, atol=0.2)


def size_a_campaign(table):
    np.testing.assert_allclose(table.reached, table.target, rtol=0.2)


CHECKS = {check.__name__: check for check in (six_groups, four_distortions, thesis_tables, size_a_campaign)}
SCRIPTS = sorted(path.stem for path in (Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("name", SCRIPTS)
def test_each_example_writes_a_sound_table_and_a_figure(name, tmp_path):
    import_module(f"examples.{name}").main(["--small", "--out", str(tmp_path / "new")])
    CHECKS[name](xr.load_dataset(tmp_path / "new" / f"{name}.nc"))
    assert imread(tmp_path / "new" / f"{name}.png").std() > 0.05


@pytest.mark.parametrize("name", SCRIPTS)
def test_no_example_writes_over_a_users_file(name, tmp_path):
    (tmp_path / f"{name}.nc").write_text("mine")
    with pytest.raises(SystemExit, match=f"{name}.nc"):
        import_module(f"examples.{name}").main(["--small", "--out", str(tmp_path)])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("name", "code"), [("combustor", "cantera"), ("water_tank", "wntr"), ("wheel", "pymunk")]
)
def test_each_study_on_a_real_code_prints_what_the_manual_says(name, code, tmp_path, monkeypatch, capsys):
    pytest.importorskip(code)
    root = Path(__file__).parents[1]
    manual = (root / "docs" / "studies.md").read_text("utf-8")
    stated = re.search(rf"`{name}\.py`.*?```text\n(.*?)```", manual, re.S)[1]
    monkeypatch.chdir(tmp_path)

    runpy.run_path(str(root / "examples" / "real_codes" / f"{name}.py"))

    printed, flags = capsys.readouterr().out, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(stated, printed, flags), printed
    assert imread(f"{name}.png").std() > 0.05
