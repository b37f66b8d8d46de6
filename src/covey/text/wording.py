"""Numbers, dates and column names as a person would write them."""

import math
import re
from collections.abc import Collection, Iterable

from covey.text.language import chosen_language

TITLE_WIDTH = 48
_UNITS = re.compile(r"(?<=\w)(\s*[(（\[][^()（）\[\]]*[)）\]]\s*|(?<=\w{4})_(mm|cm|km|mg|g|kg|ml|usd|eur))$")
_QUESTION_MARKS = re.compile(
    r"^(?:[Qq]?\d+(?:[、．]|[.)] |\.(?=[\u3400-\u9fff]))|[Qq]\d+[.:])\s*(?=\D)|【\w+题】|[?？:：]+$"
)
_SPACES = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_CHINESE = re.compile(r"[\u3400-\u9fff]")
_LATIN = "0-9A-Za-zÀ-ɏΑ-ω'"
_NEEDS_SPACE = re.compile(rf"[{_LATIN}%)\]][\u3400-\u9fff]|[\u3400-\u9fff](?:[-−+(\[{_LATIN}]|[<>]\d)")
_WIDE_MARKS = tuple("，。、：；？！（）")  # each has its own space
_MAGNITUDES = {"en": ((1e12, "T"), (1e9, "B"), (1e6, "M")), "zh": ((1e12, "万亿"), (1e8, "亿"), (1e4, "万"))}


def number(value: float, spread: float = math.inf) -> str:
    """Three significant digits, or as many more as it takes to tell apart values that differ by `spread`.

    >>> number(43.92), number(4201.75), number(58138), number(31_250_000), number(1e9 + 0.52, spread=1)
    ('43.9', '4202', '58,138', '31.2M', '1,000,000,000.5')
    """
    if not math.isfinite(value):
        return "–"
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    digits = max(3, magnitude - math.floor(math.log10(spread)) + 2) if 0 < spread < math.inf else 3
    digits = min(digits, 15)
    if not -5 < magnitude < 15:
        return f"{value:.{digits}g}"
    for size, letter in magnitudes():
        if abs(float(f"{value:.{digits}g}")) >= max(size, 1e6) and digits <= 4:
            return f"{float(f'{value / size:.{digits}g}'):g}{letter}"
    text = f"{value:{',' if magnitude >= 4 else ''}.{max(0, digits - 1 - magnitude)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def magnitudes() -> tuple[tuple[float, str], ...]:
    """The language's units for large numbers, from the largest down."""
    return _MAGNITUDES.get(chosen_language() or "en", ())


def date(days: float, spread: float = math.inf) -> str:
    """Days since 1970 as a date, with the time if dates differ by only a `spread` of a few days.

    >>> date(19_000.25), date(19_000.25, spread=1)
    ('2022-01-08', '2022-01-08 06:00:00')
    """
    if not math.isfinite(days):
        return "–"
    import numpy as np  # here, so that the help of the commands loads without it

    moment = str(np.datetime64(round(days * 86_400), "s"))
    if 0 <= days < 2 and spread < 3:  # a time of day, perhaps after midnight
        return moment[-8:]
    return moment.replace("T", " ") if spread < 3 and days % 1 else moment.partition("T")[0]


def duration(seconds: float, spread: float = math.inf) -> str:
    """Hours, minutes and seconds, or just seconds if durations differ by only a `spread` of a few.

    >>> duration(93_780.4), duration(-45), duration(0.25, spread=0.1)
    ('26:03:00', '-0:00:45', '0.25 s')
    """
    if not math.isfinite(seconds):
        return "–"
    if spread < 30:
        return f"{number(seconds, spread)} s"
    minutes, rest = divmod(round(abs(seconds)), 60)
    return f"{'-' if seconds < 0 else ''}{minutes // 60}:{minutes % 60:02}:{rest:02}"


def percent(share: float) -> str:
    """A share that rounds to neither 0% nor 100% unless it is exactly that.

    >>> percent(0.25), percent(0.001), percent(0.999), percent(1)
    ('25%', '<1%', '>99%', '100%')
    """
    if not math.isfinite(share):
        return "–"
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def fine_percent(share: float) -> str:
    """A rate, with a decimal where it is small.

    >>> fine_percent(0.42), fine_percent(0.034), fine_percent(0.0002), fine_percent(0)
    ('42%', '3.4%', '0.02%', '0%')
    """
    return f"{float(f'{100 * share:.2g}'):g}%" if 1e-6 < share < 0.1 else percent(share)


def one_line(text: str) -> str:
    """Without line breaks, control characters or runs of spaces."""
    return _SPACES.sub(" ", text).strip()


def seam(left: str, right: str) -> str | None:
    """What Chinese puts between two texts: a space beside Latin, and nothing beside its marks. Otherwise None.

    >>> seam("尝试了", "K 均值"), seam("3（5%）", "是"), seam("收入", "高")
    (' ', '', None)
    """
    if left.endswith(_WIDE_MARKS) or right.startswith(_WIDE_MARKS):
        return ""
    return " " if left and _NEEDS_SPACE.match(left[-1] + right) else None


def run_on(sentences: Iterable[str]) -> str:
    """Sentences as a paragraph. Chinese has no space between them, even if a tag closes or opens there.

    >>> run_on(["One.", "", "Two."]), run_on(["<b>一。</b>", "二。"])
    ('One. Two.', '<b>一。</b>二。')
    """
    text = ""
    for sentence in filter(None, map(str.strip, sentences)):
        text += sentence if not text or re.search("[。？！](<[^<>]*>)*$", text) else f" {sentence}"
    return text


def shorten(text: str, width: int) -> str:
    """One line about `width` letters wide, where a Chinese character counts as two.

    >>> shorten("Density\\n(P/Km2)", 20), shorten("PURCHASES_INSTALLMENTS", 12)
    ('Density (P/Km2)', 'PURCHASES_I…')
    """
    text = one_line(text)
    if text_width(text) <= width:
        return text
    text = text[:width]
    while text_width(text) >= width:
        text = text[:-1]
    return text.rstrip() + "…"


def elide(text: str, width: int) -> str:
    """One line of at most `width`, with whole words left out of its middle: either end may hold its subject.

    >>> elide("Share of households in the region that own a car", 30)
    'Share of households…own a car'
    """
    if text_width(text := one_line(text)) <= width:
        return text
    words = re.findall(r"[^\s\u3400-\u9fff]{1,16}\s*|\S\s*", text)
    tail = ""
    while text_width(words[-1] + tail) <= 0.4 * width:
        tail = words.pop() + tail
    head = ""
    while text_width(head + words[0].rstrip() + tail) < width:
        head += words.pop(0)
    return f"{head.rstrip()}…{tail}"


def wrap(text: str, width: int) -> list[str]:
    """Lines of about `width` letters, broken after spaces where there are any.

    >>> wrap("high income, low spending", 14), wrap("收入高、消费低", 8)
    (['high income,', 'low spending'], ['收入高、', '消费低'])
    """
    if text_width(text) <= width:
        return [text]
    lines = [""]
    for word in re.findall(rf"[^\s\u3400-\u9fff]{{1,{width}}}\s*|\S[、，]?\s*", text):
        if lines[-1] and text_width(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]


def text_width(text: str) -> int:
    """The length of `text`, counting a Chinese character as two."""
    return len(text) + len(_CHINESE.findall(text))


def spoken_name(column: str) -> str:
    """A column's name, or in Chinese its place if the file gave it none."""
    return re.sub(r"^column_(\d+)$", r"第\1列", column) if chosen_language() == "zh" else column


def plain_name(column: str) -> str:
    """A column's name without its units, underscores or shouting, and a question without its number.

    >>> plain_name("Annual Income (k$)"), plain_name("CASH_ADVANCE"), plain_name("GDP")
    ('Annual Income', 'cash advance', 'GDP')
    >>> plain_name("8、常用平台【多选题】：淘宝"), plain_name("Q2. Your age?"), plain_name("2.5 mm sieve")
    ('常用平台：淘宝', 'Your age', '2.5 mm sieve')
    """
    name = re.sub(r"(?<!\d)_|_(?!\d)", " ", _UNITS.sub("", unnumbered(column))).strip() or column
    shouted = name.isascii() and name.isupper() and re.search("[A-Z]{5}", name)
    return elide(name.lower() if shouted else name, TITLE_WIDTH)


def unnumbered(question: str) -> str:
    """A question without its number, its type or its final mark."""
    return _QUESTION_MARKS.sub("", question)


def is_question(column: str) -> bool:
    """Whether a column's name is a questionnaire's wording.

    >>> [is_question(name) for name in ("Would you come again?", "6、您会推荐吗", "I like to cook", "education")]
    [True, True, True, False]
    """
    return bool(
        _QUESTION_MARKS.search(column) or re.search("[?？您我]| - ", column) or len(column.split()) > 3
    )


def language_of(names: Collection[str]) -> str:
    """The language of most of these column names: "zh" or "en"."""
    return "zh" if 2 * sum(bool(_CHINESE.search(name)) for name in names) > len(names) else "en"
