"""Find the numbers that stand for "no answer", such as 9 among ratings of 1 to 5, or 999 among ages."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covey.tables.cells.values import as_integers, without_codes
from covey.tables.names import suggests
from covey.tables.schema.columns import with_own_role
from covey.tables.schema.proposal import Evidence, Proposal
from covey.tables.table import Column, Role, Table, present
from covey.text import Message

_NINES = [10**digits - 1 for digits in range(2, 9)]
_FAR = {sign * (nines + step) for sign in (1, -1) for nines in _NINES for step in (0, -1, -2, 0.9, 0.99)}
_CODES = _FAR | {nines // 9 * digit for nines in _NINES for digit in (7, 8)} | {8, 9, -1, -2, -3, -7, -8, -9}
_LONGEST_SCALE = 10
_HEAP = 7  # so many rows in one place, where none are expected, are no accident
_COMPARED_ROWS, _COMPARED_COLUMNS = 5000, 50


class _Scale(NamedTuple):
    """A column of whole numbers that run from 0 or 1 to a `top`, apart from some `codes` with their counts."""

    name: str
    top: int
    steps: Counter[int]
    codes: Counter[int]


def find_codes(table: Table, columns: list[Column]) -> Iterator[Proposal]:
    """One proposal for the sure codes and one for the doubtful. A scale gets its battery's, for rows to come."""
    counted = (one for one in columns if one.role in (Role.NUMERIC, Role.ORDINAL) or len(one.levels) == 2)
    numbers = {
        one.name: own for one in counted if (own := table.frame.get_column(one.name)).dtype.is_numeric()
    }
    ends = {name: (own.min(), own.max()) for name, own in numbers.items() if own.count() >= 10}
    if not (suspects := {name for name, pair in ends.items() if not _CODES.isdisjoint(pair)}):
        return
    batteries, found = defaultdict(list), defaultdict[str, dict[float, bool]](dict)
    for name, (low, high) in ends.items():
        is_short = numbers[name].dtype.is_integer() and low in (0, 1, 2) and high <= _LONGEST_SCALE  # type: ignore[operator]
        if name in suspects or is_short:
            values, counts = np.unique(present(numbers[name]), return_counts=True)
            if scale := _as_scale(name, values, counts):
                batteries[scale.top].append(scale)
            else:
                found[name] = dict(_among_measurements(name, values, counts))
    for battery in batteries.values():
        for code, is_sure in _outside_scales(table, battery):
            for scale in battery:
                if is_sure or code in scale.codes:
                    found[scale.name][code] = is_sure
    for evidence, option in (
        (Evidence.DECISIVE, "--missing none"),
        (Evidence.PLAUSIBLE, "--missing NAME=CODE"),
    ):
        coded, groups = [], defaultdict[tuple[str, ...], dict[str, int]](dict)
        for name, sure in found.items():
            if codes := tuple(
                str(c).removesuffix(".0") for c in sorted(sure) if sure[c] == (evidence is Evidence.DECISIVE)
            ):
                column, left = (
                    table.columns[name],
                    as_integers(without_codes(numbers[name], codes).cast(float)),
                )
                coded.append(replace(with_own_role(column, left), missing_codes=column.missing_codes + codes))
                groups[codes] |= {name: count} if (count := left.null_count() - column.missing) else {}
        said = [
            Message("reading.codes_in", codes=codes, columns=list(counts), count=sum(counts.values()))
            for codes, counts in groups.items()
        ]
        if coded:
            yield Proposal("codes", evidence, coded, option, {"groups": said})


def _as_scale(name: str, values: np.ndarray, counts: np.ndarray) -> _Scale | None:
    if values.dtype.kind not in "iu" or len(values) > 2 * _LONGEST_SCALE:
        return None
    seen = Counter(dict(zip(values.tolist(), counts.tolist(), strict=True)))
    highest = _LONGEST_SCALE if 10 in seen else 7  # 8 and 9 are judged by `_outside_scales`
    steps = Counter({value: count for value, count in seen.items() if 0 <= value <= highest})
    codes, top = seen - steps, max(steps, default=0)
    return (
        _Scale(name, top, steps, codes) if len(steps) > max(1, 0.6 * top) and codes.keys() <= _CODES else None
    )


def _outside_scales(table: Table, battery: list[_Scale]) -> Iterator[tuple[int, bool]]:
    """Each likely code of some scales with one top, and whether it is sure."""
    top, steps, seen = battery[0].top, Counter[int](), Counter[int]()
    for scale in battery:
        steps, seen = steps + scale.steps, seen + scale.codes
    is_bipolar = -top in seen and -top - 1 not in seen and 10 * seen[-top] > steps[top]
    # Only a scale with rows at both ends shows where it stops. A count has a thin tail instead.
    full = [one for one in battery if min(one.steps) <= 2 and 50 * one.steps[top] > one.steps.total()]
    for code, count in seen.items():
        own = sorted(scale.codes[code] for scale in full if code in scale.codes)
        if code in _FAR or abs(code) > _LONGEST_SCALE:
            is_priced = any(suggests(scale.name, "price") for scale in battery if code in scale.codes)
            yield code, not is_priced and (code in _FAR or len(own) > 1)
        elif sum(own) >= 5 and not (is_bipolar and code < 0) and 3 * count < steps.total():
            adjoins = top == 7 and 8 in seen if code > 0 else 0 in steps and -1 in seen and code > -7
            is_shared = len(own) > 1 and (own[-2] > 2 or 2 * len(own) >= max(6, len(battery)))
            leans = _leans(table, battery, code) if len(battery) > 2 else None
            if adjoins and leans is False:
                yield code, True
            elif not adjoins and not leans and (is_shared or own[-1] >= 5):
                yield code, is_shared or (abs(code) == 9 and top <= 5 and count >= _HEAP)


def _leans(table: Table, battery: list[_Scale], code: int) -> bool | None:
    """Whether rows with this value lean, in related scales, as those at its end do. Rows with a code do not.

    None if the scales are too little related to tell.
    """
    names, top = sorted(scale.name for scale in battery)[:_COMPARED_COLUMNS], battery[0].top
    values = table.frame[names].gather_every(table.n_rows // _COMPARED_ROWS + 1).to_numpy().astype(float)
    low = min(min(scale.steps) for scale in battery)
    Z = np.where((values >= -3) & (values <= _LONGEST_SCALE), values.clip(low, top), np.nan)
    Z = np.nan_to_num(Z - np.nansum(Z, axis=0) / np.isfinite(Z).sum(axis=0).clip(1))
    Z /= np.linalg.norm(Z, axis=0).clip(1e-12)
    related = Z.T @ Z - np.eye(len(names))
    lean = np.sign(code) * Z @ np.where(np.abs(related) > max(0.15, 4 / np.sqrt(len(Z))), related, 0)
    at_end, at_code = lean[values == (top if code > 0 else low)], lean[values == code]
    if min(len(at_end), len(at_code)) < 5 or at_end.mean() <= 4 * lean.std() / np.sqrt(len(at_code)):
        return None
    return bool(at_code.mean() > at_end.mean() / 2)


def _among_measurements(name: str, values: np.ndarray, counts: np.ndarray) -> Iterator[tuple[float, bool]]:
    """Each likely code at either end of a column's distinct `values`, and whether it is sure.

    An amount can be 999, and a day can be -7. An age cannot.
    """
    real = np.flatnonzero(~np.isin(values, list(_CODES - {8, 9})))
    if len(real) < 5 or 20 * counts[real].sum() < counts.sum():
        return
    low, high = values[real[[0, -1]]].astype(float)
    span, is_bounded = high - low, suggests(name, "bounded") and low >= 0
    for at in (*range(real[0]), *range(real[-1] + 1, len(values))):
        value, count = values[at].item(), counts[at]
        gap = max(value - high, low - value)
        is_long = abs(value) >= (99_997 if value > 0 else 97) and abs(value) > 4 * max(high, -low)
        if value < 0:
            is_apart = low >= 0 and values[real[0] - 1] < low - 1 and count > 1 and span > _LONGEST_SCALE
            is_sure = is_long or is_bounded or (low >= 0 and value in _FAR and count > 1)
        else:
            is_apart = is_bounded and gap > span / 5 and count >= _HEAP and value in _FAR
            is_sure = (is_long and not suggests(name, "price")) or (
                is_bounded and value in _FAR and value > 4 * high
            )
            is_sure = is_sure or is_apart
        if is_sure or is_apart or (gap > span / 2 and value in _FAR):
            yield value, bool(is_sure)
