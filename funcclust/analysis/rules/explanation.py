"""Explain the clusters, and the runs that stopped early, by the inputs of the simulation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funcclust.analysis.rules.conditions import Rule
from funcclust.analysis.rules.forest import CrossFittedForest, stratified_sample
from funcclust.analysis.rules.induction import best_rules, find_premises
from funcclust.analysis.rules.inputs import Input, Number, as_numbers, as_table, describe, encode
from funcclust.analysis.rules.join import Join, is_another_id, join
from funcclust.arrays import Array, Floats, Integers, Mask, Seed
from funcclust.words import some


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """How the inputs of the runs account for their clusters.

    Attributes
    ----------
    matched
        The number of runs that have a row of inputs.
    unmatched_runs, unmatched_inputs
        Runs with no row, and ids of rows with no run.
    joined_on
        The id columns; empty if curves without names were joined by position.
    ignored
        The columns that were not used as inputs, each with the reason.
    n_runs
        The matched runs that were used: not set aside, nor too short to have a cluster.
    importance
        By input, greatest first: how much the held-out probability of the right cluster falls
        when that input is shuffled, with all clusters counting equally. About 0 for an input
        with no effect. Inputs that copy each other share their importance.
    balanced_accuracy, chance
        The cross-validated share of runs predicted rightly, averaged over the clusters of two
        runs or more, and what guessing achieves.
    informative
        Whether the inputs predict better than luck could. If not, there are no rules.
    rules
        Up to three for each cluster.
    clusters
        The clusters, in the order of the columns of `predict_proba`.
    table
        The inputs by run, with a column ``cluster`` that is -1 for runs that were not used.
    stopped_early
        The same analysis of stopping early (1) against finishing (0), if there are runs of both kinds.
    """

    matched: int
    unmatched_runs: list[str]
    unmatched_inputs: list[str]
    joined_on: tuple[str, ...]
    ignored: dict[str, str]
    n_runs: int
    importance: dict[str, float]
    balanced_accuracy: float
    chance: float
    informative: bool
    rules: list[Rule]
    clusters: Integers
    table: pd.DataFrame
    _inputs: list[Input]
    _forest: CrossFittedForest
    stopped_early: "Explanation | None" = None

    def predict_proba(self, inputs: Any) -> Floats:
        """Return the probability of each of `clusters`, for a table of inputs or a mapping for one run."""
        table = as_table(inputs, list(self.table.columns.drop("cluster")))
        return self._forest.predict_proba(encode(self._inputs, table))

    def predict(self, inputs: Any) -> Integers:
        """Return each row's likeliest cluster; for stopping early, 1 if its risk is above average."""
        return self.clusters[self._forest.decide(self.predict_proba(inputs))]

    @property
    def verdict(self) -> str:
        """One sentence on how much the inputs explain."""
        subject = "which runs stop early" if self._forest.favor_rare else "the clusters"
        if len(self.clusters) == 1:
            return "All matched runs are in one cluster, so the inputs have nothing to explain."
        if not self._inputs:
            return f"The inputs do not explain {subject}: no usable input varies between the runs."
        if not self._forest.forests:
            return f"The inputs do not explain {subject}: too few runs differ from the rest to test them."
        score = f"cross-validated balanced accuracy {self.balanced_accuracy:.0%}, chance {self.chance:.0%}"
        if self.informative:
            return f"The inputs predict {subject} ({score})."
        return f"The inputs do not explain {subject} any better than luck on {self.n_runs:,} runs ({score})."

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as JSON-ready values."""
        plain = ["matched", "unmatched_runs", "unmatched_inputs", "ignored", "n_runs", "importance"]
        plain += ["balanced_accuracy", "chance", "informative", "verdict"]
        return {name: getattr(self, name) for name in plain} | {
            "joined_on": list(self.joined_on),
            "rules": [rule.to_dict() for rule in self.rules],
            "stopped_early": self.stopped_early and self.stopped_early.to_dict(),
        }

    def __repr__(self) -> str:
        lines = [
            f"Matched {self.matched:,} runs with their inputs by {'/'.join(self.joined_on) or 'position'}."
        ]
        others = [f"{name} ({reason})" for name, reason in self.ignored.items() if name not in self.joined_on]
        for title, names in [
            ("Runs without inputs", self.unmatched_runs),
            ("Inputs without a run", self.unmatched_inputs),
            ("Columns not used", others),
        ]:
            if names:
                lines.append(f"{title}: {some(names)}.")
        for part in filter(None, [self, self.stopped_early]):
            lines += ["", part.verdict, *(f"  {rule}" for rule in part.rules)]
            if part.informative:
                ranking = [f"{name} {value:.2f}" for name, value in part.importance.items()]
                lines += [] if part.rules else ["  No short rule describes how."]
                lines.append(f"  Importance: {some(ranking)}.")
        return "\n".join(lines)


def explain(
    inputs: Any,
    names: ArrayLike,
    labels: ArrayLike,
    stopped_early: ArrayLike | None = None,
    *,
    decided: ArrayLike | None = None,
    run: str | Sequence[str] | None = None,
    random_state: Seed = None,
) -> Explanation:
    """Find which inputs lead to which cluster, and which make a run stop early.

    Parameters
    ----------
    inputs
        A DataFrame, an array or a mapping of names to columns, with one row a run in any order.
        Columns may hold numbers, text or booleans, with gaps.
    names
        ``(n_runs,)``. Rows are joined to these by their id: ``run_7`` matches ``runs/run_7.csv``,
        ``007`` and ``7.0``, and ``a/7`` matches two columns. Only the names ``0 .. n_runs - 1``
        are joined by position, with a table of that length that has no id.
    labels
        ``(n_runs,)``: each run's cluster, or -1 if it was set aside.
    stopped_early
        ``(n_runs,)``: True for runs that did not finish.
    decided
        ``(n_runs,)``: False for runs too short to have a cluster, which the cluster rules leave out.
    run
        The id column or columns, if they should not be found from their values.
    random_state
        A seed fixes the result.

    Examples
    --------
    >>> inputs = {"run": [f"run_{i}" for i in range(40)], "power": np.arange(40) * 2.5}
    >>> result = explain(inputs, np.arange(40), np.arange(40) > 25, random_state=0)
    >>> print(result.rules[1])
    cluster 1 if power > 64 (true of 100% of 14 such runs; covers 100%)
    >>> result.predict({"power": 80})
    array([1])
    """
    runs = np.asarray(names)
    clusters = _per_run("labels", labels, len(runs)).astype(int)
    stopped = _per_run("stopped_early", False if stopped_early is None else stopped_early, len(runs))
    known = _per_run("decided", True if decided is None else decided, len(runs)).astype(bool)
    if not (index := pd.Index(runs)).is_unique:
        raise ValueError(f"Several runs are named {index[index.duplicated()][0]}. Give each its own name.")

    table = as_table(inputs)
    joined = join(table, runs, [run] if isinstance(run, str) else [str(column) for column in run or ()])
    found = joined.rows >= 0
    table = table.iloc[joined.rows[found]].set_axis(index[found].rename("curve"))
    ids = [name for name in table if name in joined.columns or is_another_id(table[name], runs[found])]
    table = table.drop(columns=ids)
    clusters = np.where(known, clusters, -1)[found]
    if (clusters < 0).all():
        raise ValueError(f"None of the {found.sum()} runs that have inputs has a cluster. Check the run ids.")

    rng = np.random.default_rng(random_state)
    report = _join_report(joined, runs, ids)
    result = _explain(table, clusters, report, rng, of_stopping=False)
    stopped = stopped[found].astype(bool)
    if stopped.all() or not stopped.any():
        return result
    return replace(result, stopped_early=_explain(table, stopped.astype(int), report, rng, of_stopping=True))


def _per_run(name: str, values: ArrayLike, n_runs: int) -> Array:
    if np.shape(values) not in [(), (n_runs,)]:
        raise ValueError(
            f"{name} must have one value for each of {n_runs} runs; got shape {np.shape(values)}."
        )
    return np.broadcast_to(values, n_runs)


def _join_report(joined: Join, names: Array, ids: list[str]) -> dict[str, Any]:
    return {
        "matched": joined.matched,
        "unmatched_runs": [str(name) for name in names[joined.rows < 0]],
        "unmatched_inputs": joined.unmatched_ids,
        "joined_on": joined.columns,
        "ignored": dict.fromkeys(ids, "a run id"),
    }


def _explain(
    table: pd.DataFrame, labels: Integers, report: dict[str, Any], rng: np.random.Generator, of_stopping: bool
) -> Explanation:
    usable: Mask = labels >= 0
    used = table[usable]
    clusters, classes, counts = np.unique(labels[usable], return_inverse=True, return_counts=True)
    sample = stratified_sample(classes, rng)
    inputs, ignored = describe(used.iloc[sample])
    codes = encode(inputs, used.iloc[sample])
    widths = [each.width for each in inputs]
    forest = CrossFittedForest(codes, classes[sample], counts / counts.sum(), widths, of_stopping, rng)

    rules: list[Rule] = []
    if forest.informative:
        premises = find_premises(inputs, codes, classes[sample], int(rng.integers(2**31)))
        for target in sorted(premises.keys() - ({0} if of_stopping else set())):
            cluster = int(clusters[target])
            outcome = "stops early" if of_stopping else f"cluster {cluster}"
            rules += best_rules(premises[target], used, classes == target, cluster, outcome)
    # A text column that differs in every run is one more name for it, and is not listed.
    importance = {name: 0.0 for name, reason in ignored.items() if reason == "constant"}
    importance.update(zip((each.name for each in inputs), forest.importance.tolist(), strict=True))
    numbers = {each.name: as_numbers(table[each.name]) for each in inputs if isinstance(each, Number)}
    return Explanation(
        **report | {"ignored": report["ignored"] | ignored},
        n_runs=len(used),
        importance=dict(sorted(importance.items(), key=lambda item: -item[1])),
        balanced_accuracy=forest.balanced_accuracy,
        chance=forest.chance,
        informative=forest.informative,
        rules=rules,
        clusters=clusters,
        table=pd.DataFrame({**dict(table.items()), **numbers, "cluster": labels}, index=table.index),
        _inputs=inputs,
        _forest=forest,
    )
