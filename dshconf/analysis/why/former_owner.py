"""Explain a missing tool by the plugin that had it in an earlier boot."""

from __future__ import annotations

import os
import time
from dataclasses import replace
from typing import NamedTuple

from dshconf.analysis.mounting.model import Mount, Mounted, named
from dshconf.analysis.plugins import plugin_of, version_of
from dshconf.analysis.tools import surface
from dshconf.analysis.why.answer import Answer, Step, all_steps
from dshconf.analysis.why.lookup import WhyContext, why
from dshconf.findings import Finding, Location, Related
from dshconf.hints import ADD_LIVE, Hint, dsh_plugin, phrase
from dshconf.installation.runtime.former import dropped_hint


class FormerOwner(NamedTuple):
    """Where a tool came from when a boot last showed it."""

    plugin: str | None  # a third-party package or a local file; None for a server in a row of the user's
    version: str | None
    address: str  # of the row
    dsh_version: str
    seen_at: float

    @property
    def title(self) -> str:
        return " ".join(filter(None, (self.plugin, self.version))) or f'row "{self.address}"'


def with_former_owner(answer: Answer, owner: FormerOwner, mount: Mount, context: WhyContext) -> Answer:
    """Give the answer about a tool that is not known to be there the cause that lies with its former owner."""
    if answer.available or answer.kind != "tool" or answer.cause is None or context.fatal:
        return answer
    day = time.strftime("%Y-%m-%d", time.localtime(owner.seen_at))
    seen = f'"{answer.subject}" came from {owner.title} in a remembered boot ({day}, dsh {owner.dsh_version})'
    own = [m for m in mount.rows.values() if m.row.address == owner.address and plugin_of(mount, m.row) == owner.plugin]
    rows = own or [
        m for m in mount.rows.values() if owner.plugin and owner.plugin in (plugin_of(mount, m.row), m.row.origin.layer)
    ]
    place = rows[0].row.origin if rows else Location(None, None)
    is_traced = answer.row is not None and answer.available is False
    if is_traced and not any(m.row is answer.row and m.seen_in and m.state == "on" for m in rows):
        return replace(answer, cause=replace(answer.cause, related=(*answer.cause.related, Related(place, seen))))
    found = _about_rows(answer, rows, owner, mount, context) if rows else _without_row(answer, owner, mount, context)
    cause = found.cause or answer.cause
    cause = replace(cause, related=(*cause.related, Related(place, seen)), package=owner.plugin)
    # Another plugin, which no boot has shown as it is now, may have taken the tool over.
    others = [item.row for item in surface(mount, answer.preset).unknown if "*" in item.tools or item.row is answer.row]
    if found.available is False and others and answer.available is None:
        open_rows = (Related(row.origin, f"only a boot can tell whether {named(row)} has it now") for row in others[:3])
        return replace(found, available=None, cause=replace(cause, related=(*cause.related, *open_rows)))
    return replace(found, cause=cause)


def _about_rows(answer: Answer, rows: list[Mounted], owner: FormerOwner, mount: Mount, context: WhyContext) -> Answer:
    mounted = next((m for m in rows if m.is_broken), None) or next((m for m in rows if m.state != "off"), rows[0])
    row, tool = mounted.row, answer.subject
    about = replace(why(mount, context, row.address, answer.preset), subject=tool, kind="tool")
    if about.available is False:
        return about
    if (blocked := surface(mount, answer.preset).blocked) or (answer.row and not mount.rows[row].package.directory):
        return replace(answer, cause=blocked or answer.cause)
    version = version_of(mount, mounted)
    is_upgraded = bool(version and owner.version and version != owner.version)
    now = f"{owner.plugin} is now at {version}" if is_upgraded else f"{named(row)} or what it depends on has changed"
    if mounted.seen_in:
        hint = f"see its release notes, or go back to {owner.version}" if is_upgraded else "see its plugin's options"
        cause = Finding("tool-gone", "warning", f'{now}, and no longer registers "{tool}"', hint, row.origin)
    else:
        message = f'{now}, and only a boot can tell whether it still has "{tool}"'
        cause = Finding("undecided", "note", message, ADD_LIVE, row.origin)
    step = Step("conditions", "failed" if mounted.seen_in else "unknown", cause.message, row.origin)
    steps = all_steps([*(each for each in about.steps if each.name != "name"), step])
    return replace(about, available=False if mounted.seen_in else None, steps=steps, cause=cause, unverified=None)


def _without_row(answer: Answer, owner: FormerOwner, mount: Mount, context: WhyContext) -> Answer:
    cause = next((bundle.reason for bundle in context.unloaded_bundles() if bundle.layer.name == owner.plugin), None)
    if cause is None:
        hint: Hint = "insert its row again"
        is_package = owner.plugin and not os.path.isabs(owner.plugin)
        if owner.plugin and is_package and mount.inputs.package(owner.plugin).kind == "missing":
            again = phrase("install it again with ", dsh_plugin(mount.inputs.stack.profile.name, "add", owner.plugin))
            hint = dropped_hint(mount.inputs.stack.runtime, owner.plugin, is_row=False) or again
        message = f'{owner.title}, which had "{answer.subject}", is no longer in this profile'
        cause = Finding("tool-gone", "warning", message, hint, context.bundle_list if is_package else None)
    steps = all_steps([Step("bundle", "failed", cause.message, cause.location)])
    return Answer(answer.subject, "tool", answer.preset, False, steps, cause)
