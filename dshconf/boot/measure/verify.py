"""Compose the user's own profile with dsh, in a scratch copy, and compare."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding
from dshconf.base.messages import joined, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.boot.homes.replica import replica_home
from dshconf.boot.measure.dump import differences, run_dump
from dshconf.boot.measure.probe_homes import PROFILE
from dshconf.boot.process.error_output import complaint
from dshconf.composition.diff import TreeChange
from dshconf.home.stack import Stack
from dshconf.inspection import Inspection
from dshconf.runtime.files import read_bytes
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import map_strings


class Verification(NamedTuple):
    """How our composition, as the old side of `changes`, compares with dsh's dump."""

    stack: Stack
    our_refusal: Finding | None
    their_refusal: str | None
    changes: list[TreeChange]
    rows: int

    @property
    def agrees(self) -> bool:
        return (self.our_refusal is None) == (self.their_refusal is None) and not self.changes


def verify(inspection: Inspection, timeout: float) -> Verification:
    stack = inspection.stack.without("telemetry")
    selection, profile = stack.selection, stack.profile
    if beyond := [problem for problem in stack.fatal if problem.rule.is_limit]:
        raise DshconfError(*beyond)
    if any(layer.bundle and layer.bundle.is_unpublished for layer in stack.layers):
        message = msg("dsh cannot dump a bundle that is not installed")
        raise refusal("bad-option", message, msg("leave out --with-bundle"))
    # The files go in as they are: a copy that had passed through our parser would hide its mistakes.
    with replica_home(stack, [layer for layer in stack.layers if layer.bundle], _own_files(stack)) as replica:
        folder, copy = replica.copy.folder, replica.home / "profiles" / profile.name
        if not profile.exists and not stack.runtime.is_apps_alone(profile.name):
            (copy / "package.json").unlink()  # dsh is to say what a shipped profile holds
        inside = replace(selection, home=replica.home)
        if stack.runtime.is_apps_alone(profile.name):  # the command refuses the name, on which no dump depends
            copy.rename(renamed := copy.with_name(f"{PROFILE}-{profile.name}"))
            inside = replace(inside, profile=renamed.name)
        app = stack.runtime.app_for(profile.name)
        dump = run_dump(inside, folder, timeout, (*(app.overlays if app else ()), *_overlay_files(stack, folder)))
    entries, said = replica.outwards([dump.entries, complaint(dump.stderr)])
    if inside.profile != profile.name:
        entries = map_strings(entries, lambda text: text.replace(f"/{inside.profile}/", f"/{profile.name}/"))
    ours = next(iter(stack.fatal), None)
    if ours or entries is None:
        return Verification(stack, ours, said if entries is None else None, [], 0)
    composed = Inspection(stack)
    return Verification(stack, None, None, differences(composed.composition, entries), len(composed.composed_rows))


def _overlay_files(stack: Stack, folder: Path) -> Iterator[Path]:
    """One that the API built in memory gets a file. Its paths are absolute, so it may lie anywhere."""
    for number, file in enumerate(stack.selection.overlays):
        if not os.path.exists(file) and (text := stack.texts.seen.get(str(file))) is not None:
            (file := folder / f"overlay-{number}.yml").write_text(text, encoding="utf-8")
        yield file


def _own_files(stack: Stack) -> dict[Path, bytes]:
    opened = (Path(layer.name) for layer in stack.layers if layer.kind in ("profile", "home") and layer.sources)
    manifests = [stack.profile.manifest_file] if stack.profile.exists else []
    files = {}
    for file in (*manifests, *opened):
        try:
            files[file.relative_to(stack.selection.home)] = read_bytes(file)
        except UnreadableError as error:
            raise refusal(error.rule_id, joined([str(file), error.cause], ": "), error.hint) from None
    return files
