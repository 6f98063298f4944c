"""With `--live`, a failure is reported at whoever caused it: a plugin, both sides of a clash, or an MCP server."""

import json
import sys

import pytest
from boots import every_runtime, insert, mcp_row, row
from breakages import PROFILE, break_profile, rows
from sandbox import BASE

pytestmark = pytest.mark.boot

WEB = [BASE, "@deepseek-ai/dsh-web-app"]
TOOL = (
    "{ name: %s, description: 'x', parameters: { type: 'object' }, execute() {}, output: { schema: {}, render() {} } }"
)


def faults(box, profile, *options):
    found = box.json("check", profile, "--live", *options, status=1)["findings"]
    return [finding for finding in found if finding["severity"] != "note"]


def install(box, name, body="", inject=(), files=(), **fields):
    source = f"export const inject = {json.dumps(inject)};\nexport function apply(ctx) {{ {body} }}"
    patch = f"- insert:\n    - {{id: {name.partition('-')[2]}, name: {name}}}\n"
    box.bundle("web", name, patch, {"index.js": source, **dict(files)}, main="index.js", **fields)
    return name


def test_a_clash_names_both_sides_and_a_broken_row_its_plugin(box):
    claims = {
        "route": ("ctx.webServer.register({ kind: 'prefix', path: '/board', handler() {} })", "webServer"),
        "search": ("ctx.inject(['web'], (ctx) => ctx.web.registerSearchProvider({ id: 'finder' }))", "tools"),
        "tool": ("ctx.tools.register(%s)" % (TOOL % "['jot', 'down'].join('_')"), "tools"),
        "service": ("ctx.provide(['my', 'store'].join('_'), {})", "tools"),
    }
    names = [
        install(box, f"{side}-{side}{kind}", body, [need]) for kind, (body, need) in claims.items() for side in "ab"
    ]
    exports = {".": "./index.js", "./typert": "./typert.js"}
    names.append(install(box, "old-notes", files={"typert.js": "throw new Error('old form')"}, exports=exports))
    box.profile("web", [*WEB, *names], dependencies=dict.fromkeys(names, "1.0.0"))
    found = {finding["package"]: finding for finding in faults(box, "web")}

    assert {package: finding["rule"] for package, finding in found.items()} == {
        "b-broute": "duplicate-name",
        "b-bsearch": "duplicate-name",
        "b-btool": "duplicate-tool",
        "b-bservice": "duplicate-service",
        "old-notes": "broken-by-plugin",
    }
    for kind, name in zip(claims, ("/board", "finder", "jot_down", "my_store"), strict=True):
        assert all(word in found[f"b-b{kind}"]["message"] for word in (f"a-a{kind}", f"b-b{kind}", name))
    assert "typert-loader" in found["old-notes"]["message"] and "typert-loader" not in found["old-notes"]["hint"]


def test_a_required_row_that_a_plugin_breaks_is_not_to_be_disabled(box):
    dsh = {"bundle": {"patch": "cordis.patch.yml"}, "client": {"platform": "web", "immediately": "yes"}}
    exports = {".": "./index.js", "./client": "./client.js", "./package.json": "./package.json"}
    client = "window.__ModuleLoader__.load({ id: 'my-panel', factory: () => ({ apply() {} }) })"
    box.profile("web", [*WEB, install(box, "my-panel", files={"client.js": client}, exports=exports, dsh=dsh)])
    found = faults(box, "web")
    assert {(finding["package"], finding["severity"]) for finding in found} == {("my-panel", "error")}
    assert not any("modules" in finding["hint"].replace("node_modules", "") for finding in found)


def server(name, code, **config):
    config |= {"transport": "stdio", "serverName": name, "command": sys.executable, "args": ["-c", code]}
    return row(name, "mcp-client", config=config)


@every_runtime
def test_an_mcp_server_that_exits_is_quoted_without_its_secrets(box, version):
    code = "import os, sys; sys.exit('login ' + os.environ['LOGIN'] + ' expired')"
    sound = mcp_row(sys.executable)
    # Like many, this one exits on a method that it does not know, which dsh allows for.
    sound["config"]["args"][1] = sound["config"]["args"][1].replace(
        'answer = {"error"', '"id" in call and sys.exit(3); answer = {"error"'
    )
    servers = [sound, server("tickets", code, env={"LOGIN": "Hunter2-Hunter2"})]
    box.use(version).patch("sdk-minimal", [insert(*servers)])
    (finding,) = faults(box, "sdk-minimal")
    assert (finding["rule"], "Hunter2" in json.dumps(finding)) == ("mcp-server-fails", False)
    assert all(word in finding["message"] for word in ("tickets", "status 1", "login", "expired"))


def test_an_mcp_server_that_hangs_is_cut_off_and_the_rest_is_still_judged(box):
    code = "import sys, time; print('open the browser to sign in', file=sys.stderr, flush=True); time.sleep(300)"
    box.patch("sdk-minimal", [insert(mcp_row(sys.executable), server("wiki", code))])
    (finding,) = faults(box, "sdk-minimal", "--timeout", 24)
    assert finding["rule"] == "mcp-server-fails"
    assert all(word in finding["message"] for word in ("wiki", "no answer", "open the browser to sign in"))
    assert "mcp__demo__echo" in [
        tool["name"] for tool in box.json("tools", "sdk-minimal", "--live", "--timeout", 24)["tools"]
    ]


def test_a_plugin_that_ends_dsh_is_blamed_and_the_rows_that_it_cut_short_are_not(box):
    break_profile(box, rows("idle", "exit"))
    found = box.json("check", PROFILE, "--live", status=1)["findings"]
    (finding,) = (each for each in found if each["rule"] == "failed-at-boot")
    assert finding["severity"] == "error"
    assert finding["message"].startswith('row "exit" ends the process: dsh exited with status 3')
