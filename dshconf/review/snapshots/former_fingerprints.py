"""The fingerprints of formats 1 and 2, for comparing a profile with such a snapshot.

A few secrets got one each. Many were laid out in a grid, and each of its lines and columns got one. A secret is
unchanged if its line or its column is.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import lru_cache

from dshconf.review.snapshots.fingerprints import ALONE, Fingerprints, Hidden, replaced, slow_hash
from dshconf.secrets.harmless_forms import POOLED
from dshconf.syntax.values import KeyPath, Value

_MOST_ALONE, _MOST_LINES, _SHARED_LINES, _COLUMNS = 24, 24, 12, 12


class FormerFingerprints(Fingerprints):
    """Hashes in the way of an `earlier` record."""

    def __init__(self, earlier: dict[str, Value]) -> None:
        super().__init__()
        self._known = json.dumps({key: value for key, value in earlier.items() if key != "env"})

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(row: str, path: KeyPath, text: str) -> str:
        return f"<secret-{slow_hash((row, *path), text).hex()}>"

    def _hash(self, hidden: list[Hidden], threads: Executor) -> Iterator[str]:
        if not (POOLED.search(self._known) or (len(hidden) > _MOST_ALONE and not ALONE.search(self._known))):
            return super()._hash(hidden, threads)
        pools = _pools(hidden)
        return _pooled(hidden, pools, threads.map(_pool_hash, pools))


def _pooled(secrets: list[Hidden], pools: list[list[Hidden]], hashes: Iterator[bytes]) -> Iterator[str]:
    parts: dict[Hidden, list[str]] = {secret: [] for secret in secrets}
    for pool, key in zip(pools, hashes, strict=True):
        for number, secret in enumerate(pool):
            parts[secret].append(hashlib.blake2s(b"%d" % number, key=key, digest_size=6).hexdigest())
    for secret in secrets:
        yield f"<secret-{'-'.join(parts[secret])}>"


def _pools(secrets: list[Hidden]) -> list[list[Hidden]]:
    """Return the grid's lines, then its columns. A line holds secrets of one row, unless there are many rows."""
    is_shared = len({secret.row for secret in secrets}) > _MOST_LINES
    groups: dict[object, list[Hidden]] = {}
    for secret in sorted(secrets, key=lambda secret: json.dumps(secret[:2])):
        number = hashlib.sha256(ascii(secret.row).encode()).digest()[0] % _SHARED_LINES
        groups.setdefault(number if is_shared else secret.row, []).append(secret)
    lines = [group[at : at + _COLUMNS] for group in groups.values() for at in range(0, len(group), _COLUMNS)]
    return [*lines, *filter(None, ([line[at] for line in lines if at < len(line)] for at in range(_COLUMNS)))]


def _pool_hash(pool: list[Hidden]) -> bytes:
    return slow_hash([secret[:2] for secret in pool], json.dumps([secret.text for secret in pool]))


def aligned(record: Value, other: Value) -> Value:
    """Spell each pooled fingerprint as the `other` record does, where a line or a column shows it to be unchanged."""
    theirs = {part: found[0] for found in POOLED.finditer(json.dumps(other)) for part in enumerate(found.groups())}
    return replaced(record, POOLED, lambda found: theirs.get((0, found[1])) or theirs.get((1, found[2])) or found[0])
