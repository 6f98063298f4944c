"""The home's settings.yaml, which outranks the rows' configs: 0.1.x reads it, and 0.2.1 imports it at its next boot."""

from __future__ import annotations

from dataclasses import dataclass

from dshconf.findings import Location
from dshconf.installation.files import exists
from dshconf.installation.home.stack import Stack
from dshconf.syntax.document import Document, UnreadableError
from dshconf.syntax.reader import read_yaml

SETTINGS_FILE = "settings.yaml"


@dataclass(frozen=True)
class SavedSettings:
    file: str
    document: Document | None  # None if it cannot be read

    def location(self, *path: str | int) -> Location:
        return Location(None, self.file, self.document.line_of(*path) if self.document else None)


def read_saved_settings(stack: Stack) -> SavedSettings | None:
    file = stack.selection.home / SETTINGS_FILE
    if not (stack.selection.user_layers and exists(file)):
        return None
    try:
        return SavedSettings(str(file), read_yaml(stack.texts.read(file), stack.runtime.js_yaml))
    except UnreadableError:
        return SavedSettings(str(file), None)
