"""Seeded tables whose clusters are known."""

from pathlib import Path

import numpy as np
import polars as pl

from covey.analysis.dataset import prepare_dataset
from covey.analysis.options import Options
from covey.tables.read import load_table
from covey.tables.schema.policy import choose_variables

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


def stacked(*parts):
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def blobs(sizes=(90, 60, 40), d=3, seed=0):
    rng = np.random.default_rng(seed)
    return stacked(
        *(rng.normal(size=(size, d)) + 9 * np.roll(np.eye(d)[0], at) for at, size in enumerate(sizes))
    )


def rings(seed=0):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, 2 * np.pi, (2, 400))
    circles = (radius * np.c_[np.cos(a), np.sin(a)] for radius, a in zip((1, 2), angles, strict=True))
    return stacked(*(circle + rng.normal(0, 0.06, circle.shape) for circle in circles))


def spirals(arms=3, size=70):
    t = np.linspace(0, 1, size)
    angles = (2 * np.pi * (1.2 * t + arm / arms) for arm in range(arms))
    return stacked(*((0.3 + t)[:, None] * np.c_[np.cos(angle), np.sin(angle)] for angle in angles))


def fitted_order(X):
    """The order in which an unscaled analysis fits the rows, which decides exact ties."""
    table, options = load_table(X), Options(scale="none", outliers="keep")
    return prepare_dataset(choose_variables(table), options).sample.rows


def grid(k=30, seed=0):
    rng = np.random.default_rng(seed)
    return stacked(*(rng.normal(size=(60, 2)) + 7 * np.array(divmod(at, 6)) for at in range(k)))


def customers(seed=0):
    """Three segments, with an id, free text, a category that leans on them and one that does not."""
    X, truth = blobs(seed=seed)
    rng = np.random.default_rng(seed + 1)
    n = len(X)
    plan = np.where(rng.random(n) < 0.85, truth, rng.integers(3, size=n))
    frame = pl.DataFrame(
        {
            "customer_id": [f"SECRET{at:04}" for at in range(n)],
            "income": (50 + 3 * X[:, 0]).round(2),
            "spending": (40 + 2 * X[:, 1]).round(2),
            "visits": (20 + X[:, 2]).round(2),
            "plan": np.array(["basic", "plus", "pro"])[plan],
            "gender": rng.choice(["f", "m"], n),
            "comment": [f"PRIVATE remark number {at} about this customer's last order" for at in range(n)],
        }
    )
    return frame, truth


def orders(seed=0, n=60):
    """Three segments in cells as people write them: dates, units, ordered words, rare levels and empty cells."""
    rng = np.random.default_rng(seed)
    segment = np.arange(n) % 3

    def leaning(*levels):
        return np.array(levels)[np.where(rng.random(n) < 0.8, segment, rng.integers(3, size=n))].tolist()

    cells = {
        "ordered": [f"{rng.integers(1, 29):02}/{1 + 4 * at:02}/2024" for at in segment],
        "weight": [f"{value:.2f} kg".replace(".", ",") for value in rng.normal(5 + 4 * segment)],
        "price": np.exp(rng.normal(3 + segment / 2, 1.2)).round(2).tolist(),
        "size": leaning("small", "medium", "large"),
        "plan": leaning("basic", "plus", "pro"),
        "city": [
            f"town {seed}{at}" if at < 4 else city for at, city in enumerate(leaning("Oslo", "Lima", "Pune"))
        ],
        "gift": leaning("yes", "no", "no"),
        "express": leaning("no", "yes", "no"),
    }
    for at, name in enumerate(("weight", "price", "plan")):
        cells[name][10 + at] = None
    return pl.DataFrame(cells | {"segment": np.array(["a", "b", "c"])[segment]})


def order_distances():
    """The distances among 15 rows, and to them from as many new rows as `orders` has."""
    old, new = blobs((5, 5, 5))[0], blobs((20, 20, 20), seed=1)[0]
    return tuple(np.linalg.norm(rows[:, None] - old, axis=2) for rows in (old, new))


def with_far_group(n, small, width, shifted):
    """Three groups in the last column. The last few rows are 40 deviations away, over the first columns."""
    X, truth = np.random.default_rng(0).normal(size=(n, width)), np.arange(n) % 3
    X[:-small, -1] += 10 * truth[:-small]
    X[-small:, :shifted] += 40 / np.sqrt(shifted)
    truth[-small:] = 3
    return X, truth
