"""What ``covey inspect`` prints."""

from __future__ import annotations

from typing import Any

from covey.cli.console import new_grid, open_console
from covey.text import say
from covey.text.wording import shorten, text_width


def show_inspection(found: dict[str, Any]) -> None:
    """Each column's role and use, and what was noticed."""
    console = open_console()
    size = say(
        "terminal.size", table=shorten(found["name"], 60), rows=found["rows"], columns=found["columns"]
    )
    console.print(size + "\n", style="bold")
    grid = new_grid("column", "role", "missing", "distinct", "used", "why")
    for column in found["columns"]:
        counts = f"{column['missing']:,}", f"{column['distinct']:,}"
        name = column["name"] if text_width(column["name"]) <= 28 else column["title"]
        name, why = shorten(name, 28), shorten(column["reason"], 200)
        used, style = (say("terminal.yes"), None) if column["used"] else (say("terminal.no"), "dim")
        grid.add_row(name, column["role"], *counts, used, why, style=style)
    console.print(grid, "")
    for finding in found["findings"]:
        option = f" [{finding['option']}]" if finding["option"] else ""
        console.print(
            shorten(f"{finding['step']}: {finding['text']}{option}", 2000),
            style="yellow" if finding["code"].startswith("doubt.") else None,
            soft_wrap=True,  # Rich breaks only at spaces, which Chinese lacks
        )
