"""Run dsh's own dump, which starts no plugin, and hold our composition against it."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.boot.process.background import run_background
from dshconf.boot.process.command_line import boot_options, dsh_program
from dshconf.composition.apply import Composition, compose
from dshconf.composition.diff import TreeChange, diff
from dshconf.composition.layers import generated
from dshconf.composition.rows import build_rows
from dshconf.home.stack import Selection
from dshconf.runtime.installation import Runtime
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import Value, value_at

DUMP_LAYER = "dsh --dump-config"
_MADE_UP_ID = re.compile("[0-9a-f]{8}")  # from 0.2.2 on, dsh gives one to a row that has none in a replaced group


class Dump(NamedTuple):
    entries: list[Value] | None  # None if dsh refused
    stderr: str
    text: str = ""


def run_dump(selection: Selection, folder: Path, timeout: float, overlays: Iterable[Path] = ()) -> Dump:
    """Dump a profile in the scratch `folder`. dsh writes to its home, so that must be a scratch one too."""
    runtime, output = selection.runtime, folder / "dump.yml"
    command = [*dsh_program(runtime), *boot_options(selection.profile, overlays), "--dump-config"]
    environment, cwd = selection.inherited, runtime.machine.cwd
    ended = run_background(command, environment, cwd, folder, timeout, lambda: None, home=selection.home, output=output)
    if ended.status not in (0, 1):
        message = msg("dsh --dump-config ended with status {status}", status=ended.status)
        if ended.status is None:
            message = msg("dsh --dump-config did not end within {seconds:.0f} s", seconds=timeout)
        raise refusal("dump-failed", message, msg("check that this dsh starts at all"))
    if ended.status:
        return Dump(None, ended.stderr)
    return Dump(dumped_entries(text := decode(output.read_bytes()), runtime), ended.stderr, text)


def dumped_entries(text: str, runtime: Runtime) -> list[Value]:
    with contextlib.suppress(UnreadableError):
        if isinstance(entries := read_yaml(text, runtime.patch_parser).value if text.strip() else [], list):
            return entries
    message = msg("dsh --dump-config printed something else than a list of rows")
    raise refusal("dump-failed", message, msg("upgrade dshconf"))


def differences(ours: Composition, entries: list[Value]) -> list[TreeChange]:
    """Compare a composition, as the old side, with the entries of a dump."""
    rows = build_rows(ours)
    if any(row.parent and not row.id for row in rows):
        _forget_made_up_ids(entries, {row.id for row in rows})
    theirs = build_rows(compose([generated(DUMP_LAYER, "overlay", [{"insert": entries}])]))
    by_address = {row.address: row for row in rows}
    # The dump has no lines, so a change is placed at ours.
    return [
        replace(change, origin=own.origin_of(*change.path)) if (own := by_address.get(change.row.address)) else change
        for change in diff(rows, theirs)
    ]


def _forget_made_up_ids(entries: Value, known: set[str | None]) -> None:
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(given := value_at(entry, "id"), str) and given not in known and _MADE_UP_ID.fullmatch(given):
            del entry["id"]
        _forget_made_up_ids(value_at(entry, "config"), known)
