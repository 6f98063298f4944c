"""Turn English text back into a message, where only text can reach us: from the system, a library, or a stored file.

The message has the same English, so nothing changes but what a translation can show.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from dshconf.base import language
from dshconf.base.messages import Message, verbatim

ANY = ""  # for an argument of a message that only lends its template
_LONGEST_TEXT = 400


def recognised(text: str, known: Collection[Message]) -> Message:
    """Return the known message that says this. Any other text stays as it is."""
    return next(_matches(text, (message.template for message in known)), None) or verbatim(text)


def recalled(text: str) -> Message:
    """Return the message that a stored sentence was made of, if each of its parts is a message of today or one word."""
    if language.is_english():
        return verbatim(text)
    return _whole(text, language.translated_templates(), depth=3) or verbatim(text)


def _whole(text: str, templates: Collection[str], depth: int) -> Message | None:
    for found in _matches(text, templates if depth else ()):
        phrases = {name: value for name, value in found.arguments.items() if " " in value}
        inner = {name: _whole(value, templates, depth - 1) for name, value in phrases.items()}
        if all(inner.values()):
            return Message(found.template, found.arguments | inner)
    return None


def _is_plain(name: str | None, form: str | None) -> bool:
    return name is None or (name.isidentifier() and not form)


def _matches(text: str, templates: Iterable[str]) -> Iterator[Message]:
    """Yield each reading of a text, first those with the most words of their own."""
    if len(text) > _LONGEST_TEXT:
        return
    from string import Formatter

    candidates = []
    for template in templates:
        try:
            parts = list(Formatter().parse(template))
        except ValueError:  # the paragraph of a docstring, whose braces are text
            continue
        if all(literal in text and _is_plain(name, form) for literal, name, form, _ in parts):
            candidates.append((sum(len(literal) for literal, *_ in parts), template, parts))
    for _, template, parts in sorted(candidates, key=lambda candidate: -candidate[0]):
        pattern = "".join(re.escape(literal) + ("(.+?)" if name else "") for literal, name, _, _ in parts)
        if found := re.fullmatch(pattern, text, re.DOTALL):
            names = (name for _, name, _, _ in parts if name)
            message = Message(template, dict(zip(names, found.groups(), strict=True)))
            if str(message) == text:  # a name may be used twice
                yield message
