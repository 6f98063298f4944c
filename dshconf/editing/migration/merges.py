"""Bring one piece of a user's configuration up to date: merge it with the new default, and follow dsh's renames."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from dshconf.base.findings import Finding, Location
from dshconf.base.messages import Message, joined, listing, msg, verbatim
from dshconf.composition.layers import SCOPE
from dshconf.composition.rows import children_path, is_row_list, steps
from dshconf.editing.migration.draft import MigrationDraft, step
from dshconf.editing.migration.questions import OriginQuestion
from dshconf.editing.plan import Base, Fix
from dshconf.editing.rebase import Outline, Update, rebase
from dshconf.editing.text.keys import with_value
from dshconf.explain.skips import label_of
from dshconf.mount.config_schemas import schema_at, unknown_keys
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, dotted, value_at
from dshconf.syntax.writer import to_flow

_LONGEST_VALUE = 80


@dataclass(eq=False)
class Merge:
    """The work on one patch or preset. It counts only once `commit` has handed it to the draft."""

    draft: MigrationDraft
    subject: Message  # the heading of its steps
    place: Location
    takes_defaults: bool = True  # if not, it only follows renames, and so gives what the old text allows
    steps: list[Fix] = field(default_factory=list)
    bases: list[Base] = field(default_factory=list)
    left: list[Finding] = field(default_factory=list)
    notices: list[Finding] = field(default_factory=list)
    updates: tuple[Update, ...] = ()
    lost_restrictions: list[Finding] = field(default_factory=list)
    lost_hooks: list[Message] = field(default_factory=list)  # dropped rows that could refuse tool calls
    question: OriginQuestion | None = None  # until it is answered, the work is not to be done
    _update_steps: list[Fix] = field(default_factory=list)

    def did(self, rule: str, what: Message) -> None:
        self.steps.append(step(rule, joined([self.subject, what], ": "), self.place))

    def _warning(self, rule: str, what: Message, hint: Message) -> Finding:
        return Finding(rule, "warning", joined([self.subject, what], ": "), hint, self.place)

    def commit(self) -> None:
        self.draft.steps += self.steps
        self.draft.bases += self.bases
        self.draft.notices += self.notices
        self.draft.left += [*self.lost_restrictions, *self.left]

    def rebased(self, base: Outline, mine: Value, theirs: Value, *, follows_rows: bool = True) -> Value:
        value, self.updates = rebase(base, mine, theirs, follows_rows=follows_rows)
        self._list_updates()
        return value

    def take_back(self, names: Collection[str]) -> None:
        """Stop reporting the updates of these names, which were not taken after all."""
        self.updates = tuple(each for each in self.updates if each.kind == "conflict" or each.name not in names)
        self.steps = [each for each in self.steps if each not in self._update_steps]
        self._list_updates()

    def _list_updates(self) -> None:
        first = len(self.steps)
        if keys := self._updated("added"):
            self.did("rebased", msg("gains {keys}, as dsh's default does", keys=keys))
        if keys := self._updated("removed"):
            self.did("rebased", msg("loses {keys}, as dsh's default does", keys=keys))
        if keys := self._updated("changed"):
            self.did("rebased", msg("takes the new value of {keys}, as dsh's default does", keys=keys))
        self._update_steps = self.steps[first:]

    def _updated(self, kind: str) -> Message:
        return listing((update.name for update in self.updates if update.kind == kind), limit=20)

    def anew(self, *, takes_defaults: bool = True) -> Merge:
        """Start the same work again, to try it another way."""
        return Merge(self.draft, self.subject, self.place, takes_defaults)

    def report_conflicts(self, value: Value) -> None:
        """Leave each conflict to the user, unless a rename has settled it in the final `value`."""
        for update in self.updates:
            if update.kind == "conflict" and (update.theirs is not ABSENT or _has(value, update.path)):
                self.left.append(self._conflict(update))

    def _conflict(self, update: Update) -> Finding:
        key, version = update.name, self.draft.version
        if update.mine is ABSENT:
            message = msg("both you and dsh changed {key}; yours is absent, and stays", key=key)
        else:
            mine = _shown(update.mine, update.is_row)
            message = msg("both you and dsh changed {key}; yours is {yours}, and stays", key=key, yours=mine)
        if update.theirs is ABSENT:
            hint = msg("dsh {version}'s is absent; edit yours if you want that", version=version)
        else:
            theirs = _shown(update.theirs, update.is_row)
            hint = msg("dsh {version}'s is {default}; edit yours if you want that", version=version, default=theirs)
        return self._warning("merge-conflict", message, hint)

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
        label, version = label_of(row), self.draft.version
        if self._is_gone(plugin):
            if not (heir := roles.RENAMED_PLUGINS.get(plugin)):
                what = msg(
                    'drops row "{row}", since dsh {version} has no {plugin}', row=label, version=version, plugin=plugin
                )
                self.did("dropped", what)
                if plugin in roles.HOOK_RUNNERS and row.get("disabled") is not True:
                    lost = msg('row "{row}" runs hooks, which can refuse tool calls, and is dropped', row=label)
                    self.lost_hooks.append(lost)
                return ABSENT
            what = msg('row "{row}" now uses {new}, the new name of {old}', row=label, new=heir, old=plugin)
            self.did("retargeted", what)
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
        version = self.draft.version
        for path, _ in list(unknown_keys(schema, config)):
            key = msg('{key} of row "{row}"', key=dotted(path), row=row) if row else verbatim(dotted(path))
            value = value_at(config, *path)
            heir = roles.RENAMED_KEYS.get((plugin, dotted(path)))
            if heir and (heir not in config or self._is_default(config[heir])):
                config = with_value(with_value(config, path, ABSENT), (heir,), value)
                self.did("retargeted", msg("{key} is now called {name}", key=key, name=heir))
            elif any(schema_at(old, path) is not None for old in self._old_schemas(plugin, was)):
                config = with_value(config, path, ABSENT)
                self.did("dropped", msg("drops {key}, which dsh {version} no longer reads", key=key, version=version))
                if (was, dotted(path)) in roles.RESTRICTING_KEYS:
                    message = msg(
                        "{key} held the agent back, and dsh {version} has no such key", key=key, version=version
                    )
                    hint = msg("switch off by hand what it kept out")
                    self.lost_restrictions.append(self._warning("lost-restriction", message, hint))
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


def _shown(value: Value, is_row: bool) -> Message:
    """A long value is not cut, since a cut could leave half a secret, which masking would miss."""
    if is_row:
        return msg("a changed row")
    flow = to_flow(value)
    return verbatim(flow) if len(flow) <= _LONGEST_VALUE else msg("a long value")
