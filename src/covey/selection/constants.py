"""The weights and the thresholds of the automatic choice and the verdict.

``python -m benchmarks.choice.fit`` fits `WEIGHTS`, and ``benchmarks.choice.accuracy`` measures the rest.
"""

# The score of a candidate is the sum of its features in `score.py`, each times its weight.
WEIGHTS = {
    "shapes": 5.65,
    "like_gaps": 3.36,
    "false_boundaries": -1.2,
    "cut": -7.24,
    "model": 11.96,
    "like_mixture": 8.68,
    "independence": 9.97,
    "evenness": 7.16,
    "explained": -8.76,
}
PARAMETER_COST = 3.5  # in deviance. BIC's log n misses small classes, and AIC's 2 invents them.

# The verdict. There are groups if the table passes either bar, in standard errors.
TWIN_BAR = 1.9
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
