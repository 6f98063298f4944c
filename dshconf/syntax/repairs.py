"""Undo damage that leaves no doubt about what a file means. `--fix` writes the result, and `--salvage` reads it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.syntax.document import UnreadableError, decode, looks_like_utf16
from dshconf.syntax.json_text import read_json

# A text or a comment that is never closed is kept, to the end. To fail there and try again would take quadratic time.
_STRING = r'("(?:[^"\\]++|\\.?)*+"?)'
_COMMENT = r"(?>//[^\r\n]*|/\*.*?\*/)"
_OPEN_COMMENT = r"(/\*.*)"


class Repair(NamedTuple):
    """The new text of a file. A safe one keeps what the author evidently meant."""

    text: str
    what: Message  # a label that stands by itself. It names no value, since one may be a secret.
    safe: bool = True
    leaves_finding: bool = False  # the entry that it is about has to stay


class Mend(Repair):
    """A repair of a slip: the text then does what it said, so what the user wrote there needs no consent."""


def repairs(data: bytes, name: str, *, keep_lines: bool = False) -> Iterator[Repair]:
    """Yield one repair after another, each on top of the last: of UTF-16, and in a manifest a BOM, comments and commas.

    With `keep_lines`, whatever stays keeps its line number.
    """
    text = data.decode("utf-8", "surrogateescape")
    if looks_like_utf16(decode(data)):
        encoding = "utf-16-le" if data[0] else "utf-16-be"
        if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
            encoding = "utf-16"
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            return
        if "\0" in text:
            return
        yield Mend(text, msg("saves the file as UTF-8"))
    if name != "package.json":
        return
    if text.startswith("\ufeff"):
        yield Mend(text := text.lstrip("\ufeff"), msg("removes the BOM"))
    # Where a quote is missing, the `//` of an address would pass for a comment.
    if (bare := _without_comments(text, keep_lines)) != text and is_json(_without_last_commas(bare)):
        yield Mend(text := bare, msg("deletes the comments, which the history keeps"))
    if (bare := _without_last_commas(text)) != text:
        yield Mend(bare, msg("deletes the comma"))


def strict_json(text: str) -> str:
    """Take the BOM, comments and trailing commas out of JSON as editors allow it. Each line keeps its number."""
    return _without_last_commas(_without_comments(text.lstrip("\ufeff"), keep_lines=True))


def is_json(text: str) -> bool:
    try:
        read_json(text)
    except UnreadableError:
        return False
    return True


def _without_comments(text: str, keep_lines: bool) -> str:
    pattern = rf"(?ms){_STRING}|^[ \t]*+{_COMMENT}[ \t]*+\r?\n|(?<![ \t])[ \t]*+{_COMMENT}|{_OPEN_COMMENT}"

    def replacement(found: re.Match[str]) -> str:
        if found[1] or found[2]:
            return found[0]
        return "\n" * found[0].count("\n") if keep_lines else ""

    return re.sub(pattern, replacement, text)


def _without_last_commas(text: str) -> str:
    return re.sub(rf"{_STRING}|,(?=\s*[\]}}])", lambda found: found[1] or "", text)
