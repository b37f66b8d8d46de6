"""The weights and the thresholds of the automatic choice and the verdict.

``python -m benchmarks.choice.fit`` fits `WEIGHTS`, and ``benchmarks.choice.accuracy`` measures the rest.
"""

# The score of a candidate is the sum of its features in `score.py`, each times its weight.
WEIGHTS = {
    "gaps": 2.07,
    "shapes": 2.45,
    "like_gaps": 4.36,
    "false_boundaries": -1.23,
    "cut": -7.11,
    "model": 12.72,
    "like_mixture": 8.38,
    "independence": 8.19,
    "evenness": 6.23,
    "explained": -8.03,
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
