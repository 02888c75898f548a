"""The findings in plain words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from funcclust.pipeline.notes import some

if TYPE_CHECKING:
    from funcclust.analysis.rules import Explanation, Rule
    from funcclust.report.clusters import ClusterFacts
    from funcclust.report.findings import Findings

_CLUSTERS_TOLD = 8
_RELIABLE = 0.9  # The precision from which a rule is stated without a hedge.
_DOUBTS_TOLD = 5
# The reader's notes that change what was compared, in a way that the user may not have meant.
_DOUBTS = (
    "Warning",
    "Files with different names",
    "Set aside, other variables",
    "Each run has several files",
    "Files hold other variables",
    "Unnamed columns are called",
    "Variables are called",
)
_NO_EFFECT = 0.05  # Of the greatest importance.


def counted(number: int, noun: str) -> str:
    """Return a number with its noun.

    Examples
    --------
    >>> counted(1, "run"), counted(1200, "run")
    ('1 run', '1,200 runs')
    """
    return f"{number:,} {noun}{'s' * int(number != 1)}"


def percent(share: float) -> str:
    """Return a share as a percentage that rounds neither a rare regime to 0% nor the rest to 100%.

    Examples
    --------
    >>> percent(0.372), percent(0.034), percent(0.00002), percent(0.9996)
    ('37%', '3.4%', '0.002%', '99.96%')
    """
    if not np.isfinite(share):
        return ""
    margin = min(share, 1 - share)
    if margin < 1e-9:
        return f"{abs(share):.0%}"
    decimals = max(0, int(share < 0.5) - int(np.floor(np.log10(100 * margin))))
    return f"{np.format_float_positional(100 * share, decimals, trim='-')}%"


def sentences(findings: "Findings") -> list[str]:
    """Return the findings, the most important first."""
    told = [
        headline(findings),
        *_choice(findings),
        *_clusters(findings),
        *_odd_runs(findings),
        *_reading(findings.reading),
    ]
    if findings.explanation is not None:
        told += _inputs(findings, findings.explanation)
    return told


def headline(findings: "Findings") -> str:
    """Return the answer in one sentence."""
    model, totals = findings.model, findings.totals
    runs, k = counted(totals["n_curves"] - totals["skipped"], "run"), model.n_clusters_
    if model.clustering_.summary is None:
        return f"{runs} sorted by {counted(k, 'given centre')}."
    if model.choice_ is None:
        return f"{runs} in {counted(k, 'cluster')}, with k fixed in advance."
    return f"{runs} fall into {k} clusters." if k > 1 else f"No clear clusters among {runs}."


def _choice(findings: "Findings") -> Iterator[str]:
    choice, n_windows = findings.model.choice_, findings.model.clustering_.geometry.n_windows
    if choice is not None and 1 < n_windows == choice.n_clusters:
        yield f"These are only the {n_windows} spans that do not overlap; to divide them, ask for a larger k."
        return
    if choice is not None:
        verdict = str(choice).removeprefix("No clear clusters: ")
        yield verdict if choice.clear else verdict[0].upper() + verdict[1:]
    if n_windows > 1:
        yield f"The runs cover {n_windows} spans that do not overlap, so each span was clustered apart."


def _clusters(findings: "Findings") -> Iterator[str]:
    clusters = [facts for facts in findings.clusters if facts.size]
    if len(findings.clusters) == 1:
        for facts in clusters:
            yield f"The most typical run is {facts.representative}, and the most extreme is {facts.extreme}."
    elif len(clusters) > _CLUSTERS_TOLD:
        ends = [pick(clusters, key=lambda facts: facts.size) for pick in (max, min)]
        largest, least = (
            f"cluster {facts.cluster}, holds {counted(facts.size, 'run')} ({percent(facts.share)})"
            for facts in ends
        )
        yield f"The largest, {largest}; the smallest, {least}."
    else:
        yield from (_cluster(facts, findings.rules_of(facts.cluster)) for facts in clusters)


def _cluster(facts: "ClusterFacts", rules: list["Rule"]) -> str:
    size = f"{counted(facts.size, 'run')} ({percent(facts.share)})"
    told = [f"Cluster {facts.cluster} holds {size}, such as {_run(facts.representative)}."]
    if facts.contrast:
        told.append(f"Its {facts.contrast}.")
    if facts.n_partial > facts.size / 2:
        told.append(f"It is {'all' if facts.n_partial == facts.size else 'mostly'} partial runs.")
    if rules:
        verb = "occurs" if min(rule.precision for rule in rules) >= _RELIABLE else "is likeliest"
        told.append(f"It {verb} when {', or when '.join(rule.premise for rule in rules)}.")
    return " ".join(told)


def _run(name: str) -> str:
    """A bare number would read as a count."""
    return f"run {name}" if name.isdigit() else name


def _odd_runs(findings: "Findings") -> Iterator[str]:
    totals, runs = findings.totals, findings.runs
    if count := totals["outliers"]:
        verb = "is an outlier" if count == 1 else "are outliers"
        yield f"{counted(count, 'run')} {verb}{_named(findings.outliers['curve'], count)}."
    else:
        yield "No run is an outlier."
    if totals["partial"]:
        unsure = int((runs["candidates"] != "").sum()) if len(runs) == totals["n_curves"] else 0
        doubt = f" Of these, {unsure:,} could be in more than one cluster." if unsure else ""
        yield (
            f"{counted(totals['partial'], 'run')} stopped early or had gaps, and only what was observed "
            f"was compared.{doubt}"
        )
    if totals["skipped"]:
        reasons = findings.skipped["reason"].unique()
        why = f" ({reasons[0].removeprefix('it ')})" if len(reasons) == 1 else ""
        names = _named(findings.skipped["curve"], totals["skipped"])
        yield f"{counted(totals['skipped'], 'run')} could not be used{why}{names}."


def _reading(notes: str) -> list[str]:
    return [f"{line}." for line in notes.splitlines() if line.startswith(_DOUBTS)][:_DOUBTS_TOLD]


def _named(names: ArrayLike, total: int) -> str:
    """Name the first few of `total` runs, of which only `names` may be known."""
    known = np.asarray(names)
    if len(known) == total:
        return f": {some(known)}"
    return f", among them {some(known[:5])}" if len(known) else ""


def _inputs(findings: "Findings", explanation: "Explanation") -> Iterator[str]:
    if findings.model.n_clusters_ == 1:
        yield halves_verdict(findings.halves)
    else:
        yield explanation.verdict + _ranking(explanation)
    stopping = explanation.stopped_early
    if stopping is not None:
        risks = [
            f" Of the runs with {rule.premise}, {percent(rule.precision)} stop early."
            for rule in stopping.rules[:1]
        ]
        yield stopping.verdict + "".join(risks)
    if explanation.unmatched_runs:
        names = np.array(explanation.unmatched_runs)
        yield f"No inputs were found for {counted(len(names), 'run')}: {some(names)}."
    if explanation.unmatched_inputs:
        names = np.array(explanation.unmatched_inputs)
        yield f"No run was found for {counted(len(names), 'row')} of the inputs: {some(names)}."


def halves_verdict(halves: "Explanation | None") -> str:
    """Say what the inputs do to curves that form one cluster."""
    if halves is None:
        return "With one cluster, the inputs have nothing to explain."
    if not halves.informative:
        return "Cut in two anyway, the parts are not predicted by the inputs any better than by luck."
    return (
        f"Cut in two anyway, the parts are predicted by the inputs (cross-validated balanced accuracy "
        f"{halves.balanced_accuracy:.0%}, chance {halves.chance:.0%}).{_ranking(halves)}"
    )


def _ranking(explanation: "Explanation") -> str:
    importance = {
        name: value for name, value in explanation.importance.items() if name not in explanation.ignored
    }
    if not explanation.informative or max(importance.values(), default=0) <= 0:
        return ""
    names, values = np.array(list(importance)), np.array(list(importance.values()))
    matter = values > _NO_EFFECT * values.max()
    idle = "" if matter.all() else f" Little or no help: {some(names[~matter])}."
    return f" Most telling: {some(names[matter])}.{idle}"
