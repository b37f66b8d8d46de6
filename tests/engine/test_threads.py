import io
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import covey
from covey.engine import memory, progress
from covey.engine.threads import map_tasks, thread_count


def inertia(seed):
    X = np.random.default_rng(seed).random((80_000, 2))
    return covey.KMeans(4, random_state=0, n_jobs=2).fit(X).inertia_


def test_two_threads_really_share_the_work():
    both = threading.Barrier(2, timeout=60)
    assert sorted(map_tasks(lambda _: both.wait(), [0, 1], n_jobs=2)) == [0, 1]


def test_nested_work_stays_on_its_thread():
    assert map_tasks(lambda _: thread_count(4), [0, 1], n_jobs=2) == [1, 1]
    assert thread_count(4) == 4


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_an_error_stops_the_tasks_that_have_not_started(error):
    started = []

    def task(number):
        started.append(number)
        if number >= 3:
            raise error

    with pytest.raises(error):
        map_tasks(task, range(1000), n_jobs=2)
    assert len(started) <= 5


@pytest.mark.parametrize("n_jobs", [0, 1.5])
def test_a_senseless_thread_count_is_refused(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        thread_count(n_jobs)


def test_fits_from_several_threads_give_the_serial_result():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(inertia, range(4))) == [inertia(seed) for seed in range(4)]


def one_cpu_thread_count():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    return thread_count()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs fork and CPU affinity")
def test_a_forked_child_has_its_own_threads_and_cpus():
    expected = inertia(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(one_cpu_thread_count).get(120) == 1
        assert pool.apply_async(inertia, [0]).get(120) == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_table_in_a_forked_child_is_an_error_and_not_a_hang():
    covey.read_table({"x": [1, 2]})
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(RuntimeError, match="spawn"):
        pool.apply_async(covey.read_table, [{"x": [1, 2]}]).get(120)


@pytest.mark.parametrize("terminal", [True, False])
def test_long_work_shows_a_bar_only_on_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", -1)
    monkeypatch.setenv("TERM", "xterm")
    map_tasks(abs, range(5), n_jobs=1, label="Counting")
    assert ("Counting" in screen.getvalue()) == terminal


def test_a_job_beyond_the_budget_is_refused_with_a_way_out(monkeypatch):
    monkeypatch.setenv("COVEY_MEMORY_GB", "1")
    memory.require(10**9, "memory.condensed", rows=20_000)
    with pytest.raises(MemoryError, match=r"needs 2 GB.*Use fewer rows"):
        memory.require(2 * 10**9, "memory.condensed", rows=20_000)
