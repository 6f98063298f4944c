"""The page of `report`. It names the keys that changed and never their values, and quotes no line of a file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version

from dshconf.base.messages import EMPTY, Message, joined, listing, msg, plural, say
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import result
from dshconf.operations.check import Checked
from dshconf.operations.checkpoints import Since
from dshconf.operations.plugins import PluginList
from dshconf.operations.support_report import SupportReport
from dshconf.report.encoding import result_of
from dshconf.report.findings import tally
from dshconf.report.layers import STATUSES
from dshconf.report.markdown import code, document, findings_markdown
from dshconf.report.plugins import STATES
from dshconf.report.presenter import Presenter
from dshconf.report.published_text import SupportPresenter
from dshconf.report.summary_diff import summary_changes_markdown
from dshconf.report.verify import runtime_facts
from dshconf.review.snapshots.summary_diff import what_happened
from dshconf.syntax.values import dotted

_MOST_ITEMS = 40


@result()
class SupportPage(NamedTuple):
    markdown: str


@result_of(SupportReport)
def _page(found: SupportReport, show: Presenter) -> SupportPage:
    return SupportPage(support_markdown(found, show))


def support_markdown(found: SupportReport, given: Presenter) -> str:
    show = SupportPresenter(given.session)
    if found.runtime:
        show.disclosure.learn_build(found.runtime.digest)
        facts = list(runtime_facts(found.runtime))
    else:
        facts = [f"dshconf {version('dshconf')}", say("no dsh was found")]
    sections = [(say("Versions"), [f"- {code(show.name(fact))}" for fact in (*facts, found.system)])]
    if found.stack:
        sections.append((say("Layers"), list(_layers(found, show))))
    if found.plugins:
        sections.append((say("Plugins"), list(_plugins(found.plugins, show)) or [say("None but dsh's own.")]))
    if checked := found.checked:
        verdict = _verdict(checked).render()
        sections.append((say("Findings"), [verdict, "", *_few(findings_markdown(checked.findings, show))]))
    if found.since:
        title = say("Since the last good state ({time})", time=found.since.checkpoint.time)
        sections.append((title, _since(found.since, show)))
    if found.gaps:
        gaps = [replace(gap, severity="note") for gap in found.gaps]
        sections.append((say("Not known"), findings_markdown(gaps, show)))
    parts = ([f"#### {title}", "", *lines] for title, lines in sections)
    return document(say("dsh profile {profile}", profile=code(show.name(found.profile))), *parts)


def _verdict(checked: Checked) -> Message:
    findings = tally(checked.findings).capitalize()
    rows = plural("{count} row", "{count} rows", len(checked.unverified))
    if checked.live and checked.unverified:
        return msg("{findings}, from a boot, which leaves {rows} unverified.", findings=findings, rows=rows)
    if checked.unverified:
        return msg("{findings}, without a boot, which leaves {rows} unverified.", findings=findings, rows=rows)
    if checked.live:
        return msg("{findings}, from a boot.", findings=findings)
    return msg("{findings}, without a boot.", findings=findings)


def _layers(found: SupportReport, show: Presenter) -> Iterator[str]:
    for layer in found.stack.layers if found.stack else ():
        version = layer.bundle.found.version if layer.bundle and layer.bundle.found else None
        name = " ".join(filter(None, (show.layer_name(layer.name), version)))
        patches = plural("{count} patch", "{count} patches", layer.patch_count)
        state = patches.render() if layer.status == "loaded" else STATUSES[layer.status].message.render()
        yield f"1. {code(show.name(name))}: {state}"


def _plugins(found: PluginList, show: Presenter) -> Iterator[str]:
    for plugin in found.plugins:
        name = show.path(plugin.name) if plugin.is_local else f"{plugin.name} {plugin.version or ''}".strip()
        tools = plural("{count} tool", "{count} tools", len(plugin.tools)) if plugin.tools else EMPTY
        yield f"- {code(show.name(name))}: {joined([STATES[plugin.state].message, tools]).render()}"


def _since(found: Since, show: Presenter) -> list[str]:
    meaning, changes = found.comparison.summary_changes, found.comparison.changes
    # A setting's line and a skipped patch's hold values.
    shifts = [
        replace(c, subject="file", old=None, new=None) if c.subject in ("setting", "skipped") else c for c in meaning
    ]
    rows: dict[str, list[Message]] = {}
    whole = {"added": msg("added"), "removed": msg("removed"), "changed": msg("changed"), "moved": msg("moved")}
    for change in map(show.change, changes):
        what = what_happened(code(show.text(dotted(change.path))), change.kind) if change.path else whole[change.kind]
        rows.setdefault(show.text(change.row.address), []).append(what)
    lines = summary_changes_markdown(shifts, show)
    lines += ["- " + say("Row {row}: {changes}", row=code(row), changes=listing(what)) for row, what in rows.items()]
    return _few(lines) or [say("No file, row or package has changed.")]


def _few(items: list[str]) -> list[str]:
    if len(items) <= _MOST_ITEMS:
        return items
    return [*items[:_MOST_ITEMS], "- " + say("and {count} more", count=len(items) - _MOST_ITEMS)]
