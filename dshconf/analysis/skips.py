"""Patches that changed nothing: those that dsh skips with a warning, and those that a lost row swallows."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from dshconf.composition.apply import Composition
from dshconf.composition.rows import Row
from dshconf.composition.trace import Inserted, Patch, Replaced, Skipped
from dshconf.findings import Finding, did_you_mean
from dshconf.syntax.values import ABSENT, Mapping, Value, as_text, jsonable

_MOST_SUGGESTIONS = 50  # each compares with every id


def _shown(value: Value) -> str:
    return "undefined" if value is ABSENT else json.dumps(jsonable(value), ensure_ascii=False)


def skip_reason(event: Skipped) -> str:
    patch = event.patch.data
    target = _shown(patch.get("id"))
    if event.reason == "name-mismatch":
        assert event.target
        return f"row {target} is {_shown(event.target.get('name', ABSENT))}, not {_shown(patch['name'])}"
    return {
        "no-id": "this patch has neither an id nor rows to insert",
        "unknown-id": f"no row has the id {target}",
        "unknown-group": f"no group has the id {target}",
        "not-a-group": f"row {target} is not a group to insert into",
    }[event.reason]


def skipped_events(composition: Composition) -> list[Skipped]:
    return [event for event in composition.events if isinstance(event, Skipped)]


def dump_warnings(composition: Composition, rows: Iterable[Row]) -> list[Finding]:
    """One finding for each warning about a patch that `dsh --dump-config` prints."""
    rows = list(rows)
    hosts = {row.id for row in rows if row.id and not row.preset}
    presets = {row.id: row.preset for row in reversed(rows) if row.preset}
    findings = []
    for number, event in enumerate(skipped_events(composition)):
        target = as_text(event.patch.data.get("id"))
        if event.reason == "no-id":
            hint = "add the `id:` of the row to change, or put new rows under `insert:`"
        elif event.reason == "name-mismatch":
            hint = "`name` only checks which plugin a row has; remove it, or disable the row and insert another"
        elif event.reason == "not-a-group":
            hint = "remove the `id:` to insert at the top level"
        elif target in presets and target not in hosts:
            hint = f'it is a row of preset "{presets[target]}", which patches cannot reach; restate the preset'
        else:
            guess = did_you_mean(target, hosts) if number * len(hosts) < _MOST_SUGGESTIONS * 1000 else ""
            hint = guess or "to add a row, put it under `insert:`; a row must be inserted before it is patched"
        message = f"{skip_reason(event)}, so dsh skips this patch"
        findings.append(Finding(event.reason, "warning", message, hint, event.patch.location))
    return findings


def swallowed(composition: Composition, rows: Iterable[Row]) -> Iterator[tuple[Patch, Mapping]]:
    """Patches whose target is no longer in the tree, since its group's `config` was replaced."""
    present = {id(row.data) for row in rows}
    last = None
    for event in composition.events:
        target = event.row if isinstance(event, Replaced) else event.group if isinstance(event, Inserted) else None
        if target is not None and id(target) not in present and event.patch is not last:
            last = event.patch
            yield event.patch, target
