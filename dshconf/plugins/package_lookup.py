"""Find the folder of a package as dsh does: by Node's walk, with the packages that dsh lends to a profile."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from dshconf.base.named_tuple import NamedTuple
from dshconf.fs.folders import resolved
from dshconf.home.drafts import Draft
from dshconf.home.stack import Stack
from dshconf.plugins.manifests import Manifests
from dshconf.plugins.profile_links import is_stand_in, own_bundles, profile_links
from dshconf.plugins.watched_disk import WatchedDisk
from dshconf.runtime.files import File, is_file, real
from dshconf.runtime.installation import PACKAGE
from dshconf.runtime.layout import module_folders
from dshconf.syntax.values import ABSENT, Mapping, value_at


class LocatedPackage(NamedTuple):
    folder: File
    is_lent: bool = False  # it is part of the runtime


class _Surroundings(NamedTuple):
    """The profile in which a folder lies, if any, and the `node_modules` in which Node looks from there."""

    profile: Path | None
    in_profile: list[File]
    all: list[File]


class PackageFinder:
    def __init__(self, stack: Stack, disk: WatchedDisk) -> None:
        self.stack, self.disk, self.manifests = stack, disk, Manifests(disk, stack.texts.published)
        self.profile = resolved(stack.profile.directory)
        self.profiles = resolved(stack.selection.home / "profiles")
        self._known_surroundings: dict[File, _Surroundings] = {}

    def find(self, name: str, start: File) -> LocatedPackage | None:
        """Find a package for a file in `start`, which has no links in its path. NODE_PATH plays no part."""
        if drafted := self.draft_at(start):
            return self._for_draft(name, *drafted)
        return self._for_installed(name, start)

    def _for_installed(self, name: str, start: File) -> LocatedPackage | None:
        top, inner, folders = self._surroundings(start)
        if top is None:
            is_linked = self.stack.runtime.behaviour.lends_to_links and self.is_linked(start)
            for modules in folders:
                if is_linked and self._is_peer(name, modules.parent) and (lent := self.lent(name)):
                    return lent
                if found := self._first(name, [modules]):
                    return found
            return None
        found = self._first(name, inner) or (self._of_drafts(name) if top == self.profile else None)
        return found or self.lent(name) or self._first(name, folders)

    def _surroundings(self, start: File) -> _Surroundings:
        if start not in self._known_surroundings:
            top, folders = self._profile_of(start), list(module_folders(start))
            inner = [modules for modules in folders if top and Path(str(modules)).is_relative_to(top)]
            self._known_surroundings[start] = _Surroundings(top, inner, folders)
        return self._known_surroundings[start]

    def draft_at(self, path: File) -> tuple[Draft, Path] | None:
        """Return the draft with which a file would be installed, and the folder of the file's own package."""
        for draft in self.stack.drafts:
            if isinstance(path, Path) and (package := draft.package_at(path)):
                # The home may lie in the draft's folder, and dsh in its node_modules.
                inner = path.relative_to(package).parts
                is_in_home = path.is_relative_to(self.profiles) and not package.is_relative_to(self.profiles)
                if "node_modules" not in inner and not is_in_home:
                    return draft, package
        return None

    def _for_draft(self, name: str, draft: Draft, package: Path) -> LocatedPackage | None:
        """Of all that lies in a draft's node_modules, only what it depends on is there after an install."""
        if name in draft.needs[package]:
            return LocatedPackage(draft.needs[package][name])
        if name in draft.missing:
            return None
        return LocatedPackage(draft.folder) if name == draft.name else self._for_installed(name, self.profile)

    def _of_drafts(self, name: str) -> LocatedPackage | None:
        folders = (draft.folder if name == draft.name else draft.hoisted.get(name) for draft in self.stack.drafts)
        return next((LocatedPackage(folder) for folder in folders if folder), None)

    def lent(self, name: str) -> LocatedPackage | None:
        """Find one of the declared dependencies of dsh, or else of the profile's bundles, however indirect."""
        runtime = self.stack.runtime
        self.disk.watch(runtime.root / "package.json")
        if folder := self._of_runtime.find(name):
            return LocatedPackage(folder, is_lent=True)
        beside = next(self._walk(name, self.disk.real(runtime.root)), None)
        if beside and (runtime.app or not runtime.knowledge.is_tested):  # these may lend by rules of their own
            return LocatedPackage(beside, is_lent=True)
        bundles: dict[str, File] = {bundle: Path(place) for bundle, place in own_bundles(self.stack).items()}
        folder = _Closure(bundles, self.manifests.optional, self._walk, self.disk.real).find(name)
        return LocatedPackage(folder) if folder else None

    def is_linked(self, folder: File) -> bool:
        """Whether a folder lies in a package that is linked into the profile."""
        if not isinstance(folder, Path):
            return False
        return any(folder.is_relative_to(str(self.disk.real(link))) for link in self.links)

    @cached_property
    def links(self) -> list[Path]:
        return profile_links(self.profile)

    def awaits_install(self, name: str, start: File) -> bool:
        """Whether a package might come with those dependencies of a draft that its folder lacks."""
        drafted = self.draft_at(start)
        return bool(drafted and drafted[0].may_bring(name))

    def is_inside(self, folder: File) -> bool:
        """Whether dsh lends its packages to the files of this folder."""
        return bool(self.draft_at(folder) or self._profile_of(folder))

    def _profile_of(self, folder: File) -> Path | None:
        if not isinstance(folder, Path):
            return None
        if folder.is_relative_to(self.profile):
            return self.profile
        is_below = folder.is_relative_to(self.profiles)
        return self.profiles.joinpath(*folder.relative_to(self.profiles).parts[:1]) if is_below else None

    def _is_peer(self, name: str, folder: File) -> bool:
        has_manifest = self.disk.is_file(folder / "package.json")
        return has_manifest and value_at(self.manifests.optional(folder), "peerDependencies", name) is not ABSENT

    def _first(self, name: str, folders: list[File]) -> LocatedPackage | None:
        """What 0.1.x left in the home to lend packages does not count: the next boot renews or drops it."""
        for modules in folders:
            if self.disk.is_dir(modules) and self.disk.is_dir(folder := modules / name):
                is_proxy = modules.parent == self.profiles and (
                    value_at(self.manifests.optional(folder), "dsh", "moduleFallback") is not ABSENT
                )
                if not is_proxy and not (isinstance(folder, Path) and is_stand_in(folder)):
                    return LocatedPackage(folder)
        return None

    def _walk(self, name: str, start: File) -> Iterator[File]:
        folders = (modules / name for modules in module_folders(start) if self.disk.is_dir(modules))
        return (folder for folder in folders if self.disk.is_file(folder / "package.json"))

    @cached_property
    def _of_runtime(self) -> _Closure:
        """The runtime's manifests are not watched: it is replaced as a whole, with its own."""

        def walk(name: str, start: File) -> Iterator[File]:
            return (modules / name for modules in module_folders(start) if is_file(modules / name / "package.json"))

        texts = self.stack.texts
        roots = {PACKAGE: self.stack.runtime.root}
        return _Closure(roots, lambda folder: texts.optional_manifest(folder / "package.json"), walk, real)


class _Closure:
    """The packages that some packages depend on, nearest first, searched only as far as is needed."""

    def __init__(
        self,
        roots: dict[str, File],
        manifest: Callable[[File], Mapping],
        walk: Callable[[str, File], Iterator[File]],
        resolved: Callable[[File], File],
    ) -> None:
        self.found, self.waiting = dict(roots), deque(roots.values())
        self.manifest, self.walk, self.resolved = manifest, walk, resolved

    def find(self, wanted: str) -> File | None:
        while wanted not in self.found and self.waiting:
            folder = self.resolved(self.waiting.popleft())
            manifest = self.manifest(folder)
            for declared in (manifest.get("dependencies"), manifest.get("peerDependencies")):
                for name in declared if isinstance(declared, dict) else ():
                    if name not in self.found and (dependency := next(self.walk(name, folder), None)):
                        self.found[name] = dependency
                        self.waiting.append(dependency)
        return self.found.get(wanted)
