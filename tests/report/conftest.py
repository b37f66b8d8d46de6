"""Pages in a real headless Chromium."""

from dataclasses import dataclass

import pytest

from tests.browsers import launched


@dataclass
class Visit:
    """An open page, what it logged or threw, and every address that it asked for besides its own."""

    page: object
    complaints: list[str]
    requests: list[str]


@pytest.fixture(scope="module")
def browser():
    with launched("chromium") as chromium:
        yield chromium


@pytest.fixture
def visit(browser, tmp_path):
    """Open some HTML from a file, offline."""

    def open_page(html, width=1200, **options):
        file = tmp_path / "report.html"
        file.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 900}, offline=True, **options)
        page.set_default_timeout(120_000)
        seen = Visit(page, [], [])
        page.on("console", lambda message: seen.complaints.append(message.text))
        page.on("pageerror", lambda error: seen.complaints.append(str(error)))
        page.on("request", lambda request: request.url == file.as_uri() or seen.requests.append(request.url))
        page.goto(file.as_uri())
        return seen

    yield open_page
    for context in browser.contexts:
        context.close()
