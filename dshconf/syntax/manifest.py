"""Read JSON as `JSON.parse` does, with the line of each key."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from dshconf.syntax import limits
from dshconf.syntax.document import UnreadableError, looks_like_utf16, too_many_values, utf16_error
from dshconf.syntax.values import KeyPath, Value, number

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\],:]|[^\s{}\[\],:"]+')


class Span(NamedTuple):
    """The place of a member in JSON text: from its key (or the item itself) to the end of its value."""

    start: int
    value_start: int
    end: int


def read_json(text: str, name: str) -> Value:
    """Parse JSON text. `name` is the file's name, for the message of the UnreadableError."""
    if text.startswith("\ufeff"):
        cause = f"this {name} starts with a BOM (byte order mark), which dsh cannot read in JSON"
        raise UnreadableError("manifest-bom", cause, 'save it as "UTF-8" rather than "UTF-8 with BOM"', 1)
    if looks_like_utf16(text):
        raise utf16_error()

    def no_constants(word: str) -> NoReturn:
        raise json.JSONDecodeError(f"{word} is not JSON", text, text.find(word))

    try:
        value = json.loads(text, parse_constant=no_constants, parse_int=lambda digits: number(float(digits)))
    except json.JSONDecodeError as error:
        raise _explain(text, error, name) from None
    except RecursionError:
        raise _too_deep(name) from None
    level, count = [value], 0
    for _ in range(limits.NESTING + 1):
        level = [each for each in level if type(each) is dict or type(each) is list]
        if not level:
            return value
        if (count := count + sum(map(len, level))) > limits.FILE_VALUES:
            raise too_many_values(1)
        level = [item for each in level for item in (each.values() if type(each) is dict else each)]
    raise _too_deep(name)


def _too_deep(name: str) -> UnreadableError:
    cause = f"this {name} nests values deeper than dshconf's limit of {limits.NESTING} levels"
    return UnreadableError("beyond-dshconf", cause, "flatten the structure", 1)


def _explain(text: str, error: json.JSONDecodeError, name: str) -> UnreadableError:
    before, rest = text[: error.pos].rstrip(), text[error.pos :]
    line = error.lineno
    if not text.strip():
        cause, hint, line = "it is empty", "restore it, or write `{}`", 1
    elif "trailing comma" in error.msg or (before.endswith(",") and rest[:1] in ("]", "}")):
        cause, hint = "a comma comes before the closing bracket", "delete the comma"
        line = line if rest.startswith(",") else before.count("\n") + 1
    elif rest.startswith(("//", "/*")):
        cause, hint = "JSON has no comments", "delete the comment"
    elif rest.startswith("```"):
        cause, hint = "this is a Markdown code fence", "delete the line"
    elif rest[:1] and rest[0] in "'“”，：":
        cause, hint = f"`{rest[0]}` is not JSON punctuation", 'use plain `"`, `,` and `:`'
    elif not rest.strip():
        cause, hint, line = "it ends before every bracket is closed", "restore its end", before.count("\n") + 1
    elif "',' delimiter" in error.msg:
        cause, hint, line = "a comma is missing", "add it at the end of this line", before.count("\n") + 1
    else:
        cause, hint = error.msg.lower().removesuffix(" at"), "correct the JSON at this line"
    return UnreadableError("invalid-json", f"this {name} is not valid JSON: {cause}", hint, line)


def spans(text: str) -> dict[KeyPath, Span]:
    """Return the place of every member of valid JSON text. A repeated key keeps its last place, as its value does."""
    found: dict[KeyPath, Span] = {}
    tokens: Iterator[re.Match[str]] = _TOKEN.finditer(text)

    def member(path: KeyPath, start: int, token: re.Match[str]) -> None:
        end, index = token, 0
        if token[0] in "{[":
            while (end := next(tokens))[0] not in "]}":
                if end[0] == ",":
                    continue
                if token[0] == "{":
                    next(tokens)
                    member((*path, json.loads(end[0])), end.start(), next(tokens))
                else:
                    member((*path, index), end.start(), end)
                    index += 1
        found[path] = Span(start, token.start(), end.end())

    first = next(tokens)
    member((), first.start(), first)
    return found


def json_lines(text: str) -> dict[KeyPath, int]:
    """Return the line of every member of valid JSON text."""
    lines, line, position = {}, 1, 0
    for path, span in sorted(spans(text).items(), key=lambda item: item[1].start):
        line += text.count("\n", position, span.start)
        lines[path], position = line, span.start
    return lines
