"""What the app makes of one result: the report's own sections, with controls, and the files."""

import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from covey.analysis.model.drift import Drift
from covey.analysis.result import Result
from covey.app.rendering import render
from covey.engine.blas import one_blas_thread
from covey.explain.profiles import Profile
from covey.plots.theme import MAX_CLUSTERS
from covey.report.outputs import save_labelled, save_results
from covey.report.page import evidence_context, solution_context
from covey.report.views import View
from covey.tables.files.parquet import base_name
from covey.text import Decision, in_language
from covey.text.mistakes import explained

_CROSSED_ROWS = 100_000


class EditableView(View):
    """A solution whose cards have controls."""

    def controls(self, profile: Profile) -> str:
        return render("controls.html", p=profile, profiles=self.profiles[:MAX_CLUSTERS])


class Crossed(NamedTuple):
    """Of so many `rows`, the `counts` in each cluster by each of the earlier ones, which have `names`."""

    rows: int
    names: list[str]
    counts: list[list[int]]


@dataclass(frozen=True)
class NewRows:
    """A new table that was labelled, in a `file` that is downloaded under a `name`."""

    file: Path
    name: str
    rows: int
    unusual: int
    notices: list[Decision]
    drift: Drift | None


class Shown:
    """It is made on the worker's thread, and so is all that it adds later, since a result works out much on demand."""

    def __init__(self, result: Result, folder: Path, temporary: Path) -> None:
        self.result, self.folder, self._temporary = result, folder, temporary
        self.key = secrets.token_hex(4)  # by which a page says which clusters it means
        self.saved: Path | None = None
        self.refusal = ""  # why the files are not in the folder
        self.new_rows: NewRows | None = None
        self._view, self._evidence = EditableView(result), Markup()
        with in_language(result.lang), one_blas_thread():
            reviewed = {one.text for one in result.stages.candidates.source.table.decisions}
            guesses = [one for one in result.decisions if one.is_notice and one.text not in reviewed]
            own = {"dots": (), "crossed": _crossed(result), "guesses": guesses}
            self.html = render("result.html", **solution_context(self._view) | own)

    def evidence(self) -> Markup:
        """The later sections, which take longer."""
        result = self.result
        with in_language(result.lang), one_blas_thread():
            own: dict[str, Any] = {"result": result, "view": self._view, "others": {}}
            self._evidence = self._evidence or render("later.html", **own, **evidence_context(result))
        return self._evidence

    def save(self) -> Path:
        """The folder with the result's files. That is a temporary one if its own cannot take them."""
        if self.saved is None:
            try:
                self.saved = save_results(self.result, self.folder)
            except OSError as error:
                shutil.rmtree(spare := self._temporary / "results", ignore_errors=True)
                self.refusal, self.saved = explained(error), save_results(self.result, spare)
        return self.saved

    def label(self, table: Path, force: bool, **reading: Any) -> NewRows:
        """Label a new table."""
        model = self.result.model
        read = model.read(table, force, **reading)
        found = model.label(read)
        save_labelled(file := self._temporary / "labelled.csv", read, found, model.names)
        drift = model.drift_of([model.baseline.census(read, found.labels)]) if model.baseline else None
        notices = [one for one in read.decisions if one.is_notice or one.section == "log"]
        return NewRows(
            file, f"{base_name(table)}-labelled.csv", read.n_rows, int(found.outliers.sum()), notices, drift
        )


def _crossed(result: Result) -> Crossed | None:
    if not (earlier := dict(result.options.edits).get("like")):
        return None
    rows = np.arange(0, result.table.n_rows, result.table.n_rows // _CROSSED_ROWS + 1)
    before, names = earlier.labels_of(result.table, rows)[0], list(earlier.model.names)
    counts = np.zeros((result.k + 1, len(names) + 1), dtype=int)
    np.add.at(counts, (result.labels[rows], before), 1)
    return Crossed(len(rows), names[:MAX_CLUSTERS], counts[:-1, :-1][:MAX_CLUSTERS, :MAX_CLUSTERS].tolist())
