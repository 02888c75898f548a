"""What the inputs explain, in plain words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from funcclust.report.facts import Facts
from funcclust.words import counted, percent, some

if TYPE_CHECKING:
    from funcclust.analysis.rules import Explanation, Rule

_RELIABLE = 0.9  # A rule is stated without a hedge if its whole interval is above this precision.


def causes(rules: list["Rule"]) -> str:
    """Say when a cluster occurs, going by its rules."""
    verb = "occurs" if min(rule.precision_interval[0] for rule in rules) >= _RELIABLE else "is likeliest"
    premises = (f"{rule.premise} (in {rule.limits} of such runs)" for rule in rules)
    return f"It {verb} when {', or when '.join(premises)}."


def sentences(findings: Facts, explanation: "Explanation") -> Iterator[str]:
    if findings.clustering.n_clusters == 1:
        yield halves_verdict(findings.halves)
    else:
        yield _joined(explanation.verdict, explanation.ranking, explanation.scope)
    stopping = explanation.stopped_early
    if stopping is not None:
        risks = [
            f"Of the runs with {rule.premise}, an estimated {percent(rule.precision)} stop early "
            f"(95% interval {rule.limits})."
            for rule in stopping.rules[:1]
        ]
        yield _joined(stopping.verdict, *risks, stopping.scope)
    if explanation.unmatched_runs:
        names = explanation.unmatched_runs
        yield f"No inputs were found for {counted(len(names), 'run')}: {some(names)}."
    if explanation.unmatched_inputs:
        names = explanation.unmatched_inputs
        yield f"No run was found for {counted(len(names), 'row')} of the inputs: {some(names)}."


def halves_verdict(halves: "Explanation | None") -> str:
    """Say what the inputs do to curves that form one cluster."""
    if halves is None:
        return "With one cluster, the inputs have nothing to explain."
    telling = halves.with_role("telling")
    return _joined(
        "The curves were cut in two anyway.",
        halves.verdict_on("the two parts"),
        f"Most telling: {some(telling)}." if telling else "",
        "One cut rules out no input.",
    )


def _joined(*told: str) -> str:
    return " ".join(filter(None, told))
