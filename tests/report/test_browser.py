"""The report in real headless Chromium."""

import pytest

from covey.report.page import render_notebook, render_report
from tests.report import samples

MARKS = ".point, .js-line, .js-fill, path.box, .hm image"
BLANK = f"all => all.filter(figure => !figure.querySelector('{MARKS}')).map(figure => figure.ariaLabel)"
MISFITS = """all => all.filter(figure => figure.checkVisibility())
    .filter(figure => Math.abs(figure.querySelector('.main-svg').clientWidth - figure.clientWidth) > 1)
    .map(figure => figure.ariaLabel)"""


def drawn(visit, analysis, **options):
    seen = visit(render_report(analysis), **options)
    seen.page.wait_for_selector("body.drawn")
    return seen


def chart_texts(page):
    return page.locator(".figure text").all_text_contents()


@pytest.mark.parametrize("sample", samples.ALL)
def test_every_figure_is_drawn_offline_and_fits_a_phone(sample, visit):
    analysis = sample()
    seen = drawn(visit, analysis, width=375)
    page = seen.page
    assert page.locator(".card").count() == analysis.k
    assert page.locator(".figure").count() >= (6 if analysis.k > 1 else 2)
    assert page.locator(".figure").evaluate_all(BLANK) == []
    page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert (seen.complaints, seen.requests) == ([], [])


def test_markup_stays_text(visit):
    seen = drawn(visit, samples.hostile())
    page, markup = seen.page, samples.MARKUP
    assert (
        page.locator("main img, main a:not(nav a), main script:not([type='application/json'])").count() == 0
    )
    assert page.title().startswith("Clusters in")
    assert all(text in page.inner_text("main") for text in markup.values())
    assert {markup["template"], markup["level"][:15] + "…"} <= set(chart_texts(page))

    dot = page.locator("#picture .point").first
    dot.scroll_into_view_if_needed()
    dot.hover(force=True)
    assert markup["id"] in page.locator("#picture .hovertext").text_content()
    assert (seen.complaints, seen.requests) == ([], [])


def test_chinese_rows_are_named_in_the_tree(visit):
    analysis = samples.chinese()
    assert set(analysis.table.row_ids) <= set(chart_texts(drawn(visit, analysis).page))


def test_colours_agree_between_cards_and_figures(visit):
    page = drawn(visit, samples.penguins()).page
    cards = page.locator(".card").evaluate_all(
        "all => all.map(card => getComputedStyle(card).borderTopColor)"
    )
    dots = page.locator("#picture .point:first-child").evaluate_all("all => all.map(dot => dot.style.fill)")
    assert dots == cards
    assert len(set(cards)) == samples.penguins().k


def test_figures_are_redrawn_for_paper(visit):
    page = drawn(visit, samples.fifty()).page
    assert page.locator(".card:visible").count() < 50
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert page.locator(".card:visible").count() == 50
    assert page.locator("main").bounding_box()["width"] < 703  # A4 within its margins
    assert page.locator(".figure:visible").count() >= 6
    assert page.locator(".figure").evaluate_all(MISFITS) == []


def test_without_scripts_there_is_still_a_picture(visit):
    page = visit(render_report(samples.penguins()), java_script_enabled=False).page
    assert page.locator(".sketch circle").count() == 344
    assert page.locator(".figure:visible").count() == 0


def test_the_notebook_form_leaves_its_host_alone(visit):
    host = "<h1>Notebook</h1><p class='note card'>cell</p>"
    styles = "all => all.slice(0, 2).map(e => getComputedStyle(e)).map(s => [s.font, s.color, s.margin])"
    alone = visit(host).page.locator("h1, p").evaluate_all(styles)
    seen = visit(host + render_notebook(samples.penguins()))
    assert seen.page.locator("h1, p").evaluate_all(styles) == alone
    assert seen.page.locator(".covey .card:visible").count() == samples.penguins().k
    assert (seen.complaints, seen.requests) == ([], [])
