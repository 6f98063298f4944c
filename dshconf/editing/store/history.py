"""The private record of dshconf's writes: one JSON file for each. docs/formats.md describes the format."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dshconf.editing.plan import Write, current_bytes
from dshconf.errors import DshconfError, refusal
from dshconf.findings import Location
from dshconf.fs.atomic import move, staged
from dshconf.installation.home.stack import Selection

FORMAT = 1
KEPT = 200
_NAME = re.compile(r"(\d+)\.(json|pending)")


@dataclass(frozen=True)
class Record:
    number: int
    time: str
    summary: str
    writes: tuple[Write, ...]  # none for the creation of the profile
    undoes: int | None = None


@dataclass(frozen=True)
class History:
    """The writes made through one profile of one home."""

    folder: Path
    home: str
    profile: str

    @staticmethod
    def of(selection: Selection) -> History:
        folder = selection.runtime.machine.state_dir / "history" / History.key(selection.home, selection.profile)
        return History(folder, os.path.realpath(selection.home), selection.profile)

    @staticmethod
    def key(home: Path, profile: str) -> str:
        """Name the folder of one profile of one home."""
        return hashlib.sha256(os.fsencode(os.path.normcase(f"{os.path.realpath(home)}\0{profile}"))).hexdigest()[:16]

    def records(self) -> list[Record]:
        """List the records, oldest first. One that a killed writer left pending counts if its bytes did arrive."""
        found = []
        for number, file in self._files():
            with contextlib.suppress(FileNotFoundError):  # another writer has just settled it
                record = _read(number, file)
                if file.suffix == ".json" or _arrived(record):
                    found.append(record)
        return found

    def prepare(self) -> None:
        try:
            for folder in (self.folder.parent.parent, self.folder.parent, self.folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            message = f"the history cannot be kept in {self.folder.parent} ({error.strerror}), so nothing was written"
            raise refusal("no-history", message, "set XDG_STATE_HOME to a folder that you can write") from None

    @contextlib.contextmanager
    def recording(self, summary: str, writes: Sequence[Write], undoes: int | None = None) -> Iterator[Record]:
        """Record a write on disk before the block changes any file. The caller holds the history's lock."""
        self._settle()
        files = self._files()
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        record = Record(files[-1][0] + 1 if files else 1, stamp, summary, tuple(writes), undoes)
        pending = self.folder / f"{record.number:06}.pending"
        with staged(pending, self._encode(record)) as temporary:
            move(temporary, pending)
        try:
            yield record
        except BaseException:
            self._settle()
            raise
        with contextlib.suppress(OSError):  # the write stands, and a pending record of it counts
            move(pending, pending.with_suffix(".json"))
            for _, file in files[: max(0, len(files) + 1 - KEPT)]:
                file.unlink()

    def _settle(self) -> None:
        for number, file in self._files():
            if file.suffix == ".pending":
                if _arrived(_read(number, file)):
                    move(file, file.with_suffix(".json"))
                else:
                    file.unlink()

    def _files(self) -> list[tuple[int, Path]]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        return sorted((int(found[1]), self.folder / name) for name in names if (found := _NAME.fullmatch(name)))

    def _encode(self, record: Record) -> bytes:
        def packed(data: bytes | None) -> str | None:
            return None if data is None else base64.b64encode(data).decode()

        files = [
            {"path": str(write.file), "before": packed(write.before), "after": packed(write.after)}
            | ({"data": write.is_data, "mode": write.mode} if write.is_data or write.mode else {})
            for write in record.writes
        ]
        about = {"home": self.home, "profile": self.profile, "time": record.time, "summary": record.summary}
        return json.dumps({"format": FORMAT, **about, "undoes": record.undoes, "files": files}, indent=2).encode()


def undone(records: Sequence[Record]) -> set[int]:
    """Return the numbers of the records that are reverted. Reverting an undo brings its record back."""
    numbers: set[int] = set()
    for record in reversed(records):
        if record.undoes is not None and record.number not in numbers:
            numbers.add(record.undoes)
    return numbers


def _arrived(record: Record) -> bool:
    """A file that was edited by hand since may have had the write too, so only an untouched one rules it out."""
    try:
        return any(current_bytes(write.file) != write.before for write in record.writes)
    except DshconfError:
        return True


def _read(number: int, file: Path) -> Record:
    def unpacked(text: str | None) -> bytes | None:
        return None if text is None else base64.b64decode(text, validate=True)

    place = Location(None, str(file))
    try:
        data = json.loads(file.read_bytes())
        if data["format"] > FORMAT:
            raise refusal("newer-history", "a newer dshconf wrote this record", "upgrade dshconf", place)
        writes = (
            Write(Path(w["path"]), unpacked(w["before"]), unpacked(w["after"]), w.get("data", False), w.get("mode"))
            for w in data["files"]
        )
        undoes = None if data["undoes"] is None else int(data["undoes"])
        return Record(number, str(data["time"]), str(data["summary"]), tuple(writes), undoes)
    except (ValueError, KeyError, TypeError):
        raise refusal("damaged-history", "this record of the history is damaged", "delete the file", place) from None
