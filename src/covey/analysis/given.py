"""Clusters that the user already has, and the model that reproduces them best.

A model that remembers its rows would reproduce them all, so each is judged on rows that it has not seen.
"""

import warnings
from dataclasses import replace

import numpy as np

from covey.analysis.dataset import Dataset
from covey.analysis.methods import METHODS
from covey.analysis.methods.fit import Fit
from covey.analysis.methods.segments import SEGMENTS
from covey.analysis.model.edited import ByColumn, ByMerging, level_codes
from covey.analysis.model.predictors import ByMixture, ByRule, Predictor
from covey.analysis.model.projection import Projection
from covey.analysis.option_checks import MOST_CLUSTERS
from covey.analysis.sample import Sample
from covey.analysis.search import Partition, Search, Trial, Variant, measure
from covey.analysis.solution import Reproduction, Solution, exemplars, label_table
from covey.analysis.source import Source
from covey.cluster.mixture import Mixture
from covey.cluster.rules.tree import imitating_rules
from covey.selection import score
from covey.selection.constants import MOST_K
from covey.text import Decision, InputError, Message, say

_ROWS, _CELLS, _FOLDS = 10_000, 4_000_000, 5
_LEAVES_A_CLUSTER, _MOST_LEAVES, _RULE_COLUMNS = 4, 48, 100
_BETTER = 0.01  # the share of the rows by which a later kind of model must beat an earlier one
GIVEN = replace(METHODS["kmeans"], name="labels", is_free_form=True)  # it is never fitted


def adopt(source: Source, dataset: Dataset, search: Search) -> Solution:
    """The solution with the user's clusters. They come back as far as the candidate that is most like them does."""
    table, column = dataset.table, str(dataset.options.labels)
    levels = sorted(set(table.words(column).drop_nulls().unique()) - {"-1"})
    if not 2 <= (k := len(levels)) <= MOST_CLUSTERS:
        raise InputError(say("refusal.labels_count", column=column, count=k, most=MOST_CLUSTERS))
    if has_numbers := set(levels) == set(map(str, range(k))):
        levels.sort(key=int)
    labels = np.where(dataset.empty, -1, level_codes(table, column, levels))
    most = min(_ROWS, _CELLS // dataset.layout.matrix.shape[1])
    drawn = dataset.thinned(
        dataset.draw(most, among=labels >= 0)
    )  # a copy of a held-out row would give it away
    sample = dataset.take(dataset.covering(drawn.rows, labels))
    kind, held_out = _best_kind(sample, own := labels[sample.rows], k)
    members = np.zeros(k, np.intp)
    members[own] = sample.rows
    put_with = np.where(held_out == own, sample.rows, members[held_out])
    reproduced = Reproduction(column, Message(f"imitation.{kind}"), sample.rows, put_with)
    predictor = ByColumn(_KINDS[kind](sample, own, k), column, levels, np.arange(k))
    partition = Partition(GIVEN, k, sample, Fit(own, predictor))
    clusters = source.clusters(dataset, *label_table(dataset, partition, predictor), not has_numbers)

    likest = _likest(search, labels[search.sample.rows], k)
    names = {
        cluster: f"{column} {levels[at]}" if levels[at].isdecimal() else " ".join(levels[at].split())
        for cluster, at in enumerate(() if has_numbers else clusters.model.order)
    }
    notes = (
        reproduced.note(clusters.held.labels),
        Decision("method.given_stability", candidate=likest.name),
    )
    return Solution(
        *(source, dataset, search, partition, sample.n, clusters, likest.partition.again, names, notes),
        is_edited=True,
        reproduced=reproduced,
    )


def _likest(search: Search, labels: np.ndarray, k: int) -> Trial:
    """Of the candidates for either goal."""
    trials, sample = search.trials, search.sample
    if k <= MOST_K:
        variants = [*search.variants, Variant(SEGMENTS)]
        trials += Search(sample, variants, ()).adding([k], variants).trials
    agreement = score.agreements([measure(sample, labels), *(one.measures for one in trials)])[0, 1:]
    return trials[agreement.argmax()]


def _best_kind(sample: Sample, labels: np.ndarray, k: int) -> tuple[str, np.ndarray]:
    """With the labels that it gives in cross-validation. The rows of each cluster are dealt out to the folds."""
    folds = np.argsort(np.argsort(labels, kind="stable")) % _FOLDS
    suits_rules = len(sample.prepared.names) <= _RULE_COLUMNS and 2 * k <= _MOST_LEAVES
    best, share = ("", labels), -1.0
    for kind, imitation in _KINDS.items():
        if share >= 1 - _BETTER or (kind == "rules" and not suits_rules):
            continue
        found = np.empty_like(labels)
        for fold in np.unique(folds):
            seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            rows = sample.table.take(sample.rows[unseen]), sample.prepared.take(unseen)
            found[unseen] = imitation(sample.take(seen, {}), labels[seen], k).assign(*rows).labels
        if (own := float(np.mean(found == labels))) > share + _BETTER:
            best, share = (kind, found), own
    return best


def _linear(sample: Sample, labels: np.ndarray, k: int) -> Predictor:
    """Logistic regression. Its softmax is the posterior of equal spheres at the corners of the scores' space."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    centre, spread = sample.matrix.mean(axis=0), np.sqrt(sample.matrix.var(axis=0).mean()) or 1
    axes, biases = np.zeros((len(centre), k)), np.where(np.isin(range(k), labels), 0.0, -np.inf)
    if np.ptp(labels):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # borders settle early
            fitted = LogisticRegression(C=100, max_iter=200).fit((sample.matrix - centre) / spread, labels)
        scored = fitted.classes_[-len(fitted.coef_) :]  # of two classes, the first scores 0
        axes[:, scored], biases[scored] = fitted.coef_.T / spread, fitted.intercept_
    weights = np.exp(biases - biases.max()).clip(1e-300)
    spheres = Mixture("spherical", weights / weights.sum(), np.eye(k), np.ones(k))
    return ByMixture(spheres, Projection(centre, axes))


def _rules(sample: Sample, labels: np.ndarray, k: int) -> Predictor:
    """A classification tree, for clusters that were made with thresholds."""
    most = min(_LEAVES_A_CLUSTER * k, _MOST_LEAVES)
    tree = imitating_rules(sample.table.take(sample.rows), sample.prepared.names, labels, most)
    into = [np.bincount(labels[tree.labels == leaf]).argmax() for leaf in range(len(tree.model.rules))]
    return ByMerging(ByRule(tree.model), np.array(into), k)


def _neighbours(sample: Sample, labels: np.ndarray, k: int) -> Predictor:
    """The nearest fitted row, for clusters of any shape."""
    predictor = exemplars(sample, Fit(labels))
    return predictor if predictor.k == k else ByMerging(predictor, np.arange(predictor.k), k)


_KINDS = {"linear": _linear, "rules": _rules, "neighbours": _neighbours}
