"""What Windows needs, on every system that can show it: paths, arguments, variables, and life without links."""

import contextlib
import json
import ntpath
import os
import posixpath
import re
import sys
from pathlib import Path

import pytest
from editing_rig import selection
from folders import node_folder
from hosting import (
    harness,
    host,  # noqa: F401
)
from sandbox import BASE
from serving import overlay_running
from systems import needs_links, only_windows

import dshconf
from dshconf.boot.homes.shadow import shadow_home
from dshconf.composition.patches import anchor_names, file_url, url_path
from dshconf.editing.profiles.templates import fill_template, find_template
from dshconf.fs import folders
from dshconf.fs.copying import mirror
from dshconf.fs.folders import extended, is_link, link_folder, remove_tree
from dshconf.fs.machine import Machine

NAMES = ["a.js", "我的 文档/a b.js", "50%/#1?.js", "~[x]^{y}|`z`.js", "it's&(a),b;c=d@e+$!.js", "%41.js"]
PATHS = [
    *((posixpath, f"/home/{name}") for name in [*NAMES, "back\\slash", "tab\tline\n"]),
    *((ntpath, ntpath.normpath(f"{top}/{name}")) for top in ("C:/Users", "//server/share") for name in NAMES),
]


def test_file_urls_are_nodes_and_lead_back(box):
    script = """
        const cases = JSON.parse(require('fs').readFileSync(0, 'utf8'));
        const urls = cases.map(([windows, path]) => require('url').pathToFileURL(path, { windows }).href);
        console.log(JSON.stringify(urls));
    """
    cases = [[paths is ntpath, path] for paths, path in PATHS]
    urls = json.loads(box.run([node_folder() / "node", "-e", script], input=json.dumps(cases)).stdout)
    assert [file_url(path, paths) for paths, path in PATHS] == urls
    assert [url_path(url, paths) for url, (paths, _) in zip(urls, PATHS, strict=True)] == [path for _, path in PATHS]


@pytest.mark.parametrize(
    ("name", "anchored"),
    [
        ("./a.js", "file:///C:/me/.dsh/a.js"),
        ("../x\\a.js", "file:///C:/me/x/a.js"),
        ("D:\\x\\a.js", "file:///D:/x/a.js"),
        ("D:/x/a.js", "file:///D:/x/a.js"),
        ("/x/a.js", "file:///C:/x/a.js"),
        ("\\\\server\\share\\a.js", "file://server/share/a.js"),
        (".\\a.js", ".\\a.js"),
        ("@scope/package", "@scope/package"),
    ],
)
def test_local_names_are_anchored_at_the_patch_file(name, anchored):
    patches = [{"insert": [{"name": name}]}]
    anchor_names(patches, "C:\\me\\.dsh\\cordis.patch.yml", absolute=True, paths=ntpath)
    assert patches == [{"insert": [{"name": anchored}]}]


def refuse_links(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(1, "A required privilege is not held by the client")

    monkeypatch.setattr(os, "symlink", refuse)
    monkeypatch.setattr(os, "link", refuse)
    if sys.platform == "win32":

        def fail_half_way(_, link):
            """As CPython's does on a drive that is not NTFS."""
            os.mkdir(link)
            raise OSError(22, "Incorrect function")

        monkeypatch.setattr("_winapi.CreateJunction", fail_half_way)


class TestWithoutLinks:
    @needs_links
    def test_a_profile_is_mirrored_by_copying_and_a_circle_ends(self, box, monkeypatch):
        package = box.write("p/node_modules/.pnpm/kit@1/kit/index.js", "kit").parent
        (box.root / "p/node_modules/kit").symlink_to(package, target_is_directory=True)
        (package / "up").symlink_to(box.root / "p", target_is_directory=True)
        refuse_links(monkeypatch)
        told = []
        mirror(box.root / "p", box.root / "copy", told.append)
        assert told and all("links to a folder that holds it" in str(notice.message) for notice in told)
        assert (box.root / "copy/node_modules/kit/index.js").read_text() == "kit"
        assert not any(map(is_link, (box.root / "copy").rglob("*")))

    def test_a_recovery_sees_the_data_and_its_new_sessions_are_kept(self, box, monkeypatch):
        box.write("home/sessions/old.json", "old")
        refuse_links(monkeypatch)
        machine = Machine(box.env, box.cwd, box.root / "user", "linux")
        with shadow_home(machine, box.home, lambda _: None, lambda *_: None) as shadow:
            assert (shadow / "sessions/old.json").read_text() == "old"
            (shadow / "sessions/new.json").write_text("new")
        assert sorted(file.name for file in (box.home / "sessions").iterdir()) == ["new.json", "old.json"]

    def test_a_profile_from_a_template_works(self, box, monkeypatch):
        refuse_links(monkeypatch)
        fill_template(find_template("hardened"), "mine", selection(box).runtime, box.home / "profiles/mine")
        dump = box.dsh("--profile", "mine", "--dump-config")
        assert (dump.returncode, dump.stderr) == (0, "") and "hardened" in dump.stdout


TYPED = "$DEEPSEEK_API_KEY %DEEPSEEK_API_KEY% ${DEEPSEEK_API_KEY}"


@pytest.mark.slow
@pytest.mark.parametrize("value", [TYPED, "~/notes", "n*.txt"])
def test_a_value_is_written_as_it_was_typed(box, value):
    box.write("cwd/notes.txt", "")
    words = ("set", "headless", "system-prompt", "config.personaPrefix", value)
    box.dshconf(*words, status=0, process=True, DEEPSEEK_API_KEY="sk-real")
    assert value in box.dsh("--profile", "headless", "--dump-config").stdout


@pytest.mark.boot
def test_a_prompt_is_sent_as_it_was_typed(box, model):
    box.dshconf("launch", "headless", "--", TYPED, status=0, **model.env | {"DEEPSEEK_API_KEY": "sk-real"})
    assert TYPED in json.dumps(model.requests) and "sk-real" not in json.dumps(model.requests)


def test_every_path_may_start_with_a_tilde(box):
    user = box.root / "user"
    box.write("user/off.yml", "- {id: tool-web, disabled: true}\n")
    box.write("user/policy.yml", "tools: {forbid: [web_search]}\n")
    box.bundle("other", "draft", "- {id: no-such-row, disabled: true}\n").rename(user / "draft")
    assert str(user / "off.yml") in box.dshconf("why", "headless", "web_search", "--patch=~/off.yml", status=1).stdout
    assert str(user / "policy.yml") in box.dshconf("audit", "headless", "--policy", "~/policy.yml", status=1).stdout
    assert "no-such-row" in box.dshconf("check", "headless", "--with-bundle", "~/draft", status=1).stdout
    box.dshconf("disable", "headless", "tool-todo", "--layer", "~/off.yml", status=0)
    assert "tool-todo" in (user / "off.yml").read_text()
    box.dshconf("snapshot", "headless", "-o", "~/a.snapshot", status=0)
    box.dshconf("diff", "~/a.snapshot", user / "a.snapshot", status=0)
    box.dshconf("explain", "~/a.snapshot", "tool-web", status=0)
    box.dshconf("new", "mine", "--from", "sdk", "--home", "~/second", status=0)
    assert (user / "second/profiles/mine").is_dir() and list(box.cwd.iterdir()) == []


def test_the_apis_paths_may_start_with_a_tilde(host):  # noqa: F811
    host.write("user/off.yml", "- {id: tool-web, disabled: true}\n")
    host.write("user/policy.yml", "tools: {forbid: [web_search]}\n")
    module = host.write("user/mine.mjs", "export function apply() {}")
    plain, patched = dshconf.load("headless"), dshconf.load("headless", patches=["~/off.yml"])
    broken = [{found.rule for found in each.audit(policy="~/policy.yml").findings} for each in (plain, patched)]
    assert broken[0] - broken[1] == {"forbidden-tool"}
    text = plain.overlay().insert("mine", "~/mine.mjs", {"folder": Path("~/data")}).to_yaml()
    assert module.as_uri() in text and "~" not in text.replace(str(host.root), "")


def mixed_case(box):
    """Each name is spelt one way in the source that should win, and another way in one that should not."""
    box.write("home/.env", "one=home\nTWO=home\nthree=home\nfour=second\nFOUR=first\n")
    box.write("cwd/.env", "ONE=project\ntwo=project\n")
    read = "['One', 'Two', 'Three', 'Four'].map((name) => process.env[name] ?? 'unset').join('+')"
    box.patch("headless", f'- id: system-prompt\n  config:\n    personaPrefix: !!js "{read}"\n')
    return "--env", "oNe=option"


@pytest.mark.parametrize(
    ("platform", "value"), [("win32", "option+project+home+first"), ("linux", "unset+unset+unset")]
)
def test_only_windows_takes_a_variables_name_in_any_case(box, platform, value):
    words = ("compose", "headless", "--effective", "--platform", platform, *mixed_case(box))
    assert value in box.dshconf(*words, status=0, ONE="inherited").stdout


@pytest.mark.boot
def test_dsh_merges_variables_as_we_do(box, model):
    options = mixed_case(box)
    ours = box.dshconf("compose", "headless", "--effective", *options, status=0, ONE="inherited").stdout
    box.dshconf("launch", "headless", *options, "--", "hello", status=0, ONE="inherited", **model.env)
    assert re.search(r"(?:\w+\+){3}\w+", ours)[0] in json.dumps(model.requests)


def test_the_telemetry_switch_is_found_in_any_case_on_windows(box):
    def kinds(platform):
        words = ("headless", "--platform", platform, "--env", "dsh_telemetry_disabled=1")
        return [layer["kind"] for layer in box.json("layers", *words, DSH_TELEMETRY_DISABLED=None)["layers"]]

    assert "telemetry" in kinds("win32") and "telemetry" not in kinds("linux")


@pytest.mark.boot
def test_a_recovery_stays_in_its_shadow_however_the_homes_variable_is_spelt(box, model):
    box.patch("headless", "[broken")
    box.dshconf("launch", "headless", "--recover", "--env", f"dsh_home={box.home}", "--", "hi", status=0, **model.env)
    assert model.requests


DEEP = "/".join(["a-long-folder-name" * 3] * 5) + "/file.txt"


@pytest.mark.boot
def test_paths_past_260_characters_reach_a_recovery_and_come_home(box, model):
    box.profile("deep", [BASE, "@deepseek-ai/dsh-headless"])
    (file := extended(box.home / "profiles/deep" / DEEP)).parent.mkdir(parents=True)
    file.write_text("deep")
    box.dshconf("new", "copy", "--from", "deep", status=0)
    body = "fs.cpSync(home + '/profiles/copy', home + '/made', { recursive: true });"
    words = ("launch", "copy", "--recover", *overlay_running(box, body), "--", "hi")
    assert "could not be copied" not in box.dshconf(*words, status=0, **model.env).stderr
    assert extended(box.home / "made" / DEEP).read_text() == "deep"
    assert list((box.root / "user").glob("**/shadows/*")) == []


@only_windows
@pytest.mark.parametrize(("usual", "long"), [("C:\\a\\b", "\\\\?\\C:\\a\\b"), ("\\\\pc\\s\\a", "\\\\?\\UNC\\pc\\s\\a")])
def test_extended_paths_lead_back(usual, long):
    assert (str(extended(usual)), str(extended(long)), folders.plain(long)) == (long, long, usual)


@contextlib.contextmanager
def uncopyable(file):
    """What not even an administrator can copy: a file that a program holds for itself, or else a named pipe."""
    file.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform != "win32":
        yield os.mkfifo(file)
        return
    import _winapi

    file.touch()
    handle = _winapi.CreateFile(str(file), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)


@pytest.mark.boot
@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("profiles/headless/data/held.db", "launch headless --recover -- hi"),
        ("held.db", "launch headless --recover -- hi"),
        ("profiles/headless/data/held.db", "launch headless --isolated -- hi"),
        ("skills/mine/held.db", "tools headless --live"),
        ("held.db", "bisect headless"),
        ("held.db", "bisect headless --run exit"),
    ],
)
def test_a_file_that_a_boots_copy_lacks_is_named(box, model, name, command):
    with uncopyable(box.home / name):
        said = box.dshconf(*command.split(), status=0, **model.env).stderr
    assert f"left out {box.home / name}, which could not be copied" in said


def test_new_and_the_api_name_a_file_that_they_cannot_copy(host):  # noqa: F811
    with uncopyable(file := host.home / "profiles/sdk/data/held.db"):
        result = host.dshconf("new", "copy", "--from", "sdk")
        with dshconf.load("sdk").isolated() as home:
            assert any(str(file) in notice.message for notice in home.notices)
    assert str(file) in result.stderr
    assert (host.home / "profiles/copy").exists() == (result.returncode == 0) == (sys.platform != "win32")


@pytest.mark.parametrize("link", [link_folder, pytest.param(folders.make_junction, marks=only_windows)])
def test_removing_a_tree_leaves_what_it_links_to_as_it_was(box, link):
    kept, own = box.write("data/inner/kept", "kept"), box.write("tree/own/read-only", "")
    if not link(box.root / "tree/link", box.root / "data"):
        pytest.skip("no such link can be made here")
    for path in (kept, kept.parent, own, own.parent):
        path.chmod(0o500)
    modes = kept.stat().st_mode, kept.parent.stat().st_mode
    remove_tree(box.root / "tree")
    assert not (box.root / "tree").exists()
    assert (kept.read_text(), kept.stat().st_mode, kept.parent.stat().st_mode) == ("kept", *modes)


def test_a_read_only_package_is_still_read_only_when_its_copy_is_gone(box):
    (file := box.write("p/node_modules/kit/index.js", "kit")).chmod(0o444)
    mirror(box.root / "p", box.root / "copy", pytest.fail)
    remove_tree(box.root / "copy")
    assert not (box.root / "copy").exists() and not file.stat().st_mode & 0o200


@pytest.mark.parametrize("command", ["disable headless tool-web", "snapshot headless -o ../home/a.snapshot"])
def test_a_file_that_a_reader_has_open_for_a_moment_is_replaced(box, monkeypatch, command):
    patch, snapshot = box.patch("headless", "[]\n"), box.write("home/a.snapshot", "")
    file, replace = patch if "disable" in command else snapshot, os.replace
    before = file.read_bytes()
    with file.open("rb") as reader:

        def replace_then_close(source, target):
            try:
                replace(source, target)
            finally:
                if Path(target) == file:
                    reader.close()

        monkeypatch.setattr(os, "replace", replace_then_close)
        box.dshconf(*command.split(), status=0)
    assert file.read_bytes() != before


@pytest.mark.boot
def test_the_sdk_starts_an_isolated_home_whatever_the_users_name(host, model, monkeypatch):  # noqa: F811
    (user := host.root / "张三&Zoë🦜%PATH%").mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(user))
    profile = dshconf.load("sdk-minimal")
    overlay = profile.overlay().set("system-prompt", "config.personaPrefix", "a parrot")
    with profile.isolated(overlay) as home, harness(home) as agent:
        assert home.path.is_relative_to(user) and agent.run("hello").final_response == "ok"
    assert "a parrot" in json.dumps(model.requests) and not home.path.parent.exists()
