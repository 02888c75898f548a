"""The findings in plain words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from funcclust.model.options import REGIMES
from funcclust.report.clusters import ClusterFacts
from funcclust.report.descriptions import is_pointwise
from funcclust.report.facts import Facts
from funcclust.words import counted, percent, some

if TYPE_CHECKING:
    from funcclust.analysis.rules.conditions import Rule
    from funcclust.analysis.rules.explanation import Explanation

_CLUSTERS_TOLD = 8
_WARNINGS_TOLD = 5
_RELIABLE = 0.9  # A rule is stated without a hedge if its whole interval is above this precision.


def sentences(findings: Facts) -> list[str]:
    told = [
        headline(findings),
        *filter(None, [findings.remark]),
        *findings.clustering.remarks,
        *_choice(findings),
        *_comparison(findings),
        *_clusters(findings),
        *map(str, findings.modes),
        *(findings.limits.sentences() if findings.limits else ()),
        *_odd_runs(findings),
        *_warnings(findings),
    ]
    if findings.explanation is not None:
        told += _inputs(findings, findings.explanation)
    return told + findings.surrogate_notes[:2] + _next_steps(findings)


def leads(findings: Facts) -> list[str]:
    """Return what the first screen says beside the regimes."""
    limits = findings.limits.sentences()[:1] if findings.limits else []
    told = [findings.remark, *limits, *findings.surrogate_notes[:1], *_warnings(findings)[:2]]
    return [*filter(None, told), *_comparison(findings), *_next_steps(findings)]


def regime(findings: Facts, facts: ClusterFacts) -> str:
    """Return a cluster's share, its shape and its cause, in one sentence."""
    if len(findings.clusters) == 1:
        return f"In a typical run, {facts.shape}." if facts.shape else ""
    told = f"In {percent(facts.share)} of the runs ({facts.size:,}), {facts.shape or 'little was observed'}"
    rule = f" The cluster's rule is: {facts.definition}." * bool(facts.definition)
    if not (rules := findings.rules_of(facts.cluster)):
        return f"{told}.{rule}"
    sure = rules[0].precision_interval[0] >= _RELIABLE
    return (
        f"{told}; this {'happens' if sure else 'is likeliest'} when "
        f"{rules[0].premise}{', among other cases' * (len(rules) > 1)}.{rule}"
    )


def _next_steps(findings: Facts) -> list[str]:
    if findings.explanation is None:
        advice = "If it holds the inputs of the runs, pass it as --inputs."
        return [f"{name} was set aside. {advice}" for name in findings.reading.other_tables]
    if findings.modes and findings.validation is None:
        return [
            "For the share of the variance that each input causes, and to predict new runs, "
            "use funcclust surrogate."
        ]
    return []


def headline(findings: Facts) -> str:
    """Return the answer in one sentence."""
    clustering, totals = findings.clustering, findings.totals
    runs, k = counted(totals["n_curves"] - totals["skipped"], "run"), clustering.n_clusters
    if not clustering.n_seen:
        return f"{runs} sorted by {counted(k, 'given centre')}."
    if clustering.choice is None:
        if (asked := clustering.options.n_clusters) is None:
            return f"{runs} in {counted(k, 'cluster')}."
        remark = "as asked" if k == asked else f"though k = {asked} was asked for"
        return f"{runs} in {counted(k, 'cluster')}, {remark}."
    return f"{runs} fall into {k} clusters." if k > 1 else f"No clear clusters among {runs}."


def _comparison(findings: Facts) -> Iterator[str]:
    """Say what was compared, unless it was the values at equal times."""
    if (compared := findings.clustering.compared) != "values":
        what = findings.clustering.view.of_what("the curves")
        slip = ", with time allowed to slip" * (findings.clustering.assigner.warp is not None)
        yield f"Distances compare {what}{slip}" + (
            "." if compared == REGIMES else f' (compare="{compared}").'
        )


def _choice(findings: Facts) -> Iterator[str]:
    choice, n_windows = findings.clustering.choice, findings.clustering.geometry.n_windows
    if choice is not None and 1 < n_windows == choice.n_clusters:
        yield f"These are only the {n_windows} spans that do not overlap; to divide them, ask for a larger k."
        return
    if choice is not None:
        yield str(choice) if choice.clear else f"The curves {choice.continuum}"
    if n_windows > 1:
        yield f"The runs cover {n_windows} spans that do not overlap, so each span was clustered apart."


def _clusters(findings: Facts) -> Iterator[str]:
    clusters = [facts for facts in findings.clusters if facts.size]
    if len(findings.clusters) == 1:
        for facts in clusters:
            yield f"The most typical run is {facts.representative}, and the most extreme is {facts.extreme}."
    elif len(clusters) > _CLUSTERS_TOLD:
        ends = [pick(clusters, key=lambda facts: facts.size) for pick in (max, min)]
        largest, least = (f"cluster {facts.title}, holds {_size(facts)}" for facts in ends)
        yield f"The largest, {largest}; the smallest, {least}."
    else:
        for facts in clusters:
            yield _cluster(facts, findings.rules_of(facts.cluster), is_pointwise(findings.clustering))


def _cluster(facts: ClusterFacts, rules: list["Rule"], pointwise: bool) -> str:
    run = "run " * facts.representative.isdigit() + facts.representative  # A bare number reads as a count.
    told = [f"Cluster {facts.title} holds {_size(facts)}, such as {run}."]
    if facts.shape:
        told.append(f"In that run, {facts.shape}.")
    if facts.contrast and not pointwise:  # The values at one time are a poor picture of a regime.
        told.append(f"Its {facts.contrast}.")
    if facts.n_partial > facts.size / 2:
        told.append(f"It is {'all' if facts.n_partial == facts.size else 'mostly'} partial runs.")
    if facts.definition:
        told.append(f"The cluster's rule is: {facts.definition}.")
    if rules:
        told.append(_causes(rules))
    return " ".join(told)


def _size(facts: ClusterFacts) -> str:
    undecided = f", {facts.n_undecided:,} of them undecided" if facts.n_undecided else ""
    return f"{counted(facts.size, 'run')} ({percent(facts.share)}){undecided}"


def shares_note(clusters: list[ClusterFacts]) -> str:
    """Say what the intervals of the shares assume."""
    told = "The intervals of the shares assume independent runs, which replicates and sweeps are not."
    if any(facts.n_undecided != 0 for facts in clusters):
        told += (
            " They allow for undecided runs: partial ones that are counted in the nearest cluster, but could "
            "as well be in another."
        )
    return told


def _odd_runs(findings: Facts) -> Iterator[str]:
    totals = findings.totals
    if count := totals["outliers"]:
        verb = "is an outlier" if count == 1 else "are outliers"
        yield f"{counted(count, 'run')} {verb}{_named(findings.outliers['curve'], count)}."
    else:
        yield "No run is an outlier."
    if totals["partial"]:
        unsure, count = totals.get("undecided"), totals["partial"]
        doubt = f" Of these, {unsure:,} could be in more than one cluster (undecided)." if unsure else ""
        yield (
            f"{counted(count, 'run')} {'is' if count == 1 else 'are'} partial, with values missing at the "
            f"start, at the end or in between, and only what was observed was compared.{doubt}"
        )
    if totals["skipped"]:
        reasons = findings.skipped["reason"].unique()
        why = f" ({reasons[0]})" if len(reasons) == 1 else ""
        names = _named(findings.skipped["curve"], totals["skipped"])
        yield f"{counted(totals['skipped'], 'run')} could not be used{why}{names}."


def _warnings(findings: Facts) -> list[str]:
    return [f"{line}." for line in findings.reading.warnings[:_WARNINGS_TOLD]]


def _named(names: ArrayLike, total: int) -> str:
    """Name the first few of `total` runs, of which only `names` may be known."""
    known = np.asarray(names)
    if len(known) == total:
        return f": {some(known)}"
    return f", among them {some(known[:5])}" if len(known) else ""


def _causes(rules: list["Rule"]) -> str:
    """Say when a cluster occurs, going by its rules."""
    verb = "occurs" if min(rule.precision_interval[0] for rule in rules) >= _RELIABLE else "is likeliest"
    premises = (f"{rule.premise} (in {rule.limits} of such runs)" for rule in rules)
    return f"It {verb} when {', or when '.join(premises)}."


def _inputs(findings: Facts, explanation: "Explanation") -> Iterator[str]:
    if findings.clustering.n_clusters > 1:
        yield _joined(explanation.verdict, explanation.ranking, explanation.scope)
    if explanation.design_gap and findings.clustering.tree:
        yield explanation.design_gap
    if explanation.stopped_early is not None:
        yield _joined(*explanation.stopped_early.sentences())
    if explanation.unmatched_runs:
        names = explanation.unmatched_runs
        yield f"No inputs were found for {counted(len(names), 'run')}: {some(names)}."
    if explanation.unmatched_inputs:
        names = explanation.unmatched_inputs
        yield f"No run was found for {counted(len(names), 'row')} of the inputs: {some(names)}."


def _joined(*told: str) -> str:
    return " ".join(filter(None, told))
