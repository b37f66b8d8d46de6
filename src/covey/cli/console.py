"""What all printed output shares. Users' text is never read as markup."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from rich.console import Console
from rich.table import Table as Grid

from covey.text import Decision, say
from covey.text.wording import shorten

_COUNTS = ("then", "now", "number", "rows", "share", "stability", "missing", "distinct")
_SHOWN = 3  # doubts, and changes of each kind, so that a summary fits one screen


def open_console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def new_grid(*headings: str) -> Grid:
    grid = Grid(box=None, header_style="dim", pad_edge=False)
    for heading in headings:
        grid.add_column(
            say(f"heading.{heading}"), justify="right" if heading in _COUNTS else "left", overflow="fold"
        )
    return grid


def show_notices(decisions: Iterable[Decision], briefly: bool = False) -> None:
    """What a guess changed, and then what the user should check."""
    console, seen = open_console(stderr=True), Counter[str]()
    for notice in sorted((one for one in decisions if one.is_notice), key=lambda one: one.is_doubt):
        seen[kind := "doubt" if notice.is_doubt else notice.code] += 1
        if seen[kind] <= _SHOWN or not briefly:
            text = say(
                "terminal.doubt" if notice.is_doubt else "terminal.changed",
                notice=shorten(notice.notice, 1000),
            )
            console.print(text, style="yellow", soft_wrap=True)
    if briefly and (more := sum(max(0, count - _SHOWN) for count in seen.values())):
        console.print(say("terminal.more_notices", count=more), style="yellow")
