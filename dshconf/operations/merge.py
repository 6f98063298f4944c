"""`restore --merge`."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, with_further_step
from dshconf.base.messages import Message, listing, msg
from dshconf.base.remedies import Blank, Command
from dshconf.editing.plan import Plan
from dshconf.home.backups import pressed_at
from dshconf.home.profiles import PATCH_FILE
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.operations.bisect import WatchTrials, read_parts
from dshconf.operations.checkpoints import open_checkpoint, write_after_preview
from dshconf.operations.edit import Written
from dshconf.operations.last_good import store_of
from dshconf.operations.session import Session, operation
from dshconf.rescue.bisect.trials import Goal, Trials
from dshconf.rescue.merge.plan import plan_merge
from dshconf.rescue.merge.sources import OldState, from_checkpoint, from_file
from dshconf.syntax.limits import BOOT_SECONDS


@operation
def merge(
    session: Session,
    profile: str,
    word: str,
    consent: Callable[[Written], bool] | None,
    watching: WatchTrials,
    *,
    wants: Callable[[Message], bool] | None = None,
    timeout: float = BOOT_SECONDS,
    dry_run: bool = False,
) -> Written:
    """Bring back what still works of a backup or a checkpoint. With `consent`, only once it has agreed.

    `wants` is asked about the bundles that the user may have switched off before the button was pressed.
    """
    today = session.inspect(profile, thorough=True)
    if errors := today.boot_errors:
        step = msg("a merge needs files that dsh can read, so see `{command}` first", command=Command("doctor"))
        raise DshconfError(*(with_further_step(error, step) for error in errors))
    if not today.stack.profile.exists:
        message = msg('dsh has not created the profile "{profile}" yet', profile=today.stack.profile.name)
        raise refusal("unknown-profile", message, msg("start it once, and merge again"))
    old = _with_wanted_bundles(_read(session, today, word), wants)
    with watching() as watch:
        read = partial(read_parts, session, mend_bundles=False)
        start = partial(Trials, goal=Goal(timeout=timeout), watch=watch)
        plan = plan_merge(f"restore {Path(word).name} --merge", today, old, read, start)

    def planned(_: Selection) -> Plan:
        """No trial runs under dsh's lock, so a file that has changed since ends in a refusal."""
        return plan

    return write_after_preview(session, profile, planned, consent, dry_run=dry_run)


def _with_wanted_bundles(old: OldState, wants: Callable[[Message], bool] | None) -> OldState:
    """Ask before the trials, so that a bundle which is not wanted runs in none."""
    if not old.unrecorded:
        return old
    names = listing(old.unrecorded, limit=len(old.unrecorded))
    if wants is None:
        message = msg("these bundles come back, though nothing shows whether you had them on: {bundles}", bundles=names)
        hint = msg("`{command}` takes one off again", command=Command("bundle remove", (Blank("BUNDLE"),)))
        return replace(old, notices=(*old.notices, Finding("protection-left-out", "warning", message, hint)))
    question = msg("Nothing shows which of these bundles you had on: {bundles}. Bring them all back?", bundles=names)
    if len(old.unrecorded) > 1 and wants(question):
        return old
    unwanted = [name for name in old.unrecorded if not wants(msg('Bring back the bundle "{name}"?', name=name))]
    return replace(old, bundles=tuple(name for name in old.bundles if name not in unwanted))


def _read(session: Session, today: Inspection, word: str) -> OldState:
    """A file is looked for in the working directory, then in the profile's folder. Any other word is a checkpoint."""
    folder, store = today.stack.profile.directory, store_of(today.stack.selection)
    files = [session.machine.absolute(word), folder / word]
    if pressed_at(Path(word)):
        files.reverse()
    file = next((each for each in files if os.path.isfile(each)), None)
    if file and word not in store.names():
        return from_file(today, file, store)
    if not file and (Path(word).name != word or word.startswith(PATCH_FILE)):
        hint = msg("the app keeps its backups in {folder}", folder=folder)
        raise refusal("missing-file", msg("there is no file {file}", file=word), hint)
    return from_checkpoint(today, open_checkpoint(session, today, word)[0].state, word, store)
