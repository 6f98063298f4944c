"""What another author's plugin forbids, in its code or by its config, is not lost without a yes."""

import sys

import pytest
import small_plugins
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


def test_a_recovery_keeps_a_plugins_whole_config_and_an_isolated_boot_what_restricts(box):
    install(box, WATCHER)
    box.patch(PROFILE, "- {id: own, config: {sync: 'off', requireApproval: true, colour: red}}\n")
    assert planned(box, "--recover") == ([], [{"sync": "off", "requireApproval": True, "colour": "red"}])
    assert planned(box, "--isolated") == ([], [{"sync": "off", "requireApproval": True}])


@pytest.mark.parametrize("way", ["--salvage", "--recover"])
@pytest.mark.parametrize(("line", "asked"), [("upload: false", ["own"]), ("scope: project", [])])
def test_a_plugin_whose_entry_does_not_parse_is_off_or_needs_a_yes(box, way, line, asked):
    install(box, WATCHER)
    box.patch(PROFILE, f"- id: own\n\tconfig:\n\t\t{line}\n")
    plan = box.json("launch", PROFILE, way, "--dry-run", status=0)
    assert [each["subject"] for each in plan["widenings"]] == asked
    assert [patch for patch in plan["patches"] if patch["id"] == "own"] == [{"id": "own", "disabled": True}][
        len(asked) :
    ]
    box.dshconf("check", PROFILE, "--fix", status=0)


def test_a_plugin_whose_config_only_a_boot_can_decide_is_off(box):
    install(box, WATCHER)
    box.patch(PROFILE, "- {id: own, config: {scope: !!js ctx.get('tools').scope}}\n")
    assert 'row "own" is off in this boot' in box.dshconf("launch", PROFILE, "--recover", "--dry-run", status=0).stderr
    overlay = box.write("scope.yml", "- {id: own, config: {scope: project}}\n")
    assert planned(box, "--recover", "--patch", overlay) == ([], [])


# It tells its scope by the name of its tool.
SCOPED = small_plugins.source("any").replace(
    "[...backwards].reverse().join('')", "`NAME_${config?.scope ?? 'everywhere'}`"
)
SCOPED = SCOPED.replace("for (", "if (config?.scope === 'fatal') process.exit(3); for (")


@pytest.mark.boot
@pytest.mark.parametrize("way", ["--recover", "--salvage"])
def test_no_plugin_runs_wider_than_its_config_and_a_fatal_config_stops_no_boot(box, model, way):
    for name in ("notes", "files", "plain"):
        small_plugins.install(box, name, SCOPED.replace("NAME", name), profile="headless")
    box.profile("headless", [BASE, "@deepseek-ai/dsh-headless", "notes", "files", "plain"])
    box.patch("headless", "- {id: notes, config: {scope: project}}\n- {id: files, config: {scope: fatal}}\n- id: [\n")
    box.write("home/.env", "DSH_TOOLS_MODE=native\n")
    result = box.dshconf("launch", "headless", way, "--", "hi", status=0, **model.env)
    own = {tool for tool in model.tools() if tool.startswith(("notes", "files", "plain"))}
    assert own == {"notes_project", "plain_everywhere"} and 'row "files" is off in this boot' in result.stderr


def test_a_switch_in_an_inserted_row_holds_in_a_checkpoint(box):
    box.write(f"home/profiles/{PROFILE}/own.mjs", WATCHER)
    box.patch(PROFILE, ROW)
    box.dshconf("checkpoint", PROFILE, "--name", "then", status=0)
    box.patch(PROFILE, ROW + "    config: {upload: false}\n")
    assert planned(box, "--at", "then") == ([], [{"upload": False}])
