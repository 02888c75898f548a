"""File names that are not UTF-8."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import funcclust as fc

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid such names")


def latin(name):
    return Path(os.fsdecode(name.encode("latin-1")))


def write_run(path, level, variable="y"):
    path.parent.mkdir(parents=True, exist_ok=True)
    values = level + np.random.default_rng(abs(level)).normal(0, 0.01, 20)
    pd.DataFrame({"time": range(20), variable: values}).to_csv(path, index=False)


@pytest.mark.parametrize("options", [[], ["--memory", 0.0001]])
def test_a_latin_1_name_reaches_every_result(run, options):
    for i in range(30):
        write_run(latin(f"études/run_{i}.csv"), i % 2 * 100 + i // 2)
    write_run(latin("études/café.csv"), 10**6)
    latin("études/à lire.md").write_text("Made with care.")

    run("cluster", latin("études"), "-k", 2, "--out", latin("résultat"), *options)

    out = latin("résultat")
    assert pd.read_csv(out / "labels.csv", index_col="curve").status["café"] == "complete"
    summary = json.dumps(json.loads((out / "summary.json").read_text()), ensure_ascii=False)
    for text in (summary, (out / "report.html").read_text("utf-8")):
        assert "café" in text
        assert "à lire.md" in text
    assert fc.load(out / "model.nc").n_clusters_ == 2


def test_the_model_names_a_latin_1_run(tmp_path):
    for level, name in enumerate(["é", "è"]):
        write_run(tmp_path / latin(f"runs/{name}.csv"), level)
    fc.CurveClustering(2, objective="kmedoids").fit(fc.read(tmp_path / "runs")).save(tmp_path / "m.nc")
    table = fc.load(tmp_path / "m.nc").to_xarray()
    assert any(set(column.values.ravel()) == {"é", "è"} for column in table.variables.values())


def test_one_name_in_two_encodings_is_two_runs(tmp_path):
    write_run(tmp_path / "café.csv", 1)
    write_run(tmp_path / latin("café.csv"), 2)
    names = fc.read(tmp_path)["curve"].values.tolist()
    assert len(set(names)) == 2
    assert all(name.startswith("café") for name in names)


def test_cases_with_several_files_may_have_latin_1_names(tmp_path):
    for case in range(3):
        for variable in "PT":
            write_run(tmp_path / latin(f"été_{case}/{variable}.csv"), case, variable)
    assert fc.read(tmp_path)["curve"].values.tolist() == ["été_0", "été_1", "été_2"]


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "nc"])
def test_a_latin_1_name_is_read_in_binary_formats_too(tmp_path, suffix):
    for level, name in enumerate(["é", "a", "b"]):
        table = pd.DataFrame({"time": np.arange(20.0), "y": level + np.sin(np.arange(20))})
        plain = tmp_path / f"plain.{suffix}"
        if suffix == "nc":
            table.set_index("time").to_xarray().to_netcdf(plain)
        else:
            (table.to_parquet if suffix == "parquet" else table.to_csv)(plain, index=False)
        plain.rename(tmp_path / latin(f"{name}.{suffix}"))
    assert fc.read(tmp_path).sel(curve="é")["status"] == "complete"
