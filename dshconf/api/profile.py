"""A loaded profile or snapshot, and the questions that it answers."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dshconf.api.overlay import Overlay
from dshconf.api.results import Comparison, Explanation, Finding, Report, Tools, Why, presenting, shown_once
from dshconf.base import rules
from dshconf.base.errors import refusal
from dshconf.base.messages import msg
from dshconf.base.options import Options
from dshconf.operations.audit import audit
from dshconf.operations.check import check
from dshconf.operations.compose import compose
from dshconf.operations.diff import compare
from dshconf.operations.explain import explain
from dshconf.operations.overlay import Overlays, read_with_overlays
from dshconf.operations.tools import tools, why
from dshconf.report.check import report_of
from dshconf.report.comparison import comparison_of
from dshconf.report.compose import entries_of
from dshconf.report.explain import explanations_of
from dshconf.report.presenter import Presenter
from dshconf.report.tools import tools_of
from dshconf.report.why import why_of
from dshconf.syntax.limits import BOOT_SECONDS

if TYPE_CHECKING:
    from dshconf.api.isolated import IsolatedHome
    from dshconf.home.stack import Selection
    from dshconf.report.doctor_result import Diagnosis
    from dshconf.review.snapshots import load


class Profile:
    """A profile as it was when `load` or `load_template` read it. No method changes it, or its home.

    `live=True` boots the real dsh in a scratch copy, for at most `timeout` seconds, and so runs plugin code.
    The boot runs one turn, unless the profile was loaded with `turn=False`.
    """

    def __init__(self, selection: Selection, show: Presenter, in_memory: Overlays = ()) -> None:
        self._selection, self._in_memory, self._show = selection, in_memory, show
        self._of_latest = [each for each in show.session.waiting if each.rule is rules.LATEST_VERSION]
        self._read = read_with_overlays(show.session, selection, in_memory)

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
        return shown_once([*self._of_latest, *self._read.caveats], self._show)

    def compose(self, *, effective: bool = False) -> list[Any]:
        """List the final rows, as dsh's dump does. `effective` decides `!!js`, and collapses repeated ids."""
        with _asking(self) as show:
            return entries_of(compose(show.session, self._read, effective=effective).answer, show).entries

    def explain(
        self, row: str | None = None, key: str | None = None, *, preset: str | None = None
    ) -> tuple[Explanation, ...]:
        """Say who set each value of the rows of this id, or of all rows. `key` is a path, such as `config.mode`."""
        with _asking(self) as show:
            return explanations_of(explain(show.session, self._read, row, key, preset).answer, show).rows

    def compare(self, new: Profile | Snapshot, *, live: bool = False, timeout: float = BOOT_SECONDS) -> Comparison:
        """Give all that `dshconf diff` prints. Secrets show only if each profile was loaded with `show_secrets`."""
        return _compare(self, new, live, timeout)

    def check(self, *, live: bool = False, timeout: float = BOOT_SECONDS) -> Report:
        """Find what is wrong. A broken file is a finding here, and raises nothing."""
        with _asking(self) as show:
            found, notices = check(show.session, self._read, live, timeout)
            report = report_of(found._replace(findings=list(dict.fromkeys(found.findings))), show)
            return replace(report, notices=shown_once(notices, show))

    def doctor(self, *, boot: bool = True, timeout: float = BOOT_SECONDS) -> Diagnosis:
        """Say whether dsh works, and which remedies would mend it. It reads the files again, and writes nothing.

        Unless `boot` is false, it tries the profile and the remedies in scratch copies, and so runs plugin code.
        """
        from dshconf.operations.doctor import diagnose
        from dshconf.report.doctor_result import diagnosis_of

        with _asking(self) as show:
            if self._in_memory:
                message = msg("doctor mends files, and an overlay in memory is none")
                raise refusal("bad-option", message, msg("ask the profile without its overlay"))
            return diagnosis_of(diagnose(show.session, self._read, boots=boot, timeout=timeout).answer, show)

    def audit(
        self, *, policy: str | os.PathLike[str] | None = None, live: bool = False, timeout: float = BOOT_SECONDS
    ) -> Report:
        """Find what the deployment may do and send. `policy` is a file, or "strict" for the one that dshconf ships."""
        with _asking(self) as show:
            found, notices = audit(show.session, self._read, policy, live, timeout)
            return Report(findings=shown_once(found.findings, show), notices=shown_once(notices, show))

    def tools(self, *, preset: str | None = None, live: bool = False, timeout: float = BOOT_SECONDS) -> Tools:
        """List the tools that the model is sent."""
        with _asking(self) as show:
            found, notices = tools(show.session, self._read, preset, live, timeout)
            return replace(tools_of(found, show), notices=shown_once(notices, show))

    def why(self, tool: str, *, preset: str | None = None, live: bool = False, timeout: float = BOOT_SECONDS) -> Why:
        """Say why a tool, a row or a package is there or not."""
        with _asking(self) as show:
            found, notices = why(show.session, self._read, tool, preset, live, timeout)
            return replace(why_of(found, show), notices=shown_once(notices, show))

    def overlay(self) -> Overlay:
        """Start an empty overlay, whose changes are checked against this profile."""
        with _asking(self) as show:
            return Overlay(self._read, show)

    def with_overlay(self, overlay: Overlay) -> Profile:
        """Read this profile again, with the overlay, as it is now, for its last layer."""
        with _asking(self) as show:
            return Profile(self._selection, show, self._overlays_with([overlay]))

    def isolated(self, *overlays: Overlay, env: Mapping[str, str] | None = None) -> IsolatedHome:
        """Make a temporary home with this profile's bundles and overlays, and of its patches only the restrictions.

        It keeps the profile's endpoint, provider, model and permission mode, or raises.
        The child's environment holds what a process needs to start, the model's key and address, and `env`.
        """
        from dshconf.api.isolated import IsolatedHome
        from dshconf.operations.sdk_home import isolate

        variables, requests = checked_variables(env), self._overlays_with(overlays)
        with _asking(self) as show:
            made, notices = isolate(show.session, self._read, self._selection, requests, variables)
            return IsolatedHome(made, shown_once(notices, show))

    def _overlays_with(self, overlays: Sequence[Overlay]) -> Overlays:
        if not all(isinstance(overlay, Overlay) for overlay in overlays):
            raise TypeError("an overlay comes from Profile.overlay(); give a file to load(patches=[...])")
        return *self._in_memory, *(overlay._requests for overlay in overlays)


class Snapshot:
    """A snapshot file as it was when `load_snapshot` read it."""

    def __init__(self, read: load.LoadedSnapshot) -> None:
        self._read = read

    def __repr__(self) -> str:
        return f"<dshconf.Snapshot of {self.name!r} on dsh {self.runtime_version}>"

    @property
    def name(self) -> str:
        """The profile that it was taken of."""
        return self._read.profile

    @property
    def runtime_version(self) -> str:
        """The version of the dsh that it was taken with."""
        return self._read.summary.runtime

    def compare(self, new: Profile | Snapshot, *, live: bool = False, timeout: float = BOOT_SECONDS) -> Comparison:
        """Give all that `dshconf diff` prints. A profile is read for this snapshot's platform and variables."""
        return _compare(self, new, live, timeout)


def _compare(old: Profile | Snapshot, new: Profile | Snapshot, live: bool, timeout: float) -> Comparison:
    if not isinstance(new, Profile | Snapshot):
        raise TypeError("compare() takes what load(), load_template() or load_snapshot() returns")
    with _asking(old, new) as show:
        found, notices = compare(show.session, old._read, new._read, live, timeout)
        return replace(comparison_of(found, show), notices=shown_once(notices, show))


def _asking(*sides: Profile | Snapshot) -> AbstractContextManager[Presenter]:
    """Suggestions are about the last profile, and secrets show only if every profile allows it."""
    shows = [side._show for side in sides if isinstance(side, Profile)]
    options = shows[-1].session.options if shows else Options()
    earlier = shows[-1].session if shows else None
    return presenting(options, bool(shows) and all(show.show_secrets for show in shows), earlier)


def checked_variables(env: Mapping[str, str] | None) -> dict[str, str]:
    """Refuse what no process can have in its environment, and spell the names as `os.environ` does."""
    for name, value in (env or {}).items():
        if not isinstance(name, str) or not isinstance(value, str):
            raise TypeError(f"the name and the value of the variable {name!r} must be text")
        if not name or "=" in name or "\0" in name + value:
            raise ValueError(f"{name!r} cannot be set in a process's environment")
    return {name.upper() if sys.platform == "win32" else name: value for name, value in (env or {}).items()}
