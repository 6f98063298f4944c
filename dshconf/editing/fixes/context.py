"""The context that a fixer is given, and the type of a fixer."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from dshconf.base.findings import Finding
from dshconf.base.frozen import frozen
from dshconf.editing.text.lines import line_span
from dshconf.explain.skips import label_of
from dshconf.inspection import Inspection
from dshconf.syntax.document import Document
from dshconf.syntax.repairs import Repair
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, value_at

if TYPE_CHECKING:  # every `check` loads this module, and few need the splicer
    from dshconf.editing.fixes.file_text import FileText
    from dshconf.editing.text.splices import Splicer


@frozen(eq=False)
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
        """Tell whether the finding's line only goes on with a value, such as a prompt, that starts above it."""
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

    def on_line(self) -> list[tuple[KeyPath, Value]]:
        """List the keys and items that start on the finding's line, outermost first."""
        return self.file_text.members.get(self.number, [])

    def patch(self) -> tuple[KeyPath, Mapping] | None:
        """Return the patch that starts on the finding's line. In JSON, several can."""
        return next(((path, item) for path, item in self.on_line() if len(path) == 1 and self.is_about(path)), None)

    def is_about(self, path: KeyPath) -> bool:
        """Tell whether the finding is about the patch or row at `path`."""
        entry = value_at(self.document.value, *path)
        return isinstance(entry, dict) and bool(entry.keys() & {"id", "name"}) and label_of(entry) == self.finding.row

    def can_rename(self, path: KeyPath, name: str) -> bool:
        return value_at(self.document.value, *path[:-1], name) is ABSENT

    def changed(self, path: KeyPath, value: Value) -> str:
        """Return the text with `value` at `path`, and nothing else changed."""
        old = value_at(self.document.value, *path)
        return self.file_text.spliced(path, value, lambda splicer, place: splicer.revise(place, old, value))

    def renamed(self, path: KeyPath, name: str, value: Value = ABSENT) -> str:
        """Return the text with another name for the key at `path`, and with `value` under it, if one is given."""
        holder, key = value_at(self.document.value, *path[:-1]), str(path[-1])
        old = value_at(holder, key)
        new = old if value is ABSENT else value
        wanted = {each: item for each, item in holder.items() if each != key} | {name: new}

        def splice(splicer: Splicer, place: KeyPath) -> Splicer:
            return splicer.rename((*place, key), name).revise((*place, name), old, new)

        return self.file_text.spliced(path[:-1], wanted, splice)


Fixer: TypeAlias = Callable[[FixContext], Repair | None]
