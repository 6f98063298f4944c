"""The context of a check: everything that a rule may look at."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import field
from functools import cached_property
from pathlib import Path

from dshconf.base.findings import Finding, Location, Severity
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.apply import Composition
from dshconf.composition.layers import SCOPE, Layer
from dshconf.composition.rows import Row, children_path
from dshconf.explain.skips import label_of
from dshconf.explain.unloaded_bundles import with_waiver
from dshconf.home.stack import Stack
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount, Mounted, MountInputs
from dshconf.plugins.installed_packages import InstalledPackage
from dshconf.syntax.document import split_lines
from dshconf.syntax.values import KeyPath, Mapping, Value, children, dotted, is_mapping, value_at

# Takes a package's folder and some of its files, and gives those that would be published. It may refuse.
Packer = Callable[[Path, list[str]], set[str]]


class Entry(NamedTuple):
    """A patch or a row, as a file that is not the runtime's own wrote it."""

    data: Mapping
    is_patch: bool
    layer: Layer
    place: Location
    lines: dict[int, dict[str | int, int]]

    @property
    def label(self) -> str:
        return label_of(self.data)

    def named(self, path: KeyPath) -> Message:
        return msg('{key} of "{row}"', key=dotted(path), row=self.label)

    def finding(self, rule: str, severity: Severity, message: Message, hint: Message, *key: str | int) -> Finding:
        """Make a finding about one of its keys."""
        return Finding(rule, severity, message, hint, self.at(*key), row=self.label, key=key)

    def at(self, *path: str | int) -> Location:
        value, line = self.data, self.place.line
        for key in path:
            line, value = self.lines.get(id(value), {}).get(key, line), value_at(value, key)
        return self.place.at(line)

    def values(self) -> Iterator[tuple[KeyPath, Value]]:
        """Yield every value at every depth, less the rows that it holds, which are entries of their own."""
        pending: list[tuple[KeyPath, Value]] = [((key,), value) for key, value in reversed(self.data.items())]
        rows = {id(row) for row in held_rows(self.data)}
        while pending:
            path, value = pending.pop()
            if id(value) not in rows:
                yield path, value
                pending += reversed([((*path, key), item) for key, item in children(value)])


def held_rows(data: Mapping) -> list[Mapping]:
    """List the rows that a patch or row holds.

    A patch does not say whether its target is a group or a preset, so a list of named mappings is taken for rows.
    """
    path = children_path(data)
    lists = [data.get("insert"), value_at(data, *path)] if path else [data.get("insert")]
    for guess in (data.get("config"), value_at(data, "config", "plugins")) if "name" not in data and not path else ():
        if isinstance(guess, list) and all(isinstance(row, dict) and {"id", "name"} <= row.keys() for row in guess):
            lists.append(guess)
    return [row for rows in lists if isinstance(rows, list) for row in rows if is_mapping(row)]


@frozen(eq=False)
class CheckContext:
    inspection: Inspection
    mount: Mount  # worked out, or observed
    pack: Packer | None = None  # without it, nothing is said of what would be published
    _lines: dict[str | None, list[str]] = field(default_factory=dict)

    @property
    def composition(self) -> Composition:
        return self.inspection.composition

    @property
    def installed(self) -> list[InstalledPackage]:
        return self.inspection.installed

    @property
    def unpublished(self) -> list[Layer]:
        """List the bundles that are not published yet."""
        return [layer for layer in self.bundles if layer.bundle and layer.bundle.is_unpublished]

    @property
    def inputs(self) -> MountInputs:
        return self.mount.inputs

    @property
    def stack(self) -> Stack:
        return self.inputs.stack

    @cached_property
    def bundles(self) -> list[Layer]:
        return [layer for layer in self.stack.layers if layer.bundle]

    @property
    def skips_dsh_bundle(self) -> bool:
        """Tell whether a listed bundle in dsh's own scope is not loaded, as with a misspelt name."""
        return any(layer.status != "loaded" and layer.name.startswith(SCOPE) for layer in self.bundles)

    @cached_property
    def load_problems(self) -> list[Finding]:
        """List the findings that loading the files has made already, each under its rule's id."""
        warnings = [with_waiver(warning, self.inputs) for warning in self.inspection.warnings]
        return [*self.inspection.boot_errors, *warnings]

    def manifest_key(self, folder: Path, *key: str | int) -> Location:
        """Return the place of a key in the package.json of a folder."""
        file = folder / "package.json"
        return Location(None, str(file), self.stack.texts.json_line(file, *key))

    @cached_property
    def entries(self) -> list[Entry]:
        found: list[Entry] = []
        seen: set[int] = set()
        for layer in self.stack.layers:
            for source in () if layer.is_shipped or layer.status == "skipped" else layer.sources:
                lines = source.document.lines
                pending = [(patch, True) for patch in reversed(source.document.value)] if source.file else []
                while pending:
                    data, is_patch = pending.pop()
                    if id(data) not in seen:
                        seen.add(id(data))
                        place = Location(layer.name, source.file, min(lines.get(id(data), {}).values(), default=1))
                        found.append(Entry(data, is_patch, layer, place, lines))
                        pending += [(row, False) for row in reversed(held_rows(data))]
        return found

    @cached_property
    def values(self) -> list[tuple[Entry, KeyPath, Value]]:
        return [(entry, path, value) for entry in self.entries for path, value in entry.values()]

    @cached_property
    def row_of(self) -> dict[int, Row]:
        """Map the id() of each row's data, which is how the trace names it, to the row."""
        return {id(row.data): row for row in self.mount.rows}

    @cached_property
    def configured(self) -> list[Mounted]:
        """List the rows that are not off, and whose config is not the runtime's own."""
        rows = (m for m in self.mount.rows.values() if m.state != "off" and (m.saved or "config" in m.row.data))
        return [m for m in rows if m.saved or not self.inputs.is_shipped(m.row.origin_of("config"))]

    def line(self, place: Location) -> str:
        if place.file not in self._lines:
            self._lines[place.file] = split_lines(self.stack.texts.seen.get(place.file or "", ""))
        lines = self._lines[place.file]
        return lines[place.line - 1] if place.line and place.line <= len(lines) else ""
