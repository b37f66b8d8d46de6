"""``results.xlsx``: the tables that go into a paper or a slide."""

import datetime
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from xlsxwriter import Workbook

from covey.analysis.result import Result
from covey.explain.members import row_names
from covey.explain.outcomes import compare
from covey.explain.summaries import WHOLE, Levels, Numbers
from covey.plots import theme
from covey.plots.columns import leading_columns
from covey.report.cards import LEAST_RECALL
from covey.report.solutions import solution_rows
from covey.tables.table import Role
from covey.text import say
from covey.text.wording import duration, number

# A cell takes about 8 microseconds to write, and these keep the workbook a small part of any run.
_MOST_MEMBERS, _MOST_PAIRS = 10_000, 2000
_MOST_AMOUNTS = 12
_EXCEL_EPOCH = 25_569  # 1970, in Excel's days
_SHARE, _COUNT, _SCORE, _P = "0.0%", "#,##0", "0.00", '[<0.001]"<0.001";0.000'


class Cell(NamedTuple):
    """A value with a number format. A `cluster` gives it that cluster's colour."""

    value: Any
    format: str = "General"
    cluster: int | None = None


@dataclass(frozen=True)
class Tab:
    """A table under its `notes`, with the `widths` of its columns, the last of which repeats."""

    name: str
    notes: list[str]
    headings: list[Any]
    rows: Iterable[Sequence[Any]]
    widths: list[int]


def write_workbook(result: Result, path: Path) -> None:
    """The same analysis gives the same bytes, and no cell is ever a formula or a link."""
    makers = _clusters, _profiles, _centres, _outcomes, _members, _solutions, _decisions
    with path.open("wb") as file, Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})
        writer = _Writer(book)
        for sheet in filter(None, (make(result) for make in makers)):
            writer.add(sheet)


class _Writer:
    def __init__(self, book: Workbook) -> None:
        self.book, self.formats = book, dict[tuple[Any, ...], Any]()

    def add(self, sheet: Tab) -> None:
        page = self.book.add_worksheet(sheet.name)
        for column in range(len(sheet.headings)):
            page.set_column(column, column, sheet.widths[min(column, len(sheet.widths) - 1)])
        heading = {"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"}
        for column, cell in enumerate(sheet.headings):
            self._write(page, 0, column, cell, heading)
        page.freeze_panes(1, 1)
        last = 0
        for last, cells in enumerate(sheet.rows, 1):
            for column, cell in enumerate(cells):
                self._write(page, last, column, cell, {})
        for row, note in enumerate(sheet.notes, last + 2):
            self._write(page, row, 0, note, {"italic": True})

    def _write(self, page: Any, row: int, column: int, cell: Any, look: dict[str, Any]) -> None:
        if isinstance(cell, Cell):
            look = look | {"num_format": cell.format, "align": "right"}
            if cell.cluster is not None:
                look |= {"bg_color": theme.colour(cell.cluster), "font_color": theme.ink_on(cell.cluster)}
            cell = cell.value
        if look and (key := tuple(look.items())) not in self.formats:
            self.formats[key] = self.book.add_format(look)
        style = self.formats[key] if look else None
        if not isinstance(cell, str):
            if cell is not None and math.isfinite(cell):
                page.write_number(row, column, cell, style)
        elif cell.startswith("<r>"):  # XlsxWriter would take it for its own markup
            page.write_rich_string(row, column, cell[0], cell[1], cell[2:32_000], *filter(None, [style]))
        elif cell:
            page.write_string(row, column, cell, style)


def _headings(*names: str) -> list[Any]:
    return [say(f"sheet_heading.{name}") for name in names]


def _by_cluster(result: Result) -> list[Any]:
    """Headings for each cluster, and for all rows."""
    clusters = [Cell(f"{one.cluster}: {one.name}", cluster=one.cluster) for one in result.profiles]
    return [*clusters, Cell(say("plot.all_rows"))]


def _in_full(result: Result, name: str) -> str:
    """A column's name, and its label if it has one."""
    column = result.table.columns[name]
    return f"{name}: {column.label}" if column.label and not column.sources else name


def _value(summary: Numbers, value: float) -> Cell:
    """A number in full, shown as a date or to the digits that matter."""
    if summary.role is Role.DATE and value > 60 - _EXCEL_EPOCH:  # Excel has no dates before 1900
        return Cell(value + _EXCEL_EPOCH, "yyyy-mm-dd")
    if summary.role is Role.DATE or summary.is_duration:
        return Cell(summary.text(value))
    sd = summary[WHOLE].sd
    decimals = max(0, 2 - math.floor(math.log10(sd))) if 0 < sd < math.inf else 2
    return Cell(value, "0.00E+00" if decimals > 8 else f"{0:.{decimals}f}")


def _shown(result: Result) -> tuple[list[str], list[str]]:
    """The columns that fit, in the table's order, and a note if that is not all."""
    profiles = result.profiles
    names = set(leading_columns(profiles, max(8, _MOST_PAIRS // (result.k + 5))))
    names |= {outcome.summary.name for outcome in result.outcomes.values()}
    note = say("differences.some_numbers", shown=len(names), columns=len(profiles.summaries))
    return [name for name in profiles.summaries if name in names], [note] * (
        len(names) < len(profiles.summaries)
    )


def _clusters(result: Result) -> Tab:
    profiles, found = result.profiles, result.evidence
    amounts = list(profiles.amounts.items())[:_MOST_AMOUNTS]
    rows: list[list[Any]] = [
        [
            *(Cell(at, cluster=at), one.name, Cell(one.size, _COUNT), Cell(one.share, _SHARE)),
            *(Cell(found.stability[at], _SCORE), Cell(found.separation[at], _SCORE)),
            one.rule.text if one.rule and one.rule.recall >= LEAST_RECALL else None,
            *(Cell(shares[at], _SHARE) for _, shares in amounts),
        ]
        for at, one in enumerate(profiles)
    ]
    if noise := profiles.noise:
        rows.append(
            [
                Cell(-1, cluster=-1),
                say("profiles.noise"),
                Cell(noise, _COUNT),
                Cell(profiles.noise_share, _SHARE),
            ]
        )
    headings = _headings("cluster", "name", "rows", "share", "stability", "separation", "rule")
    headings += [say("sheet_heading.of_total", column=name) for name, _ in amounts]
    notes = [result.headline, say("sheet_note.method", method=result.method_title), result.command]
    notes += [one.text for one in result.decisions if one.code == "weighting.used"]
    return Tab(say("sheet.clusters"), notes, headings, rows, [9, 44, 10, 9, 10, 11, 50, 15])


def _profiles(result: Result) -> Tab:
    (names, notes), profiles = _shown(result), result.profiles
    sizes = [*(one.size for one in profiles), profiles.rows]
    rows: list[list[Any]] = [[say("page.rows"), "n", *(Cell(size, _COUNT) for size in sizes)]]
    for name in names:
        own = [
            [_in_full(result, name), *cells] for cells in _statistics(profiles.summaries[name], profiles.rows)
        ]
        if own and (test := compare(profiles.summaries[name])):
            kind = "F" if test.kind == "F" else "χ²"
            use = say("sheet_note.descriptive" if name in profiles.used else "sheet_note.held_back")
            own[0] += [
                f"{kind}({', '.join(map(str, test.df))})",
                Cell(test.statistic, _SCORE),
                Cell(test.p, _P),
                use,
            ]
        rows += own
    headings = [
        *_headings("column", "statistic"),
        *_by_cluster(result),
        *_headings("test", "value", "p", "reading"),
    ]
    notes += [say("sheet_note.tests")]
    if result.table.n_rows < profiles.rows:
        notes.append(say("sheet_note.sampled_medians", rows=result.table.n_rows))
    return Tab(say("sheet.profiles"), notes, headings, rows, [28, 14, *[20] * len(sizes), 13, 10, 9, 40])


def _statistics(summary: Numbers | Levels, n_rows: int) -> Iterator[list[Any]]:
    if isinstance(summary, Levels):
        present = summary.present
        shares = np.where(present > 0, summary.shares.T, np.nan)
        for level, own in zip(summary.levels, shares.tolist(), strict=True):
            yield [level, *(Cell(share, _SHARE) for share in own)]
    else:
        present, means, sds = summary.values[:, :3].T
        write = duration if summary.is_duration else number
        code = "sheet_note.mean_sd_days" if summary.role is Role.DATE else "sheet_note.mean_sd"
        cells = (
            say(code, mean=summary.text(mean), sd=write(sd)) if n > 1 else summary.text(mean)
            for n, mean, sd in zip(present, means.tolist(), sds.tolist(), strict=True)
        )
        yield [say("sheet_heading.mean_sd"), *map(Cell, cells)]
        yield [
            say("differences.median"),
            *(_value(summary, value) for value in summary.quantiles[:, 2].tolist()),
        ]
    if present[WHOLE] < n_rows:
        yield [say("sheet_heading.present"), *(Cell(count, _COUNT) for count in present.tolist())]


def _centres(result: Result) -> Tab:
    (names, notes), rows, scores = _shown(result), [], []
    for name in filter(set(result.used).__contains__, names):
        summary, title = result.profiles.summaries[name], _in_full(result, name)
        if isinstance(summary, Levels):
            rows.append(
                [title, say("differences.mode"), *(Cell(summary[at].mode) for at in range(result.k + 1))]
            )
            continue
        means, whole = summary.values[:, 1], summary[WHOLE]
        rows.append([title, say("differences.mean"), *(_value(summary, mean) for mean in means.tolist())])
        standard = (means - whole.mean) / (whole.sd or math.nan)
        scores.append(
            [title, say("sheet_heading.z_score"), *(Cell(score, _SCORE) for score in standard.tolist())]
        )
    headings = [*_headings("column", "statistic"), *_by_cluster(result)]
    return Tab(
        say("sheet.centres"), [*notes, say("sheet_note.centres")], headings, rows + scores, [28, 14, 20]
    )


def _outcomes(result: Result) -> Tab | None:
    rows: list[list[Any]] = []
    for one in result.outcomes.values():
        for name, values in zip(
            _headings("estimate", "low", "high"), (one.values, one.low, one.high), strict=True
        ):
            cells = (
                _value(one.summary, x) if isinstance(one.summary, Numbers) else Cell(x, _SHARE)
                for x in values.tolist()
            )
            rows.append([one.label, name, *cells])
    headings = [*_headings("outcome", "statistic"), *_by_cluster(result)]
    return Tab(say("sheet.outcomes"), [], headings, rows, [28, 20]) if rows else None


def _members(result: Result) -> Tab:
    table, ids, names = result.table, result.table.row_ids, [*result.profiles.names, say("profiles.noise")]
    headings = [
        ids.name if ids is not None and ids.name in table.columns else say("sheet_heading.row"),
        *_headings("cluster", "name"),
    ]
    if result.profiles.rows > min(_MOST_MEMBERS, table.n_rows):
        note = say("sheet_note.too_many", rows=result.profiles.rows, file=result.labelled_name)
        return Tab(say("sheet.members"), [note], headings, [], [20, 9, 44])
    order = np.argsort(result.labels % len(names), kind="stable")
    listed = (order + 1).tolist() if ids is None else row_names(table, order)
    labels = result.labels[order].tolist()
    rows = zip(listed, labels, map(names.__getitem__, labels), strict=True)
    return Tab(say("sheet.members"), [], headings, rows, [20, 9, 44])


def _solutions(result: Result) -> Tab:
    figures = {"explained": _SHARE} if result.goal == "segments" else {}
    figures |= {"depth": _SHARE, "smallest": _SHARE, "bic": "0.0"}
    rows = [
        [
            *(k, say(f"method_title.{one.method}")),
            *(Cell(getattr(one, name), look) for name, look in figures.items()),
            *(Cell(stability, _SCORE), flag or say("solutions.chosen")),
        ]
        for k, one, stability, flag in solution_rows(result)
    ]
    headings = [say(f"solutions.{name}") for name in ("k", "method", *figures, "stability", "flag")]
    notes = [result.reason, say("solutions.columns"), say("solutions.bic_lead")]
    return Tab(say("sheet.solutions"), notes, headings, rows, [10, 24, 16])


def _decisions(result: Result) -> Tab:
    rows = [(decision.step, decision.option, decision.text) for decision in result.decisions]
    return Tab(say("sheet.decisions"), [], _headings("step", "option", "decision"), rows, [20, 24, 140])
