"""The composed entries as a tree of rows: host rows, groups and presets.

An id does not identify a row, since ids repeat and each preset is a scope of its own. A row is
therefore an object with an address.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import field

from dshconf.base.errors import refusal
from dshconf.base.findings import Location, did_you_mean
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg
from dshconf.base.remedies import Option
from dshconf.composition.apply import Composition
from dshconf.syntax.values import KeyPath, Mapping, Value, as_text, truthy, value_at

GROUP_PLUGINS = ("cordis:group", "@deepseek-ai/cordis-plugin-group")
PRESET_PLUGIN = "@deepseek-ai/dsh-agent-preset"


@frozen(eq=False, slots=True)
class Row:
    data: Mapping
    id: str | None
    name: str | None
    step: str  # tells it from its siblings: the id, with "#2" for a repeat
    preset: str | None
    parent: Row | None
    origin: Location
    composition: Composition
    children: list[Row] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.id or self.name or "(no id)"

    @property
    def address(self) -> str:
        """Such as `preset-standard/delegation/tool-subagent`. Unique, unless an id holds `/` or `#`."""
        if self.parent:
            return f"{self.parent.address}/{self.step}"
        return f"{self.preset}:{self.step}" if self.preset else self.step

    @property
    def slot(self) -> Hashable:
        """Of the rows that share a slot, the loader mounts only the last. Even an id such as "" or 0 is one."""
        written = self.data.get("id")
        return self if written is None else (self.preset, self.parent, as_text(written))

    @property
    def ignores_disabled(self) -> bool:
        """The loader starts every row marked `group`, and leaves `disabled` to the rows in it, if there are any."""
        return truthy(self.data.get("group")) and self.name not in GROUP_PLUGINS

    @property
    def defines_preset(self) -> str | None:
        """The id of the preset whose rows this row holds. One whose config has lost its id goes by the row's."""
        if self.name != PRESET_PLUGIN:
            return None
        given = value_at(self.data, "config", "id")
        return given if isinstance(given, str) and given else self.label.removeprefix("preset-")

    @property
    def is_patched(self) -> bool:
        """Whether a patch has written any of its own keys. If not, they all come from the layer of its `origin`."""
        return id(self.data) in self.composition.replacements

    def ancestors(self) -> Iterator[Row]:
        row = self.parent
        while row:
            yield row
            row = row.parent

    def origin_of(self, *path: str | int) -> Location:
        """Return the line of the key at `path`, or of the nearest key above it."""
        return self.composition.origins.of_path(self.data, *path, default=self.origin)


def children_path(data: Mapping) -> KeyPath | None:
    """Return where a row keeps other rows."""
    if data.get("name") == PRESET_PLUGIN:
        return ("config", "plugins") if isinstance(value_at(data, "config", "plugins"), list) else None
    if isinstance(data.get("config"), list) and (truthy(data.get("group")) or data.get("name") in GROUP_PLUGINS):
        return ("config",)
    return None


def own_data(row: Row) -> Mapping:
    """Return a row's data less its children, which are rows of their own."""
    nested = children_path(row.data)
    if nested is None:
        return row.data
    if len(nested) == 1:
        return {key: value for key, value in row.data.items() if key != "config"}
    return row.data | {"config": {key: value for key, value in row.data["config"].items() if key != nested[1]}}


def is_row_list(value: Value) -> bool:
    """Tell whether a value is a list whose items go by an `id` or a `name`, as rows and models do."""
    return isinstance(value, list) and all(isinstance(item, dict) and item.keys() & {"id", "name"} for item in value)


def steps(entries: Iterable[Value]) -> Iterator[tuple[str, Mapping]]:
    """Return each row of a list with the name that identifies it there."""
    seen: Counter[str] = Counter()
    for data in entries:
        if isinstance(data, dict):
            step = as_text(data["id"]) if truthy(data.get("id")) else f"({as_text(data.get('name', 'no id'))})"
            seen[step] += 1
            yield (step if seen[step] == 1 else f"{step}#{seen[step]}"), data


def build_rows(composition: Composition, preset: str | None = None) -> list[Row]:
    """Return every row, parents first. `preset` is given for the entries of a 0.1.x preset folder."""
    rows: list[Row] = []

    def add(entries: list[Value], parent: Row | None, scope: str | None) -> None:
        for step, data in steps(entries):
            row_id = as_text(data["id"]) if truthy(data.get("id")) else None
            name = data["name"] if isinstance(data.get("name"), str) else None
            row = Row(data, row_id, name, step, scope, parent, composition.origins.of_start(data), composition)
            rows.append(row)
            if parent:
                parent.children.append(row)
            if path := children_path(data):
                add(value_at(data, *path), row, row.defines_preset or scope)

    add(composition.entries, None, preset)
    return rows


def preset_ids(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows if (name := row.preset or row.defines_preset)))


def check_preset(rows: Sequence[Row], preset: str) -> None:
    known = preset_ids(rows)
    if preset not in known:
        hint = msg("leave out {option}", option=Option("preset"))
        if known:
            hint = did_you_mean(preset, known) or msg("the presets are {names}", names=listing(known))
        raise refusal("unknown-preset", msg('this profile has no preset "{preset}"', preset=preset), hint)
