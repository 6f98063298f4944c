"""The table of plugin roles, held against the shipped catalogs, the source and a recovery."""

import ast
import json
import re

import pytest
from sandbox import ROOT

from dshconf.composition.layers import TELEMETRY_ROW
from dshconf.composition.rows import GROUP_PLUGINS, PRESET_PLUGIN
from dshconf.mount.config_schemas import schema_at
from dshconf.runtime import roles
from dshconf.runtime.plugin_facts import Plugin

CATALOGS = [json.loads(file.read_bytes()) for file in sorted((ROOT / "schemas/catalog").glob("*.json"))]
PLUGINS = [Plugin(name, record) for catalog in CATALOGS for name, record in catalog["plugins"].items()]
KNOWN = {name for catalog in CATALOGS for part in ("plugins", "libraries", "optionalBundles") for name in catalog[part]}
FULL_NAME = re.compile(r"@deepseek-ai/(?:dsh-|cordis-plugin-)[\w/-]*")


def dsh(*names):
    return {roles.PREFIX + name for name in names}


def having(*path):
    return {plugin.name for plugin in PLUGINS if schema_at(plugin.schema, path) is not None}


def providing(*services):
    return {plugin.name for plugin in PLUGINS if any(item.service in services for item in plugin.provides())}


def needing(*services):
    return {plugin.name for plugin in PLUGINS if any(need.service in services for need in plugin.needs())}


def test_every_name_exists_in_some_version():
    table = repr([value for name, value in vars(roles).items() if name.isupper() and name != "PREFIX"])
    names = set(FULL_NAME.findall(table))
    assert len(names) > 30 and names - KNOWN == {roles.WEB_FRONTEND}  # which holds only the page


def test_every_imported_section_has_a_shipped_row():
    index = json.loads((ROOT / "schemas/shipped-rows.json").read_bytes())
    assert set().union(*roles.IMPORTED_INTO.values()) <= {row for rows in index.values() for row in rows}


def test_every_config_key_is_in_its_schema():
    keys = [
        *((name, (key,)) for name, key in roles.DATA_FOLDERS.items()),
        # The schema of the session telemetry leaves open what `exporter` holds.
        *((name, endpoint.key[:1]) for name, endpoint in roles.ENDPOINTS.items()),
        *((name, endpoint.unless[:1]) for name, endpoint in roles.ENDPOINTS.items() if endpoint.unless),
        *((name, (key,)) for name in roles.LISTENERS for key in ("host", "port")),
        *((name, ("command",)) for name in roles.PROGRAM_STARTERS),
        *((name, ("mode",)) for name, kind in roles.UPLOADERS.items() if kind == "session-logs"),
        *((name, (key,)) for name, keys in roles.PROMPT_KEYS.items() for key in keys),
        *((name, (key,)) for names, keys in roles.SAVED_SECTIONS.values() for name in names for key in keys or ()),
        *((name, ("apiKey",)) for name in roles.SEARCH_KEYS),
        (roles.SANDBOX_POLICY, ("mode",)),
        (roles.SANDBOX_POLICY, ("workspaceRoot",)),
        (roles.SANDBOX_RUNNER, ("runnerCommand",)),
        (roles.APPROVAL, ("policy",)),
        (roles.PERMISSION_PRESETS, ("defaultPreset",)),
        (roles.PERMISSION_PRESETS, ("presets",)),
        (roles.DEFAULT_MODEL, ("provider",)),
        (roles.MODEL_ROUTER, ("providers",)),
        (roles.CREDENTIALS, ("dshHome",)),
    ]
    assert [(name, path) for name, path in keys if name not in having(*path)] == []


def test_no_uploader_is_missing():
    assert needing("otel", "deepseekLlmApiExtensions") == set(roles.UPLOADERS)


def test_whatever_needs_an_uploader_goes_off_with_it():
    off = {*roles.UPLOADERS, *roles.UPLOAD_CLIENTS}
    services = {item.service for plugin in PLUGINS if plugin.name in off for item in plugin.provides()}
    assert needing(*services) == set(roles.UPLOAD_CLIENTS)


def test_no_part_of_the_sandbox_is_missing():
    providers = providing("fs", "shell")
    sandboxed = set(filter(roles.is_sandboxed, KNOWN))
    assert sandboxed == providers & needing("sandboxPolicy")
    assert set(roles.UNSANDBOXED_SHELLS) == providing("shell") & needing("subprocess") - sandboxed
    assert providing("sandboxPolicy") == {roles.SANDBOX_POLICY}
    assert providing("approval") == {roles.APPROVAL}
    assert providing("permissionPresets") == {roles.PERMISSION_PRESETS}
    assert having("runnerCommand") == {roles.SANDBOX_RUNNER}
    guards = {plugin.name for plugin in PLUGINS if roles.is_guard(plugin.name)}
    assert guards == sandboxed | {roles.SANDBOX_POLICY, roles.SANDBOX_RUNNER, roles.APPROVAL, roles.PERMISSION_PRESETS}
    shells = {plugin.name for plugin in PLUGINS if any(tool.name in ("bash", "pwsh") for tool in plugin.tools())}
    assert shells & needing("terminals") == set(roles.PERSISTENT_SHELLS)


def test_no_endpoint_listener_or_program_is_missing():
    assert (having("baseURL") | having("url") | having("endpoint")) <= set(roles.ENDPOINTS)
    assert having("host") == set(roles.LISTENERS)
    assert having("trustedHosts") == set(roles.HOST_CHECKERS)
    assert having("command") == set(roles.PROGRAM_STARTERS)


def test_no_data_folder_or_command_line_is_missing():
    stores = providing("credentials", "sessionPersistence", "storage.backend.json")
    assert stores & (having("root") | having("path")) == set(roles.DATA_FOLDERS)
    assert {plugin.name for plugin in PLUGINS if plugin.name.endswith("/startup")} == set(roles.UNATTENDED_ARGUMENTS)
    assert set(roles.TOOLLESS) <= {plugin.name for plugin in PLUGINS if not plugin.observed}


def spelled_names(file):
    """The names of dsh's plugins and bundles in a module's strings, whole or less their prefix. Docstrings aside."""
    nodes = list(ast.walk(ast.parse(file.read_bytes())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield from FULL_NAME.findall(node.value)
            if "-" in node.value and roles.PREFIX + node.value.removeprefix("dsh-") in KNOWN:
                yield node.value


@pytest.mark.slow
def test_no_other_module_spells_such_a_name():
    tables = {ROOT / "dshconf/runtime" / name for name in ("roles.py", "behaviours.py")}
    found = [name for file in (ROOT / "dshconf").rglob("*.py") if file not in tables for name in spelled_names(file)]
    example_in_help = "@deepseek-ai/dsh-experimental-ralph-bundle"
    assert example_in_help in KNOWN
    assert sorted(found) == sorted([GROUP_PLUGINS[1], PRESET_PLUGIN, TELEMETRY_ROW, example_in_help])


@pytest.mark.sample(1)
@pytest.mark.parametrize("mode", ["--recover", "--salvage"])
def test_every_uploader_that_the_audit_reports_is_off_in_a_recovery(box, mode):
    def uploads(*options, **env):
        answer = box.json("audit", "web", *options, **env)
        rules = ("session-upload", "package-upload", "telemetry")
        return [finding["rule"] for finding in answer["findings"] if finding["rule"] in rules]

    box.patch("web", [{"id": row, "disabled": False} for row in ("desktop-product-telemetry", "product-analytics")])
    box.env.pop("DSH_TELEMETRY_DISABLED")  # nothing boots here
    assert len(uploads()) == len(roles.UPLOADERS)
    plan = box.json("launch", "web", mode, "--dry-run", status=0)
    options = ("--patch", box.write("cwd/recovery.yml", plan["patches"]))
    env = {"DSH_TELEMETRY_DISABLED": plan["environment"]["DSH_TELEMETRY_DISABLED"]}
    assert uploads(*options, **env) == []
    services = box.json("services", "web", *options, **env)["services"]
    assert [service["name"] for service in services if service["status"] == "missing" and service["consumers"]] == []
