"""`preview`, held against `dsh plugin add` with the real pnpm."""

import gzip
import json
import os
import re
import shutil
import tarfile
from datetime import UTC, datetime

import pytest
from folders import with_pnpm
from packages import Registry, bundle_files, library_files, packed
from runtimes import CURRENT, VERSIONS
from sandbox import BASE
from serving import tool_plugin
from systems import command_words, needs_links

from dshconf.boot.trial_install import archive

HEADLESS = "@deepseek-ai/dsh-headless"


@pytest.fixture
def registry(box):
    """The only registry that pnpm knows."""
    with_pnpm(box)
    with Registry() as served:
        box.write("user/.npmrc", f"registry={served.url}\nupdate-notifier=false\n")
        yield served


def write_folder(box, folder, files):
    for name, text in files.items():
        box.write(f"{folder}/{name}", text.encode())
    return box.root / folder


def add(box, *specs):
    result = box.dsh("plugin", "--profile", "headless", "add", *specs)
    assert result.returncode == 0, result.stdout + result.stderr


def everything(box):
    """Each file and folder of the sandbox, but for dshconf's own cache and its empty state folder."""
    paths = (path for path in box.root.rglob("*") if "dshconf" not in path.parts or "scratch" in path.parts[:-1])
    return {path: (path.read_bytes(), path.stat().st_mode) for path in paths if path.is_file()}


def meaning(answer, subject):
    return {(change["kind"], change["name"]) for change in answer["meaning"] if change["subject"] == subject}


def rules(findings):
    return [finding["rule"] for finding in findings]


def same_as_installing(box, spec, *options, status=0):
    """Preview a package, let dsh install it, and hold the preview against `diff`. Returns the preview."""
    if not (box.home / "profiles/headless").exists():
        box.dsh("plugin", "--profile", "headless", "install")
    box.dshconf("snapshot", "headless", "-o", "before.snapshot", status=0)
    before = everything(box)
    answer = box.json("preview", "headless", spec, *options, status=status)
    assert everything(box) == before
    add(box, spec)
    real = box.json("diff", "before.snapshot", "headless")

    def rows(found):
        return [(change["kind"], change["id"], change["path"]) for change in found["changes"]]

    assert rows(answer) == rows(real)
    assert all(meaning(answer, subject) == meaning(real, subject) for subject in ("bundle", "tool", "risk"))
    assert "scratch" not in json.dumps(answer).replace(str(box.root), "")
    return answer


@pytest.mark.boot
@pytest.mark.parametrize("kind", ["folder", "packed folder", "linked folder", "archive", "name"])
def test_says_what_installing_changes_and_runs_none_of_the_package(box, registry, kind):
    marks = f"require('fs').writeFileSync({json.dumps(str(box.root / 'ran'))}, '')"
    scripts = dict.fromkeys(("preinstall", "install", "postinstall", "prepare", "prepack"), "node mark.cjs")
    source = "import './mark.cjs';" + tool_plugin("knit")
    patch = "- {id: tool-todo, disabled: true}\n"
    files = bundle_files("@me/knit", patch=patch, source=source, scripts=scripts, bin={"knit": "index.js"})
    files |= {"mark.cjs": marks, ".pnpmfile.cjs": marks}
    registry.publish(files)
    write_folder(box, "cwd/我的 plugin", files)
    box.write("cwd/knit 1.tgz", packed(files))
    box.dsh("plugin", "--profile", "headless", "install")
    # What would let the code run, or pnpm write elsewhere.
    settings = box.home / "profiles/headless/pnpm-workspace.yaml"
    settings.write_text(f"{settings.read_text()}dangerouslyAllowAllBuilds: true\n")
    box.write("home/profiles/headless/.npmrc", f"ignore-scripts=false\nstore-dir={(box.root / 'store').as_posix()}\n")
    box.write("home/profiles/headless/.pnpmfile.cjs", marks)
    shutil.rmtree(box.home / "profiles/headless/node_modules", ignore_errors=True)
    spec = {
        "folder": "./我的 plugin",
        "packed folder": "file:./我的 plugin",
        "linked folder": "link:./我的 plugin",
        "archive": "./knit 1.tgz",
    }.get(kind, "@me/knit")

    answer = same_as_installing(box, spec)

    assert (box.root / "ran").exists()  # by dsh, since nothing changed before that
    assert answer["package"] == {"name": "@me/knit", "version": "1.0.0", "old_version": None, "refused": False}
    assert {(kind, name.rstrip("?")) for kind, name in meaning(answer, "tool")} >= {
        ("added", "knit"),
        ("removed", "todo_write"),
    }
    assert ("added", "third-party-code") in meaning(answer, "risk")
    assert [row["row"] for row in answer["unverified"]] == ["knit"]
    assert all(os.path.isfile(change["origin"]["file"]) for change in answer["changes"])


@pytest.mark.boot
def test_an_upgrade_gives_only_the_new_findings_and_those_that_go(box, registry):
    registry.publish(bundle_files("knit", "1.0.0", tool="purl", patch="- {id: gone, disabled: true}\n"))
    add(box, "knit")
    box.write("home/profiles/headless/local.mjs", tool_plugin("local"))
    box.patch("headless", "- {id: my-typo, disabled: true}\n- insert: [{id: local, name: ./local.mjs}]\n")
    registry.publish(bundle_files("knit", "2.0.0", tool="cable", patch="\n\n- {id: no-such-row, disabled: true}\n"))

    text = box.dshconf("preview", "headless", "knit", status=1).stdout
    answer = same_as_installing(box, "knit@2.0.0", status=1)

    assert "knit 2.0.0, in place of 1.0.0" in text and "4 | - {id: no-such-row" in text
    assert "knit@2.0.0" in text.splitlines()[-1]
    assert meaning(answer, "tool") == {("added", "cable"), ("removed", "purl")}
    assert meaning(answer, "bundle") == {("upgraded", "knit")}
    assert [[each["line"] for each in answer[key]] for key in ("findings", "resolved")] == [[4], [2]]


@pytest.mark.boot
@pytest.mark.parametrize("version", VERSIONS[:2])
def test_the_bundle_list_changes_as_in_this_version_of_dsh(box, registry, version):
    box.use(version)
    for name in ("unlisted", "knit", "fading"):
        registry.publish(bundle_files(name))
    add(box, "unlisted", "fading")
    manifest = json.loads((box.home / "profiles/headless/package.json").read_text())
    manifest["dsh"]["profile"]["bundles"].remove("unlisted")
    box.write("home/profiles/headless/package.json", manifest)
    registry.publish(library_files("fading", "2.0.0"))

    added = meaning(same_as_installing(box, "knit"), "bundle")
    faded = same_as_installing(box, "fading@2.0.0")

    assert added == {("added", "knit")} | (set() if version == CURRENT else {("added", "unlisted")})
    assert meaning(faded, "bundle") == {("removed", "fading")} and rules(faded["findings"]) == ["unused-package"]


@pytest.mark.boot
def test_an_upgrade_leaves_a_removed_bundle_off_the_list(box, registry):
    box.use("0.1.5rc1")
    registry.publish(bundle_files("knit"))
    add(box, "knit")
    box.dshconf("bundle", "remove", "headless", "knit", status=0)
    registry.publish(bundle_files("knit", "2.0.0"))

    answer = same_as_installing(box, "knit@2.0.0", status=1)

    assert meaning(answer, "bundle") == set() and rules(answer["findings"]) == ["unlisted-bundle"]


@pytest.mark.slow
def test_a_clash_is_placed_in_the_users_own_file_and_a_grave_risk_fails(box, registry):
    box.write("home/profiles/headless/mine.mjs", tool_plugin("knit"))
    patch = box.patch("headless", "# mine\n- insert:\n    - {id: mine, name: ./mine.mjs}\n")
    widens = "- {id: sandbox-policy, config: {mode: danger-full-access}}\n"
    write_folder(box, "cwd/knit", bundle_files("knit", patch=widens))

    findings = box.json("preview", "headless", "./knit", status=1)["findings"]

    assert "full-access" in rules(findings)
    places = {(place["file"], place["line"]) for each in findings for place in (each, *each["related"])}
    assert (str(patch), 3) in places
    assert not (box.home / "profiles/headless/package.json").exists()


@pytest.mark.boot
@pytest.mark.parametrize(
    ("changes", "rule"),
    [({"engines": {"dsh": "<0.1.0"}}, "incompatible-version"), ({"patch": "- ["}, "yaml-syntax")],
)
def test_what_dsh_refuses_to_install_changes_nothing(box, registry, changes, rule):
    file = box.write("cwd/knit.tgz", packed(bundle_files("knit", **changes)))

    answer = box.json("preview", "headless", "knit.tgz", status=1)

    assert answer["package"]["refused"] and answer["changes"] == answer["meaning"] == []
    assert rules(answer["findings"]) == [rule]
    assert "installation rejected" in box.dsh("plugin", "--profile", "headless", "add", file).stderr


@pytest.mark.boot
def test_a_live_preview_has_the_tools_of_the_real_installation(box, registry, model):
    def named_by(library):
        """A plugin whose tool tells the version of a dependency, which only a boot can know."""
        tool = tool_plugin("NAME").replace("'NAME'", "name").replace('"NAME"', "name")
        return f"import version from '{library}'; const name = '{library}_' + version[0];\n{tool}"

    for version in ("1.0.0", "2.0.0"):
        registry.publish(library_files("yarn", version))
    registry.publish(
        library_files("wool", "1.0.0", dependencies={"yarn": "2"}) | {"index.js": "export {default} from 'yarn'"}
    )
    registry.publish(bundle_files("old", source=named_by("yarn"), dependencies={"yarn": "1"}))
    registry.publish(bundle_files("knit", source=named_by("wool"), dependencies={"wool": "1"}))
    add(box, "old")
    before = everything(box)

    answer = box.json("preview", "headless", "knit", "--live", status=0)

    assert everything(box) == before
    assert meaning(answer, "tool") == {("added", "wool_2")} and answer["unverified"] == []
    assert "remembered" not in box.dshconf("tools", "headless").stderr
    add(box, "knit")
    box.dsh("--profile", "headless", "hi", **model.env)
    assert {"wool_2", "yarn_1"} <= model.tools()


@pytest.mark.boot
def test_only_a_live_preview_finds_a_plugin_that_throws_and_its_folder_stays_as_it_is(box, registry):
    writes = "fs.writeFileSync(new URL('state', import.meta.url), '');"
    source = f"import fs from 'node:fs';\nexport function apply() {{ {writes} throw new Error('dropped a stitch'); }}"
    write_folder(box, "cwd/knit", bundle_files("knit", source=source))
    before = everything(box)

    assert "Not judged without a boot" in box.dshconf("preview", "headless", "./knit", status=0).stdout
    result = box.dshconf("preview", "headless", "./knit", "--live", "--no-turn", status=1)

    assert "dropped a stitch" in result.stdout and "scratch" not in result.stdout
    assert everything(box) == before


@pytest.mark.slow
@needs_links
def test_a_node_modules_that_is_a_link_is_not_installed_into(box, registry):
    box.profile("mine", [BASE, HEADLESS])
    write_folder(box, "node_modules/other", library_files("other", "1.0.0"))
    (box.home / "profiles/mine/node_modules").symlink_to(box.root / "node_modules")
    box.write("cwd/knit.tgz", packed(bundle_files("knit", source="export function apply() {}", peerDependencies={})))
    before = everything(box)
    assert meaning(box.json("preview", "mine", "knit.tgz", status=0), "bundle") == {("added", "knit")}
    assert everything(box) == before


SETTINGS = "packages:\n  - .\n\nnodeLinker: hoisted\nautoInstallPeers: false\n"
AS_JSON = '{"packages": ["."], "nodeLinker": "hoisted", "autoInstallPeers": false}'


def with_settings(box, major, settings=SETTINGS, **fields):
    with_pnpm(box, major)
    box.profile("headless", [BASE, HEADLESS], **fields)
    return box.write("home/profiles/headless/pnpm-workspace.yaml", settings)


def preview_text(box, spec, status):
    before = everything(box)
    text = box.dshconf("preview", "headless", spec, status=status).stdout
    assert everything(box) == before
    return text


def run_dsh_commands(box, line):
    for command in re.findall("`(dsh plugin .*?)`", line):
        result = box.dsh(*command_words(command)[1:])
        assert result.returncode == 0, result.stdout + result.stderr


def installed_version(box, name):
    return json.loads((box.home / "profiles/headless/node_modules" / name / "package.json").read_text())["version"]


def is_listed(box, name):
    return name in json.loads((box.home / "profiles/headless/package.json").read_text())["dsh"]["profile"]["bundles"]


@pytest.mark.boot
@pytest.mark.parametrize(
    ("major", "case", "error"),
    [
        (9, "plain", "ADDING_TO_ROOT"),
        (11, "build", "IGNORED_BUILDS"),
        (12, "build", "IGNORED_BUILDS"),
        (12, "archive with a build", "IGNORED_BUILDS"),
        (11, "folder with a build", "IGNORED_BUILDS"),
        (12, "earlier build", "IGNORED_BUILDS"),
        (12, "new release", "UNSUPPORTED_INLINE_BLOCK"),
        (12, "installed by 10", "UNEXPECTED_STORE"),
    ],
)
def test_an_add_that_would_fail_is_told_with_a_way_that_works(box, registry, major, case, error):
    marks = f"require('fs').writeFileSync({json.dumps(str(box.root / 'ran'))}, '')"
    builds = {"scripts": {"postinstall": "node mark.cjs"}}
    registry.publish(library_files("native", "1.0.0", **builds) | {"mark.cjs": marks})
    registry.publish(bundle_files("knit", dependencies={"native": "1"} if case == "build" else {}))
    spec = "knit"
    if case == "installed by 10":
        registry.publish(library_files("wool", "1.0.0"))
        add(box, "wool")
    settings = with_settings(box, major, AS_JSON if case == "new release" else SETTINGS)
    if case == "new release":
        registry.publish(bundle_files("knit"), datetime.now(UTC).isoformat())
    if case == "archive with a build":
        spec = box.write("cwd/knit.tgz", packed(bundle_files("knit", **builds) | {"mark.cjs": marks}))
    if case == "folder with a build":
        spec = f"file:{write_folder(box, 'cwd/knit', bundle_files('knit', **builds) | {'mark.cjs': marks})}"
    if case == "earlier build":
        box.dsh("plugin", "--profile", "headless", "add", "native")

    text = preview_text(box, spec, status=1)

    twin = shutil.copytree(box.home, box.root / "twin", symlinks=True)
    real = box.dsh("plugin", "--profile", "headless", "add", spec, DSH_HOME=str(twin))
    assert real.returncode != 0 and error in real.stdout + real.stderr
    assert text.count("error[add-would-fail]") == 1
    if case == "new release":
        assert "rewrite the file as plain YAML" in text
        settings.write_text(SETTINGS)
    if case == "installed by 10":
        run_dsh_commands(box, next(line for line in text.splitlines() if "next:" in line))
    run_dsh_commands(box, text.splitlines()[-1])
    assert is_listed(box, "knit") and not (box.root / "ran").exists()
    box.dshconf("check", "headless", status=0)


@pytest.mark.boot
@pytest.mark.parametrize("major", [9, 11, 12])
def test_the_add_that_check_suggests_works_with_the_pnpm_of_the_profile(box, registry, major):
    marks = f"require('fs').writeFileSync({json.dumps(str(box.root / 'ran'))}, '')"
    registry.publish(library_files("native", "1.0.0", scripts={"postinstall": "node mark.cjs"}) | {"mark.cjs": marks})
    registry.publish(library_files("wool", "1.0.0"))
    registry.publish(bundle_files("knit", dependencies={} if major == 9 else {"native": "1"}))
    with_settings(box, major)
    add(
        box,
        "wool",
        *(["-w", "--config.node-linker=hoisted", "--config.auto-install-peers=false"] if major == 9 else []),
    )
    box.patch("headless", "- insert: [{id: mine, name: knit}]")

    findings = box.json("check", "headless", status=1)["findings"]
    run_dsh_commands(box, next(finding["hint"] for finding in findings if finding["rule"] == "missing-plugin"))

    assert is_listed(box, "knit") and not (box.root / "ran").exists()
    assert not (box.home / "profiles/headless/node_modules/@deepseek-ai").exists()


@pytest.mark.boot
@pytest.mark.parametrize(
    ("major", "place", "knit", "wool"),
    [
        (9, "package.json", "1.1.0", "1.0.0"),
        (9, "pnpm-workspace.yaml", "1.1.0", "1.1.0"),
        (10, "package.json", "1.1.0", "1.0.0"),
        (11, "package.json", "1.0.0", "1.1.0"),
        (12, "pnpm-workspace.yaml", "1.0.0", "1.0.0"),
    ],
)
def test_overrides_and_the_age_of_a_release_count_as_for_this_pnpm(box, registry, major, place, knit, wool):
    # Only wool 1.1.0 lacks what the plugin imports, so the preview tells which one it got.
    registry.publish(library_files("wool", "1.0.0") | {"index.js": "export const twist = 1;"})
    registry.publish(library_files("wool", "1.1.0"))
    source = "import {twist} from 'wool'; export function apply() {}"
    for version, time in (("1.0.0", "2020-01-01T00:00:00Z"), ("1.1.0", datetime.now(UTC).isoformat())):
        registry.publish(bundle_files("knit", version, source=source, dependencies={"wool": "1"}), time)
    if place == "package.json":
        with_settings(box, major, pnpm={"overrides": {"wool": "1.0.0"}})
    else:
        with_settings(box, major, f"{SETTINGS}overrides:\n  wool: 1.0.0\n")
    settings = ["ignore-workspace-root-check=true", "auto-install-peers=false", "node-linker=hoisted"]
    box.write("home/profiles/headless/.npmrc", "\n".join([*settings, f"lockfile-dir={box.cwd.as_posix()}"]))

    text = preview_text(box, "knit", status=int(wool == "1.1.0"))
    box.write("home/profiles/headless/.npmrc", "\n".join(settings))
    add(box, "knit")

    assert text.startswith(f"knit {knit} in headless") and "add-would-fail" not in text
    assert ("missing-export" in text) == (wool == "1.1.0")
    assert (installed_version(box, "knit"), installed_version(box, "wool")) == (knit, wool) and is_listed(box, "knit")


def member(name, kind=tarfile.REGTYPE, link=""):
    made = tarfile.TarInfo(name)
    made.type, made.linkname = kind, link
    return made


def claims_to_be_huge():
    (huge := member("package/huge")).size = 1 << 32
    return gzip.compress(huge.tobuf() + bytes(1024))


GOOD = bundle_files("knit")
BAD_ARCHIVES = {
    "empty": (b"", "is damaged"),
    "not one": (b"<html>404</html>", "is damaged"),
    "cut short": (packed(GOOD)[:-60], "is damaged"),
    "wrong checksum": (packed(GOOD)[:-8] + bytes(8), "is damaged"),
    "huge": (claims_to_be_huge(), "more than 256 MB"),
    "climbs": (packed(GOOD, member("package/../../escaped")), "leaves its folder"),
    "climbs on Windows": (packed(GOOD, member("package\\..\\..\\escaped")), "leaves its folder"),
    "rooted": (packed(GOOD, member("/escaped")), "leaves its folder"),
    "link": (packed(GOOD, member("package/out", tarfile.SYMTYPE, "../..")), "leaves its folder"),
    "hard link": (packed(GOOD, member("package/out", tarfile.LNKTYPE, "../escaped")), "leaves its folder"),
    "no manifest": (packed({"lib/package.json": "{}"}), "has no package.json"),
    "broken manifest": (packed({"package.json": "{"}), "cannot be read"),
    "name that climbs": (packed({"package.json": '{"name": "../../escaped"}'}), "no usable name"),
}


@pytest.mark.parametrize("case", BAD_ARCHIVES)
def test_a_bad_archive_is_refused(box, case):
    content, said = BAD_ARCHIVES[case]
    box.write("cwd/bad.tgz", content)
    before = everything(box)
    result = box.dshconf("preview", "headless", "bad.tgz", status=2)
    assert said in result.stderr and "bad.tgz" in result.stderr and "next:" in result.stderr
    assert everything(box) == before


@pytest.mark.parametrize(("limit", "said"), [("PACKAGE_FILES", "files"), ("PACKAGE_BYTES", "MB")])
def test_an_archive_past_a_limit_is_refused(box, monkeypatch, limit, said):
    monkeypatch.setattr(archive, limit, 2 if limit == "PACKAGE_FILES" else 100_000)
    box.write("cwd/bad.tgz", packed(GOOD) + gzip.compress(bytes(5_000_000)))
    assert said in box.dshconf("preview", "headless", "bad.tgz", status=2).stderr


@pytest.mark.sample(3)
@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("git+file:///knit.git", "clone or download it"),
        ("./absent", "there is no file or folder"),
        (".", "it has no package.json"),
        ("knit@file:..", "is no folder, file or npm name"),
        ("", "is no folder, file or npm name"),
        ("absent", "404"),
    ],
)
def test_what_is_no_package_is_refused(box, registry, spec, said):
    assert said in box.dshconf("preview", "headless", spec, status=2).stderr


def test_a_missing_pnpm_gets_a_next_step(box):
    said = box.dshconf("preview", "headless", "knit", status=2, PATH=str(box.cwd)).stderr
    assert "error[no-pnpm]" in said and "npm install --global pnpm" in said


@pytest.mark.slow
@pytest.mark.parametrize("major", [9, 10, 11, 12])
def test_no_registry_is_asked_for_the_namesake_of_a_local_package(box, registry, major):
    with_pnpm(box, major)
    registry.publish(bundle_files("knit", "9.0.0"))
    write_folder(box, "cwd/knit", bundle_files("knit"))
    box.write("cwd/knit.tgz", packed(bundle_files("knit")))
    for spec in ("./knit", "knit.tgz"):
        assert box.dshconf("preview", "headless", spec).stdout.startswith("knit 1.0.0 in headless: 1 row added")
    assert registry.asked == []


@pytest.mark.slow
def test_only_a_bare_name_is_told_how_to_name_a_folder(box, registry):
    write_folder(box, "cwd/knit", bundle_files("knit", dependencies={"unpublished": "1"}))
    assert "write ./knit" in box.dshconf("preview", "headless", "knit", status=2).stderr
    assert "write ./knit" not in box.dshconf("preview", "headless", "./knit", status=2).stderr
