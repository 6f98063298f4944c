"""Follow imports from file to file, and dependencies from package to package."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path

from dshconf.base.named_tuple import NamedTuple
from dshconf.fs.cache import Cache
from dshconf.fs.folders import resolved
from dshconf.plugins.entry_points import package_of
from dshconf.plugins.package_lookup import LocatedPackage, PackageFinder
from dshconf.plugins.profile_links import own_bundles
from dshconf.plugins.reach import javascript, python
from dshconf.plugins.reach.model import Cause, Dependency, Reach, Unseen
from dshconf.plugins.reach.named_paths import code_named_in, imported_file
from dshconf.plugins.reach.python import SearchPath
from dshconf.plugins.resolution import Resolver, Target, UnresolvedError
from dshconf.plugins.script_cache import cached_answer
from dshconf.runtime.files import read_bytes
from dshconf.runtime.layout import module_folders
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.limits import REACHED_FILES
from dshconf.syntax.values import value_at

_JAVASCRIPT, _TYPESCRIPT = (".js", ".mjs", ".cjs", ".jsx"), (".ts", ".mts", ".cts", ".tsx")
_PACKAGE_NAME = re.compile(r"(?:@[\w.~-]+/)?\w[\w.~-]{0,213}")
_KINDS_OF_DEPENDENCY = ("dependencies", "optionalDependencies", "peerDependencies")


class _Step(NamedTuple):
    file: Path
    start: Path
    search: SearchPath | None = None  # for Python
    is_node: bool = False  # Node runs it, whatever its name


class Walk:
    """The walk for one row. Give it the places to start from, then call `finish`."""

    def __init__(self, finder: PackageFinder) -> None:
        self.finder, self.stack, self._resolver = finder, finder.stack, Resolver(finder)
        self._loaded: dict[Path, Path] = {}
        self._mentioned: dict[Path, Path] = {}
        self._manifests: dict[Path, Path] = {}
        self._links: dict[Path, None] = {}
        self._packages: dict[tuple[Path, str], Dependency] = {}
        self._unseen: dict[Unseen, None] = {}
        self._waiting: deque[_Step] = deque()
        self._mentions: deque[_Step] = deque()
        self._guesses: deque[Callable[[], None]] = deque()
        self._guessed: set[Path] = set()
        self._linked: list[Path] = []
        self.is_sure = True  # False once all that is loaded has been found

    def load(
        self, file: Path, start: Path | None = None, search: SearchPath | None = None, *, is_node: bool = False
    ) -> None:
        """Add a file that is run or read, if it exists. With a `search` path it is Python."""
        if "\0" in str(file):
            return
        start, real = start or file, resolved(file)
        if self.is_sure and real != file:
            self._links.update(dict.fromkeys(filter(os.path.islink, (file, *file.parents))))
        if real in self._loaded or real in self._mentioned or _is_absent(real):
            return
        if len(self._loaded) + len(self._mentioned) >= REACHED_FILES:
            self._unseen[Unseen("too many", start.name)] = None
        elif folder := _installed_folder(real):
            self.package(folder)
            self._mentioned[real] = start  # the package stands for it, so it is not parsed
            for named in code_named_in(real):
                self._mentions.append(_Step(named, start))
        else:
            (self._loaded if self.is_sure else self._mentioned)[real] = start
            self._waiting.append(_Step(real, start, search, is_node))

    def guess(self, script: Path, follow: Callable[[], None]) -> None:
        """Follow a script by a rough reading, once and last of all, so that what it adds is only mentioned."""
        if (real := resolved(script)) not in self._guessed:
            self._guessed.add(real)
            self._guesses.append(follow)

    def mention(self, file: Path, start: Path | None = None) -> None:
        """Add a file that is only named."""
        self._mentions.append(_Step(file, start or file))

    def cannot_see(self, cause: Cause, subject: str = "") -> None:
        if self.is_sure:
            self._unseen[Unseen(cause, subject)] = None

    def package(self, folder: Path, name: str | None = None) -> None:
        """Add a Node package, and those that it declares."""
        waiting = [(folder, name, True)]
        for place, alias, is_portable in waiting:
            real = resolved(place)
            if (real, "") in self._packages:
                continue
            manifest = self.finder.manifests.optional(real)
            is_portable = is_portable and not any(key in manifest for key in ("os", "cpu", "libc"))
            version = manifest["version"] if isinstance(manifest.get("version"), str) else None
            label = alias or manifest.get("name") or real.name
            self._packages[real, ""] = Dependency(label, version, real, None, is_portable)
            for kind in _KINDS_OF_DEPENDENCY:
                declared = value_at(manifest, kind)
                for needed in declared if isinstance(declared, dict) else ():
                    if found := self.installed(needed, real):
                        waiting.append((found, needed, is_portable))

    def linked_entry(self, specifier: str, folder: Path) -> None:
        """Follow a row's package from its entry if it is linked in, since it can then import files beside it."""
        real = resolved(folder)
        if "node_modules" in real.parts:
            return
        with contextlib.suppress(UnresolvedError):
            target = self._resolver.resolve(specifier, Target(self.finder.profile / "package.json"))
            if target and isinstance(target.file, Path):
                self._linked.append(real)
                self.load(target.file)

    def installed(self, name: str, folder: Path) -> Path | None:
        """Find a package from a real folder. None if it is missing, or part of dsh."""
        if not _PACKAGE_NAME.fullmatch(name):
            return None
        disk = self.finder.disk
        if not any(disk.is_dir(modules) and disk.is_dir(modules / name) for modules in module_folders(folder)):
            return self._of_bundles(name) if self.finder.is_inside(folder) else None
        return _own_folder(self.finder.find(name, folder))

    def _of_bundles(self, name: str) -> Path | None:
        """Find a dependency of the profile's bundles, which dsh lends too. Ruling out dsh's own packages is slow."""
        runtime = self.stack.runtime
        key = [name, runtime.version, str(runtime.root), own_bundles(self.stack)]
        cache = Cache(runtime.machine, "lent-packages-1")
        folder = self.finder.disk.cached(cache, key, lambda: str(_own_folder(self.finder.lent(name)) or ""))
        return Path(folder) if folder else None

    def node_import(self, specifier: str, importer: Path, start: Path | None = None) -> None:
        """Add what a file, given by its real path, imports or requires."""
        if "\0" in specifier or specifier.startswith("node:"):
            return
        if specifier.startswith((".", "/")):
            is_typed = importer.suffix in _TYPESCRIPT
            if file := imported_file(importer.parent, specifier, is_typed=is_typed):
                self.load(file, start, is_node=not file.suffix)
                return
        elif not specifier.startswith(("#", "file:")) and (
            folder := self.installed(package_of(specifier), importer.parent)
        ):
            self.package(folder, package_of(specifier))
            return
        try:
            target = self._resolver.resolve(specifier, Target(importer))
        except UnresolvedError:
            if specifier.startswith(("npm:", "jsr:", "http:", "https:")):
                self.cannot_see("fetched", importer.name)
            return
        if target and not target.is_lent and isinstance(target.file, Path):
            self.load(target.file, start)

    def python_import(self, name: str, search: SearchPath, start: Path | None = None) -> bool:
        """Add a module by its absolute name, and return whether it was found."""
        is_namespace = False
        site = search.site
        for root in (*search.roots, *(site.roots if site else ())):
            files = python.module_files(root, name)
            if site and root == site.folder and (owners := site.owners(name)):
                for owner in owners:
                    self.python_package(owner, site)
                if files:
                    return True
            for file in files or ():
                self.load(file, start, search)
            if files:
                return True
            is_namespace |= files is not None
        return is_namespace

    def python_package(self, name: str, site: python.Site) -> None:
        if (site.folder, name) not in self._packages:
            self._packages.update(((site.folder, package.name), package) for package in site.packages(name))

    def finish(self) -> Reach:
        self._follow_waiting()
        self.is_sure = False
        while self._mentions or self._guesses:
            if self._mentions:
                step = self._mentions.popleft()
                self.load(step.file, step.start)
            else:
                self._guesses.popleft()()
            self._follow_waiting()
        packages = tuple(self._packages.values())
        loaded, manifests, mentioned = map(self._outside_packages, (self._loaded, self._manifests, self._mentioned))
        return Reach(loaded, manifests, mentioned, tuple(self._links), packages, tuple(self._unseen))

    def _outside_packages(self, files: dict[Path, Path]) -> dict[Path, Path]:
        return {file: start for file, start in files.items() if not any(map(file.is_relative_to, self._linked))}

    def _follow_waiting(self) -> None:
        while self._waiting:
            step = self._waiting.popleft()
            file = step.file
            if not os.access(file, os.R_OK):
                self.cannot_see("unreadable", file.name)
                continue
            if file.suffix in (".node", ".wasm") or file.name == "package.json":
                continue
            interpreter = shebang(file) if not file.suffix else b""
            if step.is_node or file.suffix in (*_JAVASCRIPT, *_TYPESCRIPT) or b"node" in interpreter:
                self._follow_javascript(step)
            elif file.suffix in (".py", ".pyw") or b"python" in interpreter or (step.search and not file.suffix):
                self._follow_python(step)
            for named in code_named_in(file):
                self.mention(named, step.start)

    def _follow_javascript(self, step: _Step) -> None:
        file = step.file
        if self.is_sure and (scope := self.finder.manifests.scope_of(file.parent)):
            self._manifests.setdefault(resolved(f"{scope}/package.json"), step.start)
        imports = javascript.imports_of(self.stack, file)
        if imports is None or (not imports["understood"] and file.suffix not in _TYPESCRIPT):
            self.cannot_see("unparsed", file.name)
        if imports is None:
            return
        for specifier in dict.fromkeys((*imports["always"], *imports["recovered"], *imports["late"])):
            if specifier:
                self.node_import(specifier, file, step.start)
            else:
                self.cannot_see("computed", file.name)

    def _follow_python(self, step: _Step) -> None:
        file, search = step.file, step.search or SearchPath((step.file.parent,))
        imports = cached_answer(self.stack, file, "python imports", python.imports_in)
        if imports is None:
            self.cannot_see("unparsed", file.name)
            return
        for module, *names in imports:
            name = module.lstrip(".")
            members = [f"{name}.{member}".lstrip(".") for member in names if member != "*"]
            if not module:
                self.cannot_see("computed", file.name)
            elif name != module:
                package = Path(os.path.normpath(file.joinpath(*[".."] * (len(module) - len(name)))))
                for relative in filter(None, (name, *members)):
                    for found in python.module_files(package, relative) or ():
                        self.load(found, step.start, search)
            elif self.python_import(name, search, step.start):
                for member in members:
                    self.python_import(member, search, step.start)
            elif not search.is_locked and (top := name.partition(".")[0]) not in sys.stdlib_module_names:
                self.cannot_see("not found", top)


def _own_folder(found: LocatedPackage | None) -> Path | None:
    if found and not found.is_lent and isinstance(found.folder, Path):
        return found.folder
    return None


def _is_absent(file: Path) -> bool:
    """A file in a folder that cannot be entered may well exist."""
    try:
        file.stat()
    except OSError as error:
        return not isinstance(error, PermissionError)
    return not os.path.isfile(file)


def _installed_folder(file: Path) -> Path | None:
    """Return the folder of the Node package that a file lies in."""
    for folder in file.parents:
        above = folder.parent.parent if folder.parent.name.startswith("@") else folder.parent
        if above.name == "node_modules" and not folder.name.startswith("."):
            return folder
    return None


def shebang(file: Path) -> bytes:
    """Return a file's first line if it names an interpreter."""
    try:
        line = read_bytes(file)[:200].partition(b"\n")[0]
    except UnreadableError:
        return b""
    return line if line.startswith(b"#!") else b""
