"""The manual is true: its examples run, its links resolve, and it lists the whole interface."""

import inspect
import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import covey
from covey.analysis.methods import METHODS
from covey.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md")), ROOT / "examples/README.md"]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(page):
    """Each Python block as code, and each command on an example as its arguments, in order."""
    text = read(page)
    for block in FENCE.finditer(text):
        if block[1] == "python":
            above = "\n" * text.count("\n", 0, block.start(2))  # so that a traceback shows the page's line
            yield compile(above + block[2], page, "exec")
        elif block[1] == "sh":
            for line in block[2].replace("\\\n", "").splitlines():
                if line.startswith("covey ") and " examples/" in line:
                    yield shlex.split(line, comments=True)[1:]


def bare(text):
    return " ".join(text.split())


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def public_names():
    """Each public object by its shortest name."""
    names = {getattr(covey, name): f"covey.{name}" for name in covey.__all__}
    for folder in sorted(set(dir(covey)) - set(covey.__all__)):
        module = getattr(covey, folder)
        for name in module.__all__:
            names.setdefault(getattr(module, name), f"covey.{folder}.{name}")
    return names


def plain_signature(function):
    signature = inspect.signature(function)
    parameters = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
    return str(inspect.Signature(parameters))


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    printed = ""
    for example in examples(page):
        if isinstance(example, list):
            result = CliRunner().invoke(app, example, catch_exceptions=False)
            assert result.exit_code == 0, result.output
            printed += result.output
        else:
            exec(example, namespace)
    # On a page that runs commands, a block of text is part of what they print.
    quoted = [block[2] for block in FENCE.finditer(read(page)) if printed and block[1] == "text"]
    assert not [line for line in "".join(quoted).splitlines() if bare(line) not in bare(printed)]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', FENCE.sub("", read(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_dotted_names_exist(page):
    for name in re.findall(r"`(covey(?:\.\w+)+)", read(page)):
        pkgutil.resolve_name(name)


def test_the_readme_links_to_every_page():
    assert not [page for page in ROOT.glob("docs/**/*.md") if f"({name_of(page)})" not in read("README.md")]


def test_the_reference_has_every_public_name_with_its_signature():
    reference, missing = " ".join(read("docs/reference.md").split()), []
    for public, name in public_names().items():
        is_result = inspect.isclass(public) and not hasattr(public, "fit")
        entry = f"`{name}`" if is_result else name + plain_signature(public)
        if entry not in reference:
            missing.append(entry)
    assert not missing


def test_the_reference_has_every_command_and_just_their_flags():
    reference, group = read("docs/reference.md"), get_command(app)
    flags = {
        flag
        for command in (group, *group.commands.values())
        for parameter in command.params
        for flag in (*parameter.opts, *parameter.secondary_opts)
        if flag.startswith("-")
    }
    assert set(re.findall(r"[` ](--?[a-z][a-z-]*)`", reference)) == flags | {"--help"}
    assert set(re.findall(r"^\| `covey (\w+)", reference, re.MULTILINE)) == set(group.commands)


def test_the_methods_page_has_every_method_as_it_is():
    table = read("docs/methods.md").split("## Names and parameters")[1]
    listed = {}
    for row in re.findall(r"^\|(.*)\| `[A-Z]\w+` \|(.*)\|(.*)\|(.*)\|$", table, re.MULTILINE):
        names, parameters = (re.findall(r"`(\w+)`", cell) for cell in row[:2])
        listed |= dict.fromkeys(names, (set(parameters), "yes" in row[2], "yes" in row[3]))
    assert listed == {
        name: (set(m.parameters.split()), m.takes_k, m.takes_metric) for name, m in METHODS.items()
    }
