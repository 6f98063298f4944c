"""Change values in the text of a YAML or JSON file, and leave every other character as it is.

Nothing here knows what dsh makes of the result. Callers reparse it to prove that.
"""

from __future__ import annotations

import json
from dataclasses import replace
from functools import cached_property

from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.composition.rows import is_row_list, steps
from dshconf.editing.text import blocks, brackets
from dshconf.editing.text.lines import lead, newline_of
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.nodes import Member, Node, json_nodes, yaml_nodes
from dshconf.syntax.values import ABSENT, KeyPath, Value, is_leaf, same
from dshconf.syntax.writer import to_flow


@frozen
class Splicer:
    """Edits a file's text. Each method gives a new splicer, or raises UnreadableError."""

    body: str
    bom: str = ""
    is_json: bool = False

    @staticmethod
    def of(text: str, name: str = "") -> Splicer:
        """Open a text as YAML or JSON. A bare `[]` is both, so there the file's name decides."""
        body = text.removeprefix("\ufeff")
        try:
            is_json = bool(json.loads(body)) or name.lower().endswith(".json")
        except (ValueError, RecursionError):
            is_json = False
        return Splicer(body, text[: len(text) - len(body)], is_json)

    @property
    def text(self) -> str:
        return self.bom + self.body

    @cached_property
    def root(self) -> Node:
        return json_nodes(self.body) if self.is_json else yaml_nodes(self.body)

    @cached_property
    def habits(self) -> tuple[str, str]:
        """Return what a splice takes over from anywhere in the text: the line break, and the indent of JSON."""
        indent = brackets.FIRST_INDENT.search(self.body) if self.is_json else None
        return newline_of(self.body), indent[1] if indent else ""

    def rename(self, path: KeyPath, name: str) -> Splicer:
        """Give a key another name. It keeps its place and its quotes."""
        start = self._member(path).start
        return replace(self, body=self.body[:start] + self.body[start:].replace(str(path[-1]), name, 1))

    def revise(self, path: KeyPath, old: Value, new: Value) -> Splicer:
        """Turn `old` at `path` into `new`, touching only where they differ. Either may be ABSENT."""
        if same(old, new):
            return self
        if old is ABSENT:
            return self.add(path, new)
        if new is ABSENT:
            return self.remove(path)
        if is_leaf(old) or is_leaf(new) or type(old) is not type(new) or not self._node(path).members:
            return self.put(path, new)
        splicer = self
        if isinstance(old, dict):
            for key in {**new, **old}:
                splicer = splicer.revise((*path, key), old.get(key, ABSENT), new.get(key, ABSENT))
            return splicer
        if is_row_list(old) and is_row_list(new) and (revised := self._revise_rows(path, old, new)):
            return revised
        shared = next((n for n, pair in enumerate(zip(old, new, strict=False)) if not same(*pair)), len(new))
        surplus = max(0, len(old) - len(new))
        for _ in range(surplus):
            splicer = splicer.remove((*path, shared))
        kept = old[:shared] + old[shared + surplus :]
        for index, item in enumerate(new):
            splicer = splicer.revise((*path, index), kept[index] if index < len(kept) else ABSENT, item)
        return splicer

    def _revise_rows(self, path: KeyPath, old: Value, new: Value) -> Splicer | None:
        """Match rows by their ids, so that each keeps its comments. None if the order changes, or no row stays."""
        before, after = dict(steps(old)), dict(steps(new))
        kept = [name for name in before if name in after]
        if not kept or kept != [name for name in after if name in before]:
            return None
        splicer = self
        for index, name in reversed(list(enumerate(before))):
            splicer = splicer if name in after else splicer.remove((*path, index))
        for index, (name, row) in enumerate(after.items()):
            place = (*path, index)
            splicer = splicer.revise(place, before[name], row) if name in before else splicer.insert(place, row)
        return splicer

    def insert(self, path: KeyPath, value: Value) -> Splicer:
        """Add an item to a list, at an index."""
        node = self._node(path[:-1])
        if not (following := node.member(path[-1])):
            return self.add(path, value)
        if node.flow:
            return replace(self, body=brackets.insert(self.body, following, value, as_json=self.is_json))
        return replace(self, body=blocks.insert(self.body, following, value))

    def append(self, value: Value) -> Splicer:
        """Add an entry to the top-level list."""
        return self.add((len(self.root.members),), value)

    def add(self, path: KeyPath, value: Value) -> Splicer:
        """Add a new key, or a new last item."""
        node, key = self._node(path[:-1]), path[-1]
        if node.kind != ("list" if isinstance(key, int) else "mapping"):
            raise _lost()
        if not node.members:
            return self.put(path[:-1], [value] if isinstance(key, int) else {key: value})
        if node.flow:
            return replace(self, body=brackets.append(self.body, node, key, value, as_json=self.is_json))
        return replace(self, body=blocks.append(self.body, node, key, value))

    def remove(self, path: KeyPath) -> Splicer:
        node, member = self._node(path[:-1]), self._member(path)
        if len(node.members) == 1:
            return self.put(path[:-1], [] if node.kind == "list" else {})
        if not node.flow:
            return replace(self, body=blocks.remove(self.body, node, member))
        changed = brackets.remove(self.body, node, member)
        if not self.is_json:
            changed = brackets.with_comments(changed, self.body, member, member.start)
        return replace(self, body=changed)

    def put(self, path: KeyPath, value: Value) -> Splicer:
        """Replace a value whole."""
        node, text = self._node(path), self.body
        if self.is_json:
            return replace(self, body=brackets.replace(text, node, value, as_json=True))
        if not path:
            return replace(self, body=blocks.replace_root(text, node, value))
        if quoted := _in_same_quotes(text, node, value):
            return replace(self, body=text[: node.start] + quoted + text[node.end :])
        member = self._member(path)
        if self._node(path[:-1]).flow or (node.flow and node.members):
            changed = brackets.replace(text, node, value, as_json=False)
            return replace(self, body=brackets.with_comments(changed, text, member, node.start))
        inline = not node.is_block and node.start < node.end and lead(text, node.start).strip()
        if inline and is_leaf(value) and "\\n" not in (written := to_flow(value)):
            return replace(self, body=text[: node.start] + written + text[node.end :])
        return replace(self, body=blocks.replace(text, member, value))

    def _node(self, path: KeyPath) -> Node:
        return self._member(path).value if path else self.root

    def _member(self, path: KeyPath) -> Member:
        holder = self.root.at(*path[:-1])
        if member := holder and holder.member(path[-1]):
            return member
        raise _lost()


def _in_same_quotes(text: str, node: Node, value: Value) -> str | None:
    if node.style in ("'", '"') and text[node.start] == node.style and isinstance(value, str) and value.isprintable():
        return json.dumps(value, ensure_ascii=False) if node.style == '"' else "'" + value.replace("'", "''") + "'"
    return None


def _lost() -> UnreadableError:
    return UnreadableError("cannot-edit", msg("the value is written through an alias"), msg("edit the file by hand"))
