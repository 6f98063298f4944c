"""Where the walk starts for each kind of row."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from dshconf.composition.patches import as_path, is_path
from dshconf.fs.folders import resolved
from dshconf.home.stack import Stack
from dshconf.plugins.entry_points import package_of
from dshconf.plugins.package_lookup import PackageFinder
from dshconf.plugins.reach.commands import Launch
from dshconf.plugins.reach.model import Reach
from dshconf.plugins.reach.walk import Walk
from dshconf.plugins.watched_disk import WatchedDisk
from dshconf.runtime import roles
from dshconf.runtime.files import read_text
from dshconf.syntax import libyaml
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.json_text import read_json
from dshconf.syntax.values import Value, as_text, expansion_fault, is_js, leaves, value_at

_PROJECT_VARIABLE = re.compile(r"\$\{?CLAUDE_PROJECT_DIR\}?")


class Walker:
    """Walks the rows of one profile. It takes the disk not to change while it lives."""

    def __init__(self, stack: Stack) -> None:
        self.stack, self._finder = stack, PackageFinder(stack, WatchedDisk())

    def row(self, name: str, config: Value, imports: Iterable[str] = ()) -> Reach:
        """Walk from a row's name and config. `imports` are the packages that its plugin is known to import."""
        walk = Walk(self._finder)
        self._add_row(walk, name, config, self.stack.profile.directory, set())
        if not is_path(name) and (folder := walk.installed(package_of(name), self._finder.profile)):
            for imported in imports:  # a package can import a neighbour that it does not declare
                if found := walk.installed(package_of(imported), resolved(folder)):
                    walk.package(found, package_of(imported))
        return walk.finish()

    def script(self, file: Path) -> Reach:
        """Walk from a file that Node loads."""
        walk = Walk(self._finder)
        walk.load(file, is_node=True)
        return walk.finish()

    def command(self, words: Sequence[str]) -> Reach:
        """Walk from a program that a row has dsh start in the place of its own choice."""
        walk = Walk(self._finder)
        Launch(walk, self.stack.runtime.machine.cwd, {}).run(words)
        return walk.finish()

    def package(self, folder: Path, name: str | None = None) -> Reach:
        """Walk from a package that no row need name, such as a bundle."""
        walk = Walk(self._finder)
        walk.package(folder, name)
        return walk.finish()

    def _add_row(self, walk: Walk, name: str, config: Value, base: Path, lists: set[Path]) -> None:
        cwd = self.stack.runtime.machine.cwd
        if "\0" in name:
            return
        if is_path(name):
            walk.load(Path(os.path.normpath(base / as_path(name))), is_node=True)
        elif name in roles.INCLUDE_PLUGINS:
            if path := _text(walk, config, "path"):
                self._add_list(walk, Path(os.path.normpath(base / as_path(path))), lists)
        elif name in roles.HOOK_RUNNERS:
            if path := _text(walk, config, "configPath"):
                self._add_hooks(walk, cwd / path)
        elif name in roles.PROGRAM_STARTERS:
            self._add_program(walk, config)
        if not is_path(name) and (folder := walk.installed(package_of(name), self._finder.profile)):
            walk.package(folder, package_of(name))
            walk.linked_entry(name, folder)

    def _add_list(self, walk: Walk, file: Path, lists: set[Path]) -> None:
        walk.load(file)
        if (real := resolved(file)) not in lists:
            lists.add(real)
            for row in _rows_in(_data(walk, file)):
                self._add_row(walk, row["name"], row.get("config"), file.parent, lists)

    def _add_hooks(self, walk: Walk, file: Path) -> None:
        walk.load(file)
        cwd = self.stack.runtime.machine.cwd
        for path, line in leaves(_data(walk, file)):
            if path[-1:] == ("command",) and isinstance(line, str):
                Launch(walk, cwd, {}).run_line(_PROJECT_VARIABLE.sub(".", line).replace("\0", ""))

    def _add_program(self, walk: Walk, config: Value) -> None:
        if value_at(config, "transport") == "streamable-http":
            return
        words = [_text(walk, config, "command")]
        for _, word in leaves(value_at(config, "args")):
            if is_js(word):
                walk.cannot_see("expression", "args")
            elif isinstance(word, str | int | float):
                words.append(as_text(word).replace("\0", ""))
        env = {name: _text(walk, config, "env", name) for name in ("PATH", "PYTHONPATH", "NODE_OPTIONS")}
        launch = Launch(walk, self.stack.runtime.machine.cwd / _text(walk, config, "cwd"), env)
        launch.run(words)
        if not words[0]:
            launch.mention_arguments(words)


def _text(walk: Walk, config: Value, *path: str) -> str:
    """Return a setting, or "" if it is no text."""
    value = value_at(config, *path)
    if is_js(config) or is_js(value):
        walk.cannot_see("expression", "config" if is_js(config) else ".".join(path))
    return value.replace("\0", "") if isinstance(value, str) else ""


def _data(walk: Walk, file: Path) -> Value:
    """Read a file of YAML or JSON."""
    try:
        text = read_text(file)
        if file.suffix == ".json":
            return read_json(text.removeprefix("\ufeff"), file.name)
        document = libyaml.read(text)
    except UnreadableError:
        if os.path.isfile(file):
            walk.cannot_see("unparsed", file.name)
        return None
    if document.aliased and expansion_fault(document.value):
        walk.cannot_see("unparsed", file.name)
        return None
    return document.value


def _rows_in(value: Value) -> Iterator[dict[str, Value]]:
    """Yield the rows of a list, and those of its groups and presets."""
    for row in value if isinstance(value, list) else ():
        if isinstance(row, dict) and row.get("disabled") is not True:
            if isinstance(row.get("name"), str):
                yield row
            yield from _rows_in(row.get("config"))
            yield from _rows_in(value_at(row, "config", "plugins"))
