"""Have I enough runs? What these runs show, and what twice as many would."""

from collections.abc import Iterator

import numpy as np

from funcclust.analysis.bounds.intervals import share_intervals, unseen_share
from funcclust.report.clusters import CONFIDENCE
from funcclust.report.facts import Facts
from funcclust.words import percent


def worth_of(facts: Facts) -> float:
    """Return the number of independent random runs that the campaign amounts to."""
    return (sum(each.size for each in facts.clusters) - len(facts.sampling.aimed)) * facts.sampling.worth


def answers(facts: Facts) -> Iterator[tuple[str, ...]]:
    """Yield each question with its answer for these runs, and for twice as many."""
    if (n_runs := worth_of(facts)) < 1:
        return
    unseen = (f"up to {percent(unseen_share(1 - CONFIDENCE, n))} of all runs" for n in (n_runs, 2 * n_runs))
    yield "How common could a regime be, and still be unseen?", *unseen
    if len(facts.clusters) > 1:
        shares, low, high = np.array([(c.share, c.share_low, c.share_high) for c in facts.clusters]).T
        # More runs narrow what is due to chance, but not what is due to ambiguous runs.
        now, then = (np.array(share_intervals(shares * n, CONFIDENCE)) for n in (n_runs, 2 * n_runs))
        errors = (abs(np.array([low, high]) + gain - shares).max() for gain in (0, then - now))
        yield "How far could a share be off?", *(f"{100 * error:.2g} percentage points" for error in errors)
    if facts.accuracy and facts.accuracy.expected and (found := facts.accuracy.expected.W_inf).value > 0:
        ends = np.array([found.low, found.high]) / found.value - 1
        errors = (abs(np.sqrt(1 + ends / root) - 1).max() for root in (1, np.sqrt(2)))
        question = "How far could the measured spread of the runs within a cluster be off?"
        yield question, *(f"{error:.0%} of its size" for error in errors)
