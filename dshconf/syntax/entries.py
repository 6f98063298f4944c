"""Split a patch file that does not parse into its top-level entries, and read each on its own."""

from __future__ import annotations

import re
from dataclasses import dataclass

from dshconf.syntax.document import Document, LineTable, UnreadableError, looks_like_utf16, split_lines
from dshconf.syntax.jsyaml import JsYaml
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import Value

_FILLER = re.compile(r"\s*(#.*)?")
_SEPARATOR = re.compile(r"(\[\s*\]|---|\.\.\.|```\w*)\s*(#.*)?")
_DASH = re.compile(r"( *)-(\s|$)")
# What a slip makes of an entry's dash: no space after it, another dash character, or one column off.
_DAMAGED_DASH = re.compile(r"(?:[ \t]?[-－—–][\s\u3000]*)(?:id|insert)\s*[:：]")


@dataclass(frozen=True)
class Damage:
    """Lines that could not be read, and why."""

    first_line: int
    last_line: int
    error: UnreadableError


def read_entries(text: str, second_opinion: JsYaml | None) -> tuple[Document, list[Damage]]:
    """Every entry that parses, as one document with the file's own line numbers, and the rest as damage.

    A line that cannot be placed stays with the entry above it, which is then lost whole: half a
    `config` would replace the entire one.
    """
    lines = split_lines(text)
    if looks_like_utf16(text):
        from dshconf.syntax.causes import utf16_error

        return Document([], {}, text), [Damage(1, len(lines), utf16_error())]
    entries: list[Value] = []
    table: LineTable = {id(entries): {}}
    damage: list[Damage] = []
    anchored: list[str] = []  # earlier entries whose anchors a later one may use
    aliased = False
    for first, last in _pieces(lines):
        piece = lines[first - 1 : last]
        before = anchored if any("*" in line for line in piece) else []
        shift = first - 1 - len(before)
        try:
            document = read_yaml("\n".join([*before, *piece, ""]), second_opinion)
            if not isinstance(document.value, list):
                raise UnreadableError("yaml-syntax", "this is not a list entry", "start it with `- `", len(before) + 1)
        except UnreadableError as error:
            error.line = max(first, (error.line or 1) + shift)
            error.cause = re.sub(r"(?<=on line )\d+", str(error.line), error.cause)
            damage.append(Damage(first, last, error))
            continue
        aliased = aliased or document.aliased
        for index, entry in enumerate(document.value):
            if document.line_of(index) > len(before):
                table[id(entries)][len(entries)] = document.line_of(index) + shift
                entries.append(entry)
                _copy_lines(entry, document.lines, table, shift, first)
        if any(re.search(r"(?:^|[\s\[{,])&\S", line) for line in piece) and _DASH.match(piece[0]):
            anchored += piece
    return Document(entries, table, text, aliased), damage


def _copy_lines(value: Value, source: LineTable, target: LineTable, shift: int, first: int) -> None:
    if isinstance(value, dict | list) and id(value) not in target:
        target[id(value)] = {key: max(first, line + shift) for key, line in source.get(id(value), {}).items()}
        for item in value.values() if isinstance(value, dict) else value:
            _copy_lines(item, source, target, shift, first)


def _pieces(lines: list[str]) -> list[tuple[int, int]]:
    """The first and last line of each entry."""
    margin = next((len(dash[1]) for line in lines if (dash := _DASH.match(line))), 0)
    if any(line.startswith("- ") for line in lines):
        margin = 0
    pieces: list[tuple[int, int]] = []
    closed = True
    for number, line in enumerate(lines, 1):
        if _FILLER.fullmatch(line):
            continue
        if _SEPARATOR.fullmatch(line) or (not pieces and _SEPARATOR.fullmatch(line.lstrip())):
            # What follows may still be the rest of the entry above. Then the two are read, and fail, together.
            closed = not pieces
            continue
        dash = _DASH.match(line)
        if closed or (dash and len(dash[1]) == margin) or _DAMAGED_DASH.match(line, margin):
            pieces.append((number, number))
        else:
            pieces[-1] = (pieces[-1][0], number)
        closed = False
    return [(first, _with_trailing_text(lines, last)) for first, last in pieces]


def _with_trailing_text(lines: list[str], last: int) -> int:
    """Indented `#` lines and blank lines may be the end of a block of text, so they stay with their entry."""
    while last < len(lines) - 1 and _FILLER.fullmatch(lines[last]) and not lines[last].startswith("#"):
        last += 1
    return last
