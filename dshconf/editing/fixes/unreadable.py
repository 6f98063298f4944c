"""Fixes for a file's outer form: its list, its encoding, its whitespace and punctuation."""

from __future__ import annotations

import contextlib
import re

from dshconf.editing.fixes.context import FixContext, Repair
from dshconf.editing.fixes.layout import ascii_punctuation, layout
from dshconf.editing.plan import to_bytes
from dshconf.editing.rows.targets import with_a_list
from dshconf.editing.text.lines import line_span, without_lines
from dshconf.editing.text.splices import Splicer
from dshconf.syntax.document import UnreadableError, looks_like_utf16, split_lines
from dshconf.syntax.values import Value, leaves, same

_ODD_INDENT = re.compile(r"(?m)^(?:[\t\u3000]| +\u3000)[ \t\u3000]*")
_JSON_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[\]}])')


def stray_list(context: FixContext) -> Repair | None:
    start, end = line_span(context.text, context.number)
    if context.is_in_text:
        return None
    if stray := re.fullmatch(r"(\s*)\[\s*\]\s*(#.*)?", context.line):
        text = context.with_line(stray[1] + stray[2]) if stray[2] else without_lines(context.text, start, end)
        return Repair(text, "deletes the `[]`")
    head = context.text[:end]
    splicer = Splicer(head.removeprefix("\ufeff"), head[: head.startswith("\ufeff")])
    entries = context.file_text.read(head).value
    spread = splicer.put((), entries).text
    return (
        Repair(spread + context.text[end:], "puts each entry on a `- ` line")
        if same(context.file_text.read(spread).value, entries)
        else None
    )


def missing_list(context: FixContext) -> Repair:
    return Repair(with_a_list(context.text), "adds `[]`")


def lone_patch(context: FixContext) -> Repair | None:
    value = context.document.value
    if isinstance(value, dict) and ("id" in value or "insert" in value):
        return Repair(context.changed((), [value]), "makes the patch an entry of a list")
    return None


def lone_row(context: FixContext) -> Repair | None:
    for path, value in context.on_line():
        if path[1:] == ("insert",) and isinstance(value, dict) and "name" in value:
            return Repair(context.changed(path, [value]), "makes the row an entry of a list")
    return None


def byte_order_mark(context: FixContext) -> Repair:
    return Repair(context.text.lstrip("\ufeff"), "removes the BOM")


def last_comma(context: FixContext) -> Repair:
    return Repair(_JSON_STRING_OR_LAST_COMMA.sub(lambda found: found[1] or "", context.text), "deletes the comma")


def utf16(context: FixContext) -> Repair | None:
    data = to_bytes(context.text)
    if not looks_like_utf16(data.decode("utf-8", "replace")):
        return None
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-16-le" if data[0] else "utf-16-be"
    try:
        return Repair(data.decode(encoding), "saves the file as UTF-8")
    except UnicodeDecodeError:
        return None


def odd_indentation(context: FixContext) -> Repair | None:
    """How wide a tab was meant to be is not written anywhere, so every width that parses must mean the same."""
    if context.is_in_text:
        return None
    if ascii_punctuation(context.line) != context.line:  # or the line would parse as more text of the one above
        return full_width(context)
    lines = context.file_text.lines
    starts = [number for number, line in enumerate(lines, 1) if line.startswith("-")]
    first = max((number for number in starts if number <= context.number), default=1)
    last = min((number for number in starts if number > context.number), default=len(lines) + 1) - 1
    start, end = line_span(context.text, first)[0], line_span(context.text, last)[1]
    readings: list[tuple[str, Value]] = []
    for width in (2, 4, 8):
        entry = _with_spaces(context.text[start:end], width)
        with contextlib.suppress(UnreadableError):
            # The parser names one fault of an entry at a time, and these two may be next.
            readings.append((entry, context.file_text.read(re.sub(r"(?<=\s)(?:@|!js\b)", "x", entry)).value))
    if not readings or not all(same(value, readings[0][1]) for _, value in readings):
        return None
    has_block = any("\n" in str(leaf).replace("\\n", "\n") for _, leaf in leaves(readings[0][1]))
    spaced = split_lines(readings[0][0])
    has_block = has_block or any(spaced[n - 1] != lines[first + n - 2] for n in layout(spaced).texts)
    return Repair(context.text[:start] + readings[0][0] + context.text[end:], "indents with spaces", not has_block)


def _with_spaces(entry: str, width: int) -> str:
    """A text that is already indented with spaces keeps its own tabs and full-width spaces."""
    pieces = re.split(r"(\r\n|\r|\n)", entry)
    texts = layout(pieces[::2]).texts
    for number, line in enumerate(pieces[::2], 1):
        if number not in texts:
            pieces[2 * number - 2] = _ODD_INDENT.sub(
                lambda found: found[0].replace("\u3000", "\t").expandtabs(width), re.sub(r"^([ \t]*-)\t", r"\1 ", line)
            )
    return "".join(pieces)


def full_width(context: FixContext) -> Repair | None:
    is_ascii = ascii_punctuation(context.line) == context.line
    if _ODD_INDENT.match(context.line) and is_ascii and not context.is_in_text:
        return odd_indentation(context)
    lines, texts, text = context.file_text.lines, context.file_text.layout.texts, context.text
    # A parser that stumbles inside a text has missed its key. Keys that were read as one piece of text start below
    # the key that holds them, and must be mended together.
    first = texts.get(context.number, context.number + (is_ascii and context.line.rstrip().endswith(":")))
    for number, line in enumerate(lines[first - 1 :], first):
        if number in texts:
            continue
        if ascii_punctuation(line) == line:
            break
        start, end = line_span(text, number)
        text = text[:start] + ascii_punctuation(line).rstrip(" ") + text[end:]
    return Repair(text, "writes ASCII punctuation")
