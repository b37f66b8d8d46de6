"""The weights and the thresholds of the automatic choice and the verdict.

``python -m benchmarks.choice.fit`` fits `WEIGHTS`, and ``benchmarks.choice.accuracy`` measures the rest.
"""

# The score of a candidate is the sum of its features in `score.py`, each times its weight.
WEIGHTS = {
    "shapes": 5.63,
    "like_gaps": 2.12,
    "false_boundaries": -1.79,
    "cut": -7.21,
    "like_communities": 4.68,
    "model": 5.99,
    "like_mixture": 4.32,
    "independence": 13.15,
    "evenness": 6.0,
}
VISIBLE_DIMENSIONS = 3  # in so few, shapes can be seen and gaps can be trusted
LEAST_GAIN, SHAPES_POWER, LIKE_GAPS_POWER = 0.05, 8, 3
CUT_NEIGHBOURS, LEAST_CUT = 5, 0.003
RESOLUTION = 0.4  # of the modularity. At 1 it favours more clusters than most tables have classes.
PARAMETER_COST = 3.5  # in deviance. BIC's log n misses small classes, and AIC's 2 invents them.
DEVIANCE_SCALE = 10  # a model that is so much worse than the best counts 1/e as much
CHANCE_GAIN = 0.8  # in log likelihood, for each needless parameter
ROWS_A_DIMENSION = 50  # with fewer, the best model says more of their number than of the groups
COMPARED_ROWS = 1500  # on which candidates are compared with each other, and the table with its twins
NEAR_TIE = 0.005  # with so little less support, the earlier candidate wins: its method or its k is simpler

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
SPECTRAL_NEIGHBOURS, LEIDEN_NEIGHBOURS = 10, 15
ROWS_A_NEIGHBOUR = 5  # with more neighbours than that, a small table's graph would hardly show groups
ADDED_DEGREE = 0.05  # of the mean, to each node's in the spectral candidate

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
