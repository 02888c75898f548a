"""Which inputs of a simulation lead to which cluster."""

from funcclust.analysis.rules.conditions import Condition, Rule
from funcclust.analysis.rules.explanation import Explanation
from funcclust.analysis.rules.study import explain

__all__ = ["Condition", "Explanation", "Rule", "explain"]
