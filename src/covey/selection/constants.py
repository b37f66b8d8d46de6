"""The weights and the thresholds of the automatic choice and the verdict.

``python -m benchmarks.choice.fit`` fits `WEIGHTS`, ``benchmarks.choice.ablation`` shows what each feature and each
candidate is worth, and ``benchmarks.choice.accuracy`` measures the rest.
"""

# The sample. Choices are made on more rows where neighbours are cheap to find, or where that spares drawing one.
SAMPLE_ROWS, MOST_ROWS, FEW_CELLS = 4000, 10_000, 200_000
FEWEST_ROWS, FEWEST_DRAWS = 10, 2000  # that are drawn by weight, without repeats and with them
DISTINCT_ROWS = 0.98  # with this share, no copies are looked for
EXTRA_COPIES = 3  # times as many as a twin has are too many
FEWEST_KEPT = 30  # rows, when copies are thinned out

# The embedding.
MOST_DIMENSIONS = 30
THINNEST = 0.05  # an axis with less than this share of the mean variance has next to no spread
CATEGORY_RIDGE = 0.02  # of the regression that predicts a category
UNEXPLAINED_BLUR = 0.5  # the share of a category's unpredictable spread that returns as noise
STRETCH_PROBES, STRETCH_ROUNDS = 300, 8
STRETCH_SHARE, STRETCH_NEIGHBOURS = 0.02, 8  # a neighbourhood's share of the rows, and its fewest
LEAST_STRETCH, MOST_STRETCH = 2.5, 4  # less than the least is mostly sampling noise

# The candidates. The range of k widens by a factor while those near its edge improve the gaps by another.
USUAL_KS, MOST_K = range(2, 11), 100
WIDENING, NEAR_EDGE, IMPROVEMENT = 1.6, 0.8, 1.05
ROWS_A_CLUSTER = 8  # on average, at the largest k that is tried unasked
SMALLEST_CLUSTER = 5  # in rows
SPECTRAL_NEIGHBOURS, LEIDEN_NEIGHBOURS = 10, 15
ROWS_A_NEIGHBOUR = 5  # with more neighbours than that, a small table's graph would hardly show groups
ADDED_DEGREE = 0.05  # of the mean, to each node's in the spectral candidate

# The score of a candidate is the sum of its features in `score.py`, each times its weight.
WEIGHTS = {
    "shapes": 4.95,
    "like_gaps": 2.69,
    "false_boundaries": -2.18,
    "cut": -7.83,
    "like_communities": 4.27,
    "model": 12.23,
    "like_models": 3.2,
    "independence": 12.3,
    "evenness": 6.31,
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

# The verdict. There are groups if the table passes either bar, in standard errors, or holds a trusted mixture.
TWIN_BAR = 1.9
GAP_BAR = 0.5
TRUSTED_MODEL = 0.35  # from 0 to 1, for natural groups that may overlap
ROWS_A_COLUMN = 10  # with fewer, a mixture can part any clusters that it starts from
CLEAR_DEPTH, DEEP = 0.6, 0.8
# More than a share of the methods must find clusters `ALIKE` to a clear choice, and then it needs so much agreement
# with all the candidates, weighted by their chances.
BACKING, ALIKE = ((1 / 3, 0.8), (0.6, 0.75)), 0.85
RESAMPLES, FEW_RESAMPLES = 20, 3
LEAST_KAPPA = (
    0.1  # of the way from chance to all rows, that a model must go to reproduce the user's own clusters
)
ALTERNATIVES_TRIED, COARSE_K = 2, 4
VOTING_ROWS = 2000

# The twins.
TWINS, TWIN_KS = 19, (2, 3, 4, 6, 9)
TWIN_LOSS, TWIN_ERROR = 0.01, 0.003  # the least variance that k-means leaves, and the least error of its log

# The gaps.
GAP_NEIGHBOURS = 160  # enough to tell a cluster from a saddle at the largest scale
FALSE_BOUNDARY_COST = 2.0  # inventing a cluster misleads more than missing one
UNREACHED = 10.0  # the strength of a gap that no row's neighbours cross, and the most that is reported
DIVIDING_ROWS, DIVIDING_SHARES = 25, (0.005, 0.02)  # a gap that sets fewer apart only shows outliers

# The saddle test. In each test, the chance is what picking a boundary's best place gains without any gap.
SADDLE_CHANCE = 0.9
SADDLE_SCALES = (2, 4, 8, 16, 32, 64)
SADDLE_PROBES = 96  # the rows of each cluster that estimate its typical density
SADDLE_MARGIN = 1.1  # by which one count must beat another before chance is even considered
FACING_REACH = 1.5  # in radii of the crossing
SHORT_BOUNDARY, SHORT_CHANCE = 3, (0.6, 1.4)  # in balls of rows that face it, and what chance gains on one
SMALL_COUNT = 1.5  # the benefit of the doubt, when clusters are tested for a peak

# The spacing test, in the log of the ratio of two steps.
SPACING_CHANCE, FEW_STEPS_CHANCE, SPACING_ERROR = 0.2, 1.5, 0.1
SPACING_DEPTH = 3  # the rate at which the depth nears 1

# The valley test.
VALLEY_CHANCE = 1.0
VALLEY_DEPTH, DEPTH_ERROR = 0.4, 0.1  # a shallower dip is as often the shape of one cluster
VALLEY_BINS = 48
BETA_STRETCHES = (0, 0.03, 0.1, 0.3, 1, 3)
ROWS_FOR_HUMPS = 15  # fewer rows show two humps along some line, wherever they lie
LEAST_PEAKEDNESS = -2  # in standard errors
HUMP_PRIOR_ROWS = 4  # a hump's variance leans on the pooled one by this many rows
SPHERE_ROWS = 3  # the covariance leans on a sphere by this many rows for each column
MISPLACED_ROWS = 3  # each row on the wrong side of the valley takes this many rows' worth off its depth

# Gaps that derived columns, or one column's values, make.
MOST_COLUMNS = 40  # that are searched for derived ones, and that the twins have
EXACT = 1e-4  # of a derived column's variance is left by rounding
FEW_VALUES, SCALE_STEPS = 7, 12  # a column with no more of either is a scale
HEAP, HEAP_SHARE = 3, 0.05  # a heap has so many times the rows of the values beside it, and this share of all
COUNT_LEVELS = 32  # a count's higher steps are too fine to show
COMMON_STEP = 1 / 3  # of the rows at a cluster's commonest value
TELLING = 0.8  # of two clusters' rows are told apart by a count that made them
PICKS_OUT = 0.95  # the Jaccard of a cluster with some levels of a column that may have made it

# Segments: as many as people can tell apart and act on, each with such a share of the rows.
SEGMENT_KS = range(3, 9)
SMALLEST_SEGMENT, LARGEST_SEGMENT, LARGEST_OF_TWO = 0.04, 0.6, 0.7
ROWS_A_SEGMENT = 12  # on average, where there are more than the fewest
SEGMENT_COST = 0.085  # each must add this share of the variance that the most segments explain
LEAST_SEGMENT_COST = 0.035  # of all the variance. A cut through mere noise can gain nearly as much.
WINSORISED = 0.01  # of a column's values at either end
PURITY = 0.98  # of a segment's rows are from one natural group
SOME_DEPENDENCE, MUCH_DEPENDENCE = 1.5, 3  # between columns, in multiples of what chance leaves
SMALLEST_PART = 0.05  # of a cluster's rows, if a gap is to decide where it is split

# The default goal.
DIFFERING_COLUMN = 0.1  # of a column's variance lies between groups that differ in it
BATTERY, BATTERY_SHARE = 4, 1 / 3  # ratings on one scale, and their share of the columns
STYLE_SHARE = 0.7  # of what parts clusters in them is each cluster's own level and spread
