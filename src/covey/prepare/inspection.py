"""What `covey inspect` shows of each column."""

from collections.abc import Collection
from typing import Any

from covey.prepare.column_choice import ColumnChoice
from covey.tables.table import Table
from covey.tables.titles import titles
from covey.text import say


def describe_columns(table: Table, choice: ColumnChoice, used: Collection[str]) -> list[dict[str, Any]]:
    """Plain data, ready for JSON. A column's `reason` explains its role, and `left_out` why it is not `used`."""
    short = titles(table.columns.values())
    return [
        {
            "name": name,
            "title": short[name],
            "role": column.role.value,
            "missing": column.missing,
            "distinct": table.frame.get_column(name).n_unique() - (column.missing > 0),
            "reason": str(column.why),
            "used": name in used,
            "left_out": None if name in used else say(f"left_out.{choice.left_out.get(name, 'noise')}"),
        }
        for name, column in table.columns.items()
    ]
