"""Every number on which the automatic choice and the verdict rest.

``python -m benchmarks.choice.fit`` fits `WEIGHTS`, and prints the error rates of the two bars of the verdict.
"""

# The score of a candidate is the sum of its features in `score.py`, each times its weight.
WEIGHTS = {
    "gaps": 2.68,
    "like_gaps": 4.05,
    "false_boundaries": -0.69,
    "cut": -3.92,
    "model": 4.33,
    "like_mixture": 4.47,
    "independence": 10.53,
    "evenness": 4.89,
    "log_k": 0.14,
    "explained": -6.9,
}
PARAMETER_COST = 3.5  # in deviance. BIC's log n misses small classes, and AIC's 2 invents them.

# The verdict. There are groups if the table passes either bar, in standard errors.
TWIN_BAR = 1.75
GAP_BAR = 0.5
CLEAR_DEPTH = 0.6

# The tests of one boundary. The first three say what picking its best place gains by chance.
SADDLE_CHANCE = 0.9
VALLEY_CHANCE = 1.0
SPACING_CHANCE = 0.2
VALLEY_DEPTH = 0.4  # a shallower dip is as often the shape of one cluster
FALSE_BOUNDARY_COST = 2.0  # inventing a cluster misleads more than missing one

# The least that is worth calling a cluster, in rows, and a slice, as a share of them.
SMALLEST_CLUSTER = 5
SMALLEST_SLICE = 0.08
