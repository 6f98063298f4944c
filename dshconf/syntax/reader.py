"""Read YAML exactly as dsh does."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Protocol

from dshconf.base import rules
from dshconf.base.messages import joined, msg
from dshconf.syntax import libyaml, limits
from dshconf.syntax.document import Document, UnreadableError, split_lines
from dshconf.syntax.jsyaml import QuickJsReader
from dshconf.syntax.values import containers_in, expansion_fault

# js-yaml in QuickJS takes up to 3 s a megabyte, so a larger text goes to it only when there is a reason.
_LARGEST_ALWAYS_ASKED = 256 * 1024
_LARGEST_CUT_ASKED = 64 * 1024  # it would read all of a cut-off text, only to fail at the same place


class Agreements(Protocol):
    """The texts that the second opinion has been seen to read exactly as libyaml does."""

    def __contains__(self, text: str) -> bool: ...

    def add(self, text: str) -> None: ...


def read_yaml(
    text: str,
    second_opinion: QuickJsReader | None,
    *,
    always_ask: bool = False,
    mask: str = "",
    agreements: Agreements | None = None,
) -> Document:
    """Parse with libyaml, and let js-yaml decide wherever the two might disagree.

    Raises UnreadableError with the cause in plain words, in which a `mask` stands in for any piece of the text.
    """
    try:
        return _parse(text, second_opinion, always_ask, agreements)
    except UnreadableError as error:
        if error.rule.is_limit:
            raise
        from dshconf.syntax.causes import explain

        fault = explain(text, error, mask)
        if len(text) > limits.DAMAGED_CHARACTERS and fault.rule is not rules.WRONG_ENCODING:
            mb = limits.DAMAGED_CHARACTERS >> 20
            unasked = msg("past dshconf's limit of {limit} MB, dsh's own parser is not asked to confirm this", limit=mb)
            fault = UnreadableError("beyond-dshconf", joined([fault.cause, unasked], "; "), fault.hint, fault.line)
        raise fault from None


def _parse(
    text: str, second_opinion: QuickJsReader | None, always_ask: bool, agreements: Agreements | None
) -> Document:
    """libyaml always goes first: unlike js-yaml, it stops at our limits."""
    try:
        fast = _bounded(libyaml.read(text))
    except UnreadableError as error:
        is_plainly_cut = error.is_cut_off and len(text) > _LARGEST_CUT_ASKED
        is_final = error.rule.is_limit or is_plainly_cut or len(text) > limits.DAMAGED_CHARACTERS
        if second_opinion and not is_final and (exact := second_opinion.read(text)):
            return _bounded(exact)
        raise
    ask = fast.doubt or (always_ask and len(text) <= _LARGEST_ALWAYS_ASKED)
    if not (second_opinion and (ask or second_opinion.doubts(text))):
        return fast
    if agreements and text in agreements:
        return replace(fast, doubt=None)
    exact = second_opinion.read(text)
    if exact is None:
        return fast
    exact = _bounded(exact)
    if agreements and not (fast.aliased or exact.aliased) and _outline(exact) == _outline(fast):
        agreements.add(text)
    return exact


def _outline(document: Document) -> str:
    """Write out the values, with their types and their order, and the lines of each container."""
    return repr([document.value, [document.lines.get(id(each), {}) for each in containers_in(document.value)]])


def _bounded(document: Document) -> Document:
    if document.aliased and (fault := expansion_fault(document.value)):
        lines = enumerate(split_lines(document.text), 1)
        uses = [number for number, line in lines if "*" in line and re.search(r"(?:^|[\s\[{,])\*\S", line)]
        hint = msg("write the repeated values out, or use fewer aliases")
        raise UnreadableError("alias-expansion", fault, hint, uses[-1] if uses else 1)
    return document
