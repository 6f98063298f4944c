"""The commands and options that a message names, kept as data.

Only a front end turns them into text, since only it knows the options that were given and the user's shell.
The commands in a finding's hint that would cure it are its remedies, so the words and the remedies cannot disagree.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile
from typing import TypeAlias, TypeGuard

from dshconf.base.messages import Message, listing, msg
from dshconf.base.named_tuple import NamedTuple


class Option(NamedTuple):
    """An option of a command, which in Python is an argument."""

    name: str  # without dashes
    value: str | None = None

    def __str__(self) -> str:
        return f"--{self.name}"


class Blank(str):
    """An argument of a command that the user has to fill in, such as VALUE."""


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

    @property
    def has_blanks(self) -> bool:
        return any(isinstance(argument, Blank) for argument in self.arguments)


class TextFix(Command):
    """`check --fix`, where a rule has shown that it mends the finding. As a remedy, it mends no other."""

    @property
    def is_safe(self) -> bool:
        return _UNSAFE not in self.options


class _Mention(Command):
    """A command that is shown as any other, and is no remedy."""


class DshCommand(NamedTuple):
    """A command of dsh's own. The front end points it at the home and the runtime that were asked about."""

    arguments: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join(("dsh", *self.arguments))


class _DshMention(DshCommand):
    """A command of dsh's that is no remedy."""


Remedy: TypeAlias = Command | DshCommand
# The commands that can cure a finding. The others only look, boot, or act on more than the finding.
_CURES = ("set", "unset", "enable", "disable", "bundle", "preset", "mcp", "migrate", "catalog")

_QUOTED = "`{command}`"
EVERY_PROFILE = ""  # as the profile of a command that takes all of them if none is named
KEY, VALUE = Blank("KEY"), Blank("VALUE")
_FIX, _UNSAFE = Option("fix"), Option("unsafe-fixes")
LIVE, FORCE, UNSEALED = Option("live"), Option("force"), Option("unsealed")
ADD_LIVE = msg("add {option}", option=LIVE)
ADD_UNSEALED = msg("to let plugins use your real files, secrets and network, add {option}", option=UNSEALED)
MIGRATE, RUNTIMES = Command("migrate"), Command("runtimes")
CHECK_LIVE, CHECK_FIX = Command("check", options=(LIVE,)), Command("check", options=(_FIX,))
SAFE_FIX, UNSAFE_FIX = TextFix("check", options=(_FIX,)), TextFix("check", options=(_FIX, _UNSAFE))


def remedies_in(hint: Message) -> list[Remedy]:
    """List a hint's remedies in its order, but with a safe fix of the text first, and those with blanks last."""

    def rank(remedy: Remedy) -> int:
        if isinstance(remedy, TextFix) and remedy.is_safe:
            return 0
        return 2 if isinstance(remedy, Command) and remedy.has_blanks else 1

    return sorted(filter(_is_remedy, hint.values()), key=rank)


def _is_remedy(argument: object) -> TypeGuard[Remedy]:
    if isinstance(argument, _Mention | _DshMention) or not isinstance(argument, Command | DshCommand):
        return False
    if isinstance(argument, TextFix | DshCommand):
        return True
    return argument.name.partition(" ")[0] in _CURES and Option("dry-run") not in argument.options


def no_remedy(hint: Message) -> Message:
    """Mark the commands of a hint as no cure: the finding would stay, or something else has to happen first."""

    def mention(argument: object) -> object:
        if isinstance(argument, DshCommand):
            return _DshMention(*argument)
        return _Mention(*argument) if isinstance(argument, Command) else argument

    return hint.with_values(mention)


def in_backquotes(command: Command | DshCommand) -> Message:
    return Message(_QUOTED, {"command": command})


def dsh_plugin(profile: str, *arguments: str) -> DshCommand:
    return DshCommand(("plugin", "--profile", profile, *arguments))


def in_the_app(message: Message, profile: str) -> Message:
    """Replace each sentence that suggests `dsh plugin` for a profile which only a desktop app may change."""
    arguments = {}
    for name, value in message.arguments.items():
        command = value.arguments["command"] if isinstance(value, Message) and value.template == _QUOTED else value
        if isinstance(command, DshCommand) and command.arguments[:3] == dsh_plugin(profile).arguments:
            return _step_in_the_app(*command.arguments[3:])
        arguments[name] = in_the_app(value, profile) if isinstance(value, Message) else value
    return type(message)(message.template, arguments, message.plural)


def _step_in_the_app(verb: str, *words: str) -> Message:
    names = takewhile(lambda word: not word.startswith("-"), words)
    plugins = listing(names)
    if verb == "remove":
        return msg("uninstall {plugins} in the desktop app", plugins=plugins)
    if verb == "allow-version":
        return msg("accept the risk of {plugins} in the desktop app, if it offers that", plugins=plugins)
    if verb == "update":
        return msg("update {plugins} in the desktop app", plugins=plugins)
    if plugins:
        return msg("install {plugins} in the desktop app", plugins=plugins)
    return msg("install the profile's plugins again in the desktop app")


def add_one_of(options: Iterable[Option]) -> Message:
    first, *others = options
    choices = msg("add {option}", option=first)
    for option in others:
        choices = msg("{others} or {last}", others=choices, last=option)
    return choices


def add_preset(presets: Iterable[str]) -> Message:
    return add_one_of(Option("preset", name) for name in presets)
