"""Put messages into words for a front end. Every suggested command is built here."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable
from functools import cached_property

from dshconf.base.errors import DshconfError
from dshconf.base.messages import Message, say
from dshconf.base.options import Options
from dshconf.base.patterns import lazy_pattern
from dshconf.base.remedies import EVERY_PROFILE, Command, DshCommand, Option
from dshconf.fs.own_command import NAME, absolute_command, launcher, typed_command
from dshconf.report.shell import shell_words
from dshconf.runtime.installation import Runtime
from dshconf.runtime.releases import LATEST

_EDITS = ("set", "unset", "enable", "disable", "undo", "bundle", "preset", "mcp", "migrate")
_WITHOUT_OVERLAYS = ("catalog", "new", "checkpoint", "checkpoints", "restore")
_BOOTS = ("launch", "bisect", "verify", "doctor")
_NAME_A_RUNTIME = ("runtime", "to", "from", "on")
_READ_BY_CMD = lazy_pattern(r'[&|<>^%"]')
_IN_PYTHON = {
    "live": "live=True",
    "no-turn": "turn=False",
    "unsealed": "sealed=False",
    "force": "force=True",
    "string": say("a str"),
    "show-secrets": say("a profile loaded with `show_secrets`"),
}


class Wording:
    """Words messages for the command line and the terminal interface."""

    def __init__(self, options: Options, known_release: Callable[[str], Runtime | None]) -> None:
        self._known_release = known_release
        self._todays_runtime = options.runtime
        self.options = options._replace(runtime=options.upgrade_to or options.runtime)

    @cached_property
    def program(self) -> list[str]:
        """The first words of a suggested command."""
        return typed_command()

    def worded(self, message: Message, profile: str, mask: Callable[[str], str]) -> Message:
        """Spell out the commands. `mask` sees each word before it is quoted, which could hide a secret from it."""
        return message.with_values(lambda argument: self._argument(argument, profile, mask))

    def _argument(self, part: object, profile: str, mask: Callable[[str], str]) -> object:
        if isinstance(part, Option):
            return self.option(part)
        if isinstance(part, Command):
            return self.command(part, profile, mask)
        return self.dsh_command(part) if isinstance(part, DshCommand) else part

    def option(self, option: Option) -> str:
        return shell_words(_words(option))

    def command(self, command: Command, profile: str, mask: Callable[[str], str] = str) -> str:
        arguments = list(map(mask, self.arguments(command, profile)))
        if sys.platform == "win32" and launcher() and any(map(_READ_BY_CMD.search, arguments)):
            # PowerShell would hand the word to a launcher's .cmd file without its quotes.
            return shell_words([*absolute_command(), *arguments])
        return shell_words([*self.program, *arguments])

    def arguments(self, command: Command, profile: str) -> list[str]:
        """List the words after `dshconf`, with each given option that the command takes."""
        given, name = self.options, command.name.partition(" ")[0]
        if name == "runtimes":  # it is about no profile
            return [name, *(word for option in command.options for word in _words(option))]
        kept = [Option("home", given.home)] if given.home and name != "catalog" else []
        runtime = self._todays_runtime if name == "upgrade" else given.runtime
        kept += [Option("runtime", runtime)] if runtime else []
        if name not in _WITHOUT_OVERLAYS:
            overlays = given.patches if command.overlays is None else command.overlays
            kept += [Option("patch", file) for file in overlays]
            kept += [] if given.user_layers or name in (*_EDITS, "launch", "doctor") else [Option("no-user-layer")]
        if name != "catalog":
            boots = name in _BOOTS or Option("live") in command.options
            kept += [Option("platform", given.platform)] if given.platform and not boots else []
            kept += [Option("env", "=".join(pair)) for pair in given.env]
            tries = (
                name in ("bisect", "doctor")
                or Option("live") in command.options
                or Option("salvage") in command.options
            )
            kept += [Option("no-turn")] if tries and not given.turn and name != "doctor" else []
            kept += [Option("unsealed")] if tries and not given.sealed else []
        own = [Option("with-bundle", folder) for folder in given.bundle_folders if name == "check"]
        options = [word for option in (*own, *command.options, *kept) for word in _words(self._pinned(option))]
        has_profile = name != "catalog" and command.profile != EVERY_PROFILE
        arguments = [command.profile or profile, *command.arguments] if has_profile else []
        if any(word.startswith("-") for word in arguments):
            return [*command.name.split(), *options, "--", *arguments, *command.app_arguments]
        rest = ["--", *command.app_arguments] if command.app_arguments else []
        return [*command.name.split(), *arguments, *options, *rest]

    def _pinned(self, option: Option) -> Option:
        """Name the version that `latest` stood for, since tomorrow it may be another."""
        if option.name in _NAME_A_RUNTIME and option.value == LATEST and (release := self._known_release(LATEST)):
            return option._replace(value=release.version)
        return option

    def dsh_command(self, command: DshCommand) -> str:
        home = self.options.home and os.path.abspath(os.path.expanduser(self.options.home))
        return shell_words([*self._dsh_program(), *command.arguments], dsh_home=home)

    def _dsh_program(self) -> list[str]:
        """A dsh that was named, by its path or its version, is seldom the one on PATH."""
        runtime = os.path.expanduser(self.options.runtime or "")
        if os.path.isfile(runtime) and os.access(runtime, os.X_OK) and not runtime.endswith(".asar"):
            return [os.path.abspath(runtime)]
        if release := self._known_release(self.options.runtime or os.environ.get("DSHCONF_RUNTIME", "").strip()):
            from dshconf.boot.process.command_line import dsh_program

            with contextlib.suppress(DshconfError):
                return [str(release.shim)] if release.shim and not release.is_wheel else dsh_program(release)
        return ["dsh"]


class PublicWording(Wording):
    """Words messages for readers on other machines, to whom a path of this one means nothing."""

    def command(self, command: Command, profile: str, mask: Callable[[str], str] = str) -> str:
        return shell_words([NAME, *map(mask, self.arguments(command, profile))])

    def _dsh_program(self) -> list[str]:
        return ["dsh"]


class PythonWording(Wording):
    """Words messages for the API: options are arguments, and so is an edit of an overlay that is no file."""

    def option(self, option: Option) -> str:
        if option.value is not None:
            return f'{option.name}="{option.value}"'
        return _IN_PYTHON.get(option.name, f"`{option.name}`")

    def command(self, command: Command, profile: str, mask: Callable[[str], str] = str) -> str:
        layers = (option.value or "" for option in command.options if option.name == "layer")
        if any(os.path.basename(layer).startswith("<overlay ") for layer in layers):
            return f"Overlay.{command.name}()"
        return super().command(command, profile, mask)


def _words(option: Option) -> list[str]:
    return [f"--{option.name}", *(() if option.value is None else (option.value,))]
