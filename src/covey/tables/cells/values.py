"""Read one column's cells as numbers, dates or words, and say what was doubtful on the way."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import polars as pl

from covey.tables.cells.dates import (
    dates_from_numbers,
    is_date,
    iso_dates,
    parse_dates,
    spans_zones,
    without_midnights,
)
from covey.tables.cells.levels import in_order, open_end
from covey.tables.cells.numbers import (
    AMBIGUOUS,
    MISSING_NUMBER,
    are_among,
    are_codes,
    decimal_mark,
    in_one_unit,
    is_compound,
    parse_compounds,
    parse_numbers,
    starts_like_number,
    tidy,
)
from covey.tables.cells.units import conversion, is_money
from covey.tables.files.sheet import Sheet
from covey.tables.schema.roles import present
from covey.tables.table import Column, Role, as_words
from covey.text import Decision, Message, say

SAMPLE = 200
_FEW_VALUES = 6
LOCAL_TIME = "local"  # the unit of a date column whose times are as the local clock shows them
_PLAIN = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]*[1-9])?(e[-+]?[0-9]+)?")  # a level read as a number


@dataclass
class ValueReader:
    """Reads the values in the column `name` of a sheet. What is None is worked out from the cells.

    Where they leave the decimal mark or the order of a date open, it is the same as `before`.
    """

    sheet: Sheet
    name: str
    role: Role | None = None
    levels: Sequence[str] = ()
    decimal: str | None = None
    day_first: bool | None = None
    before: Column | None = None
    missing_codes: Sequence[str] = ()
    value_labels: Sequence[tuple[str, str]] = ()
    unit: str = ""
    converted: Sequence[str] = ()
    decisions: list[Decision] = field(default_factory=list)

    hints: frozenset[str] = frozenset()  # what its name says of it

    def _typed(self, raw: pl.Series) -> pl.Series:
        """The column as numbers, dates, Booleans or strings."""
        dtype = raw.dtype
        if self.role in (Role.ID, Role.TEXT):
            return self._numbers(raw) if dtype.is_numeric() else as_words(raw)
        if self.levels and (
            self.role == Role.ORDINAL or dtype == pl.Boolean or not all(map(_PLAIN.fullmatch, self.levels))
        ):
            return as_words(raw)
        if dtype == pl.Boolean:
            return raw.cast(pl.Int64) if self.role in (Role.NUMERIC, Role.ORDINAL) else raw
        if dtype in (pl.Date, pl.Datetime):
            return raw.dt.replace_time_zone(None) if dtype == pl.Datetime else raw
        if dtype in (pl.Duration, pl.Time):
            self.unit = "s"
            return self._numbers(raw.cast(pl.Duration("us")).to_physical() / 1e6)
        if dtype.is_numeric():
            return self._numbers(raw)
        text = raw.cast(pl.String)
        if dtype in (pl.Categorical, pl.Enum) and self.role not in (Role.NUMERIC, Role.DATE):
            return text
        return self._parsed(text)

    def _numbers(self, values: pl.Series) -> pl.Series:
        """Finite numbers, as integers if they are all whole, or the dates that they stand for."""
        if not values.dtype.is_integer():
            values = values.cast(pl.Float64)
            # Some programs write the largest float for "no data". NaN fails the comparison too.
            if not abs(float(values.sum())) + abs(cast(float, values.max() or 0)) < 1e300:
                size = np.abs(values.to_numpy())
                self._doubt(values, size >= 1e300, "infinite")
                values = values.set(pl.Series(~(size < 1e300)), None)
            if _are_whole(values.head(32)) and _are_whole(values):
                values = values.cast(pl.Int64)
        if self.role == Role.DATE or (self.role is None and self.hints & {"date", "measure"} == {"date"}):
            dates = dates_from_numbers(values)
            if self.role and not dates.count():  # years
                dates = parse_dates(as_words(values), day_first=False)
            if dates.null_count() == values.null_count():
                return without_midnights(dates)
            if self.role:
                raise ValueError(say("unreadable.not_dates", column=self.name))
        return values

    def _parsed(self, text: pl.Series) -> pl.Series:
        """The numbers or dates that `text` spells, or else the text."""
        numeric = (
            self.role in (Role.NUMERIC, Role.ORDINAL, Role.DATE) or "measure" in self.hints or self.levels
        )
        sample = text.gather_every(max(1, len(text) // SAMPLE)).to_list()
        sample = [cell for cell in sample if cell is not None]
        stored = self.sheet.stored.get(
            self.name, pl.Series(dtype=pl.Float64).extend_constant(None, len(text))
        )
        if not numeric and are_codes(text, sample, named=bool(self.hints & {"id", "code", "phone"})):
            return text
        if stored.count() == text.count():
            return self._numbers(stored)
        if self.role is Role.DATE and sample and (dates := iso_dates(text, sample[0])) is not None:
            return without_midnights(dates)
        plain = text.cast(pl.Int64, strict=False)
        if plain.null_count() > text.null_count():
            plain = text.cast(pl.Float64, strict=False)
        if plain.null_count() == text.null_count() and (
            plain.dtype == pl.Int64 or self._mark(text, sample, stored) == "."
        ):
            return self._numbers(plain)
        # A sample says whether the whole column is worth parsing.
        filled = text.filter(~are_among(text, MISSING_NUMBER)).drop_nulls()
        sample = tidy(filled.gather_every(max(1, len(filled) // SAMPLE))).to_list()
        needed = {None: len(sample) / 2, Role.DATE: 0}.get(self.role, len(sample))
        dated = sum(map(is_date, sample)) > needed
        # 3:45 is a time of day, unless a cell such as 25:10 shows that the column holds durations.
        compound = sum(map(is_compound, sample)) > len(sample) / 2 and self.role != Role.DATE
        if compound and dated and self.role != Role.NUMERIC and not stored.count():
            compound = tidy(filled).str.contains(r"^(2[4-9]|[3-9]\d|\d{3,}):|day|^-").any()
        dated = dated and not compound
        numbers = sum(map(starts_like_number, sample))
        if not dated and self.role not in (Role.NUMERIC, Role.DATE) and numbers < len(sample) * 0.3:
            return text

        cells = tidy(text)
        cells = cells.set(are_among(cells, MISSING_NUMBER), None)
        if dated:
            values = self._dates(cells)
        elif compound:
            values, self.unit = parse_compounds(cells)
        else:
            values = stored.fill_null(self._amounts(cells, self._mark(cells, sample, stored)))
            values = values.fill_null(cells.str.extract(r"(?i)^([-+]?inf(inity)?)$").cast(pl.Float64))
            values = self._with_open_ends(values, cells)
        stray = (values.is_null() & cells.is_not_null()).to_numpy()
        if not self._accepts(cells, stray, values):
            self.unit = ""
            return text
        if self.converted:
            self.decisions.append(
                Decision("reading.converted", column=self.name, units=self.converted, unit=self.unit)
            )
        self._doubt(text, stray, "not_a_date" if dated else "not_a_number")
        return without_midnights(values) if dated else self._numbers(values)

    def _with_open_ends(self, values: pl.Series, cells: pl.Series) -> pl.Series:
        """The values with those of cells such as "16 or older". Among a few numbers, such a cell is a level."""
        odd = cells.filter(values.is_null()).drop_nulls().unique().sort()
        if not 0 < len(odd) <= SAMPLE or (self.role is not Role.NUMERIC and values.n_unique() <= _FEW_VALUES):
            return values
        ends = {cell: end for cell in odd if (end := open_end(cell, self.decimal or ".")) is not None}
        if not ends:
            return values
        self.decisions.append(Decision("reading.open_ends", "--missing", column=self.name, cells=list(ends)))
        return values.fill_null(cells.replace_strict(ends, default=None, return_dtype=pl.Float64))

    def _amounts(self, cells: pl.Series, mark: str) -> pl.Series:
        """The numbers that the cells spell, in one unit. No rate of exchange is assumed."""
        found, units = parse_numbers(cells, mark)
        values, self.unit = in_one_unit(found, units)
        others = [unit for unit in units.drop_nulls().unique().sort() if unit != self.unit]
        money = [unit for unit in others if is_money(unit) and not conversion(unit, self.unit)]
        if money and is_money(self.unit) and not (self.role and self.role.is_category):
            where = self._where(cells, units.is_in(money).fill_null(False).to_numpy())
            raise ValueError(say("unreadable.currencies", column=self.name, unit=self.unit, where=where))
        self.converted = [unit for unit in others if conversion(unit, self.unit) not in (None, (1, 0))]
        return values

    def _accepts(self, cells: pl.Series, stray: np.ndarray, values: pl.Series) -> bool:
        """Whether the cells that did not parse are strays, and not a sign that the column is words."""
        n_stray, n_read = int(stray.sum()), values.count()
        if (
            n_stray == 0
            or self.role in (Role.NUMERIC, Role.DATE)
            or (self.before and self.before.unit and n_read)
        ):
            if n_stray and not n_read and (self.before is None or n_stray > 1):
                row = int(stray.argmax())
                raise ValueError(
                    say(
                        "unreadable.wrong_type",
                        column=self.name,
                        role=self.role,
                        place=self.sheet.place(row),
                        cell=cells[row],
                    )
                )
            return True
        if (self.role and self.role.is_category) or self.hints & {"id", "code"}:
            return False
        odd = cells.filter(stray).unique()
        few_levels = values.n_unique() + len(odd) <= min(12, len(cells) / 2 + 2)
        if few_levels and (in_order(cells.drop_nulls().unique().to_list()) or n_stray > max(1, n_read / 10)):
            return False
        placeholders = (
            len(odd) <= 3
            and values.n_unique() > 5
            and not (self.unit and values.dtype.is_numeric() and odd.str.contains(r"^\d").all())
        )
        if n_read >= 2 and (n_stray <= max(1, n_read / 5) or placeholders):
            return True
        if n_read >= n_stray:
            self._doubt(cells, stray, "read_as_words")
        return False

    def _mark(self, cells: pl.Series, sample: list[str], stored: pl.Series) -> str:
        """The decimal mark: from the column's text if it tells, or else from the rest of the table."""
        if stored.count():
            cells, sample = cells.set(stored.is_not_null(), None), []
        self.decimal = self.decimal or decimal_mark(sample[::10])
        if self.decimal is None:
            either = cells.str.contains(rf"^\D*{AMBIGUOUS}\D*$").fill_null(False)
            self.decimal = decimal_mark(cells.filter(~either & cells.str.contains("[.,]")).head(SAMPLE))
        if self.decimal is None:
            self.decimal = self._guess_mark(cells, either) if either.any() else self._expected_mark()
        return self.decimal or "."

    def _expected_mark(self) -> str | None:
        return (
            self.decimal
            or self.sheet.decimal
            or (self.before and self.before.decimal)
            or self.sheet.usual_decimal
        )

    def _guess_mark(self, cells: pl.Series, either: pl.Series) -> str:
        """The mark of a column in which every number with one, such as 1,234, can be read in two ways."""
        written, other = ",." if "," in cells.filter(either)[0] else ".,"
        # Whole numbers among them suggest thousands: decimals would not all have three places or none.
        whole = (
            cells.filter(~either).str.extract(r"^\D*([1-9]\d*)\D*$").cast(pl.Float64).drop_nulls().to_numpy()
        )
        told = self.sheet.decimal or (self.before and self.before.decimal)
        mark = told or self.sheet.usual_decimal or (other if len(whole) else written)
        open_point = written == "." and 0 < whole.max(initial=0) < 1000
        if open_point and not self.before:
            front = cells.filter(either).str.extract(r"(\d+)").cast(pl.Float64).to_numpy()
            padded = cells.filter(either).str.contains(r"0\D*$").any()
            if whole.max() >= min(10 * np.median(front) + 10, 100 if padded else np.inf) and not told:
                mark = other
        if not self.before and (open_point or not (told or written == self.sheet.usual_decimal)):
            code = "marks_decimals" if mark == written else "marks_thousands"
            self._doubt(cells, either.to_numpy(), code, "--decimal", mark=written)
        return mark

    def _dates(self, cells: pl.Series) -> pl.Series:
        distinct = cells.drop_nulls().unique()
        utc = self.before.unit != LOCAL_TIME if self.before else spans_zones(distinct)
        self.unit = "UTC" if utc else LOCAL_TIME
        dates = parse_dates(distinct, bool(self.day_first), utc)
        open_order = self.day_first is None and distinct.str.contains(r"(^| )\d\d?[-/.]\d\d?[-/.]").any()
        if open_order and not dates.equals(swapped := parse_dates(distinct, True, utc)):
            tie = swapped.count() == dates.count()
            self.day_first = "." in distinct[0][:6] if tie else swapped.count() > dates.count()
            if tie and self.before and self.before.day_first is not None:
                self.day_first, tie = self.before.day_first, False
            monthly = [order for order, read in ((False, dates), (True, swapped)) if read.dt.day().max() == 1]
            if tie and monthly and len(distinct) > 1:  # each is dated the first
                self.day_first = monthly[0]
            if tie:
                either = cells.is_in(distinct.filter(dates.ne_missing(swapped)).implode()).fill_null(False)
                code = "day_first" if self.day_first else "month_first"
                self._doubt(
                    cells, either.to_numpy(), code, "--month-first" if self.day_first else "--day-first"
                )
            dates = swapped if self.day_first else dates
        if "birth" in self.hints:  # 1/2/45 is not in the future
            dates = dates.dt.offset_by("-100y").zip_with(dates.dt.year().fill_null(0) >= 2030, dates)
        return cells.replace_strict(distinct, dates, default=None)

    def _doubt(
        self, cells: pl.Series, rows: np.ndarray, code: str, option: str = "", **fields: object
    ) -> None:
        if rows.any():
            where = self._where(cells, rows)
            self.decisions.append(Decision(f"doubt.{code}", option, column=self.name, where=where, **fields))

    def _where(self, cells: pl.Series, rows: np.ndarray) -> Message:
        row, more = int(rows.argmax()), int(rows.sum()) - 1
        return Message(
            "place.cells" if more else "place.cell", place=self.sheet.place(row), cell=cells[row], more=more
        )


def _are_whole(values: pl.Series) -> bool:
    x = present(values)
    return bool((x == np.rint(x)).all() and np.abs(x).max(initial=0) < 2**53)
