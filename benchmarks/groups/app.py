"""How long each step of `covey app` takes to show in Chromium, on the table $TABLE or else on simulated ones."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks import data

ROUNDS, REVIEW_SECONDS, LOOK_SECONDS = 3, 20, 2
# The seconds from a click until the answer has been painted, and the longest that the server kept the page waiting.
_TIMED = """async (selector) => {
    const start = performance.now(), button = document.querySelector(selector);
    const frame = () => new Promise(requestAnimationFrame);
    let longest = 0, isOver = false;
    (async () => {
        while (!isOver) {
            const asked = performance.now();
            await fetch("progress");
            longest = Math.max(longest, performance.now() - asked);
            await new Promise((resume) => setTimeout(resume, 200));
        }
    })();
    button.click();
    do await frame(); while (document.getElementById("app").ariaBusy === "true");
    await new Promise((resume) => setTimeout(resume));
    isOver = true;
    if (document.querySelector(".error")) throw new Error(document.querySelector(".error").textContent);
    return [(performance.now() - start) / 1000, longest / 1000];
}"""
STEPS = {
    "Run": "#run",
    "Another k": "#choose [name=k]:not([aria-pressed=true]):nth-of-type(n + 3)",
    "Split": "#split-0 + form button",
    "Merge": "#merge-1 + form button",
    "Rename": "#rename-0 + form button",
    "Undo": "#undo",
}


@contextmanager
def opened(table, **environment):
    """The page of a new server, once the user has had time to review the columns."""
    from playwright.sync_api import sync_playwright

    command = [sys.executable, "-m", "covey", "app", str(table), "--no-browser"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=subprocess.PIPE) as server,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        try:
            page = browser.new_page()
            page.goto(re.search(r"http\S+", server.stdout.readline().decode())[0])
            time.sleep(REVIEW_SECONDS)
            yield page
        finally:
            server.kill()


def one_round(table):
    with opened(table) as page:
        for selector in STEPS.values():
            yield page.evaluate(_TIMED, selector)
            time.sleep(LOOK_SECONDS)


def table(match: str) -> Iterator[str]:
    yield (
        f"| Table | {' | '.join(STEPS)} | Longest wait for the server | First run ever |\n"
        + "|---" * (len(STEPS) + 3)
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        files = {Path(given).name: Path(given).resolve()} if (given := os.environ.get("TABLE")) else {}
        for n in () if given else (10_000, 1_000_000):
            files[f"{n:,} x 16"] = file = Path(folder, f"{n}.csv")
            pl.DataFrame(data.groups(n, 16, 5)).write_csv(file, float_precision=4)
        for name, file in files.items():
            if match in name:
                rounds = [list(one_round(file)) for _ in range(ROUNDS)]
                seconds = [median(time for time, _ in step) for step in zip(*rounds, strict=True)]
                seconds.append(max(wait for steps in rounds for _, wait in steps))
                with opened(file, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)) as page:
                    seconds.append(page.evaluate(_TIMED, "#run")[0])
                yield f"| {name} | " + " | ".join(f"{one:.2f} s" for one in seconds) + " |"
