"""An edit keeps the comments in brackets, and says what it leaves behind."""

import os

import pytest

PATCH = """\
- insert:
  - id: notes
    name: ./notes.mjs
    config: {
      tags: [ # first
        a,  # second
        "b # text"],  # after
      size: 1,
      last: [x, # third
        y]
    }
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "edit", ["set config.tags 5", "unset config.tags", "unset config.last", "set config {}", "set config.tags []"]
)
def test_the_comments_in_brackets_stay(box, edit, newline):
    box.write("home/profiles/sdk/notes.mjs", "export function apply() {}")
    file = box.patch("sdk", PATCH.replace("\n", newline).encode())
    command, *words = edit.split()
    box.dshconf(command, "sdk", "notes", *words, status=0)
    text = file.read_bytes().decode()
    assert [text.count(f"# {word}{newline}") for word in ("first", "second", "third", "after")] == [1, 1, 1, 1]
    assert ("# text" in text) == (words[0] == "config.last")
    assert box.dsh("--profile", "sdk", "--dump-config").returncode == 0


def test_an_edit_says_that_another_hard_link_keeps_the_old_text(box):
    file = box.patch("sdk", "[]\n")
    os.link(file, box.cwd / "dotfile.yml")
    assert "other hard links" in box.dshconf("disable", "sdk", "tool-web", "--dry-run", status=0).stderr
    assert "other hard links" in box.dshconf("disable", "sdk", "tool-web", status=0).stderr
    assert "other hard links" not in box.dshconf("enable", "sdk", "tool-web", status=0).stderr
