"""Decide which columns are strongly skewed, and straighten them with a shifted logarithm.

Everything is measured from a column's own quantiles, so that no offset or unit changes the outcome.
"""

import numpy as np

SHARES = np.linspace(0, 1, 201)  # the quantiles that stand for a column
LOW, MIDDLE, HIGH = 10, 100, 190
STRONG = 2.2  # how many times as long one tail is as the other; an exponential has 3.6
_STEEPEST = 100.0  # the most that the slope may change from the 5% to the 95% point
_MOST_GROUPS = 6


def bend(X: np.ndarray, log_origin: np.ndarray, log_scale: np.ndarray) -> np.ndarray:
    """Each column as a logarithm beyond its `log_origin`, on the side of its `log_scale`, and a line before it.

    >>> bend(np.array([[-2.0, 5.0], [np.e - 1, 6.0]]), np.zeros(2), np.array([1.0, 0.0]))
    array([[-2.,  5.],
           [ 1.,  6.]])
    """
    if not len(bent := np.flatnonzero(log_scale)):
        return X
    if len(bent) < len(log_scale):
        X = X.copy(order="K")
        X[:, bent] = bend(X[:, bent], log_origin[bent], log_scale[bent])
        return X
    t = X - log_origin
    t /= log_scale
    y = t.clip(0, np.inf)  # several times as fast as np.maximum
    np.log1p(y, out=y)
    y += t.clip(-np.inf, 0, out=t)
    y *= np.sign(log_scale)
    return y


def choose_bends(quantiles: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log_origin and the log_scale for each column of `size` values, with a log_scale of 0 to leave it alone."""
    log_origin, log_scale = np.zeros((2, len(quantiles)))
    lower, upper = quantiles[:, MIDDLE] - quantiles[:, LOW], quantiles[:, HIGH] - quantiles[:, MIDDLE]
    lopsided = np.maximum(upper, lower) > STRONG * np.minimum(upper, lower)
    varied = np.count_nonzero(np.diff(quantiles), axis=1) >= 10
    for at in np.flatnonzero(lopsided & varied & (size >= 20)):
        side = 1.0 if upper[at] > lower[at] else -1.0
        q = np.sort(side * quantiles[at])
        short, long = sorted((lower[at], upper[at]))
        # The shift that puts the median midway between the 5% and the 95% point.
        shift = max(short * (short / (long - short)), (short + long) / _STEEPEST)
        t = (q[1:-1] - q[LOW]) / shift
        z = (t - t.mean()) / t.std()
        if (z * z * z).mean() > 1 and not _skew_is_from_groups(t[::2], size[at]):
            log_origin[at], log_scale[at] = side * q[LOW], side * shift
    return log_origin, log_scale


def _skew_is_from_groups(t: np.ndarray, size: int) -> bool:
    """Whether separate groups of ordinary shape explain a long right tail better than a logarithm does."""
    t = t[t != 0] if np.count_nonzero(t == 0) > 5 else t  # a heap of zeros looks the same on either scale
    if np.count_nonzero(np.diff(t)) < 3:
        return False
    y = bend(t[:, None], np.zeros(1), np.ones(1))[:, 0]
    cost = np.log(size) / size  # of one more group, as the Bayesian information criterion has it
    return bool(_group_fit(t, cost) > _group_fit(y, cost) - np.maximum(y, 0).mean())


def _group_fit(x: np.ndarray, cost: float) -> float:
    """The best mean log-likelihood of sorted values as a few normal groups of one width, or two of any width."""
    n, sd, ends = len(x), x.std(), np.arange(len(x) + 1)
    # Entry (j, i) is of the run of values from i up to j. No run ends between equal values.
    count, total, square = (s[:, None] - s for s in np.vander([0, *(x - x.mean()) / sd], 3, True).cumsum(0).T)
    scatter, may_end = square - total**2 / count.clip(1, n), np.r_[True, x[1:] > x[:-1], True]
    scatter = np.where((count >= 2) & may_end & may_end[:, None], scatter.clip(1e-9, np.inf), np.inf)
    share = ends.clip(1, n) / n  # of a run of each length

    lengths, halves = np.array([ends, n - ends]), np.array([scatter[:, 0], scatter[n]])
    two = share[lengths] * (1.5 * np.log(share[lengths]) - np.log(halves / n) / 2)
    fits = [np.where((lengths >= 5) & (halves > 1e-9), two, -np.inf).sum(axis=0).max() - 1.5 * cost]
    best, mixing = scatter[:, 0], (entropy := share * np.log(share))
    for extra in range(_MOST_GROUPS):
        fits.append(mixing[n] - np.log(max(best[n] / n, 1e-4)) / 2 - extra * cost)
        split = (best + scatter).argmin(axis=1)
        best, mixing = best[split] + scatter[ends, split], mixing[split] + entropy[ends - split]
    return max(fits) - np.log(sd)
