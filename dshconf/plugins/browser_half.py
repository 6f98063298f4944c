"""A third-party package's browser half: its declaration in the manifest, and what its script does."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.patterns import lazy_pattern
from dshconf.home.stack import Stack
from dshconf.plugins.entry_points import package_of
from dshconf.plugins.javascript.browser_outline import Outline, may_offer, may_stand_in, outline, taken_from
from dshconf.plugins.script_cache import cached_answer
from dshconf.plugins.typert import TypertFault, typert_fault
from dshconf.plugins.web_page import plain_export
from dshconf.runtime.files import File, is_file, join, list_dir, read_text
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, value_at

_CHUNK = lazy_pattern(r"client\..+\.js")  # files beside the script, which it may load later
_APPLY = lazy_pattern(r"(?<![\w$.])apply\s*[(:=]")


@frozen(eq=False)
class BrowserHalf:
    """Scripts are read on first use, and what was found in them is cached."""

    stack: Stack
    name: str
    folder: Path
    manifest: Mapping

    @cached_property
    def script(self) -> File | None:
        target = plain_export(self.manifest, "./client")
        return join(self.folder, target) if isinstance(target, str) else None

    def manifest_faults(self) -> Iterator[tuple[KeyPath, Message]]:
        """Yield each key for which dsh refuses the declaration, with a sentence that says why."""
        name, top, client = self.name, ("dsh", "client"), value_at(self.manifest, "dsh", "client")
        if not isinstance(client, dict):
            yield top, msg('"{name}" has a dsh.client that is not an object', name=name)
            return
        if not isinstance(client.get("platform"), str):
            yield (*top, "platform"), msg('"{name}" has a dsh.client without a platform, such as "web"', name=name)
        for key in ("inject", "external"):
            names = client.get(key, [])
            if not (isinstance(names, list) and all(isinstance(each, str) for each in names)):
                fault = msg('"{name}" has a dsh.client.{key} that is not a list of package names', name=name, key=key)
                yield (*top, key), fault
            elif key == "external" and self.is_for_web and {name, f"{name}/client"} & set(names):
                yield (*top, key), msg('"{name}" lists itself in dsh.client.external', name=name)
        if not isinstance(client.get("immediately", False), bool):
            fault = msg('"{name}" has a dsh.client.immediately that is neither true nor false', name=name)
            yield (*top, "immediately"), fault
        if not self.is_for_web:
            return
        target = plain_export(self.manifest, "./client")
        if target is ABSENT:
            yield top, msg('"{name}" declares a browser half, but has no exports["./client"]', name=name)
        elif self.script is None:
            fault = msg(
                '"{name}" has an exports["./client"] that is neither a path nor has one as `default`', name=name
            )
            yield ("exports", "./client"), fault
        elif not is_file(self.script):
            fault = msg('"{name}" declares a browser half, but its file {file} does not exist', name=name, file=target)
            yield ("exports", "./client"), fault

    @property
    def is_for_web(self) -> bool:
        return bool(value_at(self.manifest, "dsh", "client", "platform") == "web")

    @cached_property
    def outline(self) -> Outline | None:
        found = self._cached(self.script, "outline", outline)
        return Outline(*found) if found else None

    @cached_property
    def facts(self) -> dict[str, Any]:
        """What its script surely does; see `read_script`."""

        def read(source: str) -> dict[str, Any]:
            from dshconf.plugins.javascript.browser_script import read_script

            return read_script(source.encode(), self.name)

        return self._cached(self.script, "facts", read) or {}

    def uses_beyond(self, module: str, exported: list[str]) -> dict[str, int]:
        """Map the other names that it surely uses of a module to their lines. Only a script that has any is parsed."""
        if not self.outline or module not in self.outline.requires:
            return {}
        mentioned = self._cached(self.script, f"takes from {module}", lambda source: taken_from(source, module))
        if set(mentioned or ()) <= set(exported):
            return {}

        def read(source: str) -> dict[str, int]:
            from dshconf.plugins.javascript.browser_exports import used_exports

            return used_exports(source.encode(), module)

        used = self._cached(self.script, f"uses of {module}", read) or {}
        missing = {name: line for name, line in used.items() if name not in exported}
        return {name: line for name, line in missing.items() if not any(name in each for each in self.loader_patches)}

    def line_below_load(self, below: int | None) -> int:
        """Return the line that lies so far below the call that registers it. Without a distance, that of `apply`."""
        source = ""
        with contextlib.suppress(UnreadableError):
            source = read_text(self.script) if self.script else ""
        start = max(source.find("__ModuleLoader__.load("), 0)
        if below is None and (apply := _APPLY.search(source, start)):
            start = apply.start()
        return min(source.count("\n", 0, start) + (below or 0), source.count("\n")) + 1

    def keep_text(self) -> None:
        """Keep the script's text, so that a finding can show its line."""
        with contextlib.suppress(UnreadableError):
            if self.script:
                self.stack.texts.read(self.script)

    def may_provide(self, service: str) -> bool:
        return self._any_script(f"provides {service}", lambda source: may_offer(source, service))

    def may_fill(self, slot: str) -> bool:
        named = re.compile(rf"""["'`]{re.escape(slot)}["'`]""")
        return self._any_script(f"names {slot}", lambda source: bool(named.search(source)))

    def may_register(self, module: str) -> bool:
        """Tell whether it may add a module under another name than its own, as a shim for a removed one does."""
        named = re.compile(rf"""(?<!require\()["'`]{re.escape(module)}(/client)?["'`]""")

        def registers(source: str) -> bool:
            ids = outline(source).ids
            return module in ids or (source.count(".load(") > len(ids) and bool(named.search(source)))

        return self._any_script(f"registers {module}", lambda source: module in source and registers(source))

    @cached_property
    def loader_patches(self) -> list[str]:
        """Return the files with which its host side writes scripts into the page that may stand in for the loader."""
        sources = []
        for top, folders, names in os.walk(self.folder):
            folders[:] = [name for name in folders if name != "node_modules" and not name.startswith(".")]
            for file in (Path(top, name) for name in names if name.endswith((".js", ".mjs", ".cjs"))):
                with contextlib.suppress(UnreadableError):
                    source = "" if file == self.script else read_text(file)
                    if "__ModuleLoader__" in source and ("tapIndex" in source or "index-inject" in source):
                        sources.append(source)
        return sources

    def may_mend(self, name: str) -> bool:
        """Tell whether such a script could supply a module or a service, or take it out of `inject`."""
        return any(may_stand_in(source, name) for source in self.loader_patches)

    def _any_script(self, question: str, test: Callable[[str], bool]) -> bool:
        """A script that cannot be read may do anything."""
        if self.script is None or not is_file(self.script):
            return False
        chunks = (file for file in list_dir(self.script.parent) if _CHUNK.fullmatch(file.name))
        return any(self._cached(file, question, test) is not False for file in (self.script, *chunks))

    def _cached(self, file: File | None, question: str, answer: Callable[[str], object]) -> Any:
        return cached_answer(self.stack, file, [self.name, question], answer) if file else None


class Extras(NamedTuple):
    """What dsh takes from the package of a row besides its plugin."""

    name: str
    half: BrowserHalf | None
    typert_fault: Callable[[], TypertFault | None]


def find_extras(stack: Stack, specifier: str, directory: str) -> Extras | None:
    """Read a row's package. dsh passes over a row that names a sub-path, and the half of a package under an alias."""
    folder = Path(directory)
    manifest = stack.texts.optional_manifest(folder / "package.json")
    name, is_local = manifest.get("name"), specifier.startswith((".", "file:")) or Path(specifier).is_absolute()
    if not isinstance(name, str) or not (is_local or package_of(specifier) == specifier):
        return None
    has_half = value_at(manifest, "dsh", "client") is not ABSENT and (is_local or specifier == name)
    half = BrowserHalf(stack, name, folder, manifest) if has_half else None
    return Extras(name, half, lambda: None if is_local else typert_fault(stack, name, folder, manifest))
