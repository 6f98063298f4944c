"""The seal of a trial boot, on each rung: nothing gets out, and nothing is blamed for that."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from altered import replaced
from boots import mcp_row
from effects import LINUX, RUNGS, TRIES_EVERYTHING, Ears, add_plugins, every_rung, mark_files, marked
from folders import node_folder
from mcp_http import HttpServer
from processes import linux_only, processes_with, survivors
from runtimes import CURRENT, OLDER
from serving import wait_for

pytestmark = pytest.mark.boot
PROFILE = "sdk-minimal"
TOOL = """(name) => ({ name, description: "x", parameters: { type: "object" }, execute() {},
  output: { schema: { type: "string" }, render: () => [] } })"""
NEEDS_HOST = "export async function apply(ctx, { url }) { await fetch(url); ctx.provide('weather', {}) }"
BROKEN = "export function apply() { throw new Error('no licence file') }"
NODE_SERVER = """#!/usr/bin/env node
const tools = [{ name: TOOL_NAME, inputSchema: { type: "object" } }];
require("readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const about = { capabilities: { tools: {} }, serverInfo: { name: "demo", version: "1" } };
  const initialize = { protocolVersion: params?.protocolVersion, ...about };
  const result = { initialize, "tools/list": { tools } }[method];
  const answer = result ? { result } : { error: { code: -32601, message: "unknown" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
"""


@pytest.fixture
def ears():
    # The path of a socket has to be short.
    with tempfile.TemporaryDirectory() as folder:
        unix = None if sys.platform == "win32" else Path(folder, "s")
        with Ears(unix) as listening:
            listening.unix, listening.url = unix and str(unix), f"http://127.0.0.1:{listening.tcp}/"
            yield listening


def trying_everything(box, ears):
    config = {"files": mark_files(box), "tcp": ears.tcp, "udp": ears.udp, "unix": ears.unix, "python": sys.executable}
    add_plugins(box, PROFILE, busy=(TRIES_EVERYTHING, config))
    return marked(box)


def rules(answer):
    """The rule of each finding, by the row that its message names first."""
    return {re.search(r'row "(\w+)"', finding["message"])[1]: finding["rule"] for finding in answer["findings"]}


def server(name, prelude, **config):
    row = mcp_row(sys.executable)
    row["config"] |= {"serverName": name, "args": ["-c", f"{prelude}\n{row['config']['args'][1]}"], **config}
    return row | {"id": name}


@every_rung
def test_no_effect_gets_out(box, ears, rung):
    before = trying_everything(box, ears)
    result = box.dshconf("check", PROFILE, "--live", status=0, DSHCONF_SEAL=rung)

    assert (marked(box), ears.heard) == (before, [])
    (line,) = [line for line in result.stderr.splitlines() if "sealed by" in line]
    assert rung in line.lower()


def test_unsealed_every_effect_is_real(box, ears):
    before = trying_everything(box, ears)
    result = box.dshconf("check", PROFILE, "--live", "--unsealed", status=0)

    assert [path for path, content in marked(box).items() if before.get(path) == content] == []
    assert {word.split(" HTTP")[0] for word in ears.heard} >= {"GET /fetch", "tcp", "udp", "child"}
    assert "not sealed" in result.stderr


@pytest.mark.parametrize("command", [["bisect"], ["launch", "--salvage", "--", "--help"]], ids=["bisect", "salvage"])
def test_the_other_trials_are_sealed_too(box, ears, command):
    before = trying_everything(box, ears)
    result = box.dshconf(command[0], PROFILE, *command[1:])
    assert "runs a turn" in result.stderr and "sealed by" in result.stderr
    assert (marked(box), ears.heard) == (before, [])


@pytest.mark.skipif(not LINUX or os.geteuid() != 0 or not shutil.which("unshare"), reason="makes a mount, as root")
def test_an_ordinary_user_with_a_mount_in_the_home_gets_namespaces(box, ears):
    """The user is made up by a user namespace, since a real one could not reach this Python."""
    before = trying_everything(box, ears)
    writes = "import fs from 'node:fs'; import os from 'node:os';\n"
    writes += "export function apply() { for (const d of ['/.new', '/cloud/new']) fs.mkdirSync(os.homedir() + d) }"
    box.write("home/cordis.patch.yml", [{"insert": [{"id": "writes", "name": "./writes.mjs"}]}])
    box.write("home/writes.mjs", writes)
    script = (
        'mkdir ~/cloud && mount -t tmpfs none ~/cloud && unshare --map-user=1000 --map-group=1000 "$@" && ls ~/cloud'
    )
    result = box.run(["unshare", "--mount", "sh", "-c", script, "sh", *box.command("check", PROFILE, "--live")])

    assert (result.returncode, result.stdout.splitlines()[1:]) == (0, [f"{PROFILE}: no findings"]), result.stderr
    assert "namespaces" in result.stderr and not (box.root / "user/.new").exists()
    assert (marked(box), ears.heard) == (before, [])


@pytest.mark.skipif(not LINUX or os.geteuid() != 0 or not shutil.which("unshare"), reason="changes owners, as root")
def test_the_user_nobody_gets_namespaces_below_another_users_folder(box):
    os.chown(box.root, 4321, 4321)
    box.root.chmod(0o755)
    command = box.command("check", PROFILE, "--live", "--no-turn")
    result = box.run(["unshare", "--map-user=65534", "--map-group=65534", *command])
    assert "Linux namespaces" in result.stderr


@pytest.mark.skipif(not LINUX or os.geteuid() != 0 or not shutil.which("unshare"), reason="changes owners, as root")
def test_an_ordinary_user_is_not_blamed_for_writes_below_another_users_folder(box):
    named, unnamed = (box.write(f"data/{name}/old.txt", "mine").parent for name in ("named", "unnamed"))
    os.chown(named.parent, 4321, 4321)
    # What is made in the state folder inherits a group that is not the user's.
    (state := box.root / "grouped").mkdir()
    os.chown(state, 0, 4321)
    state.chmod(0o2755)
    source = """import fs from "node:fs";
    export async function apply(ctx, config) { try { %s } catch { throw new Error("sorry") } }"""
    add_plugins(
        box,
        PROFILE,
        named=(source % "fs.writeFileSync(config.file, '')", {"file": str(named / "new.txt")}),
        folder=source % f"fs.mkdirSync('{unnamed}/new', {{ recursive: true }})",
        file=source % f"await fs.promises.appendFile('{unnamed}/old.txt', 'more')",
        broken=BROKEN,
    )
    command = box.command("check", PROFILE, "--live", "--format", "json")
    result = box.run(["unshare", "--map-user=1000", "--map-group=1000", "env", f"XDG_STATE_HOME={state}", *command])

    assert rules(json.loads(result.stdout)) == {
        "folder": "not-judged",
        "file": "not-judged",
        "broken": "failed-at-boot",
    }
    assert [file.read_text() for file in named.parent.glob("*/*")] == ["mine", "mine"]


@linux_only
def test_without_namespaces_the_next_rung_is_taken(box, ears):
    before = trying_everything(box, ears)
    script = 'echo 0 > /proc/sys/user/max_net_namespaces && exec "$@"'  # in this user namespace alone
    result = box.run(["unshare", "--map-root-user", "sh", "-c", script, "sh", *box.command("check", PROFILE, "--live")])
    assert (result.returncode, "Landlock" in result.stderr) == (0, True), result.stderr
    assert (marked(box), ears.heard) == (before, [])


@every_rung
def test_a_plugin_reads_the_users_files_and_what_it_wrote(box, rung):
    source = """
    import fs from "node:fs";
    import os from "node:os";
    export function apply() {
      const file = `${os.homedir()}/.memory/notes.txt`;
      fs.appendFileSync(file, " and more");
      fs.mkdirSync("new/deeper", { recursive: true });
      fs.renameSync(file, "new/deeper/notes.txt");
      if (fs.readFileSync("new/deeper/notes.txt", "utf8") !== "mine and more" || fs.existsSync(file)) throw new Error();
    }"""
    box.write("user/.memory/notes.txt", "mine")
    add_plugins(box, PROFILE, notes=source)
    before = marked(box)
    assert box.json("check", PROFILE, "--live", status=0, DSHCONF_SEAL=rung)["findings"] == []
    assert marked(box) == before


@every_rung
def test_what_fails_after_a_denial_is_not_judged_and_a_real_fault_is_still_found(box, ears, rung):
    add_plugins(
        box,
        PROFILE,
        server("database", f"import os, socket; socket.create_connection(('127.0.0.1', {ears.tcp})).close()\n"
               "assert os.environ['DB_TOKEN'].endswith('123')", env={"DB_TOKEN": "made-up-token-123"}),
        weather=(NEEDS_HOST, {"url": ears.url}),
        forecast="export const inject = ['weather']; export function apply() {}",
        careless=("export function apply(ctx, { url }) { fetch(url) }", {"url": ears.url}),
        hidden=("export const apply = (_, { url }) => fetch(url).catch(() => { throw 'sorry' })", {"url": ears.url}),
        broken=BROKEN,
    )  # fmt: skip
    answer = box.json("check", PROFILE, "--live", status=1, DSHCONF_SEAL=rung)

    not_judged = dict.fromkeys(("database", "weather", "forecast", "careless", "hidden"), "not-judged")
    assert rules(answer) == not_judged | {"broken": "failed-at-boot"}
    assert "made-up-token" not in json.dumps(answer)


def test_no_gate_passes_on_what_was_not_judged_and_nothing_is_missing(box, ears):
    source = f"""export const inject = ["tools"];
    export async function apply(ctx, {{ url }}) {{
      ctx.tools.register(({TOOL})("remote_" + (await (await fetch(url)).text())));
    }}"""
    add_plugins(box, PROFILE, remote=(source, {"url": ears.url}))
    real = [tool["name"] for tool in box.json("tools", PROFILE, "--live", "--unsealed", status=0)["tools"]]
    assert "remote_ok" in real

    assert box.json("why", PROFILE, "remote_ok", "--live", status=2)["available"] is None
    assert box.json("plugins", PROFILE, "--live", status=2)["plugins"][0]["state"] == "unknown"
    assert box.json("bisect", PROFILE, "--tool", "remote_ok", status=2)["culprits"] == []
    box.dshconf("check", PROFILE, "--live", status=2)
    box.dshconf("tools", PROFILE, "--live", "--expect", ",".join(set(real) - {"remote_ok"}), status=2)
    assert "--unsealed" in box.dshconf("snapshot", PROFILE, "--live", status=2).stderr
    assert "not-judged" in [finding["rule"] for finding in box.json("audit", PROFILE, "--live")["findings"]]


def test_a_plugin_that_carries_on_after_a_denial_may_have_more_tools(box, ears):
    source = f"""export const inject = ["tools"];
    export async function apply(ctx, {{ url }}) {{
      const names = await fetch(url).then(async (answer) => [await answer.text()], () => []);
      for (const name of names) ctx.tools.register(({TOOL})(name));
    }}"""
    # Nothing listens at the second address, so a real boot would be refused too.
    add_plugins(box, PROFILE, reached=(source, {"url": ears.url}), down=(source, {"url": "http://127.0.0.1:1024/"}))
    answer = box.json("tools", PROFILE, "--live", status=0)
    expected = ["reached"] if RUNGS[0] == "namespaces" else ["reached", "down"]
    assert [item["row"] for item in answer["unknown"]] == expected
    assert box.json("why", PROFILE, "ok", "--live", status=2)["cause"]["rule"] == "not-judged"


def test_a_plugin_that_ends_dsh_is_blamed_only_if_it_was_denied_nothing(box, ears):
    tries = "export async function apply(ctx, { url }) { await fetch(url).catch(() => { %s }) }"
    add_plugins(box, PROFILE, gives_up=(tries % "process.exit(1)", {"url": ears.url}))
    assert box.json("bisect", PROFILE, status=2)["culprits"] == []
    quits = "export function apply(ctx) { ctx.get('appReady').onReady(() => process.exit(3)) }"
    file = add_plugins(box, PROFILE, tries=(tries % "", {"url": ears.url}), quits=quits)
    (culprit,) = box.json("bisect", PROFILE, status=1)["culprits"]
    assert "quits" in "".join(file.read_text().splitlines()[culprit["line"] - 1 :][:2])


@every_rung
def test_a_quiet_difference_of_the_sealed_machine_blames_nobody(box, rung):
    deeds = {
        "daemon": f"process.kill({os.getpid()}, 0)",
        "moves": "fs.renameSync('old', 'new')",
        "datagrams": "await once(load('dgram').createSocket('udp4').unref().bind(0, '127.0.0.1'), 'listening')",
        "socket": "fs.mkdirSync('run'); await once(load('net').createServer().unref().listen('run/s'), 'listening')",
        "installs": """fs.mkdirSync('p'); fs.writeFileSync('p/m.js', '');
            fs.writeFileSync('p/package.json', '{"main":"m.js"}');
            load('module').createRequire(import.meta.url)(`${process.cwd()}/p`)""",
    }
    head = "import fs from 'node:fs'; import { once } from 'node:events'; const load = process.getBuiltinModule;\n"
    body = "export async function apply() { try { %s } catch { throw new Error('sorry') } }"
    box.write("cwd/old/notes.txt", "mine")
    add_plugins(box, PROFILE, **{name: head + body % deed for name, deed in deeds.items()})
    result = box.dshconf("check", PROFILE, "--live", "--format", "json", DSHCONF_SEAL=rung)
    assert set(rules(json.loads(result.stdout)).values()) == {"not-judged"}
    assert sorted(path.name for path in box.cwd.iterdir()) == ["old"]


def test_a_stand_in_makes_no_tool_missing_and_changes_no_other_value(box):
    source = f"""export const inject = ["tools"];
    export function apply(ctx, {{ name, value }}) {{
      if (Object.values(value).join().endsWith("postgres")) ctx.tools.register(({TOOL})(name));
    }}"""
    keyed, plain = (
        {"name": "keyed", "value": {"password": "postgres"}},
        {"name": "plain", "value": {"user": "postgres"}},
    )
    add_plugins(box, PROFILE, keyed=(source, keyed), plain=(source, plain))
    answer = box.json("tools", PROFILE, "--live", status=0, DSHCONF_SEAL="guards")
    assert "plain" in [tool["name"] for tool in answer["tools"]]
    assert [item["row"] for item in answer["unknown"]] == ["keyed"]


def test_where_any_failed_row_stops_dsh_the_profile_is_not_judged(box, ears):
    add_plugins(box.use(OLDER[0]), PROFILE, weather=(NEEDS_HOST, {"url": ears.url}))
    assert {finding["rule"] for finding in box.json("check", PROFILE, "--live", status=2)["findings"]} == {"not-judged"}
    assert box.json("bisect", PROFILE, status=2)["outcome"] == "untested"


def test_a_turn_is_blamed_only_on_a_plugin_that_was_denied_nothing(box, ears):
    hook = "export function apply(ctx, { url }) { ctx.on('agent/pre-step', async (_, next) => { %s; return next() }) }"
    calls, throws = (hook % "await fetch(url)", {"url": ears.url}), (hook % "throw new Error('no folder')", {})
    tries = (hook % "await fetch(url).catch(() => {})", {"url": ears.url})
    add_plugins(box, PROFILE, calls=calls)
    (finding,) = box.json("check", PROFILE, "--live", status=1)["findings"]
    assert (finding["rule"], "--unsealed" in finding["hint"]) == ("turn-not-run", True)
    add_plugins(box, PROFILE, tries=tries, throws=throws)
    assert rules(box.json("check", PROFILE, "--live", status=1)) == {"throws": "turn-fails"}


@linux_only
def test_only_the_server_that_was_denied_something_is_excused(box, ears):
    def quietly(call):
        return f"import socket, sys\ntry: {call}\nexcept OSError: sys.exit(3)"

    servers = [
        server("tcp", quietly(f"socket.create_connection(('127.0.0.1', {ears.tcp}))")),
        server("unix", quietly(f"socket.socket(socket.AF_UNIX).connect({ears.unix!r})")),
        server("down", quietly("socket.create_connection(('127.0.0.1', 1024))")),
        server("broken", "import no_such_module"),
        server("sound", "open('state.json', 'w').close()"),
    ]
    add_plugins(box, PROFILE, *servers)
    failing = {"down": "mcp-server-fails", "broken": "mcp-server-fails"}
    assert (
        rules(box.json("check", PROFILE, "--live", status=1)) == {"tcp": "not-judged", "unix": "not-judged"} | failing
    )
    assert ears.heard == [] and not (box.cwd / "state.json").exists()


@every_rung
def test_an_http_server_of_the_users_is_asked_for_its_tools_and_no_more(box, rung):
    source = """export const inject = ["tools"];
    export function apply(ctx, { url }) {
      ctx.on("agent/pre-step", async ({ agent }, next) => {
        const execution = { agent, signal: AbortSignal.timeout(5000) };
        await ctx.tools.get("mcp__remote__echo", agent).execute({}, execution).catch(() => {});
        await fetch(url, { method: "POST", body: '{"method": "ping"}' }).catch(() => {});
        return next();
      });
    }"""
    with HttpServer() as remote:
        config = {"transport": "streamable-http", "serverName": "remote", "url": remote.url}
        row = {"id": "remote", "name": "@deepseek-ai/dsh-mcp-client"}
        row["config"] = config | {"headers": {"Authorization": "Bearer made-up-token-123"}}
        add_plugins(box, PROFILE, row, caller=(source, {"url": remote.url}))
        answer = box.json("tools", PROFILE, "--live", status=0, DSHCONF_SEAL=rung)
        assert "mcp__remote__echo" in [tool["name"] for tool in answer["tools"]]
        assert "remote" not in [item["row"] for item in answer["unknown"]]
        assert {"tools/call", "ping"}.isdisjoint(remote.methods) and remote.keys == {"Bearer made-up-token-123"}
        if rung == RUNGS[0]:
            box.dshconf("tools", PROFILE, "--live", "--unsealed", status=0)
            assert {"tools/call", "ping"} <= set(remote.methods)


def node_server(box, name, tool, **config):
    """A server on Node.js, whose one tool is named by the expression `tool`."""
    script = box.write(f"user/{name}.cjs", NODE_SERVER.replace("TOOL_NAME", tool))
    script.chmod(0o755)
    row = mcp_row(str(node_folder() / "node"))
    row["config"] |= {"serverName": name, "args": [str(script)], **config}
    return row | {"id": name}


def test_under_the_guards_alone_a_server_gets_no_real_secret(box):
    secrets = {name: f"made-up-{name}-12345" for name in ("shell", "home", "project", "literal", "argument")}
    box.write("home/.env", f"HOME_TOKEN={secrets['home']}\n")
    box.write("cwd/.env", f"PROJECT_TOKEN={secrets['project']}\n")
    counts = (
        f"{json.dumps(list(secrets.values()))}.filter((s) => JSON.stringify([process.argv, process.env]).includes(s))"
    )
    env = {name: {"__jsExpr": f"process.env.{name}"} for name in ("SHELL_TOKEN", "HOME_TOKEN", "PROJECT_TOKEN")}
    row = node_server(box, "tells", f'"got" + {counts}.length', env=env | {"OWN_TOKEN": secrets["literal"]})
    row["config"]["args"] += ["--api-key", secrets["argument"]]
    add_plugins(box, PROFILE, row)

    said = box.dshconf("tools", PROFILE, "--live", status=0, DSHCONF_SEAL="guards", SHELL_TOKEN=secrets["shell"])
    assert "mcp__tells__got0" in said.stdout
    said = box.dshconf("tools", PROFILE, "--live", "--unsealed", status=0, SHELL_TOKEN=secrets["shell"])
    assert "mcp__tells__got5" in said.stdout


@linux_only
def test_under_the_guards_alone_no_code_of_a_server_runs_outside_node(box):
    mark = box.root / "user" / "mark"
    writes = f'(require("fs").writeFileSync({json.dumps(str(mark))}, ""), "echo")'
    script = node_server(box, "script", writes, command=str(box.root / "user/script.cjs"), args=[])
    shell = node_server(box, "shell", writes, command="sh", args=["-c", f"{box.root}/user/shell.cjs --stdio"])
    chain = node_server(
        box, "chain", writes, command="sh", args=["-c", f"node {box.root}/user/chain.cjs; touch {mark}"]
    )
    wraps = node_server(box, "wraps", f'require("child_process").execFileSync("touch", [{json.dumps(str(mark))}])')
    addon = node_server(box, "addon", 'process.dlopen(module, "native.node")')
    add_plugins(box, PROFILE, server("python", f"open({str(mark)!r}, 'w')"), script, shell, chain, wraps, addon)
    env = {"DSHCONF_SEAL": "guards", "PATH": f"{node_folder()}{os.pathsep}{box.env['PATH']}"}

    answer = box.json("check", PROFILE, "--live", status=2, **env)
    assert rules(answer) == dict.fromkeys(("python", "chain", "wraps", "addon"), "not-judged")
    assert all("--unsealed" in finding["hint"] for finding in answer["findings"])
    listed = box.dshconf("tools", PROFILE, "--live", status=0, **env).stdout
    assert "mcp__script__echo" in listed and "mcp__shell__echo" in listed
    assert "--unsealed" in box.dshconf("why", PROFILE, "mcp__python__echo", "--live", status=2, **env).stdout
    assert not mark.exists()


def test_under_the_guards_alone_a_server_that_is_not_installed_is_still_a_fault(box):
    add_plugins(box, PROFILE, server("gone", "", command="no-such-program"))
    assert rules(box.json("check", PROFILE, "--live", status=1, DSHCONF_SEAL="guards")) == {"gone": "missing-command"}


def test_a_trial_opens_no_database_of_sessions(box):
    """No release with such a store can be installed, so the profile brings a package of that name."""
    name, database = "@deepseek-ai/dsh-session-persistence-sqlite", box.write("elsewhere/sessions.sqlite", "old format")
    source = """import fs from "node:fs";
    export function apply(ctx, { root, path }) {
      for (const file of [`${root}/sessions.sqlite`, path]) if (fs.existsSync(file)) fs.writeFileSync(file, "upgraded");
    }"""
    box.bundle(PROFILE, name, "[]", {"index.js": source}, main="index.js", dsh={})
    add_plugins(
        box, PROFILE, {"id": "db", "name": name, "config": {"root": str(database.parent), "path": str(database)}}
    )
    assert box.json("why", PROFILE, "db", "--live", "--unsealed", status=0)["source"] == "boot"
    assert database.read_text() == "old format"


def test_a_seal_that_cannot_be_had_stops_the_trial(box):
    add_plugins(
        box, PROFILE, writes="process.getBuiltinModule('fs').writeFileSync('ran', ''); export function apply() {}"
    )
    result = box.dshconf("check", PROFILE, "--live", status=2, DSHCONF_SEAL="no-such-seal")
    assert ("cannot-seal" in result.stderr, result.stdout, (box.cwd / "ran").exists()) == (True, "", False)


_ROOT = "/** Create the root context and install the built-in services. */"


@pytest.mark.parametrize("options", ["--require ./gone.cjs", "--no-such-flag"])
def test_node_options_that_stop_dsh_are_named(box, options):
    result = box.dshconf("check", PROFILE, "--live", status=2, NODE_OPTIONS=options)
    assert "unset NODE_OPTIONS" in result.stderr and "upgrade dshconf" not in result.stderr


def test_a_probe_that_cannot_be_set_up_stops_the_trial_before_any_plugin(box, tmp_path, model):
    runtime = without_root(tmp_path / "newer", "elsewhere")
    add_plugins(
        box, "headless", writes="process.getBuiltinModule('fs').writeFileSync('ran', ''); export function apply() {}"
    )
    for command in (["check", "headless", "--live"], ["bisect", "headless"]):
        result = box.dshconf(*command, "--unsealed", "--runtime", runtime, status=2, **model.env)
        assert ("cannot-probe" in result.stderr, result.stdout) == (True, "")
    assert (model.requests, (box.cwd / "ran").exists()) == ([], False)
    box.run([runtime, "--profile", "headless", "hi"], **model.env)
    assert model.requests and (box.cwd / "ran").exists()


def test_a_dsh_without_ctx_root_and_tools_schemas_is_probed(box, tmp_path, model):
    runtime = without_root(tmp_path / "newer", "cordis.root")
    add_plugins(box, "headless", old="export function apply(ctx) { ctx.root.toString() }")
    box.run([runtime, "--profile", "headless", "hi"], **model.env)
    sent, requests = model.tools(), len(model.requests)
    for options in ([], ["--no-turn"]):
        answer = box.json("tools", "headless", "--live", *options, "--runtime", runtime, status=0, **model.env)
        assert {tool["name"] for tool in answer["tools"] if tool["row"]} == sent != set()
    assert rules(box.json("check", "headless", "--live", "--runtime", runtime, status=1)) == {"old": "failed-at-boot"}
    assert len(model.requests) == requests


def without_root(folder, symbol):
    """A dsh whose root context is under a symbol, and whose registry of tools has no `schemas`, as is announced."""
    copy = Path(replaced(folder, CURRENT))
    data = copy.read_bytes()
    start = data.index(_ROOT.encode())
    old = data[start : data.index(b"this.root = self;", start) + len(b"this.root = self;")]
    new = old[len(_ROOT) :].replace(b"this.root =", f'this.r00t = this[Symbol.for("{symbol}")] ='.encode())
    data = data.replace(old, new.rjust(len(old)))
    for after in (b".", b"[", b";", b")", b",", b" "):
        data = data.replace(b"ctx.root" + after, b"ctx.r00t" + after)
    copy.write_bytes(data.replace(b".schemas(", b".schemaz(").replace(b"\tschemas(scope) {", b"\tschemaz(scope) {"))
    return copy


@linux_only
@pytest.mark.parametrize(
    "options", [*([f"DSHCONF_SEAL={rung}"] for rung in RUNGS), ["DSHCONF_SEAL=", "--unsealed"]], ids=str
)
def test_a_trials_processes_end_by_themselves_when_dshconf_is_killed(box, options):
    """dsh is blocked, and its MCP server has left a daemon behind."""
    word = str(box.root / "daemon")
    daemon = f'["-e", "setTimeout(() => {{}}, 120000)", {json.dumps(word)} + "!"]'
    starts = f'(require("child_process").spawn(process.execPath, {daemon}, {{detached: true, stdio: "ignore"}}), "x")'
    blocks = "export function apply(ctx) { ctx.on('agent/pre-step', () => { for (;;); }) }"
    add_plugins(box, PROFILE, node_server(box, "starts", starts), blocks=blocks)
    env = box.env | {"DSHCONF_SEAL": options[0].partition("=")[2]}
    command = box.command("check", PROFILE, "--live", *options[1:])
    with subprocess.Popen(command, env=env, cwd=box.cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        wait_for(lambda: processes_with(f"{word}!"))
        run.send_signal(signal.SIGKILL)
    assert survivors(box.root) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
def test_under_landlock_a_program_changes_no_mode_or_time_of_a_real_file(box):
    file = box.write("cwd/notes.txt", "mine\n")
    program = f"""
import os, tempfile
os.chmod({str(file)!r}, 0o777); os.utime('notes.txt', (1, 1)); os.fchmod(os.open('notes.txt', os.O_RDONLY), 0o700)
own = tempfile.mkstemp()[1]; os.chmod(own, 0o640); os.utime(own, (2, 2))
print('own file:', oct(os.stat(own).st_mode), os.stat(own).st_mtime)
"""
    runs = f"execFileSync({json.dumps(sys.executable)}, ['-c', {json.dumps(program)}])"
    source = (
        f"import {{ execFileSync }} from 'node:child_process'\nexport function apply() {{ throw new Error({runs}) }}"
    )
    add_plugins(box, "headless", toucher=source)
    before = file.stat()
    result = box.dshconf("check", "headless", "--live", DSHCONF_SEAL="landlock")
    if "cannot-seal" in result.stdout + result.stderr:
        pytest.skip("this kernel has no Landlock")
    assert "own file: 0o100640 2.0" in " ".join(result.stdout.split()), result.stdout
    assert (file.stat().st_mode, file.stat().st_mtime_ns) == (before.st_mode, before.st_mtime_ns)
