"""One way to read a file, whether it is on disk or inside an archive."""

from __future__ import annotations

import errno
import os
import re
import stat
from dataclasses import field
from pathlib import Path
from typing import TypeAlias

from dshconf.base.errors import reason_of
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.fs.folders import resolved
from dshconf.runtime.archives.paths import PackedPath
from dshconf.syntax import limits
from dshconf.syntax.document import UnreadableError, decode, looks_like_utf16, zero_bytes_error
from dshconf.syntax.json_text import json_lines, read_json
from dshconf.syntax.values import KeyPath, Mapping

File: TypeAlias = Path | PackedPath


def is_file(file: File) -> bool:
    return file.archive.is_file(file.inner) if isinstance(file, PackedPath) else os.path.isfile(file)


def is_dir(file: File) -> bool:
    return file.archive.names_in(file.inner) is not None if isinstance(file, PackedPath) else os.path.isdir(file)


def exists(file: File) -> bool:
    return is_file(file) if isinstance(file, PackedPath) else os.path.exists(file)


def is_packed_name(name: str) -> bool:
    """Return whether a location's file is `ARCHIVE!/inner/path`. A folder on disk may end in `!` too."""
    return any(os.path.isfile(name[: mark.start()]) for mark in re.finditer("!/", name))


def is_absent(file: Path) -> bool:
    """Return whether a file surely does not exist, which one behind a locked folder or a loop of links may."""
    try:
        file.stat()
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError) or getattr(error, "errno", None) in (None, errno.ENAMETOOLONG)
    return False


def list_dir(folder: File) -> list[File]:
    """Return a folder's entries by name; none if it cannot be listed."""
    try:
        entries: list[File] = list(folder.iterdir())
    except OSError:
        return []
    return sorted(entries, key=lambda entry: entry.name)


def packages_in(modules: Path) -> list[str]:
    """List the entries of a `node_modules` by name, with those of each scope in its place."""
    names = []
    for entry in list_dir(modules):
        if entry.name.startswith("@"):
            names += [f"{entry.name}/{inner.name}" for inner in list_dir(entry)]
        else:
            names.append(entry.name)
    return names


def join(folder: File, relative: str) -> File:
    """Join as Node's `path.join` does: `..` is resolved on the text, and a leading slash restarts nothing."""
    if isinstance(folder, PackedPath):
        return folder / relative.lstrip("/")
    return Path(os.path.normpath(f"{folder}{os.sep}{relative}"))


def real(file: File) -> File:
    if isinstance(file, PackedPath):
        return PackedPath(file.archive, file.archive.real(file.inner))
    return resolved(file)


def read_bytes(file: File) -> bytes:
    """Read a regular file, or raise UnreadableError. Reading a FIFO would wait for ever."""
    try:
        if isinstance(file, Path):
            status = file.stat()
            if not stat.S_ISREG(status.st_mode):
                hint = msg("put a regular file in its place")
                if stat.S_ISDIR(status.st_mode):
                    raise UnreadableError("unreadable-file", msg("this is a folder, not a file"), hint)
                raise UnreadableError("beyond-dshconf", msg("this is a pipe or a device, not a file"), hint)
            if status.st_size > limits.FILE_BYTES:
                cause = msg("this file is larger than dshconf's limit of {limit} MB", limit=limits.FILE_BYTES >> 20)
                raise UnreadableError("beyond-dshconf", cause, msg("split it into several files"))
        return file.read_bytes()
    except FileNotFoundError:
        raise UnreadableError("missing-file", msg("this file does not exist"), msg("check the path")) from None
    except (OSError, ValueError) as error:
        raise cannot_read(error) from None


def cannot_read(error: Exception) -> UnreadableError:
    cause = msg("this file cannot be read: {reason}", reason=reason_of(error))
    return UnreadableError("unreadable-file", cause, msg("check the permissions and links along its path"))


def read_text(file: File) -> str:
    """Read a file as dsh does, which replaces bad bytes. Raises UnreadableError."""
    return decode(read_bytes(file))


def read_utf8(file: File) -> str:
    """Read a file that was given to dshconf itself, without its BOM. Raises UnreadableError unless it is UTF-8."""
    data = read_bytes(file)
    if zeroed := zero_bytes_error(decode(data[:400])):
        raise zeroed
    if looks_like_utf16(decode(data[:400])):
        hint = msg("save it as UTF-8 (Windows PowerShell's `>` writes UTF-16)")
        raise UnreadableError("wrong-encoding", msg("this file is saved as UTF-16, not as UTF-8"), hint, 1)
    try:
        return data.decode("utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        cause = msg("this file is not UTF-8; it may be saved as ANSI, such as GBK or Windows-1252")
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableError("wrong-encoding", cause, msg("save it as UTF-8"), line) from None


def not_an_object(file: File) -> UnreadableError:
    cause = msg("this {name} must hold a JSON object", name=file.name)
    return UnreadableError("invalid-json", cause, msg("wrap it in `{{}}`"), 1)


@frozen(eq=False)
class Texts:
    """Reads files and remembers them, so that an excerpt shows the very text that was judged."""

    seen: dict[str, str] = field(default_factory=dict)
    published: dict[str, Mapping] = field(default_factory=dict)  # manifests that count as publishing rewrites them
    _json_lines: dict[str, dict[KeyPath, int]] = field(default_factory=dict)  # by text

    def read(self, file: File) -> str:
        name = str(file)
        if name not in self.seen:
            self.seen[name] = read_text(file)
        return self.seen[name]

    def manifest(self, file: File) -> Mapping:
        """Read a JSON file that holds an object. Raises UnreadableError."""
        value = read_json(self.read(file), file.name)
        if not isinstance(value, dict):
            raise not_an_object(file)
        return self.published.get(str(file), value)

    def optional_manifest(self, file: File) -> Mapping:
        try:
            return self.manifest(file)
        except UnreadableError:
            return {}

    def json_line(self, file: File, *path: str | int) -> int:
        """Return the line of a key in a manifest that has been read, or of the nearest key above it."""
        text = self.read(file)
        if text not in self._json_lines:
            self._json_lines[text] = json_lines(text)
        lines = self._json_lines[text]
        return next(lines[path[:end]] for end in range(len(path), -1, -1) if path[:end] in lines)
