"""What changes the agent beside its patches and plugins: helpers, scripts, dependencies, skills and instructions."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Container
from pathlib import Path

from dshconf.base.findings import Finding, notice
from dshconf.base.messages import listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.patches import as_path
from dshconf.composition.rows import children_path
from dshconf.fs.folders import resolved
from dshconf.home.skills import SKILL_FILE
from dshconf.inspection import Inspection
from dshconf.mount.config_schemas import held_at
from dshconf.mount.expressions.paths import with_paths
from dshconf.mount.row_names import row_label
from dshconf.mount.state import Mounted
from dshconf.plugins.reach import digests
from dshconf.plugins.reach.model import Dependency, Reach, Unseen
from dshconf.plugins.reach.named_paths import CODE_ENDINGS
from dshconf.plugins.reach.rows import Walker
from dshconf.review.audit.third_party_code import PROGRAM_KEY, is_local
from dshconf.review.snapshots.fingerprints import slow_digest
from dshconf.review.snapshots.load import HOME
from dshconf.review.snapshots.summary_diff import FOLLOWED, OF_MACHINE, Component
from dshconf.runtime import roles
from dshconf.runtime.files import is_packed_name, list_dir
from dshconf.syntax.values import Value, dotted, is_js, is_mapping, leaves, value_at

# The names of some entries start with these. Snapshots store and compare them, so they are never translated.
HIDDEN_PREFIX, MANIFEST_PREFIX = "hidden files of ", "type and imports in "
_PATH_KEYS = (
    *("command", "args", "cwd", "transport", "path", "configPath"),
    *("customSkillDirs", "bundledSkillDir", "dshHome", "agentsHome"),
)
_PORTABLE_ENDINGS = (*CODE_ENDINGS, ".jsx", ".tsx", ".json", ".yml", ".yaml", ".toml", ".lock", ".md")


class OtherFiles(NamedTuple):
    files: tuple[Component, ...]
    dependencies: tuple[Component, ...]
    unseen: dict[str, list[Unseen]]  # by the label of a row

    @property
    def notices(self) -> list[Finding]:
        notices = []
        for label, places in self.unseen.items():
            causes = listing((place.message for place in places), limit=4)
            message = msg('a change to what row "{id}" loads can go unnoticed: {causes}', id=label, causes=causes)
            hint = msg("pin the version of what is fetched, or give the code's path in the row")
            notices.append(notice("not-hashed", message, hint))
        return notices


def local_plugin(inspection: Inspection, name: str) -> Path:
    """Return the file of a row whose name is a path or a `file:` URL."""
    return Path(os.path.normpath(inspection.stack.profile.directory / as_path(name)))


def free_name(name: str, taken: Container[str]) -> str:
    """Return the name, with a number if it is taken."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}#{number}"
    return free


def other_files(inspection: Inspection) -> OtherFiles:
    finder = _Finder(inspection)
    for mounted in inspection.mount.rows.values():
        if mounted.state != "off":
            finder.add_row(mounted)
    saved = inspection.saved_settings
    if saved and saved.file.document is None:
        finder.add_file(saved.file.path)
    return OtherFiles(finder.files(), finder.dependencies(), finder.unseen)


class _Finder:
    def __init__(self, inspection: Inspection) -> None:
        self.inspection, self.machine = inspection, inspection.stack.runtime.machine
        self.home = inspection.stack.selection.home
        self.unseen: dict[str, list[Unseen]] = {}
        self._walker = Walker(inspection.stack)
        self._files: dict[tuple[str, str], Component] = {}  # by name and real path
        self._packages: dict[tuple[Path, str], Dependency] = {}
        # The folders that have a digest as a bundle, or as the package of a row.
        self._hashed = {
            os.path.realpath(layer.bundle.found.directory)
            for layer in inspection.stack.layers
            if layer.bundle and layer.bundle.found
        }
        self._done: set[object] = set()

    def files(self) -> tuple[Component, ...]:
        """Of several files with one name, the last has it and the others get a number."""
        named: dict[str, Component] = {}
        for part in reversed(self._files.values()):
            name = free_name(part.name, named)
            named[name] = part if name == part.name else part._replace(name=name, status=FOLLOWED)
        return tuple(named[name] for name in sorted(named))

    def dependencies(self) -> tuple[Component, ...]:
        """Several copies of a package make one entry."""
        by_name: dict[str, list[Dependency]] = defaultdict(list)
        for package in self._packages.values():
            if package.files is not None:
                by_name[f"{package.name} (Python)"].append(package)
            elif str(package.folder) not in self._hashed:
                by_name[package.name].append(package)
        parts = []
        for name, copies in sorted(by_name.items()):
            version = ", ".join(sorted({copy.version for copy in copies if copy.version}))
            digest = digests.joined_digest({digests.dependency_digest(copy, self.machine) for copy in copies})
            status = "loaded" if any(copy.is_portable for copy in copies) else OF_MACHINE
            parts.append(Component(name, version or None, digest, status))
        return tuple(parts)

    def add_row(self, mounted: Mounted) -> None:
        name, package = mounted.row.name or "", mounted.package
        if name == roles.INSTRUCTIONS:
            self.add_file(self.home / "AGENTS.md")
            if isinstance(other := held_at(self._config(mounted), "dshHome"), str):
                self.add_file(self._folder(other) / "AGENTS.md", status=FOLLOWED)
        elif name == roles.SKILL_FOLDERS:
            self._add_skill_row(mounted)
        if name in roles.CODE_RUNNERS:
            self._add_reach(mounted, self._walker.row(name, self._config(mounted)))
        elif mounted.is_foreign and self._is_new(name):
            self._add_reach(mounted, self._walker.row(name, None, package.imports))
        elif package.kind == "shipped":
            self._add_chosen_programs(mounted)
        folder = package.directory
        if folder and not is_local(name) and not is_packed_name(folder) and self._is_new(Path(folder)):
            if package.kind != "missing":
                self._hashed.add(os.path.realpath(folder))
            if hidden := digests.hidden_files(folder):
                label = HIDDEN_PREFIX + (self.inspection.mount.owner(mounted.row) or name)
                self._files[label, folder] = Component(label, None, digests.files_digest(folder, hidden))

    def add_file(self, file: Path, name: str | None = None, status: str = "loaded") -> None:
        name = name or self._name(file)
        if os.path.isfile(file) and (key := (name, os.path.realpath(file))) not in self._files:
            digest = digests.files_digest(file.parent, [file.name], without=self.home)
            if not file.name.endswith((*CODE_ENDINGS, ".md")):  # a file of settings may hold a secret and little else
                digest = slow_digest(name, digest)
            self._files[key] = Component(name, None, digest, status)

    def _add_reach(self, mounted: Mounted, reach: Reach) -> None:
        name, covered = mounted.row.name or "", set()
        if is_local(name):  # these have a digest together, under `code`
            own = digests.module_files(local_plugin(self.inspection, name), self.machine)
            covered = {resolved(file) for file in own}
        for file, script in {**reach.loaded, **reach.mentioned}.items():
            if file not in covered:
                is_portable = self._name(file, "") or file.name.endswith(_PORTABLE_ENDINGS)
                self.add_file(file, self._name_from(script, file), FOLLOWED if is_portable else OF_MACHINE)
        for file, script in reach.manifests.items():
            self._add_manifest(file, script)
        tops = [resolved(top) for top in (self.home, self.machine.cwd)]
        for package in reach.packages:
            if any(top.is_relative_to(package.folder) for top in tops):  # its digest would cover the snapshot
                self._cannot_see(mounted, Unseen("project", package.name))
                continue
            self._packages[package.folder, package.name] = package
            if package.files is None:
                self._check_readable(mounted, package.folder)
        for place in reach.unseen:
            self._cannot_see(mounted, place)

    def _add_chosen_programs(self, mounted: Mounted) -> None:
        """Follow a program that takes the place of dsh's own choice, such as the sandbox's runner."""
        row = mounted.row
        if children_path(row.data) or self.inspection.mount.inputs.is_shipped(row.origin_of("config")):
            return
        commands: dict[str, list[str]] = defaultdict(list)
        for path, word in leaves(mounted.config):
            key = dotted(tuple(step for step in path if isinstance(step, str)))
            if PROGRAM_KEY.search(key) and is_js(word):
                self._cannot_see(mounted, Unseen("expression", key))
            elif PROGRAM_KEY.search(key) and isinstance(word, str):
                commands[key].append(self._real(word))
        for words in commands.values():
            self._add_reach(mounted, self._walker.command(words))

    def _add_manifest(self, file: Path, script: Path) -> None:
        """Only what bears on loading counts: dsh and pnpm rewrite the rest of a profile's package.json."""
        manifest = self.inspection.stack.texts.optional_manifest(file)
        if fields := {key: manifest[key] for key in ("type", "imports") if key in manifest}:
            name = MANIFEST_PREFIX + self._name_from(script, file)
            status = FOLLOWED if self._name(file, "") else OF_MACHINE
            self._files[name, str(file)] = Component(name, None, digests.text_digest(json.dumps(fields)), status)

    def _add_skill_row(self, mounted: Mounted) -> None:
        self._add_skills(mounted, self.home / "skills", "loaded")
        if not self.inspection.mount.inputs.is_shipped(mounted.origin_of("customSkillDirs")):
            for _, path in leaves(value_at(mounted.config, "customSkillDirs")):
                if isinstance(path, str):
                    self._add_skills(mounted, self.machine.cwd / self._real(path), "loaded")
        config, env = self._config(mounted), self.inspection.decider.target.env
        for key, variable, below in (
            ("customSkillDirs", "", ""),
            ("bundledSkillDir", "DSH_BUNDLED_SKILL_DIR", ""),
            ("dshHome", "", "skills"),
            ("agentsHome", "DSH_AGENTS_HOME", "skills"),
        ):
            for _, path in leaves([held_at(config, key), env.get(variable)]):
                if is_js(path):
                    self._cannot_see(mounted, Unseen("expression", key))
                elif isinstance(path, str) and path:
                    self._add_skills(mounted, self._folder(path) / below, FOLLOWED)

    def _add_skills(self, mounted: Mounted, root: Path, status: str) -> None:
        if not self._is_new(("skills", os.path.normpath(root))):
            return
        self._check_readable(mounted, root)
        for entry in (root / each.name for each in list_dir(root)):
            is_hidden = entry.name.startswith(".")
            if is_hidden and (entry.name == ".system" or not os.path.isfile(entry / SKILL_FILE)):
                continue
            if os.path.isdir(entry):
                name, digest = self._name(entry), digests.files_digest(entry, digests.folder_files(entry))
                part = Component(name, None, digest, FOLLOWED if is_hidden else status)
                self._files.setdefault((name, os.path.realpath(entry)), part)
            elif entry.suffix == ".md":
                self.add_file(entry, status=status)

    def _config(self, mounted: Mounted) -> Value:
        """Return the settings of a row that name paths, as far as the user or a bundle wrote them."""
        row, is_shipped = mounted.row, self.inspection.mount.inputs.is_shipped
        written: Value = row.data.get("config")
        if is_shipped(row.origin_of("config")):
            written = {}
        if is_mapping(written):
            env = value_at(written, "env")
            written = {key: written[key] for key in _PATH_KEYS if key in written}
            written["env"] = {name: held_at(env, name) for name in ("PATH", "PYTHONPATH", "NODE_OPTIONS")}
            if is_js(env):
                written["env"] = env
        base = Path(self.inspection.decider.target.profile_dir)
        if row.origin.file and any(folder.layer.name == row.origin.layer for folder in self.inspection.preset_folders):
            base = Path(row.origin.file).parent
        config = with_paths(written, self.inspection.decider, base)
        if mounted.saved and is_mapping(config):
            config = config | dict(mounted.saved.values)
        return self._with_real_folders(config)

    def _with_real_folders(self, value: Value) -> Value:
        if isinstance(value, list):
            return [self._with_real_folders(item) for item in value]
        if is_mapping(value):
            return {key: self._with_real_folders(item) for key, item in value.items()}
        return self._real(value) if isinstance(value, str) else value

    def _check_readable(self, mounted: Mounted, folder: Path) -> None:
        if self._is_new(("readable", folder)) and (file := digests.first_unreadable(folder)):
            self._cannot_see(mounted, Unseen("unreadable", file.name))

    def _cannot_see(self, mounted: Mounted, place: Unseen) -> None:
        places = self.unseen.setdefault(row_label(mounted.row), [])
        if place not in places:
            places.append(place)

    def _is_new(self, key: object) -> bool:
        is_new = key not in self._done
        self._done.add(key)
        return is_new

    def _folder(self, path: str) -> Path:
        return self.machine.expand(self._real(path))

    def _real(self, path: str) -> str:
        """Put this machine's folders in the place of those that a snapshot's expressions see."""
        folders = {HOME: self.home, "$PWD": self.machine.cwd, "$HOME": self.machine.user_home}
        for name, folder in folders.items():
            path = path.replace(f"/{name}", folder.as_posix()).replace(f"\\{name}", folder.as_posix())
        return path.replace("\0", "")

    def _name_from(self, script: Path, file: Path) -> str:
        """Name a file that lies elsewhere by its way from a script."""
        try:
            beside = Path(os.path.relpath(file, os.path.dirname(os.path.realpath(script)))).as_posix()
        except ValueError:  # it is on another drive
            beside = file.name
        return self._name(file, f"{script.name}: {beside}")

    def _name(self, file: Path, elsewhere: str | None = None) -> str:
        """Name a file as on any machine: from the home, or else from the working directory."""
        for top, prefix in ((self.home, f"{HOME}/"), (self.machine.cwd, "./")):
            for spelling in (top, resolved(top)):
                if (path := Path(os.path.normpath(file))).is_relative_to(spelling) and spelling.parent != spelling:
                    return prefix + path.relative_to(spelling).as_posix()
        return "/".join(file.parts[-2:]) if elsewhere is None else elsewhere
