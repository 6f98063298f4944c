"""The reasons why a plugin cannot be loaded, each with the next step."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from dshconf.base import rules
from dshconf.base.findings import Location, Related, if_not
from dshconf.base.messages import EMPTY, Message, either, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.home.releases import dsh_add, release_step
from dshconf.home.stack import Stack
from dshconf.home.version_gate import conflict, tried_waiver_step
from dshconf.plugins.core_copies import copy_holding
from dshconf.plugins.source_facts import IT, Defect, with_subject
from dshconf.runtime.files import File, is_file
from dshconf.syntax.document import UnreadableError


class PluginFault(NamedTuple):
    """`reason` is a whole sentence, as that of a `Defect`. `state` is what becomes of the row."""

    rule_id: str
    reason: Message
    hint: Message  # empty if the cure is another release
    related: tuple[Related, ...] = ()
    names_itself: bool = False
    state: Literal["failed", "off", "waiting"] = "failed"
    copy: str | None = None  # the package of dsh's whose second copy in the profile is the cause
    doom: PluginFault | None = None  # what would stop it if the version gate did not

    def in_row(self, row: Message) -> Message:
        """Say it of the plugin of a row, which is given by its name."""
        plugin = msg("the plugin of {row}", row=row)
        if self.names_itself:
            return msg("{plugin} cannot be imported: {reason}", plugin=plugin, reason=self.reason)
        return with_subject(self.reason, plugin)

    @property
    def rule(self) -> rules.Rule:
        return rules.rule_of(self.rule_id)


class Unversioned(NamedTuple):
    """A package.json that lacks the `key` name or version."""

    holder: Message
    key: str
    location: Location
    hint: Message


def version_lack(stack: Stack, folder: Path | None, local_file: Path | None = None) -> Unversioned | None:
    """Return what the inventory misses in the manifest of a package's folder, or in that nearest to a local file."""
    if not stack.runtime.behaviour.inventory_needs_versions:
        return None
    profile = stack.profile.directory
    if local_file:
        folder = next((up for up in local_file.parents if up == profile or is_file(up / "package.json")), None)
    if folder is None:
        return None
    file = folder / "package.json"
    try:
        manifest = stack.texts.manifest(file)
    except UnreadableError as error:
        if error.rule is not rules.MISSING_FILE:
            return None
        place = Location(None, str(file))
        if folder == profile:
            hint = msg('once dsh has created it, add "version": "1.0.0" to it')
            return Unversioned(msg("the package.json that dsh creates for the profile"), "version", place, hint)
        return Unversioned(msg("the package {name}", name=folder.name), "package.json", place, msg("create one"))
    key = next((key for key in ("name", "version") if not (manifest.get(key) and isinstance(manifest[key], str))), None)
    if key is None or (local_file and "name" not in manifest):
        return None
    place = Location(None, str(file), stack.texts.json_line(file, key if key in manifest else "name"))
    holder = msg("the package.json of {name}", name=manifest["name"] if key == "version" else folder.name)
    if folder == profile:
        holder = msg("the package.json of the profile")
    hint = msg('add "version": "1.0.0" to it') if key == "version" else msg("give it a name")
    return Unversioned(holder, key, place, hint)


def gate_fault(stack: Stack, folder: File, doom: PluginFault | None = None) -> PluginFault | None:
    """Return why the version gate switches off the rows of a package, if it does. `doom` would stop them anyway."""
    runtime, texts, file = stack.runtime, stack.texts, folder / "package.json"
    if not runtime.behaviour.version_gate:
        return None
    try:
        issue = conflict(texts.manifest(file), runtime, stack.exemptions)
    except UnreadableError as error:
        if error.rule.is_limit or error.rule is rules.MISSING_FILE:
            return None
        related = (Related(Location(None, str(file), error.line or 1), error.cause),)
        reason = msg("{plugin} has a package.json that dsh cannot read, so dsh switches the row off", plugin=IT)
        return PluginFault("unreadable-manifest", reason, error.hint, related, state="off")
    if issue is None or issue.exempted:
        return None
    related = (Related(Location(None, str(file), texts.json_line(file, *issue.path)), msg("the range")),)
    reason = msg("{plugin} is stopped by the version gate: {reason}", plugin=IT, reason=issue.reason)
    if doom:
        reason = msg(
            "{plugin} is stopped by the version gate: {reason}; waiving the gate would not help, since {doom}",
            plugin=IT,
            reason=issue.reason,
            doom=doom.reason,
        )
        return PluginFault("incompatible-version", reason, EMPTY, (*related, *doom.related), state="off", doom=doom)
    manifest = texts.manifest(file)
    release = release_step(stack.profile, runtime, str(manifest.get("name")))
    hint = either([release, tried_waiver_step(manifest, runtime, stack.profile.name)])
    return PluginFault("incompatible-version", reason, hint, related, state="off")


def source_fault(stack: Stack, defects: Sequence[Defect], package: str | None, inject: Sequence[str]) -> PluginFault:
    """Make one fault of what is wrong in the source of a plugin: of a `package`, or else of a local file."""
    first, *others = defects
    label = msg("its manifest") if first.file.endswith("package.json") else msg("in its source")
    labels = [label, *(msg("another fault: {reason}", reason=defect.reason) for defect in others)]
    pairs = zip(defects, labels, strict=True)
    related = tuple(Related(Location(None, each.file, each.line), text) for each, text in pairs if each.file)
    waits = first.rule is rules.MISREAD_INJECT and bool(inject)
    hint = _cure(stack, first, package)
    fault = PluginFault(
        first.rule_id, first.reason, hint, related, first.names_itself, "waiting" if waits else "failed"
    )
    return fault._replace(copy=first.copy or copy_holding(stack, first.file))


def _cure(stack: Stack, defect: Defect, package: str | None) -> Message:
    if defect.absent:
        command = dsh_add(stack.profile, defect.absent)
        return msg("install {package} with `{command}`", package=defect.absent, command=command)
    if defect.hint or not package:
        return defect.hint or if_not(defect.guess, msg("correct the import"))
    return EMPTY


def install_hint(stack: Stack, package: str) -> Message:
    return msg("install it with `{command}`", command=dsh_add(stack.profile, package))
