"""The one way from facts to what is shown: it masks secrets, and names places."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Location, Related
from dshconf.base.language import is_english
from dshconf.base.messages import Message, msg
from dshconf.base.remedies import DshCommand, in_the_app
from dshconf.operations.session import Session
from dshconf.report import shown
from dshconf.report.terminal import shorten
from dshconf.report.wording import Wording
from dshconf.runtime.desktop_apps import DESKTOP_PROFILE
from dshconf.runtime.files import is_packed_name
from dshconf.secrets.masking import MASK, replace_spans
from dshconf.syntax.document import looks_like_utf16, split_lines
from dshconf.syntax.values import ABSENT, KeyPath, Value, jsonable
from dshconf.syntax.writer import to_flow

if TYPE_CHECKING:
    from dshconf.composition.diff import TreeChange

_LONGEST_LINE = 4000
Place = Location | shown.Location


class Presenter:
    """Words, masks and names what a session has read."""

    quotes_files = True

    def __init__(self, session: Session, wording: type[Wording] = Wording, *, show_secrets: bool = False) -> None:
        self.session, self.secrets = session, session.secrets
        self.wording, self.show_secrets = wording(session.options, session.known_release), show_secrets
        # By a file's text and not its name, since a later inspection may have read it after an edit.
        self._lines: dict[str, list[str]] = {}
        self._hidden: dict[tuple[str, int], list[tuple[int, int]]] = {}
        self._names: dict[tuple[str | None, str], str] = {}

    def value(self, value: Value, path: KeyPath = ()) -> Value:
        return value if self.show_secrets else self.secrets.redact(value, path)

    def json(self, value: Value, path: KeyPath = ()) -> Value:
        return jsonable(self.value(value, path))

    def key_path(self, path: KeyPath) -> KeyPath:
        return tuple(self.value(list(path)))

    def inline(self, value: Value, path: KeyPath = (), limit: int = 100) -> str:
        return "undefined" if value is ABSENT else shorten(to_flow(self.value(value, path)), limit)

    def words(self, message: Message) -> str:
        """Word a message, for the profile that was registered last. Only its commands are masked."""
        return self._worded(message).render()

    def _worded(self, message: Message) -> Message:
        if any(isinstance(value, DshCommand) and DESKTOP_PROFILE in value.arguments for value in message.values()):
            with contextlib.suppress(DshconfError):
                if self.session.runtime(DESKTOP_PROFILE).behaviour.reserves_desktop:
                    message = in_the_app(message, DESKTOP_PROFILE)
        return self.wording.worded(message, self.session.profile_name, self._argument)

    def text(self, text: str | Message) -> str:
        return self._masked(text, self._mask)

    def _mask(self, text: str) -> str:
        return text if self.show_secrets else self.secrets.scrub(text, keeps_ids=True)

    def _masked(self, text: str | Message, mask: Callable[[str], str]) -> str:
        if isinstance(text, str):
            return mask(text)
        if is_english():
            return mask(self.words(text))
        from dshconf.report.translated_masks import masked_translation

        return masked_translation(self._worded(text), mask)

    def hint(self, hint: Message, place: Location | None = None) -> str:
        return self._masked(hint, lambda text: self._mask_about(place, self._mask(text)) if place else self._mask(text))

    def _argument(self, word: str) -> str:
        name, _, value = word.partition("=")
        is_variable = (name, value) in self.wording.options.env
        return f"{name}={self.value(value, (name,))}" if is_variable else self.text(word)

    def finding(self, finding: Finding) -> shown.Finding:
        """Word and mask a finding."""
        place = finding.location
        hint = self.hint(finding.hint, place)
        return shown.Finding(
            rule=finding.rule_id,
            severity=finding.severity,
            message=self.text_about(place, finding.message) if finding.message else hint,
            hint=hint if finding.message else "",
            location=self.optional_location(place),
            package=self.text(finding.package) if finding.package else None,
            related=tuple(map(self.related, finding.related)),
        )

    def text_about(self, place: Location | None, text: str | Message) -> str:
        """Mask what is said of a line. A parser's message can quote a piece of the line that it stumbled on."""
        return self._masked(text, lambda words: self._mask_about(place, words))

    def _mask_about(self, place: Location | None, text: str) -> str:
        for piece in self._secret_pieces(place):
            if piece in self.secrets.ids:  # commands need it, and the search of one line cannot always tell it
                continue
            text = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", MASK, text)
        return self._mask(text)

    def related(self, related: Related) -> shown.Related:
        return shown.Related(location=self.location(related.location), message=self.text(related.message))

    def location(self, place: Location) -> shown.Location:
        return shown.Location(layer=place.layer, file=place.file, line=place.line)

    def optional_location(self, place: Location | None) -> shown.Location | None:
        return self.location(place) if place and (place.layer or place.file) else None

    def full_place(self, location: Location) -> str:
        """Return a name by which a line can be opened. A packed file cannot be."""
        if is_packed_name(location.file or ""):
            return self.place(location)
        return ":".join(str(part) for part in location[1:] if part)

    def name(self, name: str) -> str:
        """Show the name of a tool, a package or a file."""
        return self.text(name)

    def change(self, change: TreeChange) -> TreeChange:
        """Return a change whose values `value` can show."""
        return change

    def source_line(self, file: str | None, number: int) -> str | None:
        """Return a line of a file that was read, or None if there is none fit to show."""
        lines = self._source(file)
        if not 0 < number <= len(lines):
            return None
        line = lines[number - 1]
        if self.show_secrets:
            return line
        from dshconf.report.excerpts import outside_names

        spans = [*self._secret_spans(file, number), *self.secrets.spans(line), *self.secrets.marked_spans(line)]
        return replace_spans(line, outside_names(line, spans))

    def _secret_spans(self, file: str | None, number: int) -> list[tuple[int, int]]:
        """Remembered, since every finding of a one-line JSON file shows the same line."""
        if (key := (self._text(file), number)) not in self._hidden:
            from dshconf.report.excerpts import secret_spans

            self._hidden[key] = list(secret_spans(self._source(file), number - 1))
        return self._hidden[key]

    def _text(self, file: str | None) -> str:
        read = (each.stack.texts.seen for each in reversed(self.session.inspections))
        return next((seen[file] for seen in read if file and file in seen), "")

    def _source(self, file: str | None) -> list[str]:
        if file is None:
            return []
        if (text := self._text(file)) not in self._lines:
            self._lines[text] = [] if looks_like_utf16(text) else [line[:_LONGEST_LINE] for line in split_lines(text)]
        return self._lines[text]

    def _secret_pieces(self, place: Location | None) -> list[str]:
        lines = self._source(place.file) if place and not self.show_secrets else []
        if not (place and place.line and place.line <= len(lines)):
            return []
        line, spans = lines[place.line - 1], self._secret_spans(place.file, place.line)
        hidden = [line[start:end] for start, end in spans if "!!js" not in line[start:end]]
        return [piece for text in hidden for piece in re.findall(r"[^\s'\"!*&@,\[\]{}]{4,}", text.split(" #")[0])[:1]]

    def layer_name(self, name: str | None) -> str:
        layer = self.session.layers.get(name)
        if layer and layer.kind in ("profile", "home"):
            return self.words(msg("profile patch") if layer.kind == "profile" else msg("home patch"))
        return self.path(name) if name and os.path.isabs(name) else name or ""

    def place(self, location: Place | None) -> str:
        """Return a short name for a line: inside its bundle, its home or the working directory."""
        if location is None or location.file is None:
            return (location and location.layer) or ""
        key = location.layer, location.file
        if key not in self._names:
            self._names[key] = self._file_name(*key)
        return f"{self._names[key]}:{location.line}" if location.line else self._names[key]

    def _file_name(self, layer: str | None, file: str) -> str:
        known = self.session.layers.get(layer)
        found = known.bundle.found if known and known.bundle else None
        if found and file.startswith(found.directory):
            return f"{layer}{file[len(found.directory) :]}".replace("\\", "/")
        if is_packed_name(file) or (layer or "").startswith("@"):
            return file.rpartition("/node_modules/")[2]
        return self.path(file)

    def path(self, file: str) -> str:
        for each in self.session.inspections:
            home, cwd = each.stack.selection.home, each.stack.runtime.machine.cwd
            if Path(file).is_relative_to(home):
                relative = Path(file).relative_to(home)
                return str(relative) if len(relative.parts) > 1 else os.path.join("$DSH_HOME", relative)
            if Path(file).is_relative_to(cwd) and cwd.parent != cwd:
                return str(Path(file).relative_to(cwd))
        return file
