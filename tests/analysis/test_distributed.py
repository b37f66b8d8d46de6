import json
import os
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import covey

pytest.importorskip("distributed")

import dask.array as da
import dask.dataframe as dd

from covey.analysis.distributed import sample, source, tally
from covey.engine import distributed
from covey.engine.distributed import DaskRows
from covey.tables.files.parquet import Slice
from covey.tables.files.parts import Parts
from tests.analysis import examples
from tests.analysis.parts import NUMBERS, sorted_table, write_files

TABLE = sorted_table()


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 1000)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_files(TABLE, tmp_path_factory.mktemp("parts"))


def test_every_count_is_over_all_rows(dask_client, files, tmp_path):
    found = covey.analyze(files / "*.parquet", known="group")
    assert isinstance(found.labels, da.Array) and found.labels.shape == (TABLE.height,)
    labels = np.asarray(found.labels)
    assert adjusted_rand_score(TABLE["group"], labels) > 0.99
    sizes = np.bincount(labels).tolist()
    assert [profile.size for profile in found.profiles] == sizes == sorted(sizes, reverse=True)
    assert "12,000 rows" in found.headline and found.n_outliers == np.asarray(found.outliers).sum() == 2

    for profile in found.profiles:
        own = TABLE.filter(labels == profile.cluster)
        assert labels[profile.typical_row] == profile.cluster
        for name in NUMBERS:
            summary, values = profile.columns[name], own[name]
            assert_allclose(summary[:3], [values.count(), values.mean(), values.std()], rtol=1e-7)
            assert abs(summary.median - values.median()) < 0.3
        assert profile.columns["plan"].shares == dict(own["plan"].value_counts(normalize=True).rows())
    assert_allclose(found.profiles.overall["c"][1:3], [TABLE["c"].mean(), TABLE["c"].std()], rtol=1e-7)
    assert found.profiles.overall["plan"].shares["rare"] == 1 / TABLE.height
    assert found.known.rows == found.known.counts.sum() == TABLE.height
    assert found.known.indices["adjusted_rand"] == pytest.approx(adjusted_rand_score(TABLE["group"], labels))
    assert "40 in 'b'" in next(one.text for one in found.decisions if one.step == "Missing values")

    written = pl.read_parquet(found.save(tmp_path) / "clusters")
    assert written[TABLE.columns].equals(TABLE)
    assert_array_equal(written["cluster"], labels)
    assert_array_equal(covey.load(tmp_path).predict(TABLE), labels)
    summary = json.loads((tmp_path / "summary.json").read_bytes())
    assert [summary[key] for key in ("rows", "sizes", "outliers")] == [TABLE.height, sizes, 2]
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"row {found.profiles[2].typical_row + 1}" in report and "Unusual: 2 rows" in report


@pytest.mark.parametrize("method", ["kmeans", "kprototypes", "mixture", "latent", "fuzzy"])
def test_the_fit_is_to_all_rows_but_the_extreme(dask_client, files, method):
    found = covey.analyze(files, k=3, method=method, columns=["a", "c", "plan"], scale="none")
    assert "fitted to all 12,000 rows" in found.decisions[-2].text
    usual = TABLE.with_columns(cluster=np.asarray(found.labels)).filter(~np.asarray(found.outliers))
    means = usual.group_by("cluster").agg(pl.col("a").mean()).sort("cluster")["a"]
    fit = found.model.predictor
    if method == "mixture":
        centres = np.linalg.lstsq(fit.projection.axes.T, fit.mixture.means.T)[0].T + fit.projection.centre
    elif method == "latent":
        centres = np.column_stack([parameters[:, 0] for parameters in fit.classes.columns])
    else:
        centres = {"kmeans": lambda: fit.points, "kprototypes": lambda: fit.prototypes.means}.get(
            method, lambda: fit.centres.centres
        )()
    if method == "fuzzy":  # its centres are means weighted by the squared memberships
        weights = np.asarray(found.memberships)[~np.asarray(found.outliers)].astype(float) ** 2
        means = usual["a"].to_numpy() @ weights / weights.sum(axis=0)
    at = [column.name for column in found.model.preparation.columns].index("a")
    assert_allclose(centres[list(found.model.order), at], means, atol=1e-3)  # the sample's are 0.05 away


@pytest.mark.parametrize("method", ["ward", "hdbscan", "kmedoids", "rules"])
def test_another_method_is_fitted_on_the_sample_and_says_so(dask_client, files, tmp_path, method):
    found = covey.analyze(files, k=None if method == "hdbscan" else 3, method=method, columns=NUMBERS)
    assert adjusted_rand_score(TABLE["group"], np.asarray(found.labels)) > 0.95
    assert sum(profile.size for profile in found.profiles) + found.profiles.noise == TABLE.height
    assert "fitted on a sample of" in (found.save(tmp_path) / "report.html").read_text(encoding="utf-8")


def test_a_pass_reads_each_part_once(files, monkeypatch):
    monkeypatch.setattr(distributed, "_memory_budget", lambda: 0)
    with (
        patch.object(DaskRows, "reduce", autospec=True, side_effect=DaskRows.reduce) as passes,
        patch.object(Slice, "read", autospec=True, side_effect=Slice.read) as reads,
    ):
        covey.analyze(files, k=3, method="kmeans")
    assert passes.call_count and reads.call_count == 4 * (passes.call_count + 2)  # the sample, and the tally


def test_the_sample_is_fair_however_the_rows_are_split(files):
    frame, positions = sample.draw_sample(Parts(files), seed=0)
    assert frame.equals(TABLE[positions]) and "rare" in frame["plan"]
    assert np.abs(np.bincount(positions // 1200) - 100).max() < 35
    resplit = dd.from_pandas(TABLE.to_pandas(), npartitions=7)
    assert_array_equal(sample.draw_sample(Parts(resplit), seed=0)[1], positions)
    assert len(np.intersect1d(sample.draw_sample(Parts(files), seed=1)[1], positions)) < 150


def test_a_dask_frame_with_empty_partitions_gives_what_its_files_give(dask_client, files, tmp_path):
    frame = dd.from_pandas(TABLE.to_pandas(), npartitions=4)
    frame = dd.concat([frame[frame.a > 1e9], frame])
    found, expected = (covey.analyze(one, k=3, method="kmeans", exclude="group") for one in (frame, files))
    assert_array_equal(found.labels, expected.labels)
    predicted = expected.predict(frame[TABLE.columns[::-1]])
    assert isinstance(predicted, da.Array)
    assert_array_equal(predicted.compute(), expected.labels)
    assert pl.read_parquet(found.save(tmp_path) / "clusters")[TABLE.columns].equals(TABLE)


def test_a_frames_index_is_an_id():
    frame = dd.from_pandas(TABLE.gather_every(20).to_pandas().set_index("c"), npartitions=2)
    assert covey.analyze(frame, k=3, method="kmeans", exclude="group").used == ["a", "b", "plan"]


def test_a_dask_array_needs_no_cluster():
    X = TABLE[NUMBERS].to_numpy()
    found = covey.analyze(da.from_array(X, chunks=(5000, 2)), k=3, method="kmeans", outliers="remove")
    assert found.profiles.noise == 2
    assert_array_equal(found.labels, found.predict(X))
    assert "12,000" in found._repr_html_()
    for plot in (covey.plots.clusters, covey.plots.dendrogram, covey.plots.silhouettes):
        assert plot(found).data


def test_a_table_within_the_sample_gives_the_local_answer(tmp_path):
    small = TABLE.gather_every(20)
    found, local = (covey.analyze(one, exclude="group") for one in (write_files(small, tmp_path), small))
    assert (found.method, found.profiles.names) == (local.method, local.profiles.names)
    assert_array_equal(found.labels, local.labels)


def test_one_file_beyond_memory_is_read_in_slices(tmp_path, monkeypatch):
    table = pl.concat([TABLE[NUMBERS]] * 40)
    table.write_parquet(path := tmp_path / "big.parquet")
    assert covey.analyze(path, k=3, method="kmeans").distributed is None
    monkeypatch.setenv("COVEY_MEMORY_GB", "0.02")
    found = covey.analyze(path, k=3, method="kmeans")
    assert found.labels.numblocks[0] > 1
    assert_array_equal(found.labels, found.predict(table))


def test_doubts_name_their_file(tmp_path):
    table = TABLE.with_columns(TABLE["a"].clone().scatter(TABLE.height - 1, np.inf))
    with pytest.warns(UserWarning, match="infinite"):
        found = covey.analyze(write_files(table, tmp_path), k=3, method="kmeans")
    with pytest.warns(UserWarning, match="infinite"):
        found.predict(table)
    assert found.decisions[0].text.startswith(
        "In part-10.parquet: Column 'a' has an infinite value on row 2000"
    )


@pytest.mark.parametrize(("module", "step"), [(source, "_viewed"), (tally, "_tally")])
def test_a_killed_worker_changes_nothing(dask_client, files, tmp_path, monkeypatch, module, step):
    options = {"k": 3, "method": "kmeans", "exclude": "group"}
    undisturbed, work, flag = covey.analyze(files, **options), getattr(module, step), str(tmp_path / "died")

    def die_once(*args):
        if args[-1].number == 2 and not Path(flag).exists():
            Path(flag).touch()
            os._exit(1)
        return work(*args)

    monkeypatch.setattr(module, step, die_once)
    monkeypatch.setattr(work, "__qualname__", "<locals>")  # so that it travels by value
    found = covey.analyze(files, **options)
    assert Path(flag).exists()
    assert_array_equal(found.model.predictor.points, undisturbed.model.predictor.points)
    assert found.profiles.to_dict() == undisturbed.profiles.to_dict()


def test_a_missing_column_is_refused_before_any_work(files):
    model = covey.analyze(TABLE.gather_every(50), k=3, method="kmeans").model
    with pytest.raises(ValueError, match="lacks the column 'a'"):
        model.predict(dd.read_parquet(files).drop(columns="a"))
    with pytest.raises(ValueError, match="no rows"):
        covey.analyze(da.zeros((0, 2)))


@pytest.mark.parametrize("small", [20, 100, 1000])
def test_a_small_far_group_is_a_cluster_or_is_flagged(monkeypatch, small):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 50_000)
    X = examples.with_far_group(100_000, small, 3, 1)[0]
    found = covey.analyze(da.from_array(X, chunks=(25_000, 3)))
    labels, outliers = np.asarray(found.labels), np.asarray(found.outliers)
    assert not np.isin(labels[:-small], labels[-small:]).any() or outliers[-small:].all()
    assert found.n_outliers == outliers[-small:].sum()


@pytest.mark.parametrize("in_parts", [False, True])
def test_a_candidate_solved_later_is_what_asking_for_it_gives(files, in_parts):
    table, options = files if in_parts else TABLE, {"method": "kmeans", "exclude": "group"}
    later, asked = covey.analyze(table, k=3, **options).solutions[2], covey.analyze(table, k=2, **options)
    assert_array_equal(later.labels, asked.labels)
    assert later.profiles.to_dict() == asked.profiles.to_dict()


@pytest.mark.parametrize("goal", ["segments", "groups"])
def test_both_goals_are_answered_for_a_table_in_parts(goal, tmp_path):
    table = pl.DataFrame(np.random.default_rng(0).lognormal(0, [1, 0.6, 0.3], (3000, 3)).cumsum(axis=1))
    in_parts = covey.analyze(dd.from_pandas(table.to_pandas(), npartitions=3), goal=goal)
    in_memory = covey.analyze(table, goal=goal)
    assert (in_parts.goal, in_parts.k) == (goal, in_memory.k)
    assert np.mean(np.asarray(in_parts.labels) == in_memory.labels) > 0.97
    assert in_parts.other_goal.solution.k == in_memory.other_goal.solution.k
    assert json.loads((in_parts.save(tmp_path) / "summary.json").read_bytes())["goal"] == goal


@pytest.mark.parametrize("method", ["kmeans", "mixture", "ward"])
def test_edits_hold_for_all_the_rows_of_a_table_in_parts(method, files, tmp_path):
    first = covey.analyze(files, exclude="group", method=method, k=4).rename({0: "Most"})
    edited, before = first.split(0).merge(2, 3), np.asarray(first.labels)
    labels = np.asarray(edited.labels)
    assert_array_equal(np.array([0, 1, 2, 0])[labels], before.clip(max=2))
    assert [one.size for one in edited.profiles] == np.bincount(labels).tolist()
    saved = pl.read_parquet(edited.save(tmp_path) / "clusters")
    assert_array_equal(saved["cluster"], labels)
    assert_array_equal(covey.load(tmp_path).predict(TABLE), labels)
    assert {"Most", "Most (2)"} < set(saved["cluster_name"])

    even = covey.analyze(files, exclude="group", method=method, k=5, min_share=0.12)
    assert even.k == 5 and np.bincount(np.asarray(even.labels)).min() >= 0.12 * TABLE.height
    again = covey.analyze(files, exclude="group", method=method, k=4, split=0, merge=(2, 3), like=edited)
    assert_array_equal(again.labels, labels)


def test_given_labels_are_those_of_all_the_rows_of_a_table_in_parts(tmp_path):
    own = np.where(np.arange(TABLE.height) % 7, TABLE["group"].rank("dense") - 1, 0).astype(int)
    (parts := tmp_path / "parts").mkdir()
    found = covey.analyze(write_files(TABLE.drop("group").with_columns(own=own), parts), labels="own")
    assert_array_equal(found.labels, own)
    assert 0.8 < found.reproduced < 0.97
    assert_array_equal(
        pl.read_parquet(found.merge(1, 2).save(tmp_path / "out") / "clusters")["cluster"] > 0, own > 0
    )
