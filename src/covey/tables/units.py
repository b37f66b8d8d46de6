"""Units of measurement, and how to convert between those of one kind."""

import re

# The size of each unit, with "|" between its names. Names are in lower case and singular.
_KINDS: dict[str, dict[str, float]] = {
    "mass": {
        **{"μg|ug|mcg": 1e-6, "mg|毫克": 1e-3, "g|gr|gram|克": 1, "kg|kilo|kilogram|公斤": 1e3, "斤": 500},
        **{"t|tonne|吨": 1e6, "oz|ounce": 28.349523125, "lb|pound|磅": 453.59237},
    },
    "length": {
        **{
            "nm": 1e-9,
            "μm|um": 1e-6,
            "mm|毫米": 1e-3,
            "cm|厘米|公分": 0.01,
            "m|meter|metre|米": 1,
            "km|公里": 1e3,
        },
        **{
            "in|inch|inche|英寸": 0.0254,
            "ft|foot|feet|英尺": 0.3048,
            "yd|yard": 0.9144,
            "mi|mile|英里": 1609.344,
        },
    },
    "area": {
        "cm2": 1e-4,
        "m2|sqm|平米|平方米": 1,
        "ha|公顷": 1e4,
        "km2|平方公里": 1e6,
        "ft2|sqft": 0.09290304,
    },
    "volume": {
        "μl|ul": 1e-6,
        "ml|cc|毫升": 1e-3,
        "cl": 0.01,
        "dl": 0.1,
        "l|liter|litre|升": 1,
        "m3|立方米": 1e3,
    },
    "time": {
        **{"ns": 1e-9, "μs|us": 1e-6, "ms|毫秒": 1e-3, "s|sec|second|秒": 1, "min|minute|分钟": 60},
        **{"h|hr|hour|小时": 3600, "d|day|天": 86_400, "wk|week|周": 604_800},
        **{"mo|month|个月": 2_629_800, "y|yr|year|年|岁": 31_557_600},
    },
    "speed": {"km/h|kph|kmh": 1, "m/s": 3.6, "mph": 1.609344},
    "data": {"byte": 1, "kb|kib": 2**10, "mb|mib": 2**20, "gb|gib": 2**30, "tb|tib": 2**40},
    "power": {"w|瓦": 1, "kw": 1e3},
    "frequency": {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    "share": {"%": 1, "‰": 0.1},
    "temperature": {"°c": 1, "°f": 5 / 9},
    "dollar": {"$|us$|usd|dollar|美元": 1},
    "euro": {"€|eur|euro|欧元": 1},
    "sterling": {"£|gbp|英镑": 1},
    "yuan": {"¥|cny|rmb|yuan|元|¥元": 1},
}
_UNITS = {
    name: (kind, size)
    for kind, sizes in _KINDS.items()
    for names, size in sizes.items()
    for name in names.split("|")
}
_ZEROS = {"°f": 32}
_MONEY = {"dollar", "euro", "sterling", "yuan"}
_WRITTEN = re.compile(r"[(\[（].*[)\]）]|.*[%°$/].*|[千万亿]?[元人个次吨]|count|number|points|units?")


def unit_name(written: str) -> str:
    """One spelling for a unit, whatever its case and number.

    >>> unit_name("Lbs"), unit_name("ms"), unit_name("S")
    ('lb', 'ms', 's')
    """
    name = written.lower().removesuffix(".")
    return name if name in _UNITS else name.removesuffix("s")


def is_unit(cell: str) -> bool:
    """Whether a cell names a unit, as those in a row under the header do."""
    return unit_name(cell) in _UNITS or _WRITTEN.fullmatch(cell.lower()) is not None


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
