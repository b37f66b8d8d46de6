"""The flags that several commands share, and how their text becomes Python values."""

import re
from typing import Annotated, Any

import typer

_COLUMNS, _READING, _DASK = "Choosing columns", "Reading the table", "Tables beyond memory"


def _flag(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


TablePath = Annotated[
    str,
    typer.Argument(
        metavar="TABLE",
        help="A CSV, text, Excel or Parquet file, or a folder or 'pattern*' of Parquet files.",
        show_default=False,
    ),
]
Columns = Annotated[list[str] | None, _flag(_COLUMNS, "Cluster on these columns only.", metavar="A,B")]
Exclude = Annotated[
    list[str] | None, _flag(_COLUMNS, "Leave these out. They are still profiled.", metavar="A,B")
]
Types = Annotated[
    list[str] | None,
    _flag(
        _COLUMNS,
        "numeric, ordinal, nominal, asymmetric, date, text or id, or levels in order: 'size=S<M<L'.",
        metavar="NAME=ROLE",
    ),
]
Weights = Annotated[
    list[str] | None, _flag(_COLUMNS, "A weight of 2 counts a column twice.", metavar="NAME=2")
]
Scale = Annotated[str, _flag(_COLUMNS, "auto, zscore, minmax, max, meanad, mad or none.", metavar="NAME")]
Known = Annotated[str | None, _flag(_COLUMNS, "A column of known groups to compare with.", metavar="NAME")]
Sheet = Annotated[str | None, _flag(_READING, "The sheet of a workbook.", metavar="NAME")]
Encoding = Annotated[str | None, _flag(_READING, "Such as utf-8, gbk or cp1252.", metavar="NAME")]
Separator = Annotated[str | None, _flag(_READING, "The character between cells.", metavar="CHAR")]
Decimal = Annotated[str | None, _flag(_READING, "The decimal mark: a point or a comma.", metavar="CHAR")]
Header = Annotated[bool | None, _flag(_READING, "Whether the first row has names.", "--header/--no-header")]
DayFirst = Annotated[bool | None, _flag(_READING, "How to read 01/02/2024.", "--day-first/--month-first")]
Scheduler = Annotated[
    str | None, _flag(_DASK, "A running Dask scheduler. By default covey starts its own.", metavar="ADDRESS")
]
Workers = Annotated[int | None, _flag(_DASK, "Worker processes. By default one for each CPU.", metavar="N")]
Memory = Annotated[
    str | None,
    _flag(_DASK, "The limit for each worker, such as 2GB.", "--memory", "--memory-limit", metavar="SIZE"),
]
Dashboard = Annotated[bool, _flag(_DASK, "Serve Dask's dashboard, to this machine only.", "--dashboard")]


def parse_k(text: str | None) -> int | range | list[int] | None:
    """ "3", "2-8" or "3,5,7".

    >>> parse_k("2-8")
    range(2, 9)
    """
    if text is None or text == "auto":
        return None
    if span := re.fullmatch(r"(\d+)\s*(?:-|:|\.\.)\s*(\d+)", text):
        return range(int(span[1]), int(span[2]) + 1)
    if not re.fullmatch(r"-?\d+(,\d+)*", text):
        raise ValueError(f"--k takes a number such as 4, or a range such as 2-8, not {text!r}.")
    return [int(part) for part in text.split(",")]


def parse_pairs(flag: str, items: list[str] | None) -> dict[str, Any] | None:
    """NAME=VALUE pairs, separated by commas or given by repeating the flag. A name may hold commas.

    >>> parse_pairs("--params", ["eps=0.5,min_samples=4", "size, cm=S<M<L"])
    {'eps': 0.5, 'min_samples': 4, 'size, cm': ['S', 'M', 'L']}
    """
    pairs = {}
    for item in items or []:
        if not re.fullmatch(r".+=[^,=]+", item, re.DOTALL):
            raise ValueError(f"{flag} takes NAME=VALUE, not {item!r}.")
        for name, value in re.findall(r"(.+?)=([^,=]+)(?:,|$)", item, re.DOTALL):
            pairs[name.strip()] = value.split("<") if "<" in value else _value(value.strip())
    return pairs or None


def parse_weights(items: list[str] | None) -> Any:
    """Pairs, or one number for each column."""
    if items and "=" not in "".join(items):
        return [_value(part.strip()) for part in ",".join(items).split(",")]
    return parse_pairs("--weights", items)


def _value(text: str) -> Any:
    if re.fullmatch(r"[+-]?\d+", text):
        return int(text)
    try:
        return float(text)
    except ValueError:
        return {"true": True, "false": False, "none": None}.get(text.lower(), text)
