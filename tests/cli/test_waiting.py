"""What a command shows while the user waits."""

from contextlib import contextmanager

import numpy as np
import pytest

import funcclust as fc
from funcclust.cli import blockwise
from funcclust.core.compiled import jit


@pytest.mark.usefixtures("_no_figures")
def test_the_bar_never_goes_back_over_several_passes(run, monkeypatch):
    shown = {}

    @contextmanager
    def recorded(description, total, done=0):
        yield lambda steps: shown.setdefault(description, []).append(steps / total)

    monkeypatch.setattr(blockwise, "progress", recorded)
    monkeypatch.setattr("funcclust.io.blocks.BLOCK_BYTES", 1 << 18)
    np.save("curves.npy", fc.datasets.six_groups(600).curves)

    run("cluster", "curves.npy", "--memory", 0)

    assert len(shown["Clustering"]) > 2 * len(shown["Labelling"])
    assert (np.diff([0, *shown["Clustering"], 1]) > 0).all()
    assert shown["Labelling"][-1] == 1


@pytest.mark.parametrize(("felt", "n_notes"), [(60, 0), (0, 1)])
def test_the_note_on_compiling_comes_once_and_only_after_a_wait(monkeypatch, caplog, felt, n_notes):
    monkeypatch.setattr(jit, "_FELT_SECONDS", felt)
    monkeypatch.setattr(jit._NOTICE, "told", False)
    monkeypatch.setattr(jit._NOTICE, "_duration", 0, raising=False)
    for _ in range(3):

        def double(x):
            return 2 * x

        double.__module__ = "funcclust.arrays"
        assert jit.numba.njit(double)(1) == 2

    assert caplog.text.count("is compiling") == n_notes
