"""Latent classes as the textbook has them, a column at a time."""

import numpy as np
from scipy import optimize, special, stats


def log_joint(X, kinds, weights, columns):
    """The log of each class's weight times each row's likelihood in it."""
    joint = np.tile(np.log(weights), (len(X), 1))
    for x, kind, own in zip(X.T, kinds, columns, strict=True):
        known = ~np.isnan(x)
        if kind == "continuous":
            joint[known] += stats.norm.logpdf(x[known, None], own[:, 0], np.sqrt(own[:, 1]))
        elif kind == "count":
            joint[known] += stats.poisson.logpmf(x[known, None], own[:, 0])
        else:
            joint[known] += np.log(own[:, x[known].astype(int)].T)
    return joint


def maximise(X, kinds, shares):
    """The weights and the columns' parameters that are most likely, given the rows' weighted memberships."""
    columns = []
    for x, kind in zip(X.T, kinds, strict=True):
        own, x = shares[~np.isnan(x)], x[~np.isnan(x)]
        mean = x @ own / own.sum(axis=0)
        if kind == "continuous":
            variance = (own * (x[:, None] - mean) ** 2).sum(axis=0) / own.sum(axis=0)
            columns.append(np.column_stack([mean, variance]))
        elif kind == "count":
            columns.append(mean[:, None])
        else:
            counts = own.T @ (x[:, None] == np.arange(x.max() + 1))
            columns.append(adjacent_logit(counts) if kind == "ordinal" else counts / counts.sum(1)[:, None])
    return shares.sum(axis=0) / shares.sum(), columns


def adjacent_logit(counts):
    """The most likely probabilities of the form exp(a[level] + b[class] * level), by a general optimiser."""
    k, width = counts.shape

    def logs(free):
        return special.log_softmax(free[k:] + np.outer(free[:k], np.arange(width)), axis=1)

    best = optimize.minimize(lambda free: -(counts * logs(free)).sum(), np.zeros(k + width), tol=1e-9)
    return np.exp(logs(best.x))
