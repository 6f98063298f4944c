"""The next step of a finding: words, with the commands and options among them kept as data.

Only a front end turns them into text, since only it knows the options that were given and the user's shell.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias


class Option(NamedTuple):
    """An option of a command, which in Python is an argument."""

    name: str  # without dashes
    value: str | None = None

    def __str__(self) -> str:
        return f"--{self.name}"


class Command(NamedTuple):
    """A dshconf command to run. The front end adds the profile, and the options that selected it."""

    name: str  # such as "enable" or "bundle add"
    arguments: tuple[str, ...] = ()  # those after the profile
    options: tuple[Option, ...] = ()
    profile: str | None = None  # by default the one that was asked about
    overlays: tuple[str, ...] | None = None  # in place of those that were given
    app_arguments: tuple[str, ...] = ()

    def __str__(self) -> str:
        """Only its name, for an error that no front end has worded."""
        return f"dshconf {self.name}"


class DshCommand(NamedTuple):
    """A command of dsh's own. The front end points it at the home and the runtime that were asked about."""

    arguments: tuple[str, ...]


Part: TypeAlias = str | Option | Command | DshCommand
Hint: TypeAlias = str | tuple[Part, ...]

LIVE, FORCE, UNSEALED = Option("live"), Option("force"), Option("unsealed")
ADD_LIVE: Hint = ("add ", LIVE)
ADD_UNSEALED: Hint = ("to let plugins use your real files, secrets and network, add ", UNSEALED)
MIGRATE = Command("migrate")
CHECK_LIVE, CHECK_FIX = Command("check", options=(LIVE,)), Command("check", options=(Option("fix"),))


def parts(hint: Hint) -> tuple[Part, ...]:
    return (hint,) if isinstance(hint, str) else hint


def joined(separator: str, hints: Iterable[Hint]) -> Hint:
    """Join the hints that are not empty."""
    return tuple(part for hint in hints if hint for part in (separator, *parts(hint)))[1:] or ""


def phrase(*pieces: Part | Hint) -> Hint:
    """Put a hint together. Commands get backquotes."""
    found: list[Part] = []
    for piece in pieces:
        if isinstance(piece, Command | DshCommand):
            found += ["`", piece, "`"]
        else:
            found += [piece] if isinstance(piece, str | Option) else piece
    return tuple(found)


def dsh_plugin(profile: str, *arguments: str) -> DshCommand:
    return DshCommand(("plugin", "--profile", profile, *arguments))


def add_preset(presets: Iterable[str]) -> Hint:
    return phrase("add ", joined(" or ", ((Option("preset", name),) for name in presets)))
