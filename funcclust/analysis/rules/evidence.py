"""Measure rules on runs that did not choose them, and tell how closely the runs place each threshold."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaln

from funcclust.analysis.bounds.intervals import share_intervals
from funcclust.analysis.rules.conditions import Condition, Interval, Rule
from funcclust.analysis.rules.cross_fitting import CodedRuns
from funcclust.analysis.rules.induction import Premise, best_premises, find_premises
from funcclust.arrays import Floats, Integers, Mask
from funcclust.io.inputs.columns import as_numbers
from funcclust.io.inputs.designs import N_FOLDS

CONFIDENCE = 0.95
SAME_RULE = 0.5  # Two rules are versions of one if they share more than this of the runs that either selects.
# At the true place of a step, the log-likelihood is within x of its peak with probability (1 - exp(-x))^2.
LIKELIHOOD_DROP = -np.log(1 - np.sqrt(CONFIDENCE))


@dataclass(frozen=True, eq=False)
class KnownRuns:
    """All runs that have an outcome, and the inputs of those that were left out."""

    table: pd.DataFrame
    classes: Integers  # They are numbered from 0.
    folds: Integers
    counted: Floats  # What each run counts for. The replicates of a design share one count.
    sample: Integers  # The positions of the runs from which models are learnt.
    left_out: pd.DataFrame
    guesses: Integers  # The likeliest class of each run that was left out, or -1 if it has none.


def tested_rules(
    runs: KnownRuns, training: CodedRuns, significant: Mask, outcomes: dict[int, tuple[Any, str]], seed: int
) -> Iterator[Rule]:
    """Yield the rules for each class of `outcomes`, which gives its cluster and its name in words.

    A rule is drawn from the whole sample, which places its thresholds best. The search is then repeated
    without each fold, and that fold is scored by the version of the rule that was found without it.
    `significant` marks the inputs whose held-out importance is beyond doubt.
    """
    search = partial(find_premises, training, significant=significant, seed=seed)
    holds = cache(partial(Condition.holds, table=runs.table))

    def select(premise: Premise) -> Mask:
        return np.asarray(np.all([holds(condition) for condition in premise], axis=0))

    classes, sampled = training.outcomes, runs.table.iloc[runs.sample]
    found = search(np.ones(len(classes), bool))
    found_without = [search(training.folds != fold) for fold in range(N_FOLDS if found else 0)]
    for target in sorted(found.keys() & outcomes.keys()):
        members, (cluster, outcome) = runs.classes == target, outcomes[target]
        versions = [[select(premise) for premise in each.get(target, [])] for each in found_without]
        for premise in best_premises({each: select(each) for each in found[target]}, members * runs.counted):
            selected = select(premise)
            tested, chosen = _held_out(selected, versions, runs.folds)
            hits, n_chosen = runs.counted[chosen & members].sum(), runs.counted[chosen].sum()
            # A rule that does not raise its cluster's share among held-out runs was an accident.
            if hits <= n_chosen * np.average(members, weights=runs.counted):
                continue
            # The versions are a little worse than the rule, and its own runs flatter it: span both.
            counts = [np.bincount(members[rows], runs.counted[rows], 2) for rows in (chosen, selected)]
            # Runs are not undecided at random, so the interval must also hold the share of all labels.
            guessed = runs.guesses[np.all([condition.holds(runs.left_out) for condition in premise], axis=0)]
            counts[1] += np.bincount(guessed[guessed >= 0] == target, minlength=2) * runs.counted.mean()
            (low, high), n_left_out = share_intervals(counts, CONFIDENCE), len(guessed)
            yield Rule(
                cluster=cluster,
                conditions=_with_ranges(premise, sampled, classes == target, training.weights),
                precision=float(hits / n_chosen),
                coverage=float(hits / runs.counted[tested & members].sum()),
                n_runs=round(n_chosen),
                outcome=outcome,
                precision_interval=(float(low[:, 1].min()), float(high[:, 1].max())),
                n_meeting=int(selected.sum()) + n_left_out,
                n_left_out=n_left_out,
            )


def with_common_ranges(rules: list[Rule]) -> list[Rule]:
    """Give a threshold that several rules share one range: that of the rule which places it best."""
    spans: dict[tuple[str, float | None], list[Interval]] = defaultdict(list)
    for each in (condition for rule in rules for condition in rule.conditions):
        for threshold, span in [(each.low, each.low_range), (each.high, each.high_range)]:
            spans[each.input, threshold] += [span] if span else []

    def unified(each: Condition) -> Condition:
        low, high = (
            min(spans[each.input, limit], key=np.ptp, default=None) for limit in (each.low, each.high)
        )
        return replace(each, low_range=low, high_range=high)

    return [replace(rule, conditions=tuple(map(unified, rule.conditions))) for rule in rules]


def _held_out(selected: Mask, versions: list[list[Mask]], folds: Integers) -> tuple[Mask, Mask]:
    """Return the runs of the folds without which a rule was found again, and those that it then selects."""
    tested, chosen = np.zeros((2, len(folds)), bool)
    for fold, candidates in enumerate(versions):
        held = folds == fold
        overlaps = [
            (each & selected & ~held).sum() / ((each | selected) & ~held).sum() for each in candidates
        ]
        if max(overlaps, default=0) > SAME_RULE:
            tested |= held
            chosen |= held & candidates[np.argmax(overlaps)]
    return tested, chosen


def _with_ranges(premise: Premise, table: pd.DataFrame, members: Mask, weights: Floats) -> Premise:
    """Give each threshold its range, from the runs that meet the rest of the premise."""
    passing = {condition: condition.holds(table) for condition in premise}

    def span(condition: Condition, threshold: float | None, rest: Condition, sign: int) -> Interval | None:
        if threshold is None:
            return None
        values = as_numbers(table[condition.input])
        others = [passing[other] for other in premise if other != condition]
        rows = np.all([np.isfinite(values), rest.holds(table), *others], axis=0)
        return _step_range(values[rows], members[rows], weights[rows], threshold, sign)

    return tuple(
        replace(
            each,
            low_range=span(each, each.low, replace(each, low=None), 1),
            high_range=span(each, each.high, replace(each, high=None), -1),
        )
        for each in premise
    )


def _step_range(values: Floats, members: Mask, weights: Floats, threshold: float, sign: int) -> Interval:
    """Return where a step up (`sign` 1) or down in the share of members fits as well as at `threshold`."""
    levels, places = np.unique(values, return_inverse=True)
    # Cut i has the first i levels below it. The shares on its two sides are integrated out.
    below = np.array([np.r_[0, np.bincount(places, weights * kind).cumsum()] for kind in (members, ~members)])
    above = below[:, -1:] - below
    fit = betaln(*(below + 0.5)) + betaln(*(above + 0.5))
    own = np.searchsorted(levels, threshold, side="right")
    same_way = sign * (above[0] * below[1] - below[0] * above[1]) >= 0
    cuts = np.r_[own, np.flatnonzero(same_way & (fit >= fit[own] - LIKELIHOOD_DROP))]
    edges = np.r_[levels.min(initial=threshold), levels, levels.max(initial=threshold)]
    return float(edges[cuts.min()]), float(edges[cuts.max() + 1])
