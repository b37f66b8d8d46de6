"""Merges, splits and a least share: each gives a whole result, which its model and its command repeat."""

import pickle
from functools import cache
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import covey
from covey.analysis import search
from covey.analysis.methods import METHODS
from tests.analysis import examples

pytestmark = pytest.mark.filterwarnings("ignore::covey.tables.read.DoubtWarning")
SIZES = 150, 110, 70, 45, 25
TRUTH = np.repeat(range(5), SIZES)
CENTRES = np.array([[0, 0], [14, 0], [0, 14], [14, 14], [24, 14]])
X = np.random.default_rng(0).normal(size=(len(TRUTH), 2)) + CENTRES[TRUTH]
TABLE = pl.DataFrame({"x": X[:, 0], "y": X[:, 1]})
NAMED = [name for name in METHODS if name != "lvq"]


@cache
def groups(method="auto"):
    k = {"k": 5} if method != "auto" and METHODS[method].takes_k else {}
    return covey.analyze(TABLE, method=method, **k)


def shares(found):
    return np.array([profile.share for profile in found.profiles])


def assert_whole(found, table, folder):
    """Every part of a result is for its own clusters, and its call and its saved model give the same."""
    k, labels = found.k, found.labels
    assert [profile.size for profile in found.profiles] == np.bincount(labels[labels >= 0]).tolist()
    assert len(found.evidence.stability) == len(found.evidence.separation) == len(set(found.model.names)) == k
    assert ((found.confidence >= 0) & (found.confidence <= 1 + 1e-6)).all()
    assert found.memberships is None or found.memberships.shape == (len(labels), k)
    covey.analysis.model.archive.write_archive(found.model, folder / "model.covey")
    assert_array_equal(covey.load(folder).predict(table), labels)
    again = eval(found.command, {"covey": covey, "table": table})
    assert_array_equal(again.labels, labels)
    assert_array_equal(again.evidence.stability, found.evidence.stability)
    assert (again.profiles.names, again.verdict) == (found.profiles.names, found.verdict)


@pytest.mark.parametrize("method", ["auto", *NAMED])
def test_a_chain_of_edits_moves_no_other_row(method, tmp_path):
    first = groups(method)
    merged = first.merge(1, 2)
    last = first.k - 1
    assert_array_equal(
        merged.labels, np.select([first.labels == 2, first.labels == last], [1, 2], first.labels)
    )
    split = merged.split(0, k=3)
    is_other = merged.labels != 0
    assert_array_equal(split.labels[is_other], merged.labels[is_other])
    sizes = np.bincount(split.labels[~is_other])
    assert np.flatnonzero(sizes).tolist() == [0, last, last + 1] and sizes[0] >= sizes[last] >= sizes[-1]
    chained = split.merge(1, last).split(1)
    assert_whole(chained, TABLE, tmp_path)
    assert_array_equal(first.labels, groups.__wrapped__(method).labels)


def test_a_split_undoes_a_merge_of_groups_and_is_stable_unlike_a_cut_through_one():
    first = groups()
    assert_array_equal(first.labels, TRUTH)
    merged = first.merge(3, 4)
    assert merged.verdict == "clear" and merged.evidence.stability.min() > 0.95
    undone, cut = merged.split(3), first.split(0, k=3)
    assert_array_equal(undone.labels, TRUTH)
    assert undone.verdict == "clear" and undone.evidence.stability.min() > 0.95
    assert cut.evidence.stability[[0, 5, 6]].max() < 0.9 < cut.evidence.stability[1:5].min()
    assert cut.evidence.separation[[0, 5, 6]].max() < 0.5 and cut.verdict == "weak"


def test_a_split_follows_a_gap_that_k_means_would_cross():
    rings, truth = examples.rings()
    found = covey.analyze(rings, k=1).split(0)
    assert adjusted_rand_score(truth, found.labels) == 1


@pytest.mark.parametrize("method", ["kmeans", "kprototypes", "mixture", "fuzzy", "ward"])
def test_a_border_that_a_merge_removes_lowers_no_confidence(method):
    table = pl.DataFrame({"x": np.r_[np.linspace(0, 10, 200), np.linspace(40, 41, 60)]})
    first = covey.analyze(table, k=3, method=method, scale="zscore")
    border = first.confidence[:200].argmin()
    for merged in (first.merge(*set(first.labels[:200])), first.split(2).merge(*set(first.labels[:200]))):
        assert first.confidence[border] < 0.7 < merged.confidence[border]
        if merged.memberships is not None:
            assert_allclose(merged.memberships.sum(axis=1), 1, atol=1e-5)


def test_names_go_with_their_rows():
    named = groups().rename({0: "Core", 1: "East", 3: "Far", 4: "Farther"})
    assert named.merge(1, 2).profiles.names == ["Core", "East", "Farther", "Far"]
    assert named.merge(3, 4).profiles.names[3] == "Far + Farther"
    assert named.split(0).profiles.names[::5] == ["Core", "Core (2)"]
    assert named.choose(5).profiles.names == named.profiles.names
    assert "Core" not in named.choose(4).profiles.names


def test_a_given_name_goes_before_an_automatic_one():
    taken = groups().profiles.names[1]
    assert groups().rename({0: taken}).profiles.names[:2] == [taken, f"{taken} (2)"]


def test_keywords_take_the_numbers_that_the_result_showed():
    found = covey.analyze(TABLE, merge=[(0, 1), (3, 4)], split={2: 3})
    assert adjusted_rand_score(found.labels[TRUTH != 2], TRUTH[TRUTH != 2] > 2) == 1
    assert len(set(found.labels[TRUTH == 2])) == 3
    assert_array_equal(
        covey.analyze(TABLE, split=2, merge=(0, 5)).labels, groups().split(2).merge(0, 5).labels
    )


@pytest.mark.parametrize("method", ["auto", *NAMED])
def test_no_cluster_is_below_the_least_share(method, tmp_path):
    found = groups(method).revise(min_share=0.12)
    assert shares(found).min() >= 0.12 and (np.diff(shares(found)) <= 0).all()
    assert found.k == groups(method).options.k or groups(method).options.k is None
    assert_whole(found, TABLE, tmp_path)
    assert all(shares(one).min() >= 0.12 for one in found.solutions.values())


def test_a_small_group_joins_its_neighbour_and_leaves_the_others_whole():
    assert_array_equal(covey.analyze(TABLE, min_share=0.1).labels, TRUTH.clip(max=3))


def test_a_least_share_that_all_have_changes_nothing():
    found = groups().revise(min_share=0.05)
    assert_array_equal(found.labels, TRUTH)
    assert (found.verdict, found.reason) == (groups().verdict, groups().reason)


def test_the_least_share_is_one_of_the_weights():
    weighted = TABLE.with_columns(weight=np.where(TRUTH == 1, 0.2, 1.0))
    found = covey.analyze(weighted, row_weights="weight", k=5, method="kmeans", min_share=0.1)
    assert np.bincount(found.labels, weighted["weight"]).min() >= 0.1 * weighted["weight"].sum()


def test_segments_are_chosen_to_have_the_least_share():
    table = np.random.default_rng(0).uniform(size=(900, 3))
    assert covey.analyze(table).k > 4
    found = covey.analyze(table, min_share=0.2)
    assert found.k <= 4 and shares(found).min() >= 0.2 and "joined" not in str(found.decisions)


def test_a_split_heeds_a_least_share_before_or_after_it():
    table = pl.DataFrame(
        {"x": np.r_[np.linspace(0, 1, 90), np.linspace(3, 3.1, 10), np.linspace(50, 51, 99)]}
    )
    first = covey.analyze(table, k=2, outliers="keep")
    assert shares(first.split(0)).min() < 0.1
    for found in (first.revise(min_share=0.2).split(0), first.split(0).revise(min_share=0.2)):
        assert found.k == 3 and shares(found).min() >= 0.2
    with pytest.raises(covey.InputError, match="gives no 2 parts of at least 30% each"):
        first.revise(min_share=0.3).split(0)


@pytest.mark.parametrize(("k", "least"), [(5, 0.19), (5, 0.2), (4, 0.22), (8, 0.1), (2, 0.5)])
def test_the_given_k_is_kept_if_there_are_rows_enough(k, least):
    found = groups().revise(k=k, min_share=least)
    assert found.k == k and shares(found).min() >= least


def test_too_few_large_clusters_are_said_aloud():
    with pytest.warns(covey.tables.read.DoubtWarning, match="Only 4 clusters could be given 20%"):
        found = covey.analyze(TABLE[1:], k=5, min_share=0.2)
    assert shares(found).min() >= 0.2


@pytest.mark.parametrize(
    "options",
    [{}, {"goal": "segments"}, {"method": "mixture"}, {"metric": "minkovdm"}, {"row_weights": "year"}],
    ids=str,
)
def test_choosing_k_gives_what_asking_for_it_does(options, monkeypatch):
    monkeypatch.setattr("covey.analysis.dataset.MOST_ROWS", 200)
    monkeypatch.setattr("covey.analysis.dataset.SAMPLE_ROWS", 200)
    first = covey.analyze(examples.PENGUINS, **options)
    for k in (2, 4, 7, 12, 25):
        chosen, asked = first.choose(k), covey.analyze(examples.PENGUINS, k=k, **options)
        assert_array_equal(chosen.labels, asked.labels)
        assert_array_equal(chosen.evidence.stability, asked.evidence.stability)
        assert (chosen.command, chosen.reason, chosen.decisions) == (
            asked.command,
            asked.reason,
            asked.decisions,
        )
        assert k > 10 or np.array_equal(first.solutions[k].labels, asked.labels)


def test_a_change_fits_no_candidate_again():
    first = covey.analyze(TABLE.with_columns(spend=X[:, 0] > 7), exclude="spend")
    with patch.object(search, "Trial", wraps=search.Trial) as made:
        found = first.choose(4).merge(0, 1).rename({0: "Most"}).revise(outcome="spend", like=first)
    assert made.call_count == 0 and list(found.outcomes) == ["spend"]


def test_a_named_method_does_not_try_the_whole_pool():
    with patch.object(search, "Trial", wraps=search.Trial) as made:
        covey.analyze(np.random.default_rng(0).normal(size=(300, 5)), method="kmeans", k=4)
    assert not any(
        call.args[0].method.is_slow or call.args[0].method.projects for call in made.call_args_list
    )


def test_a_pickled_analysis_can_be_edited():
    merged = groups().merge(0, 1)
    copy = pickle.loads(pickle.dumps(merged))
    assert_array_equal(copy.split(0).labels, merged.split(0).labels)
    assert_array_equal(copy.choose(3).labels, merged.choose(3).labels)


def test_a_table_of_distances_can_be_edited(tmp_path):
    distances = np.linalg.norm(X[::4, None] - X[::4], axis=2)
    found = covey.analyze(distances, metric="precomputed", k=5).merge(3, 4).split(3)
    assert adjusted_rand_score(TRUTH[::4], found.labels) == 1
    assert_whole(found.revise(min_share=0.15), distances, tmp_path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda found: found.merge(1), "at least two different"),
        (lambda found: found.merge(), "at least two different"),
        (lambda found: found.merge(1, 1), "at least two different"),
        (lambda found: found.merge(0, 5), "no cluster 5: the clusters are numbered from 0 to 4"),
        (lambda found: found.merge(0, -1), "at least 0"),
        (lambda found: found.merge("a", "b"), "whole number"),
        (lambda found: found.split(9), "no cluster 9"),
        (lambda found: found.split([0, 1]), "whole number"),
        (lambda found: found.revise(min_share=0.05).merge(0, 1).revise(min_share=None), "cannot be lifted"),
        (lambda found: found.split(0, k=1), "at least 2"),
        (lambda found: found.split(4, k=26), "cannot be split in 26"),
        (lambda found: found.choose(0), "at least 1"),
        (lambda found: found.revise(min_share=10), "fraction from 0 to 0.5"),
        (lambda found: found.revise(k=6, min_share=0.2), "6 clusters cannot each have 20%"),
        (lambda found: found.revise(outcome="x"), "helped to form"),
        (lambda found: found.revise(method="ward"), "Unknown option 'method'"),
        (lambda found: found.revise(like=3), "not a int"),
        (lambda found: groups("dbscan").choose(3), "finds the number of clusters by itself"),
    ],
)
def test_a_bad_edit_is_refused(edit, message):
    with pytest.raises(covey.InputError, match=message):
        edit(groups())


def test_a_fault_in_a_resample_is_not_counted_as_instability():
    fault = ValueError("a fault")
    with patch.object(search.Sample, "take", side_effect=fault), pytest.raises(ValueError, match="a fault"):
        covey.analyze(TABLE, method="kmeans", k=3)


def test_a_later_least_share_leaves_earlier_edits_as_they_were():
    edited = groups().split(3).merge(3, 4).merge(0, 5)
    assert_array_equal(edited.revise(min_share=0.11).labels, edited.labels)
    split = groups().revise(min_share=0.02).split(3)
    assert shares(split.revise(min_share=0.1)).min() >= 0.1 > shares(split).min()


def test_a_least_share_can_be_lifted():
    assert_array_equal(groups().revise(min_share=0.2).revise(min_share=None).labels, TRUTH)


def test_a_central_cluster_does_not_take_in_all_the_others():
    own = np.repeat(range(5), [77, 39, 38, 23, 23])
    rows = (
        np.random.default_rng(0).normal(size=(200, 2))
        + 9 * np.array([[0, 0], [1, 1], [1, -1], [-1, 1], [-1, -1]])[own]
    )
    found = covey.analyze(pl.DataFrame(rows).with_columns(own=own), labels="own", min_share=0.2)
    assert found.k >= 2 and shares(found).min() >= 0.2
    assert all(np.ptp(found.labels[own == cluster]) == 0 for cluster in range(5))
