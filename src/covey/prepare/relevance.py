"""Find the columns that cannot be part of any grouping.

Groups make the columns that define them depend on one another, or give one column several humps. A column
that has one hump and is independent of all the rest is noise, and only blurs the distances.
"""

import numpy as np
from scipy.special import chdtrc

from covey.engine.components import principal_components
from covey.prepare.prepared import Prepared
from covey.prepare.ties import within_step

_LEAST_ROWS = 100  # with fewer, a real dependence is too easily missed
_LEVEL = 0.01  # the chance that a column of noise is kept
_MOST_PARTNERS = 200  # in a wider table, each column is tested against this many others
_COMPONENTS, _FEW_NUMBERS = 4, 3
_DEGREES = 3  # of the polynomials in a column's ranks, which catch curved dependence too


def noise_columns(prepared: Prepared, rng: np.random.Generator) -> list[str]:
    """The columns with one hump that are independent of all others. None, if that is true of every column."""
    if len(prepared.matrix) < _LEAST_ROWS:
        return []
    numbers = dict(zip(prepared.names[: prepared.n_numeric], prepared.matrix.T, strict=False))
    independent = _independent(prepared)
    # Among a few numbers, one of noise does little harm, and shapes hide from the tests.
    # Beside many related categories it would outweigh them all.
    related = set(prepared.names) - set(numbers) - set(independent)
    spared = set(numbers) if max(len(numbers), len(related)) <= _FEW_NUMBERS else set()
    noise = [name for name in independent if name not in spared]
    noise = [name for name in noise if name not in numbers or _one_hump(numbers[name], len(independent), rng)]
    if not noise or len(noise) == len(prepared.names):
        return []
    # The main components of the other columns add up faint dependences.
    rest = prepared.matrix[:, ~np.isin(prepared.sources, noise)][:, :_MOST_PARTNERS]
    rest = (rest - rest.mean(axis=0)) / np.maximum(rest.std(axis=0), 1e-100)
    components = _orthonormal(rest @ principal_components(rest)[1][:, :_COMPONENTS])

    def chance(basis: np.ndarray) -> float:
        squares = len(rest) * ((basis.T @ components) ** 2).sum(axis=0).cumsum()
        return chdtrc(basis.shape[1] * np.arange(1, len(squares) + 1), squares).min()

    return [name for name in noise if chance(_orthonormal(_levels(prepared, name))) > _LEVEL]


def _one_hump(values: np.ndarray, columns: int, rng: np.random.Generator) -> bool:
    values = values + within_step(values, rng)
    for bins in (5, 10, 20, 40):
        height = np.sqrt(np.histogram(values, bins)[0] + 3 / 8)  # its standard error is 1/2
        peaks = np.minimum(np.maximum.accumulate(height), np.maximum.accumulate(height[::-1])[::-1])
        by_chance = np.sqrt(2 * np.log(bins * columns))  # the range of so many heights
        if (peaks - height).max() > by_chance:
            return False
    return True


def _independent(prepared: Prepared) -> list[str]:
    """The columns that show no dependence on any other."""
    names, n_numeric = prepared.names, prepared.n_numeric
    numbers = map(_rank_powers, prepared.matrix.T[:n_numeric])
    bases = list(map(_orthonormal, [*numbers, *(_levels(prepared, name) for name in names[n_numeric:])]))
    partners = np.arange(0, len(names), -(-len(names) // _MOST_PARTNERS))
    widths = np.array([basis.shape[1] for basis in bases])
    first, partners_first = np.cumsum(widths) - widths, np.cumsum(widths[partners]) - widths[partners]
    # Under independence, n times each squared correlation between two bases is chi-squared.
    squares = len(prepared.matrix) * (np.hstack(bases).T @ np.hstack([bases[at] for at in partners])) ** 2
    curved = np.add.reduceat(np.add.reduceat(squares, first, axis=0), partners_first, axis=1)
    straight = squares[np.ix_(first, partners_first)]
    p = np.minimum(chdtrc(np.outer(widths, widths[partners]), curved), chdtrc(1, straight))
    p[partners, np.arange(len(partners))] = 1
    return [names[at] for at in np.flatnonzero(p.min(axis=1) * 2 * len(partners) > _LEVEL)]


def _rank_powers(values: np.ndarray) -> np.ndarray:
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[position] / len(values) - 0.5
    return np.vander(ranks, _DEGREES + 1, increasing=True)[:, 1:]


def _levels(prepared: Prepared, name: str) -> np.ndarray:
    return prepared.matrix[:, np.array(prepared.sources) == name]


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Centred orthonormal columns with the same span, in the same order. One of zeros if there is none."""
    q, r = np.linalg.qr(columns - columns.mean(axis=0))
    useful = np.abs(np.diagonal(r)) > 1e-7 * np.linalg.norm(columns)
    return q[:, useful] if useful.any() else np.zeros((len(columns), 1))
