"""The questions that methods ask of a space get the same answers however its distances are held."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform

from covey.distances.metric import Metric
from covey.distances.space import Space

X = np.random.default_rng(0).normal(size=(150, 130))
D = cdist(X, X)
SOURCES = {"rows": (X, "euclidean"), "square": (D, "precomputed"), "condensed": (pdist(X), "precomputed")}


@pytest.fixture(params=SOURCES)
def space(request):
    return Space(*SOURCES[request.param])


SELECTIONS = [
    slice(None),
    slice(5, 6),
    slice(31, 97),
    slice(9, 3),
    slice(None, None, -3),
    np.array([7, 0, 7, -1]),
    X[:, 0] > 0,
]


def test_blocks(space):
    for rows in SELECTIONS:
        for columns in SELECTIONS:
            assert_allclose(space.block(rows, columns), D[rows][:, columns], rtol=1e-13)


def test_a_block_stays_inside_its_buffer(space):
    buffer = np.full(200, -1.0)
    assert np.shares_memory(space.block(slice(3), slice(10, 45), out=buffer), buffer)
    assert_array_equal(buffer < 0, np.arange(200) >= 105)
    with pytest.raises(ValueError, match="room for 300"):
        space.block(slice(2), out=buffer)


def test_whole_matrices_of_a_selection(space):
    rows = np.random.default_rng(1).integers(150, size=140)
    part = pickle.loads(pickle.dumps(space.take(rows[::-1]).take(slice(None, None, -1))))
    assert_allclose(part.matrix(), D[np.ix_(rows, rows)], rtol=1e-13)
    assert_allclose(part.condensed(), squareform(D[np.ix_(rows, rows)]), rtol=1e-13)


def test_a_mirrored_matrix_in_many_tasks():
    wide = np.random.default_rng(0).normal(size=(700, 100))
    assert_allclose(Space(wide).matrix(), cdist(wide, wide), rtol=1e-13)


def test_new_rows(space):
    Y, kept = np.random.default_rng(1).normal(size=(400, 130)), np.array([140, 3, 77])
    new = space.like(cdist(Y, X) if space.precomputed else Y)
    position, distance = new.nearest(space.keep(kept))
    assert_array_equal(position, cdist(Y, X[kept]).argmin(axis=1))
    assert_allclose(distance, cdist(Y, X[kept]).min(axis=1), rtol=1e-13)


def test_spaces_that_do_not_match_are_refused():
    with pytest.raises(ValueError, match="only be measured"):
        Space(X).block(to=Space(X[:, :3]))
    with pytest.raises(ValueError, match="only be measured"):
        Space(D[:2, :2], "precomputed").like(D[:, :2]).block()
    with pytest.raises(ValueError, match="kept without"):
        Space(D, "precomputed").keep(slice(2)).block()


def test_undefined_distances_name_their_rows():
    space = Space([[1, 1], [1, np.nan], [np.nan, 2]])
    for ask in (space.block, space.matrix, space.condensed):
        with pytest.raises(ValueError, match="rows 1 and 2 is undefined"):
            ask()


def test_a_row_without_usable_columns_is_at_zero_from_itself():
    space = Space(np.array([[False, False], [True, False]]), "gower").take(np.array([0, 0, 1]))
    assert_array_equal(space.condensed(), [0, 1, 1])
    assert_array_equal(space.matrix(), squareform([0, 1, 1]))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.zeros((2, 3)), "square matrix or a condensed"),
        (np.ones(4), "square matrix or a condensed"),
        ([[0, 1], [2, 0]], "symmetric"),
        ([[1, 0.5], [0.5, 1]], "diagonal"),
        ([[0, -1], [-1, 0]], "below zero"),
        ([[0, np.nan], [np.nan, 0]], "NaN"),
        (sparse.csr_array([[0, 1, 0], [1, 0, 2], [0, 2, 0]]), "sparse"),
    ],
)
def test_bad_matrices_are_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        Space(matrix, "precomputed")


def test_a_stored_metric_measures_new_rows():
    fitted = Space([[0, "a"], [4, "b"]], "gower")
    kept = Space.encoded(replace(fitted.metric), fitted.values)
    assert_array_equal(kept.like([[1, "b"]]).matrix(to=kept), [[0.625, 0.375]])
    assert_array_equal(Space([[0, "a"], [2, "a"]], fitted.metric).condensed(), [0.25])


def test_a_damaged_metric_is_refused():
    metric = Metric.fit([[0, "a"], [4, "b"]], "minkovdm", labels=[0, 1])
    for damage in ({"weights": np.ones(3)}, {"origin": np.zeros(1)}, {"variables": None}, {"names": ["a"]}):
        with pytest.raises(ValueError, match="of Metric do not match"):
            replace(metric, **damage)
    with pytest.raises(ValueError, match="of Variable do not match"):
        replace(metric.variables[1], shares=np.ones((1, 2)))
    with pytest.raises(ValueError, match="rows of 3 columns"):
        Space.encoded(metric, np.zeros((1, 2)))
