"""Find the file that Node loads for an `import` of a package, from the package's `exports`, `imports` or `main`."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from urllib.parse import unquote

from dshconf.base.messages import Message, msg
from dshconf.runtime.files import File, is_file, join
from dshconf.syntax.values import Mapping, Value

IMPORT = ("node", "import", "module-sync", "node-addons")
REQUIRE = ("node", "require", "module-sync", "node-addons")
MAIN_ENDINGS = ("", ".js", ".json", ".node", "/index.js", "/index.json", "/index.node")
_DEEPEST = 100


class InvalidMapError(Exception):
    """Node refuses the `exports` or `imports` of a manifest."""

    def __init__(self, reason: Message) -> None:
        self.reason = reason


class _InvalidTargetError(InvalidMapError):
    """Node passes over this one if it stands in a list."""


def split_specifier(specifier: str) -> tuple[str, str]:
    """Split a specifier such as `@a/b/c` into the package `@a/b` and the sub-path `./c`."""
    parts = specifier.split("/")
    size = 2 if specifier.startswith("@") else 1
    return "/".join(parts[:size]), "/".join([".", *parts[size:]])


def package_of(specifier: str) -> str:
    return split_specifier(specifier)[0]


def exported_file(
    folder: File,
    manifest: Mapping,
    subpath: str,
    conditions: Collection[str] = IMPORT,
    exists: Callable[[File], bool] = is_file,
) -> File | None:
    """Return the file that an import loads, which need not exist, or None if the sub-path is not exported.

    Raise InvalidMapError where the fault is in the manifest.
    """
    if has_exports(manifest):
        target = _lookup(_by_subpath(manifest["exports"]), subpath, conditions)
        return url_join(folder, target) if target else None
    if subpath != ".":
        return url_join(folder, subpath)
    main = manifest.get("main")
    names = [main + ending for ending in MAIN_ENDINGS] if isinstance(main, str) and main else []
    files = [url_join(folder, name) for name in (*names, "index.js", "index.json", "index.node")]
    return next(filter(exists, files), files[0])


def has_exports(manifest: Mapping) -> bool:
    """Node ignores an `exports` that is null, a number or a boolean."""
    return isinstance(manifest.get("exports"), str | list | dict)


def imported_target(manifest: Mapping, specifier: str, conditions: Collection[str] = IMPORT) -> str | None:
    """Return the relative path or the package for which a `#name` stands. Raises InvalidMapError."""
    imports = manifest.get("imports")
    return _lookup(imports, specifier, conditions) if isinstance(imports, dict) else None


def url_join(folder: File, relative: str) -> File:
    """Join a relative URL, which is what an import names: it may have escapes, a query and backslashes."""
    return join(folder, unquote(re.split("[?#]", relative)[0].replace("\\", "/")))


def _by_subpath(exports: Value) -> Mapping:
    kinds = {key.startswith(".") for key in exports} if isinstance(exports, dict) else {False}
    if len(kinds) > 1:
        raise InvalidMapError(msg("it mixes sub-paths with conditions"))
    return {".": exports} if False in kinds else exports


def _lookup(table: Mapping, key: str, conditions: Collection[str]) -> str | None:
    is_private = key.startswith("#")
    if key in table and "*" not in key and not key.endswith("/"):
        return _target(table[key], conditions, is_private) or None
    patterns = (pattern for pattern in table if pattern.count("*") == 1 and len(key) >= len(pattern))
    for pattern in sorted(patterns, key=lambda pattern: (-pattern.index("*"), -len(pattern))):
        start, _, end = pattern.partition("*")
        if key.startswith(start) and key.endswith(end):
            matched = key[len(start) : len(key) - len(end)]
            target = _target(table[pattern], conditions, is_private)
            return target.replace("*", matched) if target and not _leaves_package(matched) else None
    return None


def _target(value: Value, conditions: Collection[str], is_private: bool, depth: int = 0) -> str | None:
    """Return "" for a sub-path that is withheld, and None if no condition is met."""
    if value is None or value == []:
        return ""
    if isinstance(value, str):
        names_package = is_private and not value.startswith(("./", "../", "/")) and ":" not in value
        if names_package or (value.startswith("./") and not _leaves_package(value[2:])):
            return value
        reason = msg('the target "{path}" must start with ./ and stay inside the package', path=value)
        raise _InvalidTargetError(reason)
    if not isinstance(value, list | dict) or depth > _DEEPEST:
        raise _InvalidTargetError(msg("a target is not a path"))
    if isinstance(value, list):
        return _first_valid(value, lambda item: _target(item, conditions, is_private, depth + 1))
    if any(re.fullmatch("0|[1-9][0-9]{0,8}", key) for key in value):
        raise InvalidMapError(msg("a condition is a number"))
    met = (item for key, item in value.items() if key == "default" or key in conditions)
    targets = (_target(item, conditions, is_private, depth + 1) for item in met)
    return next((target for target in targets if target is not None), None)


def _first_valid(items: list[Value], target_of: Callable[[Value], str | None]) -> str | None:
    last: _InvalidTargetError | str | None = None
    for item in items:
        try:
            target = target_of(item)
        except _InvalidTargetError as error:
            last = error
            continue
        if target:
            return target
        last = last if target is None else target
    if isinstance(last, _InvalidTargetError):
        raise last
    return last


def _leaves_package(path: str) -> bool:
    return any(unquote(part).lower() in (".", "..", "node_modules") for part in re.split(r"[/\\]", path))
