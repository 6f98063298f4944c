"""Checkpoints that are taken by hand: what they hold, how they compare, and the way back."""

import hashlib
import json
import os
import shutil
import sys
import time
from base64 import b64encode

import pytest
from editing_rig import SABOTEUR, demo, dumped
from sandbox import DATA
from systems import needs_links, needs_modes, needs_signals

from dshconf.rescue.checkpoints.store import KEPT

PATCH = b"\xef\xbb\xbf# \xd6\xd0 in GBK\r\n- insert: [{id: mine, name: ./lib/mine.cjs}]\r\n"


def stored(box):
    return sorted((box.root / "user").glob("**/dshconf/checkpoints/*/*.json"))


def take(box, *options, profile="p"):
    return box.json("checkpoint", profile, *options, status=0)["checkpoints"][0]


def meaning(box, word, profile="p"):
    found = box.json("diff", profile, "--since", word)["meaning"]
    return {(change["subject"], change["kind"], change["name"]) for change in found}


def working_home(box):
    demo(box, PATCH)
    box.write("home/profiles/p/lib/mine.cjs", "require('./h'); exports.apply = () => {}")
    box.write("home/profiles/p/lib/h.js", "// one")
    box.write("home/profiles/p/compatibility.json", {})
    box.write("home/.agent-presets/我的 old/agent.cordis.yml", "[]")
    box.write("home/settings.yaml", "ui-theme: {dark: true}\n")
    return box.files()


def break_home(box):
    box.patch("p", "- id: plain\n disabled: true\n")
    box.write("home/cordis.patch.yml", "- {id: notes, disabled: true}\n")
    box.write("home/profiles/p/lib/h.js", "// two")
    box.write("home/.agent-presets/new/agent.cordis.yml", "[]")
    shutil.rmtree(box.home / ".agent-presets/我的 old")
    (box.home / "settings.yaml").unlink()
    return box.files()


@needs_modes
def test_it_holds_the_configuration_and_nothing_private(box):
    working_home(box)
    for name in (".env", ".credentials.yaml", "sessions/a/log", ".agent-presets/x/.env", "profiles/p/lib/unused.js"):
        box.write(f"home/{name}", "NOT=kept")
    files = box.files()
    found = take(box)
    own = ["package.json", "compatibility.json", "cordis.patch.yml", "lib/mine.cjs", "lib/h.js"]
    shared = ["settings.yaml", ".agent-presets/我的 old/agent.cordis.yml"]
    assert set(found["files"]) == {*shared, *(f"profiles/p/{name}" for name in own)}
    assert [(package["name"], package["version"]) for package in found["packages"]] == [("demo", "1.0.0")]
    (file,) = stored(box)
    blob = file.parent / "blobs" / json.loads(file.read_bytes())["files"]["profiles/p/cordis.patch.yml"]["digest"]
    assert blob.read_bytes() == PATCH and blob.stat().st_mode & 0o077 == 0
    assert not any(b"kept" in each.read_bytes() for each in (file, *blob.parent.iterdir()))
    assert (file.stat().st_mode & 0o077, file.parent.stat().st_mode & 0o077) == (0, 0)
    assert box.files() == files


@pytest.mark.slow
def test_equal_states_are_stored_once_and_unnamed_ones_are_pruned(box):
    demo(box, "[]")
    first = take(box, "--name", "first")["id"]
    assert take(box, "--name", "again")["names"] == ["again", "first"] and len(stored(box)) == 1
    ids = []
    for number in range(KEPT + 2):
        box.patch("p", f"[] # {number}")
        ids.append(take(box)["id"])
    assert {each["id"] for each in box.json("checkpoints", "p")["checkpoints"]} == {first, *ids[2:]}
    box.dshconf("diff", "p", "--since", ids[-1][:6], status=0)
    assert first in box.dshconf("checkpoints", "p", "--forget", "first", status=0).stdout
    box.dshconf("restore", "p", "again", "--dry-run", status=0)
    assert first not in box.dshconf("checkpoints", "p", "--forget", "again", status=0).stdout
    contents = [file.read_bytes() for file in (stored(box)[0].parent / "blobs").iterdir()]
    assert contents.count((box.home / "profiles/p/package.json").read_bytes()) == 1
    assert b"[] # 2" in contents and b"[] # 1" not in contents and b"[]" not in contents


def test_a_clock_that_was_set_back_loses_no_new_checkpoint(box):
    demo(box, "[]")
    oldest = take(box)["id"]
    (file,) = stored(box)
    for number in range(KEPT):
        later = time.time() + 86400 + number
        os.utime(shutil.copy(file, file.with_name(f"{number:012}.json")), (later, later))
    ids = []
    for number in range(2):
        box.patch("p", f"[] # {number}")
        ids.insert(0, take(box)["id"])
    listed = [each["id"] for each in box.json("checkpoints", "p")["checkpoints"]]
    assert listed[:2] == ids and len(listed) == KEPT and oldest not in listed


def test_a_lost_content_damages_only_its_checkpoint_and_is_stored_again(box):
    for name in ("one", "two"):
        demo(box, f"[] # {name}")
        take(box, "--name", name)
    (blob,) = [file for file in (stored(box)[0].parent / "blobs").iterdir() if file.read_bytes() == b"[] # two"]
    blob.write_text("[] # tw0")
    assert "is damaged" in box.dshconf("restore", "p", "two", "--yes", status=2).stderr
    box.dshconf("restore", "p", "one", "--dry-run", status=0)
    take(box)
    box.dshconf("diff", "p", "--since", "two", status=0)


@pytest.mark.slow
def test_the_diff_sees_what_a_checkpoint_does_not_hold(box):
    script = box.write("user/server.py", "import helper")
    server = {"transport": "stdio", "serverName": "s", "command": "python", "args": [str(script)]}
    rows = [{"id": "s", "name": "@deepseek-ai/dsh-mcp-client", "config": server}, {"id": "big", "name": "big"}]
    box.profile("p", ["@deepseek-ai/dsh-sdk-minimal"])
    box.patch("p", [{"insert": rows}])
    modules = "home/profiles/p/node_modules"
    box.write(f"{modules}/big/package.json", {"name": "big", "version": "1.0.0", "dependencies": {"inner": "1"}})
    box.write(f"{modules}/inner/package.json", {"name": "inner", "version": "1.0.0"})
    for number in range(120):
        box.write(f"{modules}/big/dist/{number}.js", "")
    changes = {
        f"{modules}/big/lib/last.js": ("package", "changed", "big"),
        f"{modules}/inner/index.js": ("package", "changed", "inner"),
        "user/helper.py": ("file", "changed", (box.root / "user/helper.py").as_posix()),
        "home/AGENTS.md": ("file", "changed", "AGENTS.md"),
        "home/skills/x/notes/more.md": ("file", "changed", "skills/x"),
        "home/.env": ("env", "added", "B in .env"),
    }
    for name in changes:
        box.write(name, "A=1")
    assert "cannot restore them" in box.dshconf("checkpoint", "p", "--name", "good", status=0).stderr
    for name, change in changes.items():
        box.write(name, "A=1\nB=2")
        assert change in meaning(box, "good")
        box.write(name, "A=1")
    box.dshconf("diff", "p", "--since", "good", status=0)
    file = box.write("user/helper.py", "new = 1")
    assert "helper.py" in box.dshconf("restore", "p", "good", "--yes", status=0).stderr
    assert file.read_text() == "new = 1"


def test_the_diff_sees_the_data_of_a_plugin_and_a_restore_leaves_it(box):
    reads = "new URL('./prompt.md', import.meta.url); join(here, '规则'); join(here, '..', 'a b.json'); `${here}/t.txt`"
    box.write("home/profiles/p/lib/mine.mjs", reads)
    outside = box.write("user/system.md", "")
    config = f"{{file: {json.dumps(str(outside))}, text: !!js \"read(dshHomePath('persona.md'))\"}}"
    demo(box, f"- insert: [{{id: mine, name: ./lib/mine.mjs, config: {config}}}]")
    own = [f"profiles/p/{name}" for name in ("lib/prompt.md", "lib/规则/deep/one.md", "a b.json", "lib/t.txt")]
    names = [*own, "persona.md", outside.as_posix()]
    files = [box.write(box.home / name, "then") for name in (*names, "profiles/p/lib/unnamed.md")]
    assert "prompt.md" in box.dshconf("checkpoint", "p", "--name", "good", status=0).stderr
    box.dshconf("diff", "p", "--since", "good", status=0)
    for file in files:
        file.write_text("today")
    assert meaning(box, "good") == {("file", "changed", name) for name in names}
    assert "stay as they are today" in box.dshconf("restore", "p", "good", "--yes", status=0).stderr
    assert {file.read_text() for file in files} == {"today"}


def test_a_changed_secret_is_named_and_neither_stored_nor_shown_nor_restored(box):
    demo(box, "[]")
    box.write("home/.env", "TOKEN=planted-one\nSAME=1\n")
    take(box, "--name", "good")
    file = box.write("home/.env", "SAME='1' # as before\nTOKEN=planted-two\n")
    assert meaning(box, "good") == {("env", "changed", "TOKEN in .env")}
    for result in (box.dshconf("diff", "p", "--since", "good"), box.dshconf("restore", "p", "good", "--yes")):
        assert "TOKEN in .env" in result.stdout + result.stderr and "planted" not in result.stdout + result.stderr
    assert "planted-two" in file.read_text()
    assert not any(b"planted" in each.read_bytes() for each in stored(box)[0].parent.rglob("*") if each.is_file())


def test_the_diff_sees_a_plugin_that_only_a_broken_patch_named(box):
    box.write("home/profiles/p/mine.mjs", "import './part.mjs'")
    part = box.write("home/profiles/p/part.mjs", "// then")
    demo(box, "- insert: [{id: mine, name: ./mine.mjs}")
    take(box, "--name", "broken")
    box.dshconf("diff", "p", "--since", "broken", status=0)
    part.write_text("// today")
    assert meaning(box, "broken") == {("file", "changed", "profiles/p/part.mjs")}


@needs_links
def test_a_restore_that_has_to_leave_a_file_exits_with_1(box):
    working_home(box)
    take(box, "--name", "good")
    folder = box.home / "profiles/p/lib"
    folder.symlink_to(folder.rename(box.root / "moved"))
    file = box.write("moved/h.js", "// two")
    (left,) = box.json("restore", "p", "good", "--yes", status=1)["undecided"]
    assert "lib/h.js" in left["message"] and file.read_text() == "// two"


def test_a_plugin_in_a_project_takes_nothing_of_the_project_back(box):
    plugin = box.write("user/project/tool.mjs", "import './part.mjs' // see './app.js'\nconst page = './page.js'")
    others = [box.write(f"user/project/{name}", "") for name in ("app.js", "page.js")]
    others.append(box.write("user/project/package.json", {"main": "app.js"}))
    part = box.write("user/project/part.mjs", "// old")
    demo(box, json.dumps([{"insert": [{"id": "tool", "name": str(plugin)}]}]))
    take(box, "--name", "good")
    for file in (part, *others):
        file.write_text("{}")
    said = box.dshconf("restore", "p", "good", "--yes", status=0).stdout
    assert str(part) in said and "effect: no row changed" in said
    assert part.read_text() == "// old" and [file.read_text() for file in others] == ["{}"] * 3


def test_the_diff_names_packages_files_and_values(box):
    working_home(box)
    take(box, "--name", "good")
    assert meaning(box, "good") == set()
    box.bundle("p", "demo", "- insert: [{id: notes, name: demo-notes, config: {limit: 11}}]", version="2.0.0")
    box.write("home/profiles/p/node_modules/server/package.json", {"name": "server", "version": "3.0.0"})
    box.profile("p", ["demo"], dependencies={"server": "3"})
    box.write("home/profiles/p/lib/h.js", "// two")
    changed = {
        ("bundle", "upgraded", "demo"),
        ("package", "added", "server"),
        ("file", "changed", "profiles/p/lib/h.js"),
    }
    assert changed <= meaning(box, "good")
    changes = box.json("diff", "p", "--since", "good", status=1)["changes"]
    (limit,) = [change for change in changes if change["path"] == ["config", "limit"]]
    assert (limit["old"], limit["new"], limit["origin"]["line"]) == (10, 11, 1)


def test_another_dsh_version_and_a_file_that_does_not_parse(box):
    take(box.use("0.1.5rc1"), "--name", "old", profile="sdk")
    assert {("runtime", "upgraded", "dsh"), ("tool", "removed", "ralph")} <= meaning(box.use("0.2.1rc2"), "old", "sdk")
    box.patch("sdk", "- id: a\n b: c\n")
    answer = box.json("diff", "sdk", "--since", "old", status=1)
    assert "+ b: c\n" in answer["files"][0]["diff"] and answer["meaning"][0]["subject"] == "runtime"


def test_restore_asks_and_undo_brings_everything_back(box):
    good = working_home(box)
    take(box, "--name", "good")
    box.profile("other", ["demo"])
    other = {file: data for file, data in box.files().items() if "other" in file.parts}
    broken = break_home(box)
    assert "--yes" in box.dshconf("restore", "p", "good", status=2).stderr
    preview = box.json("restore", "p", "good", "--dry-run", status=0)
    assert box.files() == broken
    assert any(notice["rule"] == "shared-layer" and "other" in notice["message"] for notice in preview["notices"])

    box.dshconf("restore", "p", "good", "--yes", status=0)
    assert box.files() == good | other
    assert box.json("restore", "p", "good")["changed"] is False
    box.dshconf("undo", "p", status=0)
    assert box.files() == broken


@pytest.mark.slow
def test_a_shipped_profile_that_was_never_started(box):
    take(box, "--name", "stock", profile="sdk")
    dumped(box, "sdk")
    box.dshconf("diff", "sdk", "--since", "stock", status=0)
    box.dshconf("bundle", "add", "sdk", "@deepseek-ai/dsh-experimental-ralph-bundle", status=0)
    box.dshconf("restore", "sdk", "stock", "--yes", status=0)
    assert "tool-ralph" not in dumped(box, "sdk")


def test_a_deleted_profile_comes_back(box):
    box.profile("mine", ["@deepseek-ai/dsh-sdk-minimal"])
    box.patch("mine", "[] # mine")
    files = box.files()
    take(box, "--name", "good", profile="mine")
    shutil.rmtree(box.home / "profiles")
    assert ("bundle", "removed", "@deepseek-ai/dsh-sdk-minimal") in meaning(box, "good", "mine")
    box.dshconf("restore", "mine", "good", "--yes", status=0)
    assert box.files() == files


@needs_links
def test_a_linked_patch_stays_a_link(box):
    real = box.write("dotfiles/patch.yml", "[] # one")
    demo(box).symlink_to(real)
    take(box, "--name", "good")
    real.write_text("[] # two")
    box.dshconf("restore", "p", "good", "--yes", status=0)
    assert real.read_text() == "[] # one" and demo(box).is_symlink()


@pytest.mark.slow
@needs_signals
def test_a_restore_that_is_killed_at_any_step_can_be_undone_or_finished(box):
    good = working_home(box)
    take(box, "--name", "good")
    broken, halves = break_home(box), 0
    for step in range(1, 200):
        result = box.run([sys.executable, "-c", SABOTEUR, "kill", step, "restore", "p", "good", "--yes"])
        left = {file: data for file, data in box.files().items() if file in good | broken}
        halves += left not in (good, broken)
        if step % 2 and left != broken:
            box.dshconf("undo", "p", status=0)
            assert box.files() == broken, step
        box.dshconf("restore", "p", "good", "--yes", status=0)
        assert {file: data for file, data in box.files().items() if file in good | broken} == good, step
        assert break_home(box).items() >= broken.items()
        if result.returncode == 0:
            break
    assert result.returncode == 0 and halves >= 4


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "damage", [lambda text: text[:-40], lambda text: "", lambda text: "[]", lambda text: text.replace("0.2.1", "0.2.2")]
)
def test_a_damaged_one_is_refused_by_name(box, damage):
    demo(box, "[] # one")
    take(box, "--name", "one")
    (file,) = stored(box)
    file.write_text(damage(file.read_text()))
    box.patch("p", "[] # two")
    take(box, "--name", "two")
    for words in (("diff", "p", "--since"), ("restore", "p", "--yes"), ("launch", "p", "--dry-run", "--at")):
        assert 'checkpoint "one" is damaged' in box.dshconf(*words, "one", status=2).stderr
        box.dshconf(*words, "two", status=0)
    assert [each["damaged"] for each in box.json("checkpoints", "p", status=0)["checkpoints"]] == [False, True]


@pytest.mark.parametrize("name", ["last-good", "Last-Good", "../up", "", "0123456789ab"])
def test_a_name_that_would_mislead_is_refused(box, name):
    box.dshconf("checkpoint", "sdk", "--name", name, status=2)
    assert stored(box) == []


def test_a_file_of_format_1_opens(box):
    box.profile("small", [])
    take(box, profile="small")
    shutil.copy(DATA / "checkpoint-1.json", stored(box)[0].with_name("0123456789ab.json"))
    box.dshconf("restore", "small", "0123456789ab", "--yes", status=0)
    assert dumped(box, "small")["mine"]["config"] == {"greeting": "你好"}
    assert (box.home / "profiles/small/mine.mjs").read_text() == "export function apply() {}\n"
    assert box.json("diff", "small", "--since", "0123")["changes"] == []


def test_a_file_of_format_2_opens(box):
    box.profile("small", [])
    take(box, profile="small")
    shutil.copytree(DATA / "checkpoint-2", stored(box)[0].parent, dirs_exist_ok=True)
    box.write("home/.agent-presets/new/agent.cordis.yml", "[]")
    box.dshconf("restore", "small", "frozen", "--yes", status=0)
    assert dumped(box, "small")["mine"]["config"] == {"greeting": "你好"}
    assert (box.home / "profiles/small/mine.mjs").read_text() == "export function apply() {}\n"
    assert not (box.home / ".agent-presets").exists()
    assert ("env", "removed", "GREETING in .env") in meaning(box, "frozen", "small")


def keep_format_1(box, files, taken):
    """Store these files as the checkpoint 0123456789ab of format 1."""
    take(box)
    record = {"format": 1, "time": taken, "runtime": "0.2.1-rc.2", "packages": {}, "omitted": [], "snapshot": None}
    files = {"profiles/p/package.json": (box.home / "profiles/p/package.json").read_text(), **files}
    record["files"] = {name: {"data": b64encode(text.encode()).decode(), "mode": 0o644} for name, text in files.items()}
    record["checksum"] = hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()
    stored(box)[0].with_name("0123456789ab.json").write_text(json.dumps(record))


@needs_links
def test_format_1_writes_no_file_that_a_comment_named_and_deletes_no_preset(box):
    patch, other = demo(box), box.write("user/other.yml", "[] # other")
    patch.symlink_to(other)
    kept = [other, box.write("user/app.js", "// today"), box.write("home/.agent-presets/unlisted/a.yml", "[]")]
    kept.append(box.write("user/src/agent.cordis.yml", "[] # today"))
    (box.home / ".agent-presets/mine").symlink_to(box.root / "user/src")
    files = {
        "profiles/p/cordis.patch.yml": "- insert: [{id: mine, name: ./mine.cjs}]",
        "profiles/p/mine.cjs": "require('./part') // as in ../../../user/app.js",
        "profiles/p/part.js": "// part",
        kept[1].as_posix(): "// then",
        ".agent-presets/mine/agent.cordis.yml": "[] # then",
    }
    keep_format_1(box, files, "2001-01-01T00:00:00Z")
    before = [file.read_text() for file in kept]
    said = box.dshconf("restore", "p", "0123", "--yes", status=1).stderr
    assert [file.read_text() for file in kept] == before and "unlisted/a.yml" in said and "behind a link" in said
    assert "mine.cjs" in patch.read_text() and (patch.parent / "part.js").read_text() == "// part"


@needs_links
def test_format_1_follows_a_link_that_is_older_than_it(box):
    patch, real = demo(box), box.write("dotfiles/patch.yml", "[] # today")
    patch.symlink_to(real)
    keep_format_1(box, {"profiles/p/cordis.patch.yml": "[] # then"}, "2101-01-01T00:00:00Z")
    assert str(real) in box.dshconf("restore", "p", "0123", "--yes", status=0).stdout
    assert patch.is_symlink() and real.read_text() == "[] # then"


@needs_links
@pytest.mark.boot
def test_format_1_boots_a_plugin_behind_an_older_link_as_it_was(box):
    box.profile("p", ["@deepseek-ai/dsh-sdk-minimal"])
    patch = "- insert: [{id: say, name: ../../plugins/linked/say.mjs}]"
    box.patch("p", patch)
    file = box.write("home/lib/say.mjs", "broken(")
    (box.home / "plugins").mkdir()
    (box.home / "plugins/linked").symlink_to(file.parent)
    then = "export function apply() { console.error('as it was') }"
    keep_format_1(box, {"profiles/p/cordis.patch.yml": patch, "lib/say.mjs": then}, "2101-01-01T00:00:00Z")
    assert "as it was" in box.dshconf("launch", "p", "--at", "0123", status=0).stderr


@needs_links
def test_checkpoints_follow_a_home_behind_a_link_and_leave_its_copy_alone(box):
    good = working_home(box)
    take(box, "--name", "good")
    break_home(box)
    moved = box.home.rename(box.root / "moved")
    box.home.symlink_to(moved)
    take(box, "--name", "broken")
    box.dshconf("restore", "p", "good", "--yes", status=0)
    assert box.files() == good
    box.home.unlink()
    box.home.symlink_to(shutil.copytree(moved, box.root / "copy"))
    box.dshconf("restore", "p", "broken", "--yes", "--home", moved, status=0)
    assert box.files() == good and not (moved / "settings.yaml").exists()


def test_a_copied_home_does_not_restore_the_plugin_of_its_original(box):
    plugin = box.write("home/profiles/p/mine.mjs", "// then")
    demo(box, json.dumps([{"insert": [{"id": "mine", "name": str(plugin)}]}]))
    copy = shutil.copytree(box.home, box.root / "copy")
    take(box, "--name", "good", "--home", copy)
    plugin.write_text("// today")
    assert "another dsh home" in box.dshconf("restore", "p", "good", "--yes", "--home", copy, status=1).stderr
    assert plugin.read_text() == "// today"


def test_it_says_which_files_of_a_plugin_it_may_lack(box):
    box.write("home/profiles/p/mine.mjs", "await import(process.env.PART)")
    demo(box, "- insert: [{id: mine, name: ./mine.mjs}]")
    assert "whose name it computes" in box.dshconf("checkpoint", "p", status=0).stderr
    box.patch("p", "- insert: [{id: mine, name: ./mine.mjs}")
    assert "only the broken patch names" in box.dshconf("checkpoint", "p", status=0).stderr


def test_a_restore_says_that_the_lock_file_changes_without_its_lines(box):
    box.patch("sdk", "[]")
    lock = box.write("home/profiles/sdk/pnpm-lock.yaml", "lockfileVersion: '9.0'\n")
    box.dshconf("checkpoint", "sdk", "--name", "good", status=0)
    lock.write_text("lockfileVersion: '10.0'\n")
    said = box.dshconf("restore", "sdk", "good", "--dry-run").stdout
    assert "pnpm-lock.yaml (changed)" in said and "lockfileVersion" not in said


def test_a_restore_names_what_it_widens_in_every_profile_and_needs_a_yes(box):
    box.profile("sdk-minimal", ["@deepseek-ai/dsh-sdk-minimal"])
    box.profile("headless", ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-headless"])
    box.dshconf("checkpoint", "sdk-minimal", "--name", "open", status=0)
    file = box.write("home/cordis.patch.yml", "- {id: tool-web, disabled: true}\n")
    said = box.dshconf("restore", "sdk-minimal", "open", status=2).stderr
    assert 'in profile "headless", the model gets the tool web_fetch' in said and file.exists()
    assert "web_fetch" in box.dshconf("restore", "sdk-minimal", "open", "--yes", status=0).stderr
    assert not file.exists()


@pytest.mark.parametrize(
    "spec", ["^1.0.0", "link:../notes", "file:notes.tgz", "github:me/notes", "me/notes#v1", "npm:@me/notes@1", None]
)
def test_without_a_lock_file_only_a_registrys_package_is_fetched_by_its_name(box, spec):
    box.profile("mine", ["@deepseek-ai/dsh-base"], dependencies={"notes": spec} if spec else {})
    box.patch("mine", [{"insert": [{"id": "notes", "name": "notes"}]}])
    box.write("home/profiles/mine/node_modules/notes/index.js", "export function apply() {}")
    manifest = box.write("home/profiles/mine/node_modules/notes/package.json", '{"name": "notes", "version": "1.0.0"}')
    box.dshconf("checkpoint", "mine", "--name", "then", status=0)
    shutil.rmtree(manifest.parent)
    notices = box.json("restore", "mine", "then", "--yes")["notices"]
    (hint,) = [notice["hint"] for notice in notices if notice["rule"] == "packages-differ"]
    assert ("mine add notes@1.0.0`" if spec == "^1.0.0" else "mine install`") in hint
