"""`upgrade`: find what breaks when the same home is composed under another runtime."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Finding, Location, Related, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg
from dshconf.base.remedies import MIGRATE
from dshconf.composition.apply import Composition
from dshconf.composition.trace import Inserted, Replaced, Skipped
from dshconf.explain.skips import skip_reason, skipped_events, successor
from dshconf.inspection import Inspection
from dshconf.mount.config_schemas import schema_at
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount
from dshconf.review.audit.model import Risk
from dshconf.review.audit.run import worst_first
from dshconf.review.comparison.new_findings import new_findings, new_risks
from dshconf.syntax.values import ABSENT, KeyPath, Value, dotted, is_js, is_mapping, same, value_at

LITERAL_SECRET = "literal-secret"


@frozen(eq=False)
class Side:
    inspection: Inspection
    mount: Mount
    findings: Sequence[Finding]  # of `check`
    risks: Sequence[Risk]

    @property
    def composition(self) -> Composition:
        return self.inspection.composition

    @property
    def version(self) -> str:
        return self.mount.inputs.stack.runtime.version


def upgrade_findings(old: Side, new: Side) -> tuple[Finding, ...]:
    """Return the findings that the new runtime brings. What is wrong already is left to `check`."""
    dead, hidden = dict(_dead_patches(old, new)), list(_hidden_defaults(old, new))
    covered = {(rules.DROPPED_CONFIG_KEYS, finding.location) for finding in hidden}
    dead_places = {event.patch.location for event in dead}
    dead_places.update(new.composition.origins.of_key(event.patch.data, "name") for event in dead)
    moves = list(_settings(old, new))
    covered.update((rules.PENDING_SETTINGS, finding.location) for finding in moves)
    fresh = [finding for finding in _fresh(old, new) if (finding.rule, finding.location) not in covered]
    fresh = [finding for finding in fresh if not (finding.rule.kills_patch and finding.location in dead_places)]
    exposed = {(LITERAL_SECRET, place) for place in secret_places(old)}
    brought = [risk for risk in new_risks(old.risks, new.risks) if (risk.rule_id, risk.location) not in exposed]
    risks = [risk.finding for risk in brought if risk.severity != "note" and risk.rule is not rules.DOES_NOT_START]
    presets = _lost_presets(old, new, {finding.location.file for finding in fresh if finding.location})
    return worst_first([*dead.values(), *fresh, *hidden, *presets, *risks, *moves])


def secret_places(side: Side) -> set[Location | None]:
    """Return where secrets are written down. Each is exposed alike whether dsh applies its patch or skips it."""
    return {risk.location for risk in side.risks if risk.rule_id == LITERAL_SECRET}


def needs_migration(findings: Sequence[Finding]) -> bool:
    """Tell whether `migrate` has work among an upgrade's findings. It has none for a bundle that does not load."""
    own = (finding for finding in findings if not (finding.rule is rules.DEAD_PATCH and finding.package))
    return any(finding.rule.is_migrated or MIGRATE in finding.remedies for finding in own)


def _fresh(old: Side, new: Side) -> Iterator[Finding]:
    for finding in new_findings(old.findings, new.findings):
        if finding.rule is rules.MISSPELT_CONFIG_KEY:
            message = msg("{problem} from {version} on", problem=finding.message, version=new.version)
            yield replace(finding, severity="warning", message=message)
        else:
            yield finding


def _dead_patches(old: Side, new: Side) -> Iterator[tuple[Skipped, Finding]]:
    rows = {id(row.data): row for row in old.mount.rows}
    targets = {
        event.patch.location: rows.get(id(event.row if isinstance(event, Replaced) else event.group))
        for event in old.composition.events
        if isinstance(event, Replaced | Inserted)
    }
    skipped = {layer.name for layer in new.inspection.stack.layers if layer.status == "skipped"}
    for event in skipped_events(new.composition):
        was = targets.get(event.patch.location)
        if was is None or event.patch.layer.is_shipped:
            continue
        message = msg(
            "this patch stops working: on dsh {version} {cause}, so dsh skips it",
            version=new.version,
            cause=skip_reason(event),
        )
        hint, heirs = successor(event, old.mount.rows[was], old.mount, new.mount)
        related = tuple(
            Related(row.origin, msg("{row}, of {plugin}", row=named(row), plugin=row.name)) for row in heirs[:3]
        )
        finding = Finding("dead-patch", "warning", message, hint, event.patch.location, related)
        if was.origin.layer in skipped:  # the bundle's own finding has the cause
            only_disables = event.patch.data == {"id": was.id, "disabled": True}
            finding = replace(finding, severity="note" if only_disables else "warning", package=was.origin.layer)
        yield event, finding


def _hidden_defaults(old: Side, new: Side) -> Iterator[Finding]:
    earlier = {event.origin: event for event in old.composition.events if isinstance(event, Replaced)}
    for row, mounted in new.mount.rows.items():
        events = [event for event in new.composition.replacements.get(id(row.data), ()) if event.key == "config"]
        first = next((event for event in events if not event.patch.layer.is_shipped), None)
        if first is None or first.origin not in earlier or mounted.state == "off":
            continue
        versions = (_by_id(config) for config in (earlier[first.origin].old, first.old, row.data["config"]))
        keys, related = [], []
        for path, value, is_restated in _changed_defaults(*versions):
            key = dotted(("config", *path))
            if is_restated:
                remark = msg(
                    "dsh {version} changes {key}, and the patch restates the old value", version=new.version, key=key
                )
            elif same(value, (schema_at(mounted.package.plugin.schema, path) or {}).get("default", ABSENT)):
                continue
            else:
                remark = msg("dsh {version} adds {key}", version=new.version, key=key)
            keys.append(key)
            related.append(Related(new.composition.origins.of_path(first.old, *path, default=first.old_origin), remark))
        if keys:
            message = msg(
                "this replaces the whole config of {row}, and so hides the new default of {keys}",
                row=named(row),
                keys=listing(keys),
            )
            hint = msg("copy the new defaults that you want into the patch")
            yield Finding("hidden-default", "warning", message, hint, events[-1].origin, tuple(related))


def _by_id(value: Value) -> Value:
    """A list of rows becomes a mapping, so that a new row in a restated preset counts as a new key."""
    if isinstance(value, list) and value and all(isinstance(value_at(item, "id"), str) for item in value):
        return {item["id"]: _by_id(item) for item in value}
    return {key: _by_id(item) for key, item in value.items()} if isinstance(value, dict) else value


def _changed_defaults(was: Value, now: Value, mine: Value, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Value, bool]]:
    """Keys that are new and that the patch lacks, and those where it restates the old default. Others are choices."""
    if not isinstance(now, dict) or is_js(now) or is_js(mine):
        return
    for key, value in now.items():
        before, own = value_at(was, key), value_at(mine, key)
        if same(before, value):
            continue
        if is_mapping(value) and isinstance(own, dict):
            yield from _changed_defaults(before, value, own, (*path, key))
        elif same(own, before):
            yield (*path, key), value, own is not ABSENT


def _lost_presets(old: Side, new: Side, reported: set[str | None]) -> Iterator[Finding]:
    """`check` sees the home's own folders, but not those that only the old roster's config named."""
    for preset, rows in old.mount.scopes.items():
        place = rows[0].row.origin if rows else None
        is_own = preset and place and place.file not in reported and not old.mount.inputs.is_shipped(place)
        if is_own and preset not in new.mount.scopes:
            message = msg('dsh {version} will ignore the preset "{preset}"', version=new.version, preset=preset)
            hint = msg("define it in the form that this version reads: as a row from 0.2.1 on, as a folder before")
            yield Finding("ignored-preset", "warning", message, hint, place)


def _settings(old: Side, new: Side) -> Iterator[Finding]:
    """Say that the saved settings will move: in the words of `check`, where it has them, which name what is lost."""
    before, after = (side.mount.inputs.stack.runtime.behaviour.settings_file for side in (old, new))
    if (saved := new.mount.inputs.saved) and before and not after:
        message = msg(
            "dsh {version} moves settings.yaml into the patch of the first profile that boots", version=new.version
        )
        message = next((finding.message for finding in new.findings if finding.rule is rules.PENDING_SETTINGS), message)
        hint = msg("keep a copy for other profiles, and for going back")
        yield notice("settings-move", message, hint, saved.file.location())
