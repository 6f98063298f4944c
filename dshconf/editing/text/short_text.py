"""Splice a short form of a long file, so that the cost of a splice and its proof does not grow with the file."""

from __future__ import annotations

from dshconf.base.named_tuple import NamedTuple
from dshconf.editing.text.keys import with_value
from dshconf.editing.text.lines import lead, line_end
from dshconf.editing.text.splices import Splicer
from dshconf.syntax.nodes import Node
from dshconf.syntax.values import KeyPath, Value, value_at

_Cut = tuple[int, int]


class ShortText(NamedTuple):
    """A text in which each list on the way to a path has lost the items that lie far from it.

    Both neighbours stay, since a splice may look at them or disturb them.
    """

    splicer: Splicer
    value: Value  # what the short text holds
    path: KeyPath  # the same place, in `value`
    head: tuple[str, str]  # the text until the last cut above the place: the short one, and the whole one
    tail: tuple[str, str]  # likewise, from the first cut below it

    def restore(self, spliced: str) -> str | None:
        """Put what was cut out back into a changed short text. None if the change reaches past a cut."""
        (short_head, head), (short_tail, tail) = self.head, self.tail
        rest = spliced.removeprefix(short_head)
        if not (spliced.startswith(short_head) and rest.endswith(short_tail)):
            return None
        return head + rest.removesuffix(short_tail) + tail


def shortened(whole: Splicer, value: Value, path: KeyPath) -> ShortText | None:
    """Cut a text that holds `value` down to what lies around `path`. None if there is nothing to cut."""
    above: list[_Cut] = []
    below: list[_Cut] = []
    node: Node | None = whole.root
    short_path: KeyPath = ()
    for key in path:
        if node is None:
            return None
        short_key, items = key, value_at(value, *short_path)
        if isinstance(key, int) and isinstance(items, list) and len(items) == len(node.members):
            if cut := _cut_below(whole.body, node, key + 1):
                below.insert(0, cut)
                items = items[: key + 2]
            if cut := _cut_above(whole.body, node, key - 1):
                above.append(cut)
                items, short_key = items[key - 1 :], 1
            value = with_value(value, short_path, items)
        node, short_path = node.at(key), (*short_path, short_key)
    if not (above or below):
        return None
    body, bom = whole.body, whole.bom
    start, end = above[-1][1] if above else 0, below[0][0] if below else len(body)
    head, tail = _without(body, above, 0, start), _without(body, below, end, len(body))
    splicer = Splicer(head + body[start:end] + tail, bom, whole.is_json)
    if splicer.habits != whole.habits:
        return None
    return ShortText(splicer, value, short_path, (bom + head, bom + body[:start]), (tail, body[end:]))


def _cut_above(text: str, node: Node, first_kept: int) -> _Cut | None:
    if first_kept <= 0:
        return None
    start, end = node.members[0].start, node.members[first_kept].start
    indent = lead(text, start)
    # A splice lays new text out by what stands before it on its line.
    return None if indent.strip() or indent != lead(text, end) else (start, end)


def _cut_below(text: str, node: Node, last_kept: int) -> _Cut | None:
    if last_kept >= len(node.members) - 1:
        return None
    start, end = node.members[last_kept].value.end, node.members[-1].value.end
    return (start, end) if node.flow else (line_end(text, start), line_end(text, end))


def _without(text: str, cuts: list[_Cut], start: int, end: int) -> str:
    pieces = []
    for cut_start, cut_end in cuts:
        pieces.append(text[start:cut_start])
        start = cut_end
    return "".join([*pieces, text[start:end]])
