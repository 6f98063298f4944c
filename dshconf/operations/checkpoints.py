"""`checkpoint`, `checkpoints`, `diff --since` and `restore`."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Command, Option
from dshconf.base.results import INLINE, NOT_IN_JSON, UNMASKED, Key, result
from dshconf.editing.plan import Plan
from dshconf.editing.scaffold import profile_dir
from dshconf.editing.writes import Write
from dshconf.home.profiles import LOCK_FILE, PATCH_FILE, PNPM_SETTINGS, SETTINGS_FILE
from dshconf.home.stack import Selection, load_stack
from dshconf.inspection import Inspection
from dshconf.operations.diff import Compared, compare_sides
from dshconf.operations.edit import Written, write
from dshconf.operations.last_good import find_checkpoint, omissions, snapshot_of, store_of
from dshconf.operations.session import Profile, Session, operation
from dshconf.plugins.reach.digests import one_look
from dshconf.rescue.checkpoints.capture import Capture
from dshconf.rescue.checkpoints.changes import Changes
from dshconf.rescue.checkpoints.records import Checkpoint
from dshconf.rescue.checkpoints.state import MANIFEST, inspect_at
from dshconf.rescue.checkpoints.store import Listed, Store, check_name
from dshconf.review.snapshots.summary_diff import AspectChange
from dshconf.runtime.files import Texts

_OF_FILES = ("package", "code", "file")  # a state knows these better than its snapshot does


@result(version=UNMASKED, digest=UNMASKED)
class KeptPackage(NamedTuple):
    name: str
    version: str | None
    digest: str


@result(id=UNMASKED, names=UNMASKED, time=UNMASKED, runtime=UNMASKED, files=UNMASKED)
class Kept(NamedTuple):
    """A checkpoint. Of a damaged one, only the id and the names are known."""

    id: str
    names: list[str]
    time: str | None = None
    runtime: str | None = None
    files: tuple[str, ...] = ()
    packages: tuple[KeptPackage, ...] = ()
    damaged: bool = False


@result()
class Checkpoints(NamedTuple):
    checkpoints: list[Kept]  # the newest first


@result()
class Taken(NamedTuple):
    checkpoints: list[Kept]  # just the one
    new: bool  # false if this state was kept before


@result(id=UNMASKED, time=UNMASKED)
class Moment(NamedTuple):
    id: str
    time: str


@result(comparison=INLINE, checkpoint=Key("since"), texts=Key("files"), word=NOT_IN_JSON, is_whole=NOT_IN_JSON)
class Since(NamedTuple):
    """What has changed since a checkpoint."""

    comparison: Compared
    checkpoint: Moment
    texts: list[Write]  # from its files to today's, where those cannot be composed
    word: str
    is_whole: bool  # every path could be compared


@operation
def checkpoint(session: Session, profile: str, name: str | None = None) -> Taken:
    """Keep a profile's state as it is, working or not."""
    if name is not None:
        check_name(name)
    inspection = session.inspect(profile)
    selection = inspection.stack.selection
    capture, store = Capture(selection), store_of(selection)
    state = capture.finish(inspection)
    earlier, is_new = store.names().get(name or "", ("",))[0], store.stored(state) is None
    kept = store.keep(state, snapshot_of(session, selection, state), name)
    if earlier not in ("", kept):
        message = msg(
            '"{name}" was the name of {checkpoint}, which now counts as unnamed', name=name, checkpoint=earlier
        )
        session.note(notice("name-moved", message))
    if inspection.boot_errors:
        hint = msg("see `{command}`", command=Command("check"))
        session.note(notice("partial", msg("dsh will not start in this state"), hint))
    session.note(*omissions(state))
    if any(layer.is_users and layer.status == "broken" for layer in inspection.stack.layers):
        session.note(notice("not-reproduced", msg("it cannot restore a local plugin that only the broken patch names")))
    if capture.unseen:
        causes = listing((place.message for place in dict.fromkeys(capture.unseen)), limit=4)
        message = msg("it may lack files that your plugins load: {causes}", causes=causes)
        session.note(notice("not-reproduced", message))
    if watched := listing(sorted(state.watched.keys() - state.omitted), limit=5):
        message = msg("it will show a change to these, but cannot restore them: {files}", files=watched)
        session.note(notice("not-reproduced", message))
    return Taken([_kept(each) for each in store.listed() if each.id == kept], is_new)


def _kept(listed: Listed) -> Kept:
    if listed.checkpoint is None:
        return Kept(listed.id, listed.names, damaged=True)
    state = listed.checkpoint.state
    packages = tuple(KeptPackage(name, each.version, each.digest) for name, each in state.packages.items())
    return Kept(listed.id, listed.names, listed.checkpoint.shown_time, state.runtime, tuple(state.files), packages)


@operation
def checkpoints(session: Session, profile: str, forget: str | None = None) -> Checkpoints:
    """List a profile's checkpoints, after deleting one. Neither the profile nor a runtime has to be readable."""
    store = Store.of(session.machine, session.machine.dsh_home(), profile)
    session.profile_name = profile
    if forget is not None:
        store.forget(forget)
    if not (listed := store.listed()) and forget is None:
        session.inspect(profile)  # a misspelt name is no profile without checkpoints
    session.note(*(replace(each.problem, severity="warning") for each in listed if each.problem))
    return Checkpoints([_kept(each) for each in listed])


def open_checkpoint(session: Session, profile: Profile, word: str) -> tuple[Checkpoint, Inspection]:
    """Read a checkpoint, and the profile as it is today. One that was deleted since counts as empty."""
    selection = session.selection(profile)
    session.profile_name = selection.profile
    if not selection.user_layers:
        raise refusal("bad-option", msg("a checkpoint holds your own layers"), msg("leave out --no-user-layer"))
    try:
        found = find_checkpoint(selection, word)
    except DshconfError:
        session.inspect(profile)
        raise
    session.register(inspect_at(selection, found.state))  # for its secrets
    manifest = profile_dir(selection) / MANIFEST
    if os.path.lexists(manifest) or selection.runtime.stock_bundles(selection.profile):
        today = session.inspect(profile)
    else:
        today = session.register(Inspection(load_stack(selection, Texts({str(manifest): "{}"}))))
    return found, today


@operation
def diff_since(session: Session, profile: Profile, word: str) -> Since:
    """Compare a checkpoint with the profile as it is today."""
    return changes_since(session, profile, word)


@one_look()
def changes_since(session: Session, profile: Profile, word: str) -> Since:
    from dshconf.review.snapshots.files import parse_snapshot
    from dshconf.review.snapshots.load import read_record

    found, today = open_checkpoint(session, profile, word)
    selection, since = today.stack.selection, Changes(today, found.state)
    writes, packages, moment = since.way_back.writes, since.packages, Moment(found.id, found.shown_time)
    if uncompared := listing(since.uncompared):
        message = msg("these could not be read or kept, so they are not compared: {files}", files=uncompared)
        hint = msg("make them readable, and take a new checkpoint")
        session.note(Finding("not-reproduced", "warning", message, hint))
    if found.state.format == 1:
        message = msg(
            "an older dshconf took this checkpoint, so a change to a .env or to a plugin's data does not show"
        )
        session.note(notice("not-reproduced", message, msg("take a new one when the profile works")))
    saved = today.saved_settings if not today.stack.fatal else None
    problems = [*today.stack.fatal, *([saved.file.damage] if saved and saved.file.damage else [])]
    if problems or found.snapshot is None:
        if problems:
            message = msg("today's files cannot be read as dsh needs, so their text is compared")
        else:
            message = msg("the checkpoint's files cannot be read as dsh needs, so their text is compared")
        session.note(*today.stack.fatal, notice("partial", message))
        texts = []
        for each in writes:
            if each.before != each.after and each.file.name != LOCK_FILE:
                texts.append(Write(each.file, each.after, each.before, each.is_data))
        comparison = Compared([*packages, *since.files(writes), *since.watched], [], bool(since.uncompared))
        return Since(comparison, moment, texts, word, not since.uncompared)
    old = read_record(parse_snapshot(found.snapshot, word), word)
    meaning, changes, is_partial = compare_sides(session, old, today, None)
    session.waiting[:] = [note for note in session.waiting if note.rule.topic != "snapshot"]
    told = {change.name for change in meaning if change.subject in ("bundle", "runtime")}
    # The rows say what a patch, the manifest or the settings changed. The bytes say it for any other file.
    data = [write for write in writes if write.is_data and write.file != selection.home / SETTINGS_FILE]
    data = [write for write in data if not (packages and write.file.name == LOCK_FILE)]
    if found.state.read(f"profiles/{selection.profile}/{MANIFEST}") is None:  # dsh has created the profile since
        data = [write for write in data if write.file.name != PNPM_SETTINGS]
    own = [*(change for change in packages if change.name not in told), *since.files(data), *since.watched]
    if found.state.format == 1:
        own += _only_in_snapshot(meaning, [*packages, *own])
    first = [change for change in meaning if change.subject in ("runtime", "platform", "env", "bundle")]
    rest = [change for change in meaning if change not in first and change.subject not in _OF_FILES]
    return Since(
        Compared([*first, *own, *rest], changes, is_partial or bool(since.uncompared)),
        moment,
        [],
        word,
        not since.uncompared,
    )


def _only_in_snapshot(meaning: list[AspectChange], told: list[AspectChange]) -> list[AspectChange]:
    """A checkpoint of format 1 knows of scripts, skills and whole packages only through its snapshot."""
    names = {os.path.basename(change.name) for change in told}
    return [change for change in meaning if change.subject in _OF_FILES and os.path.basename(change.name) not in names]


@operation
def restore(
    session: Session, profile: str, word: str, consent: Callable[[Written], bool] | None, *, dry_run: bool = False
) -> Written:
    """Write a checkpoint's files back. With `consent`, only once it has agreed to the preview, and exactly that."""
    from dshconf.mount.unset_variables import unset_variables
    from dshconf.rescue.checkpoints.restore import plan_restore

    if Path(word).name.startswith(f"{PATCH_FILE}.bak") and word not in store_of(session.selection(profile)).names():
        hint = msg("add {option}", option=Option("merge"))
        raise refusal("bad-option", msg("this is a backup of a patch, and no checkpoint"), hint)

    def planner(_: Selection) -> Plan:
        found, today = open_checkpoint(session, profile, word)
        plan = plan_restore(today, found.state, word)
        if plan.after.stack.fatal:
            return plan
        return replace(plan, notices=(*plan.notices, *unset_variables(plan.after.mount)))

    return write_after_preview(session, profile, planner, consent, dry_run=dry_run)


def write_after_preview(
    session: Session,
    profile: str,
    planner: Callable[[Selection], Plan],
    consent: Callable[[Written], bool] | None,
    *,
    dry_run: bool,
) -> Written:
    from dshconf.editing.store.transaction import commit

    written = write(session, profile, planner, dry_run or consent is not None)
    if dry_run or consent is None or not written.plan.writes:
        return written
    session.waiting.clear()  # the preview has them
    if not consent(written):
        raise refusal("needs-consent", msg("nothing was restored"))
    written = written._replace(record=commit(written.plan, tell=session.tell))
    session.note(*(each for each in written.notices if each.rule.topic == "restore"))
    return written
