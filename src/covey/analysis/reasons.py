"""Why the chosen partition won. Each sentence is picked by the figures that a reader finds beside it."""

from collections.abc import Iterator
from functools import partial

from covey.analysis.search import Search, Trial
from covey.analysis.segments import Segmentation, misfit
from covey.analysis.solution import Solution
from covey.selection.constants import LARGEST_SEGMENT, WEIGHTS
from covey.text import Message


def reason(solution: Solution, has_groups: bool) -> Iterator[Message]:
    """The sentences, in order."""
    found = solution.search
    if own := solution.reproduced:
        yield own.note(solution.labels)
        yield from [Message("reason.no_groups")] * (not has_groups)
        return
    if solution.is_edited:
        yield Message("reason.edited", k=solution.k, before=found.chosen.k)
    chosen = found.chosen
    if not chosen.method.takes_k:
        yield Message("reason.sets_k", method=chosen.method.title)
    elif found.ks == [1]:
        yield Message("reason.one_cluster")
    else:
        if not has_groups:
            yield Message("reason.no_groups" if len(found.sample.twins.simulated) else "reason.no_gaps")
        yield from _of_segments(found) if isinstance(found, Segmentation) else _of_groups(found)


def _of_groups(found: Search) -> Iterator[Message]:
    chosen, scores = found.chosen, found.scores
    rivals = [one for one in found.listed if found.ks is None or one.k in (*found.ks, chosen.k)]
    if len(rivals) == 1:
        yield Message("reason.only", chosen=chosen.name, k=chosen.k)
        return
    field = Message("reason.all" if len(rivals) == len(found.listed) else "reason.allowed", count=len(rivals))
    others = [one for one in rivals if one.measures is not chosen.measures]
    second = max(others, key=scores.__getitem__, default=None)
    same = [one for one in found.trials if one.measures is chosen.measures]
    best = max(same, key=scores.__getitem__)
    is_highest = all(scores[one] <= scores[chosen] for one in rivals)
    yield Message("reason.highest" if is_highest else "reason.chosen", field=field, chosen=chosen.name)
    if methods := [one.method.title for one in same if one.method.name != chosen.method.name]:
        yield Message("reason.same", methods=list(dict.fromkeys(methods)))
    if second and scores[second] > scores[chosen]:
        yield Message(f"higher.{_why_passed_over(found, second)}", other=_beside(second, chosen))
    elif second:
        a, b = found.trials.index(best), found.trials.index(second)
        lead = {name: WEIGHTS[name] * (values[a] - values[b]) for name, values in found.features.items()}
        yield Message(f"second.{max(lead, key=lead.__getitem__)}", second=_beside(second, chosen))


def _why_passed_over(found: Search, trial: Trial) -> str:
    faults = found.contest.faults
    if faults[found.trials.index(trial)] > faults[found.trials.index(found.chosen)]:
        return "strays" if trial.measures.has_strays else "unusable"
    return "agreement"


def _beside(trial: Trial, chosen: Trial) -> Message:
    """A method may have several candidates for one k."""
    return (
        Message("reason.another", method=trial.method.title, k=trial.k)
        if trial.name == chosen.name
        else trial.name
    )


def _of_segments(found: Segmentation) -> Iterator[Message]:
    chosen, natural = found.chosen, found.natural
    if natural and found.has_groups and chosen.k >= natural.k:
        yield Message(
            "segments.are_groups" if chosen.k == natural.k else "segments.divide_groups", k=natural.k
        )
    yield Message("segments.explain", k=chosen.k, share=found.explained[chosen])
    tell = partial(Message, smallest=found.smallest, largest=LARGEST_SEGMENT)
    if found.follows_groups or len(found.rivals) == 1:
        if chosen.smallest < found.smallest:
            yield tell("segments.tiny")
        return
    best = max(found.rivals, key=found.scores.__getitem__)
    if misfit(chosen.measures.sizes, found.smallest):
        yield tell("segments.none_even", first=found.rivals[0].k, last=found.rivals[-1].k)
    elif found.has_model:
        yield Message("segments.fewest")
    elif best is not chosen:
        yield tell("segments.uneven", k=best.k)
    elif chosen is not found.rivals[-1]:
        yield Message("segments.enough", points=100 * found.cost)
