"""Find passwords by where they stand in text that a user wrote. Unlike a key, a password need not look like one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from dshconf.base.patterns import lazy_pattern
from dshconf.secrets.names import is_likely_secret_name, is_secret_name, is_secret_place
from dshconf.secrets.randomness import random_spans, short_key_spans
from dshconf.secrets.shapes import PLACEHOLDER, Span
from dshconf.syntax.values import KeyPath

_HOST = r"(?:(?:[\w-]+\.)+[a-z]{2,}\b|\d+(?:\.\d+){3}|localhost\b|\[[\da-f:]+\]|(?:tcp|unix)\(|[a-z][\w-]*[:/]\w|//\w)"
# The password runs to the last `@`, whatever it holds. After `http:`, digits and a slash are a port.
_LOGINS = (
    lazy_pattern(r"""(?<!http)(?<!https)://[^/\s:@'"]{0,80}:((?:(?!://)[^\n'"]){1,200})@(?=[\w\[/])"""),
    lazy_pattern(r"""://[^/\s:'"]{0,80}:(?!\d{1,5}(?:[/?#\s,;)]|$))((?:(?!://)[^\n'"]){1,200})@(?=[\w\[])"""),
    lazy_pattern(
        r"""(?<![^\s='"`])(?!(?:npm|mailto|file|link|git\w*|workspace|sip):)[\w.-]{1,60}:(?!//|\s)"""
        rf"""((?:(?!://)[^\n'"]){{1,100}})@(?!sha\d){_HOST}"""
    ),
    lazy_pattern(r"""(?<![\w@/.-])\w{1,60}/([^\s/'"@]{1,100})@(?://)?[\w.-]+:\d{2,5}\b"""),  # as Oracle writes it
)
# A name and its value, however they are joined and quoted: JSON inside a string, a header, a slip of the keyboard.
_PAIR = lazy_pattern(
    r"""(?<![\w.-])(?:(?P<flag>--?[\w-]{1,60})(?:\\*["']? *, *| +)"""
    r"""|(?P<name>[\w.-]{1,60})(?P<closed>\\*["'”])? *(?P<joint>[:：＝]|=(?![=>])) *)(?P<quote>\\*["'`]|[“{])?"""
)
_FIELDS = lazy_pattern(r"=[^;]*;\s*\w[\w ]*=")  # of a connection string, where a value ends only at a semicolon
_CLOSERS = {"“": "”", "{": "}"}
_NO_PASSWORD = lazy_pattern(r"[$<{%!/~*-].*|true|false|null|none|v?\d{1,3}(?:\.\d+)*|process\.env.*|ctx\..*", re.DOTALL)
_PLAIN_WORD = lazy_pattern(r"[A-Za-z][a-z_-]*[.!?]?|[A-Z_]+|[^\x00-\x7f]+")
_SCHEME = lazy_pattern(r"(?i)(?:bearer|basic|token) +")
# One letter may mean a port, a package or a password, so the value has to look like one too.
_SHORT_FLAGS, _USER_FLAGS = ("-p", "-P", "-a", "-k", "-w", "-t", "-s"), ("-u", "-U", "--user", "--proxy-user")
_WEAK = lazy_pattern(r"(?=.*[A-Za-z])(?=.*[\d!#$%^&*])(?!python\d|node\d)[A-Za-z\d][^\s/:.=]{5,}(?<!-\d)(?<!@\d)")
_JOINED_FLAG = lazy_pattern(r"(?<![^\s'\"])-p([^\s'\"]{6,})")
_VARIABLE = lazy_pattern(r"([A-Za-z_][\w-]*) *[=:：＝] *(?!//)(?=\S)")


@lru_cache(maxsize=1024)  # the name of a plugin repeats in many rows
def written_spans(text: str, path: KeyPath = (), flag: str = "", *, guesses: bool = False) -> tuple[Span, ...]:
    """Find the secrets in a text at `path`, which as an argument follows `flag`. It is too eager for dsh's own text.

    With `guesses`, it also finds what is only likely to be one.
    """
    spans = [*_after_names(text, is_likely_secret_name if guesses else is_secret_name), *_in_bag(text, path)]
    if "@" in text[1:]:  # a package's scope is no login
        spans += [found.span(1) for login in _LOGINS for found in login.finditer(text)]
    spans += [found.span(1) for found in _JOINED_FLAG.finditer(text) if _WEAK.fullmatch(found[1])]
    spans += _after_flag(flag, text, 0)
    if not (path and str(path[-1]).lower().endswith(("model", "version", "commit", "sha", "sha256", "checksum"))):
        spans += random_spans(text)
        if guesses and ("://" in text or "args" in path or "command" in path):
            spans += short_key_spans(text)
    return tuple(span for span in spans if not PLACEHOLDER.fullmatch(text, *span) and "${" not in text[slice(*span)])


def _after_names(text: str, names_a_secret: Callable[[str], bool]) -> Iterator[Span]:
    for pair in _PAIR.finditer(text):
        name = pair["flag"] or pair["name"].rpartition(".")[2]
        if not (names_a_secret(name) or name in (*_SHORT_FLAGS, *_USER_FLAGS)):
            continue
        start = scheme.end() if (scheme := _SCHEME.match(text, pair.end())) else pair.end()
        value = text[start : _end_of_value(text, start, pair)]
        if not names_a_secret(name):
            yield from _after_flag(name, value, start)
        elif value and not _NO_PASSWORD.fullmatch(value) and (scheme or _is_meant(pair, name, value)):
            yield start, start + len(value)


def _end_of_value(text: str, start: int, pair: re.Match[str]) -> int:
    if quote := pair["quote"]:
        end = rf"(?<!\\){re.escape(_CLOSERS.get(quote, quote))}|\n"
    else:
        end = r"[;\n'\"]" if pair["joint"] == "=" and _FIELDS.search(text[:2000]) else r"""[\s&"'`;,)}\]]|\\+["']"""
    found = re.compile(end).search(text, start, start + 500)
    return found.start() if found else min(len(text), start + 500)


def _is_meant(pair: re.Match[str], name: str, value: str) -> bool:
    """Tell an assignment from prose, code and scopes, as in `the password: never say it` and `token:read`."""
    if name.lower() == "key" or pair["quote"] == "{":
        return pair["joint"] == "=" and name.lower() != "key"
    is_formal = pair["flag"] or pair["quote"] or pair["closed"] or name.isupper() or "-" in name
    is_alone = pair.string.strip() == pair[0] + value and not pair[0].endswith(":")
    return bool(is_formal or is_alone or not _PLAIN_WORD.fullmatch(value))


def _after_flag(flag: str, value: str, start: int) -> Iterator[Span]:
    user, _, password = value.partition(":")
    if flag in _USER_FLAGS and password and not password.isdigit() and not password.startswith("//"):
        yield start + len(user) + 1, start + len(value)
    elif flag in _SHORT_FLAGS and _WEAK.fullmatch(value):
        yield start, start + len(value)


def _in_bag(text: str, path: KeyPath) -> Iterator[Span]:
    """Find the values of variables or headers that are written as text, where a mapping belongs."""
    keys = tuple(key for key in path if isinstance(key, str))
    for line in re.finditer(r"\S.*", text) if keys and is_secret_place((keys[-1], "any")) else ():
        if (found := _VARIABLE.match(text, line.start(), line.end())) and is_secret_place((keys[-1], found[1])):
            yield found.end(), line.end()
