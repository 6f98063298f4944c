"""The whole output of every command, mostly in homes that are broken in the ways that users report.

tests/data/transcripts/NAME.txt holds a heading, and the commands (`$ dshconf ...`) with all that each prints.
NAME/ holds the home. These lines of the heading change how it is run:

    # runtime: VERSION    on this wheel
    # home: rich          in the home and with the files of `released_runs.prepare`, instead of NAME/
    # writes              the commands may change the home
    # boots               dsh is started, and stderr is left out, since its notices depend on the system

After rewording a message or adding a command line, run this and read the diff:

    DSHCONF_REWRITE=1 pytest tests/released/test_transcripts.py
"""

import json
import os
import re
import shutil
import sys

import pytest
from pins import PROMPT, SOURCE, TRANSCRIPTS
from released_runs import last_command, prepare

# This repository keeps no copy of dsh's bundle files, so only the numbers of such lines are compared.
SHIPPED_EXCERPT = re.compile(r"--> @deepseek-ai/.*\n(?:[> ]+\d+ \|.*\n)+")
# What differs between runs or machines, and what stands for it.
VARYING = {
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\dZ?)?": "<time>",
    r"\b[0-9a-f]{12}\b": "<checkpoint>",
    r"Linux \S+ \S+, Python [\w.]+": "<system>",
    r"\(wheel, [0-9a-f]+\)": "(wheel, <build>)",
    r"dshconf \d\S* on": "dshconf <version> on",
    r"in \d+ trials": "in <some> trials",
}

pytestmark = [
    pytest.mark.wording,
    pytest.mark.skipif(sys.platform != "linux", reason="the tools, the sandbox, paths and quoting are Linux's"),
]


def readable(output):
    """A JSON answer is indented, where that loses nothing."""
    if output.startswith("{") and json.dumps(answer := json.loads(output)) + "\n" == output:
        return json.dumps(answer, indent=1) + "\n"
    return output


def entry(box, line, *, boots):
    result = box.dshconf(*last_command(box, line.removeprefix(PROMPT)))
    text = readable(result.stdout)
    if result.stderr and not boots:
        text += f"[stderr]\n{result.stderr}"
    for path, name in ((box.runtime.resolve(), "<runtime>"), (box.root, "<root>"), (SOURCE.parent, "<dshconf>")):
        text = text.replace(str(path), name)
    for pattern, name in VARYING.items():
        text = re.sub(pattern, name, text)
    text = SHIPPED_EXCERPT.sub(lambda excerpt: re.sub(r"\|.*", "| <a line of dsh's>", excerpt[0]), text)
    return f"\n{line}\n{text}[exit {result.returncode}]\n"


def heading_of(file):
    return file.read_text(encoding="utf-8").partition("\n\n")[0].splitlines()


def cases():
    for file in sorted(TRANSCRIPTS.glob("*.txt")):
        marks = [pytest.mark.boot] if "# boots" in heading_of(file) else []
        yield pytest.param(file, id=file.stem, marks=marks)


@pytest.mark.sample(3)
@pytest.mark.parametrize("file", list(cases()))
def test_the_whole_output(box, file):
    expected, heading = file.read_bytes().decode(), heading_of(file)
    for line in heading:
        if line.startswith("# runtime: "):
            box.use(line.removeprefix("# runtime: "))
    if "# home: rich" in heading:
        prepare(box)
    else:
        shutil.copytree(file.with_suffix(""), box.home, dirs_exist_ok=True)
    before = box.files()
    lines = [line for line in expected.split("\n") if line.startswith(PROMPT)]
    assert lines
    actual = "\n".join(heading) + "\n"
    for line in lines:
        actual += entry(box, line, boots="# boots" in heading)
    assert "# writes" in heading or box.files() == before
    if os.environ.get("DSHCONF_REWRITE"):
        file.write_bytes(actual.encode())
    else:
        assert actual == expected, "if this is intended, run again with DSHCONF_REWRITE=1 and read the diff"
