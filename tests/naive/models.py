"""Fuzzy c-means, overlapping k-means, LVQ and rule search, as the textbooks state them."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax


def fuzzy_step(X, centres, m):
    """The memberships at `centres`, and the centres that they give. In logarithms, to suit any m."""
    log_memberships = log_softmax(-np.log(cdist(X, centres) + 1e-300) * 2 / (m - 1), axis=1)
    return np.exp(log_memberships), softmax(m * log_memberships, axis=0).T @ X


def overlapping_memberships(X, centres, most):
    memberships = np.zeros((len(X), len(centres)), dtype=bool)
    for row, member, distances in zip(X, memberships, cdist(X, centres), strict=True):
        order, count = np.argsort(distances, kind="stable"), 1
        errors = [((row - centres[order[:size]].mean(axis=0)) ** 2).sum() for size in range(1, most + 1)]
        while count < most and errors[count] < errors[count - 1]:
            count += 1
        member[order[:count]] = True
    return memberships


def lvq(X, y, prototypes, classes, rate, passes, sharpness=None):
    """LVQ1, or with a `sharpness` GLVQ, taking the rows in order."""
    prototypes, steps = prototypes.copy(), passes * len(X)
    for step in range(steps):
        x, right, size = X[step % len(X)], classes == y[step % len(X)], rate * (1 - step / steps)
        squared = ((prototypes - x) ** 2).sum(axis=1)
        if sharpness is None:
            winner = squared.argmin()
            prototypes[winner] += (size if right[winner] else -size) * (x - prototypes[winner])
            continue
        own, rival = np.where(right, squared, np.inf).argmin(), np.where(right, np.inf, squared).argmin()
        both = squared[own] + squared[rival]
        size /= np.cosh(sharpness * (squared[own] - squared[rival]) / both / 2) ** 2
        prototypes[own] += size * squared[rival] / both * (x - prototypes[own])
        prototypes[rival] -= size * squared[own] / both * (x - prototypes[rival])
    return prototypes


def scatter(X, labels):
    return sum(((X[labels == label] - X[labels == label].mean(axis=0)) ** 2).sum() for label in set(labels))


def best_single_split(X, matrix):
    """The least scatter of `matrix` that a threshold on a column of `X` can leave, gaps going either way."""
    return min(
        scatter(matrix, (x <= value) | (np.isnan(x) & gaps))
        for x in X.T
        for value in np.unique(x[~np.isnan(x)])
        for gaps in (False, True)
    )


def f1(covered, members):
    return 2 * (covered & members).sum() / (covered.sum() + members.sum())


def best_interval(x, members):
    """The highest F1 score of any interval of `x`."""
    pairs = combinations_with_replacement(np.unique(x), 2)
    return max(f1((x >= low) & (x <= high), members) for low, high in pairs)
