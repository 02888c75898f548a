"""Read the leaves of a decision tree as a few short rules in the user's own terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from funcclust.analysis.rules.conditions import Condition
from funcclust.analysis.rules.cross_fitting import CodedRuns
from funcclust.analysis.rules.tree import Comparison, leaf_paths
from funcclust.arrays import Floats, Mask
from funcclust.io.inputs.columns import MISSING, Category, Input, Number, owners_of

Premise = tuple[Condition, ...]

RULES_PER_CLUSTER = 3
LEAST_NEW_COVERAGE = 0.03
PRECISION_KEPT = 0.98  # A condition goes if the rule keeps this share of its precision without it.


def find_premises(runs: CodedRuns, rows: Mask, significant: Mask, seed: int) -> dict[int, list[Premise]]:
    """Return, by class, the premises of the rules that a pruned tree of these `rows` supports."""
    inputs, codes, classes, weights = runs.inputs, runs.codes[rows], runs.outcomes[rows], runs.weights[rows]
    premises: dict[int, list[Premise]] = {}
    for target, path in leaf_paths(codes, classes, weights, owners_of(inputs), significant, seed):
        premise = tuple(_conditions(inputs, _shorten(path, codes, classes == target, weights)))
        _add(premises.setdefault(target, []), premise)
    return premises


def best_premises(selections: dict[Premise, Mask], members: Floats) -> Iterator[Premise]:
    """Keep the premises that cover most of one cluster. `members` is what each run counts for in it."""
    uncovered = members.copy()
    for _ in range(RULES_PER_CLUSTER):
        premise = max(selections, key=lambda premise: uncovered[selections[premise]].sum())
        if uncovered[selections[premise]].sum() < LEAST_NEW_COVERAGE * members.sum():
            return
        uncovered[selections[premise]] = 0
        yield premise


def _shorten(path: Sequence[Comparison], codes: Floats, members: Mask, weights: Floats) -> list[Comparison]:
    """Drop the tests that the tree needed for other classes only."""
    passes = {test: (codes[:, test.column] > test.cut) == test.above for test in path}

    def precision(tests: list[Comparison]) -> float:
        selected = np.all([passes[test] for test in tests], axis=0)
        return float(weights[selected & members].sum() / (weights[selected].sum() or 1))

    tests = list(passes)
    wanted = PRECISION_KEPT * precision(tests)
    # The deepest tests rest on the fewest runs, so they are the first to go.
    for test in reversed(passes):
        others = [other for other in tests if other != test]
        if others and precision(others) >= wanted:
            tests = others
    return tests


def _conditions(inputs: Sequence[Input], tests: list[Comparison]) -> Iterator[Condition]:
    owners = owners_of(inputs)
    for i, each in enumerate(inputs):
        start = int(np.searchsorted(owners, i))
        if own := [test._replace(column=test.column - start) for test in tests if owners[test.column] == i]:
            yield _range(each, own) if isinstance(each, Number) else _choice(each, own)


def _range(number: Number, tests: list[Comparison]) -> Condition:
    low = max((test.cut for test in tests if test.above), default=-np.inf)
    high = min((test.cut for test in tests if not test.above), default=np.inf)
    if high < 0:
        return Condition(number.name, missing="only")
    return Condition(
        number.name,
        low=_threshold(number.values, low) if low >= 0 else None,
        high=_threshold(number.values, high) if high < np.inf else None,
        missing="also" if number.has_missing and low < MISSING else "no",
    )


def _threshold(values: Floats, cut: float) -> float:
    """Return the number with the fewest digits that divides `values` where `cut` divides their ranks."""
    below, above = values[int(cut)], values[min(int(cut) + 1, len(values) - 1)]
    middle = float(below + (above - below) / 2)
    roundings = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    simple = [0.0, *roundings]
    return next((number for number in simple if abs(number - middle) <= (above - below) / 4), middle)


def _choice(category: Category, tests: list[Comparison]) -> Condition:
    name, levels = category.name, category.levels
    if required := [levels[test.column] for test in tests if test.above]:
        return Condition(name, levels=(required[0],))
    excluded = {levels[test.column] for test in tests}
    if category.has_others or len(levels) > 2 * len(excluded) + RULES_PER_CLUSTER:
        return Condition(name, levels=tuple(sorted(excluded)), negated=True)
    return Condition(name, levels=tuple(sorted(set(levels) - excluded)))


def _add(premises: list[Premise], new: Premise) -> None:
    """Append a premise, or merge it with one that differs only in the levels of one input."""
    for index, old in enumerate(premises):
        if [condition.input for condition in old] != [condition.input for condition in new]:
            continue
        differences = [(first, second) for first, second in zip(old, new, strict=True) if first != second]
        if len(differences) == 1 and all(each.levels and not each.negated for each in differences[0]):
            first, second = differences[0]
            merged = replace(first, levels=tuple(sorted({*first.levels, *second.levels})))
            premises[index] = tuple(merged if condition == first else condition for condition in old)
            return
    premises.append(new)
