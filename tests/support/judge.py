"""Holds `compose` against `dsh --dump-config`."""

import re
from functools import cache

from runtimes import wheel

from dshconf.fs.machine import Machine
from dshconf.runtime.discovery import find_runtime


@cache
def js_yaml():
    """The runtime's own parser."""
    return find_runtime(wheel(), Machine.current()).patch_parser


def _rows(dump):
    return js_yaml().read(dump).value if dump.strip() else []  # dsh prints nothing for no rows


def _origins(dump):
    return [line for line in dump.split("\n") if line.startswith("# == ")]


def check_parity(box, profile, *overlays, dsh=None):
    """The same verdict, rows, origin comments and warnings. `dsh` is the command of another installation."""
    options = [word for file in overlays for word in ("--patch", file)]
    before = box.files()
    ours = box.dshconf("compose", profile, *options, "--show-secrets", DSH_TELEMETRY_DISABLED=None)
    assert box.files() == before
    real = box.run([*(dsh or [box.runtime]), "--profile", profile, *options, "--dump-config"])
    assert ours.returncode == (2 if real.returncode else 0), real.stderr + ours.stderr
    if not real.returncode:
        # Unlike ==, repr tells 1 from true, and sees the order of keys.
        rows = [[repr(row) for row in _rows(result.stdout)] for result in (ours, real)]
        assert rows[0] == rows[1]
        assert _origins(ours.stdout) == _origins(real.stdout)
        warned = re.findall(r"(?m)^dsh: (?:\[.*\] patch|skipping).*", real.stderr)
        assert len(re.findall(r"(?m)^warning.*dsh skips", ours.stderr)) == len(warned), real.stderr + ours.stderr
        for name in re.findall(r'(?m)^[^"]*"([\w@/.-]+)"', "\n".join(warned)):
            assert name in ours.stderr
    return ours


def sent_by_a_real_boot(box, model):
    box.dsh("--profile", "headless", "hi", **model.env)
    return model.tools()


def with_rows(answer):
    """The tools of an answer, whatever they are known from."""
    return [{key: value for key, value in tool.items() if key != "source"} for tool in answer["tools"]]


def names(answer):
    return {tool["name"] for tool in answer["tools"]}
