"""The private record of dshconf's writes: one JSON file for each. docs/formats.md describes the format."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal, system_words
from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import msg
from dshconf.base.patterns import lazy_pattern
from dshconf.editing.store.records import FORMAT, Spelling
from dshconf.editing.store.state_folders import prepare_state_folder, state_folder
from dshconf.editing.writes import Write
from dshconf.fs.atomic import move, write_file
from dshconf.fs.blobs import Blobs
from dshconf.fs.steps import ChangedMeanwhileError, first_unmet
from dshconf.home.stack import Selection
from dshconf.syntax.values import Mapping

KEPT = 200
_NAME = lazy_pattern(r"(\d+)\.(json|pending)")
_BLOB = lazy_pattern(rb'"blob": "([0-9a-f]{64})"')


@frozen
class Record:
    """What a record says, without the contents of its files. `History.writes` reads those."""

    number: int
    time: str
    summary: str
    files: tuple[Path, ...]  # none for the creation of the profile
    undoes: int | None = None


@frozen
class History:
    """The writes made through one profile of one home."""

    folder: Path
    home: Path
    profile: str

    @staticmethod
    def of(selection: Selection) -> History:
        folder = state_folder(selection.runtime.machine, "history", selection.home, selection.profile)
        return History(folder, selection.home, selection.profile)

    @property
    def _spelling(self) -> Spelling:
        return Spelling(self.home, self.profile, Blobs(self.folder / "blobs"))

    def records(self) -> list[Record]:
        """List the records, oldest first. One that a killed writer left pending counts if its bytes did arrive."""
        found = []
        for number, file in self._files():
            with contextlib.suppress(FileNotFoundError):  # another writer has just resolved it
                if file.suffix == ".json" or self._has_arrived(file):
                    found.append(self._record(number, file))
        return found

    def writes(self, record: Record) -> list[Write]:
        """Read the writes of one record, each with its step."""
        with contextlib.suppress(FileNotFoundError):
            return self._writes(self.folder / f"{record.number:06}.pending")
        return self._writes(self.folder / f"{record.number:06}.json")

    def prepare(self) -> None:
        try:
            prepare_state_folder(self.folder, self.home)
        except OSError as error:
            message = msg(
                "the history cannot be kept in {folder} ({reason}), so nothing was written",
                folder=self.folder.parent,
                reason=system_words(str(error.strerror)),
            )
            raise refusal("no-history", message, msg("set XDG_STATE_HOME to a folder that you can write")) from None

    @contextlib.contextmanager
    def recording(self, summary: str, writes: Sequence[Write], undoes: int | None = None) -> Iterator[Record]:
        """Record a write on disk before the block changes any file. The caller holds the history's lock."""
        self._resolve_pending()
        files = self._files()
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        named = tuple(write.file for write in writes if not write.is_implied)
        record = Record(files[-1][0] + 1 if files else 1, stamp, summary, named, undoes)
        pending = self.folder / f"{record.number:06}.pending"
        try:
            write_file(pending, self._encode(record, writes))
            yield record
        except BaseException as error:
            if isinstance(error, ChangedMeanwhileError):  # all was taken back, and what differs is another's edit
                pending.unlink()
            self._resolve_pending()
            self._drop_unused_blobs()
            raise
        with contextlib.suppress(OSError):  # the write stands, and a pending record of it counts
            move(pending, pending.with_suffix(".json"))
            for _, file in files[: max(0, len(files) + 1 - KEPT)]:
                file.unlink()
        self._drop_unused_blobs()

    def _resolve_pending(self) -> None:
        for _, file in self._files():
            if file.suffix == ".pending":
                if self._has_arrived(file):
                    move(file, file.with_suffix(".json"))
                else:
                    file.unlink()

    def _has_arrived(self, pending: Path) -> bool:
        """A file that was edited by hand since may have had the write too, so only an untouched one rules it out."""
        try:
            writes = self._writes(pending)
        except DshconfError:
            return True
        try:
            return first_unmet([write.step for write in writes if write.step]) is not None
        except OSError:
            return True

    def _drop_unused_blobs(self) -> None:
        """The records are searched as text, so that a damaged one keeps its contents too."""
        with contextlib.suppress(OSError):
            used = {digest.decode() for _, file in self._files() for digest in _BLOB.findall(file.read_bytes())}
            self._spelling.blobs.keep_only(used)

    def _files(self) -> list[tuple[int, Path]]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        return sorted((int(found[1]), self.folder / name) for name in names if (found := _NAME.fullmatch(name)))

    def _encode(self, record: Record, writes: Sequence[Write]) -> bytes:
        about = {"format": FORMAT, "home": os.path.realpath(self.home), "profile": self.profile}
        about |= {"time": record.time, "summary": record.summary, "undoes": record.undoes}
        return json.dumps(about | {"files": [self._spelling.encode(write) for write in writes]}, indent=2).encode()

    def _record(self, number: int, file: Path) -> Record:
        with _opened(file) as data:
            undoes = None if data["undoes"] is None else int(data["undoes"])
            return Record(number, str(data["time"]), str(data["summary"]), self._spelling.files(data), undoes)

    def _writes(self, file: Path) -> list[Write]:
        with _opened(file) as data:
            return self._spelling.writes(data)


def undone(records: Sequence[Record]) -> set[int]:
    """Return the numbers of the records that are reverted. Reverting an undo brings its record back."""
    numbers: set[int] = set()
    for record in reversed(records):
        if record.undoes is not None and record.number not in numbers:
            numbers.add(record.undoes)
    return numbers


@contextlib.contextmanager
def _opened(file: Path) -> Iterator[Mapping]:
    """Yield a record's JSON, and refuse it as damaged if the block cannot make sense of it."""
    place = Location(None, str(file))
    try:
        data = json.loads(file.read_bytes())
        if data["format"] > FORMAT:
            raise refusal("newer-history", msg("a newer dshconf wrote this record"), msg("upgrade dshconf"), place)
        yield data
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        message = msg("this record of the history is damaged")
        raise refusal("damaged-history", message, msg("delete the file"), place) from None
