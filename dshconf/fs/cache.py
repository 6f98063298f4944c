"""What earlier runs worked out, in files that are private to the user and lie outside the dsh home.

Nothing depends on it: an entry that is missing, damaged or can't be written only costs time.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from dshconf.base.frozen import frozen
from dshconf.base.messages import Message
from dshconf.fs.atomic import write_file
from dshconf.fs.machine import Machine

MOST_ENTRIES = 500  # of one kind; those that were used least recently go first
_MESSAGE = "__message"


@frozen
class Cache:
    """JSON values and messages of one kind. A key is any JSON value, and must hold all that the value depends on."""

    machine: Machine
    kind: str  # the name of its folder. End it with a number, and raise that when the values change their meaning.
    most_entries: int = MOST_ENTRIES

    @cached_property
    def folder(self) -> Path:
        return self.machine.cache_dir / self.kind

    def get(self, key: object) -> Any:
        """Return the value that was put under a key, or None."""
        name = _name(key)
        path = os.path.join(self.folder, name)
        try:
            with open(path, "rb", buffering=0) as file:
                checksum, _, body = file.read().partition(b"\n")
        except OSError:
            return None
        if checksum != _checksum(name, body):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return json.loads(body, object_hook=_restored if _MESSAGE.encode() in body else None)

    def put(self, key: object, value: object) -> None:
        name, body = _name(key), json.dumps(value, separators=(",", ":"), default=_stored).encode()
        with contextlib.suppress(OSError):
            write_file(self.folder / name, _checksum(name, body) + b"\n" + body, durable=False)
            self._prune()

    def _prune(self) -> None:
        files = list(self.folder.iterdir())
        if len(files) > self.most_entries:
            for file in sorted(files, key=os.path.getmtime)[: -(self.most_entries * 3 // 4)]:
                file.unlink()


def _stored(message: Message) -> object:
    return {_MESSAGE: [message.template, message.arguments, message.plural]}


def _restored(stored: dict[str, Any]) -> object:
    return Message(*stored[_MESSAGE]) if stored.keys() == {_MESSAGE} else stored


def _name(key: object) -> str:
    return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]


def _checksum(name: str, body: bytes) -> bytes:
    return hashlib.sha256(name.encode() + body).hexdigest().encode()
