"""The mount that an answer rests on: worked out from the catalog, remembered, or with `live` observed in a boot."""

from __future__ import annotations

import contextlib

from dshconf.analysis.mounting.model import Mount
from dshconf.findings import Finding, counted, listing, notice
from dshconf.inspection import Inspection
from dshconf.memory.boot_cache import was_booted
from dshconf.operations.session import Session
from dshconf.syntax.limits import BOOT_SECONDS


def mount_of(
    session: Session,
    inspection: Inspection,
    live: bool = False,
    timeout: float = BOOT_SECONDS,
    *,
    recall: bool = False,
    remember: bool = True,
) -> Mount:
    """Return the worked-out mount, or with `live` the observed one, and note what qualifies it.

    With `recall`, an earlier boot stands in for a new one. A gate never asks for that: it must give the same result on
    a new machine.
    """
    session.note(*mount_notices(inspection, live=live))
    if not live:
        mount, notices = remembered_mount(inspection) if recall else (inspection.mount, [])
        session.note(*notices)
        return mount
    from dshconf.memory.boots import BeforeBoot
    from dshconf.running.live.probe import observe

    session.tell()
    watch, before = session.watch_boot, BeforeBoot.of(inspection) if remember else None
    with watch(inspection.stack.profile.name) if watch else contextlib.nullcontext() as on_progress:
        mount, notices = observe(inspection, timeout, on_progress)
    if before:
        before.remember(mount, session.secrets)
    session.note(*notices)
    return mount


def remembered_mount(inspection: Inspection) -> tuple[Mount, list[Finding]]:
    """Return the worked-out mount with what an earlier boot still says of it, and the notices that say so."""
    if not was_booted(inspection.stack):
        return inspection.mount, []
    from dshconf.memory.boots import recall

    if not (found := recall(inspection)):
        return inspection.mount, []
    mount = found.mount
    boot = f"a boot of {inspection.stack.profile.name}{'' if found.had_turn else ' without a turn'}"
    when = f"remembered from {boot} {_ago(found.seconds_ago)}"
    if mount.boot:
        message = f"{when}; its configuration, plugins and environment have not changed since"
    else:
        kept = sum(1 for mounted in mount.rows.values() if mounted.seen_in)
        message = f"{counted(kept, 'row')} {when}; those that a change since may have reached are not"
    return mount, [notice("remembered", message), *(found.notices if mount.boot else ())]


def _ago(seconds: float) -> str:
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    return next((f"{counted(int(seconds // size), unit)} ago" for unit, size in units if seconds >= size), "just now")


def mount_notices(inspection: Inspection, *, live: bool = False) -> list[Finding]:
    """List what qualifies an answer that rests on the mount."""
    runtime = inspection.stack.runtime
    notices = list(() if live else inspection.catalog.notices)
    notices += [file.misread for file in inspection.environment.files if file.misread]
    if fatal := inspection.stack.fatal:
        files = listing(dict.fromkeys(str(problem.location.file) for problem in fatal if problem.location))
        notices.append(notice("partial", f"this answer is partial: it rests on what could be read of {files}"))
    stuck = [m.row.label for m in inspection.mount.scopes[None] if m.is_broken and m.row.id in runtime.unstartable_rows]
    if stuck and not live:
        message = (
            f"the wheel of dsh {runtime.version} starts only with {listing(stuck)} disabled; this answer assumes so"
        )
        notices.append(notice("wheel-workaround", message))
    return notices
