import html
import re
import shlex
from dataclasses import replace

import numpy as np
import polars as pl

import covey
from covey.analysis.evidence import Lazy
from covey.report.page import render_notebook, render_report
from covey.report.views import other_views
from covey.text.wording import percent
from tests.analysis import examples
from tests.report import samples


def words(page):
    """What a page says, without its scripts and tags."""
    bare = re.sub(r"<(script|style)\b.*?</\1>|<[^>]*>", " ", page.replace("<wbr>", ""), flags=re.DOTALL)
    return " ".join(html.unescape(bare).split())


def test_it_reads_from_the_verdict_to_the_command():
    analysis = samples.penguins()
    text, at = words(render_report(analysis)), 0
    cards = [part for p in analysis.profiles for part in (p.name, p.rule.text)]
    for part in [analysis.headline, *cards, "Each dot is a row", analysis.reason, "decided for you"]:
        at = text.index(part, at)
    for decision in analysis.decisions:
        assert " ".join(f"{decision.text} {decision.option}".split()) in text[at:]
    assert analysis.command in text[at:]


def test_numbers_are_in_the_original_units():
    analysis = samples.penguins()
    mass = analysis.table.frame["body_mass_g"]
    means = [mass.filter(analysis.labels == label).mean() for label in range(analysis.k)] + [mass.mean()]
    assert "body_mass_g mean " + " ".join(f"{mean:.0f}" for mean in means) in words(render_report(analysis))


def test_slices_and_noise_are_called_what_they_are():
    slices, noisy = samples.no_clusters(), samples.noisy()
    assert slices.verdict == "none"
    assert "slices of one continuous range" in words(render_report(slices))
    assert f"In no cluster: {np.sum(noisy.labels < 0)} rows" in words(render_report(noisy))
    assert "\N{MULTIPLICATION SIGN} in no cluster" in words(render_report(noisy))


def test_a_large_table_gives_a_small_report_that_names_only_the_rows_it_shows():
    X = samples.groups(4, 25_000)[0]
    table = {"id": [f"person-{row}" for row in range(len(X))], "x": X[:, 0], "y": X[:, 1]}
    page = render_report(covey.analyze(pl.DataFrame(table), k=4, method="kmeans"))
    shown = int(re.search(r"it names ([\d,]+) rows", words(page))[1].replace(",", ""))
    assert len(page.encode()) < 6_000_000
    assert shown < 5000
    assert shown <= len(set(re.findall(r"person-\d+", page))) <= shown + 54  # and a typical row a cluster


def test_the_notebook_form_is_light_and_has_no_script():
    analysis = samples.hostile()
    shown = render_notebook(analysis)
    assert analysis._repr_html_() == shown
    assert len(shown) < 50_000
    assert not re.search("<(script|img|a )", shown)
    assert all(name in words(shown) for name in analysis.profiles.names)


def test_a_rule_breaks_between_its_conditions_and_not_inside_a_name():
    X = samples.groups(9, 20)[0]
    page = render_notebook(covey.analyze({"salt and pepper": X[:, 0], "oil": X[:, 1]}, k=9, method="kmeans"))
    rules = [rule.split("\n") for rule in re.findall(r'<p class="rule">(.*?)</p>', page, flags=re.DOTALL)]
    assert max(map(len, rules)) == 2
    assert all(line.count("salt and pepper") + line.count("oil") == 1 for rule in rules for line in rule)


def test_a_field_of_a_sentence_is_text():
    analysis = samples.hostile()
    markup = "<u>'\"&"
    page = render_report(replace(analysis, table=replace(analysis.table, name=markup)))
    assert "<u>" not in page.partition("</main>")[0]
    assert f"Cluster analysis of {markup}" in words(page)


def test_rule_clustering_shows_the_rules_that_define_its_clusters():
    analysis = covey.analyze(examples.customers()[0], method="rules", k=3)
    text = words(render_report(analysis))
    for profile, at in zip(analysis.profiles, analysis.model.order, strict=True):
        rule = analysis.model.predictor.rules.rules[at]
        assert np.array_equal(rule.covers(analysis.table), analysis.labels == profile.cluster)
        assert f"The rule that defines it {rule.text}" in text.split(profile.name, 1)[1].split("A typical")[0]


def test_gaps_that_a_forced_method_misses_are_mentioned_beside_the_verdict():
    analysis = covey.analyze(examples.rings()[0], method="kmeans", k=2)
    for page in (render_report(analysis), render_notebook(analysis)):
        assert f"{analysis.headline} The table does have gaps" in words(page)
    assert "does have gaps" not in words(render_report(samples.penguins()))


def test_the_flags_for_the_other_view_give_that_view():
    X = np.vstack([samples.groups(2, 150)[0] + [0, shift] for shift in (0, 2.5)])
    gender = np.random.default_rng(0).choice(["f", "m"], len(X))
    table = pl.DataFrame({"x": X[:, 0], "y": X[:, 1], "z": X.sum(axis=1), "gender": gender})
    analysis = covey.analyze(table)
    flags = shlex.split(
        re.search(rf"solution: {analysis.alternative.k} .*? add (.*?) to", words(render_report(analysis)))[1]
    )
    assert flags == ["--k", str(analysis.alternative.k)] and "gender" not in analysis.used
    again = covey.analyze(table, k=int(flags[1]))
    np.testing.assert_array_equal(again.labels, analysis.alternative.labels)


def test_removed_outliers_are_not_counted_twice_or_keyed_in_a_picture_without_them():
    X = examples.blobs()[0]
    X[0] = 500
    text = words(render_report(covey.analyze(X, outliers="remove")))
    assert "They count among the rows in no cluster." in text
    assert "\N{MULTIPLICATION SIGN} in no cluster" not in text


def test_cards_give_outcomes_and_worth():
    analysis = samples.twelve()
    text, amounts = words(render_notebook(analysis)), analysis.table.frame["cash_advance_amount"]
    assert text.count("95% interval") == 12
    for profile in analysis.profiles:
        share = round(amounts.filter(analysis.labels == profile.cluster).sum() / amounts.sum(), 9)
        assert f"{percent(profile.share)} of rows, {percent(share)} of cash_advance_amount" in text


def test_cards_give_means_throughout_where_medians_would_hide_a_trait():
    X, labels = samples.groups(2, 100)
    loans = np.where((labels == 0) & (np.arange(200) % 10 > 0), 50 + X[:, 1], 0)
    analysis = covey.analyze({"age": 30 + X[:, 0], "loans": loans}, k=2, method="kmeans", weights={"age": 9})
    text = words(render_report(analysis))
    assert "Each card gives means and shares" in text
    assert f"loans 0 vs {loans.mean():.1f}" in text
    assert f"age {30 + X[:100, 0].mean():.1f} vs {30 + X[:, 0].mean():.1f}" in text
    assert "Each card gives medians and shares" in words(render_report(samples.noisy()))


def test_a_rule_that_finds_nothing_is_left_out():
    analysis = samples.penguins()
    useless = [replace(one, rule=replace(one.rule, recall=0.0)) for one in analysis.profiles]
    assert "Rule of thumb" in render_notebook(analysis)
    assert "Rule of thumb" not in render_notebook(
        replace(analysis, profiles=replace(analysis.profiles, clusters=useless))
    )


def test_many_clusters_keep_their_numbers_and_their_key():
    page = render_report(samples.fifty()).partition("<template")[0]
    heat = re.findall(r'<table class="numbers heat">(.*?)</table>', page, flags=re.DOTALL)
    assert sum(len(re.findall(r">-?[\d.]+</td>", table)) for table in heat) == 2 * (50 + len(heat))
    assert page.count("data-cluster=") == 50


def test_other_solutions_of_a_sampled_table_are_those_of_all_its_rows():
    analysis = covey.analyze(samples.groups(3, 5000, columns=4)[0], method="mixture", k=3)
    page = render_report(analysis)
    others = re.findall(r"<template.*?</template>", page, flags=re.DOTALL)
    assert len(others) == len(analysis.solutions) - 1 > 5
    for k, other in zip(sorted(analysis.solutions.keys() - {3}), others, strict=True):
        assert all(f"{size:,} rows" in other for size in np.bincount(analysis.solutions[k].labels))
    assert f"{analysis.solutions[5].candidate.bic:,.0f} --k 5" in words(page)


def test_a_long_table_switches_only_to_the_nearest_solutions(monkeypatch):
    table = samples.groups(3, 100)[0]
    monkeypatch.setattr("covey.analysis.alternatives._SHOWN_ROWS", 2 * len(table))
    page = render_report(covey.analyze(table, method="kmeans", k=5))
    assert re.findall(r'<template data-k="(\d+)"', page) == ["4", "6"]
    assert "only the nearest numbers" in words(page) and "– --k 9" in words(page)


def test_a_tied_vote_says_so_even_if_it_picks_the_chosen_k():
    analysis = samples.penguins()
    sweep = replace(analysis.evidence.sweep, k=analysis.k, votes={analysis.k: 5, 9: 5, 7: 1})
    page = render_report(replace(analysis, evidence=replace(analysis.evidence, _sweep=Lazy(lambda: sweep))))
    assert f"is tied between {analysis.k} and 9 clusters" in words(page)


def test_the_switch_numbers_clusters_of_one_size_as_their_solution_does():
    analysis = samples.penguins()
    solutions = {**analysis.solutions, "segments": analysis.other_goal.solution}
    for key, view in other_views(analysis).items():
        assert view.result.labels.tolist() == solutions[key].labels.tolist()
