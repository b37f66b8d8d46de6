"""A mistake in a file or an option is an `InputError` that names its cause, and never a library's error."""

import bz2
import gzip
import io
import zipfile

import pandas as pd
import pytest

import covey
from covey.tables import names
from covey.text import InputError

CSV = b"size,kind\n" + b"".join(b"%d.5,%c\n" % (at * at, 97 + at % 3) for at in range(30))
LOG = {"customer": list("abab"), "date": ["2024-01-01", "2024-01-02"] * 2, "amount": [1.5, 2, 3, 4]}


def zipped(field, value):
    """An archive with another value in one field of its member's two headers."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", CSV)
    content = bytearray(buffer.getvalue())
    content[field] = content[content.index(b"PK\1\2") + field + 2] = value
    return bytes(content)


FILES = {
    "password": (zipped(6, 1), {}, "has a password"),
    "deflate64": (zipped(8, 9), {}, "kind of compression"),
    "checksum": (gzip.compress(CSV)[:-8] + bytes(8), {}, "damaged"),
    "bzip2": (bz2.compress(CSV)[:20] + bytes(200), {}, "damaged"),
    "arrow": (b"ARROW1\0\0\xff", {}, "damaged"),
    "long number": (b'[{"a": %s}]' % (b"9" * 5000), {}, "rules of JSON"),
    "sparse": (b"@relation x\n@attribute a numeric\n@data\n{5 1}\n", {}, "ARFF on line 4"),
    "no encoding": (CSV, {"encoding": ""}, "Unknown encoding"),
}


@pytest.mark.parametrize(("content", "options", "cause"), FILES.values(), ids=FILES)
def test_files(tmp_path, content, options, cause):
    (path := tmp_path / "table").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        covey.read_table(path, **options)


def test_a_wide_encoding_for_a_file_of_spss(tmp_path):
    pytest.importorskip("pyreadstat").write_sav(
        pd.DataFrame({"a": [1, 2], "b": [3, 4]}), path := tmp_path / "t.sav"
    )
    with pytest.raises(InputError, match="--encoding"):
        covey.read_table(path, encoding="utf-16")


def test_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~old.csv").write_bytes(CSV)
    assert covey.inspect("~old.csv").rows == 30
    with pytest.raises(FileNotFoundError):
        covey.inspect("absent.csv")
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="must stand alone"):
        covey.inspect("**.parquet")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"as_of": ""}, "--as-of"),
        ({"as_of": "n/a"}, "--as-of"),
        ({"log": {"invoice": "customer"}}, "names the customers"),
        ({"log": {"amount": ["a", "b"]}}, "Unknown column"),
    ],
)
def test_logs(options, cause):
    with pytest.raises(InputError, match=cause):
        covey.inspect(LOG, by="customer", **options)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[options]\nseparator = 3", "separator"),
        ("[options]\nlog = 3", "log"),
        ("[columns.size]\nshare = 2", "share"),
        ('[derived.x]\nrole = "nominal"\nrule = "one_hot"\nsources = ["size"]', "needs a role"),
        ('[derived.x]\nrole = "numeric"\nrule = "blank_is_zero"\nsources = ["kind"]', "needs a role"),
        (
            '[derived.x]\nrole = "numeric"\nrule = "nearness"\nsources = ["size"]\nterms = ["0", "0"]',
            "needs a role",
        ),
    ],
)
def test_schemas(tmp_path, text, cause):
    (tmp_path / "table.csv").write_bytes(CSV)
    (tmp_path / "schema.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        covey.inspect(tmp_path / "table.csv", schema=tmp_path / "schema.toml")


def test_a_bug_is_not_taken_for_an_unknown_column(monkeypatch):
    monkeypatch.setattr(names, "find_column", lambda *_: int("bug"))
    with pytest.raises(ValueError, match="bug"):
        names.find_columns("a", ["b"], strict=False)
