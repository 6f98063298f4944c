"""The page of `report`. It names the keys that changed and never their values, and quotes no line of a file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version

from dshconf.findings import counted
from dshconf.messages import listing
from dshconf.operations.checkpoints import Since
from dshconf.operations.plugins import PluginList
from dshconf.operations.support_report import SupportReport
from dshconf.report.check import tally
from dshconf.report.markdown import code, document, findings_markdown, prose
from dshconf.report.presenter import Presenter
from dshconf.report.public import SupportPresenter
from dshconf.report.summary_diff import summary_changes_markdown
from dshconf.report.verify import runtime_facts
from dshconf.syntax.values import dotted

_MOST_ITEMS = 40


def support_markdown(found: SupportReport, given: Presenter) -> str:
    show = SupportPresenter(given.session)
    if found.runtime:
        facts = list(runtime_facts(found.runtime))
    else:
        facts = [f"dshconf {version('dshconf')}", "no dsh was found"]
    sections = {"Versions": [f"- {code(show.name(fact))}" for fact in (*facts, found.system)]}
    if found.stack:
        sections["Layers"] = list(_layers(found, show))
    if found.plugins:
        sections["Plugins"] = list(_plugins(found.plugins, show)) or ["None but dsh's own."]
    if checked := found.checked:
        basis = "from a boot" if checked.live else "without a boot"
        basis += f", which leaves {counted(len(checked.unverified), 'row')} unverified" * bool(checked.unverified)
        sections["Findings"] = [f"{tally(checked.findings).capitalize()}, {basis}.", ""]
        sections["Findings"] += _few(findings_markdown(checked.findings, show))
    if found.since:
        sections[f"Since the last good state ({found.since.checkpoint.shown_time})"] = _since(found.since, show)
    if found.gaps:
        sections["Not known"] = findings_markdown([replace(gap, severity="note") for gap in found.gaps], show)
    parts = ([f"#### {title}", "", *lines] for title, lines in sections.items())
    return document(f"dsh profile {code(show.name(found.profile))}", *parts)


def _layers(found: SupportReport, show: Presenter) -> Iterator[str]:
    for layer in found.stack.layers if found.stack else ():
        version = layer.bundle.found.version if layer.bundle and layer.bundle.found else None
        name = " ".join(filter(None, (show.layer_name(layer.name), version)))
        state = counted(layer.patch_count, "patch", "patches") if layer.status == "loaded" else layer.status
        yield f"1. {code(show.name(name))}: {state}"


def _plugins(found: PluginList, show: Presenter) -> Iterator[str]:
    for plugin in found.plugins:
        name = show.path(plugin.name) if plugin.is_local else f"{plugin.name} {plugin.version or ''}".strip()
        tools = f", {counted(len(plugin.tools), 'tool')}" if plugin.tools else ""
        yield f"- {code(show.name(name))}: {plugin.state}{tools}"


def _since(found: Since, show: Presenter) -> list[str]:
    meaning, changes = found.comparison
    # A setting's line and a skipped patch's hold values.
    shifts = [
        replace(c, subject="file", old=None, new=None) if c.subject in ("setting", "skipped") else c for c in meaning
    ]
    rows: dict[str, list[str]] = {}
    for change in map(show.change, changes):
        what = f"{code(show.text(dotted(change.path)))} {change.kind}" if change.path else change.kind
        rows.setdefault(show.text(change.row.address), []).append(what)
    lines = [*summary_changes_markdown(shifts, show), *(f"- Row {code(row)}: {listing(v)}" for row, v in rows.items())]
    return _few(lines) or ["No file, row or package has changed."]


def _few(items: list[str]) -> list[str]:
    return [
        *items[:_MOST_ITEMS],
        *([f"- {prose(f'and {len(items) - _MOST_ITEMS} more')}"] if items[_MOST_ITEMS:] else []),
    ]
