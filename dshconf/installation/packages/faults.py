"""The reasons why a plugin cannot be loaded, each with the next step."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from dshconf import rules
from dshconf.findings import Location, Related
from dshconf.hints import Hint, dsh_plugin, joined, phrase
from dshconf.installation.files import File, is_file
from dshconf.installation.home.stack import Stack
from dshconf.installation.home.version_gate import conflict, gate_hint
from dshconf.installation.packages.source_facts import Defect
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import value_at


class Fault(NamedTuple):
    """`reason` completes "its plugin ...", unless it is a sentence of its own. `state` is what becomes of the row."""

    rule_id: str
    reason: str
    hint: Hint
    related: tuple[Related, ...] = ()
    is_sentence: bool = False
    state: Literal["failed", "off", "waiting"] = "failed"

    @property
    def rule(self) -> rules.Rule:
        return rules.rule_of(self.rule_id)


class Unversioned(NamedTuple):
    """A package.json that lacks the `key` name or version."""

    holder: str
    key: str
    location: Location
    hint: str


def version_lack(stack: Stack, folder: Path | None, local_file: Path | None = None) -> Unversioned | None:
    """Return what the inventory misses in the manifest of a package's folder, or in that nearest to a local file."""
    if not stack.runtime.behaviour.inventory_needs_versions:
        return None
    profile, hint = stack.profile.directory, 'add "version": "1.0.0" to it'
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
        if folder == profile:
            hint = f"once dsh has created it, {hint}"
            return Unversioned(
                "the package.json that dsh creates for the profile", "version", Location(None, str(file)), hint
            )
        return Unversioned(f"the package {folder.name}", "package.json", Location(None, str(file)), "create one")
    key = next((key for key in ("name", "version") if not (manifest.get(key) and isinstance(manifest[key], str))), None)
    if key is None or (local_file and "name" not in manifest):
        return None
    place = Location(None, str(file), stack.texts.json_line(file, key if key in manifest else "name"))
    holder = "the profile" if folder == profile else manifest["name"] if key == "version" else folder.name
    return Unversioned(f"the package.json of {holder}", key, place, hint if key == "version" else "give it a name")


def gate_fault(stack: Stack, folder: File) -> Fault | None:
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
        reason = "has a package.json that dsh cannot read, so dsh switches the row off"
        return Fault("unreadable-manifest", reason, error.hint, related, state="off")
    if issue is None or issue.exempted:
        return None
    related = (Related(Location(None, str(file), texts.json_line(file, *issue.path)), "the range"),)
    hint = gate_hint(texts.manifest(file), runtime, stack.profile.name)
    return Fault("incompatible-version", f"is stopped by the version gate: {issue.reason}", hint, related, state="off")


def source_fault(stack: Stack, defects: Sequence[Defect], package: str | None, inject: Sequence[str]) -> Fault:
    """Make one fault of what is wrong in the source of a plugin: of a `package`, or else of a local file."""
    first, profile = defects[0], stack.profile.name
    hint: Hint = first.hint
    if first.absent:
        hint = phrase("install it with ", dsh_plugin(profile, "add", first.absent))
    elif not hint and package:
        hint = f"install a release of {package} that suits dsh {stack.runtime.version}"
        # One that came from git or a file may have a stranger's namesake in the registry.
        spec = value_at(stack.profile.manifest, "dependencies", package)
        if not (isinstance(spec, str) and (":" in spec or "/" in spec)):
            hint = phrase(hint, ", as with ", dsh_plugin(profile, "add", f"{package}@latest"))
        elif not spec.startswith(("file:", "link:")):
            hint = phrase(hint, ", as with ", dsh_plugin(profile, "update", package))
    elif not hint:
        hint = joined(" If not, ", [first.guess, "correct the import"]) if first.guess else "correct the import"
    label = "its manifest" if first.file.endswith("package.json") else "in its source"
    related = tuple(
        Related(Location(None, defect.file, defect.line), label if defect is first else f"it also {defect.reason}")
        for defect in defects
        if defect.file
    )
    waits = first.rule is rules.MISREAD_INJECT and bool(inject)
    return Fault(first.rule_id, first.reason, hint, related, first.is_sentence, "waiting" if waits else "failed")
