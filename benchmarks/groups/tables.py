"""Reading, preparing and scaling, against pandas and scikit-learn."""

import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import data
from benchmarks.race import Race
from covey import Scaler
from covey.prepare.preparation import fit_preparation
from covey.tables.read import load_table
from covey.tables.schema.policy import choose_variables

_folder = cache(tempfile.TemporaryDirectory)


@cache
def _numbers(kind: str, n: int, d: int) -> np.ndarray:
    X = data.groups(n, d)
    if kind == "missing":
        X[np.random.default_rng(1).random(X.shape) < 0.02] = np.nan
    return np.exp(X / 2) if kind == "skewed" else X


@cache
def _file(kind: str, n: int, d: int) -> Path:
    path = Path(_folder().name) / f"{kind}-{n}-{d}.csv"
    pl.DataFrame(_numbers(kind, n, d)).fill_nan(None).write_csv(path, float_precision=6)
    return path


def _prepare(kind: str, n: int, d: int) -> np.ndarray:
    table = choose_variables(load_table(_file(kind, n, d)))
    return fit_preparation(table)[0].transform(table).matrix


def _script(kind: str, n: int, d: int) -> np.ndarray:
    import pandas as pd
    from sklearn.preprocessing import StandardScaler

    return StandardScaler().fit_transform(pd.read_csv(_file(kind, n, d)))


def _scale(make: type, *args: str) -> np.ndarray:
    return make(*args).fit_transform(_numbers("clean", 1_000_000, 16))


def _same_shape_of_columns(ours: np.ndarray, theirs: np.ndarray) -> bool | str:
    known = ~np.isnan(theirs[:, 0])
    correlation = np.corrcoef(ours[known, 0], theirs[known, 0])[0, 1]
    return ours.shape == theirs.shape and (correlation > 1 - 1e-9 or "covey also removes skew")


def races() -> Iterator[Race]:
    from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

    for case in (
        ("clean", 1_000_000, 16),
        ("skewed", 300_000, 16),
        ("missing", 300_000, 16),
        ("clean", 1_000, 5_000),
        ("clean", 9_000, 17),
        ("clean", 200, 13),
    ):
        yield Race(
            "Read and prepare a CSV, {}, {:,} x {:,}".format(*case),
            partial(_prepare, *case),
            {"pandas + StandardScaler": partial(_script, *case)},
            _same_shape_of_columns,
        )
    for method, peer in (("zscore", StandardScaler), ("minmax", MinMaxScaler), ("mad", RobustScaler)):
        yield Race(
            f"Scaler({method!r}), 1,000,000 x 16",
            partial(_scale, Scaler, method),
            {peer.__name__: partial(_scale, peer)},
            _same_shape_of_columns,
            target=2,
        )
