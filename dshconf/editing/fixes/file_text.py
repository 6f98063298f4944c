"""A file's text, with the facts about it that all of its findings share."""

from __future__ import annotations

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, msg
from dshconf.composition.rows import Row
from dshconf.editing.fixes.continuations import Continuations, layout
from dshconf.editing.plan import to_bytes
from dshconf.editing.rows.shared_files import Readers, readers
from dshconf.editing.text.aliases import alias_values, anchored, written_out
from dshconf.editing.text.keys import with_value
from dshconf.editing.text.short_text import shortened
from dshconf.editing.text.splices import Splicer
from dshconf.inspection import Inspection
from dshconf.syntax.document import Document, UnreadableError, decode, split_lines
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import KeyPath, Value, children, same


@frozen(eq=False)
class FileText:
    """A file's text and the facts worked out from it. The members that parse the text raise UnreadableError."""

    inspection: Inspection
    file: Path
    text: str

    def read(self, text: str) -> Document:
        return read_yaml(decode(to_bytes(text)), self.inspection.stack.runtime.patch_parser)

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def layout(self) -> Continuations:
        return layout(self.lines)

    @cached_property
    def document(self) -> Document:
        return self.read(self.text)

    @cached_property
    def splicer(self) -> Splicer:
        return Splicer.of(self.text, self.file.name)

    def spliced(self, path: KeyPath, value: Value, splice: Callable[[Splicer, KeyPath], Splicer]) -> str:
        """Return the text after a splice at `path`, and prove that it puts `value` there and changes nothing else."""

        def proved(text: str, held: Value, place: KeyPath) -> None:
            if not same(self.read(text).value, with_value(held, place, value)):
                raise UnreadableError("cannot-edit", msg("the fix would change something else"), EMPTY)

        if short := shortened(self.splicer, self.document.value, path):
            with contextlib.suppress(UnreadableError):
                after = splice(short.splicer, short.path)
                # What has an anchor may be repeated anywhere in the file.
                if not self.document.aliased or anchored(after) == anchored(short.splicer):
                    proved(written_out(after, self._alias_values), short.value, short.path)
                    if text := short.restore(after.text):
                        return text
        text = splice(self.splicer, path).text
        proved(text, self.document.value, path)
        return text

    @cached_property
    def _alias_values(self) -> dict[str, Value]:
        return alias_values(self.splicer, self.document.value) if self.document.aliased else {}

    @cached_property
    def rows_by_label(self) -> dict[str | None, list[Row]]:
        found: dict[str | None, list[Row]] = defaultdict(list)
        for row in self.inspection.rows:
            found[row.label].append(row)
        return found

    @cached_property
    def members(self) -> dict[int | None, list[tuple[KeyPath, Value]]]:
        """Map each line to the keys and items that start on it, outermost first."""
        found: dict[int | None, list[tuple[KeyPath, Value]]] = defaultdict(list)

        def walk(holder: Value, path: KeyPath) -> None:
            lines = self.document.lines.get(id(holder), {})
            for key, item in children(holder):
                found[lines.get(key)].append(((*path, key), item))
                walk(item, (*path, key))

        walk(self.document.value, ())
        return found

    @cached_property
    def readers(self) -> Readers:
        """Return the other profiles that read this file."""
        return readers(self.inspection, self.file, self.text)

    @cached_property
    def is_portable(self) -> bool:
        """Tell whether it is an overlay or a bundle's patch, of which nothing says who else uses it."""
        own = (layer.name for layer in self.inspection.stack.layers if layer.kind in ("profile", "home"))
        return os.path.realpath(self.file) not in map(os.path.realpath, own)

    @cached_property
    def possible_readers(self) -> Readers:
        return readers(self.inspection, self.file, self.text, as_overlay=True) if self.is_portable else self.readers

    def serves_others(self, row_id: Value) -> bool:
        """Tell whether its patch for this id may be at work in another profile, however idle it is in this one."""
        return bool(self.readers.unread) or any(reader.patches(row_id) for reader in self.possible_readers.known)
