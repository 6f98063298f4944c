"""What can still be read of a broken profile, as pieces that dsh can be given."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from dshconf.base import rules
from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Location
from dshconf.base.frozen import frozen
from dshconf.check.run import check
from dshconf.composition.layers import Layer
from dshconf.home.repaired_files import mend
from dshconf.home.stack import Stack
from dshconf.inspection import Inspection
from dshconf.mount.damaged_state import damaged_files
from dshconf.rescue.partial.fallback_bundles import choose_bundles
from dshconf.rescue.partial.pieces import Piece, Pieces, split
from dshconf.rescue.partial.restrictions import switched_off_code
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.widening import RowKey
from dshconf.syntax.damaged_patches import UnreadableLines, read_entries
from dshconf.syntax.dotenv import dotenv_text


@frozen(eq=False)
class ReadableParts:
    whole: Inspection  # with the files mended that can be, and with all other problems
    mended: tuple[Finding, ...]
    damage: Mapping[Layer, list[UnreadableLines]]
    sound: Inspection  # without what dsh would refuse to read
    pieces: Pieces
    packages: Mapping[Path, bytes]  # mended files of bundles, by their place in the home
    fatal_damage: tuple[Finding, ...]  # to credentials, settings and stores
    keeps_off: Allowance | None = None  # no trial runs code that this text switches off
    runs_already: Collection[RowKey] = ()  # the rows that `keeps_off` spares
    needs_config: bool = False  # `keeps_off` also keeps off a plugin whose config is left out

    def with_pieces(self, chosen: Collection[Piece]) -> Inspection:
        return self.sound.with_layers(self.pieces.layers_with(chosen))

    def for_trial(self, chosen: Collection[Piece], wanted_tool: str | None = None) -> Inspection:
        """Return a part to boot. It may have the piece that adds a plugin, and lack the one that disables it."""
        part = self.with_pieces(chosen)
        if self.keeps_off is None:
            return part
        off = switched_off_code(self.keeps_off, part, wanted_tool, self.runs_already, needs_config=self.needs_config)
        return part.with_layers([*part.stack.layers, off]) if off.patch_count else part

    @property
    def files(self) -> dict[Path, bytes]:
        """What a copy of the home needs in place of the originals, for dsh to start in it."""
        file = self.whole.environment.home
        if not (file and file.refused):
            return dict(self.packages)
        return {**self.packages, Path(".env"): dotenv_text(file.values).encode()}


def readable_parts(full: Inspection, *, mend_bundles: bool) -> ReadableParts:
    """Keep what can be read of a profile. An overlay that does not exist is a slip, and is refused."""
    overlays = (layer for layer in full.stack.layers if layer.kind == "overlay")
    if missing := [problem for layer in overlays for problem in layer.problems if problem.rule is rules.MISSING_FILE]:
        raise DshconfError(*missing)
    mended = mend(full.stack, bundles=mend_bundles)
    whole = full if mended.stack is full.stack else Inspection(mended.stack)
    stack = _with_legible_bundles(whole.stack) if whole.stack.profile.problem else whole.stack
    damage = {layer: _damage(layer, stack) for layer in stack.layers if layer.is_users and layer.problems}
    pieces = split(stack)
    # A file can be good YAML although a line has slipped out of its entry, and then that entry was read in half.
    whole_entries = (p for p in pieces.all if not damage_at(damage.get(p.layer, ()), p.location))
    pieces = replace(pieces, all=tuple(whole_entries))
    environment = whole.environment
    if file := environment.home:
        usable = {name: assignment for name, assignment in file.assignments.items() if name not in file.refused}
        environment = environment._replace(home=file._replace(assignments=usable, refused=()))
    readable = replace(stack, layers=tuple(pieces.layers_with(pieces.all)))
    sound = Inspection(readable, known_environment=environment, known_decider=whole.decider)
    places = {each.location for each in damaged_files(sound.mount)}
    fatal = tuple(f for f in (check(sound) if places else ()) if f.severity == "error" and f.location in places)
    # A salvage boots past all such damage. A search leaves out only what would fail every trial.
    sound = sound.in_shadow() if mend_bundles or fatal else sound
    folder = stack.profile.directory.relative_to(stack.selection.home)
    packages = {folder / name: text.encode() for name, text in mended.packages.items()}
    return ReadableParts(whole, mended.problems, damage, sound, pieces, packages, fatal)


def damage_at(damage: Iterable[UnreadableLines], place: Location | None) -> UnreadableLines | None:
    line = (place.line if place else None) or 0
    return next((lost for lost in damage if lost.first_line <= line <= lost.last_line), None)


def _damage(layer: Layer, stack: Stack) -> list[UnreadableLines]:
    return read_entries(layer.sources[0].document.text, stack.runtime.patch_parser)[1] if layer.patch_count else []


def _with_legible_bundles(stack: Stack) -> Stack:
    """The bundles that a recovery falls back to, then all others that can be made out in the manifest."""
    fallback = {layer.name: layer for layer in choose_bundles(stack, stock=True)[0]}
    others = (layer for layer in stack.layers if not (layer.bundle and layer.name in fallback))
    return replace(stack, profile=replace(stack.profile, problem=None), layers=(*fallback.values(), *others))
