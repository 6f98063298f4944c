"""The whole output of the commands that matter, in homes that are broken in the ways that users report.

tests/data/transcripts/NAME/ holds a home, and NAME.txt the commands (`$ dshconf ...`) with all that each prints.
After rewording a message or adding a command line, run `DSHCONF_REWRITE=1 pytest -m wording` and read the diff.
"""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from pins import SOURCE
from runtimes import CURRENT

FOLDER = Path(__file__).resolve().parents[1] / "data" / "transcripts"
PROMPT = "$ dshconf "
# This repository keeps no copy of dsh's bundle files, so only the numbers of such lines are compared.
SHIPPED_EXCERPT = re.compile(r"--> @deepseek-ai/.*\n(?:[> ]+\d+ \|.*\n)+")

pytestmark = [
    pytest.mark.wording,
    pytest.mark.skipif(sys.platform != "linux", reason="the tools, the sandbox, paths and quoting are Linux's"),
]


def readable(output):
    """A JSON answer is indented, where that loses nothing."""
    if output.startswith("{") and json.dumps(answer := json.loads(output)) + "\n" == output:
        return json.dumps(answer, indent=1) + "\n"
    return output


def entry(box, line):
    result = box.dshconf(*shlex.split(line.removeprefix(PROMPT)))
    stderr = f"[stderr]\n{result.stderr}" if result.stderr else ""
    text = f"\n{line}\n{readable(result.stdout)}{stderr}[exit {result.returncode}]\n"
    for path, name in ((box.runtime.resolve(), "<runtime>"), (box.root, "<root>"), (SOURCE.parent, "<dshconf>")):
        text = text.replace(str(path), name)
    return SHIPPED_EXCERPT.sub(lambda excerpt: re.sub(r"\|.*", "| <a line of dsh's>", excerpt[0]), text)


@pytest.mark.parametrize("name", sorted(file.stem for file in FOLDER.glob("*.txt")))
def test_the_whole_output(box, name):
    file = FOLDER / f"{name}.txt"
    expected = file.read_bytes().decode()
    heading = expected.partition("\n\n")[0]
    version = re.search(r"(?m)^# runtime: (\S+)", heading)
    box.use(version[1] if version else CURRENT)
    shutil.copytree(FOLDER / name, box.home, dirs_exist_ok=True)
    before = box.files()
    lines = [line for line in expected.split("\n") if line.startswith(PROMPT)]
    actual = f"{heading}\n" + "".join(entry(box, line) for line in lines)
    assert lines and box.files() == before
    if os.environ.get("DSHCONF_REWRITE"):
        file.write_bytes(actual.encode())
    else:
        assert actual == expected
