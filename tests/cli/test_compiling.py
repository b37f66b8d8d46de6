import subprocess
import sys

import pytest
from numba.core import event

from covey.cli.compiling import compiling
from covey.engine import threads

SIGNATURES = """
import gc, numba
{}
for one in gc.get_objects():
    if type(one) is numba.core.registry.CPUDispatcher and one.targetoptions.get("nogil"):
        for signature in one.signatures:
            print(one.py_func.__module__, one.py_func.__qualname__, signature)
"""
ANALYSIS = """
import covey, numpy as np
rng = np.random.default_rng(0)
covey.analyze(np.c_[rng.normal(size=(2000, 4)), rng.integers(5, size=2000)]).evidence.sweep
"""


def kernels_used(program):
    run = subprocess.run([sys.executable, "-c", SIGNATURES.format(program)], capture_output=True, check=True)
    return set(run.stdout.splitlines())


def test_only_what_a_default_analysis_needs_is_compiled_ahead():
    ahead = kernels_used("from covey.cli.compiling import compile_ahead; compile_ahead()")
    needed = kernels_used(ANALYSIS)
    assert ahead <= needed
    assert len(ahead) > len(needed) / 3


@pytest.mark.parametrize(
    ("ahead", "cpus", "compiles", "expected"),
    [(True, 2, 3, 1), (True, 2, 0, 0), (True, 1, 3, 0), (False, 2, 3, 0)],
)
def test_one_second_process_at_most_and_it_ends_with_the_command(
    monkeypatch, capsys, ahead, cpus, compiles, expected
):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(threads, "usable_cpus", lambda: cpus)
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1])
    with pytest.raises(KeyboardInterrupt), compiling(ahead):
        for _ in range(compiles):
            event.start_event("numba:compile")
        raise KeyboardInterrupt
    assert [process.returncode is not None for process in started] == [True] * expected
    assert capsys.readouterr().err.count("Compiling") == min(compiles, 1)
