"""Every sentence on every card is checked against the runs of that card."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pages import campaign, text_of
from scipy.stats import binomtest, circmean

import funcclust as fc
from funcclust.compare.views.smoothing import smoothed
from funcclust.curves.grid import Grid
from funcclust.curves.traits import TRAITS
from funcclust.words import percent

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CODES = sorted((Path(__file__).parents[3] / "shared" / "data" / "codes").glob("*.npz"))
KINDS = {"minimum": "trough", "final level": "end", "last value": "final", "final swing": "swing"}
KINDS["count of full rises and falls"] = "turns"
VERBS = {
    "peak": ("peaks lower", "peaks higher"),
    "trough": ("goes lower", "stays higher"),
    "end final": ("ends lower", "ends higher"),
    "swing": ("varies less at the end", "varies more at the end"),
    "turns": ("turns less often", "turns more often"),
}
VERB = "(?:peaks|goes|stays|ends|varies|turns|has|mostly|oscillates)"
CONDITION = re.compile(r"(\w+\(.*?\)) (above|at most) ([-\d.,e+]*\d)[^(]*(?:\((.*)\))?")


def number(text):
    return float(text.replace(",", "").removesuffix("%")) / (100 if text.endswith("%") else 1)


class Card:
    """Each method takes one part of a card, and fails unless it can read all of it and finds it true."""

    def __init__(self, study, members, node, is_cluster):
        self.__dict__ |= study
        self.members, self.node, self.is_cluster = members, node, is_cluster
        self.is_partial = self.runs["status"].to_numpy() == "partial"

    def trait(self, name, how=None):
        """Rules are on the grid, and may be on its start, on an unwrapped angle, or on a smoothed curve."""
        parts = r"(?:smoothed over ([^ ,]+))?(?:, )?(unwrapped)?(?:, )?(?:up to time (\S+))?"
        width, unwrapped, end = re.fullmatch(parts, how or "").groups()
        grid = self.curves["time"].values
        grid = grid[: abs(grid - float(end or grid[-1])).argmin() + 1]
        values = self.curves[name[name.index("(") + 1 : -1]].values[:, : len(grid)].astype(float)
        if unwrapped:
            values = np.unwrap(values, period=360)
            values -= 360 * np.rint((values[:, :1] - circmean(values[:, 0], 180, -180)) / 360)
        values = smoothed(values, Grid(grid), float(width or 0))
        return fc.traits(values, [name[: name.index("(")]], grid=grid).iloc[:, 0].to_numpy()

    def share(self, told):
        size, n_runs = self.members.sum(), (self.runs["cluster"] >= 0).sum()
        found = re.fullmatch(r"(?:(\S+) )?([\d,]+) runs?(?: \(95% interval (\S+) to (\S+)\))?", told)
        assert number(found[2]) == size
        if size < n_runs:
            exact = binomtest(int(size), int(n_runs)).proportion_ci()
            assert found[1] == percent(size / n_runs)
            assert number(found[3]) <= 1.05 * exact.low
            assert number(found[4]) >= 0.95 * exact.high

    def rule(self, told):
        rule, scope, _ = told.partition(" (for its complete runs)")
        rows = self.members & ~self.is_partial if scope else self.members
        for condition in rule.split(", and "):
            if condition == "ends early":
                assert (self.runs["ending"][rows] != "time").all()
            elif ends := re.fullmatch(r"ends (by|after) time (\S+)", condition):
                last = (
                    self.curves["time"]
                    .where(self.curves.to_dataarray().notnull().any("variable"))
                    .max("time")
                )
                assert ((last.values[rows] > float(ends[2])) == (ends[1] == "after")).all()
            elif condition.startswith("nearest to examples like"):
                assert self.side_of(condition.split()[4])
            else:
                name, side, level, how = CONDITION.fullmatch(condition).groups()
                assert ((self.trait(name, how)[rows] > number(level)) == (side == "above")).all(), condition

    def side_of(self, run):
        """Tell whether the run lies on the same side as this card, at a split above it."""
        return any(
            getattr(split.measure, "like", "  ")[side] == run for split, side in self.tree.path(self.node)
        )

    def name(self, told):
        """A name compares, so each part must be the side of a split above the card."""
        sides = [self.tree.condition(*step) for step in self.tree.path(self.node)]
        for part in told.split(", ") if self.node else ():
            if named := [name for name in self.curves if re.match(rf"{re.escape(name)} {VERB}", part)]:
                name = max(named, key=len)
                for verb in re.split(rf" and (?={VERB})", part[len(name) + 1 :]):
                    kinds, ways = self.meaning(name, verb)
                    for way in ways:
                        assert any(
                            each.startswith(f"{kind}({name}) {way}") for each in sides for kind in kinds
                        )
            elif part == "ends early":
                assert (self.runs["ending"][self.members] != "time").all()
            else:
                assert part in sides or self.side_of(part.removeprefix("like "))

    def meaning(self, name, verb):
        """Return the traits that a verb may speak of, and the sides of their thresholds that it claims."""
        if verb.endswith("oscillates"):
            cycling = self.trait(f"turns({name})")[self.members & (self.runs["outlier"] == "")] > 4
            assert cycling.mean() > 0.5 if verb == "mostly oscillates" else cycling.all()
            return ["swing", "turns"], ["above"]
        if found := re.fullmatch(r"has an? (higher|later|lower|earlier|middling) (.*)", verb):
            kind = KINDS.get(found[2], found[2].replace(" ", "_"))
            assert kind in TRAITS
            ways = ["above"] if found[1] in ("higher", "later") else ["at most"]
            return [kind], ["above", "at most"] if found[1] == "middling" else ways
        kinds = next(kinds for kinds, verbs in VERBS.items() if verb in verbs)
        return kinds.split(), [("at most", "above")[VERBS[kinds].index(verb)]]

    def shape(self, told):
        variable, spans, scope = re.fullmatch(r"(.*) (peaks at .*)\.(?: \((.*)\))?", told).groups("")
        rows, odd = self.members.copy(), self.runs["outlier"].to_numpy() != ""
        if left_out := re.search(r"without (\d+) outlier", scope):
            assert int(left_out[1]) == (rows & odd).sum()
            rows &= ~odd
        rows &= ~self.is_partial | ("complete runs" not in scope)
        for verb, span in (each.split(" at ") for each in spans.split("; ")):
            kind = {"peaks": "peak", "is lowest": "trough", "ends": "final"}[verb]
            values, ends = (
                self.trait(f"{kind}({variable})")[rows],
                [number(end) for end in span.split(" to ")],
            )
            assert ((ends[0] <= values) & (values <= ends[-1])).all(), told

    def partial(self, told):
        count, ambiguous = re.fullmatch(r"(\d+) runs?(?:, of which (\d+) ambiguous)?", told).groups("0")
        assert int(count) == (self.members & self.is_partial).sum()
        assert int(ambiguous) == (self.runs["candidates"][self.members] != "").sum() * self.is_cluster

    def cause(self, told):
        verb, rules = re.fullmatch(r"It (occurs|is likeliest) when (.*)\.", told).groups()
        inputs = self.inputs.rename(columns=lambda name: re.sub(r"\W", "_", name))
        for rule in rules.split(", or when "):
            figures = r"(.*) \(about (\S+) of such runs; 95% interval (\S+) to (\S+)\)"
            premise, share, low, high = re.fullmatch(figures, rule).groups()
            assert number(low) <= number(share) <= number(high)
            for name in sorted(self.inputs, key=len, reverse=True):
                premise = premise.replace(name, re.sub(r"\W", "_", name))
            meets = inputs.eval(premise).to_numpy()
            assert number(low) - 0.005 <= self.members[meets].mean() <= number(high) + 0.005
            assert (verb == "is likeliest") or self.members[meets].mean() >= 0.9

    def gap(self, told):
        least = min((split for split, _ in self.tree.path(self.node)), key=lambda split: split.stability)
        if told == "Too weak to recur in any resample.":
            assert least.stability == 0
            return
        words = r"(Clear:|Doubtful:|Wide, but one side has only (\d+) runs?, so)"
        word, few, share = re.fullmatch(rf"{words} it recurs in (\S+) of resamples\.", told).groups()
        assert (share, word == "Clear:") == (percent(least.stability), least.stability >= 0.9)
        if few:
            nodes = 2 * self.tree.splits.index(least) + np.array([1, 2])
            assert int(few) == min(self.members_of(node).sum() for node in nodes)


@pytest.mark.parametrize("name", [*(f"codes/{path.name}" for path in CODES), "labelled/NPPAD96.npz"])
def test_all_that_a_card_says_is_true_of_its_runs(public_data, name, tmp_path, monkeypatch):
    monkeypatch.setattr("funcclust.report.Findings.picture", b"")
    is_code = name.startswith("codes")
    curves, inputs = campaign(public_data / name) if is_code else (fc.read(public_data / name), None)
    model = fc.CurveClustering(random_state=0).fit(curves)
    findings = fc.report.write(model, curves, tmp_path / "report.html", inputs)
    study = {"curves": curves, "inputs": inputs, "runs": findings.runs, "tree": (tree := model.tree_)}
    page = (tmp_path / "report.html").read_text("utf-8")
    cards = re.findall(r'<li class="regime".*?</li>', page, re.S)
    leaves = model.clustering_.runs.leaves
    paths = {leaf: {leaf, *(split.parent for split, _ in tree.path(leaf))} for leaf in np.unique(leaves)}

    study["members_of"] = lambda node: pd.Series(leaves).map(lambda leaf: node in paths[leaf]).to_numpy()

    assert len(cards) >= len(tree.splits) + 1
    for group, markup in enumerate(cards):
        if is_cluster := group < model.n_clusters_:
            node, members = int(np.flatnonzero(tree.regimes == group)[0]), model.labels_ == group
        else:
            node = findings.nodes.index(group)
            members = study["members_of"](node)
        parts = {
            kind: text_of(told)
            for _, kind, told in re.findall(r'<(dd|p|span) class="(\w+)">(.*?)</\1>', markup, re.S)
        }
        card = Card(study, members, node, is_cluster)
        assert {"name", "share", "shape"} <= parts.keys()
        for kind in parts.keys() - {"number", "merged", "note"}:
            getattr(card, kind)(parts[kind])
