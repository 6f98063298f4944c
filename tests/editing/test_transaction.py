"""Every write: the lock, other writers, crashes, the history and undo."""

import os
import shutil
import stat
import subprocess
import sys
import time

import pytest
from editing_rig import SABOTEUR, demo, dumped, selection
from sandbox import DATA
from systems import needs_links, needs_modes, needs_signals

from dshconf.base.errors import DshconfError
from dshconf.editing.rows.edits import Edit, plan_edit
from dshconf.editing.store.history import History
from dshconf.editing.store.transaction import apply, commit
from dshconf.editing.undo import plan_undo

OLD, NEW = b"# mine\n[]\n", b"# mine\n- id: plain\n  disabled: true\n"


def start(box, *arguments):
    command = box.command(*arguments)
    return subprocess.Popen(command, env=box.env, cwd=box.cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_undo_walks_back_and_can_itself_be_undone(box):
    file = demo(box, OLD)
    box.dshconf("disable", "p", "plain", status=0)
    box.dshconf("disable", "p", "notes", "--layer", "home", status=0)
    assert box.json("disable", "p", "plain")["changed"] is False
    assert box.json("undo", "p")["changes"][0]["id"] == "notes"
    assert not (box.home / "cordis.patch.yml").exists()
    box.dshconf("undo", "p", status=0)
    assert file.read_bytes() == OLD
    assert "no write to undo" in box.dshconf("undo", "p", status=2).stderr
    box.dshconf("undo", "p", "4", status=0)
    assert file.read_bytes() == NEW
    listed = [(write["number"], write["undoes"], write["undone"]) for write in box.json("history", "p")["writes"]]
    assert listed == [(5, 4, False), (4, 1, True), (3, 2, False), (2, None, True), (1, None, False)]


def test_undo_spares_a_later_edit_by_hand(box):
    file = demo(box, OLD)
    box.dshconf("disable", "p", "plain", status=0)
    file.write_bytes(NEW + b"# by hand\n")
    assert "changed after" in box.dshconf("undo", "p", status=2).stderr
    box.dshconf("undo", "p", "--force", status=0)
    assert file.read_bytes() == OLD
    box.dshconf("undo", "p", "2", status=0)
    assert file.read_bytes() == NEW + b"# by hand\n"


def test_a_record_of_format_1_is_still_read(box):
    file = demo(box, NEW)
    folder = History.of(selection(box)).folder
    folder.mkdir(parents=True)
    frozen = (DATA / "history-1.json").read_text()
    (folder / "000007.json").write_text(frozen.replace("/home/me/.dsh", box.home.as_posix()))
    assert "disable plain" in box.dshconf("history", "p", status=0).stdout
    box.dshconf("undo", "p", status=0)
    assert file.read_bytes() == OLD
    (folder / "000009.json").write_text('{"format": 3}')
    assert "upgrade dshconf" in box.dshconf("undo", "p", status=2).stderr


@needs_modes
def test_a_linked_dotfile_keeps_its_link_and_mode_and_the_history_is_private(box):
    file, dotfile = demo(box), box.write("user/dotfiles/patch.yml", OLD)
    dotfile.chmod(0o640)
    file.symlink_to(dotfile)
    with dotfile.open("rb") as reader:
        box.dshconf("disable", "p", "plain", status=0)
        assert reader.read() == OLD  # replaced, not overwritten under a reader
    assert file.is_symlink() and dotfile.read_bytes() == NEW
    assert stat.S_IMODE(dotfile.stat().st_mode) == 0o640 and names(dotfile.parent) == ["patch.yml"]
    folder = History.of(selection(box)).folder
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*"))} == {0}


@pytest.mark.slow
def test_it_waits_for_dshs_lock_and_keeps_what_was_written_meanwhile(box):
    file = demo(box, OLD)
    lock = box.write("home/profiles/p/package.json.lock", f"{os.getpid()}\n")
    with pytest.raises(DshconfError, match=f"process {os.getpid()}"):
        commit(plan_edit(selection(box), Edit("disable", "plain")), wait=0.05)
    with start(box, "disable", "p", "plain") as writer:
        assert b"waiting" in writer.stderr.readline()
        assert file.read_bytes() == OLD
        file.write_text("- id: notes\n  disabled: true\n")
        lock.unlink()
        assert writer.wait(60) == 0
    rows = dumped(box)
    assert rows["plain"]["disabled"] and rows["notes"]["disabled"]


@pytest.mark.slow
@pytest.mark.parametrize("linked", [False, pytest.param(True, marks=needs_links)])
def test_the_patch_of_another_profile_is_written_under_that_profiles_lock(box, linked):
    demo(box)
    box.profile("q", [])
    file = box.write("user/dotfile.yml", OLD) if linked else box.patch("q", OLD)
    if linked:
        (box.home / "profiles/q/cordis.patch.yml").symlink_to(file)
    lock = box.write("home/profiles/q/package.json.lock", f"{os.getpid()}\n")
    with start(box, "disable", "p", "plain", "--layer", file) as writer:
        assert str(lock).encode() in writer.stderr.readline() and file.read_bytes() == OLD
        lock.unlink()
        assert writer.wait(60) == 0
    assert file.read_bytes() == NEW


@pytest.mark.parametrize("before", [OLD, None])
def test_undo_says_when_the_file_is_already_back(box, before):
    file = demo(box, before)
    box.dshconf("disable", "p", "plain", status=0)
    file.write_bytes(before) if before else file.unlink()
    said = box.dshconf("undo", "p", status=0).stdout
    assert "already as it was" in said and "line ends" not in said and "new file" not in said
    assert box.json("history", "p")["writes"][-1]["undone"]


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["web", "mine"])
def test_a_bundle_that_could_not_be_listed_leaves_no_file(box, profile):
    box.profile("mine", ["@deepseek-ai/dsh-base"])
    before, words = box.files(), ("bundle", "add", profile, "hardened")
    box.dshconf(*words, status=2, XDG_STATE_HOME=str(box.write("a-file", "")))
    assert box.files() == before
    for step in range(1, 100):
        result = box.run([sys.executable, "-c", SABOTEUR, "fill", step, *words])
        if result.returncode == 0:
            break
        assert result.returncode == 2 and box.files() == before, result.stderr
        assert not os.path.lexists(box.home / "profiles" / profile / "node_modules")
    assert step > 3 and dumped(box, profile)["session-telemetry-otel"]["disabled"] is True


def test_a_previewed_plan_is_refused_once_a_layer_has_changed(box):
    file = demo(box, OLD)
    plan = plan_edit(selection(box), Edit("set", "notes", "config.limit", 1), "home")
    file.write_text("- id: notes\n  config: {other: 1}\n")
    with pytest.raises(DshconfError, match="changed meanwhile"):
        commit(plan)
    assert not (box.home / "cordis.patch.yml").exists()


@pytest.mark.slow
@pytest.mark.parametrize("layer", ["profile", "home"])
def test_eight_writers_lose_no_edit(box, layer):
    """The profile's patch starts as a shipped profile that does not exist. The home's is reached through two."""
    profiles = ["sdk", "sdk" if layer == "profile" else "acp"]
    writers = [start(box, "set", profiles[n % 2], "web", f"config.k{n}", n, "--layer", layer) for n in range(8)]
    said = [writer.communicate(timeout=120)[1] for writer in writers]
    assert [writer.returncode for writer in writers] == [0] * 8, said
    config = dumped(box, "sdk")["web"]["config"]
    assert [config.get(f"k{n}") for n in range(8)] == list(range(8))
    assert sum(len(History.of(selection(box, name)).records()) for name in set(profiles)) == 8


@needs_signals
@pytest.mark.slow
@pytest.mark.parametrize("how", ["kill", "fill"])
def test_a_writer_stopped_at_any_step_leaves_the_old_file_or_the_new(box, how):
    file, chosen, outcomes = demo(box, OLD), selection(box), set()
    for step in range(1, 100):
        result = box.run([sys.executable, "-c", SABOTEUR, how, step, "disable", "p", "plain"])
        assert "Traceback" not in result.stderr
        outcomes.add(found := file.read_bytes())
        if how == "fill":
            assert found == (NEW if result.returncode == 0 else OLD), result.stderr
        assert len(History.of(chosen).records()) == (found == NEW)
        # The next writer takes over the dead one's lock, and clears away what it left.
        began = time.monotonic()
        apply(lambda: plan_edit(chosen, Edit("disable", "plain")))
        commit(plan_undo(chosen))
        assert time.monotonic() - began < 20
        assert file.read_bytes() == OLD and names(file.parent) == ["cordis.patch.yml", "node_modules", "package.json"]
        shutil.rmtree(History.of(chosen).folder)
        if result.returncode == 0:
            break
    assert result.returncode == 0 and step > 5 and outcomes == {OLD, NEW}


@needs_modes
@pytest.mark.parametrize("what", ["folder", "file"])
def test_what_is_read_only_stays_as_it_is(box, what):
    # Root is bound by a file's mode only once it gives up this capability.
    humble = [shutil.which("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if humble and not (humble[0] and box.run([*humble, "true"]).returncode == 0):
        pytest.skip("root may write anywhere")
    file = demo(box, OLD)
    guarded = file.parent if what == "folder" else file
    guarded.chmod(0o555)
    try:
        result = box.run([*humble, *box.command("disable", "p", "plain")])
    finally:
        guarded.chmod(0o755)
    assert result.returncode == 2 and "this file is as it was" in result.stderr
    assert file.read_bytes() == OLD and not box.json("history", "p")["writes"]


def test_nothing_is_written_without_a_history(box):
    file = demo(box, OLD)
    result = box.dshconf("disable", "p", "plain", status=2, XDG_STATE_HOME=str(box.write("a-file", "")))
    assert "XDG_STATE_HOME" in result.stderr and file.read_bytes() == OLD
