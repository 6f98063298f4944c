"""Bring one piece of a user's configuration up to date: merge it with the new default, and follow dsh's renames."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from dshconf.analysis.config_schemas import schema_at, unknown_keys
from dshconf.analysis.rebase import Outline, Update, rebase
from dshconf.analysis.skips import label_of
from dshconf.composition.layers import SCOPE
from dshconf.composition.rows import children_path, is_row_list, steps
from dshconf.editing.migration.draft import Draft, step
from dshconf.editing.migration.questions import Question
from dshconf.editing.plan import Fix
from dshconf.editing.text.keys import with_value
from dshconf.findings import Finding, Location
from dshconf.installation.runtime import roles
from dshconf.messages import listing
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, dotted, value_at
from dshconf.syntax.writer import to_flow

_VERBS = {"added": "gains", "removed": "loses", "changed": "takes the new value of"}
_LONGEST_VALUE = 80


@dataclass(eq=False)
class Merge:
    """The work on one patch or preset. It counts only once `commit` has handed it to the draft."""

    draft: Draft
    subject: str
    place: Location
    takes_defaults: bool = True  # if not, it only follows renames, and so gives what the old text allows
    steps: list[Fix] = field(default_factory=list)
    left: list[Finding] = field(default_factory=list)
    updates: tuple[Update, ...] = ()
    lost_restrictions: list[Finding] = field(default_factory=list)
    question: Question | None = None  # until it is answered, the work is not to be done

    def did(self, rule: str, what: str) -> None:
        self.steps.append(step(rule, f"{self.subject}: {what}", self.place))

    def commit(self) -> None:
        self.draft.steps += self.steps
        self.draft.left += [*self.lost_restrictions, *self.left]

    def rebased(self, base: Outline, mine: Value, theirs: Value, *, follows_rows: bool = True) -> Value:
        value, self.updates = rebase(base, mine, theirs, follows_rows=follows_rows)
        for kind, verb in _VERBS.items():
            if names := [update.name for update in self.updates if update.kind == kind]:
                self.did("rebased", f"{verb} {listing(names, limit=20)}, as dsh's default does")
        return value

    def without_defaults(self) -> Merge:
        """Start the same work again, this time to take over nothing from the new defaults."""
        return Merge(self.draft, self.subject, self.place, takes_defaults=False)

    def report_conflicts(self, value: Value) -> None:
        """Leave each conflict to the user, unless a rename has settled it in the final `value`."""
        for update in self.updates:
            if update.kind == "conflict" and (update.theirs is not ABSENT or _has(value, update.path)):
                mine, theirs = (_shown(side, update.is_row) for side in (update.mine, update.theirs))
                message = f"{self.subject}: both you and dsh changed {update.name}; yours is {mine}, and stays"
                hint = f"dsh {self.draft.version}'s is {theirs}; edit yours if you want that"
                self.left.append(Finding("merge-conflict", "warning", message, hint, self.place))

    def _is_default(self, value: Value) -> bool:
        """Tell whether a value is there only because the merge has just added it."""
        return any(update.kind == "added" and update.theirs is value for update in self.updates)

    def rows(self, rows: Value) -> Value:
        """Rename or drop the rows of plugins that are gone, and the keys that the others no longer have."""
        if not isinstance(rows, list):
            return rows
        done = [self._row(row) if isinstance(row, dict) else row for row in rows]
        moved = {row["id"] for row, old in zip(done, rows, strict=True) if _has_new_id(row, old)}
        # The successor that the merge added gives way to the user's own row.
        displaced = (self._is_default(old) and value_at(old, "id") in moved for old in rows)
        return [
            row for row, is_displaced in zip(done, displaced, strict=True) if row is not ABSENT and not is_displaced
        ]

    def _row(self, row: Mapping) -> Value:
        plugin = was = row.get("name")
        if not isinstance(plugin, str):
            return row
        if self._is_gone(plugin):
            if not (heir := roles.RENAMED_PLUGINS.get(plugin)):
                self.did("dropped", f'drops row "{label_of(row)}", since dsh {self.draft.version} has no {plugin}')
                return ABSENT
            self.did("retargeted", f'row "{label_of(row)}" now uses {heir}, the new name of {plugin}')
            is_named_after = row.get("id") == plugin.removeprefix(roles.PREFIX)
            row = row | {"name": heir} | ({"id": heir.removeprefix(roles.PREFIX)} if is_named_after else {})
            plugin = heir
        if "config" not in row:
            return row
        return row | {"config": self.config(row["config"], plugin, was, label_of(row), children_path(row))}

    def _is_gone(self, plugin: str) -> bool:
        """In 0.2.1 the old name of the model's adapter is a library."""
        if not plugin.startswith(SCOPE) or self.draft.inspection.packages.find(plugin).kind != "missing":
            return False
        return any(catalog.plugin(plugin) for catalog in self.draft.defaults.catalogs)

    def config(self, config: Value, plugin: str, was: Value, row: str, children: KeyPath | None) -> Value:
        """Update the config of a row whose plugin `was` another, or the same. `children` leads to its rows."""
        if children:
            return with_value(config, children[1:], self.rows(value_at(config, *children[1:])))
        schema = self.draft.inspection.packages.find(plugin).plugin.schema
        for path, _ in list(unknown_keys(schema, config)):
            key, value = dotted(path) + (f' of row "{row}"' if row else ""), value_at(config, *path)
            heir = roles.RENAMED_KEYS.get((plugin, dotted(path)))
            if heir and (heir not in config or self._is_default(config[heir])):
                config = with_value(with_value(config, path, ABSENT), (heir,), value)
                self.did("retargeted", f"{key} is now called {heir}")
            elif any(schema_at(old, path) is not None for old in self._old_schemas(plugin, was)):
                config = with_value(config, path, ABSENT)
                self.did("dropped", f"drops {key}, which dsh {self.draft.version} no longer reads")
                if (was, dotted(path)) in roles.RESTRICTING_KEYS:
                    message = f"{self.subject}: {key} held the agent back, and dsh {self.draft.version} has no such key"
                    hint = "switch off by hand what it kept out"
                    self.lost_restrictions.append(Finding("lost-restriction", "warning", message, hint, self.place))
        return config

    def _old_schemas(self, *plugins: Value) -> Iterator[Mapping]:
        for catalog in self.draft.defaults.catalogs:
            yield from (known.schema for name in plugins if (known := catalog.plugin(name)) and known.schema)


def _has_new_id(row: Value, old: Value) -> bool:
    return isinstance(row, dict) and row.get("id") != old.get("id")


def _has(value: Value, path: KeyPath) -> bool:
    for key in path:
        value = value_at(dict(steps(value)) if is_row_list(value) else value, key)
    return value is not ABSENT


def _shown(value: Value, is_row: bool) -> str:
    """A long value is not cut, since a cut could leave half a secret, which masking would miss."""
    if value is ABSENT:
        return "absent"
    return "a changed row" if is_row else flow if len(flow := to_flow(value)) <= _LONGEST_VALUE else "a long value"
