"""An analysis keeps its language wherever and whenever it speaks, and lends it to no other."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import covey
from covey.engine.threads import map_tasks
from covey.report.outputs import CSV, check_folder
from covey.text import chosen_language, in_language
from covey.text.wording import number
from tests.report.test_page import words

CHINESE = re.compile("[\u4e00-\u9fff]")
NAMES = {"id": "客户编号", "income": "收入", "spend": "消费金额", "town": "城市", "left": "是否流失"}


def english(text):
    """Two English words in a row. Flags, files, commands and the names of indices are not prose."""
    return re.findall(
        r"(?<![-\w.])[A-Za-z]{2,} [a-z]{2,}\b(?![.(])", re.sub(r"covey[ .]\w+|--\w+ \w+", "", text)
    )


def table(chinese=True):
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], 40)
    frame = pl.DataFrame(
        {
            "id": [f"K{row:03}" for row in range(120)],
            "income": pl.Series(rng.normal(3e6 + 2e6 * group, 1e5)).scatter(5, None),
            "spend": rng.normal(np.array([20, 90, 30])[group], 3),
            "town": np.array(["甲", "乙", "丙"] if chinese else ["A", "B", "C"])[group],
            "left": (rng.random(120) < 0.3).astype(int),
        }
    )
    return frame.rename(NAMES) if chinese else frame


@pytest.fixture(scope="module")
def found():
    return covey.analyze(table(), outcome="是否流失")


def test_names_are_chinese_without_a_header(tmp_path):
    table().drop(NAMES["id"], NAMES["left"]).write_csv(path := tmp_path / "t.csv", include_header=False)
    names = " ".join(covey.analyze(path, k=3, method="kmeans").profiles.names)
    assert "第1列" in names and not re.search("[a-z]", names)


def test_a_chinese_table_is_answered_in_chinese_long_after(found):
    said = [
        found.headline,
        found.reason,
        repr(found),
        repr(found.outcomes["是否流失"]),
        *found.profiles.names,
    ]
    said += [part for one in found.decisions for part in (one.step, one.text)]
    said += [*found.solutions[4].profiles.names, covey.plots.stability(found).layout.title.text]
    assert found.lang == "zh"
    assert all(map(CHINESE.search, said))
    assert english(" ".join(said)) == []
    assert chosen_language() is None


def test_every_file_is_in_chinese_even_from_another_thread(found, tmp_path):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(found.save, tmp_path).result()
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    figures = " ".join(re.findall(r'"(?:text|hovertext)":(".*?"|\[.*?\])', page.partition("</main>")[0]))
    book = pl.read_excel(tmp_path / "results.xlsx", sheet_id=0, has_header=False, infer_schema_length=0)
    assert english(words(page) + figures + " ".join(sheet.write_csv() for sheet in book.values())) == []
    assert all(term in page for term in ("聚类", "轮廓系数", "离群点", "树状图", 'lang="zh-Hans"'))
    assert all(map(CHINESE.search, book))
    assert json.loads((tmp_path / "summary.json").read_bytes())["headline"] == found.headline


def test_a_saved_model_speaks_as_its_analysis_did(tmp_path):
    model = covey.load(covey.analyze(table(False), k=3, method="kmeans", lang="zh").save(tmp_path))
    assert "漂移" in repr(model.drift(table(False)))
    with pytest.raises(ValueError, match="缺少模型所需的变量“spend”"):
        model.predict(table(False).drop("spend"))


def test_lang_overrides_and_analyses_side_by_side_do_not_mix():
    cases = [(table(), "auto"), (table(), "en"), (table(False), "zh"), (table(False), "auto")]
    with ThreadPoolExecutor(4) as pool, in_language("zh"):
        analyses = list(
            pool.map(lambda case: covey.analyze(case[0], k=3, method="rules", lang=case[1]), cases)
        )
        within = covey.analyze(table(False), k=3, method="kmeans")
        assert not CHINESE.search(repr(within) + within.decisions[0].text)
    for analysis, is_chinese in zip(analyses, [True, False, True, False], strict=True):
        said = [analysis.headline, analysis.decisions[-1].step, *analysis.profiles.names]
        said = [re.sub("|".join([*NAMES.values(), "[甲乙丙]"]), "", text) for text in said]
        assert {bool(CHINESE.search(text.replace("：", "名"))) for text in said} == {is_chinese}


def test_tasks_speak_their_callers_language():
    with in_language("zh"):
        assert set(map_tasks(lambda _: np.ones(10**5).sum() and chosen_language(), range(200), 2)) == {"zh"}
    assert set(map_tasks(lambda _: chosen_language(), range(200), 2)) == {None}


@pytest.mark.parametrize(
    ("columns", "lang"),
    [
        ({"地区": ["北京", "上海", "河北"], "X1": [1.5, 2, 9], "X2": [1.5, 2, 9]}, "zh"),
        ({"ID": ["北京", "上海", "河北"], "GDP": [1.5, 2, 9]}, "zh"),
        ({"province": ["北京", "上海", "河北"], "income": [1.5, 2, 9]}, "en"),
        ({"x": [1.5, 2, 9]}, "en"),
    ],
)
def test_the_language_of_a_table(columns, lang):
    assert covey.analyze(columns, k=2, method="kmeans").lang == lang


def test_errors_are_in_the_tables_language():
    with pytest.raises(ValueError, match="找不到变量 '收人'"):
        covey.analyze(table(), exclude="收人")
    with pytest.raises(ValueError, match="Choose auto, en or zh"):
        covey.analyze(table(), lang="fr")


def test_large_numbers_count_in_ten_thousands():
    with in_language("zh"):
        assert [number(x) for x in (58_138, 31_250_000, 2.5e9)] == ["58,138", "3120万", "25亿"]


def test_the_commands_speak_chinese(tmp_path):
    def run(line):
        command = [sys.executable, "-m", "covey", *line.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, encoding="utf-8")
        return done.stdout + done.stderr

    table().write_csv(tmp_path / "t.csv")
    for line in ("analyze t.csv -k 3 -o out --names 0=常客", "predict out t.csv -o new.csv"):
        assert "常客" in (said := run(line))
        assert english(said) == []
    assert english(run("inspect t.csv")) == []
    assert "No column has moved" in run("predict out t.csv -o new.csv --lang en")
    assert "随机种子" in run("analyze --lang zh --help")


def test_an_edited_workbook_is_defended_in_its_own_language(found, tmp_path):
    (found.save(tmp_path) / "results.xlsx").write_bytes(b"edited")
    with pytest.raises(FileExistsError, match="已被修改"):
        check_folder(tmp_path, [], CSV)
