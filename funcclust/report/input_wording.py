"""What the inputs explain, in plain words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from funcclust.words import counted, percent, some

if TYPE_CHECKING:
    from funcclust.analysis.rules import Explanation, Rule
    from funcclust.report.findings import Findings

_RELIABLE = 0.9  # The precision from which a rule is stated without a hedge.
_NO_EFFECT = 0.05  # Of the greatest importance.


def causes(rules: list["Rule"]) -> str:
    """Say when a cluster occurs, going by its rules."""
    verb = "occurs" if min(rule.precision for rule in rules) >= _RELIABLE else "is likeliest"
    return f"It {verb} when {', or when '.join(rule.premise for rule in rules)}."


def sentences(findings: "Findings", explanation: "Explanation") -> Iterator[str]:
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
