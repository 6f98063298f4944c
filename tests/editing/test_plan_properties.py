"""Any plan of files, links, folders, modes and moves does exactly that, or nothing, and `undo` takes it back."""

import errno
import os
import random
import stat

import pytest
from editing_rig import demo, selection
from systems import needs_links, needs_modes

from dshconf.base.errors import DshconfError
from dshconf.editing.plan import Plan
from dshconf.editing.store.transaction import commit
from dshconf.editing.undo import plan_undo
from dshconf.editing.writes import Write, change_mode, move_folder, private_file, put
from dshconf.fs.entries import DiskEntry
from dshconf.inspection import Inspection

pytestmark = [needs_links, needs_modes]
NAMES = ["a", "b c", "技能"]


def everything(box):
    """Read the home and the folder that its links lead to, without any of dshconf's code."""
    found = {}
    for top in (box.home, box.root / "outside"):
        for parent, folders, files in os.walk(top):
            for path in (box.root / parent / name for name in folders + files):
                status = path.lstat()
                if path.is_symlink():
                    what = ("link", os.fsencode(os.readlink(path)), None)
                elif path.is_dir():
                    what = ("folder", b"", stat.S_IMODE(status.st_mode))
                else:
                    what = ("file", path.read_bytes(), stat.S_IMODE(status.st_mode))
                found[path] = (*what, status.st_uid)
    return found


def random_tree(rng, folder, outside, depth=0):
    tree = {}
    for path in (folder / name for name in NAMES):
        kind = rng.choice(["file", "file", "link", "folder", "folder", None])
        if kind == "file":
            tree[path] = DiskEntry(
                "file", rng.choice([b"", b"one", b"\xff\r\n"]), rng.choice([0o600, 0o644, 0o755, 0o444])
            )
        elif kind == "link":
            tree[path] = DiskEntry.link(rng.choice([outside, outside / "a", "nowhere", "..", "a"]))
        elif kind == "folder":
            tree[path] = DiskEntry("folder", mode=rng.choice([0o700, 0o755, 0o750]))
            if depth < 2:
                tree |= random_tree(rng, path, outside, depth + 1)
    return tree


def prepare(box, rng):
    """Fill the home at random. Returns the writes of a plan, and what the disk must then hold."""
    patch, outside, top = demo(box, b"[]\n"), box.root / "outside", box.home / "tree"
    for name in NAMES:
        box.write(f"outside/{name}", "one")
    box.write("home/old/inner/file", "moves").chmod(0o640)
    box.write("home/pruned/deep/file", "goes").parent.chmod(0o710)
    box.write("home/key", "secret").chmod(0o644)
    top.mkdir()
    old, new = random_tree(rng, top, outside), random_tree(rng, top, outside)
    for path, entry in old.items():
        if entry.kind == "link":
            path.symlink_to(entry.target)
            continue
        path.mkdir() if entry.kind == "folder" else path.write_bytes(entry.data)
        path.chmod(entry.mode)
    if os.geteuid() == 0:
        for path in (box.home, *everything(box)):
            os.lchown(path, 54321, 54321)
    owner = box.home.stat().st_uid
    wanted = {path: what for path, what in everything(box).items() if path not in old}
    wanted |= {path: (entry.kind, entry.data, entry.mode, owner) for path, entry in new.items()}
    parts = [put(dict.fromkeys(old) | new)]
    usual_folder = ("folder", b"", stat.S_IMODE(top.stat().st_mode), owner)
    if rng.random() < 0.5:
        parts.append([move_folder(box.home / "old", box.home / "aside/old")])
        for path in [path for path in wanted if path.is_relative_to(box.home / "old")]:
            wanted[box.home / "aside" / path.relative_to(box.home)] = wanted.pop(path)
        wanted[box.home / "aside"] = usual_folder
    if rng.random() < 0.5:
        parts.append([change_mode(box.home / "key", 0o600)])
        wanted[box.home / "key"] = ("file", b"secret", 0o600, owner)
    if rng.random() < 0.5:
        parts.append([private_file(box.home / "new/keys", None, b"secret")])
        wanted |= {box.home / "new": usual_folder, box.home / "new/keys": ("file", b"secret", 0o600, owner)}
    if rng.random() < 0.5:
        parts.append([Write(box.home / "pruned/deep/file", b"goes", None, is_data=True)])
        wanted = {path: what for path, what in wanted.items() if not path.is_relative_to(box.home / "pruned")}
    parts.append([Write(patch, b"[]\n", b"[] # new\n", mode=0o600)])
    wanted[patch] = ("file", b"[] # new\n", 0o600, owner)
    rng.shuffle(parts)
    inspection = Inspection.load(selection(box))
    return Plan("random", inspection, inspection, tuple(write for part in parts for write in part)), wanted


@pytest.mark.sample(3)
@pytest.mark.parametrize("seed", range(40))
def test_a_plan_does_what_it_says_and_undo_gives_everything_back(box, seed):
    plan, wanted = prepare(box, random.Random(seed))
    before = everything(box)
    commit(plan)
    assert everything(box) == wanted
    commit(plan_undo(selection(box)))
    assert everything(box) == before
    commit(plan_undo(selection(box), 2))
    assert everything(box) == wanted


@pytest.mark.sample(1)
@pytest.mark.parametrize("seed", range(6))
def test_a_plan_that_fails_at_any_step_changes_nothing(box, monkeypatch, seed):
    plan, wanted = prepare(box, random.Random(seed))
    before, left = everything(box), [0]

    def failing_once(function):
        def call(*arguments, **options):
            if any(str(path).startswith(str(box.home)) and ".lock" not in str(path) for path in arguments):
                left[0] -= 1
                if left[0] == 0:
                    raise OSError(errno.EIO, "Input/output error")
            return function(*arguments, **options)

        return call

    for name in ("replace", "rename", "mkdir", "rmdir", "chmod"):
        monkeypatch.setattr(os, name, failing_once(getattr(os, name)))
    for step in range(1, 500):
        left[0] = step
        try:
            commit(plan)
            break
        except DshconfError:
            assert everything(box) == before
    assert step > 3 and everything(box) == wanted
    left[0] = 0
    assert len(box.json("history", "p")["writes"]) == 1


def test_undo_deletes_nothing_through_a_link_that_has_taken_a_folders_place(box):
    demo(box)
    kept, folder = box.write("outside/a", "one"), box.home / "tree"
    writes = put({folder: DiskEntry("folder"), folder / "a": DiskEntry("file", b"one")})
    inspection = Inspection.load(selection(box))
    commit(Plan("copy", inspection, inspection, tuple(writes)))
    folder.rename(box.home / "aside")
    folder.symlink_to(kept.parent)
    box.dshconf("undo", "p", status=2)
    box.dshconf("undo", "p", "--force", status=0)
    assert kept.read_text() == "one" and not os.path.lexists(folder)
