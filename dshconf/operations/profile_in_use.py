"""The profile that a command is about when none is named."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import notice
from dshconf.base.messages import Message, msg, quoted
from dshconf.base.named_tuple import NamedTuple
from dshconf.home.profiles import profile_names
from dshconf.operations.session import Session


class ChosenProfile(NamedTuple):
    """A profile, and the sentence that says why it was taken."""

    profile: str
    reason: Message


def candidates(session: Session) -> list[str]:
    """List the profiles that may be meant: that of DSH_PROFILE, else those that have a folder in the home."""
    if named := _variable(session):
        return [named]
    return existing(session)


def existing(session: Session) -> list[str]:
    """List the profiles that have a folder in the home."""
    home = _home(session)
    return [name for name in profile_names(home, session.runtime()) if os.path.isdir(home / "profiles" / name)]


def choose(session: Session, *, may_guess: bool = True) -> ChosenProfile | None:
    """Take the profile of DSH_PROFILE, else the home's only one, else, if a guess will do, the one used last."""
    if named := _variable(session):
        return ChosenProfile(named, msg('using the profile "{profile}", which DSH_PROFILE names', profile=named))
    names = candidates(session)
    if len(names) == 1:
        return ChosenProfile(
            names[0], msg('using the profile "{profile}", the only one in this home', profile=names[0])
        )
    if may_guess and (last := _used_last(_home(session), names)):
        return ChosenProfile(last, msg('using the profile "{profile}", which dsh used last', profile=last))
    return None


def profile_in_use(session: Session, *, writes: bool = False, fallback: str | None = None) -> str:
    """Return the profile in use and say which it is, or refuse with the choices. A write goes by no guess."""
    choice = choose(session, may_guess=not writes)
    if choice is None and fallback:
        choice = ChosenProfile(
            fallback, msg('using the profile "{profile}", since no other is in use', profile=fallback)
        )
    if choice:
        session.tell(notice("profile-in-use", choice.reason))
        return choice.profile
    names = candidates(session)
    if not names:
        names = profile_names(_home(session), session.runtime())
        message = msg("no profile was named, and dsh has not created one in {home} yet", home=_home(session))
    elif writes:
        message = msg("this command writes, so it does not guess which of the home's profiles is meant")
    else:
        message = msg("no profile was named, and nothing shows which of the home's profiles was used last")
    hint = msg("name {profiles}, or set DSH_PROFILE", profiles=quoted(names, "or", limit=20))
    raise refusal("which-profile", message, hint)


def _variable(session: Session) -> str:
    """dsh sets it in the agent's shell."""
    return session.machine.environ.get("DSH_PROFILE", "").strip()


def _home(session: Session) -> Path:
    return session.runtime().machine.dsh_home()


def _used_last(home: Path, names: Sequence[str]) -> str | None:
    """dsh rewrites cordis.yml at each start or dump that can read the profile. dshconf never writes or copies it."""
    times = {}
    for name in names:
        with contextlib.suppress(OSError):
            times[name] = (home / "profiles" / name / "cordis.yml").stat().st_mtime_ns
    latest = max(times.values(), default=None)
    newest = [name for name, time in times.items() if time == latest]
    return newest[0] if len(newest) == 1 else None
