"""The validity indices written straight from their definitions, one partition at a time."""

from itertools import combinations, permutations

import numpy as np
from scipy.spatial.distance import pdist, squareform


def groups(X, labels):
    return [X[labels == label] for label in np.unique(labels)]


def scatter(X):
    return (X - X.mean(axis=0)).T @ (X - X.mean(axis=0))


def within(X, labels):
    return sum(scatter(group) for group in groups(X, labels))


def silhouettes(D, labels):
    widths = np.zeros(len(labels))
    for i, label in enumerate(labels):
        if (size := np.sum(labels == label)) > 1:
            a = D[i, labels == label].sum() / (size - 1)
            b = min(D[i, labels == other].mean() for other in set(labels) - {label})
            widths[i] = (b - a) / max(a, b) if max(a, b) else 0
    return widths


def from_distances(D, labels):
    d = squareform(D)
    apart = pdist(labels[:, None], "hamming") > 0
    inside, across, ranked = d[~apart], d[apart], np.sort(d)
    below, above = int(np.sum(inside[:, None] < across)), int(np.sum(inside[:, None] > across))
    least, most = ranked[: len(inside)].sum(), ranked[-len(inside) :].sum()
    comparisons = len(d) * (len(d) - 1) / 2
    return {
        "cindex": (inside.sum() - least) / (most - least),
        "silhouette": silhouettes(D, labels).mean(),
        "ptbiserial": np.corrcoef(d, apart)[0, 1],
        "mcclain": inside.mean() / across.mean(),
        "gamma": (below - above) / (below + above),
        "gplus": above / comparisons,
        "tau": (below - above) / np.sqrt(len(inside) * len(across) * comparisons),
        "dunn": across.min() / inside.max(),
    }


def davies_bouldin(X, labels, spread):
    parts = groups(X, labels)
    return np.mean(
        [
            max((spread(a) + spread(b)) / np.linalg.norm(a.mean(0) - b.mean(0)) for b in parts if b is not a)
            for a in parts
        ]
    )


def s_dbw(X, labels):
    parts = groups(X, labels)
    norms = [np.linalg.norm(part.var(axis=0)) for part in parts]
    radius, density = np.sqrt(sum(norms)) / len(parts), []
    for a, b in permutations(parts, 2):
        places = a.mean(0), b.mean(0), (a.mean(0) + b.mean(0)) / 2
        near = [np.sum(np.linalg.norm(np.vstack([a, b]) - place, axis=1) <= radius) for place in places]
        density.append(near[2] / max(near[:2]) if max(near[:2]) else 0)
    return np.mean(norms) / np.linalg.norm(X.var(axis=0)) + np.mean(density)


def from_coordinates(X, labels):
    n, k = len(X), len(set(labels))
    T, W = scatter(X), within(X, labels)
    centroids = np.array([X[labels == label].mean(axis=0) for label in labels])
    return {
        "ch": np.trace(T - W) / (k - 1) / (np.trace(W) / (n - k)),
        "scott": n * np.log(np.linalg.det(T) / np.linalg.det(W)),
        "marriot": k**2 * np.linalg.det(W),
        "trcovw": np.trace(W / (n - k)),
        "tracew": np.trace(W),
        "friedman": np.trace(np.linalg.solve(W, T - W)),
        "rubin": np.linalg.det(T) / np.linalg.det(W),
        "db": davies_bouldin(X, labels, lambda part: np.linalg.norm(part - part.mean(0), axis=1).mean()),
        "ratkowsky": np.sqrt(np.diag(T - W) / np.diag(T)).mean() / np.sqrt(k),
        "ball": np.trace(W) / k,
        "hubert": np.corrcoef(pdist(X), pdist(centroids))[0, 1],
        "dindex": np.linalg.norm(X - centroids, axis=1).mean(),
        "sdbw": s_dbw(X, labels),
    }


def from_nested_pair(X, coarse, fine):
    (n, p), k = X.shape, len(set(coarse))
    (rows,) = [coarse == label for label in set(coarse) if len(set(fine[coarse == label])) > 1]
    m, before, after = rows.sum(), np.trace(scatter(X[rows])), np.trace(within(X[rows], fine[rows]))
    return {
        "hartigan": (np.trace(within(X, coarse)) / np.trace(within(X, fine)) - 1) * (n - k - 1),
        "duda": after / before,
        "pseudot2": (m - 2) * (before - after) / after,
        "beale": (before - after) / after / (2 ** (2 / p) * (m - 1) / (m - 2) - 1),
    }


def pair_jaccard(a, b):
    together = [{(i, j) for i, j in combinations(range(len(a)), 2) if x[i] == x[j]} for x in (a, b)]
    return len(together[0] & together[1]) / len(together[0] | together[1])


def prediction_strength(own, predicted):
    shares = [
        np.mean([predicted[i] == predicted[j] for i, j in combinations(np.flatnonzero(own == label), 2)])
        for label in set(own)
        if np.sum(own == label) > 1
    ]
    return min(shares)
