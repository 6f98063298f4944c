"""A suggested command starts dshconf as the user did. tests/cli/test_npm.py has the ways of npm."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from systems import needs_sh

from dshconf.fs.own_command import absolute_command

SCRIPTS = Path(sysconfig.get_path("scripts"))
ON_PATH = f"{SCRIPTS}{os.pathsep}{os.defpath}"


@needs_sh
@pytest.mark.sample(1)
@pytest.mark.parametrize(
    ("typed", "path"),
    [
        ("dshconf", ON_PATH),
        ("python -m dshconf", ON_PATH),
        (f"{sys.executable} -m dshconf", os.defpath),
        ("'./my tools/dshconf'", os.defpath),
    ],
    ids=["on PATH", "module", "module in a venv", "relative"],
)
def test_the_suggested_command_starts_as_the_typed_one_and_works(box, typed, path):
    (box.cwd / "my tools").symlink_to(SCRIPTS)
    box.patch("sdk", "- {id: tool-web, disabled: true}\n")
    said = box.run(["/bin/sh", "-c", f"{typed} why sdk web_fetch"], PATH=path).stdout
    suggested = re.search(rf"(?m)(?:`|: |  )({re.escape(typed)} enable [^`\n]*)", said)
    assert suggested, said
    assert box.run(["/bin/sh", "-c", suggested[1]], PATH=path).returncode == 0
    box.dshconf("why", "sdk", "web_fetch", status=0)


@needs_sh
def test_a_full_path_is_repeated_at_a_terminal_and_not_for_a_script(box):
    box.patch("sdk", "- {id: tool-web, disabled: true}\n")
    command = [SCRIPTS / "dshconf", "why", "sdk", "web_fetch"]
    assert "`dshconf enable sdk tool-web`" in box.run(command, PATH=os.defpath).stdout
    assert f"`{command[0]} enable sdk tool-web`" in box.run(command, PATH=os.defpath, MSYSTEM="MINGW64").stdout
    outer, inner = os.openpty()
    with open(outer), open(inner) as terminal:
        env = box.env | {"PATH": os.defpath}
        said = subprocess.run(command, stdin=terminal, env=env, cwd=box.cwd, capture_output=True, text=True).stdout
    assert f"`{command[0]} enable sdk tool-web`" in said


def test_published_text_holds_no_path_of_the_installation(box):
    said = box.run([SCRIPTS / "dshconf", "audit", "sdk", "--format", "sarif"]).stdout
    assert "dshconf disable sdk" in said and "/dshconf disable" not in said and ".exe" not in said


def test_the_absolute_command_ignores_a_package_in_the_working_directory(box):
    box.write("cwd/dshconf/__init__.py", "raise SystemExit('the wrong one')")
    assert box.run([*absolute_command(), "--version"], PATH="").stdout.startswith("dshconf ")
