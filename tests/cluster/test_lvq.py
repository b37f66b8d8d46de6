import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits, load_iris, make_circles
from sklearn.neighbors import NearestCentroid

from covey import LVQ
from covey.cluster.lvq import ClassPrototypes
from tests.naive.models import lvq

IRIS, SPECIES = load_iris(return_X_y=True)


@pytest.mark.parametrize(("method", "sharpness"), [("lvq1", None), ("glvq", 12)])
def test_updates_are_the_textbook_ones(method, sharpness):
    rows = [0, 55, 70, 110, 130]
    start, classes = IRIS[rows] + 0.013, SPECIES[rows]
    fit = LVQ(method=method, init=start, init_labels=classes, max_iter=3, shuffle=False).fit(IRIS, SPECIES)
    assert_allclose(fit.prototypes_, lvq(IRIS, SPECIES, start, classes, 0.05, 3, sharpness))


@pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")
def test_learning_beats_the_class_means_on_new_rows():
    X, y = load_digits(return_X_y=True)
    means = NearestCentroid().fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    assert LVQ(10, random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > means + 0.03


def test_the_default_has_as_many_prototypes_as_the_classes_need():
    assert len(LVQ(random_state=0).fit(IRIS, SPECIES).prototypes_) == 3
    X, y = make_circles(800, noise=0.08, factor=0.4, random_state=0)
    assert LVQ(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.97


def test_prototypes_go_to_the_classes_that_can_use_them():
    X, y = [[0], [0], [0], [10], [20], [30]], ["甲", "甲", "甲", "乙", "乙", "乙"]
    fit = LVQ(4, random_state=0).fit(X, y)
    assert sorted(fit.prototype_labels_) == ["乙", "乙", "乙", "甲"]
    assert fit.prototype_labels_[fit.labels_].tolist() == fit.predict(X).tolist() == y


@pytest.mark.parametrize("method", ["glvq", "lvq1"])
def test_equal_rows_of_different_classes_and_a_single_class(method):
    assert LVQ(method=method).fit(np.ones((4, 2)), [0, 1, 0, 1]).prototypes_.tolist() == [[1, 1], [1, 1]]
    assert LVQ(method=method).fit([[0], [2]], [7, 7]).predict([[5]]).tolist() == [7]


def test_lvq1_stays_near_the_data_when_classes_are_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 2)), rng.integers(6, size=500)
    assert abs(LVQ(method="lvq1", random_state=0).fit(X, y).prototypes_).max() < 30


@pytest.mark.parametrize("X", [IRIS * 1e-9, IRIS * 1e9, IRIS + 1e9, np.asfortranarray(IRIS, np.float32)])
def test_units_offsets_and_layouts_change_nothing(X):
    assert (
        LVQ(random_state=0).fit(X, SPECIES).labels_ == LVQ(random_state=0).fit(IRIS, SPECIES).labels_
    ).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_prototypes": 2}, "from 3, the number of classes"),
        ({"n_prototypes": 151}, "number of distinct rows"),
        ({"init": IRIS[:3]}, "init_labels must give a class"),
        ({"init": IRIS[:2], "init_labels": [0, 9]}, "init_labels must give a class"),
        ({"init": IRIS[:2], "init_labels": [0, 1, 2]}, r"shape \(3, 4\)"),
        ({"learning_rate": 2}, "at most 1"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        LVQ(**settings).fit(IRIS, SPECIES)


def test_a_damaged_codebook_is_refused():
    with pytest.raises(ValueError, match=r"classes must have the shape \(2,\)"):
        ClassPrototypes(np.zeros((2, 3)), np.zeros(3, dtype=np.int64))
