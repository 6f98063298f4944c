"""Bring an answer about a third-party plugin into line with the state that `plugins` gives it."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Finding, cause_of
from dshconf.base.messages import EMPTY, msg
from dshconf.base.remedies import ADD_LIVE
from dshconf.explain.plugins import PluginStatus
from dshconf.explain.why.answer import Answer, WhyStep, all_steps


def names_plugin(subject: str, plugin: str) -> bool:
    """A local plugin goes by any end of its path, such as the one that `plugins` shows or the patch has."""
    if subject == plugin:
        return True
    path, end = plugin.replace("\\", "/"), posixpath.normpath(subject.replace("\\", "/"))
    return bool(posixpath.splitext(end)[1]) and path.endswith("/" + end.removeprefix("$DSH_HOME/"))


def in_line_with(answer: Answer, states: Sequence[PluginStatus]) -> Answer:
    named = [status for status in states if names_plugin(answer.subject, status.name)]
    if len(named) == 1:
        return _about_plugin(answer, named[0])
    for status in states:  # a row shares only those faults of its plugin that are its own
        if answer.row and status.cause and status.cause.row == answer.row.label and answer.available is not False:
            return _with_fault(answer, status, status.cause)
    return answer


def _about_plugin(answer: Answer, status: PluginStatus) -> Answer:
    if answer.row is None and not _is_about(answer.cause, status):
        return _from_status(answer, status)
    if answer.available is False:
        return answer
    if status.cause:
        is_own = answer.row is not None and status.cause.row == answer.row.label
        return _with_fault(answer if is_own else replace(answer, kind="package"), status, status.cause)
    if status.state == "unknown" and answer.available:
        return replace(answer, available=None, unverified=status.reason)
    return answer


def _is_about(cause: Finding | None, status: PluginStatus) -> bool:
    """Tell whether the walk, which found no row, has a reason of its own, and did not merely miss the name."""
    if cause is None or cause.rule in (rules.UNKNOWN_TOOL, rules.UNDECIDED, rules.NOT_JUDGED):
        return False
    return cause.rule is rules.NOT_IN_PRESET or cause.severity == "error" or cause.package == status.name


def _with_fault(answer: Answer, status: PluginStatus, cause: Finding) -> Answer:
    if status.state == "running":  # in part
        return replace(answer, cause=cause)
    failed = WhyStep("conditions", "failed", cause_of(cause), cause.location)
    return replace(answer, available=False, cause=cause, unverified=None, steps=all_steps([*answer.steps, failed]))


def _from_status(answer: Answer, status: PluginStatus) -> Answer:
    """Answer for a plugin that has no row by this name, such as a bundle that only patches others."""
    blank = Answer(answer.subject, "package", answer.preset, True, (), None, source=status.source)
    if status.state == "running" or status.cause:
        found = replace(blank, steps=all_steps([WhyStep("bundle", "passed", msg("the profile has it"))]))
        return _with_fault(found, status, status.cause) if status.cause else found
    reason = status.reason or EMPTY
    if status.state == "unknown":
        steps = all_steps([WhyStep("bundle", "unknown", reason)])
        return replace(blank, available=None, steps=steps, cause=Finding("undecided", "note", reason, ADD_LIVE))
    steps = all_steps([WhyStep("row", "failed", reason)])
    return replace(blank, available=False, steps=steps, cause=Finding("not-inserted", "warning", reason))
