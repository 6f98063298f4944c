"""The files that a row rests on beside its plugin's own: dependencies, programs, and what its config names.

They are listed once, before a boot. Later runs only compare their stamps, which is what keeps recalling cheap.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from dshconf.analysis.mounting.model import Mount, Mounted
from dshconf.composition.rows import children_path
from dshconf.installation.files import Texts, is_packed_name, read_bytes
from dshconf.installation.packages.entry_points import entry_file, package_of
from dshconf.installation.packages.script_files import CODE_ENDINGS, MOST_FILES, imported_file
from dshconf.installation.runtime.runtime import module_folders
from dshconf.memory.fingerprint import local_file, size_and_time
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.values import leaves, value_at

Stamps = dict[str, list[int] | None]  # by path; None for a file that must stay absent
_DEPENDENCIES = ("dependencies", "optionalDependencies", "peerDependencies")
_CODE_ENDINGS = (*CODE_ENDINGS, ".json")
_QUOTED = re.compile(r"""["'`]([\w@./][\w@./ -]{0,200})(?=["'`])""")
_MOST_WORDS = 2000  # of one script


def used_files(mount: Mount) -> dict[str, Stamps]:
    """Stamp the files of each enabled row that has any, by its address."""
    finder, stamp = _Finder(mount), cache(size_and_time)
    found = {row.address: set(finder.of_row(mounted)) for row, mounted in mount.rows.items() if mounted.state != "off"}
    return {address: {path: stamp(path) for path in sorted(paths)} for address, paths in found.items() if paths}


def rows_with_changed_files(stamps: dict[str, Stamps]) -> set[str]:
    stamp = cache(size_and_time)
    return {address for address, files in stamps.items() if any(stamp(path) != then for path, then in files.items())}


@dataclass
class _Finder:
    mount: Mount
    texts: Texts = field(default_factory=Texts)
    scripts: dict[Path, list[str]] = field(default_factory=dict)
    lookups: dict[tuple[Path, str], tuple[list[str], Path | None]] = field(default_factory=dict)

    def of_row(self, mounted: Mounted) -> Iterator[str]:
        folder, file = mounted.package.directory, local_file(self.mount, mounted)
        if file and not self.mount.owner(mounted.row):
            if file not in self.scripts:
                self.scripts[file] = list(self._of_script(file))
            yield from self.scripts[file]
        elif folder and not is_packed_name(folder):
            start = Path(os.path.realpath(folder))
            yield from self._of_packages(start, self._dependencies(start))
        if not (children_path(mounted.row.data) or self.mount.inputs.is_shipped(mounted.row.origin_of("config"))):
            yield from self._named_in_config(mounted)

    def _named_in_config(self, mounted: Mounted) -> Iterator[str]:
        inputs, config = self.mount.inputs, mounted.config
        is_server, own_cwd = bool(mounted.package.plugin.tool_prefix(config)), value_at(config, "cwd")
        cwd = inputs.stack.runtime.machine.cwd / (own_cwd if is_server and isinstance(own_cwd, str) else "")
        words = [value for _, value in leaves(config) if isinstance(value, str) and "\0" not in value]
        if is_server and isinstance(command := value_at(config, "command"), str) and command in words:
            words += filter(None, [shutil.which(command, path=inputs.decider.target.env.get("PATH", os.defpath))])
        for path in filter(os.path.isfile, (os.path.join(cwd, word) for word in words)):
            yield path
            if is_server and (target := os.path.realpath(path)).endswith(_CODE_ENDINGS):
                yield from self._of_script(Path(target))

    def _of_script(self, file: Path) -> Iterator[str]:
        """Follow the files and the packages that a script names, whether it imports them or reads them."""
        pending = [Path(os.path.realpath(file))]
        for script in pending:
            yield str(script)
            for word in _quoted_words(script) if script.suffix != ".json" else ():
                near = Path(os.path.normpath(script.parent / word))
                near = (word.startswith("./") and imported_file(script.parent, word)) or near
                if os.path.isfile(near) and near not in pending and len(pending) < MOST_FILES:
                    pending += [near] if near.name != "package.json" else []
                elif not word.startswith((".", "/")):
                    name = package_of(word)
                    if self._look_up(script.parent, name)[1]:
                        yield from self._of_packages(script.parent, [name])

    def _dependencies(self, folder: Path) -> list[str]:
        manifest = self.texts.optional_manifest(folder / "package.json")
        return [name for key in _DEPENDENCIES if isinstance(names := manifest.get(key), dict) for name in names]

    def _of_packages(self, start: Path, names: Iterable[str]) -> Iterator[str]:
        """Yield the manifest and the entry of these packages and of all that they depend on."""
        pending, seen = [(start, name) for name in names], set()
        for importer, name in pending:
            tried, folder = self._look_up(importer, name)
            yield from tried
            if folder and folder not in seen:
                seen.add(folder)
                entry = entry_file(folder, self.texts.optional_manifest(folder / "package.json"), ".")
                yield from [str(entry)] if entry else []
                pending += [(folder, dependency) for dependency in self._dependencies(folder)]

    def _look_up(self, start: Path, name: str) -> tuple[list[str], Path | None]:
        """Return the manifests that decide where Node finds a package, and its folder if it does."""
        if (start, name) not in self.lookups:
            places = [os.path.join(str(folder), name, "package.json") for folder in module_folders(start)]
            found = next(filter(os.path.isfile, places), None)
            folder = Path(os.path.realpath(os.path.dirname(found))) if found else None
            self.lookups[start, name] = [places[0], found] if found else places, folder
        return self.lookups[start, name]


def _quoted_words(script: Path) -> list[str]:
    if script.suffix not in _CODE_ENDINGS:
        return []
    try:
        return list(dict.fromkeys(_QUOTED.findall(decode(read_bytes(script)))))[:_MOST_WORDS]
    except UnreadableError:
        return []
