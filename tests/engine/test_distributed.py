"""The block runner on Dask, with real worker processes."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs

import covey
from covey import KMeans

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
runner = pytest.importorskip("covey.engine.distributed")

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = make_blobs(6000, 4, centers=8, cluster_std=2, random_state=0)[0]
FRAME = pd.DataFrame(X, columns=list("abcd"))


def chunked(table=X):
    """Uneven chunks, some of them empty, and split by column too."""
    return da.from_array(table, chunks=((0, 1, 2999, 0, len(table) - 3000), (1, table.shape[1] - 1)))


def from_start(table=X, k=8, **options):
    return KMeans(k, init=table[:k], tol=0, **options)


def assert_same_fit(ours, local):
    assert_allclose(ours.cluster_centers_, local.cluster_centers_, atol=1e-10)
    assert_allclose(ours.within_ss_, local.within_ss_, rtol=1e-9)
    assert_array_equal(ours.labels_.compute(), local.labels_)
    assert ours.n_iter_ == local.n_iter_


def refuse_to_compute(*args, **kwargs):
    raise AssertionError("Something was computed.")


@pytest.mark.parametrize("room", [X.nbytes, 10**9], ids=["streamed", "kept"])
def test_blocks_arrive_in_order_whatever_fits(dask_client, monkeypatch, room):
    monkeypatch.setattr(runner, "_memory_budget", lambda: room)
    monkeypatch.setattr(runner, "_FAN_IN", 2)
    rows = runner.DaskRows(chunked())
    for _ in range(2):
        assert rows.reduce(lambda block: [(block.start, len(block.X))]) == [(0, 1), (1, 2999), (3000, 3000)]
    assert len(dask_client.futures_of(list(rows._partitions.values()))) == (3 if room == 10**9 else 0)
    picks = np.array([5999, 0, 3000, 1, 0])
    assert_array_equal(rows.take(picks), X[picks])
    assert_same_fit(from_start(max_iter=4).fit(chunked()), from_start(max_iter=4).fit(X))


def test_without_a_cluster():
    assert_same_fit(from_start().fit(chunked()), from_start().fit(X))


def test_wide_float32_and_an_empty_cluster(dask_client):
    wide = np.random.default_rng(0).normal(size=(4000, 30)).astype(np.float32)
    start = np.vstack([wide[:39], np.full(30, 99)])
    ours, local = (from_start(start, 40, max_iter=8).fit(table) for table in (chunked(wide), wide))
    assert_same_fit(ours, local)


def test_frame_with_empty_partitions_and_weights(dask_client):
    frame = FRAME.assign(weight=np.arange(len(X)) % 3).sort_values("a", ignore_index=True)
    lazy = dd.from_pandas(frame, npartitions=5)
    lazy, frame = lazy[lazy.a > 0], frame[frame.a > 0]
    start, columns = frame.to_numpy()[::300, :4], list("abcd")
    local = from_start(start, 5).fit(frame[columns], sample_weight=frame.weight)
    for weight in (lazy.weight, lazy.weight.to_dask_array(), frame.weight.to_numpy()):
        ours = from_start(start, 5).fit(lazy[columns], sample_weight=weight)
        assert_same_fit(ours, local)
    assert ours.feature_names_in_.tolist() == columns
    assert ours.score(lazy[columns]) == pytest.approx(local.score(frame[columns]))
    assert (ours.predict(lazy[list("abdc")]).compute() == local.labels_).all()


@pytest.mark.parametrize("divisions", [True, False], ids=["known divisions", "unknown divisions"])
@pytest.mark.parametrize(
    "name", ["KMeans", "FuzzyCMeans", "OverlappingKMeans", "KPrototypes", "GaussianMixture", "DBSCAN"]
)
def test_a_column_of_a_parquet_table_is_the_weight(tmp_path, name, divisions):
    """Dask reads one column of such a table in fewer partitions than it reads several."""
    frame = FRAME[:600].assign(w=pd.array(np.arange(600) // 50 % 4, "Int64"), note="x")
    dd.from_pandas(frame, npartitions=6).to_parquet(tmp_path)
    lazy, columns = dd.read_parquet(tmp_path, calculate_divisions=divisions), list("abcd")
    start = {
        "GaussianMixture": {"n_components": 3, "means_init": X[:3]},
        "DBSCAN": {"eps": 2.5},
    }.get(name, {"n_clusters": 3, "init": X[:3]})
    if name == "GaussianMixture":
        start |= {"weights_init": np.ones(3) / 3, "precisions_init": np.tile(np.eye(4), (3, 1, 1))}

    def labels(table, weight):
        return np.asarray(getattr(covey, name)(**start).fit(table[columns], sample_weight=weight).labels_)

    expected = labels(frame, frame["w"])
    assert_array_equal(labels(lazy, lazy["w"]), expected)
    assert (expected != labels(frame, None)).any()


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        (lambda lazy: lazy.a[lazy.a > 0], "shape"),
        (lambda lazy: lazy[["a", "b"]], "shape"),
        (lambda lazy: lazy.a, "negative"),
        (lambda lazy: lazy.a.where(lazy.a > 0).astype("Float64"), "finite"),
    ],
)
def test_a_column_that_is_no_weight_is_refused(weight, message):
    lazy = dd.from_pandas(FRAME, npartitions=3)
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        from_start().fit(lazy, sample_weight=weight(lazy))


def test_predict_and_transform_are_lazy(dask_client):
    model, lazy = from_start().fit(FRAME), dd.from_pandas(FRAME, npartitions=3)
    with dask.config.set(scheduler=refuse_to_compute):
        labels, distances = model.predict(lazy), model.transform(lazy)
    assert_array_equal(labels.compute(), model.labels_)
    assert_allclose(distances.compute(), model.transform(FRAME))


@pytest.mark.parametrize("init", ["k-means++", "random", "box"])
def test_seeding_is_good_and_repeatable(dask_client, init):
    table = X[np.argsort(X[:, 0])]
    first, second = (KMeans(8, init=init, random_state=0).fit(chunked(table)) for _ in range(2))
    assert_array_equal(first.cluster_centers_, second.cluster_centers_)
    assert first.inertia_ < KMeans(8, random_state=0).fit(X).inertia_ * 1.001


def test_what_reaches_the_client_does_not_grow_with_the_rows(dask_client, monkeypatch):
    reduce, largest = runner.DaskRows.reduce, {}

    def measured(rows, *args, **options):
        result = reduce(rows, *args, **options)
        size = len(pickle.dumps((args, result)))
        largest[rows.n_rows] = max(size, largest.get(rows.n_rows, 0))
        return result

    monkeypatch.setattr(runner.DaskRows, "reduce", measured)
    for n in (4000, 400_000):
        KMeans(4, max_iter=3, random_state=0).fit(da.random.default_rng(0).random((n, 4), chunks=(n // 2, 4)))
    assert largest[400_000] < 1.05 * largest[4000]


@pytest.mark.parametrize(("columns", "fatal_pass"), [(4, 3), (40, 8)], ids=["seeding", "iterating"])
def test_a_killed_worker_changes_nothing(dask_client, monkeypatch, columns, fatal_pass):
    table = da.random.default_rng(0).random((8000, columns), np.float32, chunks=(1000, columns))
    model = KMeans(6, max_iter=10, tol=0, random_state=0)
    undisturbed = model.fit(table).cluster_centers_, model.inertia_, model.labels_.compute()
    reduce, passes, before = runner.DaskRows.reduce, [], set(dask_client.run(os.getpid).values())

    def reduce_and_kill(rows, function, *args, **options):
        passes.append(function)
        if len(passes) != fatal_pass:
            return reduce(rows, function, *args, **options)
        held = dask_client.has_what()
        busiest = max(held, key=lambda worker: len(held[worker]))
        victim = dask_client.run(os.getpid)[busiest]

        def die_after_a_block(block, *args):
            result = function(block, *args)
            return os._exit(1) if os.getpid() == victim else result

        return reduce(rows, die_after_a_block, *args, **options)

    monkeypatch.setattr(runner.DaskRows, "reduce", reduce_and_kill)
    model.fit(table)
    assert before - set(dask_client.run(os.getpid).values())
    assert_array_equal(model.cluster_centers_, undisturbed[0])
    assert model.inertia_ == undisturbed[1]
    assert_array_equal(model.labels_.compute(), undisturbed[2])


@pytest.mark.parametrize(
    ("table", "weight", "message"),
    [
        (chunked(np.where(X > 12, np.nan, X)), None, "NaN"),
        (chunked(np.zeros_like(X)), None, "only 1 distinct row"),
        (da.zeros((0, 2)), None, "no rows"),
        (da.zeros(5), None, "2D"),
        (dd.from_pandas(FRAME.assign(e="text"), npartitions=2), None, "text"),
        (chunked(), -np.ones(len(X)), "negative"),
        (chunked(), np.zeros(len(X)), "only 0 distinct rows"),
        (chunked(), np.ones(5), "shape"),
    ],
)
def test_bad_input(dask_client, table, weight, message):
    with pytest.raises(ValueError, match=message):
        KMeans(3).fit(table, sample_weight=weight)
