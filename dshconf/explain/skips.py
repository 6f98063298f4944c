"""Patches that changed nothing: those that dsh skips with a warning, and those that a lost row swallows."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from dshconf.base.findings import Finding, Related, close_matches, question, sole
from dshconf.base.messages import EMPTY, Message, joined, listing, msg, quoted
from dshconf.base.remedies import KEY, MIGRATE, VALUE, no_remedy
from dshconf.composition.apply import Composition
from dshconf.composition.layers import Layer
from dshconf.composition.patches import inserted_rows
from dshconf.composition.rows import Row
from dshconf.composition.trace import Inserted, Patch, Replaced, Skipped
from dshconf.home.profiles import REMOVED_KEY
from dshconf.runtime import semver
from dshconf.runtime.roles import RENAMED_PLUGINS
from dshconf.runtime.shipped_data import ShippedRow, shipped_rows
from dshconf.syntax.values import ABSENT, Mapping, Value, as_text, children, jsonable, truthy, value_at

if TYPE_CHECKING:
    from dshconf.explain.other_ids import OtherIds
    from dshconf.mount.state import Mount, Mounted, MountInputs

_MOST_COMPARISONS = 50_000  # of ids, for suggestions


def label_of(data: Mapping) -> str:
    """Return the id of a patch or row as it is written, or without one its plugin."""
    return next((value for key in ("id", "name") if isinstance(value := data.get(key), str) and value), "(no id)")


def _shown(value: Value) -> str:
    return "undefined" if value is ABSENT else json.dumps(jsonable(value), ensure_ascii=False)


def skip_reason(event: Skipped) -> Message:
    patch = event.patch.data
    target = _shown(patch.get("id"))
    if event.reason == "name-mismatch":
        assert event.target
        plugin, expected = _shown(event.target.get("name", ABSENT)), _shown(patch["name"])
        return msg("row {id} is {plugin}, not {expected}", id=target, plugin=plugin, expected=expected)
    return {
        "no-id": msg("this patch has neither an id nor rows to insert"),
        "unknown-id": msg("no row has the id {id}", id=target),
        "unknown-group": msg("no group has the id {id}", id=target),
        "not-a-group": msg("row {id} is not a group to insert into", id=target),
    }[event.reason]


def skipped_events(composition: Composition) -> list[Skipped]:
    return [event for event in composition.events if isinstance(event, Skipped)]


def dump_warnings(composition: Composition, rows: Iterable[Row]) -> list[Finding]:
    """Return a finding for each warning about a patch that `dsh --dump-config` prints."""
    explainer = SkipExplainer(composition, rows)
    return [
        replace(explainer.explain(event), rule_id=event.reason, location=event.patch.location, related=())
        for event in skipped_events(composition)
    ]


def swallowed(composition: Composition, rows: Iterable[Row]) -> Iterator[tuple[Patch, Mapping]]:
    """Yield the patches whose target is no longer in the tree, since its group's `config` was replaced."""
    present = {id(row.data) for row in rows}
    last = None
    for event in composition.events:
        target = event.row if isinstance(event, Replaced) else event.group if isinstance(event, Inserted) else None
        if target is not None and id(target) not in present and event.patch is not last:
            last = event.patch
            yield event.patch, target


class SkipExplainer:
    """An explainer of why dsh skips a patch, and what to do.

    Without `inputs` it goes by the rows alone, and is quick.
    """

    def __init__(self, composition: Composition, rows: Iterable[Row], inputs: MountInputs | None = None) -> None:
        self.composition, self.rows, self.inputs = composition, list(rows), inputs
        self.by_id = {row.id: row for row in reversed(self.rows)}
        self._hosts = [row for row in self.rows if not row.preset]
        self._host_ids = list(dict.fromkeys(row.id for row in self._hosts if row.id))
        self._comparisons_left = _MOST_COMPARISONS * (4 if inputs else 1)

    @cached_property
    def _inserters(self) -> dict[str, Patch]:
        patches = (event.patch for event in self.composition.events if isinstance(event, Inserted))
        rows = ((row, patch) for patch in patches for row in inserted_rows(patch.data) if isinstance(row, dict))
        return {as_text(row["id"]): patch for row, patch in rows if truthy(row.get("id"))}

    @cached_property
    def _versions(self) -> dict[str, dict[str, ShippedRow]]:
        return shipped_rows()

    @cached_property
    def _other_ids(self) -> OtherIds | None:
        if not self.inputs:
            return None
        from dshconf.explain.other_ids import OtherIds

        return OtherIds(self._hosts, self.inputs)

    def under_other_id(self, event: Skipped) -> list[Row]:
        """Return the rows that a patch means, if it aims at a plugin which the profile mounts under another id."""
        if event.reason != "unknown-id" or self._other_ids is None:
            return []
        return self._other_ids.meant_by(event.patch.data)

    def inserted_later(self, event: Skipped) -> Patch | None:
        """Return the patch that inserts the row too late for this one."""
        patch = self._inserters.get(as_text(event.patch.data.get("id"))) if event.target is None else None
        return patch if patch and event.reason != "no-id" and patch.number > event.patch.number else None

    def explain(self, event: Skipped) -> Finding:
        data, origins = event.patch.data, self.composition.origins
        message = msg("{reason}, so dsh skips this patch", reason=skip_reason(event))
        finding = Finding("unknown-target", "warning", message, EMPTY, event.patch.location, row=label_of(data))
        if event.reason == "no-id":
            if list(data) == ["insert"]:
                message = msg("this `insert` is empty, so dsh skips it")
                return replace(finding, message=message, hint=msg("indent its rows, so that they stand under it"))
            if "name" in data:
                return replace(finding, hint=msg("put the row under `insert:`"))
            if any(isinstance(value, list) for value in data.values()):
                return replace(finding, hint=msg("add the `id:` of the row to change, or put new rows under `insert:`"))
            return replace(finding, hint=msg("add the `id:` of the row to change"))
        if event.target is not None:
            related = (Related(origins.of_start(event.target), msg("the row")),)
            finding = replace(finding, rule_id=event.reason, related=related)
            if event.reason == "name-mismatch":
                hint = msg("`name` cannot change a row's plugin; remove it, or disable the row and insert another")
                if RENAMED_PLUGINS.get(as_text(data["name"])) == event.target.get("name", ""):
                    hint = msg("dsh has renamed the plugin; `{command}` follows that", command=MIGRATE)
                return replace(finding, hint=hint, location=origins.of_key(data, "name"), key=("name",))
            if value_at(event.target, "config", "plugins") is not ABSENT:
                return replace(finding, hint=msg("restate the preset's config with the new row"))
            return replace(finding, hint=msg("remove the `id:` to insert at the top level"))
        if later := self.inserted_later(event):
            hint = msg("the row is inserted only later; move this patch after that")
            return replace(finding, hint=hint, related=(Related(later.location, msg("inserted here")),))
        row = self.by_id.get(as_text(data["id"]))
        # A row at the top is in reach: its id only prints like this one, as 1 and "1" do.
        is_nested = row and (row.parent or row.preset)
        if row and is_nested:
            return self._out_of_reach(data, row, finding)
        if rows := self.under_other_id(event):
            return _aimed_at_other_id(event.patch, rows, finding)
        return self._unknown(event, finding)

    def _out_of_reach(self, patch: Mapping, row: Row, finding: Finding) -> Finding:
        holder = msg('the config of group "{group}"', group=row.parent.label if row.parent else "")
        hint = msg("make the change where that config is written")
        if row.preset:
            holder, hint = msg('preset "{preset}"', preset=row.preset), msg("restate the preset")
        if row.preset and self.inputs:
            command = self.inputs.command("set", row, KEY, VALUE)
            if "disabled" in patch:
                command = self.inputs.command("disable" if patch["disabled"] is True else "enable", row)
            hint = no_remedy(msg("restate the preset, as {command} does", command=command))  # the patch stays
        message = msg(
            '"{id}" is a row inside {holder}, which patches cannot reach, so dsh skips this patch',
            id=row.id,
            holder=holder,
        )
        related = (Related(row.origin, msg("the row")),)
        return replace(finding, rule_id="unreachable-row", message=message, hint=hint, related=related)

    def _unknown(self, event: Skipped, finding: Finding) -> Finding:
        patch, target = event.patch, as_text(event.patch.data["id"])
        if bundle := self._unloaded_rows.get(target):
            hint = msg("the row is in {bundle}, which does not load; mend that first", bundle=bundle)
            only_disables = patch.data == {"id": target, "disabled": True}
            return replace(finding, hint=hint, key=("id",), severity="note" if only_disables else finding.severity)
        is_row = "name" in patch.data and event.reason == "unknown-id"
        hints = [msg("to add the row, put it under `insert:`")] if is_row else []
        whereabouts, is_found, is_for_others = self._shipped(target, self.inputs) if self.inputs else ([], False, False)
        guess, suggestion = (EMPTY, None) if is_found else self._guess(target)
        hints += filter(None, [*whereabouts, guess])
        if self._is_outdated(target):
            hints.append(msg("`{command}` retargets or drops it", command=MIGRATE))
        hint = joined(hints or self._without_clue(event), "; ")
        # The home patch and a bundle serve many profiles, so they may mean another one.
        if is_for_others and patch.layer.kind in ("home", "bundle") and not is_row:
            finding = replace(finding, severity="note")
        return replace(finding, hint=hint, key=("id",), suggestion=suggestion)

    @cached_property
    def _unloaded(self) -> list[Layer]:
        """Read the bundles that dsh skips, and those that were taken off the list."""
        if not self.inputs:
            return []
        from dshconf.plugins.installed_packages import peek_bundle

        stack = self.inputs.stack
        status = {layer.name: layer.status for layer in self.composition.layers if layer.bundle}
        names = [name for name in status if status[name] == "skipped"]
        removed = children(value_at(stack.profile.manifest, *REMOVED_KEY))
        names += [name for name, _ in removed if isinstance(name, str) and name not in status]
        return [peek_bundle(stack, name) for name in names]

    @cached_property
    def _unloaded_rows(self) -> dict[str, str]:
        """Map the id of each row that such a bundle would insert to that bundle."""
        return {
            row["id"]: layer.name
            for layer in self._unloaded
            for patch in layer.patches
            for row in inserted_rows(patch)
            if isinstance(row, dict) and isinstance(row.get("id"), str)
        }

    def _without_clue(self, event: Skipped) -> Iterator[Message]:
        read = {layer.name for layer in self._unloaded if layer.status == "loaded"}
        bundles = (layer for layer in self.composition.layers if layer.bundle and layer.name not in read)
        if unloaded := [layer.name for layer in bundles if layer.status != "loaded"]:
            yield msg("it may be a row of {bundles}, which is not loaded", bundles=listing(unloaded, "or"))
            return
        if event.reason == "unknown-group":
            yield msg("beside `insert`, an `id` names the group to insert into; remove it to insert at the top level")
        else:
            yield msg("remove the patch, or add the row under `insert:`")
        if event.patch.layer.kind == "home":
            yield msg("the home patch serves every profile, so first make sure that no other profile has it")

    def _is_outdated(self, target: str) -> bool:
        """Tell whether only older versions had a row of this id, and its plugin is renamed or gone."""
        if not self.inputs:
            return False
        having = {other: rows[target].plugin for other, rows in self._versions.items() if target in rows}
        own, catalog = _release(self.inputs.stack.runtime.version), self.inputs.catalog
        are_gone = (_release(other) < own and not catalog.plugin(name) for other, name in having.items())
        return bool(having) and all(are_gone)

    def _shipped(self, target: str, inputs: MountInputs) -> tuple[list[Message], bool, bool]:
        """Say where dsh ships a row of this id, whether it is still to be had, and whether only in other profiles."""
        version = inputs.stack.runtime.version
        having = {other: rows[target] for other, rows in self._versions.items() if target in rows}
        if here := next((row for other, row in having.items() if _release(other) == _release(version)), None):
            is_for_others = inputs.stack.profile.name not in here.profiles
            return [msg("it is a row of the shipped {profiles}", profiles=listing(here.profiles))], True, is_for_others
        if not having:
            return [], False, False
        older = sorted((other for other in having if _release(other) < _release(version)), key=_release)
        other = older[-1] if older else min(having, key=_release)
        plugin = having[other].plugin
        now = [msg('its plugin is now row "{row}"', row=row.label) for row in self._hosts if row.name == plugin]
        for bundle in inputs.catalog.bundles_with(plugin):
            now.append(msg("its plugin is now in the optional bundle {bundle}", bundle=bundle))
        then = msg("dsh {other} has this row, and {version} does not", other=other, version=version)
        if older:
            then = msg("dsh {other} still had this row, and {version} does not", other=other, version=version)
        return [then, *now[:1]], bool(now), False

    def _guess(self, target: str) -> tuple[Message, str | None]:
        """Return a question about the ids that may be meant, and the id if it is only one."""
        self._comparisons_left -= len(self._host_ids)
        if self._comparisons_left < 0:
            return EMPTY, None
        for row in self._hosts:
            if target in (row.name, (row.name or "").rpartition("/")[2]):
                return msg("patches go by id, not by package: {guess}", guess=question([row.label])), row.label
        matches = close_matches(target, self._host_ids)
        return question(matches), sole(matches)


def _aimed_at_other_id(patch: Patch, rows: list[Row], finding: Finding) -> Finding:
    plugin, labels = rows[0].name, list(dict.fromkeys(row.label for row in rows))
    message = msg(
        'this profile mounts {plugin} as {rows}, and no row has the id "{id}", so dsh skips this patch',
        plugin=plugin,
        rows=quoted(labels),
        id=finding.row,
    )
    hint = msg("change the patch's id to {rows}", rows=quoted(labels, "or"))
    if patch.layer.kind == "home":
        hint = msg("{change}, or if another profile has that row, do so in a copy in this profile's patch", change=hint)
    related = tuple(Related(row.origin, msg('"{row}" is mounted here', row=row.label)) for row in rows[:3])
    finding = replace(finding, message=message, hint=hint, related=related)
    return replace(finding, key=("id",), subject=plugin, suggestion=sole(labels))


def _release(version: str) -> tuple[int, ...]:
    return (semver.order(version) or (0, 0, 0))[:3]


def successor(event: Skipped, was: Mounted, old: Mount, new: Mount) -> tuple[Message, list[Row]]:
    """Return the next step for a patch that reached `was` before an upgrade, and the likely new rows.

    Those are rows of the same plugin, else new ones that do the same job, else ones of a similar id.
    """
    if event.reason == "name-mismatch" and event.target:
        plugin = as_text(event.target.get("name"))
        return msg("its plugin is now {plugin}; change the patch's `name`, or remove it", plugin=plugin), []
    unloaded = [layer.name for layer in new.inputs.stack.layers if layer.status in ("skipped", "broken")]
    if was.row.origin.layer in unloaded:
        return msg("the row is in {bundle}, which does not load; mend that first", bundle=was.row.origin.layer), []
    before = {row.id for row in old.rows if not row.preset}
    added = [mounted for mounted in new.scopes[None] if mounted.row.id and mounted.row.id not in before]
    similar = close_matches(was.row.label, [mounted.row.label for mounted in added])
    for heirs in (
        [mounted.row for mounted in added if mounted.row.name == was.row.name],
        [mounted.row for mounted in added if _jobs(mounted) & _jobs(was)],
        [row for row in new.rows if row.name == was.row.name and (row.preset or row.id not in before)],
    ):
        if heirs and heirs[0].preset:
            hint = msg(
                'it is now the row "{row}" inside the presets {presets}; use --preset to edit it',
                row=heirs[0].label,
                presets=listing(dict.fromkeys(row.preset or "" for row in heirs)),
            )
            return hint, heirs
        if heirs:
            return msg("the likely new row is {rows}", rows=quoted((row.label for row in heirs), "or")), heirs
    if bundles := new.inputs.catalog.bundles_with(was.row.name or ""):
        return msg("its plugin is now in an optional bundle: {command}", command=new.inputs.add_bundle(bundles[0])), []
    if heirs := [mounted.row for mounted in added if mounted.row.label in similar]:
        return msg("the new row may be {rows}", rows=quoted(similar, "or")), heirs
    return msg("the row is gone; remove the patch"), []


def _jobs(mounted: Mounted) -> set[str]:
    return {*(provision.service for provision in mounted.provides), *(f"tool {tool.name}" for tool in mounted.tools)}
