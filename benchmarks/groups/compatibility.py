"""scikit-learn's and SciPy's own clustering tests, run from the installed packages with covey in their place.

A test counts if it fails, or if it passes and called covey. So skipped tests, and those that only exercise the
peer's own code, do not. A test that fails on the wording of a message is a failure like any other.
"""

import json
import os
import subprocess
import sys
import sysconfig
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

TARGET = 0.8
CLUSTERING = (
    "k_means",
    "bisect_k_means",
    "mean_shift",
    "dbscan",
    "hdbscan",
    "optics",
    "hierarchical",
    "spectral",
)
SUITES = [
    *(f"sklearn.cluster.tests.test_{name}" for name in CLUSTERING),
    "sklearn.mixture.tests.test_gaussian_mixture",
    "sklearn.mixture.tests.test_mixture",
    *(f"sklearn.metrics.cluster.tests.test_{name}" for name in ("supervised", "unsupervised", "common")),
    "scipy.cluster.tests.test_hierarchy",
]
KINDS = {
    "wording": "Other wording",
    "accepted": "No error or warning",
    "private": "Private names",
    "other": "Other failures",
}


def table(match: str) -> Iterator[str]:
    """The lines of a Markdown table, with a row for each suite whose name contains `match`."""
    yield f"| Tests | Passed | Share | {' | '.join(KINDS.values())} |\n" + "|---" * (3 + len(KINDS)) + "|"
    everything: Counter[str | None] = Counter()
    for suite in SUITES:
        if match in suite:
            counts = Counter(one["kind"] for one in outcomes(suite) if one["called"] or not one["passed"])
            everything += counts
            yield _row(f"`{suite}`", counts)
    missed = everything[None] < TARGET * everything.total()
    yield _row(f"All (target {TARGET:.0%}{' **missed**' * missed})", everything)


def outcomes(suite: str, *options: str) -> list[dict]:
    """Run one module of tests in a process of its own."""
    with TemporaryDirectory() as folder:
        results, settings = Path(folder, "outcomes.jsonl"), Path(folder, "pytest.ini")
        settings.touch()
        command = [sys.executable, "-m", "pytest", "--pyargs", suite, "-p", "benchmarks.substitution", "-q"]
        command += ["-c", str(settings), "--confcutdir", sysconfig.get_path("purelib"), "--tb=line", *options]
        environment = os.environ | {"COVEY_OUTCOMES": str(results)}
        run = subprocess.run(command, cwd=Path(__file__).parents[2], env=environment, capture_output=True)
        if run.returncode not in (0, 1) or not results.exists():
            raise RuntimeError(f"{suite} did not run:\n{(run.stdout + run.stderr).decode(errors='replace')}")
        return [json.loads(line) for line in results.read_text(encoding="utf-8").splitlines()]


def _row(name: str, counts: Counter[str | None]) -> str:
    passed, total = counts[None], counts.total()
    failures = " | ".join(str(counts[kind]) for kind in KINDS)
    return f"| {name} | {passed} of {total} | {passed / max(total, 1):.1%} | {failures} |"
