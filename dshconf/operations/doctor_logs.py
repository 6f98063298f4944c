"""The logs that `doctor` reads: one that it is given, and that of a profile's last start."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import EMPTY, msg
from dshconf.base.remedies import Command
from dshconf.fs.copying import MODULES
from dshconf.home.pending import NOTHING_PENDING
from dshconf.inspection import Inspection
from dshconf.operations.logs import explain_log, newest_log
from dshconf.operations.session import Session, operation
from dshconf.rescue.doctor.examination import Examination, Standing
from dshconf.rescue.logs.reader import LogReading


@operation
def read_log(session: Session, source: str) -> LogReading:
    return explain_log(session, source)


def failed_start(session: Session, inspection: Inspection) -> list[Finding]:
    """Return the causes in the profile's newest log, unless dsh was started or its files were changed since."""
    stack = inspection.stack
    if (newest := newest_log(session, stack.profile.name)) is None:
        return []
    log, written = newest
    folder = stack.profile.directory
    files = [stack.profile.manifest_file, folder / "cordis.yml", folder / MODULES]
    files += [Path(layer.name) for layer in stack.layers if layer.is_users]
    try:
        if any(file.stat().st_mtime > written for file in files if file.exists()):
            return []
        reading = explain_log(replace(session), str(log))
    except (OSError, DshconfError):
        return []
    causes = [each for each in reading.findings if each.severity == "error" and reading.did_start is False]
    return [replace(cause, hint=EMPTY) if _leads_back_here(cause) else cause for cause in causes]


def _leads_back_here(logged: Finding) -> bool:
    commands = [value.name for value in logged.hint.values() if isinstance(value, Command)]
    return commands == ["doctor"]


def with_log(seen: Examination, causes: Sequence[Finding]) -> Examination:
    """Let the log of a failed start stand in for a trial. Beside a trial that passed, it is only a note."""
    logged = [finding for finding in causes if _may_still_hold(finding, seen)]
    if not logged or seen.standing is Standing.DEAD:
        return seen
    if seen.mount.boot:
        if seen.inspection.stack.selection.pending != NOTHING_PENDING or not seen.works:
            return seen
        message = msg("dsh's own last start failed, going by its log: {cause}", cause=logged[0].message)
        return replace(seen, notices=(notice("last-log", message, logged[0].hint, logged[0].location), *seen.notices))
    summary = msg("dsh did not start the last time, going by its log")
    verdict = seen.verdict._replace(starts="no", turn="no", summary=summary)
    unknown = [finding for finding in logged if not any(_is_alike(finding, fault) for fault in seen.faults)]
    return replace(seen, findings=[*unknown, *seen.findings], verdict=verdict)


def _may_still_hold(logged: Finding, seen: Examination) -> bool:
    """Tell whether what a log blames is still there. A fault of a file is judged by the file itself."""
    if logged.row:
        mounted = seen.row_of(logged)
        return mounted is not None and mounted.state != "off"
    if logged.package:
        return any(layer.name == logged.package for layer in seen.inspection.stack.layers)
    return seen.inspection.stack.selection.pending == NOTHING_PENDING


def _is_alike(logged: Finding, found: Finding) -> bool:
    return bool(logged.row and logged.row == found.row) or bool(logged.package and logged.package == found.package)
