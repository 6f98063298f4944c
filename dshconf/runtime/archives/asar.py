"""Read files inside an Electron app's `app.asar`, without unpacking it.

The archive starts with four little-endian `u32`: 4, the size of the header, that size less 4, and the length of the
JSON text that follows. The text is a tree of `files`. A leaf is a `link` from the archive's root, a file with an
`offset` from the header's end, or one that is `unpacked` in the folder `app.asar.unpacked` beside the archive.
"""

from __future__ import annotations

import errno
import json
import os
import posixpath
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Location
from dshconf.base.messages import Message, msg
from dshconf.runtime.archives.paths import NotPackedError

_LARGEST_HEADER = 64 << 20
_MOST_LINKS = 40
# Checksums are two thirds of a header, and Electron itself reads them only in some builds.
_CHECKSUMS = re.compile(rb',"integrity":\{"algorithm"[^}]*\}')
_UNSAFE_NAME = re.compile(r"[/\\\0]|^\.{0,2}$|^[A-Za-z]:")

_Entry = dict[str, Any]


class Asar:
    def __init__(self, file: Path) -> None:
        self.file = file
        with file.open("rb") as handle:
            try:
                mark, header_size, _, text_size = struct.unpack("<4I", handle.read(16))
                if mark != 4 or not text_size < header_size <= _LARGEST_HEADER:
                    raise NotPackedError(msg("it does not start as an asar archive does"))
                self._root: _Entry = json.loads(_CHECKSUMS.sub(b"", handle.read(text_size)))
                self._start = 8 + header_size
                size = self._start + _content_size(self._root["files"])
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error):
                raise NotPackedError(msg("its list of packed files is damaged or cut short")) from None
            if size > handle.seek(0, os.SEEK_END):
                raise NotPackedError(msg("it is cut short"))

    def is_file(self, inner: str) -> bool:
        return "size" in self._find(inner)[1]

    def names_in(self, inner: str) -> list[str] | None:
        files = self._find(inner)[1].get("files")
        return None if files is None else list(files)

    def real(self, inner: str) -> str:
        return self._find(inner)[0]

    def node_path(self, inner: str) -> str:
        return os.path.normpath(f"{self.file}{inner}")

    def read(self, inner: str) -> bytes:
        name, entry = self._find(inner)
        if "size" not in entry:
            code = errno.EISDIR if "files" in entry else errno.ENOENT
            raise OSError(code, os.strerror(code), inner)
        if entry.get("unpacked"):
            try:
                return Path(f"{self.file}.unpacked{name}").read_bytes()
            except FileNotFoundError:
                cause = msg("{name} is missing from {folder}", name=name[1:], folder=f"{self.file.name}.unpacked")
                raise self._damaged(cause) from None
        with self.file.open("rb") as handle:
            handle.seek(self._start + int(entry["offset"]))
            return handle.read(entry["size"])

    def walk(self, folder: str = "") -> Iterator[tuple[str, str | None, bool]]:
        for name, entry in self._find(folder)[1]["files"].items():
            if _UNSAFE_NAME.search(name):
                raise self._damaged(msg("{name} cannot be the name of a file", name=repr(name)))
            inner = f"{folder}/{name}"
            if "link" in entry:
                if self._find(inner)[1]:
                    yield inner, self.real(inner), False
            elif "files" in entry:
                yield from self.walk(inner)
            else:
                yield inner, None, bool(entry.get("executable") or entry.get("unpacked"))

    def _find(self, inner: str) -> tuple[str, _Entry]:
        """The name with its links followed, and its entry, which is empty if there is none."""
        parts, links = inner.split("/")[::-1], 0
        name, entry = "", self._root
        while parts:
            if not (part := parts.pop()):
                continue
            name, entry = f"{name}/{part}", entry.get("files", {}).get(part, {})
            if "link" in entry:
                if (links := links + 1) > _MOST_LINKS:
                    return inner, {}
                parts += posixpath.normpath(entry["link"].replace("\\", "/")).split("/")[::-1]
                name, entry = "", self._root
        return name or "/", entry

    def _damaged(self, cause: Message) -> DshconfError:
        message = msg("the app's archive is damaged: {cause}", cause=cause)
        return refusal("damaged-runtime", message, msg("install the app again"), Location(None, str(self.file)))


def _content_size(files: dict[str, _Entry]) -> int:
    """Where the last packed file ends. It raises for an entry of another form, so that later reads need no check."""
    end = 0
    for entry in files.values():
        if "link" in entry:
            os.fspath(entry["link"])
        elif "files" in entry:
            end = max(end, _content_size(entry["files"]))
        elif not entry.get("unpacked"):
            offset, size = int(entry["offset"]), entry["size"]
            if offset < 0 or size < 0 or type(size) is not int:
                raise ValueError(entry)
            end = max(end, offset + size)
    return end
