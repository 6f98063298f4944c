"""A loaded profile, and the questions that it answers."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import dshconf.findings as internal
from dshconf.analysis.diff import diff
from dshconf.analysis.explain import explain
from dshconf.analysis.mounting.model import Mount
from dshconf.analysis.switches import row_states
from dshconf.analysis.tools import choose_preset, surface
from dshconf.analysis.why.lookup import why
from dshconf.api import conversion
from dshconf.api.memory_overlay import Request, memory_overlay, memory_texts
from dshconf.api.overlay import Overlay
from dshconf.api.results import Change, Explanation, Finding, Report, Tools, Why
from dshconf.check.run import check
from dshconf.errors import DshconfError
from dshconf.findings import Location, notice
from dshconf.inspection import Inspection
from dshconf.installation.home.stack import Selection, load_stack
from dshconf.installation.machine import Machine, Variables
from dshconf.installation.runtime.roles import SDK_SERVER
from dshconf.report.compose import check_printable
from dshconf.report.diff import change_json
from dshconf.report.effective import effective_entries
from dshconf.report.explain import explain_json
from dshconf.report.presenter import Presenter
from dshconf.report.tools import tools_json
from dshconf.report.why import why_json
from dshconf.syntax.limits import BOOT_SECONDS

if TYPE_CHECKING:
    from dshconf.api.isolated import IsolatedHome

_Overlays = tuple[tuple[Request, ...], ...]


class Profile:
    """A profile as it was when `load` or `load_template` read it. No method changes it, or its home.

    `live=True` boots the real dsh in a scratch copy, for at most `timeout` seconds, and so runs plugin code.
    """

    def __init__(self, selection: Selection, show: Presenter, in_memory: _Overlays = ()) -> None:
        self._selection, self._in_memory = selection, in_memory
        self._show = show
        self._inspection = _read(selection, in_memory, self._show)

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
        return self._findings(self._inspection.warnings)

    def compose(self, *, effective: bool = False) -> list[Any]:
        """The final rows, as in dsh's dump. `effective` decides `!!js` where it can, and collapses repeated ids."""
        with conversion.public_errors(self._show):
            inspection = self._inspection.strict()
            composition = (inspection if effective else Inspection(inspection.stack.without("telemetry"))).composition
            check_printable(composition)
            entries = effective_entries(composition, inspection.mount, self._show)[0] if effective else None
            return [self._show.json(entry) for entry in (composition.entries if entries is None else entries)]

    def explain(
        self, row: str | None = None, key: str | None = None, *, preset: str | None = None
    ) -> tuple[Explanation, ...]:
        """Who set each value of the rows of this id, or of all rows. `key` is a dotted path, such as `config.mode`."""
        with conversion.public_errors(self._show):
            inspection = self._inspection.strict()
            found = explain(inspection.composition, inspection.rows, row, key, preset)
            decider = inspection.decide_all(item.row for item in found)
            answer = explain_json(found, row_states(inspection.rows, decider), decider, self._show)
            return tuple(map(conversion.to_explanation, answer["rows"]))

    def diff(self, new: Profile) -> tuple[Change, ...]:
        """What changes from this profile to `new`. Secrets show only if both were loaded with `show_secrets`."""
        show = Presenter(new._show.wording, show_secrets=self._show.show_secrets and new._show.show_secrets)
        with conversion.public_errors(show):
            before, after = show.register(self._inspection), show.register(new._inspection)
            changes = diff(before.strict().rows, after.strict().rows)
            return tuple(conversion.to_change(change_json(change, show)) for change in changes)

    def check(self, *, live: bool = False, timeout: float = BOOT_SECONDS) -> Report:
        """What is wrong. A broken file is a finding here, and raises nothing."""
        with conversion.public_errors(self._show):
            stack = self._inspection.stack
            inspection = Inspection(load_stack(replace(stack.selection, thorough=True), stack.texts))
            mount, notices = _mount(inspection, live, timeout)
            found = check(inspection, mount)
            return Report(findings=self._findings(found), notices=self._findings([*stack.runtime_notices, *notices]))

    def audit(self, *, policy: str | os.PathLike[str] | None = None) -> Report:
        """What the deployment may do and send. `policy` is a file, or "strict" for the one that dshconf ships."""
        with conversion.public_errors(self._show):
            found = self._inspection.bootable().audit(policy).findings
            notices = self.notices + self._findings(self._inspection.mount_notices())
            return Report(findings=self._findings(found), notices=notices)

    def tools(self, *, preset: str | None = None, live: bool = False, timeout: float = BOOT_SECONDS) -> Tools:
        """The tools that the model is sent."""
        with conversion.public_errors(self._show):
            choose_preset(self._inspection.bootable().mount, preset)
            mount, notices = _mount(self._inspection, live, timeout)
            found = surface(mount, choose_preset(mount, preset))
            return conversion.to_tools(
                tools_json(found, (), self._show, live=live), self.notices + self._findings(notices)
            )

    def why(self, tool: str, *, preset: str | None = None, live: bool = False, timeout: float = BOOT_SECONDS) -> Why:
        """Why a tool, a row or a package is there or not."""
        with conversion.public_errors(self._show):
            choose_preset(self._inspection.mount, preset)
            mount, notices = _mount(self._inspection, live, timeout)
            found = why(mount, self._inspection.why_context, tool, choose_preset(mount, preset))
            return conversion.to_why(why_json(found, self._show), self.notices + self._findings(notices))

    def overlay(self) -> Overlay:
        """An empty overlay, whose changes are checked against this profile."""
        with conversion.public_errors(show := self._new_presenter()):
            return Overlay(show.register(self._inspection), show)

    def with_overlay(self, overlay: Overlay) -> Profile:
        """This profile read again, with the overlay, as it is now, for its last layer."""
        with conversion.public_errors(self._show):
            return Profile(self._selection, self._new_presenter(), self._overlays_with([overlay]))

    def isolated(self, *overlays: Overlay, env: Mapping[str, str] | None = None) -> IsolatedHome:
        """A temporary home with this profile's bundles and overlays, and without its profile and home patches.

        The child's environment holds what a process needs to start, the model's key and address, and `env`.
        """
        from dshconf.api.isolated import IsolatedHome
        from dshconf.running.homes.isolated import plan_isolation
        from dshconf.running.homes.scratch import private_dir

        with conversion.public_errors(show := self._new_presenter()):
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
            inspection = _read(alone, self._overlays_with(overlays), show)
            if skipped := inspection.stack.skipped:
                # dsh would go on without the bundle, and so without whatever it restricts.
                raise DshconfError(*(replace(problem, severity="error") for problem in skipped))
            isolation = plan_isolation(inspection)
            remarks = [*_remarks(self._inspection, isolation.inspection), *isolation.notices]
            notices = conversion.to_findings(remarks, show)
            home = IsolatedHome(isolation, memory_texts(inspection, selection.overlays), notices)
            home._notices += conversion.to_findings(home._left_out, show)
            return home

    def _new_presenter(self) -> Presenter:
        """A presenter keeps all that it meets, and a server asks for a home for each request."""
        return Presenter(self._show.wording, show_secrets=self._show.show_secrets)

    def _overlays_with(self, overlays: Sequence[Overlay]) -> _Overlays:
        if not all(isinstance(overlay, Overlay) for overlay in overlays):
            raise TypeError("an overlay comes from Profile.overlay(); give a file to load(patches=[...])")
        return *self._in_memory, *(overlay._requests for overlay in overlays)

    def _findings(self, findings: Iterable[internal.Finding]) -> tuple[Finding, ...]:
        return conversion.to_findings(findings, self._show)


def _read(selection: Selection, in_memory: _Overlays, show: Presenter) -> Inspection:
    with conversion.public_errors(show):
        inspection = show.register(Inspection.load(selection))
        for requests in in_memory:
            inspection = show.register(memory_overlay(inspection, requests).inspection)
        return inspection


def _mount(inspection: Inspection, live: bool, timeout: float) -> tuple[Mount, list[internal.Finding]]:
    """The worked-out mount, or with `live` the observed one, and what qualifies it."""
    notices = inspection.mount_notices(live=live)
    if not live:
        return inspection.mount, notices
    from dshconf.running.live.observe import observe

    mount, observed = observe(inspection, timeout)
    return mount, [*notices, *observed]


def _remarks(full: Inspection, alone: Inspection) -> Iterator[internal.Finding]:
    for layer in full.stack.layers:
        if layer.kind in ("profile", "home") and (layer.patch_count or layer.problems):
            message, hint = f"an isolated home leaves out the {layer.kind} patch", "put what you need in an overlay"
            yield notice("layer-left-out", message, hint, Location(layer.name, layer.name))
    if not any(row.name == SDK_SERVER for row in alone.rows):
        message = f"no row uses {SDK_SERVER}, so the SDK may get no answer"
        yield notice("no-sdk-server", message, "use a profile that is built on sdk or sdk-minimal")


def checked_variables(env: Mapping[str, str] | None) -> dict[str, str]:
    for name, value in (env or {}).items():
        if not isinstance(name, str) or not isinstance(value, str):
            raise TypeError(f"the name and the value of the variable {name!r} must be text")
        if not name or "=" in name or "\0" in name + value:
            raise ValueError(f"{name!r} cannot be set in a process's environment")
    return dict(Variables(sys.platform, env or {}).normalized())
