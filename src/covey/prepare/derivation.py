"""See through the way that answers were written into columns, before any is measured."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping

from covey.tables.schema.answers import fill_blanks, share_questions, split_choices
from covey.tables.schema.cycles import wrap_cycles
from covey.tables.schema.one_hot import merge_one_hot
from covey.tables.table import Table


def derive_columns(
    table: Table, treatments: Mapping[str, Hashable], whole: Collection[str] = (), as_flags: bool = False
) -> Table:
    """The table with its derived columns. One whose type the user gave stays as it is.

    Only columns that the options treat alike are merged, and none if they are wanted `as_flags`.
    Those that are wanted `whole` are not split.
    """
    names = [name for name, column in table.columns.items() if not column.is_asked]
    table = fill_blanks(table, names)
    table = split_choices(table, [name for name in names if name not in whole])
    if as_flags:
        return table
    alike = defaultdict(list)
    for name in names:
        alike[treatments.get(name)].append(name)
    for members in alike.values():
        table = merge_one_hot(table, members)
    return share_questions(wrap_cycles(table, names, whole), names)
