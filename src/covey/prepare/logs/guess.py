"""Find what each column of a log is for, from a sample that has all the lines of some customers."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from covey.engine.checks import check_choice
from covey.prepare.logs.recipe import MONEY, PARTS, Recipe
from covey.tables.cells.dates import dates_from_numbers
from covey.tables.names import find_column, name_key
from covey.tables.table import Column, Role, Table, tally
from covey.text import Decision, say

_WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
_CELLS = _WORDS["cells"]
_SETTINGS = (*PARTS, "returns", "void", "credit", "guest", "sign", "per_invoice")
_NEARLY_ALL = 0.98
_MOST_KINDS = 12
_FIRST_YEAR = 1900
_FEW_ITEMS = 5
_MOST_PRODUCTS = 30  # with more, products are too many to stand in for categories
_MOST_CREDIT = 0.3  # a commoner first letter is that of a shop or a series
_REPEATS, _FEWEST_CUSTOMERS = 2.5, 10


def guess_recipe(sample: Table, by: str, settings: Mapping[str, Any]) -> tuple[Recipe, list[Decision]]:
    """The recipe, but for its categories and period. `settings` are the user's, and None leaves a part out."""
    for name in settings:
        check_choice("log setting", name, _SETTINGS)
    log = _Log(sample, by, settings)
    log.find_parts()
    parts, patterns = log.parts, log.patterns()
    has_amounts = any(part in parts for part in MONEY)
    total = "quantity" if parts.keys() & MONEY == {"quantity"} else "amount"
    measures = {"recency": say("measure.recency")} if "date" in parts else {}
    measures["frequency"] = say("measure.frequency")
    if has_amounts:
        measures |= {"total": say(f"measure.total_{total}"), "mean": say(f"measure.mean_{total}")}
    attributes = tuple(name for name in log.steady if name not in parts.values())
    numbers = {parts[part] for part in (*MONEY, "refund") if part in parts}
    day = Role.NUMERIC if "date" in parts and log.counts_days(parts["date"]) else Role.DATE
    roles = dict.fromkeys(numbers, Role.NUMERIC) | {parts.get("date"): day}
    columns = tuple(
        log.column(name, roles.get(name)) for name in dict.fromkeys([*parts.values(), *attributes])
    )
    recipe = Recipe(columns, parts, attributes, patterns, log.sign(), log.per_invoice(), measures, {})
    return recipe, list(_decisions(recipe, log))


def lettered_invoices(cells: pl.DataFrame) -> list[str]:
    """The columns of invoice numbers in which a few with letters would otherwise be read as strays."""
    named = (
        name
        for name, dtype in cells.schema.items()
        if dtype == pl.String and _rank("invoice", name) is not None
    )
    return [name for name in named if cells[name].str.contains(r"^\p{L}+[-_/ ]?\d+$").any()]


def advise(table: Table, n_rows: int) -> list[Decision]:
    """The advice to use ``--by``, if an id repeats many times in a table, or in a sample of its `n_rows`."""
    ids = [name for name, column in table.columns.items() if column.role is Role.ID]
    named = [name for name in table.columns if _rank("customer", name) is not None]
    customers = [name for name in named if name in ids or table.columns[name].role is Role.NOMINAL]
    repeats = {}
    for name in customers or ids:
        values = table.frame[name].drop_nulls()
        if (distinct := values.n_unique()) >= (_FEWEST_CUSTOMERS if name in ids else 2 * _FEWEST_CUSTOMERS):
            repeats[name] = 1 + (len(values) / distinct - 1) * n_rows / table.n_rows
    if not repeats or min(repeats.values()) < _REPEATS:  # then some id does name the rows
        return []
    name = next(iter(repeats))
    return [Decision("doubt.log", "--by", column=name)]


class _Log:
    """A sample of a log, and the `parts` that have been found in it."""

    def __init__(self, sample: Table, by: str, settings: Mapping[str, Any]) -> None:
        self.sample, self.frame, self.by, self.settings = sample, sample.frame, by, settings
        self.parts = {"customer": by}
        self.parts |= {
            part: find_column(settings[part], sample.columns)
            for part in PARTS
            if settings.get(part) is not None
        }
        filled = [name for name in sample.columns if name != by and self.frame[name].count()]
        self.steady = [name for name in filled if self._is_steady(name, by) is not False]
        self.free = filled

    def find_parts(self) -> None:
        numbers = [name for name in self.free if self.frame[name].dtype.is_numeric()]
        words = [name for name in self.free if self.frame[name].dtype in (pl.String, pl.Enum)]
        self._find("date", filter(self._holds_days, self.free))
        self._take("date", filter(self._numbers_days, numbers))
        self._find("invoice", (name for name in self.free if self._holds_invoices(name)))
        self._find("refund", numbers)
        self._find_money(numbers)
        self._find("status", (name for name in self.free if self._marked(name, "void")))
        self._take("status", (name for name in self.free if self._holds_outcomes(name)))
        self._take("status", filter(self._holds_visits, words))
        self._take("kind", (name for name in self.free if self._holds_returns(name)))
        self._find("kind", (name for name in words if self.frame[name].n_unique() == 1))  # for later logs
        self._find("category", (name for name in self.free if self._holds_categories(name)))
        self._take("invoice", filter(self._dates_baskets, [self.parts.get("date")]))

    def patterns(self) -> dict[str, str]:
        """For each part whose cells say something of a line, the pattern of those that do."""
        usual = {"customer": _CELLS["guest"], "invoice": self._credit()}
        for part, cells in (("kind", "returns"), ("status", "void")):
            usual[part] = self._pattern(self.parts.get(part, ""), cells)
        found = {}
        for part, key in {
            "customer": "guest",
            "invoice": "credit",
            "kind": "returns",
            "status": "void",
        }.items():
            pattern = usual[part]
            if key in self.settings:
                given = self.settings[key]
                listed = given if isinstance(given, list | tuple) else str(given).split("|")
                pattern = given is not None and "|".join(pl.escape_regex(str(word)) for word in listed)
                if pattern and part not in self.parts:
                    raise ValueError(say("refusal.log_needs", setting=key, part=part))
            if pattern and part in self.parts:
                found[part] = f"(?i)^(?:{pattern})" + (r"[-_/ ]?\d" if part == "invoice" else "$")
        return found

    def sign(self) -> int:
        """A bank writes spending as negative."""
        if "sign" in self.settings:
            return int(check_choice("sign", str(self.settings["sign"]), ("1", "-1")))
        amounts = self.frame[self.parts["amount"]] if "amount" in self.parts else pl.Series([0])
        return -1 if amounts.dtype.is_numeric() and (amounts < 0).sum() > 2 * (amounts > 0).sum() else 1

    def per_invoice(self) -> bool:
        if "per_invoice" not in self.settings:
            return "amount" in self.parts and self._is_invoice_total(self.parts["amount"])
        return (
            check_choice("per_invoice", str(self.settings["per_invoice"]).lower(), ("true", "false"))
            == "true"
        )

    def counts_days(self, name: str) -> bool:
        """Whether a column of dates counts days from some start. Larger numbers are years or dates."""
        return self.frame[name].dtype.is_numeric() and bool((self.frame[name] < _FIRST_YEAR).any())

    def column(self, name: str, role: Role | None) -> Column:
        """How to read a column in all the lines. Words get their role once there is one row a customer."""
        column, dtype = self.sample.columns[name], self.frame[name].dtype
        if role is None and name in self.parts.values():
            role = Role.ID
        elif role is None:
            role = Role.NUMERIC if dtype.is_numeric() else Role.DATE if dtype.is_temporal() else Role.TEXT
        return replace(column, role=role, levels=(), missing=0, reason="")

    def _find_money(self, numbers: list[str]) -> None:
        """An amount for each line if there is one, or else a quantity and a price, or else what there is."""
        if any(_rank("price", name) is not None for name in numbers):
            self._take("quantity", filter(self._counts_items, numbers))
        if self.settings.get("price") is None:
            self._find("amount", (name for name in numbers if not self._is_invoice_total(name)))
        self._find("quantity", numbers)
        if "amount" not in self.parts:
            self._find("price", numbers)
        if not self.parts.keys() & {"amount", "price"}:
            self._find("amount", numbers)
        measured = [
            name
            for name in numbers
            if self.sample.columns[name].role is Role.NUMERIC
            and name not in (*self.steady, *self.parts.values())
        ]
        if not self.parts.keys() & MONEY and len(measured) == 1:
            self._take("amount", measured)

    def _counts_items(self, name: str) -> bool:
        """Beside a price, an "amount" of a few whole units is a quantity."""
        values = self.frame[name]
        is_few = values.dtype.is_integer() and 2 * (values.abs() <= _FEW_ITEMS).sum() > values.count()
        is_alone = all(_rank("quantity", other) is None for other in self.free)
        return name_key(name) == "amount" and is_few and is_alone

    def _find(self, part: str, names: Iterable[str]) -> None:
        """Give a part to the best named of these columns. One that varies for a customer comes first."""
        ranks = {name: _rank(part, name) for name in names}
        named = [(name in self.steady, rank, name) for name, rank in ranks.items() if rank is not None]
        self._take(part, (name for *_, name in sorted(named)))

    def _take(self, part: str, names: Iterable[Any]) -> None:
        if part not in self.settings and part not in self.parts:
            taken = [name for one, name in self.parts.items() if {one, part} != {"date", "invoice"}]
            name = next((name for name in names if name not in taken), None)
            self.parts |= {} if name is None else {part: name}

    def _is_steady(self, name: str, key: str) -> bool | None:
        """Whether a column has one value for nearly each value of `key`. None if no `key` repeats."""
        pairs = self.frame.select(key=pl.col(key), value=pl.col(name)).drop_nulls()
        groups = pairs.group_by("key").agg(pl.len(), pl.col("value").n_unique()).filter(pl.col("len") > 1)
        return (groups["value"] == 1).sum() >= _NEARLY_ALL * groups.height if groups.height else None

    def _is_invoice_total(self, name: str) -> bool:
        if (invoice := self.parts.get("invoice")) in (None, name, self.parts.get("date")):
            return False
        repeated = self.frame[invoice].drop_nulls().is_duplicated()
        is_usual = repeated.sum() >= max(10, len(repeated) / 10)  # or some lines were merely saved twice
        return is_usual and name not in self.steady and bool(self._is_steady(name, invoice))

    def _holds_days(self, name: str) -> bool:
        values = self.frame[name].drop_nulls()
        if values.dtype.is_temporal():
            return bool((values.cast(pl.Date).to_physical() != 0).any())  # or it is a time of day
        # The surest names may hold a spreadsheet's count of days too.
        rank = _rank("date", name)
        is_long = (
            values.dtype.is_numeric() and rank in (0, 1) and bool((values > (1e7 if rank else 3e4)).all())
        )
        return is_long and not dates_from_numbers(values).has_nulls()

    def _numbers_days(self, name: str) -> bool:
        """Such as 1 to 700, and not a day of the week, or of the month in another column."""
        cycle = 31 if any(_rank("month", other) is not None for other in self.free) else 7
        return (
            _rank("day", name) is not None
            and self.counts_days(name)
            and bool((self.frame[name] > cycle).any())
        )

    def _holds_invoices(self, name: str) -> bool:
        """Each customer may count their own orders from 1, but these are no amounts, dates or kinds."""
        values = self.frame[name]
        return values.dtype.is_integer() or (
            values.dtype == pl.String and values.n_unique() > len(values) ** 0.4
        )

    def _holds_returns(self, name: str) -> bool:
        """A product or a ticket called "Return" is not the mark of one."""
        is_named = any(_rank(part, name) is not None for part in ("kind", "status", "flag"))
        return (
            self._has_few(name) and (is_named or self._marked(name, "sale")) and self._marked(name, "returns")
        )

    def _holds_outcomes(self, name: str) -> bool:
        """Such as "Delivered" and "Cancelled", in a column of any name that is not of kinds."""
        is_other = _rank("kind", name) is not None or _rank("flag", name) is not None or name in self.steady
        return (
            self._has_few(name)
            and not is_other
            and self._marked(name, "void")
            and not self._marked(name, "sale")
        )

    def _holds_visits(self, name: str) -> bool:
        """Such as "view", "cart" and "purchase"."""
        return self._has_few(name) and self._marked(name, "sale") and self._marked(name, "browsing")

    def _has_few(self, name: str) -> bool:
        return self.frame[name].n_unique() <= _MOST_KINDS

    def _holds_categories(self, name: str) -> bool:
        distinct = self.frame[name].drop_nulls().n_unique()
        is_count = self.frame[name].dtype.is_numeric() and self.sample.columns[name].role.is_quantity
        return distinct > 1 and not is_count and (_rank("category", name) == 0 or distinct <= _MOST_PRODUCTS)

    def _dates_baskets(self, date: str | None) -> bool:
        """Whether the lines that a customer has at one time are one purchase."""
        if date is None:
            return False
        pairs = self.frame.select(self.by, date).drop_nulls()
        has_no_time = self.frame[date].dtype == pl.Date or self.counts_days(date)
        return pairs.n_unique() < (0.7 if has_no_time else _NEARLY_ALL) * pairs.height

    def _pattern(self, name: str, cells: str) -> str:
        if cells != "sale" and self._is_flag(name):
            return _CELLS[cells] + "|" + _CELLS["yes"]
        if cells == "returns" and name and self._marked(name, "sale"):
            return _CELLS[cells] + "|" + _CELLS["beside_sale"]
        if cells == "void" and name and self._holds_visits(name):
            return _CELLS[cells] + "|" + _CELLS["browsing"]
        return str(_CELLS[cells])

    def _is_flag(self, name: str) -> bool:
        """Whether a column says yes or no of a line, and not of a customer, as "cancelled" may."""
        if _rank("flag", name) is None or self.frame[name].drop_nulls().n_unique() > 2:
            return False
        is_set = self.sample.words(name).str.contains(f"(?i)^(?:{_CELLS['yes']})$").fill_null(False)
        lines = pl.DataFrame({"customer": self.frame[self.by], "set": is_set})
        shares = lines.filter(pl.len().over("customer") > 2).group_by("customer").mean()["set"]
        return int((shares == 1).sum()) <= _NEARLY_ALL * int((shares > 0).sum())

    def _marked(self, name: str, cells: str) -> bool:
        """Whether some of a column's cells, but not all, are such words."""
        words = self.sample.words(name)
        return 0 < words.str.contains(f"(?i)^(?:{self._pattern(name, cells)})$").sum() < len(words)

    def _credit(self) -> str:
        """The usual letters of credit notes, unless invoices are in several series that may have any."""
        if self.parts.get("invoice") in (None, self.parts.get("date")):
            return ""
        numbers = self.sample.words(self.parts["invoice"]).drop_nulls()
        starts = dict(tally(numbers.str.extract(r"^(\p{L}*)").str.to_uppercase()).iter_rows())
        rare = [start for start in _CELLS["credit"] if starts.get(start, 0) < _MOST_CREDIT * len(numbers)]
        others = [count for start, count in starts.items() if start not in rare]
        return "|".join(rare) if others and others[0] >= 0.9 * sum(others) else ""


def _rank(part: str, name: str) -> int | None:
    """How surely a name is that of a part, surest at 0."""
    key = name_key(name)
    if part in _WORDS["unlike"] and re.search(_WORDS["unlike"][part], key):
        return None
    return next((at for at, pattern in enumerate(_WORDS["names"][part]) if re.search(pattern, key)), None)


def _decisions(recipe: Recipe, log: _Log) -> Iterator[Decision]:
    parts, measures = recipe.parts, recipe.measures
    if "date" not in parts:
        yield Decision("log.no_date", "--log date=COLUMN")
    way = (
        "line" if "invoice" not in parts else "moment" if parts["invoice"] == parts.get("date") else "invoice"
    )
    yield Decision(
        f"log.by_{way}", "--log invoice=COLUMN", name=measures["frequency"], column=parts.get("invoice")
    )
    if not recipe.has_amounts:
        yield Decision("doubt.no_amount", "--log amount=COLUMN")
    else:
        used = ["amount"] if "amount" in parts else [part for part in MONEY if part in parts]
        code = "log.product" if len(used) > 1 else "log.amount"
        option = "--log " + ",".join(f"{part}=COLUMN" for part in used)
        names = {"total": measures["total"], "mean": measures["mean"]}
        yield Decision(code, option, columns=[parts[part] for part in used], **names)
    if recipe.sign < 0:
        yield Decision("log.negative", "--log sign=1")
    if recipe.per_invoice:
        yield Decision("log.per_invoice", "--log per_invoice=false", column=parts.get("amount"))
    if "refund" in parts:
        yield Decision("log.refund", "--log refund=none", column=parts["refund"])
    if recipe.attributes:
        yield Decision("log.attributes", "--columns", columns=recipe.attributes)
    if unused := [name for name in log.sample.columns if name not in (*parts.values(), *recipe.attributes)]:
        yield Decision("log.unused", "--log", columns=unused)
