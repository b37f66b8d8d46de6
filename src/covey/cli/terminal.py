"""What the commands print. Users' text passes through `shorten` and is never read as markup."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from covey.engine.decision import Decision
from covey.tables.sheet import DOUBT, counted, listed
from covey.tables.table import Table
from covey.text.wording import percent, shorten

if TYPE_CHECKING:
    from covey.analysis.model import Labelled
    from covey.analysis.result import Result

_CLUSTERS_SHOWN, _DOUBTS_SHOWN = 10, 3  # so that the summary fits one screen
_VERDICT_STYLES = {"clear": "bold green", "weak": "bold yellow", "none": "bold"}


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def _grid(*headings: str, right: Sequence[str] = ()) -> Grid:
    grid = Grid(box=None, header_style="dim", pad_edge=False)
    for heading in headings:
        grid.add_column(heading, justify="right" if heading in right else "left", overflow="fold")
    return grid


@contextmanager
def compile_notice() -> Iterator[None]:
    """Say so, once, if any kernel has to be compiled."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                _console(stderr=True).print("Compiling for this machine. It happens only once.", style="dim")

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


def show_analysis(result: Result, folder: Path) -> None:
    """The verdict, the clusters and where the files are."""
    from covey.analysis.sentences import missed_gaps
    from covey.plots.theme import colour

    console = _console()
    console.print(result.headline, style=_VERDICT_STYLES[result.verdict])
    used = f"{len(result.used)} of {counted(len(result.table.columns), 'column')}"
    console.print(f"Verdict: {result.verdict}. Method: {result.method_title}, on {used}.")
    if missed := missed_gaps(result.reason):
        console.print(missed, style="yellow")
    console.print()
    grid = _grid("#", "Rows", "Share", "Stability", "Name", right=("#", "Rows", "Share", "Stability"))
    for profile, jaccard in list(zip(result.profiles, result.evidence.stability, strict=True))[
        :_CLUSTERS_SHOWN
    ]:
        number = Text(str(profile.cluster), style=f"bold {colour(profile.cluster)}")
        name = shorten(profile.name, max(20, console.width - 36))
        grid.add_row(number, f"{profile.size:,}", percent(profile.share), f"{jaccard:.2f}", name)
    console.print(grid)
    if result.k > _CLUSTERS_SHOWN:
        console.print(f"... and {counted(result.k - _CLUSTERS_SHOWN, 'smaller cluster')}", style="dim")
    console.print()
    for note in _notes(result):
        console.print(shorten(note, 1000))
    _show_doubts(result.decisions, _DOUBTS_SHOWN)
    console.print(f"Report: {shorten(str(folder / 'report.html'), 1000)}", style="bold", soft_wrap=True)
    console.print(f"Beside it: {result.labelled_name}, summary.json and model.covey", style="dim")


def _notes(result: Result) -> Iterator[str]:
    if outliers := result.n_outliers:
        yield f"{counted(outliers, 'row')} flagged as extreme."
    if noise := result.profiles.noise:
        yield f"{counted(noise, 'row')} in no cluster, labelled -1."
    if result.distributed:
        yield from [decision.text for decision in result.decisions if decision.step == "Sample"][:1]
    if other := result.alternative:
        yield f"A {'finer' if other.k > result.k else 'coarser'} view with {other.k} clusters is stable too."
    for decision in result.decisions:
        if decision.option == "--known":
            yield f"{decision.text} Hold it back with --known."
    if known := result.known:
        agreement = known.indices["adjusted_rand"]
        yield f"Agreement with {shorten(known.column, 30)}: adjusted Rand {agreement:.2f}."


def _show_doubts(decisions: Iterable[Decision], most: int | None = None) -> None:
    doubts = [decision for decision in decisions if decision.step == DOUBT]
    console = _console(stderr=True)
    for doubt in doubts[:most]:
        console.print(f"Check: {shorten(doubt.text, 1000)}", style="yellow", soft_wrap=True)
    if most is not None and len(doubts) > most:
        console.print(f"Check: {len(doubts) - most} more in the report.", style="yellow")


def show_inspection(found: dict[str, Any]) -> None:
    """Each column's role and use, and what was noticed."""
    console = _console()
    size = f"{counted(found['rows'], 'row')}, {counted(len(found['columns']), 'column')}"
    console.print(f"{shorten(found['name'], 60)}: {size}\n", style="bold")
    grid = _grid("Column", "Role", "Missing", "Distinct", "Used", "Why", right=("Missing", "Distinct"))
    for column in found["columns"]:
        counts = f"{column['missing']:,}", f"{column['distinct']:,}"
        why, used = shorten(column["reason"], 200), column["used"]
        grid.add_row(
            shorten(column["name"], 28),
            column["role"],
            *counts,
            "yes" if used else "no",
            why,
            style=None if used else "dim",
        )
    console.print(grid, "")
    for finding in found["findings"]:
        option = f" [{finding['option']}]" if finding["option"] else ""
        console.print(
            shorten(f"{finding['step']}: {finding['text']}{option}", 2000),
            style="yellow" if finding["step"] == DOUBT else None,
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
    parts = [f"Labelled {counted(n_rows, 'row')}" + (f" in {shorten(str(out), 1000)}" if out else "")]
    if unusual:
        parts.append(f"flagged {unusual:,} as unlike the rows that the model has seen")
    _console(stderr=out is None).print(listed(parts) + ".", soft_wrap=True)
