"""The punctuation and the spaces of a Chinese sentence that is put together from several messages."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from string import Formatter

from dshconf.base.patterns import lazy_pattern

IDEOGRAPHS = "\u3400-\u9fff"  # these two are for a class of a regular expression
PUNCTUATION = "、。，：；？！（）"
_IDEOGRAPH = lazy_pattern(f"[{IDEOGRAPHS}]")


def punctuated(template: str, *, is_list: bool) -> str:
    """Translate a template that only puts punctuation between its parts."""
    return template.replace("; ", "；").replace(": ", "：").replace(", ", "、" if is_list else "，")


def filled(template: str, arguments: Mapping[str, object], nested: Collection[str]) -> str:
    """Format a template. A translator cannot know how a nested message starts or ends, so its spaces are set here."""
    text, follows_message = "", False
    for literal, name, form, _ in Formatter().parse(template):
        if literal:
            text = _joined(text, literal) if follows_message else text + literal
            follows_message = False
        if name is not None:
            argument = format(arguments[name], form or "")
            follows_message = name in nested
            text = _joined(text, argument) if follows_message else text + argument
    return text


def _joined(left: str, right: str) -> str:
    """One space stands between an ideograph and other script, and none between ideographs or beside punctuation."""
    before, after = left.removesuffix(" "), right.removeprefix(" ")
    last, first = before[-1:], after[:1]
    if not (last and first) or " " in (last, first):
        return left + right
    ideographs = len(_IDEOGRAPH.findall(last + first))
    if ideographs == 2 or last in PUNCTUATION or first in PUNCTUATION:
        return before + after
    if ideographs == 1 and last not in "([\n" and first not in ")].,:;\n":
        return f"{before} {after}"
    return left + right
