"""What choosing k and resampling return."""

from dataclasses import dataclass

import numpy as np

DISSOLVED = 0.5
RECOVERED = 0.75


@dataclass(frozen=True, repr=False)
class KChoice:
    """The indices' vote on the number of clusters.

    Attributes
    ----------
    k : the number with most votes. A tie goes to the smallest.
    ks : the numbers compared, rising.
    values : ``values[index][i]`` is the index at ``ks[i]``, or NaN where it is undefined.
    picks : the k that each index votes for.
    skipped : why each other index has no vote. It is still in `values` if it could be computed.
    votes : the number of votes for each k that received any, most first.
    within : the within-cluster sum of squares at each of `ks`, or NaN without coordinates.
    labels : the partition at each k.
    sample_size : the rows behind the pair-based indices if those were sampled, or else None.
    notes : what a reader should know before trusting the vote, in plain sentences.
    """

    k: int
    ks: list[int]
    values: dict[str, np.ndarray]
    picks: dict[str, int]
    skipped: dict[str, str]
    votes: dict[int, int]
    within: np.ndarray
    labels: dict[int, np.ndarray]
    sample_size: int | None
    notes: list[str]

    @property
    def sampled(self) -> bool:
        """Whether the pair-based indices used a sample of the rows."""
        return self.sample_size is not None

    def __repr__(self) -> str:
        lines = [f"k = {self.k}, by {self.votes.get(self.k, 0)} of {len(self.picks)} votes"]
        for k in self.votes:
            lines.append(f"{k:>5}: " + ", ".join(name for name, pick in self.picks.items() if pick == k))
        lines += [f"No vote from {name}: {reason}" for name, reason in self.skipped.items()]
        return "\n".join(lines + self.notes)


@dataclass(frozen=True, repr=False)
class Stability:
    """How well each cluster comes back when the rows are resampled.

    Attributes
    ----------
    labels : the partition of all rows that was tested.
    resamples : one row a resample and one column a label: the Jaccard similarity of the cluster to the
        most similar one found in the resample. It is 0 where the resample held none of the cluster's rows.
    """

    labels: np.ndarray
    resamples: np.ndarray

    @property
    def jaccard(self) -> np.ndarray:
        """Each label's mean Jaccard similarity."""
        return self.resamples.mean(axis=0)

    @property
    def dissolved(self) -> np.ndarray:
        """For each label, the number of resamples in which its similarity was at most 0.5."""
        return np.sum(self.resamples <= DISSOLVED, axis=0)

    @property
    def recovered(self) -> np.ndarray:
        """For each label, the number of resamples in which its similarity was above 0.75."""
        return np.sum(self.resamples > RECOVERED, axis=0)

    @property
    def n_resamples(self) -> int:
        """The number of resamples."""
        return len(self.resamples)

    def __repr__(self) -> str:
        rows = zip(self.jaccard, self.dissolved, self.recovered, strict=True)
        lines = [
            f"{label:>7}  {j:7.3f}  {lost:>9}  {found:>9}" for label, (j, lost, found) in enumerate(rows)
        ]
        return "\n".join([f"cluster  jaccard  dissolved  recovered  (of {self.n_resamples})", *lines])
