"""Real headless browsers, which CI must have."""

import os
import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def launched(name):
    """The system's "chromium" or "firefox"."""
    path = shutil.which(name) or shutil.which(f"{name}-esr")
    if path is None and not os.environ.get("CI"):
        pytest.skip(f"There is no {name} on PATH.")
    assert path, f"CI must install {name}."
    from playwright.sync_api import sync_playwright

    stock = {"channel": "moz-firefox"} if name == "firefox" else {}
    with (
        sync_playwright() as playwright,
        getattr(playwright, name).launch(executable_path=path, **stock) as browser,
    ):
        yield browser
