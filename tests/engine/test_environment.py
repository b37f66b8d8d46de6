"""What the engine takes from the process and the machine."""

import numpy as np
import pytest

import covey
from covey.engine import memory


@pytest.mark.parametrize("name", ["memory.max", "memory/memory.limit_in_bytes"])
def test_the_budget_heeds_either_kind_of_cgroup(tmp_path, monkeypatch, name):
    (tmp_path / "memory").mkdir()
    (tmp_path / name).write_bytes(b"2000000\n")
    monkeypatch.delenv("COVEY_MEMORY_GB", raising=False)
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    assert memory.budget() == 1_000_000


def test_numpys_global_seed_governs_an_estimator_without_one():
    X = np.random.default_rng(0).random((300, 2))

    def centres(seed):
        np.random.seed(seed)  # noqa: NPY002
        return covey.KMeans(9, init="random", n_init=1).fit(X).cluster_centers_

    assert np.array_equal(centres(1), centres(1)) and not np.array_equal(centres(1), centres(2))
