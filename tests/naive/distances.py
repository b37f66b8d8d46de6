"""Distances one pair and one column at a time, straight from their definitions. NaN is a gap."""

import math
from collections import Counter
from itertools import combinations

import numpy as np


def numeric(x, y, metric, weights, p=2):
    shared = [(a, b, w) for a, b, w in zip(x, y, weights, strict=True) if w and not math.isnan(a + b)]
    if not shared:
        return math.nan
    if metric == "chebyshev":
        return max(abs(a - b) for a, b, _ in shared)
    if metric == "binary":
        either = sum(w for a, b, w in shared if a or b)
        return sum(w for a, b, w in shared if bool(a) != bool(b)) / either if either else 0.0
    if metric == "cosine":
        norms = math.sqrt(sum(w * a * a for a, _, w in shared) * sum(w * b * b for _, b, w in shared))
        return 1 - sum(w * a * b for a, b, w in shared) / norms if norms else math.nan
    rescale = sum(weights) / sum(w for *_, w in shared)
    if metric == "canberra":
        return rescale * sum(w * abs(a - b) / (abs(a) + abs(b)) for a, b, w in shared if a or b)
    p = {"euclidean": 2, "sqeuclidean": 2, "manhattan": 1}.get(metric, p)
    total = rescale * sum(w * abs(a - b) ** p for a, b, w in shared)
    return total if metric == "sqeuclidean" else total ** (1 / p)


def gower(X, types, weights):
    ranges = np.nanmax(X, axis=0) - np.nanmin(X, axis=0)
    distances = []
    for x, y in combinations(X, 2):
        total = used = 0.0
        for a, b, kind, w, extent in zip(x, y, types, weights, ranges, strict=True):
            if math.isnan(a + b) or (kind == "asymmetric" and not a and not b):
                continue
            total += w * (a != b if kind in ("nominal", "asymmetric") else abs(a - b) / (extent or 1))
            used += w
        distances.append(total / used if used else math.nan)
    return distances


def vdm_terms(X, types, labels, weights, p):
    """For each pair, the sum of |x - y|^p over ordered columns and of VDM over nominal ones."""
    distances = []
    for x, y in combinations(X, 2):
        total = used = 0.0
        for column, a, b, kind, w in zip(X.T, x, y, types, weights, strict=True):
            if math.isnan(a + b):
                continue
            used += w
            if kind == "nominal":
                m, m_in = Counter(column), Counter(zip(column, labels, strict=True))
                total += w * sum(abs(m_in[a, i] / m[a] - m_in[b, i] / m[b]) ** p for i in set(labels))
            else:
                total += w * abs(a - b) ** p
        distances.append(total * sum(weights) / used if used else math.nan)
    return np.array(distances)
