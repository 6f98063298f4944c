"""One way to read a file, whether it is on disk or inside an archive."""

from __future__ import annotations

import errno
import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from dshconf.installation.archives.paths import PackedPath
from dshconf.syntax import limits
from dshconf.syntax.document import UnreadableError, decode, looks_like_utf16
from dshconf.syntax.manifest import json_lines, read_json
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


def join(folder: File, relative: str) -> File:
    """Join as Node's `path.join` does: `..` is resolved on the text, and a leading slash restarts nothing."""
    if isinstance(folder, PackedPath):
        return folder / relative.lstrip("/")
    return Path(os.path.normpath(f"{folder}{os.sep}{relative}"))


def real(file: File) -> File:
    if isinstance(file, PackedPath):
        return PackedPath(file.archive, file.archive.real(file.inner))
    return Path(os.path.realpath(file))


def read_bytes(file: File) -> bytes:
    """Read a regular file, or raise UnreadableError. Reading a FIFO would wait for ever."""
    try:
        if isinstance(file, Path):
            status = file.stat()
            if not stat.S_ISREG(status.st_mode):
                kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
                rule = "unreadable-file" if stat.S_ISDIR(status.st_mode) else "beyond-dshconf"
                raise UnreadableError(rule, f"this is {kind}, not a file", "put a regular file in its place")
            if status.st_size > limits.FILE_BYTES:
                cause = f"this file is larger than dshconf's limit of {limits.FILE_BYTES >> 20} MB"
                raise UnreadableError("beyond-dshconf", cause, "split it into several files")
        return file.read_bytes()
    except FileNotFoundError:
        raise UnreadableError("missing-file", "this file does not exist", "check the path") from None
    except (OSError, ValueError) as error:
        cause = f"this file cannot be read: {str(getattr(error, 'strerror', None) or error).lower()}"
        raise UnreadableError("unreadable-file", cause, "check the permissions and links along its path") from None


def read_utf8(file: File) -> str:
    """Read a file that was given to dshconf itself, without its BOM. Raises UnreadableError unless it is UTF-8.

    dsh's own files go through `decode`, which replaces bad bytes as dsh does.
    """
    data = read_bytes(file)
    if looks_like_utf16(decode(data[:400])):
        hint = "save it as UTF-8 (Windows PowerShell's `>` writes UTF-16)"
        raise UnreadableError("wrong-encoding", "this file is saved as UTF-16, not as UTF-8", hint, 1)
    try:
        return data.decode("utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        cause = "this file is not UTF-8; it may be saved as ANSI, such as GBK or Windows-1252"
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableError("wrong-encoding", cause, "save it as UTF-8", line) from None


@dataclass(frozen=True, eq=False)
class Texts:
    """Reads files and remembers them, so that an excerpt shows the very text that was judged."""

    seen: dict[str, str] = field(default_factory=dict)
    _json_lines: dict[str, dict[KeyPath, int]] = field(default_factory=dict)  # by text

    def read(self, file: File) -> str:
        name = str(file)
        if name not in self.seen:
            self.seen[name] = decode(read_bytes(file))
        return self.seen[name]

    def manifest(self, file: File) -> Mapping:
        """Read a JSON file that holds an object. Raises UnreadableError."""
        value = read_json(self.read(file), file.name)
        if not isinstance(value, dict):
            raise UnreadableError("invalid-json", f"this {file.name} must hold a JSON object", "wrap it in `{}`", 1)
        return value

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
