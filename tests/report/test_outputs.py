import io
import sys

import numpy as np
import polars as pl
import pytest

from covey.analysis.model import Labelled
from covey.report.labelled import write_labelled
from covey.report.outputs import CSV, check_folder
from covey.tables.read import load_table


def test_signed_numbers_stay_and_what_would_run_becomes_text():
    numbers, formulas = ["-1.5e3", "+1 200,50 €", "-$3", "-.5%", "-"], ["-e1", "+E12", "+1 555 0100", "=1"]
    table = load_table({"cell": numbers + formulas}, types={"cell": "text"})
    zeros = np.zeros(table.n_rows, int)
    write_labelled(file := io.BytesIO(), table, Labelled(zeros, zeros * 1.0, zeros > 0, None), ["all"])
    assert pl.read_csv(file.getvalue())["cell"].to_list() == numbers + ["'" + cell for cell in formulas]


@pytest.mark.skipif(sys.platform == "win32", reason="Links need privileges there.")
def test_a_dangling_link_is_not_replaced(tmp_path):
    (tmp_path / "report.html").symlink_to(tmp_path / "gone")
    with pytest.raises(FileExistsError, match="not written by covey"):
        check_folder(tmp_path, [], CSV)
