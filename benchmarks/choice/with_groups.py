"""Simulated tables with known groups."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import stats

from covey.metrics import adjusted_rand_score


class Example(NamedTuple):
    """A table and its reference partitions, with -1 for noise. No method can expect more than the `ceiling`."""

    name: str
    table: pl.DataFrame
    references: list[np.ndarray]
    ceiling: float = 1.0

    def agreement(self, labels: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        """The adjusted Rand index of the `labels` of some `rows` with the closest reference, noise left out."""
        known = [reference[rows] for reference in self.references]
        return max(adjusted_rand_score(one[one >= 0], labels[one >= 0]) for one in known)


CLASSES = ("yes/no", "nominal", "ratings", "mixed", "counts", "spherical", "diagonal", "tied", "full")


def planted(seed: int, rows: int = 0, k: int = 0, ceiling: float = 0) -> Example:
    """Latent classes or normal groups, which overlap so that the true model gets about the `ceiling`."""
    rng, kind = np.random.default_rng([1, seed]), CLASSES[seed % len(CLASSES)]
    sizes = (
        rng.choice([300, 600, 1000, 2000, 3000]),
        rng.choice([2, 3, 3, 4, 4, 5, 6]),
        rng.uniform(0.45, 0.9),
    )
    n, k, wanted = rows or sizes[0], k or sizes[1], ceiling or sizes[2]
    d = rng.integers(6, 21) if kind in CLASSES[:5] else rng.integers(2, 13)
    is_uneven = seed % 4 == 3 and not rows  # a quarter of the tables whose size is drawn
    shares = rng.dirichlet(np.full(k, 8)) * 0.3 ** (np.arange(k).clip(max=2) * is_uneven)
    shares /= shares.sum()
    truth, state = rng.choice(k, n, p=shares), rng.bit_generator.state
    for spread in np.geomspace(0.3, 6, 30):
        rng.bit_generator.state = state
        draw = _normal_groups if kind in ("tied", "full") else _latent_classes
        columns, likelihoods = draw(kind, truth, k, d, spread, rng)
        if (ceiling := adjusted_rand_score(truth, (likelihoods + np.log(shares)).argmax(axis=1))) > wanted:
            break
    return Example(f"{kind} {seed}", pl.DataFrame(columns), [truth], ceiling)


def _latent_classes(kind, truth, k, d, spread, rng):
    """Columns that are independent within a class, and each row's log-likelihood under each class."""
    columns, likelihoods = {}, 0
    for at in range(d):
        form = (
            rng.choice(["yes/no", "nominal", "ratings", "diagonal", "diagonal", "counts"])
            if kind == "mixed"
            else kind
        )
        means = spread * rng.normal(size=k)
        if form in ("spherical", "diagonal"):
            law = stats.norm(means, rng.lognormal(0, 0.25 * (form == "diagonal"), k))
            values = rng.normal(law.mean()[truth], law.std()[truth])
            likelihoods += law.logpdf(values[:, None])
        elif form == "counts":
            rates = rng.uniform(1, 6) * np.exp(means / 2)
            values = rng.poisson(rates[truth])
            likelihoods += stats.poisson.logpmf(values[:, None], rates)
        else:
            if form == "ratings":
                edges = np.array([-np.inf, -1.5, -0.5, 0.5, 1.5, np.inf])
                chances = np.diff(stats.norm.cdf(edges - means.clip(-2, 2)[:, None]))
            else:
                chances = np.exp(
                    spread * rng.uniform(-1, 1, (k, 2 if form == "yes/no" else rng.integers(3, 6)))
                )
                chances /= chances.sum(axis=1, keepdims=True)
            codes = (rng.random((len(truth), 1)) > chances.cumsum(axis=1)[truth, :-1]).sum(axis=1)
            values = {"ratings": np.arange(1, 6), "yes/no": np.array(["no", "yes"])}.get(
                form, np.array(list("vwxyz"))
            )[codes]
            likelihoods += np.log(chances.T[codes])
        columns[f"x{at}"] = values
    return columns, likelihoods


def _normal_groups(kind, truth, k, d, spread, rng):
    means = spread * rng.normal(size=(k, d))
    roots = np.eye(d) + rng.normal(size=(k if kind == "full" else 1, d, d)) * 0.6 / np.sqrt(d)
    roots = np.broadcast_to(roots, (k, d, d))
    X = means[truth] + np.einsum("nij,nj->ni", roots[truth], rng.normal(size=(len(truth), d)))
    laws = [stats.multivariate_normal(mean, root @ root.T) for mean, root in zip(means, roots, strict=True)]
    return X, np.column_stack([law.logpdf(X) for law in laws])


SHAPES = (
    "spirals",
    "dotted",
    "bands",
    "arc",
    "rings",
    "moons",
    "many",
    "uneven",
    "dominant",
    "slabs",
    "segments",
    "apart",
)


def shapes(seed: int) -> Example:
    """Separate groups of many forms, mostly in a plane. Some lie in a little uniform noise."""
    rng, kind = np.random.default_rng([2, seed]), SHAPES[seed % len(SHAPES)]
    size, k, fine = rng.choice([100, 200, 400, 800]), rng.integers(2, 5), rng.uniform(0.3, 1)

    def along(count=size):
        return (np.arange(count) + rng.random(count) * rng.choice([0.5, 3])) / count

    def curve(x, y, width):
        return np.column_stack([x, y]) + rng.normal(0, width, (len(x), 2))

    def arc(radius, angle, width):
        return curve(radius * np.cos(angle), radius * np.sin(angle), width)

    def blobs(sizes, d, apart, widths=1):
        centres = [np.zeros(d)]
        while len(centres) < len(sizes):
            step = rng.normal(size=d)
            new = centres[rng.integers(len(centres))] + step / np.linalg.norm(step) * apart * rng.uniform(
                1, 1.6
            )
            centres += [new] * bool(np.linalg.norm(centres - new, axis=1).min() >= apart)
        return [
            rng.normal(*part, (count, d))
            for *part, count in zip(centres, widths * np.ones(len(sizes)), sizes, strict=True)
        ]

    if kind == "spirals":
        turns, t = rng.uniform(0.8, 1.5 + size / 400) * 2 / k, along() ** rng.uniform(0.5, 1)
        parts = [arc(0.6 + turns * t, 2 * np.pi * (turns * t + c / k), 0.1 * fine / k) for c in range(k)]
    elif kind == "dotted":
        t, turns = np.linspace(0, 1, rng.integers(50, 130)), rng.uniform(0.7, 1.4)
        parts = [arc(0.3 + t, 2 * np.pi * (turns * t + c / k), 0.005 * fine) for c in range(k)]
    elif kind == "bands":
        waves, height = rng.uniform(1, 3), rng.uniform(0.3, 1)
        parts = [
            curve(8 * (t := along()), c + height * np.sin(2 * np.pi * waves * t), 0.08 * fine)
            for c in range(k)
        ]
    elif kind == "arc":
        parts = [arc(1, along() * rng.uniform(1, 1.8) * np.pi, 0.07 * fine)]
        parts += [
            rng.normal([x, 0.1], rng.uniform(0.1, 0.18), (size // rng.integers(1, 4), 2))
            for x in ([0], [-0.35, 0.35])[k // 4]
        ]
    elif kind == "rings":
        parts = [arc(c + k % 2, 2 * np.pi * along(size * (1 + c // 2)), 0.12 * fine) for c in range(k)]
    elif kind == "moons":
        parts = [
            arc(1, np.pi * (along(size // rng.integers(1, 3)) + c), 0.1 * fine)
            + np.array([1.1 * c, c % 2 / 2])
            for c in range(k)
        ]
    elif kind == "many":
        parts = blobs(
            [rng.choice([30, 60, 100])] * rng.integers(8, 50), rng.choice([2, 2, 2, 4, 10]), rng.uniform(4, 7)
        )
    elif kind == "uneven":
        sizes = (size * rng.lognormal(0, 1, k + 2)).clip(25, 2000).astype(int)
        parts = blobs(sizes, rng.integers(2, 4), 7, (sizes / sizes.max()) ** 0.25 * 1.5)
    elif kind == "dominant":
        sizes = [4 * size, *(4 * size * rng.uniform(0.03, 0.15, k - 1)).clip(15).astype(int)]
        parts = blobs(sizes, rng.choice([2, 4, 6, 10, 20]), rng.uniform(6, 10))
    elif kind == "slabs":
        parts = [rng.normal(size=(size, 2)) * [rng.uniform(3, 10), 1] + [0, 7 * c] for c in range(k)]
        parts = [part @ [[1, fine * (k % 2)], [0, 1]] for part in parts]
    elif kind == "segments":
        parts = blobs(rng.integers(20, 80, k + 3), 2, rng.uniform(4, 6))
        parts = [np.column_stack([part, rng.normal(rng.normal(), 1, (len(part), k - 1))]) for part in parts]
    else:
        parts = blobs(
            rng.integers(size // 4, size, rng.integers(2, 11)),
            rng.choice([2, 3, 5, 10, 40]),
            rng.uniform(5, 12),
        )
    X, truth = np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    noise = rng.uniform(X.min(axis=0), X.max(axis=0), (len(X) // 25 * (rng.random() < 0.2), X.shape[1]))
    return Example(
        f"{kind} {seed}", pl.DataFrame(np.vstack([X, noise])), [np.r_[truth, np.full(len(noise), -1)]]
    )


def part_of(example: Example, seed: int) -> Example:
    """Some classes, rows and columns of a real table: another table of its kind."""
    rng, truth, table = np.random.default_rng([3, seed]), example.references[0], example.table
    classes = np.flatnonzero(np.bincount(truth[truth >= 0]) >= 10)
    classes = rng.choice(classes, rng.integers(2, min(len(classes), 10) + 1), replace=False)
    rows = rng.permutation(np.flatnonzero(np.isin(truth, classes)))[: rng.choice([200, 600, 2000])]
    columns = np.sort(rng.permutation(table.width)[: max(3, round(table.width * rng.uniform(0.5, 1)))])
    return Example(example.name, table[rows, columns], [truth[rows]])
