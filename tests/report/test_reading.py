"""The report as people meet it: darkened, on a phone, on paper, in Chinese, and while they search and switch."""

import re
from itertools import combinations

import plotly.io
import pytest

import covey
from covey.report.page import render_report
from tests.report import samples
from tests.report.test_browser import MISFITS, chart_texts, drawn
from tests.report.test_page import words

UNFOLD = "all => all.forEach(details => details.open = true)"
BOXES = "all => all.map(one => one.getBoundingClientRect().toJSON())"
PAINT = "all => all.map(one => getComputedStyle(one)).map(style => [style.color, style.backgroundColor])"


def overlap(a, b):
    return (
        min(a["right"] - b["left"], b["right"] - a["left"], a["bottom"] - b["top"], b["bottom"] - a["top"])
        > 0.5
    )


def switch(page, k):
    page.click(f".switch [data-show='{k}']")
    page.wait_for_selector("body.drawn")


def members_in_reading_order(page):
    rows = page.locator(".members li:visible")
    places = [(round(box["top"]), box["left"]) for box in rows.evaluate_all(BOXES)]
    return [name for _, name in sorted(zip(places, rows.all_inner_texts(), strict=True))]


def test_a_browser_that_darkens_pages_leaves_the_report_alone(visit):
    page = drawn(visit, samples.penguins(), color_scheme="dark").page
    panels = page.locator("#differences .panels").first
    light = panels.screenshot()
    page.context.new_cdp_session(page).send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    assert panels.screenshot() == light


def test_high_contrast_keeps_the_colours_that_have_a_meaning(visit):
    page = drawn(visit, samples.penguins()).page
    coloured = page.locator(".key .badge, .strip span, .heat td[style], .swatch, .track i")
    usual = [background for _, background in coloured.evaluate_all(PAINT)]
    inks = page.locator(".key .badge, .heat td[style]").evaluate_all(PAINT)
    page.emulate_media(forced_colors="active", color_scheme="dark")
    assert [background for _, background in coloured.evaluate_all(PAINT)] == usual
    assert page.locator(".key .badge, .heat td[style]").evaluate_all(PAINT) == inks
    pressed, other = page.locator("[data-project]").evaluate_all(PAINT)
    assert pressed != other


def test_plotly_speaks_chinese_and_offers_no_upload(visit):
    page = drawn(visit, samples.headless()).page
    tips = page.locator("#picture .modebar-btn").evaluate_all("all => all.map(one => one.dataset.title)")
    assert tips == ["恢复原始范围", "下载为 PNG 图片"]
    area = page.locator("#picture .nsewdrag")
    area.scroll_into_view_if_needed()
    area.drag_to(area, source_position={"x": 99, "y": 99}, target_position={"x": 300, "y": 300}, force=True)
    assert "双击即可还原" in page.inner_text(".plotly-notifier")
    with page.expect_download():
        page.locator("#picture .modebar-btn").last.click()
    page.wait_for_selector(".plotly-notifier :text('图片已下载')")
    assert "正在生成图片" in page.text_content(".plotly-notifier")


def test_chinese_axes_count_and_date_in_chinese(visit):
    page = drawn(visit, samples.headless()).page
    ticks = page.locator(".xtick, .ytick").all_text_contents()
    assert not [tick for tick in ticks if re.search("[A-Za-zµ]", tick)]
    assert {"4万", "3000万"} <= set(ticks)
    assert any("月" in tick for tick in ticks)


def test_a_chinese_page_has_no_codes_and_no_stray_spaces():
    page = render_report(samples.headless()).partition('<section id="decisions">')[0]
    text = words(page)
    assert "第1列 <" in text or "第1列 ≥" in text
    assert "column_" not in text
    assert not re.search(r'"(hover|tick)?text":[^:]*(column_|silhouette)', page)
    assert "轮廓系数 选" in text and not re.search("silhouette|ptbiserial|hubert", text)
    assert not re.search("[\u4e00-\u9fff]: ", text)
    leads = re.findall(r'<p class="lead">(.*?)</p>', page, flags=re.DOTALL)
    assert not [lead for lead in leads if re.search(r"。(</span>)?\s", lead)]


def test_chinese_labels_stay_on_a_line_on_a_phone(visit):
    page = drawn(visit, samples.headless(), width=375).page
    page.locator("details").evaluate_all(UNFOLD)
    lines = """all => all.map(cell => {
        const range = document.createRange();
        range.selectNodeContents(cell);
        return range.getClientRects().length;
    })"""
    assert set(page.locator(".numbers th.fine, .plain thead th").evaluate_all(lines)[:30]) == {1}


def test_paper_has_every_member_and_legible_cards(visit):
    page = drawn(visit, samples.twelve()).page
    page.fill("#members input", "c10077")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert page.locator(".members li:visible").count() == 360
    points = "all => all.map(one => 0.75 * parseFloat(getComputedStyle(one).fontSize) * one.currentCSSZoom)"
    assert min(page.locator(".card *").evaluate_all(points)) > 8


def test_the_screen_is_as_it_was_after_printing(visit):
    page = drawn(visit, samples.twelve()).page
    page.fill("#members input", "c10077")
    page.pdf()
    assert page.locator(".members li:visible").all_inner_texts() == ["C10077"]
    assert page.locator(".figure").evaluate_all(MISFITS) == []


@pytest.mark.parametrize("width", [375, 1200])
def test_the_heat_maps_header_stays_in_sight(width, visit):
    page = drawn(visit, samples.wide(), width=width).page
    page.locator(".heat tbody tr").nth(6).evaluate("row => row.scrollIntoView()")
    page.evaluate("new Promise(requestAnimationFrame)")
    on_top = """badge => {
        const { x, y } = badge.getBoundingClientRect();
        return document.elementFromPoint(x + 9, y + 9) === badge;
    }"""
    assert page.locator(".heat .badge").first.evaluate(on_top)
    assert (page.locator(".switch").bounding_box()["y"] == 0) == (width > 375)


def test_names_in_the_picture_never_overprint(visit):
    seen = drawn(visit, samples.chinese(), width=375)
    page, names = seen.page, seen.page.locator("#picture .textpoint:visible")

    def count_legible():
        boxes = names.evaluate_all(BOXES)
        assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
        assert page.locator(".crowded").is_visible() == (len(boxes) < 28)
        return len(boxes)

    on_a_phone = count_legible()
    page.set_viewport_size({"width": 1200, "height": 900})
    page.wait_for_function("document.querySelector('#picture .figure').layout.width > 900")
    assert 5 < on_a_phone < count_legible()
    assert seen.complaints == []


def test_long_column_names_are_whole(visit):
    page = drawn(visit, samples.twelve()).page
    assert "PURCHASES_INSTALLMENTS_FREQUENCY_0" in chart_texts(page)
    assert not [text for text in page.locator(".xtitle, .ytitle").all_text_contents() if "…" in text]


def test_every_box_of_two_clusters_has_a_hover_all_along(visit):
    page = drawn(visit, samples.numbered()).page
    for box in page.locator("#differences .figure:has(path.box)").first.locator("path.box").all():
        box.evaluate("box => box.scrollIntoView({block: 'center'})")
        place = box.bounding_box()
        for step in range(9):
            page.mouse.move(0, 0)
            page.wait_for_selector(".hovertext", state="detached")
            page.mouse.move(place["x"] + place["width"] * step / 8, place["y"] + place["height"] / 2)
            assert "Median" in page.text_content(".hovertext", timeout=10_000)


def test_every_cluster_has_its_number_in_the_splits(visit):
    analysis = samples.fifty()
    numbers = drawn(visit, analysis).page.locator("#solutions .figure :is(.bartext, .textpoint text)")
    boxes = [box for box in numbers.evaluate_all(BOXES) if box["height"] > 9]
    assert len(boxes) == sum(k for k, one in analysis.solutions.items() if one.is_shown)
    assert not any(overlap(a, b) for a, b in combinations(boxes, 2))


def test_a_search_finds_a_row_as_its_card_names_it_and_puts_it_first(visit):
    page = drawn(visit, samples.numbered()).page
    for name in page.locator(".card h4 b").all_inner_texts():
        page.fill("#members input", name)
        assert f"ID {members_in_reading_order(page)[0]}" == name
    page.fill("#members input", "1")
    assert members_in_reading_order(page)[0] == "1"
    assert len(members_in_reading_order(page)) == sum("1" in str(row) for row in range(1, 121))


def test_a_search_takes_a_chinese_row_number_without_its_spaces(visit):
    page = drawn(visit, samples.headless()).page
    for asked in ("第7行", "7"):
        page.fill("#members input", asked)
        assert members_in_reading_order(page)[0] == "第 7 行"


def test_the_view_outlasts_a_switch(visit):
    analysis = samples.penguins()
    seen = drawn(visit, analysis)
    page = seen.page
    page.click("[data-project=separated]")
    page.fill("#members input", "row 344")
    page.locator("#differences details").evaluate_all(UNFOLD)
    for k in (max(analysis.solutions), analysis.k):
        switch(page, k)
        assert "Separating direction 1" in page.text_content("#picture .xtitle")
        assert page.locator("[data-projection=separated]").is_visible()
        assert page.input_value("#members input") == "row 344"
        assert members_in_reading_order(page) == ["row 344"]
        assert page.locator("#differences details:not([open])").count() == 0
    page.click("[data-project=principal]")
    switch(page, max(analysis.solutions))
    assert "Component 1" in page.text_content("#picture .xtitle")
    assert seen.complaints == []


def test_the_keyboard_follows_a_jump(visit):
    analysis = samples.penguins()
    page, k = drawn(visit, analysis).page, max(analysis.solutions)
    page.press(f"#solutions [data-show='{k}']", "Enter")
    assert page.locator(".switch :focus").inner_text() == str(k)
    page.press("nav [href='#picture']", "Enter")
    page.keyboard.press("Tab")
    assert page.locator("#picture :focus").count() == 1


@pytest.mark.parametrize("way", ["to_html", "write_html", "show", "notebook"])
def test_a_figure_offers_no_upload(way, visit, tmp_path, monkeypatch):
    figure = covey.plots.clusters(samples.penguins())
    shown = []
    monkeypatch.setattr("plotly.io._base_renderers.open_html_in_browser", lambda html, *_: shown.append(html))
    if way == "to_html":
        shown.append(figure.to_html())
    elif way == "write_html":
        figure.write_html(tmp_path / "figure.html")
        shown.append((tmp_path / "figure.html").read_text(encoding="utf-8"))
    elif way == "show":
        figure.show("browser")
    else:  # a notebook draws the bundle with its own copy of Plotly
        monkeypatch.setattr(plotly.io.renderers, "default", "plotly_mimetype")
        shown.append(
            plotly.io.to_html(figure._repr_mimebundle_()["application/vnd.plotly.v1+json"], validate=False)
        )
    buttons = visit(shown[0]).page.locator(".modebar-btn")
    buttons.first.wait_for(state="attached")
    tips = " ".join(buttons.evaluate_all("all => all.map(one => one.dataset.title)"))
    assert "Download" in tips and "Share" not in tips
