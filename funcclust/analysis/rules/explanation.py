"""What the inputs of a simulation were found to explain."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from funcclust.analysis.drivers import Driver
from funcclust.analysis.modes import Mode
from funcclust.analysis.rules.conditions import Rule
from funcclust.analysis.rules.cross_fitting import CrossFittedForest, CrossFittedRegression
from funcclust.analysis.rules.importance import IDLE, TELLING, TIED
from funcclust.analysis.rules.outcome import CLUSTER, Outcome
from funcclust.arrays import Array, Floats, Mask
from funcclust.io.inputs.columns import Input, as_levels, as_numbers, as_table, encode
from funcclust.io.inputs.designs import SEED_HEADER
from funcclust.io.inputs.extrapolation import outside, warn_of_extrapolation
from funcclust.words import counted, percent, some, titled, told_apart


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """How the inputs of the runs account for their clusters, or for another outcome.

    The manual's page on inputs defines `balanced_accuracy`, `chance`, `r2`, `informative`, `rules`,
    `drivers`, `modes` and `repeats_only`. For an outcome of `funcclust.explain`, read "label" for "cluster".

    Attributes
    ----------
    matched
        The number of runs that have a row of inputs.
    unmatched_runs, unmatched_inputs
        The names of the runs that have no row of inputs, and the ids of the rows that have no run.
    joined_on
        The columns by which rows were matched with runs. It is empty if they were matched by position.
    ignored
        The columns that were not used as inputs, each with the reason.
    n_runs, n_designs, n_undecided
        The number of matched runs that were used, of distinct rows of inputs among those, and of runs that
        were left out because they could be in more than one cluster, or on either side of a limit.
    importance, roles
        Mappings from each input, the most important first, to the importance and the role that the manual
        defines. There are roles only if `informative` is true.
    clusters
        The clusters, in the order of the columns of `predict_proba`. A number has none.
    table
        The inputs, with one row for each run, and the outcome in the last column. That is ``cluster``, which
        is -1 for runs that were not used, or has the outcome's own name and is missing for them.
    outcome, values
        The words for what is explained. For each row of `table`: its number, or the position of its label in
        ``outcome.labels``, or NaN if the run was not used.
    stopped_early
        A second `Explanation`, of which runs fail (1) and which finish (0); None unless some do each.
    """

    matched: int
    unmatched_runs: list[str]
    unmatched_inputs: list[str]
    joined_on: tuple[str, ...]
    ignored: dict[str, str]
    n_runs: int
    n_designs: int
    n_undecided: int
    repeats_only: bool
    importance: dict[str, float | None]
    roles: dict[str, str]
    informative: bool
    balanced_accuracy: float | None
    chance: float | None
    r2: float | None
    rules: list[Rule]
    drivers: list[Driver]
    clusters: Array
    table: pd.DataFrame
    outcome: Outcome
    values: Floats
    _inputs: list[Input]
    _model: CrossFittedForest | CrossFittedRegression
    _varying: list[str]
    _units: pd.Series  # For each run that was used, the number of its design.
    stopped_early: "Explanation | None" = None
    modes: Sequence[Mode] = ()

    def by_design(self) -> tuple[pd.DataFrame, pd.Series]:
        """Return the inputs and the seeds of each run that was used, and the number of each run's design."""
        seeds = [name for name in self.ignored if name in self.table and SEED_HEADER.fullmatch(name)]
        return self.table.loc[self._units.index, [each.name for each in self._inputs] + seeds], self._units

    def predict_proba(self, inputs: Any) -> Floats:
        """Return the probability of each of `clusters`, for a table of inputs or a mapping for one run.

        If some rows lie outside the inputs of the runs used, a `Caution` warns of them. See `extrapolates`.
        """
        if isinstance(self._model, CrossFittedRegression):
            raise ValueError(f"A number has no probabilities. Use predict for {self.outcome.subject}.")
        return self._model.predict_proba(self._codes(inputs))

    def predict(self, inputs: Any, *, balanced: bool = False) -> Array:
        """Return the likeliest cluster for each row of `inputs`, or the number that is expected.

        With `balanced`, return the cluster whose probability most exceeds its share of the runs, which finds
        a rare cluster even where it is not the likeliest. The explanation in `stopped_early` always works
        this way: it returns 1 where the risk of failing is above average.
        """
        codes = self._codes(inputs)
        if isinstance(self._model, CrossFittedRegression):
            return self._model.predict(codes)
        of_failing = self.outcome.column == CLUSTER and bool(self.outcome.event)
        return self.clusters[self._model.predict(codes, balanced or of_failing)]

    def extrapolates(self, inputs: Any) -> Mask:
        """Return True for each row of `inputs` that lies outside what the runs used cover.

        Such a row has a number beyond their range, or a category or missing value that none of them had.
        """
        return np.asarray(self._outside(as_table(inputs, list(self.table)[:-1])).any(axis=1), bool)

    def _outside(self, table: pd.DataFrame) -> pd.DataFrame:
        seen, marks = self.table[~np.isnan(self.values)], {}
        for name in (name for name in self.importance if name in table):
            read = as_numbers if seen[name].dtype.kind in "iufm" else as_levels
            marks[name] = outside(np.asarray(read(seen[name])), np.asarray(read(table[name])))
        return pd.DataFrame(marks, index=range(len(table)))

    def _codes(self, inputs: Any) -> Floats:
        table = as_table(inputs, list(self.table)[:-1])
        codes = encode(self._inputs, table)
        warn_of_extrapolation(self._outside(table))
        return codes

    @property
    def score(self) -> str:
        """The accuracy and what guessing would achieve, in words; empty if there was nothing to test."""
        if isinstance(self._model, CrossFittedRegression) and self.r2 is not None:
            ranks = " of its ranks" * self._model.on_ranks
            return f"{percent(max(self.r2, 0))} of the variance{ranks} in held-out runs"
        if self.balanced_accuracy is None or self.chance is None:
            return ""
        accuracy = percent(self.balanced_accuracy)
        return f"cross-validated balanced accuracy {accuracy}, chance {percent(self.chance)}"

    @property
    def verdict(self) -> str:
        """One sentence on how much the inputs explain."""
        if self.modes:
            return "The runs form one cluster, so what the inputs can explain is how they vary within it."
        if np.nanmin(self.values) < np.nanmax(self.values):
            return self.verdict_on(self.outcome.subject)
        only = np.nanmin(self.values)
        alike = f"{only:g}" if self.outcome.is_number else self.outcome.names[int(only)]
        alike = "in one cluster" if self.outcome.column == CLUSTER else f"alike ({alike})"
        return f"The runs that were used are all {alike}, so the inputs have nothing to explain."

    def verdict_on(self, subject: str) -> str:
        """Return the verdict, with `subject` as the name of what is predicted."""
        if not self._inputs:
            return f"The inputs do not explain {subject}: no usable input varies between the runs."
        unit = "design" if self.n_designs < self.n_runs and not self.repeats_only else "run"
        if not self.score:
            return f"Too few {unit}s differ from the rest to test whether the inputs explain {subject}."
        if not self.informative:
            evidence = counted(self.n_designs if unit == "design" else self.n_runs, unit)
            return f"The inputs do not explain {subject} any better than luck on {evidence} ({self.score})."
        if self.repeats_only:
            return (
                f"For repeats of these {self.n_designs} designs, the design tells {subject} ({self.score})."
            )
        return f"The inputs predict {subject} ({self.score})."

    @property
    def scope(self) -> str:
        """A note on the runs that were left out or counted as repeats. It is empty if there are none."""
        told, n_lacking = [self.outcome.remark], int(np.isnan(self.values).sum()) - self.n_undecided
        doubtful = "ambiguous run" if self.outcome.column == CLUSTER else "undecided run"
        kinds = {(doubtful, ""): self.n_undecided, self.outcome.lacking: n_lacking}
        if left_out := [counted(number, noun) + rest for (noun, rest), number in kinds.items() if number]:
            verb = "was" if self.n_undecided + n_lacking == 1 else "were"
            told.append(f"{' and '.join(left_out)} {verb} left out of these figures.")
        if self._inputs and self.n_designs < self.n_runs and not self.repeats_only:
            designs = counted(self.n_designs, "design")
            designs += f", apart from {some(self._varying)}" if self._varying else ""
            told.append(f"The {self.n_runs:,} runs used repeat {designs}; each design counts as one run.")
        return "" if self.outcome.column == CLUSTER and len(self.clusters) == 1 else " ".join(told).strip()

    def sentences(self) -> list[str]:
        """Return the answer in brief: the verdict, the main causes, and what was left out."""
        told = [self.verdict]
        for label, rules in groupby(self.rules, lambda rule: rule.cluster):
            best, event = next(rules), self.outcome.event or self.outcome.having(label)
            told.append(
                f"Of the runs with {best.premise}, an estimated {percent(best.precision)} {event} "
                f"(95% interval {best.limits})."
            )
        told += [self.design_gap, self._driven or self.ranking, *map(str, self.modes), self.scope]
        return list(filter(None, told))

    @property
    def design_gap(self) -> str:
        """A sentence if clusters part exactly where the design has no runs; otherwise empty."""
        used = self.table[self.values >= 0].select_dtypes("number")
        for name in used.columns[:-1] if self.outcome.column == CLUSTER else ():
            known = used[[name, CLUSTER]].dropna().sort_values(name)
            values, clusters = known[name].to_numpy(float), known[CLUSTER].to_numpy()
            shares = np.diff(values) / (np.ptp(values) or 1) if len(values) else values
            # Runs that are spread evenly leave so wide a gap less than once in a thousand designs.
            for i in np.flatnonzero(len(values) * (1 - shares) ** len(shares) < 1e-3):
                is_count = values[i + 1] - values[i] == 1 and not (values % 1).any()
                if not (is_count or {*clusters[: i + 1]} & {*clusters[i + 1 :]}):
                    low, high = told_apart(values[i], values[i + 1])
                    return (
                        f"No run has {name} between {low} and {high}, and the clusters part exactly there. "
                        "So their gap may be only a gap in the design. Add runs there to find out."
                    )
        return ""

    @property
    def _driven(self) -> str:
        """The drivers in words, with the telling inputs that have no direction of their own."""
        if not self.drivers:
            return ""
        if self.outcome.is_number:
            told = f"It rises with {some(self.drivers)}."
        else:
            told = f"That is likelier with {some([each.setting for each in self.drivers])}."
        named = [each.input for each in self.drivers]
        others = [name for name in self.with_role(TELLING) if name not in named]
        return f"{told} Also telling: {some(others)}." if others else told

    def with_role(self, role: str) -> list[str]:
        """Return the inputs that have one of the `roles`, the most important first."""
        return [name for name, found in self.roles.items() if found == role]

    @property
    def ranking(self) -> str:
        """The roles of the inputs, in words."""
        # What tells the runs that stop early is not called idle in the same breath.
        stopping = self.stopped_early.with_role(TELLING) if self.stopped_early else []
        groups = {
            "Most telling": self.with_role(TELLING),
            "Moving with those, so not ruled out": self.with_role(TIED),
            "Little or no help": [name for name in self.with_role(IDLE) if name not in stopping],
        }
        return " ".join(titled(groups))

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as JSON-ready values."""
        plain = ["matched", "unmatched_runs", "unmatched_inputs", "ignored", "n_runs", "n_designs"]
        plain += ["n_undecided", "repeats_only", "importance", "roles", "balanced_accuracy", "chance"]
        plain += ["informative", "verdict", "scope", "r2"]
        return {name: getattr(self, name) for name in plain} | {
            "joined_on": list(self.joined_on),
            "drivers": [asdict(driver) for driver in self.drivers],
            "modes": [mode.to_dict() for mode in self.modes],
            "rules": [rule.to_dict() for rule in self.rules],
            "stopped_early": self.stopped_early and self.stopped_early.to_dict(),
        }

    def __repr__(self) -> str:
        key = "/".join(self.joined_on) or "position"
        others = [f"{name} ({reason})" for name, reason in self.ignored.items() if name not in self.joined_on]
        left_out = {
            "Runs without inputs": self.unmatched_runs,
            "Inputs without a run": self.unmatched_inputs,
            "Columns not used": others,
        }
        lines = [f"Matched {self.matched:,} runs with their inputs by {key}.", *titled(left_out)]
        lines += filter(None, [self.design_gap])
        for part in filter(None, [self, self.stopped_early]):
            lines += ["", f"{part.verdict} {part.scope}".rstrip()]
            lines += [f"  {mode}" for mode in part.modes]
            for rule in part.rules:
                lines += [f"  {rule}", *([f"    Thresholds: {rule.ranges}."] if rule.ranges else [])]
            if part.informative:
                ranking = [f"{name} {part.importance[name]:.2f}" for name in part.roles]
                lines += [f"  {part._driven}"] if part.drivers else []
                lines += [] if part.rules or part.outcome.is_number else ["  No short rule describes how."]
                lines.append(f"  Importance: {some(ranking)}. {part.ranking}".rstrip())
        return "\n".join(lines)
