"""Say what the desktop app's recovery button took from a profile, as far as it is not back."""

from __future__ import annotations

import json
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from dshconf.base import rules
from dshconf.base.findings import Finding, Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, msg
from dshconf.base.remedies import Command, Option
from dshconf.composition.layers import Layer
from dshconf.composition.patches import inserted_rows
from dshconf.explain.backup_entries import additions
from dshconf.explain.unloaded_bundles import was_removed
from dshconf.home.backups import unmerged_backups
from dshconf.home.patch_files import PatchReader
from dshconf.home.profiles import BUNDLES_KEY, DEPENDENCY_SECTIONS
from dshconf.home.stack import Stack, file_layer, load_stack
from dshconf.plugins.entry_points import package_of
from dshconf.plugins.installed_packages import InstalledPackage, peek_bundle
from dshconf.runtime.files import Texts
from dshconf.syntax.values import as_text, jsonable, value_at


@frozen
class TakenByButton:
    """What the button took."""

    backups: tuple[Layer, ...]  # the oldest first; merging that one merges the others too
    entries: int  # how many of theirs are not back
    bundles: tuple[str, ...]

    @property
    def files(self) -> list[Path]:
        return [Path(backup.name) for backup in self.backups]

    @property
    def file(self) -> Path:
        return self.files[0]

    @property
    def is_damaged(self) -> bool:
        return any(map(is_damaged, self.backups))

    def finding(self, message: Message) -> Finding:
        command = Command("restore", (self.file.name,), (Option("merge"),))
        hint = msg("`{command}` brings back what still works, and keeps your newer settings", command=command)
        return Finding(rules.UNMERGED_BACKUP.id, "warning", message, hint, Location(None, str(self.file)))

    def bundle_finding(self, bundle: str) -> Finding:
        message = msg(
            'the app\'s recovery took the bundle "{bundle}" off the list, when it renamed your patch to {backup}',
            bundle=bundle,
            backup=self.file.name,
        )
        return replace(self.finding(message), package=bundle)

    def patch_finding(self, backup: Layer) -> Finding:
        name = Path(backup.name).name
        message = msg("the app's recovery renamed your patch to {backup}, which dsh does not read", backup=name)
        return replace(self.finding(message), location=Location(None, backup.name))


def is_damaged(backup: Layer) -> bool:
    return any(problem.rule is not rules.EMPTY_PATCH_FILE for problem in backup.problems)


def read_backup(stack: Stack, file: Path) -> Layer:
    """A backup is no part of the profile, so it stays out of the texts that the stack has read."""
    return file_layer(PatchReader(stack.runtime, Texts()), "profile", file)


def set_aside(stack: Stack, installed: Sequence[InstalledPackage]) -> TakenByButton | None:
    """Return None if the button has left no backup, or if all that it took is back."""
    if stack.profile.problem or stack.selection.earlier_patches or not stack.selection.user_layers:
        return None
    backups = [read_backup(stack, file) for file in unmerged_backups(stack.profile)]
    today = [patch for layer in stack.layers if layer.kind == "profile" for patch in layer.patches]
    missing = {each: sum(not addition.is_empty for addition in additions(each.patches, today)) for each in backups}
    wanted = [each for each in backups if missing[each] or is_damaged(each)]
    # Once the user has copied the patch back and listed a bundle, another unlisted one has some other cause.
    has_added_bundles = any(layer.bundle and not layer.is_shipped for layer in stack.layers)
    if not backups or (has_added_bundles and not wanted):
        return None
    bundles = unlisted_by_button(stack, installed, backups)
    if not (wanted or bundles):
        return None
    return TakenByButton(tuple(wanted or backups[:1]), sum(missing.values()), tuple(bundles))


def unlisted_by_button(stack: Stack, installed: Sequence[InstalledPackage], backups: Sequence[Layer]) -> list[str]:
    """List the installed bundles that the button seems to have unlisted.

    Those are passed over that `bundle remove` took off, and those whose plugin a patch or another bundle mounts.
    """
    listed = {layer.name for layer in stack.layers if layer.bundle}
    packages = [each for each in installed if each.is_bundle and each.wanted_at and each.name not in listed]
    names = [each.name for each in packages if not was_removed(each, stack)]
    mounted = set()
    for layer in (*stack.layers, *backups, *(peek_bundle(stack, name) for name in names)):
        rows = [row for patch in layer.patches for row in inserted_rows(patch)]
        mounted |= {package_of(as_text(value_at(row, "name"))) for row in rows} - {layer.name}
    return [name for name in names if name not in mounted]


def in_old_order(stack: Stack, bundles: Sequence[str], known: Sequence[str] = ()) -> list[str]:
    """Put bundles on today's list, each after the one that it followed in a `known` list or in the dependencies."""
    names = [layer.name for layer in stack.layers if layer.bundle]
    shipped = [layer.name for layer in stack.layers if layer.bundle and layer.is_shipped]
    sections = [stack.profile.manifest.get(section) for section in DEPENDENCY_SECTIONS]
    dependencies = [name for section in sections if isinstance(section, dict) for name in section]
    place = 0
    for name in dict.fromkeys([*known, *shipped, *dependencies, *bundles]):
        if name in names:
            place = max(place, names.index(name) + 1)
        elif name in bundles:
            names.insert(place, name)
            place += 1
    return names


def with_backups(stack: Stack, backups: Sequence[Path], bundles: Sequence[str], texts: dict[str, str]) -> Stack:
    """Load the profile with this list of bundles, and with backups above its patch. `texts` stand in for files."""
    manifest = holder = jsonable(deepcopy(stack.profile.manifest))
    for key in BUNDLES_KEY[:-1]:
        if not isinstance(holder.get(key), dict):
            holder[key] = {}
        holder = holder[key]
    holder[BUNDLES_KEY[-1]] = list(bundles)
    seen = stack.texts.seen | texts | {str(stack.profile.manifest_file): json.dumps(manifest, indent=2)}
    return load_stack(replace(stack.selection, earlier_patches=tuple(backups)), Texts(seen))
