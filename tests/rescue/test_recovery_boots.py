"""`launch --recover` on the real runtime, against the loopback model."""

import errno
import json
import os
import re
import stat
from pathlib import Path

import pytest
from altered import coming
from folders import use_folder
from runtimes import CURRENT, VERSIONS
from sandbox import BASE
from serving import Launch, overlay_running, shadows, tool_plugin, uploads
from systems import CAN_LINK, SHELL_TOOL, WINDOWS, needs_links, needs_signals

from dshconf.boot.homes import sync_back
from dshconf.fs.folders import make_junction

HEADLESS, MINIMAL = "@deepseek-ai/dsh-headless", "@deepseek-ai/dsh-sdk-minimal"
BROKEN = "[]\n- id: tool-web\n  disabled: true\n"


def install_third_party(box, profile, shipped):
    """One bundle copied into the profile, and one `link:` dependency, as pnpm leaves them."""
    peers = {"main": "index.js", "peerDependencies": {"@deepseek-ai/dsh-tools": "*"}}
    for name in ("copied", "linked"):
        patch = f"- insert: [{{id: {name}, name: {name}}}]\n"
        folder = box.bundle(profile, name, patch, {"index.js": tool_plugin(name)}, **peers)
    folder.rename(box.root / "checkout")
    if CAN_LINK:
        folder.symlink_to(os.path.relpath(box.root / "checkout", folder.parent), target_is_directory=True)
    elif not make_junction(folder, box.root / "checkout"):
        pytest.skip("no link can be made here")
    dependencies = {"copied": "1.0.0", "linked": "link:../../../checkout"}
    box.profile(profile, [*shipped, "copied", "linked"], dependencies=dependencies)


def from_dsh(stderr):
    """stderr without our notes, and our word on the tools that the broken patch had switched off."""
    return re.sub(r"(?m)^(?:note|warning\[tools-return\]).*\n(?:(?:  .*)?\n)*", "", stderr)


@pytest.mark.boot
@pytest.mark.parametrize("version", VERSIONS)
def test_boots_past_everything_broken_with_the_users_key_bundles_and_skills(box, model, version):
    box.use(version)
    install_third_party(box, "headless", [BASE, HEADLESS])
    box.patch("headless", BROKEN)
    if version != CURRENT:  # where a linked package cannot import the runtime's, in any boot
        box.write("checkout/index.js", "export function apply() { console.log('linked'); }")
    box.write("home/cordis.patch.yml", "- id: tool-fs\n\tdisabled: true\n")
    box.write("home/.env", "DSH_TOOLS_MODE=ptc\nDEEPSEEK_API_KEY=key-from-the-home\n")
    box.write("home/skills/knit/SKILL.md", "---\nname: knit\ndescription: Knits a scarf.\n---\nKnit.\n")
    box.write("home/AGENTS.md", "Always say ahoy.\n")
    before = box.files()

    result = box.dshconf("launch", "headless", "--recover", "--", "hello there", status=0, DEEPSEEK_BASE_URL=model.url)

    assert result.stdout.split()[-1] == "ok"
    assert from_dsh(result.stderr) == ""
    sent = json.dumps(model.requests)
    assert all(text in sent for text in ("hello there", "Knits a scarf", "Always say ahoy"))
    assert "key-from-the-home" in json.dumps(model.headers)
    assert {"copied", SHELL_TOOL} <= model.tools()
    assert "linked" in (model.tools() if version == CURRENT else result.stdout)
    assert not [key for request in model.requests for key in uploads(request)]
    for said in ("left out the profile patch", "left out the home patch", "left out DSH_TOOLS_MODE", "telemetry"):
        assert said in result.stderr
    assert ("session-title-llm" in result.stderr) == (version != CURRENT)
    after = box.files()
    assert {file: after.get(file) for file in before} == before
    assert any(file.is_relative_to(box.home / "sessions") for file in after)
    assert not [file for file in after.keys() - before.keys() if file.is_relative_to(box.home / "profiles")]
    assert shadows(box) == []


@pytest.mark.boot
def test_resumes_a_session_of_an_ordinary_boot_which_does_upload(box, model):
    first = box.dshconf("launch", "headless", "--", "--json", "my first words", status=0, **model.env)
    assert any(map(uploads, model.requests))
    session = re.search(r"session-[0-9a-f-]{36}", first.stdout)[0]
    box.patch("headless", BROKEN)
    model.requests.clear()

    box.dshconf("launch", "headless", "--recover", "--", "--session-id", session, "again", status=0, **model.env)

    assert "my first words" in json.dumps(model.requests)
    assert not any(map(uploads, model.requests))


@pytest.mark.boot
@pytest.mark.parametrize("version", VERSIONS)
def test_speaks_json_rpc_and_prefers_stored_credentials_as_dsh_does(box, model, version):
    box.use(version).patch("sdk", BROKEN)
    box.write("home/.credentials.yaml", "version: 1\nrefs:\n  DEEPSEEK_API_KEY: the-stored-key\n").chmod(0o600)
    box.write("home/.env", "DEEPSEEK_API_KEY=an-old-key\n")
    before = box.files()
    with Launch(box, "sdk", "--recover", DEEPSEEK_BASE_URL=model.url) as launch:
        request = launch.ready().prompt(model, "over the pipe")
        assert launch.finish() == 0
        assert from_dsh(launch.stderr) == ""
    assert not uploads(request)
    assert "the-stored-key" in json.dumps(model.headers)
    assert before.items() <= box.files().items()


@needs_signals
@pytest.mark.boot
@pytest.mark.parametrize("version", VERSIONS[:2])
def test_web_serves_and_leaves_no_settings_behind(box, version):
    box.use(version).patch("web", BROKEN)
    with Launch(box, "web", "--recover", "--", "--no-open", "--port", "0") as launch:
        assert any("http://127.0.0.1:" in line for line in launch.lines()), launch.stderr
        launch.process.terminate()
        assert launch.process.wait() == 0
        # The wheel of 0.2.1 cannot import these two in any boot.
        rows = set(re.findall(r"(?m)^\s*([\w-]+) \(@deepseek-ai", launch.stderr))
        assert rows <= {"workspace-controller", "office-to-pdf"}, launch.stderr
        assert "is kept in" not in launch.stderr
    assert shadows(box) == []


@needs_links
@pytest.mark.boot
@pytest.mark.parametrize("version", VERSIONS[:2])
def test_a_bundle_in_pnpms_linked_layout_keeps_its_dependencies(box, model, version):
    source = "import 'helper';" + tool_plugin("stored")
    patch = "- insert: [{id: stored, name: stored}]\n"
    link = box.use(version).bundle("mine", "stored", patch, {"index.js": source}, main="index.js")
    store = "home/profiles/mine/node_modules/.pnpm"
    box.write(f"{store}/helper@1/node_modules/helper/index.js", "")
    beside = box.root / store / "stored@1/node_modules"
    beside.mkdir(parents=True)
    (beside / "helper").symlink_to("../../helper@1/node_modules/helper", target_is_directory=True)
    link.rename(beside / "stored")
    link.symlink_to(".pnpm/stored@1/node_modules/stored", target_is_directory=True)
    box.profile("mine", [MINIMAL, "stored"], dependencies={"stored": "1.0.0"})
    before = box.files()
    with Launch(box, "mine", "--recover", **model.env) as launch:
        launch.ready().prompt(model, "hi")
        assert launch.finish() == 0
    assert "stored" in model.tools()
    assert before.items() <= box.files().items()


@pytest.mark.boot
def test_stock_leaves_out_third_party_bundles(box, model):
    install_third_party(box, "mine", [MINIMAL])
    with Launch(box, "mine", "--recover", "--stock", **model.env) as launch:
        launch.ready().prompt(model, "hi")
        assert launch.finish() == 0
        assert 'left out: bundle "copied"' in launch.stderr
        assert from_dsh(launch.stderr) == ""
    assert model.tools() and not {"copied", "linked"} & model.tools()


@pytest.mark.boot
def test_boots_past_an_unreadable_manifest(box, model):
    manifest = box.profile("mine", [MINIMAL])
    manifest.write_bytes(manifest.read_bytes()[:-8])
    before = box.files()
    with Launch(box, "mine", "--recover", **model.env) as launch:
        launch.ready().prompt(model, "hi")
        assert launch.finish() == 0
        assert "legible" in launch.stderr
    assert before.items() <= box.files().items()


WRITES = """
const write = (name, text) => {
  fs.mkdirSync(`${home}/${name}`.replace(/[^/]*$/, ''), { recursive: true });
  fs.writeFileSync(`${home}/${name}`, text);
};
write('notes/today/a.txt', 'in a new folder');
write('skills/new.md', 'in an old folder');
write('fresh.json', 'a new file');
write('old.json', 'changed');
write('profiles/sdk-minimal/data/b.txt', 'beside the profile');
write('profiles/sdk-minimal/cordis.patch.yml', '- {id: timer, config: {}}\\n');
"""
DATA = {
    "notes/today/a.txt": "in a new folder",
    "skills/new.md": "in an old folder",
    "fresh.json": "a new file",
    "profiles/sdk-minimal/data/b.txt": "beside the profile",
}


def home_with_data(box):
    box.patch("sdk-minimal", BROKEN)
    box.write("home/old.json", "as it was")
    box.write("home/skills/old.md", "")
    return box.files()


def check_data_and_settings(box, before, stderr):
    assert {name: (box.home / name).read_text(encoding="utf-8") for name in DATA} == DATA
    assert before.items() <= box.files().items()
    kept = {Path(file).name: Path(file).read_text(encoding="utf-8") for file in re.findall(r"is kept in (.*)", stderr)}
    assert kept == {"old.json": "changed", "cordis.patch.yml": "- {id: timer, config: {}}\n"}
    assert shadows(box) == []


@pytest.mark.boot
def test_new_data_goes_home_and_changed_settings_are_kept(box):
    before = home_with_data(box)
    with Launch(box, "sdk-minimal", "--recover", *overlay_running(box, WRITES)) as launch:
        assert launch.ready().finish() == 0
        check_data_and_settings(box, before, launch.stderr)


@pytest.mark.boot
@pytest.mark.parametrize("following", [["--recover"], []], ids=["recovery", "ordinary"])
def test_after_kill_9_the_next_launch_finishes_the_work(box, following):
    before = home_with_data(box)
    with Launch(box, "sdk-minimal", "--recover", *overlay_running(box, WRITES)) as launch:
        launch.ready().process.kill()
        list(launch.lines())  # ends only when dsh, which shares the pipe, is gone too
    assert before.items() <= box.files().items()
    [stale] = shadows(box)
    assert WINDOWS or stat.S_IMODE(stale.stat().st_mode) == 0o700

    result = box.dshconf("launch", "sdk", *following, "--", "--dump-config", status=0)

    check_data_and_settings(box, before, result.stderr)


@pytest.mark.boot
def test_a_launch_that_refuses_the_patch_brings_the_data_of_a_killed_recovery_home(box):
    box.patch("sdk", BROKEN)
    before = home_with_data(box)
    with Launch(box, "sdk-minimal", "--recover", *overlay_running(box, WRITES)) as launch:
        launch.ready().process.kill()
        list(launch.lines())
    check_data_and_settings(box, before, box.dshconf("launch", "sdk", status=2).stderr)


@pytest.mark.boot
def test_data_that_could_not_be_moved_is_not_said_to_be_home(box, monkeypatch):
    def read_only(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(sync_back, "_place", read_only)  # root, as in CI, may write whatever a folder's mode is
    home_with_data(box)
    overlay = overlay_running(box, f"{WRITES}\nprocess.exit(3)")
    said = box._run_here(["launch", "sdk-minimal", "--recover", *map(str, overlay)]).stderr
    assert "could not be moved" in said
    assert "is now in" not in said


@pytest.mark.boot
def test_two_recoveries_at_once(box, model):
    box.patch("sdk-minimal", BROKEN)
    with Launch(box, "sdk-minimal", "--recover", **model.env) as first:
        first.ready().prompt(model, "first", "one")
        with Launch(box, "sdk-minimal", "--recover", **model.env) as second:
            second.ready().prompt(model, "second", "two")
            assert len(shadows(box)) == 2
            assert second.finish() == 0
        first.prompt(model, "still here", "three")
        assert first.finish() == 0
        assert "is kept in" not in first.stderr
    assert {"one", "two", "three"} <= {path.name for path in (box.home / "sessions").rglob("*")}
    assert shadows(box) == []


@pytest.mark.boot
def test_older_runtimes_keep_the_settings_file_and_so_its_endpoint(box, model):
    box.use(VERSIONS[1]).patch("headless", BROKEN)
    settings = box.write("home/settings.yaml", f"llm-deepseek:\n  baseURL: {model.url}\n")
    before = settings.read_bytes()
    box.dshconf("launch", "headless", "--recover", "--", "hi", status=0, DEEPSEEK_API_KEY="dummy")
    assert model.requests
    assert settings.read_bytes() == before


@pytest.mark.boot
def test_the_current_runtime_does_not_get_to_migrate_the_settings_file(box):
    box.write("home/settings.yaml", "ui-theme:\n  preference: dark\n")
    before = box.files()
    with Launch(box, "sdk", "--recover") as launch:
        assert launch.ready().finish() == 0
        assert "settings.yaml" in launch.stderr
    assert before.items() <= box.files().items()


@pytest.mark.boot
@pytest.mark.parametrize("way", ["--recover", "--isolated"])
def test_a_failed_boot_of_a_newer_dsh_is_not_blamed_on_a_variable_that_it_never_got(box, way):
    use_folder(box, coming())
    box.write("home/.env", "DSH_SOMETHING=1\n")
    result = box.dshconf("launch", "headless", way, "--", "hi", status=1, DEEPSEEK_API_KEY="")
    assert "DEEPSEEK_API_KEY" in result.stderr and "dsh will not start" not in result.stderr


@pytest.mark.boot
def test_a_plugin_that_an_overlay_names_in_the_profile_can_import_dshs_packages(box, model):
    box.profile("headless", [BASE, HEADLESS])
    box.patch("headless", BROKEN)
    box.write("home/profiles/headless/own.mjs", tool_plugin("own"))
    first = box.write("home/profiles/headless/more.yml", "- insert: [{id: own, name: ./own.mjs}]\n")
    second = box.write("second.yml", "- {id: tool-todo, disabled: true}\n")
    box.dshconf(
        "launch", "headless", "--recover", "--patch", first, "--patch", second, "--", "hi", status=0, **model.env
    )
    assert "own" in model.tools() and "todo_write" not in model.tools()
