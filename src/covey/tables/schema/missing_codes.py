"""Numbers that stand for "no answer", such as 9 among ratings of 1 to 5, or -1 and 999 among ages."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from covey.tables.names import find_column, hints, name_key
from covey.tables.schema.roles import present
from covey.tables.table import Column, Role
from covey.text import Decision, Message

NO_GUESS = "none"
BLANK = "blank"  # the code that says that an empty cell is missing, and never "no" or 0
_FAR = frozenset(
    sign * code
    for sign in (1, -1)
    for nines in (99, 999, 9999, 99_999, 999_999, 9_999_999, 99_999_999)
    for code in (nines, nines - 1, nines - 2, nines // 9 * 8, nines // 9 * 7, nines + 0.9, nines + 0.99)
)
_CODES = _FAR | {8, 9, -1, -2, -3, -7, -8, -9}
_TWO_VALUES = ("two_values", "yes_or_no", "rare_flag")  # reasons for a role
_LONGEST_SCALE = 11
_SURPRISE = 7  # so many rows are expected where there are none, which chance does once in a thousand times
_COMPARED_ROWS, _COMPARED_COLUMNS = 5000, 50


def named_codes(missing: Any, names: Collection[str]) -> dict[str, list[str]]:
    """The option `missing` as a list for each column that it speaks of. `NO_GUESS` may be among them.

    >>> named_codes([9, "refused"], ["a"]), named_codes({"b": []}, ["a", "b"])
    ({'a': ['9', 'refused']}, {'b': ['none']})
    """
    if missing is None or missing is True:
        return {}
    if isinstance(missing, Mapping):
        return {find_column(name, names): as_codes(codes) for name, codes in missing.items()}
    return dict.fromkeys(names, as_codes(missing))


def as_codes(codes: Any) -> list[str]:
    """One code or several, as text. None at all turns the guess off."""
    codes = codes if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
    written = [
        str(code).strip().removesuffix(".0") for code in codes if code is not None and code is not False
    ]
    return written or [NO_GUESS]


def without_codes(values: pl.Series, codes: Collection[str]) -> pl.Series:
    """The values, with a null for each code. Numbers match by value, and words in any case."""
    if not codes or values.dtype.is_temporal():
        return values
    numbers = pl.Series(list(codes)).cast(pl.Float64, strict=False).drop_nulls().implode()
    if values.dtype.is_numeric():
        found = values.cast(pl.Float64).is_in(numbers)
    else:
        words = values.cast(pl.String).str.strip_chars().str.to_lowercase()
        found = words.is_in([code.lower() for code in codes])
        found |= words.cast(pl.Float64, strict=False).is_in(numbers)
    return pl.select(pl.when(~found.fill_null(False)).then(values).alias(values.name)).to_series()


def outside_the_run(codes: Collection[str]) -> set[str]:
    """The usual codes for a missing value that a break parts from those that run up from 0 or 1.

    >>> sorted(outside_the_run(["-1", "1", "2", "3", "9"])), outside_the_run(["-1", "0", "1"])
    (['-1', '9'], set())
    """
    run: set[str] = set()
    for numbers in (itertools.count(1), itertools.count(0, -1)):
        run.update(itertools.takewhile(codes.__contains__, map(str, numbers)))
    return {code for code in codes if len(run) > 1 and code not in run and code in map(str, _CODES)}


@dataclass
class _Scale:
    """A column of a few small whole numbers, apart from any codes. `counts` says how often each value occurs."""

    name: str
    counts: dict[int, int]

    def __post_init__(self) -> None:
        steps = [value for value in self.counts if 0 <= value <= _LONGEST_SCALE]
        if max(steps, default=0) in (8, 9) and 7 not in steps:
            steps = [value for value in steps if value < 8]
        elif max(steps, default=0) == 9 and 8 not in steps:
            steps.remove(9)
        self.steps, self.low, self.top = steps, min(steps, default=0), max(steps, default=0)
        self.outside = set(self.counts) - set(steps)

    @property
    def is_scale(self) -> bool:
        coded = sum(self.counts[code] for code in self.outside)
        filled = len(self.steps) > max(1, (self.top - self.low) * 0.6)
        # Most people may have skipped the question.
        skipped = self.low == 1 and len(self.steps) > 2 and self.outside.isdisjoint((8, 9))
        return filled and self.outside <= _CODES and (skipped or 2 * coded < sum(self.counts.values()))

    def beyond(self, end: int, inner: int) -> float:
        """How many rows would lie one step past an `end`, if the column went on falling as it does there."""
        last = self.counts.get(end, 0)
        return last * min(1, last / max(self.counts.get(inner, 0), 1))


def guess_codes(frame: pl.DataFrame, columns: Iterable[Column]) -> dict[str, list[str]]:
    """The codes in each of these columns. A scale also gets those of the scales like it, for rows to come."""
    ends: dict[str, Any] = {}
    for column in columns:
        values = frame.get_column(column.name)
        counted = column.role in (Role.NUMERIC, Role.ORDINAL) or column.reason in _TWO_VALUES
        if counted and values.dtype.is_numeric() and values.count() >= 10:
            ends[column.name] = values.min(), values.max()
    found: dict[str, set[float]] = {}
    scales = []
    for name, (low, high) in ends.items():
        if low in _CODES or high in _CODES:
            distinct, counts = np.unique(present(frame.get_column(name)), return_counts=True)
            few = len(distinct) <= 2 * _LONGEST_SCALE and distinct.dtype.kind in "iu"
            if (
                few
                and (
                    scale := _Scale(name, dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
                ).is_scale
            ):
                scales.append(scale)
            else:
                found[name] = _among_measurements(name, distinct.astype(float), counts)
    batteries = defaultdict(list)
    for scale in scales:
        batteries[min(scale.low, 1), scale.top].append(scale)
    ranges = ends | {scale.name: (scale.low, scale.top) for scale in scales}
    whole = {name: span for name, span in ranges.items() if frame.get_column(name).dtype.is_integer()}
    for (low, top), battery in batteries.items():
        codes, stems = _outside_scales(battery), {_stem(scale.name) for scale in battery}
        # Among many counts, some have a break by chance. Then more of them run on past it.
        longer = [name for name, span in whole.items() if span == (low, top + 1) and _stem(name) in stems]
        if codes := codes - ({8, 9} if len(longer) >= max(2, len(battery)) else set()):
            _share(codes, [scale.name for scale in battery], low, top, whole, found)
    sevens = [name for name, (low, top) in whole.items() if low in (1, 2) and top in (7, 8, 9)]
    if any(whole[name][1] != 7 for name in sevens) and (codes := _unrelated_ends(frame, sevens)):
        found |= {name: found.get(name, set()) | codes for name in sevens}
    return {name: as_codes(sorted(codes)) for name, codes in found.items() if codes}


def _outside_scales(battery: list[_Scale]) -> set[float]:
    """The codes of scales with one range. A value just outside it may be the tail of a count."""
    top = battery[0].top
    seen = {code: sum(one.counts.get(code, 0) for one in battery) for one in battery for code in one.outside}
    # What scales show together, counts with long tails could not add up to: each is judged by its own end.
    cliff = max(one.beyond(top, top - 1) for one in battery)
    unbroken = [one for one in battery if len(one.steps) == top - one.low + 1 and one.low <= 1]
    from_one = all(one.low > 0 for one in battery)
    codes: set[float] = set()
    for code, count in seen.items():
        most = max(one.counts.get(code, 0) for one in battery)
        if code in _FAR or code < -3:
            is_code = str(code).lstrip("-")[0] == "9" or count > 2 or (code < 0 and from_one)
        elif code > 0:
            usual = code == 9 or 9 in seen or len(battery) > 1 or top == 5
            is_code = usual and bool(unbroken) and cliff + (count if from_one else most) >= _SURPRISE
        elif from_one or (code < -1 and -1 not in seen):
            is_code = count + max(one.beyond(one.low, one.low + 1) for one in battery) >= _SURPRISE
        else:
            heaped = any(
                one.counts.get(code, 0) >= 2 * one.counts.get(code + 1, 0) + _SURPRISE for one in battery
            )
            is_code = top == 10 and (
                heaped or (cliff >= _SURPRISE and code + 1 not in seen and code - 1 not in seen)
            )
        if is_code:
            codes.add(code)
    # A code is not the end of a tail that leads up to it.
    return {
        code
        for code in codes
        if code > 0 or not any(code < other < code + 3 for other in seen.keys() - codes)
    }


def _share(
    codes: set[float],
    names: list[str],
    low: int,
    top: int,
    ranges: dict[str, Any],
    found: dict[str, set[float]],
) -> None:
    """Give the codes to the columns with the same range, and to those within it that are named alike."""
    stems = {_stem(name) for name in names}
    for name, (least, most) in ranges.items():
        within = low <= least and most <= top
        if name in names or (within and ((least, most) == (low, top) or _stem(name) in stems)):
            found[name] = found.get(name, set()) | codes


def _stem(name: str) -> str:
    return re.sub(r"\d.*", "", name_key(name))


def _unrelated_ends(frame: pl.DataFrame, names: list[str]) -> set[float]:
    """Whether 8 and 9 are codes where they follow 7 without a break.

    Rows with a true 8 lean further in related columns than those with 7 do. Rows with a code do not lean.
    Where no columns are related, a code is far rarer than the level end of the scale before it.
    """
    if len(names) < 3:
        return set()
    X = frame.select(sorted(names)[:_COMPARED_COLUMNS]).gather_every(frame.height // _COMPARED_ROWS + 1)
    values = X.cast(pl.Float64).to_numpy()
    rated = (values >= 1) & (values <= 7)
    Z = np.where(rated, values - values.sum(axis=0, where=rated) / np.maximum(rated.sum(axis=0), 1), 0)
    Z /= np.maximum(np.linalg.norm(Z, axis=0), 1e-12)
    related = Z.T @ Z - np.eye(Z.shape[1])
    lean = Z @ np.where(np.abs(related) > max(0.15, 4 / np.sqrt(len(Z))), related, 0)
    at_top, codes = lean[values == 7], set[float]()
    for code in (9, 8):
        at_code = lean[values == code]
        if len(at_code) and not lean.any():
            if len(at_top) < max(0.7 * np.sum(values == 6), 2.5 * len(at_code) + 2 * _SURPRISE):
                break
            codes.add(code)
        elif len(at_code) >= 5 and len(at_top) >= 5:
            error = lean.std() * np.sqrt(1 / len(at_code) + 1 / len(at_top))
            if not at_code.mean() < min(at_top.mean() - 3 * error, at_top.mean() / 2):
                break
            codes.add(code)
    return codes


def _among_measurements(name: str, values: np.ndarray, counts: np.ndarray) -> set[float]:
    """The codes at either end of a column's distinct `values`, which have these `counts`."""
    real = np.flatnonzero(~np.isin(values, list(_CODES - {8, 9})))
    if len(real) < 5 or 2 * counts[real].sum() <= counts.sum():
        return set()
    low, high = values[real[[0, -1]]]
    span, codes = high - low, set()
    nines = np.mean(np.floor(values[real]) % 10 == 9)
    priced = nines > (0.25 if "price" in hints(name) else 0.5)
    for value, count in zip(values[real[-1] + 1 :], counts[real[-1] + 1 :], strict=True):
        if value > 100:
            is_code = value - high > 1.5 * span and (str(value)[0] == "9" or count > 2)
        else:  # 99 is an age or a percentage too, so it must be a heap on its own
            heaped = count >= _SURPRISE and value - high > span / 5 and value >= 97
            is_code = heaped and "%" not in name and "percentage" not in hints(name)
        if is_code and not priced:
            codes.add(value)
    below = values[: real[0]]
    for value, count in zip(below, counts[: real[0]], strict=True):
        near_end = counts[real][values[real] <= low + (low - value)].sum()
        apart = low >= 0 and below[-1] < low - 1 and near_end + count >= _SURPRISE * (1 + (low < 5))
        heaped = low >= 0 and count >= 2 * counts[values == value + 1].sum() + _SURPRISE
        is_odd = (apart or heaped) and "signed" not in hints(name)  # a basement is floor -1
        if low - value > 1.5 * span or (is_odd and len(below) <= 3 and span > 10):
            codes.add(value)
    return codes


def codes_decision(
    counts: Mapping[str, int], codes: Mapping[str, list[str]], guessed: bool
) -> list[Decision]:
    """The record of the `codes` that made so many values missing in each column."""
    by_codes = defaultdict(list)
    for name in filter(counts.get, codes):
        by_codes[tuple(codes[name])].append(name)
    groups = [
        Message("reading.codes_in", codes=found, columns=names, count=sum(counts[name] for name in names))
        for found, names in by_codes.items()
    ]
    code, option = ("reading.codes_guessed", "--missing none") if guessed else ("reading.codes", "--missing")
    return [Decision(code, option, groups=groups)] if groups else []
