import json
from pathlib import Path

import numpy as np
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import pdist, squareform

from covey import metrics
from covey.selection.indices import INDICES
from covey.selection.vote import vote
from tests.naive import indices as naive

pytestmark = pytest.mark.filterwarnings("error")

R = json.loads((Path(__file__).parents[1] / "reference" / "validation.json").read_text(encoding="utf-8"))
X = np.array(R["X"])
LABELS = {int(k): np.array(labels) for k, labels in R["labels"].items()}
KS = range(2, 9)
AS_NBCLUST = "kl ch ccc scott marriot tracew silhouette duda pseudot2 ratkowsky ball gamma dunn sdindex sdbw"
NEED_ONLY_DISTANCES = {
    "cindex",
    "silhouette",
    "ptbiserial",
    "frey",
    "mcclain",
    "gamma",
    "gplus",
    "tau",
    "dunn",
}


@pytest.fixture(scope="module")
def choice():
    return vote(X, LABELS, KS, indices="alllong")


@pytest.mark.parametrize("name", [*AS_NBCLUST.split(), "frey", "dindex"])
def test_values_match_nbclust(choice, name):
    assert choice.values[name] == pytest.approx(R["nbclust"]["values"][name], abs=6e-5, rel=1e-9)


@pytest.mark.parametrize("name", [*AS_NBCLUST.split(), "hartigan", "beale", "ptbiserial", "gplus", "tau"])
def test_picks_match_nbclust(choice, name):
    assert choice.picks[name] == R["nbclust"]["picks"][name]


@pytest.mark.parametrize("name", ["ptbiserial", "gamma", "cindex", "dunn", "ch", "silhouette"])
def test_values_match_fpc(choice, name):
    assert choice.values[name] == pytest.approx(R["fpc"][name], rel=1e-9)


def test_separation_matches_fpc():
    found = metrics.cluster_separation(X, LABELS[4])
    assert found.gap == pytest.approx(R["fpc"]["gap"])
    assert found.diameter == pytest.approx(R["fpc"]["diameter"])
    assert found.silhouette == pytest.approx(R["fpc"]["widths"])


def test_the_tally(choice):
    assert choice.k == 4
    assert choice.votes == {k: list(choice.picks.values()).count(k) for k in choice.picks.values()}
    assert set(choice.skipped) == {"gap", "frey", "hubert", "dindex"} == INDICES.keys() - choice.picks.keys()
    assert "k = 1" in choice.skipped["frey"]
    assert np.array_equal(choice.within, choice.values["tracew"])
    assert not choice.sampled and not choice.notes
    assert repr(choice).startswith("k = 4, by")


@pytest.mark.parametrize("seed", range(4))
def test_values_match_their_definitions_despite_ties_and_singletons(seed):
    rng = np.random.default_rng(seed)
    table = np.vstack([rng.integers(7, size=(60, 3)), [[40, 0, 0]]]).astype(float)
    cuts = dict(enumerate(cut_tree(linkage(table, "ward"), range(2, 7)).T, 2))
    found = vote(table, cuts, range(2, 6), indices="alllong")
    for at, k in enumerate(found.ks):
        expected = naive.from_coordinates(table, cuts[k]) | naive.from_nested_pair(
            table, cuts[k], cuts[k + 1]
        )
        for name, value in (expected | naive.from_distances(squareform(pdist(table)), cuts[k])).items():
            assert found.values[name][at] == pytest.approx(value), (name, k)


def test_c_index_over_many_pairs():
    table = np.random.default_rng(0).normal(size=(600, 2))
    labels = (table[:, 0] > 0.5).astype(int)
    d, inside = pdist(table), pdist(labels[:, None]) == 0
    least, most = np.sort(d)[: inside.sum()].sum(), np.sort(d)[-inside.sum() :].sum()
    values = vote(table, {2: labels}).values
    assert values["cindex"] == pytest.approx([(d[inside].sum() - least) / (most - least)])
    assert values["ptbiserial"] == pytest.approx([np.corrcoef(d, ~inside)[0, 1]])


@pytest.mark.parametrize(("unit", "offset"), [(1, 1.7e9), (1e-9, 0), (1e9, 0), (1e60, 0), (1e-60, 0)])
def test_offsets_and_units_change_no_pick(choice, unit, offset):
    assert vote(X * unit + offset, LABELS, KS, indices="alllong").picks == choice.picks


def test_row_order_changes_nothing(choice):
    order = np.random.default_rng(0).permutation(len(X))
    found = vote(
        X[order], {k: 7 * (k - labels[order]) for k, labels in LABELS.items()}, KS, indices="alllong"
    )
    for name, values in choice.values.items():
        assert found.values[name] == pytest.approx(values), name


def test_redundant_columns_leave_the_determinant_indices_alone(choice):
    found = vote(np.column_stack([X, X[:, 0] - 3 * X[:, 1], np.full(len(X), 0.1)]), LABELS, KS)
    for name in ("scott", "friedman", "rubin"):
        assert found.values[name] == pytest.approx(choice.values[name])
    assert found.picks["marriot"] == choice.picks["marriot"]
    assert "4 dimensions" in found.notes[0]


def test_a_column_in_small_units_is_not_redundant(choice):
    assert vote(X * [1e9, 1, 1e-9, 1], LABELS, KS).values["scott"] == pytest.approx(choice.values["scott"])


def test_more_columns_than_rows():
    found = vote(X @ np.random.default_rng(0).normal(size=(4, 200)) + np.eye(80, 200), LABELS, KS)
    assert found.k == 4
    assert all("singular" in found.skipped[name] for name in ("scott", "marriot", "friedman", "rubin"))


def test_distances_alone(choice):
    found = vote(pdist(X), LABELS, KS, indices="alllong", metric="precomputed")
    assert set(found.values) == NEED_ONLY_DISTANCES
    assert all(found.values[name] == pytest.approx(choice.values[name]) for name in found.values)
    assert all("coordinates" in found.skipped[name] for name in INDICES.keys() - NEED_ONLY_DISTANCES)
    assert np.isnan(found.within).all()


def test_noise_is_left_out():
    kept = np.arange(len(X)) % 7 > 0
    found = vote(X, {k: np.where(kept, labels, -1) for k, labels in LABELS.items() if k > 1}, KS)
    expected = vote(X[kept], {k: labels[kept] for k, labels in LABELS.items()}, KS)
    for name, values in expected.values.items():
        assert found.values[name] == pytest.approx(values), name
    assert "12 of 80" in found.notes[0]


def test_missing_and_faulty_partitions(choice):
    found = vote(X, {2: LABELS[2], 4: LABELS[4], 6: LABELS[5]})
    assert found.k == 4
    assert found.values["ch"][:2] == pytest.approx(choice.values["ch"][[0, 2]])
    assert np.isnan(found.values["ch"][2]) and "k = 6 was left out" in found.notes[0]
    assert "consecutive" in found.skipped["ball"] and "partition" in found.skipped["kl"]


def test_partitions_that_are_not_nested_split_a_real_cluster():
    fine = LABELS[4].copy()
    moved = np.flatnonzero(LABELS[3] == 0)[:2]
    fine[moved] = fine[LABELS[3] != 0][0]
    nested = naive.from_nested_pair(X, LABELS[3], LABELS[4])["duda"]
    assert vote(X, {3: LABELS[3], 4: fine}, [3]).values["duda"] == pytest.approx([nested], abs=0.1)


def test_sampling_is_seeded_and_declared(choice):
    first, again, other = (vote(X, LABELS, KS, sample_size=50, random_state=seed) for seed in (0, 0, 1))
    assert first.sample_size == 50 and "50 of 80" in first.notes[0]
    assert np.array_equal(first.values["silhouette"], again.values["silhouette"])
    assert not np.array_equal(first.values["silhouette"], other.values["silhouette"])
    assert first.values["hubert"] == pytest.approx(choice.values["hubert"], abs=0.1)
    assert np.array_equal(first.values["ch"], choice.values["ch"])
    assert not vote(X, LABELS, KS, indices="ch", sample_size=50).sampled


def test_a_tie_goes_to_the_smallest_k():
    found = vote(X, LABELS, KS, indices=["ch", "ball"])
    assert found.votes == {3: 1, 4: 1} and found.k == 3 and "tied" in found.notes[0]
