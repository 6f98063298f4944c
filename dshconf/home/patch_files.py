"""Load one patch file as dsh does, keeping what can be read of one that dsh refuses."""

from __future__ import annotations

from dataclasses import replace

from dshconf.base import rules
from dshconf.base.frozen import frozen
from dshconf.composition.layers import Source
from dshconf.composition.patches import anchor_names, check_is_list, patch_fault
from dshconf.home.known_yaml import CachedAgreements, read_shipped
from dshconf.runtime.archives.paths import PackedPath
from dshconf.runtime.files import File, Texts
from dshconf.runtime.installation import Runtime
from dshconf.syntax import limits
from dshconf.syntax.document import Document, UnreadableError
from dshconf.syntax.reader import read_yaml


@frozen
class PatchReader:
    runtime: Runtime
    texts: Texts
    always_ask: bool = False  # have dsh's parser read every file that is not the runtime's own

    def load(self, file: File, *, is_shipped: bool = False) -> tuple[Source, list[UnreadableError]]:
        """Read a file's patches, and find every reason why dsh refuses it."""
        is_stored = str(file) not in self.texts.seen  # and not one of the many texts that an edit tries
        try:
            text = self.texts.read(file)
        except UnreadableError as error:
            return Source(str(file), Document([], {}, "")), [error]
        ask = not is_shipped and (self.always_ask or self.runtime.patch_parser.doubts_layout(text))
        faults: list[UnreadableError] = []
        damaged: list[int] = []
        try:
            if is_shipped:
                document = read_shipped(text, self.runtime)
            else:
                agreements = CachedAgreements(self.runtime) if is_stored else None
                document = read_yaml(text, self.runtime.patch_parser, always_ask=ask, agreements=agreements)
            check_is_list(document)
        except UnreadableError as error:
            document, faults, damaged = self._what_remains(text, error)
        parsed, document = document, self._sound_patches(document, faults)
        entry_lines: frozenset[int] = frozenset()
        if faults:
            entry_lines = frozenset([*map(parsed.line_of, range(len(parsed.value))), *damaged])
        if (anchors := self.runtime.behaviour.anchors_names) != "none":
            seen_as = file.archive.node_path(file.inner) if isinstance(file, PackedPath) else str(file)
            anchor_names(document.value, seen_as, absolute=anchors == "absolute")
        return Source(str(file), document, entry_lines), faults

    def _what_remains(self, text: str, error: UnreadableError) -> tuple[Document, list[UnreadableError], list[int]]:
        """Return the entries that can be read, the faults, and the first line of each entry that cannot."""
        if error.rule.is_limit or len(text) > limits.DAMAGED_CHARACTERS:
            return Document([], {}, text), [error], []
        from dshconf.syntax.damaged_patches import read_entries

        document, damage = read_entries(text, self.runtime.patch_parser)
        line, starts = error.line or 0, [piece.first_line for piece in damage]
        if error.rule is rules.NOT_A_PATCH_LIST:
            return document, [error], starts
        # The parser stops at the first fault. Reading entry by entry finds the later ones.
        others = [piece.error for piece in damage if not piece.first_line <= line <= piece.last_line]
        if len(others) == len(damage) == 1 and error.rule is rules.YAML_SYNTAX and damage[0].first_line < line:
            return document, others, starts  # an open quote or bracket, which the parser noticed only further down
        return document, sorted([error, *others], key=lambda fault: fault.line or 0), starts

    def _sound_patches(self, document: Document, faults: list[UnreadableError]) -> Document:
        strict = self.runtime.behaviour.strict_insert
        found = {n: patch_fault(document, n, strict_insert=strict) for n in range(len(document.value))}
        if not any(found.values()):
            return document
        faults.extend(fault for fault in found.values() if fault)
        kept = [n for n, fault in found.items() if not fault]
        patches = [document.value[n] for n in kept]
        lines = {key: table for key, table in document.lines.items() if key != id(document.value)}
        lines[id(patches)] = {index: document.line_of(n) for index, n in enumerate(kept)}
        return replace(document, value=patches, lines=lines)
