"""pdist and cdist against SciPy, R and the definitions."""

import json
from datetime import date
from decimal import Decimal
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial import distance as scipy

from covey import cdist, pdist
from covey.distances.space import Space
from tests.naive import distances as naive

R = json.loads((Path(__file__).parents[1] / "reference" / "distances.json").read_text(encoding="utf-8"))
NUMERIC = [
    *(
        (name, {})
        for name in ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "canberra", "cosine", "binary")
    ),
    *(("minkowski", {"p": p}) for p in (0.5, 3)),
]
TYPES = ["numeric", "ordinal", "nominal", "nominal", "asymmetric", "asymmetric"]
WEIGHTS = [2, 0.5, 1, 0, 3, 1]


def floats(values):
    return np.array(values, dtype=float)


def mixed(seed, gaps, n=37):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=n), rng.integers(5, size=(n, 3)) * [1, 0.25, 7], rng.random((n, 2)) < 0.3]
    return np.where(rng.random(X.shape) < gaps, np.nan, X)


def r_table():
    table = pd.DataFrame(R["mixed"])
    return table.assign(amount=pd.Categorical(table.amount, R["steps"], ordered=True))


@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (31, 4), (33, 2), (64, 7), (131, 3), (9, 300)])
@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "canberra", "cosine"]
)
def test_equals_scipy(metric, shape):
    rng = np.random.default_rng(0)
    X, Y, w = rng.normal(size=shape), rng.normal(size=(35, shape[1])), rng.random(shape[1])
    assert_allclose(pdist(X, metric), scipy.pdist(X, metric), rtol=1e-12, atol=1e-15)
    assert_allclose(cdist(X, Y, metric, w=w), scipy.cdist(X, Y, metric, w=w), rtol=1e-11, atol=1e-15)


@pytest.mark.parametrize("weights", [None, [1, 0, 2.5, 0.1, 3]])
def test_correlation_equals_scipy_at_any_offset(weights):
    X = np.random.default_rng(0).integers(1000, size=(40, 5))
    expected = scipy.pdist(X, "correlation", w=weights)
    for rows in (X, X + 1.7e9, X * 1e-9):
        assert_allclose(pdist(rows, "correlation", w=weights), expected, rtol=1e-9, atol=1e-14)


def test_correlation_of_constant_rows_and_rows_with_missing_values():
    found = pdist([[1, 2, 3, np.nan], [9, 7, 5, np.nan], [0.1] * 4], "correlation")
    assert_allclose(found, [2, np.nan, np.nan])


def test_sparse_rows_are_measured_if_they_fit(monkeypatch):
    X = sparse.random_array((30, 8), density=0.4, rng=0)
    assert_array_equal(pdist(X, "manhattan"), pdist(X.toarray(), "manhattan"))
    monkeypatch.setenv("COVEY_MEMORY_GB", "1")
    with pytest.raises(MemoryError, match="dense copy"):
        pdist(sparse.eye_array(100_000))


@pytest.mark.parametrize("p", [0.5, 1, 1.5, 2, 7, np.inf])
def test_minkowski_equals_scipy(p):
    X = np.random.default_rng(0).normal(size=(40, 4))
    w = [1, 0, 2.5, 0.1]
    assert_allclose(pdist(X, "minkowski", p=p, weights=w), scipy.pdist(X, "minkowski", p=p, w=w), rtol=1e-12)


@pytest.mark.parametrize("metric", ["jaccard", "hamming"])
def test_flags_equal_scipy(metric):
    X = np.random.default_rng(0).random((50, 6)) < 0.3
    assert_allclose(pdist(X, metric), scipy.pdist(X, metric), rtol=1e-15)


@pytest.mark.parametrize("metric", R["plain"])
def test_gaps_as_in_r(metric):
    params = {"p": 3} if metric == "minkowski" else {}
    assert_allclose(pdist(R["numbers"], metric, **params), floats(R["plain"][metric]), rtol=1e-12)


def test_binary_with_missing_values_as_in_r():
    assert_allclose(pdist(R["flags"], "binary"), floats(R["binary"]), rtol=1e-12, atol=1e-200)


@pytest.mark.parametrize("gaps", [0, 0.45])
@pytest.mark.parametrize(("metric", "params"), NUMERIC)
def test_weights_and_gaps_follow_the_definition(metric, params, gaps):
    X = mixed(1, gaps)
    expected = [naive.numeric(x, y, metric, WEIGHTS, **params) for x, y in combinations(X, 2)]
    assert_allclose(pdist(X, metric, weights=WEIGHTS, **params), expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize(
    ("answer", "params"),
    [
        ("gower", {}),
        ("gower_weighted", {"weights": R["weights"]}),
        ("gower_weighted", {"weights": {"size": 2, "constant": 0.5, "colour": 3, 4: 1.5}}),
        ("gower_member_asymmetric", {"types": {"member": "asymmetric"}}),
        ("gower_rare_symmetric", {"types": {"rare": "nominal"}}),
    ],
)
def test_gower_equals_daisy(answer, params):
    assert_allclose(pdist(r_table(), "gower", **params), floats(R[answer]), rtol=1e-12)


@pytest.mark.parametrize("kind", ["polars", "arrow", "nullable", "categorical", "objects", "rows"])
def test_gower_reads_every_kind_of_table(kind):
    polars = pl.DataFrame(R["mixed"], schema_overrides={"amount": pl.Enum(R["steps"])}, strict=False)
    cells = r_table().assign(amount=lambda table: table.amount.cat.codes.replace(-1, np.nan)).to_numpy()
    table = {
        "polars": lambda: polars.with_columns(pl.col("colour").cast(pl.Categorical)),
        "arrow": lambda: pytest.importorskip("pyarrow").Table.from_pandas(r_table()),
        "nullable": lambda: r_table().convert_dtypes(),
        "categorical": lambda: r_table().astype({"colour": "category", "member": "category"}),
        "objects": lambda: cells,
        "rows": cells.tolist,
    }[kind]()
    assert_allclose(pdist(table, "gower"), floats(R["gower"]), rtol=1e-12)


@pytest.mark.parametrize("gaps", [0, 0.5])
@pytest.mark.parametrize("columns", [4, 6])
def test_gower_follows_the_definition(gaps, columns):
    X, types, weights = mixed(2, gaps)[:, :columns], TYPES[:columns], WEIGHTS[:columns]
    assert_allclose(
        pdist(X, "gower", types=types, weights=weights), naive.gower(X, types, weights), rtol=1e-12
    )


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"a": [None, None, None], "b": ["甲", "乙", "甲"]}, [1, 0, 1]),
        (
            {"a": [date(2020, 1, 1), date(2020, 1, 2), None, date(2020, 1, 5)], "b": [0] * 4},
            [0.125, 0, 0.5, 0, 0.375, 0],
        ),
        ({"a": [Decimal("1.5"), Decimal("2.5"), Decimal("5.5")]}, [0.25, 1, 0.75]),
    ],
)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_gower_on_awkward_columns(frame, columns, expected):
    assert_allclose(pdist(frame(columns), "gower"), expected, rtol=1e-15)


@pytest.mark.parametrize("levels", [["low", "medium", "high"], ["2", "10", "30"], ["a", "b", "c"], [1, 2, 3]])
def test_ordinal_text_is_put_in_order(levels):
    assert_array_equal(pdist([[level] for level in levels], "gower", types=["ordinal"]), [0.5, 1, 0.5])


@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), (1, 2), (False, True), ("no", "Yes"), ("否", "是"), ("a", "b")]
)
def test_asymmetric_spellings(no, yes):
    distances = pdist([[no, 0], [no, 1], [yes, 1]], "gower", types={0: "asymmetric"})
    assert_array_equal(distances, [1, 1, 0.5])


def test_identifiers_are_left_out():
    assert_array_equal(pdist([["r1", 0], ["r2", 1], ["r3", 4]], "gower", types={0: "id"}), [0.25, 1, 0.75])


def test_cdist_is_fitted_on_x_and_matches_names():
    X = pd.DataFrame({"a": [0, 10], "b": ["u", "v"]})
    Y = pl.DataFrame({"extra": [1, 2], "b": ["v", "new"], "a": [5, 30]})
    assert_allclose(cdist(X, Y, "gower"), [[0.75, 2], [0.25, 1.5]])
    with pytest.raises(ValueError, match=r"lacks columns.*'a'"):
        cdist(X, Y.drop("a"), "gower")


@pytest.mark.parametrize("gaps", [0, 0.3])
@pytest.mark.parametrize("p", [1, 2, 3])
def test_vdm_and_minkovdm_follow_the_definition(p, gaps):
    X, labels = mixed(3, gaps), np.random.default_rng(0).choice(list("abc"), 37)
    types = [*TYPES[:2], *["nominal"] * 4]
    expected = naive.vdm_terms(X, types, labels, WEIGHTS, p) ** (1 / p)
    assert_allclose(
        pdist(X, "minkovdm", types=types, labels=labels, weights=WEIGHTS, p=p), expected, rtol=1e-12
    )
    expected = naive.vdm_terms(X[:, 1:], ["nominal"] * 5, labels, [1] * 5, p)
    assert_allclose(pdist(X[:, 1:], "vdm", labels=labels, p=p), expected, rtol=1e-12)


def test_vdm_gives_an_unseen_level_the_overall_shares():
    distances = cdist([["a"], ["b"], ["b"], ["b"]], [["new"]], "vdm", labels=[0, 1, 1, 1], p=1)
    assert_allclose(distances.ravel(), [1.5, 0.5, 0.5, 0.5])


def test_zeros():
    assert_allclose(
        pdist(np.array([[0, 0, 0], [0, 0, 0], [1, 0, 1], [1, 1, 0]], bool), "binary"), [0, 1, 1, 1, 1, 2 / 3]
    )
    assert_array_equal(pdist([[0, 1, -2], [0, 3, 2], [0, 0, 0], [0, 0, 0]], "canberra"), [1.5, 2, 2, 2, 2, 0])
    assert_array_equal(pdist([[0, 0], [1, 0], [0, 2]], "cosine"), [np.nan, np.nan, 1])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "gower"])
def test_an_offset_costs_no_digits(metric):
    X = np.random.default_rng(0).integers(100, size=(20, 3)) / 4
    assert_array_equal(pdist(X + 1.7e9, metric, weights=[1, 3, 0.1]), pdist(X, metric, weights=[1, 3, 0.1]))
    assert_array_equal(pdist([[1.7e9], [1.7e9 + 1], [1.7e9 + 3]]), [1, 3, 2])


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("p", [2, 3, 200])
def test_high_powers_neither_overflow_nor_vanish(unit, p):
    X = np.random.default_rng(0).normal(size=(20, 3))
    assert_allclose(pdist(X * unit, "minkowski", p=p), unit * scipy.pdist(X, "minkowski", p=p), rtol=1e-12)


def test_gaps_elsewhere_leave_a_complete_pair_exact():
    assert pdist([[0, 0, 0], [3, 4, 0], [np.nan, 1, 1]])[0] == 5


def test_layouts_types_and_threads_give_the_same_bits():
    X = np.random.default_rng(0).integers(-100, 100, size=(1500, 12)).astype(float)
    original, expected = X.copy(), pdist(X, n_jobs=1)
    for table in (np.asfortranarray(X), np.repeat(X, 2, 1)[:, ::2], X.astype(np.int8), X.astype(np.float32)):
        assert_array_equal(pdist(table, n_jobs=3), expected)
    assert_array_equal(pdist(pd.DataFrame(X)), expected)
    assert_allclose(expected, scipy.pdist(X), rtol=1e-15)
    pdist(X, "cosine", weights=range(12))
    assert_array_equal(X, original)


def test_a_mask_is_a_missing_value():
    assert_array_equal(pdist(np.ma.masked_equal([[0, 0], [1, 99]], 99), "manhattan"), [2])


def test_a_category_with_very_many_levels():
    X = np.array([f"level {i}" for i in range(100_000)], dtype=object)[:, None]
    assert cdist(X, X[:2], "gower").sum() == 199_998


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize(
    ("metric", "params"),
    [
        *NUMERIC,
        ("hamming", {}),
        ("gower", {}),
        ("gower", {"types": TYPES}),
        *(
            (name, {"p": p, "labels": np.arange(37) % 3, "types": TYPES})
            for name in ("vdm", "minkovdm")
            for p in (0.5, 1, 2)
        ),
    ],
)
def test_declared_axioms(metric, params, gaps, seed):
    X = mixed(seed, gaps)
    X[:, 0] = np.random.default_rng(seed).normal(size=37)  # so that every pair shares a column
    X[1] = X[0]
    space = Space(X, metric, weights=WEIGHTS, **params)
    D = space.matrix()
    assert_array_equal(D, D.T)
    assert D.min() == D[0, 1] == D.diagonal().max() == 0
    assert metric not in ("gower", "hamming", "binary") or D.max() <= 1
    if space.triangle:
        assert (D[:, None, :] <= D[:, :, None] + D[None] + 1e-12).all()
    if space.coordinates is not None:
        assert_allclose(D, scipy.cdist(space.coordinates, space.coordinates), rtol=1e-12)


@pytest.mark.parametrize(
    ("X", "metric", "params", "message"),
    [
        ([[1], [2]], "euclidian", {}, "Did you mean 'euclidean'"),
        ([[1], [np.inf]], "euclidean", {}, "infinity"),
        ([[1], [-np.inf]], "gower", {}, "infinity"),
        ([[1], [1e200]], "euclidean", {}, "beyond 1e150"),
        ([[1, "a"]], "euclidean", {}, "Column 1 holds categories"),
        ([1, 2], "euclidean", {}, "Reshape"),
        ([[1j]], "euclidean", {}, "real numbers"),
        ([[1e-170], [0]], "euclidean", {}, "too small"),
        ([[1], [2]], "yule", {}, "give a function"),
        (np.empty((0, 2)), "euclidean", {}, "empty"),
        ([[1, 2]], "euclidean", {"weights": [1]}, "each of 2 columns"),
        ([[1, 2]], "euclidean", {"weights": [1, -1]}, "at least 0"),
        ([[1, 2]], "euclidean", {"weights": [0, 0]}, "must be positive"),
        ([[1, 2]], "euclidean", {"p": 3}, "belongs to minkowski"),
        ([[1, 2]], "euclidean", {"wieghts": 3}, "no parameter 'wieghts'"),
        ([[1, 2]], "minkowski", {"p": 0}, "p must exceed 0"),
        ([[1, 2]], "gower", {"types": {5: "nominal"}}, "no column 5"),
        ([[1, 2]], "gower", {"types": {0: "nominl"}}, "Did you mean 'nominal'"),
        ([["a"], ["b"], ["c"]], "gower", {"types": ["asymmetric"]}, "more than two levels"),
        ([[1], [2]], "vdm", {}, "needs labels="),
        ([[1], [2]], "vdm", {"labels": [0]}, "each of the 2 rows"),
    ],
)
def test_bad_input_is_refused(X, metric, params, message):
    with pytest.raises(ValueError, match=message):
        pdist(X, metric, **params)


def test_a_matrix_beyond_the_budget_is_refused(monkeypatch):
    monkeypatch.setenv("COVEY_MEMORY_GB", "2")
    with pytest.raises(MemoryError, match=r"70,000 rows needs 19\.6 GB"):
        pdist(np.zeros((70_000, 1)))
