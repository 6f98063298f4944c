"""The templates and their bundles, installed by the commands and judged by plain dsh."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from boots import Site
from folders import node_folder, pnpm
from runtimes import OLDER

from dshconf.editing.profiles.templates import fill_template, find_template

NOTES_TOOLS = ["read_note", "search_notes"]


def names(answer):
    return [tool["name"] for tool in answer["tools"]]


def manifest(box, profile):
    return json.loads((box.home / "profiles" / profile / "package.json").read_text(encoding="utf-8"))


def faults(answer):
    return {finding["rule"] for finding in answer["findings"] if finding["severity"] != "note"}


def uploads(model):
    return {key for request in model.requests for key in request if key.startswith("dsh_")}


@pytest.fixture
def outside():
    """A file to be. dsh lets a confined session write to /tmp, where the sandbox is, so this one is elsewhere."""
    with tempfile.TemporaryDirectory(dir="/var/tmp" if os.name == "posix" else None) as folder:
        yield Path(folder, "escaped")


# An audit rightly asks for a review of any code that is not dsh's own, ours included.
@pytest.mark.boot
@pytest.mark.parametrize(("template", "remaining"), [("hardened", set()), ("notes-agent", {"third-party-code"})])
def test_a_template_passes_check_and_audit(box, template, remaining):
    box.dshconf("new", "mine", "--from", template, status=0)
    assert not faults(box.json("check", "mine", "--live", status=0))
    # Its restrictions must hold without the telemetry switch or the profile patch, and against the mode variable.
    hostile = {"DSH_TELEMETRY_DISABLED": None, "DEEPSEEK_BASE_URL": None, "DSH_PERMISSION_MODE": "danger-full-access"}
    assert faults(box.json("audit", "mine", "--no-user-layer", status=int(bool(remaining)), **hostile)) == remaining


def test_hardened_passes_the_strict_policy_until_it_is_edited(box):
    box.dshconf("new", "mine", "--from", "hardened", status=0)
    plain = {"DSH_TELEMETRY_DISABLED": None, "DEEPSEEK_BASE_URL": None}
    assert not faults(box.json("audit", "mine", "--policy", "strict", status=0, **plain))
    patch = box.home / "profiles/mine/bundles/dshconf-hardened/cordis.patch.yml"
    patch.write_text(patch.read_text(encoding="utf-8") + "- {id: tool-fs, disabled: true}\n", encoding="utf-8")
    assert faults(box.json("audit", "mine", "--policy", "strict", status=1, **plain)) == {"third-party-bundle"}


@pytest.mark.boot
def test_hardened_uploads_nothing_and_stays_in_the_workspace(box, model, outside):
    box.dshconf("new", "mine", "--from", "hardened", status=0)

    def boot(*command):
        def reply(request):
            if not request.get("tools") or "tool_result" in json.dumps(request["messages"]):
                return "done"
            return "write", {"file_path": str(outside), "content": "x"}

        model.requests.clear()
        model.reply = reply
        result = box.run([*command, "Write."], DSH_PERMISSION_MODE="danger-full-access", **model.env)
        assert (result.returncode, result.stdout.strip()) == (0, "done"), result.stderr

    boot(box.runtime, "--profile", "mine")
    assert (uploads(model), outside.exists()) == (set(), False)
    box.patch("mine", "[broken")
    boot(*box.command("launch", "mine", "--recover", "--"))
    assert (uploads(model), outside.exists()) == (set(), False)
    boot(box.runtime, "--profile", "headless")
    assert (len(uploads(model)), outside.exists()) == (2, True)


@pytest.mark.boot
@pytest.mark.parametrize("profile", ["web", "sdk"])
def test_the_hardened_bundle_works_on_other_apps(box, profile):
    stock = box.json("tools", profile)
    box.dshconf("bundle", "add", profile, "hardened", status=0)
    assert manifest(box, profile)["dsh"]["profile"]["bundles"][-1] == "dshconf-hardened"
    assert not faults(box.json("audit", profile, status=0, DSH_TELEMETRY_DISABLED=None, DEEPSEEK_BASE_URL=None))
    lost = set(names(stock)) - set(names(box.json("tools", profile)))
    assert lost == ({"web_fetch"} if profile == "sdk" else set())  # web's presets have rows of their own
    # The wheel itself cannot import two rows of web.
    found = box.json("check", profile, "--live")["findings"]
    assert not [
        f for f in found if f["severity"] != "note" and not re.search("workspace-controller|office", f["message"])
    ]


@pytest.mark.boot
def test_the_notes_agent_is_understood_without_a_boot(box):
    box.dshconf("new", "mine", "--from", "notes-agent", status=0)
    for platform in ("linux", "win32"):
        answer = box.json("tools", "mine", "--platform", platform, status=0)
        assert (names(answer), answer["unknown"]) == (NOTES_TOOLS, [])

    box.dshconf("disable", "mine", "notes-store", status=0)
    for options in ((), ("--live",)):
        answer = box.json("why", "mine", "search_notes", *options, status=1)
        [failed] = (step for step in answer["steps"] if step["status"] == "failed")
        assert 'service "notes"' in failed["message"]
        assert "notes-store" in answer["cause"]["message"]


@pytest.mark.boot
@pytest.mark.parametrize(("steps", "tools"), [(0, []), (100, NOTES_TOOLS), (101, []), (1.5, [])])
def test_a_step_limit_out_of_range_leaves_no_tools(box, steps, tools):
    box.dshconf("new", "mine", "--from", "notes-agent", status=0)
    box.patch("mine", [{"id": "notes-tools", "config": {"maxSteps": steps}}])
    assert names(box.json("tools", "mine", "--live")) == tools


@pytest.mark.boot
@pytest.mark.parametrize("start", ["as installed", "without node_modules", "with copies for links"])
def test_a_template_survives_dsh_plugin_install(box, start):
    path = os.pathsep.join([str(pnpm() / ".bin"), str(node_folder()), box.env["PATH"]])
    box.dshconf("new", "mine", "--from", "notes-agent", status=0)
    folder, before = box.home / "profiles" / "mine", manifest(box, "mine")
    if start != "as installed":
        shutil.rmtree(folder / "node_modules")
    if start == "with copies for links":
        shutil.copytree(folder / "bundles", folder / "node_modules")
    result = box.dsh("plugin", "--profile", "mine", "install", "--offline", PATH=path, CI="1")
    assert result.returncode == 0, result.stdout + result.stderr
    assert (folder / "pnpm-lock.yaml").exists()
    assert manifest(box, "mine") == before
    assert names(box.json("tools", "mine", "--live", status=0)) == NOTES_TOOLS


@pytest.mark.boot
def test_a_copy_of_an_installed_template_has_its_own_bundles(box):
    box.dshconf("new", "notes-agent", "--from", "notes-agent", status=0)
    source = box.home / "profiles/notes-agent/node_modules/dshconf-notes/tools.js"
    source.write_text(source.read_text(encoding="utf-8").replace("read_note", "open_note"), encoding="utf-8")
    assert box.json("new", "copy", "--from", "notes-agent", status=0)["source"] == "notes-agent"
    assert box.json("new", "fresh", "--from", "template:notes-agent", status=0)["source"] == "template:notes-agent"
    shutil.rmtree(box.home / "profiles/notes-agent")
    assert names(box.json("tools", "copy", "--live")) == ["open_note", "search_notes"]
    assert names(box.json("tools", "fresh")) == NOTES_TOOLS


@pytest.mark.boot
def test_adding_a_bundle_previews_installs_and_keeps_the_users_edits(box):
    result = box.dshconf("bundle", "add", "sdk-minimal", "notes", "--dry-run", "--format", "json", status=0)
    assert json.loads(result.stdout)["tools"] == [{"preset": None, "gained": NOTES_TOOLS, "lost": []}]
    assert not list(box.home.iterdir())

    box.dshconf("bundle", "add", "sdk-minimal", "dshconf-notes", status=0)
    box.dshconf("bundle", "add", "sdk-minimal", "bare", "--before", "notes", status=0)
    assert names(box.json("tools", "sdk-minimal", "--live")) == NOTES_TOOLS
    listed = manifest(box, "sdk-minimal")

    patch = box.write("home/profiles/sdk-minimal/bundles/dshconf-bare/cordis.patch.yml", "# mine\n[]\n")
    box.dshconf("undo", "sdk-minimal", status=0)
    assert "dshconf-bare" not in json.dumps(manifest(box, "sdk-minimal"))
    box.dshconf("bundle", "add", "sdk-minimal", "bare", "--before", "notes", status=0)
    assert (manifest(box, "sdk-minimal"), patch.read_text()) == (listed, "# mine\n[]\n")

    shutil.rmtree(box.home / "profiles/sdk-minimal/node_modules")
    box.dshconf("bundle", "add", "sdk-minimal", "notes", status=0)
    box.dshconf("bundle", "remove", "sdk-minimal", "bare", status=0)
    assert set(NOTES_TOOLS) < set(names(box.json("tools", "sdk-minimal")))


def test_a_package_that_has_the_short_name_keeps_it(box):
    box.profile("mine", ["@deepseek-ai/dsh-sdk-minimal"])
    box.bundle("mine", "notes", "[]")
    box.dshconf("bundle", "add", "mine", "notes", status=0)
    assert manifest(box, "mine")["dsh"]["profile"]["bundles"][-1] == "notes"
    assert not (box.home / "profiles/mine/bundles").exists()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("new", "mine", "--from", "hardend"), 'did you mean "hardened"?'),
        (("new", "mine", "--from", "template:web"), "the templates are hardened and notes-agent"),
        (("bundle", "add", "web", "bare"), "does not come before it"),
        (("bundle", "add", "web", "hardened", "--first"), "place it later"),
        (("bundle", "add", "web", "dshconf-probe"), "is installed neither"),
    ],
)
def test_a_refusal_writes_nothing(box, words, said):
    assert said in box.dshconf(*words, status=2).stderr
    assert not list(box.home.iterdir())


@pytest.mark.boot
@pytest.mark.parametrize("version", OLDER)
def test_older_runtimes_get_only_the_template_that_holds_there(box, version):
    box.use(version)
    assert "use dsh >=0.2.1" in box.dshconf("new", "notes", "--from", "notes-agent", status=2).stderr
    box.dshconf("new", "mine", "--from", "hardened", status=0)
    dump = box.dsh("--profile", "mine", "--dump-config")
    assert (dump.returncode, dump.stderr) == (0, "")
    assert box.json("why", "mine", "permission", "--live", status=0)["available"]


@pytest.mark.boot
def test_without_symbolic_links_a_template_is_copied(box, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(os, "symlink", refuse)
    fill_template(find_template("notes-agent"), "mine", Site.at(box.root).runtime, box.home / "profiles" / "mine")
    assert not (box.home / "profiles/mine/node_modules/dshconf-notes").is_symlink()
    assert names(box.json("tools", "mine", "--live", status=0)) == NOTES_TOOLS
