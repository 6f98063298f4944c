"""What an editor saves in the instant of a write is never lost."""

import sys

import pytest
from editing_rig import demo

OLD, SAVED = b"# mine\n[]\n", b"# saved by the editor\n[]\n"
tells_of_writers = pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not tell who has a file open")
# Runs dshconf, and acts as the editor after dshconf's last look at the file.
EDITOR = """
import os, sys, threading
from pathlib import Path
from dshconf.cli.main import main
from dshconf.fs import displacing, steps
how, system, file = sys.argv.pop(1), sys.argv.pop(1), Path(sys.argv.pop(1))
SAVED = b"# saved by the editor\\n[]\\n"
def save():
    if how == "in place":
        file.write_bytes(SAVED)
    elif how == "by rename":
        file.with_name("saved").write_bytes(SAVED)
        os.replace(file.with_name("saved"), file)
    else:
        stream = file.open("r+b")
        threading.Timer(0.2, lambda: (stream.write(SAVED), stream.close())).start()
def swap(step, *rest, real=steps._swap):
    if step.path == file:
        save()
    real(step, *rest)
steps._swap = swap
if system != "exchanges":
    displacing._exchange_at_once = lambda *_: False
if system == "only renames":
    displacing.link_file = lambda *_: False
main()
"""


def refused(box, how, system, file, *words):
    result = box.run([sys.executable, "-c", EDITOR, how, system, file, *words])
    assert result.returncode == 2 and "changed meanwhile" in result.stderr, result.stderr
    assert file.read_bytes() == SAVED and not list(file.parent.glob(".dshconf-*"))


@pytest.mark.parametrize("system", ["exchanges", "links", "only renames"])
@pytest.mark.parametrize("how", ["in place", "by rename", pytest.param("opened before", marks=tells_of_writers)])
def test_a_save_just_before_the_rename_stays(box, how, system):
    refused(box, how, system, demo(box, OLD), "disable", "p", "plain")
    assert box.json("history", "p")["writes"] == []


def test_a_file_that_is_saved_as_dshconf_makes_or_removes_it_stays(box):
    demo(box, OLD)
    file, words = box.home / "cordis.patch.yml", ("disable", "p", "plain", "--layer", "home")
    refused(box, "in place", "exchanges", file, *words)
    file.unlink()
    box.dshconf(*words, status=0)
    refused(box, "by rename", "exchanges", file, "undo", "p")


def test_the_other_files_of_a_refused_write_are_taken_back(box):
    file, secrets = box.patch("sdk", OLD), box.write("home/.env", "A=1\n")
    words = ("mcp", "add", "sdk", "a", "--env", "API_KEY=Zx81kLq0Pw7Rt5Yv3Nb9", "--", "serve")
    refused(box, "by rename", "exchanges", file, *words)
    assert secrets.read_text() == "A=1\n"
