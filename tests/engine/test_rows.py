"""The block runner on threads."""

import numpy as np
import pytest

from covey.engine.rows import LocalRows

X = np.random.default_rng(0).random((50_001, 40))


@pytest.mark.parametrize("n_jobs", [1, 2, 8])
def test_blocks_cover_the_rows_and_merge_in_order(n_jobs):
    rows = LocalRows(X, np.ones(len(X)), n_jobs)
    assert len(rows.blocks) > 8
    positions = rows.reduce(lambda block: list(range(block.start, block.start + len(block.X))))
    assert positions == list(range(len(X)))
    assert np.array_equal(rows.apply(lambda block, column: block.X[:, column], 3), X[:, 3])


def test_an_error_in_one_block_is_raised():
    with pytest.raises(ZeroDivisionError):
        LocalRows(X, np.ones(len(X)), 2).reduce(lambda block: 1 / block.start)
