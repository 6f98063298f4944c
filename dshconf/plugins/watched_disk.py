"""Read files while noting each question put to the disk, so that a result stays cached while the answers hold."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dshconf.fs.cache import Cache
from dshconf.fs.stamps import stamp
from dshconf.runtime.archives.paths import PackedPath
from dshconf.runtime.files import File, is_dir, is_file, read_bytes, real
from dshconf.syntax.document import UnreadableError

_FILE, _LINKED_FILE, _FOLDER = "file", "link", "folder"


class WatchedDisk:
    """Files on disk and in archives. It takes them not to change while it lives."""

    def __init__(self) -> None:
        self._answers: dict[tuple[str, str], Any] = {}
        self._asked: dict[tuple[str, str], Any] = {}

    def cached(self, cache: Cache, key: object, work: Callable[[], Any]) -> Any:
        """Return the JSON value that `work` gives. It may read only through this object, and what is in `key`."""
        known = cache.get(key)
        changes = self._changes(known["asked"]) if known else None
        if changes is None:
            self._asked = {}
            value = work()
            known = {"value": value, "asked": [[*question, answer] for question, answer in self._asked.items()]}
        if changes != 0:
            cache.put(key, known)
        return known["value"]

    def _changes(self, asked: list[list[Any]]) -> int | None:
        """Count the files that have a new stamp and their old content, and note the stamp. None if more changed."""
        changes = 0
        for record in asked:
            topic, path, answer = record
            if topic != "content":
                if self._answer(topic, path) != answer or answer is None:
                    return None
            elif answer[0] is None or self._answer("stamp", path) != answer[0]:
                record[2] = self._answer(topic, path)
                if record[2][1] != answer[1]:
                    return None
                changes += record[2][0] != answer[0]
        return changes

    def _answer(self, topic: str, path: str) -> Any:
        if (topic, path) not in self._answers:
            self._answers[topic, path] = _QUESTIONS[topic](path)
        return self._answers[topic, path]

    def _ask(self, topic: str, file: File) -> Any:
        """Of an archive, only the stamp is noted."""
        question = ("stamp", str(file.archive.file)) if isinstance(file, PackedPath) else (topic, str(file))
        self._asked[question] = answer = self._answer(*question)
        return answer

    def is_file(self, file: File) -> bool:
        kind = self._ask("kind", file)
        return is_file(file) if isinstance(file, PackedPath) else kind in (_FILE, _LINKED_FILE)

    def is_dir(self, file: File) -> bool:
        kind = self._ask("kind", file)
        return is_dir(file) if isinstance(file, PackedPath) else bool(kind == _FOLDER)

    def real(self, file: File) -> File:
        if isinstance(file, PackedPath):
            return real(file)
        if self._ask("kind", file) == _FILE:
            return Path(self._ask("real", file.parent), file.name)
        return Path(self._ask("real", file))

    def watch(self, file: File) -> None:
        """Make the result depend on a file's content."""
        self._ask("content", file)

    def read(self, file: File) -> bytes:
        """Raises UnreadableError."""
        self.watch(file)
        return read_bytes(file)


def _kind(path: str) -> str:
    try:
        mode = os.lstat(path).st_mode
    except (OSError, ValueError):
        return ""
    if stat.S_ISLNK(mode):
        return _LINKED_FILE if os.path.isfile(path) else _FOLDER if os.path.isdir(path) else ""
    return _FILE if stat.S_ISREG(mode) else _FOLDER if stat.S_ISDIR(mode) else ""


def _content(path: str) -> list[str | None]:
    """The stamp comes first, so that a change while the file is read spoils it."""
    before = stamp(path)
    try:
        return [before, hashlib.sha256(read_bytes(Path(path))).hexdigest()[:24]]
    except UnreadableError as error:
        return [None, error.rule_id]


def _real(path: str) -> str:
    return path if "\0" in path else os.path.realpath(path)


_QUESTIONS: dict[str, Callable[[str], Any]] = {"kind": _kind, "real": _real, "stamp": stamp, "content": _content}
