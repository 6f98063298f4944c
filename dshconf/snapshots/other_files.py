"""The files that change the agent beside its patches and plugins: helpers, scripts, skills and instructions."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from dshconf.analysis.audit.third_party_code import is_local
from dshconf.analysis.mounting.model import Mounted
from dshconf.composition.patches import as_path
from dshconf.inspection import Inspection
from dshconf.installation.files import is_packed_name, list_dir
from dshconf.installation.packages.digests import files_digest, folder_files, hidden_files, module_files
from dshconf.installation.packages.script_files import CODE_ENDINGS, script_files
from dshconf.installation.runtime import roles
from dshconf.snapshots.fingerprints import slow_digest
from dshconf.snapshots.load import HOME
from dshconf.snapshots.summary_diff import Component
from dshconf.syntax.values import leaves, value_at


def local_plugin(inspection: Inspection, name: str) -> Path:
    """Return the file of a row whose name is a path or a `file:` URL."""
    return Path(os.path.normpath(inspection.stack.profile.directory / as_path(name)))


def other_files(inspection: Inspection) -> tuple[Component, ...]:
    finder = _Finder(inspection)
    rows = [mounted for mounted in inspection.mount.rows.values() if mounted.state != "off"]
    found = dict(item for mounted in rows for item in finder.of_row(mounted))
    saved = inspection.saved_settings
    found |= dict(finder.of_file(saved.file.path) if saved and saved.file.document is None else ())
    return tuple(Component(name, None, digest, "loaded") for name, digest in sorted(found.items()))


class _Finder:
    """Each method yields names and digests."""

    def __init__(self, inspection: Inspection) -> None:
        self.inspection, self.machine = inspection, inspection.stack.runtime.machine
        self.home = inspection.stack.selection.home
        self._done: set[object] = set()

    def of_row(self, mounted: Mounted) -> Iterator[tuple[str, str]]:
        name, config, folder = mounted.row.name or "", mounted.config, mounted.package.directory
        if is_local(name):
            entry = local_plugin(self.inspection, name)
            covered = {Path(os.path.realpath(file)) for file in module_files(entry, self.machine)}
            yield from self._of_script(entry, covered)
        elif folder and not is_packed_name(folder) and self._is_new(folder) and (files := hidden_files(folder)):
            yield f"hidden files of {self.inspection.mount.owner(mounted.row) or name}", files_digest(folder, files)
        elif name in roles.INCLUDE_PLUGINS and isinstance(path := value_at(config, "path"), str):
            yield from self._of_script(local_plugin(self.inspection, self._real(path)))
        elif name in roles.HOOK_RUNNERS and isinstance(path := value_at(config, "configPath"), str):
            yield from self._of_script(self.machine.cwd / self._real(path))
        elif name in roles.PROGRAM_STARTERS:
            yield from (item for script in self._scripts(mounted) for item in self._of_script(script))
        elif name == roles.INSTRUCTIONS:
            yield from self.of_file(self.home / "AGENTS.md")
        elif name == roles.SKILL_FOLDERS:
            is_own = not self.inspection.mount.inputs.is_shipped(mounted.origin_of("customSkillDirs"))
            custom = [
                path for _, path in leaves(value_at(config, "customSkillDirs")) if is_own and isinstance(path, str)
            ]
            for root in (self.home / "skills", *(self.machine.cwd / self._real(path) for path in custom)):
                yield from self._of_skills(root) if self._is_new(root) else ()

    def of_file(self, file: Path, name: str | None = None) -> Iterator[tuple[str, str]]:
        """A file of settings may hold a secret and little else."""
        if os.path.isfile(file):
            name, digest = name or self._name(file), files_digest(file.parent, [file.name], without=self.home)
            yield name, digest if file.name.endswith((*CODE_ENDINGS, ".md")) else slow_digest(name, digest)

    def _of_script(self, script: Path, covered: set[Path] | None = None) -> Iterator[tuple[str, str]]:
        for file in script_files(script) if self._is_new(script) else ():
            if file not in (covered or ()):
                beside = os.path.relpath(file, os.path.dirname(os.path.realpath(script)))
                yield from self.of_file(file, self._name(file, f"{script.name}: {Path(beside).as_posix()}"))

    def _scripts(self, mounted: Mounted) -> Iterator[Path]:
        """Find the local scripts on a program's command line. Its interpreter and its data are not among them."""
        config = mounted.config
        given = [
            self._real(word)
            for _, word in leaves([value_at(config, key) for key in ("command", "args")])
            if isinstance(word, str)
        ]
        words = [piece.strip("'\"") for word in given for piece in (word, word.partition("=")[2], *word.split())]
        start = self.machine.cwd / (self._real(own) if isinstance(own := value_at(config, "cwd"), str) else "")
        folders = [start, *(start / word for word in given if os.path.isdir(start / word))]
        yield from (folder / word for word in words if word.endswith(CODE_ENDINGS) for folder in folders)
        if given and os.path.dirname(given[0]) and self._name(start / given[0], "") and ".venv" not in given[0]:
            yield start / given[0]

    def _of_skills(self, root: Path) -> Iterator[tuple[str, str]]:
        for entry in (root / each.name for each in list_dir(root) if not each.name.startswith(".")):
            if os.path.isdir(entry):
                yield self._name(entry), files_digest(entry, folder_files(entry))
            elif entry.suffix == ".md":
                yield from self.of_file(entry)

    def _is_new(self, key: object) -> bool:
        is_new = key not in self._done
        self._done.add(key)
        return is_new

    def _real(self, path: str) -> str:
        """Put this machine's folders in the place of those that a snapshot's expressions see."""
        folders = {HOME: self.home, "$PWD": self.machine.cwd, "$HOME": self.machine.user_home}
        for name, folder in folders.items():
            path = path.replace(f"/{name}", folder.as_posix())
        return path.replace("\0", "")

    def _name(self, file: Path, elsewhere: str | None = None) -> str:
        """Name a file as on any machine: from the home, or else from the working directory."""
        for top, prefix in ((self.home, f"{HOME}/"), (self.machine.cwd, "./")):
            for spelling in (top, Path(os.path.realpath(top))):
                if (path := Path(os.path.normpath(file))).is_relative_to(spelling) and spelling.parent != spelling:
                    return prefix + path.relative_to(spelling).as_posix()
        return "/".join(file.parts[-2:]) if elsewhere is None else elsewhere
