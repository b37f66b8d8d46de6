"""From each older format to the next. A migration works on plain JSON, so no later renaming can break it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from covey.analysis.model.model import Model
from covey.analysis.model.ranges import Ranges
from covey.tables.table import Table

Json = dict[str, Any]


def _from_format_1(model: Json) -> None:
    """Format 1 had the field names of covey 0.1's classes, and some fields that no prediction needs."""
    preparation, predictor = model["preparation"], model["labeller"]
    _rename(model, screen="outlier_screen", labeller="predictor")
    _rename(model["outlier_screen"], outposts="far_groups", reach="radius")
    _rename(preparation["scaling"], knee="log_origin", reach="log_scale")
    _rename(predictor, lens="projection", reach="radius")
    for column in preparation["columns"]:
        del column["missing"], column["reason"]
    if predictor["type"] == "centre":
        predictor["are_rows"] = model["method"] in ("kmedoids", "pam", "fasterpam", "clara")
    if "metric" in predictor:
        del predictor["metric"]["names"]
    for rule in predictor["rules"]["rules"] if "rules" in predictor else ():
        for condition in rule["conditions"]:
            _rename(condition, gaps="if_missing")


def calibrated_on_donors(model: Model) -> Model:
    """Format 1 has no ranges or extents, but its donors are a sample of the table that it was fitted to."""
    preparation, n_numeric = model.preparation, len(model.preparation.scaling.centre)
    donors, factors = preparation.donors, np.sqrt(preparation.weights)
    numbers = preparation.scaling.invert(donors[:, :n_numeric] / factors[:n_numeric])
    numbers[np.abs(numbers) < 1e-12 * np.fmax.reduce(np.abs(numbers), axis=0)] = 0  # as it was before scaling
    values, start = [pl.Series(column, nan_to_null=True) for column in numbers.T], n_numeric
    for encoding, factor in zip(preparation.encodings, factors[n_numeric:], strict=True):
        cells = donors[:, start : (start := start + encoding.width)] / factor
        codes = np.abs(cells[:, None] - encoding.indicators()[:-1]).sum(axis=2).argmin(axis=1)
        words = pl.Series([*encoding.levels, "", None])  # no level is called "", so it joins the pool
        values.append(words.gather(np.where(np.isnan(cells[:, 0]), -1, codes)))
    columns = {column.name: column for column in preparation.columns}
    table = Table(pl.DataFrame(dict(zip(columns, values, strict=True))), columns, list)
    rows = table.take(~preparation.is_empty(table))
    return replace(model, ranges=Ranges.of(rows, preparation)).with_extents(rows)


def _rename(record: Json, **names: str) -> None:
    record.update({new: record.pop(old) for old, new in names.items() if old in record})


# What turns a model of each format into one of the next, in place.
MIGRATIONS: dict[int, Callable[[Json], None]] = {1: _from_format_1}
