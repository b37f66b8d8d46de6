"""The solutions for each k and for the other goal. Each is the result that asking for it gives, made on demand."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covey.analysis import validation
from covey.analysis.candidates import Candidates
from covey.analysis.evidence import Candidate, Evidence, Lazy
from covey.analysis.options import Options, least_share
from covey.analysis.result import Alternative, OtherGoal, Result
from covey.analysis.search import Search, Trial
from covey.analysis.solution import Solution
from covey.analysis.splitting import room, safe_share
from covey.explain.profiles import Profiles
from covey.selection.constants import USUAL_KS

_SHOWN_ROWS = 3_000_000  # in all, that a report labels for the other solutions
_LEADING_COLUMNS = 40


@dataclass(frozen=True)
class Others:
    """Those beside a result's `own` solution, which has these `options` and `profiles`."""

    conclude: Callable[[Candidates, Options, set[str] | None], Result]
    candidates: Candidates
    options: Options
    own: Solution
    profiles: Profiles

    @cached_property
    def leading(self) -> set[str]:
        """The columns that a report shows of them."""
        profiles, options = self.profiles, self.options
        telling = [trait.column for profile in profiles for trait in profile.traits] or profiles.used[:1]
        asked = [*(options.outcome or ()), *filter(None, [options.known]), *list(profiles.amounts)[:2]]
        return {*telling, *asked, *list(profiles.importance)[:_LEADING_COLUMNS]}

    def by_k(self, evidence: Evidence) -> dict[int, Alternative]:
        """For the usual k, and the chosen one. The nearer to it, the sooner a report has room for one."""
        own, least = self.own, least_share(self.options.of_another().edits)
        free, result = own.search.free or own.search, Lazy(self.conclude, self.candidates, self.options, None)
        trials = free.solutions if self.candidates.takes_k and not own.reproduced else {}
        most = room(1, safe_share(own, least)) if least else USUAL_KS[-1]
        ks = [k for k in USUAL_KS if k in trials and k != own.k and k <= most]
        labels = own.labels[evidence.rows]
        found = {own.k: Alternative(Candidate.of_solution(own, evidence), True, labels, result, result)}
        for rank, k in enumerate(sorted(ks, key=lambda k: (abs(k - own.k), -k)), 1):
            found[k] = self._alternative(self.options.of_another(k=k), free, trials[k], rank)
        return dict(sorted(found.items()))

    def other_goal(self) -> OtherGoal | None:
        own, chosen = self.own, self.own.search.chosen
        if self.options.k == 1 or not self.candidates.takes_k or own.reproduced:
            return None
        options = self.options.of_another(goal="groups" if own.search.goal == "segments" else "segments")
        other = self.candidates.answer(options).search
        solution = self._alternative(options, other, other.chosen, 1)
        if other.least_share:  # which may leave it other clusters than the candidate's
            solution = replace(solution, candidate=solution.brief.solutions[solution.brief.k].candidate)
        same = not own.is_edited and np.array_equal(other.chosen.measures.labels, chosen.measures.labels)
        return OtherGoal(other.goal, validation.verdict(other), solution, same)

    def _alternative(self, options: Options, found: Search, trial: Trial, rank: int) -> Alternative:
        labels = trial.measures.labels[np.argsort(found.sample.rows)]
        results = (Lazy(self.conclude, self.candidates, options, only) for only in (None, self.leading))
        is_shown = rank * self.candidates.source.n_rows <= _SHOWN_ROWS
        return Alternative(Candidate.of(found, trial), is_shown, labels, *results)
