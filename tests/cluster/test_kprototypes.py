import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from covey import KPrototypes
from covey.cluster.kprototypes import kprototypes
from tests.naive.medoids import prototype_costs

R = json.loads((Path(__file__).parents[1] / "reference" / "kprototypes.json").read_text(encoding="utf-8"))
CATEGORICAL = [0, 3]


def mixed(n, gaps=0.0, seed=0):
    """A category, two numbers and another category, in four groups."""
    rng = np.random.default_rng(seed)
    group = rng.integers(4, size=n)
    codes = np.where(rng.random((n, 2)) < 0.7, group[:, None], rng.integers(12, size=(n, 2)))
    numbers = np.round((rng.normal(scale=3, size=(4, 2))[group] + rng.normal(size=(n, 2))) * 1024) / 1024
    X = np.c_[codes[:, 0], numbers, codes[:, 1]]
    return np.where(rng.random(X.shape) < gaps, np.nan, X)


def fit(X, k=4, gamma=None, weight=None, **params):
    return KPrototypes(k, gamma, CATEGORICAL, random_state=0, **params).fit(X, sample_weight=weight)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_gamma_and_cost_as_in_r(frame):
    model = KPrototypes(3, random_state=0).fit(frame(R["table"]))
    assert model.gamma_ == pytest.approx(R["gamma"], rel=1e-12)
    assert model.inertia_ == pytest.approx(R["cost"], rel=1e-12)
    assert adjusted_rand_score(model.labels_, R["labels"]) == 1
    assert (model.categorical_.tolist(), model.categories_[1]) == ([2, 3], ["u", "v"])
    assert_array_equal(model.predict(frame(dict(reversed(R["table"].items())))), model.labels_)


@pytest.mark.parametrize("n", [45, 20_000])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_ends_at_a_fixed_point_of_the_definition(n, gaps):
    X, weight = mixed(n, gaps), np.random.default_rng(1).integers(3, size=n)
    model = fit(X, gamma=2.5, weight=weight)
    costs = prototype_costs(X, model.cluster_centers_, CATEGORICAL, 2.5)
    assert_array_equal(model.labels_, costs.argmin(axis=1))
    assert_array_equal(model.predict(X), model.labels_)
    assert model.inertia_ == pytest.approx(weight @ costs.min(axis=1), rel=1e-12)
    assert model.score(X) == pytest.approx(-costs.min(axis=1).sum(), rel=1e-12)
    for label, centre in enumerate(model.cluster_centers_):
        members = np.repeat(X, weight * (model.labels_ == label), axis=0)
        assert_allclose(centre[1:3], np.nanmean(members[:, 1:3], axis=0), rtol=1e-10)
        for at in CATEGORICAL:
            assert centre[at] in pd.Series(members[:, at]).mode().tolist()


def test_a_far_row_gets_its_own_cluster():
    rows = [[1, "a"], [2, "a"], [3, "a"], [21, "b"], [22, "b"], [23, "b"], [9000, "a"]]
    for table in (rows, np.array(rows), np.array(rows, dtype=object)):
        model = KPrototypes(3, gamma=1, categorical=[1]).fit(table)
        assert (model.labels_.tolist(), model.inertia_) == ([0, 0, 0, 1, 1, 1, 2], 4)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_gaps_and_unseen_levels(gap):
    rows = [[0, "a"], [1, gap], [2, "a"], [10, "b"], [11, "b"], [12, "b"]]
    model = KPrototypes(2, gamma=1, categorical=[1]).fit(rows)
    assert (model.labels_.tolist(), model.inertia_) == ([0, 0, 0, 1, 1, 1], 4)
    assert model.predict([[3, "zz"], [9, "zz"], [gap, "b"]]).tolist() == [0, 1, 1]
    assert model.score([[3, "zz"]]) == -5


def test_categories_alone_are_k_modes():
    rows = [list(word) for word in ("aaa", "aab", "aca", "xyz", "xyy", "xyz")]
    model = KPrototypes(2, random_state=0).fit(rows)
    assert (model.gamma_, model.inertia_) == (1, 3)
    assert model.cluster_centers_.tolist() == [list("aaa"), list("xyz")]
    codes = np.vectorize(ord)(rows)
    for categorical in ("all", [True] * 3, range(3)):
        assert KPrototypes(2, categorical=categorical, random_state=0).fit(codes).inertia_ == 3


def test_a_sample_misses_no_small_far_group():
    X = mixed(60_000)
    X[[7, 30_000, 59_000], 1] += 1e4
    labels = fit(X, 5, gamma=1).labels_
    assert np.flatnonzero(labels == labels[7]).tolist() == [7, 30_000, 59_000]


def test_rare_distinct_rows_among_duplicates():
    X = np.zeros((30_000, 4))
    X[:400, 1], X[-1, 0] = 100, 1
    assert sorted(np.bincount(fit(X, 3, gamma=1).labels_)) == [1, 400, 29_599]


def test_an_empty_cluster_starts_again():
    rows = [[x, "a"] for x in (0, 1, 10, 11, 20, 21)]
    model = KPrototypes(3, init=[[0, "a"], [15, "a"], [900, "new"]]).fit(rows)
    assert model.inertia_ == 1.5


def test_row_order_and_copies_in_place_of_weights_change_nothing():
    X, rng = np.round(mixed(150)), np.random.default_rng(0)
    weight = rng.integers(4, size=150)
    copies = fit(rng.permutation(np.repeat(X, weight, axis=0)), 7)
    assert_allclose(copies.cluster_centers_, fit(X, 7, weight=weight).cluster_centers_, rtol=1e-12)


def test_zero_weights_count_for_nothing():
    X = mixed(100)
    padded = fit(np.r_[X, [[99, 1e6, 0, 0]]], weight=[1] * 100 + [0])
    assert_allclose(padded.cluster_centers_, fit(X).cluster_centers_, rtol=1e-12)


@pytest.mark.parametrize("n", [300, 30_000])
def test_threads_offsets_and_units_change_nothing(n):
    X = mixed(n, 0.05)
    model = fit(X, n_jobs=1)
    assert_array_equal(fit(X, n_jobs=4).cluster_centers_, model.cluster_centers_)
    numbers = np.array([0, 1, 1, 0])
    for table in (X + 1e9 * numbers, X * 1e-9**numbers, X * 1e9**numbers, np.asfortranarray(X, np.float32)):
        assert_array_equal(fit(table).labels_, model.labels_)


def test_edges():
    assert KPrototypes(1).fit([[1, "a"]]).cluster_centers_.tolist() == [[1, "a"]]
    assert KPrototypes(2).fit([[0, None], [1, None], [9, None]]).inertia_ == 0.5
    assert KPrototypes(2, categorical=[1]).fit([[0, None], [1, None], [9, None]]).inertia_ == 0.5
    many = pd.DataFrame({"x": np.arange(100_000) % 2 * 10, "id": np.arange(100_000).astype(str)})
    assert KPrototypes(2, gamma=1).fit(many).inertia_ == 99_998


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_clusters": 3}, "3 clusters from only 2 distinct rows"),
        ({"n_clusters": 10**9}, "only 2 distinct rows"),
        ({"gamma": -1}, "gamma must be at least 0"),
        ({"categorical": ["colur"]}, "Did you mean 'colour'"),
        ({"categorical": []}, "'colour' holds categories"),
        ({"init": [[0, "a"]]}, r"init must have the shape \(2, 2\)"),
        ({"n_init": 0}, "n_init must be"),
    ],
)
def test_bad_parameters_are_refused(params, message):
    table = pd.DataFrame({"x": [0.1, 0.1, 0.1, 0.7], "colour": list("aaab")})
    with pytest.raises(ValueError, match=message):
        KPrototypes(**{"n_clusters": 2} | params).fit(table)


def test_bad_values_are_refused():
    with pytest.raises(ValueError, match="infinity"):
        KPrototypes(1).fit([[np.inf, "a"]])


def test_stored_prototypes_label_rows():
    X = mixed(200, 0.1)
    numbers, codes = X[:, 1:3], np.nan_to_num(X[:, CATEGORICAL], nan=-1).astype(int)
    result = kprototypes(numbers, codes, 4, gamma=2, weights=[3, 1])
    everywhere = result.prototypes.costs(numbers, codes)
    labels, costs = everywhere.argmin(axis=1), everywhere.min(axis=1)
    assert_array_equal(labels, result.labels)
    mismatches = ((codes != result.prototypes.modes[labels]) & (codes >= 0)) @ [3, 1]
    assert_allclose(
        costs, np.nansum((numbers - result.prototypes.means[labels]) ** 2, axis=1) + 2 * mismatches
    )
    with pytest.raises(ValueError, match="same numbers and categories"):
        result.prototypes.costs(X, codes)
    with pytest.raises(ValueError, match="of Prototypes do not match"):
        replace(result.prototypes, weights=np.ones(3))


def test_a_dask_array_gives_the_local_answer(dask_client):
    import dask.array as da

    X = mixed(20_000, 0.05)
    local, spread = fit(X), fit(da.from_array(X, chunks=((7000, 0, 13_000), 2)))
    assert isinstance(spread.labels_, da.Array)
    assert_array_equal(spread.labels_.compute(), local.labels_)
    assert_allclose(spread.cluster_centers_, local.cluster_centers_, rtol=1e-10)
    assert spread.inertia_ == pytest.approx(local.inertia_, rel=1e-10)


def test_a_dask_frame_with_levels_in_one_partition(dask_client):
    import dask.dataframe as dd

    X = mixed(900)
    table = pd.DataFrame(
        {"x": X[:, 1], "y": X[:, 2], "city": [None] * 300 + ["北京"] * 300 + ["Oslo", "Rome"] * 150}
    )
    table["kind"] = pd.Categorical(X[:, 0].astype(int))
    parts = dd.from_pandas(table, npartitions=6)
    parts, table = parts.map_partitions(lambda part: part.query("index >= 150")), table[150:]
    local, spread = (KPrototypes(4, random_state=0).fit(source) for source in (table, parts))
    assert spread.categories_ == local.categories_
    assert spread.gamma_ == pytest.approx(local.gamma_, rel=1e-12)
    assert_array_equal(spread.predict(parts[["kind", "city", "y", "x"]]).compute(), local.labels_)
    assert spread.feature_names_in_.tolist() == list(table)
