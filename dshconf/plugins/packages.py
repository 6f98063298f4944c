"""Resolve a row's `name` to a shipped plugin, an installed package or a local file, and read what that declares."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from dshconf.base import rules
from dshconf.base.findings import close_matches, if_not, question
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, msg
from dshconf.base.remedies import MIGRATE
from dshconf.composition.layers import SCOPE
from dshconf.composition.patches import is_path, url_path
from dshconf.composition.rows import GROUP_PLUGINS
from dshconf.home.profiles import COMPANION
from dshconf.home.stack import Stack
from dshconf.plugins.entry_points import package_of
from dshconf.plugins.faults import PluginFault, Unversioned, gate_fault, install_hint, source_fault, version_lack
from dshconf.plugins.source_cache import Sources
from dshconf.plugins.source_facts import IT, Events, SourceFacts
from dshconf.runtime import roles
from dshconf.runtime.catalog import Catalog
from dshconf.runtime.files import is_dir, is_file, is_packed_name, real
from dshconf.runtime.older_versions import dropped_hint
from dshconf.runtime.plugin_facts import Plugin
from dshconf.runtime.shipped_data import data_dir

# copy: a package that dsh ships, loaded from the profile instead.
Kind = Literal["group", "shipped", "copy", "installed", "local", "missing"]
_NO_EVENTS = Events()


@frozen
class Package:
    kind: Kind
    plugin: Plugin
    fault: PluginFault | None = None
    directory: str | None = None
    entry: str | None = None  # the file that Node loads first, if its source was read
    hides_tools: bool = False  # only a boot can list its tools
    hides_services: bool = False
    hides_needs: bool = False
    possible_tools: tuple[str, ...] = ()
    possible_services: frozenset[str] | None = frozenset()  # those that it hides; None for any
    imports: tuple[str, ...] = ()  # the packages that its own files import
    listed_words: Sequence[str] | None = ()  # the names in its source; None if that could not all be read
    extends: tuple[str, ...] = ()  # what its source may add to dsh's registries, such as a "search provider"
    guards_tools: bool = False  # its source refuses tool calls or hides tools
    events: Events = _NO_EVENTS
    unversioned: Unversioned | None = None
    is_ours: bool = False  # it is dshconf's companion, to the byte, which gives up on any error
    given_tools: Package | None = None  # what it is in a row that injects `tools` for it

    @cached_property
    def words(self) -> frozenset[str] | None:
        return None if self.listed_words is None else frozenset(self.listed_words)

    @property
    def source_fault(self) -> PluginFault | None:
        """The fault that it has even if the version gate lets it pass."""
        if self.fault and self.fault.rule is rules.INCOMPATIBLE_VERSION:
            return self.fault.doom
        return self.fault

    def may_provide(self, service: str) -> bool:
        return self.hides_services and (self.possible_services is None or service in self.possible_services)


@frozen(eq=False)
class Packages:
    stack: Stack
    catalog: Catalog
    _found: dict[str, Package] = field(default_factory=dict)

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self.stack)

    @cached_property
    def _modules(self) -> Path:
        return self.stack.profile.directory / "node_modules"

    @cached_property
    def _has_scope(self) -> bool:
        """Whether the profile has any package of dsh's scope."""
        return is_dir(self._modules / SCOPE)

    def find(self, name: str) -> Package:
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    @contextmanager
    def expecting(self, names: Iterable[str]) -> Iterator[None]:
        """Say which names will be looked up, in order, so that third-party plugins can be read side by side."""
        unread = (name for name in dict.fromkeys(names) if name not in self._found and "\0" not in name)
        expected = [name for name in unread if not (is_path(name) or name.startswith((SCOPE, "cordis:")))]
        with self._sources.expecting(expected):
            if expected:
                self.find(expected[0])  # if that starts workers, they parse while dsh's own rows are judged
            yield

    def _find(self, name: str) -> Package:
        if name in GROUP_PLUGINS:
            return Package("group", Plugin(name, {}))
        if name in roles.INCLUDE_PLUGINS:
            return _opaque(name)
        if is_path(name):
            return self._local(name)
        package = package_of(name)
        if (app := self.stack.runtime.app) and package == app.package:
            return _opaque(name)
        known = self.catalog.plugin(name)
        if self.catalog.approximate and "\0" not in name:  # the runtime may have dropped a package, or added one
            if not self.stack.runtime.own_package(package):
                known = None
            elif not known and package.startswith(SCOPE) and not is_dir(self._modules / package):
                return _opaque(name)
        if known and "\0" not in name and self._has_scope and self._is_copy(own := self._modules / package):
            fault = self._fault_of_copy(name, own)
            return replace(self._shipped(known), kind="copy", directory=str(own), fault=fault, hides_needs=True)
        if known:
            return self._shipped(known)
        if self.catalog.is_library(name):
            hint = msg("if it is a bundle, list it in dsh.profile.bundles instead")
            if heir := roles.RENAMED_PLUGINS.get(name):
                hint = msg("the plugin is now {name}; `{command}` renames it", name=heir, command=MIGRATE)
            return _missing(name, msg('"{name}" is a library or a bundle, not a plugin', name=name), hint)
        if any(package in draft.missing for draft in self.stack.drafts):
            return replace(_opaque(name), kind="installed", hides_needs=True)
        facts = self._sources.of(name) if "\0" not in name else SourceFacts()
        return self._scanned("installed", name, facts) if facts.folder else self._absent(name, package)

    def _fault_of_copy(self, name: str, folder: Path) -> PluginFault | None:
        fault = gate_fault(self.stack, folder)
        if fault is None and (facts := self._sources.of(name)).entry and facts.defects:
            fault = source_fault(self.stack, facts.defects, package_of(name), ())
        return fault._replace(copy=package_of(name)) if fault else None

    def _is_copy(self, folder: Path) -> bool:
        return is_dir(folder) and not self._is_stand_in(folder) and not self.stack.selection.pending.is_moved(folder)

    def _is_stand_in(self, folder: Path) -> bool:
        """A link to the runtime's own package, such as 0.1.x leaves in a profile."""
        target = str(real(folder))
        return ".dsh-module-fallback" in target or target.startswith(str(self.stack.runtime.root.parent))

    def _shipped(self, plugin: Plugin) -> Package:
        if plugin.import_fails:
            reason = msg("{plugin} cannot be imported in this build of dsh", plugin=IT)
            if lack := plugin.missing_package:
                reason = msg("{plugin} cannot be imported in this build of dsh: it lacks {name}", plugin=IT, name=lack)
            return Package("shipped", plugin, PluginFault("missing-plugin", reason, msg("an npm installation has it")))
        known = plugin.observed or plugin.name in roles.TOOLLESS
        return Package("shipped", plugin, hides_tools=not known)

    def _absent(self, name: str, package: str) -> Package:
        runtime, hint = self.stack.runtime, install_hint(self.stack, package)
        if name.endswith((".js", ".mjs", ".cjs", ".ts")) and not name.startswith("@"):
            reason, hint = msg('"{name}" is taken for a package', name=name), msg("start a local file's name with ./")
        elif "\0" not in name and (elsewhere := next(runtime.lookup(package), None)):
            folder = str(elsewhere.parent)
            reason = msg('"{name}" is installed only in {folder}, where dsh loads no plugin', name=name, folder=folder)
        elif dropped := dropped_hint(runtime, name):
            reason = msg('"{name}" is no longer part of dsh {version}', name=name, version=runtime.version)
            hint = dropped
        elif name.startswith(SCOPE):
            names = {known.removeprefix(roles.PREFIX): known for known in self.catalog.names}
            guess = question([names[match] for match in close_matches(name.removeprefix(roles.PREFIX), names)])
            reason = msg('"{name}" is neither part of dsh {version} nor installed', name=name, version=runtime.version)
            hint = if_not(guess, hint)
        else:
            reason = msg('"{name}" is not installed', name=name)
        return _missing(name, reason, hint)

    def _local(self, name: str) -> Package:
        path = url_path(name) if name.startswith("file:") else os.path.join(self.stack.profile.directory, name)
        file = Path(os.path.normpath(path))
        for folder, source in self.stack.selection.arriving.items():
            if file.is_relative_to(folder) and is_file(original := source / file.relative_to(folder)):
                facts = self._sources.of(str(original))
                defects = [defect for defect in facts.defects if defect.rule is not rules.UNREACHABLE_IMPORT]
                return self._scanned("local", name, facts._replace(defects=defects), file)
        if "\0" in path or not is_file(file):
            reason = msg("{file} does not exist", file=str(file))
            if "\0" not in path and is_dir(file):
                reason = msg("{file} is a folder, which Node cannot import", file=str(file))
            return _missing(name, reason, msg("name the file, with its extension, relative to the patch file"))
        return self._scanned("local", name, self._sources.of(str(file)), file)

    def _scanned(self, kind: Kind, name: str, facts: SourceFacts, file: Path | None = None) -> Package:
        declared, folder = facts.declared, facts.folder
        fault = None
        if facts.defects:
            owner = package_of(name) if kind == "installed" else None
            fault = source_fault(self.stack, facts.defects, owner, declared.inject or ())
        on_disk = Path(folder) if folder and not is_packed_name(folder) else None
        if on_disk and (gate := gate_fault(self.stack, on_disk, fault)):
            fault = gate
        if facts.entry is None:
            return Package("missing", Plugin(name, {}), fault, folder if kind == "installed" else None)
        tools = [{"name": tool, "needs": ["tools"] * (tool in declared.late_tools)} for tool in declared.tools]
        record = {
            "inject": list(declared.inject or ()),
            "provides": [{"name": service} for service in declared.provides],
            "tools": tools,
        }
        services = declared.possible_services
        package = Package(
            kind,
            Plugin(name, record),
            fault,
            folder,
            entry=facts.entry,
            hides_tools=declared.hides_tools,
            hides_services=services is None or bool(services),
            hides_needs=declared.inject is None,
            possible_tools=tuple(declared.possible_tools),
            possible_services=None if services is None else frozenset(services),
            unversioned=version_lack(self.stack, on_disk, file),
            extends=tuple(declared.extends),
            guards_tools=declared.guards_tools,
            events=Events(*declared.events),
            imports=tuple(declared.packages),
            is_ours=name == COMPANION and on_disk is not None and _is_todays_companion(on_disk),
            listed_words=declared.words,
        )
        is_mendable = fault and fault.rule is rules.MISSING_INJECT
        return replace(package, given_tools=replace(package, fault=None)) if is_mendable else package


def _is_todays_companion(folder: Path) -> bool:
    try:
        ours = (data_dir("bundles") / "companion").iterdir()
        return all(file.read_bytes() == (folder / file.name).read_bytes() for file in ours)
    except OSError:
        return False


def _opaque(name: str) -> Package:
    """Describe a plugin of dsh or of its app that the catalog does not know."""
    plugin = Plugin(name, {})
    return Package("shipped", plugin, hides_tools=True, hides_services=True, possible_services=None, listed_words=None)


def _missing(name: str, reason: Message, hint: Message) -> Package:
    return Package("missing", Plugin(name, {}), PluginFault("missing-plugin", reason, hint, names_itself=True))
