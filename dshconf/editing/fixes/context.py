"""What a fixer is given and gives back."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from dshconf.editing.fixes.file_text import FileText
from dshconf.editing.text.keys import with_value
from dshconf.editing.text.lines import line_span
from dshconf.findings import Finding
from dshconf.inspection import Inspection
from dshconf.syntax.document import Document, UnreadableError
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, same, value_at


class Repair(NamedTuple):
    """A safe one keeps what the author evidently meant. `what` names no value, since one may be a secret."""

    text: str
    what: str
    safe: bool = True
    leaves_finding: bool = False  # the entry that it is about has to stay


@dataclass(frozen=True, eq=False)
class FixContext:
    """A finding and the present text of its file. The members that parse it raise UnreadableError."""

    file_text: FileText
    finding: Finding

    @property
    def inspection(self) -> Inspection:
        return self.file_text.inspection

    @property
    def text(self) -> str:
        return self.file_text.text

    @property
    def document(self) -> Document:
        return self.file_text.document

    @property
    def is_in_text(self) -> bool:
        """Whether the finding's line only goes on with a value, such as a prompt, that starts above it."""
        return self.number in self.file_text.layout.texts

    @property
    def number(self) -> int:
        return (self.finding.location and self.finding.location.line) or 1

    @property
    def line(self) -> str:
        return self.text[slice(*line_span(self.text, self.number))]

    def with_line(self, line: str) -> str:
        start, end = line_span(self.text, self.number)
        return self.text[:start] + line + self.text[end:]

    @property
    def guess(self) -> str | None:
        """The name that the finding suggests, if it suggests only one."""
        found = re.search(r'did you mean "([^"]+)"\?', str(self.finding.hint))
        return found[1] if found else None

    def on_line(self) -> list[tuple[KeyPath, Value]]:
        """The keys and items that start on the finding's line, outermost first."""
        return self.file_text.members.get(self.number, [])

    def patch(self) -> tuple[KeyPath, Mapping] | None:
        """The patch that starts on the finding's line. In JSON, several can."""
        return next(((path, item) for path, item in self.on_line() if len(path) == 1 and self.is_about(path)), None)

    def is_about(self, path: KeyPath) -> bool:
        """Whether the finding names the patch or row at `path`."""
        names = (value_at(self.document.value, *path, key) for key in ("id", "name"))
        name = next((name for name in names if name is not ABSENT), None)
        return f'"{name}"' in self.finding.message or (name is not None and "neither an id" in self.finding.message)

    def changed(self, path: KeyPath, value: Value) -> str:
        """The text with `value` at `path`, and nothing else changed."""
        return self.proved(
            self.file_text.splicer.revise(path, value_at(self.document.value, *path), value).text, path, value
        )

    def renamed(self, path: KeyPath, name: str) -> str:
        """The text with another name for the key at `path`, which keeps its place and its quotes."""
        holder, key, splicer = value_at(self.document.value, *path[:-1]), str(path[-1]), self.file_text.splicer
        member = (node := splicer.root.at(*path[:-1])) and node.member(key)
        body = splicer.body[: member.start] + splicer.body[member.start :].replace(key, name, 1) if member else ""
        wanted = {name if each == key else each: item for each, item in holder.items()}
        return self.proved(splicer.bom + body, path[:-1], wanted)

    def proved(self, text: str, path: KeyPath, value: Value) -> str:
        if not same(self.file_text.read(text).value, with_value(self.document.value, path, value)):
            raise UnreadableError("cannot-edit", "the fix would change something else", "")
        return text


Fixer: TypeAlias = Callable[[FixContext], Repair | None]
