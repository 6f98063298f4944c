"""The checkpoints of one profile, in dshconf's state folder. docs/formats.md describes the files."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import json
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dshconf.checkpoints.state import Content, Installed, State
from dshconf.editing.store.places import state_folder
from dshconf.errors import DshconfError, refusal
from dshconf.findings import Finding, Location, did_you_mean
from dshconf.fs.atomic import leftovers, move, staged
from dshconf.fs.owners import make_folder
from dshconf.hints import CHECK_LIVE, Command, Option, phrase
from dshconf.installation.machine import Machine
from dshconf.syntax.values import Mapping

FORMAT = 1
KEPT = 20  # of those without a name
LAST_GOOD = "last-good"
_ID, _NAMED = re.compile(r"[0-9a-f]{12}"), "named-"
_SHORTEST_ID = 4


class Checkpoint(NamedTuple):
    id: str
    time: str  # of when it was first taken, or of when the name that it was found by came to it
    state: State
    snapshot: str | None  # the text of one, unless the state could not be composed


class Listed(NamedTuple):
    id: str
    names: list[str]
    checkpoint: Checkpoint | None
    problem: Finding | None = None


def _encoded(state: State) -> Mapping:
    files = {
        name: {"data": base64.b64encode(data).decode(), "mode": mode} for name, (data, mode) in state.files.items()
    }
    packages = {name: package._asdict() for name, package in state.packages.items()}
    return {"runtime": state.runtime, "files": files, "packages": packages, "omitted": sorted(state.omitted)}


def _digest(record: Mapping) -> str:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()


def state_id(state: State) -> str:
    return _digest(_encoded(state))[:12]


def check_name(name: str) -> None:
    if name == LAST_GOOD:
        hint = phrase("it moves when a launch starts, or when ", CHECK_LIVE, " passes; choose another name")
        raise refusal("bad-option", f"{LAST_GOOD} is only for a state that was seen to work", hint)
    if not re.fullmatch(r"\w[\w.-]{0,59}(?<!\.)", name) or _ID.fullmatch(name):
        raise refusal("bad-option", f'"{name}" cannot be the name of a checkpoint', "use letters, digits and dashes")


@dataclass(frozen=True)
class Store:
    folder: Path

    @staticmethod
    def of(machine: Machine, home: Path, profile: str) -> Store:
        return Store(state_folder(machine, "checkpoints", home, profile))

    def prepare(self) -> None:
        make_folder(self.folder, 0o700)

    def stored(self, state: State) -> Checkpoint | None:
        """Return the sound checkpoint of an equal state, if there is one."""
        with contextlib.suppress(DshconfError):
            return self._read(state_id(state))
        return None

    def keep(self, state: State, snapshot: str | None, name: str | None = None) -> Checkpoint:
        """Store a state unless it is there, give it the name, and prune the oldest unnamed ones."""
        self.prepare()
        now, known = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), self.stored(state)
        checkpoint = (
            known if known and (known.snapshot or not snapshot) else Checkpoint(state_id(state), now, state, snapshot)
        )
        file = self._file(checkpoint.id)
        if checkpoint is known:
            os.utime(file)  # pruning goes by the last use
        else:
            record = {"format": FORMAT, "time": now, **_encoded(state), "snapshot": snapshot}
            self._write(file, json.dumps(record | {"checksum": _digest(record)}, indent=1), durable=True)
        if name:
            is_moved = self.names().get(name, ("",))[0] != checkpoint.id
            self._write(self.folder / (_NAMED + name), f"{checkpoint.id} {now}\n", durable=is_moved)
        named = {each for each, _ in self.names().values()}
        for old in [each for each in self._ids() if each not in named][KEPT:]:
            self._file(old).unlink(missing_ok=True)
        return checkpoint

    def _write(self, file: Path, text: str, *, durable: bool) -> None:
        for leftover in leftovers(self.folder):
            leftover.unlink(missing_ok=True)
        with staged(file, text.encode(), durable=durable) as temporary:
            move(temporary, file)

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
                checkpoint = self._read(each, own[0] if own else each)
                latest = max([checkpoint.time, *(names[name][1] for name in own)])
                found.append(Listed(each, own, checkpoint._replace(time=latest)))
            except DshconfError as error:
                found.append(Listed(each, own, None, error.findings[0]))
        return found

    def find(self, word: str) -> Checkpoint:
        """Read a checkpoint by its name, or by its id or the start of that."""
        each, when = self._resolve(word)
        checkpoint = self._read(each, word)
        return checkpoint._replace(time=when or checkpoint.time)

    def forget(self, word: str) -> None:
        """Delete a checkpoint, and every name of it."""
        each = self._resolve(word)[0]
        for name in (name for name, (target, _) in self.names().items() if target == each):
            (self.folder / (_NAMED + name)).unlink(missing_ok=True)
        self._file(each).unlink(missing_ok=True)

    def _resolve(self, word: str) -> tuple[str, str]:
        names = self.names()
        if word in names:
            return names[word]
        found = [each for each in self._ids() if len(word) >= _SHORTEST_ID and each.startswith(word)]
        if len(found) == 1:
            return found[0], ""
        hint = did_you_mean(word, names) or phrase(Command("checkpoints"), " lists them")
        if word == LAST_GOOD:
            hint = phrase("a start through ", Command("launch"), " records it, and so does a passing ", CHECK_LIVE)
        raise refusal("unknown-checkpoint", f'this profile has no checkpoint "{word}"', hint)

    def _file(self, checkpoint_id: str) -> Path:
        return self.folder / f"{checkpoint_id}.json"

    def _ids(self) -> list[str]:
        found = []
        for file in self.folder.glob("*.json"):
            with contextlib.suppress(OSError):  # another run has just pruned it
                found += [(file.stat().st_mtime_ns, file.stem)] if _ID.fullmatch(file.stem) else []
        return [each for _, each in sorted(found, reverse=True)]

    def _read(self, checkpoint_id: str, word: str = "") -> Checkpoint:
        file = self._file(checkpoint_id)
        place = Location(None, str(file if checkpoint_id else self.folder / (_NAMED + word)))
        try:
            record = json.loads(file.read_bytes())
            if record["format"] > FORMAT:
                raise refusal(
                    "newer-checkpoint", f'a newer dshconf wrote checkpoint "{word}"', "upgrade dshconf", place
                )
            if record.pop("checksum") != _digest(record):
                raise ValueError
            files = {n: Content(base64.b64decode(f["data"]), f["mode"]) for n, f in record["files"].items()}
            packages = {name: Installed(**package) for name, package in record["packages"].items()}
            state = State(record["runtime"], files, packages, tuple(record["omitted"]))
            return Checkpoint(checkpoint_id, record["time"], state, record["snapshot"])
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            forget = Command("checkpoints", options=(Option("forget", word),))
            hint = phrase("use another one, and delete this one with ", forget)
            raise refusal("damaged-checkpoint", f'checkpoint "{word}" is damaged', hint, place) from None
