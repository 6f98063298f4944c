"""Decide whether the first argument of a command is its profile, where it could also be the next argument."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import close_matches, if_not, question
from dshconf.base.messages import msg
from dshconf.home.profiles import profile_names
from dshconf.operations.profile_in_use import candidates
from dshconf.operations.session import Session
from dshconf.runtime.behaviours import COMING_PROFILES
from dshconf.runtime.desktop_apps import DESKTOP_PROFILE
from dshconf.runtime.installation import Runtime

_MOST_LETTERS_LOST = 2


def is_profile(session: Session, word: str) -> bool:
    """Tell whether a word is the name of a profile of dsh or its app, or of a folder among the home's profiles."""
    runtime = session.runtime(word)
    home = runtime.machine.dsh_home()
    if word in _profiles(runtime):
        return True
    return word.strip(".") != "" and not _is_path(word) and os.path.isdir(home / "profiles" / word)


def is_snapshot(session: Session, word: str) -> bool:
    from dshconf.review.snapshots.files import names_a_snapshot

    return names_a_snapshot(word, session.machine.cwd, session.machine.dsh_home())


def stands_for_profile(session: Session, word: str, kind: str, *, is_needed: bool, writes: bool) -> bool:
    """Tell whether a first argument is the profile, or else the argument of this `kind`, such as "row".

    With `is_needed`, the command would lack an argument if the word were the profile. A word that looks like a
    misspelt profile is refused, unless the command only reads and the word is just such a row or tool.
    """
    if is_profile(session, word):
        return True
    runtime = session.runtime()
    home = runtime.machine.dsh_home()
    alike = _misspelt(word, _profiles(runtime))
    if alike and (writes or word not in _names(session, kind)):
        message = msg('there is no profile "{name}" in {home}', name=word, home=home)
        step = msg("name the profile with --profile NAME")
        raise refusal("unknown-profile", message, if_not(question(alike), step))
    if is_needed:
        return False
    if kind == "number":
        return not word.isdecimal()
    names = _names(session, kind)
    return word not in names and not _misspelt(word, names)


def refuse_late_profile(session: Session, rows: Iterable[str]) -> None:
    """`disable tool-todo web` may name its profile last, and `web` is a row too."""
    for word in rows:
        if is_profile(session, word):
            message = msg('"{name}" may mean the profile, or the row of that id', name=word)
            raise refusal("which-profile", message, msg("name the profile with --profile NAME"))


def _profiles(runtime: Runtime) -> set[str]:
    return {*profile_names(runtime.machine.dsh_home(), runtime), *COMING_PROFILES, DESKTOP_PROFILE}


def _misspelt(word: str, names: Iterable[str]) -> list[str]:
    """List the names of which a word may be a slip. A mere part of a name, as of `sdk-minimal`, is none."""
    if _is_path(word):
        return []
    return close_matches(word, [name for name in names if abs(len(name) - len(word)) <= _MOST_LETTERS_LOST])


def _is_path(word: str) -> bool:
    return "/" in word or "\\" in word


def _names(session: Session, kind: str) -> set[str]:
    """Collect the rows, tools or presets of each profile that may be meant."""
    from dshconf.operations.completion import known_names

    names: set[str] = set()
    if kind in ("row", "tool", "preset"):
        # A session of its own, so that the command's knows only the profile that it is about.
        aside = Session(
            session.options, given_machine=session.given_machine, runtimes=session.runtimes, releases=session.releases
        )
        for profile in candidates(session) or ["web"]:
            with contextlib.suppress(DshconfError):
                names.update(known_names(aside, kind, profile, None))
                if kind == "row":  # which can also be named by its address or its package
                    rows = aside.inspections[-1].rows
                    names.update(name for row in rows for name in (row.address, row.name) if name)
    return names
