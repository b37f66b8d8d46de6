"""The work on one table: a history of options, and what the current ones give.

A `Work` never changes. Each action gives a new one, so an action that fails or is cancelled leaves the work as it was.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from covey.analysis.candidates import Candidates
from covey.analysis.inspection import schema_of
from covey.analysis.model import Model, load
from covey.analysis.model.archive import write_archive
from covey.analysis.option_checks import checked_options
from covey.analysis.options import Options
from covey.analysis.pipeline import conclude, revise
from covey.analysis.reading import read_variables
from covey.analysis.result import Result
from covey.engine.blas import one_blas_thread
from covey.report.outputs import MODEL
from covey.tables.files.workbook import sheet_names
from covey.tables.table import Table
from covey.text import InputError, Message, Question, say

_KEPT = 3  # readings of the table, each with its candidates


class Step(NamedTuple):
    """The flags that are `asked` of the next run, and those of the result that is `shown`, with its `sizes`."""

    asked: list[str]
    shown: list[str] | None = None
    sizes: list[int] | None = None


@dataclass(frozen=True, eq=False)
class Work:
    """It is `at` one of the `steps`, whose options give either `candidates` or a `question`, and any `result`."""

    table: str
    folder: Path
    lang: str = "auto"
    steps: tuple[Step, ...] = (Step([]),)
    at: int = 0
    candidates: Candidates | None = None
    question: InputError | None = None
    result: Result | None = None
    notice: Message | None = None
    _read: dict[tuple[str, ...], Candidates] = field(default_factory=dict)

    @cached_property
    def asked(self) -> Options:
        return self._options(self.steps[self.at].asked)

    @cached_property
    def sheets(self) -> list[str]:
        return sheet_names(Path(self.table))

    @property
    def name(self) -> str:
        return Path(self.table).name

    @property
    def language(self) -> str | None:
        """The one that was asked for, or else that of the table."""
        if self.lang != "auto":
            return self.lang
        return self.candidates.options.lang if self.candidates else None

    @property
    def is_current(self) -> bool:
        """Whether there is a result, and a run would only repeat it."""
        return self.result is not None and _flags(_as_asked(self.result.options)) == _flags(self.asked)

    @cached_property
    def reviewed(self) -> Table:
        """The table as it is read, with any columns that a run of it has set aside."""
        assert self.candidates
        table, result = self.candidates.source.table, self.result
        if result is None or _reading(result.options) != _reading(self.asked):
            return table
        return schema_of(table, result.used, table.decisions, table.n_rows, self.asked).table

    def go_to(self, at: int) -> Self:
        """The work at another step of its history."""
        _, shown, sizes = self.steps[at]
        result = self.result
        if shown is None:
            result = None
        elif not result or (shown, self.lang) != (_flags(result.options), result.options.lang):
            options = self._options(shown)
            if _sizes(result := conclude(self._candidates(options), options)) != sizes:
                raise InputError(say("app.table_changed"))  # merges and names would land on other clusters
        moved = replace(self, at=at, result=result, candidates=None, question=None, notice=None)
        try:
            return replace(moved, candidates=self._candidates(moved.asked))
        except InputError as refusal:
            if isinstance(refusal, Question) or (at == 0 and self.sheets[1:]):  # another sheet may do
                return replace(moved, question=refusal)
            raise

    def with_run(self, flags: list[str], sizes: list[int]) -> Self:
        """At the step of a run that the command has made, which is yet to be gone to."""
        options = self._options(flags)
        step = Step(_flags(_as_asked(options)), _flags(options), sizes)
        if self.steps and step.shown == self.steps[self.at].shown:
            return self
        return replace(self, steps=(*self.steps, step), at=len(self.steps), lang=Options.parse(flags).lang)

    def ask(self, options: Options) -> Self:
        """With other options for the next run. The table is read with them at once."""
        options = checked_options(options.keywords, options.edits)
        with suppress(Question):  # it will be asked
            settled = self._candidates(options).options
            options = replace(settled, goal=options.goal, k=options.k, edits=options.edits)
        return self._then(options, self.result)

    def run(self) -> Self:
        """With the result of the options. Its clusters follow those of the last result, wherever they match."""
        if self.is_current:
            return self
        candidates = self._candidates(self.asked)
        options = replace(candidates.options, goal=self.asked.goal, k=self.asked.k, edits=self.asked.edits)
        result = conclude(candidates, options := replace(options, lang=self.lang))
        with suppress(InputError):  # then it is another table, in which nothing matches
            if self.result or (self.folder / MODEL).exists():
                earlier = self._kept(self.result.model if self.result else load(self.folder))
                result = revise(result, {"like": earlier})
        return self._then(options, result)

    def edit(self, **changes: Any) -> Self:
        """With a change to the result. Clusters that were named before have their names again."""
        assert self.result
        result, asked = revise(self.result, changes), self.asked
        if chosen := {name: changes[name] for name in ("goal", "k") if name in changes}:
            asked = replace(asked, **chosen)
            same = (self._options(one.shown or []) for one in self.steps[::-1] if one.sizes == _sizes(result))
            if last := next((one for one in same if _reading(one) == _reading(result.options)), None):
                result = revise(result, {"names": last.names or {}})
        return self._then(asked, result)

    def _then(self, asked: Options, result: Result | None) -> Self:
        """With a further step, in place of any that were undone."""
        step = Step(_flags(asked), _flags(result.options), _sizes(result)) if result else Step(_flags(asked))
        if step == self.steps[self.at]:
            return self
        return replace(self, steps=(*self.steps[: self.at + 1], step), result=result).go_to(self.at + 1)

    def _options(self, flags: list[str]) -> Options:
        options = Options.parse(flags)
        return checked_options(options.keywords | {"lang": self.lang}, options.edits)

    @one_blas_thread()
    def _candidates(self, options: Options) -> Candidates:
        """The table as these options read it. Its candidates are fitted when a run first needs them."""
        candidates = self._read.pop((self.lang, *_reading(options)), None)
        if candidates is None:
            early = Options.parse(_reading(options)).keywords | {"lang": self.lang}
            candidates = Candidates(*read_variables(self.table, checked_options(early)))
        self._read[self.lang, *_reading(candidates.options)] = candidates
        for key in list(self._read)[:-_KEPT]:
            del self._read[key]
        return candidates

    def _kept(self, model: Model) -> str:
        """The path of a copy of a model, for a command to follow."""
        (folder := self.folder / "earlier").mkdir(parents=True, exist_ok=True)
        write_archive(model, unnamed := folder / "unnamed")
        return str(unnamed.replace(folder / f"{hashlib.sha256(unnamed.read_bytes()).hexdigest()[:8]}.covey"))


def _flags(options: Options) -> list[str]:
    """Without the language, which holds for all the steps."""
    return replace(options, lang="auto").flags


def _reading(options: Options) -> list[str]:
    """The flags that the candidates depend on."""
    return _flags(replace(options, goal="auto", k=None, names=None, edits=()))


def _as_asked(options: Options) -> Options:
    """Without what was done to the result."""
    shares = (edit for edit in options.first_edits if edit.name == "min_share")
    return replace(options, names=None, edits=tuple(shares))


def _sizes(result: Result) -> list[int]:
    return [profile.size for profile in result.profiles]
