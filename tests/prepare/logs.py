"""A shop's log as such logs come, and its summary in plain pandas."""

import numpy as np
import pandas as pd

CATEGORIES = ["Food", "Toys", "Books"]


def retail(n_customers=300, seed=0):
    """Invoices of several lines, credit notes and lines without a customer, and each customer's group."""
    rng = np.random.default_rng(seed)
    group = np.arange(n_customers) % 3  # regulars, big spenders and lapsed customers
    owner = np.repeat(np.arange(n_customers), rng.poisson(np.array([30, 5, 2])[group]) + 1)
    day = rng.integers(0, np.array([365, 365, 90])[group[owner]])
    moment = pd.Timestamp("2023-01-01") + pd.to_timedelta(
        day * 1440 + rng.integers(480, 1200, len(day)), "min"
    )
    credit, nobody = rng.random((2, len(owner))) < 0.04
    invoice = np.repeat(np.arange(len(owner)), rng.integers(1, 6, len(owner)))
    customer, n = owner[invoice], len(invoice)
    log = pd.DataFrame(
        {
            "InvoiceNo": np.char.add(
                np.where(credit, "C", ""), (536_000 + np.arange(len(owner))).astype(str)
            )[invoice],
            "StockCode": rng.integers(10_000, 99_999, n),
            "Category": rng.choice(CATEGORIES, n, p=[0.5, 0.3, 0.2]),
            "Quantity": rng.integers(1, 9, n) * np.where(credit[invoice], -1, 1),
            "InvoiceDate": moment[invoice],
            "UnitPrice": (rng.lognormal(1, 0.3, n) * np.array([1, 12, 1])[group[customer]]).round(2),
            "CustomerID": np.where(nobody[invoice], np.nan, 12_000 + customer),
            "Country": rng.choice(["France", "Spain"], n_customers)[customer],
        }
    )
    return log.sort_values("InvoiceDate", ignore_index=True), pd.Series(
        group, 12_000 + np.arange(n_customers)
    )


def by_pandas(log, as_of=None):
    log = log.dropna(subset="CustomerID").assign(amount=log.Quantity * log.UnitPrice)
    log["day"] = log.InvoiceDate.dt.normalize()
    log = log[log.day <= (as_of := pd.Timestamp(as_of or log.day.max()))]
    bought, total = log[log.Quantity > 0].groupby("CustomerID"), log.groupby("CustomerID").amount.sum()
    frequency = bought.InvoiceNo.nunique()
    returned = -log.amount.clip(upper=0).groupby(log.CustomerID).sum()
    summary = pd.DataFrame(
        {
            "recency": (as_of - bought.day.max()).dt.days,
            "frequency": frequency.reindex(total.index, fill_value=0),
            "total_amount": total,
            "mean_amount": total / frequency,
            "tenure": (as_of - bought.day.min()).dt.days,
            "return_share": (returned / (total.clip(lower=0) + returned)).fillna(0),
        }
    )
    spent = log.pivot_table("amount", "CustomerID", "Category", "sum", 0).round(6).clip(lower=0)
    shares = spent.div(spent.sum(axis=1), axis=0).fillna(0).add_prefix("share_")
    return summary.join(shares).reset_index()
