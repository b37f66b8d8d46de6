"""How each kind of option is written on a command line, and read from one."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from covey.text import InputError, say


class Syntax(NamedTuple):
    """One kind of option.

    Typer hands over a value of the type `given`, and ``parse(flag, value)`` makes it what Python takes.
    `write` goes back, to one word for each use of the flag. ``by_name(value, columns)`` turns every column
    that the value refers to, perhaps by position, into its name.
    """

    given: Any
    parse: Callable[[str, Any], Any] = lambda _, value: value
    write: Callable[[Any], list[str]] = lambda value: [str(value)]
    by_name: Callable[[Any, Any], Any] = lambda value, _: value


def _parse_k(flag: str, text: str) -> range | list[int] | None:
    """ "3", "2-8" or "3,5,7".

    >>> _parse_k("--k", "2-8")
    range(2, 9)
    """
    if text == "auto":
        return None
    if span := re.fullmatch(r"(\d+)\s*(?:-|:|\.\.)\s*(\d+)", text):
        return range(int(span[1]), int(span[2]) + 1)
    if not re.fullmatch(r"-?\d+(,\d+)*", text):
        raise InputError(say("refusal.k_syntax", flag=flag, text=text))
    return [int(part) for part in text.split(",")]


def _parse_pairs(flag: str, items: list[str]) -> dict[str, Any]:
    """NAME=VALUE pairs, separated by commas or given by repeating the flag. A name may hold commas.

    >>> _parse_pairs("--params", ["eps=0.5,min_samples=4", "size, cm=S<M<L"])
    {'eps': 0.5, 'min_samples': 4, 'size, cm': ['S', 'M', 'L']}
    """
    pairs = {}
    for item in items:
        if not re.fullmatch(r".+=[^,=]+", item, re.DOTALL):
            raise InputError(say("refusal.pair_syntax", flag=flag, text=item))
        for name, value in re.findall(r"(.+?)=([^,=]+)(?:,|$)", item, re.DOTALL):
            pairs[name.strip()] = value.split("<") if "<" in value else plain_value(value.strip())
    return pairs


def _parse_weights(flag: str, items: list[str]) -> Any:
    """Pairs, or one number for each column."""
    if "=" in "".join(items):
        return _parse_pairs(flag, items)
    return [plain_value(part.strip()) for part in ",".join(items).split(",")]


def _parse_names(flag: str, items: list[str]) -> dict[int, str]:
    """NUMBER=NAME pairs, in which a name may hold anything, or the names of clusters 0, 1 and so on.

    >>> _parse_names("--names", ["0=Young, keen,2=2024"]), _parse_names("--names", ["New,Old"])
    ({0: 'Young, keen', 2: '2024'}, {0: 'New', 1: 'Old'})
    """
    if "=" not in "".join(items):
        return dict(enumerate(items if len(items) > 1 else re.split("[,，]", items[0])))
    pairs = [pair for item in items for pair in re.split(r"[,，](?=\s*\d+\s*=)", item)]
    if wrong := [pair for pair in pairs if not re.match(r"\s*\d+\s*=", pair)]:
        raise InputError(say("refusal.names_syntax", flag=flag, text=wrong[0]))
    return {int(number): name for number, _, name in (pair.partition("=") for pair in pairs)}


def _parse_codes(flag: str, items: list[str]) -> Any:
    """Codes for every column, or NAME=CODES for one.

    >>> _parse_codes("--missing", ["9,99"]), _parse_codes("--missing", ["age=-1,999,Q1=none"])
    (['9', '99'], {'age': ['-1', '999'], 'Q1': ['none']})
    """
    if "=" not in "".join(items):
        return re.split("[,，]", ",".join(items))
    if wrong := [item for item in items if not re.fullmatch(".+=.+", item)]:
        raise InputError(say("refusal.pair_syntax", flag=flag, text=wrong[0]))
    pairs = (pair for item in items for pair in re.findall(r"(.+?)=([^=]+?)(?:,(?=[^,=]+=)|$)", item))
    return {name.strip(): re.split("[,，]", codes) for name, codes in pairs}


def _parse_clusters(flag: str, items: list[str]) -> list[list[int]]:
    """The numbers in each use of the flag.

    >>> _parse_clusters("--merge", ["3,5", "0+1"])
    [[3, 5], [0, 1]]
    """
    if wrong := [item for item in items if not re.fullmatch(r"\s*\d+(\s*[,，+ ]\s*\d+)*\s*", item)]:
        raise InputError(say("refusal.merge_syntax", flag=flag, text=wrong[0]))
    return [list(map(int, re.findall(r"\d+", item))) for item in items]


def _parse_splits(flag: str, items: list[str]) -> list[dict[int, int]]:
    """For each use of the flag, some clusters and the number of parts of each.

    >>> _parse_splits("--split", ["2", "0=3,1"])
    [{2: 2}, {0: 3, 1: 2}]
    """
    if wrong := [item for item in items if not re.fullmatch(r"\d+(=\d+)?([,，]\s*\d+(=\d+)?)*", item)]:
        raise InputError(say("refusal.split_syntax", flag=flag, text=wrong[0]))
    return [{int(one): int(k or 2) for one, k in re.findall(r"(\d+)=?(\d*)", item)} for item in items]


def _parse_shares(flag: str, items: list[str]) -> list[Any]:
    """Fractions or percentages.

    >>> _parse_shares("--min-share", ["0.1", "15%"])
    [0.1, 0.15]
    """
    return [
        float(item[:-1]) / 100 if re.fullmatch(r"\d+(\.\d+)?%", item) else plain_value(item) for item in items
    ]


def _write_codes(value: Any) -> list[str]:
    from covey.tables.read import as_codes

    if isinstance(value, Mapping):
        return [f"{name}={','.join(as_codes(codes))}" for name, codes in value.items()]
    return [",".join(as_codes(value))]


def plain_value(text: str) -> Any:
    """The number, truth or None that some text spells, or else the text."""
    if re.fullmatch(r"[+-]?\d+", text):
        return int(text)
    try:
        return float(text)
    except ValueError:
        return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def _write(value: Any) -> list[str]:
    """A range, a mapping, a list of numbers or one value."""
    if isinstance(value, range):
        return [f"{value[0]}-{value[-1]}"]
    if isinstance(value, Mapping):
        return [f"{name}={'<'.join(map(str, _several(setting)))}" for name, setting in value.items()]
    return [",".join(map(str, _several(value)))]


def _several(value: Any) -> list[Any]:
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _name(column: Any, columns: Any) -> str:
    from covey.tables.names import find_column

    return find_column(column, columns)


def _names(value: Any, columns: Any) -> list[str]:
    from covey.tables.names import find_columns

    return find_columns(_several(value), columns)


def _keys(value: Any, columns: Any) -> Any:
    from covey.tables.names import by_column

    return by_column(value, columns) if hasattr(value, "items") else _several(value)


def _or_json(syntax: Syntax) -> Syntax:
    """A syntax of pairs, in which a pair that it would cut up is written as JSON.

    >>> PAIRS.write({"size": ["S", "M"], "pay": ["<1,000", "more"]})
    ['size=S<M', '{"pay": ["<1,000", "more"]}']
    """

    def parse(flag: str, items: list[str]) -> Any:
        if not any(item.startswith('{"') for item in items):
            return syntax.parse(flag, items)
        pairs: dict[Any, Any] = {}
        for item in items:
            try:
                pairs.update(json.loads(item) if item.startswith('{"') else syntax.parse(flag, [item]))
            except (ValueError, TypeError):
                raise InputError(say("refusal.pair_syntax", flag=flag, text=item)) from None
        return pairs

    def texts(pairs: Mapping[Any, Any]) -> dict[str, list[str]]:
        return {str(name): [str(one).lower() for one in _several(setting)] for name, setting in pairs.items()}

    def write_pair(name: Any, setting: Any) -> str:
        [word] = syntax.write({name: setting})
        with suppress(InputError):
            if texts(parse("", [word])) == texts({name: setting}):
                return word
        return json.dumps({name: setting}, ensure_ascii=False, default=_several)

    def write(value: Any) -> list[str]:
        return (
            [write_pair(*pair) for pair in value.items()]
            if isinstance(value, Mapping)
            else syntax.write(value)
        )

    return syntax._replace(parse=parse, write=write)


WORD, INTEGER, SWITCH = Syntax(str), Syntax(int), Syntax(bool)
K_VALUES = Syntax(str, _parse_k, _write)
PAIRS = _or_json(Syntax(list[str], _parse_pairs, _write))
CLUSTER_NAMES = _or_json(Syntax(list[str], _parse_names, _write))
# Edits take effect in the order of their flags, so each use of one is parsed and written by itself.
MERGES, SHARES = Syntax(list[str], _parse_clusters, _write), Syntax(list[str], _parse_shares)
SPLITS = Syntax(list[str], _parse_splits, lambda split: ["{}={}".format(*split).removesuffix("=2")])
FOLDERS = Syntax(list[str], write=lambda earlier: [earlier.path])
CODES = _or_json(Syntax(list[str], _parse_codes, _write_codes, _keys))
COLUMN = Syntax(str, by_name=_name)
COLUMNS = Syntax(list[str], write=list, by_name=_names)
COLUMNS_OR_NONE = COLUMNS._replace(
    write=lambda value: list(value) or ["none"],
    by_name=lambda value, columns: [] if _several(value) == ["none"] else _names(value, columns),
)
COLUMN_PAIRS = PAIRS._replace(by_name=_keys)
COLUMN_NUMBERS = _or_json(Syntax(list[str], _parse_weights, _write, _keys))
