"""Patches that hit no row, each with the most likely reason."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from dshconf.analysis.skips import skip_reason, skipped_events, swallowed
from dshconf.check.context import CheckContext, inserted_ids
from dshconf.composition.layers import Layer
from dshconf.composition.patches import PATCH_KEYS
from dshconf.composition.rows import Row
from dshconf.composition.trace import Inserted, Patch, Skipped
from dshconf.findings import Finding, Related, did_you_mean, listing, quoted
from dshconf.hints import phrase
from dshconf.installation.packages import semver
from dshconf.installation.references import ShippedRow, shipped_rows
from dshconf.syntax.values import as_text

_LAST_RESORT = {
    "unknown-id": "remove the patch, or add the row under `insert:`",
    "unknown-group": "beside `insert`, an `id` names the group to insert into; remove it to insert at the top level",
}
_HOME_CAVEAT = "; the home patch serves every profile, so first make sure that no other profile has the row"
_MOST_COMPARISONS = 200_000  # of ids, for suggestions


def skipped_patches(context: CheckContext) -> Iterator[Finding]:
    explainer = _SkipExplainer(context)
    skipped = skipped_events(context.composition)
    listed = _entry_lists(context, skipped)
    yield from listed.values()
    misplaced: dict[tuple[Layer, Layer], list[Skipped]] = defaultdict(list)
    for event in skipped:
        patch = event.patch
        later = explainer.inserted_later(event)
        if later and patch.layer.bundle and later.layer.bundle and later.layer is not patch.layer:
            misplaced[patch.layer, later.layer].append(event)
        elif patch.location.file not in listed and not patch.layer.is_shipped and (finding := explainer.explain(event)):
            yield finding
    for (early, late), events in misplaced.items():
        assert early.bundle
        assert late.bundle
        ids = quoted(dict.fromkeys(as_text(event.patch.data["id"]) for event in events))
        message = f'bundle "{early.name}" is listed before "{late.name}", so dsh skips its patches for {ids}'
        related = (
            Related(late.bundle.listed_at, "the bundle with those rows"),
            *(Related(e.patch.location, "skipped") for e in events[:5]),
        )
        yield Finding(
            "bundle-order",
            "warning",
            message,
            f'move "{early.name}" after "{late.name}"',
            early.bundle.listed_at,
            related,
        )
    for patch, target in swallowed(context.composition, context.mount.rows):
        if not patch.layer.is_shipped:
            message = f'this patch reaches "{as_text(patch.data["id"])}" in a replaced config, to no effect'
            related = (Related(context.composition.origins.of_start(target), "the row that it reaches"),)
            yield Finding(
                "unreachable-row",
                "warning",
                message,
                "make the change inside the group's new config",
                patch.location,
                related,
            )


def _entry_lists(context: CheckContext, skipped: list[Skipped]) -> dict[str | None, Finding]:
    """Files that list rows, as a cordis.yml or a dump does, where patches belong."""
    rows: dict[str | None, list[Patch]] = defaultdict(list)
    for event in skipped:
        if event.reason in ("unknown-id", "no-id") and "name" in event.patch.data and not event.patch.layer.is_shipped:
            rows[event.patch.location.file].append(event.patch)
    others = {entry.place.file for entry in context.entries if entry.is_patch and "name" not in entry.data}
    found = {}
    for file, patches in rows.items():
        if len(patches) > 1 and file not in others:
            ids = quoted(as_text(patch.data.get("id") or patch.data["name"]) for patch in patches)
            message = f"this file is a list of rows, not of patches, so dsh adds none of {ids}"
            related = tuple(Related(patch.location, "skipped") for patch in patches[1:])
            found[file] = Finding(
                "entry-list", "warning", message, "put the new rows under `- insert:`", patches[0].location, related
            )
    return found


class _SkipExplainer:
    def __init__(self, context: CheckContext) -> None:
        self.context = context
        self.comparisons = 0

    @cached_property
    def rows(self) -> dict[str | None, list[Row]]:
        found = defaultdict(list)
        for row in self.context.mount.rows:
            found[row.id].append(row)
        return found

    @cached_property
    def host_ids(self) -> list[str]:
        return [name for name, rows in self.rows.items() if name and not all(row.preset for row in rows)]

    @cached_property
    def inserters(self) -> dict[str, Patch]:
        events = (event for event in self.context.composition.events if isinstance(event, Inserted))
        return {name: event.patch for event in events for name in inserted_ids(event.patch)}

    @cached_property
    def versions(self) -> dict[str, dict[str, ShippedRow]]:
        return shipped_rows()

    @cached_property
    def unloaded(self) -> list[tuple[str, str]]:
        """The text of each file that dsh cannot load, and what we have read of it all the same."""
        return [
            (source.document.text, "" if layer.bundle else str(source.document.value))
            for layer in self.context.stack.layers
            if layer.status in ("skipped", "broken")
            for source in layer.sources
        ]

    def inserted_later(self, event: Skipped) -> Patch | None:
        patch = self.inserters.get(as_text(event.patch.data.get("id"))) if event.target is None else None
        return patch if patch and event.reason != "no-id" and patch.number > event.patch.number else None

    def explain(self, event: Skipped) -> Finding | None:
        patch = event.patch

        def finding(rule: str, hint: str, *related: Related) -> Finding:
            return Finding(
                rule, "warning", f"{skip_reason(event)}, so dsh skips this patch", hint, patch.location, related
            )

        if event.reason == "no-id":
            if any(key not in PATCH_KEYS for key in patch.data) and "name" not in patch.data:
                return None  # the unknown key is the cause
            if list(patch.data) == ["insert"]:
                hint = "indent its rows, so that they stand under it"
                return replace(finding("unknown-target", hint), message="this `insert` is empty, so dsh skips it")
            return finding(
                "unknown-target",
                "put the row under `insert:`" if "name" in patch.data else "add the `id:` of the row to change",
            )
        if event.target is not None:
            where = Related(self.context.composition.origins.of_start(event.target), "the row")
            if event.reason == "not-a-group":
                is_preset = isinstance(event.target.get("config"), dict) and "plugins" in event.target["config"]
                return finding(
                    "not-a-group",
                    "restate the preset's config with the new row"
                    if is_preset
                    else "remove the `id:` to insert at the top level",
                    where,
                )
            mismatch = finding(
                "name-mismatch",
                "`name` cannot change a row's plugin; remove it, or disable the row and insert another",
                where,
            )
            return replace(mismatch, location=self.context.composition.origins.of_key(patch.data, "name"))
        target = as_text(patch.data["id"])
        if later := self.inserted_later(event):
            return finding(
                "unknown-target",
                "the row is inserted only later; move this patch after that",
                Related(later.location, "inserted here"),
            )
        if rows := self.rows.get(target):
            row = rows[0]
            holder = (
                f'preset "{row.preset}"'
                if row.preset
                else f'the config of group "{row.parent.label if row.parent else ""}"'
            )
            verb = (
                ("disable",)
                if patch.data.get("disabled") is True
                else ("enable",)
                if "disabled" in patch.data
                else ("set", "KEY", "VALUE")
            )
            step = (
                phrase("restate the preset, as ", self.context.inputs.command(verb[0], row, *verb[1:]), " does")
                if row.preset
                else "make the change where that config is written"
            )
            message = f'"{target}" is a row inside {holder}, which patches cannot reach, so dsh skips this patch'
            return Finding(
                "unreachable-row", "warning", message, step, patch.location, (Related(row.origin, "the row"),)
            )
        return (
            None if self.is_explained_elsewhere(target) else self.unknown(event, target, finding("unknown-target", ""))
        )

    def is_explained_elsewhere(self, target: str) -> bool:
        """The row may well be in a layer that cannot be loaded, which has its own finding."""
        return any(target in text and target not in read for text, read in self.unloaded)

    def unknown(self, event: Skipped, target: str, finding: Finding) -> Finding:
        patch, stack = event.patch, self.context.stack
        version = stack.runtime.version
        having = {other: rows[target] for other, rows in self.versions.items() if target in rows}
        hints = (
            ["to add the row, put it under `insert:`"] if "name" in patch.data and event.reason == "unknown-id" else []
        )
        if here := next((row for other, row in having.items() if _release(other) == _release(version)), None):
            hints.append(f"it is a row of the shipped {listing(here.profiles)}")
            # The home patch and a bundle serve many profiles, so they may mean another one.
            if patch.layer.kind in ("home", "bundle") and stack.profile.name not in here.profiles and not hints[1:]:
                finding = replace(finding, severity="note")
        elif having:
            older = sorted((other for other in having if _release(other) < _release(version)), key=_release)
            other = older[-1] if older else min(having, key=_release)
            hints.append(f"dsh {other} {'still had' if older else 'has'} this row, and {version} does not")
            heirs = [row for row in self.context.mount.rows if row.name == having[other].plugin and not row.preset]
            bundles = self.context.inputs.catalog.bundles_with(having[other].plugin)
            hints += [f'its plugin is now row "{row.label}"' for row in heirs[:1]]
            hints += [f"its plugin is now in the optional bundle {name}" for name in bundles[:1] if not heirs]
            hints += [] if heirs or bundles else [self.guess(target)]
        else:
            unloaded = [layer.name for layer in self.context.bundles if layer.status != "loaded"]
            hints.append(self.guess(target))
            if unloaded and not any(hints):
                hints.append(f"it may be a row of {listing(unloaded, 'or')}, which is not loaded")
        hint = "; ".join(filter(None, hints))
        if not hint:
            hint = _LAST_RESORT[event.reason] + (_HOME_CAVEAT if patch.layer.kind == "home" else "")
        return replace(finding, hint=hint)

    def guess(self, target: str) -> str:
        self.comparisons += len(self.host_ids)
        if self.comparisons > _MOST_COMPARISONS:
            return ""
        by_plugin = [
            row.label
            for row in self.context.mount.rows
            if not row.preset and target in (row.name, (row.name or "").rpartition("/")[2])
        ]
        return (
            f'patches go by id, not by package: did you mean "{by_plugin[0]}"?'
            if by_plugin
            else did_you_mean(target, self.host_ids)
        )


def _release(version: str) -> tuple[int, ...]:
    return (semver.order(version) or (0, 0, 0))[:3]
