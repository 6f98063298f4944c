"""A patch restates a whole config, so an edit can carry a secret from one file into another."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dshconf.base.findings import Finding, Location, Related, notice
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.layers import Layer
from dshconf.editing.plan import Plan
from dshconf.editing.writes import Write
from dshconf.fs.entries import read_mode
from dshconf.fs.privacy import no_more_open
from dshconf.inspection import Inspection
from dshconf.secrets.masking import Secrets
from dshconf.secrets.written_down import secret_paths
from dshconf.syntax.document import Document
from dshconf.syntax.values import ABSENT, Value, dotted, leaves, same, value_at


class Holder(NamedTuple):
    """A file of the user's that may hold secrets."""

    file: str
    document: Document
    moves_whole: bool = False  # all of it goes into the profile, so it need not be told which parts are secret


def _holders_of(layers: Sequence[Layer]) -> list[Holder]:
    sources = (source for layer in layers if layer.is_users for source in layer.sources)
    return [Holder(source.file, source.document) for source in sources if source.file]


def copied_secrets(
    before: Inspection, after: Inspection, file: Path, asked: Value = ABSENT, others: Sequence[Holder] = ()
) -> list[Related]:
    """List the secrets of the other layers, and of `others`, that `file` gains. Those in `asked` do not count."""
    found = []
    for holder in (*_holders_of(before.stack.layers), *others):
        if os.path.realpath(holder.file) == os.path.realpath(file):
            continue
        value = holder.document.value
        paths = list(secret_paths(value if isinstance(value, dict) else {"patches": value}))
        if not paths:
            continue
        had = [leaf for _, leaf in leaves([*_values_of(before, file), asked])]
        has = [leaf for _, leaf in leaves(_values_of(after, file))]
        for path in paths:
            path = path if isinstance(value, dict) else path[1:]
            secret = value_at(value, *path)
            if any(same(secret, leaf) for leaf in has) and not any(same(secret, leaf) for leaf in had):
                key = dotted(path[path.index("config") :] if "config" in path else path)
                place = Location(None, holder.file, holder.document.line_of(*path))
                message = msg("the secret in {key} would be copied to {file}", key=key, file=file.name)
                found.append(Related(place, message))
    return found


def secret_objections(before: Inspection, after: Inspection, file: Path, asked: Value = ABSENT) -> list[Finding]:
    """Object to an edit that takes a secret along from another layer."""
    copied = copied_secrets(before, after, file, asked)
    if not copied:
        return []
    message = msg("this edit copies a secret from another layer into this file")
    hint = msg("make the edit in that layer, or read the secret there with `!!js process.env.NAME`")
    return [Finding("secret-copied", "error", message, hint, Location(None, str(file)), tuple(copied))]


def kept_private(plan: Plan, others: Sequence[Holder] = ()) -> Plan:
    """Return the plan, in which each file that gains a secret is no more open than the file that it came from."""
    holders = [*_holders_of(plan.before.stack.layers), *others]
    writes, notices = [], []
    for write in plan.writes:
        old_mode = None if write.is_data or write.step else read_mode(write.path)
        is_scaffold = any(each.file == write.file for each in plan.scaffold)
        if old_mode is not None and not is_scaffold:
            mode = _private_enough(plan, write, old_mode, holders)
            if mode != old_mode:
                write = replace(write, mode=mode, old_mode=old_mode)
                message = msg(
                    "{file} gets values from a more private file, so its mode becomes {mode}",
                    file=write.file.name,
                    mode=f"{mode:o}",
                )
                notices.append(notice("made-private", message))
        writes.append(write)
    return replace(plan, writes=tuple(writes), notices=(*plan.notices, *notices))


def _private_enough(plan: Plan, write: Write, mode: int, holders: Sequence[Holder]) -> int:
    """All that masking would hide counts here, since a narrower mode costs little."""
    for holder in holders:
        narrower = no_more_open(mode, Path(holder.file), write.file)
        if narrower != mode and os.path.realpath(holder.file) != os.path.realpath(write.file):
            gained = _masked(_values_of(plan.after, write.file)) - _masked(_values_of(plan.before, write.file))
            is_moved_here = holder.moves_whole and write.file.parent == plan.before.stack.profile.directory
            if is_moved_here or gained & _masked(holder.document.value):
                mode = narrower
    return mode


def _values_of(inspection: Inspection, file: Path) -> list[Value]:
    return [holder.document.value for holder in _holders_of(inspection.stack.layers) if holder.file == str(file)]


def _masked(value: Value) -> set[str]:
    """Return the texts in a value that masking hides."""
    pieces: set[str] = set()

    def collect(piece: str) -> str:
        pieces.add(piece)
        return piece

    secrets = Secrets()
    secrets.learn(value)
    secrets.redact(value, (), collect)
    return pieces
