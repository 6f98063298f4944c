"""Read YAML exactly as dsh does."""

from __future__ import annotations

import re

from dshconf.syntax import libyaml
from dshconf.syntax.document import Document, UnreadableError, split_lines
from dshconf.syntax.jsyaml import JsYaml
from dshconf.syntax.values import expansion_fault


def read_yaml(text: str, second_opinion: JsYaml | None, *, always_ask: bool = False) -> Document:
    """Parse with libyaml, and let js-yaml decide wherever the two might disagree.

    Raises UnreadableError with the cause in plain words.
    """
    try:
        document = _parse(text, second_opinion, always_ask)
    except UnreadableError as error:
        from dshconf.syntax.causes import explain

        raise explain(text, error) from None
    if document.aliased and (fault := expansion_fault(document.value)):
        uses = [number for number, line in enumerate(split_lines(text), 1) if re.search(r"(?:^|[\s\[{,])\*\S", line)]
        hint = "write the repeated values out, or use fewer aliases"
        raise UnreadableError("alias-expansion", fault, hint, uses[-1] if uses else 1)
    return document


def _parse(text: str, second_opinion: JsYaml | None, always_ask: bool) -> Document:
    if second_opinion is None:
        return libyaml.read(text)
    if always_ask:
        return second_opinion.read(text) or libyaml.read(text)
    try:
        fast = libyaml.read(text)
    except UnreadableError:
        if exact := second_opinion.read(text):
            return exact
        raise
    return (fast.doubt and second_opinion.read(text)) or fast
