"""A config key that only a boot can decide is never taken for its default. Every boot here takes the first choice."""

import pytest
from boots import insert, row
from judge import names, sent_by_a_real_boot, with_rows
from systems import SHELL_TOOL


def either(first, second):
    return {"__jsExpr": f"process.arch ? {first!r} : {second!r}"}


def own_findings(box, profile, *options):
    return [f["message"] for f in box.json("check", profile, *options)["findings"] if "!/" not in f["file"]]


def helper(**config):
    return row("mine", "tool-subagent", config={"provider": "spawn", "toolName": "helper"} | config)


def configure(row_id, **config):
    return {"id": row_id, "config": config}


# The patch, and a tool whose fate hangs on it.
CASES = {
    "mode": (configure("tools", mode=either("ptc", "native")), SHELL_TOOL),
    "whole config": ({"id": "tools", "config": either({"mode": "ptc"}, {})}, SHELL_TOOL),
    "tool name": (insert(helper(toolName=either("helper", "other"))), "helper"),
    "renamed": (configure("tool-subagent", provider="spawn", toolName=either("helper", "subagent")), "subagent"),
    "provider": (insert(helper(provider=either("spawn", "fork"))), "helper"),
    "provider name": (configure("subagent-fork-in-process", providerName=either("fork", "x")), "subagent_fork"),
    "switch": (configure("tool-fs", read={"__jsExpr": "!process.arch"}), "read"),
    "need": (insert(helper(modelSelectionSettings={"__jsExpr": "!process.arch"})), "helper"),
}


@pytest.mark.boot
@pytest.mark.parametrize(("patch", "tool"), CASES.values(), ids=CASES)
def test_it_is_unknown_until_a_boot(box, model, patch, tool):
    box.patch("headless", [patch])
    sent, listed = sent_by_a_real_boot(box, model), box.json("tools", "headless")
    assert listed["unknown"] and names(listed) <= sent - {tool}
    assert box.json("why", "headless", tool, status=2)["available"] is None
    for live in ([], ["--live"]):
        assert [message for message in own_findings(box, "headless", *live) if "whole config" not in message] == []
    assert box.json("why", "headless", tool, "--live")["available"] is (tool in sent)


def test_it_leaves_the_other_tools_of_its_row_certain(box):
    box.patch("headless", [CASES["switch"][0]])
    assert {"edit", "write"} <= names(box.json("tools", "headless"))


def test_servers_with_undecidable_names_do_not_clash(box):
    config = {"transport": "streamable-http", "url": "http://127.0.0.1:9"}
    box.patch("sdk", [insert(*(row(n, "mcp-client", config=config | {"serverName": either(n, "x")}) for n in "ab"))])
    assert own_findings(box, "sdk") == []
    assert box.json("why", "sdk", "mcp__a__echo")["available"] is None


def test_an_undecidable_mode_hides_no_tool_from_the_audit(box):
    box.patch("headless", [CASES["mode"][0]])
    assert SHELL_TOOL in box.json("audit", "headless")["summary"]["shell"][0]


@pytest.mark.boot
def test_an_undecidable_default_preset(box):
    box.patch("web", [configure("agent-preset-registry", default=either("minimal", "standard"))])
    answers = {name: box.json("why", "web", name)["available"] for name in ("grep", "webserver", "no_such_tool")}
    listed, live = box.json("tools", "web"), box.json("tools", "web", "--live")
    assert (listed["tools"], [item["row"] for item in listed["unknown"]]) == ([], ["agent-preset-registry"])
    assert (live["preset"], with_rows(live)) == ("minimal", with_rows(box.json("tools", "web", "--preset", "minimal")))
    assert answers == {"grep": None, "webserver": True, "no_such_tool": False}
    policy = box.write("policy.yml", "tools: {require: [grep]}")
    rules = {finding["rule"] for finding in box.json("audit", "web", "--policy", policy)["findings"]}
    assert "policy-undecided" in rules and "required-tool" not in rules
