"""A parsed file: its value, and beside it the line of every key and item."""

from __future__ import annotations

import re
from typing import TypeAlias

from dshconf.base import rules
from dshconf.base.findings import WILL_NOT_START, Finding, Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message, joined, msg
from dshconf.syntax import limits
from dshconf.syntax.values import Value

# For each container, by id(): the 1-based line of each key or index.
LineTable: TypeAlias = dict[int, dict[str | int, int]]

LINE_BREAK = re.compile(r"\r\n|\r|\n")


@frozen(eq=False)
class Document:
    value: Value
    lines: LineTable
    text: str
    aliased: bool = False
    doubt: Message | None = None  # a form that js-yaml may read differently, when it could not be asked

    def line_of(self, *path: str | int) -> int:
        """Return the line of the key at `path`, or of the nearest key above it that exists."""
        value, line = self.value, 1
        for key in path:
            known = self.lines.get(id(value), {})
            if key not in known:
                break
            value, line = value[key], known[key]
        return line


class UnreadableError(Exception):
    """Text that cannot be parsed. `rule` names the kind of cause."""

    def __init__(self, rule: str, cause: Message, hint: Message, line: int | None = None) -> None:
        super().__init__(rule)
        self.rule_id, self.cause, self.hint, self.line = rule, cause, hint, line
        self.complaint, self.column = "", 0  # the parser's own words, and where it stumbled
        self.is_cut_off = False  # the text ended inside a quote or a bracket

    def __str__(self) -> str:
        return str(self.cause)

    def move_to(self, line: int) -> None:
        """Give the error another line, in the words of its cause too."""
        self.line = line
        if "line" in self.cause.arguments:
            self.cause = Message(self.cause.template, self.cause.arguments | {"line": line})

    @property
    def rule(self) -> rules.Rule:
        return rules.rule_of(self.rule_id)

    def with_effect(self, effect: Message) -> Message:
        """Return the cause, and what dsh does about it if we can know that."""
        return self.cause if self.rule.is_limit else joined([self.cause, effect], "; ")

    def as_fatal(self, place: Location) -> Finding:
        """Make the finding for a file without which dsh does not start."""
        message = self.with_effect(WILL_NOT_START)
        return Finding(self.rule_id, "error", message, self.hint, place.at(self.line), cause=self.cause)


def parser_error(complaint: str, line: int | None, column: int) -> UnreadableError:
    """Wrap a YAML parser's complaint, for `causes.explain` to put into plain words."""
    from dshconf.syntax.complaints import in_words

    error = UnreadableError("yaml-syntax", in_words(complaint), EMPTY, line)
    error.complaint, error.column = complaint, column
    return error


def zero_bytes_error(text: str) -> UnreadableError | None:
    """Tell a file that a crash has filled with zeros from one in UTF-16, which never has so many in a row."""
    start = text[:200]
    if "\0" * 8 not in start and set(start) != {"\0"}:
        return None
    cause = msg("this file is filled with zero bytes, as after a crash or a power cut")
    return UnreadableError("wrong-encoding", cause, msg("put back an earlier copy, or write it again"), 1)


def utf16_error() -> UnreadableError:
    hint = msg("save it as UTF-8 (Windows PowerShell's `>` writes UTF-16)")
    return UnreadableError("wrong-encoding", msg("this file is saved as UTF-16, and dsh reads only UTF-8"), hint, 1)


def too_many_values(line: int) -> UnreadableError:
    cause = msg("this file holds more than dshconf's limit of {limit} values", limit=f"{limits.FILE_VALUES:,}")
    return UnreadableError("beyond-dshconf", cause, msg("split it into several files"), line)


def decode(data: bytes) -> str:
    """Decode bytes as Node does: lossy UTF-8, and a BOM stays."""
    return data.decode("utf-8", "replace")


def split_lines(text: str) -> list[str]:
    """Split text into lines as YAML counts them; `str.splitlines` also breaks at form feeds and U+2028."""
    return LINE_BREAK.split(text.removeprefix("\ufeff"))


def looks_like_utf16(text: str) -> bool:
    start = text[:200]
    return start.count("\0") * 4 > len(start) or (start.startswith("\ufffd\ufffd") and "\0" in text)
