"""Apply the sections of settings.yaml to the rows, as 0.1.x does at each boot, and 0.2.1 once, by an import."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal

from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.blame import Blame, ValueBlame, WrittenValue
from dshconf.composition.rows import Row
from dshconf.home.saved_settings import SettingsFile
from dshconf.home.state import HomeState
from dshconf.mount.config_schemas import decided_config, schema_at, violations
from dshconf.mount.expressions.decide import Decider
from dshconf.mount.provider_configs import defined_providers, first_flaw
from dshconf.mount.switches import switch
from dshconf.plugins.packages import Package
from dshconf.runtime import roles
from dshconf.runtime.builtin_models import BuiltinModels
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, dotted, is_js, leaves, same, value_at


class Refusal(NamedTuple):
    """Why dsh passes over a whole section."""

    kind: Literal["no-row", "invalid", "outranked"]
    detail: Message = EMPTY  # a clause that says what is invalid, or the name of the layer that outranks it
    key: KeyPath = ()  # from the section


class SavedSection(NamedTuple):
    name: str
    values: Value
    file: SettingsFile
    row: Row | None
    refusal: Refusal | None

    def origin_of(self, *key: str | int) -> Location | None:
        """Return the line that saves a key of the row's config, if one does."""
        return None if value_at(self.values, *key) is ABSENT else self.file.location(self.name, *key)

    def over(self, blame: Blame) -> Blame:
        """Add its values to the blame of its row."""
        values = {each.path: each for each in blame.values}
        for key, value in leaves(self.values) if self.values else ():
            path = ("config", *key)
            # A list is replaced whole.
            end = next((n for n, step in enumerate(path) if isinstance(step, int)), len(path))
            old = values.get(path)
            values = {p: v for p, v in values.items() if p[:end] != path[:end] or v.origin.layer is None}
            overridden = (*old.overridden, WrittenValue(old.value, old.origin)) if old else ()
            values[path] = ValueBlame(path, value, self.file.location(self.name, *key), overridden)
        return blame._replace(values=tuple(values.values()))


@frozen(eq=False)
class SavedSettings:
    file: SettingsFile
    reader: Row  # the row that reads or imports it
    sections: tuple[SavedSection, ...]

    @cached_property
    def by_row(self) -> dict[Row, SavedSection]:
        """The sections that take effect."""
        return {section.row: section for section in self.sections if section.row and not section.refusal}


def merged(config: Value, saved: Value) -> Value:
    """Lay saved values over a config. Unlike in a patch, mappings merge key by key."""
    config = {} if config in (None, ABSENT) else config
    if not (isinstance(config, dict) and isinstance(saved, dict)) or is_js(config):
        return saved
    return config | {key: merged(config[key], value) if key in config else value for key, value in saved.items()}


def saved_settings(
    rows: Sequence[Row], home: HomeState, decider: Decider, package: Callable[[str], Package], builtin: BuiltinModels
) -> SavedSettings | None:
    """Read the file, if there is one and a row of this profile reads it."""
    behaviour = home.stack.runtime.behaviour

    def enabled(test: Callable[[Row], bool]) -> Row | None:
        matching = (row for row in reversed(rows) if not row.preset and test(row))
        return next((row for row in matching if switch(row, decider).position != "off"), None)

    reader = enabled(lambda row: row.name == roles.SETTINGS[behaviour.settings_file])
    if not (reader and (file := home.settings(decided_config(reader, decider)))):
        return None

    def section(name: str, values: Value) -> SavedSection:
        if behaviour.settings_file:
            plugins, keys = roles.SAVED_SECTIONS.get(name, ((), None))
            row = enabled(lambda row: row.name in plugins)
            values = {k: v for k, v in values.items() if k in keys} if keys and isinstance(values, dict) else values
        else:
            row = enabled(lambda row: row.id in roles.IMPORTED_INTO.get(name, (name,)))
        if row is None:
            return SavedSection(name, values, file, None, Refusal("no-row"))
        config, schema = decided_config(row, decider), package(row.name or "").plugin.schema
        refusal = _invalid(schema, config, values)
        if not (refusal or behaviour.settings_file):
            refusal = _not_importable(row, schema, config, values, home)
        keeps_flawed = behaviour.settings_file and behaviour.defers_provider_flaws  # else one voids the section
        if not refusal and row.name == roles.MODEL_ROUTER and not keeps_flawed:
            after = defined_providers(merged(config, values))
            changed = {"providers": {key: after[key] for key in defined_providers(values) if key in after}}
            if found := first_flaw(changed, builtin):
                refusal = Refusal("invalid", found[1].message, ("providers", found[0]))
        return SavedSection(name, values, file, row, refusal)

    return SavedSettings(file, reader, tuple(section(name, values) for name, values in file.sections.items()))


def _invalid(schema: Mapping | None, config: Value, values: Value) -> Refusal | None:
    if not isinstance(values, dict):
        return Refusal("invalid", msg("it holds no keys"))
    found = violations(schema, merged(config, values)) if values else []
    return Refusal("invalid", found[0].about(dotted(found[0].path)), found[0].path) if found else None


def _not_importable(row: Row, schema: Mapping | None, config: Value, values: Value, home: HomeState) -> Refusal | None:
    """An import writes to the profile's patch, and only the keys that dsh's UI can change."""
    for path, _ in leaves(values) if schema and values else ():
        steps = (schema_at(schema, path[:end]) or {} for end in range(len(path) + 1))
        if not any(step.get("volatile") for step in steps):
            return Refusal("invalid", msg("{key} is no key that can be saved", key=dotted(path[:1])), path[:1])
    layer = next((each for each in home.stack.layers if each.name == row.origin_of("config").layer), None)
    if layer and layer.kind not in ("bundle", "profile") and not same(merged(config, values), merged(config, {})):
        return Refusal("outranked", msg("the home patch") if layer.kind == "home" else msg("an overlay"))
    return None
