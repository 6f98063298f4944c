"""The checkpoints of one profile, in dshconf's state folder. docs/formats.md describes the files."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, Location, did_you_mean
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import CHECK_LIVE, Command, Option, in_backquotes
from dshconf.editing.store.state_folders import prepare_state_folder, state_folder
from dshconf.fs.atomic import leftovers, write_file
from dshconf.fs.blobs import Blobs
from dshconf.fs.lock import locked
from dshconf.fs.machine import Machine
from dshconf.rescue.checkpoints import records
from dshconf.rescue.checkpoints.records import Checkpoint, state_id
from dshconf.rescue.checkpoints.state import State

KEPT = 20  # of those without a name
LAST_GOOD = "last-good"
_ID, _NAMED = re.compile(r"[0-9a-f]{12}"), "named-"
_SHORTEST_ID = 4
_COARSEST_TICK_NS = 2 * 10**9  # on FAT
_DAMAGE = (OSError, ValueError, KeyError, TypeError, RecursionError)


class Listed(NamedTuple):
    id: str
    names: list[str]
    checkpoint: Checkpoint | None  # without its contents and its snapshot
    problem: Finding | None = None


def check_name(name: str) -> None:
    if name.casefold() == LAST_GOOD:
        message = msg("{name} is only for a state that was seen to work", name=LAST_GOOD)
        hint = msg(
            "it moves when every row of a launch works, or when `{check}` passes; choose another name", check=CHECK_LIVE
        )
        raise refusal("bad-option", message, hint)
    if not re.fullmatch(r"\w[\w.-]{0,59}(?<!\.)", name) or _ID.fullmatch(name):
        message = msg('"{name}" cannot be the name of a checkpoint', name=name)
        raise refusal("bad-option", message, msg("use letters, digits and dashes"))


@frozen
class Store:
    folder: Path
    home: Path

    @staticmethod
    def of(machine: Machine, home: Path, profile: str) -> Store:
        return Store(state_folder(machine, "checkpoints", home, profile), home)

    @property
    def _blobs(self) -> Blobs:
        return Blobs(self.folder / "blobs")

    def prepare(self) -> None:
        prepare_state_folder(self.folder, self.home)

    def stored(self, state: State) -> Checkpoint | None:
        """Return the sound checkpoint of an equal state, if there is one."""
        with contextlib.suppress(DshconfError):
            return self._read(state_id(state))
        return None

    def keep(self, state: State, snapshot: str | None, name: str | None = None) -> str:
        """Store a state unless it is there, give it the name, prune the oldest unnamed ones, and return its id."""
        self.prepare()
        now, kept = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), state_id(state)
        with locked(self.folder / "records"):
            known = self.stored(state)
            if known is None or (snapshot and not known.snapshot):
                for data in state.contents.values():
                    self._blobs.put(data)
                snapshot_digest = self._blobs.put(snapshot.encode(errors="surrogatepass")) if snapshot else None
                write_file(self._file(kept), records.encode(state, now, snapshot_digest))
            if name:
                earlier = self._give_name(name, kept, now)
                if earlier and earlier != kept and self._file(earlier).exists():
                    self._mark_used(earlier)  # or losing its name would prune it at once
            self._mark_used(kept)
            named = {each for each, _ in self.names().values()}
            self._delete([each for each in self._ids() if each not in named][KEPT:])
        return kept

    def _give_name(self, name: str, checkpoint_id: str, now: str) -> str:
        """Return the id that had the name, or ""."""
        names = self.names()
        for other in names:
            if other != name and other.casefold() == name.casefold():  # they are one file on Windows and macOS
                message = msg(
                    '"{name}" differs only in its capitals from the checkpoint "{other}"', name=name, other=other
                )
                raise refusal("bad-option", message, msg("choose another name"))
        earlier = names[name][0] if name in names else ""
        write_file(self.folder / (_NAMED + name), f"{checkpoint_id} {now}\n".encode(), durable=earlier != checkpoint_id)
        return earlier

    def _mark_used(self, checkpoint_id: str) -> None:
        """Make its file the newest, whatever the clock says. The times of the files give the order of use."""
        newest = max((used for used, each in self._uses() if each != checkpoint_id), default=0)
        moment = max(time.time_ns(), newest + _COARSEST_TICK_NS)
        os.utime(self._file(checkpoint_id), ns=(moment, moment))

    def _delete(self, ids: list[str]) -> None:
        """Delete checkpoints, and the contents that no other one has."""
        for leftover in leftovers(self.folder):
            leftover.unlink(missing_ok=True)
        if not ids:
            return
        for each in ids:
            self._file(each).unlink(missing_ok=True)
        needed: set[str] = set()
        for each in self._ids():
            try:
                needed |= records.blobs_of(records.parse(self._file(each).read_bytes()))
            except (*_DAMAGE, records.NewerFormatError):
                return  # it may need any of them
        self._blobs.keep_only(needed)

    def names(self) -> dict[str, tuple[str, str]]:
        """Map each name to an id, and to the time at which it came there. A damaged one has neither."""
        found = {}
        for file in sorted(self.folder.glob(f"{_NAMED}*")):
            with contextlib.suppress(OSError):
                parts = re.fullmatch(rf"({_ID.pattern}) (\S+)\s*", file.read_text("ascii", "replace"))
                found[file.name.removeprefix(_NAMED)] = (parts[1], parts[2]) if parts else ("", "")
        return found

    def listed(self) -> list[Listed]:
        """List the checkpoints, the one that was last taken or used first."""
        names, found = self.names(), []
        for each in dict.fromkeys([*self._ids(), *(each for each, _ in names.values())]):
            own = [name for name, (target, _) in names.items() if target == each]
            try:
                checkpoint = self._read(each, own[0] if own else each, with_contents=False)
                latest = max([checkpoint.time, *(names[name][1] for name in own)])
                found.append(Listed(each, own, checkpoint._replace(named_at=latest)))
            except DshconfError as error:
                found.append(Listed(each, own, None, error.findings[0]))
        return found

    def find(self, word: str) -> Checkpoint:
        """Read a checkpoint by its name, or by its id or the start of that."""
        each, when = self._resolve(word)
        return self._read(each, word)._replace(named_at=when)

    def forget(self, word: str) -> None:
        """Delete a name, and its checkpoint unless that has another. An id deletes a checkpoint with all its names."""
        each = self._resolve(word)[0]
        with locked(self.folder / "records"):
            own = [name for name, (target, _) in self.names().items() if target == each]
            forgotten = [word] if word in own else own
            for name in forgotten:
                (self.folder / (_NAMED + name)).unlink(missing_ok=True)
            if each and forgotten == own:
                self._delete([each])

    def _resolve(self, word: str) -> tuple[str, str]:
        names = self.names()
        if word in names:
            return names[word]
        found = [each for each in self._ids() if len(word) >= _SHORTEST_ID and each.startswith(word)]
        if len(found) == 1:
            return found[0], ""
        hint = did_you_mean(word, names) or msg("`{command}` lists them", command=Command("checkpoints"))
        if word == LAST_GOOD:
            commands = listing(map(in_backquotes, (Command("launch"), CHECK_LIVE)), "or")
            hint = msg("a start in which every row works records it: use {commands}", commands=commands)
        raise refusal("unknown-checkpoint", msg('this profile has no checkpoint "{name}"', name=word), hint)

    def _file(self, checkpoint_id: str) -> Path:
        return self.folder / f"{checkpoint_id}.json"

    def _ids(self) -> list[str]:
        return [each for _, each in sorted(self._uses(), reverse=True)]

    def _uses(self) -> Iterator[tuple[int, str]]:
        for file in self.folder.glob("*.json"):
            if _ID.fullmatch(file.stem):
                with contextlib.suppress(OSError):  # another run has just pruned it
                    yield file.stat().st_mtime_ns, file.stem

    def _read(self, checkpoint_id: str, word: str = "", *, with_contents: bool = True) -> Checkpoint:
        file = self._file(checkpoint_id)
        place = Location(None, str(file if checkpoint_id else self.folder / (_NAMED + word)))
        try:
            record = records.parse(file.read_bytes())
            for digest in records.blobs_of(record):
                (self._blobs.folder / digest).stat()
            return records.decode(checkpoint_id, record, self._blobs if with_contents else None)
        except records.NewerFormatError:
            message = msg('a newer dshconf wrote checkpoint "{name}"', name=word)
            raise refusal("newer-checkpoint", message, msg("upgrade dshconf"), place) from None
        except _DAMAGE:
            forget = Command("checkpoints", options=(Option("forget", word),))
            hint = msg("use another one, and delete this one with `{command}`", command=forget)
            raise refusal("damaged-checkpoint", msg('checkpoint "{name}" is damaged', name=word), hint, place) from None
