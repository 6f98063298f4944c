"""Read a correct command line without typer, whose import takes an eighth of the time of dsh's dump.

Any other line is left to typer, which has the help, the complaints and the shell's completion.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from dshconf.cli.commands import COMMANDS, declared
from dshconf.cli.declarations import CliCommand, CliGroup, GivenLine, Parameter, words_among


def read_plain(line: Sequence[str]) -> tuple[CliCommand, GivenLine] | None:
    """Return the command that a line names and what it is given, or None if the line is not plainly correct."""
    if not line or line[0] not in COMMANDS:
        return None
    command, rest = declared(line[0]), line[1:]
    if isinstance(command, CliGroup):
        if not rest or rest[0] not in command.commands:
            return None
        command, rest = command.commands[rest[0]], rest[1:]
    try:
        return command, _given(command, rest)
    except ValueError:
        return None


def _given(command: CliCommand, line: Sequence[str]) -> GivenLine:
    options = {flag: option for option in command.options for flag in option.notation.flags}
    values: dict[str, Any] = {}
    words: list[str] = []
    remaining = iter(line)
    for word in remaining:
        if word == "--":
            words += remaining
        elif not word.startswith("-"):
            words.append(word)
        else:
            flag = word.partition("=")[0] if word.startswith("--") else word
            if flag not in options or (options[flag].name in values and not options[flag].is_list):
                raise ValueError(word)
            option = options[flag]
            value = _value(option, word, remaining)
            if option.is_list:
                values.setdefault(option.name, []).append(value)
            else:
                values[option.name] = value
    for option in command.options:
        if option.is_required and option.name not in values:
            raise ValueError(option.name)
        values.setdefault(option.name, option.default)
    _check_words(command.slots, words)
    return GivenLine(values, words_among(words, line), [])


def _value(option: Parameter, word: str, remaining: Iterator[str]) -> Any:
    _, equals, text = word.partition("=")
    if option.is_flag:
        if equals:
            raise ValueError(word)
        return True
    if not equals:
        text = next(remaining, "-")
        if text.startswith("-"):
            raise ValueError(word)
    return option.read(text)


def _check_words(slots: list[Parameter], words: list[str]) -> None:
    """Only a missing profile is let through, which `arguments.share_out` fills in."""
    if len(words) < sum(slot.is_required for slot in slots):
        raise ValueError(words)
    if len(words) > len(slots) and not any(slot.is_list for slot in slots):
        raise ValueError(words)
    for slot, word in zip(slots, words, strict=False):
        slot.read(word)
