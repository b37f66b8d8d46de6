"""What the options ask for, and what is refused before any work is done."""

import inspect
import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import covey
from covey.analysis.methods import METHODS
from tests.analysis import examples


@pytest.mark.parametrize(
    "method", ["dbscan", "hdbscan", "graph", "single", "genie", "lumbermark", "spectral", "leiden"]
)
def test_a_method_that_follows_gaps_does_not_split_by_an_unrelated_category(method, tmp_path):
    table, truth = examples.customers()
    found = covey.analyze(table, method=method, k=3 if METHODS[method].takes_k else None)
    assert "gender" in found.used
    assert found.k == 3 and adjusted_rand_score(truth, found.labels) > 0.9
    np.testing.assert_array_equal(covey.load(found.save(tmp_path)).predict(table), found.labels)


@pytest.mark.parametrize("value", ["many", -1, ["1", "2"]])
@pytest.mark.parametrize("method", METHODS)
def test_a_bad_parameter_is_named(method, value):
    table, truth = examples.customers()
    for name in set(METHODS[method].parameters.split()) - {"init", "allow_single_cluster"}:
        with pytest.raises(ValueError, match=name):
            covey.analyze(table.with_columns(kind=truth), method=method, known="kind", params={name: value})


def test_condensed_distances_give_what_the_square_table_gives():
    X, truth = examples.blobs()
    found = covey.analyze(covey.pdist(X), metric="precomputed", method="pam", k=3)
    np.testing.assert_array_equal(found.labels, truth)
    np.testing.assert_array_equal(found.predict(covey.cdist(X[::9], X)), truth[::9])


def test_a_parameter_that_is_none_keeps_its_default():
    X = examples.blobs()[0]
    found = covey.analyze(X, method="hdbscan", params={"min_cluster_size": None})
    assert "For HDBSCAN, covey chose min_cluster_size=5 and min_samples=5." in [
        one.text for one in found.decisions
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metod": "ward"}, "Unknown option 'metod'. Did you mean 'method'"),
        ({"types": "nominal"}, "types must be a dict"),
        ({"params": ["eps"]}, "params must be a dict"),
        ({"k": np.array(3)}, "whole number"),
        ({"known": np.arange(190)}, "name one column"),
        ({"known": "customer_id"}, "190 different values in 190 rows"),
        ({"known": "comment"}, "holds no groups"),
        ({"known": "income"}, "holds no groups"),
        ({"known": "blank", "method": "lvq"}, "is empty"),
        ({"metric": "binary", "columns": ["income", "visits"]}, "present and absent"),
        ({"metric": "precomputed", "columns": ["income", "visits"]}, "has 2 for 190 rows"),
    ],
)
def test_a_mistake_is_named(options, message):
    table = examples.customers()[0].with_columns(blank=pl.lit(None, pl.String))
    with pytest.raises(ValueError, match=message):
        covey.analyze(table, **options)


def test_remarks_among_the_levels_of_a_category_stay_out_of_the_summary(tmp_path):
    table, truth = examples.customers()
    status = [f"PRIVATE call {at}" if at % 19 == 0 else "abc"[group] for at, group in enumerate(truth)]
    found = covey.analyze(table.with_columns(status=pl.Series(status)), known="status")
    text = (found.save(tmp_path) / "summary.json").read_text(encoding="utf-8")
    assert found.table.columns["status"].role == "nominal" and "PRIVATE" not in text
    known = json.loads(text)["known"]
    assert known["levels"] == ["a", "b", "c", "(other)"] and np.sum(known["counts"], axis=0)[-1] == 10


def test_help_explains_every_keyword():
    keywords = list(inspect.signature(covey.analyze).parameters)
    assert keywords[:4] == ["table", "k", "goal", "method"] and keywords[-1] == "reading"
    assert all(f"{name} : " in covey.analyze.__doc__ for name in keywords)
    assert all(name in covey.analyze.__doc__ for name in METHODS)
