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

# Gaps that a column's values make.
FEW_VALUES, SCALE_STEPS = 7, 12  # a column with no more of either is a scale
HEAP, HEAP_SHARE = 3, 0.05  # a heap has so many times the rows of the values beside it, and this share of all
COMMON_STEP = 1 / 3  # of the rows at a cluster's commonest value
TELLING = 0.8  # a column that tells so much of a cluster may have made it
EXACT = 1e-4  # of a derived column's variance is left by rounding
MOST_COLUMNS = 40  # that are searched for derived ones, and that the twins have

# The candidates.
USUAL_KS = range(2, 11)
MOST_DIMENSIONS = 30
SMALLEST_CLUSTER = 5  # in rows

# Segments: as many as people can tell apart and act on, each with such a share of the rows.
SEGMENT_KS = range(3, 9)
SMALLEST_SEGMENT, LARGEST_SEGMENT, LARGEST_OF_TWO = 0.05, 0.6, 0.7
SEGMENT_COST = 0.085  # each must add this share of the variance that the most segments explain
WINSORISED = 0.01  # of a column's values at either end
PURITY = 0.98  # of a segment's rows are from one natural group
TRUSTED_MODEL = 0.5  # the feature `model` of natural groups that may overlap
BINDING_DEPTH = 0.8  # of the gaps between natural groups that are divided further
HIDING_NOISE = 0.25  # of the columns
DIFFERING_COLUMN = 0.1  # of a column's variance lies between groups that differ in it
BATTERY = 4  # ratings on one scale
STYLE_SHARE = 0.7  # of what parts clusters in them is each cluster's own level and spread
