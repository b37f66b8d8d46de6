import numpy as np
import pytest

from covey.selection.gaps import GapTests
from tests.analysis import examples


@pytest.mark.parametrize("make", [examples.blobs, examples.rings, examples.grid])
def test_the_true_partition_beats_merging_and_slicing(make):
    X, truth = make()
    tests = GapTests(X)
    sliced = np.where((truth == 0) & (X[:, 1] > np.median(X[truth == 0, 1])), truth.max() + 1, truth)
    true = tests.gaps(truth)
    assert true.net > max(tests.gaps(sliced).net, tests.gaps(truth.clip(1)).net)
    assert true.loss == 0 and true.depths.min() > 0.7


def test_empty_gaps_are_worth_the_entropy_of_the_partition():
    X, truth = examples.blobs((400, 300, 300))
    gaps = GapTests(X + 100 * truth[:, None]).gaps(truth)
    assert gaps.net == pytest.approx(-(0.4 * np.log(0.4) + 0.6 * np.log(0.3)))


@pytest.mark.parametrize("seed", range(5))
def test_a_cut_through_one_cloud_scores_below_nothing(seed):
    X = np.random.default_rng(seed).normal(size=(400, 3))
    gaps = GapTests(X).gaps(X[:, 0] > 0)
    assert gaps.gain == 0 and gaps.strength < 0 and gaps.depths.max() < 0.4


def test_a_ring_is_not_two_clusters_though_its_shadow_has_two_humps():
    X, truth = examples.rings()
    ring = X[truth == 1]
    assert GapTests(ring).gaps(ring[:, 0] > 0).net < 0


def test_two_stretches_of_a_winding_band_are_not_two_humps():
    x = np.linspace(0, 4 * np.pi, 600)
    band = np.c_[x / 3, np.sin(x)] + np.random.default_rng(0).normal(0, 0.04, (600, 2))
    assert GapTests(band).gaps((x // (np.pi / 2)).astype(int).clip(max=7)).gain == 0


def test_the_arms_of_a_sparse_spiral_are_apart():
    X, truth = examples.spirals()
    gaps = GapTests(X).gaps(truth)
    assert gaps.loss == 0 and gaps.depths.min() > 0.7
