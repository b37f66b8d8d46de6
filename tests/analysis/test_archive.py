"""The `model.covey` file: older formats, the schema, and damage."""

import inspect
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import covey
from covey.analysis.model import schema
from covey.analysis.model.archive import write_archive
from covey.analysis.model.conversion import CLASSES, attributes
from tests.analysis import examples

# Saved by the first covey to write each format. The labels that it gave to `rows_for` each are beside them.
STORED = sorted(Path(__file__).parent.glob("format-*/**/*.covey"))


def rows_for(path):
    if path.parent.name != "orders":
        return pl.read_csv(examples.PENGUINS, null_values="NA")
    return examples.order_distances()[1] if "precomputed" in path.stem else examples.orders(seed=1)


def rewritten(path, folder, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(folder / "changed.covey", "w") as new:
        for name, content in change({name: old.read(name) for name in old.namelist()}).items():
            new.writestr(name, content)
    return folder / "changed.covey"


def test_a_newer_or_truncated_file_gets_a_clear_error(tmp_path):
    with pytest.raises(ValueError, match="newer covey"):
        covey.load(rewritten(STORED[0], tmp_path, lambda _: {"model.json": '{"format": 3}'}))
    (tmp_path / "cut.covey").write_bytes(STORED[0].read_bytes()[:300])
    with pytest.raises(ValueError, match="damaged"):
        covey.load(tmp_path / "cut.covey")


@pytest.mark.parametrize(
    "path", STORED, ids=lambda path: f"{path.parent.parent.name}-{path.parent.name}-{path.stem}"
)
def test_stored_files_label_as_they_did_and_again_once_saved_anew(path, tmp_path):
    expected = pl.read_csv(path.with_name("labels.csv"))[path.stem]
    write_archive(model := covey.load(path), tmp_path / "model.covey")
    np.testing.assert_array_equal(model.predict(rows_for(path)), expected)
    np.testing.assert_array_equal(covey.load(tmp_path).predict(rows_for(path)), expected)


@pytest.mark.parametrize("record", CLASSES, ids=lambda record: record.__name__)
def test_every_attribute_that_a_prediction_needs_is_stored(record):
    """A new attribute goes in the schema, or here if only the fit uses it or `analyze` refuses it."""
    only_for_the_fit = {
        schema.Column: {"missing", "reason", "weight", "fixed"},
        schema.Metric: {"names", "function"},
    }.get(record, set())
    from_the_ranges = {"size"} if record is schema.Column else set()  # see `Model.columns`
    stored = set(attributes(record).values()) | from_the_ranges
    assert set(inspect.signature(CLASSES[record][0]).parameters) - only_for_the_fit == stored


def leaves(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from leaves(child)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(STORED), st.booleans(), st.integers(0, 10**6), st.integers(0, 10**6))
def test_a_damaged_model_gives_labels_or_a_clear_error(tmp_path_factory, stored, is_current, place, harm):
    def damage(members):
        if place % 2:
            name = sorted(members)[place // 2 % (len(members) - 1)]
            old = np.load(io.BytesIO(members[name]))
            harms = [
                old[:0],
                old[:1],
                old[..., 1:],
                old.T,
                old.ravel(),
                old[None],
                old * np.nan,
                old - 99,
                old * 10**9,
                np.nan_to_num(old).clip(-1e9, 1e9).astype(int),
                old.sum(),
            ]
            np.save(buffer := io.BytesIO(), harms[harm % len(harms)])
            return members | {name: buffer.getvalue()}
        document = json.loads(members["model.json"])
        places = list(leaves(document))
        node, key = places[place // 2 % len(places)]
        node[key] = [None, -1, 0, 10**12, 0.5, "", "0.npy", "nominal", [], {}, True][harm % 11]
        return members | {"model.json": json.dumps(document)}

    folder = tmp_path_factory.getbasetemp()
    write_archive(covey.load(stored), current := folder / "current.covey")
    path = rewritten(current if is_current else stored, folder, damage)
    try:
        with np.errstate(all="ignore"):
            model = covey.load(path)
            labels = model.predict(rows_for(stored)[:19])
    except ValueError as error:
        assert str(error)
    else:
        assert labels.shape == (19,) and -1 <= labels.min() <= labels.max() < len(model.names)
