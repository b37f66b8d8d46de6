"""A table in several Parquet files, sorted so that each file holds little but one group."""

import numpy as np
import polars as pl

NUMBERS = ["a", "b", "c"]


def sorted_table():
    """Three groups, the largest last. There are two extreme rows, missing values, an offset, and a level in one row."""
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], [2000, 4000, 6000])
    X = rng.normal(np.array([[0, 0, 0], [12, 0, 6], [0, 12, -12]])[group])
    X[[100, 7000], 0] = 500, -500
    X[300::295, 1] = np.nan
    plan = rng.choice(["free", "paid"], len(group))
    plan[11_111] = "rare"
    columns = {"a": X[:, 0], "b": X[:, 1], "c": X[:, 2] + 1e9, "plan": plan}
    return pl.DataFrame(columns | {"group": np.array(["x", "y", "z"])[group]}).fill_nan(None)


def write_files(table, folder):
    """Files of unequal sizes, one of them empty, whose numbers do not sort as text."""
    folder.mkdir(exist_ok=True)
    sixth = table.height // 6
    for number, start, stop in [(1, 0, 1), (2, 1, 1), (3, 1, 3), (9, 3, 5), (10, 5, 6)]:
        table[start * sixth : stop * sixth].write_parquet(folder / f"part-{number}.parquet")
    return folder
