import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import covey
from covey.engine.jit import frozen

CALLEE = "from covey.engine.jit import lean\n\n@lean\ndef step(x):\n    return x + {}\n"
CALLER = """
from covey.engine.jit import kernel
from covey.callee import step

@kernel
def run(x):
    return step(x)
"""
PROBE = "from covey.caller import run; print(run(1), sum(run.stats.cache_hits.values()))"


def small_copy(folder):
    """The engine alone, with one kernel that calls a step in another file."""
    package = folder / "covey"
    shutil.copytree(
        Path(covey.__file__).parent / "engine", package / "engine", ignore=lambda *_: ["__pycache__"]
    )
    for name, source in (("__init__", ""), ("callee", CALLEE.format(1)), ("caller", CALLER)):
        (package / f"{name}.py").write_text(source, encoding="utf-8")
    return package


def probe(folder, **variables):
    environment = {name: value for name, value in os.environ.items() if "NUMBA_CACHE" not in name} | variables
    command = [sys.executable, "-B", "-c", PROBE]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=True
    ).stdout.split()


def test_the_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    package = small_copy(tmp_path)
    assert probe(tmp_path) == ["2", "0"]
    assert probe(tmp_path) == ["2", "1"]
    (package / "callee.py").write_text(CALLEE.format(5), encoding="utf-8")
    assert probe(tmp_path) == ["6", "0"]


def test_kernels_run_with_nowhere_to_cache(tmp_path):
    blocked = small_copy(tmp_path) / "__pycache__"
    blocked.touch()
    assert probe(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["2", "0"]


def cut_short(content):
    return content[:40]


def zeroed_in_part(content):
    """The machine code comes first, and the file still unpickles."""
    return content[:200] + bytes(500) + content[700:]


@pytest.mark.parametrize(
    ("suffix", "damage"), [("nbi", cut_short), ("nbc", cut_short), ("nbc", zeroed_in_part)]
)
def test_a_damaged_cache_costs_one_compile(tmp_path, suffix, damage):
    package = small_copy(tmp_path)
    probe(tmp_path)
    (file,) = package.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert probe(tmp_path) == ["2", "0"]
    assert probe(tmp_path) == ["2", "1"]


def test_a_cache_file_that_cannot_be_written_costs_a_compile(tmp_path):
    package = small_copy(tmp_path)
    probe(tmp_path)
    (file,) = package.rglob("*.nbi")
    file.unlink()
    file.mkdir()
    assert probe(tmp_path) == ["2", "0"]


def test_frozen_leaves_its_input_writable():
    X = np.zeros((2, 2))
    assert not frozen(X).flags.writeable
    assert X.flags.writeable and np.shares_memory(X, frozen(X))
