"""Put entries of a backup into the text of today's patch, with their comments. The caller proves the result."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from copy import deepcopy
from itertools import takewhile

from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.layers import Source
from dshconf.composition.patches import anchor_names
from dshconf.editing.plan import to_bytes
from dshconf.editing.text.lines import lead, line_span, line_start, newline_of
from dshconf.editing.text.splices import Splicer
from dshconf.runtime.installation import Runtime
from dshconf.syntax.document import UnreadableError, decode, split_lines
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import KeyPath, Mapping, Value, same, value_at
from dshconf.syntax.writer import to_yaml


class EntryText(NamedTuple):
    """A list of one entry, as YAML that starts at the margin, and as the value that this is read as."""

    text: str
    value: Mapping

    def without(self, paths: Sequence[KeyPath]) -> EntryText:
        """Take out keys or rows, which are given in the order of the text."""
        splicer, value = Splicer(self.text), deepcopy(self.value)
        for path in reversed(paths):
            splicer = splicer.remove((0, *path))
            del value_at(value, *path[:-1])[path[-1]]
        return EntryText(splicer.text, value)


def generated_entry(value: Mapping, comment: str) -> EntryText:
    return EntryText(f"# {comment}\n{to_yaml([value])}", value)


def entry_text(source: Source, text: str, number: int, runtime: Runtime) -> EntryText:
    """Cut an entry out of a file. One that cannot stand alone, as in brackets or with an alias, is written anew."""
    document, lines = source.document, split_lines(text.removeprefix("\ufeff"))
    first = (document.line_of(number) or 1) - 1
    starts = {*source.entry_lines, *map(document.line_of, range(len(document.value)))}
    following = [line - 1 for line in starts if line and line - 1 > first]
    margin = len(lines[first]) - len(lines[first].lstrip(" "))
    end = _above_comments(lines, min(following), margin) if following else len(lines)
    comments = "".join(f"{line.strip()}\n" for line in lines[_above_comments(lines, first, margin) : first])
    own = "\n".join(line.removeprefix(" " * margin) for line in lines[first:end]).rstrip("\n")
    value = document.value[number]
    with contextlib.suppress(UnreadableError):
        written = read_yaml(decode(to_bytes(f"{own}\n")), runtime.patch_parser).value
        if own.startswith("-") and same(_anchored(written, source, runtime), [value]):
            return EntryText(f"{comments}{own}\n", written[0])
    return EntryText(comments + to_yaml([value]), value)


def _anchored(patches: Value, source: Source, runtime: Runtime) -> Value:
    """Return patches as they are once loaded, when a relative path has become a URL."""
    anchors, copy = runtime.behaviour.anchors_names, deepcopy(patches)
    if anchors != "none" and isinstance(copy, list) and all(isinstance(patch, dict) for patch in copy):
        anchor_names(copy, source.file or "", absolute=anchors == "absolute")
    return copy


def _above_comments(lines: list[str], index: int, margin: int) -> int:
    """Go up past the comments and blank lines that lead to an entry. A deeper comment is about the entry above."""
    while index and (not lines[index - 1].strip() or lines[index - 1][: margin + 1].lstrip().startswith("#")):
        index -= 1
    return index


def with_entries(splicer: Splicer, entries: Sequence[EntryText], *, at_top: bool) -> Splicer:
    """Add entries above or below all others. A list that is written in brackets takes them without comments."""
    if not entries:
        return splicer
    body, root = splicer.body, splicer.root
    indent = lead(body, root.members[0].start if root.members else root.start)
    if splicer.is_json or indent.strip() or (root.flow and root.members):
        for number, entry in enumerate(entries):
            splicer = splicer.insert((number,), entry.value) if at_top else splicer.append(entry.value)
        return splicer
    lines = split_lines("".join(entry.text for entry in entries))[:-1]
    above = split_lines(body[: line_start(body, root.start)])[:-1]
    header: list[str] = []
    if at_top:  # both files may start with the comment that dsh gives a new patch
        header = list(takewhile(lambda line: line.startswith("#") and line in above, lines))
    newline = newline_of(body)
    block = "".join((indent + line if line else "") + newline for line in lines[len(header) :])
    if not root.members:
        text = body[: line_start(body, root.start)] + block + body[root.end :].lstrip()
    elif at_top:
        # The comments that lead up to today's first entry stay with it.
        kept = [number + 1 for number, line in enumerate(above) if line in header or line.startswith("---")]
        start = line_span(body, max(kept, default=0) + 1)[0]
        text = body[:start] + block + body[start:]
    else:
        text = body + ("" if body.endswith(("\n", "\r")) else newline) + block
    return Splicer(text, splicer.bom)
