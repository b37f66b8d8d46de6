"""Every option, declared once. The API, the commands and `Analysis.command` all read these declarations.

An option's help is the catalogue's ``option.NAME``. Nothing here loads a heavy library, since ``--help`` reads it.
"""

import os
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby, takewhile
from typing import Annotated, Any, NamedTuple, Self

from covey.analysis import option_syntax as syntax
from covey.analysis.methods import METHODS
from covey.text import say


class Flag(NamedTuple):
    """How an option appears on the command line, where its name is that of its field."""

    syntax: syntax.Syntax
    metavar: str | None = None
    panel: str = "fit"  # its heading in the help. Those of "reading" go to `read_table`.
    alias: str = ""
    negation: str = ""


class Option(NamedTuple):
    """A field of a class of options."""

    name: str
    type: Any
    default: Any
    flag: Flag

    @property
    def spelling(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def help(self) -> str:
        return say(f"option.{self.name}", methods=", ".join(METHODS))

    def words(self, value: Any) -> Iterator[str]:
        """The arguments that give it this value."""
        if self.flag.syntax is syntax.SWITCH:
            yield self.spelling if value else self.flag.negation
        else:
            yield from (word for text in self.flag.syntax.write(value) for word in (self.spelling, text))


Lang = Annotated[str, Flag(syntax.WORD, "en|zh", "results")]
AsOf = Annotated[Any, Flag(syntax.WORD, "DATE", "log")]


class Edit(NamedTuple):
    """One use of an option of the panel "edits". Edits follow the choice of a solution, one after another."""

    name: str
    value: Any

    @property
    def takes_numbers(self) -> bool:
        """Whether it names clusters, and so means nothing for another solution."""
        return self.name in ("merge", "split")

    @property
    def call(self) -> str:
        """The method of an analysis that makes it."""
        if self.takes_numbers:
            return f".{self.name}({', '.join(map(str, self.value))})"
        return f".revise({self.name}={self.value!r})"


def least_share(edits: Iterable[Edit]) -> float:
    """The share that these edits want of every cluster, or 0."""
    return max((value for name, value in edits if name == "min_share"), default=0)


def declared(options: Any) -> list[Option]:
    """The options of a dataclass whose fields are annotated with a `Flag`."""
    found: Any = [one for one in fields(options) if hasattr(one.type, "__metadata__")]
    return [Option(one.name, one.type.__origin__, one.default, *one.type.__metadata__) for one in found]


def from_flags(options: Any, given: Mapping[str, Any], order: Sequence[str]) -> Any:
    """An instance of a class of options, from what a command line has `given` each, in this `order`."""
    used = [option for option in declared(options) if given.get(option.name) is not None]
    values = {one.name: one.flag.syntax.parse(one.spelling, given[one.name]) for one in used}
    if uses := {one.name: iter(values.pop(one.name)) for one in used if one.flag.panel == "edits"}:
        values["edits"] = tuple(Edit(name, next(uses[name])) for name in order if name in uses)
    return options(**values)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of every command that reads a table."""

    sheet: Annotated[str | int | None, Flag(syntax.WORD, "NAME", "reading")] = None
    encoding: Annotated[str | None, Flag(syntax.WORD, "NAME", "reading")] = None
    separator: Annotated[str | None, Flag(syntax.WORD, "CHAR", "reading")] = None
    decimal: Annotated[str | None, Flag(syntax.WORD, "CHAR", "reading")] = None
    header: Annotated[bool | None, Flag(syntax.SWITCH, None, "reading", negation="--no-header")] = None
    day_first: Annotated[bool | None, Flag(syntax.SWITCH, None, "reading", negation="--month-first")] = None
    missing: Annotated[Any, Flag(syntax.CODES, "9,99", "reading")] = None
    transpose: Annotated[bool | None, Flag(syntax.SWITCH, None, "reading", negation="--no-transpose")] = None

    def given(self) -> Iterator[tuple[Option, Any]]:
        """Each option that differs from its default, and its value."""
        for option in declared(self):
            value = getattr(self, option.name)
            if type(value) is not type(option.default) or value != option.default:
                yield option, value

    @property
    def keywords(self) -> dict[str, Any]:
        """The options that were given, as Python takes them."""
        return {option.name: value for option, value in self.given()}

    @property
    def reading(self) -> dict[str, Any]:
        """Those of them that go to `read_table`."""
        return {option.name: value for option, value in self.given() if option.flag.panel == "reading"}


@dataclass(frozen=True, kw_only=True)
class Predicting(Reading):
    """The options of ``covey predict``."""

    lang: Lang = "auto"
    as_of: AsOf = None


@dataclass(frozen=True, kw_only=True)
class Speaking:
    """The option of ``covey app``."""

    lang: Lang = "auto"


@dataclass(frozen=True, kw_only=True)
class Options(Reading):
    """The keywords of `covey.analyze`, whose signature has the inherited ones as ``**reading``."""

    k: Annotated[int | Iterable[int] | None, Flag(syntax.K_VALUES, "N", alias="-k")] = None
    goal: Annotated[str, Flag(syntax.WORD, "NAME")] = "auto"
    method: Annotated[str, Flag(syntax.WORD, "NAME")] = "auto"
    schema: Annotated[Any, Flag(syntax.WORD, "FILE", "columns")] = None
    columns: Annotated[Sequence[Any] | None, Flag(syntax.COLUMNS, "A,B", "columns")] = None
    exclude: Annotated[Sequence[Any] | None, Flag(syntax.COLUMNS, "A,B", "columns")] = None
    types: Annotated[Mapping[Any, Any] | None, Flag(syntax.COLUMN_PAIRS, "NAME=ROLE", "columns")] = None
    weights: Annotated[Any, Flag(syntax.COLUMN_NUMBERS, "NAME=2", "columns")] = None
    row_weights: Annotated[Any, Flag(syntax.COLUMN, "NAME", "columns")] = None
    scale: Annotated[str, Flag(syntax.WORD, "NAME", "columns")] = "auto"
    within: Annotated[str | None, Flag(syntax.WORD, "WAY", "columns")] = None
    metric: Annotated[str, Flag(syntax.WORD, "NAME")] = "auto"
    outliers: Annotated[str, Flag(syntax.WORD, "WAY")] = "flag"
    repeats: Annotated[str, Flag(syntax.WORD, "WAY")] = "thin"
    rare_levels: Annotated[str, Flag(syntax.WORD, "WAY", "columns")] = "pool"
    known: Annotated[Any, Flag(syntax.COLUMN, "NAME", "columns")] = None
    outcome: Annotated[Any, Flag(syntax.COLUMNS, "A,B", "columns")] = None
    by: Annotated[Any, Flag(syntax.COLUMN, "NAME", "log")] = None
    log: Annotated[Mapping[str, Any] | None, Flag(syntax.PAIRS, "PART=NAME", "log")] = None
    as_of: AsOf = None
    labels: Annotated[Any, Flag(syntax.COLUMN, "NAME")] = None
    min_share: Annotated[float | None, Flag(syntax.SHARES, "0.1", "edits")] = None
    like: Annotated[Any, Flag(syntax.FOLDERS, "FOLDER", "edits")] = None
    merge: Annotated[Any, Flag(syntax.MERGES, "N,N", "edits")] = None
    split: Annotated[Any, Flag(syntax.SPLITS, "N", "edits")] = None
    names: Annotated[Mapping[Any, str] | None, Flag(syntax.CLUSTER_NAMES, "N=NAME", "results")] = None
    amounts: Annotated[Any, Flag(syntax.COLUMNS_OR_NONE, "A,B", "results")] = None
    lang: Lang = "auto"
    seed: Annotated[int, Flag(syntax.INTEGER, "N")] = 0
    params: Annotated[Mapping[str, Any] | None, Flag(syntax.PAIRS, "NAME=VALUE", alias="--param")] = None
    edits: tuple[Edit, ...] = ()  # once the options are checked, it stands for those of that panel

    @property
    def ks(self) -> list[int] | None:
        """The numbers of clusters to try, if the user gave any."""
        return None if self.k is None else list(self.k) if isinstance(self.k, Iterable) else [self.k]

    def by_name(self, columns: Collection[str]) -> Self:
        """The same options, with every column that they refer to as its exact name."""
        return replace(
            self, **{one.name: one.flag.syntax.by_name(value, columns) for one, value in self.given()}
        )

    def renamed(self, new: Callable[[str], str]) -> Self:
        """The same options, after `by_name`, for a table whose columns have `new` names."""

        def rename(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {new(name): setting for name, setting in value.items()}
            return new(value) if isinstance(value, str) else list(map(new, value))

        named = (pair for pair in self.given() if pair[0].flag.syntax.by_name is not syntax.WORD.by_name)
        return replace(self, **{option.name: rename(value) for option, value in named})

    @property
    def first_edits(self) -> tuple[Edit, ...]:
        """Those before any merge or split."""
        return tuple(takewhile(lambda edit: not edit.takes_numbers, self.edits))

    def of_another(self, **changes: Any) -> Self:
        """The options for another solution, in which the clusters' numbers will mean other clusters."""
        kept = [edit for edit in self.edits if not edit.takes_numbers]
        return replace(self, **changes, names=None, edits=()).then(kept)

    def then(self, edits: Iterable[Edit]) -> Self:
        """With further edits. Between merges and splits, the last `min_share` counts, and then the last `like`."""
        every: list[Edit] = []
        for takes_numbers, run in groupby((*self.edits, *edits), lambda edit: edit.takes_numbers):
            some = list(run)
            every += some if takes_numbers else sorted({one.name: one for one in some}.values(), reverse=True)
        return replace(self, edits=tuple(edit for edit in every if edit.value))

    @property
    def flags(self) -> list[str]:
        """The arguments that give these options."""
        by_name = {option.name: option for option in declared(self)}
        given = [*self.given(), *((by_name[name], value) for name, value in self.edits)]
        given.sort(key=lambda pair: pair[0].name == "names")  # they go by the numbers after the edits
        return [word for option, value in given for word in option.words(value)]

    @classmethod
    def parse(cls, flags: Iterable[str]) -> Self:
        """The unchecked options that have these `flags`.

        >>> Options.parse(["--k", "3-5", "--no-header", "--exclude", "id"]).keywords
        {'header': False, 'k': range(3, 6), 'exclude': ['id']}
        """
        known = {word: one for one in declared(cls) for word in (one.spelling, one.flag.negation)}
        words, order, given = iter(flags), [], dict[str, Any]()
        for word in words:
            order.append(name := known[word].name)
            if (kind := known[word].flag.syntax.given) is bool:
                given[name] = word == known[word].spelling
            else:
                given[name] = kind(next(words)) if kind in (str, int) else [*given.get(name, ()), next(words)]
        return from_flags(cls, given, order)

    def command(self, path: str | None) -> str:
        """The command line that repeats the run, or the Python call if something that it took was in memory."""
        files = [path, *(edit.value.path for edit in self.edits if edit.name == "like")]
        if None in files or not isinstance(self.schema, str | os.PathLike | None):
            return self.call("table")
        return shlex.join(["covey", "analyze", str(path), *self.flags])

    def call(self, table: str) -> str:
        """The Python call that repeats the run, on the expression `table`."""
        keywords, later = self.keywords | dict(self.first_edits), self.edits[len(self.first_edits) :]
        calls = [edit.call for edit in later]
        if later and self.names:
            calls.append(f".rename({keywords.pop('names')!r})")
        written = {
            name: "schema" if hasattr(one, "codebook") else repr(one) for name, one in keywords.items()
        }
        arguments = "".join(f", {name}={value}" for name, value in written.items())
        return f"covey.analyze({table}{arguments}){''.join(calls)}"
