"""Read one column's cells as numbers, dates or words, and say what was doubtful on the way."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import polars as pl

from covey.tables.cells import dates, numbers
from covey.tables.cells.levels import in_order, open_end
from covey.tables.cells.numbers import AMBIGUOUS, MISSING, MISSING_NUMBER, NOTHING, are_among, tidy
from covey.tables.cells.units import conversion, is_money
from covey.tables.files.sheet import Sheet
from covey.tables.findings import Ambiguous, Finding, Unread
from covey.tables.names import flag, suggests
from covey.tables.table import Role, as_words, locate, present
from covey.text import Decision, InputError, Message, Question, Remedy, remedy, say

SAMPLE = 200
LOCAL_TIME = "local"  # the unit of a date column whose times are as the local clock shows them
_FEW_VALUES = 6
_PLAIN = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]*[1-9])?(e[-+]?[0-9]+)?")  # a level read as a number


@dataclass
class Parser:
    """Reads the column `name` of a sheet. Its fields are as in `Column`, and what is None is worked out.

    With `replays`, they are a model's. New rows may be saved in another way, so their cells still go first for the
    decimal mark and the order of a date. What the user gave, in `given`, goes before all.
    """

    sheet: Sheet
    name: str
    role: Role | None = None
    levels: Sequence[str] = ()
    decimal: str | None = None
    day_first: bool | None = None
    unit: str = ""
    multiples: bool | None = None
    size: float = 0.0
    missing_codes: Sequence[str] = ()
    value_labels: Sequence[tuple[str, str]] = ()
    replays: bool = False
    given: tuple[str | None, bool | None] = (None, None)  # the decimal mark, and whether the day is first
    decisions: list[Decision] = field(default_factory=list)

    def read(self) -> pl.Series:
        """Numbers, dates, Booleans, or words without padding. The word NA is left for the schema to judge."""
        cells, self.own_unit = without_codes(self.sheet.frame.get_column(self.name), self.missing_codes), ""
        values = as_words(cells).replace(dict(self.value_labels)) if self.value_labels else self._typed(cells)
        if values.dtype == pl.String:
            values = values.str.strip_chars()
            return values.set(are_among(values, MISSING) & ~values.is_in(["NA", "Na"]), None)  # Na is sodium
        if values.dtype.is_temporal():
            self.unit = self.own_unit or LOCAL_TIME
        elif self.replays or self.unit:
            return self._in_unit(values) if values.dtype.is_numeric() else values
        else:
            self.unit = self.own_unit
        return values

    def _typed(self, raw: pl.Series) -> pl.Series:
        dtype = raw.dtype
        if self.role in (Role.ID, Role.TEXT):
            return self._numbers(raw) if dtype.is_numeric() else as_words(raw)
        if self.levels and (
            self.role is Role.ORDINAL or dtype == pl.Boolean or not all(map(_PLAIN.fullmatch, self.levels))
        ):
            return as_words(raw)
        if dtype.is_numeric():
            return self._numbers(raw)
        if dtype == pl.Boolean:
            return raw.cast(pl.Int64) if self.role in (Role.NUMERIC, Role.ORDINAL) else raw
        if dtype in (pl.Date, pl.Datetime):
            return raw.dt.replace_time_zone(None) if dtype == pl.Datetime else raw
        if dtype in (pl.Duration, pl.Time):
            self.own_unit = "s"
            return self._numbers(raw.cast(pl.Duration("us")).to_physical() / 1e6)
        is_category = dtype in (pl.Categorical, pl.Enum) and self.role not in (Role.NUMERIC, Role.DATE)
        return raw.cast(pl.String) if is_category else self._parsed(raw.cast(pl.String))

    def _numbers(self, values: pl.Series) -> pl.Series:
        """Finite numbers, as integers if they are all whole, or the dates that they stand for."""
        if not values.dtype.is_integer():
            values = values if values.dtype == pl.Float64 else values.cast(pl.Float64)
            # Some programs write the largest float for "no data". NaN fails the comparison too.
            if not abs(float(values.sum())) + abs(cast(float, values.max() or 0)) < 1e300:
                size = np.abs(values.to_numpy())
                self._doubt(values, size >= 1e300, "infinite")
                values = values.set(pl.Series(~(size < 1e300)), None)
            values = as_integers(values)
        if self.role is Role.DATE or (
            self.role is None and suggests(self.name, "date") and not suggests(self.name, "measure")
        ):
            days = dates.dates_from_numbers(values)
            if self.role and not days.count():  # years
                days = dates.parse_dates(as_words(values), day_first=False)
            if days.null_count() == values.null_count():
                return dates.without_midnights(days)
            if self.role:
                raise InputError(say("unreadable.not_dates", column=self.name))
        return values

    def _parsed(self, text: pl.Series) -> pl.Series:
        """The numbers or dates that `text` spells, or else the text."""
        sample = text.gather_every(max(1, len(text) // SAMPLE)).drop_nulls().to_list()
        stored = self.sheet.stored.get(self.name, pl.Series(dtype=pl.Float64).clear(len(text)))
        numeric = (self.role and self.role.is_quantity) or self.levels or suggests(self.name, "measure")
        if not numeric and numbers.are_codes(text, sample, suggests(self.name, "id", "code", "phone")):
            return text
        if stored.count() == text.count():
            return self._numbers(stored)
        if (
            sample
            and self.role in (None, Role.DATE)
            and (iso := dates.iso_dates(text, sample[0])) is not None
        ):
            return dates.without_midnights(iso)
        plain = text.cast(pl.Int64, strict=False)
        if plain.null_count() > text.null_count():
            plain = text.cast(pl.Float64, strict=False)
        if self.role is Role.NOMINAL and not self.levels and _are_names(text, plain):
            return text
        if plain.null_count() == text.null_count() and (
            plain.dtype == pl.Int64 or self._mark(text, sample, stored) == "."
        ):
            return self._numbers(plain)
        return self._spelt(text, stored)

    def _spelt(self, text: pl.Series, stored: pl.Series) -> pl.Series:
        """The same for cells that are not all plain numbers. A sample says whether they are worth parsing."""
        filled = text.filter(~are_among(text, MISSING_NUMBER)).drop_nulls()
        sample = tidy(filled.gather_every(max(1, len(filled) // SAMPLE))).to_list()
        needed = {None: len(sample) / 2, Role.DATE: 0}.get(self.role, len(sample))
        dated = sum(map(dates.is_date, sample)) > needed
        # 3:45 is a time of day, unless a cell such as 25:10 shows that the column holds durations.
        compound = sum(map(numbers.is_compound, sample)) > len(sample) / 2 and self.role != Role.DATE
        if compound and dated and self.role != Role.NUMERIC and not stored.count():
            compound = tidy(filled).str.contains(r"^(2[4-9]|[3-9]\d|\d{3,}):|day|^-").any()
        dated, is_asked = dated and not compound, self.role in (Role.NUMERIC, Role.DATE)
        if not (dated or is_asked) and sum(map(numbers.starts_like_number, sample)) < len(sample) * 0.3:
            return text
        if self.role is None and self._counts_from_none(text, filled):
            return text
        cells, said = tidy(text), len(self.decisions)
        cells = cells.set(are_among(cells, MISSING_NUMBER), None)
        if dated:
            values = self._dates(cells)
        elif compound:
            values, self.own_unit = numbers.parse_compounds(cells)
        else:
            values = stored.fill_null(self._amounts(cells, self._mark(cells, sample, stored)))
            values = values.fill_null(cells.str.extract(r"(?i)^([-+]?inf(inity)?)$").cast(pl.Float64))
            values = self._with_open_ends(values, cells)
        stray = (values.is_null() & cells.is_not_null()).to_numpy()
        if is_asked and not values.count() and stray.sum() > self.replays:
            place, cell = self.sheet.place(row := int(stray.argmax())), cells[row]
            raise InputError(
                say("unreadable.wrong_type", column=self.name, role=self.role, place=place, cell=cell)
            )
        if stray.any() and not (is_asked or (self.unit and values.count())):
            self.decisions, found = self.decisions[:said], self.decisions
            if not self._are_strays(cells, stray, values):
                return text
            self.decisions = found
        if stray.any():
            self._doubt(text, stray, "not_a_date" if dated else "not_a_number", "", Unread.of(text, stray))
        return dates.without_midnights(values) if dated else self._numbers(values)

    def _counts_from_none(self, text: pl.Series, filled: pl.Series) -> bool:
        """Whether "None" is the level below 1, 2 and 3. Where other columns have it too, it is how blanks are saved."""
        if are_among(text, NOTHING).sum() < 3 or filled.n_unique() > _FEW_VALUES or (filled == "0").any():
            return False
        others = self.sheet.frame.drop(self.name).select(pl.col(pl.String))
        return not any(
            are_among(one, NOTHING).any() and one.cast(pl.Float64, strict=False).count() for one in others
        )

    def _with_open_ends(self, values: pl.Series, cells: pl.Series) -> pl.Series:
        """The values with those of cells such as "16 or older". Among a few numbers, such a cell is a level."""
        odd = cells.filter(values.is_null()).drop_nulls().unique().sort()
        if not 0 < len(odd) <= SAMPLE or (self.role is not Role.NUMERIC and values.n_unique() <= _FEW_VALUES):
            return values
        ends = {cell: end for cell in odd if (end := open_end(cell, self.decimal or ".")) is not None}
        if ends:
            about = {"cells": list(ends), "count": cells.is_in(list(ends)).sum()}
            note: Finding = Finding("changed.open_ends", "--missing", column=self.name, **about)
            self.decisions.append(note.remedied(remedy("accept.codes", missing={self.name: list(ends)})))
        return values.fill_null(cells.replace_strict(ends, default=None, return_dtype=pl.Float64))

    def _amounts(self, cells: pl.Series, mark: str) -> pl.Series:
        """The numbers that the cells spell, in one unit. No rate of exchange is assumed."""
        if self.multiples is None and self.unit and not is_money(self.unit):
            self.multiples = False
        elif self.multiples is None and self.replays:
            cells, self.multiples = numbers.near_size(cells, mark, self.size or np.inf), True
        elif self.multiples is None:
            self.multiples = numbers.are_multiples(cells.unique(), mark)
        found, units = numbers.parse_numbers(cells, mark, bool(self.multiples))
        values, unit = numbers.in_one_unit(found, units, self.unit)
        others = [one for one in units.drop_nulls().unique().sort() if conversion(one, unit) != (1, 0)]
        money = [one for one in others if is_money(one)]
        as_text = remedy("remedy.as_text", types={self.name: "text"})
        if money and is_money(unit) and not (self.role and self.role.is_category):
            where = locate(cells, units.is_in(money).fill_null(False).to_numpy(), self.sheet.place)
            raise Question(say("unreadable.currencies", column=self.name, unit=unit, where=where), as_text)
        if (count := values.ne(found).sum()) and others:
            about = {"units": others, "unit": unit, "count": count}
            undo = flag("--types", self.name, "text")
            note: Finding = Finding("changed.converted", undo, column=self.name, **about)
            self.decisions.append(note.remedied(as_text))
        self.own_unit = unit
        return values

    def _in_unit(self, values: pl.Series) -> pl.Series:
        """New values in a model's unit. Bare numbers may be in any, but a spreadsheet holds 58% as 0.58."""
        own, unit = self.own_unit, self.unit
        if way := conversion(own, unit):
            return values if way == (1, 0) else values * way[0] + way[1]
        fractions = (
            unit == "%" and not own and values.is_between(-1, 1).all() and values.cast(pl.Boolean).any()
        )
        if (own and unit) or fractions or own == "%":
            now, then = (Message("unit.named" if one else "unit.none", unit=one) for one in (own, unit))
            self.decisions.append(Finding("doubt.other_unit", column=self.name, now=now, then=then))
        return values

    def _are_strays(self, cells: pl.Series, stray: np.ndarray, values: pl.Series) -> bool:
        """Whether the cells that did not parse are strays, and not a sign that the column is words."""
        if (self.role and self.role.is_category) or suggests(self.name, "id", "code", "thing", "number"):
            return False
        n_stray, n_read, odd = int(stray.sum()), values.count(), cells.filter(stray).unique()
        few_levels = values.n_unique() + len(odd) <= min(12, len(cells) / 2 + 2)
        if few_levels and (in_order(cells.drop_nulls().unique().to_list()) or n_stray > max(1, n_read / 10)):
            return False
        other_units = self.own_unit and values.dtype.is_numeric() and odd.str.contains(r"^\d").all()
        placeholders = len(odd) <= 3 and values.n_unique() > 5 and not other_units
        if n_read >= 2 and (n_stray <= max(1, n_read / 5) or placeholders):
            return True
        if n_read >= n_stray:
            self._doubt(cells, stray, "read_as_words")
        return False

    def _mark(self, cells: pl.Series, sample: list[str], stored: pl.Series) -> str:
        """The decimal mark: from the column's text if it tells, or else from the rest of the table."""
        if stored.count():
            cells, sample = cells.set(stored.is_not_null(), None), []
        told = self.sheet.decimal or self.decimal
        mark = self.given[0] or (None if self.replays else self.decimal) or numbers.decimal_mark(sample[::10])
        if mark is None:
            either = cells.str.contains(rf"^\D*{AMBIGUOUS}\D*$").fill_null(False)
            mark = numbers.decimal_mark(cells.filter(~either & cells.str.contains("[.,]")).head(SAMPLE))
            mark = mark or (self._guess_mark(cells, either, told) if either.any() else told)
        self.decimal = mark
        return mark or self.sheet.usual_decimal or "."

    def _guess_mark(self, cells: pl.Series, either: pl.Series, told: str | None) -> str:
        """The mark of a column in which every number with one, such as 1,234, can be read in two ways."""
        written, other = ",." if "," in cells.filter(either)[0] else ".,"
        # Whole numbers among them suggest thousands: decimals would not all have three places or none.
        whole = present(cells.filter(~either).str.extract(r"^\D*([1-9]\d*)\D*$").cast(pl.Float64))
        mark = told or self.sheet.usual_decimal or (other if len(whole) else written)
        if self.replays:
            return mark
        if (open_point := written == "." and 0 < whole.max(initial=0) < 1000) and not told:
            front = cells.filter(either).str.extract(r"(\d+)").cast(pl.Float64).to_numpy()
            padded = cells.filter(either).str.contains(r"0\D*$").any()
            mark = (
                other if whole.max() >= min(10 * np.median(front) + 10, 100 if padded else np.inf) else mark
            )
        if open_point or not (told or written == self.sheet.usual_decimal):
            code = "marks_decimals" if mark == written else "marks_thousands"
            fact = Ambiguous(thousands="" if mark == written else written)
            decimal = other if mark == written else written
            other_way = remedy(Message("remedy.decimal", mark=decimal), decimal=decimal)
            self._doubt(cells, either.to_numpy(), code, "--decimal", fact, other_way, mark=written)
        return mark

    def _dates(self, cells: pl.Series) -> pl.Series:
        distinct, before = cells.drop_nulls().unique(), self.day_first
        utc = self.unit != LOCAL_TIME if self.replays else dates.spans_zones(distinct)
        self.own_unit = "UTC" if utc else LOCAL_TIME
        self.day_first = self.given[1] if self.replays or self.given[1] is not None else before
        read = dates.parse_dates(distinct, bool(self.day_first), utc)
        open_order = self.day_first is None and distinct.str.contains(r"(^| )\d\d?[-/.]\d\d?[-/.]").any()
        if open_order and not read.equals(swapped := dates.parse_dates(distinct, True, utc)):
            self.day_first = before if swapped.count() == read.count() else swapped.count() > read.count()
            if self.day_first is None:
                # Whether each reading gives only the first days of months.
                firsts = [len(distinct) > 1 and one.dt.day().max() == 1 for one in (read, swapped)]
                self.day_first = not firsts[0] if any(firsts) else "." in distinct[0][:6]
                either = cells.is_in(distinct.filter(read.ne_missing(swapped)).implode()).fill_null(False)
                code, undo = (
                    ("day_first", "--month-first") if self.day_first else ("month_first", "--day-first")
                )
                label = "remedy.month_first" if self.day_first else "remedy.day_first"
                other_way = remedy(label, day_first=not self.day_first)
                self._doubt(cells, either.to_numpy(), code, undo, Ambiguous(), other_way)
            read = swapped if self.day_first else read
        if suggests(self.name, "birth"):  # 1/2/45 is not in the future
            read = read.dt.offset_by("-100y").zip_with(read.dt.year().fill_null(0) >= 2030, read)
        return cells.replace_strict(distinct, read, default=None)

    def _doubt(
        self,
        cells: pl.Series,
        rows: np.ndarray,
        code: str,
        option: str = "",
        fact: Any = None,
        *remedies: Remedy,
        **fields: str,
    ) -> None:
        if rows.any():
            about: dict[str, Any] = {"column": self.name, "where": locate(cells, rows, self.sheet.place)}
            doubt: Finding = Finding(f"doubt.{code}", option, fact, **about, **fields)
            self.decisions.append(doubt.remedied(*remedies))


def without_codes(values: pl.Series, codes: Sequence[str]) -> pl.Series:
    """The values, with a null for each code. Numbers match by value, and words in any case."""
    if not codes or values.dtype.is_temporal():
        return values
    numeric = pl.Series(codes).cast(pl.Float64, strict=False).drop_nulls().implode()
    if values.dtype.is_numeric():
        found = values.cast(pl.Float64).is_in(numeric)
    else:
        words = values.cast(pl.String).str.strip_chars().str.to_lowercase()
        found = words.is_in([code.lower() for code in codes])
        found |= words.cast(pl.Float64, strict=False).is_in(numeric)
    return pl.select(pl.when(~found.fill_null(False)).then(values).alias(values.name)).to_series()


def as_integers(values: pl.Series) -> pl.Series:
    """Floats as integers, if they are all whole."""
    if (values.first() or 0) % 1:  # type: ignore[operator]
        return values
    x = present(values)
    return values.cast(pl.Int64) if (x == np.rint(x)).all() and np.abs(x).max(initial=0) < 2**53 else values


def _are_names(text: pl.Series, plain: pl.Series) -> bool:
    """Whether a category's cells would lose something as `plain` numbers, as 2b beside 2 or 1.10 beside 1.1 would."""
    words = text.filter(plain.is_null()).drop_nulls().str.strip_chars()
    words = words.filter(~are_among(words, MISSING_NUMBER) & words.cast(pl.Float64, strict=False).is_null())
    fractions = plain % 1 != 0
    return len(words) > 0 or plain.filter(fractions).n_unique() < text.filter(fractions).n_unique()
