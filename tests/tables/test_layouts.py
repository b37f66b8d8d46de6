"""Headers of several rows, blocks of metadata, triangles of distances and samples in columns."""

import numpy as np
import polars as pl
import pytest

import covey
from covey.tables.read import load_table
from covey.tables.schema.policy import choose_variables

VALUES = np.random.default_rng(0).integers(100, 999, (12, 5))
BODY = "".join(
    f"{name}," + ",".join(map(str, row)) + "\n"
    for name, row in zip("甲乙丙丁戊己庚辛壬癸子丑", VALUES, strict=True)
)


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return tmp_path / "t.csv"

    return save


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (
            "2-3 产量,,,,,\n,单位：吨,,,,\n地  区,产  量,,,,平均\n"
            ",苹果,,梨,,面积\n,早熟,晚熟,早熟,晚熟,\n,,(晚=100),,,(亩)\n",
            [
                "地区",
                "产量 苹果 早熟",
                "产量 苹果 晚熟 (晚=100)",
                "产量 梨 早熟",
                "产量 梨 晚熟",
                "平均 面积 (亩)",
            ],
        ),
        (
            ",产量,,,,面积\n,苹果,,梨,,\n地区,2022,2023,2022,2023,\n",
            ["地区", "产量 苹果 2022", "产量 苹果 2023", "产量 梨 2022", "产量 梨 2023", "面积"],
        ),
        (
            "Area,People,,,,Homes\n,Town,,Country,,\n,Men,Women,Men,Women,\n",
            [
                "Area",
                "People Town Men",
                "People Town Women",
                "People Country Men",
                "People Country Women",
                "Homes",
            ],
        ),
    ],
)
def test_a_header_of_three_or_four_rows(saved, header, names):
    frame = covey.read_table(saved(header + BODY))
    assert frame.columns == names and np.array_equal(frame[:, 1:].to_numpy(), VALUES)


@pytest.mark.parametrize("ids", [True, False])
def test_qualtrics(saved, ids):
    head = "StartDate,ResponseId,Q1,Q2\nStart Date,Response ID,Do you cook?,Your drink\n"
    head += ids * (",".join(f'"{{""ImportId"":""{name}""}}"' for name in "abcd") + "\n")
    table = load_table(saved(head + "".join(f"2024-01-{at + 1:02},R_{at},Yes,Tea\n" for at in range(9))))
    assert table.frame.shape == (9, 4)
    assert [(name, one.label) for name, one in table.columns.items()][1:3] == [
        ("ResponseId", ""),
        ("Q1", "Do you cook?"),
    ]


def test_surveymonkey(saved):
    head = "Drink?,,Fruit?,,Age?\nResponse,Other,Fig,Plum,Response\n"
    frame = covey.read_table(saved(head + "Tea,,Fig,,18-29\nJuice,mead,,Plum,30-44\nTea,,,,45-59\n"))
    assert (
        frame.columns == ["Drink?", "Drink? - Other", "Fruit? - Fig", "Fruit? - Plum", "Age?"]
        and len(frame) == 3
    )


def reasons(table):
    return {name: one.left_out for name, one in choose_variables(table).columns.items() if one.left_out}


@pytest.mark.parametrize(("uses", "left_out"), [("\t\tclass\n", {"kind": "class"}), ("\t\t\n", {})])
def test_orange(saved, uses, left_out):
    rows = "".join(f"{at}.5\t{at % 3}\t{'ab'[at % 2]}\n" for at in range(24))
    table = load_table(saved("x\tlegs\tkind\nc\td\ta b\n" + uses + rows))
    assert table.n_rows == 24 and table.columns["legs"].role == "nominal"
    assert reasons(table) == left_out


def test_orange_with_prefixes(saved):
    rows = "".join(f"{at}.5,{at % 3},{at * 7 % 11},{at % 4},{at % 5}.1\n" for at in range(24))
    path = saved("C#x,D#legs,y,cD#kind,i#spare\n" + rows)
    table = load_table(path)
    assert list(table.columns) == ["x", "legs", "y", "kind", "spare"]
    assert table.n_rows == 24 and table.columns["legs"].role == "nominal"
    assert reasons(table) == {"kind": "class", "spare": "declared"}
    assert len(covey.analyze(path, k=2, method="kmeans").model.predict(path)) == 24


@pytest.mark.parametrize("header", ["C#,Java,Go", "C#Developer,Java,Go", "C#4,D#4,F#4", "S#,c# years,age"])
def test_other_hashes_are_part_of_a_name(saved, header):
    assert covey.read_table(saved(header + "\n1,2,3\n4,6,5\n9,8,7\n")).columns == header.split(",")


def test_letters_that_are_data_are_not_types(saved):
    assert len(covey.read_table(saved("cap,stem\nc,d\ns,c\nd,d\nc,s\n"))) == 4


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("width", [3, 6])
@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("Instrument,X200\nOperator,Lee\nDate,2024-01-31\nRuns,12\n\n", "\nRows,12\nChecked by,Kim\n"),
        ("[Header]\nVersion,4\nSite,North,East\n[Data]\n", "[End]\n"),
        ("-BEGIN HEADER-\n" + "".join(f"Setting {at}: on\n" for at in range(60)) + "-END HEADER-\n", ""),
        ("".join(f"setting_{at},{at}\n" for at in range(40)) + "\n", ""),
    ],
)
def test_blocks_of_metadata(saved, above, below, width, padded):
    rows = [line.split(",")[:width] for line in ["name,a,b,c,d,e", *BODY.split()]]
    lines = [*above.splitlines(), *map(",".join, rows), *below.splitlines()]
    frame = covey.read_table(
        saved("".join(line + "," * (width - 1 - line.count(",")) * padded + "\n" for line in lines))
    )
    assert frame.columns == rows[0] and np.array_equal(frame[:, 1:].to_numpy(), VALUES[:, : width - 1])


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("count", [12, 400])
@pytest.mark.parametrize("width", [2, 5])
@pytest.mark.parametrize("mark", [": ", "=", " = ", "\t", ",", ":,"])
def test_a_table_under_a_block_of_settings(load, mark, width, count, separator):
    settings = [f"Setting{at}{mark}{('fast', 12, 'North hall')[at % 3]}" for at in range(count)]
    rows = [separator.join(map(str, row[:width])) for row in ["abcde", *VALUES]]
    frame = load("\n".join(["[Setup]", *settings, *rows])).frame
    assert frame.columns == list("abcde"[:width]) and np.array_equal(frame.to_numpy(), VALUES[:, :width])


@pytest.mark.parametrize("blank", ["", ",,"])
@pytest.mark.parametrize(
    "above",
    ["Gain,3,mm", "Gain,3,mm\nOffset,0.5,V", "Operator,Lee,lab\nRuns,12\nGain,3,mm", "Rig 4\nGain,3,mm"],
)
@pytest.mark.parametrize("first", [0, 1])
def test_settings_of_three_cells_above_a_table_of_three(load, above, blank, first):
    rows = [line.split(",")[first : first + 3] for line in ["name,a,b,c", *BODY.split()]]
    table = load("\n".join([above, blank, *map(",".join, rows)]))
    assert table.frame.columns == rows[0] and table.n_rows == 12
    assert "doubt.above" in [one.code for one in table.decisions]


@pytest.mark.parametrize("middle", ["\n", "\nname,a,b\n"])
def test_rows_before_a_blank_line_are_no_settings(load, middle):
    rows = [",".join(line.split(",")[:3]) + "\n" for line in BODY.split()]
    assert load("name,a,b\n" + "".join(rows[:2]) + middle + "".join(rows[2:])).frame.shape == (12, 3)


POINTS = np.array([0, 1, 2.5, 20, 21, 23.5, 24])
DISTANCES = np.abs(POINTS - POINTS[:, None])


@pytest.mark.parametrize("names", ["", "side", "both"])
@pytest.mark.parametrize("diagonal", [True, False])
@pytest.mark.parametrize("shape", ["lower", "ragged", "upper"])
def test_one_triangle_of_distances(saved, shape, diagonal, names):
    kept = np.tri(7, k=diagonal - 1, dtype=bool)
    cells = np.where(kept.T if shape == "upper" else kept, DISTANCES.astype(str), "").tolist()
    rows = [[name] * bool(names) + row for name, row in zip("ABCDEFG", cells, strict=True)]
    lines = [",".join(row) for row in [["", *"ABCDEFG"]] * (names == "both") + rows]
    path = saved("".join((line.rstrip(",") if shape == "ragged" else line) + "\n" for line in lines))
    frame = covey.read_table(path)
    assert np.array_equal(frame[:, -7:].to_numpy(), DISTANCES)
    assert load_table(path).is_triangle and load_table(frame).is_triangle
    assert frame.columns[1:] == list("ABCDEFG") if names else frame.width == 7


def test_a_triangle_as_phylip_writes_it(saved):
    rows = (" ".join([name, *map(str, DISTANCES[at, :at])]) for at, name in enumerate("ABCDEFG"))
    assert np.array_equal(covey.read_table(saved("\n".join(["7", *rows])))[:, 1:].to_numpy(), DISTANCES)


def test_a_triangle_is_clustered_as_distances(saved):
    path = saved("".join(",".join(map(str, row[: at + 1])) + "\n" for at, row in enumerate(DISTANCES)))
    for table, options in [(path, {}), (np.tril(DISTANCES), {"metric": "precomputed"})]:
        found = covey.analyze(table, k=2, method="average", **options)
        assert found.labels.tolist() == [1, 1, 1, 0, 0, 0, 0] and found.options.metric == "precomputed"


MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun"]
COHORTS = np.triu(np.round(900 * 0.4 ** (np.arange(6) - np.arange(6)[:, None])))


def triangle(values, across, down):
    rows = [[*down[at : at + 1], *(str(one or "") for one in row)] for at, row in enumerate(values)]
    return "".join(",".join(row) + "\n" for row in [["cohort", *across]] * bool(across) + rows)


@pytest.mark.parametrize("values", [COHORTS, COHORTS.T, COHORTS[:, ::-1]], ids=["upper", "lower", "run-off"])
@pytest.mark.parametrize(
    ("across", "down"),
    [
        (MONTHS, [f"joined {month}" for month in MONTHS]),
        (MONTHS, MONTHS),
        ([*MONTHS[1:], "Jul"], MONTHS),
        ([f"year {at}" for at in range(6)], [str(2015 + at) for at in range(6)]),
    ],
)
def test_cohorts_are_not_distances(load, values, across, down):
    table = load(triangle(values, across, down))
    assert np.array_equal(table.frame[:, 1:].fill_null(0).to_numpy(), values)
    assert not table.is_triangle and not any(one.code.endswith(".triangle") for one in table.decisions)


PERIODS = {
    "dates": [f"2024-{at + 1:02}" for at in range(12)],
    "months": [*MONTHS, "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
    "years": [str(2010 + at) for at in range(12)],
    "weeks": [f"Week {at + 1}" for at in range(12)],
    "Chinese": [f"{at + 1}月" for at in range(12)],
}


@pytest.mark.parametrize("corner", ["cohort", ""])
@pytest.mark.parametrize("rate", [0.8, 1.3])
@pytest.mark.parametrize(("n_rows", "width"), [(4, 4), (10, 10), (12, 6)])
@pytest.mark.parametrize("periods", PERIODS)
def test_cohorts_by_their_age(load, periods, n_rows, width, rate, corner):
    row, age = np.indices((n_rows, width))
    values = np.where(row + age < n_rows, np.round(200 * rate**age) + row, 0).astype(int)
    text = triangle(values, names := [*map(str, range(width))], PERIODS[periods])
    frame = load(text.replace("cohort", corner)).frame
    assert frame.columns[1:] == names and np.array_equal(frame[:, 1:].fill_null(0).to_numpy(), values)


@pytest.mark.parametrize("periods", PERIODS)
def test_a_triangle_of_periods_is_mirrored_only_if_asked(saved, periods):
    names = PERIODS[periods][:7]
    cells = np.where(np.tri(7, dtype=bool).T, DISTANCES.astype(str), "")
    path = saved(triangle(cells.tolist(), names, names))
    assert covey.read_table(path).null_count().sum_horizontal().item() == 21
    found = covey.analyze(path, k=2, method="average", metric="precomputed", types={"cohort": "id"})
    assert np.array_equal(found.table.frame[:, 1:].to_numpy(), DISTANCES)


@pytest.mark.parametrize(("across", "down"), [([], []), ([], MONTHS), ([*MONTHS[1:], "Jul"], MONTHS)])
def test_any_triangle_is_distances_if_the_user_says_so(saved, across, down):
    path = saved(triangle(COHORTS, across, down))
    table = load_table(path)
    assert table.n_rows == 6 and ("doubt.not_mirrored" in [one.code for one in table.decisions]) != bool(
        across
    )
    found = covey.analyze(path, k=2, method="average", metric="precomputed")
    square = np.pad(COHORTS, ((0, 1), (1, 0)))
    assert np.array_equal(found.table.frame[:, -7:].to_numpy(), square + square.T)


def test_a_triangle_as_r_prints_it(load):
    table = load(triangle(np.tril(DISTANCES)[1:, :-1], list("ABCDEF"), list("BCDEFG")))
    assert table.frame.columns[1:] == list("ABCDEFG") and np.array_equal(table.frame[:, 1:], DISTANCES)
    assert [one.code for one in table.decisions if one.is_notice] == ["changed.triangle"]


def test_samples_in_columns(saved, tmp_path):
    rows = pl.DataFrame(
        {"sample": list("pqrstu"), "sex": list("mfmfmf"), "g1": POINTS[:6], "g2": VALUES[:6, 0]}
    )
    columns = (
        rows.cast(pl.String)
        .drop("sample")
        .transpose(include_header=True, header_name="sample", column_names=list("pqrstu"))
    )
    columns.write_excel(tmp_path / "t.xlsx")
    for source in (saved("My samples\n" + columns.write_csv()), tmp_path / "t.xlsx", columns):
        assert covey.read_table(source, transpose=True).equals(rows)
    assert np.array_equal(covey.read_table(VALUES / 7, transpose=True).to_numpy(), VALUES.T / 7)
    found = covey.analyze(columns, transpose=True, k=2, method="kmeans")
    assert len(found.labels) == 6 and np.array_equal(found.predict(columns), found.labels)
    found.save(tmp_path / "out")
    model = covey.load(tmp_path / "out")
    assert np.array_equal(model.predict(tmp_path / "t.xlsx"), found.labels)
    assert np.array_equal(model.predict(rows, transpose=False), found.labels)


def test_a_nations_figures_per_head_are_no_province(saved):
    provinces = "".join(f"{name}省,{100 * at},{7 * at}\n" for at, name in enumerate("甲乙丙丁戊己", 1))
    with pytest.warns(UserWarning, match="全"):
        table = covey.read_table(saved("地区,人均收入,人均支出\n全  国,430,31\n" + provinces))
    assert table["人均收入"].to_list() == [100, 200, 300, 400, 500, 600]
