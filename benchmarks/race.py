"""One row of the benchmark: the same job for covey and its peers, timed side by side."""

import faulthandler
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

STALL_SECONDS = 60


@dataclass
class Race:
    """`agree(ours, theirs)` compares answers: it returns True, False, or a short measured remark."""

    job: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    agree: Callable[[Any, Any], bool | str]
    target: float = 1.0
    warm_up: Callable[[], Any] = lambda: None  # compiles a peer that is too slow to be run twice


def best_time(function: Callable[[], Any], seconds: float = 1.0) -> tuple[float, Any]:
    """The fastest of as many runs as fit in `seconds`, and the answer.

    A first run that takes less than five times as long is always repeated, so that warming up is not timed.
    """
    times: list[float] = []
    while not times or (sum(times[1:]) < seconds and len(times) < 200 and sum(times) < 5 * seconds):
        start = time.perf_counter()
        answer = function()
        times.append(time.perf_counter() - start)
    return min(times), answer


@contextmanager
def watched(name: str) -> Iterator[None]:
    """If this takes longer than `STALL_SECONDS`, name it on stderr and show where every thread is."""

    def report() -> None:
        print(f"Still running after {STALL_SECONDS} s: {name}", file=sys.stderr, flush=True)
        faulthandler.dump_traceback(sys.__stderr__)

    timer = threading.Timer(STALL_SECONDS, report)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


HEADER = "| Job | covey | Peers | Ratio to the fastest | Target | Same answer |\n|---|---|---|---|---|---|"


def run(race: Race, alone: bool = False) -> str:
    """Time a race and return its row of a Markdown table."""
    with watched(f"{race.job} (covey)"):
        race.ours()  # compile
        seconds, answer = best_time(race.ours)
    if alone:
        return f"| {race.job} | {_duration(seconds)} | | | | |"
    with watched(f"{race.job} (warming up the peers)"):
        race.warm_up()
    results = {}
    for name, peer in race.peers.items():
        with watched(f"{race.job} ({name})"):
            results[name] = best_time(peer)
    peers = ", ".join(f"{name} {_duration(taken)}" for name, (taken, _) in results.items())
    ratio = min(taken for taken, _ in results.values()) / seconds
    target = f"{round(race.target, 2):g}x" + (" **missed**" if ratio < race.target else "")
    with watched(f"{race.job} (comparing the answers)"):
        agreement = "; ".join(_agreement(race, answer, results)) or "yes"
    return f"| {race.job} | {_duration(seconds)} | {peers} | {ratio:.{1 + (ratio < 1)}f}x | {target} | {agreement} |"


def _agreement(race: Race, answer: Any, results: dict[str, tuple[float, Any]]) -> Iterator[str]:
    for name, (_, theirs) in results.items():
        verdict = race.agree(answer, theirs)
        if isinstance(verdict, str):
            yield f"{name}: {verdict}" if len(results) > 1 else verdict
        elif not verdict:
            yield f"**differs from {name}**"


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"
