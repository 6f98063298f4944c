"""Decide what may be published of a message: dshconf's own words, and names that are known to be harmless.

A message may quote anything, such as a plugin's error or a server's last words, so every other word is hidden.
"""

from __future__ import annotations

import errno
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from dshconf.secrets import harmless_forms as forms
from dshconf.secrets.shapes import Span

_WORD = re.compile(rf"""{forms.FINGERPRINT.pattern}|[^\s"'`,;()\[\]{{}}<>…“”]+""")
_RUN = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|.")
_COMPOUND = re.compile(r"(?:[\w./\\:=*$#+|&?!~^%-]|@(?!\d+\Z))+")
_ALWAYS = re.compile(
    rf"{forms.FINGERPRINT.pattern}|\*+|!!js|[<>=^~]*{forms.VERSION}|{forms.IP_ADDRESS.pattern}|\d{{1,3}}|\W{{1,3}}"
)
# A package, a variable, a tool of an MCP server, a host, or a date.
_NAMED = re.compile(
    rf"{forms.SCOPED_PACKAGE.pattern}|[a-z][a-z\d._-]*@{forms.VERSION}|{forms.VARIABLE.pattern}|mcp__[\w-]+\*?"
    r"|(?:[a-z\d-]+\.)+(?:com|org|net|io|ai|cn|dev|app)(?::\d{1,5})?|20\d\d-\d\d-\d\d"
)
_ENDING = re.compile(rf"(?::\d{{1,6}}){{1,2}}\Z|@{forms.VERSION}\Z")
# Beside dshconf's own, the words of usual errors.
_ERROR_WORDS = """
aborted access authentication certificate connect connection denied exceeded expired forbidden handshake incorrect
initialize invalid login properties reach reading refused rejected reset responded timed traceback unable
unauthorized unavailable uncaught unexpected unhandled unreachable unsupported supported enotfound
"""


@cache
def _own_text() -> str:
    """Return dshconf's source in lower case, with a space for each mark that no word holds."""
    source = b" ".join(file.read_bytes() for file in Path(__file__).parents[1].rglob("*.py")).lower()
    kept = b"abcdefghijklmnopqrstuvwxyz0123456789._-/"
    return source.translate(bytes(byte if byte in kept else ord(" ") for byte in range(256))).decode()


@cache
def _own_words() -> frozenset[str]:
    """Return the words of that text, both with their inner punctuation and without."""
    words = {word.rstrip(".") for word in set(_own_text().split())}
    runs = _RUN.findall(" ".join(words))
    return frozenset({*words, *runs, *(name.lower() for name in errno.errorcode.values())})


def _is_own_word(word: str) -> bool:
    """Most commands ask about a few words, and to search for those is much quicker than to list all."""
    is_listed = _own_words.cache_info().currsize
    if not is_listed and re.fullmatch(r"\w+", word) and f" {word} " in _own_text():
        return True
    return word in _own_words()


def _is_own_use(text: str, start: int, end: int) -> bool:
    """Tell whether one of our words, which is also a hidden value, stands beside the words that we put there."""
    word = text[start:end].lower()
    if text[start - 1 : start] in ("'", '"') and text[end : end + 1] == text[start - 1]:
        return False
    if len(word) < 4:
        return True
    before, after = re.search(r"[\w-]+\W{1,2}\Z", text[max(0, start - 40) : start]), re.match(r" [a-z]+", text[end:])
    pairs = []
    if before:
        pairs.append(re.sub(r"[^\w./-]", " ", before[0].lower()) + word)
    if after:
        pairs.append(word + after[0])
    return bool(pairs) and all(pair in _own_text() for pair in pairs)


def _words(text: str) -> Iterator[tuple[int, str]]:
    for found in _WORD.finditer(text):
        yield found.start(), found[0].rstrip(".:?!") or found[0]


class KnownWords:
    def __init__(self) -> None:
        self._names: set[str] = set()  # and their words
        self._runs: set[str] = set()  # of letters and digits, in those
        self._hidden: set[str] = set()
        self._hidden_words: set[str] = set()
        self._written: set[str] = set()

    def allow(self, text: str) -> None:
        """Record a harmless text, such as a row's id."""
        if text not in self._names:
            self._names.update((text, *(word for _, word in _words(text))))
            self._runs.update(_RUN.findall(text))

    def forbid(self, text: str) -> None:
        """Record a value that is hidden, so that it stays so even if it is made of known words."""
        self._hidden.add(text)
        self._hidden_words.update(word for _, word in _words(text))

    def suspect(self, text: str) -> None:
        """Record the text of a user's file, with its comments and the lines that do not parse."""
        self._written.update(word for _, word in _words(text))

    def spans(self, text: str) -> list[Span]:
        """Return the parts of a message that may not be published."""
        spans = list(self._value_spans(text))
        for start, word in _words(text):
            if word in self._names:  # a hidden value may be a part of it, as of a row's id
                spans = [span for span in spans if not (start <= span[0] and span[1] <= start + len(word))]
                continue
            if forms.SCHEME.match(word):
                spans += [(start + first, start + last) for first, last in forms.url_spans(word)]
            elif not self._is_known(word):
                spans.append((start, start + len(word)))
        return spans

    @staticmethod
    def is_own(word: str) -> bool:
        return _is_own_word(word)

    def _value_spans(self, text: str) -> Iterator[Span]:
        for value in self._hidden:
            if value not in text or value in self._names:
                continue
            is_ours = len(value) < 4 or _is_own_word(value.lower())
            edge = r"[\w./-]" if is_ours else r"[^\W_]"
            for found in re.finditer(rf"(?<!{edge}){re.escape(value)}(?!{edge})", text):
                if not (is_ours and _is_own_use(text, *found.span())):
                    yield found.span()

    def _is_known(self, word: str) -> bool:
        if _is_own_word(word.lower()) and not word.isdigit():
            return True
        if _ALWAYS.fullmatch(word):
            return True
        if word in self._hidden_words:
            return False
        if word.isdecimal():
            return len(word) < 16 and forms.is_small(int(word))
        if _NAMED.fullmatch(word):
            return True
        runs = _RUN.findall(_ENDING.sub("", word))
        if word in self._written:
            return all(run in self._runs for run in runs)
        return _COMPOUND.fullmatch(word) is not None and all(map(self._is_known_run, runs))

    def _is_known_run(self, run: str) -> bool:
        if run in self._runs or (run.isdigit() and len(run) <= 2):
            return True
        if run.isdigit():
            return False
        if _is_own_word(run.lower()):
            return True
        humps = _HUMP.findall(run)
        return run not in self._hidden_words and all(len(hump) > 1 and _is_own_word(hump.lower()) for hump in humps)
