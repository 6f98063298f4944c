"""Resolve a row's `name` to a shipped plugin, an installed package or a local file, and read what that declares."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from dshconf.composition.layers import SCOPE
from dshconf.composition.patches import url_path
from dshconf.composition.rows import GROUP_PLUGINS
from dshconf.findings import Location, Related, close_matches, question
from dshconf.hints import Hint, dsh_plugin, joined, phrase
from dshconf.installation.files import File, is_dir, is_file, is_packed_name, join, real
from dshconf.installation.home.stack import Stack
from dshconf.installation.packages.entry_points import entry_file, split_specifier
from dshconf.installation.packages.failed_imports import Fault, unreachable, unresolved
from dshconf.installation.packages.version_gate import conflict
from dshconf.installation.runtime import roles
from dshconf.installation.runtime.catalog import Catalog
from dshconf.installation.runtime.plugin_facts import Plugin
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.javascript import Declarations, scan

_MOST_FILES, _MOST_CHARACTERS = 40, 1 << 20
# copy: a package that dsh ships, loaded from the profile instead.
Kind = Literal["group", "shipped", "copy", "installed", "local", "missing"]


@dataclass(frozen=True)
class Package:
    kind: Kind
    plugin: Plugin
    fault: Fault | None = None
    directory: str | None = None
    hides_tools: bool = False  # only a boot can list its tools
    hides_services: bool = False
    hides_needs: bool = False
    possible_tools: tuple[str, ...] = ()
    words: frozenset[str] | None = frozenset()  # the names in its source; None if that could not all be read
    given_tools: Package | None = None  # what it is in a row that injects `tools` for it

    def may_provide(self, service: str) -> bool:
        return self.hides_services and (self.words is None or service in self.words)


@dataclass(frozen=True, eq=False)
class Packages:
    stack: Stack
    catalog: Catalog
    _found: dict[str, Package] = field(default_factory=dict)

    def find(self, name: str) -> Package:
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def _find(self, name: str) -> Package:
        if name in GROUP_PLUGINS:
            return Package("group", Plugin(name, {}))
        if name in roles.INCLUDE_PLUGINS:
            return _opaque("shipped", Plugin(name, {}))
        if name.startswith(("file:", "./", "../")) or os.path.isabs(name):
            return self._local(name)
        package, subpath = split_specifier(name)
        if (app := self.stack.runtime.app) and package == app.package:
            return _opaque("shipped", Plugin(name, {}))
        own = self.stack.profile.directory / "node_modules" / package
        known = self.catalog.plugin(name)
        if known and "\0" not in name and is_dir(own) and not self._is_stand_in(own):
            return replace(
                self._shipped(known), kind="copy", directory=str(own), fault=self._gate(own), hides_needs=True
            )
        if known:
            return self._shipped(known)
        if self.catalog.is_library(name):
            hint = "if it is a bundle, list it in dsh.profile.bundles instead"
            return _missing(name, f'"{name}" is a library or a bundle, not a plugin', hint)
        folder = own if "\0" not in name and is_dir(own) else self._elsewhere(package)
        return self._installed(name, folder, subpath) if folder else self._absent(name, package)

    def _is_stand_in(self, folder: Path) -> bool:
        """A link to the runtime's own package, such as 0.1.x leaves in a profile."""
        target = str(real(folder))
        return ".dsh-module-fallback" in target or target.startswith(str(self.stack.runtime.root.parent))

    def _shipped(self, plugin: Plugin) -> Package:
        if plugin.import_fails:
            missing = plugin.missing_package
            cause = "" if missing is None else f": it lacks {missing}"
            fault = Fault(
                "missing-plugin", f"cannot be imported in this build of dsh{cause}", "an npm installation has it"
            )
            return Package("shipped", plugin, fault)
        known = plugin.observed or plugin.name in roles.TOOLLESS
        return Package("shipped", plugin, hides_tools=not known)

    def _elsewhere(self, package: str) -> File | None:
        """The runtime's dependencies, then those of the bundles, then Node's own walk."""
        found = (layer.bundle.found for layer in self.stack.layers if layer.bundle and layer.status == "loaded")
        copies = [copy for copy in found if copy and not is_packed_name(copy.directory)]
        for layer in self.stack.layers:
            if layer.name == package and layer.bundle and layer.bundle.found in copies and layer.bundle.found:
                return Path(layer.bundle.found.directory)
        starts = [
            self.stack.runtime.root,
            *(real(Path(copy.directory)) for copy in copies),
            self.stack.profile.directory,
        ]
        return next((folder for start in starts for folder in self.stack.runtime.lookup(package, start)), None)

    def _absent(self, name: str, package: str) -> Package:
        runtime = self.stack.runtime
        names = {known.removeprefix(roles.PREFIX): known for known in self.catalog.names}
        guess = question([names[match] for match in close_matches(name.removeprefix(roles.PREFIX), names)])
        install = phrase("install it with ", dsh_plugin(self.stack.profile.name, "add", package))
        if name.endswith((".js", ".mjs", ".cjs", ".ts")) and not name.startswith("@"):
            return _missing(name, f'"{name}" is taken for a package', "start a local file's name with ./")
        if name.startswith(SCOPE):
            hint = joined(" If not, ", [guess, install])
            return _missing(name, f'"{name}" is neither part of dsh {runtime.version} nor installed', hint)
        return _missing(name, f'"{name}" is not installed', install)

    def _installed(self, name: str, folder: File, subpath: str) -> Package:
        file = folder / "package.json"
        manifest = self.stack.texts.optional_manifest(file)
        entry = entry_file(folder, manifest, subpath)
        if entry is None or not is_file(entry):
            lack = (
                f'does not export "{subpath}"' if entry is None else f"has no entry file: {entry.name} does not exist"
            )
            hint = "build or reinstall the package; a bundle that is only configuration needs no row for itself"
            related = (Related(Location(None, str(file), 1), "its manifest"),)
            return _missing(name, f'"{name}" {lack}', hint, related)
        return self._scanned("installed", name, entry, folder)

    def _local(self, name: str) -> Package:
        path = url_path(name) if name.startswith("file:") else os.path.join(self.stack.profile.directory, name)
        file = Path(os.path.normpath(path))
        if "\0" in path or not is_file(file):
            state = "is a folder, which Node cannot import" if "\0" not in path and is_dir(file) else "does not exist"
            return _missing(name, f"{file} {state}", "name the file, with its extension, relative to the patch file")
        holder = next((folder for folder in Path(str(real(file))).parents if is_file(folder / "package.json")), None)
        return self._scanned("local", name, file, holder)

    def _gate(self, folder: File | None) -> Fault | None:
        runtime, texts = self.stack.runtime, self.stack.texts
        if folder is None or not runtime.behaviour.version_gate:
            return None
        file = folder / "package.json"
        issue = conflict(texts.optional_manifest(file), runtime.version, self.stack.exemptions)
        if issue is None or issue.exempted:
            return None
        related = (Related(Location(None, str(file), texts.json_line(file, *issue.path)), "the range"),)
        hint = "update the package, or exempt it in the profile's compatibility.json"
        return Fault("incompatible-version", f"is stopped by the version gate: {issue.reason}", hint, related)

    def _scanned(self, kind: Kind, name: str, entry: File, folder: File | None) -> Package:
        try:
            self.stack.texts.read(real(entry))
        except UnreadableError as error:
            if not error.is_ours:
                return _missing(name, f"{entry}: {error.cause}", error.hint)
        modules, whole = self._read_modules(real(entry))
        if not modules:
            return replace(
                _opaque(kind, Plugin(name, {})), fault=self._gate(folder), directory=str(folder) if folder else None
            )
        main, *others = modules
        imports = {specifier for module in modules for specifier in (*module.imports, *module.late_imports)}
        foreign = any(not specifier.startswith((".", "node:", SCOPE)) for specifier in imports)
        # A module that only passes another on, as bundlers and shims do, declares nothing by itself.
        inject = main.inject if main.inject or not any(module.inject != () for module in others) else None
        tools_elsewhere = any(module.hides_tools or module.tools for module in others)
        record = {
            "inject": list(inject or ()),
            "provides": [{"name": service} for service in main.provides],
            "tools": [{"name": tool} for tool in main.tools],
        }
        is_front = foreign and "apply" not in self.stack.texts.read(real(entry))
        package = Package(
            kind,
            Plugin(name, record),
            self._gate(folder)
            or unreachable(self.stack, real(entry), main)
            or unresolved(self.stack, real(entry), main, self._elsewhere),
            str(folder) if folder else None,
            hides_tools=not whole
            or is_front
            or main.hides_tools
            or tools_elsewhere
            or (foreign and "tools" in (inject or ()) and not main.tools),
            hides_services=not whole
            or is_front
            or main.hides_services
            or any(m.hides_services or m.provides for m in others),
            hides_needs=inject is None or is_front,
            possible_tools=(
                *main.possible_tools,
                *(tool for module in others for tool in module.tools + module.possible_tools),
            ),
            words=frozenset().union(*(module.words for module in modules))
            if whole and not is_front and not main.hides_services
            else None,
        )
        lacks_tools = "tools" not in inject if inject else not any(module.mentions_inject for module in modules)
        if not main.tools or (main.exports_plugin and not lacks_tools):
            return package
        # As it stands, it seems to fail before it has registered anything.
        return replace(
            package,
            plugin=Plugin(name, record | {"tools": []}),
            hides_tools=True,
            possible_tools=(*main.tools, *package.possible_tools),
            given_tools=package if main.exports_plugin else None,
        )

    def _read_modules(self, entry: File) -> tuple[list[Declarations], bool]:
        """The entry and the files that it imports, and whether those are all of them."""
        modules: list[Declarations] = []
        files, size, whole = [entry], 0, True
        for file in files:
            try:
                source = self.stack.texts.read(file)
            except UnreadableError:
                whole = False
                continue
            size += len(source)
            if len(modules) >= _MOST_FILES or size > _MOST_CHARACTERS:
                return modules, False
            modules.append(module := scan(source))
            whole = whole and "" not in module.late_imports
            relative = (specifier for specifier in (*module.imports, *module.late_imports) if specifier.startswith("."))
            files += [found for specifier in relative if (found := join(file.parent, specifier)) not in files]
        return modules, whole


def _opaque(kind: Kind, plugin: Plugin) -> Package:
    return Package(kind, plugin, hides_tools=True, hides_services=True, hides_needs=kind != "shipped", words=None)


def _missing(name: str, reason: str, hint: Hint, related: tuple[Related, ...] = ()) -> Package:
    return Package("missing", Plugin(name, {}), Fault("missing-plugin", reason, hint, related, is_sentence=True))
