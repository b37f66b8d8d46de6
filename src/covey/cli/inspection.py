"""What ``covey inspect`` prints."""

from covey.analysis.codebook import Schema
from covey.cli.console import new_grid, open_console
from covey.text import in_own_language, say
from covey.text.wording import shorten, text_width


@in_own_language
def show_inspection(schema: Schema) -> None:
    """Each column's role and use, and what was noticed."""
    console, found = open_console(), schema.to_dict()
    size = say("terminal.size", table=shorten(found["name"], 60), rows=schema.rows, columns=schema.columns)
    console.print(size + "\n", style="bold")
    grid = new_grid("column", "role", "missing", "distinct", "used", "why")
    for column in found["columns"]:
        counts = f"{column['missing']:,}", f"{column['distinct']:,}"
        name = column["name"] if text_width(column["name"]) <= 28 else column["title"]
        used, style = (say("terminal.yes"), None) if column["used"] else (say("terminal.no"), "dim")
        why = shorten(schema.why(column["name"]), 200)
        grid.add_row(shorten(name, 28), column["role"], *counts, used, why, style=style)
    console.print(grid, "")
    for decision in schema.decisions:
        # Rich breaks only at spaces, which Chinese lacks.
        text = shorten(f"{decision.step}: {decision.notice}", 2000)
        console.print(text, style="yellow" if decision.is_notice else None, soft_wrap=True)
