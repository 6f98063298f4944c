"""The forms of text that are harmless to publish. Each `*_spans` function returns the parts that are not."""

from __future__ import annotations

import posixpath
import re

from dshconf.base.patterns import lazy_pattern
from dshconf.secrets.shapes import Span

FINGERPRINT = lazy_pattern(r"<secret-[0-9a-f-]{16,25}>")
POOLED = lazy_pattern(r"<secret-([0-9a-f]{12})-([0-9a-f]{12})>")  # in snapshots of formats 1 and 2
VERSION = r"v?\d{1,4}(?:\.\d{1,4}){1,2}(?:-(?:rc|alpha|beta|next|dev|pre|canary)(?:[.-]?\d{1,4})*)?"
PINNED = rf"(?:(?:@|==|:)(?:[~^]?{VERSION}|\d{{1,3}}|latest|next))?"
SCOPED_PACKAGE = lazy_pattern(rf"@[a-z\d][a-z\d._-]*(?:/[a-z\d][a-z\d._-]*)+{PINNED}")
NAME = lazy_pattern(r"(?!.*(?:\.\.|://|:.*@))[@\w][\w.:/@+*\[\]-]{0,119}")
VARIABLE = lazy_pattern(r"[A-Z][A-Z\d]{0,15}(?:_[A-Z\d]{1,15})+")
HOST = lazy_pattern(r"(?:[A-Za-z\d*][A-Za-z\d._-]{0,252}|\[[\da-fA-F:.]+\])(?::\d{1,5})?|[\da-f]*:[\da-f]*:[\da-f:]*")
IP_ADDRESS = lazy_pattern(r"(?:(?:\d{1,3}\.){3}\d{1,3}|localhost)(?::\d{1,5})?")
SCHEME = lazy_pattern(r"(?:jdbc:)?[a-z][a-z\d+]{1,20}://")

_AUTHORITY = lazy_pattern(r"(?:(?:[A-Za-z\d._-]|\*{8})+|\[[\da-fA-F:.]+\])(?::\d{1,5})?(?=[/?#;]|\Z)")
_USUAL_ROUTE = lazy_pattern(
    r"(?:/(?:v\d{1,2}(?:beta)?|api|mcp|sse|openai|anthropic|compatible-mode|chat|completions|logs|traces|search)"
    r"(?![^/?#]))*/?"
)
_SCRIPT = lazy_pattern(r"[\w.-]{1,60}\.(?:[cm]?[jt]s|py|sh|ps1|cmd|bat|rb|exe|jar)")
_PORTABLE_START = lazy_pattern(r"(?:\$DSH_HOME|\.{1,2}|~)?[/\\]")
_KEY_PART = lazy_pattern(r"[A-Za-z]{1,40}|[A-Za-z]{0,2}\d{1,3}[A-Za-z]{0,8}")
_NUMBERED_WORD = lazy_pattern(r"(?i)(base|sha|utf|oauth|https?|ipv|gpt|qwen|llama|glm|win|python|node|neo)\d{1,3}")


def is_plain_key(key: str) -> bool:
    """Tell whether a key reads as the name of a setting, a variable or a header: words, and hardly any digits."""
    words = _NUMBERED_WORD.sub(r"\1", key).lstrip("_$")
    parts = re.split(r"[-_]{1,2}|\.(?!\d)|(?<=\d)\.|(?<=[a-z\d])(?=[A-Z])", words)
    return len(key) <= 80 and all(map(_KEY_PART.fullmatch, parts))


def is_small(number: float) -> bool:
    """Tell whether a number is too simple to be a code: a short one, a round one, or a power of two."""
    digits = re.sub(r"\D", "", repr(abs(number)).partition("e")[0]).strip("0")
    if abs(number) < 1000:
        return len(digits) <= 3
    return len(digits) <= 2 or (isinstance(number, int) and number.bit_count() == 1)


def url_spans(url: str) -> list[Span]:
    """Keep the scheme, the host, and a route as usual as `/v1`."""
    scheme = SCHEME.match(url)
    assert scheme
    start, spans = scheme.end(), []
    if (at := url.rfind("@")) >= 0:
        if re.search(r"[/?#;]", url[start:at]):  # then nobody can tell the host from a piece of the password
            return [(start, len(url))]
        spans.append((start, at))
        start = at + 1
    if host := _AUTHORITY.match(url, start):
        route = _USUAL_ROUTE.match(url, host.end())
        start = route.end() if route else host.end()
    return [*spans, (start, len(url))]


def path_spans(path: str) -> list[Span]:
    """Keep where a path starts, and the name of a script. A script's folders stay only inside the home."""
    portable = _PORTABLE_START.match(path)
    start = portable.end() if portable else 0
    name_start = max(path.rfind("/"), path.rfind("\\")) + 1
    if not _SCRIPT.fullmatch(path, name_start):
        return [(start, len(path))]
    if posixpath.normpath(path).startswith("$DSH_HOME/"):
        return []
    return [(start, name_start - 1)]
