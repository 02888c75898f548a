"""The findings in plain words, for the page, the terminal and summary.json alike."""

from collections.abc import Iterator

import pandas as pd

from funcclust.analysis.rules.conditions import Rule
from funcclust.report.clusters import ClusterFacts
from funcclust.report.descriptions import run_title
from funcclust.report.facts import Facts
from funcclust.words import counted, listing, percent, some

_CLUSTERS_TOLD, _ROWS_PRINTED, _WARNINGS_TOLD = 8, 20, 5
_RELIABLE = 0.9  # A rule is stated without a hedge if its whole interval is above this precision.


def sentences(findings: Facts) -> list[str]:
    """Return all findings, the most important first."""
    told, first = [headline(findings), *verdict(findings)], findings.clusters[0]
    if len(findings.clusters) > 1:
        told += [_cluster(findings, facts) for facts in findings.clusters[:_CLUSTERS_TOLD] if facts.size]
        if inputs := findings.explanation:
            told.append(" ".join(filter(None, [inputs.verdict, inputs.ranking, inputs.scope])))
    elif first.size:
        told.append(f"The most typical run is {first.representative}, and the most extreme {first.extreme}.")
    return [*told, *_rest(findings), *findings.sensitivity.sentences[:2]]


def summary(findings: Facts) -> list[str]:
    """Return the lines for a terminal: the answer, a table of the clusters, and what needs attention."""
    lines = [headline(findings), *verdict(findings)]
    if (k := len(findings.clusters)) > 1:
        rows = [["Cluster", "Runs", "Share", "Name", "Cause" * bool(findings.explanation)]]
        for facts in findings.clusters[:_ROWS_PRINTED]:
            rules = findings.rules_of(facts.cluster)
            cause = "".join(map(_premise, rules[:1])) + ", or others" * (len(rules) > 1)
            rows.append([str(facts.cluster), f"{facts.size:,}", percent(facts.share), label(facts), cause])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", *("  ".join(map("{:{}{}}".format, row, ">>><<", widths)).rstrip() for row in rows)]
        lines += [f"The report has all {k} clusters."] * (k > _ROWS_PRINTED)
    return [*lines, "", *rest] if (rest := _rest(findings)) else lines


def _rest(findings: Facts) -> list[str]:
    limits = findings.limits.sentences() if findings.limits else []
    return [*map(str, findings.modes), *limits, *attention(findings)]


def label(facts: ClusterFacts) -> str:
    """Return the user's name for a cluster, or else the best that can be given."""
    return facts.name or facts.short_name or f"like {run_title(facts.representative)}" * bool(facts.size)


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


def verdict(findings: Facts) -> list[str]:
    """Say what the clusters rest on."""
    choice, n_windows = findings.clustering.choice, findings.clustering.geometry.n_windows
    told = [f"The runs cover {n_windows} spans that do not overlap, so each span was clustered apart."]
    told *= n_windows > 1
    if choice is None:
        view, compared = findings.clustering.view.of_what("the curves"), findings.clustering.compared
        slip = ", with time allowed to slip" * (findings.clustering.assigner.warp is not None)
        return told + [f'Distances compare {view}{slip} (compare="{compared}").'] * (compared != "values")
    if 1 < n_windows == choice.n_clusters:
        return [*told, "No span holds more than one cluster."]
    if not choice.clear:
        return [f"The curves {choice.continuum}".replace("so k = 1", "so the number of clusters, k, is 1")]
    if choice.named:
        return [*told, "The clusters follow the names that you gave."]
    # The coarser cuts that `choice` offers are left out, since they would merge runs across a gap.
    told += [f"The clusters are {'apart' if choice.unstable else 'clearly apart'} in {choice.compared}."]
    if choice.unstable:
        weakest = min((facts for facts in findings.clusters if facts.gap), key=lambda facts: facts.stability)
        told.append(f"The gap at {choice.unstable} is {weakest.gap}.")
    told += [f"A split at {choice.near_miss} nearly made one more."] * bool(choice.near_miss)
    capped = choice.capped or choice.n_clusters == len(choice.cost) > 9
    return told + ["No more clusters were tried."] * capped


def attention(findings: Facts) -> list[str]:
    """Return what a reader may have to act on."""
    told = [findings.remark, *findings.clustering.remarks, *_odd_runs(findings)]
    told += [f"{line}." for line in findings.reading.warnings[:_WARNINGS_TOLD]]
    if (inputs := findings.explanation) is None:
        advice = "If it holds the inputs of the runs, pass it as --inputs."
        told += [f"{name} was set aside. {advice}" for name in findings.reading.other_tables]
        return list(filter(None, told))
    told += [inputs.design_gap] * bool(findings.clustering.tree)
    if failing := inputs.stopped_early:
        # If those runs are just one cluster, its own rules say why, and a second estimate would confuse.
        failed, labels = set(failing.table.index[failing.values == 1]), inputs.table["cluster"]
        if all(failed != set(labels.index[labels == rule.cluster]) for rule in inputs.rules):
            told.append(" ".join(failing.sentences()))
    if names := inputs.unmatched_runs:
        told.append(f"No inputs were found for {counted(len(names), 'run')}: {some(names)}.")
    if names := inputs.unmatched_inputs:
        told.append(f"No run was found for {counted(len(names), 'row')} of the inputs: {some(names)}.")
    if findings.modes and findings.validation is None:
        told.append("To learn how much each input causes, and to predict new runs, use funcclust surrogate.")
    return list(filter(None, told))


def causes(rules: list[Rule]) -> str:
    """Say when a cluster occurs, going by its rules."""
    verb = "occurs" if min(rule.precision_interval[0] for rule in rules) >= _RELIABLE else "is likeliest"
    return f"It {verb} when {', or when '.join(map(_premise, rules))}."


def _premise(rule: Rule) -> str:
    return f"{rule.premise} (about {percent(rule.precision)} of such runs; 95% interval {rule.limits})"


def shares_note(findings: Facts) -> str:
    """Say what the shares count, and what their intervals assume."""
    told = "The intervals of the shares assume independent runs, which replicates and sweeps are not."
    if findings.sampling.worth < 1:
        told = "The intervals of the shares count all the replicates of a design as one run."
    if n_aimed := len(findings.sampling.aimed):
        told += f" The shares leave out {counted(n_aimed, 'aimed run')}, since those are no random sample."
    if any(facts.n_undecided != 0 for facts in findings.clusters):
        told += " The intervals allow for ambiguous runs, which count in one cluster but could be in another."
    return told


def _cluster(findings: Facts, facts: ClusterFacts) -> str:
    size = f"{counted(facts.size, 'run')} ({percent(facts.share)})"
    doubt = f", {facts.n_undecided:,} of them ambiguous" if facts.n_undecided else ""
    told = [f"Cluster {facts.title} holds {size}{doubt}, such as {run_title(facts.representative)}."]
    if facts.contrast:
        told.append(f"Its {facts.contrast}.")
    if facts.definition:
        told.append(f"The cluster's rule is: {facts.definition}.")
    if rules := findings.rules_of(facts.cluster):
        told.append(causes(rules))
    return " ".join(told)


def _odd_runs(findings: Facts) -> Iterator[str]:
    totals = findings.totals
    if count := totals["outliers"]:
        verb = "is an outlier" if count == 1 else "are outliers"
        yield f"{counted(count, 'run')} {verb}{_named(findings.outliers, count)}."
    if count := totals["partial"]:
        unsure = totals.get("undecided")
        doubt = f" Of these, {unsure:,} could be in more than one cluster (ambiguous)." if unsure else ""
        verb = "is" if count == 1 else "are"
        yield f"{counted(count, 'run')} {verb} partial, so only what was observed was compared.{doubt}"
    if count := totals["skipped"]:
        reasons = findings.skipped["reason"].unique()
        why = f" ({reasons[0]})" if len(reasons) == 1 else ""
        yield f"{counted(count, 'run')} could not be used{why}{_named(findings.skipped, count)}."


def _named(runs: pd.DataFrame, total: int) -> str:
    """Name the first few of `total` runs, of which only these `runs` may be known."""
    return f": {listing(runs['curve'].to_numpy(), total, 5)}" * bool(len(runs))
