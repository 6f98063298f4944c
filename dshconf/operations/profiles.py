"""`profiles`, `new`, and the overview that a bare `dshconf` gives."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from dshconf.base.errors import DshconfError
from dshconf.base.findings import notice
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import UNMASKED, result
from dshconf.home.profiles import profile_names
from dshconf.inspection import Inspection
from dshconf.operations.profile_in_use import choose
from dshconf.operations.session import Session, operation
from dshconf.runtime.desktop_apps import DESKTOP_PROFILE
from dshconf.runtime.discovery import all_runtimes
from dshconf.runtime.installation import Runtime

if TYPE_CHECKING:
    from dshconf.mount.unverified import Unverified

Health = Literal["ok", "warnings", "errors", "broken", "unchecked"]


@result(name=UNMASKED)
class Listing(NamedTuple):
    """One profile of a home. It is unchecked if the dsh command does not take its folder as a profile."""

    name: str
    directory: Path
    shipped: bool = False
    exists: bool = True
    bundles: Sequence[str] = ()
    health: Health = "unchecked"
    errors: int = 0
    warnings: int = 0
    unverified: Sequence[Unverified] = ()


@result()
class Listings(NamedTuple):
    profiles: list[Listing]


@result(name=UNMASKED, source=UNMASKED)
class Created(NamedTuple):
    """A new profile."""

    name: str
    source: str
    directory: Path
    bundles: tuple[str, ...]
    created: bool  # false in a dry run


class Overview(NamedTuple):
    """The installations, homes and profiles on this machine."""

    runtime: Runtime
    home: Path
    home_exists: bool
    profiles: list[str]
    in_use: str | None  # what a command takes if it is given none
    broken: list[str]  # the profiles with which dsh will not start
    other_runtimes: list[Runtime]
    desktop_runtime: Runtime
    other_homes: list[Path]


def names_of_profiles(session: Session, asked_about: str | None = None) -> list[str]:
    """List the home's profiles, and those that ship with the runtime."""
    runtime = session.runtime(asked_about)
    return profile_names(runtime.machine.dsh_home(), runtime)


@operation
def profiles(session: Session) -> Listings:
    """Check every profile of the home."""
    listings, folder = [], session.runtime().machine.dsh_home() / "profiles"
    for name in names_of_profiles(session):
        try:
            listings.append(_listing(session.inspect(name, thorough=True), name, folder / name))
        except DshconfError as error:
            message = msg("{profile} was not checked: {cause}", profile=name, cause=error.findings[0].message)
            session.note(notice("profiles", message))
            listings.append(Listing(name, folder / name))
    return Listings(listings)


def _listing(inspection: Inspection, name: str, directory: Path) -> Listing:
    from dshconf.operations.check import judge

    stack, checked = inspection.stack, judge(inspection)
    counts = Counter(finding.severity for finding in checked.findings)
    errors, warnings = counts["error"], counts["warning"]
    health: Health = "ok"
    if stack.fatal:
        health = "broken"
    elif errors or warnings:
        health = "errors" if errors else "warnings"
    bundles = [layer.name for layer in stack.layers if layer.kind == "bundle"]
    shipped, exists = bool(stack.runtime.stock_bundles(name)), stack.profile.exists
    return Listing(name, directory, shipped, exists, bundles, health, errors, warnings, checked.unverified)


@operation
def new(session: Session, name: str, source: str, *, dry_run: bool = False) -> Created:
    """Create a profile from a template, or as a copy of another one."""
    from dshconf.editing.profiles.new_profile import create_profile, paths_to_source, plan_new

    planned = plan_new(session.selection(name), source, session.tell)
    if not dry_run:
        stack = session.register(create_profile(planned, session.tell)).stack
        session.note(*(replace(problem, severity="warning") for problem in (*stack.fatal, *stack.skipped)))
        session.note(*paths_to_source(planned))
    if planned.selection.runtime.is_apps_alone(source):
        message = msg(
            'rows such as "product-analytics" run only under the name desktop, so the copy behaves as web does'
        )
        session.note(
            notice("desktop-app", message, msg("to review the app itself, ask about {profile}", profile=source))
        )
    return Created(name, planned.source, planned.directory, planned.bundles, not dry_run)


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
    choice = choose(session)
    in_use = choice.profile if choice else None
    return Overview(runtime, home, home.is_dir(), names, in_use, broken, others, desktop, other_homes)


def _is_broken(session: Session, profile: str) -> bool:
    try:
        return bool(session.inspect(profile).boot_errors)
    except DshconfError:
        return False  # a folder that the dsh command does not take for a profile
