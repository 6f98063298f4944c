"""Read package.json files as Node does, which takes a BOM and hardly looks at fields that it has no use for."""

from __future__ import annotations

import re

from dshconf.base.messages import msg
from dshconf.plugins.watched_disk import WatchedDisk
from dshconf.runtime.files import File, not_an_object
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.json_text import read_json
from dshconf.syntax.values import Mapping

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}\[\],:]|[^\s{}\[\],:"]+', re.DOTALL)


class BadManifestError(Exception):
    """A package.json that is not valid. Unless `is_refused`, Node may read it all the same."""

    def __init__(self, file: File, error: UnreadableError, *, is_refused: bool) -> None:
        self.file, self.error, self.is_refused = file, error, is_refused


class Manifests:
    def __init__(self, disk: WatchedDisk, published: dict[str, Mapping]) -> None:
        self.disk, self._published = disk, published
        self._read: dict[File, Mapping | BadManifestError] = {}
        self._files: dict[File, File] = {}

    def of(self, folder: File | None) -> Mapping:
        """Return a folder's manifest, which is empty if there is none. Raises BadManifestError."""
        if folder is None or not self.disk.is_file(file := self._file_in(folder)):
            return {}
        self.disk.watch(file)
        if file not in self._read:
            self._read[file] = self._parsed(file)
        if isinstance(found := self._read[file], BadManifestError):
            raise found
        return found

    def optional(self, folder: File | None) -> Mapping:
        try:
            return self.of(folder)
        except BadManifestError:
            return {}

    def scope_of(self, folder: File) -> File | None:
        """Return the nearest folder with a package.json, which governs the files in this one."""
        while folder.name != "node_modules" and folder.parent != folder:
            if self.disk.is_file(self._file_in(folder)):
                return folder
            folder = folder.parent
        return None

    def _file_in(self, folder: File) -> File:
        """Joining paths took a tenth of a first run."""
        if folder not in self._files:
            self._files[folder] = folder / "package.json"
        return self._files[folder]

    def _parsed(self, file: File) -> Mapping | BadManifestError:
        text = None
        try:
            text = decode(self.disk.read(file)).removeprefix("\ufeff")
            value = read_json(text, file.name)
        except UnreadableError as error:
            is_refused = text is not None and not error.rule.is_limit and not _has_sound_outline(text)
            return BadManifestError(file, error, is_refused=is_refused)
        if not isinstance(value, dict):
            return BadManifestError(file, not_an_object(file), is_refused=True)
        for key in ("name", "type"):
            if not isinstance(value.get(key), str | None):
                cause = msg('the "{key}" of this package.json is not text', key=key)
                fault = UnreadableError("invalid-json", cause, msg("put it in quotes"), 1)
                return BadManifestError(file, fault, is_refused=True)
        return self._published.get(str(file), value)


def _has_sound_outline(text: str) -> bool:
    """Whether the text is one object of keys and values, whatever the values hold."""
    outline, depth = [], 0
    for token in _TOKEN.findall(text):
        depth -= token in "}]"
        if depth == 0:
            outline.append(token if token in "{}[],:" else "v")
        elif depth < 2 and token not in "}]":
            outline.append(token if token in ",:" else "v")
        depth += token in "{["
    return re.fullmatch(r"\{(?:v:v(?:,v:v)*+)?\}", "".join(outline)) is not None
