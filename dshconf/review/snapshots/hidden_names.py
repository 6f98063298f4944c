"""Fingerprints for secrets that stand as names, such as a row's id or a label of a host.

Rows, risks and tools are compared by their names, and which secrets are known differs from one machine to the next. So
these are put in last, and before a comparison they are spelt out again with the words of the other side.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from dshconf.review.snapshots.fingerprints import fingerprint
from dshconf.review.snapshots.row_records import Record
from dshconf.secrets.masking import Secrets
from dshconf.secrets.secret_words import WORD, SecretWords
from dshconf.syntax.values import Value

HIDDEN_NAME = re.compile(r"<secret-[0-9a-f]{8}-[0-9a-f]{8}>")
_MOST_GUESSES = 200  # words that do not look secret here. Each takes a slow hash.


def name_fingerprint(word: str) -> str:
    digits = fingerprint("", ("names",), word).removeprefix("<secret-")
    return f"<secret-{digits[:8]}-{digits[8:]}"


def with_hidden_names(record: Record, judge: SecretWords) -> Record:
    """Replace each secret word wherever it stands."""
    words = _secret_words(set(_texts(record)), judge)
    return _with_words(record, {word: name_fingerprint(word) for word in words})


def spelt_out(record: Record, other: Value, secrets: Secrets) -> Record:
    """Put back the hidden names that `other` holds in full. They stay hidden in what is published of a comparison."""
    ours = _words(_texts(record))
    hidden = set(filter(HIDDEN_NAME.fullmatch, ours))
    if not hidden:
        return record
    texts = set(_texts(other))
    theirs = _words(texts)
    hidden -= theirs
    likely = _secret_words(texts, SecretWords(secrets, lambda word: word in ours))
    others = sorted(word for word in theirs - ours - likely if not word.startswith("<"))
    found: dict[str, str] = {}
    for word in [*likely, *others[:_MOST_GUESSES]]:
        if len(found) == len(hidden):
            break
        if name_fingerprint(word) in hidden:
            found[name_fingerprint(word)] = word
    secrets.hidden_names.update(found.values())
    return _with_words(record, found)


def _secret_words(texts: Iterable[str], judge: SecretWords) -> set[str]:
    return {text[start:end] for text in texts for start, end in judge.spans(text)}


def _words(texts: Iterable[str]) -> set[str]:
    return set(WORD.findall("\n".join(texts)))


def _texts(value: Value) -> Iterator[str]:
    """Yield the keys and texts of a record, less the digests, versions and line numbers that dshconf has put there."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(key)
            if key not in ("digest", "version", "runtime", "lines", "checksum") or not isinstance(item, str):
                yield from _texts(item)


def _with_words(record: Record, replacements: Mapping[str, str]) -> Record:
    if not replacements:
        return record
    changed: Record = with_texts(record, lambda text: WORD.sub(lambda word: replacements.get(word[0], word[0]), text))
    return changed


def with_texts(value: Value, change: Callable[[str], str]) -> Value:
    """Return a copy in which each key and each text has been through `change`."""
    if isinstance(value, dict):
        return {with_texts(key, change): with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
