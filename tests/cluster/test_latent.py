import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from covey import LatentClasses
from covey.cluster.latent import EM, LatentModel, fit_latent_classes
from tests.naive import latent as naive

KINDS = ["nominal", "continuous", "count", "ordinal", "nominal", "nominal", "continuous", "nominal"]


def reference(name):
    return json.loads((Path(__file__).parents[1] / "reference" / f"{name}.json").read_text(encoding="utf-8"))


POLCA = reference("latent")


def table(n=400, k=3, missing=0.1, seed=0):
    """Columns of all the `KINDS`, and each row's class."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % k
    draw = {
        "continuous": lambda: rng.normal(rng.normal(0, 2, k)[y]),
        "count": lambda: rng.poisson(rng.uniform(1, 8, k)[y]),
        "ordinal": lambda: rng.binomial(4, rng.uniform(0.2, 0.8, k)[y]),
        "nominal": lambda: rng.binomial(2, rng.uniform(0.2, 0.8, k)[y]),
    }
    X = np.column_stack([draw[kind]() for kind in KINDS])
    return np.where(rng.random(X.shape) < missing, np.nan, X), y


@pytest.mark.parametrize("case", POLCA["cases"], ids=lambda case: f"{case['k']}-{case['missing']}")
def test_matches_polca(case):
    X = np.array(POLCA["holed" if case["missing"] else "whole"], dtype=float)
    model = LatentClasses(case["k"], tol=1e-13, max_iter=5000, random_state=0).fit(X)
    found = model.log_likelihood_, model.n_parameters_, model.aic(X), model.bic(X)
    assert_allclose(
        found, [case[name] for name in ("log_likelihood", "n_parameters", "aic", "bic")], atol=1e-4
    )
    assert_allclose(model.weights_, case["weights"], atol=1e-4)
    assert_allclose(np.hstack(model.parameters_), np.hstack(case["probabilities"]), atol=1e-4)
    assert_allclose(model.predict_proba(X[:20]), case["memberships"], atol=1e-4)
    by_default = LatentClasses(case["k"], random_state=1).fit(X)
    assert by_default.log_likelihood_ == pytest.approx(case["log_likelihood"], abs=0.01)


def test_matches_stepmix_on_mixed_weighted_rows():
    answers = reference("stepmix")
    X, weight = np.array(answers["x"], dtype=float), answers["weight"]
    model = LatentClasses(3, tol=1e-13, random_state=0).fit(X, sample_weight=weight)
    assert_allclose(model.weights_, answers["weights"], atol=1e-4)
    assert_allclose(model.predict_proba(X[:20]), answers["memberships"], atol=1e-4)
    for name in ("score", "bic", "entropy", "relative_entropy"):
        assert getattr(model, name)(X, sample_weight=weight) == pytest.approx(answers[name], rel=1e-4)


@pytest.mark.parametrize(
    ("n", "k", "missing"), [(90, 2, 0.2), (900, 11, 0.1), (20_000, 3, 0), (20_000, 4, 0.1)]
)
def test_a_step_and_the_scores_match_the_textbook(n, k, missing):
    X, y = table(n, k, missing)
    kinds, weight = [kind.replace("ordinal", "nominal") for kind in KINDS], 0.5 + np.arange(n) % 4
    start = EM(X, kinds).from_labels(y)
    fit = fit_latent_classes(X, kinds, start, weight=weight, prior=0, max_iter=1)
    shares = special.softmax(naive.log_joint(X, kinds, start.weights, start.columns), axis=1)
    weights, columns = naive.maximise(X, kinds, shares * weight[:, None])
    assert_allclose(fit.model.weights, weights)
    assert_allclose(np.hstack(fit.model.columns), np.hstack(columns))

    joint = naive.log_joint(X, kinds, weights, columns)
    density, shares = special.logsumexp(joint, axis=1), special.softmax(joint, axis=1)
    assert_allclose(fit.model.log_density(X), density, atol=1e-9)
    assert_allclose(fit.model.memberships(X), shares, atol=1e-9)
    assert_array_equal(fit.model.predict(X), joint.argmax(axis=1))
    bic = (k - 1 + k * (4 * 2 + 2 * 2 + 1 + 4)) * np.log(weight.sum()) - 2 * weight @ density
    assert fit.scores.bic == pytest.approx(bic)
    assert fit.scores.icl == pytest.approx(bic - 2 * weight @ np.log(shares.max(axis=1)))
    assert fit.scores.entropy == pytest.approx(weight @ special.entr(shares).sum(axis=1))


def test_an_ordinal_column_reaches_the_best_adjacent_category_model():
    X, y = table()
    model = fit_latent_classes(X, KINDS, y, prior=0, tol=1e-13, max_iter=2000).model
    assert_allclose(model.columns[3], naive.maximise(X, KINDS, model.memberships(X))[1][3], atol=1e-5)
    assert model.n_parameters == 2 + 3 * (4 * 2 + 2 * 2 + 1) + (4 + 2)


def test_the_likelihood_never_falls():
    X, _ = table()
    path = [
        fit_latent_classes(X, KINDS, 4, n_init=1, prior=0, max_iter=steps).scores[0] for steps in range(1, 30)
    ]
    assert np.diff(path).min() > 0


def test_minus_one_and_unknown_codes_are_missing():
    X, y = table()
    model, holes = fit_latent_classes(X, KINDS, y).model, np.isnan(X)
    coded = np.where(holes & np.not_equal(KINDS, "continuous"), -1, X)
    assert_array_equal(fit_latent_classes(coded, KINDS, y).model.parameters, model.parameters)
    coded[holes[:, 0], 0], coded[holes[:, 3], 3] = 3, 1e30
    assert_array_equal(model.memberships(coded), model.memberships(X))
    assert_allclose(model.memberships(np.full((1, 8), np.nan))[0], model.weights)


def test_priors_and_floors_keep_ties_and_empty_cells_finite():
    y = np.arange(200) % 2
    X = np.column_stack([y * np.arange(200.0), y, np.full(200, np.nan), np.full(200, 7.0), np.zeros(200)])
    kinds = ["continuous", "nominal", "ordinal", "continuous", "count"]
    plain = fit_latent_classes(X, kinds, y, prior=0)
    assert plain.model.columns[0][0, 1] == pytest.approx(2**2 / 12) and np.isfinite(plain.scores).all()
    floored = fit_latent_classes(X, kinds, y, min_variance=[50, *[np.nan] * 4]).model
    assert floored.columns[0][0, 1] == 50
    assert EM(X, kinds, prior=4).from_labels(y).columns[1][0, 1] == pytest.approx(1 / 102)


def test_a_class_without_rows_is_harmless():
    X, y = table()
    fit = fit_latent_classes(X, KINDS, 2 * y, prior=0)
    assert fit.scores.log_likelihood >= fit_latent_classes(X, KINDS, y, prior=0).scores.log_likelihood - 0.1


@pytest.mark.parametrize("seed", range(4))
def test_many_distant_classes_are_all_found(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(10, size=1500)
    X = rng.normal(rng.normal(0, 15, (10, 3))[y])
    found = LatentClasses(10, random_state=seed).fit(X).log_likelihood_
    assert found > fit_latent_classes(X, ["continuous"] * 3, y, prior=0).scores.log_likelihood - 1


def test_row_order_changes_nothing():
    X, _ = table()
    first, second = (LatentClasses(3, types=KINDS, random_state=0).fit(rows) for rows in (X, X[::-1]))
    assert_array_equal(first.labels_, second.labels_[::-1])


def frame(n=300):
    X, y = table(n, missing=0)
    answer = pd.Categorical.from_codes(
        X[:, 3].astype(int), ["never", "rarely", "monthly", "weekly", "daily"], True
    )
    columns = {
        "city": np.array(["北京", "Oslo", None])[X[:, 0].astype(int)],
        "answer": answer,
        "size": X[:, 1],
    }
    return pd.DataFrame(columns | {"member": y == 0, "code": 5 * X[:, 4] + 5, "visits": X[:, 2] + 20 * y}), y


def test_types_come_from_the_columns_unless_given():
    X, y = frame()
    model = LatentClasses(3, types={"visits": "count"}, random_state=0).fit(X)
    assert model.types_ == ["nominal", "ordinal", "continuous", "nominal", "nominal", "count"]
    levels = [["Oslo", "北京"], list(X["answer"].cat.categories), None, [False, True], [5, 10, 15], None]
    assert model.categories_ == levels
    assert adjusted_rand_score(model.labels_, y) > 0.95
    assert_array_equal(model.predict_proba(X.assign(city="Lima")), model.predict_proba(X.assign(city=None)))
    words = pl.DataFrame({"level": ["high", "low", "medium", "low"]})
    assert LatentClasses(types="ordinal").fit(words).categories_ == [["low", "medium", "high"]]


def test_dask_gives_the_local_answer(dask_client):
    import dask.dataframe as dd

    X = frame()[0].sort_values(["city", "code"])
    parts = dd.from_pandas(X.reset_index(drop=True), npartitions=3)
    with pytest.warns(ConvergenceWarning):
        local, spread = (
            LatentClasses(3, n_init=1, max_iter=4, random_state=0).fit(rows) for rows in (X, parts)
        )
    assert (spread.types_, spread.categories_) == (local.types_, local.categories_)
    assert_allclose(spread.model_.parameters, local.model_.parameters, atol=1e-9)
    assert_array_equal(spread.labels_.compute(), local.labels_)


@pytest.mark.parametrize(
    ("settings", "rows", "message"),
    [
        ({"types": "cuont"}, [[1], [2]], "Did you mean 'count'"),
        ({"types": "count"}, [[1], [-2]], "negative"),
        ({"types": "continuous"}, [["a"], ["b"]], "numbers are needed"),
        ({"types": "nominal"}, [[1], [np.inf]], "infinity"),
        ({"types": ["count"]}, [[1, 2]], "each of 2 columns"),
        ({"min_variance": 0}, [[1], [2]], "min_variance"),
    ],
)
def test_bad_input_is_named(settings, rows, message):
    with pytest.raises(ValueError, match=message):
        LatentClasses(**settings).fit(rows)


@pytest.mark.parametrize(
    ("kind", "width", "rows"), [("continuous", 1, 2), ("nominal", 3, 3), ("nominal", 0, 1)]
)
def test_a_damaged_model_is_refused(kind, width, rows):
    with pytest.raises(ValueError, match="do not match"):
        LatentModel([kind], [width], np.ones((rows, 2)))
