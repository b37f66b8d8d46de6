"""What the commands print. Users' text passes through `shorten` and is never read as markup."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from covey.tables.table import Table
from covey.text import Decision, in_own_language, say
from covey.text.wording import percent, shorten, text_width

if TYPE_CHECKING:
    from covey.analysis.model import Labelled
    from covey.analysis.model.drift import Drift
    from covey.analysis.result import Result

_CLUSTERS_SHOWN, _DOUBTS_SHOWN = 10, 3  # so that the summary fits one screen
_MEMBERS_SHOWN, _DRIFTING_ROWS = 60, 20
_COUNTS = ("then", "now", "number", "rows", "share", "stability", "missing", "distinct")
_VERDICT_STYLES = {"clear": "bold green", "weak": "bold yellow", "none": "bold"}


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def _grid(*headings: str) -> Grid:
    grid = Grid(box=None, header_style="dim", pad_edge=False)
    for heading in headings:
        grid.add_column(
            say(f"heading.{heading}"), justify="right" if heading in _COUNTS else "left", overflow="fold"
        )
    return grid


def show_compiling() -> None:
    """Why this run takes longer."""
    _console(stderr=True).print(say("terminal.compiling"), style="dim")


@in_own_language
def show_analysis(result: Result, folder: Path) -> None:
    """The verdict, the clusters and where the files are."""
    from covey.plots.theme import colour

    console = _console()
    console.print(result.headline, style=_VERDICT_STYLES[result.verdict])
    counts = {"used": len(result.used), "columns": len(result.table.columns)}
    console.print(say(f"terminal.verdict_{result.verdict}", method=result.method_title, **counts))
    if result.warning:
        console.print(result.warning, style="yellow")
    console.print()
    grid = _grid("number", "rows", "share", "stability", "name")
    for profile, jaccard in zip(result.profiles[:_CLUSTERS_SHOWN], result.evidence.stability, strict=False):
        number = Text(str(profile.cluster), style=f"bold {colour(profile.cluster)}")
        name = shorten(profile.name, max(20, console.width - 36))
        grid.add_row(number, f"{profile.size:,}", percent(profile.share), f"{jaccard:.2f}", name)
    console.print(grid)
    if result.k > _CLUSTERS_SHOWN:
        console.print(say("terminal.smaller", count=result.k - _CLUSTERS_SHOWN), style="dim")
    console.print()
    if result.profiles.rows <= _MEMBERS_SHOWN and result.table.row_ids is not None:
        grid = _grid("number", "members")
        for cluster, names in result.members.items():
            # Lines break at spaces.
            listed = (say("list.comma").strip() + " ").join(shorten(name, 30) for name in names)
            grid.add_row(Text(str(cluster), style=f"bold {colour(cluster)}"), listed)
        console.print(grid, "")
    for note in _notes(result):
        console.print(shorten(note, 1000), soft_wrap=True)
    _show_doubts(result.decisions, _DOUBTS_SHOWN)
    report = shorten(str(folder / "report.html"), 1000)
    console.print(say("terminal.report", path=report), style="bold", soft_wrap=True)
    console.print(say("terminal.beside", labelled=result.labelled_name), style="dim")


def _notes(result: Result) -> Iterator[str]:
    if outliers := result.n_outliers:
        yield say("terminal.outliers", count=outliers)
    empty = next((decision for decision in result.decisions if decision.code == "missing.empty_rows"), None)
    if (noise := result.profiles.noise) > (empty.fields["count"] if empty else 0):
        yield say("terminal.noise", count=noise)
    if empty:
        yield empty.text
    if stored := result.model.predictor.stored_rows or sum(profile.size == 1 for profile in result.profiles):
        yield say("terminal.stored_rows", count=stored)
    if result.distributed:
        yield from [decision.text for decision in result.decisions if decision.section == "sample"][:1]
    if other := result.alternative:
        yield say("terminal.finer" if other.k > result.k else "terminal.coarser", k=other.k)
    for decision in result.decisions:
        if decision.code == "variables.likely_label":
            yield say("terminal.hold_back", finding=decision.text)
        elif decision.code in ("method.learned_known", "log.summary", "weighting.used"):
            yield decision.text
    yield from map(repr, result.outcomes.values())
    if known := result.known:
        yield say("terminal.agreement", column=shorten(known.column, 30), **known.indices)


def _show_doubts(decisions: Iterable[Decision], most: int | None = None) -> None:
    doubts = [decision for decision in decisions if decision.is_doubt]
    console = _console(stderr=True)
    for doubt in doubts[:most]:
        console.print(say("terminal.doubt", doubt=shorten(doubt.text, 1000)), style="yellow", soft_wrap=True)
    if most is not None and len(doubts) > most:
        console.print(say("terminal.more_doubts", count=len(doubts) - most), style="yellow")


def show_inspection(found: dict[str, Any]) -> None:
    """Each column's role and use, and what was noticed."""
    console = _console()
    size = say(
        "terminal.size", table=shorten(found["name"], 60), rows=found["rows"], columns=found["columns"]
    )
    console.print(size + "\n", style="bold")
    grid = _grid("column", "role", "missing", "distinct", "used", "why")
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


def show_prediction(table: Table, found: Labelled, names: Sequence[str], out: Path | None) -> None:
    """The labelled rows as CSV, unless they went to the file `out`, and then a line about them."""
    from covey.report.labelled import write_labelled

    if out is None and sys.stdout.isatty():  # a cell must not be able to steer the terminal
        write_labelled(buffer := io.BytesIO(), table, found, names, bom=False)
        print(*(shorten(line, 10_000) for line in buffer.getvalue().decode().splitlines()), sep="\n")
    elif out is None:
        write_labelled(sys.stdout.buffer, table, found, names, bom=False)
    show_labelled(out, table.n_rows, int(found.outliers.sum()), table.decisions)


def show_labelled(out: Path | None, n_rows: int, unusual: int, decisions: Iterable[Decision]) -> None:
    """How many rows were labelled, and any doubts about them."""
    _show_doubts(decisions)
    console, path = _console(stderr=out is None), shorten(str(out), 1000)
    console.print(
        say("terminal.labelled_in" if out else "terminal.labelled", rows=n_rows, path=path), soft_wrap=True
    )
    if unusual:
        console.print(say("terminal.unusual", count=unusual), soft_wrap=True)


def show_drift(drift: Drift, stderr: bool) -> None:
    """Each cluster's share then and now, and the columns that moved most, unless the rows are too few to say."""
    if drift.rows < _DRIFTING_ROWS:
        return
    console, grid = _console(stderr), _grid("number", "then", "now", "name")
    changes = (drift.clusters["now"] - drift.clusters["then"]).abs().rank("ordinal", descending=True)
    for cluster, name, then, now in drift.clusters.filter(changes <= 2 * _CLUSTERS_SHOWN).iter_rows():
        grid.add_row(str(cluster), percent(then), percent(now), shorten(name, max(20, console.width - 24)))
    console.print("", grid, "")
    for finding in drift.findings():
        console.print(finding, style="yellow" if drift.moved else None, soft_wrap=True)
