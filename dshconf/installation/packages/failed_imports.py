"""Find imports that lead nowhere, for which Node cannot load a plugin whose entry file exists."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dshconf.composition.layers import SCOPE
from dshconf.findings import Related
from dshconf.hints import Hint
from dshconf.installation.files import File, is_dir, is_file, join, real
from dshconf.installation.home.stack import Stack
from dshconf.installation.packages.entry_points import package_of
from dshconf.installation.runtime.runtime import module_folders
from dshconf.syntax.javascript import Declarations
from dshconf.syntax.values import ABSENT, value_at

_DEPENDENCIES = ("dependencies", "optionalDependencies", "peerDependencies")
# The modules of Node 24 that need no `node:` before them.
_BUILT_IN = """assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns
    domain events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl
    stream string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib"""


@dataclass(frozen=True)
class Fault:
    """A reason why a plugin cannot be loaded.

    `reason` completes "its plugin ...", unless it is a sentence of its own.
    """

    rule: Literal["missing-plugin", "incompatible-version", "unreachable-import"]
    reason: str
    hint: Hint
    related: tuple[Related, ...] = ()
    is_sentence: bool = False


def unresolved(stack: Stack, entry: File, module: Declarations, lent: Callable[[str], File | None]) -> Fault | None:
    """Find the first import of a file or package that is nowhere. `lent` finds a package that dsh may lend."""
    if not entry.name.endswith((".js", ".mjs")):
        return None
    for specifier in module.sure_imports:
        if specifier.startswith(("./", "../")):
            if not is_file(file := join(entry.parent, specifier)):
                hint = "create it, or correct the import; Node needs the file's full name, with its extension"
                return Fault("missing-plugin", f"imports {specifier}, but there is no file {file}", hint)
        elif not (specifier.startswith((".", "/", "_", SCOPE)) or ":" in specifier):
            package = package_of(specifier)
            if not (package in _BUILT_IN.split() or _is_near(stack, entry, package) or lent(package)):
                hint = "install it beside the plugin, or in the profile"
                return Fault("missing-plugin", f'imports "{package}", which is not installed', hint)
    return None


def _is_near(stack: Stack, entry: File, package: str) -> bool:
    """Whether it is in a `node_modules` above the file, is the file's own package, or comes with installing that."""
    for unpublished in map(real, stack.selection.bundle_folders):
        manifest = stack.texts.optional_manifest(unpublished / "package.json")
        is_inside = isinstance(entry, Path) and entry.is_relative_to(str(unpublished))
        if is_inside and any(value_at(manifest, key, package) is not ABSENT for key in _DEPENDENCIES):
            return True
    folders = list(module_folders(entry.parent))
    return any(is_dir(folder / package) for folder in folders) or any(
        stack.texts.optional_manifest(folder.parent / "package.json").get("name") == package for folder in folders
    )


def unreachable(stack: Stack, entry: File, module: Declarations) -> Fault | None:
    """Find an import of a package that dsh lends only inside a profile, or to a linked package as a peer."""
    profiles = real(stack.selection.home / "profiles")
    inside = (profiles, real(stack.profile.directory), *map(real, stack.selection.bundle_folders))
    if not isinstance(entry, Path) or any(entry.is_relative_to(str(top)) for top in inside):
        return None
    for package in (package_of(specifier) for specifier in module.imports if specifier.startswith(SCOPE)):
        if any(is_dir(folder / package) for folder in module_folders(entry.parent)):
            continue
        holder = next((folder for folder in entry.parents if is_file(folder / "package.json")), entry.parent)
        manifest = stack.texts.optional_manifest(holder / "package.json")
        own = stack.profile.directory / "node_modules" / str(manifest.get("name"))
        linked = real(own) == holder or any(
            layer.bundle and layer.bundle.found and real(Path(layer.bundle.found.directory)) == holder
            for layer in stack.layers
        )
        if linked and value_at(manifest, "peerDependencies", package) is not ABSENT:
            continue
        hint = (
            f"list {package} in its peerDependencies"
            if linked
            else "move it into the profile's folder, or link its package there"
        )
        return Fault(
            "unreachable-import", f"imports {package}, which {entry} cannot reach from outside the profile", hint
        )
    return None
