"""The history follows its home, stores equal files once, and reads only what it needs."""

import json
import shutil
import time

import pytest
from editing_rig import demo, selection
from sandbox import DATA
from systems import needs_links, needs_modes

from dshconf.editing.store import history
from dshconf.editing.store.history import History

OLD, NEW = b"# mine\n[]\n", b"# mine\n- id: plain\n  disabled: true\n"
PATCH = "profiles/p/cordis.patch.yml"


def edited(box):
    demo(box, OLD)
    box.dshconf("disable", "p", "plain", status=0)


def as_format_1(box, spelt, real):
    """Replace the history by the record that the first releases wrote."""
    folder = History.of(selection(box)).folder
    shutil.rmtree(folder)
    record = json.loads((DATA / "history-1.json").read_text()) | {"home": str(real)}
    record["files"][0]["path"] = str(spelt / PATCH)
    box.write(folder / "000001.json", json.dumps(record))


def relink(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target, target_is_directory=True)


@needs_links
@pytest.mark.parametrize("version", [1, 2])
def test_a_home_that_is_moved_behind_a_link_keeps_its_history(box, version):
    edited(box)
    if version == 1:
        as_format_1(box, box.home, box.home)
    relink(box.home, box.home.rename(box.root / "A"))
    box.dshconf("undo", "p", status=0)
    assert (box.root / "A" / PATCH).read_bytes() == OLD
    relink(box.home, (box.root / "A").rename(box.root / "C"))
    box.dshconf("undo", "p", "2", status=0)
    assert (box.root / "C" / PATCH).read_bytes() == NEW


@needs_links
@pytest.mark.parametrize("version", [1, 2])
def test_undo_never_writes_to_another_home(box, version):
    a, b = box.root / "A", box.root / "B"
    demo(box, OLD)
    relink(box.home, box.home.rename(a))
    box.dshconf("disable", "p", "plain", status=0)
    if version == 1:
        as_format_1(box, box.home, a)
    relink(box.home, shutil.copytree(a, b))
    box.dshconf("undo", "p", status=2)
    box.dshconf("undo", "p", "--home", a, status=0 if version == 2 else 2)
    assert (b / PATCH).read_bytes() == NEW and (a / PATCH).read_bytes() == (OLD if version == 2 else NEW)


def test_equal_files_are_stored_once_and_go_with_their_last_record(box, monkeypatch):
    monkeypatch.setattr(history, "KEPT", 3)
    edited(box)
    for number in (1, 2, 3):
        box.dshconf("undo", "p", number, status=0)
    blobs = History.of(selection(box)).folder / "blobs"
    assert sorted(file.read_bytes() for file in blobs.iterdir()) == sorted([OLD, NEW])
    for number in range(4):
        box.dshconf("set", "p", "plain", "config.n", number, status=0)
    assert len(list(blobs.iterdir())) == 4
    for _ in range(2):
        box.dshconf("undo", "p", status=0)


def test_a_damaged_content_only_stops_the_undo_that_needs_it(box):
    edited(box)
    box.dshconf("disable", "p", "notes", status=0)
    for file in (History.of(selection(box)).folder / "blobs").iterdir():
        if file.read_bytes() == OLD:
            file.write_bytes(b"other")
    assert len(box.json("history", "p")["writes"]) == 2
    box.dshconf("undo", "p", status=0)
    assert "damaged" in box.dshconf("undo", "p", status=2).stderr and (box.home / PATCH).read_bytes() == NEW


def test_a_clock_that_was_set_back_loses_nothing(box, monkeypatch):
    monkeypatch.setattr(history, "KEPT", 2)
    edited(box)
    monkeypatch.setattr(time, "gmtime", lambda *_: time.struct_time((2001, 1, 1, 0, 0, 0, 0, 1, 0)))
    for row in ("notes", "inner"):
        box.dshconf("disable", "p", row, status=0)
    assert [write["summary"] for write in box.json("history", "p")["writes"]] == ["disable inner", "disable notes"]


@needs_links
@needs_modes
def test_a_record_of_format_2_is_still_undone(box):
    file, home = demo(box, NEW), box.home
    shutil.copytree(DATA / "history-2", History.of(selection(box)).folder)
    box.write("home/key", "secret").chmod(0o600)
    box.write("home/aside/old/file", "moved")
    (home / "link").symlink_to("new target")
    box.dshconf("undo", "p", status=0)
    assert file.read_bytes() == OLD and (home / "key").stat().st_mode & 0o777 == 0o644
    assert str((home / "link").readlink()) == "old target"
    assert (home / "old/file").read_text() == "moved" and not (home / "aside").exists()
