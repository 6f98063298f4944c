"""Resolve unquoted scalars under js-yaml's JSON schema."""

from __future__ import annotations

import math
import re

from dshconf.syntax.values import Value, number

_WORDS: dict[str, Value] = {
    "": None,
    "~": None,
    **dict.fromkeys(("null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{f"{sign}.{word}": float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "Inf", "INF")},
}
_RADIX = re.compile(r"[-+]?0(?:b[01]+|o[0-7]+|x[0-9a-fA-F]+)")
_DECIMAL = re.compile(r"(?:[-+]?[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def resolve_plain(text: str) -> Value:
    """Return the value of an unquoted scalar.

    Dates, `1_000`, `yes` and `no` are strings, and so is a number too large for a double.
    """
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    if _DECIMAL.fullmatch(text):
        value = 0.0 if text == "-0" else float(text)
    elif _RADIX.fullmatch(text):
        try:
            value = math.copysign(int(text, 0), -1 if text[0] == "-" else 1)
        except OverflowError:
            return text
    else:
        return text
    return number(value) if math.isfinite(value) else text
