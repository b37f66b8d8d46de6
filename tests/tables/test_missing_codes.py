"""Codes such as 9 or 99 are missing values, and real values that look like them are not."""

import numpy as np
import polars as pl
import pytest

import covey
from covey.tables.read import load_table
from covey.text import InputError

N = 600


def ratings(low, top, columns=6, seed=0):
    rng = np.random.default_rng(seed)
    trait = rng.normal(size=(N, 1)) + rng.normal(size=(N, columns))
    return ((low + top) / 2 + trait * (top - low) / 4.5).round().clip(low, top).astype(int)


def as_table(cells):
    return pl.DataFrame(cells, schema=[f"Q{at + 1}" for at in range(cells.shape[1])])


@pytest.mark.parametrize(
    ("low", "top", "codes"),
    [(1, top, codes) for top in (5, 7) for codes in ([8], [9], [8, 9], [97, 98, 99], [-1], [-9], [999])]
    + [(0, 1, [-3]), (0, 4, [9])]
    + [(0, 10, codes) for codes in ([97, 98, 99], [99], [-1], [-9], [999], [77, 88])],
)
def test_codes_outside_a_scale_are_missing(low, top, codes):
    rng, cells = np.random.default_rng(1), ratings(low, top)
    coded = rng.random(cells.shape) < [0.04, 0.04, 0.04, 0.04, 0, 0]
    coded[7, 4] = True  # rare in one column, and absent from another
    cells[coded] = rng.choice(codes, coded.sum())
    table = load_table(as_table(cells))
    assert np.array_equal(table.frame.select(pl.all().is_null()).to_numpy(), coded)
    assert [one.option for one in table.decisions] == ["--missing none"]
    new = load_table(as_table(np.full((1, 6), codes[0])), like=list(table.columns.values()))
    assert new.frame.row(0) == (None,) * 6


@pytest.mark.parametrize("code", [-1, -9, -99, 99, 999])
def test_codes_among_ages(code):
    ages = np.random.default_rng(0).integers(18, 70, N)
    ages[:15] = code
    assert covey.read_table({"age": ages})["age"].is_null().arg_true().to_list() == list(range(15))


@pytest.mark.parametrize("seed", range(10))
def test_real_values_are_kept(seed):
    rng = np.random.default_rng(seed)
    columns = {
        **{f"visits{at}": rng.poisson(rng.gamma(1.5, 0.3 + at / 8, N)) for at in range(8)},
        **{f"score{at}": one for at, one in enumerate(ratings(1, 10, seed=seed).T)},
        **{f"change{at}": rng.normal(at, 1.3, N).round() for at in range(6)},
        "share": np.r_[99, rng.integers(0, 45, N - 1)],
        "marks": rng.integers(40, 100, N),
        "price": rng.choice([19, 29, 49, 79, 149, 199, 999], N),
        "cores": rng.choice([1, 2, 4, 8], N),
        "cylinders": rng.choice([3, 4, 5, 6, 8], N),
        "mood": rng.integers(-2, 3, N),
    }
    assert not covey.read_table(columns).null_count().to_numpy().any()
    for top in (8, 9):
        assert not covey.read_table(as_table(ratings(1, top, seed=seed))).null_count().to_numpy().any()


def test_the_option_adds_codes_or_turns_the_guess_off():
    frame = {"id": range(1, 61), "a": [1, 2, 3, 4, 5, 9] * 10, "b": ["x", "y", "Refused"] * 20}

    def missing(option):
        return covey.read_table(frame, missing=option).null_count().row(0)

    assert missing(None) == (0, 10, 0)
    assert missing("none") == missing([]) == missing(False) == missing({"a": "none"}) == (0, 0, 0)
    assert missing([5, "refused"]) == (0, 20, 20)
    assert missing({"a": ["none", 5.0]}) == (0, 10, 0)
    with pytest.raises(InputError, match="column"):
        missing({"c": 9})


def test_a_saved_model_knows_the_codes(tmp_path):
    cells = ratings(1, 5)
    coded = np.random.default_rng(1).random(cells.shape) < 0.04
    found = covey.analyze(as_table(np.where(coded, 9, cells)), k=3, method="kmeans")
    blank = covey.analyze(as_table(np.where(coded, np.nan, cells)), k=3, method="kmeans")
    assert np.array_equal(found.labels, blank.labels)
    model = covey.load(found.save(tmp_path / "out") / "model.covey")
    assert np.array_equal(model.predict(as_table(np.where(coded, 9, cells))[:9]), found.labels[:9])


@pytest.mark.parametrize("start", [0, 1])
def test_no_code_is_found_by_chance_in_a_wide_table_of_counts(start):
    assert not load_table(start + np.random.default_rng(0).poisson(2, (200, 2000))).decisions


def test_a_basement_and_a_price_are_no_codes():
    floors, prices = [-1, *range(1, 20)] * 30, [19, 29, 35, 49, 60, 75, 85, 99, 120, 999] * 60
    table = covey.read_table({"floor": floors, "price": prices, "age": floors, "height": prices})
    assert table.null_count().row(0) == (0, 0, 30, 60)
