import threading
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info, threadpool_limits

import covey
from covey.analysis import candidates
from tests.analysis import examples


def blas_threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


def test_overlapping_analyses_leave_the_threads_as_they_found_them(monkeypatch):
    """The first to start is also the first to end, while the second is still at work."""
    X, solve, seen = examples.blobs()[0], candidates.solve, []
    covey.analyze(X, k=2, method="kmeans")  # loads every BLAS that it needs
    first_in, second_in = threading.Event(), threading.Event()

    def solve_in_turn(source, dataset, search):
        if dataset.options.k == 2:
            first_in.set()
            assert second_in.wait(60)
        else:
            second_in.set()
            first.result()
            seen.append(blas_threads())
        return solve(source, dataset, search)

    monkeypatch.setattr(candidates, "solve", solve_in_turn)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool:
        before = blas_threads()
        first = pool.submit(covey.analyze, X, k=2, method="kmeans")
        assert first_in.wait(60)
        covey.analyze(X, k=3, method="kmeans")
        assert seen == [{1}] and blas_threads() == before
