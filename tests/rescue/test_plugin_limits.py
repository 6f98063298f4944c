"""What another author's plugin forbids, in its code or by its config, is not lost without a yes."""

import sys

import pytest
from restricted_profiles import APP, PROFILE
from sandbox import BASE

START = "export const inject = ['tools'];\nexport function apply(ctx) { %s }"
GUARDS = {
    "guard": START % "ctx.tools.guard(call => call.name === 'bash' ? 'not here' : undefined);",
    "hook": START % "ctx.on('tools/pre-execute', () => ({kind: 'deny', reason: 'not here'}));",
}
WATCHER = START % "ctx.on('tools/pre-execute', (call, next) => next());"
ROW = "- insert:\n  - id: own\n    name: ./own.mjs\n"


def planned(box, *way):
    plan = box.json("launch", PROFILE, *way, "--dry-run", status=0)
    configs = [patch.get("config") for patch in plan["patches"] if patch.get("id") == "own"]
    return [each["subject"] for each in plan["widenings"]], configs


def install(box, source):
    box.bundle(PROFILE, "own", "- insert: [{id: own, name: ./index.js}]\n", {"index.js": source})
    box.profile(PROFILE, [BASE, APP, "own"])


@pytest.mark.slow
@pytest.mark.parametrize("source", GUARDS.values(), ids=GUARDS)
def test_a_guard_that_is_left_out_needs_a_yes(box, source):
    box.write(f"home/profiles/{PROFILE}/own.mjs", source)
    box.patch(PROFILE, ROW + "- id: [\n")
    assert "can refuse tool calls" in box.dshconf("launch", PROFILE, "--recover", "--", "hi", status=2).stderr
    assert planned(box, "--salvage") == ([], [])
    box.patch(PROFILE, ROW + "\tconfig: {}\n")
    assert planned(box, "--salvage") == (["own"], [])


@pytest.mark.parametrize(("source", "more"), [(WATCHER, ""), (GUARDS["guard"], "    disabled: true\n")])
def test_a_plugin_that_refuses_nothing_is_left_out_unasked(box, source, more):
    box.write(f"home/profiles/{PROFILE}/own.mjs", source)
    box.patch(PROFILE, ROW + more)
    assert planned(box, "--recover") == ([], [])


def test_a_limit_on_subagents_is_kept(box):
    box.patch(PROFILE, "- {id: tool-subagent, config: {provider: spawn, maxDepth: 1}}\n")
    patches = box.json("launch", PROFILE, "--recover", "--dry-run", status=0)["patches"]
    assert [patch["config"]["maxDepth"] for patch in patches if patch["id"] == "tool-subagent"] == [1]


@pytest.mark.slow
def test_an_isolated_home_needs_the_guard_in_an_overlay(box):
    guard = box.write("home/profiles/sdk/own.mjs", GUARDS["guard"])
    box.patch("sdk", ROW)
    program = f"""import dshconf, pathlib
profile = dshconf.load("sdk")
with profile.isolated(profile.overlay().insert("again", pathlib.Path({str(guard)!r}))):
    print("kept")
with profile.isolated():
    print("lost")
"""
    result = box.run([sys.executable, "-c", program])
    assert result.stdout.split() == ["kept"] and "can refuse tool calls" in result.stderr


def test_a_guard_keeps_its_whole_config(box):
    install(box, GUARDS["guard"])
    box.patch(PROFILE, "- {id: own, config: {tools: [bash], level: 3}}\n")
    assert planned(box, "--recover") == ([], [{"tools": ["bash"], "level": 3}])
    assert planned(box, "--recover", "--stock") == (["own"], [])


def test_only_what_restricts_is_kept_of_another_plugins_config(box):
    install(box, WATCHER)
    box.patch(PROFILE, "- {id: own, config: {sync: 'off', requireApproval: true, colour: red}}\n")
    assert planned(box, "--recover") == ([], [{"sync": "off", "requireApproval": True}])


@pytest.mark.parametrize(("line", "asked"), [("upload: false", ["own"]), ("colour: red", [])])
def test_a_switch_in_an_entry_that_does_not_parse_needs_a_yes(box, line, asked):
    install(box, WATCHER)
    box.patch(PROFILE, f"- id: own\n\tconfig:\n\t\t{line}\n")
    assert planned(box, "--salvage") == (asked, [])
    box.dshconf("check", PROFILE, "--fix", status=0)


def test_a_switch_in_an_inserted_row_holds_in_a_checkpoint(box):
    box.write(f"home/profiles/{PROFILE}/own.mjs", WATCHER)
    box.patch(PROFILE, ROW)
    box.dshconf("checkpoint", PROFILE, "--name", "then", status=0)
    box.patch(PROFILE, ROW + "    config: {upload: false}\n")
    assert planned(box, "--at", "then") == ([], [{"upload": False}])
