"""Split a whole command line that stands where only a program belongs."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path

_LONGEST, _MOST_SPACES = 10_000, 8  # characters in a line, and spaces in a path that has no quotes
_BARE_NAME = re.compile(r"[\w.-]+")
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\|\.\\")
_WINDOWS_PROGRAM = re.compile(r"(?i).*\.(?:exe|cmd|bat|com)")
_SHELL_SYNTAX = re.compile(r"^\w+=|(?:^|\s)(?:~|\d?[<>]|[|&;#])|[`;]|&&|\$[\w{(]|%\w+%|\n|\\\".*\\\"")


def needs_shell(line: str) -> bool:
    """Tell whether a line has variables, pipes or the like, which mean nothing in a list of arguments."""
    return _SHELL_SYNTAX.search(line.strip()) is not None


def split_command_line(
    line: str, is_program: Callable[[str], object] = os.path.isfile, folder: Path | None = None
) -> list[str]:
    """Return the program and its arguments, or only the line if that may be one path with spaces.

    Words that together name a program, or a file as seen from `folder`, stay together.
    """
    words = _words(line)
    if not words or is_program(line):
        return [line]
    length = 1 if line.lstrip()[0] in "\"'" else _program_length(words, is_program)
    if length is None:
        return [line]
    arguments = words[length:] if folder is None else _with_whole_paths(words[length:], folder)
    return [" ".join(words[:length]), *arguments]


def _words(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if _WINDOWS_PATH.search(line) or "\\ " not in line:
        lexer.escape = ""  # a backslash is part of a path
    if re.search(r"\\\w+'\w", line):
        lexer.quotes = '"'  # as in C:\Users\O'Neil
    try:
        return list(lexer) if len(line) <= _LONGEST else []
    except ValueError:
        return []


def _program_length(words: list[str], is_program: Callable[[str], object]) -> int | None:
    """Return how many words the program takes, or None if nothing tells."""
    starts = [" ".join(words[:end]) for end in range(1, min(len(words), _MOST_SPACES) + 1)]
    for length, start in enumerate(starts, 1):
        if is_program(start):
            return length
    if _BARE_NAME.fullmatch(words[0]):
        return 1
    return next((length for length, start in enumerate(starts, 1) if _WINDOWS_PROGRAM.fullmatch(start)), None)


def _with_whole_paths(words: list[str], folder: Path) -> list[str]:
    arguments = []
    while words:
        lengths = range(min(len(words), _MOST_SPACES), 1, -1)
        length = next((n for n in lengths if os.path.exists(folder / " ".join(words[:n]))), 1)
        arguments.append(" ".join(words[:length]))
        words = words[length:]
    return arguments
