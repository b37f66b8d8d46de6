"""Find the rows that sum up other rows. A label only suggests one: its numbers have to bear it out."""

import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from covey.tables.files.sheet import Sheet
from covey.tables.role import Role
from covey.tables.table import Table
from covey.tables.words import pattern

_SUM = pattern("cells", "sum").pattern
_NATION = pattern("cells", "nation").pattern
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{"mean": np.nanmean, "median": np.nanmedian, "min": np.nanmin, "max": np.nanmax},
    "count": lambda values, axis: np.isfinite(values).sum(axis),
    "sd": partial(np.nanstd, ddof=0.5),  # by n or n - 1
}
_STATISTICS = [(pattern("cells", name).pattern, function) for name, function in _FUNCTIONS.items()]
_LABEL = r"(?i)^\s*(?:{})\s*(?:[(（].*[)）])?[.:：]?\s*$"
_ANY = _LABEL.format("|".join([_SUM, *dict(_STATISTICS)]))
_MOST_GROUPS = 60  # subtotals that a total of a higher level may span
_ROUNDING = 2e-3  # of published figures
_UNACCOUNTED = 0.1  # a nation's figure is not quite the sum of its provinces'


def find_totals(sheet: Sheet, table: Table, levels: Collection[str]) -> np.ndarray:
    """The positions of the totals, subtotals and other statistics among the rows. Known `levels` are data."""
    numeric = [
        name for name, dtype in table.frame.schema.items() if dtype.is_numeric() and name in table.columns
    ]
    numbers = table.frame[[name for name in numeric if table.columns[name].role is not Role.ID][:50]]
    if numbers.is_empty():
        return np.empty(0, int)
    found: list[int] = []
    labels: dict[int, str] = {}
    for cells in reversed([sheet.frame.to_series(at) for at in range(min(3, sheet.frame.width))]):
        typed = table.frame.get_column(cells.name, default=cells)
        has_words = typed.dtype in (pl.String, pl.Enum) or typed.null_count() > cells.null_count()
        if cells.dtype == pl.String and has_words and len(rows := cells.str.contains(_ANY).arg_true()):
            pairs = zip(rows, cells.gather(rows), strict=True)
            labels |= {row: cell for row, cell in pairs if cell not in levels}
    if labels:
        values = numbers.cast(pl.Float64).to_numpy()
        of_sums = {label for label in set(labels.values()) if _says(_SUM, label)}
        if sums := {row: labels[row] for row in sorted(labels) if labels[row] in of_sums}:
            groups = sheet.frame.to_series().cast(pl.String).forward_fill().fill_null("")
            found = _subtotals(values, sums, groups)
        found += _statistics(values, labels, found)
    return np.unique([*found, *_unlabelled_total(numbers, found)]).astype(int)


def _says(words: str, label: str) -> bool:
    return re.match(_LABEL.format(words), label) is not None


def _agree(values: np.ndarray, expected: np.ndarray, tolerance: np.ndarray | float) -> np.ndarray:
    """Which rows are as expected in most of their numbers. Zeros and missing values say nothing."""
    told = np.abs(values) > 0
    return 2 * (told & (np.abs(values - expected) <= tolerance)).sum(axis=-1) > told.sum(axis=-1)


def _subtotals(values: np.ndarray, labels: dict[int, str], groups: pl.Series) -> list[int]:
    """The labelled rows that add up the group above them, or all rows as far as another of them or an end."""
    rows, texts = np.array(list(labels)), pl.Series(labels.values())
    own, data = np.abs(values[rows]), np.nan_to_num(values)
    data[rows] = 0
    running = data.cumsum(axis=0)
    bounds = np.vstack([np.zeros(data.shape[1]), running[rows], running[-1]])

    def reach(steps: int) -> np.ndarray:
        return bounds[np.clip(np.arange(1, len(rows) + 1) + steps, 0, len(rows) + 1)]

    def adds_up(end: np.ndarray) -> np.ndarray:
        sums = np.abs(running[rows] - end)
        exact = np.isclose(own, sums, rtol=1e-6, atol=0) & (own > 1)  # rates and years are not added up
        return _agree(own, sums, _ROUNDING * sums) | (exact.sum(axis=1) >= max(2, own.shape[1] / 3))

    # A brand called Total adds up by chance now and then, most easily by being equal to its neighbour. So rows
    # are judged together: those with one label, and those whose labels all differ.
    kinds = texts.set(texts.is_unique(), "").rank("dense").to_numpy() - 1
    copies = _agree(own, data[rows - 1], 0) | _agree(own, data[(rows + 1) % len(data)], 0)
    telling = ~copies | texts.str.starts_with(groups[rows - 1] + " ").to_numpy()

    def usual(found: np.ndarray) -> np.ndarray:
        most = np.bincount(kinds, found) > np.bincount(kinds) / 2
        return found & (most & (np.bincount(kinds, found & telling) > 0))[kinds]

    runs = groups.rle_id().to_numpy()
    start = runs.searchsorted(runs[rows - 1])
    found = adds_up(running[start] - data[start]) | adds_up(reach(-1)) | adds_up(reach(1))
    if usual(found).any():  # then there may be totals of those subtotals
        farthest = min(len(rows), _MOST_GROUPS)
        for steps in (-len(rows), *range(-farthest, farthest + 1)):
            found |= adds_up(reach(steps))
    return rows[usual(found)].tolist()


def _statistics(values: np.ndarray, labels: dict[int, str], totals: list[int]) -> list[int]:
    """The labelled rows at either end that are the sum, the mean or the like of all the rest."""
    inner = np.setdiff1d(np.arange(len(values)), list(labels))
    if len(inner) < 3:
        return []
    rest = values[np.setdiff1d(np.arange(inner[0], inner[-1] + 1), totals)]
    present = np.isfinite(rest).sum(axis=0) > 1
    rest, found = rest[:, present], []
    sums, spread, names = np.nansum(rest, axis=0), np.nanstd(rest, axis=0), list(labels.values())
    largest = np.nanmax(rest, axis=0)
    for row in [row for row in labels if not inner[0] < row < inner[-1]][:_MOST_GROUPS]:
        label, own = labels[row], values[row, present]
        tests = [(get(rest, axis=0), spread / 15) for words, get in _STATISTICS if _says(words, label)]
        if _says(_SUM, label):
            tests.append((sums, np.where(sums > 2 * largest, _UNACCOUNTED, _ROUNDING) * np.abs(sums)))
        sure = _says(_SUM, label) and (np.isclose(own, sums, rtol=1e-9) & (sums > 2 * largest)).any()
        sure = sure or (_says(_NATION, label) and _encompasses(own, rest))
        if names.count(label) == 1 and (sure or any(_agree(own, *test) for test in tests)):
            found.append(row)
    return found


def _encompasses(own: np.ndarray, parts: np.ndarray) -> bool:
    """Whether most of a row's numbers could be those of a whole, of which some parts may be unlisted.

    Its amounts are then about the parts' sum or more. Its rates are means by unknown weights, and so lie among theirs.
    """
    among = (np.nanmin(parts, axis=0) <= own) & (own <= np.nanmax(parts, axis=0))
    sums = np.nansum(parts, axis=0)
    covers = (own * sums > 0) & (np.abs(own) >= (1 - _UNACCOUNTED) * np.abs(sums))
    return bool(2 * (among | covers).sum() > np.isfinite(own).sum())


def _unlabelled_total(numbers: pl.DataFrame, totals: list[int]) -> list[int]:
    """The first or the last row, if it adds up the others in most columns."""
    numbers = numbers[np.setdiff1d(np.arange(numbers.height), totals)] if totals else numbers
    if numbers.height < 6:
        return []
    ordinary = np.fmax.reduce(np.array(numbers[1:-1][:50].rows(), dtype=float), initial=0)
    for end in (-1, 0):
        values = np.array(numbers.row(end), dtype=float)
        needed = max(0.6 * np.isfinite(values).sum(), min(2, numbers.width))
        if (values > ordinary).sum() >= needed:
            sums, largest = np.array([(c.cast(pl.Float64).sum(), c.max()) for c in numbers], dtype=float).T
            near = np.isclose(2 * values, sums, rtol=_ROUNDING if numbers.width > 2 else 1e-9, atol=0)
            if (near & (values == largest)).sum() >= needed:
                return [np.setdiff1d(np.arange(numbers.height + len(totals)), totals)[end]]
    return []
