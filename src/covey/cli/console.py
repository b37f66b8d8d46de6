"""What all printed output shares. Users' text is never read as markup."""

from __future__ import annotations

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table as Grid

from covey.text import Decision, say
from covey.text.wording import shorten

_COUNTS = ("then", "now", "number", "rows", "share", "stability", "missing", "distinct")
_DOUBTS_SHOWN = 3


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
    most = _DOUBTS_SHOWN if briefly else None
    doubts = [decision for decision in decisions if decision.is_notice]
    console = open_console(stderr=True)
    for doubt in doubts[:most]:
        console.print(say("terminal.doubt", doubt=shorten(doubt.text, 1000)), style="yellow", soft_wrap=True)
    if most is not None and len(doubts) > most:
        console.print(say("terminal.more_doubts", count=len(doubts) - most), style="yellow")
