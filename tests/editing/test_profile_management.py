"""profiles, new and bundle."""

import json
import os
import shutil
import subprocess

import pytest
from boots import seen_row
from editing_rig import demo, dumped, selection
from runtimes import VERSIONS
from sandbox import BASE
from systems import needs_links, needs_modes

from dshconf.boot.probe import probe
from dshconf.home.stack import load_stack

PLUGIN = "import '@deepseek-ai/cordis'\nexport function apply() {}\n"


def test_profiles_lists_shipped_and_own_ones_with_their_health(box):
    demo(box, "[]\n- id: plain\n")
    box.profile("lacking", [BASE, "@deepseek-ai/dsh-sdk-app", "not-installed"])
    box.profile("Desktop", [BASE])
    before = box.files()
    listed = {item["name"]: item for item in box.json("profiles", status=0)["profiles"]}
    health = {name: listed[name]["health"] for name in ("sdk", "p", "lacking", "Desktop")}
    assert health == {"sdk": "ok", "p": "broken", "lacking": "warnings", "Desktop": "unchecked"}
    assert (listed["web"]["shipped"], listed["web"]["exists"], listed["p"]["bundles"]) == (True, False, ["demo"])
    assert "dshconf check lacking" in box.dshconf("profiles").stderr
    assert box.files() == before


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_a_copy_of_a_shipped_profile_composes_as_it_does(box, version):
    box.use(version)
    assert not box.json("new", "mine", "--from", "sdk", "--dry-run")["created"] and not box.files()
    box.dshconf("new", "mine", "--from", "sdk", status=0)
    assert os.listdir(box.home / "profiles") == ["mine"]
    assert dumped(box, "mine") == dumped(box, "sdk")
    assert "deletes no profile" in box.dshconf("undo", "mine", status=2).stderr


@needs_links
@pytest.mark.boot
def test_a_copy_boots_with_its_local_and_linked_plugins_once_the_original_is_gone(box):
    old = box.home / "profiles/old"
    for folder in ("user/outside", "home/profiles/old/vendor/inside"):
        manifest = {"name": folder.rpartition("/")[2], "type": "module", "main": "index.js"}
        box.write(f"{folder}/package.json", manifest | {"peerDependencies": {"@deepseek-ai/cordis": "*"}})
        box.write(f"{folder}/index.js", PLUGIN)
    links = {"outside": "link:../../../user/outside", "inside": f"link:{old}/vendor/inside"}
    box.profile("old", ["@deepseek-ai/dsh-sdk-minimal"], dependencies=links)
    (old / "node_modules").mkdir()
    (old / "node_modules/outside").symlink_to("../../../../user/outside")
    (old / "node_modules/inside").symlink_to(old / "vendor/inside")
    box.write("home/profiles/old/local.mjs", PLUGIN)
    box.write("home/profiles/old/full.mjs", PLUGIN)
    names = {"a": "./local.mjs", "b": f"{old}/full.mjs", "c": "outside", "d": "inside"}
    patch = "- insert:\n" + "".join(f"  - id: {key} # mine\n    name: {name}\n" for key, name in names.items())
    (old / "cordis.patch.yml").symlink_to(box.write("user/dotfile.yml", patch))

    box.dshconf("new", "copy", "--from", "old", status=0)
    old.rename(box.root / "gone")
    copied = box.home / "profiles/copy/cordis.patch.yml"
    assert not copied.is_symlink() and copied.read_text() == patch.replace(f"{old}/", "./")
    manifest = json.loads(copied.with_name("package.json").read_text())
    assert manifest["dependencies"] == links | {"inside": "link:./vendor/inside"}
    seen = probe(load_stack(selection(box, "copy"))).observation
    assert [seen_row(seen, key).state for key in names] == ["active"] * 4
    booted = box.dsh("--profile", "copy", timeout=60)
    assert (booted.returncode, booted.stderr) == (0, "")


@needs_modes
@pytest.mark.boot
def test_a_shipped_profile_without_a_manifest_is_copied_with_its_plugins_and_modes(box):
    box.patch("sdk-minimal", "- insert: [{id: a, name: ./local.mjs}]\n").chmod(0o600)
    box.write("home/profiles/sdk-minimal/local.mjs", "export function apply() { console.error('local runs') }")
    for name, source in (("a", "sdk-minimal"), ("b", "sdk"), ("c", "hardened")):
        box.dshconf("new", name, "--from", source, status=0)
        assert (box.home / "profiles" / name / "cordis.patch.yml").stat().st_mode & 0o777 == 0o600
    assert not (box.home / "profiles/sdk-minimal/package.json").exists()
    assert "local runs" in box.dsh("--profile", "a", timeout=60).stderr


@pytest.mark.slow
def test_new_says_that_it_waits_for_dshs_lock(box):
    demo(box)
    lock = box.write("home/profiles/p/package.json.lock", f"{os.getpid()}\n")
    command = box.command("new", "copy", "--from", "p")
    with subprocess.Popen(command, env=box.env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as copier:
        assert b"waiting" in copier.stderr.readline()
        lock.unlink()
        assert copier.wait(60) == 0
    assert dumped(box, "copy") == dumped(box)


@pytest.mark.parametrize("installs", [False, True])
def test_dsh_may_take_its_lock_while_packages_are_copied(box, monkeypatch, installs):
    demo(box)
    copy, held = shutil.copy2, []

    def meanwhile(*arguments):
        held.append((box.home / "profiles/p/package.json.lock").exists())
        if installs:
            box.profile("p", ["demo"], dependencies={"more": "1"})
        return copy(*arguments)

    monkeypatch.setattr(shutil, "copy2", meanwhile)
    assert box.dshconf("new", "copy", "--from", "p").returncode == (2 if installs else 0) and held == [False, False]
    assert sorted(os.listdir(box.home / "profiles")) == (["p"] if installs else ["copy", "p"])


@pytest.mark.parametrize(
    ("name", "source", "said"),
    [
        ("p", "sdk", "never overwrites"),
        ("web", "sdk", "dsh's own"),
        ("../x", "sdk", "cannot be"),
        ("x", "wbe", "no profile"),
    ],
)
def test_new_refuses(box, name, source, said):
    demo(box)
    before = box.files()
    assert said in box.dshconf("new", name, "--from", source, status=2).stderr
    assert box.files() == before


@pytest.mark.slow
def test_bundles_are_ordered_and_the_rest_of_the_manifest_stays(box):
    demo(box)
    for name in ("one", "two"):
        box.bundle("p", name, f"- id: plain\n  config: {{by: {name}}}\n")
    text = '{\r\n\t"n": 1.50, "é": "\\u00e9",\r\n\t"dsh": {"profile": {"bundles": [\r\n\t\t"demo"%s\r\n\t]}}\r\n}'
    file = box.write("home/profiles/p/package.json", (text % "").encode())
    box.dshconf("bundle", "add", "p", "one", status=0)
    box.dshconf("bundle", "add", "p", "two", "--before", "one", status=0)
    assert file.read_bytes().decode() == text % ',\r\n\t\t"two",\r\n\t\t"one"'
    assert dumped(box)["plain"]["config"] == {"by": "one"}
    moved = box.dshconf("bundle", "move", "p", "two", "--last", "--format", "json", status=0)
    assert [(change["old"], change["new"]) for change in json.loads(moved.stdout)["changes"]] == [("one", "two")]
    assert dumped(box)["plain"]["config"] == {"by": "two"}
    assert "skips this patch" in box.dshconf("bundle", "move", "p", "one", "--first", status=0).stderr
    assert "nothing to change" in box.dshconf("bundle", "add", "p", "one", status=0).stdout
    for name in ("one", "two"):
        box.dshconf("bundle", "remove", "p", name, status=0)
    record = '"dshconf": {\n\t"removedBundles": {\n\t\t"one": "1.0.0",\n\t\t"two": "1.0.0"\n\t}\n}'
    recorded = ",\r\n\t" + record.replace("\n", "\r\n\t") + "\r\n}"
    assert file.read_bytes().decode() == (text % "").removesuffix("\r\n}") + recorded
    box.dshconf("undo", "p", status=0)
    assert dumped(box)["plain"]["config"] == {"by": "two"}


def test_adding_to_a_shipped_profile_creates_it_and_shows_the_effect(box):
    box.bundle("sdk", "no-web", "- id: tool-web\n  disabled: true\n")
    assert "tools lost: web_fetch, web_search" in box.dshconf("bundle", "add", "sdk", "no-web", status=0).stdout
    assert dumped(box, "sdk")["tool-web"]["disabled"] is True


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("add sdk absent", "dsh plugin --profile sdk add absent"),
        ("remove sdk dsh-base", BASE),
        (f"remove sdk {BASE}", "--force"),
        (f"move sdk {BASE}", "--before"),
        (f"move sdk {BASE} --after nothing", "not on this profile"),
        ("add headless @deepseek-ai/dsh-web-app --to 2", "outdated"),
        ("add headless @deepseek-ai/dsh-web-app --to 2", "new NAME --from headless"),
    ],
)
def test_bundle_refuses(box, words, said):
    assert said in box.dshconf("bundle", *words.split(), status=2).stderr
    assert not box.files()


def test_a_copy_names_each_line_that_still_leads_into_its_source(box):
    folder = box.home / "profiles/sdk"
    lines = [
        "- insert:",
        "  - id: notes",
        f"    name: {folder}/notes.mjs",
        "    config:",
        f"      paths: [{folder}/notes.db]",
    ]
    lines += ["      deny: !!js dshHomePath('profiles', 'sdk', 'log')", f"      other: {folder}-minimal/notes.db"]
    box.patch("sdk", "\n".join(lines) + "\n")
    said = box.dshconf("new", "copy", "--from", "sdk", status=0).stderr
    assert said.count("still leads into") == 2
    assert [number for number in range(1, 8) if f"cordis.patch.yml:{number}" in said] == [5, 6]


def test_the_paths_in_the_configs_of_a_copy_lead_into_the_copy(box):
    patch = """\
        - insert:
          - id: notes
            name: ./notes.mjs
            config:
              file: {profiles}/NAME/notes.db  # mine
              log: !!js dshHomePath('profiles', 'NAME', 'log')
              near: ../NAME/notes.mjs
              args: ['--db={profiles}/NAME/a.db']
              project: ../sdk/absent
              other: /backup{profiles}/sdk/notes.db
          - id: guard
            name: ./guard.mjs
            config:
              root: {profiles}/sdk/private
        """.format(profiles=(box.home / "profiles").as_posix())
    box.write("home/profiles/sdk/notes.mjs", "export function apply() {}")
    box.write(
        "home/profiles/sdk/guard.mjs",
        "export function apply(ctx) { ctx.on('tools/pre-execute', () => ({ kind: 'deny' })) }",
    )
    source = box.patch("sdk", patch.replace("NAME", "sdk"))
    before = source.read_text()
    box.dshconf("new", "copy", "--from", "sdk", status=0)
    expected = box.write("expected.yml", patch.replace("NAME", "copy")).read_text()
    assert (box.home / "profiles/copy/cordis.patch.yml").read_text() == expected
    assert source.read_text() == before


def test_the_paths_of_a_broken_profile_lead_into_its_copy_too(box):
    box.profile("own", [BASE, "absent"])
    box.write("home/cordis.patch.yml", ": [")
    box.patch("own", f"- 5\n- {{id: [1], config: {{file: '{box.home}/profiles/own/notes.db'}}}}\n")
    box.dshconf("new", "copy", "--from", "own", status=0)
    assert "profiles/copy/notes.db" in (box.home / "profiles/copy/cordis.patch.yml").read_text()
