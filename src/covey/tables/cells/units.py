"""Units of measurement, and how to convert between those of one kind."""

import re

from covey.tables.words import word_lists

_UNITS = {
    name: (kind, size)
    for kind, sizes in word_lists("units").items()
    for names, size in sizes.items()
    for name in names.split("|")
}
_LENGTHS = {name: size for name, (kind, size) in _UNITS.items() if kind == "length"}
_UNITS |= {f"{name}2": ("area", size**2) for name, size in _LENGTHS.items()}
_UNITS |= {f"{name}3": ("volume", 1000 * size**3) for name, size in _LENGTHS.items()}
_POWERS = {"square": 2, "sq": 2, "平方": 2, "cubic": 3, "cu": 3, "立方": 3}
QUALIFIER = rf"(?:{'|'.join(_POWERS)}|fl)\.? ?"  # the first word of a unit that has two
_ZEROS = {"°f": 32}
_MONEY = {"dollar", "euro", "sterling", "yuan"}
_WRITTEN = re.compile(r"[(\[（].*[)\]）]|.*[%°$/].*|[千万亿]?[元人个次吨]|count|number|points|units?")


def unit_name(written: str) -> str:
    """One spelling for a unit, whatever its case and number.

    >>> unit_name("Lbs"), unit_name("ms"), unit_name("S")
    ('lb', 'ms', 's')
    >>> unit_name("sq. ft."), unit_name("square metres"), unit_name("m^3"), unit_name("cups")
    ('ft2', 'metre2', 'm3', 'cup')
    """
    name = written.lower().removesuffix(".").replace("^", "")
    found = None if name in _UNITS else re.fullmatch(f"({QUALIFIER})(.+)", name)
    if found and (power := _POWERS.get(found[1].rstrip(". "))) and (side := unit_name(found[2])) in _LENGTHS:
        return f"{side}{power}"
    return name if name in _UNITS else name.removesuffix("s")


def is_unit(cell: str) -> bool:
    """Whether a cell names a unit, as those in a row under the header do."""
    return unit_name(cell) in _UNITS or _WRITTEN.fullmatch(cell.lower()) is not None


def in_full(unit: str, others: list[str]) -> str:
    """The unit that a lone prefix stands for among `others`. Any other stays as it is.

    >>> in_full("k", ["m"]), in_full("t", ["gb"]), in_full("t", ["kg"])
    ('km', 'tb', 't')
    """
    others = [other for other in others if other and other != unit]
    if len(unit) > 1 or any(conversion(unit, other) for other in others):
        return unit
    whole = ((unit + other[-1], other) for other in others if unit in "kt" or len(other) > 1)
    return next((name for name, other in whole if conversion(name, other)), unit)


def is_money(unit: str) -> bool:
    return unit in _UNITS and _UNITS[unit][0] in _MONEY


def conversion(unit: str, target: str) -> tuple[float, float] | None:
    """The factor and then the offset that take a value to the `target` unit, if it is of the same kind.

    >>> conversion("kg", "g"), conversion("kg", "km")
    ((1000.0, 0.0), None)
    """
    (kind, size), (other, other_size) = (_UNITS.get(name, (name, 1)) for name in (unit, target))
    factor = size / other_size
    return (factor, _ZEROS.get(target, 0) - factor * _ZEROS.get(unit, 0)) if kind == other else None
