"""PAM and the k-prototypes cost, by trying everything."""

import numpy as np


def cost(D, medoids):
    return D[:, list(medoids)].min(axis=1).sum()


def best_swap(D, medoids):
    swaps = [[*medoids[:at], row, *medoids[at + 1 :]] for row in range(len(D)) for at in range(len(medoids))]
    return min(swaps, key=lambda swapped: cost(D, swapped))


def pam(D, k):
    medoids = []
    for _ in range(k):
        medoids = min(([*medoids, row] for row in range(len(D))), key=lambda added: cost(D, added))
    while cost(D, swapped := best_swap(D, medoids)) < cost(D, medoids) * (1 - 1e-12):
        medoids = swapped
    return sorted(medoids)


def prototype_costs(X, prototypes, categorical, gamma):
    """Each row's cost at each prototype. NaN is a gap, and costs nothing."""
    steps = np.nan_to_num(X[:, None] - prototypes[None])
    mismatches = (steps[:, :, categorical] != 0).sum(axis=2)
    return (np.delete(steps, categorical, axis=2) ** 2).sum(axis=2) + gamma * mismatches
