"""Write values as YAML that js-yaml reads back unchanged.

ruamel.yaml's dumper follows other scalar rules, and takes longer than dsh's whole dump.
"""

from __future__ import annotations

import json
import math
import re
from functools import lru_cache

from dshconf.base.patterns import lazy_pattern
from dshconf.syntax.scalars import resolve_plain
from dshconf.syntax.values import JS_KEY, Value, as_text, is_js, is_leaf, number_text

WIDTH = 120  # of a value that may stand on one line
# Besides what YAML forbids: invisible characters, and those that reorder text in a terminal.
_HIDDEN = "\0-\b\v-\x1f\x7f-\xa0\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff"
_ESCAPED = lazy_pattern(f"[{_HIDDEN}]")
_NOT_ONE_LINE = lazy_pattern(f"[\t\n{_HIDDEN}]")
_NOT_PLAIN = lazy_pattern(r"""^[-?:,\[\]{}#&*!|>'"%@`\s]|^\.\.\.|: | #|[:\s]$""")
_NOT_PLAIN_IN_FLOW = lazy_pattern(r"[,\[\]{}?]")
_CI_COMMAND = lazy_pattern(r"(?m)^\s*::|##(?:vso)?\[")  # in a log, a CI system would obey it
# Strings that dsh reads as text but other YAML readers do not.
_MISLEADING = lazy_pattern(r"(?i:y|n|yes|no|on|off)|<<|=|[-+]?[0-9][-0-9_:.]*|[-+]?[0-9.]+[eE][-+]?[0-9]+|\+\.[0-9]+")


def to_yaml(value: Value, indent: int = 0) -> str:
    """Format a value as block YAML that ends in a newline, with each line indented by `indent` spaces."""
    pad = " " * indent
    if is_leaf(value):
        return f"{pad}{to_flow(value)}\n"
    lines: list[str] = []
    _block(value, pad, pad, lines)
    return "\n".join(lines) + "\n"


def to_flow(value: Value, *, nested: bool = False) -> str:
    """Format a value on one line. `nested` says that it will stand inside brackets."""
    if isinstance(value, str):
        return _string(value, nested)
    if is_js(value):
        return f"!!js {_string(as_text(value[JS_KEY]), nested)}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_string(k, True)}: {to_flow(v, nested=True)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(to_flow(item, nested=True) for item in value) + "]"
    if isinstance(value, float):
        if not math.isfinite(value):
            return ".nan" if value != value else ".inf" if value > 0 else "-.inf"
        return number_text(value) if value else "-0.0" if math.copysign(1, value) < 0 else "0"
    return as_text(value)


def to_spread_flow(value: Value, pad: str) -> str:
    """Format a value in brackets. A long one gets a line for each member, indented by `pad`."""
    if len(flow := to_flow(value, nested=True)) <= WIDTH or is_leaf(value):
        return flow
    if isinstance(value, list):
        return "[" + ",".join(f"\n{pad}{to_spread_flow(item, pad + '  ')}" for item in value) + "]"
    members = (f"\n{pad}{_string(key, True)}: {to_spread_flow(item, pad + '  ')}" for key, item in value.items())
    return "{" + ",".join(members) + "}"


def _block(value: Value, first: str, pad: str, lines: list[str]) -> None:
    """`first` stands in for `pad` on the first line, where a list's dash may be."""
    inner = pad + "  "
    if isinstance(value, list):
        for item in value:
            if is_leaf(item):
                _leaf(first + "-", item, inner, lines)
            else:
                _block(item, first + "- ", inner, lines)
            first = pad
        return
    for key, item in value.items():
        head = f"{first}{_string(key, False)}:"
        if is_leaf(item):
            _leaf(head, item, inner, lines)
        else:
            lines.append(head)
            _block(item, inner, inner, lines)
        first = pad


def _leaf(head: str, value: Value, pad: str, lines: list[str]) -> None:
    text = value[JS_KEY] if is_js(value) else value
    if isinstance(text, str) and "\n" in text and _suits_a_block(text):
        lines.append(f"{head} {'!!js ' if is_js(value) else ''}{'|' if text.endswith(chr(10)) else '|-'}")
        lines.extend(pad + line if line else "" for line in text.removesuffix("\n").split("\n"))
    else:
        lines.append(f"{head} {to_flow(value)}")


def _suits_a_block(text: str) -> bool:
    body = text.removesuffix("\n")
    return bool(body) and body == body.strip() and not _ESCAPED.search(body) and not _CI_COMMAND.search(body)


@lru_cache(maxsize=4096)  # keys and plugin names repeat in every row
def _string(text: str, nested: bool) -> str:
    if (not text.isprintable() and _NOT_ONE_LINE.search(text)) or ("##" in text and _CI_COMMAND.search(text)):
        quoted = re.sub(r"##(?=(?:vso)?\[)", r"#\\u0023", json.dumps(text, ensure_ascii=False))
        return _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)
    plain = resolve_plain(text) is text and not _NOT_PLAIN.search(text) and not _MISLEADING.fullmatch(text)
    if plain and not (nested and _NOT_PLAIN_IN_FLOW.search(text)):
        return text
    if "'" in text and '"' not in text and "\\" not in text:
        return f'"{text}"'
    return "'" + text.replace("'", "''") + "'"
