"""Small tables, and what covey says of one that it has read."""

from covey.tables.read import load_table

HEADER = ["name", "weight", "visits"]
ROWS = [
    ("Ann", 1.5, 10),
    ("Bob", 2.25, 31),
    ("Cy", 30.0, 12),
    ("Di", 4.75, 43),
    ("Ed", 5.5, 24),
    ("Flo", 6.0, 15),
]
PLAIN = "".join(",".join(map(str, row)) + "\n" for row in [HEADER, *ROWS])
LINES = PLAIN.splitlines(keepends=True)


def column(cells, name="v", **options):
    table = load_table({"first": [0.5] * len(cells), name: cells}, **options)
    return table.frame.get_column(name).to_list(), table.columns[name], table


def said(table):
    return " ".join(decision.text for decision in table.decisions)


def doubts(table):
    return " ".join(decision.text for decision in table.decisions if decision.is_doubt)
