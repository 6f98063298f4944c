"""`bundle add` and `bundle remove` of the companion, and what the other commands make of it."""

import json
import os
import shutil

import pytest
from folders import with_pnpm
from packages import bundle_files, packed
from sandbox import BASE

from dshconf.base.options import Options
from dshconf.fs.machine import Machine
from dshconf.operations.companion import offer_companion
from dshconf.operations.session import Session

NAME = "dshconf-companion"
BUNDLES = [BASE, "@deepseek-ai/dsh-headless"]
LIST = json.dumps({"profile": {"bundles": BUNDLES}})
MANIFESTS = {
    "no dependencies": json.dumps({"name": "mine", "dsh": json.loads(LIST)}, indent=2) + "\n",
    "one line": f'{{"dependencies":{{ }},"dsh":{LIST}}}',
    "tabs and CRLF": json.dumps({"dependencies": {}, "dsh": json.loads(LIST)}, indent="\t").replace("\n", "\r\n"),
}


def everything(box):
    return {path: path.read_bytes() if path.is_file() else None for path in box.home.rglob("*")}


def added(box):
    box.profile("mine", BUNDLES, dependencies={})
    box.dshconf("bundle", "add", "mine", "companion", status=0)
    return box.home / "profiles" / "mine"


def offer(box):
    machine = Machine(box.env, box.cwd, box.root / "user", Machine.current().platform)
    return offer_companion(Session(Options(), given_machine=machine).inspect("mine"))


@pytest.mark.parametrize("way_back", [("undo", "mine"), ("bundle", "remove", "mine", "companion")], ids=" ".join)
@pytest.mark.parametrize("manifest", MANIFESTS.values(), ids=MANIFESTS)
def test_it_leaves_no_trace(box, manifest, way_back):
    box.write("home/profiles/mine/package.json", manifest.encode())
    before = everything(box)
    box.dshconf("bundle", "add", "mine", "companion", "--dry-run", status=0)
    assert everything(box) == before
    box.dshconf("bundle", "add", "mine", "companion", status=0, PATH="")
    assert (box.home / "profiles/mine/node_modules" / NAME / "index.js").is_file()
    box.dshconf(*way_back, status=0)
    assert everything(box) == before


def test_a_removal_keeps_what_came_since_and_can_be_undone(box):
    folder = added(box)
    box.dshconf("bundle", "add", "mine", "notes", status=0)
    before = everything(box)
    box.dshconf("bundle", "remove", "mine", "companion", status=0)
    assert NAME not in (folder / "package.json").read_text()
    assert os.listdir(folder / "bundles") == os.listdir(folder / "node_modules") == ["dshconf-notes"]
    box.dshconf("undo", "mine", status=0)
    assert everything(box) == before


def test_a_removal_clears_what_dsh_plugin_remove_has_left(box):
    folder = added(box)
    box.profile("mine", BUNDLES)
    box.dshconf("bundle", "remove", "mine", "companion", status=0)
    assert os.listdir(folder) == ["package.json"]
    box.dshconf("bundle", "remove", "mine", "companion", status=2)


def test_adding_it_again_updates_it(box):
    bundle = added(box) / "bundles" / NAME
    fresh = everything(box)
    (bundle / "index.js").write_text("// of an older release\n")
    (bundle / "retired.js").write_text("")
    older = everything(box)
    box.dshconf("bundle", "add", "mine", "companion", status=0)
    assert everything(box) == fresh
    assert "nothing to change" in box.dshconf("bundle", "add", "mine", "companion", status=0).stdout
    box.dshconf("undo", "mine", status=0)
    assert everything(box) == older


def test_it_is_offered_until_it_works(box):
    box.profile("mine", BUNDLES)
    assert offer(box).rule_id == "companion"
    assert not offer(box).remedies  # `--fix` installs nothing unasked
    whereabouts = added(box) / "bundles" / NAME / "dshconf.json"
    assert offer(box) is None
    whereabouts.write_text(json.dumps(json.loads(whereabouts.read_text()) | {"folder": str(box.root / "gone")}))
    assert offer(box).rule_id == "companion"
    box.dshconf("bundle", "add", "mine", "companion", status=0)
    assert offer(box) is None


def test_it_changes_no_answer_and_shows_in_an_audit(box):
    def answers():
        questions = (("check",), ("why", "bash"), ("why", "no_such_tool"), ("tools",))
        done = [box.dshconf(command, "mine", *rest) for command, *rest in questions]
        said = [(each.stdout + each.stderr).splitlines() for each in done]
        # As of any plugin, dshconf says that it has not run the code.
        known = [
            [line for line in lines if line and not line.startswith("Not judged without a boot")] for lines in said
        ]
        return [each.returncode for each in done], known

    box.profile("mine", BUNDLES, dependencies={})
    before = answers()
    added(box)
    assert answers() == before
    for options in ((), ("--on", box.runtime)):
        said = box.dshconf("plugins", "mine", *options, status=0).stdout
        assert NAME in said and "dshconf's own" in said and "unknown" not in said and "--live" not in said
    assert f'row "{NAME}" runs the package' in box.dshconf("audit", "mine").stdout


def test_check_says_how_to_get_its_files_back(box):
    folder = added(box)
    before = everything(box)
    shutil.rmtree(folder / "node_modules")
    shutil.rmtree(folder / "bundles")
    assert "bundle add mine companion" in box.dshconf("check", "mine", status=1).stdout
    box.dshconf("bundle", "add", "mine", "companion", status=0)
    assert everything(box) == before


def test_a_restore_brings_back_the_companion_that_a_checkpoint_lists(box):
    added(box)
    before = everything(box)
    box.dshconf("checkpoint", "mine", "--name", "then", status=0)
    box.dshconf("bundle", "remove", "mine", "companion", status=0)
    assert "packages-differ" not in box.dshconf("restore", "mine", "then", "--yes", status=0).stderr
    assert everything(box) == before


def test_only_a_changed_companion_is_left_to_a_boot(box):
    folder = added(box)
    assert NAME not in box.dshconf("check", "mine", status=0).stdout
    with (folder / "node_modules" / NAME / "rows.js").open("a") as script:
        script.write("// changed")
    assert f'Not judged without a boot: row "{NAME}"' in box.dshconf("check", "mine", status=0).stdout


def test_it_follows_a_home_that_is_moved(box):
    added(box)
    moved = shutil.move(box.home, box.root / "新 home")
    box.dshconf("check", "mine", "--home", moved, status=0)
    box.dshconf("bundle", "remove", "mine", "companion", "--home", moved, status=0)
    assert os.listdir(box.root / "新 home/profiles/mine") == ["package.json"]


@pytest.mark.boot
@pytest.mark.parametrize("major", [9, 10, 11, 12])
def test_it_survives_pnpm_and_keeps_a_frozen_install_working(box, major):
    def plugin(*words):
        done = box.dsh("plugin", "--profile", "headless", *words, "--offline", CI="1")
        assert done.returncode == 0, done.stdout + done.stderr

    with_pnpm(box, major)
    folder = box.home / "profiles" / "headless"
    plugin("install")
    lock = folder / "pnpm-lock.yaml"
    before = lock.read_bytes()
    box.dshconf("bundle", "add", "headless", "companion", status=0)
    box.dshconf("bundle", "remove", "headless", "companion", status=0)
    assert lock.read_bytes() == before
    box.dshconf("bundle", "add", "headless", "companion", status=0)
    plugin("install", "--frozen-lockfile")
    if major % 2:  # as on Windows
        (folder / "node_modules" / NAME).unlink()
        shutil.copytree(folder / "bundles" / NAME, folder / "node_modules" / NAME)
    plugin("add", "--workspace-root", box.write("other.tgz", packed(bundle_files("other", peerDependencies={}))))
    assert (folder / "node_modules" / NAME / "dshconf.json").is_file()
    assert json.loads((folder / "package.json").read_text())["dsh"]["profile"]["bundles"][-2:] == [NAME, "other"]
    box.dshconf("bundle", "remove", "headless", "companion", status=0)
    assert not list(folder.rglob(f"*{NAME}*"))
    plugin("install", "--frozen-lockfile")
