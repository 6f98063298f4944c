"""Split a patch file that does not parse into its top-level entries, and read each on its own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from dshconf.base import rules
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.syntax import limits
from dshconf.syntax.boundaries import DASH, find_entries
from dshconf.syntax.document import (
    Document,
    LineTable,
    UnreadableError,
    looks_like_utf16,
    split_lines,
    utf16_error,
    zero_bytes_error,
)
from dshconf.syntax.jsyaml import QuickJsReader
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import Value, expansion_fault

_ANCHOR, _ALIAS = (re.compile(rf"(?<![^\s\[{{,]){mark}([^\s,\[\]{{}}]+)") for mark in ("&", r"\*"))
_MOST_REREAD = 200_000  # characters of anchored entries, which are parsed again for each entry that uses them


@frozen
class UnreadableLines:
    """Lines that could not be read, and why."""

    first_line: int
    last_line: int
    error: UnreadableError


def read_entries(text: str, second_opinion: QuickJsReader | None) -> tuple[Document, list[UnreadableLines]]:
    """Return every entry that parses, as one document with the file's own line numbers, and the rest as damage."""
    lines = split_lines(text)
    if looks_like_utf16(text):
        return Document([], {}, text), [UnreadableLines(1, len(lines), zero_bytes_error(text) or utf16_error())]
    entries: list[Value] = []
    table: LineTable = {id(entries): {}}
    damage: list[UnreadableLines] = []
    anchored: dict[str, set[tuple[int, int]]] = {}  # for each anchor, the entries without which it cannot be read
    aliased, reread = False, 0
    for first, last, stray in find_entries(lines, partial(_is_patch, second_opinion)):
        piece = lines[first - 1 : last]
        needed = {entry for name in _ALIAS.findall("\n".join(piece)) for entry in anchored.get(name, ())}
        before = [line for start, end in sorted(needed) for line in lines[start - 1 : end]]
        reread += sum(map(len, before))
        if len(damage) >= limits.DAMAGED_ENTRIES or reread > _MOST_REREAD:
            cause = msg("dshconf has not read this damaged file from here on, as it has too many faults or aliases")
            too_much = UnreadableError("beyond-dshconf", cause, msg("mend the faults above first"), first)
            damage.append(UnreadableLines(first, len(lines), too_much))
            break
        shift = first - 1 - len(before)
        try:
            document = read_yaml("\n".join([*before, *piece, ""]), second_opinion)
            if not isinstance(document.value, list):
                cause = msg("this is not a list entry")
                raise UnreadableError("yaml-syntax", cause, msg("start it with `- `"), len(before) + 1)
            if stray:
                cause = msg("this is not a patch, and seems to be the rest of the entry above")
                raise UnreadableError("not-a-patch-list", cause, msg("indent it, or delete it"), stray - shift)
        except UnreadableError as error:
            error.move_to(max(first, (error.line or 1) + shift))
            damage.append(UnreadableLines(first, last, error))
            continue
        aliased = aliased or document.aliased
        for index, entry in enumerate(document.value):
            if index >= len(needed):
                table[id(entries)][len(entries)] = max(first, document.line_of(index) + shift)
                entries.append(entry)
                _copy_lines(entry, document.lines, table, shift, first)
        if DASH.match(piece[0]) and len(document.value) == len(needed) + 1:
            for name in _ANCHOR.findall("\n".join(piece)):
                # What looks like an anchor may be part of a text, so it does not displace an earlier one.
                anchored.setdefault(name, set()).update(needed, [(first, last)])
    if aliased and (fault := expansion_fault(entries)):
        too_much = UnreadableError("alias-expansion", fault, msg("use fewer aliases"), 1)
        return Document([], {}, text), [UnreadableLines(1, len(lines), too_much)]
    return Document(entries, table, text, aliased), damage


def _is_patch(second_opinion: QuickJsReader | None, lines: Sequence[str]) -> bool:
    try:
        value = read_yaml("\n".join([*lines, ""]), second_opinion).value
    except UnreadableError as error:
        # Its anchor may be in another entry.
        return error.rule is rules.ALIAS_EXPANSION or (error.rule is rules.YAML_SYNTAX and "alias" in error.complaint)
    return isinstance(value, list) and all(isinstance(entry, dict) for entry in value)


def _copy_lines(value: Value, source: LineTable, target: LineTable, shift: int, first: int) -> None:
    if isinstance(value, dict | list) and id(value) not in target:
        target[id(value)] = {key: max(first, line + shift) for key, line in source.get(id(value), {}).items()}
        for item in value.values() if isinstance(value, dict) else value:
            _copy_lines(item, source, target, shift, first)
