"""Whole jobs through the app, in real browsers."""

import io
import json
from urllib.parse import urljoin

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import covey
from covey.text import in_language, say
from tests.app.clients import EXAMPLES, request
from tests.browsers import launched
from tests.report.samples import MARKUP, groups

pytestmark = pytest.mark.filterwarnings("ignore::covey.tables.read.DoubtWarning")
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with launched(request.param) as one:
        yield one


class Analyst:
    """She waits for each answer, and notes what the page throws or asks of any other address."""

    def __init__(self, browser, address, locale="en-GB", width=1360):
        self.page = page = browser.new_page(viewport={"width": width, "height": 900}, locale=locale)
        self.faults = []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda said: "Content" in said.text and self.faults.append(said.text))
        page.on("request", lambda one: one.url.startswith((address, "data:")) or self.faults.append(one.url))
        page.goto(address)

    def wait(self):
        self.page.wait_for_selector("#app:not([aria-busy=true])")

    def click(self, *selectors):
        for selector in selectors:
            self.page.click(selector)
            self.wait()

    def choose(self, selector, value):
        self.page.select_option(selector, value)
        self.wait()

    def type(self, selector, text):
        self.page.fill(selector, text)
        self.page.press(selector, "Enter")
        self.wait()

    def upload(self, file):
        self.page.set_input_files("[type=file]", file)
        self.wait()

    def go(self, name):
        self.click(f"#to-{name}")
        self.page.wait_for_selector(f"#{name}-page")
        self.wait()

    def texts(self, selector):
        return self.page.locator(selector).all_inner_texts()

    def download(self, selector):
        return request(urljoin(self.page.url, self.page.get_attribute(selector, "href"))).body

    @property
    def names(self):
        return self.texts(".card h3")


@pytest.fixture
def analyst(browser, served):
    started = []
    yield lambda **options: started.append(Analyst(browser, served.address, **options)) or started[-1]
    for one in started:
        one.page.context.close()
        assert one.faults == []


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_a_whole_job(analyst, served, lang):
    she = analyst(locale={"en": "en-GB", "zh": "zh-CN"}[lang])
    page, file = she.page, EXAMPLES / f"customers.{lang}.csv"
    columns = pl.read_csv(file).columns
    with in_language(lang):
        assert she.texts("h1") == [say("open.heading")]
    she.click("[value=customers]")
    assert "999" in page.inner_text("#column-1 .touched") and served.work.result is None
    she.click("#column-7 .remedies button")
    page.fill("#k", "4")  # and straight on to the button
    she.click("#run")
    found = covey.analyze(file, k=4, outcome=columns[7])
    assert she.names == found.profiles.names and page.locator(".card .outcome").count() == 4

    she.click(
        "#k-5", "#merge-1", ".controls [open] button[value='4']", "#split-0", ".controls [open] [value='3']"
    )
    she.click("#rename-2")
    she.type(".controls [open] [name=name]", "Best & 最好")
    found = found.choose(5).merge(1, 4).split(0, 3).rename({2: "Best & 最好"})
    assert she.names == found.profiles.names
    assert page.evaluate("document.activeElement.id") == "rename-2"
    she.click("#undo", "#undo")
    assert len(she.names) == 4
    she.click("#redo")
    page.keyboard.press("Control+Shift+Z")
    she.wait()
    page.reload()
    assert she.names == found.profiles.names
    page.wait_for_selector("#stability .point")
    assert page.locator("#picture .point").count() == 600

    she.click(".card:nth-child(3) .controls a")
    page.wait_for_selector("#rows-page")
    assert set(she.texts("tbody .badge")) == {"2"}
    she.click("#sort-2")
    page.wait_for_selector("[aria-sort]")
    incomes = [int(text) for text in she.texts("tbody td:nth-child(6)")]
    assert incomes == sorted(incomes)
    page.fill("#search", member := found.members[2][7])
    page.wait_for_selector("tbody tr:only-child")
    assert she.texts("tbody td:nth-child(4)") == [member]

    she.go("columns")
    she.choose("#use-5", "describe")
    she.click("#run")
    assert she.names[2] == "Best & 最好"
    counts = [int(text.replace("·", "0")) for text in she.texts("#crossed td")]
    crossed = np.zeros((5, 6), dtype=int)
    np.add.at(crossed, (served.work.result.labels, found.labels), 1)
    assert counts == crossed.ravel().tolist()

    she.go("files")
    assert page.inner_text("#command") == json.loads(she.download("[href*=summary]"))["command"]
    she.upload(file)
    assert she.download("#labelled") == she.download("[href*='clusters.csv']")
    assert page.evaluate("document.documentElement.lang").startswith(lang)


def test_a_dropped_log_is_offered_and_its_question_answered(analyst, served):
    she, log = analyst(), pl.read_csv(EXAMPLES / "orders.en.csv")
    rivals = log.rename({"amount": "sales"}).with_columns(revenue=pl.col("sales").reverse())
    she.page.evaluate(DROP, ["log.csv", rivals.write_csv()])
    she.wait()
    she.click("text=Sum up by 'customer_id'")
    assert "could be the log's amount" in she.page.inner_text(".question")
    she.click("text='revenue' is the amount", "#run")
    assert served.work.result.command.endswith("log.csv --by customer_id --log amount=revenue")
    assert served.work.result.profiles.rows == 120
    she.click("#language")
    assert she.texts("#to-columns") == ["变量"] and served.work.result.lang == "zh"
    assert she.names == served.work.result.profiles.names


def test_many_columns_of_a_wide_sheet_change_at_once(analyst, served, tmp_path):
    X, _ = groups(3, 20, columns=200)
    with xlsxwriter.Workbook(tmp_path / "wide.xlsx") as book:
        pl.DataFrame({"x": np.arange(15_000) ** 0.5}).write_excel(book, "long")
        pl.DataFrame(X, [f"{'ab'[at % 2]}_{at}" for at in range(200)]).write_excel(book, "wide")
    she = analyst()
    she.upload(tmp_path / "wide.xlsx")
    she.choose("#sheet", "wide")
    assert she.page.locator("#columns .column").count() == 60
    she.page.fill("#search", "b_")
    she.page.wait_for_selector("#column-0", state="detached")
    she.click("#every")
    she.choose("#bulk-use", "describe")
    assert served.work.reviewed.used == [f"a_{at}" for at in range(0, 200, 2)]
    she.click("#column-3 > input")
    she.choose("#bulk-use", "cluster")
    assert set(served.work.reviewed.columns).difference(served.work.reviewed.used) == {"b_3"}
    she.click("#undo")
    assert she.page.input_value("#use-1") == "describe"


def test_bad_input_gets_its_message_beside_the_control(analyst, served, tmp_path):
    she = analyst()
    she.click("[value=customers]")
    before = served.work
    she.type("#k", "many")
    assert "takes a number" in she.page.inner_text("label:has(#k) .error")
    she.choose("#role-6", "date")
    assert "'channel'" in she.page.inner_text("#column-6 .error")
    assert she.page.input_value("#role-6") == "nominal"
    she.page.fill("#k", "")
    she.page.fill("#weight-1", "heavy")
    she.click("#run", "#run")
    assert "must be" in she.page.inner_text("#column-1 .error") and served.work.result is None
    before = served.work
    she.go("open")
    (tmp_path / "letter.pdf").write_bytes(b"%PDF-1.4\n")
    she.upload(tmp_path / "letter.pdf")
    assert "PDF" in she.page.inner_text("#upload .error") and served.work is before


def test_a_control_changes_only_its_own_option(analyst, served):
    she = analyst()
    she.click("[value=customers]")
    served.post("options", goal="segments", k="6")  # in another tab
    she.type("#weight-1", "2")
    served.post("options", k="5")
    she.choose("#goal", "groups")
    assert (served.work.asked.k, she.page.input_value("#k")) == (5, "5")
    she.page.focus("#outcome")
    for key in ("ArrowDown", "ArrowDown", "Tab"):
        she.page.keyboard.press(key)
    she.wait()
    assert served.work.asked.outcome == ["income"]


def test_a_refused_edit_does_not_lose_the_evidence(analyst, served):
    she = analyst()
    she.click("[value=customers]", "#run", "#rename-0")
    she.type(".controls [open] [name=name]", " ")
    assert "must be some text" in she.page.inner_text(".controls .error")
    she.page.wait_for_selector("#decisions")


def test_markup_stays_text_and_every_page_fits_a_phone(analyst, served):
    X, labels = groups(3, 10)
    table = {
        "id": [f"{row}{MARKUP['id']}" for row in range(30)],
        MARKUP["script"]: X[:, 0],
        "a\r\n\"b'": X[:, 1],
    }
    table["kind"] = np.array([MARKUP["level"], "plain", "other"])[labels]
    pl.DataFrame(table).write_csv(text := io.StringIO())
    she = analyst(width=375)
    she.page.evaluate(DROP, ["<i>&amp;.csv", text.getvalue()])
    she.wait()
    she.type("#weight-2", "2")
    assert list(served.work.asked.weights.values()) == [2]
    she.click("#run", "#rename-0")
    she.type(".controls [open] [name=name]", MARKUP["id"])
    she.page.wait_for_selector("#decisions")
    for name in ("clusters", "columns", "rows", "files", "open"):
        she.go(name)
        assert she.page.locator("main img, main a[href=x], main script:not([type])").count() == 0
        assert MARKUP["id"] in she.page.inner_text("main") or name == "open"
        assert she.page.evaluate("document.documentElement.scrollWidth") <= 375
