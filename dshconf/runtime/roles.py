"""The roles that dsh's own plugins play: the one place that names them.

Bundles, and whatever differs by version, are in behaviours.py. Groups and presets shape the tree, so
composition/rows.py names those.
"""

from __future__ import annotations

import re
from typing import Literal

from dshconf.base.named_tuple import NamedTuple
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
SHELL_TOOLS, WRITING_TOOLS = ("bash", "pwsh", "terminal_open", "run_code"), ("write", "edit", "str_replace_editor")
WEB_TOOLS = ("web_search", "web_fetch")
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
DEFAULT_PROVIDER, ACCOUNT_PROVIDER = "deepseek-official", "deepseek-account"
DEFAULT_KEY = "DEEPSEEK_API_KEY"
DEFAULT_ADAPTERS = _dsh("llm-deepseek-api-key", "llm-deepseek")
AGENT_LOOP = f"{PREFIX}agent-loop"
DEFAULT_MODEL, MODEL_ROUTER = _dsh("agent-default-model", "llm-pi-ai")
MODEL_SERVICE = f"{PREFIX}llm"
MODEL_PLUGINS = (DEFAULT_MODEL, MODEL_ROUTER, *DEFAULT_ADAPTERS)
# The names that the adapters have for one setting.
ADAPTER_KEYS = (
    ("reasoningEffort", "reasoning"),
    ("maxTokens", "defaultMaxTokens"),
    ("contextWindow", "defaultContextWindow"),
    ("inputModalities", "input", "defaultInput"),
    ("imageMaxBytes", "requestImageMaxBytes"),
    ("imagePixelBudget", "requestImagePixelBudget"),
)
MODEL_LIBRARY = "@earendil-works/pi-ai"  # it has the router's built-in providers
# Servers that take a prompt in the role `developer`, and those to which that library's chat completions send `system`.
TAKE_DEVELOPER_ROLE = ("api.openai.com", ".openai.azure.com", "openrouter.ai")
SYSTEM_ROLE_HOSTS = (
    *("deepseek.com", "api.z.ai", "open.bigmodel.cn", "api.moonshot.", "api.together.", "api.x.ai", "cerebras.ai"),
    *("chutes.ai", "opencode.ai", ".cloudflare.com", "integrate.api.nvidia.com", "api.ant-ling.com"),
)
SYSTEM_ROLE_PROVIDERS = (
    *("deepseek", "zai", "zai-coding-cn", "moonshotai", "moonshotai-cn", "together", "xai", "cerebras", "opencode"),
    *("cloudflare-workers-ai", "cloudflare-ai-gateway", "nvidia", "ant-ling", "openrouter"),
)


class Endpoint(NamedTuple):
    """An address that a plugin calls: that of its config key, else of the variable, else the default.

    A default that its schema has is in the catalog. Those here are in the plugins' code.
    """

    purpose: str
    default: str | None = None
    variable: str | None = None
    key: tuple[str, ...] = ("baseURL",)
    sends_key: bool = True
    unless: tuple[str, str] | None = None  # a config key, and the value with which the plugin calls nothing


_DEEPSEEK = "https://api.deepseek.com"
MCP_CLIENT = f"{PREFIX}mcp-client"
ENDPOINTS = {
    **dict.fromkeys(DEFAULT_ADAPTERS, Endpoint("model", _DEEPSEEK, "DEEPSEEK_BASE_URL")),
    f"{PREFIX}llm-deepseek-account": Endpoint("model", _DEEPSEEK, "DEEPSEEK_BASE_URL", sends_key=False),
    f"{PREFIX}deepseek-account-platform": Endpoint("account", key=("platformOrigin",)),
    f"{PREFIX}web-search-deepseek": Endpoint("search", _DEEPSEEK, "DEEPSEEK_SEARCH_BASE_URL"),
    f"{PREFIX}web-deepseek-api": Endpoint("search", _DEEPSEEK),
    f"{PREFIX}web-search-exa": Endpoint("search", "https://api.exa.ai"),
    f"{PREFIX}web-search-perplexity": Endpoint("search", "https://api.perplexity.ai"),
    _SESSION_TELEMETRY: Endpoint("telemetry", key=("exporter", "url"), sends_key=False, unless=("mode", "DISABLED")),
    _PRODUCT_TELEMETRY: Endpoint("analytics", key=("endpoint",), sends_key=False),
    MCP_CLIENT: Endpoint("MCP server", key=("url",), sends_key=False, unless=("transport", "stdio")),
}
# The variables that send a built-in provider's requests elsewhere. The first, if it is one, holds a whole address.
PROVIDER_VARIABLES = {
    **dict.fromkeys(("azure", "azure-openai-responses"), ("AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_RESOURCE_NAME")),
    "amazon-bedrock": ("AWS_ENDPOINT_URL", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE"),
}
PLUGIN_SOURCES = {f"{PREFIX}plugin-manager": "registry", f"{PREFIX}plugin-market": "indexes"}  # by config key
LISTENERS = _dsh("host-webserver", "experimental-inspector")  # on config.host and config.port
HOST_CHECKERS = _dsh("client-connection", "web-app")  # they accept browsers by config.trustedHosts
PROGRAM_STARTERS = (MCP_CLIENT, f"{PREFIX}subagent-acp")  # they run config.command
HOOK_RUNNERS = _dsh("hooks-claude-code", "hooks-codex")  # they run the shell commands in the file config.configPath
INSTRUCTIONS = f"{PREFIX}agent-instructions"  # it reads the home's AGENTS.md

# Apps, which put the agent to work. No catalog can show that, since the other rows start without them.
LOOP_SERVICE = "agentLoop"
SDK_SERVER, ACP_SERVER = _dsh("sdk-jsonrpc-server", "acp")
ONE_SHOT_APP = f"{PREFIX}headless"  # it does one task, and exits
APPS = (SDK_SERVER, ACP_SERVER, ONE_SHOT_APP, f"{PREFIX}web-app")
# What each needs on its command line to start without a browser, a fixed port or a task from stdin.
UNATTENDED_ARGUMENTS = {
    f"{PREFIX}web-app/startup": ("--no-open", "--port", "0"),
    f"{PREFIX}headless/startup": ("probe",),
}

# The user's data, by the config key that moves it.
CREDENTIALS, SESSION_LOGS, STORES = _dsh("credentials-local", "session-persistence-jsonl", "storage-json")
SESSION_LISTER = f"{PREFIX}workspace"  # it opens every session's log when it starts
DATA_FOLDERS = {CREDENTIALS: "path", SESSION_LOGS: "root", STORES: "root"}

# settings.yaml. The plugin that imports it, and the one that reads it in 0.1.x.
SETTINGS = _dsh("settings", "settings-file")
# In 0.1.x: the plugins that read each section, and the keys that they take from it if not all.
SAVED_SECTIONS: dict[str, tuple[tuple[str, ...], tuple[str, ...] | None]] = {
    "agent-default-model": ((DEFAULT_MODEL,), None),
    "agent-loop": (_dsh("agent-loop"), ("maxParallelToolCalls",)),
    "agent-presets": (_dsh("agent-presets"), ("default",)),
    "llm-deepseek": (DEFAULT_ADAPTERS, None),
    "llm-pi-ai": ((MODEL_ROUTER,), None),
    "permission": ((PERMISSION_PRESETS,), ("defaultPreset",)),
    "shell": ((*_dsh("bash-sandbox", "pwsh-sandbox"), *UNSANDBOXED_SHELLS), None),
    "web-search-deepseek": (_dsh("web-search-deepseek"), None),
}
SAVED_PRESET = "agent-presets"  # 0.2.1 has no row for this one
# In 0.2.1 a section goes to the row of its name, or to one of these.
IMPORTED_INTO = {
    "shell": ("bash-sandbox", "pwsh-sandbox"),
    "ui-developer-tools": ("ui-settings",),
    "ui-onboarding": ("ui-settings-general",),
}

# What 0.2.1 has under another name, for `migrate`. What it has dropped follows from the catalogs.
RENAMED_PLUGINS = {
    PREFIX + old: PREFIX + new
    for old, new in {
        "agent-presets": "agent-preset-registry",
        "code-runtime-worker-thread": "ptc-runtime-node",
        "llm-deepseek": "llm-deepseek-api-key",
        "workflow-worker-thread": "workflow-ptc",
    }.items()
}
RENAMED_KEYS = {(f"{PREFIX}persona", "text"): "prefix", (f"{PREFIX}system-prompt", "persona"): "personaPrefix"}
RENAMED_PRESETS = {"code": "ptc"}  # since 0.1.2
RENAMED_EVENTS = {
    "agent/session-start": ("agent/created",),
    "settings/updated": ("settings/document-updated", "loader/volatile-update"),
}
TURN_EVENTS = ("agent/", "session/", "tools/", "llm/", "system-prompt/")  # how those of a session's work begin
# Dropped keys that could keep something from the agent.
RESTRICTING_KEYS = (
    (f"{PREFIX}tool-subagent", "toolFilter"),
    (f"{PREFIX}tool-subagent", "maxDepth"),
    (f"{PREFIX}tool-subagent", "allowedAgentPresets"),
    (f"{PREFIX}agent-presets", "includeShippedRoot"),
)
# Keys that, when false, take something other than a tool from the agent, or keep dsh from calling a host.
FEATURE_SWITCHES = (
    (f"{PREFIX}skill-filesystem", "includeDefaultRoots"),
    (f"{PREFIX}tool-bash", "enableRunInBackground"),
    (f"{PREFIX}tool-pwsh", "enableRunInBackground"),
    (f"{PREFIX}tool-terminal", "enableRunInBackground"),
    (f"{PREFIX}tool-workflow", "enableRunInBackground"),
    (f"{PREFIX}client-ui-plugin-manager", "registryProbeEnabled"),
)

# Prompt text, by the config keys that hold it. In a preset, a persona takes the place of the host's text.
SYSTEM_PROMPT, PERSONA, PLAN_MODE = _dsh("system-prompt", "persona", "plan-mode")
PROMPT_KEYS = {
    SYSTEM_PROMPT: ("personaPrefix", "personaSuffix", "persona"),
    PERSONA: ("prefix", "suffix", "text"),
    PLAN_MODE: ("section",),
}

# Other config keys of dsh's plugins that hold no secret: those for prose, for names, and for a command's arguments.
PROSE_KEYS = ("description", "displayName", "personaPrefix", "personaSuffix", "persona")
NAME_KEYS = (
    *("id", "name", "serverName", "default", "selectedDefault", "defaultPreset", "agentPreset", "allowedAgentPresets"),
    *("profile", "backend", "backendType", "namePrefix", "toolOrder", "allow", "deny", "reasoningEffort", "apiVersion"),
    *("language", "targetLanguage", "timeZone", "serviceName", "serviceVersion", "retryableCodes"),
)
ARGUMENT_KEYS = ("shellArgs", "runnerCommand")

# Skills, and the web. A search provider with a variable here is passed over while it has no key.
SKILL_FOLDERS, SKILL_TOOL = f"{PREFIX}skill-filesystem", "skill"
WEB = f"{PREFIX}web"
DEEPSEEK_WEB = _dsh("web-search-deepseek", "web-deepseek-api")  # they look for their key only at a call
SEARCH_KEYS = {f"{PREFIX}web-search-exa": "EXA_API_KEY", f"{PREFIX}web-search-perplexity": "PERPLEXITY_API_KEY"}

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
# The kinds of name that are unique in one instance of a service, whatever presets use it. Others are so in a preset.
NAMES_OF_A_SERVICE = {
    "model provider": "llm",
    **dict.fromkeys(("search provider", "fetch provider"), "web"),
    "store": "storageDomain",
    "terminal backend": "terminals",
    "inspect provider": "cordisInspect",
}
# What a plugin may add or change: the service that it needs for that, and words that its source then has.
EXTENSION_POINTS = {
    "model provider": ("llm", "registerAdapter"),
    "model route": ("", "agent/request'", 'agent/request"', "agent/request`"),
    "search provider": ("web", "registerSearchProvider"),
    "fetch provider": ("web", "registerFetchProvider"),
    "prompt variable": ("systemPrompt", ".variable(", ".variables"),
    "skill": ("skills", "kills.register", "kills?.register"),
}

# Loading.
BOOT_LIBRARY = f"{PREFIX}app-boot"  # it reads the patch files
LOADER, INCLUDER = f"{SCOPE}cordis-plugin-loader", f"{SCOPE}cordis-plugin-include"
INCLUDE_PLUGINS = ("cordis:include", INCLUDER)
CODE_RUNNERS = (*PROGRAM_STARTERS, *HOOK_RUNNERS, *INCLUDE_PLUGINS)  # their configs name other code to run
PRESET_ROSTER = f"{PREFIX}agent-presets"  # it reads the preset folders of 0.1.x
ROSTER_ROW = "agent-presets"  # the id of its row
# The wheels cannot start these, so the catalog has not seen them. They have no tools on a folder installation.
TOOLLESS = _dsh("api-workspace-controller", "office-to-pdf", "experimental-inspector", "session-title-first-prompt-llm")

# These two read the manifest of every other row's package: for its browser half, and for its remote methods.
CLIENT_MODULES, TYPERT_LOADER = _dsh("client-modules", "typert-loader")
WEB_FRONTEND = f"{PREFIX}web-frontend"  # the page's own script
