"""Judge the rows that do not fit a table: mend one where only one reading makes sense, or know it for a note."""

from collections import Counter

from covey.tables.files.delimited import Record
from covey.tables.files.layout import Layout, kind_of
from covey.tables.words import pattern
from covey.text import say

_NOTE, _LIKE_A_NOTE = pattern("cells", "note"), pattern("cells", "like_a_note")


def fitted(record: Record, layout: Layout, separator: str) -> tuple[str, list[str]]:
    """The code of the decision, if any, that gives a row the table's width, and its cells after that."""
    cells, width = list(record.cells), len(layout.names)
    padded = record.filled() + [""] * layout.spare
    beyond = "".join(cells[width - layout.spare :]).strip()
    if len(cells) > len(padded) == width and beyond and (separator == "\t" or not layout.compare(padded)[1]):
        return "reading.padding" if separator == "\t" else "doubt.padding", padded
    if not layout.compare(cells)[1] and not "".join(cells[width:]).strip():
        short = "number" in layout.kinds[len(cells) :] or len(cells) == 1
        return "doubt.short_rows" * short, (cells + [""] * width)[:width]
    if len(cells) >= width and not separator.isspace() and (joined := _rejoined(cells, layout, separator)):
        return "doubt.rejoined", joined
    raise shifted(record, width, separator)


def shifted(record: Record, width: int, separator: str) -> ValueError:
    code = "unreadable.short_row" if len(record.cells) < width else "unreadable.long_row"
    fields = {"line": record.line, "found": len(record.cells), "width": width, "separator": separator}
    return ValueError(say(code, text=separator.join(record.cells), **fields))


def count_footnotes(records: list[Record], layout: Layout) -> int:
    """How many of a file's last rows are notes. They are sparse, and the first of them reads like a note.

    Where each row is to get a label, one that has all its cells must say that it is a note, or stand apart.
    """
    width, count = len(layout.names), _count_settings(records)
    labels = ["".join(record.filled()[:1]) for record in records]
    for at in range(len(records) - 1 - count, 0, -1):
        (line, cells), label = records[at], labels[at]
        fit, misfit = layout.compare(cells)
        if fit or (len(cells) >= width - 1 and len(records[at].filled()) > min(2, width // 2)):
            break
        apart = line > records[at - 1].line + 1 + "".join(records[at - 1].cells).count("\n")
        long = len(label.encode()) > max(30, *(2 * len(other.encode()) for other in labels[:at]))
        words = _NOTE if layout.keep_empty else _LIKE_A_NOTE
        worded = words.search(label.lower()) and not words.search(labels[at - 1].lower())
        long &= not layout.keep_empty or apart or misfit > 0
        if label and (len(cells) < width or long or worded or (label.count(" ") > 1 and (apart or misfit))):
            count = len(records) - at
    return count


def _count_settings(records: list[Record]) -> int:
    """How many of the last rows are a name and a value, as a block that stands apart from fuller rows."""
    last = max((at for at, record in enumerate(records) if len(record.filled()) > 2), default=-1)
    block, above = records[last + 1 :], records[max(last - 9, 0) : last + 1]
    if not block or len(above) < 3 or block[0].line <= above[-1].line + 1:
        return 0
    named = all(kind_of(record.cells[0]) == "word" for record in block)
    return len(block) * (named and all(len(record.filled()) > 2 for record in above))


def _rejoined(cells: list[str], layout: Layout, separator: str) -> list[str] | None:
    """The row with two neighbouring texts joined, if one such pair fits the other rows best."""
    width, scored = len(layout.names), []
    words = [at for at, kind in enumerate(layout.kinds) if kind == "word"]
    seen = Counter(pair for other in layout.sample if other != cells for pair in enumerate(other))
    for at in words:
        row = [*cells[:at], separator.join(pair := cells[at : at + 2]), *cells[at + 2 :], ""]
        fits = not layout.compare(row)[1] and not "".join(row[width:]).strip()
        if fits and [*map(kind_of, pair)] == ["word", "word"]:
            scored.append((sum(seen[column, row[column]] for column in words), row[:width]))
    scored.sort(reverse=True)
    return scored[0][1] if len(scored) == 1 or (scored and scored[0][0] > scored[1][0]) else None
