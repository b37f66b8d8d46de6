"""Labels of any kind, as the small integers that the indices count with."""

from typing import Any

import numpy as np

from covey.text import InputError, say


def encode(labels: Any, name: str = "labels") -> tuple[np.ndarray, np.ndarray]:
    """Codes 0, 1, ... for the rows, and the sorted distinct labels that they stand for.

    >>> encode(["b", "a", "b"])
    (array([1, 0, 1]), array(['a', 'b'], dtype='<U1'))
    """
    labels = np.asarray(labels)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise InputError(say("partition.shape", name=name, shape=labels.shape))
    if labels.dtype.kind == "i" and len(labels):
        low = int(labels.min())
        if int(labels.max()) - low <= 2 * len(labels):  # counting is much cheaper than sorting
            shifted = labels.astype(np.intp, copy=False)
            shifted = shifted - low if low else shifted
            present = np.bincount(shifted) > 0
            codes = shifted if present.all() else (np.cumsum(present) - 1)[shifted]
            return codes, np.flatnonzero(present) + low
    try:
        distinct, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        raise InputError(say("partition.missing", name=name)) from None
    if np.any(distinct != distinct):
        raise InputError(say("partition.missing", name=name))
    return codes, distinct


def clusters(labels: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Like `encode`, but the label -1 is noise: it keeps the code -1 and is no cluster.

    >>> clusters([5, -1, 2], 3)
    (array([ 1, -1,  0]), array([2, 5]))
    """
    codes, distinct = encode(labels)
    if len(codes) != n_rows:
        raise InputError(say("partition.count", count=len(codes), rows=n_rows))
    real = distinct != -1
    if real.all():
        return codes, distinct
    return np.where(real, np.cumsum(real) - 1, -1)[codes], distinct[real]


def noise_share(labels: Any) -> float:
    """The share of rows labelled -1, which the internal indices leave out.

    >>> noise_share([0, 0, 1, -1])
    0.25
    """
    return float(np.mean(clusters(labels, len(labels))[0] < 0))
