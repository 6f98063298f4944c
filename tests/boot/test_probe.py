"""The probe, judged by what ordinary boots of the same profile send to a model."""

from __future__ import annotations

import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from boots import DSH, Listener, Site, every_runtime, insert, mcp_row, off, row, seen_row, tool_names
from processes import has_children, linux_only, starts_children, survivors

from dshconf.base.errors import DshconfError
from dshconf.boot.probe import Progress, probe
from dshconf.composition.layers import generated
from dshconf.home.stack import Selection, load_stack
from dshconf.mount.boot_report import ProvidedService

ASK_EACH_PRESET = """
import { createUserMessage } from "@deepseek-ai/dsh-llm";
export const inject = ["agents", "agentPresets", "agentDefaultModel"];
export function apply(ctx) {
  ctx.get("appReady").onReady(async () => {
    for (const { id } of await ctx.agentPresets.list()) {
      const setup = async (agentCtx) => void (await ctx.agentPresets.mount(agentCtx, id));
      const meta = { cwd: process.cwd(), agentPreset: id };
      const agentOptions = ctx.agentDefaultModel.currentSelection();
      const { agent } = await ctx.agents.create({ sessionId: `session-${id}`, meta, agentOptions, setup });
      agent.followup(createUserMessage({ content: [{ type: "text", text: `<${id}>` }], source: { kind: "user" } }));
      await agent.whenIdle();
    }
    process.exit(0);
  });
}
"""


@pytest.fixture
def site(tmp_path: Path) -> Site:
    return Site.at(tmp_path)


def local(site: Site, profile: str, source: str, **config: object) -> dict[str, object]:
    site.write(f"profiles/{profile}/local.mjs", source)
    return insert(row("local", "./local.mjs", config=config))


def with_children(site: Site, then: str) -> list[dict[str, object]]:
    ending = {"finish": "", "wait": "await new Promise(() => {})", "spin": "for (;;);"}[then]
    return [local(site, "bare", f"export async function apply() {{ {starts_children(site.root)} {ending} }}")]


@pytest.mark.boot
@every_runtime
def test_headless_tools_are_those_of_a_real_request(tmp_path: Path, version: str) -> None:
    site = Site.at(tmp_path, version)
    boot = site.boot("headless", [insert(mcp_row(sys.executable)), *off("attachment-local")])

    assert (boot.status, boot.started, boot.observation.gaps) == (0, True, ())
    assert boot.observation.host.names == tool_names(site.requests("headless", "hi")[0])
    rows = {tool.name: tool.row.id for tool in boot.observation.host.sent}
    assert (rows["mcp__demo__echo"], rows["read"], rows["subagent_fork"]) == ("demo", "tool-fs", "tool-subagent-fork")
    assert seen_row(boot.observation, "headless-runner").state == "active"
    assert len(boot.notices) == 1 + len(site.runtime.behaviour.wheel_workarounds)


@pytest.mark.boot
def test_each_presets_tools_are_those_of_a_real_request(site: Site) -> None:
    seen = site.observe("web")
    driver = site.write("profiles/web/driver.mjs", ASK_EACH_PRESET).as_uri()
    requests = site.requests("web", "--no-open", "--port", "0", patches=[insert({"id": "driver", "name": driver})])

    assert (seen.default_preset, len(seen.presets), seen.gaps) == ("standard", 4, ())
    for preset in seen.presets:
        request = next(body for body in requests if f"<{preset.id}>" in json.dumps(body["messages"]))
        assert preset.tools.names == tool_names(request)
    subagent = next(tool for tool in seen.preset("standard").tools.sent if tool.name == "subagent").row
    assert (subagent.id, subagent.preset, subagent.group) == ("tool-subagent", "standard", "delegation")
    ptc = seen.preset("ptc").tools
    assert [(tool.name, tool.row.id) for tool in ptc.sent] == [("run_code", "tool-presentation")]
    assert "read" in {tool.name for tool in ptc.withheld}
    assert seen_row(seen, "plan-mode", "standard").provides == (ProvidedService("planMode", "#planning"),)


@pytest.mark.boot
def test_each_way_a_row_or_a_preset_can_fail(site: Site) -> None:
    def preset(name: str, *rows: object) -> dict[str, object]:
        return row(f"preset-{name}", "agent-preset", config={"id": name, "plugins": list(rows)})

    rows = [
        row("registry", "agent-preset-registry", config={"default": "absent"}),
        row("waits", "tool-ralph"),
        row("missing", "no-such-package"),
        row("throws", "tool-present", disabled={"__jsExpr": "nope.nope"}),
        row("closed", "cordis:group", group=True, disabled=True, config=[row("inside", "tool-present")]),
        preset("invalid", row("fine", "tool-ask-user"), row("bad", "tool-fs", config={"read": 3})),
        preset("leaky", row("pty", "terminal")),
    ]
    seen = site.observe("sdk-minimal", [insert(*rows, row("questions", "user-questions"))])

    assert (seen_row(seen, "waits").state, "workflowEngine" in seen_row(seen, "waits").lacks) == ("pending", True)
    assert seen_row(seen, "missing").state == "import-failed"
    assert DSH + "no-such-package" in seen_row(seen, "missing").error
    assert str(site.root / "state") not in seen_row(seen, "missing").error
    assert (seen_row(seen, "throws").state, seen_row(seen, "throws").error) == ("failed", "nope is not defined")
    assert seen_row(seen, "inside").state == "disabled"
    assert (seen_row(seen, "fine", "invalid").state, seen_row(seen, "bad", "invalid").state) == ("active", "failed")
    assert "read" in seen.preset("invalid").broken
    assert "terminals" in seen.preset("leaky").broken
    assert seen.default_preset == "absent"


@pytest.mark.boot
@every_runtime
def test_a_failed_boot_is_still_described(tmp_path: Path, version: str) -> None:
    boot = Site.at(tmp_path, version).boot("sdk-minimal", [{"id": "agent-loop", "config": {"agents": 3}}])
    seen = boot.observation

    assert (boot.status, boot.started, seen.outcome) == (1, False, "failed")
    assert "agent-loop" in boot.stderr
    assert (seen_row(seen, "agent-loop").state, seen_row(seen, "tools").state) == ("failed", "active")
    assert "agents" in seen_row(seen, "agent-loop").error
    assert seen.host.error and not seen.host.sent and seen.host.withheld


@pytest.mark.boot
@every_runtime
def test_a_profile_without_an_app(tmp_path: Path, version: str) -> None:
    boot = Site.at(tmp_path, version).boot("base", bundles=[DSH + "base"])
    assert (boot.status, boot.observation.gaps) == (0, ())
    assert "read" in boot.observation.host.names


@pytest.mark.boot
def test_nothing_of_the_users_is_written(site: Site) -> None:
    source = """
    import { writeFileSync } from "node:fs";
    import "@deepseek-ai/dsh-tools";
    export function apply(ctx, { files }) {
      if (process.env.FROM_HOME !== "yes") throw new Error("the home's .env is missing");
      for (const file of files) writeFileSync(file, "changed");
    }"""
    site.write(".env", "FROM_HOME=yes\n")
    files = [str(site.write("sessions-notes/a.txt", "kept")), {"__jsExpr": "dshHomePath('sessions-notes/a.txt')"}]
    elsewhere = {"id": "sessions", "config": {"root": str(site.root / "elsewhere")}}
    stack = site.profile("sdk-minimal", [local(site, "sdk-minimal", source, files=files), elsewhere])
    before = site.files()
    seen = probe(load_stack(replace(stack.selection, sealed=False))).observation

    assert (seen_row(seen, "local").state, seen_row(seen, "local").error) == ("active", None)
    assert seen_row(seen, "local").package == (site.home / "profiles/sdk-minimal/local.mjs").as_uri()
    assert site.files() == before
    assert not (site.root / "elsewhere").exists()
    assert not site.leftovers()


@pytest.mark.boot
def test_every_layer_applies_and_any_can_be_left_out(site: Site) -> None:
    site.profile("sdk-minimal", off("tool-fs"))
    site.write("cordis.patch.yml", json.dumps(off("tool-working-directory")))
    overlay = site.write("overlay.yml", json.dumps([insert(row("editor", "tool-str-replace-editor"))]))
    stack = load_stack(Selection(site.runtime, site.home, "sdk-minimal", (overlay,)))
    bundles = [layer for layer in stack.layers if layer.kind == "bundle"]
    whole = set(probe(stack).observation.host.names)
    part = set(probe(stack, [*bundles, generated("part", "home", off("tool-fs"))]).observation.host.names)

    assert (whole - part, part - whole) == ({"str_replace_editor"}, {"working_directory"})
    assert "read_image" not in whole | part


def test_a_file_that_dsh_cannot_read_is_refused(site: Site) -> None:
    site.write("cordis.patch.yml", "- id: [")
    with pytest.raises(DshconfError, match=r"cordis\.patch\.yml"):
        site.boot("sdk-minimal")


@pytest.mark.boot
def test_no_model_is_called_at_a_configured_endpoint(tmp_path: Path) -> None:
    site = Site.at(tmp_path, DEEPSEEK_API_KEY="dummy", DSH_TELEMETRY_DISABLED="")
    with Listener() as endpoint:
        telemetry = {"id": "session-telemetry-otel", "config": {"exporter": {"url": endpoint.url}}}
        seen = site.observe("headless", [{"id": "llm-deepseek", "config": {"baseURL": endpoint.url}}, telemetry])

    assert not endpoint.bodies
    assert (seen_row(seen, "llm-deepseek").state, seen_row(seen, "session-telemetry-otel").state) == (
        "active",
        "active",
    )


@pytest.mark.boot
@pytest.mark.parametrize("network", [False, True])
def test_a_proxy_is_no_way_out_unless_asked_for(tmp_path: Path, network: bool) -> None:
    source = """
    export async function apply(ctx, { url }) {
      await fetch(url, { method: "POST", body: "{}" });
    }"""
    with Listener() as proxy:
        site = Site.at(tmp_path, HTTPS_PROXY=proxy.url)
        boot = site.boot("bare", [local(site, "bare", source, url=proxy.url)], bundles=[], network=network)

    assert len(proxy.bodies) == network
    assert boot.refused_hosts == (() if network else (f"127.0.0.1:{proxy.port}",))
    assert seen_row(boot.observation, "local").state == ("active" if network else "failed")


@pytest.mark.boot
def test_a_changed_api_costs_only_its_part(site: Site) -> None:
    source = 'export function apply(ctx) { ctx.provide("agentPresets", {}); }'
    boot = site.boot("sdk-minimal", [local(site, "sdk-minimal", source)])

    assert "read_image" in boot.observation.host.names
    assert [gap.partition(":")[0] for gap in boot.observation.gaps] == ["presets"]
    assert [finding.rule_id for finding in boot.notices] == ["sealed", "probe-gap"]


@pytest.mark.boot
@linux_only
@pytest.mark.parametrize("then", ["finish", "wait", "spin"])
def test_no_process_outlives_a_boot(site: Site, then: str) -> None:
    boot = site.boot("bare", with_children(site, then), bundles=[], timeout=60 if then == "finish" else 6)

    assert boot.hung == (then != "finish")
    if then == "wait":
        assert seen_row(boot.observation, "local").state == "starting"
    assert not survivors(site.root)
    assert not site.leftovers()


@pytest.mark.boot
@linux_only
def test_ctrl_c_leaves_nothing_behind(site: Site) -> None:
    def interrupt(progress: Progress) -> None:
        if "local" in progress.starting and has_children(site.root):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        site.boot("bare", with_children(site, "wait"), bundles=[], on_progress=interrupt)
    assert not survivors(site.root)
    assert not site.leftovers()
