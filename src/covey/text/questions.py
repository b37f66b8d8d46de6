"""A long question in a few of its own words."""

import re

from covey.text.wording import TITLE_WIDTH, elide, one_line, shorten, text_width, unnumbered

_ASKS = re.compile(r"[?？您你我请]|\b(?i:your?|please)\b|\bI\b")
_ITEM = re.compile(r"(.{8,})(?: [-–—] |: |[：—]| ?\[)(.+?)\]?")
_LEAST_STEM = 16

# What can go from a question, the least useful first: instructions, the occasion, and words of grammar.
# A negation never goes, nor a preposition.
_DISPENSABLE = [
    re.compile(pattern, re.IGNORECASE | re.VERBOSE)
    for pattern in (
        r"""[(（][^()（）]*(\d|select|tick|选)[^()（）]*[)）]
        | \b(on|using)\ a\ scale\b.*?\d+\D+\d+ | \bwhere\ \d[^,?]*
        | \b(please\ )?(select|tick|check)\ (one|all)\b[^.?]*
        | \b(to\ what\ extent|how\ (much|strongly))\ do\ you\ agree(\ or\ disagree)?(\ with|\ that)?
        | \b((which|each)\ of\ )?the\ following(\ statements?)? | \bthinking\ (about|of|back\ to)
        | \b(please|overall|in\ general)\b
        | 请问 | 总[体的]来[说看] | 请?根据[^，]*?(情况|感受|体验) | 以下 | 下列""",
        r"""(^\s*|\b(during|on|in|at|from|after|based\ on)\ )your\ (most\ recent|last|latest)\ \w+
            (\ (to|at|with)\ (our|the|this)\ (\w+\ ){0,2}?\w+(?=\W*$|[,?]|\ (with|how)\b))?
        | \b(in|over|during)\ the\ (past|last)\ (\w+\ )?(day|week|month|year)s?
        | 在?(最近|过去|上)[^，]*?(中|时|期间|里|内)(?=[，,您你对])""",
        r"""\b(how(?!\ (often|many|much|long|far))|what|which|do|does|did|is|are|was|were|(?<!\bI\ )would|will
            |has|have|(to\ )?you|your|our|the|(each\ of\ )?these|this|that|(?-i:an?|[Ii]t))\b(?!['’-])
        | [您你](认为|觉得)? | 请""",
    )
]


def asks(text: str) -> bool:
    """Whether it is surely put to a respondent, rather than a long name of a measure."""
    return bool(_ASKS.search(text))


def gist(text: str) -> str:
    """What a long question asks, and about what, within `TITLE_WIDTH`. Any other text stays as it is.

    >>> gist("Thinking about your last visit to our store, how satisfied were you with the parking?")
    'satisfied with parking'
    >>> gist("How important is each of these things when you choose a hotel? [Free breakfast]")
    'important things…choose hotel: Free breakfast'
    """
    if text_width(text) <= TITLE_WIDTH or not asks(text):
        return text
    text = one_line(unnumbered(text))
    if parts := _ITEM.fullmatch(text):
        item = _reduced(parts[2], TITLE_WIDTH)
        room = TITLE_WIDTH - text_width(item) - 2
        if room < _LEAST_STEM or not (stem := _reduced(parts[1], room)):
            return item or elide(text, TITLE_WIDTH)
        return stem + ("：" if text_width(stem) > len(stem) else ": ") + item
    return _reduced(text, TITLE_WIDTH) or elide(text, TITLE_WIDTH)


def _reduced(text: str, width: int) -> str:
    if text_width(text) > width:
        for pattern in _DISPENSABLE:
            text = pattern.sub("", text)
    text = one_line(re.sub(r"\s*([,，])[\s,，]*(?=\s)", r"\1", text)).strip(" ,.:?，。：？")
    *preamble, last = re.split(r"(?<=, )|(?<=，)", text)
    if preamble and text_width(text) > width and (room := width - text_width(last)) >= _LEAST_STEM:
        return shorten("".join(preamble), room) + last
    return elide(text, width)
