"""Answers say what was verified, and stay short on a home with many plugins."""

import pytest
from hosting import host  # noqa: F401
from sandbox import BASE

import dshconf

APP = "@deepseek-ai/dsh-headless"
PLAIN = """\
export const inject = ['tools']
export function apply(ctx) {
  ctx.tools.register({
    name: 'greet', description: 'Greets', parameters: {type: 'object', properties: {}},
    output: {schema: {type: 'string'}, render: () => []}, execute: async () => 'hello',
  })
}
"""
OPAQUE_TOOLS = """\
export const inject = ['tools']
export function apply(ctx, config) { for (const tool of config?.tools ?? []) ctx.tools.register(tool) }
"""
OPAQUE_SERVICES = "export function apply(ctx, config) { for (const name of config.names) ctx.provide(name, {}) }\n"
TOO_NEW = {"engines": {"dsh": ">=9"}}


def install(box, **plugins):
    """Give `headless` a bundle for each name, from its source and any further fields of its manifest."""
    for name, (source, fields) in plugins.items():
        patch = f"- insert:\n    - {{id: {name}-row, name: {name}}}\n"
        box.bundle("headless", name, patch, {"index.js": source}, main="index.js", **fields)
    box.profile("headless", [BASE, APP, *plugins])


def rules(box, *arguments):
    return [(found["rule"], found["severity"]) for found in box.json("check", "headless", *arguments)["findings"]]


def test_a_stock_profile_is_judged_whole(box):
    assert box.json("check", "headless")["unverified"] == []
    assert {tool["source"] for tool in box.json("tools", "headless")["tools"]} == {"catalog"}
    assert box.dshconf("check", "headless", status=0).stdout.splitlines()[1:] == ["headless: no findings"]


def test_every_answer_says_that_a_plugin_was_not_run(box):
    install(box, greeter=(PLAIN, {}))
    (listed,) = (profile for profile in box.json("profiles")["profiles"] if profile["name"] == "headless")
    tools, why = box.json("tools", "headless"), box.json("why", "headless", "greet")
    for answer in (box.json("check", "headless"), tools, why, listed):
        assert [item["row"] for item in answer["unverified"]] == ["greeter-row"]
    assert [tool["name"] for tool in tools["tools"] if tool["source"] == "source"] == ["greet"]
    assert (why["available"], why["source"]) == (True, "source")
    assert "greeter-row" in box.dshconf("check", "headless", status=0).stdout.splitlines()[-1]


@pytest.mark.boot
@pytest.mark.parametrize(("source", "runs"), [(PLAIN, True), ("export function apply() { throw Error('no') }", False)])
def test_only_a_boot_says_that_a_plugin_runs(box, source, runs):
    install(box, greeter=(source, {}))
    for subject in ("greeter", "greeter-row"):
        assert box.json("why", "headless", subject, status=2)["available"] is None
    live = box.json("why", "headless", "greeter", "--live")
    assert (live["available"], live["source"], live["unverified"]) == (runs, "boot", [])


def with_opaque_provider(box, patch, names="[notebook]"):
    box.write("home/profiles/headless/notes.mjs", OPAQUE_SERVICES)
    box.patch("headless", f"{patch}\n- insert: [{{id: notes, name: ./notes.mjs, config: {{names: {names}}}}}]\n")


@pytest.mark.boot
@pytest.mark.parametrize(("names", "starts"), [("[notebook]", False), ("[diary]", True)])
def test_an_opaque_plugin_does_not_silence_a_fatal_wait(box, model, names, starts):
    with_opaque_provider(box, "- {id: agent-loop, inject: [diary]}", names)
    (found,) = box.json("check", "headless", status=1)["findings"]
    assert (found["rule"], found["severity"], found["line"]) == ("unproven-provider", "warning", 1)
    assert rules(box, "--live") == ([] if starts else [("missing-service", "error")])
    assert (box.dsh("--profile", "headless", "hi", **model.env).returncode == 0) is starts


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        ("- {id: web, disabled: true}", [("unproven-provider", "note")]),
        ("- {id: tool-web, inject: [notebook]}", []),
        ("- {id: tool-web, disabled: true}", []),
    ],
)
def test_a_wait_that_is_not_fatal_fails_no_check(box, patch, expected):
    with_opaque_provider(box, patch)
    assert rules(box) == expected


def test_several_possible_owners_are_all_named_and_none_is_blamed(box):
    install(box, first=(OPAQUE_TOOLS, {}), second=(OPAQUE_TOOLS, TOO_NEW), plain=(PLAIN, {}))
    box.patch("headless", "- {id: first-row, disabled: true}\n- {id: plain-row, disabled: true}\n")
    cause = box.json("why", "headless", "rewind", status=1)["cause"]
    assert (cause["rule"], cause["file"], len(cause["related"])) == ("possible-owners", None, 2)
    assert [name in cause["message"] for name in ("first-row", "second", "plain")] == [True, True, False]


def test_a_plugin_that_runs_does_not_hide_one_that_is_off(box):
    install(box, first=(OPAQUE_TOOLS, {}), second=(OPAQUE_TOOLS, {}))
    box.patch("headless", "- {id: first-row, disabled: true}\n")
    cause = box.json("why", "headless", "rewind", status=2)["cause"]
    assert [name in cause["message"] for name in ("first-row", "second-row")] == [True, True]
    assert cause["file"] is None


def test_a_sole_possible_owner_is_blamed(box):
    install(box, first=(OPAQUE_TOOLS, {}))
    box.patch("headless", "- {id: first-row, disabled: true}\n")
    cause = box.json("why", "headless", "rewind", status=1)["cause"]
    assert (cause["rule"], cause["line"]) == ("row-disabled", 1)


def test_two_plugins_with_the_tool_are_both_named(box):
    install(box, first=(PLAIN, {}), second=(PLAIN, {}))
    box.patch("headless", "- {id: first-row, disabled: true}\n- {id: second-row, disabled: true}\n")
    cause = box.json("why", "headless", "greet", status=1)["cause"]
    assert [place["line"] for place in (cause, *cause["related"])] == [1, 2]


@pytest.fixture
def gated(box):
    install(box, **dict.fromkeys(("alpha", "beta", "gamma"), (PLAIN, TOO_NEW)))
    return box


@pytest.mark.parametrize("command", [("why", "read"), ("tools",), ("diff",), ("explain", "web"), ("audit",)])
def test_skipped_bundles_get_one_line_before_another_answer(gated, command):
    (line,) = gated.dshconf(command[0], "headless", *command[1:]).stderr.splitlines()
    assert [name in line for name in ("alpha", "beta", "gamma")] == [True] * 3


def test_findings_that_differ_by_package_are_folded_in_text_only(gated):
    assert [found["package"] for found in gated.json("check", "headless")["findings"]] == ["alpha", "beta", "gamma"]
    text = gated.dshconf("check", "headless", status=1).stdout
    assert text.count("[incompatible-version]") == 1
    assert [f'"{name}"' in text for name in ("alpha", "beta", "gamma")] == [True] * 3


@pytest.mark.parametrize(
    ("ignore", "left"),
    [
        ("beta", ["alpha", "gamma"]),
        ("incompatible-version:beta,gamma", ["alpha"]),
        ("missing-plugin:beta", ["alpha", "beta", "gamma"]),
        ("incompatible-version", []),
    ],
)
def test_ignore_names_a_package(gated, ignore, left):
    answer = gated.json("check", "headless", "--ignore", ignore)
    assert ([found["package"] for found in answer["findings"]], answer["ignored"]) == (left, 3 - len(left))


@pytest.mark.parametrize("ignore", ["betta", "incompatible:beta"])
def test_ignore_refuses_what_is_no_rule_and_no_package(gated, ignore):
    assert "[bad-option]" in gated.dshconf("check", "headless", "--ignore", ignore, status=2).stderr


def test_an_installed_mcp_server_is_no_unused_package(box):
    box.profile("headless", [BASE, APP], dependencies={"server": "1.0.0", "library": "1.0.0"})
    box.write("home/profiles/headless/node_modules/server/package.json", {"name": "server", "bin": "serve.js"})
    box.write("home/profiles/headless/node_modules/library/package.json", {"name": "library"})
    assert [found["package"] for found in box.json("check", "headless")["findings"]] == ["library"]


@pytest.mark.usefixtures("host")
def test_the_api_says_what_was_verified(box):
    install(box, greeter=(PLAIN, {}))
    profile = dshconf.load("headless")
    assert profile.check().unverified == ("greeter-row",)
    assert [tool.name for tool in profile.tools().tools if tool.source == "source"] == ["greet"]
    assert profile.why("greet").source == "source"


def test_a_tool_that_comes_into_doubt_is_neither_gained_nor_lost(box):
    box.patch("headless", "- {id: tool-web, disabled: !!js Date.now() < 0}\n")
    tools = [(c["kind"], c["name"]) for c in box.json("diff", "headless")["meaning"] if c["subject"] == "tool"]
    assert tools == [("changed", "web_fetch"), ("changed", "web_search")]
