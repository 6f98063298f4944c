"""The answer of `verify`, with what a bug report needs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import Literal

from dshconf.base.findings import cause_of
from dshconf.base.messages import listing, msg, plural, say
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import OPTIONAL, result
from dshconf.boot.measure.verify import Verification
from dshconf.report import shown
from dshconf.report.diff import change_of, changes_text
from dshconf.report.encoding import result_of
from dshconf.report.findings import next_line
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, titled
from dshconf.runtime.installation import Runtime
from dshconf.syntax.values import KeyPath, Value

Rules = Literal["tested", "measured", "assumed"]


@result(address=OPTIONAL)
class Difference(NamedTuple):
    """From dshconf's rows to dsh's. With `refused`, one side gives its reason and the other null."""

    kind: Literal["added", "removed", "changed", "moved", "refused"]
    id: str | None
    preset: str | None
    address: str | None
    path: KeyPath
    origin: shown.Location
    dshconf: Value
    dsh: Value


@result()
class RuntimeFacts(NamedTuple):
    version: str
    build: Literal["wheel", "app", "folder"]
    digest: str
    rules: Rules
    closest: str
    differs: list[str]
    assumed: list[str]


@result()
class Differences(NamedTuple):
    differences: list[Difference]
    runtime: RuntimeFacts


@result_of(Verification)
def _differences(found: Verification, show: Presenter) -> Differences:
    changes = (change_of(change, show) for change in found.changes)
    differences = [Difference(c.kind, c.id, c.preset, c.address, c.path, c.origin, c.old, c.new) for c in changes]
    if not (found.agrees or differences):
        origin = show.optional_location(found.our_refusal.location if found.our_refusal else None) or shown.NOWHERE
        differences.append(Difference("refused", None, None, None, (), origin, *_verdicts(found, show)))
    return Differences(differences, _facts(found.stack.runtime))


def _facts(runtime: Runtime) -> RuntimeFacts:
    known = runtime.knowledge
    rules: Rules = "assumed" if known.failure or not known.probed_at else "measured"
    unpacked: Literal["app", "folder"] = "app" if runtime.app else "folder"
    return RuntimeFacts(
        version=runtime.version,
        build="wheel" if runtime.is_wheel else unpacked,
        digest=runtime.digest,
        rules="tested" if known.is_tested else rules,
        closest=known.closest,
        differs=known.differences,
        assumed=known.assumed,
    )


def runtime_facts(runtime: Runtime) -> Iterator[str]:
    facts = _facts(runtime)
    yield say("dshconf {version} on {platform}", version=version("dshconf"), platform=runtime.machine.platform)
    rules = {
        "tested": say("its rules are tested"),
        "measured": say("its rules are measured"),
        "assumed": say("its rules are assumed"),
    }
    yield f"dsh {facts.version} ({facts.build}, {facts.digest}): {rules[facts.rules]}"
    if facts.differs:
        yield say("unlike {version} in {names}", version=facts.closest, names=listing(facts.differs, limit=30))
    if facts.assumed:
        yield say("assumed from {version}: {names}", version=facts.closest, names=listing(facts.assumed, limit=30))


def verify_text(found: Verification, show: Presenter) -> list[Line]:
    if not found.agrees:
        verdict = say("dshconf and dsh disagree")
    elif found.our_refusal:
        verdict = say("dshconf and dsh agree; both refuse it")
    else:
        rows = plural("both compose the same {count} row", "both compose the same {count} rows", found.rows)
        verdict = say("dshconf and dsh agree; {how}", how=rows)
    lines: list[Line] = [[Span(titled(found.stack.profile.name, verdict), "bold")]]
    if found.changes:
        lines += [[], [say("From dshconf's rows to dsh's:")], *changes_text(found.changes, show)]
    if found.our_refusal or found.their_refusal is not None:
        ours, theirs = _verdicts(found, show)
        lines += [["  dshconf: " + (ours or say("reads it"))], ["  dsh:     " + (theirs or say("reads it"))]]
    lines += [[], *([Span(fact, "dim")] for fact in runtime_facts(found.stack.runtime))]
    if not found.agrees:
        lines.append(next_line(say("trust dsh where they differ, and send this output as a bug report"), ""))
    return lines


def _verdicts(found: Verification, show: Presenter) -> tuple[str | None, str | None]:
    """dsh quotes the lines of a file that it refuses, so only the start of its complaint is shown."""
    problem, complaint, ours = found.our_refusal, found.their_refusal, None
    if problem:
        ours = titled(show.place(problem.location), show.finding(replace(problem, message=cause_of(problem))).message)
    return ours, None if complaint is None else show.text(complaint or msg("refuses it"))
