"""The home's settings.yaml, in which 0.1.x saves the choices of its UI, and which 0.2.1 imports at its next boot."""

from __future__ import annotations

from pathlib import Path

from dshconf.base.findings import Location
from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.home.damage import Damage
from dshconf.home.stack import Stack
from dshconf.runtime.files import is_absent
from dshconf.syntax.document import Document, UnreadableError
from dshconf.syntax.values import ABSENT, Mapping

RULE = "unreadable-settings"


class SettingsFile(NamedTuple):
    path: Path
    document: Document | None  # None if it cannot be read
    damage: Damage | None = None  # set if dsh cannot read it either
    past_limit: UnreadableError | None = None  # set if only dshconf cannot

    @property
    def sections(self) -> Mapping:
        return self.document.value if self.document and isinstance(self.document.value, dict) else {}

    def location(self, *path: str | int) -> Location:
        return Location(None, str(self.path), self.document.line_of(*path) if self.document else None)


def read_settings(file: Path, stack: Stack) -> SettingsFile | None:
    if not stack.selection.user_layers or (is_absent(file) and str(file) not in stack.texts.seen):
        return None

    def damaged(line: int, cause: Message, hint: Message) -> SettingsFile:
        message = msg("{file} cannot be read: {cause}", file=file.name, cause=cause)
        return SettingsFile(file, None, Damage(RULE, file, line, message, hint, b"["))

    try:
        document = stack.runtime.yaml_package.parse(stack.texts.read(file))
    except UnreadableError as error:
        if error.rule.is_limit:
            return SettingsFile(file, None, past_limit=error)
        return damaged(error.line or 1, error.cause, error.hint)
    if isinstance(document.value, dict) or document.value in (None, ABSENT):
        return SettingsFile(file, document)
    hint = msg("write each section as `NAME:`, with its keys indented below it")
    return damaged(1, msg("it holds no sections"), hint)
