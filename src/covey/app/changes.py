"""What the controls do to the options of the next run."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from covey.analysis import option_syntax as syntax
from covey.analysis.options import Edit, Option, Options, declared, least_share
from covey.app.work import Work
from covey.engine.checks import check_choice
from covey.tables.table import Column, Table
from covey.text import InputError, say

# No page can name a file to read.
OPTIONS = {one.name: one for one in declared(Options) if one.name not in ("schema", "like", "lang")}
_OPENING = {name for name, one in OPTIONS.items() if one.flag.panel in ("reading", "log")} - {"missing"}
# The options that name columns, by whether they hold one, a list or a setting for each.
_ONE, _SEVERAL = ("known", "row_weights", "labels"), ("exclude", "outcome", "amounts")
_EACH = ("types", "missing", "weights")
USES = ("cluster", "describe", "outcome", "known", "row_weights")


def use_of(column: Column) -> str:
    """One of the `USES`."""
    return column.left_out if column.left_out in USES else "describe" if column.left_out else "cluster"


def typed(options: Options, name: str) -> str:
    """An option's value, as a control shows it."""
    if name == "min_share":
        return f"{100 * share:g}" if (share := least_share(options.edits)) else ""
    value, option = getattr(options, name), OPTIONS[name]
    if name not in options.keywords:
        return ""
    return (
        str(value).lower()
        if option.flag.syntax is syntax.SWITCH
        else ",".join(option.flag.syntax.write(value))
    )


def with_fields(work: Work, fields: Mapping[str, str]) -> Work:
    """With the options that a form's `fields` give. An empty one leaves the choice to covey."""
    values = {name: _value(OPTIONS[name], text) for name, text in fields.items() if name in OPTIONS}
    options = work.asked
    if "min_share" in values:
        options = options.then([Edit("min_share", values.pop("min_share"))])
    if parts := {name.removeprefix("log."): text for name, text in fields.items() if name.startswith("log.")}:
        settings = {part: value for part, value in (options.log or {}).items() if part not in parts}
        values["log"] = settings | {
            part: None if text == "none" else text for part, text in parts.items() if text
        }
    return _with(work, _set(options, values), values)


def _value(option: Option, text: str) -> Any:
    kind, label = option.flag.syntax, say(f"field.{option.name}")
    if not (text := text if kind in (syntax.WORD, syntax.COLUMN) else text.strip()):  # a sheet may be " a"
        return option.default
    if kind is syntax.SHARES:
        [share] = kind.parse(label, [text.replace(",", ".").rstrip("% ") + "%"])
        if not isinstance(share, float) or share > 0.5:
            raise InputError(say("app.share_range"))
        return share
    if kind.given in (bool, int):
        return syntax.plain_value(text)
    return kind.parse(label, text if kind.given is str else [text])


def with_remedy(work: Work, remedy: Mapping[str, Any]) -> Work:
    """With the options of a remedy. Settings for some columns, or of a log, join those that there are."""
    options = work.asked
    for name, value in remedy.items():
        check_choice("option", name, OPTIONS)
        if name in _EACH and work.candidates:
            derived = [one for column in value for one in work.reviewed.derived.get(column, ())]
            options = _without(options, derived)
        if name in _SEVERAL:
            value = [*(getattr(options, name) or ()), *value]
        if name == "missing":
            value = {one: [*_settings(options, name).get(one, ()), *codes] for one, codes in value.items()}
        options = (
            _joined(options, name, value) if isinstance(value, Mapping) else _set(options, {name: value})
        )
    return _with(work, options, remedy)


def _with(work: Work, options: Options, changed: Collection[str]) -> Work:
    """Another sheet or summary has other columns, and so forgets what was said of them. Another reading may."""
    if "sheet" in changed or options.by is None:
        options = replace(options, by=None, log=None, as_of=None)
    if _OPENING.isdisjoint(changed):
        return work.ask(options)
    if {"sheet", "by"}.isdisjoint(changed):
        with suppress(InputError):
            return work.ask(options)
    return work.ask(_set(options, dict.fromkeys((*_ONE, *_SEVERAL, *_EACH, "columns", "within"))))


def with_columns(work: Work, names: Sequence[str], fields: Mapping[str, str]) -> Work:
    """With the role, the order of levels, the missing codes, the weight or the use that `fields` give some columns."""
    table, options = work.reviewed, work.asked
    names = [check_choice(say("choice.column"), name, table.columns) for name in names]
    if not names:
        raise InputError(say("app.tick_columns"))
    written = [name for name in names if all(one.name == name for one in table.columns[name].sources)]
    if fields.keys() & {"role", "levels", "reset"}:
        options = _without(options, [one for name in written for one in table.derived.get(name, ())])
    if "reset" in fields:
        options = _without(options, names)
    if role := fields.get("role") or _parts(fields.get("levels", ""), "\n"):
        options = _joined(options, "types", dict.fromkeys(written, role))
    if (text := fields.get("missing")) is not None:
        options = _joined(options, "missing", dict.fromkeys(written, _parts(text, "[,，]")))
    if (text := fields.get("weight")) is not None:
        weight = syntax.plain_value(text.strip().replace(",", ".")) if text.strip() else []
        options = _joined(options, "weights", dict.fromkeys(_usable(table, names), weight))
    if use := fields.get("use"):
        return _with_use(work, options, names, check_choice(say("field.use"), use, USES))
    return work.ask(options)


def _parts(text: str, separator: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(separator, text))))


def _usable(table: Table, names: Sequence[str]) -> Sequence[str]:
    """Among many columns, ids and the like are passed over. For one alone, they get their refusal."""
    return [name for name in names if table.columns[name].role.is_usable] if len(names) > 1 else names


def _with_use(work: Work, options: Options, names: Sequence[str], use: str) -> Work:
    columns = work.reviewed.columns
    names = [name for name in _usable(work.reviewed, names) if use_of(columns[name]) != use]
    if not names:
        return work.ask(options)
    options = _without(options, names, (*_ONE, "exclude", "outcome", "weights"))
    if use in _ONE:
        if len(names) > 1:
            raise InputError(say("app.one_column"))
        return work.ask(_set(options, {use: names[0]}))
    if use != "cluster":
        option = "exclude" if use == "describe" else use
        return work.ask(_set(options, {option: [*(getattr(options, option) or ()), *names]}))
    if options.columns:
        return work.ask(replace(options, columns=[*options.columns, *names]))
    # What a guess has left out comes back by a weight, which the others do not need.
    after = work.ask(options)
    held = [name for name in names if after.reviewed.columns[name].left_out]
    return work.ask(_joined(options, "weights", dict.fromkeys(held, 1))) if held else after


def _set(options: Options, values: Mapping[str, Any]) -> Options:
    return replace(options, **values)


def _settings(options: Options, name: str) -> dict[str, Any]:
    """An option's setting for each column. Codes for all columns go under a pattern."""
    value = getattr(options, name)
    return dict(value) if isinstance(value, Mapping) else {"*": value} if value and name == "missing" else {}


def _joined(options: Options, name: str, settings: Mapping[str, Any]) -> Options:
    """An empty list takes a setting away."""
    joined = {key: value for key, value in (_settings(options, name) | dict(settings)).items() if value != []}
    return _set(options, {name: joined or None})


def _without(
    options: Options, columns: Collection[str], names: Collection[str] = (*_ONE, *_SEVERAL, *_EACH)
) -> Options:
    """Without what the options of these `names` say of some columns."""
    columns = set(columns)
    for name in names if columns else ():
        value = getattr(options, name)
        if name in _EACH:
            options = _joined(options, name, {column: [] for column in columns})
        elif value and name in _SEVERAL:
            options = _set(options, {name: [one for one in value if one not in columns] or None})
        elif name in _ONE and value in columns:
            options = _set(options, {name: None})
    return options
