"""The source and the catalogue agree: no code lacks its sentence or a field, and no sentence is left over."""

import ast
import re
import tomllib
from collections import Counter
from fnmatch import filter as matching
from pathlib import Path
from string import Formatter

import jinja2
import pytest
from jinja2 import nodes

import covey
from covey.text.catalogue import catalogue

SOURCE = Path(covey.__file__).parent
ENGLISH = catalogue("en")
SECTIONS = {code.partition(".")[0] for code in ENGLISH}
LANGUAGES = sorted({file.parent.name for file in SOURCE.glob("text/*/*.toml")})
SPEAKERS = ("say", "Message", "Decision", "Finding")
# Of names such as model.covey and memory.max.
FILE_ENDINGS = ("covey", "csv", "html", "json", "max", "parquet", "xlsx")


def patterns(node):
    """The strings that an expression may give, with * for each part that is computed."""
    match node:
        case ast.Constant(value=str(text)) | nodes.Const(value=str(text)):
            return [text]
        case ast.JoinedStr(values=parts) | nodes.Concat(nodes=parts):
            return ["".join(found[0] if len(found := patterns(part)) == 1 else "*" for part in parts)]
        case ast.IfExp(body=one, orelse=other) | nodes.CondExpr(expr1=one, expr2=other):
            return patterns(one) + patterns(other)
    return []


def call(node):
    """The code of a call for a sentence, and the names of its fields, with None for any that are unpacked."""
    match node:
        case ast.Call(func=ast.Name(id=name), args=[code, *_]) if name in SPEAKERS:
            return code, {keyword.arg for keyword in node.keywords}
        case ast.Call(func=ast.Name(id="require") | ast.Attribute(attr="require"), args=[_, code]):
            return code, {"gb", *(keyword.arg for keyword in node.keywords)}
        case nodes.Call(node=nodes.Name(name="say"), args=[code]):
            return code, {keyword.key for keyword in node.kwargs} | ({None} if node.dyn_kwargs else set())
    return None, set()


def fields(sentence):
    return {re.match(r"\w*", name)[0] for _, name, _, _ in Formatter().parse(sentence) if name is not None}


@pytest.fixture(scope="module")
def syntax():
    """Every node of the modules and the templates."""
    found = [node for file in SOURCE.rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))]
    for file in SOURCE.rglob("*.html"):
        found += jinja2.Environment().parse(file.read_text(encoding="utf-8")).find_all(nodes.Node)
    return found


@pytest.fixture(scope="module")
def codes(syntax):
    """What is asked for by name, and any other string that looks like a code of a known section."""
    asked = {code for node in syntax for code in patterns(call(node)[0]) if not code.startswith("*")}
    alike = (re.fullmatch(r"(\w+)\.([\w*]*[a-z*])", text) for node in syntax for text in patterns(node))
    return asked | {one[0] for one in alike if one and one[1] in SECTIONS and one[2] not in FILE_ENDINGS}


def test_every_code_has_a_sentence(codes):
    assert not sorted(code for code in codes if not matching(ENGLISH, code))


def test_every_sentence_is_used(codes):
    assert not sorted(set(ENGLISH).difference(*(matching(ENGLISH, code) for code in codes)))


def test_every_call_gives_the_fields_of_its_sentence(syntax):
    calls = [(code, given) for node, given in map(call, syntax) for code in patterns(node) if code in ENGLISH]
    assert len(calls) > 100
    assert not [code for code, given in calls if None not in given and fields(ENGLISH[code]) - given]


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_code_is_in_two_files(language):
    files = [
        tomllib.loads(file.read_text(encoding="utf-8")) for file in SOURCE.glob(f"text/{language}/*.toml")
    ]
    counts = Counter((section, key) for file in files for section in file for key in file[section])
    assert not [code for code, count in counts.items() if count > 1]


@pytest.mark.parametrize("language", sorted(set(LANGUAGES) - {"en"}))
def test_a_translation_has_the_english_keys_and_fields(language):
    assert sorted(ENGLISH.keys() ^ catalogue(language).keys()) == []
    assert not [code for code, text in catalogue(language).items() if fields(text) != fields(ENGLISH[code])]


def formats(sentence):
    """Each field with its kind of format. Counts and plurals take the same values."""
    parts = [(name, spec) for _, name, spec, _ in Formatter().parse(sentence) if name is not None]
    return {
        (name, "count" if "|" in spec or spec == "," else spec.removesuffix("quoted")) for name, spec in parts
    }


@pytest.mark.parametrize("language", sorted(set(LANGUAGES) - {"en"}))
def test_a_translation_formats_its_fields_as_the_english_does(language):
    assert not [code for code, text in catalogue(language).items() if formats(text) - formats(ENGLISH[code])]
