"""Rows compared with themselves, response styles and straight-liners."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import covey
from covey.analysis.ratings import battery
from covey.tables.read import load_table

FIT = {"method": "kmeans", "k": 3}


def survey(level=1.0, taste=0.7, n=450, items=12, seed=0):
    """Three tastes, under each respondent's own level."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=n)
    tastes = taste * (np.where(np.arange(items) % 3 == np.arange(3)[:, None], 1.0, -0.5))
    answers = 4 + tastes[truth] + level * rng.normal(size=(n, 1)) + rng.normal(0, 0.7, (n, items))
    return pd.DataFrame(answers.round().clip(1, 7).astype(int)).add_prefix("q"), truth


def spending(n=300):
    """Three mixes, at any size of wallet."""
    rng = np.random.default_rng(1)
    truth = rng.integers(3, size=n)
    mixes = np.array([rng.dirichlet(10 + 50 * (np.arange(4) == group)) for group in truth])
    names = [f"spend_{name}" for name in ("food", "wine", "toys", "books")]
    frame = pd.DataFrame((mixes * rng.lognormal(6, 1.5, (n, 1))).round(2), columns=names)
    return frame.assign(height=rng.normal(170, 9, n).round(1)), truth


def codes(result):
    return {decision.code for decision in result.decisions}


@pytest.mark.parametrize("way", ["centre", "zscore", "share"])
def test_the_values_are_those_of_pandas(way):
    frame = survey()[0].astype(float).mask(np.random.default_rng(0).random((450, 12)) < 0.05)
    frame.iloc[0] = 4.0
    centred = frame.sub(frame.mean(axis=1), axis=0)
    expected = {
        "centre": centred,
        "zscore": centred.div(frame.std(axis=1).replace(0, 1), axis=0),
        "share": frame.div(frame.sum(axis=1), axis=0),
    }
    table = covey.inspect(frame, within=way).table
    np.testing.assert_allclose(table.frame[table.used].to_numpy(), expected[way], atol=1e-12)
    np.testing.assert_array_equal(table.frame[list(frame)].to_numpy(), frame)


def test_a_response_style_is_named_and_centring_finds_the_tastes():
    frame, truth = survey()
    plain, centred = covey.analyze(frame), covey.analyze(frame, within="centre")
    assert "--within centre" in plain.warning
    assert "style" not in centred.reason
    assert adjusted_rand_score(truth, plain.labels) < 0.3
    assert centred.k == 3
    assert centred.table.n_columns == plain.table.n_columns == frame.shape[1]
    assert adjusted_rand_score(truth, centred.labels) > 0.85


def test_real_tastes_are_not_called_a_style():
    assert "style" not in covey.analyze(survey(level=0.2, taste=1.2)[0], **FIT).reason


def test_ratings_in_words_are_centred_like_their_numbers():
    frame = survey()[0].clip(2, 6) - 2
    words = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
    found = (covey.analyze(one, within="centre", **FIT) for one in (frame + 1, frame.map(words.item)))
    assert adjusted_rand_score(*(one.labels for one in found)) == 1


def test_shares_are_of_the_columns_that_belong_together():
    frame, truth = spending()
    result = covey.analyze(frame, within="share", **FIT, weights={"height": 0.01})
    assert set(result.used) == {"height", *(f"{name} share" for name in frame.columns[:4])}
    assert adjusted_rand_score(truth, result.labels) > 0.95
    assert all("share" in name for name in result.profiles.names)
    plain = frame.rename(columns=lambda name: name.removeprefix("spend_").replace("height", "age"))
    assert "age" in covey.inspect(plain, within="share", method="kmeans").used
    named = covey.inspect(frame, within="share=spend_food,spend_w*", columns="spend_*")
    assert named.used == ["spend_toys", "spend_books", "spend_food share", "spend_wine share"]


@pytest.mark.parametrize("way", ["centre", "zscore", "share"])
def test_the_model_and_the_schema_repeat_it(way, tmp_path):
    frame = spending()[0]
    frame.iloc[::9, 1] = np.nan
    result = covey.analyze(frame, within=way, types={"spend_wine": "blank_is_zero"}, **FIT)
    model = covey.load(result.save(tmp_path / "out") / "model.covey")
    np.testing.assert_array_equal(model.predict(frame[frame.columns[::-1]]), result.labels)
    np.testing.assert_array_equal(
        [model.predict(frame[at : at + 1])[0] for at in range(10)], result.labels[:10]
    )
    again = covey.analyze(frame, schema=result.schema.save(tmp_path / "schema.toml"), **FIT)
    assert again.used == result.used
    np.testing.assert_array_equal(again.labels, result.labels)


def test_dask_gives_the_same_labels_and_flags():
    frame = survey()[0]
    frame.iloc[:20] = 7
    whole, parts = (covey.analyze(one, within="centre", **FIT) for one in (frame, dd.from_pandas(frame, 3)))
    np.testing.assert_array_equal(parts.labels.compute(), whole.labels)
    assert parts.n_outliers == whole.n_outliers >= 20


@pytest.mark.parametrize(
    ("within", "cause"),
    [
        ("middle", "centre"),
        ("share=a,kind", "'kind' is not one"),
        ("share", "'b' has negative"),
        ("zscore", "at least 3"),
        ("centre=a,c", "'c'"),
    ],
)
def test_what_cannot_be_compared_is_refused(within, cause):
    with pytest.raises(ValueError, match=cause):
        covey.analyze({"a": [1.5, 2, 3, 8], "b": [-1.5, 4, 2, 9], "kind": list("xyxy")}, within=within)


def test_straight_liners_are_flagged_now_and_in_new_rows():
    frame = survey(level=0.3)[0]
    frame.iloc[:30] = np.repeat([1, 4, 7], 10)[:, None]
    result = covey.analyze(frame, **FIT)
    np.testing.assert_array_equal(np.flatnonzero(result.outliers), np.arange(30))
    assert "changed.straight_liners" in codes(result)
    assert result.model.label(result.model.read(frame[25:35])).outliers.tolist() == [True] * 5 + [False] * 5
    assert not covey.analyze(frame, outliers="keep", **FIT).outliers.any()


def test_one_answer_is_no_fault_by_chance_or_where_it_is_common():
    short = survey(taste=0, items=4)[0]
    assert (short.nunique(axis=1) == 1).sum() > 10
    common = survey()[0]
    common.iloc[:200] = 1
    for frame in (short, common):
        assert "changed.straight_liners" not in codes(covey.analyze(frame, **FIT))


def test_a_battery_is_the_numbered_items_on_one_scale():
    frame = survey()[0]
    table = load_table(frame.assign(q3=frame["q3"].clip(upper=6), household=frame["q1"][::-1].to_numpy()))
    assert battery(table, table.columns) == list(frame)


def test_codes_that_skip_points_are_no_ratings():
    genes = pl.DataFrame(np.random.default_rng(0).choice([-2, 0, 2], (60, 8)))
    assert battery(load_table(genes), genes.columns) == []
    assert battery(load_table(genes.select(pl.all() // 2 + 4)), genes.columns) == genes.columns


@pytest.mark.parametrize("width", [3, 5])
def test_one_skewed_population_is_not_clear_when_its_rows_are_standardised(width):
    found = covey.analyze(np.random.default_rng(0).lognormal(size=(600, width)), within="zscore")
    assert found.verdict == "weak" and "--within makes such gaps" in found.reason


@pytest.mark.parametrize(("way", "width"), [("zscore", 6), ("zscore", 24), ("centre", 6), ("share", 6)])
def test_distinct_shapes_are_still_clear(way, width):
    rng, truth = np.random.default_rng(0), np.arange(300) % 3
    shapes = 3 + np.sin(2 * np.pi * (np.arange(width) / width + truth[:, None] / 3))
    curves = (shapes + rng.normal(0, 0.2, shapes.shape)) * rng.uniform(1, 1.5, (300, 1))
    found = covey.analyze(curves, within=way)
    assert found.verdict == "clear" and adjusted_rand_score(truth, found.labels) == 1
