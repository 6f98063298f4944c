"""A private folder in which equal contents are stored once, each under its SHA-256."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Collection
from pathlib import Path

from dshconf.base.frozen import frozen
from dshconf.base.patterns import lazy_pattern
from dshconf.fs.atomic import leftovers, write_file

_DIGEST = lazy_pattern(r"[0-9a-f]{64}")


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@frozen
class Blobs:
    """Hold one lock from `put` until a record names the digest, and around `keep_only`."""

    folder: Path

    def put(self, data: bytes) -> str:
        """Store the bytes unless a sound copy is there, and return their digest."""
        digest = digest_of(data)
        try:
            self.get(digest)
        except ValueError:
            write_file(self.folder / digest, data)
        return digest

    def get(self, digest: str) -> bytes:
        """Return the bytes. Raises ValueError if they are missing or damaged."""
        if _DIGEST.fullmatch(digest):
            with contextlib.suppress(OSError):
                data = (self.folder / digest).read_bytes()
                if digest_of(data) == digest:
                    return data
        raise ValueError(f"the stored file {digest} is missing or damaged")

    def keep_only(self, digests: Collection[str]) -> None:
        """Delete all other contents, and what a killed writer left."""
        if not self.folder.is_dir():
            return
        for name in os.listdir(self.folder):
            if _DIGEST.fullmatch(name) and name not in digests:
                (self.folder / name).unlink(missing_ok=True)
        for leftover in leftovers(self.folder):
            leftover.unlink(missing_ok=True)
