"""The levels of a category: which spellings are one level, and whether the levels have an order."""

import re
from collections.abc import Sequence

import polars as pl

from covey.tables.numbers import tidy
from covey.tables.table import tally

# Steps from low to high, with "/" between words for the same step.
_SCALES = (
    "none/no/无, very low/很低/极低/非常低, low/低, lower middle/medium low/below average/较低/偏低/中低,"
    " medium/med/mid/middle/moderate/average/normal/中/中等/一般/正常,"
    " upper middle/medium high/above average/较高/偏高/中高, high/高, very high/vhigh/很高/极高/非常高,"
    " critical/extreme/urgent",
    "xxs, xs/tiny/extra small/very small/微型, s/small/小/小型, m/medium/med/中/中型, l/large/big/大/大型,"
    " xl/extra large/very large/huge/特大, xxl, xxxl",
    "terrible/very poor/very bad/很差/非常差/极差, poor/bad/差/不及格/不合格, below average/较差,"
    " fair/及格/合格, average/ok/okay/neutral/中/中等/一般, above average/较好, good/良/良好/好,"
    " very good/great/很好, premium, excellent/ideal/优/优秀/非常好, outstanding",
    "never/no/从不/从来不, rarely/seldom/很少, occasionally/偶尔, sometimes/有时, often/frequently/经常,"
    " usually/very often, always/总是",
    "never, yearly/annually/每年, quarterly/每季度, monthly/每月, fortnightly/biweekly, weekly/每周,"
    " daily/每天",
    "none/无, mild/轻/轻度, moderate/中/中度, severe/重/重度, very severe",
    "none/illiterate/uneducated/no formal education/文盲, primary/basic/elementary/小学,"
    " middle school/初中, secondary/high school/highschool/2n cycle/高中/中专/高中及以下, some college,"
    " associate/diploma/大专/专科,"
    " college/tertiary/university/undergraduate/bachelor/bachelors/bachelor's/graduation/本科/大学,"
    " graduate, master/masters/master's/postgraduate/post graduate/硕士/研究生/硕士及以上,"
    " phd/doctorate/doctoral/博士",
    "basic/standard/regular/blue/普通, bronze/青铜/铜卡, silver/白银/银卡, gold/黄金/金卡,"
    " platinum/铂金/白金/白金卡, diamond/钻石/钻石卡",
    "intern, entry/beginner/novice/junior/初级, mid/intermediate/中级, senior/advanced/高级, lead/expert",
    "infant, child/儿童/少年, teen/teenager, young/youth/young adult/青年, adult/middle aged/中年,"
    " senior/old/elderly/老年",
    "first/一/一级/一线/一等, 新一线, second/二/二级/二线/二等, third/三/三级/三线/三等,"
    " fourth/四/四级/四线, fifth/五/五级/五线",
)
_STEPS = [
    {word: step for step, words in enumerate(scale.split(", ")) for word in words.split("/")}
    for scale in _SCALES
]
# A rating is a degree, perhaps a negation, and one word: "somewhat dis-satisfied", "比较-不-满意".
_ADVERBS = (
    *("slightly/a little/a bit/有点/有些/略", "somewhat/比较/较/太", "moderately/基本", "fairly/mostly", ""),
    *("quite/quite a bit", "very/a lot/很", "strongly/extremely/completely/totally/非常/十分/极", "完全"),
)
_DEGREES = {word: degree for degree, words in enumerate(_ADVERBS, 1) for word in words.split("/")}
_DEGREES["not at all"] = -len(_ADVERBS)
_DEGREE = "|".join(sorted(_DEGREES, key=len, reverse=True))
_RATING = re.compile(
    rf"(?P<denied>not (?!at all)|不(?=太|很))?(?P<degree>{_DEGREE}) ?(?P<negated>dis|un|不)?(?P<word>.*)"
)
_NEUTRAL = re.compile("neutral|neither.*|undecided|一般|中立|不确定|说不清")
_NO_ANSWER = re.compile(
    r"unknown|(don.?t|do not) know|not (sure|applicable|stated|specified)|no (answer|opinion|response)"
    r"|prefer not to \w+|refused|missing|-+|未知|不详|不知道|不清楚|不适用|保密|未填写?"
)
# What bands are measured in, where one column may mix several.
_UNITS = {
    **{"min": 1 / 60, "分钟": 1 / 60, "hour": 1, "小时": 1, "day": 24, "天": 24, "week": 168, "周": 168},
    **{"month": 730, "月": 730, "year": 8760, "年": 8760, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
}
_BAND = re.compile(
    r"(?P<below><=?|≤|under|less than|below|up to|小于|低于|不足)?"
    r"(?P<above>>=?|≥|over|more than|above|大于|超过)?"
    r"[ (\[$€£¥]*(?P<number>\d[\d,]*(\.\d+)?) ?(?P<times>k\b|万)?(?P<rest>.*)"
)
_YES_NO = (
    ("0", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("f", "t"),
    ("否", "是"),
    ("无", "有"),
    ("absent", "present"),
)


def _keys(words: pl.Series) -> pl.Series:
    """What is left of each word without its case, its spacing and a closing full stop."""
    return tidy(words).str.to_lowercase().str.replace(r"(\w)[.。]$", "$1")


def _bare(codes: pl.Series) -> pl.Series:
    return codes.str.replace(r"^0*([0-9]+)(\.0+)?$", "$1")


def merge_spellings(words: pl.Series, known: Sequence[str] = ()) -> tuple[pl.Series, list[str], int]:
    """Give each level one spelling: the `known` one, or else its commonest.

    Returns the words, their levels by falling count, and how many spellings were replaced by another.

    >>> merge_spellings(pl.Series(["Yes", "yes ", "Yes", "No"]))[1:]
    (['Yes', 'No'], 1)
    """
    counts = tally(words).rename({"level": "word"})
    counts = counts.with_columns(key=_keys(counts["word"]))
    usual = pl.col("word").first().over("key").str.normalize("NFC")
    if known:
        spellings = dict(zip(_keys(pl.Series(known)), known, strict=True))
        if flag := absent_then_present(known):
            spellings |= {word: level for pair in _YES_NO for word, level in zip(pair, flag, strict=True)}
        # A spreadsheet turns the code 02134 into 2134, and a frame with missing values turns 7 into 7.0.
        numbers = dict(zip(_bare(pl.Series(known)), known, strict=True))
        usual = pl.lit(_bare(counts["key"])).replace_strict(numbers, default=usual)
        usual = pl.col("key").replace_strict(spellings, default=usual)
    counts = counts.with_columns(usual=usual, total=pl.col("count").sum().over("key"))
    levels = counts.unique("usual").sort(["total", "usual"], descending=[True, False])["usual"]
    if not counts["word"].equals(counts["usual"]):
        words = words.replace(counts["word"], counts["usual"])
    return words, levels.to_list(), len(counts) - len(levels)


def in_order(levels: Sequence[str]) -> list[str] | None:
    """The levels from low to high, if they are the steps of a known scale or bands of numbers.

    >>> in_order(["High", "Low", "Medium"]), in_order(["red", "blue"])
    (['Low', 'Medium', 'High'], None)
    >>> in_order(["26-35", "60+", "<18", "18-25"])
    ['<18', '18-25', '26-35', '60+']
    """
    keys = [" ".join(level.lower().replace("_", " ").split()) for level in levels]
    words = [key.replace("-", " ").removesuffix(" degree") for key in keys]
    ranks = _on_a_scale(words) or _as_ratings(words) or _as_bands(keys)
    return None if ranks is None else [level for _, level in sorted(zip(ranks, levels, strict=True))]


def answers(levels: Sequence[str]) -> list[str]:
    """The levels other than "unknown" and its like, which have no place in an order."""
    return [level for level in levels if not _NO_ANSWER.fullmatch(level.lower())]


def absent_then_present(levels: Sequence[str]) -> list[str] | None:
    """Two levels that mean no and yes, in that order."""
    by_key = {level.lower(): level for level in levels}
    return next(([by_key[no], by_key[yes]] for no, yes in _YES_NO if {no, yes} == set(by_key)), None)


def _on_a_scale(words: list[str]) -> list[float] | None:
    steps = next((steps for steps in _STEPS if steps.keys() >= set(words)), None)
    return None if steps is None else [steps[word] for word in words]


def _as_ratings(words: list[str]) -> list[float] | None:
    ranks, rated = [], set()
    for word in words:
        if _NEUTRAL.fullmatch(word):
            ranks.append(0.0)
        elif rating := _RATING.fullmatch(word):
            # "Not very" is a mild denial, unlike "very un-".
            degree = 1 if rating["denied"] and rating["degree"] else _DEGREES[rating["degree"]]
            ranks.append(-degree if rating["denied"] or rating["negated"] else degree)
            rated.add(rating["word"])
    return ranks if len(rated) == 1 and len(set(ranks)) == len(words) else None


def _as_bands(keys: list[str]) -> list[float] | None:
    bands = [band for key in keys if (band := _BAND.fullmatch(key))]
    # "1A" and "2B" are codes: a band is a number with a bound, a range, an ordinal ending or a label.
    if any(re.fullmatch(r"[a-z]\d*|[.:]\d.*", band["rest"]) for band in bands):
        return None
    units = [re.search("|".join(_UNITS), band["rest"]) for band in bands]
    sizes = [_UNITS[unit[0]] if unit and all(units) else 1 for unit in units]
    ranks = [_start(band) * size for band, size in zip(bands, sizes, strict=True)]
    return ranks if len(set(ranks)) == len(keys) else None


def _start(band: re.Match[str]) -> float:
    times = band["times"] or next(iter(re.findall(r"\d ?(k\b|万)", band["rest"])), None)
    number = float(band["number"].replace(",", ""))
    if band["times"] or number < 1000:  # "1-2万" starts at ten thousand, and "5000-1万" at five
        number *= {"k": 1e3, "万": 1e4, None: 1}[times]
    below = band["below"] or re.search("以下|以内|or less|and under", band["rest"])
    above = band["above"] or re.search(r"以上|\+|more|over", band["rest"])
    return number + (-1e-6 if below else 1e-6 if above else 0)
