"""What the agent may do on the machine: the sandbox, approvals, and the shell and file tools."""

from __future__ import annotations

import ntpath
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Related
from dshconf.base.messages import Message, joined, listing, msg
from dshconf.base.remedies import no_remedy
from dshconf.mount.permissions import FULL_ACCESS, Permissions, effective_permissions, offered_presets
from dshconf.mount.row_names import named
from dshconf.mount.state import Mounted, realm_of
from dshconf.mount.tools import is_registered
from dshconf.review.audit.deployment import Deployment, EffectiveSetting, key_of_row, unknown_fact
from dshconf.review.audit.model import Fact, Risk, Topic
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT, as_text, value_at

_MODES = {
    "read-only": msg("tools may read, and may write nothing"),
    "workspace-write": msg("tools may read anything, and write in the workspace and temporary folders"),
    FULL_ACCESS: msg("FULL ACCESS, tools may do whatever the user who starts dsh may"),
}
_POLICIES = {
    "ask": msg("a step beyond the sandbox needs a yes, and is refused if nobody can be asked"),
    "never": msg("nobody is asked, and whatever needs approval is refused"),
}
_TOOLS: dict[Topic, tuple[str, ...]] = {
    "shell": roles.SHELL_TOOLS,
    "files": ("read", "read_image", "glob", "grep", *roles.WRITING_TOOLS),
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
    partner = None  # the policy, if it has to change along with the mode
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
                remark = msg("it outranks the mode {mode} set here", mode=as_text(modes[0].value))
                overridden = (Related(modes[0].location, remark),)
            modes[0], policies[0] = replace(chosen, value=found.mode), replace(chosen, value=found.policy)
        elif mounted.may_run and _needs_asking(policies[0], presets):
            partner = policies[0]
    for mode in modes:
        yield _mode_fact(mode)
        yield from _mode_risks(deployment, mode, overridden, partner)
    for policy in policies:
        yield from _policy(policy)


def _needs_asking(policy: EffectiveSetting, presets: EffectiveSetting) -> bool:
    """Tell whether the presets pair the mode workspace-write with the policy ask, and not with this one."""
    now, asking = (
        effective_permissions("workspace-write", each, ABSENT, presets.held) for each in (policy.held, "ask")
    )
    return bool(now.fault and not asking.fault)


def _failure(
    deployment: Deployment,
    found: Permissions,
    chosen: EffectiveSetting,
    presets: EffectiveSetting,
    mode: EffectiveSetting,
    policy: EffectiveSetting,
) -> Risk | None:
    """Return why the row of the permission presets fails at boot, if it does."""
    row = chosen.row
    values: tuple[str, ...] = (found.fault or "",)
    shells = [m for m, _ in deployment.mount.providers.get("shell", ()) if m.state != "off" and not m.row.preset]
    if shells and all(m.row.name in roles.UNSANDBOXED_SHELLS for m in shells):
        cause, hint = msg("the shell is not sandboxed"), msg("use the sandboxed shell")
        place, values = shells[0].row.origin, ("shell",)
    elif found.fault == "unknown-preset":
        cause, place = msg("its defaultPreset is none of its presets"), chosen.location
        hint = msg("use {presets}", presets=listing(offered_presets(presets.value), "or"))
    elif found.fault == "unpaired":
        pair = as_text(mode.value), as_text(policy.value)
        cause = msg("none of its presets pairs the mode {mode} with the policy {policy}", mode=pair[0], policy=pair[1])
        values += pair
        place = mode.location if deployment.mount.inputs.is_shipped(policy.location) else policy.location
        hint = msg("add such a preset to config.presets of {row}, or set its config.defaultPreset", row=named(row))
    else:
        return None
    title = msg("{row} fails at boot, since {cause}", row=named(row), cause=cause)
    message = msg("{risk}; no permission preset applies", risk=title)
    return Risk("permission-fails", title, place, hint, row, message, values=values)


def _mode_fact(mode: EffectiveSetting) -> Fact:
    name = as_text(mode.value)
    if mode.doubt:
        fact = mode.unknown("sandbox")
    elif name in _MODES:
        fact = Fact("sandbox", joined([name, _MODES[name]], ": "), name == FULL_ACCESS)
    else:
        fact = Fact("sandbox", msg("not a valid mode, so {row} fails", row=named(mode.row)), True)
    if mode.row.preset:
        return fact._replace(text=msg("in preset {preset}, {fact}", preset=mode.row.preset, fact=fact.text))
    return fact


def _mode_risks(
    deployment: Deployment, mode: EffectiveSetting, overridden: tuple[Related, ...], partner: EffectiveSetting | None
) -> Iterator[Risk]:
    row, name, key = mode.row, as_text(mode.value), str(mode.path[-1])

    def set_to(value: str) -> Message:
        return deployment.mount.inputs.command("set", row, f"config.{key}", value, place=mode.location)

    if mode.doubt:
        yield mode.undecided()
    elif name == FULL_ACCESS:
        title = msg("the agent has full access: {key} gives {mode}", key=key_of_row((key,), row), mode=name)
        message = msg("{risk}, so no sandbox confines its shell or its file tools", risk=title)
        if given := [variable for variable in mode.variables if deployment.variable(variable) is not None]:
            hint = msg("unset {variables}", variables=listing(given))
        elif partner:  # either edit alone makes the row of the permission presets fail
            ask = deployment.mount.inputs.command("set", partner.row, "config.policy", "ask", place=partner.location)
            both = listing([set_to("workspace-write"), ask])
            hint = no_remedy(msg("narrow it with {command}, or run dsh in a container", command=both))
        else:
            hint = msg("narrow it with {command}, or run dsh in a container", command=set_to("workspace-write"))
        yield Risk("full-access", title, mode.location, hint, row, message, overridden, values=(key,))
    elif name in _MODES and mode.variables:
        title = msg("{key} follows {variables}", key=key_of_row((key,), row), variables=listing(mode.variables))
        message = msg("{risk}: it is {mode} here, and whoever starts dsh can change that", risk=title, mode=name)
        hint = msg("pin it with {command}", command=set_to(name))
        yield Risk("mode-from-environment", title, mode.location, hint, row, message, values=(key, *mode.variables))


def _policy(policy: EffectiveSetting) -> Iterator[Fact | Risk]:
    row, name, key = policy.row, as_text(policy.value), str(policy.path[-1])
    if policy.doubt:
        yield policy.unknown("approvals")
        yield policy.undecided()
    elif name in _POLICIES:
        yield Fact("approvals", joined([name, _POLICIES[name]], ": "))
    if name == "never":
        title = msg("nobody is asked for approval: {key} gives the policy never", key=key_of_row((key,), row))
        effect = msg("what needs approval is refused, and with full access the shell and file tools need none")
        message = joined([title, effect], "; ")
        yield Risk("never-asks", title, policy.location, msg("use the policy ask"), row, message, values=(key,))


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
            title = msg(
                'a session can switch to full access, with the permission preset "{preset}" of {row}',
                preset=name,
                row=named(row),
            )
            hint = msg("give config.presets without it, as the template `hardened` does")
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
            title = msg("{key} is a whole drive, or holds the user's folder", key=root.named)
            message = msg("{risk}, and the sandbox lets tools write anywhere in it", risk=title)
            yield root.risk("wide-workspace", title, msg("name the project's own folder"), message=message)


def _providers(deployment: Deployment) -> Iterator[Fact | Risk]:
    """The mode binds only the providers that honour it."""
    mount = deployment.mount
    for service in ("fs", "shell", *_GUARDS):
        offers = [mounted for mounted, _ in mount.providers.get(service, ()) if mounted.state != "off"]
        for mounted in offers:
            row = mounted.row
            if mounted.package.kind != "shipped":
                title = msg(
                    '{row} provides the service "{service}" with code that is not dsh\'s own',
                    row=named(row),
                    service=service,
                )
                message, hint = msg("{risk}, and the sandbox rests on it", risk=title), msg("review that code")
                yield unknown_fact("sandbox", title)
                yield Risk("undecided", title, row.origin, hint, row, message, values=("service", service))
            elif service not in _GUARDS and not roles.is_sandboxed(row.name):
                rivals = [m for m in offers if realm_of(m.row, service) == realm_of(row, service) and m is not mounted]
                yield from _unsandboxed(deployment, mounted, service, rivals)
    for mounted in deployment.of(roles.SANDBOX_RUNNER):
        runner = deployment.setting(mounted, "runnerCommand")
        if runner.doubt or runner.value not in (ABSENT, []):
            title = msg("{row} leaves confinement to a runnerCommand of its own", row=named(mounted.row))
            yield unknown_fact("sandbox", title)
            yield runner.risk("undecided", title, msg("review that program"), "runner")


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
    if service == "fs" and not set(tools) & set(roles.WRITING_TOOLS):
        return
    if service == "fs":
        rule = "unsandboxed-files"
        title = msg('file tools escape the sandbox: {row} provides "fs" without one', row=named(row))
    else:
        rule = "unsandboxed-shell"
        title = msg('shell commands escape the sandbox: {row} provides "shell" without one', row=named(row))
    related = tuple(Related(m.row.origin, msg("{row} is the other provider", row=named(m.row))) for m in rivals)
    inputs = deployment.mount.inputs
    place = (inputs.row_history.last_change(row) if inputs.is_shipped(row.origin) else None) or row.origin
    if rivals:
        message = msg("{risk}; of two providers the first to start wins, and dsh only warns", risk=title)
        hint = msg("remove the row, or use {command}", command=inputs.command("disable", row, place=place))
    else:
        message, hint = msg("{risk}, whatever the mode", risk=title), msg("use the -sandbox plugin")
    yield Fact("sandbox", title, True)
    yield Risk(rule, title, place, hint, row, message, related)


def _tools(deployment: Deployment) -> Iterator[Fact | Risk]:
    # With run_code the model is sent one tool, and calls the others through it.
    within = {preset: (*found.tools, *found.withheld) for preset, found in deployment.surfaces.items()}
    for topic, names in _TOOLS.items():
        presets: dict[tuple[tuple[str, bool], ...], list[str]] = defaultdict(list)
        for preset, tools in within.items():
            found = [(name, bool(row and row.name in roles.PERSISTENT_SHELLS)) for name, row in tools if name in names]
            presets[tuple(sorted(found))].append(preset or "")
        for shared, members in presets.items():
            labels = [msg("{tool} (persistent)", tool=name) if persists else name for name, persists in shared]
            text = joined(labels) or msg("none")
            yield Fact(topic, text if len(presets) == 1 else joined([listing(members), text], ": "))
    for name, row in dict.fromkeys(tool for tools in within.values() for tool in tools):
        if name in _SELF_EXTENDING and row:
            title = msg("the tool {tool} of {row} lets the model add plugins to dsh", tool=name, row=named(row))
            message = msg("{risk}, and plugins run outside the sandbox", risk=title)
            yield Risk("self-extending", title, row.origin, deployment.switch_off(row), row, message, values=(name,))
