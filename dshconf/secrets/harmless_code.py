"""What may be published of a `!!js` expression: its operators, and the names that JavaScript or dsh gives it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from dshconf.secrets.harmless_forms import FINGERPRINT, is_plain_key, is_small
from dshconf.secrets.shapes import Span

_TOKEN = re.compile(
    rf"""{FINGERPRINT.pattern}
    |(?P<quote>['"`])(?P<text>(?:\\.|(?!(?P=quote))[^\\])*)(?P=quote)?
    |//(?P<remark>[^\n]*)|/\*(?P<long_remark>.*?)(?:\*/|\Z)
    |(?P<number>\d[\w.]*)|(?P<word>[\w$]+|[^\x00-\x7f]+)""",
    re.VERBOSE | re.DOTALL,
)
_GLOBALS = re.compile(
    r"process|ctx|dshHomePath|baseUrl|profileContext|require|import|fetch|eval|globalThis|Buffer|URL|JSON|Math|Date"
    r"|Number|String|Boolean|Array|Object|Function|Promise|RegExp|Set|Map|\w{0,9}Error|parseInt|parseFloat|atob|btoa"
    r"|(?:en|de)codeURI(?:Component)?|true|false|null|undefined|NaN|Infinity|typeof|instanceof|in|of|new|void|await"
    r"|async|function|return|throw|try|catch|finally|if|else|for|while|const|let|var|this|[A-Za-z_$]"
)
_DECLARED = re.compile(r"\b(?:const|let|var|function) +(\w{1,40})|\b(\w{1,40})\)? *=>")
_TAKES_A_NAME = re.compile(r"(?:env(?:\?\.)?\[|(?:ctx\.get|require|import|getBuiltinModule)\()\s*\Z")
_PLACEHOLDER = re.compile(r"\$\{([^}]*)\}")


def literals(source: str) -> list[str]:
    return [token["text"] for token in _TOKEN.finditer(source) if token["text"]]


def code_spans(source: str, judge: Callable[[str], list[Span]]) -> Iterator[Span]:
    """Yield the comments, the unknown names, and what `judge` finds in the text of each string."""
    declared = {name for found in _DECLARED.findall(source) for name in found}
    hidden_until = -1
    for token in _TOKEN.finditer(source):
        before, kind = source[max(0, token.start() - 40) : token.start()], token.lastgroup
        if kind == "text":
            if not (_TAKES_A_NAME.search(before) and is_plain_key(token["text"].removeprefix("node:"))):
                yield from _moved(_string_spans(token["text"], token["quote"], judge), token.start("text"))
        elif kind == "number":
            if not (re.fullmatch(r"\d{1,15}(?:\.\d{1,3})?", token[0]) and is_small(float(token[0]))):
                yield token.span()
        elif kind == "word":
            is_property = before.endswith(".") and hidden_until != token.start() - 1
            is_key = before.rstrip().endswith(("{", ",")) and source.startswith(":", token.end())
            is_name = (is_property or is_key or token[0] in declared) and is_plain_key(token[0])
            if not (is_name or _GLOBALS.fullmatch(token[0])):
                hidden_until = token.end()
                yield token.span()
        elif kind:
            yield token.span(kind)


def _string_spans(text: str, quote: str, judge: Callable[[str], list[Span]]) -> Iterator[Span]:
    start = 0
    if quote == "`":
        for found in _PLACEHOLDER.finditer(text):
            yield from _moved(iter(judge(text[start : found.start()])), start)
            yield from _moved(code_spans(found[1], judge), found.start(1))
            start = found.end()
    yield from _moved(iter(judge(text[start:])), start)


def _moved(spans: Iterator[Span], offset: int) -> Iterator[Span]:
    return ((start + offset, end + offset) for start, end in spans)
