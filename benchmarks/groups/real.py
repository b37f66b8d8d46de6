"""`covey.analyze` against the usual script on real tables: the digits, and those in the folder $TABLES."""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import covey
from benchmarks import data
from benchmarks.choice.tables import tables_in
from benchmarks.race import Race
from benchmarks.usual_script import best_k


def _ours(table: pd.DataFrame) -> int:
    with warnings.catch_warnings(action="ignore"):
        return covey.analyze(table).k


def _theirs(table: pd.DataFrame) -> int:
    numbers = pd.get_dummies(table, dtype=float)
    with warnings.catch_warnings(action="ignore"):
        return best_k(numbers.fillna(numbers.median()))


def _race(name: str, table: pd.DataFrame) -> Race:
    job = "Analyse {}, {:,} x {:,}".format(name, *table.shape)
    peers = {"the usual script": partial(_theirs, table)}
    return Race(job, partial(_ours, table), peers, "k = {} against {}".format)


def races() -> Iterator[Race]:
    yield _race("digits", pd.DataFrame(data.real()))
    if folder := os.environ.get("TABLES"):
        yield from (_race(example.name, example.table.to_pandas()) for example in tables_in(Path(folder)))
