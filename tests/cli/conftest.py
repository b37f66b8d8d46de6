import shlex
import sys

import pytest

from covey.cli.main import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command in a scratch folder. It gives the error line if any, and else what was printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, fails=False):
        monkeypatch.setattr(sys, "argv", ["covey", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        assert bool(stop.value.code) == fails, stop.value.code
        return stop.value.code or capsys.readouterr().out

    return run
