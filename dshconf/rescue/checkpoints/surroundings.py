"""What shapes the agent, and is compared but never restored: packages, scripts, data, skills and variables."""

from __future__ import annotations

import os
from collections import defaultdict
from pathlib import Path

from dshconf.composition.layers import SCOPE
from dshconf.composition.rows import Row
from dshconf.fs.folders import resolved
from dshconf.fs.machine import Machine
from dshconf.home.environment import read_env_file
from dshconf.home.profiles import DEPENDENCY_SECTIONS
from dshconf.inspection import Inspection
from dshconf.plugins.entry_points import split_specifier
from dshconf.plugins.reach.digests import (
    dependency_digest,
    files_digest,
    folder_files,
    joined_digest,
    shallow_digest,
    text_digest,
)
from dshconf.plugins.reach.model import Dependency, Reach
from dshconf.plugins.reach.named_paths import code_named_in
from dshconf.plugins.reach.rows import Walker
from dshconf.rescue.checkpoints.data_files import read_by_row, read_by_script
from dshconf.rescue.checkpoints.state import MANIFEST, PackageVersion, PathNames, State, fixed_files
from dshconf.runtime import roles
from dshconf.runtime.files import Texts, list_dir
from dshconf.syntax.values import Value, is_js, leaves, value_at

_PATH_KEYS = ("path", "configPath", "command", "args", "cwd", "customSkillDirs")
_LARGEST_HASHED_EACH_TIME = 256 << 10
UNREADABLE = "unreadable"  # in the place of a digest


class Surroundings:
    """Records them in a state. With `like`, also all that this earlier state names, in the way that it did."""

    def __init__(self, inspection: Inspection, state: State, like: State | None = None) -> None:
        self._inspection, self._state, self._like = inspection, state, like or State(state.runtime)
        self._stack, self._machine = inspection.stack, inspection.stack.runtime.machine
        self._names, self._walker = PathNames(self._stack.selection.home), Walker(inspection.stack)
        self._is_new = like is None
        self._reached: dict[Row, Reach] = {}

    def reach(self, row: Row) -> Reach:
        if row not in self._reached:
            self._reached[row] = self._walker.row(row.name or "", self._config(row))
        return self._reached[row]

    def record(self) -> None:
        folders = self._package_folders()
        for name, folder in folders.items():
            self._add_package(name, folder)
        if self._like.format == 1:
            return
        reaches = [self._walker.package(folder, name) for name, folder in folders.items()]
        for row in self._inspection.rows:
            if row.name and (row.name in roles.CODE_RUNNERS or SCOPE not in row.name):
                reaches.append(self.reach(row))
        if self._is_new:  # in a comparison, a guess would pass for a change
            reaches += self._named_by_broken_patches()
        self._add_dependencies(reaches, {resolved(folder) for folder in folders.values()})
        for reach in reaches:
            for file in (*reach.loaded, *reach.manifests, *reach.mentioned):
                self._watch(file)
        self._add_data(reaches)
        self._add_agent_files()
        home = self._names.real_home
        for name in (*self._state.omitted, *self._like.watched):
            if name in self._like.watched or os.path.isfile(home / name):
                self._watch(home / name)
        for name in (".env", self._names.of(self._machine.cwd / ".env"), *self._like.variables):
            if env_file := read_env_file((home / name).parent, frozenset(), Texts()):
                self._state.variables[name] = {
                    variable: text_digest(ascii((name, variable, assignment.value)))
                    for variable, assignment in sorted(env_file.assignments.items())
                }

    def _named_by_broken_patches(self) -> list[Reach]:
        reaches = []
        for layer in self._stack.layers:
            if layer.is_users and layer.status == "broken":
                for patch in layer.files:
                    reaches += [self._walker.row(str(file), None) for file in code_named_in(Path(patch))]
        return reaches

    def _add_data(self, reaches: list[Reach]) -> None:
        files: list[Path] = []
        for script in {file for reach in reaches for file in reach.loaded}:
            files += read_by_script(self._stack, script)
        own = {layer.name for layer in self._stack.layers if layer.is_users}
        for row in self._inspection.composed_rows:
            if row.origin_of("config").layer in own:
                files += read_by_row(self._stack, row.data.get("config"))
        compared_already = {resolved(file) for file in fixed_files(self._stack.selection)}
        for file in sorted(set(files) - compared_already):
            self._watch(file)

    def _config(self, row: Row) -> Value:
        """Return a row's config. Its expressions are decided only if one gives a path, since that takes a process."""
        config = row.data.get("config")
        if row.name in (*roles.CODE_RUNNERS, roles.SKILL_FOLDERS):
            paths = [value_at(config, key) for key in _PATH_KEYS]
            if is_js(config) or any(is_js(leaf) for _, leaf in leaves(paths)):
                from dshconf.mount.config_schemas import decided_config

                return decided_config(row, self._inspection.decider)
        return config

    def _package_folders(self) -> dict[str, Path]:
        """Find the profile's dependencies, its bundles and its rows' packages."""
        profile = self._stack.profile
        names = set(self._like.packages)
        for section in DEPENDENCY_SECTIONS:
            if isinstance(wanted := profile.manifest.get(section), dict):
                names.update(wanted)
        for row in self._inspection.composed_rows:
            if row.name and SCOPE not in row.name:
                names.add(split_specifier(row.name)[0])
        folders = {name: profile.directory / "node_modules" / name for name in names if name[:1] not in "./"}
        for layer in self._stack.layers:
            if layer.bundle and layer.bundle.found and layer.bundle.found.anchor == "profile":
                folders[layer.name] = Path(layer.bundle.found.directory)
        return {name: folder for name, folder in sorted(folders.items()) if os.path.isfile(folder / MANIFEST)}

    def _add_package(self, name: str, folder: Path) -> None:
        version = self._stack.texts.optional_manifest(folder / MANIFEST).get("version")
        if self._like.format == 1:
            digest = shallow_digest(folder)
        else:
            digest = dependency_digest(Dependency(name, None, resolved(folder)), self._machine)
        self._state.packages[name] = PackageVersion(version if isinstance(version, str) else None, digest)

    def _add_dependencies(self, reaches: list[Reach], direct: set[Path]) -> None:
        """Record those that pnpm keeps in the profile by name, and any other by its path."""
        profile = os.path.realpath(self._stack.profile.directory)
        packages = {(package.folder, package.name): package for reach in reaches for package in reach.packages}
        by_name = defaultdict(list)
        for package in packages.values():
            if package.folder in direct:
                continue
            digest = dependency_digest(package, self._machine)
            if package.files is not None:
                self._state.watched[self._names.of(package.folder / package.name)] = digest
            elif package.folder.is_relative_to(profile):
                by_name[package.name].append(digest)
            else:
                self._state.watched[self._names.of(package.folder)] = digest
        for name, digests in by_name.items():
            self._state.dependencies[name] = joined_digest(sorted(digests))

    def _add_agent_files(self) -> None:
        """Watch the instructions, and each skill."""
        home, project, machine = self._names.real_home, self._inspection.home.project, self._machine
        for folder in (home, project, machine.cwd):
            self._watch(folder / "AGENTS.md")
        agents_home = self._stack.selection.inherited.get("DSH_AGENTS_HOME", "").strip() or "~/.agents"
        tops = (home, machine.expand(agents_home), project / ".dsh", project / ".agents")
        roots = [top / "skills" for top in tops]
        shipped = {layer.name for layer in self._stack.layers if layer.is_shipped}
        for row in self._inspection.composed_rows:
            if row.name == roles.SKILL_FOLDERS and row.origin_of("config").layer not in shipped:
                custom = leaves(value_at(self._config(row), "customSkillDirs"))
                roots += [machine.absolute(path) for _, path in custom if isinstance(path, str)]
        for root in dict.fromkeys(roots):
            for entry in list_dir(root):
                if not entry.name.startswith("."):
                    self._watch(root / entry.name)

    def _watch(self, path: Path) -> None:
        name = self._names.of(path)
        if name in self._state.files or name in self._state.watched:
            return
        if digest := _digest(path, self._machine):
            self._state.watched[name] = digest


def _digest(path: Path, machine: Machine) -> str | None:
    """Hash a file or a folder. None if there is neither."""
    if os.path.exists(path) and not os.access(path, os.R_OK):
        return UNREADABLE
    if os.path.isdir(path):
        return dependency_digest(Dependency("", None, path, tuple(folder_files(path))), machine)
    if not os.path.isfile(path):
        return None
    if os.path.getsize(path) <= _LARGEST_HASHED_EACH_TIME:
        return files_digest(path.parent, [path.name])
    return dependency_digest(Dependency(path.name, None, path.parent, (path.name,)), machine)


def surroundings_today(today: Inspection, then: State) -> State:
    """Return a state that holds only today's surroundings, to compare with those of an earlier one."""
    now = State(today.stack.runtime.version)
    Surroundings(today, now, like=then).record()
    return now
