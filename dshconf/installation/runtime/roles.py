"""The roles that dsh's own plugins play: the one place that names them.

Bundles, and whatever differs by version, are in behaviours.py. Groups and presets shape the tree, so
composition/rows.py names those.
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from dshconf.composition.layers import SCOPE

PREFIX = f"{SCOPE}dsh-"


def _dsh(*names: str) -> tuple[str, ...]:
    return tuple(PREFIX + name for name in names)


# Uploaders, by what each sends unasked. `audit` reports them, and a recovery switches them off.
Upload = Literal["session-events", "package-names", "usage", "session-logs"]
PACKAGE_INVENTORY = f"{PREFIX}plugin-package-inventory-deepseek"
_PRODUCT_TELEMETRY, _SESSION_TELEMETRY = _dsh("host-product-telemetry-otel", "session-telemetry-otel")
UPLOADERS: dict[str, Upload] = {
    f"{PREFIX}session-log-deepseek": "session-events",
    PACKAGE_INVENTORY: "package-names",
    _PRODUCT_TELEMETRY: "usage",
    _SESSION_TELEMETRY: "session-logs",
}
UPLOAD_CLIENTS = _dsh("client-product-analytics")  # they would wait for ever for an uploader that is off

# The sandbox and approvals.
SANDBOX_POLICY, SANDBOX_RUNNER = _dsh("sandbox-policy", "sandbox-local")
APPROVAL, PERMISSION_PRESETS = _dsh("user-approval", "permission-presets")
UNSANDBOXED_SHELLS = _dsh("bash-local", "pwsh-local")
PERSISTENT_SHELLS = _dsh("tool-bash-persistent", "tool-pwsh-persistent")


def is_sandboxed(name: str | None) -> bool:
    """Whether this provider of files or of a shell honours the sandbox mode."""
    return re.fullmatch(rf"{PREFIX}\w+-sandbox", name or "") is not None


def is_guard(name: str | None) -> bool:
    """Whether this plugin is part of the sandbox or of approvals. It goes by form, so a misspelt name may count."""
    is_sandbox = re.fullmatch(rf"{PREFIX}sandbox-\w+", name or "") is not None
    return is_sandbox or is_sandboxed(name) or name in (APPROVAL, PERMISSION_PRESETS)


# Models.
DEFAULT_PROVIDER = "deepseek-official"
DEFAULT_ADAPTERS = _dsh("llm-deepseek-api-key", "llm-deepseek")
DEFAULT_MODEL, MODEL_ROUTER = _dsh("agent-default-model", "llm-pi-ai")


class Endpoint(NamedTuple):
    """An address that a plugin calls: that of its config key, else of the variable, else the default."""

    purpose: str
    default: str | None = None
    variable: str | None = None
    key: tuple[str, ...] = ("baseURL",)
    sends_key: bool = True
    unless: tuple[str, str] | None = None  # a config key, and the value with which the plugin calls nothing


_DEEPSEEK, _COLLECTOR = "https://api.deepseek.com", "https://dsh-otel-collector.deepseeksvc.com"
_MCP_CLIENT = f"{PREFIX}mcp-client"
ENDPOINTS = {
    **dict.fromkeys(DEFAULT_ADAPTERS, Endpoint("model", _DEEPSEEK, "DEEPSEEK_BASE_URL")),
    f"{PREFIX}deepseek-account-platform": Endpoint("account", "https://platform.deepseek.com", key=("platformOrigin",)),
    f"{PREFIX}web-search-deepseek": Endpoint("search", _DEEPSEEK, "DEEPSEEK_SEARCH_BASE_URL"),
    f"{PREFIX}web-deepseek-api": Endpoint("search", _DEEPSEEK),
    f"{PREFIX}web-search-exa": Endpoint("search", "https://api.exa.ai"),
    f"{PREFIX}web-search-perplexity": Endpoint("search", "https://api.perplexity.ai"),
    _SESSION_TELEMETRY: Endpoint("telemetry", key=("exporter", "url"), sends_key=False, unless=("mode", "DISABLED")),
    _PRODUCT_TELEMETRY: Endpoint("analytics", _COLLECTOR, key=("endpoint",), sends_key=False),
    _MCP_CLIENT: Endpoint("MCP server", key=("url",), sends_key=False, unless=("transport", "stdio")),
}
LISTENERS = _dsh("host-webserver", "experimental-inspector")  # on config.host and config.port
HOST_CHECKERS = _dsh("client-connection", "web-app")  # they accept browsers by config.trustedHosts
PROGRAM_STARTERS = (_MCP_CLIENT, f"{PREFIX}subagent-acp")  # they run config.command

# Apps, which put the agent to work. No catalog can show that, since the other rows start without them.
LOOP_SERVICE = "agentLoop"
SDK_SERVER, ACP_SERVER = _dsh("sdk-jsonrpc-server", "acp")
APPS = (SDK_SERVER, ACP_SERVER, *_dsh("headless", "web-app"))
# What each needs on its command line to start without a browser, a fixed port or a task from stdin.
UNATTENDED_ARGUMENTS = {
    f"{PREFIX}web-app/startup": ("--no-open", "--port", "0"),
    f"{PREFIX}headless/startup": ("probe",),
}

# The user's data, by the config key that moves it.
CREDENTIALS = f"{PREFIX}credentials-local"
DATA_FOLDERS = {CREDENTIALS: "path", f"{PREFIX}session-persistence-jsonl": "root", f"{PREFIX}storage-json": "root"}
# The ids of the rows whose sections of settings.yaml can set endpoints and permissions.
SAVED_SECTIONS = ("permission", "llm-deepseek", "llm-pi-ai", "web-search-deepseek")
SAVED_MODEL = "agent-default-model"  # the section that holds the UI's choice of model

# What the name stands for that a row takes with each method of a service.
REGISTRIES = {
    "tools.register": "tool",
    "commands.register": "command",
    "skills.register": "skill",
    **dict.fromkeys(("webServer.register", "webServer.registerUpgrade"), "web route"),
    **dict.fromkeys(("llm.registerAdapter", "llm.registerConfigurableProviders"), "model provider"),
    "web.registerSearchProvider": "search provider",
    "web.registerFetchProvider": "fetch provider",
    "skills.registerProvider": "skill provider",
    "subagents.registerProvider": "subagent provider",
    **dict.fromkeys(("systemPrompt.section", "systemPrompt.context"), "prompt section"),
    "systemPrompt.variable": "prompt variable",
}

# Loading.
BOOT_LIBRARY = f"{PREFIX}app-boot"  # it reads the patch files
INCLUDE_PLUGINS = ("cordis:include", f"{SCOPE}cordis-plugin-include")
PRESET_ROSTER = f"{PREFIX}agent-presets"  # it reads the preset folders of 0.1.x
# The wheels cannot start these, so the catalog has not seen them. They have no tools on a folder installation.
TOOLLESS = _dsh("api-workspace-controller", "office-to-pdf", "experimental-inspector", "session-title-first-prompt-llm")

# These two read the manifest of every other row's package: for its browser half, and for its remote methods.
CLIENT_MODULES, TYPERT_LOADER = _dsh("client-modules", "typert-loader")
WEB_FRONTEND = f"{PREFIX}web-frontend"  # the page's own script
