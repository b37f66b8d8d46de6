"""A server on loopback, in an empty folder."""

import pytest

from tests.app.clients import Served


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (folder := tmp_path / "here").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def served(tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    with Served(temporary) as server:
        yield server
