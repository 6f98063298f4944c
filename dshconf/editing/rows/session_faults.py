"""Find the faults that an edit of a config brings to a session: in its model route, its prompt or its web tools."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Finding
from dshconf.base.messages import Message, msg
from dshconf.editing.rows.objections import Outcome
from dshconf.mount.foreseen_turn import foreseen_faults
from dshconf.mount.models import providers
from dshconf.mount.state import Mount, Stop
from dshconf.mount.web_providers import TOOLS, call_fault
from dshconf.review.comparison.new_findings import new_findings
from dshconf.runtime import roles
from dshconf.syntax.values import dotted

DECISIVE_PLUGINS = (*roles.MODEL_PLUGINS, *roles.PROMPT_KEYS, roles.ACP_SERVER, roles.WEB)


def session_faults(outcome: Outcome) -> Iterator[Finding]:
    """Yield an error for a new fault in the value that is written, and a warning for one in another key.

    A route takes several keys, and they are set one at a time.
    """
    row, before = outcome.row, outcome.target.inspection
    if row.name not in DECISIVE_PLUGINS:
        return
    faults = _faults(outcome.after.mount)
    # A wrong value that is written over another wrong value is a new fault.
    known = [each for each in _faults(before.mount) if (each.row, each.key) != (row.label, outcome.path)]
    for finding in new_findings(known, faults):
        stop = faults[finding]
        is_own = stop.row is outcome.final_row and stop.key[: len(outcome.path)] == outcome.path
        yield replace(finding, severity="error" if is_own and not stop.proviso else "warning", location=None)


def outranking_setting(outcome: Outcome) -> Iterator[Finding]:
    """Object to an edit of a key that settings.yaml holds too."""
    saved, row, path = outcome.after.saved_settings, outcome.final_row, outcome.path
    section = saved.by_row.get(row) if saved and row else None
    if section and section.values and (place := section.origin_of(*path[1:])):
        file, label, hint = section.file.path.name, outcome.row.label, msg("change it there")
        if path[1:]:
            key = dotted(path)
            message = msg('{file} sets {key} of row "{row}", so it would hide this edit', file=file, key=key, row=label)
            yield Finding("hidden-edit", "error", message, hint, place)
        else:
            message = msg('{file} sets some of the config of row "{row}", and outranks this edit', file=file, row=label)
            yield Finding("hidden-edit", "warning", message, hint, place)


def _faults(mount: Mount) -> dict[Finding, Stop]:
    """A fault that several presets share is there once."""
    effects: list[tuple[Stop, Message]] = []
    for preset in mount.sessions:
        effects += [(stop, msg("every turn would fail")) for stop in foreseen_faults(mount, preset)]
    for provider in providers(mount).values():
        effects += [(stop, msg("its requests would fail")) for stop in provider.faults()]
    for tool in TOOLS:
        if stop := call_fault(mount, tool):
            effects.append((stop, msg("every call of {tool} would fail", tool=tool)))
    faults: dict[Finding, Stop] = {}
    for stop, effect in effects:
        if stop not in faults.values():
            faults[stop.finding("warning", [effect])] = stop
    return faults
