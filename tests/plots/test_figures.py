import html
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from scipy.cluster import hierarchy
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster, decomposition, metrics, mixture
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import covey
from covey import plots
from covey.plots import theme
from covey.plots.clustering import as_clustering
from covey.plots.evidence import index_title
from covey.plots.projection import component_scores, project, separating
from covey.selection.indices import INDICES
from covey.text import in_language

IRIS = load_iris(as_frame=True)
X, SPECIES = IRIS.data.to_numpy(), IRIS.target.to_numpy()
FOR_ESTIMATORS = sorted(set(plots.__all__) - {"null_comparison", "splits"})


@pytest.fixture(scope="module")
def analysis():
    return covey.analyze(IRIS.data.assign(id=[f"flower {row}" for row in range(150)]), method="ward")


def dots(figure):
    return [trace for trace in figure.data if trace.mode == "markers"]


def leaves(figure):
    return list(figure.layout.yaxis.ticktext)


@pytest.mark.parametrize("name", plots.__all__)
def test_every_figure_of_an_analysis(name, analysis):
    figure = getattr(plots, name)(analysis)
    assert isinstance(figure, go.Figure)
    assert figure.data
    assert figure.layout.title.text


@pytest.mark.parametrize("name", FOR_ESTIMATORS)
@pytest.mark.parametrize(
    "estimator",
    [covey.AgglomerativeClustering(3), cluster.AgglomerativeClustering(3, compute_distances=True)],
)
def test_every_figure_of_a_plain_estimator(name, estimator):
    assert getattr(plots, name)(estimator.fit(X[::3]), X[::3]).data


def test_an_estimator_without_labels_predicts_them():
    model = mixture.GaussianMixture(3, random_state=0).fit(X)
    assert [len(trace.x) for trace in dots(plots.clusters(model, X))] == np.bincount(
        model.predict(X)
    ).tolist()


def test_a_cluster_has_one_colour_everywhere(analysis):
    colours = [theme.colour(label) for label in range(analysis.k)]
    assert [trace.marker.color for trace in dots(plots.clusters(analysis))] == colours
    assert [trace.fillcolor for trace in plots.silhouettes(analysis).data] == colours
    assert list(plots.stability(analysis).data[0].marker.color) == colours
    assert [box.line.color for box in plots.variables(analysis).data[: analysis.k]] == colours
    assert len({theme.colour(label) for label in range(-1, theme.MAX_CLUSTERS)}) == theme.MAX_CLUSTERS + 1


@pytest.mark.parametrize("shape", [(150, 4), (200, 300)])
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e9, 1), (0, 1e-9)])
def test_components_match_scikit_learn(shape, offset, unit):
    points = np.random.default_rng(0).normal(size=shape) / np.arange(1, shape[1] + 1)
    expected = decomposition.PCA(2, svd_solver="full").fit(points)
    xy, shares = component_scores(points * unit + offset)
    np.testing.assert_allclose(shares, expected.explained_variance_ratio_, rtol=1e-5)
    np.testing.assert_allclose(np.abs(xy) / unit, np.abs(expected.transform(points)), atol=1e-4)


def test_the_cluster_plot_gives_variance_and_ids(analysis):
    assert "92% of variance" in plots.clusters(SPECIES, X).layout.xaxis.title.text
    first = dots(plots.clusters(analysis))[0]
    members = np.flatnonzero(analysis.labels == 0)
    assert [text.split("</b>")[0] for text in first.hovertext] == [f"<b>flower {row}" for row in members]


def test_a_component_that_hides_the_clusters_gives_way():
    labels = np.repeat([0, 1, 2], 100)
    rows = np.array([[-9, 0, 0], [0, 0, 3], [9, 0, 0]])[labels] + np.random.default_rng(0).normal(
        size=(300, 3)
    )
    assert "Component 2" in plots.clusters(labels, rows).layout.yaxis.title.text
    assert "Component 3" in plots.clusters(labels, rows * [1, 4, 1]).layout.yaxis.title.text


def test_two_columns_are_drawn_as_they_are_with_their_hulls():
    figure = plots.clusters(SPECIES, IRIS.data.iloc[:, :2], outline="hull")
    own, hull = X[SPECIES == 0, :2], np.column_stack([figure.data[0].x, figure.data[0].y])
    assert figure.layout.xaxis.title.text == "sepal length (cm)"
    np.testing.assert_allclose(dots(figure)[0].x, own[:, 0])
    assert ConvexHull(hull).volume == pytest.approx(ConvexHull(own).volume)


def test_an_ellipse_holds_nine_tenths_of_a_normal_cloud():
    cloud = np.random.default_rng(0).multivariate_normal([5, 0], [[4, 3], [3, 4]], 3000)
    ring = plots.clusters(np.zeros(3000, int), cloud).data[0]
    faces = ConvexHull(np.column_stack([ring.x, ring.y])).equations
    assert np.mean((cloud @ faces[:, :2].T + faces[:, 2] <= 0).all(axis=1)) == pytest.approx(0.9, abs=0.02)


def test_a_mixed_table_with_missing_values_and_noise():
    table = IRIS.data.assign(bed=np.array(["north", "south", None])[SPECIES])
    table.iloc[::9, 0] = np.nan
    labels = np.where(np.arange(150) % 50 == 0, -1, SPECIES + 1)
    drawn = dots(plots.clusters(labels, table))
    assert [trace.name for trace in drawn] == ["In no cluster", "Cluster 1", "Cluster 2", "Cluster 3"]
    assert sum(np.isfinite(trace.x).sum() for trace in drawn) == 150


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("outline", ["ellipse", "hull"])
@pytest.mark.parametrize(
    "rows",
    [[[1.5, 2.5]], [[1.5, 2.5]] * 6, [[0.5], [1.5], [2.5], [9.5]], [[t, 2 * t] for t in np.arange(8) / 3]],
)
def test_degenerate_pictures(rows, outline):
    figure = plots.clusters(np.arange(len(rows)) // 4, np.array(rows), outline=outline)
    assert sum(np.isfinite(trace.y).sum() for trace in dots(figure)) == len(rows)


def test_a_small_dendrogram_matches_scipy():
    Z, names = hierarchy.linkage(X[::5][:27], "average"), [f"item {row}" for row in range(27)]
    figure, expected = plots.dendrogram(Z, k=3, names=names), hierarchy.dendrogram(Z, no_plot=True)
    assert leaves(figure) == [names[row] for row in expected["leaves"]]

    drawn = np.concatenate([np.array([t.x, t.y], dtype=float).T.reshape(-1, 5, 2) for t in figure.data[:-1]])
    theirs = np.stack([expected["dcoord"], (np.array(expected["icoord"]) - 5) / 10], axis=-1)
    np.testing.assert_allclose(sorted(drawn[:, :4].tolist()), sorted(theirs.tolist()), atol=1e-5)

    cut = hierarchy.fcluster(Z, 3, "maxclust")[expected["leaves"]]
    boxed = [cut[int(np.ceil(box.y0)) : int(box.y1) + 1] for box in figure.layout.shapes]
    assert sorted(map(len, boxed)) == sorted(np.bincount(cut)[1:])
    assert all(len(set(inside)) == 1 for inside in boxed)
    assert all(Z[-3, 2] < box.x1 < Z[-2, 2] for box in figure.layout.shapes)


def test_a_deep_dendrogram_needs_no_recursion():
    figure = plots.dendrogram(covey.linkage((np.arange(1500.0) ** 2)[:, None], "single"), max_leaves=1500)
    assert len(leaves(figure)) == 1500
    assert max(filter(None, figure.data[0].x)) == 2997


def test_a_large_dendrogram_shows_its_top():
    n = 100_000
    Z = np.column_stack([np.arange(2 * n - 2).reshape(-1, 2), np.arange(n - 1.0), np.zeros(n - 1)])
    figure = plots.dendrogram(Z, k=5)
    assert len(figure.layout.shapes) == 5
    assert sum(int(leaf.split()[0].replace(",", "")) for leaf in leaves(figure)) == n
    assert len(figure.to_json()) < 20_000


@pytest.mark.parametrize("metric", ["manhattan", "precomputed"])
def test_silhouettes_use_the_estimators_metric(metric):
    rows = squareform(pdist(X, "cityblock")) if metric == "precomputed" else X
    model = covey.KMedoids(3, metric=metric).fit(rows)
    mean = plots.silhouettes(model, rows).layout.shapes[0].x0
    assert mean == pytest.approx(metrics.silhouette_score(X, model.labels_, metric="manhattan"))


def test_curves_show_what_choose_k_found():
    choice = covey.choose_k(X, covey.KMeans(random_state=0), range(2, 7))
    np.testing.assert_allclose(plots.elbow(choice).data[0].y, choice.within, rtol=1e-6)
    np.testing.assert_allclose(
        plots.index_curves(choice, indices="ch").data[0].y, choice.values["ch"], rtol=1e-6
    )
    bars = plots.votes(choice).data[0]
    assert {k: count for k, count in zip(bars.x, bars.y, strict=True) if count} == choice.votes


def test_profile_figures_show_medians():
    column = "petal length (cm)"
    medians = [*IRIS.data[column].groupby(SPECIES).median(), IRIS.data[column].median()]
    tiles = plots.heatmap(SPECIES, IRIS.data, columns=[column]).data[0]
    assert list(map(float, tiles.text[0])) == pytest.approx(medians)
    assert tiles.z[0][0] < tiles.z[0][1] < tiles.z[0][2]
    boxes = plots.variables(SPECIES, IRIS.data, columns=column).data
    assert [box.median[0] for box in boxes] == pytest.approx(medians)


@pytest.mark.parametrize("name", ["clusters", "heatmap", "importance", "variables"])
def test_markup_reaches_plotly_as_text(name):
    markup = "<i>%{x}$y$"
    assert html.unescape(theme.literal(markup)) == markup
    table = pd.DataFrame({markup: X[:, 2], "bed": np.array([markup, "b", "c"])[SPECIES]})
    drawn = str(getattr(plots, name)(SPECIES, table).to_dict())
    assert "&lt;i&gt;" in drawn
    assert not any(part in drawn for part in ("<i>", "%{x}", "$y$"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plots.clusters(covey.KMeans(3).fit(X)), "its rows as X"),
        (lambda: plots.clusters(cluster.DBSCAN(), X), "fit it to X first"),
        (lambda: plots.clusters(SPECIES[:5], X), "5 labels for 150 rows"),
        (lambda: plots.clusters(SPECIES, X, names=["a"]), "one name for each"),
        (lambda: plots.clusters(SPECIES, X, outline="hul"), "Did you mean 'hull'"),
        (lambda: plots.dendrogram(covey.KMeans(3).fit(X)), "holds no tree"),
        (lambda: plots.dendrogram(X), "not a tree"),
        (lambda: plots.null_comparison(covey.KMeans(3)), "covey.analyze"),
        (lambda: plots.heatmap(SPECIES, IRIS.data, columns=["petal"]), "Unknown column"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_heat_cell_has_the_colour_of_its_number():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"x{j}": rng.poisson(0.3 + SPECIES * j / 4) + 0.5 for j in range(6)})
    for used in (table, table.iloc[:, :2].assign(far=SPECIES + 0.5)):
        tiles = plots.heatmap(SPECIES, used).data[0]
        values = np.array(tiles.text, dtype=float)
        np.testing.assert_array_equal(np.sign(tiles.z), np.sign(values - values[:, -1:]))


def test_a_mixed_branch_gives_each_clusters_share():
    rows = np.array([[0.0], [1], [2], [3], [50], [51]])
    model = covey.AgglomerativeClustering(3).fit(rows)
    first, second = sorted(plots.dendrogram(model, max_leaves=2).data[-1].hovertext)
    assert (first.count("Cluster"), first.count("%")) == (1, 0)
    assert (second.count("Cluster"), second.count("50%")) == (2, 2)


def test_the_separating_projection_is_fishers():
    drawn = dots(plots.clusters(SPECIES, X, projection="separating"))
    expected = LinearDiscriminantAnalysis().fit_transform(X, SPECIES)[:, 0]
    assert abs(np.corrcoef(np.concatenate([trace.x for trace in drawn]), expected)[0, 1]) > 0.999


def test_the_splits_have_a_bar_for_each_cluster_of_each_k(analysis):
    bars = [trace for trace in plots.splits(analysis).data if trace.type == "bar"]
    assert len(bars) == len(analysis.solutions) > 5
    for trace, solution in zip(bars, analysis.solutions.values(), strict=True):
        assert trace.y == pytest.approx(np.bincount(solution.labels) / 150, abs=1e-4)
        starts, ends = np.sort(trace.base), np.sort(np.add(trace.base, trace.y))
        assert np.all(starts[1:] > ends[:-1])


def test_a_branch_takes_the_colour_only_of_a_cluster_with_over_half_of_it():
    rows = np.array([[0.0], [0.1], [2], [4], [6], [50], [50.1], [52]])
    model = covey.AgglomerativeClustering(6).fit(rows)
    figure = plots.dendrogram(model, max_leaves=2)
    colours = dict(zip(leaves(figure), figure.data[-1].marker.color, strict=True))
    assert colours == {"5 rows": theme.MUTED, "3 rows": theme.colour(model.labels_[5])}
    assert len(figure.layout.shapes) == 1


@pytest.mark.parametrize("projection", ["principal", "separating"])
def test_a_column_names_only_one_axis(projection):
    rng = np.random.default_rng(0)
    points = np.array([[-6, 0, 0], [6, 0, 0], [0, 8, 0]])[SPECIES] + rng.normal(size=(150, 3))
    table = pd.DataFrame({"both": points.sum(axis=1), "x": rng.normal(size=150), "y": rng.normal(size=150)})
    picture = project(replace(as_clustering(SPECIES, table), points=points))
    titles = (separating(picture) if projection == "separating" else picture).titles
    assert sum("both" in title for title in titles) == 1


def test_long_names_are_wrapped_and_not_cut():
    name = "share_of_households_in_the_region_that_own_a_car_or_a_van"
    table = pd.DataFrame({name: X[:, 2], "width": X[:, 3]})
    for plot in (plots.importance, plots.heatmap):
        assert name in [tick.replace("<br>", "") for tick in leaves(plot(SPECIES, table))]


def test_every_index_has_a_title():
    assert len({index_title(index) for index in INDICES}) == len(INDICES)


def test_a_chinese_axis_has_an_alias_for_the_ticks_of_a_wide_figure():
    with in_language("zh"):
        aliases = theme.numbers_axis([-6000, 52_000])["labelalias"]
    assert [aliases[tick] for tick in ("−5000", "0", "45000")] == ["−0.5万", "0", "4.5万"]
