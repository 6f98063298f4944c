"""After any changes, `restore` gives back what a checkpoint held and touches nothing else, and `undo` reverts it."""

import json
import os
import random
import shutil
import stat

import pytest
from editing_rig import demo
from restricted_profiles import seeds
from systems import needs_links, needs_modes

from dshconf.fs.folders import remove_tree

pytestmark = [needs_links, needs_modes]
PATCH = "- insert: [{id: mine, name: ./lib/mine.mjs}]\n"
OUTSIDE = ("outside/a", "outside/deep/a", "outside/deep/技能")
HELD = ("home/profiles/p/lib/mine.mjs", "home/profiles/p/lib/part.mjs", "home/profiles/p/cordis.patch.yml")
NOT_HELD = ("home/profiles/p/lib/named.mjs", "home/sessions/log", "home/profiles/q/cordis.patch.yml", *OUTSIDE)
IN_PRESETS = ("a", "b c", "a/a", "a/技能", "a/.env", "b c/a", "b c/deep", "b c/deep/a")


def as_user(box, *words, status=None):
    """Run a command without root's right to pass over permissions."""
    humble = []
    if os.geteuid() == 0:
        program = shutil.which("setpriv") or pytest.skip("root reads everything")
        humble = [program, "--bounding-set=-dac_override,-dac_read_search"]
    result = box.run([*humble, *box.command(*words, "--format", "json")])
    assert result.stdout, result.stderr
    answer = json.loads(result.stdout)
    assert result.returncode == (status or bool(answer.get("undecided")))
    return answer, result.stderr


def read_tree(path, found, is_hidden=False):
    """Map each path to its kind, content and mode, and to whether a user could not have read it."""
    mode = stat.S_IMODE(path.lstat().st_mode)
    if path.is_symlink():
        found[path] = (("link", os.readlink(path), None), is_hidden)
        return found
    is_hidden = is_hidden or not mode
    path.chmod(mode | 0o500)
    found[path] = (("folder", None, mode) if path.is_dir() else ("file", path.read_bytes(), mode), is_hidden)
    for child in path.iterdir() if path.is_dir() else ():
        read_tree(child, found, is_hidden)
    path.chmod(mode)
    return found


def everything(box):
    found = read_tree(box.root / "outside", read_tree(box.home, {}))
    return {path: what for path, (what, _) in found.items()}, {path for path, (_, hidden) in found.items() if hidden}


def change(box, rng, path, kinds):
    if path.parent.resolve() != path.parent or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        return
    kind = rng.choice(kinds)
    if kind in ("mode", "lock"):
        if path.exists() and not path.is_symlink():
            path.chmod(0 if kind == "lock" else rng.choice([0o700, 0o750, 0o755]))
        return
    if path.is_dir() and not path.is_symlink():
        remove_tree(path)
    path.unlink(missing_ok=True)
    if kind == "file":
        path.write_text(f"[] # {rng.random()}\n")
        path.chmod(rng.choice([0o600, 0o644, 0o755, 0o444]))
    elif kind == "folder":
        path.mkdir(rng.choice([0o700, 0o755]))
    elif kind == "link":
        path.symlink_to(box.root / rng.choice([*OUTSIDE, "outside/deep", "nowhere"]))


@pytest.mark.sample(1)
@pytest.mark.parametrize("seed", seeds(10))
def test_restore_and_undo_touch_nothing_else(box, seed):
    rng, presets = random.Random(seed), box.home / ".agent-presets"
    demo(box, PATCH)
    box.write(HELD[0], "import './part.mjs' // unlike './named.mjs'\nexport function apply() {}")
    for name in (HELD[1], *NOT_HELD):
        box.write(name, "[]")
    presets.mkdir()
    for name in IN_PRESETS:
        change(
            box, rng, presets / name, ["folder"] * 5 * ("/" not in name) + ["file", "file", "folder", "link", "none"]
        )
    change(box, rng, box.home / "cordis.patch.yml", ["file", "none"])
    change(box, rng, presets / rng.choice(IN_PRESETS), ["lock", "mode"])
    then, unread_then = everything(box)
    answer, said = as_user(box, "checkpoint", "p", "--name", "good")
    held = {box.home / name for name in answer["checkpoints"][0]["files"]}
    assert {box.root / name for name in HELD} <= held and not held & unread_then
    assert any(path.name != ".env" for path in unread_then) == ("lacks" in said)

    for path in sorted(unread_then):
        if not path.is_symlink():
            path.chmod(0o700)
    places = [presets / name for name in IN_PRESETS] + [
        box.root / name for name in (*HELD, *NOT_HELD, "outside/deep/b")
    ]
    for path in rng.sample([*places, box.home / "cordis.patch.yml", box.home / "profiles/p/lib"], 8):
        change(box, rng, path, ["file", "file", "folder", "link", "link", "none", "mode", "lock"])
    before, unread_before = everything(box)
    answer, _ = as_user(box, "restore", "p", "good", "--yes")
    after, _ = everything(box)

    named = {file["file"] for file in answer["files"]}
    for path in {*before, *after}:
        if before.get(path) == after.get(path):
            continue
        assert str(path) in named and path.name != ".env"
        assert after.get(path) == then.get(path)
        assert path.is_relative_to(box.home) or path in held or (path in then and then[path][0] == "folder")
        assert not unread_then.intersection([path, *path.parents])
        assert path in held or path not in [box.root / name for name in NOT_HELD]
    has_warned = any(notice["message"].startswith("restore leaves") for notice in answer["notices"])
    assert has_warned == bool(answer["undecided"])
    assert has_warned or all(path.read_bytes() == then[path][1] for path in held)
    if not has_warned and not unread_before:
        own = [path for path in {*then, *after} if path.is_relative_to(presets) and path.name != ".env"]
        for path in (path for path in own if not unread_then.intersection([path, *path.parents])):
            assert after.get(path) == then.get(path) or (path / ".env") in after
    if answer["changed"]:
        as_user(box, "undo", "p")
    assert everything(box)[0] == before


def test_the_diff_names_what_it_could_not_compare(box):
    demo(box, "[]")
    locked = [box.write("home/.agent-presets/x/agent.cordis.yml", "[]").parent, box.write("home/AGENTS.md", "")]
    for path in locked:
        path.chmod(0)
    as_user(box, "checkpoint", "p", "--name", "good")
    _, said = as_user(box, "diff", "p", "--since", "good", status=2)
    for path in locked:
        path.chmod(0o700)
    assert "not compared: .agent-presets/x and AGENTS.md" in said
