"""Find the file that Node loads for an `import` of a package."""

from __future__ import annotations

from dshconf.installation.files import File, is_file, join
from dshconf.syntax.values import Mapping, Value

_CONDITIONS = ("node", "import", "module-sync", "node-addons", "default")


def split_specifier(specifier: str) -> tuple[str, str]:
    """Split a specifier such as `@a/b/c` into the package `@a/b` and the sub-path `./c`."""
    parts = specifier.split("/")
    size = 2 if specifier.startswith("@") else 1
    return "/".join(parts[:size]), "/".join([".", *parts[size:]])


def entry_file(folder: File, manifest: Mapping, subpath: str) -> File | None:
    """Return the file that an import loads, which need not exist, or None if the sub-path is not exported."""
    exports = manifest.get("exports")
    if exports is None:
        if subpath != ".":
            return join(folder, subpath)
        main = manifest.get("main")
        names = [main, f"{main}.js", f"{main}/index.js"] if isinstance(main, str) and main else []
        files = [join(folder, name) for name in (*names, "index.js")]
        return next(filter(is_file, files), files[0])
    if not (isinstance(exports, dict) and any(key.startswith(".") for key in exports)):
        exports = {".": exports}
    if subpath in exports:
        target = _target(exports[subpath])
        return join(folder, target) if target else None
    for pattern in sorted((key for key in exports if "*" in key), key=lambda key: -key.index("*")):
        start, _, end = pattern.partition("*")
        if subpath.startswith(start) and subpath.endswith(end):
            target = _target(exports[pattern])
            return join(folder, target.replace("*", subpath[len(start) : len(subpath) - len(end)])) if target else None
    return None


def _target(export: Value) -> str | None:
    if isinstance(export, dict):
        export = [value for condition, value in export.items() if condition in _CONDITIONS]
    if isinstance(export, list):
        return next(filter(None, map(_target, export)), None)
    return export if isinstance(export, str) else None


def package_of(specifier: str) -> str:
    return split_specifier(specifier)[0]
