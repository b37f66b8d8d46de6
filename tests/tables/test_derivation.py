"""Answers that were spread over columns, or packed into one, give the clusters of the plain table."""

import numpy as np
import polars as pl
import pytest

import covey
from covey.tables.read import load_table
from covey.tables.schema.policy import BLANKS, FORMS, choose_variables

N = 300


def derive_columns(table):
    return choose_variables(table, detectors=BLANKS + FORMS)


def derived(frame):
    table = derive_columns(load_table(frame))
    return {
        name: {one.name for one in column.sources} for name, column in table.columns.items() if column.sources
    }


@pytest.fixture
def plain():
    rng = np.random.default_rng(0)
    x, y = (rng.normal(size=(N, 2)) + 6 * np.eye(3, 2)[np.arange(N) % 3]).T
    return pl.DataFrame({"x": x, "y": y, "shift": rng.choice(["early", "late", "night", "on_call"], N)})


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.Boolean, pl.String])
@pytest.mark.parametrize("dropped", [0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_one_hot_columns_are_found_by_their_values(seed, dropped, dtype):
    rng = np.random.default_rng(seed)
    cells = np.hstack(
        [*(np.eye(m)[rng.integers(m, size=N)][:, dropped:] for m in (3, 5)), rng.random((N, 4)) < 0.3]
    )
    frame = pl.DataFrame(cells).cast(dtype)
    names, found = frame.columns, derived(frame[:, rng.permutation(frame.width).tolist()])
    assert sorted(found.values(), key=len) == [set(names[: 3 - dropped]), set(names[3 - dropped : -4])]
    assert found == derived(frame)


def test_flags_that_miss_each_other_by_chance_or_by_group_stay_apart():
    rng = np.random.default_rng(0)
    assert not derived(pl.DataFrame(rng.random((N, 40)) < 0.02))
    assert not derived(
        pl.DataFrame((rng.random((N, 8)) < 0.7) & (np.arange(N)[:, None] % 2 == np.arange(8) % 2))
    )


def test_one_hot_columns_give_the_result_of_their_category(plain, tmp_path):
    dummies = plain.to_dummies("shift")
    dummies.write_csv(tmp_path / "in.csv")
    options = {"k": 3, "method": "kmeans"}
    found = covey.analyze(tmp_path / "in.csv", **options)
    assert found.used == ["x", "y", "shift"]
    assert found.table.frame["shift"].equals(plain["shift"])
    assert np.array_equal(found.labels, covey.analyze(plain, **options).labels)
    assert "changed.one_hot" in [one.code for one in found.decisions]
    folder = found.save(tmp_path / "out")
    assert pl.read_csv(folder / "clusters.csv").columns[: dummies.width + 1] == [*dummies.columns, "cluster"]
    assert np.array_equal(covey.load(folder / "model.covey").predict(dummies[:5, ::-1]), found.labels[:5])


def test_options_name_the_written_columns_or_the_category(plain):
    dummies = plain.to_dummies("shift")
    flags = dummies.columns[2:]

    def used(**options):
        return covey.analyze(dummies, k=3, method="kmeans", **options).used

    assert used(exclude=flags) == used(exclude="shift") == ["x", "y"]
    assert used(columns=["x", *flags]) == used(columns=[0, 2, 3, 4]) == ["x", "shift"]
    assert used(weights=dict.fromkeys(flags, 2)) == used(known=flags[0]) == ["x", "y", "shift"]
    assert used(weights=[1] * 6) == used(columns="x:y,shift_*") == ["x", "y", "shift"]
    assert used(types=dict.fromkeys(flags, "nominal")) == used(weights=range(1, 7)) == dummies.columns


def test_parts_are_derived_like_the_sample(plain, tmp_path):
    pytest.importorskip("distributed")
    dummies = plain.sort("shift").to_dummies("shift", drop_first=True)
    for at, part in enumerate(dummies.iter_slices(100)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    found = covey.analyze(tmp_path, k=3, method="kmeans")
    assert found.used == ["x", "y", "shift"]
    assert np.array_equal(found.labels.compute(), found.model.predict(dummies))
    assert np.array_equal(found.model.predict(tmp_path).compute(), found.model.predict(dummies))


def test_true_and_false_as_pandas_writes_them(plain, tmp_path):
    flags = plain.to_dummies("shift").with_columns(
        pl.col("^shift.*$").replace_strict({0: "False", 1: "True"}, return_dtype=pl.String)
    )
    flags.write_csv(tmp_path / "in.csv")
    assert derived(tmp_path / "in.csv") == {"shift": set(flags.columns[2:])}


GROUP = np.arange(N) % 2
FRUIT = ["Fig", "Plum", "Lime", "Pear (ripe, soft)", "Kiwi", "Date", "Yuzu", "Sloe"]
LIKED = np.random.default_rng(0).random((N, 8)) < np.where(GROUP[:, None] == np.arange(8) % 2, 0.9, 0.1)


def replayed(table, folder, **options):
    """An analysis, once its saved model has given a few of the rows the same labels."""
    found = covey.analyze(table, k=2, method="kmeans", **options)
    model = covey.load(found.save(folder / "out") / "model.covey")
    assert [model.predict(table[row : row + 1])[0] for row in range(4)] == found.labels[:4].tolist()
    return found


def spread(found):
    """The variance of all the prepared columns, where that of one scaled number is 1."""
    return found.model.preparation.transform(found.table).matrix.var(axis=0).sum()


def agreement(found):
    return abs(np.mean(found.labels == GROUP) - 0.5) * 2


@pytest.mark.parametrize("tick", [None, "x", "✓", 1])
def test_tick_boxes_are_flags_of_one_question(tick, tmp_path):
    table = pl.DataFrame(
        {
            f"Fruit - {name}": [tick or name if one else None for one in LIKED[:, at]]
            for at, name in enumerate(FRUIT)
        }
    )
    found = replayed(table, tmp_path)
    assert np.array_equal(covey.read_table(table).to_numpy() == "yes", LIKED)
    assert agreement(found) > 0.95 and spread(found) == pytest.approx(1, abs=0.05)
    assert covey.read_table(table, missing="blank").null_count().equals(table.null_count())


def test_boxes_of_which_one_is_ticked_are_a_category(plain):
    boxes = plain.to_dummies("shift").with_columns(pl.col("^shift.*$").replace_strict({0: None, 1: "x"}))
    assert derive_columns(load_table(boxes)).frame["shift"].equals(plain["shift"])


def test_a_constant_with_missing_values_is_no_tick_box(plain):
    same = pl.when(pl.int_range(N) % 4 > 0)
    assert not derived(
        plain.with_columns(country=same.then(pl.lit("UK")), year=same.then(2024), wave=same.then(3))
    )
    words = {"country": "UK", "currency": "GBP", "unit": "kg"}
    assert not derived(
        plain.with_columns(
            pl.when(pl.int_range(N) % step > 0).then(pl.lit(word)).alias(name)
            for step, (name, word) in enumerate(words.items(), 4)
        )
    )


@pytest.mark.parametrize("mark", ["┋", ";", ", ", "|", "、"])
def test_multiple_choice_becomes_a_flag_for_each_option(mark, tmp_path):
    table = pl.DataFrame({"Fruit": [mark.join(np.array(FRUIT)[row]) or None for row in LIKED]})
    found = replayed(table, tmp_path)
    flags = found.table.frame[[f"Fruit: {name}" for name in FRUIT]]
    assert sorted(found.used) == sorted(flags.columns) and np.array_equal(flags.to_numpy() == "yes", LIKED)
    assert agreement(found) > 0.95 and spread(found) == pytest.approx(1, abs=0.05)
    assert pl.read_csv(tmp_path / "out" / "clusters.csv").columns[:2] == ["Fruit", "cluster"]
    assert not derive_columns(load_table(table, types={"Fruit": "nominal"})).derived


def test_addresses_and_paths_are_not_multiple_choice():
    rng = np.random.default_rng(0)
    towns = [f"{town}, {state}" for town in ("Salem", "Troy", "Rome", "Avon") for state in ("NY", "OH", "GA")]
    paths = [f"{a}|{a}{b}" + f"|{a}{b}{c}" * bool(c) for a in "ABC" for b in "xyz" for c in range(3)]
    assert not derived({"town": rng.choice(towns, N), "shelf": rng.choice(paths, N)})


@pytest.mark.parametrize("counts", [False, True])
def test_a_blank_in_a_pivot_table_is_zero(counts, tmp_path):
    rng = np.random.default_rng(0)
    amounts = rng.geometric(0.5, LIKED.shape) if counts else rng.lognormal(3, 0.5, LIKED.shape)
    age = np.r_[np.nan, rng.integers(18, 70, N - 1)]
    table = pl.DataFrame(np.where(LIKED, amounts, np.nan), FRUIT).with_columns(age=age).fill_nan(None)
    found = replayed(table, tmp_path)
    assert np.array_equal(found.table.frame[FRUIT].to_numpy(), amounts * LIKED)
    assert found.table.frame["age"].null_count() == 1


def test_missing_measurements_and_ratings_are_no_pivot_table():
    rng = np.random.default_rng(0)
    asked = np.broadcast_to(GROUP[:, None] == 1, LIKED.shape)
    for values, present in [
        (rng.normal(50, 8, LIKED.shape), LIKED),
        (rng.integers(1, 6, LIKED.shape), LIKED),
        (rng.lognormal(3, 0.5, LIKED.shape), asked),
        (rng.lognormal(3, 0.5, LIKED.shape), rng.random(LIKED.shape) > 0.2),
    ]:
        assert not derived(np.where(present, values, np.nan))


@pytest.mark.parametrize("name", ["{} (mg/dL)", "{} score", "{}浓度"])
def test_skewed_measurements_are_known_by_their_names(name):
    values = np.where(LIKED, np.random.default_rng(0).lognormal(3, 0.5, LIKED.shape), np.nan)
    assert not derived(pl.DataFrame(values, [name.format(one) for one in FRUIT]).fill_nan(None))


def test_ratings_and_lengths_of_time_do_not_wrap():
    steps = np.arange(N)
    assert not derived({"orientation": steps % 7 - 3, "phase": steps % 7, "overtime_hour": steps % 23})
    for name in ("long_term_debt", "phase duration", "heading count", "角色数"):
        assert not derived({name: np.linspace(1, 355, N)})
    assert not derived({"aspect ratio": np.linspace(0.1, 6.2, N), "sleep duration": clock(steps / N)})


def clock(share):
    return [f"{int(one * 24):02}:{int(one * 1440) % 60:02}" for one in share]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("time", clock),
        ("time", lambda share: pl.Series(clock(share)).str.to_time("%H:%M")),
        ("hour", lambda share: (24 * share).astype(int)),
        ("wind_direction", lambda share: 360 * share),
        ("Longitude", lambda share: 360 * share - 180),
    ],
)
def test_a_group_is_not_cut_where_a_cycle_ends(name, write, tmp_path):
    share = (np.random.default_rng(0).normal(GROUP / 2, 0.03)) % 1
    table = pl.DataFrame({name: write(share)})
    assert agreement(replayed(table, tmp_path)) == 1
    assert not derived(pl.DataFrame({name: write((share + 0.25) % 1)}))
    assert not derived({"score": 360 * share})


def test_midnight_is_neither_early_nor_noon():
    share = (np.random.default_rng(0).normal(GROUP / 2, 0.01)) % 1
    table = pl.DataFrame({"time": clock(share), "x": share * 0 + GROUP * 9 + np.arange(N) / N})
    found = covey.analyze(table, k=2, method="kmeans", columns="time")
    assert found.profiles.names[found.labels[GROUP == 0][0]].startswith(("time near 23:5", "time near 00:0"))
    found = covey.analyze(table, k=2, method="kmeans", outcome="time")
    outcome = found.outcomes["time"]
    assert outcome.text(outcome.values[found.labels[GROUP == 0][0]]).startswith(("23:5", "00:0"))


def test_a_cycle_that_is_busy_all_round_is_a_circle(tmp_path):
    angles = np.r_[0.5, 359.5, np.random.default_rng(0).uniform(0, 360, 1000)]
    found = replayed(pl.DataFrame({"angle": angles}), tmp_path)
    points = found.model.preparation.transform(found.table).matrix
    assert len(found.used) == 2 and np.linalg.norm(points[0] - points[1]) < 0.05
    assert points.var(axis=0, ddof=1).sum() == pytest.approx(1) and "angle" in found.profiles.importance


def test_a_number_of_noise_does_not_outweigh_a_question():
    age = np.random.default_rng(1).integers(18, 70, N)
    found = covey.analyze({"Age": age, "Fruit": [";".join(np.array(FRUIT)[row]) for row in LIKED]})
    assert found.k == 2 and agreement(found) > 0.9


def test_every_rule_is_replayed_on_parts(tmp_path):
    pytest.importorskip("distributed")
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "Fruit": [";".join(np.array(FRUIT)[row]) or None for row in LIKED],
            **{f"Box - {at}": ["x" if one else None for one in LIKED[:, at]] for at in range(3)},
            "time": clock(rng.normal(GROUP / 2, 0.03) % 1),
            "angle": rng.uniform(0, 360, N),
            "Q1": rng.choice([1, 2, 3, 4, 5, 9], N),
        }
    )
    for at, part in enumerate(table.iter_slices(N - 1)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    found, whole = (covey.analyze(one, k=2, method="kmeans") for one in (tmp_path, table))
    assert found.used == whole.used and np.array_equal(found.labels.compute(), whole.labels)
    assert np.array_equal(whole.predict(tmp_path).compute(), whole.labels)


@pytest.mark.parametrize(("name", "held"), [("weight", True), ("Net weight", False), ("weight_kg", False)])
def test_a_thing_that_weighs_about_one_has_no_sampling_weight(plain, name, held):
    table = load_table(plain.with_columns(pl.Series(name, np.linspace(0.5, 1.5, N))))
    assert (name not in choose_variables(table).used) == held
