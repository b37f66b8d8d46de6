"""Learning vector quantisation: prototypes learned from labelled rows."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_X_y

from covey.cluster.base import count_distinct
from covey.cluster.centres import check_centres, check_shape, nearest
from covey.cluster.inputs import as_rows, in_memory
from covey.cluster.kmeans import kmeans
from covey.engine.checks import RandomState, check_choice, check_integer, check_number, generator, validated
from covey.engine.jit import frozen, summing_kernel
from covey.engine.progress import Progress
from covey.engine.rows import LocalRows, Rows
from covey.text import InputError, Message, say

_SHARPNESS = 12.0  # of the sigmoid in GLVQ's cost, which turns its attention to rows near a border
_STEP_OPERATIONS = 20_000_000
_SEEDING_ROWS = 5000  # a class


@dataclass(frozen=True, eq=False)
class ClassPrototypes:
    """Prototypes, and for each the position of its class among the sorted classes."""

    prototypes: np.ndarray
    classes: np.ndarray

    def __post_init__(self) -> None:
        check_centres(self.prototypes)
        check_shape("classes", self.classes, self.prototypes.shape[:1])

    def predict(self, X: np.ndarray | Rows) -> np.ndarray:
        """Each row's nearest prototype."""
        return nearest(X, self.prototypes)


class LVQ(ClassifierMixin, BaseEstimator):
    """Prototypes that move towards rows of their own class and away from others, one row at a time.

    Parameters
    ----------
    n_prototypes : int, optional
        The total, shared among the classes by their spread. By default each class has 1, 2, 4 or 8,
        the fewest that separate the classes about as well as more would.
    method : {"glvq", "lvq1"}
        Generalised LVQ (Sato and Yamada, 1995) moves the nearest prototype of the row's class and the
        nearest of any other. Kohonen's LVQ1 moves only the nearest of all.
    learning_rate : float
        The first step, as a share of the distance to the row. It falls to 0 in a straight line.
    max_iter : int, optional
        Passes over the rows. The default is 50, or fewer once they amount to a million steps.
    init, init_labels : arrays, optional
        Starting prototypes and their classes. The default is a k-means fit of each class.
    shuffle : bool
        Whether each pass takes the rows in a new random order.
    random_state : int, generator or None
    n_jobs : int, optional
        Threads for labelling rows. The default is every usable CPU.

    Attributes
    ----------
    prototypes_, prototype_labels_ : the prototypes, also called `cluster_centers_`, and the class of each.
    labels_ : each row's nearest prototype. `predict` gives that prototype's class.
    classes_, n_iter_
    model_ : the fitted `ClassPrototypes`.

    Examples
    --------
    >>> LVQ(random_state=0).fit([[0], [1], [10], [11]], ["low", "low", "high", "high"]).predict([[3], [8]])
    array(['low', 'high'], dtype='<U4')
    """

    def __init__(
        self,
        n_prototypes: int | None = None,
        *,
        method: str = "glvq",
        learning_rate: float = 0.05,
        max_iter: int | None = None,
        init: Any = None,
        init_labels: Any = None,
        shuffle: bool = True,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_prototypes = n_prototypes
        self.method = method
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.init = init
        self.init_labels = init_labels
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Learn prototypes from rows `X` and their classes `y`."""
        generalised = check_choice("method", self.method, ("glvq", "lvq1")) == "glvq"
        rate = check_number("learning_rate", self.learning_rate, above=0, maximum=1)
        rows = as_rows(self, in_memory(X), reset=True)
        assert isinstance(rows, LocalRows)
        X, y = validated(check_X_y, rows.X, y, estimator=self)
        validated(check_classification_targets, y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        X, codes, rng = frozen(X), frozen(codes, np.int64), generator(self.random_state)
        n = len(X)
        passes = (
            min(50, -(-1_000_000 // n))
            if self.max_iter is None
            else check_integer("max_iter", self.max_iter, 0)
        )
        model = self._start(X, codes, rng)
        box = _box(X, model.prototypes)
        size = max(1, _STEP_OPERATIONS // model.prototypes.size)
        with Progress(Message("progress.lvq"), passes * n) as progress:
            for done in range(0, passes * n, n):
                order = rng.permutation(n) if self.shuffle else np.arange(n)
                rates = rate * (1 - np.arange(done, done + n) / (passes * n))
                for at in range(0, n, size):
                    part = slice(at, at + size)
                    _learn(
                        X, codes, order[part], rates[part], generalised, box, model.prototypes, model.classes
                    )
                    progress.reach(done + at)
        self.model_, self.n_iter_ = model, passes
        self.prototypes_ = self.cluster_centers_ = model.prototypes
        self.prototype_labels_ = self.classes_[model.classes]
        self.labels_ = model.predict(rows)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row's nearest prototype."""
        rows = as_rows(self, X, reset=False)
        return self.prototype_labels_[self.model_.predict(rows)]

    def _start(self, X: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> ClassPrototypes:
        count = None if self.n_prototypes is None else check_integer("n_prototypes", self.n_prototypes)
        if self.init is not None or self.init_labels is not None:
            if np.ndim(self.init_labels) != 1 or not np.isin(self.init_labels, self.classes_).all():
                raise InputError(say("start.classes"))
            classes = np.searchsorted(self.classes_, self.init_labels).astype(np.int64)
            points = check_shape("init", self.init, (count or len(classes), X.shape[1]))
            return ClassPrototypes(points, classes)
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        samples = [
            X[rows if len(rows) <= _SEEDING_ROWS else rng.choice(rows, _SEEDING_ROWS, replace=False)]
            for rows in members
        ]
        sizes = np.array([len(rows) for rows in members])
        if count is None:
            return _smallest_codebook(samples, sizes, rng)
        return _quantise(samples, _apportion(samples, sizes, count), rng)


def _quantise(samples: list[np.ndarray], counts: np.ndarray, rng: np.random.Generator) -> ClassPrototypes:
    """The k-means centres of each class's rows."""
    centres = [kmeans(rows, count, rng).centres for rows, count in zip(samples, counts.tolist(), strict=True)]
    return ClassPrototypes(np.concatenate(centres), np.repeat(np.arange(len(counts), dtype=np.int64), counts))


def _distinct(samples: list[np.ndarray], most: int) -> np.ndarray:
    return np.array([count_distinct(rows, most) for rows in samples])


def _apportion(samples: list[np.ndarray], sizes: np.ndarray, count: int) -> np.ndarray:
    """One prototype a class, and each further one to the class with the most scatter for each that it has."""
    room = _distinct(samples, count)
    if not len(samples) <= count <= room.sum():
        raise InputError(say("param.n_prototypes", classes=len(samples), count=count))
    scatter = sizes * np.array([rows.var(axis=0).sum() for rows in samples])
    counts = np.ones(len(samples), dtype=np.int64)
    for _ in range(count - len(samples)):
        counts[np.where(counts < room, scatter / counts, -1).argmax()] += 1
    return counts


def _smallest_codebook(
    samples: list[np.ndarray], sizes: np.ndarray, rng: np.random.Generator
) -> ClassPrototypes:
    """Double the prototypes of each class while each further one sets enough rows right to earn its place."""
    price, room = max(3, sizes.sum() / 200), _distinct(samples, 8)
    offers: list[tuple[float, ClassPrototypes]] = []
    for each in (1, 2, 4, 8):
        counts = np.minimum(room, each)
        if any(cost <= price * counts.sum() for cost, _ in offers):
            break
        model = _quantise(samples, counts, rng)
        wrong = [np.mean(model.classes[model.predict(rows)] != code) for code, rows in enumerate(samples)]
        offers.append((sizes @ wrong + price * counts.sum(), model))
    return min(offers, key=lambda offer: offer[0])[1]


def _box(X: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """Corners well outside the data. Where classes are mixed, LVQ1 would repel prototypes without end."""
    corners = np.vstack([X.min(axis=0), X.max(axis=0), prototypes])
    low, high = corners.min(axis=0), corners.max(axis=0)
    return np.array([low - (high - low), high + (high - low)])


@summing_kernel
def _learn(
    X: np.ndarray,
    codes: np.ndarray,
    order: np.ndarray,
    rates: np.ndarray,
    generalised: bool,
    box: np.ndarray,
    prototypes: np.ndarray,
    classes: np.ndarray,
) -> None:
    k, d = prototypes.shape
    for step in range(len(order)):
        i, rate = order[step], rates[step]
        own, rival, to_own, to_rival = 0, 0, np.inf, np.inf
        for c in range(k):
            squared = 0.0
            for j in range(d):
                squared += (X[i, j] - prototypes[c, j]) ** 2
            if classes[c] == codes[i]:
                if squared < to_own:
                    own, to_own = c, squared
            elif squared < to_rival:
                rival, to_rival = c, squared
        both = to_own + to_rival
        if generalised and 0 < both < np.inf:
            error = 1 / (1 + math.exp(_SHARPNESS * (to_rival - to_own) / both))
            rate *= 4 * error * (1 - error)
            attraction, repulsion = rate * to_rival / both, rate * to_own / both
        else:
            attraction, repulsion = rate * (to_own <= to_rival), rate * (to_rival < to_own)
        for j in range(d):
            prototypes[own, j] += attraction * (X[i, j] - prototypes[own, j])
        for j in range(d):
            repelled = prototypes[rival, j] - repulsion * (X[i, j] - prototypes[rival, j])
            prototypes[rival, j] = min(max(repelled, box[0, j]), box[1, j])
