"""Hashes of what a bundle or a plugin consists of, the same wherever it is installed."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.layers import Layer
from dshconf.fs.cache import Cache
from dshconf.fs.machine import Machine
from dshconf.fs.stamps import stamp
from dshconf.plugins.reach.model import Dependency
from dshconf.plugins.reach.named_paths import CODE_ENDINGS
from dshconf.plugins.watched_disk import WatchedDisk
from dshconf.runtime.files import File, Texts, is_absent, is_packed_name, join
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.values import ABSENT, value_at

_MOST_FOLDERS, _MOST_MODULES, _CACHE = 5000, 200, "digests-1"
_LOADED, _SHALLOW_FILES = (".js", ".mjs", ".cjs", ".yml", ".yaml", ".json"), 100
_CODE_OR_TEXT = (*CODE_ENDINGS, ".json", ".yml", ".yaml", ".md")
_MOST_CACHED = 5000
_INSTALL_STEPS = ("preinstall", "install", "postinstall")
_NO_CODE = {"node_modules", "__pycache__", ".git", ".hg", ".svn", ".github", ".idea", ".vscode", ".venv"}


class _PackageLook(NamedTuple):
    """How the files of a package are listed, and told to be unchanged."""

    files: Callable[[str], Iterable[str]]
    stamp: Callable[[str], str | None]


_shared_look: ContextVar[_PackageLook | None] = ContextVar("shared_look", default=None)


@contextmanager
def one_look() -> Iterator[None]:
    """Let the digests of one answer share a single look at each file. Nothing may be written to a package meanwhile."""
    token = _shared_look.set(_PackageLook(cache(lambda top: list(_files(top))), cache(stamp)))
    try:
        yield
    finally:
        _shared_look.reset(token)


def _look() -> _PackageLook:
    return _shared_look.get() or _PackageLook(_files, stamp)


def bundle_digest(layer: Layer, machine: Machine) -> str | None:
    """Hash a bundle. Of a shipped one only the patches count: npm and the wheel pack the rest differently."""
    found = layer.bundle.found if layer.bundle else None
    if found is None:
        return None
    if layer.is_shipped or is_packed_name(found.directory):
        return _digest(("", source.document.text.encode()) for source in layer.sources)
    return package_digest(found.directory, machine)


def package_digest(folder: str | Path, machine: Machine) -> str:
    """Hash a package, without its dependencies and the dot files that editors and version control leave."""
    top = os.path.realpath(folder)
    return _cached_digest(top, top, _look().files(top), machine)


def dependency_digest(package: Dependency, machine: Machine) -> str:
    """Hash a package with its hidden code, and without what an install script may have built for this machine."""
    top, names = str(package.folder), package.files
    if names is None:
        names = (*_look().files(top), *hidden_files(top))
        scripts = value_at(Texts().optional_manifest(package.folder / "package.json"), "scripts")
        if "binding.gyp" in names or any(value_at(scripts, step) is not ABSENT for step in _INSTALL_STEPS):
            names = tuple(name for name in names if name.endswith(CODE_ENDINGS) or name == "package.json")
    return _cached_digest([top, package.name], top, names, machine)


def _cached_digest(key: object, top: str, names: Iterable[str], machine: Machine) -> str:
    """The files are read again only when the stamp of one has changed."""
    look = _look()
    stamps = {name: look.stamp(f"{top}{os.sep}{name}") for name in names}
    store, listing = Cache(machine, _CACHE, _MOST_CACHED), hashlib.sha256(ascii(stamps).encode()).hexdigest()
    known = store.get(key)
    if known and known["listing"] == listing:
        return str(known["digest"])
    digest = _digest((name, _content(Path(top, name))) for name in stamps)
    if all(stamps.values()):
        store.put(key, {"listing": listing, "digest": digest})
    return digest


def joined_digest(parts: Iterable[str]) -> str:
    return text_digest(" ".join(sorted(parts)))


def text_digest(text: str) -> str:
    return _digest([("", text.encode())])


def first_unreadable(folder: Path) -> Path | None:
    """Find a file or folder whose content the digest of a folder has to leave out."""
    below = (entry.path for _, entry in _walk(folder, _NO_CODE.__contains__) if not entry.is_symlink())
    locked = (Path(path) for path in chain([str(folder)], below) if not os.access(path, os.R_OK))
    return next((path for path in locked if not is_absent(path)), None)


def shallow_digest(folder: Path) -> str:
    """Hash the first files of code and settings in a package, in a time that does not depend on its size."""
    top = os.path.realpath(folder)
    names = (name for name in _files(top) if name.endswith(_LOADED) and name != "package.json")
    return _digest((name, _content(Path(top, name))) for name in ("package.json", *islice(names, _SHALLOW_FILES)))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listed:
            return sorted(listed, key=lambda entry: entry.name)
    except OSError:
        return []


def _walk(top: str | Path, skips: Callable[[str], bool], prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield a folder's own entries by name, then those of each folder in it. Links to folders are not followed."""
    entries = [entry for entry in _entries(os.path.join(top, prefix)) if not skips(entry.name)]
    yield from ((prefix + entry.name, entry) for entry in entries)
    for entry in entries:
        if entry.is_dir(follow_symlinks=False) and entry.name != "node_modules":
            yield from _walk(top, skips, f"{prefix}{entry.name}/")


def _files(top: str) -> Iterator[str]:
    for name, entry in _walk(top, lambda name: name.startswith(".")):
        if os.path.isfile(entry.path) if entry.is_symlink() else entry.is_file():
            yield name


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b"\0unreadable"


def folder_files(folder: Path) -> list[str]:
    """List a folder's files, hidden and linked ones too."""
    return [*(name for name in _files(str(folder)) if "__pycache__" not in name), *hidden_files(folder)]


def hidden_files(folder: str | Path) -> list[str]:
    """List the code and the settings that `package_digest` leaves out: below a dot, or behind a link to a folder."""
    found: list[str] = []
    pending, seen = [("", False)], {os.path.realpath(folder)}
    for prefix, is_hidden in pending:
        for entry in _entries(os.path.join(folder, prefix)):
            if entry.name in _NO_CODE:
                continue
            is_left_out = is_hidden or entry.name.startswith(".")
            if entry.is_symlink() and os.path.isdir(entry.path):
                if (real := os.path.realpath(entry.path)) not in seen:
                    seen.add(real)
                    pending.append((f"{prefix}{entry.name}/", True))
            elif entry.is_dir(follow_symlinks=False):
                pending.append((f"{prefix}{entry.name}/", is_left_out))
            elif is_left_out and entry.name.endswith(_CODE_OR_TEXT if is_hidden else CODE_ENDINGS):
                found.append(prefix + entry.name)
        if len(pending) > _MOST_FOLDERS:
            break
    return found


def files_digest(folder: str | Path, names: Iterable[str], without: Path | None = None) -> str:
    """Hash these files of a folder, `without` the path of this machine that an installer may have put in them."""
    contents = ((name, _content(Path(folder, name))) for name in names)
    return _digest(
        (name, content.replace(os.fsencode(without), b"") if without else content) for name, content in contents
    )


def module_digest(entry: File, machine: Machine) -> str | None:
    """Hash a local plugin and the files that it imports by their whole names.

    Every format of snapshots defines the digest so, in this order. What else the plugin reaches is hashed file by file.
    """
    digest: str | None = _modules(entry, machine)["digest"]
    return digest


def module_files(entry: File, machine: Machine) -> list[str]:
    """List the files that `module_digest` covers."""
    return list(_modules(entry, machine)["files"])


def _modules(entry: File, machine: Machine) -> Any:
    disk = WatchedDisk()
    return disk.cached(Cache(machine, _CACHE, _MOST_CACHED), ["modules", str(entry)], lambda: _of_modules(entry, disk))


def _of_modules(entry: File, disk: WatchedDisk) -> dict[str, Any]:
    from dshconf.plugins.javascript.module import JsModule

    files, sources = [entry], {}
    for file in files:
        try:
            sources[str(file)] = source = decode(disk.read(file)).encode()
        except UnreadableError:
            continue
        near = (join(file.parent, name) for name in JsModule(source).specifiers if name.startswith("."))
        files += [found for found in near if found not in files and len(files) < _MOST_MODULES]
    return {"digest": _digest(("", source) for source in sources.values()) if sources else None, "files": [*sources]}


def _digest(files: Iterable[tuple[str, bytes]]) -> str:
    digest = hashlib.sha256()
    for name, content in files:
        content = content.replace(b"\r\n", b"\n")  # as Git checks text out on Windows
        digest.update(b"%b\0%d\0%b" % (os.fsencode(name), len(content), content))
    return f"sha256:{digest.hexdigest()[:32]}"
