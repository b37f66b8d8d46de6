"""Between the records of the file and the classes that do their work."""

from typing import Any

from covey.analysis.model import edited, predictors, schema
from covey.analysis.model.drift import Baseline, Histogram
from covey.analysis.model.extents import Extents
from covey.analysis.model.latent import WholeNumbers
from covey.analysis.model.model import Model
from covey.analysis.model.projection import Projection
from covey.analysis.model.ranges import Ranges
from covey.cluster.fuzzy import FuzzyCentres
from covey.cluster.kprototypes.prototypes import Prototypes
from covey.cluster.latent import LatentModel
from covey.cluster.mixture import Mixture
from covey.cluster.overlapping import OverlappingCentres
from covey.cluster.rules.rule import Condition, Rule, RuleSet
from covey.distances.metric import Metric
from covey.distances.mixed import Variable
from covey.prepare.categories import Encoding
from covey.prepare.logs import Recipe
from covey.prepare.outliers import Screen
from covey.prepare.preparation import Preparation
from covey.prepare.scaling import Scaling
from covey.tables.table import Column

# Each record's class, and its attribute for every stored field that it calls by another name.
CLASSES: dict[type[schema.Record], tuple[type, dict[str, str]]] = {
    schema.Model: (Model, {"outlier_screen": "screen"}),
    schema.Preparation: (Preparation, {}),
    schema.Column: (Column, {"purpose": "left_out"}),
    schema.Log: (Recipe, {}),
    schema.Scaling: (Scaling, {}),
    schema.Encoding: (Encoding, {}),
    schema.OutlierScreen: (Screen, {"radius": "reach"}),
    schema.Ranges: (Ranges, {}),
    schema.Extents: (Extents, {}),
    schema.Baseline: (Baseline, {}),
    schema.Histogram: (Histogram, {}),
    schema.Metric: (Metric, {}),
    schema.Variable: (Variable, {"kind": "role"}),
    schema.Projection: (Projection, {}),
    schema.Prototypes: (Prototypes, {}),
    schema.Mixture: (Mixture, {}),
    schema.LatentModel: (LatentModel, {}),
    schema.WholeNumbers: (WholeNumbers, {}),
    schema.FuzzyCentres: (FuzzyCentres, {}),
    schema.OverlappingCentres: (OverlappingCentres, {}),
    schema.RuleSet: (RuleSet, {}),
    schema.Rule: (Rule, {}),
    schema.Condition: (Condition, {}),
    schema.ByCentre: (predictors.ByCentre, {}),
    schema.ByExemplar: (predictors.ByExemplar, {"radius": "reach", "radii": "reaches"}),
    schema.ByPrototype: (predictors.ByPrototype, {}),
    schema.ByMixture: (predictors.ByMixture, {}),
    schema.ByLatentClass: (predictors.ByLatentClass, {}),
    schema.ByFuzzyCentre: (predictors.ByFuzzyCentre, {}),
    schema.ByOverlap: (predictors.ByOverlap, {}),
    schema.ByRule: (predictors.ByRule, {}),
    schema.ByMerging: (edited.ByMerging, {}),
    schema.BySplitting: (edited.BySplitting, {}),
}
_RECORDS = {working: record for record, (working, _) in CLASSES.items()}


def attributes(record: type[schema.Record]) -> dict[str, str]:
    """The attribute that holds each of a record's fields."""
    return {field: CLASSES[record][1].get(field, field) for field in record.__struct_fields__}


def to_record(value: Any) -> Any:
    """A model, or any part of one, as it is stored."""
    if isinstance(value, tuple | list):
        return type(value)(map(to_record, value))
    if (record := _RECORDS.get(type(value))) is None:
        return value
    return record(**{field: to_record(getattr(value, name)) for field, name in attributes(record).items()})


def from_record(value: Any) -> Any:
    """What a record describes. Each class checks its own parts, since a kernel would not."""
    if isinstance(value, tuple | list):
        return type(value)(map(from_record, value))
    if not isinstance(value, schema.Record):
        return value
    parts = {name: from_record(getattr(value, field)) for field, name in attributes(type(value)).items()}
    return CLASSES[type(value)][0](**parts)
