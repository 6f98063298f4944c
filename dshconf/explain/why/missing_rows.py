"""Explain why no row of the tree stands for what was asked about."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from dshconf.base.findings import Finding
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg
from dshconf.composition.apply import Composition
from dshconf.composition.layers import Layer
from dshconf.composition.patches import inserted_rows
from dshconf.explain.backups import TakenByButton
from dshconf.explain.skips import SkipExplainer, skipped_events, swallowed
from dshconf.mount.root_causes import Tracer
from dshconf.mount.state import Mount, Stop
from dshconf.plugins.installed_packages import manifest_location
from dshconf.syntax.values import Mapping, value_at

Matches = Callable[[Mapping], bool]  # whether a row's data is what was asked about


@frozen
class UnloadedBundle:
    """A bundle that is at hand but not loaded, and why not."""

    layer: Layer
    reason: Finding

    def rows(self) -> Iterator[Mapping]:
        pending = [row for patch in self.layer.patches for row in inserted_rows(patch)]
        for row in pending:
            if isinstance(row, dict):
                yield row
                plugins = value_at(row, "config", "plugins")
                pending += inserted_rows({"insert": plugins})


def unread_backups(taken: TakenByButton | None) -> list[UnloadedBundle]:
    """The rows of a patch that the app's recovery renamed are at hand as those of an unlisted bundle are."""
    return [UnloadedBundle(backup, taken.patch_finding(backup)) for backup in taken.backups] if taken else []


def lost_or_missed(tracer: Tracer, composition: Composition, preset: str | None, matches: Matches) -> Stop | None:
    """Find a patch that was meant to add the row and missed, or a replaced config that dropped it."""
    for event in skipped_events(composition):
        data = event.patch.data
        meant = list(inserted_rows(data))
        if "name" in data:
            meant.append({**data, "id": None} if event.reason == "name-mismatch" else data)
        if event.reason == "no-id":  # which a misspelt `insert` leaves it with
            meant += [row for value in data.values() if isinstance(value, list) for row in value]
        if any(isinstance(row, dict) and matches(row) for row in meant):
            skip = SkipExplainer(composition, tracer.mount.rows, tracer.mount.inputs).explain(event)
            return Stop(skip.rule_id, skip.message, event.patch.location, skip.hint)
    for patch, _ in swallowed(composition, tracer.mount.rows):
        if any(isinstance(row, dict) and matches(row) for row in inserted_rows(patch.data)):
            message = msg("this inserts into a group that a replaced config has taken out of the tree")
            return Stop("swallowed-patch", message, patch.location, msg("add the row where that config is restated"))
    in_session = (lost for lost in tracer.lost if lost.holder.defines_preset in (None, preset))
    return next((lost.stop() for lost in in_session if matches(lost.data)), None)


def in_unloaded_bundle(unloaded_bundles: Sequence[UnloadedBundle], matches: Matches, subject: str) -> Finding | None:
    for bundle in unloaded_bundles:
        if bundle.layer.name == subject or any(map(matches, bundle.rows())):
            return bundle.reason
    return None


def shipped_but_unused(mount: Mount, plugins: Sequence[str], subject: str) -> Finding:
    inputs, bundle_list = mount.inputs, manifest_location(mount.inputs.stack)
    bundles = [bundle for plugin in plugins for bundle in inputs.catalog.bundles_with(plugin)]
    if bundles:
        message = msg(
            '"{name}" comes with the optional bundle {bundle}, which dsh ships but this profile does not list',
            name=subject,
            bundle=bundles[0],
        )
        hint = msg("run {command}", command=inputs.add_bundle(bundles[0]))
        return Finding("unlisted-bundle", "warning", message, hint, bundle_list)
    message = msg(
        'dsh ships "{name}" in {plugins}, but no layer of this profile inserts a row of it',
        name=subject,
        plugins=listing(plugins, "and", 3),
    )
    row_id = plugins[0].rpartition("/")[2].removeprefix("dsh-")
    hint = msg("add to the profile patch: - insert: [{{id: {id}, name: '{plugin}'}}]", id=row_id, plugin=plugins[0])
    return Finding("not-inserted", "warning", message, hint, bundle_list)
