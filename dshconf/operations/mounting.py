"""The mount that an answer rests on: worked out from the catalog, or with `live` observed in a boot."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import listing, msg
from dshconf.boot.earlier_boots.last_boot import last_boot, remember_boot
from dshconf.explain.last_boot import boot_hint
from dshconf.inspection import Inspection
from dshconf.mount.state import Mount, Mounted
from dshconf.operations.session import Session
from dshconf.syntax.limits import BOOT_SECONDS

if TYPE_CHECKING:
    from dshconf.boot.probe import Progress


def mount_of(
    session: Session,
    inspection: Inspection,
    live: bool = False,
    timeout: float = BOOT_SECONDS,
    *,
    remember: bool = True,
    page: bool = False,
) -> Mount:
    """Return the worked-out mount, or with `live` the observed one, and note what qualifies it.

    With `remember`, a boot is stored as the profile's last one. With `page`, it opens the web page too.
    """
    session.note(*mount_notices(inspection, live=live))
    if not live:
        return inspection.mount
    from dshconf.boot.probe import observe
    from dshconf.rescue.bisect.turn_culprits import culprit_search

    session.tell()
    deadline = time.monotonic() + timeout
    with watching(session, inspection) as on_progress:
        mount, notices = observe(inspection, timeout, on_progress, page=page)
    if search := culprit_search(mount, deadline):
        session.note(notice("progress", msg("a turn failed and its error names no plugin; trying without some...")))
        session.tell()
        with watching(session, inspection) as on_progress:
            mount, doubts = search.run(on_progress)
        notices += doubts
    if remember and mount.boot:
        remember_boot(mount, session.secrets)
    session.note(*notices)
    return mount


def watching(
    session: Session, inspection: Inspection
) -> contextlib.AbstractContextManager[Callable[[Progress], None] | None]:
    watch = session.watch_boot
    return watch(inspection.stack.profile.name) if watch else contextlib.nullcontext()


def judged(mount: Mount) -> Mount:
    """Return a mount that is to be recorded or compared, unless its trial left something not judged."""
    if mount.not_judged:
        raise DshconfError(*(stop.finding("error") for stop in mount.not_judged))
    return mount


def last_boot_hints(mount: Mount, rows: list[Mounted] | None = None, *, with_running: bool = True) -> list[Finding]:
    """Return the notice of what the last boot showed of `rows`, by default of all. An observed mount needs none."""
    last = None if mount.boot else last_boot(mount.inputs.stack)
    if last is None:
        return []
    if rows is None:
        rows = list(mount.rows.values())
    hint = boot_hint(last, mount, rows, with_running=with_running)
    return [hint] if hint else []


def mount_notices(inspection: Inspection, *, live: bool = False) -> list[Finding]:
    """List what qualifies an answer that rests on the mount."""
    runtime = inspection.stack.runtime
    notices = list(() if live else inspection.catalog.notices)
    notices += [file.misread for file in inspection.environment.files if file.misread]
    if fatal := inspection.stack.fatal:
        files = listing(dict.fromkeys(str(problem.location.file) for problem in fatal if problem.location))
        message = msg("this answer is partial: it rests on what could be read of {files}", files=files)
        notices.append(notice("partial", message))
    stuck = [m.row.label for m in inspection.mount.scopes[None] if m.is_broken and m.row.id in runtime.unstartable_rows]
    if stuck and not live:
        message = msg(
            "the wheel of dsh {version} starts only with {rows} disabled; this answer assumes so",
            version=runtime.version,
            rows=listing(stuck),
        )
        notices.append(notice("wheel-workaround", message))
    return notices
