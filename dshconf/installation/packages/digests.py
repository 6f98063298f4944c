"""Hashes of what a bundle or a plugin consists of, the same wherever it is installed."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from dshconf.composition.layers import Layer
from dshconf.installation.cache import Cache
from dshconf.installation.files import File, is_packed_name, join, stamp
from dshconf.installation.machine import Machine
from dshconf.installation.packages.watched_disk import WatchedDisk
from dshconf.syntax.document import UnreadableError, decode

_MOST_MODULES, _CACHE = 200, "digests-1"


def bundle_digest(layer: Layer, machine: Machine) -> str | None:
    """Hash a bundle. Of a shipped one only the patches count: npm and the wheel pack the rest differently."""
    found = layer.bundle.found if layer.bundle else None
    if found is None:
        return None
    if layer.is_shipped or is_packed_name(found.directory):
        return _digest(("", source.document.text.encode()) for source in layer.sources)
    return package_digest(found.directory, machine)


def package_digest(folder: str | Path, machine: Machine) -> str:
    """Hash a package, without its dependencies and the dot files that editors and version control leave.

    The files are read again only when the stamp of one has changed.
    """
    top = os.path.realpath(folder)
    stamps = {name: stamp(os.path.join(top, name)) for name in _files(top)}
    cache, listing = Cache(machine, _CACHE), hashlib.sha256(ascii(stamps).encode()).hexdigest()
    known = cache.get(top)
    if known and known["listing"] == listing:
        return str(known["digest"])
    digest = _digest((name, _content(Path(top, name))) for name in stamps)
    if all(stamps.values()):
        cache.put(top, {"listing": listing, "digest": digest})
    return digest


def _files(top: str, prefix: str = "") -> Iterator[str]:
    """List a folder's own files by name, then those of each folder in it. Links to folders are not followed."""
    try:
        with os.scandir(os.path.join(top, prefix)) as listed:
            entries = sorted((entry for entry in listed if not entry.name.startswith(".")), key=lambda e: e.name)
    except OSError:
        return
    for entry in entries:
        if os.path.isfile(entry.path) if entry.is_symlink() else entry.is_file():
            yield prefix + entry.name
    for entry in entries:
        if entry.is_dir(follow_symlinks=False) and entry.name != "node_modules":
            yield from _files(top, f"{prefix}{entry.name}/")


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b"\0unreadable"


def module_digest(entry: File, machine: Machine) -> str | None:
    """Hash a local plugin and the files that it imports. Its folder may be the whole home, so cannot count."""
    disk = WatchedDisk()
    digest: str | None = disk.cached(Cache(machine, _CACHE), ["module", str(entry)], lambda: _of_modules(entry, disk))
    return digest


def _of_modules(entry: File, disk: WatchedDisk) -> str | None:
    from dshconf.syntax.js_module import JsModule

    files, sources = [entry], []
    for file in files:
        try:
            sources.append(source := decode(disk.read(file)).encode())
        except UnreadableError:
            continue
        module = JsModule(source)
        names = (*(request.specifier for request in module.requests), *module.late_imports)
        near = (join(file.parent, name) for name in names if name.startswith("."))
        files += [found for found in near if found not in files and len(files) < _MOST_MODULES]
    return _digest(("", source) for source in sources) if sources else None


def _digest(files: Iterable[tuple[str, bytes]]) -> str:
    digest = hashlib.sha256()
    for name, content in files:
        content = content.replace(b"\r\n", b"\n")  # as Git checks text out on Windows
        digest.update(b"%b\0%d\0%b" % (os.fsencode(name), len(content), content))
    return f"sha256:{digest.hexdigest()[:32]}"
