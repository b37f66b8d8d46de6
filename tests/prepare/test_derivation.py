"""Answers that were spread over columns, or packed into one, give the clusters of the plain table."""

import numpy as np
import polars as pl
import pytest

import covey
from covey.prepare.derivation import derive_columns
from covey.tables.read import load_table

N = 300


def derived(frame):
    table = derive_columns(load_table(frame), {})
    return {
        name: {one.name for one in column.sources} for name, column in table.columns.items() if column.sources
    }


@pytest.fixture
def plain():
    rng = np.random.default_rng(0)
    x, y = (rng.normal(size=(N, 2)) + 6 * np.eye(3, 2)[np.arange(N) % 3]).T
    return pl.DataFrame({"x": x, "y": y, "shift": rng.choice(["early", "late", "night", "on_call"], N)})


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.Boolean])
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
    assert "reading.one_hot" in [one.code for one in found.decisions]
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
    assert used(types=dict.fromkeys(flags, "nominal")) == used(weights=[1] * 6) == dummies.columns


def test_parts_are_derived_like_the_sample(plain, tmp_path):
    pytest.importorskip("distributed")
    dummies = plain.sort("shift").to_dummies("shift", drop_first=True)
    for at, part in enumerate(dummies.iter_slices(100)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    found = covey.analyze(tmp_path, k=3, method="kmeans")
    assert found.used == ["x", "y", "shift"]
    assert np.array_equal(found.labels.compute(), found.model.predict(dummies))
    assert np.array_equal(found.model.predict(tmp_path).compute(), found.model.predict(dummies))
