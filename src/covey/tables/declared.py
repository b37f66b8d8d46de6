"""What a file says about a column besides its cells, as those of SPSS and of survey tools do."""

from dataclasses import dataclass

import polars as pl

from covey.tables.levels import answers, in_order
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

    def settled(self, values: pl.Series) -> "Declared":
        """As much as the values bear out. Labels stand in for codes only if each code has its own.

        SPSS calls a new column nominal until it is told otherwise, so that says little of a known scale.
        """
        if not (self.role or self.value_labels):
            return self
        labels, role = dict(self.value_labels), self.role
        seen = set(as_words(values.drop_nulls().unique())) - set(self.missing_codes)
        said = {code: label for code, label in labels.items() if code not in self.missing_codes}
        given = {code: label for code, label in said.items() if answers([label])}
        complete = seen <= said.keys() and len(set(said.values())) == len(said) and role is not Role.NUMERIC
        ordered = len(given) > 2 and in_order(list(given.values())) is not None
        if complete and (ordered or role is not Role.ORDINAL):
            role = Role.ORDINAL if ordered else None if len(given) == 2 else Role.NOMINAL
        elif role is Role.NOMINAL and (said or not 2 < len(seen) <= _MOST_LEVELS):
            role = None
        if complete and role is not Role.ORDINAL:  # "Don't know" is a category like any other
            given = said
        unanswered = tuple(code for code in said if code not in given)
        kept = tuple(given.items()) if complete else ()
        return Declared(self.label, role, kept, self.missing_codes + unanswered, self.purpose)

    @property
    def levels(self) -> list[str]:
        """Those of an ordinal column from low to high, which for a known scale need not be its codes' order."""
        labels = [label for _, label in self.value_labels]
        return (in_order(labels) or labels) if self.role is Role.ORDINAL else []
