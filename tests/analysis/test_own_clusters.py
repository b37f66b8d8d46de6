"""Clusters that the user brings as `labels`, or as an earlier result to be `like`."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import covey
from tests.analysis import examples
from tests.analysis.test_edits import CENTRES, TABLE, TRUTH, groups

pytestmark = pytest.mark.filterwarnings("ignore::covey.tables.read.DoubtWarning")
WORDS = np.array(["Core", "East", "North", "Far", "Farther"])
UNIFORM = np.random.default_rng(0).uniform(size=(1500, 3))


def with_labels(rows, labels):
    return pl.DataFrame(rows).with_columns(own=pl.Series(labels))


def test_given_words_become_the_names_and_stay_out_of_the_distances(tmp_path):
    found = covey.analyze(with_labels(TABLE, WORDS[TRUTH]), labels="own")
    assert_array_equal(found.labels, TRUTH)
    assert found.profiles.names == WORDS.tolist() and found.used == list(found.profiles.summaries) == [
        "x",
        "y",
    ]
    assert (found.verdict, found.reproduced) == ("clear", 1) and found.evidence.stability.min() > 0.95
    assert covey.load(found.save(tmp_path)).predict({"x": CENTRES[:, 0], "y": CENTRES[:, 1]}).tolist() == [
        *range(5)
    ]
    assert json.loads((tmp_path / "summary.json").read_bytes())["reproduced"] == 1


def test_given_numbers_from_0_are_kept_and_a_row_without_one_is_in_no_cluster():
    labels = np.where(np.arange(len(TRUTH)) % 50, 4 - TRUTH, -1)
    assert_array_equal(covey.analyze(with_labels(TABLE, labels), labels="own").labels, labels)
    blanks = [None if label < 0 else int(label) + 1 for label in labels]
    found = covey.analyze(with_labels(TABLE, blanks), labels="own")
    assert_array_equal(found.labels, np.where(labels < 0, -1, TRUTH))
    assert found.profiles.names[0] == "own 5"


def test_random_labels_are_kept_but_neither_reproduced_nor_stable():
    labels = np.random.default_rng(0).integers(3, size=len(TRUTH))
    found = covey.analyze(with_labels(TABLE, labels), labels="own")
    assert_array_equal(found.labels, labels)
    assert found.verdict == "none" and found.reproduced < 0.45 and found.evidence.stability.max() < 0.5


SHAPES = {
    "logistic regression": lambda X: (X @ [[3, 0, 1], [0, 3, 1], [0, 0, 1.2]]).argmax(axis=1),
    "tree of rules": lambda X: np.where(
        X[:, 0] > 0.7, 0, (X[:, 1] > 0.3) * 1 + (X[:, 2] > 0.6) * (X[:, 1] > 0.3)
    ),
    "nearest fitted row": lambda X: (np.linalg.norm(X - 0.5, axis=1) > 0.48) * 1,
}


@pytest.mark.parametrize("kind", SHAPES)
def test_the_model_suits_the_clusters_and_does_on_new_rows_as_it_says(kind, tmp_path):
    found, new = covey.analyze(with_labels(UNIFORM, SHAPES[kind](UNIFORM)), labels="own"), 1 - UNIFORM[::-1]
    assert kind in found.reason and found.reproduced > 0.88
    predicted = covey.load(found.save(tmp_path)).predict(pl.DataFrame(new))
    assert np.mean(predicted == SHAPES[kind](new)) == pytest.approx(found.reproduced, abs=0.03)


def test_given_clusters_can_be_edited():
    labels = np.where(np.arange(len(TRUTH)) % 40, TRUTH, 0)  # which no model reproduces
    table = with_labels(TABLE, WORDS[labels])
    found = covey.analyze(table, labels="own").merge(3, 4).split(1)
    assert found.profiles.names == ["Core", "East", "North", "Far + Farther", "East (2)"]
    assert_array_equal(np.array([0, 1, 2, 3, 1])[found.labels], labels.clip(max=3))
    assert_array_equal(found.predict(table)[labels == TRUTH], found.labels[labels == TRUTH])


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (TRUTH, {"k": 3}, "leave out --k"),
        (TRUTH, {"method": "ward"}, "leave out --method"),
        (TRUTH * 0, {}, "has 1 cluster"),
        (np.sqrt(np.arange(len(TRUTH))), {}, "holds no groups.*--labels"),
    ],
)
def test_unusable_labels_are_refused(labels, options, message):
    with pytest.raises(covey.InputError, match=message):
        covey.analyze(with_labels(TABLE, labels), labels="own", **options)


def next_year(sizes, centres=CENTRES):
    truth = np.repeat(range(len(sizes)), sizes)
    rows = np.random.default_rng(1).normal(size=(len(truth), 2)) + centres[truth]
    return pl.DataFrame(rows, schema=["x", "y"]), truth


@pytest.mark.parametrize("form", ["analysis", "model", "folder", "file"])
def test_numbers_and_names_follow_an_earlier_result(form, tmp_path):
    earlier = groups().rename(WORDS.tolist())
    folder = earlier.save(tmp_path) if form in ("folder", "file") else tmp_path
    like = {"analysis": earlier, "model": earlier.model, "folder": folder, "file": folder / "model.covey"}[
        form
    ]
    table, truth = next_year([40, 50, 60, 70, 80, 90], np.r_[CENTRES, [[-14, 0]]])
    found = covey.analyze(table, like=like, k=6)
    assert_array_equal(found.labels, truth)
    assert_array_equal(found.predict(table), truth)
    assert found.profiles.names[:5] == WORDS.tolist() and found.matches == {at: at for at in range(5)}
    assert "Cluster 5 is new." in [decision.text for decision in found.decisions]


def test_with_fewer_clusters_the_last_takes_a_free_number_and_says_so():
    table, truth = next_year([40, 0, 60, 70, 80])
    found = covey.analyze(table, like=groups().rename(WORDS.tolist()), k=4)
    assert_array_equal(found.labels, np.where(truth == 4, 1, truth))
    assert found.profiles.names == ["Core", "Farther", "North", "Far"] and found.matches[1] == 4
    assert "earlier cluster 4 is now 1" in str(found.decisions) and "earlier 'East'" in str(found.decisions)


@pytest.mark.parametrize("as_model", [False, True])
def test_dropping_a_column_renumbers_nothing(as_model):
    table = examples.orders(n=300).drop("segment")
    earlier = covey.analyze(table, k=3).merge(0, 1).split(0)
    like = earlier.model if as_model else earlier
    for found in (
        covey.analyze(table.drop("price"), k=3, like=like),
        covey.analyze(table, exclude="price", k=3, like=like),
    ):
        assert (
            np.mean(found.labels == earlier.labels) > 0.9 and found.profiles.names == earlier.profiles.names
        )


def test_a_table_without_the_earlier_columns_is_refused():
    with pytest.raises(covey.InputError, match="none of the earlier result's columns"):
        covey.analyze(UNIFORM[:100], like=groups(), method="kmeans", k=2)


@pytest.mark.parametrize(
    "words",
    [
        ["1", "2", "3", "4", "2b"],
        ["1", "2", "3", "4", "99"],
        ["1", "2", "3", "4", "Other"],
        ["1x", "2x", "3x", "4x", "whale"],
        ["1.1", "1.2", "1.3", "1.4", "1.10"],
        ["Agree", "Disagree", "Strongly agree", "Strongly disagree", "Don't know"],
        ["Gold", "Silver", "Bronze", "Basic", "None"],
    ],
    ids=str,
)
def test_no_guess_touches_the_given_clusters(words, tmp_path):
    with_labels(TABLE, np.array(words)[TRUTH]).write_csv(tmp_path / "table.csv")
    assert_array_equal(covey.analyze(tmp_path / "table.csv", labels="own").labels, TRUTH)


def test_copies_of_held_out_rows_do_not_give_them_away():
    table = with_labels(TABLE, np.random.default_rng(0).integers(3, size=len(TRUTH)))
    assert covey.analyze(pl.concat([table] * 3), labels="own").reproduced < 0.45


def test_how_well_they_are_reproduced_follows_a_merge():
    halves = np.where((TRUTH == 0) & (np.arange(len(TRUTH)) % 2 == 0), 5, TRUTH)
    found = covey.analyze(with_labels(TABLE, halves), labels="own")
    assert found.reproduced < 0.9 and found.merge(0, 5).reproduced == 1
    assert "gives 100% of" in found.merge(0, 5).reason


def test_an_automatic_name_follows_only_much_the_same_rows():
    earlier = groups().merge(0, 1)
    found = covey.analyze(TABLE, like=earlier)
    assert (
        found.matches[0] == 0
        and found.profiles.names[0] == groups().profiles.names[0] != earlier.profiles.names[0]
    )
    assert covey.analyze(TABLE, like=earlier.rename({0: "South"})).profiles.names[0] == "South"
