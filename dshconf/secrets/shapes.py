"""Secrets that show by their shape, in any text: vendors' tokens, and values behind a secret's name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from dshconf.base.patterns import lazy_pattern
from dshconf.secrets.names import is_secret_name

Span = tuple[int, int]

_SHAPES = lazy_pattern(
    r"(?<![\w-])(?P<a>(?:sk|pk|rk)[-_][\w-]{12,}|(?:gh[pousr]|github_pat|hf|npm)_\w{16,}|glpat-[\w-]{16,}|AKIA[A-Z0-9]{16}"
    r"|xox[abpr]-[\w-]{10,}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})"
    r"|\b(?:Bearer|Basic) +(?P<b>(?=[\w.~+/=-]*[\d_=-]|[a-z]*[A-Z][a-z]*[A-Z])[\w.~+/=-]{6,})"
    r"|://[^/\s:@'\"]*:(?P<c>[^/\s'\"]+)@|://(?P<d>[^/\s:@'\"]{12,})@"
    r"|hooks\.slack\.com/services/(?P<e>[\w/]+)|/(?:api/webhooks|bot/v2/hook)/(?P<f>[\w/-]{12,})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?P<g>[^-]+)|\A(?:[Tt]oken|Api-?Key) +(?P<h>(?=\S*[\dA-Z])\S{8,})\Z"
)
_ASSIGNED = lazy_pattern(
    r"""(?<![\w-])(?:(?P<flag>--[\w-]{1,60}) +(?!-)|(?P<name>[\w-]{1,60})(?:=(?!=)|"\s*:\s*(?=")))(?P<quote>["'])?"""
    r"""(?=[^\s&"';,)])"""
)
_CJK = "[\\u3000-\\u9fff\\uff00-\\uffef]"
_QUOTED_VALUE, _BARE_VALUE = lazy_pattern(r"""[^"'\n]+"""), lazy_pattern(r"""[^\s&"';,)]+""")
# A header or a variable as one argument, which no shell splits. A scope, a volume or an image is neither.
_ARGUMENT = lazy_pattern(r"([\w-]{1,60})(?:=(?!=)|: +|:(?!/|[a-z_]{1,12}\Z|v?\d{1,3}(?:\.\d+)*\Z))")
PLACEHOLDER = lazy_pattern(r"(?:\w+ )?\$\{\w+\}|\$[A-Z_]+|<[\w -]+>|\{\{?[\w .]+\}\}?")
_JS_STRING = lazy_pattern(r"""(['"`])((?:\\.|(?!\1)[^\\])*+)(?:\1|\\?\Z)""", re.DOTALL)


def secret_in_argument(argument: str) -> str:
    """The end of `X-Api-Key:…` or `PASSWORD=…`, also behind a flag as in `--header=X-Api-Key: …`."""
    found = _ARGUMENT.match(argument)
    if found and argument.startswith("-") and not is_secret_name(found[1]):
        found = _ARGUMENT.match(argument, found.end())
    secret = argument[found.end() :] if found and is_secret_name(found[1]) else ""
    return "" if not secret or PLACEHOLDER.fullmatch(secret) else secret


@lru_cache(maxsize=256)
def spans_in_text(text: str) -> tuple[Span, ...]:
    """Find secrets that show by their shape: tokens, passwords in URLs, `?key=…` and `--token …`."""
    if len(text) < 6:
        return ()
    if text.isascii() or max(text) < "\u3000":
        return tuple(_shaped_spans(text))
    spaced = re.sub(_CJK, " ", text)  # no space need stand between such a character and a secret
    return tuple(dict.fromkeys((*_shaped_spans(text), *_shaped_spans(spaced))))


def _shaped_spans(text: str) -> Iterator[Span]:
    for found in _SHAPES.finditer(text):
        if "${" not in found[found.lastgroup or 0]:
            yield found.span(found.lastgroup or 0)
    if "=" in text or "--" in text or '":' in text:
        position = 0
        while assigned := _ASSIGNED.search(text, position):
            position = assigned.end()
            if not is_secret_name(assigned["flag"] or assigned["name"]) or text[position] in "$<{":
                continue
            value = (_QUOTED_VALUE if assigned["quote"] else _BARE_VALUE).match(text, position)
            assert value
            yield value.span()
            position = value.end()


def spans_in_code(source: str, secret_place: bool) -> Iterator[Span]:
    """String literals of an expression that stand for a secret, such as the fallback of a key."""
    if "'" in source or '"' in source or "`" in source:
        reads_secret = any(map(is_secret_name, re.findall(r"""env(?:\??\.|\[['"])(\w+)""", source)))
        for found in _JS_STRING.finditer(source):
            before, text = source[max(0, found.start() - 80) : found.start()].rstrip(), found[2]
            fixed = re.sub(r"\$\{[^}]*\}|^(?:Bearer|Basic|token)\b", "", text).strip()
            if not re.search(r"\w", fixed) or re.search(r"(?:env\[|\.get\(|Module\(|[=!]==?)$", before):
                continue
            key = re.search(r"""([\w-]+)['"]?\s*:$""", before)
            is_key = re.match(r"\s*:", source[found.end() :]) and not before.endswith("?")
            is_fallback = reads_secret and before.endswith(("??", "||"))
            if not is_key and (secret_place or is_fallback or (key and is_secret_name(key[1]))):
                yield found.span(2)
    yield from spans_in_text(source)
