"""Latent classes, spectral clustering and Leiden as methods of an analysis."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import covey
from covey.analysis.methods import method_name
from tests.analysis import examples

TYPES = {
    "rating": "ordinal",
    "often": "ordinal",
    "visits": "count",
    "height": "continuous",
    "city": "nominal",
}


def survey(n):
    rng, group = np.random.default_rng(0), (np.arange(n) % 5).clip(0, 2)
    table = {
        "rating": 1 + rng.binomial(4, np.take([0.2, 0.8, 0.5], group)),
        "often": np.take(["never", "sometimes", "always"], rng.binomial(2, np.take([0.8, 0.5, 0.1], group))),
        "visits": rng.poisson(np.take([12, 5, 1], group)),
        "height": rng.normal(np.take([160, 185, 170], group), 4),
        "city": np.take(
            ["北京", "上海", "Oslo"], np.where(rng.random(n) < 0.7, group, rng.integers(3, size=n))
        ),
    }
    holed = {
        name: pl.Series(cells).scatter(np.flatnonzero(rng.random(n) < 0.05), None)
        for name, cells in table.items()
    }
    return pl.DataFrame(holed)


def test_the_classes_of_all_rows_are_the_estimator_s(tmp_path):
    table, settings = survey(6000), {"prior": 0, "tol": 1e-10, "max_iter": 1000}
    found = covey.analyze(table, method="latent", k=3, params=settings, outliers="keep")
    fitted = covey.LatentClasses(3, types=TYPES, random_state=0, **settings).fit(table)
    assert_allclose(np.sort(found.memberships), np.sort(fitted.predict_proba(table)), atol=1e-3)
    said = {decision.code: decision.text for decision in found.decisions}
    assert "visits" in said["distance.likelihood_count"] and "often" in said["distance.likelihood_ordinal"]
    model = covey.load(found.save(tmp_path))
    assert_array_equal(model.predict(table), found.labels)
    beyond, edge = (model.label(model.read(table[:9].with_columns(rating=top))).memberships for top in (7, 5))
    assert_array_equal(beyond, edge)


def test_a_column_that_is_called_numeric_is_continuous():
    found = covey.analyze(survey(200), method="latent", k=3, types={"visits": "numeric"})
    assert "distance.likelihood_count" not in {decision.code for decision in found.decisions}


def test_a_weight_of_two_counts_a_column_twice():
    table = survey(400).drop_nulls()
    weighted = covey.analyze(
        table, method="latent", k=3, weights={"visits": 2}, params={"prior": 0, "tol": 1e-10}
    )
    twice = table.with_columns(again="visits")
    fitted = covey.LatentClasses(3, types=TYPES | {"again": "count"}, random_state=0).fit(twice)
    assert_allclose(np.sort(weighted.memberships), np.sort(fitted.predict_proba(twice)), atol=1e-3)


def test_no_class_forms_around_a_tied_value():
    rng, group = np.random.default_rng(0), np.arange(600) % 2
    X = rng.normal(3 * group[:, None], 1, (600, 3))
    X = np.column_stack([X, rng.normal(size=600) * (rng.random(600) < 0.7)])
    assert adjusted_rand_score(group, covey.analyze(X, method="latent", k=2).labels) > 0.9


@pytest.mark.parametrize("method", ["spectral", "leiden"])
def test_near_parts_of_a_graph_share_a_cluster_before_far_ones(method):
    part = np.repeat(np.arange(4), [90, 80, 40, 30])
    X = np.random.default_rng(0).normal(np.take([0, 20, 300, 320], part)[:, None], 1, (240, 2))
    assert_array_equal(covey.analyze(X, method=method, k=2, scale="none").labels, part // 2)
    assert_array_equal(covey.analyze(X, method=method, k=4, scale="none").labels, part)


def test_a_resolution_gives_the_estimator_s_communities():
    X, params = np.random.default_rng(0).random((300, 2)), {"resolution": 0.7, "n_neighbors": 8}
    found = covey.analyze(X, method="leiden", params=params, scale="none", outliers="keep")
    rows = examples.fitted_order(X)
    assert (
        adjusted_rand_score(found.labels[rows], covey.Leiden(random_state=0, **params).fit_predict(X[rows]))
        == 1
    )


def test_the_classes_names_are_understood():
    names = ["LatentClasses", "latent-class", "LCA", "SpectralClustering", "Leiden"]
    assert list(map(method_name, names)) == ["latent"] * 3 + ["spectral", "leiden"]


def test_leiden_takes_a_resample_of_one_row():
    assert covey.analyze({"size": [1.5, 2.5, 4.0]}, method="leiden", k=1).k == 1
