"""Seeded tables whose clusters are known."""

from pathlib import Path

import numpy as np
import polars as pl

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
