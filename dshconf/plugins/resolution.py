"""Find the file that an import in a plugin leads to, as Node does inside dsh, or say why it leads nowhere."""

from __future__ import annotations

from pathlib import Path

from dshconf.base.messages import EMPTY, Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.layers import SCOPE
from dshconf.composition.patches import url_path
from dshconf.plugins.entry_points import (
    IMPORT,
    MAIN_ENDINGS,
    REQUIRE,
    InvalidMapError,
    exported_file,
    has_exports,
    imported_target,
    split_specifier,
    url_join,
)
from dshconf.plugins.manifests import BadManifestError
from dshconf.plugins.package_lookup import LocatedPackage, PackageFinder
from dshconf.plugins.source_facts import IT
from dshconf.runtime.files import File, join
from dshconf.runtime.layout import module_folders
from dshconf.syntax.values import Mapping

# The modules of Node 24 that need no `node:` before them.
_BUILT_IN = frozenset(
    """assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns domain
    events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl stream
    string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib""".split()  # noqa: SIM905
)
REINSTALL = msg("build or reinstall the package")


class Target(NamedTuple):
    file: File  # without links in its path
    is_lent: bool = False  # it is part of the runtime


class UnresolvedError(Exception):
    """`reason` is that of a `Defect`. Without a `hint`, the cure is another release of the plugin."""

    def __init__(self, reason: Message, hint: Message = EMPTY, rule: str = "missing-plugin", absent: str = "") -> None:
        self.reason, self.hint, self.rule = reason, hint, rule
        self.absent = absent  # the package to install


class Resolver:
    def __init__(self, finder: PackageFinder) -> None:
        self.finder, self.disk, self.manifests = finder, finder.disk, finder.manifests
        self.runtime = finder.stack.runtime
        self._dsh = f"dsh {self.runtime.version}"

    def resolve(self, specifier: str, importer: Target, *, by_require: bool = False) -> Target | None:
        """Return None for a built-in module, and where only a boot can tell. Raises UnresolvedError."""
        try:
            return self._resolve(specifier, specifier, importer.file.parent, importer.is_lent, by_require)
        except BadManifestError as bad:
            if not bad.is_refused:
                return None
            reason = msg(
                '{plugin} imports "{name}", but Node cannot read {file}: {cause}',
                plugin=IT,
                name=specifier,
                file=str(bad.file),
                cause=bad.error.cause,
            )
            raise UnresolvedError(reason, REINSTALL) from None
        except InvalidMapError as error:
            reason = msg(
                '{plugin} imports "{name}", but its package.json is invalid: {cause}',
                plugin=IT,
                name=specifier,
                cause=error.reason,
            )
            raise UnresolvedError(reason) from None

    def _resolve(self, written: str, specifier: str, folder: File, is_lent: bool, by_require: bool) -> Target | None:
        """`written` is the import as the source has it, which for a `#name` stands for another `specifier`."""
        name, subpath = split_specifier(specifier)
        if name in (".", ".."):
            file = (join if by_require else url_join)(folder, specifier)
            self._check_is_packed(written, file, folder)
            return self._file(written, file, is_lent, by_require)
        if specifier.startswith("file:///") and not by_require:
            return self._file(written, Path(url_path(specifier)), is_lent, by_require)
        if specifier.startswith(("bun:", "npm:", "jsr:", "http:", "https:")):
            reason = msg('{plugin} imports "{name}", which Node cannot load', plugin=IT, name=written)
            raise UnresolvedError(reason, msg("import an installed package instead"))
        if ":" in name or not name or name in _BUILT_IN or name.startswith("_"):
            return None
        scope = self.manifests.scope_of(folder)
        own, conditions = self.manifests.of(scope), REQUIRE if by_require else IMPORT
        if specifier.startswith("#"):
            target = imported_target(own, specifier, conditions)
            if target is None or scope is None:
                reason = msg(
                    '{plugin} imports "{name}", which is not among the "imports" of its package.json',
                    plugin=IT,
                    name=written,
                )
                raise UnresolvedError(reason)
            return None if target.startswith("#") else self._resolve(written, target, scope, is_lent, by_require)
        is_own = scope and has_exports(own) and own.get("name") == name
        found = LocatedPackage(scope, is_lent) if scope and is_own else self.finder.find(name, folder)
        if found is None:
            # `require` also searches NODE_PATH and the global folders, and takes a lone file for a package.
            if self.finder.awaits_install(name, folder) or (by_require and self._may_require(name, folder)):
                return None
            raise self._absent(written, name, folder)
        manifest = self.manifests.of(found.folder)
        entry = exported_file(found.folder, manifest, subpath, conditions, self.disk.is_file)
        if entry is None or (found.is_lent and not is_lent and self._is_withheld(manifest, subpath)):
            owner = self._dsh if found.is_lent else msg("the installed version")
            reason = msg(
                '{plugin} imports "{name}", which {owner} does not export', plugin=IT, name=written, owner=owner
            )
            raise UnresolvedError(reason)
        return self._file(written, entry, is_lent or found.is_lent, by_require and not has_exports(manifest))

    def _file(self, written: str, file: File, is_lent: bool, by_require: bool) -> Target | None:
        endings = MAIN_ENDINGS if by_require else ("",)
        for candidate in (join(file.parent, file.name + ending) for ending in endings):
            if self.disk.is_file(candidate):
                return Target(self.disk.real(candidate), is_lent)
        if by_require and self.disk.is_file(file / "package.json"):
            return None
        if self.disk.is_dir(file):
            reason = msg('{plugin} imports "{name}", which is a folder', plugin=IT, name=written)
            raise UnresolvedError(reason, msg("name the file in it; Node imports no folders"))
        reason = msg('{plugin} imports "{name}", but there is no file {file}', plugin=IT, name=written, file=str(file))
        if any(self.disk.is_file(join(file.parent, file.name + ending)) for ending in (".js", ".mjs", ".ts")):
            raise UnresolvedError(reason, msg("Node needs the file's full name, with its extension"))
        is_installed = "node_modules" in Path(str(file)).parts
        raise UnresolvedError(reason, REINSTALL if is_installed else msg("create it, or correct the import"))

    def _check_is_packed(self, written: str, file: File, importer: File) -> None:
        """A draft is installed without the folders around it, such as the rest of a monorepo."""
        draft, package = self.finder.draft_at(importer) or (None, None)
        if draft and package == draft.folder and not Path(str(file)).is_relative_to(draft.folder):
            reason = msg('{plugin} imports "{name}", which lies outside its package', plugin=IT, name=written)
            raise UnresolvedError(reason, msg("move that file into the package, or depend on the package that has it"))

    def _is_withheld(self, manifest: Mapping, subpath: str) -> bool:
        """Whether a proxy stands in for the package, which has only the sub-paths that `exports` spells out."""
        if not (self.runtime.is_wheel and self.runtime.behaviour.links_own_packages) or subpath == ".":
            return False
        exports = manifest.get("exports")
        return subpath == "./package.json" or not (isinstance(exports, dict) and subpath in exports)

    def _may_require(self, name: str, folder: File) -> bool:
        places = [*module_folders(folder), *self.runtime.global_folders]
        files = (modules / f"{name}{ending}" for modules in places for ending in (".js", ".json", ".node"))
        return any(self.disk.is_dir(modules / name) for modules in places) or any(map(self.disk.is_file, files))

    def _absent(self, written: str, package: str, folder: File) -> UnresolvedError:
        finder = self.finder
        if not finder.is_inside(folder) and finder.lent(package):
            if not self.runtime.behaviour.lends_to_links:
                hint = msg("move it into the profile's folder")
            elif finder.is_linked(folder):
                hint = msg("list {package} in its peerDependencies", package=package)
            else:
                hint = msg("move it into the profile's folder, or link its package there")
            reason = msg(
                '{plugin} imports "{name}", which {folder} cannot reach from outside the profile',
                plugin=IT,
                name=written,
                folder=str(folder),
            )
            return UnresolvedError(reason, hint, "unreachable-import")
        if package.startswith(SCOPE):
            reason = msg('{plugin} imports "{name}", which {dsh} does not have', plugin=IT, name=written, dsh=self._dsh)
            return UnresolvedError(reason)
        reason = msg('{plugin} imports "{name}", which is not installed', plugin=IT, name=written)
        if finder.draft_at(folder):
            reason = msg('{plugin} imports "{name}", which would not be installed with it', plugin=IT, name=written)
            hint = msg(
                'list {package} under "dependencies", since dsh installs neither devDependencies nor peers',
                package=package,
            )
            return UnresolvedError(reason, hint)
        if not finder.is_inside(folder):
            return UnresolvedError(reason, msg("install it beside the plugin"))
        return UnresolvedError(reason, absent=package)
