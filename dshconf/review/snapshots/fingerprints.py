"""Fingerprints, which stand for hidden values so that a change shows and the value does not.

Each is a slow hash of one value, salted by its row and keys. Changing any of this changes the snapshot's format.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import lru_cache

from dshconf.base.named_tuple import NamedTuple
from dshconf.fs.cache import Cache
from dshconf.syntax.values import KeyPath, Value

ALONE = re.compile(r"<secret-[0-9a-f]{16}>")
_FEW = 8  # values, which are hashed again rather than cached
_THREADS = 8  # each takes 8 MB
_SHORT = 16  # characters. Nearly every password in the lists that guessers use is no longer.
_FULL_COST, _LONG_COST = 1 << 13, 1 << 10


class Hidden(NamedTuple):
    row: str
    path: KeyPath
    text: str


def slow_hash(salt: Iterable[Value], text: str, cost: int = _FULL_COST) -> bytes:
    seasoning = json.dumps(["dshconf-snapshot", *salt]).encode()
    return hashlib.scrypt(text.encode("utf-8", "surrogatepass"), salt=seasoning, n=cost, r=8, p=1, dklen=8)


@lru_cache(maxsize=4096)
def fingerprint(row: str, path: KeyPath, text: str) -> str:
    """A long text, such as a key or a path, takes less time. The fingerprint does not tell which it was."""
    cost = _FULL_COST if len(text) <= _SHORT else _LONG_COST
    return f"<secret-{slow_hash((row, *path), text, cost).hex()}>"


@lru_cache(maxsize=1024)
def slow_digest(name: str, digest: str) -> str:
    """Hash a digest again. That of a small file would be a fast way to test guesses at a secret in it."""
    return f"scrypt:{slow_hash((name,), digest).hex()}"


def stands_for(stored: str, text: str, hashed: Callable[[str], str]) -> bool:
    """Tell whether a text, with any parts of it as fingerprints, is this one. It needs no rule of what is secret."""
    if not (found := ALONE.search(stored)) or stored == text:
        return stored == text
    if text[: found.start()] != stored[: found.start()]:
        return False
    text, rest = text[found.start() :], stored[found.end() :]
    following = ALONE.split(rest)[0]
    ends = [end.start() for end in re.finditer(f"(?={re.escape(following)})", text)] if following else [len(text)]
    fitting = (end for end in ends[:20] if hashed(text[:end]) == found[0])
    return any(stands_for(rest, text[end:], hashed) for end in fitting)


class Fingerprints:
    """Collects the hidden values of one record, so that they can be hashed side by side."""

    def __init__(self, cache: Cache | None = None) -> None:
        self._cache = cache
        self._mark = os.urandom(6).hex()
        self._numbers: dict[Hidden, int] = {}
        self.texts: dict[str, str] = {}  # by fingerprint, once those are filled in

    @staticmethod
    def of(row: str, path: KeyPath, text: str) -> str:
        """Without the indexes, a new item of a list leaves the fingerprints of the others as they are."""
        return fingerprint(row, tuple(key for key in path if isinstance(key, str)), text)

    def placeholder(self, row: str, path: KeyPath, text: str) -> str:
        number = self._numbers.setdefault(Hidden(row, path, text), len(self._numbers))
        return f"<secret-{self._mark}:{number}>"

    def start(self) -> Callable[[Value], Value]:
        """Begin to hash. The result fills in a value's placeholders."""
        hidden = list(self._numbers)
        threads = ThreadPoolExecutor(min(_THREADS, os.cpu_count() or 1))
        # The key is a slow hash of all the values together, so the cache makes no guess cheaper.
        cache = self._cache if len(hidden) > _FEW else None
        key = slow_hash(("all",), json.dumps(hidden)).hex() if cache else ""
        known = cache.get(key) if cache else None
        pending = known if isinstance(known, list) and len(known) == len(hidden) else self._hash(hidden, threads)
        threads.shutdown(wait=False)

        def fill(value: Value) -> Value:
            marks = list(pending)
            if cache and pending is not known:
                cache.put(key, marks)
            self.texts = {mark: each.text for mark, each in zip(marks, hidden, strict=True)}
            return replaced(value, re.compile(rf"<secret-{self._mark}:(\d+)>"), lambda found: marks[int(found[1])])

        return fill

    def _hash(self, hidden: list[Hidden], threads: Executor) -> Iterator[str]:
        return threads.map(lambda each: self.of(*each), hidden)


def replaced(value: Value, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]) -> Value:
    text = json.dumps(value)
    return json.loads(pattern.sub(replace, text)) if pattern.search(text) else value
