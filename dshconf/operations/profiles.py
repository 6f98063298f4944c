"""`profiles`, `new`, and the overview that a bare `dshconf` gives."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from dshconf.errors import DshconfError
from dshconf.findings import Finding, notice
from dshconf.installation.home.profiles import profile_names
from dshconf.installation.home.stack import Stack
from dshconf.installation.runtime.desktop_apps import DESKTOP_PROFILE
from dshconf.installation.runtime.discovery import all_runtimes
from dshconf.installation.runtime.runtime import Runtime
from dshconf.messages import msg
from dshconf.operations.session import Session, operation

if TYPE_CHECKING:
    from dshconf.analysis.mounting.unverified import Unverified
    from dshconf.editing.profiles.new_profile import NewProfile

Health = Literal["ok", "warnings", "errors", "broken", "unchecked"]


@dataclass(frozen=True)
class Listing:
    """One profile of a home. `stack` is None for a folder that the dsh command does not take as a profile."""

    name: str
    directory: str
    stack: Stack | None
    findings: Sequence[Finding] = ()
    unverified: Sequence[Unverified] = ()

    @property
    def bundles(self) -> list[str]:
        return [layer.name for layer in self.stack.layers if layer.kind == "bundle"] if self.stack else []

    @property
    def shipped(self) -> bool:
        return self.stack is not None and bool(self.stack.runtime.stock_bundles(self.name))

    @property
    def exists(self) -> bool:
        return self.stack is None or self.stack.profile.exists

    @property
    def counts(self) -> Counter[str]:
        return Counter(finding.severity for finding in self.findings)

    @property
    def health(self) -> Health:
        if self.stack is None or self.stack.fatal:
            return "broken" if self.stack else "unchecked"
        return "errors" if self.counts["error"] else "warnings" if self.counts["warning"] else "ok"


class Overview(NamedTuple):
    """The installations, homes and profiles on this machine."""

    runtime: Runtime
    home: Path
    home_exists: bool
    profiles: list[str]
    created: list[str]  # of those, the ones that have a folder
    broken: list[str]  # and of those, the ones with which dsh will not start
    other_runtimes: list[Runtime]
    desktop_runtime: Runtime
    other_homes: list[Path]


def names_of_profiles(session: Session, asked_about: str | None = None) -> list[str]:
    """List the home's profiles, and those that ship with the runtime."""
    runtime = session.runtime(asked_about)
    return profile_names(runtime.machine.dsh_home(), runtime)


@operation
def profiles(session: Session) -> list[Listing]:
    """Check every profile of the home."""
    from dshconf.operations.check import judge

    listings, folder = [], session.runtime().machine.dsh_home() / "profiles"
    for name in names_of_profiles(session):
        try:
            inspection = session.inspect(name, thorough=True)
            checked = judge(inspection)
            listings.append(Listing(name, str(folder / name), inspection.stack, checked.findings, checked.unverified))
        except DshconfError as error:
            message = msg("{profile} was not checked: {cause}", profile=name, cause=error.findings[0].message)
            session.note(notice("profiles", message))
            listings.append(Listing(name, str(folder / name), None))
    return listings


@operation
def new(session: Session, name: str, source: str, *, dry_run: bool = False) -> NewProfile:
    """Create a profile from a template, or as a copy of another one."""
    from dshconf.editing.profiles.new_profile import create_profile, plan_new

    planned = plan_new(session.selection(name), source, session.tell)
    if not dry_run:
        stack = session.register(create_profile(planned, session.tell)).stack
        session.note(*(replace(problem, severity="warning") for problem in (*stack.fatal, *stack.skipped)))
    if planned.selection.runtime.is_apps_alone(source):
        message = msg(
            'rows such as "product-analytics" run only under the name desktop, so the copy behaves as web does'
        )
        session.note(
            notice("desktop-app", message, msg("to review the app itself, ask about {profile}", profile=source))
        )
    return planned


@operation
def overview(session: Session) -> Overview:
    """Look at what is installed, without running any rule."""
    runtime, names = session.runtime(), names_of_profiles(session)
    home, desktop = runtime.machine.dsh_home(), session.runtime(DESKTOP_PROFILE)
    created = [name for name in names if (home / "profiles" / name / "package.json").exists()]
    broken = [name for name in created if _is_broken(session, name)]
    others = [other for other in all_runtimes(session.machine) if other.path != runtime.path]
    homes = [session.machine.expand("~/.dsh"), *(other.app.home for other in (runtime, *others) if other.app)]
    other_homes = list(dict.fromkeys(folder for folder in homes if folder and folder != home and folder.is_dir()))
    return Overview(runtime, home, home.is_dir(), names, created, broken, others, desktop, other_homes)


def _is_broken(session: Session, profile: str) -> bool:
    try:
        return bool(session.inspect(profile).boot_errors)
    except DshconfError:
        return False  # a folder that the dsh command does not take for a profile
