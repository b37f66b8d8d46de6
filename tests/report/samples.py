"""Analyses of the kinds that a report must cope with."""

from functools import cache

import numpy as np
import polars as pl

import covey

MARKUP = {
    "script": "</script><script>document.title=1",
    "template": "<b>%{x}</b> $a^2$",
    "level": "<a href=x>{{7*7}}",
    "id": "<img src=x onerror=a()>&amp;",
}


def groups(k, size, columns=2):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(k), size)
    centres = 12 * np.column_stack(np.divmod(np.arange(k), 7))[:, ::-1]
    return np.tile(centres[labels], columns // 2) + rng.normal(size=(len(labels), columns)), labels


@cache
def penguins():
    return covey.analyze("examples/penguins.csv", known="species")


@cache
def chinese():
    X, labels = groups(2, 14)
    names = [f"城市{letter}" for letter in map(chr, range(0x4E00, 0x4E00 + 28))]
    table = {"地区": names, "收入": X[:, 0], "消费": X[:, 1], "位置": np.array(["沿海", "内陆"])[labels]}
    return covey.analyze(pl.DataFrame(table), k=2, method="ward")


@cache
def headless():
    """In Chinese, with no names for its columns, and with large amounts, dates and many clusters."""
    X, labels = groups(9, 12)
    days = np.datetime64("2023-01-01") + (4 * X[:, 0]).astype(int)
    table = {"column_1": 2e4 + 900 * X[:, 0], "column_2": 3e7 + 1e6 * X[:, 1], "column_3": days}
    return covey.analyze(
        pl.DataFrame(table | {"区域": np.array(["沿海", "内陆", "边疆"])[labels % 3]}),
        k=9,
        method="kmeans",
        lang="zh",
    )


@cache
def numbered():
    """With bare numbers as ids, of which the lowest come last, and two clusters with long names."""
    X = groups(2, 60, columns=6)[0][:, ::2] * [1, 1, -1]
    names = ["household_income_after_tax", "number_of_visits_to_the_shop", "distance_from_the_nearest_branch"]
    table = {"ID": np.arange(120, 0, -1), **dict(zip(names, X.T, strict=True))}
    return covey.analyze(pl.DataFrame(table), k=2, method="kmeans", types={"ID": "id"})


@cache
def hostile():
    X, labels = groups(3, 10)
    table = {
        "id": [f"{row}{MARKUP['id']}" for row in range(30)],
        MARKUP["script"]: X[:, 0],
        MARKUP["template"]: X[:, 0] + X[:, 1],
        "kind": np.array([MARKUP["level"], "plain", "other"])[labels],
    }
    return covey.analyze(pl.DataFrame(table), k=3, method="ward", known="kind", types={"id": "id"})


@cache
def fifty():
    return covey.analyze(groups(50, 20)[0], k=50, method="kmeans")


@cache
def twelve():
    """With long names, an outcome, and a column that is mostly zero."""
    X, labels = groups(12, 30, columns=4)
    rng = np.random.default_rng(1)
    table = {
        "customer_id": [f"C{10_000 + row}" for row in range(len(X))],
        **{f"PURCHASES_INSTALLMENTS_FREQUENCY_{at}": 1e4 * X[:, at] for at in range(4)},
        "cash_advance_amount": rng.exponential(900, len(X)) * (labels == 3),
        "churn": rng.random(len(X)) < labels / 15,
    }
    return covey.analyze(pl.DataFrame(table), k=12, method="kmeans", outcome="churn")


@cache
def wide():
    return covey.analyze(groups(3, 20, columns=500)[0], k=3, method="kmeans")


@cache
def no_clusters():
    return covey.analyze(np.random.default_rng(0).normal(size=(300, 3)))


@cache
def noisy():
    strays = np.random.default_rng(1).uniform(-40, 50, (12, 2))
    return covey.analyze(np.vstack([groups(2, 100)[0], strays]), method="hdbscan")


@cache
def one_cluster():
    return covey.analyze(groups(1, 40)[0][:, :1], k=1)


ALL = [penguins, chinese, hostile, twelve, fifty, wide, no_clusters, noisy, one_cluster]
