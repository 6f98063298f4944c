"""The command line, run inside the test's own process, for tests that need hundreds of runs."""

import os
from functools import cache

import pytest
from typer.testing import CliRunner

from dshconf.cli import run
from dshconf.cli.app import build_app


@cache
def _command(name):
    return build_app(name)


@pytest.fixture
def cli(box, monkeypatch):
    """Runs one command in the box. An exception that would be a traceback passes through."""
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(box.cwd)
    runtime = run.Run().found_runtime
    monkeypatch.setattr(run, "find_runtime", lambda *_: runtime)  # opening the executable is most of a short run

    def invoke(*words):
        return CliRunner().invoke(_command(words[0]), [str(word) for word in words], catch_exceptions=False)

    return invoke
