"""An earlier boot gives hints, and changes no answer. Each change is undone again."""

import contextlib
import json
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from sandbox import Sandbox
from small_plugins import PROFILE, install, listed, source, states

from dshconf.base.options import Options
from dshconf.explain.last_boot import summarize
from dshconf.fs.machine import Machine
from dshconf.operations.mounting import mount_of
from dshconf.operations.session import Session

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
BUNDLES = ("alone", "thrower")
FOLDER = f"home/profiles/{PROFILE}"


def server_row(box, name, script, **config):
    file = box.write(f"servers/{name}.py", script)
    config |= {"transport": "stdio", "serverName": name, "command": sys.executable, "args": [str(file)]}
    return {"id": name, "name": "@deepseek-ai/dsh-mcp-client", "config": config}


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("booted"))
    install(box, "alone", source("alone_tool"))
    install(box, "thrower", "export function apply() { throw new Error('no licence') }")
    listed(box, *BUNDLES)
    box.patch(PROFILE, [{"insert": [server_row(box, "srv", SERVER), server_row(box, "dead", "raise SystemExit(3)")]}])
    before = box.files()
    assert "mcp__srv__ping" in [tool["name"] for tool in box.json("tools", PROFILE, "--live")["tools"]]
    assert box.files() == before
    return box


@contextlib.contextmanager
def changed(box, name, change):
    """Give a file other content for a while, and then its own content and times again."""
    file, spare = box.root / name, box.root / f"spare-{Path(name).name}"
    old = file.read_text(encoding="utf-8") if file.exists() else None
    if old is not None:
        shutil.copy2(file, spare)
    box.write(name, change(old) if callable(change) else change)
    try:
        yield
    finally:
        file.unlink() if old is None else shutil.copy2(spare, file)


def with_patch(*patches):
    return lambda text: [*json.loads(text), *patches]


def without_bundle(name):
    return lambda text: text.replace(f'"{name}",', "")


def verdicts(box, **env):
    """All that a program can get from the commands. Of `why`, less the cause, which may name a former owner."""
    found = []
    for command in ("check", "tools", "plugins", "services", "audit"):
        result = box.dshconf(command, PROFILE, "--format", "json", **env)
        found.append((result.returncode, result.stdout))
    for name in ("alone_tool", "mcp__srv__ping", "mcp__dead__ping", "thrower"):
        result = box.dshconf("why", PROFILE, name, "--format", "json", **env)
        answer = json.loads(result.stdout)
        found.append((result.returncode, answer["available"], answer["cause"] and answer["cause"]["severity"]))
    return [*found, box.json("profiles", **env)]


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("cordis.patch.yml", with_patch()),
        ("cordis.patch.yml", with_patch({"id": "alone", "disabled": True})),
        ("cordis.patch.yml", "[]"),
        ("package.json", without_bundle("alone")),
        ("node_modules/alone/index.js", "export function apply() {}"),
        ("node_modules/alone/index.js", "import 'no-such-package'"),
    ],
)
def test_every_verdict_is_that_of_a_machine_that_never_booted(booted, tmp_path, file, change):
    with changed(booted, f"{FOLDER}/{file}", change):
        assert verdicts(booted) == verdicts(booted, XDG_CACHE_HOME=str(tmp_path))


def test_the_last_boot_is_a_dated_hint(booted):
    for command in ("check", "tools", "plugins"):
        said = booted.dshconf(command, PROFILE, status=0).stderr
        assert re.search(rf"the last boot of {PROFILE} \(\d{{4}}-\d\d-\d\d \d\d:\d\d, dsh ", said)
        assert 'row "thrower" did not work then' in said and 'row "dead" did not work then' in said
        assert ('row "srv" ran then, with mcp__srv__ping' in said) == (command != "check")
    assert "ran then, with mcp__srv__ping" in booted.dshconf("why", PROFILE, "mcp__srv__ping", status=2).stderr
    said = booted.dshconf("why", PROFILE, "mcp__dead__ping", status=2).stderr
    assert 'row "dead" did not work then' in said and "thrower" not in said
    with changed(booted, f"{FOLDER}/cordis.patch.yml", with_patch({"id": "thrower", "disabled": True})):
        assert "thrower" not in booted.dshconf("check", PROFILE).stderr


def test_an_edit_does_not_act_on_a_former_owner(booted):
    before = booted.files()
    said = booted.dshconf("disable", PROFILE, "--tool", "alone_tool", status=2).stderr
    assert "came from alone 1.0.0" in said and "alone_tool --live" in said and booted.files() == before


@pytest.mark.parametrize(
    ("file", "change", "rule"),
    [
        ("cordis.patch.yml", with_patch({"id": "alone", "disabled": True}), "row-disabled"),
        ("package.json", without_bundle("alone"), "unlisted-bundle"),
        ("node_modules/alone/index.js", "import 'no-such-package'", "missing-plugin"),
    ],
)
def test_why_names_the_plugin_that_had_a_tool(booted, file, change, rule):
    with changed(booted, f"{FOLDER}/{file}", change):
        cause = booted.json("why", PROFILE, "alone_tool")["cause"]
    assert cause["rule"] == rule and "came from alone 1.0.0" in cause["related"][-1]["message"]


def test_why_stays_unknown_while_another_plugin_may_have_taken_the_tool_over(booted):
    with (
        changed(booted, f"{FOLDER}/cordis.patch.yml", with_patch({"id": "alone", "disabled": True})),
        changed(booted, f"{FOLDER}/node_modules/thrower/index.js", source("alone_tool")),
    ):
        *_, owner, today = booted.json("why", PROFILE, "alone_tool", status=2)["cause"]["related"]
    assert "came from alone 1.0.0" in owner["message"] and "disabled" in today["message"]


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
        cause = booted.json("why", PROFILE, "mcp__srv__ping", status=2)["cause"]  # "alone" may have any tool
    assert 'row "srv", which had' in cause["related"][-1]["message"]


def test_a_damaged_cache_is_as_good_as_none(booted, tmp_path):
    fresh = {"XDG_CACHE_HOME": str(tmp_path / "none")}
    shutil.copytree(cache_of(booted), tmp_path / "damaged/dshconf")
    for file in filter(lambda path: path.is_file(), (tmp_path / "damaged").rglob("*")):
        file.write_bytes(file.read_bytes()[:-5])
    damaged = {"XDG_CACHE_HOME": str(tmp_path / "damaged")}
    for command in (("tools", PROFILE), ("why", PROFILE, "alone_tool")):
        assert booted.json(*command, **damaged) == booted.json(*command, **fresh)


def cache_of(box):
    (folder,) = (box.root / "user").rglob("last-boot-*")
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
    cause = box.json("why", PROFILE, "frail_tool", "--live", status=1)["cause"]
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
    assert b"teller" in stored and b"in-a-bag-123" not in stored
    for secret in ("plain-looking-value", "hunter2", "blue", "from-dotenv-456"):
        assert secret in shown and secret.encode() not in stored


def test_a_failed_turn_is_a_hint_and_fails_no_later_check(box):
    install(box, "hooker", source(first="ctx.on('agent/pre-step', () => { throw new Error('no savepoint') })"))
    listed(box, "hooker")
    assert states(box, "--live", status=1) == {"hooker": "failed"}
    assert "a turn failed then" in box.dshconf("check", PROFILE, status=0).stderr


def test_a_row_that_was_not_judged_neither_failed_nor_lacks_a_tool(booted):
    session = Session(Options(), given_machine=Machine(booted.env, booted.cwd, booted.root / "user", sys.platform))
    observed = mount_of(session, session.inspect(PROFILE), live=True, remember=False)
    last = summarize(observed, session.secrets, 0)
    assert last.failed == ["thrower", "dead"] and last.running["srv"] == ["mcp__srv__ping"]

    rows = dict(observed.rows)
    for row, mounted in observed.rows.items():
        if row.id in ("thrower", "dead", "srv"):
            rows[row] = replace(mounted, state="unknown")
    last = summarize(replace(observed, rows=rows), session.secrets, 0)
    assert last.failed == [] and {"thrower", "dead", "srv"}.isdisjoint(last.running)
