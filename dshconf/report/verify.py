"""The answer of `verify`, with what a bug report needs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import TYPE_CHECKING

from dshconf.findings import cause_of, counted
from dshconf.messages import listing
from dshconf.report.diff import change_json, changes_text
from dshconf.report.findings import location_json
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span
from dshconf.syntax.values import Mapping

if TYPE_CHECKING:
    from dshconf.installation.runtime.runtime import Runtime
    from dshconf.running.measure.verify import Verification


def runtime_json(runtime: Runtime) -> Mapping:
    known = runtime.knowledge
    return {
        "version": runtime.version,
        "build": "wheel" if runtime.is_wheel else "app" if runtime.app else "folder",
        "digest": runtime.digest,
        "rules": "tested" if known.is_tested else "assumed" if known.failure or not known.probed_at else "measured",
        "closest": known.closest,
        "differs": known.differences,
        "assumed": known.assumed,
    }


def runtime_facts(runtime: Runtime) -> Iterator[str]:
    facts = runtime_json(runtime)
    yield f"dshconf {version('dshconf')} on {runtime.machine.platform}"
    yield "dsh {version} ({build}, {digest}): its rules are {rules}".format_map(facts)
    if facts["differs"]:
        yield f"unlike {facts['closest']} in {listing(facts['differs'], limit=30)}"
    if facts["assumed"]:
        yield f"assumed from {facts['closest']}: {listing(facts['assumed'], limit=30)}"


def verify_text(found: Verification, show: Presenter) -> list[Line]:
    name = found.stack.profile.name
    lines: list[Line] = []
    if found.agrees:
        verdict = "both refuse it" if found.our_refusal else f"both compose the same {counted(found.rows, 'row')}"
        lines.append([Span(f"{name}: dshconf and dsh agree; {verdict}", "bold")])
    else:
        lines.append([Span(f"{name}: dshconf and dsh disagree", "bold")])
    if found.changes:
        lines += [[], ["From dshconf's rows to dsh's:"], *changes_text(found.changes, show)]
    if found.our_refusal or found.their_refusal is not None:
        ours, theirs = _verdicts(found, show)
        lines += [[f"  dshconf: {ours or 'reads it'}"], [f"  dsh:     {theirs or 'reads it'}"]]
    lines += [[], *([Span(fact, "dim")] for fact in runtime_facts(found.stack.runtime))]
    if not found.agrees:
        lines.append([Span("next: ", "bold"), "trust dsh where they differ, and send this output as a bug report"])
    return lines


def verify_json(found: Verification, show: Presenter) -> Mapping:
    differences = []
    for change in (change_json(change, show) for change in found.changes):
        change["dshconf"], change["dsh"] = change.pop("old"), change.pop("new")
        differences.append(change)
    if not (found.agrees or differences):
        origin = location_json(found.our_refusal.location if found.our_refusal else None)
        verdicts = dict(zip(("dshconf", "dsh"), _verdicts(found, show), strict=True))
        differences.append({"kind": "refused", "id": None, "preset": None, "path": [], "origin": origin} | verdicts)
    return {"differences": differences, "runtime": runtime_json(found.stack.runtime)}


def _verdicts(found: Verification, show: Presenter) -> tuple[str | None, str | None]:
    """dsh quotes the lines of a file that it refuses, so only the start of its complaint is shown."""
    problem, complaint, ours = found.our_refusal, found.their_refusal, None
    if problem:
        ours = f"{show.place(problem.location)}: {show.finding(replace(problem, message=cause_of(problem))).message}"
    return ours, None if complaint is None else show.text(complaint) or "refuses it"
