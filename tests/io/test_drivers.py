"""Campaigns as their drivers lay them out: a folder for each run with a file of its inputs, or a design."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from funcclust.cautions import Caution
from funcclust.cli import app
from funcclust.io import from_runs, read
from funcclust.io.inputs.columns import coordinates
from funcclust.io.inputs.join import matched

MASSES, DAMPINGS = [0.5, 2.5, 1.5, 3.5], [0.25, 0.125, 0.75, 0.5]

DAKOTA = """\
      2 variables
  {m:e} mass
  {d:e} damping
      1 functions
      1 ASV_1:peak
      2 derivative_variables
      1 DVV_1:mass
      2 DVV_2:damping
      0 analysis_components
      {run} eval_id
"""
APREPRO = """\
 {{ DAKOTA_VARS = 2 }}
 {{ mass = {m} }}
 {{ damping = {d} }}
 {{ DAKOTA_FNS = 1 }}
 {{ ASV_1:peak = 1 }}
 {{ DAKOTA_EVAL_ID = {run} }}
"""
SETTINGS = {
    "params.in": DAKOTA,
    "params.in.{run}": APREPRO,
    "parameters.txt": "mass {m}\ndamping {d}\nsteps 100\n",
    "params.json": '{{"mass": {m}, "damping": {d}, "solver": "rk4"}}',
    "config.yaml": "# Written by the driver\nmass: {m}\ndamping: {d:e}\n",
    "inputs.toml": "mass = {m}\ndamping = {d}\n",
    "settings.ini": "mass = {m} ; kg\ndamping = {d}\n",
    "input.nml": "&model\n mass = {m}, damping = {d}d0\n/\n",
    "params.csv": "name,value\nmass,{m}\ndamping,{d}\n",
    "inputs.csv": "mass,damping\n{m},{d}\n",
}


@pytest.fixture
def study(tmp_path, write, write_run):
    """Write four runs, each in a folder with these other files."""

    def study(files):
        for run, (m, d) in enumerate(zip(MASSES, DAMPINGS, strict=True), 1):
            write_run(f"workdir.{run}/history.csv", level=m)
            for name, text in files.items():
                write(f"workdir.{run}/{name.format(run=run)}", text.format(m=m, d=d, run=run))
        return tmp_path

    return study


@pytest.mark.parametrize("name", SETTINGS)
def test_a_file_of_names_and_values_gives_the_inputs_of_its_run(study, name):
    curves = read(study({name: SETTINGS[name], "results.out": "{m} peak\n{d} final\n"}))

    inputs = coordinates(curves, "input").rename(columns=lambda name: name.removeprefix("model."))
    assert list(curves.data_vars) == ["P", "T"]
    assert_array_equal(curves["P"][:, 0], MASSES)
    assert inputs.to_dict("list") == {"mass": MASSES, "damping": DAMPINGS}


def test_ert_writes_each_input_twice_beside_its_own_records(study):
    files = {
        "parameters.txt": "BODY:mass {m}\nBODY:damping {d}\n",
        "parameters.json": '{{"mass": {{"value": {m}}}, "damping": {{"value": {d}}}}}',
        "jobs.json": '{{"real_id": {run}, "run_path": "realization-{run}"}}',
        "OK": "All jobs complete 10:11:12\n",
    }

    assert coordinates(read(study(files)), "input").to_dict("list") == {"mass": MASSES, "damping": DAMPINGS}


def test_all_curves_of_a_folder_share_its_inputs(tmp_path, write):
    for run, mass in enumerate(MASSES):
        write(
            f"{run}/out.csv",
            "seed,time,y\n" + "".join(f"{s},{t},{s * t}\n" for s in (1, 2) for t in range(5)),
        )
        write(f"{run}/params.txt", f"mass {mass} kg\n")

    assert_array_equal(read(tmp_path)["mass"], np.repeat(MASSES, 2))


def test_inputs_that_cannot_be_read_are_a_warning(study, write):
    folder = study({"params.txt": "mass {m}\n", "input.xml": "<?xml?><mass>{m}</mass>"})
    write("workdir.2/params.txt", "")

    curves = read(folder)

    assert_array_equal(curves["mass"], [0.5, np.nan, 1.5, 3.5])
    assert "params.txt is missing or cannot be read: workdir.2" in curves.attrs["warnings"]
    assert "input.xml" in curves.attrs["warnings"]


def test_bare_numbers_in_a_file_of_inputs_are_no_variable(tmp_path, write):
    for run in range(4):
        write(f"{run}/params.txt", f"{run}.5\n7\n0.3\n")
        write(f"{run}/level.txt", "".join(f"{run + t / 7}\n" for t in range(20)))

    assert read(tmp_path).to_dataarray().shape == (1, 4, 20)


def test_names_and_values_that_may_be_results_are_a_question(study):
    folder = study({"case.json": '{{"mass": {m}}}'})

    with pytest.raises(ValueError, match=r"(?s)--input-files case.json.*--input-files none"):
        read(folder)
    assert read(folder, input_files="case.json")["mass"].values.tolist() == MASSES
    assert "mass" not in read(folder, input_files="none").coords
    with pytest.raises(ValueError, match=r"no file of inputs that matches other\.json"):
        read(folder, input_files="other.json")


def test_results_within_a_file_of_inputs_are_no_inputs(study):
    curves = read(study({"config.json": '{{"model": {{"mass": {m}}}, "results": {{"peak": {d}}}}}'}))

    assert list(coordinates(curves, "input")) == ["model.mass"]


def test_a_run_that_left_only_its_inputs_is_skipped(study):
    folder = study({"params.in": DAKOTA})
    (folder / "workdir.2" / "history.csv").unlink()

    curves = read(folder)

    assert curves["status"].values.tolist() == ["complete", "skipped", "complete", "complete"]
    assert curves["mass"].values.tolist() == MASSES


def test_inputs_may_lie_beside_their_runs_in_one_folder(tmp_path, write, write_run):
    for run, mass in enumerate(MASSES):
        write_run(f"run_{run}.csv", level=mass)
        write(f"params_{run}.json", json.dumps({"mass": mass}))

    assert read(tmp_path)["mass"].values.tolist() == MASSES


def test_inputs_are_no_curves_even_if_the_results_cannot_be_read(tmp_path, write):
    for run in range(4):
        write(
            f"realization-{run}/parameters.txt", "".join(f"{name} {run}.{len(name)}\n" for name in "ABCDEFGH")
        )
        write(f"realization-{run}/FIELD.UNSMRY", "\0\0\0\x10SEQHDR")

    with pytest.raises(ValueError, match=r"UNSMRY.*binary"):
        read(tmp_path)


def test_the_command_needs_no_table_of_inputs(tmp_path, write, write_run, capsys):
    for run, mass in enumerate(np.random.default_rng(0).random(30)):
        write_run(f"study/{run}/out.csv", level=mass + 50 * (mass > 0.5))
        write(f"study/{run}/params.yaml", f"mass: {mass}\n")

    command = ["cluster", str(tmp_path / "study"), "-k", "2", "--out", str(tmp_path / "out")]
    app(command, result_action="return_value")

    assert "mass > 0.5" in capsys.readouterr().out


@pytest.fixture
def design():
    return pd.DataFrame(np.random.default_rng(0).random((10, 2)), columns=["speed", "yield"])


def shots(numbers):
    return np.array(sorted(f"shot_{number}" for number in numbers))


@pytest.mark.parametrize("first", [0, 1])
def test_a_design_without_a_key_is_matched_in_numeric_order(design, first):
    with pytest.warns(Caution, match="in the order of their numbers"):
        inputs = matched(design, shots(range(first, first + 10)), None)[0]

    assert_allclose(inputs.loc[[f"shot_{first + row}" for row in range(10)]], design)


def test_a_design_whose_order_is_in_doubt_is_a_question(design):
    gapped = shots([*range(9), 12])

    for table, names in [
        (design, gapped),
        (design.sort_values("speed", ignore_index=True), shots(range(10))),
    ]:
        with pytest.raises(ValueError, match="--in-order"):
            matched(table, names, None)
    assert_allclose(matched(design, gapped, "order")[0].loc["shot_12"], design.iloc[-1])
    with pytest.raises(ValueError, match="10 rows for 9 runs"):
        matched(design, shots(range(9)), None)


@pytest.mark.parametrize(("step", "options"), [(1, []), (2, ["--in-order"])])
def test_the_command_says_that_it_matched_a_design_in_order(
    tmp_path, write, write_run, capsys, step, options
):
    speeds = np.random.default_rng(0).random(30)
    for run, speed in enumerate(speeds):
        write_run(f"runs/shot_{step * run}.csv", level=speed + 50 * (speed > 0.5))
    table = write("design.txt", "speed yield\n" + "".join(f"{speed} {speed * 99 % 1}\n" for speed in speeds))

    command = ["cluster", str(tmp_path / "runs"), "-k", "2", "--out", str(tmp_path / "out")]
    app([*command, "--inputs", str(table), *options], result_action="return_value")

    assert "speed > 0.5" in capsys.readouterr().out
    assert "matched by position" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize(
    ("name", "text", "inputs"),
    [
        (
            "parameters.json",
            '{{"LOG_K": {{"value": {m}}}, "LOG10_FAULT": {{"F1": {d}}}}}',
            "LOG_K LOG10_FAULT.F1",
        ),
        ("config.json", '{{"T_out": {m}, "result": {d}, "scores": [{d}, 1]}}', "T_out"),
        ("params.json", '{{"mass": {m}, "variables": ["P", "T"]}}', "mass"),
        ("params.txt", "solver rk{run}\nmass {m}\n", "solver mass"),
    ],
)
def test_a_file_of_inputs_gives_all_of_them_and_none_of_its_results(study, name, text, inputs):
    assert list(coordinates(read(study({name: text})), "input")) == inputs.split()


@pytest.mark.parametrize("name", ["fitted_params.txt", "final_variables.txt", "peak_in_core.txt"])
def test_results_with_a_word_for_inputs_in_their_name_are_a_question(study, name):
    with pytest.raises(ValueError, match=f"--input-files {name}"):
        read(study({name: "peak {m}\nlevel {d}\n"}))


def test_one_name_in_two_files_of_inputs_keeps_both_values(study):
    inputs = coordinates(read(study({"config.txt": "a {m}\n", "params.txt": "a {d}\n"})), "input")

    assert inputs.to_dict("list") == {"a": MASSES, "a_2": DAMPINGS}


@pytest.mark.parametrize(
    ("curves", "inputs"), [("{}/out.csv", "{}_params.txt"), ("{}/1/out.csv", "params.txt")]
)
def test_inputs_may_be_named_after_their_run_or_lie_above_its_replicates(
    tmp_path, write, write_run, curves, inputs
):
    for case, mass in zip(["cold", "dry", "hot", "wet"], MASSES, strict=True):
        write(f"{case}/{inputs.format(case)}", f"mass {mass}\n")
        for name in {curves, curves.replace("1", "2")}:
            write_run(name.format(case), level=mass)

    found = read(tmp_path)

    assert_array_equal(found["mass"], found["P"][:, 0])


def test_a_list_of_the_runs_leaves_them_the_inputs_in_their_folders(study, write):
    write("index.csv", "path\n" + "".join(f"workdir.{run}/history.csv\n" for run in range(1, 5)))

    assert read(study({"params.txt": "mass {m}\n"}))["mass"].values.tolist() == MASSES


def test_a_table_of_results_that_lists_the_runs_is_a_question(study, write):
    folder = study({})
    write("results.csv", "file,peak\n" + "".join(f"workdir.{i}/history.csv,{i}.5\n" for i in range(1, 5)))

    with pytest.raises(ValueError, match=r"(?s)--input-files results.csv.*--input-files none"):
        read(folder)
    assert "peak" not in read(folder, input_files="none").coords
    assert read(folder, input_files="results.csv")["peak"].attrs["role"] == "input"


def test_an_array_that_is_named_as_inputs_is_no_curve(tmp_path):
    for run, mass in enumerate(MASSES):
        (tmp_path / str(run)).mkdir()
        np.save(tmp_path / f"{run}/params.npy", [mass, 7, 0.3])
        np.save(tmp_path / f"{run}/level.npy", mass + np.arange(20))

    assert_array_equal(read(tmp_path)["value"][:, 0], MASSES)


@pytest.mark.filterwarnings("error")
def test_the_runs_of_a_list_are_matched_by_position_without_a_word(design):
    names = from_runs([pd.DataFrame({"time": [0, 1], "y": [0, run]}) for run in range(10)])["curve"].values

    assert names.tolist() == list("0123456789")
    assert_allclose(matched(design, names, None)[0], design)
    with pytest.raises(ValueError, match="reset_index"):
        matched(design.sort_values("speed"), names, None)
