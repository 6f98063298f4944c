"""A throwaway machine in which both dshconf and the real dsh can be run."""

import contextlib
import gc
import io
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from textwrap import dedent
from unittest import mock

import boot_guard
import jsonschema
import pytest
import referencing
from runtimes import CURRENT, wheel
from systems import SYSTEM_VARIABLES

from dshconf.check.rule_ids import RULE_IDS
from dshconf.cli.main import main

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
BASE = "@deepseek-ai/dsh-base"
PATIENCE_SECONDS = 180
_SHOWN_RULE = re.compile(r'(?m)^(?:error|warning|note)\[([\w-]+)\]|^ *"rule": "([\w-]+)",$')


class Sandbox:
    """File names are relative to the root, which holds home/ (dsh's), user/ (HOME) and cwd/."""

    def __init__(self, root, version=CURRENT):
        self.root = Path(root).resolve()
        self.home, self.cwd = self.root / "home", self.root / "cwd"
        for name in ("home", "user", "cwd", "tmp"):
            (self.root / name).mkdir(parents=True, exist_ok=True)
        self.env = {
            **SYSTEM_VARIABLES,
            "LANG": "C.UTF-8",
            "DSHCONF_LANG": "en",
            "HOME": str(self.root / "user"),
            "USERPROFILE": str(self.root / "user"),
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.root / "tmp")),
            "DSH_HOME": str(self.home),
            # dsh's defaults reach public hosts.
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_BASE_URL": "http://127.0.0.1:9",
            "DSHCONF_BROWSER": "off",
            **boot_guard.environment(),
        }
        self.use(version)

    def use(self, version):
        self.runtime = wheel(version)
        self.env["DSHCONF_RUNTIME"] = str(self.runtime)
        return self

    def write(self, name, content):
        """Text is dedented, bytes are kept, and anything else is written as JSON."""
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=2) + "\n"
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return file

    def profile(self, name, bundles, **fields):
        manifest = {"name": name, "version": "1.0.0", **fields, "dsh": {"profile": {"bundles": bundles}}}
        return self.write(f"home/profiles/{name}/package.json", manifest)

    def patch(self, profile, content):
        return self.write(f"home/profiles/{profile}/cordis.patch.yml", content)

    def bundle(self, profile, name, patch, files=(), **fields):
        """Install a bundle in a profile, without listing it. Returns its folder."""
        folder = f"home/profiles/{profile}/node_modules/{name}"
        manifest = {
            "name": name,
            "version": "1.0.0",
            "type": "module",
            "dsh": {"bundle": {"patch": "cordis.patch.yml"}},
        }
        for file, content in {"package.json": manifest | fields, "cordis.patch.yml": patch, **dict(files)}.items():
            self.write(f"{folder}/{file}", content)
        return self.root / folder

    def files(self):
        return {path: path.read_bytes() for path in self.home.rglob("*") if path.is_file()}

    def command(self, *arguments):
        """Not `-m dshconf`, which each suggested command would repeat."""
        return [sys.executable, "-c", "from dshconf.cli.main import program; program()", *map(str, arguments)]

    def _environment(self, changes):
        return {name: value for name, value in (self.env | changes).items() if value is not None}

    def run(self, command, input="", timeout=PATIENCE_SECONDS, **env):
        """A variable given as None is unset."""
        return subprocess.run(
            [str(word) for word in command],
            env=self._environment(env),
            cwd=self.cwd,
            input=input,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )

    def dsh(self, *arguments, **options):
        return self.run([self.runtime, *arguments], **options)

    def dshconf(self, *arguments, status=None, process=False, **options):
        """Run a command inside this process, or with `process=True` in one of its own.

        A launch that may start dsh always gets its own, since dsh takes over its streams and signals.
        """
        words = [str(word) for word in arguments]
        if process or (words[:1] == ["launch"] and "--dry-run" not in words):
            result = self.run(self.command(*words), **options)
        else:
            result = self._run_here(words, **options)
        assert "Traceback" not in result.stderr, result.stderr
        shown = {name for names in _SHOWN_RULE.findall(result.stdout + result.stderr) for name in names if name}
        assert process or shown <= RULE_IDS, f"add {shown - RULE_IDS} to dshconf/check/rule_ids.py"
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def _run_here(self, words, input="", **env):
        of_a_process = [name for name in env if name.startswith(("timeout", "PYTHON", "LANG", "LC_", "DSHCONF_LANG"))]
        assert not of_a_process, f"{of_a_process} would have no effect without process=True"
        stdin, stdout, stderr = (io.TextIOWrapper(io.BytesIO(data), "utf-8") for data in (input.encode(), b"", b""))
        status, thresholds = 0, gc.get_threshold()
        with (
            mock.patch.dict(os.environ, self._environment(env), clear=True),
            mock.patch.multiple(sys, argv=["dshconf", *words], stdin=stdin, stdout=stdout, stderr=stderr),
            mock.patch.object(sys, "excepthook", sys.excepthook),  # typer sets its own
            mock.patch.object(tempfile, "tempdir", None),  # it remembers the first TMPDIR
            mock.patch.object(gc, "freeze", lambda: None),  # the garbage of every run would stay for good
            contextlib.chdir(self.cwd),
            _deadline(PATIENCE_SECONDS),
        ):
            try:
                main()
            except SystemExit as ending:
                status = ending.code or 0
                if status == 130:  # the command took a Ctrl-C that was meant for pytest
                    raise KeyboardInterrupt from None
            finally:
                gc.set_threshold(*thresholds)
        return subprocess.CompletedProcess(["dshconf", *words], status, _written(stdout), _written(stderr))

    def json(self, command, *arguments, **options):
        """A command's JSON answer, checked against its schema."""
        result = self.dshconf(command, "--format", "json", *arguments, **options)
        assert result.stdout, result.stderr
        answer = json.loads(result.stdout)
        validator("preview-on" if command == "preview" and "--on" in arguments else command).validate(answer)
        return answer


@cache
def validator(name):
    """The validator of a file in schemas/, which may refer to its neighbours."""

    def read(uri):
        text = (ROOT / "schemas" / uri.rpartition("/")[2]).read_text(encoding="utf-8")
        return referencing.Resource.from_contents(json.loads(text))

    schema = read(f"{name}.schema.json").contents
    kind = jsonschema.validators.validator_for(schema)
    kind.check_schema(schema)
    return kind(schema, registry=referencing.Registry(retrieve=read))


def _written(stream):
    """What a parent would have read from this stream, had it been a pipe."""
    stream.seek(0)
    stream.reconfigure(errors="replace")
    return stream.read()


@contextlib.contextmanager
def _deadline(seconds):
    """Fail a run that hangs, on the systems that have alarms."""
    if not hasattr(signal, "alarm"):
        yield
        return
    previous = signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"the command took more than {seconds} s"))
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)
