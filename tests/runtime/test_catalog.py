"""The catalog, judged by real boots."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from boots import DSH, Site, every_runtime, insert, mcp_row, off, row, seen_row
from jsonschema import Draft202012Validator

from dshconf.boot.measure.build_catalog import save_catalog, survey
from dshconf.boot.probe import probe
from dshconf.composition.apply import compose
from dshconf.composition.rows import GROUP_PLUGINS, build_rows
from dshconf.home.stack import Stack
from dshconf.mount.boot_report import Observation
from dshconf.runtime.catalog import Catalog, cached_file, load_catalog, shipped_file
from dshconf.runtime.plugin_facts import PRESET_SCOPE, Need, is_pseudo_service

SHIPPED = sorted(shipped_file("any").parent.glob("*.json"))


@pytest.fixture
def site(tmp_path: Path) -> Site:
    return Site.at(tmp_path)


@pytest.fixture
def catalog(site: Site) -> Catalog:
    return load_catalog(site.runtime)


def check_against_boot(stack: Stack) -> Observation:
    """Given which rows were active, the catalog must account for each one's needs, services and tools."""
    catalog, boot = load_catalog(stack.runtime), probe(stack)
    seen = boot.observation
    assert seen, boot.stderr
    assert catalog.launcher_services <= set(seen.launcher_services)
    active = []
    for composed in build_rows(compose(stack.layers)):
        observed = seen_row(seen, composed.id, composed.preset)
        if composed.name in GROUP_PLUGINS or not observed or observed.state == "disabled":
            continue
        plugin, config = catalog.plugin(composed.name), composed.data.get("config")
        assert plugin.import_fails == (observed.state == "import-failed"), composed.id
        if observed.state == "active":
            assert plugin.observed, composed.id
            active.append((observed, plugin, config))
            waits = {need.service for need in plugin.needs(config) if need.effect == "waits"}
            assert waits | set(composed.data.get("inject", ())) == set(observed.needs), composed.id

    for preset, surface in [(None, seen.host), *((item.id, item.tools) for item in seen.presets if item.tools)]:
        visible = [item for item in active if item[0].preset in (None, preset)]
        services = {service.name for item in seen.rows if item.preset in (None, preset) for service in item.provides}
        offered = [offer for _, plugin, config in visible for offer in plugin.provides(config) if not offer.off_by]
        services |= {offer.service for offer in offered if is_pseudo_service(offer.service)}
        services |= {PRESET_SCOPE} if preset else set()
        tools, prefixes = [], []
        for observed, plugin, config in visible:
            offers = {o.service for o in plugin.provides(config) if not o.off_by and services.issuperset(o.needs)}
            real = {service.name for service in observed.provides}
            # What a row adds through the loader is observed as a row of its own.
            assert real <= offers <= services, observed.id
            tools += [tool for tool in plugin.tools(config) if not tool.off_by and services.issuperset(tool.needs)]
            prefixes += filter(None, [plugin.tool_prefix(config)])
        expected = {tool.name for tool in [tool for tool in tools if tool.exclusive] or tools}
        assert expected == {name for name in surface.names if not name.startswith(tuple(prefixes))}, preset
    return seen


@pytest.mark.boot
@every_runtime
@pytest.mark.parametrize("profile", ["web", "sdk-minimal"])
def test_shipped_profiles(tmp_path: Path, version: str, profile: str) -> None:
    seen = check_against_boot(Site.at(tmp_path, version).profile(profile))
    assert seen.outcome == "ready"


@pytest.mark.boot
def test_optional_bundles(site: Site, catalog: Catalog) -> None:
    bundles = [*site.runtime.behaviour.templates["web"], *catalog.optional_bundles]
    seen = check_against_boot(site.profile("web", bundles=bundles))

    assert {"ralph", "spawn_teammate"} <= set(seen.preset("standard").tools.names)
    assert catalog.bundles_with(*catalog.packages_with_tool("ralph")) == [DSH + "experimental-ralph-bundle"]


@pytest.mark.boot
@every_runtime
def test_switches_names_and_optional_providers(tmp_path: Path, version: str) -> None:
    patches = [
        *off("attachment-local", "tool-subagent"),
        {"id": "tool-web", "config": {"fetch": False}},
        {"id": "tool-workflow", "config": {"toolName": "flow"}},
        {"id": "subagent-fork-in-process", "config": {"providerName": "copy"}},
        insert(row("copier", "tool-subagent", config={"provider": "copy", "toolName": "copy_me"})),
        insert(mcp_row(sys.executable)),
    ]
    names = set(check_against_boot(Site.at(tmp_path, version).profile("headless", patches)).host.names)

    assert {"flow", "copy_me", "mcp__demo__echo", "web_search"} <= names
    assert not {"read_image", "web_fetch", "workflow", "subagent_fork"} & names


@pytest.mark.boot
def test_ptc_mode_and_its_runtime(site: Site, catalog: Catalog) -> None:
    mode = {"id": "tools", "config": {"mode": "ptc"}}
    assert check_against_boot(site.profile("headless", [mode])).host.names == ["run_code"]

    assert Need("ptcRuntime", "blocks", "mode") in catalog.plugin(DSH + "tools").needs(mode["config"])
    seen = site.observe("sdk-minimal", [mode])
    assert (seen_row(seen, "tools").state, seen.host.sent) == ("active", ())
    assert "ptcRuntime" in seen.host.error


@pytest.mark.boot
def test_model_selection(site: Site, catalog: Catalog) -> None:
    config = {"provider": "spawn", "toolName": "on_host", "modelSelectionSettings": True}
    allowed = {"enabled": True, "allowedModels": [{"provider": "deepseek-official", "model": "deepseek-flash"}]}
    patches = [
        {"id": "subagent-model-selection-settings", "config": allowed},
        insert(row("on-host", "tool-subagent", config=config)),
    ]
    seen = check_against_boot(site.profile("web", patches))

    assert "list_subagent_models" in seen.preset("standard").tools.names
    assert seen_row(seen, "on-host").state == "failed"
    assert Need(PRESET_SCOPE, "fails", "modelSelectionSettings") in catalog.plugin(DSH + "tool-subagent").needs(config)


@pytest.mark.boot
def test_schemas_accept_and_refuse_what_dsh_does(site: Site, catalog: Catalog) -> None:
    cases: list[tuple[str, Any]] = [
        ("tool-todo", {}),
        ("tool-todo", {"allowParallelInProgress": "yes"}),
        ("tool-todo", {"allowParallelInProgress": True, "unknown": 1}),
        ("agent-tool-presentation", {"mode": "code"}),
        ("agent-tool-presentation", {"mode": "ptc"}),
        ("mcp-client", {"transport": "stdio", "serverName": "no spaces", "command": "absent"}),
        ("mcp-client", {"transport": "stdio", "serverName": "fine", "command": "absent"}),
        ("mcp-client", {"transport": "streamable-http", "serverName": "bare"}),
        ("tool-str-replace-editor", {"maxOutputChars": "many"}),
    ]
    seen = site.observe("sdk-minimal", [insert(*(row(f"c{n}", name, config=c) for n, (name, c) in enumerate(cases)))])

    refused = ["invalid config" in (seen_row(seen, f"c{n}").error or "") for n in range(len(cases))]
    assert [not Draft202012Validator(catalog.plugin(DSH + name).schema).is_valid(c) for name, c in cases] == refused
    assert refused.count(False) == 3


@pytest.mark.boot
@every_runtime
@pytest.mark.skipif(sys.platform != "linux", reason="the shipped catalogs are surveyed on Linux")
def test_the_shipped_catalog_is_what_the_survey_finds(tmp_path: Path, version: str) -> None:
    site = Site.at(tmp_path, version)
    assert survey(site.runtime).text == shipped_file(site.runtime.version).read_text(encoding="utf-8")
    assert not site.leftovers()


@pytest.mark.sample(1)
@pytest.mark.parametrize("file", SHIPPED, ids=lambda file: file.stem)
def test_a_catalog_holds_valid_schemas_and_no_prose(file: Path) -> None:
    def strings(value: Any) -> list[str]:
        if isinstance(value, dict):
            value = [item for key, item in value.items() if key != "defaultOrigins"]
        items = value if isinstance(value, list) else None
        return [str(value)] if items is None else [text for item in items for text in strings(item)]

    data = json.loads(file.read_bytes())
    texts = [re.sub(r"^\w+ \w+:", "", text) for text in strings(data)]  # less the kind of a name
    assert not [text for text in texts if " " in text or "://" in text or text.startswith("/")]
    for record in data["plugins"].values():
        Draft202012Validator.check_schema(record.get("schema", {}))


def test_a_tool_says_which_key_switched_it_off(catalog: Catalog) -> None:
    plugin = catalog.plugin(DSH + "tool-fs")
    config = {"read": False, "write": None, "edit": {"__jsExpr": "x"}, "readLimit": {"__jsExpr": "y"}}

    assert [(tool.name, tool.off_by, tool.on_values) for tool in plugin.tools(config) if tool.off_by] == [
        ("read", "read", (True,))
    ]
    assert plugin.undecided(config) == ["edit"]
    assert catalog.plugin("third-party") is None
    assert catalog.is_library(DSH + "base")


@pytest.mark.parametrize("version", ["9.0.0", "0.1.7", "0.1.0"])
def test_another_version_gets_the_catalog_most_alike_until_it_has_its_own(site: Site, version: str) -> None:
    nearest = site.runtime.version
    runtime = replace(site.runtime, version=version)
    save_catalog('{"format": 1, "plugins"', cached_file(runtime))
    near = load_catalog(runtime)
    assert (near.version, near.approximate, len(near.notices)) == (nearest, True, 1)
    assert not [name for name in near.names if near.plugin(name).import_fails]

    save_catalog(json.dumps({**near.data, "version": version}), cached_file(runtime))
    own = load_catalog(runtime)
    assert (own.file, own.approximate, own.notices) == (cached_file(runtime), False, ())


@pytest.mark.boot
def test_the_command(site: Site) -> None:
    def run(*arguments: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "dshconf", "catalog", "--runtime", str(site.runtime.path), *arguments]
        return subprocess.run(command, env=site.runtime.machine.environ, capture_output=True, text=True, timeout=600)

    assert json.loads(run("--format", "json").stdout)["source"] == "shipped"
    late = run("-o", str(site.root / "built.json"), "--timeout", "1")
    assert (late.returncode, "did not finish" in late.stderr) == (2, True)
    assert not (site.root / "built.json").exists()

    answer = json.loads(run("-o", str(site.root / "built.json"), "--format", "json").stdout)
    assert answer["source"] == "built"
    assert answer["plugins"] == len(json.loads((site.root / "built.json").read_bytes())["plugins"])
