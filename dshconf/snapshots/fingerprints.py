"""Fingerprints, which stand for secrets in a snapshot so that a change shows and the secret does not.

Each rests on a slow hash, to make guessing dear. A few secrets get one each. Many are laid out in a grid, and each of
its lines and columns gets one: that takes far fewer hashes, and a guess is no cheaper, since it must be right for a
whole line or column. A secret is unchanged if its line or its column is. Changing any of this changes the format.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import NamedTuple

from dshconf.syntax.values import KeyPath, Value

ALONE = re.compile(r"<secret-[0-9a-f]{16}>")
POOLED = re.compile(r"<secret-([0-9a-f]{12})-([0-9a-f]{12})>")
FINGERPRINT = re.compile(r"<secret-[0-9a-f-]{16,25}>")
_MOST_ALONE, _MOST_LINES, _SHARED_LINES, _COLUMNS = 24, 24, 12, 12
_THREADS = 8  # each takes 8 MB


class _Secret(NamedTuple):
    address: str
    path: KeyPath
    text: str


def _slow_hash(salt: Iterable[Value], text: str) -> bytes:
    seasoning = json.dumps(["dshconf-snapshot", *salt]).encode()
    return hashlib.scrypt(text.encode("utf-8", "surrogatepass"), salt=seasoning, n=1 << 13, r=8, p=1, dklen=8)


@lru_cache(maxsize=1024)
def fingerprint(address: str, path: KeyPath, secret: str) -> str:
    """Hash one secret, salted by its place."""
    return f"<secret-{_slow_hash((address, *path), secret).hex()}>"


def slow_digest(name: str, digest: str) -> str:
    """Hash a digest again. That of a small file would be a fast way to test guesses at a secret in it."""
    return f"scrypt:{fingerprint(name, (), digest)[8:-1]}"


def stands_for(stored: str, text: str, address: str, path: KeyPath) -> bool:
    """Tell whether a text, with any parts of it as fingerprints, is this one. It needs no rule of what is secret."""
    if not (found := ALONE.search(stored)) or stored == text:
        return stored == text
    if text[: found.start()] != stored[: found.start()]:
        return False
    text, rest = text[found.start() :], stored[found.end() :]
    following = ALONE.split(rest)[0]
    ends = [end.start() for end in re.finditer(f"(?={re.escape(following)})", text)] if following else [len(text)]
    fitting = (end for end in ends[:20] if fingerprint(address, path, text[:end]) == found[0])
    return any(stands_for(rest, text[end:], address, path) for end in fitting)


class Fingerprints:
    """Collects the secrets of one record, so that they can be hashed together."""

    def __init__(self) -> None:
        self._mark = os.urandom(6).hex()
        self._numbers: dict[_Secret, int] = {}

    def placeholder(self, address: str, path: KeyPath, secret: str) -> str:
        number = self._numbers.setdefault(_Secret(address, path, secret), len(self._numbers))
        return f"<secret-{self._mark}:{number}>"

    def start(self, earlier: Value = None) -> Callable[[Value], Value]:
        """Begin to hash, in the way of an `earlier` record. The result fills in a value's placeholders."""
        known, secrets = json.dumps(earlier), list(self._numbers)
        is_pooled = POOLED.search(known) or (len(secrets) > _MOST_ALONE and not ALONE.search(known))
        threads = ThreadPoolExecutor(min(_THREADS, os.cpu_count() or 1))
        pools = _pools(secrets) if is_pooled else []
        hashes = threads.map(_pool_hash, pools) if is_pooled else None
        alone = () if is_pooled else threads.map(lambda secret: fingerprint(*secret), secrets)
        threads.shutdown(wait=False)

        def fill(value: Value) -> Value:
            parts: dict[_Secret, list[str]] = {secret: [] for secret in secrets}
            for pool, key in zip(pools, hashes or (), strict=True):
                for number, secret in enumerate(pool):
                    parts[secret].append(hashlib.blake2s(b"%d" % number, key=key, digest_size=6).hexdigest())
            texts = list(alone) or [f"<secret-{'-'.join(parts[secret])}>" for secret in secrets]
            return _replaced(value, re.compile(rf"<secret-{self._mark}:(\d+)>"), lambda found: texts[int(found[1])])

        return fill


def _pools(secrets: list[_Secret]) -> list[list[_Secret]]:
    """Return the grid's lines, then its columns. A line holds secrets of one row, unless there are many rows."""
    is_shared = len({secret.address for secret in secrets}) > _MOST_LINES
    groups: dict[object, list[_Secret]] = {}
    for secret in sorted(secrets, key=lambda secret: json.dumps(secret[:2])):
        number = hashlib.sha256(ascii(secret.address).encode()).digest()[0] % _SHARED_LINES
        groups.setdefault(number if is_shared else secret.address, []).append(secret)
    lines = [group[at : at + _COLUMNS] for group in groups.values() for at in range(0, len(group), _COLUMNS)]
    return [*lines, *filter(None, ([line[at] for line in lines if at < len(line)] for at in range(_COLUMNS)))]


def _pool_hash(pool: list[_Secret]) -> bytes:
    return _slow_hash([secret[:2] for secret in pool], json.dumps([secret.text for secret in pool]))


def aligned(record: Value, other: Value) -> Value:
    """Spell each pooled fingerprint as the `other` record does, where a line or a column shows it to be unchanged."""
    theirs = {part: found[0] for found in POOLED.finditer(json.dumps(other)) for part in enumerate(found.groups())}
    return _replaced(record, POOLED, lambda found: theirs.get((0, found[1])) or theirs.get((1, found[2])) or found[0])


def _replaced(value: Value, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]) -> Value:
    text = json.dumps(value)
    return json.loads(pattern.sub(replace, text)) if pattern.search(text) else value
