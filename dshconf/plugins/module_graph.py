"""Load the JavaScript files of plugins, and follow their imports."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Literal

from dshconf.base.frozen import frozen
from dshconf.plugins.javascript.module import JsModule, head_of
from dshconf.plugins.manifests import BadManifestError
from dshconf.plugins.resolution import Resolver, Target, UnresolvedError
from dshconf.runtime.files import File
from dshconf.syntax.document import UnreadableError

Format = Literal["module", "commonjs", "unknown", "not code"]
MOST_FILES, MOST_BYTES = 3000, 24 << 20  # of one plugin, with its dependencies
_BY_EXTENSION: dict[str, Format] = {"mjs": "module", "mts": "module", "cjs": "commonjs", "cts": "commonjs"}
_MAY_BE_ESM = re.compile(rb"""(?:im|ex)port(?:\s*[{*"']|\s+[\w$\x80-\xff])""")
_EXPORT_LIST = re.compile(rb"\nexport ?\{([\w$,\s]*+)\}")
_EXPORTED = re.compile(rb"\nexport (?:(?:async )?function\*? |class |const |let |var |\* as |(?=default\b))([\w$]+)")


@frozen(eq=False)
class Script:
    """A file that Node loads. `declared` is the format that its name or its package.json gives it."""

    target: Target
    source: bytes | None  # None if it cannot be read
    declared: Format
    read_module: Callable[[bytes], JsModule] = JsModule

    @property
    def file(self) -> File:
        return self.target.file

    @property
    def extension(self) -> str:
        return self.file.name.rpartition(".")[2] if "." in self.file.name[1:] else ""

    @property
    def is_typescript(self) -> bool:
        return self.extension in ("ts", "mts", "cts")

    @cached_property
    def module(self) -> JsModule:
        return self.read_module(self.source or b"")

    @cached_property
    def format(self) -> Format:
        if self.declared != "unknown" or self.source is None:
            return self.declared
        if not _MAY_BE_ESM.search(self.source):
            return "commonjs"
        if self.head.esm_offset is not None:
            return "module"
        return "module" if self.module.esm_offset is not None else "commonjs" if self.module.understood else "unknown"

    @property
    def is_understood(self) -> bool:
        return self.source is not None and self.declared != "not code" and self.module.understood

    @cached_property
    def head(self) -> JsModule:
        """The module, or else enough of it to hold its imports."""
        return vars(self).get("module") or head_of(self.source or b"") or self.module

    @cached_property
    def apparent_exports(self) -> frozenset[str]:
        """Names that it seems to export, found without a parse. Only a parse can show that it lacks one."""
        source = b"\n" + (self.source or b"")
        listed = (item.split() for items in _EXPORT_LIST.findall(source) for item in items.split(b","))
        names = (*_EXPORTED.findall(source), *(words[-1] for words in listed if words))
        return frozenset(name.decode() for name in names) if self.declared != "commonjs" else frozenset()

    def forget_trees(self) -> None:
        if "module" in vars(self):
            self.module.forget_trees()


class ModuleGraph:
    """The files of one plugin. `known` holds those that were read for other plugins."""

    def __init__(
        self, resolver: Resolver, known: dict[Target, Script], read_module: Callable[[bytes], JsModule]
    ) -> None:
        self.resolver, self.disk, self._known = resolver, resolver.disk, known
        self._read_module = read_module
        self.scripts: dict[Target, Script] = {}
        self._links: dict[tuple[File, str, bool], Script | UnresolvedError | None] = {}
        self._bytes = 0

    def load(self, target: Target) -> Script:
        if target not in self.scripts:
            if len(self.scripts) >= MOST_FILES or self._bytes > MOST_BYTES:
                return Script(target, None, "unknown")
            declared = self._declared_format(target.file)
            self.disk.watch(target.file)
            if target not in self._known:
                try:
                    source = None if declared == "not code" else self.disk.read(target.file)
                except UnreadableError:
                    source = None
                self._known[target] = Script(target, source, declared, self._read_module)
            self.scripts[target] = self._known[target]
            self._bytes += len(self.scripts[target].source or b"")
        return self.scripts[target]

    def link(self, script: Script, specifier: str, *, by_require: bool = False) -> Script | UnresolvedError | None:
        """Return what an import leads to, or why it fails. None for a built-in module, or if that is not known."""
        key = script.file.parent, specifier, by_require
        if key not in self._links:
            try:
                target = self.resolver.resolve(specifier, script.target, by_require=by_require)
                self._links[key] = self.load(target) if target else None
            except UnresolvedError as error:
                self._links[key] = error
        return self._links[key]

    def follow(self, script: Script, specifier: str) -> Script | None:
        found = self.link(script, specifier, by_require=script.format == "commonjs")
        return found if isinstance(found, Script) else None

    def exported_names(self, script: Script) -> set[str] | None:
        """Return what an ES module exports, with all that it passes on by `export *`. None if some is not known."""
        names: set[str] = set()
        scripts = [script]
        for each in scripts:
            if each.format != "module" or not each.is_understood:
                return None
            names |= each.module.exports.keys() - ({"default"} if each is not script else set())
            for other in (self.follow(each, specifier) for specifier in each.module.stars):
                if other is None:
                    return None
                if other not in scripts:
                    scripts.append(other)
        return names

    def seems_to_export(self, script: Script, names: Iterable[str]) -> bool:
        """Whether the text of a module, or of those that it passes on, shows all these names."""
        wanted, scripts = set(names), [script]
        for each in scripts:
            wanted -= each.apparent_exports - ({"default"} if each is not script else set())
            if wanted and b"export *" in (each.source or b""):
                passed_on = (self.follow(each, specifier) for specifier in each.head.stars)
                scripts += [other for other in passed_on if other and other not in scripts]
        return not wanted

    def own_scripts(self, *starts: Script) -> Iterator[Script | None]:
        """Yield files and those of their package that they import, early or late. None for one that can't be found."""
        scripts = list(dict.fromkeys(starts))
        for script in scripts:
            yield script
            for specifier in script.module.specifiers:
                if not specifier or specifier.startswith((".", "#")):
                    found = self.follow(script, specifier) if specifier else None
                    if found is None:
                        yield None
                    elif found not in scripts and found.declared != "not code":
                        scripts.append(found)

    def _declared_format(self, file: File) -> Format:
        extension = file.name.rpartition(".")[2] if "." in file.name else "js"
        if extension not in ("js", "ts"):
            return _BY_EXTENSION.get(extension, "not code")
        manifests = self.resolver.manifests
        try:
            kind = manifests.of(manifests.scope_of(file.parent)).get("type")
        except BadManifestError:
            return "unknown"
        return "module" if kind == "module" else "commonjs" if kind == "commonjs" else "unknown"
