"""Plan `restore --merge`. The old entries go above today's, so that whatever the user has set since wins."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, Location, Related, advice, cause_of, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, msg
from dshconf.composition.layers import Layer, generated
from dshconf.editing.consent import widenings
from dshconf.editing.plan import Plan, foresee, to_bytes, to_text
from dshconf.editing.profiles.lock_file import lock_writes
from dshconf.editing.profiles.removals import with_removal, without_removal
from dshconf.editing.rows.shared_files import other_profiles_notice, others_after
from dshconf.editing.text.keys import with_value
from dshconf.editing.text.lines import with_a_list
from dshconf.editing.text.splices import Splicer
from dshconf.editing.writes import Write, current_bytes
from dshconf.explain.backup_entries import Addition, additions, patches_for
from dshconf.explain.backups import in_old_order, is_damaged, with_backups
from dshconf.fs.entries import read_mode
from dshconf.fs.privacy import no_more_open
from dshconf.home.backups import MERGED_KEY, merged_names
from dshconf.home.profiles import BUNDLES_KEY, PATCH_FILE
from dshconf.inspection import Inspection
from dshconf.rescue.bisect.trials import Trials
from dshconf.rescue.launch.salvage import about_damage
from dshconf.rescue.merge.patch_text import EntryText, entry_text, generated_entry, with_entries
from dshconf.rescue.merge.sources import ADD_BUNDLE, OldPatch, OldState
from dshconf.rescue.merge.trial import sift
from dshconf.rescue.partial.carried import LAYER_NAME
from dshconf.rescue.partial.pieces import Piece, Pieces
from dshconf.rescue.partial.readable_parts import ReadableParts
from dshconf.review.comparison.allowance import Allowance
from dshconf.review.comparison.backups import lost_restrictions
from dshconf.review.comparison.widening import key_of
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, same

ReadParts = Callable[[Inspection], ReadableParts]
StartTrials = Callable[[ReadableParts], Trials]


def plan_merge(summary: str, today: Inspection, old: OldState, read: ReadParts, start: StartTrials) -> Plan:
    """Merge the newest patch first, and each older one below the result. The bundles come with the oldest."""
    if not old.patches:
        return Plan(summary, today, today, notices=old.notices)
    profile = today.stack.profile
    file = profile.directory / PATCH_FILE
    found, manifest = current_bytes(file), current_bytes(profile.manifest_file) or b"{}"
    text = start_text = "[]\n" if found is None else with_a_list(to_text(found))
    notices, now = list(old.notices), today
    proof: tuple[Finding, ...] = ()
    for patch in reversed(old.patches):
        step = _PatchMerge(now, patch, old, read)
        sifted = sift(start(step.parts))
        tried = step.parts.for_trial(sifted.kept)
        text = step.merged_text(text, sifted.kept, tried)
        writes = []
        if patch is old.patches[0]:
            loaded = [layer.name for layer in tried.stack.layers if layer.bundle]
            writes = _manifest_writes(today, manifest, old, loaded)
        if text != start_text:
            writes.insert(0, _patch_write(file, found, text, old))
        now = foresee(today, writes)
        if now.stack.fatal or not same(now.composition.entries, tried.composition.entries):
            raise _cannot_edit(file)
        notices += [*step.notices(sifted.kept, tried), *sifted.notices]
        proof = sifted.proof or proof
    if any(name not in [layer.name for layer in now.stack.layers] for name in old.bundles):
        notices.append(advice("left-out", ADD_BUNDLE))
    notices += [*_lost(today, old, now), *_widened(today, now, writes), *proof]
    return Plan(summary, today, now, tuple(writes), tuple(dict.fromkeys([*today.stack.runtime_notices, *notices])))


@frozen(eq=False)
class _PatchMerge:
    """The merge of one old patch."""

    today: Inspection
    patch: OldPatch
    old: OldState
    read: ReadParts

    @property
    def bundles(self) -> tuple[str, ...]:
        return self.old.bundles if self.patch is self.old.patches[0] else ()

    def _with(self, files: Sequence[Path]) -> Inspection:
        names = in_old_order(self.today.stack, self.bundles, self.old.order)
        return Inspection(with_backups(self.today.stack, files, names, _texts(self.old)))

    @cached_property
    def everything(self) -> ReadableParts:
        return self.read(self._with([self.patch.file]))

    @cached_property
    def backup(self) -> Layer:
        return next(layer for layer in self.everything.whole.stack.layers if layer.name == str(self.patch.file))

    @cached_property
    def current(self) -> list[Mapping]:
        return [patch for layer in self.today.stack.layers if layer.kind == "profile" for patch in layer.patches]

    @cached_property
    def additions(self) -> list[Addition]:
        return additions(self.backup.patches, self.current)

    @cached_property
    def parts(self) -> ReadableParts:
        """Today's pieces are in every trial. A config that gains old keys is tried as a patch below today's."""
        pieces = self.everything.pieces
        optional: list[Piece] = []
        fixed: list[Piece] = []
        fillings = []
        for piece in pieces.all:
            if piece.layer is not self.backup:
                (optional if piece.layer.name in self.bundles else fixed).append(piece)
                continue
            addition = self.additions[piece.entry]
            if piece.row in addition.rows or addition.keys:
                optional.append(piece)
            if addition.config is not ABSENT:
                patch = {"id": piece.value["id"], "config": addition.config}
                fillings.append(Piece("entry", generated(self.backup.name, "profile", [patch]), piece.location, patch))
        layers = list(pieces.layers)
        end = max(number for number, layer in enumerate(layers) if layer.kind == "profile") + 1
        layers[end:end] = [piece.layer for piece in fillings]
        # A bundle must not run a plugin that an older backup, or a broken line of this one, switches off.
        whole = self._with([*self.old.older, self.patch.file]) if self.old.older else self.everything.whole
        return replace(
            self.everything,
            pieces=Pieces(tuple(layers), (*optional, *fillings), tuple(fixed)),
            keeps_off=Allowance(whole),
            needs_config=True,
            runs_already={key_of(row) for row, mounted in self.today.mount.rows.items() if mounted.state != "off"},
        )

    def merged_text(self, text: str, kept: Sequence[Piece], tried: Inspection) -> str:
        comment = f"dshconf: {self.patch.file.name} kept this off, in a part that was left out"
        kept_off = [generated_entry(patch, comment) for patch in _kept_off(tried)]
        try:
            splicer = Splicer.of(text)
            for piece in kept:
                if piece.kind == "entry" and piece.layer is not self.backup:
                    last = [each for each in patches_for(piece.value["id"], self.current) if "config" in each][-1]
                    index = next(number for number, each in enumerate(self.current) if each is last)
                    splicer = splicer.revise((index, "config"), last["config"], piece.value["config"])
            splicer = with_entries(splicer, list(self._entries(kept)), at_top=True)
            return with_entries(splicer, kept_off, at_top=False).text
        except UnreadableError:
            raise _cannot_edit(self.today.stack.profile.directory / PATCH_FILE) from None

    def _entries(self, kept: Sequence[Piece]) -> Iterator[EntryText]:
        for number, entry in enumerate(self.backup.patches):
            pieces = [piece for piece in kept if piece.layer is self.backup and piece.entry == number]
            if not pieces:
                continue
            unwanted: list[KeyPath]
            if pieces[0].kind == "row":
                rows = {piece.row for piece in pieces}
                unwanted = [("insert", row) for row in range(len(entry["insert"])) if row not in rows]
            else:
                unwanted = [(key,) for key in entry if key not in ("id", "name", *self.additions[number].keys)]
            source = self.backup.sources[0]
            yield entry_text(source, self.patch.text, number, self.today.stack.runtime).without(unwanted)

    def notices(self, kept: Sequence[Piece], tried: Inspection) -> Iterator[Finding]:
        yield from self.patch.corrections
        if is_damaged(self.backup):
            yield from about_damage(self.backup, self.everything.damage[self.backup])
        for layer in self.everything.whole.stack.layers:
            if layer.name in self.bundles and layer.problems:
                message = msg("left out: {cause}", cause=cause_of(layer.problems[0]))
                yield notice("left-out", message)
        overruled = []
        for piece in self.everything.pieces.all:
            addition = self.additions[piece.entry] if piece.layer is self.backup else Addition()
            if addition.is_overruled and piece.row not in addition.rows:
                overruled.append(Related(piece.location, piece.label))
        if overruled:
            message = msg("where these differ from what you have set since, your newer settings are kept")
            yield Finding("newer-kept", "note", message, related=tuple(overruled))
        for patch in _kept_off(tried):
            message = msg('row "{row}" is kept off, as a part that is left out seems to ask', row=str(patch["id"]))
            yield notice("restrictions-kept", message)


def _kept_off(tried: Inspection) -> list[Mapping]:
    return [patch for layer in tried.stack.layers if layer.name == LAYER_NAME for patch in layer.patches]


def _texts(old: OldState) -> dict[str, str]:
    return {str(patch.file): decode(to_bytes(patch.text)) for patch in old.patches}


def _patch_write(file: Path, found: bytes | None, text: str, old: OldState) -> Write:
    """The patch becomes as private as the backups, which may hold keys. A checkpoint is private, as a new file is."""
    write = Write(file, found, to_bytes(text))
    mode = old_mode = read_mode(write.path)
    if mode is None:
        return write
    for patch in old.patches:
        mode = no_more_open(mode, patch.origin, file) if patch.origin else mode & ~0o077
    return write if mode == old_mode else replace(write, mode=mode, old_mode=old_mode)


def _manifest_writes(today: Inspection, found: bytes, old: OldState, loaded: Sequence[str]) -> list[Write]:
    """List the bundles that were tried, and record those that are left out as `bundle remove` does."""
    stack, file = today.stack, today.stack.profile.manifest_file
    manifest = wanted = json.loads(to_text(found))
    if returning := [name for name in old.bundles if name in loaded]:
        names = in_old_order(stack, old.bundles, old.order)
        wanted = with_value(wanted, BUNDLES_KEY, [n for n in names if n in returning or n not in old.bundles])
    for name in old.bundles:
        wanted = without_removal(wanted, name) if name in loaded else with_removal(wanted, name, stack)
    if old.settles:
        wanted = with_value(wanted, MERGED_KEY, [*merged_names(stack.profile), *(each.name for each in old.settles)])
    if wanted == manifest:
        return []
    text = Splicer(to_text(found), is_json=True).revise((), manifest, wanted).text
    if not same(json.loads(text), wanted):
        raise _cannot_edit(file)
    return [Write(file, found, to_bytes(text)), *lock_writes(stack, old.bundles, manifest, wanted)]


def _lost(today: Inspection, old: OldState, after: Inspection) -> Iterator[Finding]:
    if lost := lost_restrictions(today.stack, [patch.file for patch in old.patches], old.bundles, after, _texts(old)):
        message = msg("these old restrictions are not in force after the merge")
        hint = msg("set again those that you still want")
        yield Finding("restriction-lifted", "warning", message, hint, related=tuple(lost))


def _widened(today: Inspection, after: Inspection, writes: Sequence[Write]) -> Iterator[Finding]:
    for write in writes:
        if write.file.is_symlink() and write.file.name == PATCH_FILE:
            yield from other_profiles_notice(today, write)
    profiles = [(today, after), *others_after(today, writes)] if writes else []
    # A long list is cut short, so what the plan does not show by itself comes first.
    widened = widenings(profiles, lambda _, widening: widening.kind not in ("code", "tool", "row"))
    if widened := list(dict.fromkeys([*widened, *widenings(profiles)])):
        message = msg("what comes back widens what your files allow today")
        yield Finding("protection-left-out", "warning", message, EMPTY, related=tuple(widened))


def _cannot_edit(file: Path) -> DshconfError:
    message = msg("no edit of this file was found that brings back exactly what was tried")
    return refusal("cannot-edit", message, msg("copy the entries by hand"), Location(None, str(file)))
