"""The commands and options that a message names, kept as data.

Only a front end turns them into text, since only it knows the options that were given and the user's shell.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from dshconf import messages
from dshconf.messages import Message, msg, verbatim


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

    def __str__(self) -> str:
        return " ".join(("dsh", *self.arguments))


LIVE, FORCE, UNSEALED = Option("live"), Option("force"), Option("unsealed")
ADD_LIVE = msg("add {option}", option=LIVE)
ADD_UNSEALED = msg("to let plugins use your real files, secrets and network, add {option}", option=UNSEALED)
MIGRATE = Command("migrate")
CHECK_LIVE, CHECK_FIX = Command("check", options=(LIVE,)), Command("check", options=(Option("fix"),))


def in_backquotes(command: Command | DshCommand) -> Message:
    return Message("`{command}`", {"command": command})


def dsh_plugin(profile: str, *arguments: str) -> DshCommand:
    return DshCommand(("plugin", "--profile", profile, *arguments))


def add_one_of(options: Iterable[Option]) -> Message:
    first, *others = options
    choices = msg("add {option}", option=first)
    for option in others:
        choices = msg("{others} or {last}", others=choices, last=option)
    return choices


def add_preset(presets: Iterable[str]) -> Message:
    return add_one_of(Option("preset", name) for name in presets)


# The rest goes with its last caller.
Hint: TypeAlias = Message


def as_message(hint: Any) -> Message:
    if isinstance(hint, Message):
        return hint
    return verbatim(hint) if isinstance(hint, str) else messages.joined(hint, "")


def joined(separator: str, hints: Iterable[Any]) -> Message:
    return messages.joined(map(as_message, hints), separator)


def phrase(*pieces: Any) -> Message:
    found = [in_backquotes(p) if isinstance(p, Command | DshCommand) else p for p in pieces]
    return messages.joined((as_message(p) if type(p) is tuple else p for p in found), "")
