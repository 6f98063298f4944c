"""Read a log, and name the causes of what went wrong in its last start."""

from __future__ import annotations

import re
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import RANK, Finding, Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, joined, msg, verbatim
from dshconf.base.remedies import Command
from dshconf.boot.process.error_output import STACK_FRAME, gist
from dshconf.composition.layers import SCOPE
from dshconf.rescue.logs.entries import LoggedRow, read_entries
from dshconf.rescue.logs.failed_rows import explain_row
from dshconf.rescue.logs.files import bundle_faults, file_faults, in_system
from dshconf.rescue.logs.installs import install_fault
from dshconf.rescue.logs.lines import printed_lines
from dshconf.rescue.logs.starts import LoggedStart, last_start, quote
from dshconf.rescue.logs.steps import examine, packages_in_paths
from dshconf.rescue.logs.turns import turn_faults
from dshconf.rescue.logs.waiting_rows import with_waiting_rows
from dshconf.runtime.roles import DEFAULT_ADAPTERS, MODEL_ROUTER

_THROWN = re.compile(r"^error: |\b\w{0,40}Error(?: \[\w+\])?: |dsh[\w-]*: fatal ")
_TELLING = re.compile(
    r"(?i)error|fail|fatal|cannot|exception|denied|refused|crash|panic|错误|失败|^dsh: (?!warning)"
    r"|command not found|is not recognized|segmentation fault|^killed|无法|不是内部"  # what a shell says
)
_HEADING = re.compile(r"--- |\(no error-level|WARNING: Raw")
_MOST_TELLING = 5


@frozen
class LogReading:
    """What a log says of its last start. `findings` is never empty, and begins with the likeliest cause."""

    findings: list[Finding]
    profile: str | None
    version: str | None
    packages: list[str]  # at fault, as are the rows
    rows: list[str]
    did_start: bool | None
    first_line: int  # of that start, or 1 if the log has no earlier one


def read_log(text: str, name: str, first_number: int = 1) -> LogReading:
    """`name` is what the findings call the log, and `first_number` is the number of the text's first line."""
    start = last_start(printed_lines(text, first_number), name)
    causes = _causes(start)
    # The wheel's own faults are notes. They are in each of its logs, and would only hide the user's.
    findings = [finding for finding in causes if finding.severity != "note"]
    if not findings or (start.did_start is False and findings[0].severity != "error"):
        findings = [_no_known_cause(start, causes), *causes]
    did_start = False if findings[0].is_fatal else start.did_start
    if did_start is False:
        findings = [replace(finding, is_fatal=finding.severity == "error") for finding in findings]
    packages = list(dict.fromkeys(package for finding in findings for package in _packages(finding)))
    rows = list(dict.fromkeys(finding.row for finding in findings if finding.row))
    first_line = start.lines[0].number if start.follows_another else 1
    return LogReading(findings, start.profile, start.version, packages, rows, did_start, first_line)


def _packages(finding: Finding) -> list[str]:
    removals = [each for each in finding.remedies if isinstance(each, Command) and each.name == "bundle remove"]
    named = [finding.package] if finding.package else []
    return named + [bundle for command in removals for bundle in command.arguments]


def _causes(start: LoggedStart) -> list[Finding]:
    if install := install_fault(start):
        return [install]
    entries = read_entries(start)
    culprits = list(bundle_faults(start))[:100]
    culprits += [(entry, explain_row(start, entry)) for entry in entries if not entry.lacks]
    culprits.sort(key=lambda culprit: not culprit[1].package)  # a plugin may be why one of dsh's own rows fails
    about_rows = with_waiting_rows(start, culprits, [entry for entry in entries if entry.lacks])
    taken = {finding.location for finding in about_rows}
    findings = [finding for finding in file_faults(start) if finding.location not in taken] + about_rows
    if not any(finding.is_fatal for finding in findings):
        in_turns = [finding for finding in turn_faults(start) if finding.location not in taken]
        if any(finding.rule is rules.BAD_MODEL_ROUTE for finding in in_turns):
            findings = _with_adapters_first(findings, entries)
        findings += in_turns
    if not any(finding.severity == "error" for finding in findings):
        findings += _uncaught(start, entries)
    by_message: dict[Message, Finding] = {}
    for finding in findings:
        by_message.setdefault(finding.message, finding)
    return sorted(by_message.values(), key=lambda finding: RANK[finding.severity])


def _with_adapters_first(findings: list[Finding], entries: list[LoggedRow]) -> list[Finding]:
    """A model that cannot be used is most likely due to the row of its provider, if that has failed."""
    adapters = {entry.row for entry in entries if entry.row and entry.name in (*DEFAULT_ADAPTERS, MODEL_ROUTER)}
    return [replace(finding, severity="error") if finding.row in adapters else finding for finding in findings]


def _uncaught(start: LoggedStart, entries: list[LoggedRow]) -> list[Finding]:
    """Explain an error that no row is listed for, by its words or by the plugin whose code it came through."""
    listed = {at for entry in entries for at in range(entry.at, entry.at + entry.error.count("\n") + 2)}
    if start.did_start is False:
        listed = {entry.at for entry in entries}
    errors = [(at, found) for at, found in start.matches(_THROWN) if at not in listed]
    for at, found in errors[-50:]:
        error = found.string[found.start() :]
        if "skipping profile bundle" in found.string:
            continue
        for line in start.lines[at + 1 : at + 15]:
            if not (STACK_FRAME.match(line.text) or error.endswith(":")):
                break
            error += "\n" + line.text
        if plugins := [name for name in packages_in_paths(error) if not name.startswith(SCOPE)]:
            return [replace(explain_row(start, LoggedRow(at, None, plugins[0], error)), severity="error")]
        if finding := in_system(start, at, error):
            return [finding]
    return []


def _no_known_cause(start: LoggedStart, lesser: list[Finding]) -> Finding:
    """Quote the lines that tell most. A log without a failure is no proof that dsh works."""
    known = {finding.location for finding in lesser}
    fit = set(gist("\n".join(line.text for line in start.lines).replace("[cause]:", "")))
    telling: dict[str, int] = {}
    for at, line in enumerate(start.lines):
        is_noise = _HEADING.match(line.text) or "snapshot" in line.text or start.place(at) in known
        if line.text in fit and _TELLING.search(line.text) and not is_noise:
            telling.setdefault(line.text, at)
    if not telling and start.did_start is not False:
        message = msg("no known cause: the log shows no fault of a profile, which does not prove that dsh works")
        if not start.lines:
            message = msg("no known cause: the log is empty; dsh writes its errors to stderr, so save it with `2>&1`")
        return Finding(rules.NOT_JUDGED.id, "note", message, examine(start), Location(None, start.name))
    thrown = [text for text in telling if _THROWN.search(text)]
    chosen = (thrown or list(telling))[-_MOST_TELLING:] or [start.lines[-1].text]
    heading = msg("no known cause; these lines of the log tell most:")
    message = joined([heading, *(verbatim(quote(text)) for text in chosen)], "\n")
    return start.finding(telling.get(chosen[0], -1), "unknown-cause", message, examine(start))
