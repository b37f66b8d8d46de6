"""What a ``model.covey`` holds in the current format. These names are the file's, and never change.

A new field needs a default that keeps the meaning of older files. `conversion.py` pairs each record with the
class that does its work.
"""

from typing import Literal

import msgspec
from numpy import ndarray

FORMAT = 2


class Record(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A part of the file. A field that this covey does not know could change a label, so it is refused."""


class Column(Record):
    name: str
    role: str
    levels: tuple[str, ...] = ()
    decimal: str = "."
    day_first: bool | None = None
    unit: str = ""
    missing_codes: tuple[str, ...] = ()
    rule: Literal[
        "", "one_hot", "ticked", "chosen", "blank_is_zero", "wrapped", "nearness", "centre", "zscore", "share"
    ] = ""
    sources: "tuple[Column, ...]" = ()
    terms: tuple[str, ...] = ()
    share: float = 1.0
    label: str = ""
    value_labels: tuple[tuple[str, str], ...] = ()
    purpose: str = ""
    multiples: bool | None = None


class Scaling(Record):
    centre: ndarray
    spread: ndarray
    log_origin: ndarray
    log_scale: ndarray


class Encoding(Record):
    levels: tuple[str, ...]
    pooled: bool = False


class Preparation(Record):
    columns: tuple[Column, ...]
    weights: ndarray
    scaling: Scaling
    encodings: tuple[Encoding, ...]
    donors: ndarray
    neighbours: int = 5
    grids: ndarray | None = None


class OutlierScreen(Record):
    centre: ndarray
    cutoff: float
    far_groups: ndarray
    radius: float
    battery: tuple[str, ...] = ()


class Variable(Record):
    kind: str
    levels: list[str] | None = None
    extent: float = 1.0
    absent: float = 0.0
    shares: ndarray | None = None


class Metric(Record):
    name: str
    p: float
    weights: ndarray
    origin: ndarray
    variables: list[Variable] | None = None
    whitening: ndarray | None = None


class Projection(Record):
    centre: ndarray
    axes: ndarray


class Prototypes(Record):
    means: ndarray
    modes: ndarray
    gamma: float
    weights: ndarray


class Mixture(Record):
    covariance_type: str
    weights: ndarray
    means: ndarray
    covariances: ndarray


class LatentModel(Record):
    kinds: list[str]
    widths: list[int]
    parameters: ndarray
    powers: ndarray | None = None


class WholeNumbers(Record):
    positions: ndarray
    scaling: Scaling
    origin: ndarray
    highest: ndarray


class FuzzyCentres(Record):
    centres: ndarray
    m: float


class OverlappingCentres(Record):
    centres: ndarray
    max_memberships: int


class Condition(Record):
    column: str
    text: str
    if_missing: bool
    bounds: ndarray | None = None
    levels: tuple[str, ...] = ()
    negated: bool = False


class Rule(Record):
    conditions: tuple[Condition, ...]
    text: str


class RuleSet(Record):
    rules: tuple[Rule, ...]


class ByCentre(Record, tag="centre"):
    metric: Metric
    points: ndarray
    labels: ndarray
    are_rows: bool = False


class ByExemplar(Record, tag="exemplar"):
    metric: Metric
    points: ndarray
    labels: ndarray
    projection: Projection | None = None
    radius: float | None = None
    radii: ndarray | None = None


class ByPrototype(Record, tag="prototype"):
    prototypes: Prototypes
    labels: ndarray | None = None


class ByMixture(Record, tag="mixture"):
    mixture: Mixture
    projection: Projection


class ByLatentClass(Record, tag="latent"):
    classes: LatentModel
    whole_numbers: WholeNumbers


class ByFuzzyCentre(Record, tag="fuzzy"):
    centres: FuzzyCentres


class ByOverlap(Record, tag="overlap"):
    centres: OverlappingCentres


class ByRule(Record, tag="rule"):
    rules: RuleSet


class ByMerging(Record, tag="merging"):
    base: "Predictor"
    into: ndarray
    count: int


class BySplitting(Record, tag="splitting"):
    base: "Predictor"
    cluster: int
    parts: "Predictor"


_Fitted = ByCentre | ByExemplar | ByPrototype | ByMixture | ByLatentClass | ByFuzzyCentre | ByOverlap | ByRule
Predictor = _Fitted | ByMerging | BySplitting


class Ranges(Record):
    low: ndarray
    high: ndarray
    tiny: ndarray
    unknown: ndarray
    odd: ndarray | None = None


class Extents(Record):
    means: ndarray
    radii: ndarray
    landmarks: ndarray | None = None
    reaches: ndarray | None = None


class Histogram(Record):
    column: str
    edges: tuple[float, ...]
    levels: tuple[str, ...]
    counts: tuple[int, ...]
    mean: float | None


class Baseline(Record):
    sizes: ndarray
    histograms: tuple[Histogram, ...]


class Log(Record):
    columns: tuple[Column, ...]
    parts: dict[str, str]
    attributes: tuple[str, ...]
    patterns: dict[str, str]
    sign: int
    per_invoice: bool
    measures: dict[str, str]
    shares: dict[str, str]
    period: tuple[int, int] | None = None
    stray_days: tuple[int, ...] = ()
    outcomes: tuple[str, ...] = ()
    amount_once: bool = False
    ignore_case: bool = False
    currency: str = ""


class Model(Record):
    method: str
    preparation: Preparation
    outlier_screen: OutlierScreen
    removes_outliers: bool
    predictor: Predictor
    order: tuple[int, ...]
    names: tuple[str, ...]
    ranges: Ranges | None = None
    extents: Extents | None = None
    baseline: Baseline | None = None
    language: str | None = None
    log: Log | None = None
    transposed: bool = False
    automatic: tuple[int, ...] = ()
