"""How a table is read, as something to look at, save, edit and give back."""

import hashlib
import os
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import tomli_w

from covey.analysis.option_checks import checked_options
from covey.analysis.options import Options, declared
from covey.tables.names import by_column, find_column
from covey.tables.read import as_codes
from covey.tables.schema.apply import RULES, WITHIN, apply, can_derive, written
from covey.tables.schema.blanks import BLANK
from covey.tables.table import Column, Role, Table
from covey.tables.titles import titles
from covey.text import Decision, InputError, in_own_language, say
from covey.text.wording import shorten

# A column's use in the file, by the reason for which it is left out. Any other is "describe".
_USES = {
    "": "cluster",
    "excluded": "exclude",
    "known": "known",
    "outcome": "outcome",
    "row_weights": "row_weights",
}
_AS_THEY_ARE = ("label", "unit", "decimal", "day_first", "multiples", "share", "rule", "terms")
# The options that decide which columns there are.
_OPENING = {
    option.name: option.flag.syntax
    for option in declared(Options)
    if option.name
    in ("sheet", "encoding", "separator", "header", "transpose", "by", "log", "as_of", "within")
}
Cell = str | int | float


class _OptionTypes(msgspec.Struct):
    """The types that a file must give to those options that take only one."""

    encoding: str = ""
    separator: str = ""
    header: bool | int = True
    transpose: bool | int = False
    log: list[str] = []


class _Entry(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """One column in the file. What is not said is guessed."""

    role: Literal["numeric", "ordinal", "nominal", "asymmetric", "date", "text", "id", None] = None
    use: Literal["cluster", "describe", "exclude", "known", "outcome", "row_weights", None] = None
    label: str = ""
    missing: list[Cell] | None = None
    levels: tuple[Cell, ...] = ()
    value_labels: dict[str, str] = {}
    weight: float | None = None
    continuous: bool = False  # what asking for "numeric" adds: whole numbers are not taken as steps or counts
    unit: str = ""
    decimal: Literal[".", ","] = "."
    day_first: bool | None = None
    multiples: bool | None = None
    share: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0
    rule: str = ""
    sources: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()

    @classmethod
    def of(cls, column: Column) -> "_Entry":
        """A column that only feeds others has no use of its own."""
        fields = {
            key: value for key in _AS_THEY_ARE if (value := getattr(column, key)) != getattr(cls(), key)
        }
        codes: Any = [
            int(code) if code.lstrip("-").isdecimal() and str(int(code)) == code else code
            for code in column.missing_codes
        ]
        return cls(
            **fields,
            role=None if column.role is Role.CONSTANT else column.role.value,  # type: ignore[arg-type]
            use=None if column.left_out == "source" else _USES.get(column.left_out, "describe"),  # type: ignore[arg-type]
            missing=None if column.sources else codes,
            levels=column.levels,
            value_labels=dict(column.value_labels),
            weight=column.weight if "weight" in column.fixed else None,
            continuous=column.is_asked and column.role is Role.NUMERIC,
            sources=tuple(source.name for source in column.sources),
        )

    def fields(self) -> dict[str, Any]:
        """What it says, as fields of a `Column`."""
        found = {
            key: getattr(self, key) for key in _AS_THEY_ARE if getattr(self, key) != getattr(_Entry(), key)
        }
        role = self.role or ("ordinal" if self.levels else None)
        use = None if self.use == "cluster" and role in ("id", "text") else self.use
        if role:
            found |= {"role": Role(role), "reason": "asked" if self.continuous else "schema"}
            found["levels"] = (
                () if role in ("numeric", "date", "text", "id") else tuple(map(str, self.levels))
            )
        if use:
            found["left_out"] = {word: reason for reason, word in _USES.items()}.get(use, "described")
        if self.value_labels:
            found["value_labels"] = tuple(self.value_labels.items())
        said = {"role": role, "use": use, "missing": self.missing is not None}
        codes = tuple(as_codes(self.missing)) if self.missing else ()
        return found | {"missing_codes": codes, "fixed": frozenset(filter(said.get, said))}


class Codebook(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What a schema's file holds: how the table is opened, its written `columns`, and those `derived` from them."""

    options: dict[str, Any] = {}
    columns: dict[str, _Entry] = {}
    derived: dict[str, _Entry] = {}

    @classmethod
    def of(cls, schema: "Schema | str | os.PathLike[str] | None") -> "Codebook":
        if schema is None or isinstance(schema, Schema):
            return schema.codebook() if schema else cls()
        try:
            codebook = msgspec.convert(tomllib.loads(Path(schema).read_text(encoding="utf-8-sig")), cls)
            msgspec.convert(codebook.options, _OptionTypes)
        except (tomllib.TOMLDecodeError, msgspec.ValidationError, UnicodeError) as error:
            raise InputError(say("schema.faulty", file=Path(schema).name, detail=error)) from None
        return codebook

    @property
    def entries(self) -> dict[str, dict[str, Any]]:
        return {name: entry.fields() | {"rule": ""} for name, entry in self.columns.items()}

    def under(self, options: Options) -> Options:
        """The user's options and, where they say nothing, those that this amounts to."""
        if unknown := self.options.keys() - _OPENING.keys():
            raise InputError(say("schema.no_option", name=min(unknown), options=list(_OPENING)))
        said = {name: _OPENING[name].parse(name, value) for name, value in self.options.items()}
        entries = self.columns | self.derived
        for use in ("known", "outcome", "row_weights"):
            if names := [name for name, entry in entries.items() if entry.use == use]:
                said[use] = names if use == "outcome" else names[0]
        weighted = {name: one.weight for name, one in entries.items() if one.use in (None, "cluster")}
        said["weights"] = {name: weight for name, weight in weighted.items() if weight is not None} or None
        if said["weights"] and hasattr(options.weights, "items"):
            options = replace(options, weights=said["weights"] | dict(options.weights))
        return replace(checked_options(said | options.keywords), edits=options.edits)

    def derive(self, table: Table, options: Options) -> Table:
        """A table that was read with the `entries`, with the derived columns that no edit or option overrules."""
        columns, typed = [], by_column(options.types or {}, table.columns, strict=False)
        for name, entry in self.derived.items():
            sources = tuple(table.columns[find_column(source, table.columns)] for source in entry.sources)
            keeps_blanks = entry.rule in ("ticked", "blank_is_zero") and any(
                BLANK in one.missing_codes for one in sources
            )
            if keeps_blanks or any(
                one.left_out or typed.get(one.name, entry.rule) != entry.rule for one in sources
            ):
                continue
            fields = entry.fields()
            is_stated = "role" in fields and sources and entry.rule in RULES
            if not (is_stated and can_derive(table, column := Column(name, **fields, sources=sources))):
                raise InputError(say("schema.no_rule", column=name, rules=list(RULES)))
            columns.append(replace(column, reason=entry.rule))
        return apply(table, columns)


@dataclass(frozen=True, eq=False, repr=False)
class Schema:
    """Each column's role, use, missing codes, levels and label, and the `decisions` that led to them.

    `covey.inspect` returns one, and `covey.analyze` takes it or its file.

    >>> import covey
    >>> schema = covey.inspect({"size": [1.5, 2.5, 9.0], "kind": ["a", "b", "a"]}, exclude="kind")
    >>> schema.used, schema.columns["kind"].role.value
    (['size'], 'nominal')
    """

    table: Table
    rows: int
    lang: str
    options: dict[str, Any]  # those that open the table

    @property
    def columns(self) -> dict[str, Column]:
        return self.table.columns

    @property
    def used(self) -> list[str]:
        """The columns that are clustered on."""
        return self.table.used

    @property
    def decisions(self) -> list[Decision]:
        return [decision.worded_in(self.lang) for decision in self.table.decisions]

    def codebook(self) -> Codebook:
        # The option `within` makes its columns anew.
        columns = {
            name: replace(one, left_out="") if one.left_out == "within" else one
            for name, one in self.columns.items()
            if one.rule not in WITHIN
        }
        derived = [column for column in columns.values() if column.sources]
        sources = {one.name: replace(one, left_out="source") for one in written(derived)}
        as_written = (
            sources.get(name, one) for name, one in columns.items() if name in sources or not one.sources
        )
        kept = [one for one in derived if one.role is not Role.SOURCE]
        return Codebook(
            self.options, *({one.name: _Entry.of(one) for one in some} for some in (as_written, kept))
        )

    @in_own_language
    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write it as TOML, to read and edit. It replaces no file but a schema that has not been edited."""
        path, sections = Path(path), msgspec.to_builtins(self.codebook())
        parts = [say("schema.heading") + "\n", tomli_w.dumps({"options": self.options}) * bool(self.options)]
        for section in ("columns", "derived"):
            for name, entry in sections.get(section, {}).items():
                parts.append(f"# {shorten(self.why(name), 200)}\n" + tomli_w.dumps({section: {name: entry}}))
        if path.exists() and _sealed((before := path.read_bytes()).partition(b"\n")[2]) != before:
            raise FileExistsError(say("schema.foreign", path=path))
        path.write_bytes(_sealed("\n".join(filter(None, parts)).encode()))
        return path

    @in_own_language
    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for JSON. A column's `reason` explains its role, and `left_out` why it is not `used`."""
        short = titles(self.columns.values())
        columns = [
            {
                **{"name": name, "title": short[name], "role": one.role.value, "missing": one.missing},
                "distinct": self.table.frame.get_column(name).n_unique() - (one.missing > 0),
                **{"reason": str(one.why), "used": not one.left_out},
                "left_out": say(f"left_out.{one.left_out}") if one.left_out else None,
            }
            for name, one in self.columns.items()
        ]
        findings = [decision.to_dict() for decision in self.decisions]
        return {
            "name": self.table.name,
            "lang": self.lang,
            "rows": self.rows,
            "columns": columns,
            "findings": findings,
        }

    @in_own_language
    def __repr__(self) -> str:
        lines = (f"{shorten(name, 40)}: {one.role}, {self.why(name)}" for name, one in self.columns.items())
        return "\n".join(
            [say("terminal.size", table=self.table.name, rows=self.rows, columns=self.columns), *lines]
        )

    def why(self, name: str) -> str:
        """The reason for a column's role and use."""
        return why(self.columns[name])


def why(column: Column) -> str:
    """The reason for a column's role and, unless that says it all, for its not being used."""
    if not column.left_out or (column.left_out in (column.role, "empty") and column.role is not Role.SOURCE):
        return str(column.why)
    return say("schema.not_used", role=column.why, reason=say(f"left_out.{column.left_out}"))


def opening(options: Options) -> dict[str, Any]:
    """Those of the options that a schema keeps, as their flags take them."""
    kept = {name: value for name, value in options.keywords.items() if name in _OPENING}
    words = {name: _OPENING[name].write(value) for name, value in kept.items()}
    plain = {name: value for name, value in kept.items() if isinstance(value, str | int)}
    return {name: some if name == "log" else some[0] for name, some in words.items()} | plain


def _sealed(text: bytes) -> bytes:
    """The text under a line with its checksum, by which an edit shows."""
    return f"# covey schema {hashlib.sha256(text).hexdigest()[:12]}\n".encode() + text
