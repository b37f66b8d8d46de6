"""Times, weights and damage in the files of SPSS, Stata and SAS."""

import bz2
import gzip
from datetime import date, datetime, time, timedelta
from functools import partial

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from covey.tables.files.source import load_sheet
from covey.tables.read import load_table
from covey.text import InputError

SAV, DTA, XPT = pyreadstat.write_sav, pyreadstat.write_dta, pyreadstat.write_xport
WRITERS = [
    SAV,
    partial(SAV, compress=True),
    DTA,
    XPT,
    partial(XPT, file_format_version=5),
    pyreadstat.write_por,
]
FRAME = pd.DataFrame({"A": np.arange(50) + 0.5, "B": ["oak", "elm"] * 25})
DAY, MOMENT = date(2024, 7, 1), datetime(2024, 7, 1, 13, 30)
DAYS, SPSS_DAYS = (DAY - date(1960, 1, 1)).days, (DAY - date(1582, 10, 14)).days


@pytest.mark.parametrize(
    ("write", "formats", "number", "expected"),
    [
        (SAV, "DATE11 ADATE10 SDATE10 MOYR8 QYR8 WKYR10", SPSS_DAYS * 86_400, DAY),
        (SAV, "DATETIME20 YMDHMS19", SPSS_DAYS * 86_400 + 48_600, MOMENT),
        (SAV, "TIME8 TIME11.2 DTIME13", 49 * 3600, timedelta(hours=49)),
        (SAV, "TIME8 DTIME13", -60, timedelta(minutes=-1)),
        (SAV, "DTIME13", 60, timedelta(minutes=1)),
        (SAV, "TIME5", 48_600, time(13, 30)),
        (SAV, "F8.2 MONTH3 WKDAY3", 3, 3),
        (DTA, "%td %d %-td %tdnn/dd/CCYY %tdMon_DD,_CCYY %dD_m_Y", DAYS, DAY),
        (DTA, "%tc %tC %tcCCYY-NN-DD_HH:MM %tcHH:MM", (DAYS * 86_400 + 48_600) * 1000, MOMENT),
        (DTA, "%tcHH:MM:SS", 48_600_000, time(13, 30)),
        (DTA, "%tw", 64 * 52 + 26, DAY),
        (DTA, "%tm %tmMon_CCYY", 64 * 12 + 6, DAY),
        (DTA, "%tq", 64 * 4 + 2, DAY),
        (DTA, "%th", 64 * 2 + 1, DAY),
        (DTA, "%ty %9.0g", 2024, 2024),
        (XPT, "DATE9. MONYY7. WORDDATE. YYMMDD10. YYQ6. E8601DA. YEAR4. NLDATE. JULIAN.", DAYS, DAY),
        (XPT, "DATETIME20. E8601DT. DTDATE9. NLDATM.", DAYS * 86_400 + 48_600, MOMENT),
        (XPT, "TIME8. HHMM. MMSS.", 49 * 3600, timedelta(hours=49)),
        (XPT, "BEST12. YEARGRP. DOLLAR8.2", 3, 3),
    ],
)
def test_dates_times_and_durations(tmp_path, write, formats, number, expected):
    formats = {f"v{at}": one for at, one in enumerate(formats.split())}
    frame = pd.DataFrame(dict.fromkeys(formats, (np.nan, float(number))))
    write(frame, tmp_path / "s", variable_format=formats)
    assert load_sheet(tmp_path / "s")[1].frame.rows() == [(one,) * len(formats) for one in (None, expected)]


def test_a_missing_code_is_no_date(tmp_path):
    frame = pd.DataFrame({"d": [SPSS_DAYS * 86_400.0, 99]})
    SAV(frame, tmp_path / "s", variable_format={"d": "DATE11"}, missing_ranges={"d": [99]})
    assert load_table(tmp_path / "s").frame["d"].to_list() == [DAY, None]


def test_labelled_missing_values_are_no_steps_of_a_scale(tmp_path):
    labels = {"q": {1: "Low", 2: "Medium", 3: "High", "a": "Not asked", "b": "Broke off"}}
    frame = pd.DataFrame({"q": [1, 2, 3, "a", "b"] * 6})
    DTA(frame, tmp_path / "s", variable_value_labels=labels, missing_user_values={"q": ["a", "b"]})
    column = load_table(tmp_path / "s").columns["q"]
    assert (column.role, column.levels, column.missing) == ("ordinal", ("Low", "Medium", "High"), 12)


@pytest.mark.parametrize(("width", "slot"), [(3, 3), (9, 4), (255, 34), (600, 78)])
def test_weight_by(tmp_path, width, slot):
    SAV(FRAME.assign(B="x" * width, C=2.0, D=1.0), path := tmp_path / "s")
    assert not any(one.purpose for one in load_sheet(path)[1].declared.values())
    content = path.read_bytes()
    assert content[176 + 32 * (slot - 1) + 24 :].startswith(b"C ")  # the record that the header points to
    path.write_bytes(content[:76] + slot.to_bytes(4, "little") + content[80:])
    assert [one.purpose for one in load_sheet(path)[1].declared.values()] == ["", "", "row_weights", ""]


def test_weight_by_in_a_portable_file(tmp_path):
    pyreadstat.write_por(FRAME, path := tmp_path / "s")
    text = path.read_bytes().replace(b"\r\n", b"").replace(b"42/5C/", b"42/5C/61/A")[:-4]
    path.write_bytes(b"".join(text[at : at + 80] + b"\r\n" for at in range(0, len(text), 80)))
    assert load_sheet(path)[1].declared["A"].purpose == "row_weights"


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress])
def test_a_compressed_file_is_read(load, tmp_path, write, pack):
    write(FRAME, tmp_path / "s")
    assert load(pack((tmp_path / "s").read_bytes())).frame.rows() == list(FRAME.itertuples(index=False))


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("lost", [95, 160, 240, 333])
def test_a_cut_file_is_refused(load, tmp_path, write, lost):
    write(FRAME, tmp_path / "s")
    with pytest.raises(InputError, match="cut short"):
        load((tmp_path / "s").read_bytes()[:-lost])
