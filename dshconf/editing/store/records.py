"""How the writes of a record are spelt in its file. docs/formats.md describes the formats."""

from __future__ import annotations

import base64
import os
from dataclasses import replace
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.editing.writes import Write, implied
from dshconf.fs.blobs import Blobs
from dshconf.fs.entries import DiskEntry
from dshconf.fs.steps import Chmod, Move, Swap
from dshconf.syntax.values import Mapping

FORMAT = 2


@frozen
class Spelling:
    """A path in the home is stored relative to it, so that it stays with the home wherever that goes."""

    home: Path
    profile: str
    blobs: Blobs

    def encode(self, write: Write) -> Mapping:
        """Spell a write that has its step, and store its contents."""
        item: Mapping = {"path": self._name(write.file), "data": write.is_data, "secret": write.is_secret}
        item |= {"followsLink": write.follows_link, "implied": write.is_implied}
        step = write.step
        assert step
        if isinstance(step, Move):
            return item | {"movedTo": self._name(step.target)}
        if isinstance(step, Chmod):
            return item | {"modes": [step.before, step.after]}
        return item | {"before": self._encode_entry(step.before), "after": self._encode_entry(step.after)}

    def files(self, record: Mapping) -> tuple[Path, ...]:
        """List the paths that a record names, without reading their contents."""
        items = [item for item in record["files"] if not item.get("implied")]
        return tuple(self._path(item["path"], record) for item in items)

    def writes(self, record: Mapping) -> list[Write]:
        """Read a record's writes. Raises ValueError, KeyError or TypeError if it is damaged."""
        if record["format"] == 1:
            return self._format_1(record)
        writes = []
        for item in record["files"]:
            write = Write(self._path(item["path"], record), None, None, item["data"], is_secret=item["secret"])
            write = replace(write, follows_link=item["followsLink"], is_implied=item["implied"])
            if "movedTo" in item:
                writes.append(write.with_step(Move(write.path, self._path(item["movedTo"], record))))
            elif "modes" in item:
                writes.append(write.with_step(Chmod(write.path, *map(int, item["modes"]))))
            else:
                before, after = self._decode_entry(item["before"]), self._decode_entry(item["after"])
                writes.append(write.with_step(Swap(write.path, before, after)))
        return writes

    def _name(self, path: Path) -> str:
        if path.is_relative_to(self.home):
            return path.relative_to(self.home).as_posix()
        real, home = Path(os.path.realpath(path.parent), path.name), os.path.realpath(self.home)
        return real.relative_to(home).as_posix() if real.is_relative_to(home) else str(real)

    def _path(self, name: str, record: Mapping) -> Path:
        if record["format"] == 1 and Path(name).is_relative_to(record["home"]):
            return self.home / Path(name).relative_to(record["home"])
        return self.home / name

    def _encode_entry(self, entry: DiskEntry | None) -> Mapping | None:
        if entry is None:
            return None
        item: Mapping = {"kind": entry.kind, "mode": entry.mode, "owner": entry.owner and list(entry.owner)}
        if entry.kind == "file":
            item["blob"] = self.blobs.put(entry.data)
        elif entry.kind == "link":
            item["target"] = entry.target
        return item

    def _decode_entry(self, item: Mapping | None) -> DiskEntry | None:
        if item is None:
            return None
        if item["kind"] not in ("file", "link", "folder"):
            raise ValueError(item["kind"])
        data = self.blobs.get(item["blob"]) if item["kind"] == "file" else os.fsencode(item.get("target", ""))
        mode = None if item["mode"] is None else int(item["mode"])
        owner = None
        if item["owner"]:
            user, group = map(int, item["owner"])
            owner = (user, group)
        return DiskEntry(item["kind"], data, mode, owner)

    def _format_1(self, record: Mapping) -> list[Write]:
        """Format 1 has full paths, a mode only for a file that came or went, and no folders."""
        writes: dict[Path, Write] = {}
        profile = self.home / "profiles" / self.profile
        for item in record["files"]:
            write = Write(self._path(item["path"], record), None, None, item.get("data", False))
            self._check_same_home(write.file)
            mode = None if item["before"] is not None and item["after"] is not None else item.get("mode")
            before, after = _unpacked(item["before"], mode), _unpacked(item["after"], mode)
            if write.is_data and before is None:
                for folder in reversed(write.file.parents):
                    if folder.is_relative_to(self.home) and not profile.is_relative_to(folder):
                        writes.setdefault(folder, implied(Swap(folder, None, DiskEntry("folder"))))
            writes[write.file] = write.with_step(Swap(write.path, before, after))
        return list(writes.values())

    def _check_same_home(self, file: Path) -> None:
        """Refuse a path through a link that was this home when it was recorded, and is another one now."""
        home = os.path.realpath(self.home)
        for folder in file.parents:
            real = os.path.realpath(folder)
            if real == home:
                return
            if real != str(folder) and (folder / "profiles").is_dir():
                message = msg("this write was made through {folder}, which now leads to another home", folder=folder)
                hint = msg("make it lead to {home} again", home=home)
                raise refusal("other-home", message, hint, Location(None, str(file)))


def _unpacked(text: str | None, mode: int | None) -> DiskEntry | None:
    return None if text is None else DiskEntry("file", base64.b64decode(text, validate=True), mode)
