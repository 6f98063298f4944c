"""`why`, `plugins`, `check` and `bisect` say the same of each plugin."""

import re

import pytest

BASE, APP = "@deepseek-ai/dsh-base", "@deepseek-ai/dsh-headless"
IDLE = "export function apply() {}\n"
THROWS = "export function apply() { throw new Error('no licence') }\n"
PART_THROWS = "export function apply(ctx) { ctx.inject(['tools'], () => { throw new Error('no part') }) }\n"
THROWS_IN_TURN = "export function apply(ctx) { ctx.on('agent/pre-step', () => { throw new Error('no turn') }) }\n"
SERVER = "{transport: stdio, serverName: notes, command: no-such-program}"
AVAILABLE = {"running": True, "failed": False, "off": False, "unknown": None}


def row(name):
    return f"- insert: [{{id: {name}-row, name: {name}}}]\n"


BUNDLES = {
    "sound": (row("sound"), IDLE, {}),
    "throws": (row("throws"), THROWS, {}),
    "in-part": (row("in-part"), PART_THROWS, {}),
    "too-new": (row("too-new"), IDLE, {"engines": {"dsh": ">=9"}}),
    "only-patches": ("- {id: tool-todo, disabled: true}\n", IDLE, {}),
    "no-server": (f"- insert: [{{id: notes, name: '@deepseek-ai/dsh-mcp-client', config: {SERVER}}}]\n", IDLE, {}),
    "two-rows": ("- insert: [{id: two-rows, name: two-rows}, {id: second, name: two-rows/gone.js}]\n", IDLE, {}),
    "spoils-turn": (row("spoils-turn"), THROWS_IN_TURN, {}),
}


def install(box, *names):
    for name in names:
        patch, source, fields = BUNDLES[name]
        box.bundle("headless", name, patch, {"index.js": source}, main="index.js", **fields)
    box.profile("headless", [BASE, APP, *names])


def states(box, *options):
    """Return what `plugins` says, after holding `check` against it."""
    listed = box.json("plugins", "headless", *options)["plugins"]
    findings = box.json("check", "headless", *options)["findings"]
    blamed = {found.get("package") for found in findings if found["severity"] != "note"}
    faulty = {each["name"] for each in listed if each["state"] != "unknown" and each["reason"]}
    assert blamed == faulty
    return {each["name"]: each["state"] for each in listed}


@pytest.mark.slow
def test_without_a_boot(box):
    install(box, *BUNDLES)
    found = states(box)
    assert {name for name in found if found[name] == "failed"} == {"too-new", "no-server", "two-rows"}
    for name, state in found.items():
        assert box.json("why", "headless", name)["available"] is AVAILABLE[state], name
    assert box.json("why", "headless", "notes")["cause"]["rule"] == "missing-command"


@pytest.mark.boot
def test_with_a_boot(box):
    install(box, *BUNDLES)
    found = states(box, "--live")
    assert {name for name in found if found[name] == "running"} == {"sound", "in-part", "only-patches"}
    assert box.json("why", "headless", "spoils-turn", "--live", status=1)["cause"]["rule"] == "turn-fails"
    assert "is running in part" in box.dshconf("why", "headless", "in-part", "--live", status=0).stdout
    bisected = box.json("bisect", "headless", status=1)
    assert ["spoils-turn" in culprit["message"] for culprit in bisected["culprits"]] == [True]
    failing = {each["name"]: each["state"] for each in bisected["failing_plugins"]}
    assert failing == {name: found[name] for name in ("throws", "in-part", "too-new", "no-server", "two-rows")}


@pytest.mark.boot
def test_bisect_does_not_pass_over_a_failed_plugin(box):
    install(box, "throws")
    box.patch("headless", "- id: a\n   b: c\n")
    said = box.dshconf("bisect", "headless", status=1).stdout
    assert "Everything else passes" not in said and "no licence" in said


@pytest.mark.parametrize(("typed", "meant"), [("todo_wirte", "todo_write"), ("websearch", "web_search")])
def test_a_misspelt_tool_is_not_blamed_on_a_bundle(box, typed, meant):
    box.profile("headless", [BASE, APP, "absent"])
    cause = box.json("why", "headless", typed, status=1)["cause"]
    assert (cause["rule"], cause["file"]) == ("unknown-tool", None) and meant in cause["hint"]
    assert box.json("why", "headless", "rewind", status=1)["cause"]["rule"] == "bundle-not-installed"


def test_a_missed_patch_has_one_rule(box):
    box.patch("headless", "- {id: editor, name: '@deepseek-ai/dsh-tool-str-replace-editor'}\n")
    (found,) = box.json("check", "headless")["findings"]
    assert box.json("why", "headless", "str_replace_editor")["cause"]["rule"] == found["rule"] == "unknown-target"


def test_a_local_plugin_goes_by_its_folder(box):
    box.write("home/profiles/headless/notes/lib/index.js", "export const inject = ['diary']\n" + IDLE)
    box.patch("headless", "- insert: [{name: ./notes/lib/index.js}]\n")
    (found,) = box.json("check", "headless")["findings"]
    assert '"notes/lib/index.js"' in found["message"]
    assert box.json("plugins", "headless")["plugins"][0]["adds"] == ["notes/lib/index.js"]
    assert box.json("why", "headless", "./notes/lib/index.js", status=1)["cause"]["rule"] == found["rule"]


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "row_id",
    ["mcp-k3j9x2m7q1", "3f2b8c1e-9a47-4d05-b6e3-71c0d5a8e942", "sk-a81f3c9e7d2b4f60a5c1"],
)
@pytest.mark.parametrize("inside", ["{rows}", "[{{id: group, name: 'cordis:group', group: true, config: {rows}}}]"])
def test_a_generated_id_is_not_masked_in_a_command(box, row_id, inside):
    box.write("home/profiles/headless/own.mjs", IDLE)
    rows = f"[{{id: {row_id}, name: ./own.mjs, disabled: true}}]"
    box.patch("headless", f"- insert: {inside.format(rows=rows)}\n")
    hint = box.json("why", "headless", row_id, status=1)["cause"]["hint"]
    box.dshconf(*re.search(r"`dshconf (enable [^`]*)`", hint)[1].split(), status=0)
    assert box.json("why", "headless", row_id)["available"] is None
