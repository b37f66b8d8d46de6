"""The work on one table: a history of options, and what the current ones give.

A `Work` never changes. Each action gives a new one, so an action that fails or is cancelled leaves the work as it was.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from covey.analysis.candidates import Candidates
from covey.analysis.earlier import Earlier
from covey.analysis.inspection import schema_of
from covey.analysis.model import Model, load
from covey.analysis.model.archive import write_archive
from covey.analysis.option_checks import checked_options
from covey.analysis.options import Edit, Options
from covey.analysis.pipeline import conclude, revise
from covey.analysis.reading import read_variables
from covey.analysis.result import Result
from covey.engine.blas import one_blas_thread
from covey.prepare.logs.recipe import translated
from covey.report.outputs import MODEL
from covey.tables.files.workbook import sheet_names
from covey.tables.table import Table
from covey.text import InputError, Message, Question, say

Stamp = tuple[int, int] | None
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
    stamp: Stamp = None  # of the table, when it was read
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
                raise InputError(say("app.other_clusters"))  # on which its merges and names would land
        moved = replace(self, at=at, result=result, candidates=None, question=None, notice=None)
        try:
            return replace(moved, candidates=self._candidates(moved.asked))
        except InputError as refusal:
            may_try_another_sheet = not self.steps[at].asked and self.sheets[1:]
            if isinstance(refusal, Question) or may_try_another_sheet:
                return replace(moved, question=refusal)
            raise

    def resume(self) -> Self:
        """At its step, from the file as it is now. If that gives other clusters, it goes on from the columns."""
        fresh = replace(self, result=None, stamp=stamp_of(self.table), _read={})
        try:
            return fresh.go_to(self.at)
        except InputError:
            if self.steps[self.at] == Step([]):  # nothing was asked of it
                raise
        afresh = replace(fresh, steps=(*self.steps, Step([]))).go_to(len(self.steps))
        return afresh.following(self, Message("app.table_changed"))

    def following(self, other: "Work", notice: Message) -> Self:
        """With the options of other work, if they fit, and its last saved result for the next run to follow."""
        like = [Edit("like", self._kept(load(other.folder)))] if (other.folder / MODEL).exists() else []
        with suppress(InputError):
            return replace(self.ask(other.asked.then(like)), notice=notice)
        return replace(self.ask(self.asked.then(like)), notice=notice)

    def with_run(self, flags: list[str], sizes: list[int]) -> Self:
        """With a run that the command has made as its last step, which is yet to be gone to."""
        options, lang = self._options(flags), Options.parse(flags).lang
        step = Step(_flags(_as_asked(options)), _flags(options), sizes)
        return replace(self, steps=(*self.speaking(lang).steps, step), at=len(self.steps), lang=lang)

    def speaking(self, lang: str) -> Self:
        """In another language, which a log's summary has its own names in. Its step is yet to be gone to."""

        def translate(flags: Any) -> Any:
            if lang in ("auto", self.lang) or "--by" not in (flags or ()):
                return flags
            options = self._options(flags)
            return _flags(replace(options.renamed(partial(translated, lang=lang)), by=options.by))

        steps = tuple(Step(translate(asked), translate(shown), sizes) for asked, shown, sizes in self.steps)
        return self if lang == "auto" else replace(self, steps=steps, lang=lang)

    def ask(self, options: Options) -> Self:
        """With other options for the next run. The table is read with them at once."""
        options = checked_options(options.keywords, options.edits)
        with suppress(Question):  # it will be asked
            options = self._settled(options)
        return self._then(options, self.result)

    def run(self) -> Self:
        """With the result of the options. Its clusters follow those of the last result, wherever they match."""
        if self.is_current:
            return self
        options = _as_asked(self._settled(self.asked))
        result = conclude(self._candidates(options), options)
        if earlier := self._kept(self.result.model) if self.result else dict(self.asked.edits).get("like"):
            with suppress(InputError):  # then it is another table, in which nothing matches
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

    def _settled(self, options: Options) -> Options:
        """With exact names for the columns, and with what the file itself declares."""
        settled = self._candidates(options).options
        return replace(settled, goal=options.goal, k=options.k, edits=options.edits, lang=self.lang)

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

    def _kept(self, model: Model) -> Earlier:
        """A copy of a model in the folder, for a command to follow."""
        (folder := self.folder / "earlier").mkdir(parents=True, exist_ok=True)
        write_archive(model, unnamed := folder / "unnamed")
        name = hashlib.sha256(unnamed.read_bytes()).hexdigest()[:8]
        return Earlier(model, str(unnamed.replace(folder / f"{name}.covey")))


def stamp_of(path: str | Path) -> Stamp:
    """What changes when a file does. None if it is not there."""
    with suppress(OSError):
        return (status := Path(path).stat()).st_size, status.st_mtime_ns
    return None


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
