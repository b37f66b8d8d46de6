"""What `covey inspect` shows: how a table was read and would be prepared, before any fit."""

from typing import Any

from covey.prepare.column_choice import choose_columns
from covey.prepare.outliers import find_outliers
from covey.prepare.preparation import fit_preparation
from covey.tables.table import Table


def inspect_table(table: Table, *, scale: str = "auto", **options: Any) -> dict[str, Any]:
    """Plain data, ready for JSON. The options are those of `fit_preparation`.

    A column's `reason` explains its role, and `left_out` says why it is not used, or is None.

    >>> from covey.tables.read import load_table
    >>> inspect_table(load_table({"id": [7, 8, 9], "size": [1.5, 2.0, None]}))["columns"][0]
    {'name': 'id', 'role': 'id', 'missing': 0, 'distinct': 3, 'reason': 'its name says so', 'used': False,
     'left_out': 'an id'}
    """
    choice = choose_columns(table, **options)
    findings = list(table.decisions)
    if choice.weights:
        preparation, decisions = fit_preparation(table, scale=scale, **options)
        findings += [*decisions, find_outliers(preparation.transform(table))[1]]
    described = [
        {
            "name": name,
            "role": column.role.value,
            "missing": column.missing,
            "distinct": table.frame.get_column(name).n_unique() - (column.missing > 0),
            "reason": str(column.why),
            "used": name in choice.weights,
            "left_out": choice.left_out.get(name),
        }
        for name, column in table.columns.items()
    ]
    return {
        "name": table.name,
        "rows": table.n_rows,
        "columns": described,
        "findings": [finding.to_dict() for finding in findings],
    }
