"""Compare with snapshots of format 1, which know a risk only by its title.

These titles are part of that format, and are never shown: they stay as they are when the audit is reworded.
"""

from __future__ import annotations

from dshconf.review.audit.model import RiskIdentity

# By rule, with the first of the identity's values where that tells the rule's titles apart.
_TITLES = {
    "full-access": "the agent has full access: {0} of {row} gives danger-full-access",
    "unsandboxed-files": 'file tools escape the sandbox: {row} provides "fs" without one',
    "unsandboxed-shell": 'shell commands escape the sandbox: {row} provides "shell" without one',
    "mode-from-environment": "{0} of {row} follows {rest}",
    "never-asks": "nobody is asked for approval: {0} of {row} gives the policy never",
    "permission-fails shell": "{row} fails at boot, since the shell is not sandboxed",
    "permission-fails unknown-preset": "{row} fails at boot, since its defaultPreset is none of its presets",
    "permission-fails unpaired": "{row} fails at boot, since none of its presets pairs the mode {1}"
    " with the policy {2}",
    "self-extending": "the tool {0} of {row} lets the model add plugins to dsh",
    "session-upload on": "{row} sends the session's events to the model endpoint",
    "session-upload unknown": "{row} may send the session's events to the model endpoint",
    "package-upload on": "{row} sends the names of installed packages to the model endpoint",
    "package-upload unknown": "{row} may send the names of installed packages to the model endpoint",
    "telemetry on": "{row} sends usage statistics to a collector",
    "telemetry unknown": "{row} may send usage statistics to a collector",
    "telemetry FEEDBACK_ONLY": "{row} sends a collector a session's log when its user gives feedback",
    "telemetry FULL": "{row} sends a collector every session's log",
    "telemetry unknown-mode": "{row} sends a collector perhaps sessions' logs",
    "custom-endpoint key": "{row} sends its key and its requests to {1}",
    "custom-endpoint no-key": "{row} sends its requests to {1}",
    "local-endpoint key": "{row} sends its key and its requests to {1}",
    "local-endpoint no-key": "{row} sends its requests to {1}",
    "key-over-http": "{row} sends a key unencrypted to {0}",
    "plain-http": "{row} sends data unencrypted to {0}",
    "open-listener": "{row} listens on {0}, with TLS",
    "listener-without-tls": "{row} listens on {0}, without TLS",
    "trusted-hosts": "{row} accepts browsers that reach dsh as {every}",
    "literal-secret unused": None,
    "literal-secret": "{0} of {row} holds a secret in plain text",
    "starts-program written": "{row} starts the program {1}",
    "starts-program expression": "{row} starts the program that an expression names",
    "reaching-expression": "the expression in {0} of {row} reaches for {rest}",
    "local-code": "{row} runs the local file {0}",
    "third-party-code package": "{row} runs the package {1}",
    "third-party-code copy": "{row} runs the profile's own copy of {1}",
    "third-party-bundle": 'bundle "{0}" is not part of dsh, and can change any row',
    "waived-version-gate": "compatibility.json waives the version gate for {0}",
    "does-not-start": "dsh will not start without {row}",
    "does-not-start boot": "dsh will not start",
    "undecided key": "{1} of {row} cannot be decided before a boot",
    "undecided service": '{row} provides the service "{1}" with code that is not dsh\'s own',
    "undecided runner": "{row} leaves confinement to a runnerCommand of its own",
    "undecided settings": "settings.yaml cannot be read, and it can set endpoints and permissions",
    "undecided bundle": 'bundle "{1}" is listed but not installed, so this audit leaves it out',
    "undecided include": "{row} includes further rows from a file, which this audit leaves out",
}
_BEYOND_ROWS = frozenset(
    {"full-access", "never-asks", "mode-from-environment", "permission-fails", "waived-version-gate"}
    | {"custom-endpoint", "local-endpoint", "key-over-http", "plain-http"}
)
_REACHES = {"network": "the network", "code": "code that cannot be followed"}


def stored_title(risk: RiskIdentity) -> str | None:
    """Return the title that format 1 has for this risk, or None for a kind that it did not know."""
    values = risk.values
    template = _TITLES.get(" ".join((risk.rule, *values[:1])), _TITLES.get(risk.rule))
    row = f'row "{risk.row}"' + (f' of preset "{risk.preset}"' if risk.preset else "")
    rest = tuple(_REACHES.get(value, value) if risk.rule == "reaching-expression" else value for value in values[1:])
    return template and template.format(*values, row=row, rest=_listed(rest, 8), every=_listed(values, 20))


def is_beyond_rows(rule: str, title: str | None) -> bool:
    """Tell whether a risk can change while the rows and the code do not: by settings.yaml or compatibility.json."""
    return rule in _BEYOND_ROWS or title == _TITLES["undecided settings"]


def _listed(words: tuple[str, ...], limit: int) -> str:
    """Not `listing`, which is free to change."""
    if len(words) > limit:
        words = (*words[: limit - 1], f"{len(words) - limit + 1} more")
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)
