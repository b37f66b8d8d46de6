"""Find the numbers that stand for "no answer", such as 9 among ratings of 1 to 5, or 999 among ages."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from covey.tables.cells.values import as_integers, without_codes
from covey.tables.names import suggests
from covey.tables.schema.columns import levels_of
from covey.tables.schema.proposal import Proposal, Support
from covey.tables.schema.roles import number_role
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
    """One proposal for the sure codes, and one for the doubtful."""
    counted = (one for one in columns if one.role in (Role.NUMERIC, Role.ORDINAL) or len(one.levels) == 2)
    filled = (table.frame.get_column(one.name) for one in counted if table.n_rows - one.missing >= 10)
    found = sorted(
        _codes(table, [values for values in filled if values.dtype.is_numeric()]), key=itemgetter(1)
    )
    for evidence, option in ((Support.DECISIVE, "--missing none"), (Support.PLAUSIBLE, "--missing")):
        codes, coded, counts = defaultdict[str, tuple[str, ...]](tuple), [], defaultdict[Any, Any](dict)
        for name, code, is_sure in found:
            codes[name] += (str(code).removesuffix(".0"),) * (is_sure == (evidence is Support.DECISIVE))
        for column in (one for one in columns if codes.get(one.name)):
            own = codes[column.name]
            left = as_integers(without_codes(table.frame[column.name], own).cast(float))
            counts[own] |= {column.name: n} if (n := left.null_count() - column.missing) else {}
            if "role" not in column.fixed and column.reason != "declared":
                role, reason = number_role(left, column.name, False)
                column = replace(column, role=role, reason=reason)
            levels = levels_of(left, column.role)
            coded.append(replace(column, missing_codes=column.missing_codes + own, levels=levels))
        groups = [
            Message("reading.codes_in", codes=own, columns=[*n], count=sum(n.values()))
            for own, n in counts.items()
        ]
        if coded:
            is_applied = evidence is Support.DECISIVE
            missing = {one.name: ["none"] if is_applied else list(codes[one.name]) for one in coded}
            yield Proposal("codes", evidence, coded, option, {"groups": groups}, {"missing": missing})


def _codes(table: Table, columns: list[pl.Series]) -> Iterator[tuple[str, float, bool]]:
    """Each column's likely codes, and whether they are sure. A scale gets its battery's, for rows to come."""
    suspects = {one.name for one in columns if one.max() in _CODES or one.min() in _CODES}
    batteries = defaultdict(list)
    for column in columns if suspects else ():
        if column.name in suspects or (
            column.dtype.is_integer() and column.max() in range(_LONGEST_SCALE + 1)
        ):
            values, counts = np.unique(present(column), return_counts=True)
            if scale := _as_scale(column.name, values, counts):
                batteries[scale.top].append(scale)
            else:
                yield from _among_measurements(column.name, values, counts)
    n_longer = sum(8 in scale.codes for scale in batteries.get(7, ()))
    for top, battery in batteries.items():
        for code, is_sure in _outside_scales(table, battery):
            # Among nine-point scales, some lack a 7 by chance.
            is_sure &= not (top == 6 and code in (8, 9) and n_longer >= len(battery))
            yield from ((scale.name, code, is_sure) for scale in battery if is_sure or code in scale.codes)


def _as_scale(name: str, values: np.ndarray, counts: np.ndarray) -> _Scale | None:
    if values.dtype.kind not in "iu" or len(values) > 2 * _LONGEST_SCALE:
        return None
    seen = Counter(dict(zip(values.tolist(), counts.tolist(), strict=True)))
    highest = _LONGEST_SCALE if 10 in seen else 7  # 8 and 9 are judged by `_outside_scales`
    steps = Counter({value: count for value, count in seen.items() if 0 <= value <= highest})
    codes, top = seen - steps, max(steps, default=0)
    is_scale = len(steps) > max(1, 0.6 * top) and codes.keys() <= _CODES
    return _Scale(name, top, steps, codes) if is_scale else None


def _outside_scales(table: Table, battery: list[_Scale]) -> Iterator[tuple[int, bool]]:
    """Each likely code of some scales with one top, and whether it is sure."""
    top, steps, seen = battery[0].top, Counter[int](), Counter[int]()
    for scale in battery:
        steps, seen = steps + scale.steps, seen + scale.codes
    is_mirrored = top > 1 and all(-step in seen for step in range(1, top + 1))
    is_bipolar = -top - 1 not in seen and (is_mirrored or 10 * seen[-top] > steps[top])
    is_camp = 10 * min(seen[8], seen[9]) > steps.total()  # so many may be the top of nine points
    # Only a scale with rows at both ends shows where it stops. A count has a thin tail instead.
    full = [one for one in battery if min(one.steps) <= 2 and 50 * one.steps[top] > one.steps.total()]
    full *= all(step in steps for step in range(2, top))  # sizes such as 1, 2, 4, 6 and 8 skip some
    for code, count in seen.items():
        own = sorted(scale.codes[code] for scale in full if code in scale.codes)
        if code in _FAR or abs(code) > _LONGEST_SCALE:
            is_priced = any(suggests(scale.name, "price") for scale in battery if code in scale.codes)
            yield code, not is_priced and (code in _FAR or len(own) > 1)
        elif sum(own) >= 5 and not (is_bipolar and -top <= code < 0) and 3 * count < steps.total():
            adjoins = top == 7 and 8 in seen if code > 0 else 0 in steps and -1 in seen and code > -7
            is_shared = len(own) > 1 and (own[-2] > 2 or 2 * len(own) >= max(6, len(battery)))
            leans = _leans(table, battery, code) if len(battery) > 2 else None
            if adjoins and leans is False:
                yield code, True
            elif not adjoins and not leans and (is_shared or own[-1] >= 5):
                yield code, not is_camp and (is_shared or (abs(code) == 9 and top <= 5 and count >= _HEAP))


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


def _among_measurements(
    name: str, values: np.ndarray, counts: np.ndarray
) -> Iterator[tuple[str, float, bool]]:
    """The likely codes at the ends of some distinct `values`. An amount can be 999 and a day -7, but not an age."""
    real = np.flatnonzero(~np.isin(values, list(_CODES - {8, 9})))
    if len(real) < 5 or 20 * counts[real].sum() < counts.sum():
        return
    low, high = values[real[[0, -1]]].tolist()
    span, is_bounded = high - low, low >= 0 and suggests(name, "bounded")
    for at in (*range(real[0]), *range(real[-1] + 1, len(values))):
        value, count = values[at].item(), counts[at]
        gap, is_far = max(value - high, low - value), value in _FAR and abs(value) > 4 * max(high, -low)
        if value < 0:
            has_gap = low >= 0 and values[real[0] - 1] < low - 1
            is_apart = has_gap and count > 1 and span > _LONGEST_SCALE
            is_sure = is_far or (is_bounded and has_gap) or (is_apart and value in _FAR)
        else:
            is_apart = is_bounded and value in _FAR and gap > span / 5 and count >= _HEAP
            is_sure = is_apart or (is_far and (is_bounded or value > 99_000))
        if is_sure or is_apart or (gap > span / 2 and value in _FAR):
            yield name, value, bool(is_sure) and not suggests(name, "price")
