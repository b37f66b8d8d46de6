"""Find the marks of returns and of sales that did not stand. Those that are only plausible are suggested."""

from functools import partial

import polars as pl

from covey.prepare.logs.sample import (
    CELLS,
    NEARLY_ALL,
    LogSample,
    as_part,
    is_named,
    is_plain,
    qualifier,
    rank,
    share,
)
from covey.prepare.logs.totals import signed_amount
from covey.tables.names import name_key
from covey.tables.table import Role
from covey.text import Decision, remedy

_MOST_KINDS = 12
_RARE, _MINORITY = 0.1, 0.3
_RETURNS, _UNDONE = ["returns", "beside_sale"], ["returned", "cancelled"]


class Returns:
    """Gives columns their parts, and finds the `patterns` of the cells that mark a line."""

    def __init__(self, log: LogSample, sign: int) -> None:
        self.log, self.patterns = log, dict[str, str]()
        self.amounts = log.frame.with_columns(signed_amount(log.parts, sign).alias(""))[""]
        self.returns = (self.amounts < 0).fill_null(False)
        log.find("refund", (name for name in log.free if name in log.numbers or not log.frame[name].count()))
        refunds = log.frame[log.parts["refund"]] if "refund" in log.parts else self.amounts * 0
        self.refunds = refunds.cast(pl.Float64).abs().fill_null(0)
        few = [name for name in log.free if log.frame[name].n_unique() <= _MOST_KINDS]
        self._find_credit_notes()
        self.returns |= self._find("kind", {name: self._return_words(name) for name in few}, _RETURNS)
        void = self._find("status", {name: self._void_words(name) for name in few}, [*_UNDONE, "failed"])
        self._check_refunds()
        settled = self.returns | void | self.amounts.eq_missing(0) | (self.refunds > 0)
        for name in (name for name in few if name not in log.attributes):
            for part, words in (("status", _UNDONE), ("kind", _RETURNS + ["yes"] * is_plain("flag", name))):
                marked = log.marked(name, *words) & ~settled
                if marked.any() and part not in log.settings and name != log.parts.get(part):
                    self._suggest(name, log.table.words(name), marked, part, name)
                    break

    def _find(self, part: str, found: dict[str, list[str]], usual: list[str]) -> pl.Series:
        """Take the column that marks most lines, and return those. One that marks none may do so in a later log."""
        log = self.log
        counts = {name: log.marked(name, *words).sum() for name, words in found.items() if words}
        # A column without marks is not taken from the profiles or the shares.
        wanted = [name for name in counts if name in log.attributes or is_named("category", name)]
        spare = [one for one in counts if counts[one] or one not in wanted or log.frame[one].n_unique() == 1]
        log.take(part, sorted(spare, key=lambda name: (-counts[name], not is_plain(part, name), name)))
        if (name := log.parts.get(part)) is None:
            return self.returns
        words = found.get(name) or usual + ["yes"] * is_named("flag", name)
        if part == "status":
            words = [one for one in words if not self._are_taken_off(log.marked(name, one))]
            self.patterns["returned"] = CELLS["returned"] + f"|{CELLS['yes']}" * (rank("flag", name) == 1)
        self.patterns[part] = "|".join(CELLS[one] for one in words)
        return log.marked(name, *words)

    def _return_words(self, name: str) -> list[str]:
        """The kinds of words in a column that make a line a return."""
        words = ["yes"] if is_plain("flag", name) else _RETURNS + _UNDONE
        marked = self.log.marked(name, *words)
        # A flag beside the amount of a refund marks the sale that was refunded.
        is_flag = rank("flag", name) == 0 and share(marked) < _RARE and not self.refunds.filter(marked).sum()
        if is_flag or self._undo_purchases(marked):
            return words
        if self.log.marked(name, "sale").any():
            return _RETURNS * (marked.any() or is_plain("kind", name))
        return ["returns"] * is_plain("kind", name)

    def _void_words(self, name: str) -> list[str]:
        """The kinds of words in a column that mark a sale that did not stand."""
        marked = partial(self.log.marked, name)
        if marked("sale").any() and marked("browsing").any():
            return ["browsing", *_UNDONE, "failed"]
        if is_plain("flag", name):
            is_trip = name_key(name).endswith("return") and share(marked("yes")) > _RARE
            words = [] if is_trip or name not in self.log.free else ["yes", *_UNDONE]
        else:
            words = ["returns", *_UNDONE, "failed"] * self._is_of_orders(name, marked(*_UNDONE).any())
        return words if words and not self._are_of_customers(marked(*words)) else []

    def _is_of_orders(self, name: str, has_undone: bool) -> bool:
        """Whether a column is the status of the order, and not that of a warranty or the like.

        Its name then has nothing that the order's other columns lack, as with ride_status beside ride_id.
        """
        log, is_status = self.log, is_named("status", name)
        ids = [one.name for one in log.table.columns.values() if one.role is Role.ID and not one.missing]
        own = [
            qualifier("status", one) for one in {*log.parts.values(), *ids} - {log.parts["customer"], name}
        ]
        is_own = qualifier("status", name) in " ".join(own)
        done = log.marked(name, "delivered", *["done", "sale"] * (not is_status))
        return (is_own or done.any()) if has_undone else ((is_own and is_status) or done.all())

    def _find_credit_notes(self) -> None:
        """Letters before an invoice's number may be those of a shop or a series, unless a rare C is the only one."""
        log = self.log
        if (name := log.parts.get("invoice")) in (None, log.parts.get("date")) or "credit" in log.settings:
            return
        starts = log.table.words(name).str.extract(r"^(\p{L}*)[-_/ ]?\d").str.to_uppercase()
        is_usual = share(starts == "") > 1 - _RARE and starts.drop_nulls().is_in(["", "C"]).all()
        found = {"C"} if is_usual and not (self.returns & (starts != "C")).any() else set()
        for start in sorted(starts.filter(starts.str.contains(f"^({CELLS['credit']})$")).unique()):
            marked = starts.eq_missing(start) & ~self.returns
            if start in found or self._undo_purchases(marked):
                found.add(start)
                self.returns |= marked
            elif 0 < share(marked) < _MINORITY:
                self._suggest(name, starts, marked, "credit", start)
        self.patterns["invoice"] = "|".join(sorted(found))

    def _check_refunds(self) -> None:
        """A column of refunds is taken off, unless other lines do that or the amounts are net of it."""
        log, refunds = self.log, self.refunds
        marked = (refunds > 0) & ~self.returns
        signs = [refunds > 2 * self.amounts]
        signs += [(log.frame[gross] - refunds - self.amounts).abs() < 0.01 for gross in log.numbers]
        is_net = any(share(sign.filter(marked)) > 0.5 for sign in signs)
        is_net |= is_named("net", log.parts.get("amount", ""))
        if marked.any() and "refund" not in log.settings and (is_net or self._have_returns(marked, refunds)):
            name = log.parts.pop("refund")
            doubt = Decision("doubt.refund_kept", f"--log refund={name}", column=name)
            log.doubts.append(doubt.about((), as_part("refund", name)))

    def _suggest(self, name: str, cells: pl.Series, marked: pl.Series, part: str, value: str) -> None:
        setting = f"{part}={value}"
        about = {"cell": cells.filter(marked).min(), "share": share(marked), "setting": setting}
        doubt = Decision("doubt.marks", f"--log {setting}", column=name, **about)
        self.log.doubts.append(doubt.about((), remedy("remedy.no_sales", log={part: value})))

    def _undo_purchases(self, marked: pl.Series) -> bool:
        """Whether these lines repeat the amount of a customer's purchase, far more often than the rest do."""
        these, rest = marked & ~self.returns, ~marked & ~self.returns
        repeats = partial(self._paired, those=rest, key=self.amounts)
        return these.any() and repeats(these) > repeats(rest) + 0.5

    def _are_taken_off(self, marked: pl.Series) -> bool:
        """Whether lines of returns allow for these sales, or a column says what part of each was refunded."""
        refunds, amounts = self.refunds.filter(marked), self.amounts.filter(marked)
        in_part = share(refunds > 0) > NEARLY_ALL and (refunds < NEARLY_ALL * amounts).any()
        return in_part or self._have_returns(marked, self.amounts)

    def _have_returns(self, marked: pl.Series, amounts: pl.Series) -> bool:
        """Whether these sales have a line for their return too, by its amount or by its invoice."""
        keys = [amounts.zip_with(~self.returns, self.amounts).abs()]
        keys += [self.log.frame[name] for part, name in self.log.parts.items() if part == "invoice"]
        return any(self._paired(marked & ~self.returns, self.returns, key) > 0.5 for key in keys)

    def _paired(self, these: pl.Series, those: pl.Series, key: pl.Series) -> float:
        """The share of `these` lines whose customer has another among `those` with the same key."""
        lines = pl.DataFrame({"by": self.log.frame[self.log.parts["customer"]], "key": key, "those": those})
        others = lines.select(pl.col("those").sum().over("by", "key") > pl.col("those")).to_series()
        return share(others.filter(these & key.is_not_null()))

    def _are_of_customers(self, marked: pl.Series) -> bool:
        """Whether a mark is on all of a regular customer's purchases or none, as for a cancelled membership."""
        by, invoice = self.log.parts["customer"], self.log.parts.get("invoice")
        purchases = (pl.col(invoice).n_unique() if invoice else pl.len()).over(by)
        lines = self.log.frame.with_columns(marked.alias("")).filter(purchases > 2)
        shares = lines.group_by(by).agg(pl.col("").mean())[""]
        return share(shares.filter(shares > 0) == 1) > NEARLY_ALL
