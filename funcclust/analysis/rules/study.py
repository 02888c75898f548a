"""Explain the clusters, and the runs that stopped early, by the inputs of the simulation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funcclust.analysis.rules.designs import Designs, deal_folds, evidence_weights
from funcclust.analysis.rules.evidence import Runs, tested_rules, with_common_ranges
from funcclust.analysis.rules.explanation import Explanation
from funcclust.analysis.rules.forest import CrossFittedForest, stratified_sample
from funcclust.analysis.rules.roles import roles
from funcclust.arrays import Array, Integers, Seed
from funcclust.inputs.columns import Number, as_numbers, as_table, describe, encode
from funcclust.inputs.join import Join, matched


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
    >>> result.rules[1].premise, result.rules[1].ranges
    ('power > 64', 'power 60 to 65')
    >>> result.predict({"power": 80})
    array([1])
    """
    runs = np.asarray(names)
    clusters = _per_run("labels", labels, len(runs)).astype(int)
    stopped = _per_run("stopped_early", False if stopped_early is None else stopped_early, len(runs))
    known = _per_run("decided", True if decided is None else decided, len(runs)).astype(bool)
    table, joined, ids = matched(as_table(inputs), runs, run)
    found = joined.rows >= 0
    set_aside, undecided = (clusters < 0)[found], ((clusters >= 0) & ~known)[found]
    clusters = np.where(known, clusters, -1)[found]
    if (clusters < 0).all():
        raise ValueError(f"None of the {found.sum()} runs that have inputs has a cluster. Check the run ids.")

    rng = np.random.default_rng(random_state)
    report = _join_report(joined, runs, ids)
    result = _explain(table, clusters, int(undecided.sum()), report, rng, of_stopping=False)
    stopped = stopped[found].astype(bool)
    # A run that could not be used did not finish either, as far as is known.
    endings = np.where(set_aside & ~stopped, -1, stopped)
    if not {0, 1} <= set(np.unique(endings)):
        return result
    return replace(result, stopped_early=_explain(table, endings, 0, report, rng, of_stopping=True))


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
    table: pd.DataFrame,
    labels: Integers,
    n_undecided: int,
    report: dict[str, Any],
    rng: np.random.Generator,
    of_stopping: bool,
) -> Explanation:
    usable = labels >= 0
    clusters, classes = np.unique(labels[usable], return_inverse=True)
    sample = stratified_sample(classes, rng)
    inputs, ignored = describe(table[usable].iloc[sample])
    numbers = {each.name: as_numbers(table[each.name]) for each in inputs if isinstance(each, Number)}
    table = pd.DataFrame({**dict(table.items()), **numbers, "cluster": labels}, index=table.index)
    used = table.loc[usable, [each.name for each in inputs]]

    designs = Designs.find(used)
    ignored |= dict.fromkeys(designs.seeds, "tells replicates apart")
    inputs, units = [each for each in inputs if each.name not in ignored], designs.units
    folds, counted = deal_folds(units, sample, rng), 1 / np.bincount(units)[units]
    codes, weights = encode(inputs, used.iloc[sample]), evidence_weights(units[sample], classes[sample])
    shares, widths = np.bincount(classes, counted) / counted.sum(), [each.width for each in inputs]
    forest = CrossFittedForest(
        codes, classes[sample], units[sample], folds[sample], weights, shares, widths, rng
    )

    rules = []
    if forest.informative:
        named = {index: (cluster, f"cluster {cluster}") for index, cluster in enumerate(clusters.tolist())}
        outcomes = {1: (1, "stops early")} if of_stopping else named
        runs = Runs(used, classes, folds, counted, sample, codes, weights)
        seed = int(rng.integers(2**31))
        rules = with_common_ranges(list(tested_rules(inputs, runs, table[~usable], outcomes, seed)))
    # A text column that differs in every run is one more name for it, and is not listed.
    importance = {name: 0.0 for name, reason in ignored.items() if reason == "constant"}
    importance.update(zip((each.name for each in inputs), forest.importance.tolist(), strict=True))
    tested = bool(forest.forests)
    ranked = sorted(importance, key=lambda name: -importance[name]) if tested else list(importance)
    role_of = roles(inputs, codes, forest, rules) if forest.informative else {}
    return Explanation(
        **report | {"ignored": report["ignored"] | ignored},
        n_runs=len(used),
        n_designs=designs.count,
        n_undecided=n_undecided,
        repeats_only=designs.repeats_only,
        importance={name: importance[name] if tested else None for name in ranked},
        roles={name: role_of[name] for name in ranked if name in role_of},
        balanced_accuracy=forest.balanced_accuracy if tested else None,
        chance=forest.chance if tested else None,
        informative=forest.informative,
        rules=rules,
        clusters=clusters,
        table=table,
        _inputs=inputs,
        _forest=forest,
        _of_stopping=of_stopping,
        _varying=designs.varying,
        _units=pd.Series(units, used.index),
    )
