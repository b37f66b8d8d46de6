"""The passes of EM over one block of rows.

Columns with few levels are taken together. Their combination of levels in a row is a pattern, so one look-up
serves several columns.
"""

import numpy as np

from covey.cluster.latent.kernels import COLUMN, COUNT, FIRST_TERM, KIND, TILE, WIDTH, Coded, sweep
from covey.engine.jit import frozen
from covey.engine.rows import Block
from covey.engine.strips import aligned

BLOCK_ROWS = 16384  # fewer would be over before another thread could start
_MOST_PATTERNS, _MOST_COLUMNS, _ROWS_A_PATTERN = 256, 8, 16


def expected(block: Block, layout: np.ndarray, terms: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows' memberships in the `k` classes, and their log densities but for `log_factorials`."""
    n = len(block.X)
    shares, density = np.empty((n, terms.shape[1])), np.empty(n + TILE)
    _sweep(block, layout, terms, k, shares, density, expects=True, adds=False)
    return shares[:, :k], density[:n]


def soft_sums(block: Block, layout: np.ndarray, terms: np.ndarray, k: int) -> tuple[np.ndarray, float]:
    """The sums of the M-step, and the log-likelihood but for `log_factorials`."""
    return _sweep(block, layout, terms, k, None, np.empty(TILE), expects=True, adds=True)


def labelled_sums(
    block: Block, layout: np.ndarray, terms: np.ndarray, labels: np.ndarray | None
) -> np.ndarray:
    """The sums of the M-step where the classes are known. Without `labels`, all rows are in the first."""
    n = len(block.X)
    own = np.zeros(n) if labels is None else labels[block.start : block.start + n]
    shares = (own[:, None] == np.arange(terms.shape[1])).astype(np.float64)
    return _sweep(block, layout, terms, 0, shares, np.empty(0), expects=False, adds=True)[0]


def _sweep(
    block: Block,
    layout: np.ndarray,
    terms: np.ndarray,
    k: int,
    shares: np.ndarray | None,
    density: np.ndarray,
    *,
    expects: bool,
    adds: bool,
) -> tuple[np.ndarray, float]:
    (coded, count), size = _coded(block, layout), len(terms)
    work = aligned(2 * (size + count) + 2 * TILE, terms.shape[1])  # one allocation is quicker than six
    work[:size], work[size:] = terms, 0
    own, patterns = work[: 2 * size], work[2 * size : -2 * TILE]
    turned = work[-2 * TILE : -TILE].reshape(-1, TILE)[:k]
    shares = work[-TILE:] if shares is None else shares
    arrays = own[:size], patterns[:count], shares, turned, density, patterns[count:], own[size:]
    return own[size:], sweep(block.X, block.weight, coded, *arrays, expects, adds)


def log_factorials(block: Block, layout: np.ndarray) -> np.ndarray:
    """The part of each row's Poisson likelihood that is the same in every class."""
    counts = block.X[:, layout[layout[:, KIND] == COUNT, COLUMN]]
    if not counts.size:
        return np.zeros(len(counts))
    from scipy.special import gammaln

    return gammaln(np.fmax(counts, 0) + 1).sum(axis=1)


def _coded(block: Block, layout: np.ndarray) -> tuple[Coded, int]:
    """The block as the kernels read it, and the number of patterns."""
    key, found = block.scratch.get("patterns", (None, None))
    if key != layout.tobytes():
        block.scratch["patterns"] = layout.tobytes(), (found := _code(block.X, layout))
    return found


def _code(X: np.ndarray, layout: np.ndarray) -> tuple[Coded, int]:
    categories = layout[layout[:, KIND] > COUNT]
    values = X.T[categories[:, COLUMN]]
    with np.errstate(invalid="ignore"):
        known = (values >= 0) & (values < categories[:, WIDTH, None])
        codes = np.multiply(values.astype(np.int32, order="C") + 1, known, order="C")  # 0 if missing
    lowest = codes.min(axis=1)
    sizes, most = codes.max(axis=1) - lowest + 1, min(_MOST_PATTERNS, len(X) // _ROWS_A_PATTERN)
    groups: list[list[int]] = []
    product = most + 1
    for j, size in enumerate(sizes.tolist()):
        product *= size
        if product > most or (groups and len(groups[-1]) == _MOST_COLUMNS):
            groups.append([])
            product = size
        groups[-1].append(j)

    patterns, pairs, count = np.empty((len(X), len(groups)), np.uint32), [np.empty((0, 2), np.intp)], 0
    for at, group in enumerate(groups):
        pattern = 0
        for j in group:
            pattern = pattern * sizes[j] + (codes[j] - lowest[j])
        patterns[:, at] = pattern + count
        terms = (
            np.indices(sizes[group]).reshape(len(group), -1).T + (categories[:, FIRST_TERM] + lowest)[group]
        )
        pairs.append(np.column_stack([np.arange(terms.size) // len(group) + count, terms.ravel()]))
        count += len(terms)
    numbers = frozen(layout[layout[:, KIND] <= COUNT], np.intp)
    return Coded(numbers, patterns, np.concatenate(pairs)), count
