"""What the commands print. Users' text passes through `shorten` and is never read as markup."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from covey.cli.console import new_grid, open_console, show_notices
from covey.tables.table import Table
from covey.text import Decision, in_own_language, say
from covey.text.wording import percent, shorten

if TYPE_CHECKING:
    from covey.analysis.model import Labelled
    from covey.analysis.model.drift import Drift
    from covey.analysis.result import Result

_CLUSTERS_SHOWN = 10  # so that the summary fits one screen
_MEMBERS_SHOWN, _DRIFTING_ROWS = 60, 20
_VERDICT_STYLES = {"clear": "bold green", "weak": "bold yellow", "none": "bold"}


def show_compiling() -> None:
    """Why this run takes longer."""
    open_console(stderr=True).print(say("terminal.compiling"), style="dim")


@in_own_language
def show_analysis(result: Result, folder: Path) -> None:
    """The verdict, the clusters and where the files are."""
    from covey.plots.theme import colour

    console = open_console()
    console.print(result.headline, style=_VERDICT_STYLES[result.verdict])
    counts = {"used": len(result.used), "columns": result.table.n_columns}
    console.print(say(f"terminal.verdict_{result.verdict}", method=result.method_title, **counts))
    if result.warning:
        console.print(result.warning, style="yellow")
    console.print()
    grid = new_grid("number", "rows", "share", "stability", "name")
    for profile, jaccard in zip(result.profiles[:_CLUSTERS_SHOWN], result.evidence.stability, strict=False):
        number = Text(str(profile.cluster), style=f"bold {colour(profile.cluster)}")
        name = shorten(profile.name, max(20, console.width - 36))
        grid.add_row(number, f"{profile.size:,}", percent(profile.share), f"{jaccard:.2f}", name)
    console.print(grid)
    if result.k > _CLUSTERS_SHOWN:
        console.print(say("terminal.smaller", count=result.k - _CLUSTERS_SHOWN), style="dim")
    console.print()
    if result.profiles.rows <= _MEMBERS_SHOWN and result.table.row_ids is not None:
        grid = new_grid("number", "members")
        for cluster, names in result.members.items():
            # Lines break at spaces.
            listed = (say("list.comma").strip() + " ").join(shorten(name, 30) for name in names)
            grid.add_row(Text(str(cluster), style=f"bold {colour(cluster)}"), listed)
        console.print(grid, "")
    for note in _notes(result):
        console.print(shorten(note, 1000), soft_wrap=True)
    show_notices(result.decisions, briefly=True)
    report = shorten(str(folder / "report.html"), 1000)
    console.print(say("terminal.report", path=report), style="bold", soft_wrap=True)
    console.print(say("terminal.beside", labelled=result.labelled_name), style="dim")


def _notes(result: Result) -> Iterator[str]:
    yield from (note.text for note in result.stages.solution.notes if note.section == "edit")
    if outliers := result.n_outliers:
        yield say("terminal.outliers", count=outliers)
    if (noise := result.profiles.noise) > (empty := result.stages.solution.clusters.counts.empty):
        yield say("terminal.noise", count=noise)
    if empty:
        yield say("missing.empty_rows", count=empty)
    if stored := result.model.predictor.stored_rows or sum(profile.size == 1 for profile in result.profiles):
        yield say("terminal.stored_rows", count=stored)
    if result.distributed:
        yield from [decision.text for decision in result.decisions if decision.section == "sample"][:1]
    if other := result.alternative:
        yield say("terminal.finer" if other.k > result.k else "terminal.coarser", k=other.k)
    if other_goal := result.other_goal:
        yield str(other_goal.summary)
    for decision in result.decisions:
        if decision.code == "variables.likely_label":
            yield say("terminal.hold_back", finding=decision.text)
        elif decision.code in ("method.learned_known", "log.summary", "weighting.used"):
            yield decision.text
    yield from map(repr, result.outcomes.values())
    if known := result.known:
        yield say("terminal.agreement", column=shorten(known.column, 30), **known.indices)


def show_prediction(table: Table, found: Labelled, names: Sequence[str], out: Path | None) -> None:
    """The labelled rows as CSV, unless they went to the file `out`, and then a line about them."""
    from covey.report.labelled import write_labelled

    if out is None and sys.stdout.isatty():  # a cell must not be able to steer the terminal
        write_labelled(buffer := io.BytesIO(), table, found, names, bom=False)
        print(*(shorten(line, 10_000) for line in buffer.getvalue().decode().splitlines()), sep="\n")
    elif out is None:
        write_labelled(sys.stdout.buffer, table, found, names, bom=False)
    show_labelled(out, table.n_rows, int(found.outliers.sum()), table.decisions)


def show_labelled(out: Path | None, n_rows: int, unusual: int, decisions: Sequence[Decision]) -> None:
    """How many rows were labelled, and any doubts about them."""
    show_notices(decisions)
    console, path = open_console(stderr=out is None), shorten(str(out), 1000)
    for summary in (one for one in decisions if one.code == "log.summary"):
        console.print(shorten(summary.text, 1000), soft_wrap=True)
    console.print(
        say("terminal.labelled_in" if out else "terminal.labelled", rows=n_rows, path=path), soft_wrap=True
    )
    if unusual:
        console.print(say("terminal.unusual", count=unusual), soft_wrap=True)


def show_drift(drift: Drift, stderr: bool) -> None:
    """Each cluster's share then and now, and the columns that moved most, unless the rows are too few to say."""
    if drift.rows < _DRIFTING_ROWS:
        return
    console, grid = open_console(stderr), new_grid("number", "then", "now", "name")
    changes = (drift.clusters["now"] - drift.clusters["then"]).abs().rank("ordinal", descending=True)
    for cluster, name, then, now in drift.clusters.filter(changes <= 2 * _CLUSTERS_SHOWN).iter_rows():
        grid.add_row(str(cluster), percent(then), percent(now), shorten(name, max(20, console.width - 24)))
    console.print("", grid, "")
    for finding in drift.findings():
        console.print(finding, style="yellow" if drift.moved else None, soft_wrap=True)
