"""The middle of a long file is read in pieces, and its numbers are never held as text."""

import pytest

from covey.tables.files import text
from covey.text import InputError
from tests.tables.samples import PLAIN, said

N = 12_000


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(text, "_PIECE", 1 << 16)
    monkeypatch.setattr(text, "_HELD_BYTES", 1 << 16)


def long_file(middle="6000,6000.5,w,7"):
    rows = [f"{i},{i}.5,w,7" for i in range(N)]
    rows[6000] = middle
    return "Title\nid,x,word,n\n" + "\n".join(rows) + f"\nTotal,{N**2 / 2},,{7 * N}\nSource: us\n"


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
def test_a_surprise_in_the_middle(load, middle, row):
    table = load(long_file(middle))
    assert table.frame.row(6000) == row
    assert table.frame["id"].to_list() == list(range(N))
    assert table.cells()["id"].to_list() == [str(i) for i in range(N)]
    assert ("line 6003" in said(table)) == ("oops" in middle)


@pytest.mark.parametrize("middle", ["6000,1,5,w,7", "6000,1.5,w"])
def test_a_shifted_row(load, middle):
    with pytest.raises(InputError, match="Line 6003 "):
        load(long_file(middle))


def test_a_late_accent(load):
    content = "a,b\n" + "1,plain text that fills the file\n" * 40_000 + "2,café crème\n"
    assert load(content.encode("cp1252")).frame[-1, 1] == "café crème"


@pytest.mark.parametrize("stray", [b"\xff", b"\x81"])
@pytest.mark.parametrize("line", [3, N - 5])
@pytest.mark.parametrize(
    ("encoding", "words"),
    [("utf-8", "Zürich"), ("utf-8", "Sí"), ("utf-8", "男 女"), ("utf-8", "Тверь"), ("gbk", "北京 上海 广州")],
)
def test_a_stray_byte_is_named_by_its_line(load, encoding, words, line, stray):
    lines = [b"word,n", *(f"{words if at > 5000 else 'a'},{at}".encode(encoding) for at in range(N))]
    lines[line - 1] = b"caf" + stray + b",7"
    with pytest.raises(InputError, match=rf"on line {line}\. .*--encoding"):
        load(b"\n".join(lines))


def test_a_changed_file_is_not_copied(load, tmp_path):
    table = load(long_file())
    (tmp_path / "table.csv").write_text(PLAIN, encoding="utf-8")
    with pytest.raises(OSError, match="changed"):
        table.cells()
