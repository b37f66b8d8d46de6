"""The controls change options, the history holds them, and the command and the folder repeat them."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import covey
from covey.analysis.options import Options
from covey.app import review, rows
from covey.app.changes import with_columns, with_fields, with_remedy
from covey.app.storage import keep, open_copy, open_path
from covey.report.outputs import save_results
from covey.text import InputError
from tests.analysis import examples
from tests.app.clients import EXAMPLES, customers

pytestmark = pytest.mark.filterwarnings("ignore::covey.tables.read.DoubtWarning")


@pytest.fixture
def work():
    return open_path(customers(), "auto")


@pytest.fixture
def quick(work):
    return with_fields(work, {"method": "kmeans", "k": "4"})


def opened(frame):
    frame.write_csv("table.csv")
    return open_path("table.csv", "auto")


def reviewed(work, name):
    return review.review(work.reviewed, [name])[0]


def remedied(work, name):
    [guess] = (own := reviewed(work, name)).guesses
    return with_remedy(work, own.remedies(guess)[0].options)


def command(*words):
    subprocess.run([sys.executable, "-m", "covey", *words], check=True, capture_output=True)


def test_opening_a_table_fits_and_writes_nothing(work, here):
    assert work.result is None and "groups" not in vars(work.candidates)
    assert [path.name for path in here.iterdir()] == ["customers.csv"]


def test_a_guess_stands_beside_its_cells_and_can_be_undone(work):
    assert reviewed(work, "age").changes == [("999", None, 9)]
    assert reviewed(work, "channel").changes == [("shop", "Shop", 4), ("app", "App", 3)]
    assert reviewed(work, "age").histogram[1:] == ("18", "81")
    after = remedied(remedied(work, "age"), "channel")
    assert after.reviewed.frame["age"].max() == 999 and after.reviewed.frame["channel"].n_unique() == 5
    assert not reviewed(after, "age").guesses and not reviewed(after, "channel").changes


def test_a_guess_about_several_columns_can_be_undone_in_one():
    ages = np.where(np.arange(60) % 9, 20 + np.arange(60), 999)
    after = remedied(opened(pl.DataFrame({"age": ages, "partner_age": ages[::-1]})), "age")
    assert after.reviewed.frame.max().row(0) == (999, 79)


def test_every_use_can_follow_every_other(work):
    for use in ("cluster", "outcome", "describe", "known", "cluster", "describe"):
        for name in ("churned", "channel"):
            work = with_columns(work, [name], {"use": use})
            assert work.reviewed.columns[name].left_out == {"cluster": "", "describe": "excluded"}.get(
                use, use
            )
            work = with_columns(work, [name], {"use": "describe"}) if use == "known" else work
    back = with_columns(work, ["churned", "channel"], {"use": "cluster"})
    assert back.asked.flags == ["--weights", "churned=1"]  # only what a guess would leave out needs a flag


def test_giving_a_column_the_use_that_it_has_changes_nothing(work):
    known = with_columns(work, ["channel"], {"use": "known"})
    assert with_columns(known, ["channel"], {"use": "known"}) is known


def test_leaving_all_columns_out_keeps_the_names_of_the_rows(work):
    after = with_columns(work, list(work.reviewed.columns), {"use": "describe"})
    assert not after.reviewed.used and after.reviewed.row_ids.name == "customer_id"


def test_a_setting_for_a_column_that_is_gone_is_forgotten():
    rng = np.random.default_rng(0)
    fruit = [";".join(rng.permutation(["fig", "pear", "plum", "lime"])[: 1 + row % 3]) for row in range(60)]
    work = opened(pl.DataFrame({"size": np.arange(60) ** 0.5, "fruit": fruit}))
    after = remedied(with_columns(work, ["fruit: fig"], {"use": "describe"}), "fruit")
    assert after.reviewed.used == ["size", "fruit"] and after.asked.exclude is None


@pytest.mark.parametrize(
    "fields", [{"k": "many"}, {"k": "0"}, {"min_share": "70"}, {"method": "dbscan"}, {"seed": "x"}]
)
def test_a_bad_field_is_refused(quick, fields):
    with pytest.raises(InputError):
        with_fields(quick, fields)


def test_no_control_can_name_a_file(work):
    assert with_fields(work, {"schema": "other.toml", "like": "other"}) is work
    with pytest.raises(InputError, match="schema"):
        with_remedy(work, {"schema": "other.toml"})


def test_a_log_is_offered_and_its_question_is_asked():
    log = pl.read_csv(EXAMPLES / "orders.en.csv")
    work = opened(log.with_columns(currency=pl.Series(["USD", "EUR"] * log.height)[: log.height]))
    asked = with_remedy(work, review.general(work.reviewed)[0].remedies[0].options)
    assert asked.candidates is None and "several currencies" in str(asked.question)
    answered = with_remedy(asked, asked.question.remedies[0].options)
    assert answered.reviewed.n_rows == 120 and "recency" in answered.reviewed.used
    assert "recency" not in with_fields(answered, {"log.date": "none"}).reviewed.columns
    assert with_fields(with_columns(answered, ["recency"], {"use": "describe"}), {"by": ""}).asked.flags == []


def test_another_sheet_forgets_what_was_said_of_the_columns():
    with xlsxwriter.Workbook("book.xlsx") as book:
        pl.DataFrame({"a": np.arange(40) ** 0.5, "b": 1.5}).write_excel(book, "large")
        pl.DataFrame({"c": np.arange(9) ** 0.5}).write_excel(book, " small")
    work = with_columns(open_path("book.xlsx", "auto"), ["a"], {"weight": "2,5"})
    assert work.sheets == ["large", " small"] and work.asked.weights == {"a": 2.5}
    assert with_fields(work, {"sheet": " small"}).reviewed.used == ["c"]


def test_the_edits_are_those_of_the_library_and_can_be_undone(quick):
    ran = quick.run()
    edited = ran.edit(merge=[0, 1]).edit(split={2: 3}).edit(names={0: "Regulars"})
    expected = (
        covey.analyze("customers.csv", method="kmeans", k=4).merge(0, 1).split(2, 3).rename({0: "Regulars"})
    )
    assert np.array_equal(edited.result.labels, expected.labels)
    assert edited.result.profiles.names == expected.profiles.names
    back = edited.go_to(edited.at - 3)
    assert np.array_equal(back.result.labels, ran.result.labels)
    assert back.result.stages.candidates is ran.result.stages.candidates  # nothing was fitted again
    assert back.go_to(edited.at).result.profiles.names == expected.profiles.names
    assert len(back.edit(k=3).steps) == back.at + 2
    assert edited.run() is edited


def test_a_look_at_another_k_loses_no_name(quick):
    work = quick.run().edit(names={1: "Families"}).edit(k=3)
    assert "Families" not in work.result.profiles.names and work.asked.k == 3
    assert work.edit(k=4).result.profiles.names[1] == "Families"


def test_the_command_and_the_python_repeat_a_long_job_exactly():
    frame, _ = examples.customers()
    odd = {"x=1,y": np.arange(frame.height) % 7, "pay": ["<1,000", "1,000=2,000", "more"] * frame.height}
    work = opened(frame.with_columns(pl.Series(name, values[: frame.height]) for name, values in odd.items()))
    work = with_columns(work, ["pay"], {"levels": "more\n<1,000\n1,000=2,000"})
    work = with_fields(with_columns(work, ["x=1,y"], {"weight": "0.5"}), {"method": "kmeans", "k": "3"})
    work = work.run().edit(names={0: "Low,2=high"})
    work = with_fields(with_columns(work, ["x=1,y"], {"use": "describe"}), {"min_share": "5"}).run()
    assert "Low,2=high" in work.result.profiles.names
    result = work.edit(split={0: 2}).edit(merge=[1, 2]).edit(names={1: "B,0=c"}).result
    assert result.table.columns["pay"].levels == ("more", "<1,000", "1,000=2,000")
    save_results(result, work.folder)
    command(*shlex.split(result.command)[1:], "--out", "again")
    eval(result.options.call(repr(work.table))).save("in-python")
    assert (
        len({Path(folder, "clusters.csv").read_bytes() for folder in (work.folder, "again", "in-python")})
        == 1
    )


def test_flags_parse_to_the_options_that_gave_them():
    keywords = {"header": False, "k": range(3, 6), "missing": {"a,b=c": ["9", "no, thanks"]}, "seed": 3}
    assert Options.parse(Options(**keywords).flags).keywords == keywords


def test_the_work_reopens_from_its_folder_wherever_that_is_moved(here, monkeypatch):
    work = with_fields(
        open_copy(EXAMPLES / "customers.en.csv", "c.csv", "auto"), {"method": "kmeans", "k": "4"}
    )
    work = (
        with_columns(work.run(), ["age"], {"use": "describe"}).run().edit(merge=[0, 1]).edit(names={0: "One"})
    )
    keep(work.go_to(work.at - 1))
    save_results(work.go_to(work.at - 1).result, work.folder)
    shutil.move(work.folder, here.parent / "moved")
    monkeypatch.chdir(here.parent)
    again = open_path("moved", "auto")
    assert np.array_equal(again.result.labels, work.result.labels) and again.notice is None
    assert again.go_to(again.at + 1).result.profiles.names == work.result.profiles.names
    assert again.go_to(0).result is None and len(again.steps) == len(work.steps)


def test_the_same_table_opens_its_own_work_and_another_gets_its_own_folder(quick):
    keep(quick)
    assert open_path("customers.csv", "auto").asked.k == 4
    Path("other").mkdir()
    assert open_path(customers("other/customers.csv"), "auto").folder != quick.folder
    first = open_copy(EXAMPLES / "orders.en.csv", "customers.csv", "auto")
    assert (
        open_copy(EXAMPLES / "orders.en.csv", "customers.csv", "auto").folder == first.folder != quick.folder
    )


def test_the_results_of_the_command_open_and_join_the_history():
    flags = ["analyze", customers(), "--method", "kmeans", "-k", "4", "--lang", "zh"]
    command(*flags, "--merge", "0,1")
    work = open_path("customers.csv", "auto")
    assert (work.result.k, work.result.lang, work.is_current) == (3, "zh", True)
    keep(work)
    command(*flags)
    later = open_path("customers-clusters", "auto")
    assert (later.result.k, later.go_to(later.at - 1).result.k) == (4, 3)


def test_names_never_land_on_the_clusters_of_a_changed_table(quick):
    keep(work := quick.run().edit(names={0: "Young"}))
    save_results(work.result, work.folder)
    young = pl.Series(work.result.labels == 0)
    (frame := pl.read_csv("customers.csv")).filter(~young | (pl.int_range(frame.height) % 2 == 0)).write_csv(
        "customers.csv"
    )
    again = open_path("customers.csv", "auto")
    assert again.result is None and again.notice and again.asked.k == 4
    assert again.steps[: len(work.steps)] == work.steps  # for when the old file is put back
    result = again.run().result
    own = result.table.frame["age"].filter(result.labels == result.profiles.names.index("Young"))
    assert own.median() < 30


def test_a_new_version_of_a_dropped_table_starts_from_its_work():
    work = with_fields(
        open_copy(EXAMPLES / "customers.en.csv", "c.csv", "auto"), {"method": "kmeans", "k": "4"}
    )
    keep(work := work.run().edit(names={0: "Young"}))
    save_results(work.result, work.folder)
    pl.read_csv(work.table).head(500).write_csv("new.csv")
    new = open_copy(Path("new.csv"), "c.csv", "auto")
    assert new.folder != work.folder and new.notice and new.go_to(0).asked.flags == []
    assert with_fields(new, {"min_share": "2"}).run().result.profiles.names[0] == "Young"


def test_the_work_on_a_log_holds_in_the_other_language():
    work = with_fields(
        open_copy(EXAMPLES / "orders.en.csv", "o.csv", "auto"), {"by": "customer_id", "k": "3"}
    )
    work = with_columns(work, ["recency"], {"weight": "2"}).run().edit(names={1: "Lapsed"})
    keep(work := with_columns(work, ["share_Food"], {"use": "describe"}).run())
    again = open_path(str(work.folder), "zh")
    assert again.result.lang == "zh" and "Food占比" not in again.result.used
    assert (
        np.array_equal(again.result.labels, work.result.labels) and again.result.profiles.names[1] == "Lapsed"
    )
    assert again.go_to(again.at - 3).asked.weights == {"距上次消费天数": 2}


def test_rows_are_searched_and_sorted_as_they_were_read(quick):
    result, frame = quick.run().result, pl.read_csv("customers.csv")
    found = rows.find_rows(result, 1, "", "2", True, 0)
    own = frame.filter(result.labels == 1)
    assert found.count == own.height
    assert (
        found.cells["income"].cast(int).to_list()
        == own["income"].drop_nulls().sort(descending=True)[:50].to_list()
    )
    assert rows.find_rows(result, None, "c1077", "", False, 0).positions == [76]
    assert rows.find_rows(result, None, "row 77", "", False, 0).positions == [76]
    assert rows.find_rows(result, None, "(.*", "", False, 0).count == 0
    assert "45" in rows.find_rows(result, None, "45", "", False, 0).cells.row(0)  # exact matches go first
