"""Each sentence is true of the run that it describes."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import covey
from benchmarks.choice.one_population import one_population
from benchmarks.choice.with_groups import planted, shapes
from benchmarks.choice.without_groups import without_groups
from covey.analysis import dataset
from covey.analysis.validation import headline
from covey.plots.evidence import index_title
from covey.report.page import render_report
from covey.text.wording import percent
from tests.analysis import examples
from tests.report.test_page import words


def said(found, step):
    return " ".join(decision.text for decision in found.decisions if decision.step == step)


def test_the_headline_does_not_count_noise_into_the_groups():
    assert str(headline("clear", 3, 2000, noise=500)) == "1,500 of these 2,000 rows fall into 3 clear groups."


def test_one_cluster_is_not_called_the_best_of_several():
    assert covey.analyze(examples.blobs()[0], k=1).reason.startswith("The options asked for one cluster")


def test_tiny_slices_are_admitted():
    found = covey.analyze(np.random.default_rng(0).normal(size=(300, 3)), method="single")
    assert (
        np.bincount(found.labels).min() == 1
        and "No number from 3 to 8 gives every segment 4%" in found.reason
    )


def test_a_list_of_k_is_not_called_a_run():
    found = covey.analyze(examples.blobs()[0], k=[3, 8], method="kmeans")
    assert said(found, "Number of clusters") == "Tried 2 values of k from 3 to 8, and chose 3."


@pytest.mark.parametrize(
    ("options", "step", "phrase"),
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
def test_what_a_method_does_unasked_is_recorded(options, step, phrase):
    table = examples.customers()[0]
    table = table.with_columns(table["plan"].scatter([0, 1], None))
    assert phrase in said(covey.analyze(table, **{"k": 3, **options}), step)


def test_stretched_columns_are_named():
    rng = np.random.default_rng(0)
    table = {"split": rng.normal(size=400) + 40 * (np.arange(400) % 2), "even": rng.normal(size=400)}
    table["kind"] = rng.choice(["a", "b"], 400)
    text = said(covey.analyze(table, method="lumbermark", k=2), "Distance")
    assert "stretches 'split' by 4.0" in text and "'even'" not in text


def simulated(at):
    """Tables of every kind, under options that take turns."""
    makers = (lambda: planted(at, rows=300).table, lambda: shapes(at).table, lambda: without_groups(at)[1])
    table = (
        (*makers, lambda: one_population(at)[1])[at % 4]().sample(fraction=1, shuffle=True, seed=0).head(300)
    )
    options = [{}, {"goal": "groups"}, {"k": 4}, {"goal": "segments"}, {"k": range(3, 6), "goal": "groups"}]
    return covey.analyze(table, **options[at % 5])


@pytest.fixture(scope="module", params=range(20))
def found(request):
    return simulated(request.param)


def test_the_reason_agrees_with_the_candidates(found):
    chosen, reason, ks = found.candidates[0], found.reason, found.options.ks
    rivals = [one for one in found.candidates if ks is None or one.k in ks]
    assert min(one.k for one in found.candidates) > 1 and "1 cluster," not in reason
    assert ("no better than" in reason) == (found.verdict == "none")
    if found.goal == "groups":
        assert f"Of the {len(rivals)} candidates" in reason
        assert ("scores highest" in reason) == (chosen.score >= max(one.score for one in rivals))
        assert "score is higher" not in reason or "scores highest" not in reason
        return
    assert f"The {found.k} segments explain {percent(chosen.explained)}" in reason
    if points := re.search(r"less than ([\d.]+) percentage points", reason):
        finer = [one for one in rivals if chosen.k < one.k <= max(ks or [8])]
        gains = [100 * (one.explained - chosen.explained) / (one.k - chosen.k) for one in finer]
        assert max(gains) <= float(points[1]) + 0.05


def test_the_report_agrees_with_its_figures(found):
    page = render_report(found)
    text, evidence = words(page), found.evidence
    assert f"The {len(found.candidates)} candidates" in text
    assert "random sample" not in text and "stable too." not in text.replace("can be stable too.", "")
    shown = float(re.search(r"how tightly they cluster is (\S+) standard errors", text)[1])
    assert np.sign(shown - evidence.threshold) == np.sign(evidence.strength - evidence.threshold)
    for index, why in evidence.sweep.skipped.items():
        label = f'aria-label="{index_title(index)} by number of clusters"'
        assert "read from a plot" not in why or label in page
    if other := found.alternative:
        assert other.stability.min() > 0.7 and f"view with {other.k} clusters is stable." in text


def test_a_strength_near_the_bar_shows_its_side():
    found = covey.analyze(examples.blobs()[0], method="kmeans")
    near = replace(found, evidence=replace(found.evidence, strength=1.87))
    assert "is +1.87 standard errors" in words(render_report(near))


def test_only_a_random_sample_is_called_one(monkeypatch):
    X = examples.blobs((300, 200, 100))[0]
    copies, gaps = np.repeat(X[::3], 4, axis=0), np.r_[X, np.full((9, 3), np.nan)]
    for table in (copies, gaps):
        found = covey.analyze(pl.DataFrame(table).with_row_index("id"), method="kmeans")
        assert len(found.evidence.rows) < len(table) and "random sample" not in words(render_report(found))
    monkeypatch.setattr(dataset, "MOST_ROWS", 400)
    assert "on a random sample of 400 rows" in words(render_report(covey.analyze(X, method="kmeans")))
