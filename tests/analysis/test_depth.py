from itertools import combinations

import numpy as np
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import funcclust as fc
from funcclust.analysis.depth import Boxplot


def test_depth_is_the_share_of_bands_that_hold_a_curve_ties_included():
    curves = np.random.default_rng(0).integers(4, size=(9, 7, 2))
    bands = [(curves >= np.minimum(a, b)) & (curves <= np.maximum(a, b)) for a, b in combinations(curves, 2)]

    assert_allclose(fc.depth(curves), np.mean(bands, axis=(0, 2, 3)))


def test_the_box_holds_half_of_the_curves_whole_and_a_stray_is_an_outlier():
    curves = np.random.default_rng(0).normal(size=(100, 50)).cumsum(axis=1)
    curves[7, 10:], curves[8, 30:], curves[9] = 200, np.nan, np.nan

    found = Boxplot.of(curves)

    assert ((curves >= found.box[0]) & (curves <= found.box[1])).all(axis=1).sum() >= 49
    assert 7 in found.outliers
    assert len(fc.plot.boxplot(curves, ax=Figure().subplots()).lines) == 3 + len(found.outliers)


def test_early_events_and_early_stops_make_next_to_no_outliers():
    t = np.linspace(0, 10, 100)
    curves = np.maximum(0, t - np.random.default_rng(0).uniform(2, 8, (100, 1)))
    curves[:45, 15:] = np.nan

    assert len(Boxplot.of(curves).outliers) <= 1
    assert fc.depth(curves).argmax() >= 45
