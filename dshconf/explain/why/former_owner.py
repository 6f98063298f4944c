"""Explain a missing tool by the plugin that had it in an earlier boot."""

from __future__ import annotations

import os
from dataclasses import replace

from dshconf.base.findings import Finding, Location, Related
from dshconf.base.messages import Message, joined, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.explain.last_boot import local_time
from dshconf.explain.plugins import plugin_of, version_of
from dshconf.explain.why.answer import Answer, WhyStep, all_steps
from dshconf.explain.why.lookup import WhyContext, why
from dshconf.home.releases import dsh_add
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted
from dshconf.mount.tools import surface
from dshconf.plugins.installed_packages import manifest_location
from dshconf.runtime.older_versions import dropped_hint


class FormerOwner(NamedTuple):
    """Where a tool came from when a boot last showed it."""

    plugin: str | None  # a third-party package or a local file; None for a server in a row of the user's
    version: str | None
    address: str  # of the row
    dsh_version: str
    seen_at: float

    @property
    def title(self) -> Message:
        return joined(filter(None, (self.plugin, self.version)), " ") or msg('row "{row}"', row=self.address)


def owner_line(tool: str, owner: FormerOwner, mount: Mount) -> Related:
    """Say where a tool came from and when, at the row's line if it is still in the profile."""
    rows = _rows_of(owner, mount)
    place = rows[0].row.origin if rows else Location(None, None)
    message = msg(
        '"{tool}" came from {owner} in an earlier boot ({date}, dsh {version})',
        tool=tool,
        owner=owner.title,
        date=local_time(owner.seen_at),
        version=owner.dsh_version,
    )
    return Related(place, message)


def with_former_owner(answer: Answer, owner: FormerOwner, mount: Mount, context: WhyContext) -> Answer:
    """Add what has become of a tool's former owner. Whether the tool is available stays as it was."""
    cause = answer.cause
    if answer.available or answer.kind != "tool" or cause is None or context.fatal:
        return answer
    seen = owner_line(answer.subject, owner, mount)
    fate = _fate(answer, owner, mount, context)
    if fate is None or fate.cause is None:
        return replace(answer, cause=replace(cause, related=(*cause.related, seen)))
    if answer.available is None:  # another row may have the tool now
        today = Related(fate.cause.location or Location(None, None), fate.cause.message)
        return replace(answer, cause=replace(cause, related=(*cause.related, seen, today)))
    related = (*fate.cause.related, seen)
    return replace(fate, cause=replace(fate.cause, severity=cause.severity, related=related, package=owner.plugin))


def _rows_of(owner: FormerOwner, mount: Mount) -> list[Mounted]:
    """Return the row that had the tool, or else the other rows of its plugin."""
    others = []
    for row, mounted in mount.rows.items():
        plugin = plugin_of(mount, row)
        if row.address == owner.address and plugin == owner.plugin:
            return [mounted]
        if owner.plugin and owner.plugin in (plugin, row.origin.layer):
            others.append(mounted)
    return others


def _fate(answer: Answer, owner: FormerOwner, mount: Mount, context: WhyContext) -> Answer | None:
    """Say why the former owner does not give the tool today. Return None if it may, or the answer has a cause."""
    rows = _rows_of(owner, mount)
    is_traced = answer.row is not None and answer.available is False
    if is_traced and not any(m.row is answer.row and m.seen_in and m.state == "on" for m in rows):
        return None
    if not rows:
        return _without_row(answer, owner, mount, context)

    mounted = next((m for m in rows if m.is_broken), None) or next((m for m in rows if m.state != "off"), rows[0])
    row, tool = mounted.row, answer.subject
    about = replace(why(mount, context, row.address, answer.preset), subject=tool, kind="tool")
    if about.available is False:
        return about
    if mounted.not_judged:
        return about if about.available is None else None
    if not (mounted.seen_in and mounted.state == "on") or surface(mount, answer.preset).blocked:
        return None
    if answer.row and not mounted.package.directory:
        return None

    version = version_of(mount, mounted)
    if version and owner.version and version != owner.version:
        message = msg(
            '{plugin} is now at {version}, and no longer registers "{tool}"',
            plugin=owner.plugin,
            version=version,
            tool=tool,
        )
        hint = msg("see its release notes, or go back to {version}", version=owner.version)
    else:
        message = msg('{row} runs, and no longer registers "{tool}"', row=named(row), tool=tool)
        hint = msg("see its plugin's options")
    cause = Finding("tool-gone", "warning", message, hint, row.origin)
    step = WhyStep("conditions", "failed", message, row.origin)
    steps = all_steps([*(each for each in about.steps if each.name != "name"), step])
    return replace(about, available=False, steps=steps, cause=cause, unverified=None)


def _without_row(answer: Answer, owner: FormerOwner, mount: Mount, context: WhyContext) -> Answer:
    cause = next((bundle.reason for bundle in context.unloaded_bundles() if bundle.layer.name == owner.plugin), None)
    if cause is None:
        hint = msg("insert its row again")
        is_package = owner.plugin and not os.path.isabs(owner.plugin)
        if owner.plugin and is_package and mount.inputs.package(owner.plugin).kind == "missing":
            command = dsh_add(mount.inputs.stack.profile, owner.plugin)
            again = msg("install it again with `{command}`", command=command)
            hint = dropped_hint(mount.inputs.stack.runtime, owner.plugin, is_row=False) or again
        message = msg(
            '{owner}, which had "{tool}", is no longer in this profile', owner=owner.title, tool=answer.subject
        )
        place = manifest_location(mount.inputs.stack) if is_package else None
        cause = Finding("tool-gone", "warning", message, hint, place)
    steps = all_steps([WhyStep("bundle", "failed", cause.message, cause.location)])
    return Answer(answer.subject, "tool", answer.preset, False, steps, cause)
