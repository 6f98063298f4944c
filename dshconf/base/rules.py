"""The rule of a finding, with the properties that decide how every command treats it.

A rule is declared here if it has such a property, or if code looks for it. Any other id gets a rule with the defaults.
Every command loads this module, so what only `check` needs of a rule is in `check/rules/`.
"""

from __future__ import annotations

from dataclasses import KW_ONLY
from functools import cache
from typing import Literal

from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, msg

Severity = Literal["error", "warning", "note"]


@frozen(eq=False)
class Rule:
    """A kind of finding. There is one object for each id."""

    id: str
    severity: Severity = "note"  # of a risk, unless a policy rates it otherwise
    risk: Message = EMPTY  # what it means, for a rule of `audit`
    _: KW_ONLY
    is_limit: bool = False  # dsh may accept the input, but dshconf will not or cannot follow it
    spares_entries: bool = False  # every entry of the file stays readable, unless the fault is inside one
    step: str = "row"  # the step of `why` at which it shows
    switch: str = ""  # the key of the row, if that is all that turns the row or the tool off
    is_deliberate: bool = False  # it becomes a fault only when another row needs what it takes away
    is_clash: bool = False  # two rows claim one name
    is_unintended: bool = False  # a row that is off for this reason was meant to run
    loses_row: bool = False  # dsh warns, and goes on without the row
    loses_tools: bool = False  # the row runs, but its tools are missing or fail
    follows_variables: bool = False  # a variable of the user's can cause it in one of dsh's own rows
    follows_missing_base: bool = False  # a profile without the base bundle has it
    harms_others: bool = False  # it counts against a plugin even as a warning
    in_composition: bool = False  # `compose` tells of it, since the row is not what its text suggests
    kills_patch: bool = False  # `upgrade` reports it as a dead patch
    is_migrated: bool = False  # `migrate` mends it
    is_authors_fault: bool = False  # dsh skips a bundle, and only its author can mend that
    can_join: bool = False  # one sentence fits any package, row or tool, so a report may join its findings
    tells_of_loss: bool = False  # even as a note, it says that the user lacks something, so `doctor` shows it
    is_trial_detail: bool = False  # a notice that matters only if its trial did not pass
    topic: Literal["seal", "snapshot", "restore"] | None = None  # what a notice qualifies

    def __repr__(self) -> str:
        return self.id


# Files.
ALIAS_EXPANSION = Rule("alias-expansion", is_limit=True)
BAD_CREDENTIALS_FILE = Rule("bad-credentials-file")
BEYOND_DSHCONF = Rule("beyond-dshconf", is_limit=True)
BLOCKED_LINK = Rule("blocked-link")
CORRUPT_SESSION = Rule("corrupt-session")
DAMAGED_STORE = Rule("damaged-store")
EMPTY_PATCH_FILE = Rule("empty-patch-file", spares_entries=True)
IGNORED_EXEMPTION = Rule("ignored-exemption")
INVALID_JSON = Rule("invalid-json")
LAUNCH_ONLY_VARIABLE = Rule("launch-only-variable")
LIST_ALREADY_ENDED = Rule("list-already-ended", spares_entries=True)
MISSING_FILE = Rule("missing-file")
NOT_A_PATCH_LIST = Rule("not-a-patch-list")
PENDING_SETTINGS = Rule("pending-settings")
UNREADABLE_FILE = Rule("unreadable-file")
UNREADABLE_SETTINGS = Rule("unreadable-settings")
WRONG_ENCODING = Rule("wrong-encoding")
YAML_SYNTAX = Rule("yaml-syntax", spares_entries=True)

# Bundles and plugins.
BROKEN_BY_PLUGIN = Rule("broken-by-plugin", step="conditions", harms_others=True)
BUNDLE_NOT_INSTALLED = Rule("bundle-not-installed")
BUNDLE_PATCH_MISSING = Rule("bundle-patch-missing", is_authors_fault=True)
DROPPED_EVENT = Rule("dropped-event")
INCOMPATIBLE_VERSION = Rule(
    "incompatible-version", step="bundle", is_unintended=True, in_composition=True, is_authors_fault=True
)
INVALID_SOURCE = Rule("invalid-source", loses_row=True)
LEFT_OFF = Rule("left-off", tells_of_loss=True)
MISREAD_INJECT = Rule("misread-inject", loses_row=True)
MISSING_EXPORT = Rule("missing-export", loses_row=True)
MISSING_INJECT = Rule("missing-inject", loses_row=True)
MISSING_PLUGIN = Rule("missing-plugin", step="bundle", loses_row=True)
NOT_A_PLUGIN = Rule("not-a-plugin", loses_row=True)
REFUSED_TYPERT_MANIFEST = Rule("refused-typert-manifest", harms_others=True)
SHADOWED_PACKAGE = Rule("shadowed-package", step="bundle", is_unintended=True, harms_others=True)
UNLISTED_BUNDLE = Rule("unlisted-bundle", tells_of_loss=True)
UNMERGED_BACKUP = Rule("unmerged-backup")
UNREACHABLE_IMPORT = Rule("unreachable-import", step="bundle")
UNREADABLE_MANIFEST = Rule("unreadable-manifest")
UNSUPPORTED_PLATFORM = Rule("unsupported-platform")

# Patches and configs.
DEAD_PATCH = Rule("dead-patch", is_migrated=True)
DROPPED_CONFIG_KEYS = Rule("dropped-config-keys")
ENTRY_LIST = Rule("entry-list", kills_patch=True)
EXPRESSION_THROWS = Rule(
    "expression-throws", step="conditions", loses_row=True, follows_variables=True, in_composition=True
)
HIDDEN_DEFAULT = Rule("hidden-default", is_migrated=True)
IGNORED_PRESET = Rule("ignored-preset", is_migrated=True)
INVALID_CONFIG = Rule("invalid-config", step="conditions", loses_row=True, follows_variables=True)
INVALID_SHAPE = Rule("invalid-shape")
MISSPELT_CONFIG_KEY = Rule("misspelt-config-key", is_migrated=True)
NAME_MISMATCH = Rule("name-mismatch", kills_patch=True)
NOT_A_GROUP = Rule("not-a-group", is_deliberate=True, is_unintended=True, kills_patch=True)
SETTINGS_MOVE = Rule("settings-move", is_migrated=True)
UNKNOWN_TARGET = Rule("unknown-target", follows_missing_base=True, kills_patch=True)
UNREACHABLE_ROW = Rule("unreachable-row", kills_patch=True)

# Rows and tools that do not run.
CONDITION = Rule("condition", step="conditions", switch="disabled", is_deliberate=True)
DROPPED_ROW = Rule("dropped-row", is_deliberate=True)
DUPLICATE_ID = Rule("duplicate-id", is_clash=True, is_unintended=True, in_composition=True)
DUPLICATE_NAME = Rule("duplicate-name", step="name", is_clash=True)
DUPLICATE_PRESET = Rule("duplicate-preset", is_clash=True)
DUPLICATE_SERVICE = Rule("duplicate-service", step="name", is_clash=True)
DUPLICATE_TOOL = Rule("duplicate-tool", step="name", is_clash=True)
FAILED_AT_BOOT = Rule("failed-at-boot", step="conditions", follows_missing_base=True)
LOST_PROVIDER = Rule("lost-provider", follows_missing_base=True)
MCP_SERVER_FAILS = Rule("mcp-server-fails", step="conditions")
MISPLACED_ROW = Rule("misplaced-row", step="preset", follows_missing_base=True)
MISSING_COMMAND = Rule("missing-command", step="conditions", loses_tools=True)
MISSING_SEARCH_KEY = Rule("missing-search-key", tells_of_loss=True)
SKILL_OF_OTHER_CLIENT = Rule("skill-of-other-client", tells_of_loss=True)
UNUSABLE_TOOL = Rule("unusable-tool", loses_tools=True)
MISSING_SERVICE = Rule(
    "missing-service", step="services", is_deliberate=True, loses_row=True, follows_missing_base=True
)
NOT_IN_PRESET = Rule("not-in-preset")
NOT_JUDGED = Rule("not-judged", step="conditions")  # a note that blames nobody, and on which no gate passes
OTHER_REALM = Rule("other-realm", step="name", is_deliberate=True)
ROW_DISABLED = Rule("row-disabled", switch="disabled", is_deliberate=True)
SWITCHED_OFF = Rule("switched-off", step="conditions", switch="config", is_deliberate=True)
UNKNOWN_PRESET = Rule("unknown-preset")
UNKNOWN_TOOL = Rule("unknown-tool")

# Turns.
BAD_MODEL_ROUTE = Rule("bad-model-route")
BAD_PROMPT_VARIABLE = Rule("bad-prompt-variable")
DEVELOPER_ROLE = Rule("developer-role", tells_of_loss=True)
TURN_FAILS = Rule("turn-fails", harms_others=True)
TURN_HANGS = Rule("turn-hangs", harms_others=True)
TURN_NOT_RUN = Rule("turn-not-run")

# Notices.
IGNORED_ENVIRONMENT = Rule("ignored-environment", topic="snapshot")
LATEST_VERSION = Rule("latest-version")
CONNECTION_REFUSED = Rule("connection-refused", is_trial_detail=True)
PROBE_GAP = Rule("probe-gap", is_trial_detail=True)
NOT_BOOTED = Rule("not-booted")
PROGRESS = Rule("progress")
NOT_REPRODUCED = Rule("not-reproduced", topic="restore")
OLDER_SNAPSHOT = Rule("older-snapshot", topic="snapshot")
PACKAGES_DIFFER = Rule("packages-differ", topic="restore")
SEALED = Rule("sealed", topic="seal")
UNSEALED = Rule("unsealed", topic="seal")
WHEEL_WORKAROUND = Rule("wheel-workaround")

# Findings of a policy.
FORBIDDEN_BUNDLE = Rule("forbidden-bundle", can_join=True)
FORBIDDEN_PACKAGE = Rule("forbidden-package", can_join=True)
FORBIDDEN_TOOL = Rule("forbidden-tool", can_join=True)

# Risks. What the shipped profiles do by design is a note, so that it takes a policy to refuse it.
FULL_ACCESS = Rule(
    "full-access", "error", msg("The sandbox mode, or the default permission preset, is `danger-full-access`.")
)
UNSANDBOXED_FILES = Rule(
    "unsandboxed-files",
    "error",
    msg("Tools that write files can get a provider that ignores the mode, such as `dsh-fs-local`."),
)
UNSANDBOXED_SHELL = Rule(
    "unsandboxed-shell", "error", msg("The shell can get a provider that ignores the sandbox mode.")
)
FULL_ACCESS_OFFERED = Rule(
    "full-access-offered", "note", msg("A session can switch to a permission preset with `danger-full-access`.")
)
WIDE_WORKSPACE = Rule(
    "wide-workspace", "warning", msg("The sandbox's `workspaceRoot` is a whole drive, or holds the user's folder.")
)
MODE_FROM_ENVIRONMENT = Rule("mode-from-environment", "note", msg("A variable can change the sandbox mode."))
NEVER_ASKS = Rule("never-asks", "note", msg("The approval policy is `never`."))
PERMISSION_FAILS = Rule(
    "permission-fails",
    "warning",
    msg("The `permission` row will fail, as when no preset pairs the mode with the policy."),
)
SELF_EXTENDING = Rule("self-extending", "note", msg("A tool lets the model add plugins."))
SESSION_UPLOAD = Rule("session-upload", "note", msg("Session events go to the model endpoint."))
PACKAGE_UPLOAD = Rule("package-upload", "note", msg("Package names go to the model endpoint."))
TELEMETRY = Rule("telemetry", "note", msg("Logs or statistics go to a collector."))
CUSTOM_ENDPOINT = Rule(
    "custom-endpoint",
    "warning",
    msg("dsh calls another machine than DeepSeek's: a key, a variable, a provider or a plugin's default names it."),
)
LOCAL_ENDPOINT = Rule("local-endpoint", "note", msg("dsh calls an endpoint of your choice on this machine."))
KEY_OVER_HTTP = Rule("key-over-http", "error", msg("A key goes to another machine without TLS."))
PLAIN_HTTP = Rule("plain-http", "warning", msg("Data goes to another machine without TLS."))
UNVERIFIED_TLS = Rule(
    "unverified-tls", "warning", msg("`NODE_TLS_REJECT_UNAUTHORIZED=0` switches the check of certificates off.")
)
PROXY = Rule("proxy", "note", msg("A variable sends requests through a proxy on another machine."))
OPEN_LISTENER = Rule("open-listener", "warning", msg("dsh listens beyond loopback, with TLS."))
LISTENER_WITHOUT_TLS = Rule("listener-without-tls", "error", msg("dsh listens beyond loopback, without TLS."))
TRUSTED_HOSTS = Rule("trusted-hosts", "warning", msg("dsh accepts browsers under further host names."))
LITERAL_SECRET = Rule("literal-secret", "warning", msg("A secret is written into a config, even of a disabled row."))
STARTS_PROGRAM = Rule(
    "starts-program",
    "warning",
    msg("A row starts a program: an MCP server, an ACP agent, hooks, or a shell of your choice."),
)
REACHING_EXPRESSION = Rule(
    "reaching-expression",
    "warning",
    msg("A `!!js` expression not from dsh reaches for files, processes, the network or further code."),
)
LOCAL_CODE = Rule("local-code", "warning", msg("A row runs a local file."))
PRELOADED_CODE = Rule("preloaded-code", "warning", msg("`NODE_OPTIONS` loads code into dsh."))
THIRD_PARTY_CODE = Rule(
    "third-party-code",
    "warning",
    msg("A row runs a package that is not dsh's, or the profile's copy of one that is."),
    can_join=True,
)
THIRD_PARTY_BUNDLE = Rule("third-party-bundle", "note", msg("A bundle is not dsh's."), can_join=True)
WAIVED_VERSION_GATE = Rule(
    "waived-version-gate",
    "warning",
    msg("`compatibility.json` exempts a package on this version of dsh."),
    can_join=True,
)
HOST_TOOLS = Rule(
    "host-tools",
    "note",
    msg("Tools that are not dsh's own reach every preset, whatever the preset lists."),
    can_join=True,
)
DEPENDS_ON_VARIABLE = Rule(
    "depends-on-variable",
    "warning",
    msg("A row, a tool or an address of yours depends on a variable that is not set here."),
)
DOES_NOT_START = Rule("does-not-start", "error", msg("A row that dsh cannot do without will fail."))
UNDECIDED = Rule(
    "undecided",
    "warning",
    msg("Something above cannot be known without a boot, or without a package that is missing here."),
    step="conditions",
)

_DECLARED = {rule.id: rule for rule in list(globals().values()) if isinstance(rule, Rule)}
AUDIT_RULES = {rule.id: rule for rule in _DECLARED.values() if rule.risk}


@cache
def rule_of(rule_id: str) -> Rule:
    return _DECLARED.get(rule_id) or Rule(rule_id)
