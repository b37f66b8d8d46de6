"""See through the way that answers were spread over columns, before any is measured."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from covey.tables.one_hot import merge_one_hot
from covey.tables.table import Table


def derive_columns(table: Table, treatments: Mapping[str, Hashable]) -> Table:
    """The table with its derived columns. Only columns that the options treat alike are taken together."""
    alike = defaultdict(list)
    for name in table.columns:
        alike[treatments.get(name)].append(name)
    for names in alike.values():
        table = merge_one_hot(table, names)
    return table
