"""Fixes for a file's outer form: its list, its encoding, its whitespace and punctuation."""

from __future__ import annotations

import contextlib
import re

from dshconf.editing.fixes.context import Repair, Site
from dshconf.editing.fixes.layout import ascii_punctuation, layout
from dshconf.editing.plan import to_bytes
from dshconf.editing.rows.targets import with_a_list
from dshconf.editing.text.lines import line_span, without_lines
from dshconf.editing.text.splices import Draft
from dshconf.syntax.document import UnreadableError, looks_like_utf16, split_lines
from dshconf.syntax.values import Value, leaves, same

_ODD_INDENT = re.compile(r"(?m)^(?:[\t\u3000]| +\u3000)[ \t\u3000]*")
_JSON_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[\]}])')


def stray_list(site: Site) -> Repair | None:
    start, end = line_span(site.text, site.number)
    if site.is_in_text:
        return None
    if stray := re.fullmatch(r"(\s*)\[\s*\]\s*(#.*)?", site.line):
        text = site.with_line(stray[1] + stray[2]) if stray[2] else without_lines(site.text, start, end)
        return Repair(text, "deletes the `[]`")
    head = site.text[:end]
    draft = Draft(head.removeprefix("\ufeff"), head[: head.startswith("\ufeff")])
    entries = site.sheet.read(head).value
    spread = draft.put((), entries).text
    return (
        Repair(spread + site.text[end:], "puts each entry on a `- ` line")
        if same(site.sheet.read(spread).value, entries)
        else None
    )


def missing_list(site: Site) -> Repair:
    return Repair(with_a_list(site.text), "adds `[]`")


def lone_patch(site: Site) -> Repair | None:
    value = site.document.value
    if isinstance(value, dict) and ("id" in value or "insert" in value):
        return Repair(site.changed((), [value]), "makes the patch an entry of a list")
    return None


def lone_row(site: Site) -> Repair | None:
    for path, value in site.on_line():
        if path[1:] == ("insert",) and isinstance(value, dict) and "name" in value:
            return Repair(site.changed(path, [value]), "makes the row an entry of a list")
    return None


def byte_order_mark(site: Site) -> Repair:
    return Repair(site.text.lstrip("\ufeff"), "removes the BOM")


def last_comma(site: Site) -> Repair:
    return Repair(_JSON_STRING_OR_LAST_COMMA.sub(lambda found: found[1] or "", site.text), "deletes the comma")


def utf16(site: Site) -> Repair | None:
    data = to_bytes(site.text)
    if not looks_like_utf16(data.decode("utf-8", "replace")):
        return None
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-16-le" if data[0] else "utf-16-be"
    try:
        return Repair(data.decode(encoding), "saves the file as UTF-8")
    except UnicodeDecodeError:
        return None


def odd_indentation(site: Site) -> Repair | None:
    """How wide a tab was meant to be is not written anywhere, so every width that parses must mean the same."""
    if site.is_in_text:
        return None
    if ascii_punctuation(site.line) != site.line:  # or the line would parse as more text of the one above
        return full_width(site)
    lines = site.sheet.lines
    starts = [number for number, line in enumerate(lines, 1) if line.startswith("-")]
    first = max((number for number in starts if number <= site.number), default=1)
    last = min((number for number in starts if number > site.number), default=len(lines) + 1) - 1
    start, end = line_span(site.text, first)[0], line_span(site.text, last)[1]
    readings: list[tuple[str, Value]] = []
    for width in (2, 4, 8):
        entry = _with_spaces(site.text[start:end], width)
        with contextlib.suppress(UnreadableError):
            # The parser names one fault of an entry at a time, and these two may be next.
            readings.append((entry, site.sheet.read(re.sub(r"(?<=\s)(?:@|!js\b)", "x", entry)).value))
    if not readings or not all(same(value, readings[0][1]) for _, value in readings):
        return None
    has_block = any("\n" in str(leaf).replace("\\n", "\n") for _, leaf in leaves(readings[0][1]))
    spaced = split_lines(readings[0][0])
    has_block = has_block or any(spaced[n - 1] != lines[first + n - 2] for n in layout(spaced).texts)
    return Repair(site.text[:start] + readings[0][0] + site.text[end:], "indents with spaces", not has_block)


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


def full_width(site: Site) -> Repair | None:
    is_ascii = ascii_punctuation(site.line) == site.line
    if _ODD_INDENT.match(site.line) and is_ascii and not site.is_in_text:
        return odd_indentation(site)
    lines, texts, text = site.sheet.lines, site.sheet.layout.texts, site.text
    # A parser that stumbles inside a text has missed its key. Keys that were read as one piece of text start below
    # the key that holds them, and must be mended together.
    first = texts.get(site.number, site.number + (is_ascii and site.line.rstrip().endswith(":")))
    for number, line in enumerate(lines[first - 1 :], first):
        if number in texts:
            continue
        if ascii_punctuation(line) == line:
            break
        start, end = line_span(text, number)
        text = text[:start] + ascii_punctuation(line).rstrip(" ") + text[end:]
    return Repair(text, "writes ASCII punctuation")
