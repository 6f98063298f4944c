"""How a checkpoint is spelt in its file. docs/formats.md describes the formats."""

from __future__ import annotations

import json
from typing import Any

from dshconf.base.named_tuple import NamedTuple
from dshconf.fs.blobs import Blobs, digest_of
from dshconf.rescue.checkpoints.state import FORMAT, HeldFile, HeldFolder, HeldLink, PackageVersion, State


class Checkpoint(NamedTuple):
    id: str
    time: str  # of when it was first taken
    state: State
    snapshot: str | None  # the text of one, unless the state could not be composed
    named_at: str = ""  # when the name that it was found by came to it

    @property
    def shown_time(self) -> str:
        return self.named_at or self.time


class NewerFormatError(Exception):
    """A newer dshconf wrote the record."""


def state_id(state: State) -> str:
    return _checksum(_encoded(state))[:12]


def encode(state: State, time: str, snapshot_digest: str | None) -> bytes:
    record = {"format": FORMAT, "time": time, **_encoded(state), "snapshot": snapshot_digest}
    return json.dumps(record | {"checksum": _checksum(record)}, indent=1).encode()


def parse(data: bytes) -> Any:
    """Return a record's fields. Raises ValueError, KeyError or TypeError if it is damaged."""
    record = json.loads(data)
    if record["format"] > FORMAT:
        raise NewerFormatError
    if record.pop("checksum") != _checksum(record):
        raise ValueError("the checksum differs")
    return record


def decode(checkpoint_id: str, record: Any, blobs: Blobs | None) -> Checkpoint:
    """Build a checkpoint. Without `blobs` it lacks its contents and its snapshot."""
    if record["format"] == 1:
        from dshconf.rescue.checkpoints.format_1 import read_state

        state = read_state(record)
        if blobs is None:
            state.contents.clear()
        return Checkpoint(checkpoint_id, record["time"], state, record["snapshot"] if blobs else None)
    state = State(
        record["runtime"],
        files={name: HeldFile(**file) for name, file in record["files"].items()},
        links={name: HeldLink(link["target"], link["leadsTo"]) for name, link in record["links"].items()},
        folders={name: HeldFolder(each["mode"], each["listed"]) for name, each in record["folders"].items()},
        absent=set(record["absent"]),
        omitted=set(record["omitted"]),
        packages={name: PackageVersion(**package) for name, package in record["packages"].items()},
        dependencies=record["dependencies"],
        watched=record["watched"],
        variables=record["variables"],
    )
    snapshot = None
    if blobs:
        state.contents = {digest: blobs.get(digest) for digest in {file.digest for file in state.files.values()}}
        snapshot = record["snapshot"] and blobs.get(record["snapshot"]).decode(errors="surrogatepass")
    return Checkpoint(checkpoint_id, record["time"], state, snapshot)


def blobs_of(record: Any) -> set[str]:
    if record["format"] == 1:
        return set()
    return {file["digest"] for file in record["files"].values()} | {record["snapshot"]} - {None}


def _encoded(state: State) -> dict[str, Any]:
    return {
        "runtime": state.runtime,
        "files": {name: file._asdict() for name, file in state.files.items()},
        "links": {name: {"target": link.target, "leadsTo": link.leads_to} for name, link in state.links.items()},
        "folders": {name: {"mode": each.mode, "listed": each.is_listed} for name, each in state.folders.items()},
        "absent": sorted(state.absent),
        "omitted": sorted(state.omitted),
        "packages": {name: package._asdict() for name, package in state.packages.items()},
        "dependencies": state.dependencies,
        "watched": state.watched,
        "variables": state.variables,
    }


def _checksum(record: Any) -> str:
    return digest_of(json.dumps(record, sort_keys=True).encode())
