"""Give one column its role and its levels, once its values are read."""

import polars as pl

from covey.tables import names
from covey.tables.cells.levels import absent_then_present, answers, in_order, merge_spellings
from covey.tables.cells.numbers import (
    MISSING,
    are_among,
)
from covey.tables.cells.units import conversion
from covey.tables.cells.values import LOCAL_TIME, SAMPLE, ValueReader
from covey.tables.schema.missing_codes import without_codes
from covey.tables.schema.roles import number_role, word_role
from covey.tables.table import Column, Role, as_words, tally
from covey.text import Decision, Message, say

_STORED_LEVELS = 200


class ColumnReader(ValueReader):
    """Reads a column's values, and works out what they are for."""

    def read(self) -> tuple[pl.Series, Column]:
        """The typed values, and their description."""
        raw = self.sheet.frame.get_column(self.name)
        self.first = self.sheet.frame.width > 1 and self.sheet.frame.to_series().name == self.name
        self.hints = frozenset() if self.name in self.sheet.unnamed else names.hints(self.name)
        if self.first and self.sheet.unnamed == {self.name}:  # how pandas and R save row names
            self.hints = frozenset({"id"})
        cells = without_codes(raw, self.missing_codes)
        if self.value_labels:
            values = as_words(cells).replace(dict(self.value_labels))
        else:
            values = without_codes(self._typed(cells), self.missing_codes)
        if values.dtype == pl.String:
            values, role, reason = self._words(values, raw.dtype)
        elif values.dtype.is_temporal():
            role, reason = (
                (Role.DATE, "dates") if values.min() != values.max() else (Role.CONSTANT, "one_date")
            )
        elif not self.role:
            role, reason = number_role(values, self.hints, self.first)
            reason = "times_of_day" if raw.dtype == pl.Time and role is Role.NUMERIC else reason
        if self.role:
            role, reason = self.role, "asked"
        elif role != Role.ID and (why := self._why_row_names(values)):
            role, reason = Role.ID, why
        if role.is_category and values.dtype != pl.String:
            self.levels = self.levels or self._code_levels(values, role)
        if self.before and values.dtype.is_numeric():
            values = self._in_unit(values, self.before.unit)
        if values.dtype.is_temporal():
            self.unit = self.unit or LOCAL_TIME
        levels = tuple(self.levels) if role.is_category or values.dtype == pl.Enum else ()
        mark = self._expected_mark() or "."
        how = mark, self.day_first, self.unit, tuple(self.missing_codes)
        return values, Column(self.name, role, values.null_count(), reason, levels, *how)

    def _in_unit(self, values: pl.Series, old: str) -> pl.Series:
        """New values in a model's unit. Bare numbers may be in any, but a spreadsheet holds 58% as 0.58."""
        if way := conversion(self.unit, old):
            return values if way == (1, 0) else values * way[0] + way[1]
        fractions = (
            old == "%" and not self.unit and values.is_between(-1, 1).all() and values.cast(pl.Boolean).any()
        )
        if (self.unit and old) or fractions or self.unit == "%":
            now, then = (
                Message("unit.named" if unit else "unit.none", unit=unit) for unit in (self.unit, old)
            )
            self.decisions.append(Decision("doubt.other_unit", column=self.name, now=now, then=then))
        return values

    def _why_row_names(self, values: pl.Series) -> str:
        """Why a column names the rows, by where it stands and whatever its type."""
        sheet = self.sheet
        if self.name in sheet.labels:
            return "index"
        if self.first and sheet.unnamed == {self.name} and values.n_unique() == len(values):
            return "first_unnamed"
        if self.first and sheet.headerless and sheet.frame.width > 5 and values.dtype.is_integer():
            typical = (column.head(SAMPLE).cast(pl.Float64, strict=False).median() for column in sheet.frame)
            long = [isinstance(middle, float) and middle >= 1e5 for middle in typical]
            if long[0] and sum(long) == 1 and values.n_unique() >= 0.9 * len(values):
                return "first_long"
        return ""

    def _words(self, text: pl.Series, source: pl.DataType) -> tuple[pl.Series, Role, str]:
        """Words without their missing values, with one spelling for each level, and their role with its reason."""
        stripped = text.str.strip_chars()
        missing = are_among(stripped, MISSING)
        if missing.any():
            # Among two-letter codes, NA is North America or Namibia.
            codes = stripped.filter(~missing).str.contains("^[A-Z]{2,5}$")
            pairs = stripped.filter(~missing).str.len_bytes() == 2
            if "NA" in self.levels or (
                not self.levels and codes.all() and pairs.any() and "country" in self.hints
            ):
                missing &= stripped.ne_missing("NA")
            stripped = stripped.set(missing, None)
        if self.role in (Role.ID, Role.TEXT):
            return stripped, self.role, ""
        # Merging spellings is slow where there are many, and then hardly changes their number.
        if self.role is None and (distinct := stripped.n_unique()) > 2000:
            sample = stripped.drop_nulls().gather_every(stripped.count() // SAMPLE).to_list()
            role, reason = word_role(
                stripped, sample, distinct - stripped.has_nulls(), self.hints, self.first
            )
            if role in (Role.ID, Role.TEXT):
                return stripped, role, reason
        words, levels, merged = merge_spellings(stripped, self.levels)
        role, reason = word_role(words, levels[:SAMPLE], len(levels), self.hints, self.first)
        if isinstance(source, pl.Enum) and role != Role.CONSTANT and self.role in (None, Role.ORDINAL):
            role, reason = Role.ORDINAL, "ordered_category"
            order = [level.strip() for level in source.categories]
            self.levels, words, merged = self.levels or list(dict.fromkeys(order)), stripped, 0
        role = self.role or role
        if role in (Role.ID, Role.TEXT):
            return stripped, role, reason
        if merged:
            self.decisions.append(Decision("reading.spellings", column=self.name, count=merged))
        if role == Role.ORDINAL:
            return self._ranked(words, levels), role, reason
        self.levels = self.levels or (
            self._flag_levels(levels) if role == Role.ASYMMETRIC else levels[:_STORED_LEVELS]
        )
        return words, role, reason

    def _ranked(self, words: pl.Series, levels: list[str]) -> pl.Series:
        self.levels = self.levels or in_order(answers(levels)) or ()
        if not self.levels:
            self.levels = sorted(levels)
            self.decisions.append(
                Decision("doubt.alphabetical", "--types", column=self.name, levels=self.levels)
            )
        ranked = words.cast(pl.Enum(self.levels), strict=False)
        unknown = (ranked.is_null() & words.is_not_null()).to_numpy()
        self._doubt(words, unknown, "unranked_level")
        return ranked

    def _code_levels(self, values: pl.Series, role: Role) -> list[str]:
        if role == Role.ASYMMETRIC:
            return self._flag_levels(as_words(values.drop_nulls().unique().sort()).to_list())
        return as_words(tally(values)["level"].head(_STORED_LEVELS)).to_list()

    def _flag_levels(self, levels: list[str]) -> list[str]:
        """Absent, then present: by their meaning, or else the second of `levels` is present."""
        if len(levels) > 2:
            raise ValueError(say("unreadable.not_a_flag", column=self.name, count=len(levels)))
        return absent_then_present(levels) or levels
