"""Answers rest on an earlier boot until something that it depends on changes. Each change is undone again."""

import contextlib
import json
import shutil
import sys

import pytest
from runtimes import wheel
from sandbox import Sandbox
from small_plugins import PROFILE, install, listed, source, states

pytestmark = pytest.mark.boot

SERVER = """
    import json, sys
    for line in sys.stdin:
        asked = json.loads(line)
        results = {
            "initialize": {"protocolVersion": asked.get("params", {}).get("protocolVersion"),
                           "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}},
            "tools/list": {"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]},
        }
        if "id" in asked:
            known = asked["method"] in results
            reply = {"result": results[asked["method"]]} if known else {"error": {"code": -32601, "message": "no"}}
            print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
"""
BUNDLES = ("alone", "provider", "consumer", "optional", "winner", "loser", "thrower", "borrower")
SEEN = dict.fromkeys((*BUNDLES, "local"), "running") | {"loser": "failed", "thrower": "failed"}
FOLDER = f"home/profiles/{PROFILE}"
LATER = "await new Promise((done) => setTimeout(done, 300));"


def server_row(box, name, script, **config):
    file = box.write(f"servers/{name}.py", script)
    config |= {"transport": "stdio", "serverName": name, "command": sys.executable, "args": [str(file)]}
    return {"id": name, "name": "@deepseek-ai/dsh-mcp-client", "config": config}


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("booted"))
    install(box, "alone", source("alone_tool"))
    install(box, "provider", source(first="ctx.provide('ledger', {})"))
    install(box, "consumer", source("consumer_tool", inject=["ledger"]))
    install(box, "optional", source("optional_tool", first="ctx.inject(['ledger'], () => {})"))
    install(box, "winner", source("shared_tool"))
    install(box, "loser", source("shared_tool", first=LATER).replace("export function", "export async function"))
    install(box, "thrower", source(first="throw new Error('no licence')"))
    install(box, "borrower", "import 'library'\n" + source("borrower_tool"), dependencies={"library": "1"})
    box.write(f"{FOLDER}/node_modules/library/package.json", {"name": "library", "version": "1.0.0"})
    box.write(f"{FOLDER}/node_modules/library/index.js", "")
    box.write(f"{FOLDER}/local.mjs", "import './helper.mjs'\n" + source("local_tool"))
    box.write(f"{FOLDER}/helper.mjs", "")
    listed(box, *BUNDLES)
    box.patch(PROFILE, [{"insert": [{"id": "local", "name": "./local.mjs"}, server_row(box, "srv", SERVER)]}])
    box.gates_before = gates(box)
    before = box.files()
    box.live = box.json("tools", PROFILE, "--live")
    assert box.files() == before
    return box


@contextlib.contextmanager
def changed(box, name, change):
    """Give a file other content for a while, and then its own content and times again."""
    file, spare = box.root / name, box.root / "spare"
    old = file.read_text(encoding="utf-8") if file.exists() else None
    if old is not None:
        shutil.copy2(file, spare)
    box.write(name, change(old) if callable(change) else change)
    try:
        yield
    finally:
        file.unlink() if old is None else shutil.copy2(spare, file)


def edited(text):
    return f"{text}\n"


def with_patch(*patches):
    return lambda text: [*json.loads(text), *patches]


def without_bundle(name):
    return lambda text: text.replace(f'"{name}",', "")


def short_states(box, *options, **env):
    return {"local" if name.endswith(".mjs") else name: s for name, s in states(box, *options, **env).items()}


def remembered_tools(box, *options, **env):
    tools = box.json("tools", PROFILE, *options, **env)["tools"]
    return {tool["name"] for tool in tools if tool["source"] == "remembered"}


def gates(box):
    snapshot = box.root / "first.snapshot"
    if not snapshot.exists():
        box.dshconf("snapshot", PROFILE, "-o", snapshot, status=0)
    commands = [
        ("audit", PROFILE),
        ("snapshot", PROFILE, "-o", box.root / "next.snapshot"),
        ("diff", snapshot, PROFILE),
        ("tools", PROFILE, "--expect", "alone_tool"),
        ("upgrade", PROFILE, "--to", box.runtime),
        ("launch", PROFILE, "--dry-run"),
    ]
    results = [box.dshconf(*command, "--format", "json") for command in commands]
    written = (box.root / "next.snapshot").read_bytes()
    (box.root / "next.snapshot").unlink()
    return [written, *((result.returncode, result.stdout, result.stderr) for result in results)]


def test_later_answers_equal_the_boot_and_say_what_they_rest_on(booted):
    answer = booted.json("tools", PROFILE)
    assert [(t["name"], t["row"]) for t in answer["tools"]] == [(t["name"], t["row"]) for t in booted.live["tools"]]
    assert {"alone_tool", "mcp__srv__ping"} <= remembered_tools(booted) and "read_image" not in remembered_tools(booted)
    assert (answer["unknown"], answer["unverified"], answer["live"]) == ([], [], False)
    assert short_states(booted) == SEEN
    assert booted.json("why", PROFILE, "mcp__srv__ping", status=0)["source"] == "remembered"
    assert any("no licence" in finding["message"] for finding in booted.json("check", PROFILE, status=1)["findings"])
    assert {p["name"]: p["health"] for p in booted.json("profiles")["profiles"]}[PROFILE] == "warnings"
    for command in (("check", PROFILE), ("tools", PROFILE), ("plugins", PROFILE), ("profiles",)):
        assert f"remembered from a boot of {PROFILE}" in booted.dshconf(*command).stderr


def test_no_gate_rests_on_it(booted):
    assert remembered_tools(booted)
    assert gates(booted) == booted.gates_before


@pytest.mark.parametrize(
    ("file", "change", "forgotten"),
    [
        ("node_modules/alone/index.js", edited, {"alone"}),
        ("cordis.patch.yml", with_patch({"id": "alone", "config": {"a": 1}}), {"alone"}),
        ("node_modules/thrower/index.js", edited, {"thrower"}),
        ("node_modules/provider/index.js", edited, {"provider", "consumer", "optional"}),
        ("node_modules/winner/index.js", edited, {"winner", "loser"}),
        ("node_modules/loser/index.js", edited, {"winner", "loser"}),
        ("node_modules/library/index.js", edited, {"borrower"}),
        ("helper.mjs", edited, {"local"}),
        ("node_modules/alone/index.js", lambda text: f"{text}\nconst mine = 'local_tool'", {"alone", "local"}),
        ("cordis.patch.yml", lambda text: f"# a comment\n{text}", set()),
    ],
)
def test_a_change_forgets_the_rows_that_it_may_reach_and_no_others(booted, file, change, forgotten):
    with changed(booted, f"{FOLDER}/{file}", change):
        assert short_states(booted) == SEEN | dict.fromkeys(forgotten, "unknown")
        answer = booted.json("tools", PROFILE)
        assert {item["row"] for item in answer["unverified"]} == forgotten
        assert "mcp__srv__ping" in remembered_tools(booted)
    assert short_states(booted) == SEEN


def test_a_row_is_not_running_once_its_provider_is_off_nor_failed_once_its_rival_has_gone(booted):
    with changed(booted, f"{FOLDER}/cordis.patch.yml", with_patch({"id": "provider", "disabled": True})):
        found = short_states(booted)
        assert found["consumer"] != "running" and (found["optional"], found["alone"]) == ("unknown", "running")
    with changed(booted, f"{FOLDER}/package.json", without_bundle("winner")):
        assert short_states(booted) == SEEN | {"winner": "off", "loser": "unknown"}


def test_a_changed_server_is_forgotten(booted):
    with changed(booted, "servers/srv.py", edited):
        assert [item["row"] for item in booted.json("tools", PROFILE)["unknown"]] == ["srv"]


def test_other_surroundings_forget_everything(booted):
    assert remembered_tools(booted, TERM_SESSION_ID="2", SHLVL="9")
    assert not remembered_tools(booted, FEATURE="on")
    assert not remembered_tools(booted, "--env", "FEATURE=on")
    assert not remembered_tools(booted, "--platform", "darwin" if sys.platform != "darwin" else "linux")
    for name in ("home/.env", "cwd/.env", "home/plugin-settings.json"):
        with changed(booted, name, "FEATURE=on\n"):
            assert not remembered_tools(booted)
    assert "running" not in states(booted, "--runtime", wheel("0.1.5rc1")).values()


@pytest.mark.parametrize(
    ("file", "change", "available", "rule"),
    [
        ("cordis.patch.yml", with_patch({"id": "alone", "disabled": True}), False, "row-disabled"),
        ("package.json", without_bundle("alone"), False, "unlisted-bundle"),
        ("node_modules/alone/package.json", lambda text: text.replace("1.0.0", "2.0.0"), None, "undecided"),
        ("node_modules/alone/index.js", "import 'no-such-package'", False, "missing-plugin"),
    ],
)
def test_why_names_the_plugin_that_had_a_tool(booted, file, change, available, rule):
    with changed(booted, f"{FOLDER}/{file}", change):
        answer = booted.json("why", PROFILE, "alone_tool")
    assert (answer["available"], answer["cause"]["rule"]) == (available, rule)
    assert "came from alone 1.0.0" in answer["cause"]["related"][-1]["message"]


def test_why_names_a_plugin_that_was_removed_and_a_server_that_was(booted):
    folder = booted.root / FOLDER / "node_modules/alone"
    folder.rename(booted.root / "away")
    try:
        with changed(booted, f"{FOLDER}/package.json", without_bundle("alone")):
            cause = booted.json("why", PROFILE, "alone_tool", status=1)["cause"]
    finally:
        (booted.root / "away").rename(folder)
    assert cause["rule"] == "tool-gone" and "alone 1.0.0" in cause["message"] and "add alone" in cause["hint"]
    with changed(booted, f"{FOLDER}/cordis.patch.yml", "[]"):
        assert 'row "srv"' in booted.json("why", PROFILE, "mcp__srv__ping", status=1)["cause"]["message"]


def test_a_damaged_cache_is_as_good_as_none(booted, tmp_path):
    fresh = {"XDG_CACHE_HOME": str(tmp_path / "none")}
    shutil.copytree(cache_of(booted), tmp_path / "damaged/dshconf")
    for file in filter(lambda path: path.is_file(), (tmp_path / "damaged").rglob("*")):
        file.write_bytes(file.read_bytes()[:-5])
    damaged = {"XDG_CACHE_HOME": str(tmp_path / "damaged")}
    for command in (("tools", PROFILE), ("why", PROFILE, "alone_tool")):
        assert booted.json(*command, **damaged) == booted.json(*command, **fresh)


def cache_of(box):
    (folder,) = (box.root / "user").rglob("boots-*")
    return folder.parent


def test_a_cache_that_cannot_be_written_only_costs_time(box):
    install(box, "alone", source("alone_tool"))
    listed(box, "alone")
    box.env["XDG_CACHE_HOME"] = str(box.write("a-file", "not a folder"))
    assert states(box, "--live") == {"alone": "running"}
    assert states(box) == {"alone": "unknown"}


def test_why_tells_of_an_upgrade_that_dropped_a_tool_and_of_one_that_fails(box):
    install(box, "alone", source("old_tool", "kept_tool"))
    install(box, "frail", source("frail_tool"))
    listed(box, "alone", "frail")
    box.dshconf("check", PROFILE, "--live", status=0)
    install(box, "alone", source("kept_tool"), version="2.0.0")
    install(box, "frail", source("frail_tool", first="throw new Error('no licence')"))
    cause = box.json("why", PROFILE, "old_tool", "--live", status=1)["cause"]
    assert cause["rule"] == "tool-gone" and "alone is now at 2.0.0" in cause["message"]
    cause = box.json("why", PROFILE, "frail_tool", status=1)["cause"]
    assert "no licence" in cause["message"] and "came from frail" in cause["related"][-1]["message"]


def test_no_secret_is_stored(box):
    secrets = {"apiKey": "plain-looking-value", "password": "hunter2", "headers": {"X-Team": 'team "blue" 77'}}
    tell = "console.error(JSON.stringify(config)); throw new Error(JSON.stringify([config, process.env.MY_TOKEN]))"
    install(box, "teller", source(first=tell))
    listed(box, "teller")
    script = "import os, sys; sys.exit('cannot log in with ' + os.environ['ACCOUNT'])"
    server = server_row(box, "srv", script, env={"ACCOUNT": "in-a-bag-123"})
    box.patch(PROFILE, [{"id": "teller", "config": secrets}, {"insert": [server]}])
    box.write("home/.env", "MY_TOKEN=from-dotenv-456\n")
    shown = box.dshconf("check", PROFILE, "--live", "--show-secrets", status=1).stdout
    stored = b"".join(file.read_bytes() for file in cache_of(box).rglob("*") if file.is_file())
    assert b"apiKey" in stored
    for secret in ("plain-looking-value", "hunter2", "blue", "from-dotenv-456"):
        assert secret in shown and secret.encode() not in stored
    assert b"cannot log in" in stored and b"in-a-bag-123" not in stored
    assert states(box) == {"teller": "failed"}


def test_a_failed_turn_is_remembered_and_vouches_for_no_plugin_after_a_change(box):
    install(box, "alone", source("alone_tool"))
    install(box, "hooker", source(first="ctx.on('agent/pre-step', () => { throw new Error('no savepoint') })"))
    listed(box, "alone", "hooker")
    assert states(box, "--live", status=1) == {"alone": "running", "hooker": "failed"}
    box.dshconf("check", PROFILE, "--live", "--no-turn", status=0)
    assert [finding["rule"] for finding in box.json("check", PROFILE, status=1)["findings"]] == ["turn-fails"]
    install(box, "alone", source("other_tool"))
    assert states(box) == {"alone": "unknown", "hooker": "unknown"}


def test_a_fault_that_leaves_its_row_active_outlasts_a_change_to_another_plugin(box):
    install(box, "alone", source("alone_tool"))
    install(box, "partly", source(first="ctx.inject(['tools'], () => { throw new Error('half of it') })"))
    box.bundle(PROFILE, "server", [{"insert": [server_row(box, "srv", "raise SystemExit('no database')")]}])
    listed(box, "alone", "partly", "server")
    assert states(box, "--live") == states(box) == {"alone": "running", "partly": "running", "server": "failed"}
    install(box, "alone", source("other_tool"))
    assert states(box) == {"alone": "unknown", "partly": "running", "server": "failed"}
    assert "running in part (remembered)" in box.dshconf("plugins", PROFILE).stdout
    said = box.dshconf("check", PROFILE, status=1).stdout
    assert "no database" in said and "half of it" in said
