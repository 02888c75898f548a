"""Explain an outcome of the runs, such as their clusters or their failures, by their inputs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funcclust.analysis.drivers import drivers_of
from funcclust.analysis.rules.cross_fitting import (
    CodedRuns,
    CrossFittedForest,
    CrossFittedRegression,
    deal_folds,
    stratified_sample,
)
from funcclust.analysis.rules.evidence import KnownRuns, tested_rules, with_common_ranges
from funcclust.analysis.rules.explanation import Explanation
from funcclust.analysis.rules.importance import TELLING, roles
from funcclust.analysis.rules.outcome import CLUSTER, Outcome
from funcclust.arrays import Array, Floats, Mask, Seed
from funcclust.io.inputs.columns import Number, Unused, as_numbers, as_table, describe, encode
from funcclust.io.inputs.designs import Designs
from funcclust.io.inputs.join import BY_POSITION, Join, matched


def explain(
    inputs: Any,
    names: ArrayLike,
    labels: ArrayLike,
    stopped_early: ArrayLike = False,
    decided: ArrayLike = True,
    random_state: Seed = None,
    all_runs: bool = True,
    run: str | Sequence[str] | None = None,
    regimes: Sequence[str] = (),
) -> Explanation:
    """Find which inputs lead to which cluster, and which make a run fail.

    A label of -1 marks a run that was set aside. Runs that are not `decided` are left out of the cluster
    rules. If these are `all_runs` that left a curve, any other row of the inputs is a failure. `regimes`
    holds the user's name for each cluster.
    """
    runs, given, rng = np.asarray(names), as_table(inputs), np.random.default_rng(random_state)
    table, joined, report = join_inputs(given, runs, run)
    found = joined.rows >= 0
    clusters = np.asarray(labels, int)[found]
    stopped, known = (np.full(len(runs), flags, bool)[found] for flags in (stopped_early, decided))
    if not (known & (clusters >= 0)).any():
        raise ValueError(f"None of the {found.sum()} runs that have inputs has a cluster. Check the run ids.")

    outcome = Outcome.of_clusters(clusters.max() + 1, regimes)
    values, undecided = np.where(clusters < 0, np.nan, clusters), (clusters >= 0) & ~known
    result = explain_values(outcome, values, undecided, table, report, rng)

    absent = joined.unmatched_rows if all_runs else {}
    table = pd.concat([table, given.iloc[list(absent.values())][table.columns].set_axis(list(absent))])
    failed = np.r_[stopped | (clusters < 0), np.ones(len(absent))]
    if failed.all() or not failed.any():
        return result
    failure = _failure(int(stopped.sum()), int((~stopped & (clusters < 0)).sum()), len(absent))
    failures = explain_values(failure, failed, failed < 0, table.rename_axis("curve"), report, rng)
    return replace(result, stopped_early=failures)


def _failure(n_stopped: int, n_unusable: int, n_absent: int) -> Outcome:
    if not n_unusable + n_absent:
        return Outcome.of_flag(CLUSTER, "stop early", [0, 1], ("finishes", "stops early"))
    kinds = {"stopped early": n_stopped, "left no usable values": n_unusable, "left no curve": n_absent}
    told = ", ".join(f"{number:,} {kind}" for kind, number in kinds.items() if number)
    return Outcome.of_flag(CLUSTER, "fail", [0, 1], ("finishes", "fails"), f"Of the runs that fail, {told}.")


def join_inputs(
    inputs: pd.DataFrame, names: Array, run: str | Sequence[str] | None
) -> tuple[pd.DataFrame, Join, dict[str, Any]]:
    """Return the inputs by run, the join, and the fields of an `Explanation` that describe that join."""
    table, joined, ids = matched(inputs, names, run)
    report = {
        "matched": joined.matched,
        "unmatched_runs": [str(name) for name in names[joined.rows < 0]],
        "unmatched_inputs": joined.unmatched_ids,
        "joined_on": tuple(name for name in joined.columns if name != BY_POSITION),
        "ignored": {name: "a run id" for name in ids if name != BY_POSITION},
    }
    return table, joined, report


def explain_values(
    outcome: Outcome,
    values: Floats,
    undecided: Mask,
    table: pd.DataFrame,
    report: dict[str, Any],
    rng: np.random.Generator,
) -> Explanation:
    """Explain `values`. The value of an `undecided` run is NaN, or a guess that no model learns from."""
    guesses, values = values, np.where(undecided, np.nan, values)
    usable = ~np.isnan(values)
    strata = np.where(outcome.is_number, 0, values[usable]).astype(int)
    present, classes = np.unique(strata, return_inverse=True)
    sample = stratified_sample(classes, rng)
    inputs, ignored = describe(table[usable].iloc[sample])
    numbers = {each.name: as_numbers(table[each.name]) for each in inputs if isinstance(each, Number)}
    shown = {outcome.column: outcome.as_given(values).array}
    table = pd.DataFrame({name: table[name].array for name in table} | numbers | shown, index=table.index)
    used = table.loc[usable, [each.name for each in inputs]]

    designs = Designs.find(used)
    ignored |= dict.fromkeys(designs.seeds, "tells replicates apart")
    inputs, units = [each for each in inputs if each.name not in ignored], designs.units
    folds, counted = deal_folds(units, sample, rng), 1 / np.bincount(units)[units]
    codes, rules, quantities = encode(inputs, used.iloc[sample]), [], values[usable]
    outcomes = quantities if outcome.is_number else classes
    training = CodedRuns(inputs, codes, outcomes[sample], units[sample], folds[sample])
    model: CrossFittedForest | CrossFittedRegression
    if outcome.is_number:
        model = CrossFittedRegression(training, rng)
        quantities = model.scaled(quantities)
    else:
        model = CrossFittedForest(training, np.bincount(classes, counted) / counted.sum(), rng)
    measured = model.importance if model.informative else None
    if measured and not outcome.is_number:
        labels = outcome.labels.tolist()
        named = {
            i: (labels[at], outcome.names[at]) for i, at in enumerate(present) if at or not outcome.event
        }
        likeliest, seed = pd.Index(present).get_indexer(guesses[~usable]), int(rng.integers(2**31))
        runs = KnownRuns(used, classes, folds, counted, sample, table[~usable], likeliest)
        rules = list(tested_rules(runs, training, measured.significant, named, seed))
    # A text column that differs in every run is one more name for it, and is not listed.
    names = [name for name, reason in ignored.items() if reason is Unused.CONSTANT]
    importance: dict[str, Any] = dict.fromkeys(names + [each.name for each in inputs])
    if model.importance:
        means = [0.0] * len(names) + model.importance.mean.tolist()
        importance = dict(sorted(zip(importance, means, strict=True), key=lambda pair: -pair[1]))
    role_of = roles(inputs, codes, measured, rules) if measured else {}
    drivers = []
    if model.informative and (outcome.is_number or outcome.event):
        found = drivers_of(
            pd.Series(quantities), used[list(role_of)].reset_index(drop=True), pd.Series(units)
        )
        # The test of a driver assumes normal scatter, which a flag does not have.
        drivers = [each for each in found if outcome.is_number or role_of[each.input] == TELLING]
        role_of |= {each.input: TELLING for each in drivers}
    return Explanation(
        **report | {"ignored": report["ignored"] | {name: str(why) for name, why in ignored.items()}},
        n_runs=len(used),
        n_designs=designs.count,
        n_undecided=int(undecided.sum()),
        repeats_only=designs.repeats_only,
        importance=importance,
        roles={name: role_of[name] for name in importance if name in role_of},
        informative=model.informative,
        balanced_accuracy=getattr(model, "balanced_accuracy", None),
        chance=getattr(model, "chance", None),
        r2=getattr(model, "r2", None),
        rules=with_common_ranges(rules),
        drivers=drivers,
        clusters=outcome.labels[present] if outcome.names else outcome.labels,
        table=table,
        outcome=outcome,
        values=values,
        _inputs=inputs,
        _model=model,
        _varying=designs.varying,
        _units=pd.Series(units, used.index),
    )
