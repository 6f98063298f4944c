"""What the agent may do on the machine: the sandbox, approvals, and the shell and file tools."""

from __future__ import annotations

import ntpath
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from dshconf.analysis.audit.deployment import Deployment, Setting
from dshconf.analysis.audit.model import Fact, Risk, Topic
from dshconf.analysis.mounting.model import Mounted, named, realm_of
from dshconf.analysis.permissions import FULL_ACCESS, Permissions, effective_permissions, offered_presets
from dshconf.analysis.tools import is_registered
from dshconf.findings import Related
from dshconf.hints import phrase
from dshconf.installation.runtime import roles
from dshconf.messages import listing
from dshconf.syntax.values import ABSENT, as_text, value_at

_MODES = {
    "read-only": "tools may read, and may write nothing",
    "workspace-write": "tools may read anything, and write in the workspace and temporary folders",
    FULL_ACCESS: "FULL ACCESS, tools may do whatever the user who starts dsh may",
}
_POLICIES = {
    "ask": "a step beyond the sandbox needs a yes, and is refused if nobody can be asked",
    "never": "nobody is asked, and whatever needs approval is refused",
}
_WRITERS = ("write", "edit", "str_replace_editor")
_TOOLS: dict[Topic, tuple[str, ...]] = {
    "shell": ("bash", "pwsh", "terminal_open", "run_code"),
    "files": ("read", "read_image", "glob", "grep", *_WRITERS),
}
_SELF_EXTENDING = ("cordis_run", "plugin_manager", "plugin_market")
_GUARDS = ("sandbox", "sandboxPolicy", "approval", "permissionPresets", "subprocess")


def access(deployment: Deployment) -> Iterator[Fact | Risk]:
    yield from permissions(deployment)
    yield from _offered_presets(deployment)
    yield from _workspaces(deployment)
    yield from _providers(deployment)
    yield from _tools(deployment)


def permissions(deployment: Deployment) -> Iterator[Fact | Risk]:
    modes = [deployment.setting(mounted, "mode") for mounted in deployment.of(roles.SANDBOX_POLICY)]
    policies = [deployment.setting(mounted, "policy") for mounted in deployment.of(roles.APPROVAL)]
    overridden: tuple[Related, ...] = ()
    for mounted in deployment.of(roles.PERMISSION_PRESETS) if modes and policies else ():
        chosen, presets = deployment.setting(mounted, "defaultPreset"), deployment.setting(mounted, "presets")
        found = effective_permissions(modes[0].held, policies[0].held, chosen.held, presets.held)
        # Even without a default, the presets decide whether the row starts.
        if doubtful := next((setting for setting in (chosen, presets) if setting.doubt), None):
            modes[0] = policies[0] = doubtful
        elif failure := _failure(deployment, found, chosen, presets, modes[0], policies[0]):
            yield failure
        elif found.by_preset and mounted.may_run:
            if modes[0].value != FULL_ACCESS and not modes[0].doubt:
                overridden = (Related(modes[0].location, f"it outranks the mode {as_text(modes[0].value)} set here"),)
            modes[0], policies[0] = replace(chosen, value=found.mode), replace(chosen, value=found.policy)
    for mode in modes:
        yield from _mode(deployment, mode, overridden)
    for policy in policies:
        yield from _policy(policy)


def _failure(
    deployment: Deployment, found: Permissions, chosen: Setting, presets: Setting, mode: Setting, policy: Setting
) -> Risk | None:
    """Return why the row of the permission presets fails at boot, if it does."""
    row = chosen.row
    values: tuple[str, ...] = (found.fault or "",)
    shells = [m for m, _ in deployment.mount.providers.get("shell", ()) if m.state != "off" and not m.row.preset]
    if shells and all(m.row.name in roles.UNSANDBOXED_SHELLS for m in shells):
        cause, place, hint = "the shell is not sandboxed", shells[0].row.origin, "use the sandboxed shell"
        values = ("shell",)
    elif found.fault == "unknown-preset":
        cause, place = "its defaultPreset is none of its presets", chosen.location
        hint = f"use {listing(offered_presets(presets.value), 'or')}"
    elif found.fault == "unpaired":
        cause = f"none of its presets pairs the mode {as_text(mode.value)} with the policy {as_text(policy.value)}"
        values += (as_text(mode.value), as_text(policy.value))
        place = mode.location if deployment.mount.inputs.is_shipped(policy.location) else policy.location
        hint = f"add such a preset to config.presets of {named(row)}, or set its config.defaultPreset"
    else:
        return None
    title = f"{named(row)} fails at boot, since {cause}"
    return Risk("permission-fails", title, place, hint, row, "; no permission preset applies", values=values)


def _mode(deployment: Deployment, mode: Setting, overridden: tuple[Related, ...]) -> Iterator[Fact | Risk]:
    row, scope = mode.row, f"in preset {mode.row.preset}, " if mode.row.preset else ""
    if mode.doubt:
        yield Fact("sandbox", f"{scope}unknown: {mode.doubt}", True)
        yield mode.undecided()
        return
    name = as_text(mode.value)
    if name not in _MODES:
        yield Fact("sandbox", f"{scope}not a valid mode, so {named(row)} fails", True)
        return
    yield Fact("sandbox", f"{scope}{name}: {_MODES[name]}", name == FULL_ACCESS)
    key = str(mode.path[-1])
    if name == FULL_ACCESS:
        given = [variable for variable in mode.variables if deployment.variable(variable) is not None]
        command = deployment.mount.inputs.command("set", row, f"config.{key}", "workspace-write", place=mode.location)
        title = f"the agent has full access: {key} of {named(row)} gives {FULL_ACCESS}"
        detail = ", so no sandbox confines its shell or its file tools"
        hint = f"unset {listing(given)}" if given else phrase("narrow it with ", command, ", or run dsh in a container")
        yield Risk("full-access", title, mode.location, hint, row, detail, overridden, values=(key,))
    elif mode.variables:
        title = f"{key} of {named(row)} follows {listing(mode.variables)}"
        pin = deployment.mount.inputs.command("set", row, f"config.{key}", name, place=mode.location)
        detail = f": it is {name} here, and whoever starts dsh can change that"
        yield Risk(
            "mode-from-environment",
            title,
            mode.location,
            phrase("pin it with ", pin),
            row,
            detail,
            values=(key, *mode.variables),
        )


def _policy(policy: Setting) -> Iterator[Fact | Risk]:
    name = as_text(policy.value)
    if policy.doubt:
        yield Fact("approvals", f"unknown: {policy.doubt}", True)
        yield policy.undecided()
    elif name in _POLICIES:
        yield Fact("approvals", f"{name}: {_POLICIES[name]}")
    if name == "never":
        title = f"nobody is asked for approval: {policy.path[-1]} of {named(policy.row)} gives the policy never"
        detail = "; what needs approval is refused, and with full access the shell and file tools need none"
        yield Risk(
            "never-asks",
            title,
            policy.location,
            "use the policy ask",
            policy.row,
            detail,
            values=(str(policy.path[-1]),),
        )


def _offered_presets(deployment: Deployment) -> Iterator[Risk]:
    """Report the presets with full access that a session can switch to. The default one has a rule of its own."""
    for mounted in deployment.of(roles.PERMISSION_PRESETS):
        chosen, presets = deployment.setting(mounted, "defaultPreset"), deployment.setting(mounted, "presets")
        if presets.doubt:  # `permissions` reports that
            continue
        for name, preset in offered_presets(presets.value).items():
            if value_at(preset, "sandbox") != FULL_ACCESS or name == chosen.value:
                continue
            row, place = mounted.row, mounted.origin_of("presets", name)
            title = f'a session can switch to full access, with the permission preset "{name}" of {named(row)}'
            hint = "give config.presets without it, as the template `hardened` does"
            yield Risk("full-access-offered", title, place, hint, row, values=(name,))


def _workspaces(deployment: Deployment) -> Iterator[Risk]:
    target = deployment.mount.inputs.decider.target
    paths = ntpath if target.platform == "win32" else posixpath
    user_folder = paths.normcase(paths.join(target.user_home, ""))
    for mounted in deployment.of(roles.SANDBOX_POLICY):
        root = deployment.setting(mounted, "workspaceRoot")
        if root.doubt:
            yield replace(root.undecided(), values=("workspace",))
            continue
        # Where dsh is started is not known, and need not be where the audit is.
        if not isinstance(root.value, str) or (root.decision and root.value == target.cwd and not root.variables):
            continue
        folder = paths.normcase(paths.join(paths.normpath(root.value), ""))
        if not paths.splitdrive(folder)[1].strip(paths.sep) or user_folder.startswith(folder):
            title = f"config.workspaceRoot of {named(root.row)} is a whole drive, or holds the user's folder"
            detail, hint = ", and the sandbox lets tools write anywhere in it", "name the project's own folder"
            yield Risk("wide-workspace", title, root.location, hint, root.row, detail, evidence=root.evidence)


def _providers(deployment: Deployment) -> Iterator[Fact | Risk]:
    """The mode binds only the providers that honour it."""
    mount = deployment.mount
    for service in ("fs", "shell", *_GUARDS):
        offers = [mounted for mounted, _ in mount.providers.get(service, ()) if mounted.state != "off"]
        for mounted in offers:
            row = mounted.row
            if mounted.package.kind != "shipped":
                title = f'{named(row)} provides the service "{service}" with code that is not dsh\'s own'
                yield Fact("sandbox", f"unknown: {title}", True)
                yield Risk(
                    "undecided",
                    title,
                    row.origin,
                    "review that code",
                    row,
                    ", and the sandbox rests on it",
                    values=("service", service),
                )
            elif service not in _GUARDS and not roles.is_sandboxed(row.name):
                rivals = [m for m in offers if realm_of(m.row, service) == realm_of(row, service) and m is not mounted]
                yield from _unsandboxed(deployment, mounted, service, rivals)
    for mounted in deployment.of(roles.SANDBOX_RUNNER):
        runner = deployment.setting(mounted, "runnerCommand")
        if runner.doubt or runner.value not in (ABSENT, []):
            title = f"{named(mounted.row)} leaves confinement to a runnerCommand of its own"
            yield Fact("sandbox", f"unknown: {title}", True)
            yield Risk(
                "undecided",
                title,
                runner.location,
                "review that program",
                mounted.row,
                values=("runner",),
                evidence=runner.evidence,
            )


def _unsandboxed(
    deployment: Deployment, mounted: Mounted, service: str, rivals: list[Mounted]
) -> Iterator[Fact | Risk]:
    row, realm = mounted.row, realm_of(mounted.row, service)
    users = (m for m in deployment.enabled if any(need.service == service for need in m.needs))
    tools = [
        tool.name
        for user in users
        for tool in user.tools
        if realm_of(user.row, service) == realm and is_registered(deployment.mount, user, tool) is not False
    ]
    # No mode restricts reading, so an unconfined provider matters only to tools that write.
    if service == "fs" and not set(tools) & set(_WRITERS):
        return
    rule, what = ("unsandboxed-files", "file tools") if service == "fs" else ("unsandboxed-shell", "shell commands")
    title = f'{what} escape the sandbox: {named(row)} provides "{service}" without one'
    related = tuple(Related(m.row.origin, f"{named(m.row)} is the other provider") for m in rivals)
    detail = "; of two providers the first to start wins, and dsh only warns" if rivals else ", whatever the mode"
    inputs = deployment.mount.inputs
    place = (inputs.row_history.last_change(row) if inputs.is_shipped(row.origin) else None) or row.origin
    hint = (
        phrase("remove the row, or use ", inputs.command("disable", row, place=place))
        if rivals
        else "use the -sandbox plugin"
    )
    yield Fact("sandbox", title, True)
    yield Risk(rule, title, place, hint, row, detail, related)


def _tools(deployment: Deployment) -> Iterator[Fact | Risk]:
    # With run_code the model is sent one tool, and calls the others through it.
    within = {preset: (*found.tools, *found.withheld) for preset, found in deployment.surfaces.items()}
    for topic, names in _TOOLS.items():
        presets: dict[str, list[str]] = defaultdict(list)
        for preset, tools in within.items():
            labels = [
                f"{name} (persistent)" if row and row.name in roles.PERSISTENT_SHELLS else name
                for name, row in sorted(tools, key=lambda tool: tool.name)
                if name in names
            ]
            presets[", ".join(labels) or "none"].append(preset or "")
        for text, members in presets.items():
            yield Fact(topic, text if len(presets) == 1 else f"{listing(members)}: {text}")
    for name, row in dict.fromkeys(tool for tools in within.values() for tool in tools):
        if name in _SELF_EXTENDING and row:
            title = f"the tool {name} of {named(row)} lets the model add plugins to dsh"
            hint = phrase("switch it off with ", deployment.mount.inputs.command("disable", row))
            yield Risk(
                "self-extending", title, row.origin, hint, row, ", and plugins run outside the sandbox", values=(name,)
            )
