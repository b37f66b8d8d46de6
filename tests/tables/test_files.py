"""One small table, saved in the ways that people save it."""

import bz2
import csv
import gzip
import io
import lzma
import pickle
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covey.tables.files import text
from covey.tables.files.sheet import MAX_COLUMNS
from covey.tables.read import load_table, read_table
from covey.text import InputError, Question
from tests.tables.samples import HEADER, LINES, PLAIN, ROWS, doubts, said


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


def test_a_header_of_numbers_is_reported(load):
    assert "numbers on line 1" in said(load("1850,1990\n1433,827\n383,905\n"))


@pytest.mark.parametrize("row", ["Cy,30,0,12", "Cy,12", 'Cy,30.0,"12', "Cy"])
def test_a_shifted_row_is_refused_by_line(load, row):
    with pytest.raises(InputError, match="Line 4 "):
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
    with pytest.raises(InputError, match=message):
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
    except InputError as error:
        assert type(error) in (InputError, Question) and str(error)[-1] == ".", repr(error)
    else:
        assert table.cells().shape == table.frame.shape
