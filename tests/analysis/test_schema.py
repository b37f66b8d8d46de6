"""The schema: what `inspect` returns, as a file that is edited and given back."""

import tomllib
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from typer.testing import CliRunner

import covey
from covey.cli.main import app
from covey.text import InputError

N = 240
GROUP = np.arange(N) % 2
FIT = {"k": 2, "method": "kmeans"}


@pytest.fixture(scope="module")
def frame():
    """A survey in which every kind of guess fires."""
    rng = np.random.default_rng(0)
    ratings = np.where(rng.random((4, N)) < 0.05, 9, 1 + 2 * GROUP + rng.integers(3, size=(4, N)))
    liked = rng.random((N, 4)) < np.where(GROUP[:, None] == np.arange(4) % 2, 0.8, 0.2)
    return pl.DataFrame(
        {
            "ssn": [f"000-00-{1000 + 7 * at}" for at in range(N)],
            "respondent_id": np.arange(1, N + 1),
            **{f"Q2_{at + 1}": one for at, one in enumerate(ratings)},
            "income": [f"{x:.1f}m" if x > 1 else f"{1000 * x:.0f}k" for x in rng.lognormal(GROUP - 0.5, 0.3)],
            "fruit": [";".join(np.array(["fig", "kiwi", "lime", "plum"])[row]) or None for row in liked],
            **{f"Box - {at}": ["x" if one else None for one in liked[:, at]] for at in range(3)},
            "time": [
                f"{int(hour) % 24:02}:{at % 60:02}" for at, hour in enumerate(rng.normal(24 + 12 * GROUP))
            ],
            "angle": rng.uniform(0, 360, N),
            "shift": rng.choice(["early", "late", "night"], N),
            "territory": np.array(["NA", "EMEA"])[GROUP],
            "contact": [f"p{at % 9}@example.org" if at % 9 else "none given" for at in range(N)],
            "churn": rng.integers(2, size=N),
        }
    ).to_dummies("shift")


@pytest.fixture
def path(frame, tmp_path):
    frame.write_csv(tmp_path / "survey.csv", separator=";")
    return tmp_path / "survey.csv"


def assert_same(one, other, rows):
    assert one.used == other.used and np.array_equal(one.labels, other.labels)
    assert one.profiles.names == other.profiles.names
    assert np.array_equal(other.predict(rows), one.labels)


@pytest.mark.parametrize(
    "options",
    [
        {},
        FIT | {"outcome": "churn", "exclude": "Box*", "weights": {"income": 2}, "known": "territory"},
        {"k": 2, "method": "latent", "columns": "Q2_1:income", "types": {"Q2_1": "numeric"}, "missing": 3},
    ],
)
def test_a_saved_schema_repeats_the_analysis(path, options, tmp_path):
    found, fit = covey.analyze(path, **options), {key: options[key] for key in FIT.keys() & options}
    saved = covey.inspect(path, **options).save(tmp_path / "schema.toml")
    assert saved.read_bytes() == found.schema.save(tmp_path / "of analysis.toml").read_bytes()
    for schema in (saved, found.schema):
        again = covey.analyze(path, schema=schema, **fit)
        assert_same(found, again, path)
        assert again.outcomes.keys() == found.outcomes.keys()
        assert not [one for one in again.decisions if one.is_notice]
    assert "schema=schema" in again.command


def test_a_frame_from_read_table_is_as_good_as_its_file(path, tmp_path):
    found, table = covey.analyze(path, **FIT), covey.read_table(path)
    again = covey.analyze(table, **FIT)
    assert_same(found, again, path)
    assert np.array_equal(found.predict(table), found.labels)
    assert np.array_equal(covey.load(again.save(tmp_path / "out")).predict(path), found.labels)
    table[0, "Q2_1"] = 77  # an altered frame is taken as it is
    assert covey.inspect(table, missing="none").table.frame["Q2_1"][0] == 77


def test_labels_and_weights_of_a_file_survive_read_table(tmp_path):
    rng = np.random.default_rng(0)
    codes = pd.DataFrame({"Q1": 1 + GROUP * 2, "x": rng.normal(5 * GROUP)})
    labels = {"Q1": {1: "Disagree", 2: "Neutral", 3: "Agree"}}
    pyreadstat.write_sav(
        codes, tmp_path / "s.sav", column_labels={"x": "Girth"}, variable_value_labels=labels
    )
    found = covey.analyze(tmp_path / "s.sav", **FIT)
    assert_same(found, covey.analyze(covey.read_table(tmp_path / "s.sav"), **FIT), codes)


def test_a_csv_file_can_have_a_codebook(tmp_path):
    rng = np.random.default_rng(0)
    table = {
        "a": 1 + 2 * GROUP,
        "b": np.r_[0, rng.normal(5 * GROUP)[1:]],
        "c": rng.choice(["u", "t", "v"], N),
    }
    (tmp_path / "book.toml").write_text(
        '[columns.a]\nrole = "ordinal"\nlabel = "Appetite"\nvalue_labels = {1 = "Poor", 2 = "Fair", 3 = "Keen"}\n'
        '[columns.b]\nmissing = [0]\n[columns.c]\nlevels = ["v", "u", "t"]\nuse = "describe"\n',
        encoding="utf-8",
    )
    found = covey.analyze(table, schema=tmp_path / "book.toml", **FIT)
    columns = found.schema.columns
    assert found.used == ["a", "b"] and (columns["b"].missing, columns["c"].levels) == (1, ("v", "u", "t"))
    assert columns["a"].levels == ("Poor", "Fair", "Keen") and "Appetite" in found.profiles.names[0]
    assert np.array_equal(covey.load(found.save(tmp_path / "out")).predict(table), found.labels)
    assert covey.inspect(table, schema=tmp_path / "book.toml", columns="b,c").used == ["b", "c"]


def test_an_edit_undoes_a_guess_and_is_never_overwritten(path, tmp_path):
    saved = covey.inspect(path, **FIT).save(tmp_path / "schema.toml")
    text = saved.read_text(encoding="utf-8")
    assert tomllib.loads(text)["columns"]["Q2_1"]["missing"] == [9]
    covey.inspect(path, **FIT).save(saved)
    saved.write_text(edited := text.replace("    9,\n", "", 1), encoding="utf-8")
    schema = covey.inspect(path, schema=saved, **FIT)
    assert schema.columns["Q2_1"].missing == 0 < schema.columns["Q2_2"].missing
    for taken in (saved, path):
        with pytest.raises(FileExistsError, match="another name"):
            schema.save(taken)
    assert saved.read_text(encoding="utf-8") == edited


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[columns.Q2_1\n", "line 1"),
        ('[columns.Q2_1]\nrole = "numerical"', "numerical"),
        ("[columns.Q2_1]\nmising = [9]", "mising"),
        ("[columns.incme]\nmissing = [9]", "Did you mean 'income'"),
        ('[options]\nk = "3"', "cannot hold the option 'k'"),
        ('[derived.z]\nrole = "numeric"\nrule = "double"\nsources = ["angle"]', "one of the rules"),
        ('[derived.z]\nrole = "numeric"\nrule = "wrapped"\nsources = ["angle"]', "one of the rules"),
    ],
)
def test_a_faulty_schema_is_refused_with_its_cause(path, text, message, tmp_path):
    (tmp_path / "s.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        covey.inspect(path, schema=tmp_path / "s.toml")


def test_a_schema_keeps_how_a_log_is_summed_up(tmp_path):
    options = {"by": "CustomerID", "log": {"category": None}, "as_of": "2023-06-30", "exclude": "frequency"}
    saved = covey.inspect("examples/orders.csv", **options | FIT).save(tmp_path / "s.toml")
    found, again = (covey.analyze("examples/orders.csv", **one | FIT) for one in (options, {"schema": saved}))
    assert found.used == again.used and found.profiles.names == again.profiles.names
    assert np.array_equal(found.labels, again.labels)


def test_parts_follow_a_schema(frame, tmp_path):
    pytest.importorskip("distributed")
    found = covey.analyze(frame, exclude="income", **FIT)
    for at, part in enumerate(frame.iter_slices(100)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    assert np.array_equal(covey.analyze(tmp_path, schema=found.schema, **FIT).labels.compute(), found.labels)


@pytest.mark.parametrize(
    ("columns", "used"),
    [("Q2_*", "1234"), ("Q2_2:Q2_4", "234"), (["Q2_4:Q2_3", "Q?_1"], "134"), ("Q2_1,Q2_3:Q2_4", "134")],
)
def test_patterns_and_ranges(frame, columns, used):
    assert covey.inspect(frame, columns=columns).used == [f"Q2_{at}" for at in used]


def test_a_name_goes_before_a_pattern_and_a_pattern_must_match():
    table = {"a:b": [1.5, 2, 4], "a": [3.5, 1, 2], "b": [9.5, 2, 3], "a*": [2.5, 7, 1]}
    assert covey.inspect(table, exclude=["a:b", "a*"]).used == ["a", "b"]
    with pytest.raises(InputError, match=r"Unknown column 'z\*'"):
        covey.inspect(table, columns="z*")


def test_the_terminal_says_what_was_changed_and_why_a_column_is_not_used(path, tmp_path):
    def run(*words):
        result = CliRunner().invoke(app, [*map(str, words), "-k", "2"], env={"COLUMNS": "200"})
        assert result.exit_code == 0, result.exception
        return result.output

    shown = run("inspect", path, "--save", tmp_path / "s.toml")
    assert "not used: probably an outcome" in shown
    said = run("analyze", path, "--out", tmp_path / "out")
    assert all(word in said for word in ("9 in 'Q2_1'", "--missing none", "'fruit'", "'churn'", "'contact'"))
    assert "Note:" not in run("analyze", path, "--schema", tmp_path / "s.toml", "--out", tmp_path / "out")


def test_an_excluded_id_and_addresses_reach_no_file_but_the_rows(frame, tmp_path):
    folder = covey.analyze(frame.head(50), exclude="ssn,respondent_id", **FIT).save(tmp_path)
    texts = [(folder / name).read_bytes() for name in ("report.html", "summary.json")]
    for name in ("results.xlsx", "model.covey"):
        with zipfile.ZipFile(folder / name) as archive:
            texts += map(archive.read, archive.namelist())
    assert not [text for text in texts if b"000-00-1" in text or b"@example.org" in text]


def test_a_formula_in_a_filled_column_is_escaped(tmp_path):
    table = {"x": np.sin(np.arange(N)), "spent": ["=1+1", None, *map(str, range(N - 2))]}
    folder = covey.analyze(table, types={"spent": "blank_is_zero"}, **FIT).save(tmp_path)
    assert pl.read_csv(folder / "clusters.csv", infer_schema=False)["spent"][0] == "'=1+1"


def book(text, tmp_path):
    (tmp_path / "book.toml").write_text(text, encoding="utf-8")
    return tmp_path / "book.toml"


@pytest.mark.parametrize(
    "entry",
    [
        'role = "ordinal"\nvalue_labels = {1 = "Never", 5 = "Always"}',
        'role = "numeric"\nvalue_labels = {1 = "Never", 5 = "Always"}',
        'levels = [1, 2, 3, 4, 5]\nvalue_labels = {1 = "a", 2 = "b", 3 = "c", 4 = "d", 5 = "e"}',
        'missing = [999]\nvalue_labels = {999 = "Refused"}',
    ],
)
def test_labels_for_some_codes_lose_no_value(entry, tmp_path):
    table = {"q": np.arange(N) % 5 + 1, "x": np.sin(np.arange(N))}
    read = covey.inspect(table, schema=book(f"[columns.q]\n{entry}", tmp_path), **FIT).table
    assert read.columns["q"].role.is_quantity
    assert read.words("q").to_list() == list(map(str, table["q"]))


def test_flags_and_edits_go_before_a_saved_schema(frame, tmp_path):
    saved = covey.inspect(frame, weights={"income": 2}, **FIT).save(tmp_path / "saved.toml")
    schema = covey.inspect(
        frame, schema=saved, types={"fruit": "nominal"}, missing="none", weights={"Q2_1": 3}, **FIT
    )
    assert "fruit" in schema.used and schema.columns["Q2_1"].missing == 0
    assert (schema.columns["income"].weight, schema.columns["Q2_1"].weight) == (2, 3)
    text = saved.read_text(encoding="utf-8").replace(
        "[columns.fruit]\n", '[columns.fruit]\nuse = "exclude"\n'
    )
    assert not [
        name for name in covey.inspect(frame, schema=book(text, tmp_path), **FIT).used if "fruit" in name
    ]
    assert covey.inspect(frame.drop("churn"), schema=saved, **FIT).used == covey.inspect(frame, **FIT).used


def test_columns_leave_other_uses_alone_and_a_pattern_passes_over_ids(frame, tmp_path):
    schema = covey.inspect(frame, schema=book('[columns.ssn]\nuse = "exclude"', tmp_path), columns="ssn:Q2_2")
    assert schema.used == ["Q2_1", "Q2_2"]
    assert schema.columns["ssn"].left_out == "excluded"


def test_an_excluded_id_with_few_values_is_not_profiled(frame):
    found = covey.analyze(
        frame.with_columns(patient_id=pl.Series(["ZQ1", "ZQ2"] * (N // 2))), exclude="patient_id", **FIT
    )
    assert "patient_id" not in found.profiles.summaries


def test_types_may_name_the_columns_of_a_log():
    log = {"who": np.arange(N) % 30, "amount": np.arange(N) + 0.5, "line_qty": np.arange(N) % 3 + 1}
    assert covey.inspect(log, by="who", types={"line_*": "numeric"}, missing={"amount": -1}).rows == 30
