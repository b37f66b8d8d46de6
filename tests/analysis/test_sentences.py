"""Each sentence is true of the run that it describes."""

import numpy as np
import pytest

import covey
from covey.analysis.decisions import headline
from tests.analysis import examples


def said(found, step):
    return " ".join(decision.text for decision in found.decisions if decision.step == step)


def test_the_headline_does_not_count_noise_into_the_groups():
    assert headline("clear", 3, 2000, noise=500) == "1,500 of these 2,000 rows fall into 3 clear groups."


def test_one_cluster_is_not_called_the_best_of_several():
    assert covey.analyze(examples.blobs()[0], k=1).reason.startswith("The options asked for one cluster")


def test_tiny_slices_are_admitted():
    found = covey.analyze(np.random.default_rng(0).normal(size=(300, 3)), method="single")
    assert (
        np.bincount(found.labels).min() == 1
        and "No number from 3 to 8 gives every segment 5%" in found.reason
    )


def test_a_list_of_k_is_not_called_a_run():
    found = covey.analyze(examples.blobs()[0], k=[3, 8], method="kmeans")
    assert said(found, "Number of clusters") == "Tried 2 values of k from 3 to 8, and chose 3."


@pytest.mark.parametrize(
    ("options", "step", "words"),
    [
        ({"method": "kprototypes"}, "Distance", "skips missing values"),
        ({"method": "kprototypes", "columns": ["plan", "gender"]}, "Distance", "A fixed cost"),
        ({"method": "pam"}, "Distance", "a missing category counts as the commonest level"),
        ({"method": "single"}, "Distance", "as far as the other columns predict it"),
        ({"metric": "minkovdm"}, "Distance", "a first k-means"),
        ({"metric": "minkovdm", "known": "gender"}, "Distance", "the known groups"),
        ({"metric": "cosine"}, "Distance", "not centred"),
        ({"method": "lvq", "known": "plan", "k": None}, "Method", "no test of them"),
    ],
)
def test_what_a_method_does_unasked_is_recorded(options, step, words):
    table = examples.customers()[0]
    table = table.with_columns(table["plan"].scatter([0, 1], None))
    assert words in said(covey.analyze(table, **{"k": 3, **options}), step)


def test_stretched_columns_are_named():
    rng = np.random.default_rng(0)
    table = {"split": rng.normal(size=400) + 40 * (np.arange(400) % 2), "even": rng.normal(size=400)}
    table["kind"] = rng.choice(["a", "b"], 400)
    text = said(covey.analyze(table, method="lumbermark", k=2), "Distance")
    assert "stretches 'split' by 4.0" in text and "'even'" not in text
