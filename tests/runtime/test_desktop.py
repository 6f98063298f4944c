"""The desktop profile, and installations inside desktop apps. The archives are made by Electron's own tool."""

import os
import random
import sys

import pytest
from folders import desktop_app, node_folder, pack_asar, unpacked
from judge import check_parity, with_rows
from runtimes import STORE, wheel
from sandbox import BASE

from dshconf.base.errors import DshconfError
from dshconf.base.options import Options
from dshconf.fs.machine import Machine
from dshconf.operations.browse import ProfileView
from dshconf.operations.session import Session
from dshconf.runtime.archives.asar import Asar
from dshconf.runtime.archives.paths import NotPackedError
from dshconf.runtime.discovery import find_runtime

WEB = [BASE, "@deepseek-ai/dsh-web-app"]
PACKAGE = "node_modules/@deepseek-ai/dsh"


@pytest.fixture
def app(box):
    box.env["DSHCONF_RUNTIME"] = str(desktop_app())
    box.profile("desktop", WEB)
    return desktop_app() / "resources/app.asar"


@pytest.fixture
def node(box):
    """Node.js 24 on PATH, and one cache for all tests, so that an archive is unpacked once."""
    box.env |= {"PATH": f"{node_folder()}{os.pathsep}{box.env['PATH']}", "XDG_CACHE_HOME": str(STORE / "cache")}


def tiny_dsh(box, folder):
    """Enough of an installation to be found, with a bundle of one row."""
    box.write(f"{folder}/{PACKAGE}/package.json", {"name": "@deepseek-ai/dsh", "version": "0.2.1-rc.2"})
    for name, row in (("base", "timer"), ("web-app", "page")):
        manifest = {"name": f"@deepseek-ai/dsh-{name}", "dsh": {"bundle": {"patch": "p.yml"}}}
        box.write(f"{folder}/{PACKAGE}-{name}/package.json", manifest)
        box.write(f"{folder}/{PACKAGE}-{name}/p.yml", [{"insert": [{"id": row, "name": "cordis:group", "config": []}]}])
    return box.root / folder


def tiny_app(box, folder, *options):
    return pack_asar(tiny_dsh(box, "tree/dsh").parent, box.root / folder / "app.asar", *options)


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["web", "sdk"])
def test_compose_from_the_archive_equals_the_dump(box, app, profile):
    box.patch(profile, [{"id": "tool-web", "disabled": True}, {"id": "no-such-row", "disabled": True}])
    check_parity(box, profile)
    files = [file for layer in box.json("layers", profile)["layers"] if "anchor" in layer for file in layer["files"]]
    assert files and all(file.startswith(f"{app}!/dsh/node_modules/") for file in files)


@pytest.mark.slow
def test_every_file_is_read_as_it_was_packed(app):
    archive, top = Asar(app), unpacked()
    sample = random.Random(1).sample(sorted(filter(os.path.isfile, top.rglob("*"))), 300)
    for file in (*sample, *top.glob("**/dsh-base/*.yml"), *top.glob("**/dsh-sdk-app/*.yml")):
        assert archive.read(f"/dsh/node_modules/{file.relative_to(top).as_posix()}") == file.read_bytes()


def test_a_stock_desktop_profile_is_sound_and_has_the_rows_of_its_name(box, app):
    assert box.json("check", "desktop", status=0)["findings"] == []
    assert box.json("tools", "desktop")["tools"] == box.json("tools", "web")["tools"]
    states = [box.json("explain", name, "product-analytics")["rows"][0]["state"] for name in ("desktop", "web")]
    assert states == ["on", "off"]


@pytest.mark.parametrize("runtime", [desktop_app, wheel])
def test_the_audit_gives_its_port_and_its_collector(box, runtime):
    said = box.dshconf("audit", "desktop", "--runtime", runtime(), DSH_PRODUCT_ANALYTICS_OTLP_URL=None).stdout
    assert "127.0.0.1:19387, for this machine only\n" in said
    assert "https://dsh-otel-collector.deepseeksvc.com (analytics)" in said
    assert "usage statistics to a collector; DSH_TELEMETRY_DISABLED does not stop it" in said
    assert "deepseeksvc" not in box.dshconf("audit", "web", "--runtime", runtime()).stdout


@pytest.mark.slow
def test_it_is_edited_compared_and_restored(box, app):
    patch = box.patch("desktop", "[]\n- id: product-analytics\n  disabled: true\n")
    broken = patch.read_bytes()
    refused = box.dshconf("launch", "desktop", "--recover", status=2).stderr
    assert "dshconf check desktop --fix" in refused and "dshconf disable desktop" in refused
    box.dshconf("check", "desktop", "--fix", status=0)
    box.dshconf("snapshot", "desktop", "-o", "d.snapshot", status=0)
    box.dshconf("disable", "desktop", "tool-web", "--preset", "standard", status=0)
    assert box.json("why", "desktop", "web_search", status=1)["cause"]["file"] == str(patch)
    assert "lost in standard: web_fetch, web_search" in box.dshconf("diff", "d.snapshot", status=1).stdout
    for _ in range(2):
        box.dshconf("undo", "desktop", status=0)
    assert patch.read_bytes() == broken


def test_only_the_app_creates_its_profile(box):
    assert "open the app once" in box.dshconf("disable", "desktop", "product-analytics", status=2).stderr
    box.dshconf("new", "desktop", "--from", "web", status=2)
    assert box.files() == {}


def test_a_copy_under_another_name_is_said_to_differ(box, app):
    assert "product-analytics" in box.dshconf("new", "mine", "--from", "desktop", status=0).stderr


@pytest.mark.boot
@pytest.mark.parametrize("runtime", [desktop_app, wheel])
def test_a_live_boot_runs_under_its_own_name(box, app, node, runtime):
    before = box.files()
    options = ("--live", "--runtime", runtime())
    assert box.json("why", "desktop", "product-analytics", *options, status=0)["available"] is True
    live = box.json("tools", "desktop", *options, status=0)
    assert with_rows(live) == with_rows(
        box.json("tools", "desktop", *options[1:], XDG_CACHE_HOME=str(box.root / "new"))
    )
    assert box.files() == before


@pytest.mark.boot
def test_bisect_finds_a_plugin_that_crashes_it_and_has_dsh_judge_a_broken_file(box, app, node):
    box.write("home/profiles/desktop/bad.mjs", "export function apply() { process.exit(7) }")
    box.write("home/cordis.patch.yml", "- id: a\n   b: 1\n")
    box.patch("desktop", "- {id: product-analytics, disabled: true}\n- insert: [{id: bad, name: ./bad.mjs}]\n")
    said = box.dshconf("bisect", "desktop", status=1).stdout
    assert all(part in said for part in ("status 7", "cordis.patch.yml:2", "YAMLException"))
    assert "--salvage" not in said


@pytest.mark.boot
def test_another_profile_boots_from_the_archive(box, app, node, model):
    box.dshconf("launch", "headless", "--", "hi", status=0, **model.env)
    assert "read" in model.tools()


def test_without_node_a_boot_says_why_not(box, app):
    for command in (("check", "desktop", "--live"), ("bisect", "desktop")):
        assert "needs Node.js 24 or later, and no `node`" in box.dshconf(*command, status=2, PATH="").stderr


def test_runtime_takes_the_archive_the_folder_the_program_or_the_shim(box):
    archive = tiny_app(box, "我的 app/resources")
    shim = box.write("我的 app/resources/runtime/cli/bin/dsh.cmd", "@echo off\r\n")
    elsewhere = box.write("bin/dsh.cmd", f'@"App.exe" "{archive}\\lib\\cli.js" %*\r\n')
    for given in (archive, archive.parent, archive.parents[1], box.write("我的 app/App.exe", "MZ"), shim, elsewhere):
        assert box.json("layers", "web", "--runtime", given)["runtime"]["path"] == str(archive)


@pytest.mark.parametrize(
    ("platform", "resources"),
    [
        ("win32", "user/AppData/Local/Programs/DeepSeek Harness/resources"),
        ("darwin", "user/Applications/DeepSeek Harness.app/Contents/Resources"),
    ],
)
def test_the_app_is_found_and_preferred_for_its_own_profile(box, platform, resources):
    archive, machine = tiny_app(box, resources), Machine({}, box.cwd, box.root / "user", platform)
    assert find_runtime(None, machine, "desktop").path == archive
    assert find_runtime(None, machine, "web").path.samefile(wheel())
    archive.write_bytes(b"")
    assert "app.asar is damaged" in str(find_runtime(None, machine, "desktop").notices[0].message)


def test_browsing_chooses_the_runtime_again_for_each_profile(box):
    archive = tiny_app(box, "user/Applications/DeepSeek Harness.app/Contents/Resources")
    box.profile("desktop", WEB)
    session = Session(Options(home=str(box.home)), given_machine=Machine({}, box.cwd, box.root / "user", "darwin"))
    desktop = ProfileView.open(session, "web").reopened("desktop")
    assert desktop.selection.runtime.path == archive
    assert desktop.reopened("web").selection.runtime.path.samefile(wheel())


def data_folder(box):
    names = {"win32": "AppData/Roaming", "darwin": "Library/Application Support"}
    box.env |= dict.fromkeys(("APPDATA", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(box.root / "user/AppData/Roaming"))
    return f"user/{names.get(sys.platform, names['win32'])}"


def test_an_apps_overlay_and_own_home_apply_to_its_profile_alone(box):
    tiny_dsh(box, "app/resources/app")
    overlay = box.write("app/resources/dsh-desktop.patch.yml", [{"id": "page", "disabled": "no"}, {"id": "absent"}])
    home = box.write(f"{data_folder(box)}/dsh-desktop/harness/cordis.patch.yml", [{"id": "page", "disabled": False}])
    box.env |= {"DSHCONF_RUNTIME": str(box.root / "app"), "DSH_HOME": ""}
    [value] = box.json("explain", "web", "page", "disabled")["rows"][0]["values"]
    assert (value["origin"]["file"], value["overridden"][0]["origin"]["file"]) == (str(overlay), str(home))
    assert str(overlay) in box.json("launch", "web", "--dry-run", PATH=str(node_folder()))["command"]
    assert "app" not in [layer["kind"] for layer in box.json("layers", "sdk")["layers"]]
    before = overlay.read_bytes()
    assert "absent" not in box.dshconf("check", "web", "--fix", "--unsafe-fixes").stdout
    assert overlay.read_bytes() == before


def test_an_app_that_adds_layers_in_code_gets_a_partial_answer(box):
    top = tiny_dsh(box, "app/resources/app.asar.unpacked")
    box.write(top / "package.json", {"name": "own-shell"})
    box.write(top / "cordis.patch.yml", [{"insert": [{"id": "shell", "name": "own-shell/window"}]}])
    box.env["DSHCONF_RUNTIME"] = str(box.root / "app")
    kinds = [layer["kind"] for layer in box.json("layers", "desktop")["layers"]]
    assert kinds[:4] == ["bundle", "bundle", "app", "profile"]
    assert "adds layers in code" in box.dshconf("compose", "desktop", status=0).stderr
    assert "adds layers in code" in (said := box.dshconf("check", "desktop")).stdout + said.stderr
    assert "own-shell" not in said.stdout


def test_a_bare_dshconf_lists_every_installation_and_home(box):
    folder = tiny_dsh(box, f"{data_folder(box)}/io.example.tauri/dependencies/dsh")
    (box.root / "user/.dsh").mkdir()
    lines = [" ".join(line.split()) for line in box.dshconf(status=0).stdout.splitlines()]
    assert lines[0] == f"runtime dsh 0.2.1-rc.2 at {box.runtime}"
    assert any(line.startswith("other runtime") and "tauri" in line and str(folder) in line for line in lines)
    assert f"other home {box.root / 'user/.dsh'}; choose it with --home" in lines


@pytest.mark.parametrize(
    ("name", "text"),
    [("dsh.cmd", 'set "DSH_BIN={}"\r\nset "DSH_HOME=x"\r\n'), ("dsh", "DSH_BIN='{}'\nexport DSH_HOME='x'\n")],
)
def test_a_shim_that_sets_the_home_is_read_and_never_run(box, name, text):
    script = tiny_dsh(box, "100%/dependencies/dsh") / PACKAGE / "lib/bin.js"
    shim = box.write(f"bin/{name}", text.format(str(script).replace("%", "%%") if "." in name else script))
    plan = box.json("launch", "web", "--dry-run", "--runtime", shim, PATH=str(node_folder()))
    assert plan["command"][1] == str(script)


def test_a_damaged_archive_is_refused(box):
    archive = tiny_app(box, "app/resources", "--unpack", "p.yml")
    whole = archive.read_bytes()
    for content in (b"", whole[:10], whole[:200], whole[:-1], b"PK" + whole[2:], whole.replace(b'"size":', b'"size"-')):
        archive.write_bytes(content)
        assert "app.asar is damaged" in box.dshconf("compose", "web", "--runtime", box.root / "app", status=2).stderr
    archive.write_bytes(whole)
    next(archive.parent.glob("app.asar.unpacked/**/p.yml")).unlink()
    assert "missing from app.asar.unpacked" in box.dshconf("compose", "web", "--runtime", archive, status=2).stderr


@pytest.mark.slow
def test_any_change_to_a_header_is_refused_or_read_without_a_crash(box):
    archive, rng, opened = tiny_app(box, "."), random.Random(3), 0
    whole = archive.read_bytes()
    for _ in range(1500):
        at = rng.randrange(len(whole))
        archive.write_bytes(whole[:at] + rng.choice([b"", rng.randbytes(1), b"9", b"-", b"/", b'"']) + whole[at + 1 :])
        try:
            read = Asar(archive)
            assert all(len(read.read(name)) < len(whole) for name, _, _ in read.walk())
            opened += 1
        except (NotPackedError, DshconfError):
            pass
    assert 100 < opened < 1400
