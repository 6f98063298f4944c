"""How a command and its parameters are declared. Both readers of a command line, `plain_line` and `app`, go by this."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import field
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from dshconf.base.frozen import frozen
from dshconf.base.named_tuple import NamedTuple

REQUIRED = inspect.Parameter.empty  # as a default


class Notation(NamedTuple):
    """How a parameter is written. It is the second part of the parameter's `Annotated` type."""

    flags: tuple[str, ...]  # none for an argument
    help: str
    metavar: str | None = None
    least: int | None = None
    panel: str | None = None  # the heading under which the help lists it


def argument(metavar: str, help: str) -> Notation:
    return Notation((), help, metavar)


def option(flags: str, help: str, metavar: str | None = None, *, least: int | None = None) -> Notation:
    """Declare an option. Its flags are separated by spaces."""
    return Notation(tuple(flags.split()), help, metavar, least)


class Parameter:
    def __init__(self, name: str, annotation: Any, default: Any) -> None:
        self.name, self.default = name, default
        self.type, notation = get_args(annotation)
        self.notation: Notation = notation
        self._item_type = self.type
        if get_origin(self.type) in (Union, UnionType):
            (self._item_type,) = set(get_args(self.type)) - {NoneType}
        self.is_flag = self._item_type is bool
        self.is_list = get_origin(self._item_type) is list
        if self.is_list:
            (self._item_type,) = get_args(self._item_type)

    @property
    def is_required(self) -> bool:
        return self.default is REQUIRED

    def read(self, word: str) -> Any:
        """Return the value that one word stands for, or raise ValueError."""
        if get_origin(self._item_type) is Literal:
            if word not in get_args(self._item_type):
                raise ValueError(word)
            return word
        value = self._item_type(word)
        if self.notation.least is not None and value < self.notation.least:
            raise ValueError(word)
        return value


class Words(NamedTuple):
    """The words of a command line that are no options."""

    all: list[str]
    before_dashes: int  # how many of them stand before `--`


def words_among(words: list[str], line: Sequence[str]) -> Words:
    after_dashes = len(line) - line.index("--") - 1 if "--" in line else 0
    return Words(words, max(len(words) - after_dashes, 0))


class GivenLine(NamedTuple):
    """A command line that has been read."""

    values: dict[str, Any]  # of the options
    words: Words
    repeated: list[Parameter]  # the options that take one value, and were given more


@frozen(eq=False)
class CliCommand:
    parameters: list[Parameter]
    help: str | None
    run: Callable[[GivenLine], int]  # returns the exit status

    @property
    def slots(self) -> list[Parameter]:
        """Its arguments."""
        return [parameter for parameter in self.parameters if not parameter.notation.flags]

    @property
    def options(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.notation.flags]


@frozen(eq=False)
class CliGroup:
    """A command whose second word says what to do, as in `mcp add`."""

    help: str
    commands: dict[str, CliCommand] = field(default_factory=dict)
    hidden: tuple[str, ...] = ()  # the commands that its help leaves out

    def command(self, name: str) -> Callable[[CliCommand], CliCommand]:
        return lambda command: self.commands.setdefault(name, command)
