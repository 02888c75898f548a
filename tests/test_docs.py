"""The code of the README and the manual runs, page by page, beside a small campaign."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import funcclust as fc
from funcclust.cli import app

ROOT = Path(__file__).parents[1]
BLOCKS = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    fc.datasets.write_campaign(folder, 300)
    return folder


@pytest.mark.parametrize("page", BLOCKS)
def test_the_code_runs(page, campaign, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(campaign, tmp_path / "work"))
    plt.switch_backend("agg")
    namespace = {}
    for language, code in BLOCKS[page]:
        if language == "python":
            exec(compile(code, page, "exec"), namespace)
        for line in (
            re.findall(r"^funcclust (.*)", code.replace("\\\n", " "), re.M) if language == "sh" else []
        ):
            app(shlex.split(line, comments=True), result_action="return_value", exit_on_error=False)
    plt.close("all")
