"""Decide which columns are strongly skewed, and straighten them with a shifted logarithm.

Everything is measured from a column's own quantiles, so that no offset or unit changes the outcome.
"""

import numpy as np

SHARES = np.linspace(0, 1, 201)  # the quantiles that stand for a column
LOW, MIDDLE, HIGH = 10, 100, 190
STRONG = 2.2  # how many times as long one tail is as the other; an exponential has 3.6
_STEEPEST = 100.0  # the most that the slope may change from the 5% to the 95% point
_MOST_GROUPS = 6


def bend(x: np.ndarray, log_origin: np.ndarray, log_scale: np.ndarray) -> np.ndarray:
    """A logarithm beyond the `log_origin`, on the side that the sign of `log_scale` gives, and a line before it.

    >>> bend(np.array([-2.0, 0.0, np.e - 1]), np.array(0.0), np.array(1.0))
    array([-2.,  0.,  1.])
    """
    t = x - log_origin
    t /= log_scale
    y = np.maximum(t, 0)
    np.log1p(y, out=y)
    y += np.minimum(t, 0, out=t)
    y *= np.sign(log_scale)
    return y


def unbend(y: np.ndarray, log_origin: np.ndarray, log_scale: np.ndarray) -> np.ndarray:
    """The inverse of `bend`."""
    t = y * np.sign(log_scale)
    return log_origin + log_scale * (np.expm1(np.maximum(t, 0)) + np.minimum(t, 0))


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
        if _skewness(t) > 1 and not _skew_is_from_groups(t[::2], size[at]):
            log_origin[at], log_scale[at] = side * q[LOW], side * shift
    return log_origin, log_scale


def _skewness(x: np.ndarray) -> float:
    return float((((x - x.mean()) / x.std()) ** 3).mean())


def _skew_is_from_groups(t: np.ndarray, size: int) -> bool:
    """Whether separate groups of ordinary shape explain a long right tail better than a logarithm does."""
    t = t[t != 0] if np.count_nonzero(t == 0) > 5 else t  # a heap of zeros looks the same on either scale
    if len(np.unique(t)) < 4:
        return False
    y = bend(t, np.array(0.0), np.array(1.0))
    cost = np.log(size) / size  # of one more group, as the Bayesian information criterion has it
    raw, bent = _group_fits(t, cost), _group_fits(y, cost) - np.maximum(y, 0).mean()
    return bool(raw.max() > bent.max())


def _group_fits(x: np.ndarray, cost: float) -> np.ndarray:
    """Mean log-likelihoods of sorted values as a few normal groups of one width, and as two of any width."""
    n, sd = len(x), x.std()
    z = (x - x.mean()) / sd
    # Entry (i, j) describes the run of values from i up to j.
    count, total, square = (
        -np.subtract.outer(*[np.r_[0, np.cumsum(part)]] * 2) for part in (np.ones(n), z, z * z)
    )
    share = np.maximum(count, 1) / n
    starts = np.r_[True, x[1:] > x[:-1], True]
    scatter = np.where(
        (count >= 2) & starts & starts[:, None], square - total**2 / np.maximum(count, 1), np.inf
    )
    scatter, entropy = np.maximum(scatter, 1e-9), share * np.log(share)

    free = np.where(
        (count >= 5) & (scatter > 1e-9), entropy - share * np.log(scatter / share / n) / 2, -np.inf
    )
    fits = [(free[0] + free[:, n]).max() - 1.5 * cost]
    best, mixing, ends = scatter[0], entropy[0], np.arange(n + 1)
    for extra in range(_MOST_GROUPS):
        fits.append(mixing[n] - np.log(max(best[n] / n, 1e-4)) / 2 - extra * cost)
        split = (best[:, None] + scatter).argmin(axis=0)
        best, mixing = best[split] + scatter[split, ends], mixing[split] + entropy[split, ends]
    return np.array(fits) - np.log(sd)
