"""Read one plugin from the disk: find its entry file, follow its imports, and see what it declares."""

from __future__ import annotations

import os
from itertools import islice
from pathlib import Path

from dshconf.base.messages import joined, msg
from dshconf.home.stack import Stack
from dshconf.plugins.declarations import PluginReader
from dshconf.plugins.entry_points import InvalidMapError, exported_file, split_specifier
from dshconf.plugins.failed_imports import import_defects
from dshconf.plugins.javascript.parsers import Parsers
from dshconf.plugins.manifests import BadManifestError
from dshconf.plugins.module_graph import ModuleGraph, Script
from dshconf.plugins.package_lookup import LocatedPackage, PackageFinder
from dshconf.plugins.profile_links import own_bundles
from dshconf.plugins.resolution import REINSTALL, Resolver, Target
from dshconf.plugins.source_facts import IT, Defect, SourceFacts
from dshconf.plugins.watched_disk import WatchedDisk
from dshconf.runtime.files import File
from dshconf.syntax.document import UnreadableError

_MOST_DEFECTS = 6


class SourceReader:
    def __init__(self, stack: Stack, disk: WatchedDisk) -> None:
        self.stack, self.disk = stack, disk
        self.finder = PackageFinder(stack, disk)
        self.parsers = Parsers()
        self._scripts: dict[Target, Script] = {}

    def read(self, name: str) -> SourceFacts:
        folder: File | None = None
        try:
            if os.path.isabs(name):
                target = Target(self.disk.real(Path(name)))
                folder = self.finder.manifests.scope_of(target.file.parent)
                if name.endswith(".js"):
                    self.finder.manifests.of(folder)
            elif found := self._package(split_specifier(name)[0]):
                folder = found.folder
                if isinstance(entry := self._entry(name, found), Defect):
                    return SourceFacts(str(folder), None, [entry])
                target = entry
            else:
                return SourceFacts()
        except BadManifestError as bad:
            reason = msg("{plugin} has a package.json that Node cannot read: {cause}", plugin=IT, cause=bad.error.cause)
            defect = Defect("unreadable-manifest", reason, bad.error.hint, str(bad.file), bad.error.line or 1)
            return SourceFacts(str(folder), str(bad.file), [defect] if bad.is_refused else [])
        return self._read_from(target)._replace(folder=str(folder) if folder else None)

    def entry_file(self, name: str) -> Path | None:
        """Find the file on the disk that an installed package's name leads to, without reading it."""
        try:
            found = self._package(split_specifier(name)[0])
            entry = self._entry(name, found) if found else None
        except BadManifestError:
            return None
        return entry.file if isinstance(entry, Target) and isinstance(entry.file, Path) else None

    def _package(self, name: str) -> LocatedPackage | None:
        """A bundle that is tried from a folder counts as installed."""
        listed = own_bundles(self.stack).get(name)
        if listed and any(draft.name == name for draft in self.stack.drafts):
            return LocatedPackage(Path(listed))
        own = self.stack.profile.directory / "node_modules" / name
        found = self.finder.find(name, self.finder.profile)
        return LocatedPackage(own) if found and found.folder == self.finder.profile / "node_modules" / name else found

    def _entry(self, name: str, found: LocatedPackage) -> Target | Defect:
        folder, subpath = found.folder, split_specifier(name)[1]
        try:
            file = exported_file(folder, self.finder.manifests.of(folder), subpath, exists=self.disk.is_file)
            if file and self.disk.is_file(file):
                return Target(self.disk.real(file), found.is_lent)
            reason = msg('"{name}" does not export "{subpath}"', name=name, subpath=subpath)
            if file:
                inner = str(file).removeprefix(str(folder))[1:]
                reason = msg('"{name}" has no entry file: {file} does not exist', name=name, file=inner)
        except InvalidMapError as error:
            reason = msg('"{name}" has an "exports" that Node refuses: {cause}', name=name, cause=error.reason)
        hint = joined([REINSTALL, msg("a bundle that is only configuration needs no row for itself")], "; ")
        return Defect("missing-plugin", reason, hint, str(folder / "package.json"), names_itself=True)

    def _read_from(self, target: Target) -> SourceFacts:
        graph = ModuleGraph(Resolver(self.finder), self._scripts, self.parsers.module_of)
        entry = graph.load(target)
        if entry.source is None and entry.declared != "not code":
            try:
                self.disk.read(target.file)
            except UnreadableError as error:
                reason = joined([str(target.file), error.cause], ": ")
                defect = Defect("missing-plugin", reason, error.hint, names_itself=True)
                return SourceFacts(None, str(target.file)) if error.rule.is_limit else SourceFacts(None, None, [defect])
        defects = list(islice(import_defects(graph, entry), _MOST_DEFECTS))
        plugin = PluginReader(graph, entry)
        declared = plugin.declarations()
        for script in graph.scripts.values():
            script.forget_trees()
        return SourceFacts(None, str(target.file), defects or list(plugin.defects()), declared)
