"""The one policy. What a detector proposes is applied and said, or only suggested, by the evidence for it.

What the user or the file declares is in the columns already, and no guess overrules it.
"""

from collections.abc import Iterable
from dataclasses import replace

from covey.tables.schema.apply import apply
from covey.tables.schema.blanks import find_pivot, find_ticks
from covey.tables.schema.bookkeeping import find_bookkeeping
from covey.tables.schema.choices import find_choices, find_questions
from covey.tables.schema.codes import find_codes
from covey.tables.schema.cycles import find_cycles
from covey.tables.schema.one_hot import find_one_hot
from covey.tables.schema.proposal import Detector, Support
from covey.tables.schema.use import Uses, find_unusable, use_decisions, with_uses
from covey.tables.table import Column, Table
from covey.text import Decision, remedy

BLANKS: tuple[Detector, ...] = (find_ticks, find_pivot)
FORMS: tuple[Detector, ...] = (find_choices, find_one_hot, find_cycles, find_questions)


def decide(table: Table, detectors: Iterable[Detector], aspect: str = "role") -> Table:
    """Hear each detector in turn, on the columns in which the user has not fixed that `aspect`."""
    for detector in detectors:
        for kind, evidence, columns, option, fields, options in detector(table, _open(table, aspect)):
            if evidence is Support.PLAUSIBLE:
                code, label = f"doubt.{kind}", f"accept.{kind}"
            else:
                code = f"changed.{kind}" if evidence is Support.DECISIVE else f"reading.{kind}"
                table, label = apply(table, columns), "remedy.as_written"
            touched = (name for by_column in options.values() for name in by_column)
            decision = Decision(code, option, **fields).about(touched, remedy(label, **options))
            table = table.with_columns((), decision)
    return table


def without_codes(table: Table) -> Table:
    """The table as it is read for any purpose: with the codes for a missing value that are beyond doubt."""
    return decide(table, [find_codes], "missing")


def choose_variables(table: Table, uses: Uses | None = None, detectors: Iterable[Detector] = ()) -> Table:
    """The table with the columns that the `detectors` derive, and with a use for each column.

    >>> from covey.tables.read import load_table
    >>> choose_variables(load_table({"id": ["a1", "a2", "a3"], "size": [1.5, 2.0, 3.0]})).used
    ['size']
    """
    uses, written = uses or Uses(), table.columns
    table = _held_back(with_uses(table, uses))
    table = decide(table, detectors)
    if any(column.rule and column is not written.get(name) for name, column in table.columns.items()):
        by_name = uses if hasattr(uses.weights, "items") else uses._replace(weights=None)
        table = _held_back(with_uses(table, by_name))  # the options may name the new columns
    table = _leaving_out(table, find_unusable(table))
    return table.with_columns((), *use_decisions(table))


def _held_back(table: Table) -> Table:
    columns = [one for one in _open(table, "use") if one.role.is_usable and not one.left_out]
    found = find_bookkeeping(table, columns)
    return _leaving_out(table, {one.name: found[one.name] for one in columns if one.name in found})


def _leaving_out(table: Table, reasons: dict[str, str]) -> Table:
    return table.with_columns(replace(table.columns[name], left_out=why) for name, why in reasons.items())


def _open(table: Table, aspect: str) -> list[Column]:
    return [one for one in table.columns.values() if aspect not in one.fixed and one.left_out != "source"]
