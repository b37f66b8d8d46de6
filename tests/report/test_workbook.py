"""results.xlsx, read back by another library."""

import hashlib
import json
import zipfile
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from scipy import stats

import covey
from covey.report.workbook import write_workbook
from tests.report import samples


def sheets(analysis, folder):
    write_workbook(analysis, folder / "results.xlsx")
    read = pl.read_excel(folder / "results.xlsx", sheet_id=0, has_header=False, infer_schema_length=0)
    return {name: sheet.rows() for name, sheet in read.items()}


@pytest.mark.filterwarnings("error", "ignore::covey.tables.read.DoubtWarning")
@pytest.mark.parametrize("sample", samples.ALL)
def test_every_kind_of_analysis_lists_all_its_members(sample, tmp_path):
    analysis = sample()
    members = list(sheets(analysis, tmp_path).values())[-3][1:]
    assert sorted(int(row[1]) for row in members) == sorted(analysis.labels)


def test_the_numbers_are_the_tables(tmp_path):
    analysis = samples.penguins()
    book, frame = sheets(analysis, tmp_path), analysis.table.frame
    assert list(book) == ["Clusters", "Profiles", "Centres", "Members", "Solutions", "Decisions"]
    assert not any("Score" in row for row in book["Solutions"])  # the result need not have the highest
    rows, k = {row[:2]: row[2:] for row in book["Profiles"]}, analysis.k
    mass = [frame["body_mass_g"].filter(analysis.labels == at).drop_nulls() for at in range(k)]
    first = rows["body_mass_g", "mean ± SD"]
    assert first[:k] == tuple(f"{own.mean():.0f} ± {own.std():.0f}" for own in mass)
    assert first[k + 1] == f"F({k - 1}, {sum(map(len, mass)) - k})"
    assert float(first[k + 2]) == pytest.approx(stats.f_oneway(*mass).statistic)
    assert first[k + 4] == "Descriptive only: clustered on"
    assert list(map(float, rows["body_mass_g", "median"][:k])) == [own.median() for own in mass]
    adelie = rows["species", "Adelie"]
    assert float(adelie[0]) == pytest.approx(
        (frame["species"].filter(analysis.labels == 0) == "Adelie").mean()
    )
    assert (adelie[k + 1][:2], adelie[k + 4]) == ("χ²", "A valid test: not clustered on")
    centres = {row[:2]: row[2:] for row in book["Centres"]}
    assert list(map(float, centres["body_mass_g", "mean"][:k])) == pytest.approx([own.mean() for own in mass])
    assert [row[2] for row in book["Decisions"][1:]] == [decision.text for decision in analysis.decisions]


def test_users_text_stays_text(tmp_path):
    ids = [
        "=1+1",
        "{=A1}",
        "<r><t>x</t></r>",
        "<r>&</r>",
        "http://example.org",
        "007",
        "+1",
        "_x0041_",
        "a\x01b",
    ]
    table = {"id": ids, "=SUM(A:A)": np.arange(9) + 0.5, "@kind": ["=2", "=3", "=3"] * 3}
    analysis = covey.analyze(table, k=2, method="kmeans", outcome="@kind", names={0: "=cmd|x", 1: "<r>y</r>"})
    book = sheets(analysis, tmp_path)
    assert {row[0] for row in book["Members"][1:]} >= set(ids) - {"_x0041_", "a\x01b"}
    assert [row[1] for row in book["Clusters"][1:3]] == ["=cmd|x", "<r>y</r>"]
    with zipfile.ZipFile(tmp_path / "results.xlsx") as archive:
        parts = [ElementTree.fromstring(archive.read(name)) for name in archive.namelist()]
    assert not {"f", "hyperlink"} & {node.tag.rpartition("}")[2] for part in parts for node in part.iter()}


def test_the_same_analysis_gives_the_same_bytes_at_any_time(tmp_path):
    for name in "ab":
        write_workbook(samples.penguins(), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    with zipfile.ZipFile(tmp_path / "a") as archive:
        assert {member.date_time[0] for member in archive.infolist()} == {1980}
        assert archive.read("docProps/core.xml").count(b"2000-01-01T") == 2


def test_a_long_table_points_to_its_labelled_rows(tmp_path):
    analysis = covey.analyze(samples.groups(2, 5001)[0], k=2, method="kmeans")
    assert "clusters.csv" in sheets(analysis, tmp_path)["Members"][-1][0]


def test_results_without_a_workbook_are_replaced_but_a_users_workbook_is_not(tmp_path):
    folder = samples.penguins().save(tmp_path)
    summary = json.loads((folder / "summary.json").read_bytes())
    assert (
        summary["files"].pop("results.xlsx")
        == hashlib.sha256((folder / "results.xlsx").read_bytes()).hexdigest()
    )
    (folder / "summary.json").write_text(json.dumps(summary))
    with pytest.raises(FileExistsError, match=r"results\.xlsx"):
        samples.penguins().save(folder)
    (folder / "results.xlsx").unlink()
    assert (samples.penguins().save(folder) / "results.xlsx").exists()
