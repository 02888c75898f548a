"""The code of the README and the manual runs, and prints what the pages say that it prints.

Each page runs from top to bottom beside a small campaign: its ``python`` blocks, and the ``funcclust``
commands of its ``sh`` blocks. A ``text`` block that directly follows such code is its whole output. In it,
``...`` stands for anything, such as the last digits of a number, and lines may be broken anywhere.
"""

import doctest
import re
import shlex
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import funcclust as fc
from funcclust.cli import app

ROOT = Path(__file__).parents[1]
BODY = r"((?:(?!```).*\n)*)```$"
EXAMPLE = re.compile(rf"^```(python|sh)\n{BODY}(?:\n+```text\n{BODY})?", re.M)


@dataclass(frozen=True)
class Example:
    line: int  # Of the opening fence.
    language: str
    code: str
    stated: str | None

    @property
    def commands(self) -> list[str]:
        return re.findall(r"^funcclust (.*)", self.code.replace("\\\n", " "), re.M)

    def run(self, page: str, namespace: dict) -> None:
        if self.language == "python":
            # With the padding, a traceback gives the line of the page.
            exec(compile("\n" * self.line + self.code, page, "exec"), namespace)
            return
        for command in self.commands:
            app(shlex.split(command, comments=True), result_action="return_value", exit_on_error=False)

    def agrees_with(self, printed: str) -> bool:
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        return self.stated is None or doctest.OutputChecker().check_output(self.stated, printed, flags)


def examples(text: str) -> list[Example]:
    found = [
        Example(text.count("\n", 0, each.start()) + 1, *each.groups()) for each in EXAMPLE.finditer(text)
    ]
    return [example for example in found if example.language == "python" or example.commands]


PAGES = {
    page.name: found
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (found := examples(page.read_text("utf-8")))
}


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    @cache
    def written(n_runs):
        folder = tmp_path_factory.mktemp("campaign")
        fc.datasets.write_campaign(folder, n_runs)
        return folder

    return written


@pytest.mark.parametrize("page", PAGES)
def test_the_code_prints_what_the_page_states(page, campaign, tmp_path, monkeypatch, capsys):
    # Stated outputs are those of the tutorial's campaign. A page without any must work on whatever runs.
    n_runs = 300 if any(example.stated for example in PAGES[page]) else 30
    monkeypatch.chdir(shutil.copytree(campaign(n_runs), tmp_path / "work"))
    plt.switch_backend("agg")
    namespace, wrong = {}, []
    for example in PAGES[page]:
        example.run(page, namespace)
        if not example.agrees_with(printed := capsys.readouterr().out):
            wrong.append(f"{page}:{example.line} states\n{example.stated}but prints\n{printed}")
    plt.close("all")
    if wrong:
        pytest.fail("\n".join(wrong), pytrace=False)


@pytest.mark.parametrize(
    ("after", "agrees"),
    [
        ("```text\n0.6667 of all\n```", True),
        ("```text\n0.66...\nof all\n```", True),
        ("```text\n0.76... of all\n```", False),
        ("```text\n0.6667\n```", False),
        ("Prose.\n\n```text\nNo output of that code.\n```", True),
    ],
)
def test_a_false_output_is_noticed(after, agrees):
    (example,) = examples(f"```python\nprint(round(2 / 3, 4), 'of all')\n```\n\n{after}\n")
    assert example.agrees_with("0.6667 of all\n") is agrees
