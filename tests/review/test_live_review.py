"""`--live` for `audit`, `snapshot`, `diff` and `upgrade`, with tools that only a boot can list."""

import sys

import pytest
from boots import mcp_row
from runtimes import CURRENT, OLDER, wheel
from small_plugins import PROFILE, install, listed, source

pytestmark = pytest.mark.boot
READ_ONLY = {
    "id": "preset-read-only",
    "name": "@deepseek-ai/dsh-agent-preset",
    "config": {
        "id": "read-only",
        "plugins": [
            {
                "id": "tool-fs-search",
                "name": "@deepseek-ai/dsh-tool-fs-search",
                "config": {"sampleOverCapGlobResults": False},
            }
        ],
    },
}


@pytest.fixture
def mine(box):
    install(box, "hidden", source("wipe_disk", first="if (process.env.FEWER) return"))
    listed(box, "hidden")
    box.patch(PROFILE, [{"insert": [mcp_row(sys.executable)]}])
    return box


def of_policy(box, forbid, *arguments):
    box.write("cwd/policy.yml", {"tools": {"forbid": forbid}})
    findings = box.json("audit", PROFILE, "--policy", "policy.yml", *arguments)["findings"]
    return [f for f in findings if f["rule"] in ("policy-undecided", "forbidden-tool")]


def test_a_boot_decides_a_policy_and_without_one_there_is_one_finding(mine):
    forbid = ["wipe_disk", "other_tool", "mcp__demo__echo", "mcp__demo__delete"]
    assert [f["message"].split('"')[1] for f in of_policy(mine, forbid, "--live")] == ["wipe_disk", "mcp__demo__echo"]
    assert of_policy(mine, forbid[1::2], "--live") == []
    [undecided] = of_policy(mine, forbid)  # and no earlier boot stands in
    assert undecided["message"].endswith('2 rows: "hidden" and "demo"') and "--live" in undecided["hint"]


def test_a_server_that_does_not_start_stays_undecided(mine):
    mine.patch(PROFILE, [{"insert": [mcp_row("no-such-program")]}])
    [undecided] = of_policy(mine, ["mcp__demo__delete"], "--live")
    assert undecided["message"].endswith('1 row: "demo"')


def test_host_tools_reach_a_preset_that_lists_none_of_them(box):
    box.patch("web", [{"insert": [READ_ONLY, mcp_row(sys.executable)]}])
    before = box.json("audit", "web")
    assert before["summary"]["files"][-1] == "every preset: perhaps more, among the other tools"
    assert "host-tools" in {finding["rule"] for finding in before["findings"]}
    box.write("cwd/policy.yml", {"tools": {"presets": {"read-only": {"allow": ["glob", "grep", "read_image"]}}}})
    after = box.json("audit", "web", "--live", "--policy", "policy.yml", status=1)
    assert after["summary"]["tools"] == ["every preset: 1 tool, from 1 row, outside the sandbox"]
    assert any('"mcp__demo__echo"' in f["message"] for f in after["findings"] if f["rule"] == "forbidden-tool")


def test_a_host_that_a_plugin_tries_is_reported(box):
    install(box, "caller", source(first="fetch('https://updates.invalid/v1').catch(() => {})"))
    listed(box, "caller")
    assert "updates.invalid (tried in the trial boot)" in box.json("audit", PROFILE, "--live")["summary"]["endpoints"]


def test_the_drift_gate_compares_the_tools_of_two_boots(mine):
    mine.dshconf("snapshot", PROFILE, "--live", "-o", "a.snapshot", status=0)
    assert "- mcp__demo__echo\n" in (mine.cwd / "a.snapshot").read_text(encoding="utf-8")
    mine.dshconf("diff", "a.snapshot", "--live", status=0)
    [change] = mine.json("diff", "a.snapshot", "--live", status=1, FEWER="1")["meaning"]
    assert (change["subject"], change["kind"], change["name"]) == ("tool", "removed", "wipe_disk")
    assert "were not compared" in mine.dshconf("diff", "a.snapshot", status=0, FEWER="1").stderr


def test_no_snapshot_is_taken_of_a_boot_that_fails(mine):
    install(mine, "hidden", source(first="process.exit(3)"))
    assert "status 3" in mine.dshconf("snapshot", PROFILE, "--live", "-o", "a.snapshot", status=2).stderr
    assert not (mine.cwd / "a.snapshot").exists()


def test_a_diff_of_profiles_names_a_servers_tools(mine):
    tools = [c["name"] for c in mine.json("diff", PROFILE, "--live", status=1)["meaning"] if c["subject"] == "tool"]
    assert "mcp__demo__echo" in tools and "mcp__demo__*" not in tools


def test_an_upgrade_finds_what_only_a_boot_shows(box):
    fails = "if (ctx.get('profile' + 'Context')) throw new Error('too new')"
    install(box, "hidden", source("old_tool", first=fails))
    listed(box, "hidden")
    arguments = ("upgrade", PROFILE, "--runtime", wheel(OLDER[0]), "--to", wheel(CURRENT))
    assert "too new" not in str(box.json(*arguments))
    answer = box.json(*arguments, "--live", status=1)
    assert any("too new" in finding["message"] for finding in answer["findings"])
    assert ("removed", "old_tool") in [(change["kind"], change["name"]) for change in answer["meaning"]]
