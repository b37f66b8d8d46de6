"""A short rule for each cluster, and how well it does on rows that it was not learned from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from covey.cluster.rules.describe import RuleLearner
from covey.cluster.rules.rule import Rule
from covey.explain.moments import or_one
from covey.tables.table import Table

_FOLDS = 5
_MAX_RULES = 100
_FEW_MISSING = 0.02


@dataclass(frozen=True)
class ScoredRule:
    """A rule for one cluster against all other rows, with five-fold cross-validated scores.

    `accuracy` is the share of all rows that it judges rightly, which is high for any small cluster. So
    `recall` is the share of the cluster that it finds, and `precision` the share of its picks that belong.
    """

    text: str
    conditions: tuple[str, ...]
    accuracy: float
    precision: float
    recall: float

    def __str__(self) -> str:
        return self.text


def learn_rules(
    sample: Table, codes: np.ndarray, sizes: np.ndarray, columns: list[str], seed: int
) -> list[ScoredRule | None]:
    """Rules over `columns` for the largest clusters. `sizes` are those of noise and then of each cluster."""
    rules: list[ScoredRule | None] = [None] * (len(sizes) - 1)
    if not columns:
        return rules
    # A few missing values would put "or missing" in every rule, so their rows are only judged.
    missing = sample.frame[columns].select(pl.all().is_null()).to_numpy()
    taught = missing[:, missing.mean(axis=0) < _FEW_MISSING].sum(axis=1) == 0
    learner, untaught = RuleLearner(sample.take(taught), columns), sample.take(~taught)
    shuffled = np.lexsort((np.random.default_rng(seed).random(len(codes)), codes))  # within each cluster
    folds = np.argsort(shuffled) % _FOLDS
    weights = _weights(sample, codes, sizes)
    for cluster in np.argsort(-sizes[1:], kind="stable")[:_MAX_RULES]:
        members = codes == cluster
        if rule := learner.learn(members[taught]):
            picked = np.empty(len(codes), dtype=bool)
            picked[taught] = learner.cross_validate(members[taught], folds[taught])
            picked[~taught] = rule.covers(untaught)
            rules[cluster] = _scored(rule, picked, members, weights)
    return rules


def score_rules(
    rules: Sequence[Rule], sample: Table, codes: np.ndarray, sizes: np.ndarray
) -> list[ScoredRule | None]:
    """The rules that formed the clusters, one for each, in place of learned ones."""
    weights = _weights(sample, codes, sizes)
    return [_scored(rule, rule.covers(sample), codes == at, weights) for at, rule in enumerate(rules)]


def _weights(sample: Table, codes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Small clusters are over-sampled, so each row counts for the rows that it stands for."""
    own = 1 if sample.weights is None else sample.weights
    return own * sizes[codes + 1] / or_one(sample.sizes(codes)[codes + 1])


def _scored(rule: Rule, picked: np.ndarray, members: np.ndarray, weights: np.ndarray) -> ScoredRule:
    found = weights[picked & members].sum()
    return ScoredRule(
        rule.text,
        tuple(condition.text for condition in rule.conditions),
        accuracy=float(weights[picked == members].sum() / weights.sum()),
        precision=float(found / weights[picked].sum()) if found else 0.0,
        recall=float(found / weights[members].sum()) if found else 0.0,
    )
