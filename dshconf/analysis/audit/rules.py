"""The rules of `audit`."""

from __future__ import annotations

from typing import NamedTuple

from dshconf.findings import Severity


class AuditRule(NamedTuple):
    severity: Severity  # unless a policy rates it otherwise
    meaning: str


# What the shipped profiles do by design is a note, so that it takes a policy to refuse it.
RULES = {
    "full-access": AuditRule("error", "The sandbox mode, or the default permission preset, is `danger-full-access`."),
    "unsandboxed-files": AuditRule(
        "error", "Tools that write files can get a provider that ignores the mode, such as `dsh-fs-local`."
    ),
    "unsandboxed-shell": AuditRule("error", "The same for the shell."),
    "full-access-offered": AuditRule("note", "A session can switch to a permission preset with `danger-full-access`."),
    "wide-workspace": AuditRule(
        "warning", "The sandbox's `workspaceRoot` is a whole drive, or holds the user's folder."
    ),
    "mode-from-environment": AuditRule("note", "A variable can change the sandbox mode."),
    "never-asks": AuditRule("note", "The approval policy is `never`."),
    "permission-fails": AuditRule(
        "warning", "The `permission` row will fail, as when no preset pairs the mode with the policy."
    ),
    "self-extending": AuditRule("note", "A tool lets the model add plugins."),
    "session-upload": AuditRule("note", "Session events go to the model endpoint."),
    "package-upload": AuditRule("note", "Package names go to the model endpoint."),
    "telemetry": AuditRule("note", "Logs or statistics go to a collector."),
    "custom-endpoint": AuditRule(
        "warning",
        "dsh calls another machine than DeepSeek's: a key, a variable, a provider or a plugin's default names it.",
    ),
    "local-endpoint": AuditRule("note", "It names this machine."),
    "key-over-http": AuditRule("error", "A key goes to another machine without TLS."),
    "plain-http": AuditRule("warning", "Other data does."),
    "unverified-tls": AuditRule("warning", "`NODE_TLS_REJECT_UNAUTHORIZED=0` switches the check of certificates off."),
    "proxy": AuditRule("note", "A variable sends requests through a proxy on another machine."),
    "open-listener": AuditRule("warning", "dsh listens beyond loopback, with TLS."),
    "listener-without-tls": AuditRule("error", "It does so without TLS."),
    "trusted-hosts": AuditRule("warning", "dsh accepts browsers under further host names."),
    "literal-secret": AuditRule("warning", "A secret is written into a config, even of a disabled row."),
    "starts-program": AuditRule(
        "warning", "A row starts a program: an MCP server, an ACP agent, hooks, or a shell of your choice."
    ),
    "reaching-expression": AuditRule(
        "warning",
        "A `!!js` expression not from dsh reaches for files, processes, the network or further code.",
    ),
    "local-code": AuditRule("warning", "A row runs a local file."),
    "preloaded-code": AuditRule("warning", "`NODE_OPTIONS` loads code into dsh."),
    "third-party-code": AuditRule(
        "warning", "A row runs a package that is not dsh's, or the profile's copy of one that is."
    ),
    "third-party-bundle": AuditRule("note", "A bundle is not dsh's."),
    "waived-version-gate": AuditRule("warning", "`compatibility.json` exempts a package on this version of dsh."),
    "host-tools": AuditRule("note", "Tools that are not dsh's own reach every preset, whatever the preset lists."),
    "depends-on-variable": AuditRule(
        "warning", "A row, a tool or an address of yours depends on a variable that is not set here."
    ),
    "does-not-start": AuditRule("error", "A row that dsh cannot do without will fail."),
    "undecided": AuditRule(
        "warning", "Something above cannot be known without a boot, or without a package that is missing here."
    ),
}
