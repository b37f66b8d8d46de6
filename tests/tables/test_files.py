"""One small table, saved in the ways that people save it."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import pickle
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covey.tables import text
from covey.tables.read import load_table, read_table
from covey.tables.sheet import MAX_COLUMNS

HEADER = ["name", "weight", "visits"]
ROWS = [
    ("Ann", 1.5, 10),
    ("Bob", 2.25, 31),
    ("Cy", 30.0, 12),
    ("Di", 4.75, 43),
    ("Ed", 5.5, 24),
    ("Flo", 6.0, 15),
]
PLAIN = "".join(",".join(map(str, row)) + "\n" for row in [HEADER, *ROWS])
LINES = PLAIN.splitlines(keepends=True)


def said(table):
    return " ".join(decision.text for decision in table.decisions)


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", content)
    return buffer.getvalue()


SAME = {
    "tabs": PLAIN.replace(",", "\t"),
    "pipes": PLAIN.replace(",", "|"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "spaces": PLAIN.replace(",", " "),
    "aligned": "".join(f"{a:>8}{b:>8}{c:>8}\n" for a, b, c in [HEADER, *ROWS]),
    "aligned decimal commas": PLAIN.replace(",", "   ").replace(".", ","),
    "doubled tabs": PLAIN.replace(",", "\t").replace("Bob\t", "Bob\t\t"),
    "doubled commas": PLAIN.replace("Bob,", "Bob,,"),
    "doubled and trailing tabs": PLAIN.replace("\n", ",\n").replace(",", "\t").replace("Bob\t", "Bob\t\t"),
    "full-width commas": PLAIN.replace(",", "，"),
    "doubled returns": PLAIN.replace("\n", "\r\r\n"),
    "named units": LINES[0] + "text,kg,count\n" + "".join(LINES[1:]),
    "names in two scripts": LINES[0] + "姓名,体重,次数\n" + "".join(LINES[1:]),
    "total with a rate": PLAIN + "Total,7.1,135\n",
    "padded": PLAIN.replace(",", " , "),
    "padded quotes": "".join(", ".join(f'"{cell}"' for cell in row) + "\n" for row in [HEADER, *ROWS]),
    "windows": PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "separator hint": "sep=;\n" + PLAIN.replace(",", ";"),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators under the header": LINES[0] + "".join(LINES[1:]).replace("\n", ",\n"),
    "blank rows": "\n" + PLAIN.replace("Cy", "\n,,\n  \nCy") + ",,\n",
    "titles": "Report, 2024\nMade by: us\n\n" + PLAIN,
    "padded title": "Year:,2024,\n,,\n" + PLAIN,
    "comments": "# a, b, c, d\n" + PLAIN.replace("Cy", "# checked\nCy"),
    "long preamble": "# one of many, many lines\n#\n" * 150 + PLAIN,
    "commented header": "# " + PLAIN.replace(",", " "),
    "units": LINES[0] + ",kg,-\n" + "".join(LINES[1:]),
    "group names": ",Measures,\n" + PLAIN,
    "repeated header": PLAIN.replace("Cy", LINES[0] + "Cy"),
    "footnotes": PLAIN + "Source: a survey,,\nAll rights reserved,,\n",
    "total": PLAIN + "Total,50,135\n",
    "total and note": PLAIN + "合计,50,135\n\n注：单位为千克\n",
    "subtotal": PLAIN.replace("Cy", "Subtotal,3.75,41\nCy"),
    "unlabelled total": PLAIN + ",50,135\n",
    "total on top": LINES[0] + "Everyone,50,135\n" + "".join(LINES[1:]),
    "national average on top": LINES[0] + "全  国,8.3,22\n" + "".join(LINES[1:]),
    "statistics below": PLAIN + "Mean,8.3,22\nStd Dev,10.8,12\nMax,30,43\n",
    "group total": PLAIN.replace("Cy", "Bob Total,2.25,31\nCy"),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 without a mark": PLAIN.encode("utf-16-le"),
    "utf-8 mark": PLAIN.encode("utf-8-sig"),
    "gzip": gzip.compress(PLAIN.encode()),
    "bzip2": bz2.compress(PLAIN.encode(), 5),
    "xz": lzma.compress(PLAIN.encode()),
    "zip": zipped(PLAIN),
}


@pytest.mark.parametrize("way", SAME)
def test_every_way_of_saving_gives_the_same_table(load, way):
    table = load(SAME[way])
    assert (table.frame.columns, table.frame.rows()) == (HEADER, ROWS)
    assert table.cells().shape == (6, 3)


@pytest.mark.parametrize(
    ("way", "line"), [("titles", 2), ("footnotes", 9), ("total", 8), ("total on top", 2)]
)
def test_rows_that_are_left_out_are_named(load, way, line):
    assert f" {line}" in said(load(SAME[way]))


@pytest.mark.parametrize(
    ("encoding", "header", "word"),
    [
        ("gbk", "姓名,体重,次数", "Ann"),
        ("gbk", "name,weight,visits", "北京"),
        ("cp1252", "name,weight,visits", "José"),
        ("cp1252", "name,Größe,visits", "Müller"),
        ("cp1252", "name,weight (£),visits", "Ann"),
        ("cp1252", "name,°C,µg", "Ann"),
        ("utf-8", "name,weight,visits", "é"),
        ("utf-16", "姓名,体重,次数", "北京"),
    ],
)
def test_encodings(load, encoding, header, word):
    table = load(PLAIN.replace("name,weight,visits", header).replace("Ann", word).encode(encoding))
    assert (table.frame.columns, table.frame[0, 0]) == (header.split(","), word)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *(("gbk", words) for words in ("男/女", "是/否", "高/中/低", "已婚/未婚", "A级/B级", "王喆/李四")),
        *(("cp1252", words) for words in ("it’s/its", "Éric/Ann", "ação/b", "Sí/No", "Größe/a", "élevé/bas")),
        *(("utf-8", words) for words in ("男/女", "Sí/No", "€/a")),
    ],
)
def test_a_few_words_many_times_over_show_their_encoding(load, encoding, words):
    cells = words.split("/") * 30
    content = "word,n\n" + "".join(f"{cell},{at}\n" for at, cell in enumerate(cells))
    assert load(content.encode(encoding)).frame["word"].to_list() == cells


def test_options_override(load):
    assert load("a:b\nЖ:1\nЯ:2\n".encode("cp1251"), encoding="cp1251", separator=":").frame.row(0) == ("Ж", 1)
    assert load("7,3\n1,2\n5,6\n", header=True).frame.columns == ["7", "3"]
    assert load("a,b\nc,d\n", header=False).n_rows == 2


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        ("".join(LINES[1:]), ["column_1", "column_2", "column_3"], 6),
        ("1,2,3\n4,5,6\n7,8,9\n", ["column_1", "column_2", "column_3"], 3),
        ("p,x,s\ne,x,s\np,b,y\ne,b,y\n", ["column_1", "column_2", "column_3"], 4),
        ("colour,shape\nred,round\nred,flat\n", ["colour", "shape"], 2),
        ("place,2019,2020\nOslo,5,7\nRome,8,6\n", ["place", "2019", "2020"], 2),
        ("0,1,2\n0.5,1.5,2.5\n3.5,0.1,2.2\n", ["0", "1", "2"], 2),
        (",0,1\n0,0.5,1.5\n1,3.5,0.1\n2,3.1,0.7\n", ["column_1", "0", "1"], 3),
        ('"a" "b"\n"Mazda RX4" 1 2\n"Fiat 128" 3 4\n', ["column_1", "a", "b"], 2),
        (",a\nx,1\ny,2\n", ["column_1", "a"], 2),
        ("a,a,\n1,2,3\n4,5,6\n", ["a", "a_2", "column_3"], 2),
        ("name,Score,,age\n,maths,art,\nAnn,1,2,30\nBob,3,4,40\n", ["name", "maths", "art", "age"], 2),
        (
            "地区,收入,,支出,\n,城,乡,城,乡\n京,1,2,3,4\n津,6,5,8,7\n",
            ["地区", "收入 城", "收入 乡", "支出 城", "支出 乡"],
            2,
        ),
        (
            "k,a,,b,\n,2022,2023,2022,2023\nx,1,2,3,4\ny,6,5,8,7\n",
            ["k", "a 2022", "a 2023", "b 2022", "b 2023"],
            2,
        ),
        (",a,a,b\n,mean,sum,sum\nkey,,,\nx,1,2,3\ny,6,5,4\n", ["key", "a mean", "a sum", "b"], 2),
        ('"","a","b"\n"1","p","q"\n"2","r","q"\n"3","p","s"\n', ["column_1", "a", "b"], 3),
        ("id,a,b,c\nx,<0.1,<0.1,3\ny,1,2,3\nz,4,5,6\nw,7,8,9\n", ["id", "a", "b", "c"], 4),
        (PLAIN + "Max,7,8\n", HEADER, 7),
        ("name,a\nAnn,unknown\nBob,1\nCy,3\nDi,4\n", ["name", "a"], 4),
        ("#,name,a\n#1,Ann,2\n#2,Bob,1\n#3,Cy,3\n", ["#", "name", "a"], 3),
        ("name,1,2,3,4,5\nAnn,2,2,5,1,1\nBob,3,1,4,4,2\n", ["name", *"12345"], 2),
        ("x\n1,5\n2,5\n3\n", ["x"], 3),
        ("tags\na|b\nc\nd|e\nf|g|h\ni|j\n", ["tags"], 5),
        ("a,b\nx,y\nz,w\na,b\nq,r\n", ["a", "b"], 3),
        ("name,a,b,c\nAnn,high,low,absent\nBob,1,2,3\nCy,4,5,7\nDi,1,1,1\n", ["name", *"abc"], 4),
        ("Ann,unknown,unknown\nBob,1,2\nCy,3,4\nDi,5,6\n", ["column_1", "column_2", "column_3"], 4),
        ("x\n1.5\n2.5\n", ["x"], 2),
        ("full name,n\nAnn Lee,1\nBob de Vries,2\nCy Young,3\n", ["full name", "n"], 3),
        ("seen at,n\n2024-01-31 10:00,1\n2024-02-01 11:30,2\n", ["seen at", "n"], 2),
        ("1,5;2,5\n3,25;4,5\n7,5;1,75\n", ["column_1", "column_2"], 3),
        ("a,b\n1,2", ["a", "b"], 1),
        ("name,a,b\nAnn,,\nBob,1,2\nCy,3,4\nDi,,\n", ["name", "a", "b"], 4),
        ("a,b,c\nNA,NA,NA\n1,2,3\n4,5,6\nNA,NA,NA\n", ["a", "b", "c"], 4),
        ("a,b,c\n1,,\n1,2,3\n4,5,6\n,,7\n", ["a", "b", "c"], 4),
        ("grade,n\nPoor,1\nAverage,2\nGood,3\nAverage,4\n", ["grade", "n"], 4),
        ("^a$,*,b c\n1,2,x\n3,4,y\n", ["^a$_", "*_", "b c"], 2),
    ],
)
def test_headers_and_edges(load, content, names, n_rows):
    table = load(content)
    assert (table.frame.columns, table.n_rows) == (names, n_rows)


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("separator", [", ", " , ", ",  ", "; ", " | ", "\t ", "  "])
@pytest.mark.parametrize("step", [1, 0.25])
def test_spaces_beside_the_separator(load, header, separator, step):
    rows = [(row * 7 % 11 * step, 40 - row * step, row * row * step) for row in range(12)]
    lines = [separator.join(map(str, row)) for row in [("a", "b", "c")] * header + rows]
    assert load("\n".join(lines)).frame.rows() == rows


def doubts(table):
    return " ".join(decision.text for decision in table.decisions if decision.is_doubt)


@pytest.mark.parametrize(
    "row", ["Total,7,8", "Average,20,9", "Subtotal,1,2", "合计,9,9", "Zed,unknown,", "Christopher-James,,"]
)
@pytest.mark.parametrize("at", [1, 3, 7])
def test_a_row_that_sums_up_nothing_is_data(load, row, at):
    table = load("".join([*LINES[:at], row + "\n", *LINES[at:]]))
    assert table.n_rows == 7 and table.frame[at - 1, 0] == row.partition(",")[0]


@pytest.mark.parametrize("row", ["Zed,unknown,unknown", "Zed,heavy,many", ",unknown,refused", "Zed,low,few"])
def test_a_first_row_of_words_is_data(load, row):
    table = load("".join([LINES[0], row + "\n", *LINES[1:]]))
    assert table.frame.rows()[1:] == ROWS and "line 2" in doubts(table)


def test_a_brand_called_total_is_kept_beside_a_real_total(load):
    table = load(PLAIN.replace("Cy", "Total") + "Grand Total,50,135\n")
    assert table.frame["name"].to_list() == ["Ann", "Bob", "Total", "Di", "Ed", "Flo"]


def test_a_category_called_total_is_no_subtotal_by_chance(load):
    rng = np.random.default_rng(0)
    rows = zip(rng.choice(["Shell", "Total"], 300), rng.integers(1, 6, 300), strict=True)
    assert load("brand,stars\nShell,4\nBP,3\nTotal,3\nEsso,5\n").n_rows == 4
    reviews = [f"a total joy {at}" if at % 3 else "fine" for at in range(300)]
    stars = zip(reviews, rng.integers(1, 6, 300), strict=True)
    assert load("review,stars\n" + "".join(f"{review},{n}\n" for review, n in stars)).n_rows == 300
    assert load("brand,stars\n" + "".join(f"{brand},{stars}\n" for brand, stars in rows)).n_rows == 300


@pytest.mark.parametrize(
    ("way", "doubted"),
    [
        *(
            (way, True)
            for way in ("total", "subtotal", "unlabelled total", "statistics below", "padded title")
        ),
        *((way, False) for way in ("footnotes", "repeated header", "comments", "units")),
    ],
)
def test_leaving_out_numbers_is_a_doubt(load, way, doubted):
    assert ("Left out" in doubts(load(SAME[way]))) == doubted


@pytest.mark.parametrize("n_groups", [4, 4000])
def test_pages_and_subtotals_at_any_size(load, monkeypatch, n_groups):
    monkeypatch.setattr(text, "_PIECE", 1 << 15)
    values = np.random.default_rng(0).integers(10, 99, (n_groups, 5, 2))
    content = ""
    for at, group in enumerate(values):
        content += "area,a,b\n" * (at % 50 in (0, 2)) + "".join(f"g{at},{a},{b}\n" for a, b in group)
        content += "{},{},{}\n".format(f"g{at} Total" if at % 4 else "小计", *group.sum(axis=0))
        content += "Total,{},{}\n".format(*values[at - 1 : at + 1].sum(axis=(0, 1))) * (at % 2)
    table = load(content + "Grand Total,{},{}\n".format(*values.sum(axis=(0, 1))))
    np.testing.assert_array_equal(table.frame["a", "b"].to_numpy(), values.reshape(-1, 2))
    assert table.cells()["area"].equals(table.frame["area"])


def test_a_models_level_is_no_summary(load):
    like = list(load("grade,n\n" + "Poor,1\nAverage,25\nGood,3\n" * 9).columns.values())
    assert load("grade,n\nPoor,10\nGood,20\nPoor,30\nAverage,20\n", like=like).n_rows == 4


def test_new_rows_keep_their_empty_rows(load):
    like = list(load(PLAIN).columns.values())
    content = LINES[0] + ",,\nAnn,1,2\n\n,,\nBob,3,4\n,,\n"
    assert load(content, like=like).frame["visits"].to_list() == [None, 2, None, 4, None]
    assert load(content + "Source: us\n", like=like).n_rows == 4
    assert load('visits\n1\n""\n\n2\n', like=like[2:]).frame["visits"].to_list() == [1, None, None, 2]
    assert load(LINES[0] + ",,\n", like=like).n_rows == 1
    assert load(content).n_rows == 2


def test_a_header_of_numbers_is_reported(load):
    assert "numbers on line 1" in said(load("1850,1990\n1433,827\n383,905\n"))


@pytest.mark.parametrize("row", ["Cy,30,0,12", "Cy,12", 'Cy,30.0,"12', "Cy"])
def test_a_shifted_row_is_refused_by_line(load, row):
    with pytest.raises(ValueError, match="Line 4 "):
        load(PLAIN.replace("Cy,30.0,12", row))


@pytest.mark.parametrize("end", ["", ","])
def test_a_text_split_by_the_separator_is_joined_and_reported(load, end):
    table = load(PLAIN.replace("\n", end + "\n").replace("Cy,30.0,12" + end, "Young, Cy,30.0,12"))
    assert table.frame.row(2) == ("Young, Cy", 30.0, 12)
    assert "line 4" in said(table)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2,5\n1,3,25\n", "Line 2 has 3 cells"),
        (gzip.compress(PLAIN.encode())[:30], "damaged"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"PAR1 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0 cut short", "damaged"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "PNG"),
        ("1," * MAX_COLUMNS + "1\n", "limit"),
    ],
    ids=lambda value: repr(value)[:16],
)
def test_refusals_name_their_cause(load, content, message):
    with pytest.raises(ValueError, match=message):
        load(content)


def test_a_file_beyond_the_memory_budget_is_refused(load, monkeypatch):
    monkeypatch.setenv("COVEY_MEMORY_GB", "0.001")
    for content in (b"1,2\n" * 500_000, gzip.compress(b"1,2\n" * 5_000_000, 1)):
        with pytest.raises(MemoryError, match="sample"):
            load(content)


def test_cells_are_kept_as_written_and_outlive_the_file(load, tmp_path):
    table = load("code,long,price\n007,1234567890123456789, $1.50\n012,9234567890123456781,NA\n")
    (tmp_path / "table.csv").unlink()
    table = pickle.loads(pickle.dumps(table))
    assert table.cells().rows() == [
        ("007", "1234567890123456789", " $1.50"),
        ("012", "9234567890123456781", "NA"),
    ]
    assert table.frame.row(0) == ("007", "1234567890123456789", 1.5)
    assert table.take(np.array([1])).cells()[0, 0] == "012"


def test_read_table_warns_of_a_stray_cell(tmp_path):
    (path := tmp_path / "t.csv").write_text(PLAIN.replace("4.75", "heavy"), encoding="utf-8")
    with pytest.warns(UserWarning, match=r"'weight'.*line 5 \('heavy'\)"):
        assert read_table(path)["weight"].to_list() == [1.5, 2.25, 30.0, None, 5.5, 6.0]


class TestLongFiles:
    """The middle of a long file is read in pieces, and its numbers are never held as text."""

    N = 12_000

    @pytest.fixture(autouse=True)
    def small_pieces(self, monkeypatch):
        monkeypatch.setattr(text, "_PIECE", 1 << 16)
        monkeypatch.setattr(text, "_HELD_BYTES", 1 << 16)

    def content(self, middle="6000,6000.5,w,7"):
        rows = [f"{i},{i}.5,w,7" for i in range(self.N)]
        rows[6000] = middle
        return (
            "Title\nid,x,word,n\n" + "\n".join(rows) + f"\nTotal,{self.N**2 / 2},,{7 * self.N}\nSource: us\n"
        )

    @pytest.mark.parametrize(
        ("middle", "row"),
        [
            ("6000,6000.5,w,7", (6000, 6000.5, "w", 7)),
            ("6000,NA,w,", (6000, None, "w", None)),
            ("6000,oops,w,7.5", (6000, None, "w", 7.5)),
            ('6000,"$6,000.50",w,7', (6000, 6000.5, "w", 7)),
            ('6000,1.5,"two\nlines, and more",7', (6000, 1.5, "two\nlines, and more", 7)),
            ('6000,1.5,5" nail,7', (6000, 1.5, '5" nail', 7)),
            ("\n,,,\n6000,1.5,w,7", (6000, 1.5, "w", 7)),
        ],
    )
    def test_a_surprise_in_the_middle(self, load, middle, row):
        table = load(self.content(middle))
        assert table.frame.row(6000) == row
        assert table.frame["id"].to_list() == list(range(self.N))
        assert table.cells()["id"].to_list() == [str(i) for i in range(self.N)]
        assert ("line 6003" in said(table)) == ("oops" in middle)

    @pytest.mark.parametrize("middle", ["6000,1,5,w,7", "6000,1.5,w"])
    def test_a_shifted_row(self, load, middle):
        with pytest.raises(ValueError, match="Line 6003 "):
            load(self.content(middle))

    def test_a_late_accent(self, load):
        content = "a,b\n" + "1,plain text that fills the file\n" * 40_000 + "2,café crème\n"
        assert load(content.encode("cp1252")).frame[-1, 1] == "café crème"

    def test_a_changed_file_is_not_copied(self, load, tmp_path):
        table = load(self.content())
        (tmp_path / "table.csv").write_text(PLAIN, encoding="utf-8")
        with pytest.raises(OSError, match="changed"):
            table.cells()


def test_workbook(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write_column(0, 0, ["about", "this", "file"])
        sheet, day = book.add_worksheet("Data"), book.add_format({"num_format": "dd/mm/yy"})
        sheet.write(1, 1, "A title")
        sheet.write_row(3, 1, ["code", "dose", 2020, "day"])
        for at in range(4):
            sheet.write_row(4 + at, 1, [f"00{at}", (at + 1) * 1.25e-12, "oops" if at == 2 else at + 0.5])
            sheet.write_datetime(4 + at, 4, datetime.datetime(2024, 1, at + 1), day)
    table = load_table(path)
    assert table.frame.columns == ["code", "dose", "2020", "day"]
    assert table.frame.row(0) == ("000", 1.25e-12, 0.5, datetime.date(2024, 1, 1))
    assert "line 7 ('oops')" in said(table)
    assert (
        load_table(path, sheet="Notes").frame.columns == load_table(path, sheet=1).frame.columns == ["about"]
    )
    with pytest.raises(ValueError, match="Did you mean 'Data'"):
        load_table(path, sheet="data")


def test_a_time_in_a_workbook_gains_no_date(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "opens")
        sheet.write_column(1, 0, [0.25, 0.5], book.add_format({"num_format": "hh:mm"}))
    assert load_table(path).cells()["opens"].to_list() == ["06:00:00", "12:00:00"]


def workbook(path, rows, old=b"", new=b"", **formats):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            for column, cell in enumerate(row):
                style = book.add_format({"num_format": formats.get(rows[0][column], "General")})
                sheet.write(
                    at, column, *((cell[0], style, cell[1]) if isinstance(cell, tuple) else (cell, style))
                )
    with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(path / "book.xlsx", "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return path / "book.xlsx"


def test_numbers_in_a_workbook_are_not_parsed_again(tmp_path):
    rows = [("a", "b", "c"), (2.125, "1,5", 2.125), (3.375, "2,5", "1,5"), (318, "7,25", "2.500")]
    assert load_table(workbook(tmp_path, rows)).frame.rows() == [
        (2.125, 1.5, 2.125),
        (3.375, 2.5, 1.5),
        (318, 7.25, 2500),
    ]


def test_durations_in_a_workbook(tmp_path):
    rows = [("short", "long"), (0.25, 1.5), (0.5, 100), (0.125, 0.25)]
    table = load_table(workbook(tmp_path, rows, short="[h]:mm", long="[h]:mm:ss"))
    assert table.frame.rows() == [(86_400 * a, 86_400 * b) for a, b in rows[1:]]
    assert table.cells().row(0) == ("6:00:00", "36:00:00")


def test_newer_errors_in_a_workbook_are_missing_values(tmp_path):
    rows = [("a", "b"), (1, 2.5), (2, ("=A1:A3", "#REF!")), (3, ('=""', "x")), (4, ("=1-1", 0))]
    path = workbook(tmp_path, rows, b"#REF!", b"#SPILL!")
    assert load_table(path).frame["b"].to_list() == [2.5, None, None, 0]


@pytest.mark.parametrize("value", [b"<v>0</v>", b"<v />", b"<v></v>", b""])
def test_formulas_without_values_are_refused(tmp_path, value):
    path = workbook(tmp_path, [("a", "b"), (1, "=A2*2"), (2, "=A3*2")], b"</f><v>0</v>", b"</f>" + value)
    with pytest.raises(ValueError, match="formulas without stored values, in B2 and B3"):
        load_table(path)


def write_with_csv(path, columns, separator, quoting=csv.QUOTE_MINIMAL):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [list(columns), *zip(*columns.values(), strict=True)]
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)


WRITERS = [
    write_with_csv,
    lambda *given: write_with_csv(*given, csv.QUOTE_ALL),
    lambda path, columns, separator: pd.DataFrame(columns).to_csv(path, sep=separator, index=False),
    lambda path, columns, separator: pl.DataFrame(columns).write_csv(path, separator=separator),
]
WORDS = [
    *" ,;\t|\"'\n#",
    "\r\n",
    "\n\n",
    '""',
    '","',
    "word",
    "12",
    "é",
    "好，",
    "two hundred, " * 100,
    "\n" * 1500,
]
CELLS = [
    st.integers(-(10**6), 10**6),
    st.floats(-1e6, 1e6).map(lambda value: round(value, 2)),
    st.lists(st.sampled_from(WORDS), max_size=6).map(lambda words: f"{''.join(words)}z"),
    st.lists(st.sampled_from(WORDS), max_size=6).map(lambda words: f"a{''.join(words)}"),
]


@settings(max_examples=150, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.data(),
    st.sampled_from(WRITERS),
    st.sampled_from(",;\t|"),
    st.integers(1, 8),
    st.sampled_from([1, 1, 1, 30]),
)
def test_what_csv_pandas_and_polars_write_reads_back(
    tmp_path, monkeypatch, data, write, separator, n_rows, copies
):
    monkeypatch.setattr(text, "_PIECE", 1 << 15)
    kinds = data.draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4))
    kinds = data.draw(st.permutations([CELLS[0], *(kind | st.none() for kind in kinds)]))
    columns = {
        f"v{at}": data.draw(st.lists(kind, min_size=n_rows, max_size=n_rows)) * copies
        for at, kind in enumerate(kinds)
    }
    write(path := tmp_path / "t.csv", columns, separator)
    found = load_table(path, types=dict.fromkeys(columns, "text")).cells()
    for name, cells in columns.items():
        assert [
            float(read) if isinstance(cell, int | float) else read
            for read, cell in zip(found[name], cells, strict=True)
        ] == cells


def test_parquet(tmp_path):
    pl.DataFrame(ROWS, HEADER, orient="row").write_parquet(path := tmp_path / "t[1].parquet")
    assert read_table(path).rows() == ROWS


PIECES = [
    *',,,;\t\n\n\n" .-%$(#e0019aé年',
    "NA",
    "Total",
    "1,5",
    "2024-01-31",
    "1/2/24",
    "inf",
    "1e999",
    "\0",
]


@settings(max_examples=300, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_a_table_or_a_clear_error(load, content):
    try:
        table = load(content)
    except ValueError as error:
        assert type(error) is ValueError and str(error)[-1] == ".", repr(error)
    else:
        assert table.cells().shape == table.frame.shape
