"""The report in real headless Chromium."""

import numpy as np
import pytest

import covey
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
    assert {markup["template"], markup["level"]} <= set(chart_texts(page))

    dot = page.locator("#picture .point").first
    dot.scroll_into_view_if_needed()
    dot.hover(force=True)
    assert markup["id"].replace(" ", "") in page.locator("#picture .hovertext").text_content().replace(
        " ", ""
    )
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


def hovered(page, selector, **options):
    mark = page.locator(selector).first
    mark.scroll_into_view_if_needed()
    mark.hover(force=True, **options)
    return page.locator(".hovertext").first


def test_a_phone_keeps_ids_row_names_and_links(visit):
    page = drawn(visit, samples.twelve(), width=375).page
    assert page.locator("nav a:visible").count() >= 5
    for dots in ("#picture .point", "#picture .trace:last-child .point"):
        label = hovered(page, dots)
        name = label.locator("tspan").first.bounding_box()
        figure = page.locator("#picture .figure").bounding_box()
        assert label.text_content().startswith("C10")
        assert figure["x"] <= name["x"] <= figure["x"] + figure["width"] - name["width"]
    page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
    page.locator(".scroll").evaluate_all("all => all.forEach(box => box.scrollLeft = 9999)")
    for name in (".heat tbody th", ".numbers .column span", ".numbers th.fine"):
        assert 0 < page.locator(name).first.bounding_box()["x"] < 50


def test_a_printed_report_of_twelve_clusters_loses_nothing(visit):
    analysis = samples.twelve()
    page = drawn(visit, analysis).page
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert page.locator("details:not([open]) > summary").all_inner_texts() == [
        f"The {len(analysis.candidates)} candidates"
    ]
    printed = page.locator("main").inner_text()
    assert "The options asked for 12 clusters." in printed
    assert "Score" not in printed and "Choose one" not in printed
    assert page.locator(".figure:visible").count() == page.locator(".figure").count()
    edge = page.locator("main").evaluate("main => main.getBoundingClientRect().right")
    cut = "(all, edge) => all.filter(c => c.getBoundingClientRect().right > edge || c.scrollWidth > c.clientWidth + 1)"
    assert page.locator(".numbers :is(td, th)").evaluate_all(cut + ".length", edge) == 0
    assert page.locator(".numbers:not(.heat) thead .badge:visible").all_inner_texts() == list(
        map(str, range(12))
    )
    assert page.pdf(format="A4").startswith(b"%PDF")


def test_a_section_too_long_to_print_leaves_a_trace(visit):
    page = drawn(visit, samples.wide()).page
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    summary = page.locator("details:not([open]) > summary", has_text="All the numbers")
    assert summary.is_visible()
    assert "not printed" in summary.evaluate("summary => getComputedStyle(summary, '::after').content")


def test_the_key_isolates_a_cluster_in_either_projection(visit):
    seen = drawn(visit, samples.twelve())
    page, figure = seen.page, seen.page.locator("#picture .figure")
    lit = "figure => figure.data.filter(t => t.mode == 'markers' && !('opacity' in t)).map(t => [t.meta, t.x.length])"
    page.click("[data-cluster='3']")
    assert figure.evaluate(lit) == [[3, samples.twelve().profiles[3].size]]
    page.click("[data-project=separated]")
    assert "Separating direction 1" in figure.locator(".xtitle").text_content()
    assert [cluster for cluster, _ in figure.evaluate(lit)] == [3]
    page.click("[data-cluster='3']")
    assert len(figure.evaluate(lit)) == 12
    assert seen.complaints == []


def test_a_box_names_its_percentiles(visit):
    text = hovered(drawn(visit, samples.penguins()).page, "#differences path.box").text_content()
    assert "5th percentile" in text
    assert "min" not in text.replace("mm", "")


def test_members_can_be_searched(visit):
    analysis = samples.twelve()
    page = drawn(visit, analysis).page
    assert page.locator(".members li:visible").count() == 360
    page.fill("#members input", "c10077")
    assert page.locator(".members li:visible").all_inner_texts() == ["C10077"]
    assert page.locator(".members .badge:visible").all_inner_texts() == [str(analysis.labels[77])]
    page.fill("#members input", "nobody")
    assert page.locator("#members .search small").is_visible()


def test_a_small_table_labels_its_points_and_leads_with_its_members(visit):
    analysis = samples.chinese()
    page = drawn(visit, analysis).page
    assert set(page.locator("#picture .textpoint").all_text_contents()) == set(analysis.table.row_ids)
    assert page.locator("section").first.get_attribute("id") == "members"


@pytest.mark.parametrize("sample", [samples.penguins, samples.chinese])
def test_cards_picture_and_profiles_follow_the_switch(sample, visit):
    analysis = sample()
    seen = drawn(visit, analysis)
    page, k = seen.page, max(analysis.solutions)
    counts = "figure => figure.data.filter(trace => trace.mode == 'markers').map(trace => trace.x.length)"
    for button, shown in [(".switch", k), ("#solutions", analysis.k), ("#solutions", k)]:
        page.click(f"{button} [data-show='{shown}']")
        page.wait_for_selector("body.drawn")
        solution = analysis.solutions[shown]
        sizes = np.bincount(solution.labels[analysis.evidence.rows]).tolist()
        assert page.locator(".card h3").all_inner_texts() == solution.profiles.names
        assert page.locator("#picture .figure").evaluate(counts) == sizes
        assert page.locator(".heat .badge").count() == shown
        assert page.locator(".members li").count() == analysis.profiles.rows
        assert page.locator(".notice code").all_inner_texts() == [f"--k {k}"] * (shown == k)
        assert page.locator("#of-result").is_visible() == (shown == k)
        assert page.locator(".card .grades li").count() == 2 * shown
        drawn_stability = page.locator("#stability .figure").evaluate("figure => figure.data[0].x")
        assert drawn_stability == pytest.approx(solution.stability, abs=0.01)
        assert page.locator(".figure").evaluate_all(BLANK) == []
    assert (seen.complaints, seen.requests) == ([], [])


def test_the_other_goal_is_one_click_away(visit):
    analysis = covey.analyze(samples.groups(2, 60)[0])
    seen, other = drawn(visit, analysis), analysis.other_goal.solution
    seen.page.click(".switch [data-show=segments]")
    seen.page.wait_for_selector("body.drawn")
    assert seen.page.locator(".card h3").all_inner_texts() == other.profiles.names
    assert seen.page.inner_text("#clusters h2") == "The segments" and other.k > analysis.k
    assert seen.page.locator(".notice code").all_inner_texts() == ["--goal segments"]
    assert seen.page.locator(".figure").evaluate_all(BLANK) == [] and seen.complaints == []


def test_a_chinese_report_is_drawn_in_chinese(visit):
    page = drawn(visit, samples.chinese(), width=375).page
    assert page.evaluate("document.documentElement.lang") == "zh-Hans"
    assert {"轮廓系数", "聚类数", "合并距离"} <= set(chart_texts(page))
    assert "中位数" in hovered(page, "#differences path.box").text_content()
