"""What a file says about a column besides its cells, as those of SPSS and of survey tools do."""

from dataclasses import dataclass

import polars as pl

from covey.tables.cells.levels import answers, in_order
from covey.tables.schema.missing_codes import outside_the_run
from covey.tables.table import Role, as_words

_MOST_LEVELS = 30


@dataclass(frozen=True)
class Declared:
    """Its `label`, its `role`, the `value_labels` of its codes in their order, and its `missing_codes`.

    `purpose` is as in `Column`.
    """

    label: str = ""
    role: Role | None = None
    value_labels: tuple[tuple[str, str], ...] = ()
    missing_codes: tuple[str, ...] = ()
    purpose: str = ""

    def settled(self, values: pl.Series, guess: bool) -> "Declared":
        """As much as the values bear out. Labels stand in for codes only if each code has its own.

        SPSS calls a new column nominal until it is told otherwise, so that says little of a known scale.
        With `guess`, a code such as 9 for "Don't know" is missing though the file does not declare it so.
        """
        if not (self.role or self.value_labels):
            return self
        seen, role = set(as_words(values.drop_nulls().unique())) - set(self.missing_codes), self.role
        said = {code: label for code, label in self.value_labels if code not in self.missing_codes}
        complete = seen <= said.keys() and len(set(said.values())) == len(said) and role is not Role.NUMERIC
        answered = set(answers(list(said.values())))
        silent = {code for code, label in said.items() if label not in answered}
        outside = outside_the_run(said.keys() | seen)
        steps = [label for code, label in said.items() if code not in silent | outside]
        if complete and len(steps) > 2 and in_order(steps):
            role = Role.ORDINAL
        elif complete and role is not Role.ORDINAL:
            role = None if len(said.keys() - (silent & outside)) == 2 else Role.NOMINAL
        elif role is Role.NOMINAL and (said or not 2 < len(seen) <= _MOST_LEVELS):
            role = None
        # Among categories, 3 for "Unknown" and 9 for "Other" are categories like the rest.
        unanswered = silent | outside if role is Role.ORDINAL else silent & outside if complete else silent
        missing = (*self.missing_codes, *sorted(unanswered if guess else ()))
        kept = tuple(pair for pair in said.items() if complete and pair[0] not in missing)
        return Declared(self.label, role, kept, missing, self.purpose)

    @property
    def levels(self) -> list[str]:
        """Those of an ordinal column from low to high, which for a known scale need not be its codes' order."""
        labels = [label for _, label in self.value_labels]
        return (in_order(labels) or labels) if self.role is Role.ORDINAL else []
