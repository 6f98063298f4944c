"""The reasons why a plugin cannot be loaded, each with the next step."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from dshconf.base import rules
from dshconf.base.findings import Location, Related, if_not
from dshconf.base.hints import dsh_plugin
from dshconf.base.messages import Message, msg
from dshconf.home.stack import Stack
from dshconf.home.version_gate import conflict, gate_hint
from dshconf.plugins.source_facts import IT, Defect, with_subject
from dshconf.runtime.files import File, is_file
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import value_at


class PluginFault(NamedTuple):
    """`reason` is a whole sentence, as that of a `Defect`. `state` is what becomes of the row."""

    rule_id: str
    reason: Message
    hint: Message
    related: tuple[Related, ...] = ()
    names_itself: bool = False
    state: Literal["failed", "off", "waiting"] = "failed"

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


def gate_fault(stack: Stack, folder: File) -> PluginFault | None:
    """Return why the version gate switches off the rows of a package, if it does."""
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
    hint = gate_hint(texts.manifest(file), runtime, stack.profile.name)
    reason = msg("{plugin} is stopped by the version gate: {reason}", plugin=IT, reason=issue.reason)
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
    return PluginFault(first.rule_id, first.reason, hint, related, first.names_itself, "waiting" if waits else "failed")


def _cure(stack: Stack, defect: Defect, package: str | None) -> Message:
    if defect.absent:
        return install_hint(stack, defect.absent)
    if defect.hint or not package:
        return defect.hint or if_not(defect.guess, msg("correct the import"))
    spec, version = value_at(stack.profile.manifest, "dependencies", package), stack.runtime.version
    # One that came from git or a file may have a stranger's namesake in the registry.
    if not (isinstance(spec, str) and (":" in spec or "/" in spec)):
        command = dsh_plugin(stack.profile.name, "add", f"{package}@latest")
    elif spec.startswith(("file:", "link:")):
        return msg("install a release of {package} that suits dsh {version}", package=package, version=version)
    else:
        command = dsh_plugin(stack.profile.name, "update", package)
    return msg(
        "install a release of {package} that suits dsh {version}, as with `{command}`",
        package=package,
        version=version,
        command=command,
    )


def install_hint(stack: Stack, package: str) -> Message:
    return msg("install it with `{command}`", command=dsh_plugin(stack.profile.name, "add", package))
