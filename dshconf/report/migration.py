"""The answer of `migrate`: the write, the agent before and after it, and what is left to do."""

from __future__ import annotations

from dshconf.base.findings import Finding
from dshconf.base.messages import EMPTY, joined, listing, msg, plural, say
from dshconf.operations.migrate import Agent, Migrated
from dshconf.report.edits import plan_text
from dshconf.report.encoding import result_of
from dshconf.report.folding import folded_text
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, joint, titled
from dshconf.review.audit.model import Risk
from dshconf.review.comparison.new_findings import new_risks
from dshconf.review.comparison.tools import gained_and_lost


@result_of(Risk)
def _finding(risk: Risk, show: Presenter) -> Finding:
    return risk.finding


def migration_text(found: Migrated, show: Presenter) -> list[Line]:
    lines = plan_text(found.written, show, with_effect=False)
    if found.written.plan.writes:
        lines += [[], *_comparison(found.before, found.after, show)]
    elif found.written.plan.undecided:
        lines = [[Span(say("nothing was written"), "bold")]]
    if found.left:
        title = say("left to do by hand: {count}", count=len(found.left))
        lines += [[], [Span(title, "bold")], [], *folded_text(found.left, show)]
    elif found.written.plan.writes and not found.written.plan.undecided:
        lines += [[], [say("nothing is left to do by hand")]]
    return lines


def _comparison(before: Agent, after: Agent, show: Presenter) -> list[Line]:
    lines: list[Line] = []
    for title, side in ((titled(say("before")), before), (say("after") + joint(":  "), after)):
        tools = plural("{count} tool", "{count} tools", len(side.tools))
        if side.unknown_rows:
            tools = msg("{tools} and any of {rows}", tools=tools, rows=listing(side.unknown_rows, limit=4))
        preset = msg("default preset {preset}", preset=side.preset) if side.preset else EMPTY
        risks = plural("{count} risk", "{count} risks", len(side.risks))
        lines.append([Span(title, "bold"), show.text(joined([f"dsh {side.version}", preset, tools, risks]))])
    gained, lost = gained_and_lost({None: tuple(before.tools)}, {None: tuple(after.tools)}, None)
    if gained:
        lines.append([Span("  " + titled(say("tools gained")), "yellow"), show.text(", ".join(gained))])
    for risk in new_risks(before.risks, after.risks):
        lines.append([Span("  " + titled(say("risk new")), "yellow"), show.text(risk.title)])
    if lost:
        lines.append([Span("  " + titled(say("tools lost")), "dim"), show.text(", ".join(lost))])
    for risk in new_risks(after.risks, before.risks):
        lines.append([Span("  " + titled(say("risk gone")), "dim"), show.text(risk.title)])
    return lines
