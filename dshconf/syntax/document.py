"""A parsed file: its value, and beside it the line of every key and item."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TypeAlias

from dshconf.syntax import limits
from dshconf.syntax.values import Value

# For each container, by id(): the 1-based line of each key or index.
LineTable: TypeAlias = dict[int, dict[str | int, int]]

LINE_BREAK = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True, eq=False)
class Document:
    value: Value
    lines: LineTable
    text: str
    aliased: bool = False
    doubt: str | None = None  # a form that js-yaml may read differently, when it could not be asked

    def line_of(self, *path: str | int) -> int:
        """The line of the key at `path`, or of the nearest key above it that exists."""
        value, line = self.value, 1
        for key in path:
            known = self.lines.get(id(value), {})
            if key not in known:
                break
            value, line = value[key], known[key]
        return line


class UnreadableError(Exception):
    """Text that cannot be parsed. `rule` names the kind of cause."""

    def __init__(self, rule: str, cause: str, hint: str, line: int | None = None, column: int = 0) -> None:
        super().__init__(cause)
        self.rule, self.cause, self.hint, self.line, self.column = rule, cause, hint, line, column

    @property
    def is_ours(self) -> bool:
        """Whether it is a limit of dshconf, so that dsh may well read the text."""
        return self.rule in limits.RULES

    def with_effect(self, effect: str) -> str:
        """The cause, and what dsh does about it if we can know that."""
        return self.cause if self.is_ours else f"{self.cause}; {effect}"


def too_many_values(line: int) -> UnreadableError:
    cause = f"this file holds more than dshconf's limit of {limits.FILE_VALUES:,} values"
    return UnreadableError("beyond-dshconf", cause, "split it into several files", line)


def decode(data: bytes) -> str:
    """Bytes to text as Node does it: lossy UTF-8, and a BOM stays."""
    return data.decode("utf-8", "replace")


def split_lines(text: str) -> list[str]:
    """Lines as YAML counts them; `str.splitlines` also breaks at form feeds and U+2028."""
    return LINE_BREAK.split(text.removeprefix("\ufeff"))


def looks_like_utf16(text: str) -> bool:
    start = text[:200]
    return start.count("\0") * 4 > len(start) or (start.startswith("\ufffd\ufffd") and "\0" in text)
