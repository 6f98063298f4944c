"""Fixes for a file's outer form: its list, its encoding, its whitespace and punctuation."""

from __future__ import annotations

import contextlib
import re

from dshconf.editing.fixes.site import Repair, Site
from dshconf.editing.lines import line_span, without_lines
from dshconf.editing.plan import to_bytes
from dshconf.editing.splices import Draft
from dshconf.editing.targets import with_a_list
from dshconf.syntax.document import UnreadableError, looks_like_utf16, split_lines
from dshconf.syntax.values import Value, leaves, same

_ODD_INDENT = re.compile(r"(?m)^(?:[\t\u3000]| +\u3000)[ \t\u3000]*")
_JSON_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[\]}])')
_PUNCTUATION = (
    (re.compile(r"^[ \xa0]+"), lambda found: " " * len(found[0])),
    (re.compile(r"^( *)(?:[－—–][ \u3000\xa0]*|-[\u3000\xa0]+)"), r"\1- "),
    (re.compile(r"^([ \t\u3000-]*[A-Za-z][\w.-]*?) *(?:：|:(?=[\u3000\xa0]))[ \u3000\xa0]*"), r"\1: "),
)


def stray_list(site: Site) -> Repair | None:
    start, end = line_span(site.text, site.number)
    if stray := re.fullmatch(r"(\s*)\[\s*\]\s*(#.*)?", site.line):
        text = site.with_line(stray[1] + stray[2]) if stray[2] else without_lines(site.text, start, end)
        return Repair(text, "deletes the `[]`")
    head = site.text[:end]
    draft = Draft(head.removeprefix("\ufeff"), head[: head.startswith("\ufeff")])
    entries = site.read(head).value
    spread = draft.put((), entries).text
    return (
        Repair(spread + site.text[end:], "puts each entry on a `- ` line")
        if same(site.read(spread).value, entries)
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
    if _ascii(site.line) != site.line:  # or the line would parse as more text of the one above
        return full_width(site)
    lines = split_lines(site.text)
    starts = [number for number, line in enumerate(lines, 1) if line.startswith("-")]
    first = max((number for number in starts if number <= site.number), default=1)
    last = min((number for number in starts if number > site.number), default=len(lines) + 1) - 1
    start, end = line_span(site.text, first)[0], line_span(site.text, last)[1]
    readings: list[tuple[str, Value]] = []
    for width in (2, 4, 8):
        entry = _with_spaces(site.text[start:end], width)
        with contextlib.suppress(UnreadableError):
            # The parser names one fault of an entry at a time, and these two may be next.
            readings.append((entry, site.read(re.sub(r"(?<=\s)(?:@|!js\b)", "x", entry)).value))
    if not readings or not all(same(value, readings[0][1]) for _, value in readings):
        return None
    has_block = any("\n" in str(leaf).replace("\\n", "\n") for _, leaf in leaves(readings[0][1]))
    return Repair(site.text[:start] + readings[0][0] + site.text[end:], "indents with spaces", not has_block)


def _with_spaces(entry: str, width: int) -> str:
    entry = re.sub(r"(?m)^([ \t]*-)\t", r"\1 ", entry)
    return _ODD_INDENT.sub(lambda found: found[0].replace("\u3000", "\t").expandtabs(width), entry)


def full_width(site: Site) -> Repair | None:
    if _ODD_INDENT.match(site.line) and _ascii(site.line) == site.line:
        return odd_indentation(site)
    lines, text = split_lines(site.text), site.text
    # Keys that were read as one piece of text start below the key that holds them, and must be mended together.
    first = site.number + (_ascii(site.line) == site.line and site.line.rstrip().endswith(":"))
    for number, line in enumerate(lines[first - 1 :], first):
        if _ascii(line) == line:
            break
        start, end = line_span(text, number)
        text = text[:start] + _ascii(line).rstrip(" ") + text[end:]
    return Repair(text, "writes ASCII punctuation")


def _ascii(line: str) -> str:
    for pattern, replacement in _PUNCTUATION:
        line = pattern.sub(replacement, line)
    return line
