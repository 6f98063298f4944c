"""The answer of `migrate`: the write, the agent before and after it, and what is left to do."""

from __future__ import annotations

from dshconf.comparison.findings import new_risks
from dshconf.comparison.tools import gained_and_lost, tool_differences
from dshconf.findings import counted
from dshconf.messages import listing
from dshconf.operations.migrate import Agent, Migrated
from dshconf.report.edits import plan_json, plan_text
from dshconf.report.findings import finding_json
from dshconf.report.folding import folded_text
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span
from dshconf.syntax.values import Mapping


def migration_json(found: Migrated, show: Presenter) -> Mapping:
    def agent(side: Agent) -> Mapping:
        tools, risks = [show.text(name) for name in side.tools], [finding_json(r.finding, show) for r in side.risks]
        unknown = [show.text(row) for row in side.unknown_rows]
        return {"version": side.version, "preset": side.preset, "tools": tools, "unknown": unknown, "risks": risks}

    return plan_json(found.written, show) | {
        "before": agent(found.before),
        "after": agent(found.after),
        "left": [finding_json(finding, show) for finding in found.left],
    }


def migration_text(found: Migrated, show: Presenter) -> list[Line]:
    lines = plan_text(found.written, show, with_effect=False)
    if found.written.plan.writes:
        lines += [[], *_comparison(found.before, found.after, show)]
    elif found.written.plan.undecided:
        lines = [[Span("nothing was written", "bold")]]
    if found.left:
        lines += [[], [Span(f"left to do by hand: {len(found.left)}", "bold")], [], *folded_text(found.left, show)]
    elif found.written.plan.writes and not found.written.plan.undecided:
        lines += [[], ["nothing is left to do by hand"]]
    return lines


def _comparison(before: Agent, after: Agent, show: Presenter) -> list[Line]:
    lines: list[Line] = []
    for title, side in (("before: ", before), ("after:  ", after)):
        parts = [f"dsh {side.version}", *([f"default preset {side.preset}"] if side.preset else [])]
        unknown = f" and any of {listing(side.unknown_rows, limit=4)}" if side.unknown_rows else ""
        parts += [counted(len(side.tools), "tool") + unknown, counted(len(side.risks), "risk")]
        lines.append([Span(title, "bold"), show.text(", ".join(parts))])
    gained, lost = gained_and_lost(list(tool_differences({None: tuple(before.tools)}, {None: tuple(after.tools)})))
    if gained:
        lines.append([Span("  tools gained: ", "yellow"), show.text(", ".join(gained))])
    for risk in new_risks(before.risks, after.risks):
        lines.append([Span("  risk new: ", "yellow"), show.text(risk.title)])
    if lost:
        lines.append([Span("  tools lost: ", "dim"), show.text(", ".join(lost))])
    for risk in new_risks(after.risks, before.risks):
        lines.append([Span("  risk gone: ", "dim"), show.text(risk.title)])
    return lines
