"""A loaded profile, and the questions that it answers."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import dshconf.findings as internal
from dshconf.analysis.diff import diff
from dshconf.analysis.explain import explain
from dshconf.analysis.mounting.model import Mount
from dshconf.analysis.switches import row_states
from dshconf.analysis.tools import choose_preset, surface
from dshconf.analysis.why.ask import why
from dshconf.api import answers
from dshconf.api.drafting import Request, draft_overlay, drafted_texts
from dshconf.api.overlay import Overlay
from dshconf.api.results import Change, Explanation, Finding, Tools, Why
from dshconf.errors import DshconfError, refusal
from dshconf.findings import Location, notice
from dshconf.inspection import Inspection
from dshconf.installation.machine import Machine
from dshconf.installation.stack import Selection
from dshconf.report.compose import check_printable
from dshconf.report.diff import change_json
from dshconf.report.effective import effective_entries
from dshconf.report.explain import explain_json
from dshconf.report.presenter import Presenter
from dshconf.report.tools import tools_json
from dshconf.report.why import why_json

if TYPE_CHECKING:
    from dshconf.api.isolated import IsolatedHome

_TIMEOUT = 60.0
_SDK_SERVER = "@deepseek-ai/dsh-sdk-jsonrpc-server"
_Drafts = tuple[tuple[Request, ...], ...]


class Profile:
    """A profile as it was when `load` or `load_template` read it. No method changes it, or its home.

    `live=True` boots the real dsh in a scratch copy, for at most `timeout` seconds, and so runs plugin code.
    """

    def __init__(self, selection: Selection, show_secrets: bool, drafts: _Drafts = ()) -> None:
        self._selection, self._drafts = selection, drafts
        self._show = Presenter(show_secrets=show_secrets)
        self._inspection = self._read(selection)

    def __repr__(self) -> str:
        return f"<dshconf.Profile {self.name!r} on dsh {self.runtime_version}>"

    @property
    def name(self) -> str:
        return self._selection.profile

    @property
    def runtime_version(self) -> str:
        """The version of the dsh that it was read for."""
        return self._selection.runtime.version

    @property
    def notices(self) -> tuple[Finding, ...]:
        """What qualifies every answer, such as a bundle that dsh skips."""
        return answers.to_findings(self._inspection.warnings, self._show)

    def compose(self, *, effective: bool = False) -> list[Any]:
        """The final rows, as in dsh's dump. `effective` decides `!!js` where it can, and collapses repeated ids."""
        with answers.public_errors(self._show):
            inspection = self._inspection.strict()
            composition = (inspection if effective else Inspection(inspection.stack.without("telemetry"))).composition
            check_printable(composition)
            entries = effective_entries(composition, inspection.mount, self._show)[0] if effective else None
            return [self._show.json(entry) for entry in (composition.entries if entries is None else entries)]

    def explain(
        self, row: str | None = None, key: str | None = None, *, preset: str | None = None
    ) -> tuple[Explanation, ...]:
        """Who set each value of the rows of this id, or of all rows. `key` is a dotted path, such as `config.mode`."""
        with answers.public_errors(self._show):
            inspection = self._inspection.strict()
            found = explain(inspection.composition, inspection.rows, row, key, preset)
            decider = inspection.decide_all(item.row for item in found)
            answer = explain_json(found, row_states(inspection.rows, decider), decider, self._show)
            return tuple(map(answers.to_explanation, answer["rows"]))

    def diff(self, new: Profile) -> tuple[Change, ...]:
        """What changes from this profile to `new`. Secrets show only if both were loaded with `show_secrets`."""
        show = Presenter(show_secrets=self._show.show_secrets and new._show.show_secrets)
        with answers.public_errors(show):
            before, after = show.meet(self._inspection), show.meet(new._inspection)
            changes = diff(before.strict().rows, after.strict().rows)
            return tuple(answers.to_change(change_json(change, show)) for change in changes)

    def tools(self, *, preset: str | None = None, live: bool = False, timeout: float = _TIMEOUT) -> Tools:
        """The tools that the model is sent."""
        with answers.public_errors(self._show):
            if self._inspection.stoppers:
                raise DshconfError(*self._inspection.stoppers)
            choose_preset(self._inspection.mount, preset)
            mount, notices = self._mount(live, timeout)
            found = surface(mount, choose_preset(mount, preset))
            return answers.to_tools(tools_json(found, (), self._show, live=live), notices)

    def why(self, tool: str, *, preset: str | None = None, live: bool = False, timeout: float = _TIMEOUT) -> Why:
        """Why a tool, a row or a package is there or not."""
        with answers.public_errors(self._show):
            choose_preset(self._inspection.mount, preset)
            mount, notices = self._mount(live, timeout)
            found = why(mount, self._inspection.surroundings, tool, choose_preset(mount, preset))
            return answers.to_why(why_json(found, self._show), notices)

    def overlay(self) -> Overlay:
        """An empty overlay, whose changes are checked against this profile."""
        with answers.public_errors(self._show):
            return Overlay(self._inspection, self._show)

    def with_overlay(self, overlay: Overlay) -> Profile:
        """This profile read again, with the overlay, as it is now, for its last layer."""
        with answers.public_errors(self._show):
            return Profile(self._selection, self._show.show_secrets, (*self._drafts, overlay._requests))

    def isolated(self, *overlays: Overlay, env: Mapping[str, str] | None = None) -> IsolatedHome:
        """A temporary home with this profile's bundles and overlays, and without its profile and home patches.

        The child's environment holds what a process needs to start, the model's key and address, and `env`.
        """
        from dshconf.api.isolated import IsolatedHome
        from dshconf.running.isolated import plan_isolation
        from dshconf.running.scratch import private_dir

        with answers.public_errors(self._show):
            selection, machine = self._selection, Machine.current()
            # It stands for the empty folder in which dsh will start, and likewise has no .env.
            machine = replace(machine, cwd=private_dir(machine, "isolated"))
            alone = replace(
                selection,
                runtime=replace(selection.runtime, machine=machine),
                user_layers=False,
                platform=None,
                env={**selection.env, **checked_variables(env)},
            )
            inspection = self._read(alone, *(overlay._requests for overlay in overlays))
            if skipped := inspection.stack.skipped:
                # dsh would go on without the bundle, and so without whatever it restricts.
                raise DshconfError(*(replace(problem, severity="error") for problem in skipped))
            isolation = plan_isolation(inspection)
            remarks = [*_remarks(self._inspection, isolation.inspection), *isolation.notices]
            notices = answers.to_findings(remarks, self._show)
            return IsolatedHome(isolation, drafted_texts(inspection, selection.overlays), notices)

    def _read(self, selection: Selection, *more: tuple[Request, ...]) -> Inspection:
        inspection = self._show.meet(Inspection.load(selection))
        with answers.public_errors(self._show):
            for requests in (*self._drafts, *more):
                inspection = self._show.meet(draft_overlay(inspection, requests).inspection)
        return inspection

    def _mount(self, live: bool, timeout: float) -> tuple[Mount, tuple[Finding, ...]]:
        inspection = self._inspection
        mount, notices = inspection.mount, inspection.mount_notices(live=live)
        if live and self._selection.platform not in (None, self._selection.runtime.machine.platform):
            message = "a live boot runs on this machine, so it cannot stand for another platform"
            raise refusal("bad-option", message, "leave out `live` or `platform`")
        if live and inspection.stoppers:
            notices.append(notice("not-booted", "dsh cannot start with these files, so no boot was tried"))
        elif live:
            from dshconf.analysis.mounting.observed import with_boot
            from dshconf.running.probe import probe

            boot = probe(inspection.stack, timeout=timeout)
            mount, notices = with_boot(mount, boot), [*notices, *boot.notices]
        return mount, answers.to_findings(notices, self._show)


def _remarks(full: Inspection, alone: Inspection) -> Iterator[internal.Finding]:
    for layer in full.stack.layers:
        if layer.kind in ("profile", "home") and (layer.patch_count or layer.problems):
            message, hint = f"an isolated home leaves out the {layer.kind} patch", "put what you need in an overlay"
            yield notice("layer-left-out", message, hint, Location(layer.name, layer.name))
    if not any(row.name == _SDK_SERVER for row in alone.rows):
        message = f"no row uses {_SDK_SERVER}, so the SDK may get no answer"
        yield notice("no-sdk-server", message, "use a profile that is built on sdk or sdk-minimal")


def checked_variables(env: Mapping[str, str] | None) -> dict[str, str]:
    for name, value in (env or {}).items():
        if not isinstance(name, str) or not isinstance(value, str):
            raise TypeError(f"the name and the value of the variable {name!r} must be text")
        if not name or "=" in name or "\0" in name + value:
            raise ValueError(f"{name!r} cannot be set in a process's environment")
    # As in `os.environ`, whose names the child's are matched against.
    return {name.upper() if os.name == "nt" else name: value for name, value in (env or {}).items()}
