"""One row a customer from a log of purchases, against the same summary in pandas."""

import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.race import Race
from covey.prepare.logs import summarise_log

LINES = 10_000_000
_folder = cache(tempfile.TemporaryDirectory)


@cache
def _file(kind: str, n: int) -> Path:
    """Four lines an invoice and five invoices a customer, with credit notes and lines without a customer."""
    rng = np.random.default_rng(0)
    invoice = np.sort(rng.integers(0, n // 4, n))
    customer = rng.integers(0, n // 20, n // 4)
    credit, nobody = (rng.random((2, n // 4)) < 0.02)[:, invoice]
    seconds = np.sort(rng.integers(0, 365 * 86_400, n // 4))[invoice]
    log = {
        "invoice": pl.Series(["", "C"]).gather(credit.astype(int)) + pl.Series(invoice).cast(pl.String),
        "date": pl.Series((1_700_000_000 + seconds) * 10**6).cast(pl.Datetime("us")),
        "customer": pl.Series(customer[invoice]).set(pl.Series(nobody), None),
        "category": pl.Series(["food", "toys", "books", "garden", "tools", "sport"])[rng.integers(0, 6, n)],
        "quantity": rng.integers(1, 9, n) * np.where(credit, -1, 1),
        "price": rng.lognormal(1, 1, n).round(2),
    }
    path = Path(_folder().name) / f"log-{n}.{kind}"
    if kind == "CSV":
        pl.DataFrame(log).write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
    else:
        pl.DataFrame(log).write_parquet(path)
    return path


def _ours(kind: str, n: int) -> pl.DataFrame:
    return summarise_log(_file(kind, n), "customer")[0].frame


def _pandas(kind: str, n: int) -> Any:
    import pandas as pd

    path = _file(kind, n)
    log = pd.read_csv(path, parse_dates=["date"]) if kind == "CSV" else pd.read_parquet(path)
    log["amount"] = log["quantity"] * log["price"]
    bought = log[(log["quantity"] > 0) & ~log["invoice"].str.startswith("C")].groupby("customer")
    summary = log.groupby("customer").agg(total_amount=("amount", "sum"))
    summary["recency"] = (log["date"].max().normalize() - bought["date"].max().dt.normalize()).dt.days
    summary["tenure"] = (log["date"].max().normalize() - bought["date"].min().dt.normalize()).dt.days
    returned = -log["amount"].clip(upper=0).groupby(log["customer"]).sum()
    summary["return_share"] = (returned / (summary["total_amount"].clip(lower=0) + returned)).fillna(0)
    summary["frequency"] = bought["invoice"].nunique().reindex(summary.index, fill_value=0)
    summary["mean_amount"] = summary["total_amount"] / summary["frequency"].replace(0, np.nan)
    spent = log.groupby(["customer", "category"])["amount"].sum().unstack(fill_value=0).round(6).clip(lower=0)
    return summary.join(spent.div(spent.sum(axis=1), axis=0).fillna(0).add_prefix("share_"))


def _same(ours: pl.DataFrame, theirs: Any) -> bool:
    return np.allclose(ours[list(theirs)].to_numpy(), theirs.to_numpy(), atol=1e-6, equal_nan=True)


def races() -> Iterator[Race]:
    for kind in ("CSV", "Parquet"):
        yield Race(
            f"Read a {kind} log of {LINES:,} lines, and sum it up by customer",
            partial(_ours, kind, LINES),
            {"pandas": partial(_pandas, kind, LINES)},
            _same,
            target=2,
        )
