"""Simulated tables that have no groups, only things that look like them."""

import numpy as np
import polars as pl

PLAIN = ("uniform", "correlated", "skewed", "log-normal", "heavy-tailed", "rounded")
AWKWARD = (
    "zeros",
    "repeated rows",
    "0/1 columns",
    "codes",
    "heaped",
    "counts",
    "ratings",
    "yes/no",
    "categories",
)
KINDS = (*PLAIN, *AWKWARD)


def without_groups(seed: int) -> tuple[str, pl.DataFrame]:
    """100 to 5,000 rows and 2 to 20 columns, which share one trait or none. Some have unrelated categories."""
    rng, kind = np.random.default_rng([0, seed]), KINDS[seed % len(KINDS)]
    shape = n, d = rng.choice([100, 200, 500, 1000, 2000, 5000]), rng.choice([2, 3, 5, 10, 20])
    loadings = rng.choice([0, 0.7, 1.5, 3]) * rng.uniform(0.5, 1, d)
    normal = (rng.normal(size=shape) + loadings * rng.normal(size=(n, 1))) / np.hypot(1, loadings)
    ratings = (3 + rng.uniform(-1, 1, d) + 1.2 * normal).round().clip(1, 5)
    amounts = np.exp(3 + rng.uniform(0.3, 1, d) * normal)
    copies = rng.integers(2, 8)
    none_bought = rng.random(shape) < rng.uniform(0.1, 0.6, d) if rng.random() < 0.5 else normal < -0.4
    step = rng.choice([500, 1000], d)
    cells = {
        "uniform": rng.random(shape),
        "correlated": normal,
        "skewed": rng.exponential(size=shape),
        "log-normal": np.exp(normal),
        "heavy-tailed": rng.standard_t(3, shape)
        if rng.random() < 0.5
        else normal / rng.gamma(2.5, size=(n, 1)) ** 0.5,
        "rounded": (2 * normal).round(),
        "zeros": amounts.round(2) * ~none_bought,
        "repeated rows": (normal if rng.random() < 0.7 else ratings)[
            rng.integers(max(n // copies, 40), size=n)
        ],
        "0/1 columns": np.hstack(
            [normal, *(np.eye(m)[rng.integers(m, size=n)][:, rng.integers(2) :] for m in (3, 5))]
        ),
        "codes": np.where(rng.random(shape) < rng.uniform(0.02, 0.12), rng.choice([9, 99]), ratings),
        "heaped": np.where(
            rng.random(shape) < 0.6, (100 * amounts / step).round() * step, (100 * amounts).round()
        ),
        "counts": rng.poisson(amounts * rng.uniform(0.03, 0.3, d)),
        "ratings": ratings,
        "yes/no": normal > rng.uniform(-1, 1, d),
        "categories": np.array(list("abcde"))[rng.integers(rng.integers(2, 6, d), size=shape)],
    }[kind]
    table = pl.DataFrame(cells.astype(int) if cells.dtype != "U1" and (cells % 1 == 0).all() else cells)
    if kind in PLAIN and rng.random() < 1 / 3:
        table = table.with_columns(**{f"kind_{m}": rng.choice(list("abcde"[:m]), n) for m in (2, 3, 5)})
    return kind, table
