"""The levels of a category: which spellings are one level, and whether the levels have an order."""

import re
from collections.abc import Sequence
from functools import cache
from string import ascii_lowercase

import polars as pl

from covey.tables.cells.numbers import NOTHING, parse_numbers, tidy
from covey.tables.table import tally
from covey.tables.words import pattern, word_lists

_WORDS = word_lists("answers")
_STEPS = [
    {word: step for step, words in enumerate(scale.split(", ")) for word in words.split("/")}
    for scale in _WORDS["scales"]
]
_DEGREES = {word: degree for degree, words in enumerate(_WORDS["degrees"], 1) for word in words.split("/")}
_DEGREES |= dict.fromkeys(_WORDS["no_degree"], -len(_WORDS["degrees"]))
_DEGREE = "|".join(sorted(_DEGREES, key=len, reverse=True))
_OPPOSITES = [[side.split("/") for side in pair.split(": ")] for pair in _WORDS["opposites"]]


@cache
def _either(*keys: str) -> str:
    """The regular expression for any of these lists."""
    return "|".join(pattern("answers", key).pattern for key in keys)


_RATING = re.compile(
    rf"(?P<denied>{_either('denials')})?(?P<degree>{_DEGREE}) ?(?P<negated>{_either('negations')})?(?P<word>.*)"
)
_NO_ANSWER = pattern("answers", "no_answer")
# What bands are measured in, where one column may mix several.
_UNITS = {**_WORDS["periods"], "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}
_BAND = re.compile(
    rf"(?P<below>{_either('up_to', 'under')})?(?P<above>{_either('at_least', 'over')})?"
    r"[ (\[$€£¥]*(?P<number>\d[\d,]*(\.\d+)?) ?(?P<times>k\b|万)?(?P<rest>.*)"
)
_OPEN_END = re.compile(
    rf"(?:(?P<under>{_either('under')})|(?P<over>{_either('over')})|(?P<bound>{_either('up_to', 'at_least')}))?"
    rf" ?(?P<amount>[$€£¥]?\d[\d.,]*[k万]?)(?: ?[^\W\d]+?)?? ?(?P<onward>{_either('or_less', 'or_more')})?"
)
# An option's letter or its code.
_OPTION_MARK = re.compile(r"^[(（]?[a-z][.．、:：)）] ?(?=\S)|(?<=\S) ?[(（]\d+[)）]$")
_SUBJECT = pattern("answers", "subjects")
_DEGREE_LAST = re.compile(rf"(\w+)(?: |(?=一点))({_DEGREE})")
_HETEROZYGOTES = [letter.upper() + letter for letter in ascii_lowercase]
_MOST_LEVELS, _RARE_SHARE = 30, 0.01
_YES_NO = [pair.split("/") for pair in _WORDS["yes_no"]]
NO, YES = (frozenset(words) for words in zip(*_YES_NO, strict=True))


def _keys(words: pl.Series) -> pl.Series:
    """What is left of each word without its case, its spacing and a closing full stop."""
    return tidy(words).str.to_lowercase().str.replace(r"(\w)[.。]$", "$1")


def _bare(codes: pl.Series) -> pl.Series:
    return codes.str.replace(r"^0*([0-9]+)(\.0+)?$", "$1")


def merge_spellings(words: pl.Series, known: Sequence[str] = ()) -> tuple[pl.Series, list[str]]:
    """Give each level one spelling: the `known` one, or else its commonest.

    Returns the words, and their levels by falling count.

    >>> merge_spellings(pl.Series(["Yes", "yes ", "Yes", "No"]))[1]
    ['Yes', 'No']
    """
    counts = tally(words).rename({"level": "word"})
    keys = _keys(counts["word"])
    if counts["word"].is_in(_HETEROZYGOTES).any():  # in AA, Aa and aa the case is all that counts
        keys = counts["word"]
    counts = counts.with_columns(key=keys)
    usual = pl.col("word").first().over("key").str.normalize("NFC")
    if known:
        spellings = dict(zip(_keys(pl.Series(known)), known, strict=True))
        if flag := absent_then_present(known):
            spellings |= {word: level for pair in _YES_NO for word, level in zip(pair, flag, strict=True)}
        # A spreadsheet turns the code 02134 into 2134, and a frame with missing values turns 7 into 7.0.
        numbers = dict(zip(_bare(pl.Series(known)), known, strict=True))
        usual = pl.lit(_bare(counts["key"])).replace_strict(numbers, default=usual)
        usual = pl.col("key").replace_strict(spellings, default=usual)
        usual = pl.when(pl.col("word").is_in(list(known))).then("word").otherwise(usual)
    counts = counts.with_columns(usual=usual, total=pl.col("count").sum().over("key"))
    levels = counts.unique("usual").sort(["total", "usual"], descending=[True, False])["usual"]
    if not counts["word"].equals(counts["usual"]):
        words = words.replace(counts["word"], counts["usual"])
    return words, levels.to_list()


def common_levels(words: pl.Series) -> tuple[list[str], int, float]:
    """The levels that are common enough to stand alone, how many others there are, and the share of those."""
    counts, n = tally(words), words.count()
    common = min(max(1, int((counts["count"] >= max(_RARE_SHARE * n, 1 + (n >= 30))).sum())), _MOST_LEVELS)
    common += len(counts) == common + 1  # a pool of one is that level
    return counts["level"][:common].to_list(), len(counts) - common, float(counts["count"][common:].sum()) / n


def in_order(levels: Sequence[str]) -> list[str] | None:
    """The levels from low to high, if they are the steps of a known scale or bands of numbers.

    >>> in_order(["High", "Low", "Medium"]), in_order(["red", "blue"])
    (['Low', 'Medium', 'High'], None)
    >>> in_order(["26-35", "60+", "<18", "18-25"])
    ['<18', '18-25', '26-35', '60+']
    """
    ranks = _ranks([" ".join(level.lower().replace("_", " ").split()) for level in levels])
    return None if ranks is None else [level for _, level in sorted(zip(ranks, levels, strict=True))]


def _ranks(keys: list[str]) -> list[float] | None:
    words = [_SUBJECT.sub("", key.replace("-", " ")).strip() for key in keys]
    ranks = _on_a_scale(words) or _as_ratings(words) or _as_frequencies(keys) or _as_bands(keys)
    if not ranks and keys != (bare := [_OPTION_MARK.sub("", key) for key in keys]):
        return _ranks(bare) if len(set(bare)) == len(keys) else None
    return ranks or _as_anchored(keys)


def answers(levels: Sequence[str]) -> list[str]:
    """The levels other than "unknown" and its like, which have no place in an order.

    >>> answers(["Yes", "Not sure"]), answers(["Very sure", "Not sure"])
    (['Yes'], ['Very sure', 'Not sure'])
    """
    keys = {level: level.lower() for level in levels}
    if not (silent := {level for level, key in keys.items() if _NO_ANSWER.fullmatch(key)}):
        return list(levels)
    rated = {_rated(key) for level, key in keys.items() if level not in silent}
    return [level for level in levels if level not in silent or _rated(keys[level]) in rated - {keys[level]}]


def _rated(key: str) -> str:
    """The word that a rating gives a degree of."""
    return rating["word"] if (rating := _RATING.fullmatch(_degree_first(key))) else key


def absent_then_present(levels: Sequence[str]) -> list[str] | None:
    """Two levels that mean no and yes, in that order."""
    by_key = {level.lower(): level for level in levels}
    return next(([by_key[no], by_key[yes]] for no, yes in _YES_NO if {no, yes} == set(by_key)), None)


def open_end(cell: str, decimal: str) -> float | None:
    """The number nearest to the others that a cell such as "16 or older" allows, or None for any other cell.

    >>> [open_end(cell, ".") for cell in ("16 or older", "Under 18", "<0.5", "16 years")]
    [16.0, 17.0, 0.5, None]
    """
    end = _OPEN_END.fullmatch(cell.lower())
    if not end or not any(end.group("under", "over", "bound", "onward")):
        return None
    value = parse_numbers(pl.Series([end["amount"]]), decimal)[0].item()
    return value and value + value.is_integer() * (bool(end["over"]) - bool(end["under"]))


def _look_up(sizes: dict[str, float], text: str) -> float:
    """The size of the first pattern that a text has, or 0."""
    return next((size for words, size in sizes.items() if re.search(words, text)), 0)


def _on_a_scale(words: list[str]) -> list[float] | None:
    steps = next((steps for steps in _STEPS if steps.keys() >= set(words)), None)
    return None if steps is None else [steps[word] for word in words]


def _degree_first(word: str) -> str:
    """Some scales write "agree strongly"."""
    found = None if word in _DEGREES else _DEGREE_LAST.fullmatch(word)
    return f"{found[2]} {found[1]}" if found else word


def _as_ratings(words: list[str]) -> list[float] | None:
    ratings: list[tuple[float, str | None]] = []
    for word in words:
        if re.fullmatch(_either("neutral"), word):
            ratings.append((0, None))
        elif rating := _RATING.fullmatch(_degree_first(word)):
            # "Not very" is a mild denial, unlike "very un-".
            degree = 1 if rating["denied"] and rating["degree"] else _DEGREES[rating["degree"]]
            ratings.append((-degree if rating["denied"] or rating["negated"] else degree, rating["word"]))
    rated = {thing for _, thing in ratings} - {None}
    against = [] if len(rated) == 1 else next((no for no, yes in _OPPOSITES if rated <= {*no, *yes}), None)
    ranks = [-rank if thing in (against or ()) else rank for rank, thing in ratings]
    return ranks if against is not None and len(set(ranks)) == len(words) else None


def _as_frequencies(keys: list[str]) -> list[float] | None:
    """Times an hour, for "twice a week" or "每月1-3次". Bands such as "1-2 years" are lengths of time."""
    rates = []
    for key in keys:
        if re.search(_either("per"), key) and (hours := _look_up(_WORDS["periods"], key)):
            count = (
                int(stated[0]) if (stated := re.search(r"\d+", key)) else _look_up(_WORDS["times"], key) or 1
            )
            fewer = re.search(_either("under", "or_less", "nearly"), key)
            nudge = 0.9 if fewer else 1.1 if re.search(_either("over", "or_more"), key) else 1
            rates.append(nudge * count ** (-1 if re.search(_either("interval"), key) else 1) / hours)
        elif re.fullmatch(_either("never", "hardly"), key):
            rates.append(0 if re.fullmatch(_either("never"), key) else 1e-9)
    return rates if len(set(rates)) == len(keys) else None


def _as_bands(keys: list[str]) -> list[float] | None:
    keys = ["0" if key in NOTHING else key for key in keys]
    if any(re.search(r"\d ?(days?|天)$", key) for key in keys):
        keys = ["999 days" if re.fullmatch(_either("all_days"), key) else key for key in keys]
    bands = [band for key in keys if (band := _BAND.fullmatch(re.sub(r"(?<=than )(an?|one)\b", "1", key)))]
    # "1A" and "2B" are codes: a band is a number with a bound, a range, an ordinal ending or a label.
    if any(re.fullmatch(r"[a-z]\d*|[.:]\d.*", band["rest"]) for band in bands):
        return None
    units = [_look_up(_UNITS, band["rest"]) for band in bands]
    sizes = units if all(units) else [1] * len(units)
    ranks = [_start(band) * size for band, size in zip(bands, sizes, strict=True)]
    return ranks if len(set(ranks)) == len(keys) else None


def _start(band: re.Match[str]) -> float:
    times = band["times"] or next(iter(re.findall(r"\d ?(k\b|万)", band["rest"])), None)
    number = float(band["number"].replace(",", ""))
    if band["times"] or number < 1000:  # "1-2万" starts at ten thousand, and "5000-1万" at five
        number *= {"k": 1e3, "万": 1e4, None: 1}[times]
    below = band["below"] or re.search(_either("or_less"), band["rest"])
    above = band["above"] or re.search(_either("or_more"), band["rest"])
    return number + (-1e-6 if below else 1e-6 if above else 0)


def _as_anchored(keys: list[str]) -> list[float] | None:
    """A run of numbers with words for its two ends, such as "very bad", 2, 3, 4 and "very good"."""
    ends = [key for key in keys if not key.isdecimal()]
    run = sorted(int(key) for key in keys if key.isdecimal())
    if len(ends) != 2 or len(run) < 2 or run[0] > 2 or run[-1] - run[0] != len(run) - 1:
        return None
    if not (order := in_order(ends)):
        return None
    places = dict(zip(order, (run[0] - 1, run[-1] + 1), strict=True))
    return [places[key] if key in places else int(key) for key in keys]
