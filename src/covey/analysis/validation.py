"""Weigh the evidence for the chosen clusters, and give the verdict (step 11)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from covey.analysis.evidence import Evidence, gather_evidence
from covey.analysis.methods import pool
from covey.analysis.options import Options
from covey.analysis.ratings import response_style
from covey.analysis.reasons import reason
from covey.analysis.sample import Sample, shared
from covey.analysis.search import Search, Trial, measure, usual_search, variants_of, widened
from covey.analysis.solution import Solution
from covey.analysis.within import makes_gaps
from covey.selection.constants import (
    ALTERNATIVES_TRIED,
    COARSE_K,
    FEW_RESAMPLES,
    LEAST_KAPPA,
    RESAMPLES,
    SEGMENT_KS,
)
from covey.selection.resampling import bootstrap_jaccard
from covey.selection.results import RECOVERED
from covey.selection.score import Measures
from covey.selection.verdict import are_apart, are_real
from covey.text import Message


class Judgement(NamedTuple):
    """What the analysis concludes. The `warnings` follow the `reasons`, and belong beside the verdict too."""

    verdict: str
    headline: Message
    reasons: list[Message]
    warnings: list[Message]
    evidence: Evidence


def judge(solution: Solution) -> Judgement:
    """Measure the final clusters on the sample, and give the verdict."""
    found, dataset, rows = solution.search, solution.dataset, solution.source.n_rows
    labels, own = solution.labels[found.sample.rows], solution.reproduced
    evidence = gather_evidence(solution, measures := measure(found.sample, labels))
    stability = partial(np.average, evidence.stability, weights=solution.shares)
    given, doubt = _verdict(found, measures, stability, solution.is_edited)
    is_fair = own or are_real(measures.gaps) or (found.goal == "segments" and found.has_groups)
    missed = None if is_fair else missed_gaps(found, dataset.options)
    if missed:
        given, evidence = "weak", replace(evidence, gap_strength=missed.gaps.strength)
    reasons = [*reason(solution, found.has_groups or bool(missed)), doubt]
    warnings = [
        Message("reason.missed", best=missed.name) if missed else None,
        response_style(found.sample, dataset.battery, labels),
    ]
    weak = "segments" if found.goal == "segments" else "unsure" if doubt else "weak"
    line = headline(weak if given == "weak" else given, solution.k, rows, int(solution.clusters.sizes[0, 0]))
    if own:
        share, chance = own.share(solution.labels), own.chance(solution.labels)
        given = given if share - chance > LEAST_KAPPA * (1 - chance) else "none"
        line = Message(f"headline.own_{given}", k=solution.k, rows=rows)
    return Judgement(given, line, list(filter(None, reasons)), list(filter(None, warnings)), evidence)


def headline(kind: str, k: int, rows: int, noise: int = 0) -> Message:
    """A verdict, or a `kind` of the weak one, as one sentence. `noise` of the `rows` are in no cluster."""
    kind = "one" if k == 1 else kind
    code = f"headline.{kind}_with_noise" if noise and kind != "none" else f"headline.{kind}"
    return Message(code, k=k, rows=rows, clustered=rows - noise)


def verdict(found: Search) -> str:
    """On the chosen trial, before any fit to more rows."""
    trial, measures = found.chosen, found.chosen.measures
    return _verdict(found, measures, lambda: np.average(_jaccard(trial), weights=measures.sizes))[0]


def _verdict(
    found: Search, measures: Measures, stability: Callable[[], float], is_edited: bool = False
) -> tuple[str, Message | None]:
    """With the doubt that keeps clusters from being clear although they stand apart.

    The average row's `stability` takes many fits, so it is asked for last. Edited clusters are the user's
    choice, and so need no backing from the search, but a gap at every border.
    """
    if not (found.has_groups and are_apart(measures)) or (is_edited and measures.gaps.loss):
        return "weak" if found.has_groups else "none", None
    if not found.parts(measures):
        return "weak", Message("unclear.one_column")
    if makes_gaps(found.sample, measures.labels):
        return "weak", Message("unclear.within")
    if not (is_edited or found.backs(measures)):
        return "weak", Message("unclear.choice")
    return ("clear", None) if stability() >= RECOVERED else ("weak", Message("unclear.unstable"))


def alternative_k(found: Search) -> int:
    """The k of a stable solution that is coarser if there are many clusters, or else finer. 0 if there is none."""
    k = found.chosen.k
    ks = range(2, min(k // 2, COARSE_K) + 1) if k > COARSE_K else range(k + 1, SEGMENT_KS.stop)
    options = [one for one in found.solutions.values() if one.k in ks and not one.measures.has_strays]
    for trial in sorted(options, key=lambda one: -found.scores[one])[:ALTERNATIVES_TRIED]:
        if all(_jaccard(trial, count).min() >= RECOVERED for count in (FEW_RESAMPLES, RESAMPLES)):
            return trial.k
    return 0


def _jaccard(trial: Trial, count: int = RESAMPLES) -> np.ndarray:
    """The mean Jaccard of each of a trial's clusters, when its fit is repeated on `count` resamples."""
    sample, again = trial.partition.sample, trial.partition.again
    return bootstrap_jaccard(
        trial.measures.labels, again, count, sample.resampling_seed, sample.n_jobs
    ).jaccard


def missed_gaps(found: Search, options: Options) -> Trial | None:
    """The gaps that the user's method, metric or k hid, if any: a poor fit is no sign that a table has no groups."""
    if options.method != "auto" or options.metric != "auto":
        free = _search_for_gaps(found.sample)
    elif found.free and found.goal == "groups":
        free = found.free
    else:
        return None
    if not (free.has_gaps and are_real(free.chosen.gaps)):
        return None
    return free.chosen if free.parts(free.chosen.measures) or not found.has_groups else None


@shared
def _search_for_gaps(sample: Sample) -> Search:
    """With those methods of the pool that cut a tree, which costs next to nothing for each k."""
    free = sample.unrestricted()
    cuts = (one for one in pool(free) if (one.is_tree or one.is_free_form) and not one.is_slow)
    return widened(usual_search(free, variants_of(cuts)))
