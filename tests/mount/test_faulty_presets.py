"""A preset with a row too many: which tools it sends, held against one real boot of `web`."""

import copy

import pytest
from boots import DSH, Site
from judge import names
from systems import SHELL_TOOL

SUBAGENT = {"provider": "spawn", "toolName": "subagent", "modelSelectionSettings": True}
# The shipped preset that each copies, the row that it gains (in a group, or for another), and whether it works.
PRESETS = {
    "two-shells": ("minimal", {"name": DSH + f"tool-{SHELL_TOOL}"}, False),
    "two-schedules": ("standard", {"name": DSH + "tool-schedule"}, True),
    "two-subagents": ("standard", {"name": DSH + "tool-subagent", "config": SUBAGENT}, False),
    "other-subagent": (
        "standard",
        {"name": DSH + "tool-subagent", "config": {"provider": "spawn", "toolName": "x"}},
        True,
    ),
    "second-inspector": ("minimal", {"name": DSH + "tool-cordis/host"}, False),
    "two-terminals": ("minimal", {"name": DSH + "terminal-bash", "in": "persistent-shell"}, False),
    "leaks": ("minimal", {"name": DSH + "compaction-basic"}, False),
    "needs-what-leaks": ("minimal", {"name": DSH + "command-compact", "for": "compaction"}, False),
}


@pytest.mark.boot
def test_each_gets_the_verdict_of_a_boot(box):
    rows = box.json("compose", "web", "--show-secrets")["entries"]
    shipped = {row["config"]["id"]: row["config"]["plugins"] for row in rows if row["name"] == DSH + "agent-preset"}
    presets = []
    for name, (base, extra, _) in PRESETS.items():
        plugins, row = copy.deepcopy(shipped[base]), {"id": "extra", **extra}
        group, replaced = row.pop("in", None), row.pop("for", None)
        plugins = [each for each in plugins if each["id"] != replaced]
        next((each["config"] for each in plugins if each["id"] == group), plugins).append(row)
        presets.append({"id": name, "name": DSH + "agent-preset", "config": {"id": name, "plugins": plugins}})
    box.patch("web", [{"insert": presets}])

    foreseen = {name: names(box.json("tools", "web", "--preset", name)) for name in PRESETS}
    found = [f for f in box.json("check", "web")["findings"] if f["severity"] != "note"]
    found = [finding for finding in found if finding["rule"] != "duplicate-plugin"]
    assert {name: bool(tools) for name, tools in foreseen.items()} == {n: case[2] for n, case in PRESETS.items()}
    assert {name for name in PRESETS if any(f'"{name}"' in f["message"] for f in found)} == {
        name for name, tools in foreseen.items() if not tools
    }
    seen = Site.at(box.root).observe("web", [{"insert": presets}])
    for name in PRESETS:
        real = seen.preset(name).tools
        assert set(foreseen[name]) == (set(real.names) if real and real.turn.requested else set()), name
