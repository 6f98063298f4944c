"""Read JSON as `JSON.parse` does, with the line of each key."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NoReturn

from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.patterns import lazy_pattern
from dshconf.syntax import limits
from dshconf.syntax.document import UnreadableError, looks_like_utf16, too_many_values, utf16_error, zero_bytes_error
from dshconf.syntax.values import KeyPath, Value, number

_TOKEN = lazy_pattern(r'"(?:[^"\\]++|\\.)*+"|[{}\[\],:]|[^\s{}\[\],:"]+')


class JsonSpan(NamedTuple):
    """The place of a member in JSON text: from its key (or the item itself) to the end of its value."""

    start: int
    value_start: int
    end: int


def read_json(text: str, name: str = "") -> Value:
    """Parse JSON text. `name` is the file's name, for the message of the UnreadableError."""
    if text.startswith("\ufeff"):
        cause = msg("{file} starts with a BOM (byte order mark), which dsh cannot read in JSON", file=_this(name))
        raise UnreadableError("manifest-bom", cause, msg('save it as "UTF-8" rather than "UTF-8 with BOM"'), 1)
    if looks_like_utf16(text):
        raise zero_bytes_error(text) or utf16_error()

    def no_constants(word: str) -> NoReturn:
        raise json.JSONDecodeError(word, text, text.find(word))

    try:
        value = json.loads(text, parse_constant=no_constants, parse_int=lambda digits: number(float(digits)))
    except json.JSONDecodeError as error:
        raise _explain(text, error, name) from None
    except RecursionError:
        raise _too_deep(_this(name)) from None
    level, count = [value], 0
    for _ in range(limits.NESTING + 1):
        level = [each for each in level if type(each) is dict or type(each) is list]
        if not level:
            return value
        if (count := count + sum(map(len, level))) > limits.FILE_VALUES:
            raise too_many_values(1)
        level = [item for each in level for item in (each.values() if type(each) is dict else each)]
    raise _too_deep(_this(name))


def _this(name: str) -> Message:
    return msg("this {name}", name=name) if name else msg("this file")


def _too_deep(file: Message) -> UnreadableError:
    cause = msg("{file} nests values deeper than dshconf's limit of {limit} levels", file=file, limit=limits.NESTING)
    return UnreadableError("beyond-dshconf", cause, msg("flatten the structure"), 1)


def _explain(text: str, error: json.JSONDecodeError, name: str) -> UnreadableError:
    before, rest = text[: error.pos].rstrip(), text[error.pos :]
    line, line_before = error.lineno, before.count("\n") + 1
    if not text.strip():
        cause, hint, line = msg("it is empty"), msg("restore it, or write `{{}}`"), 1
    elif "trailing comma" in error.msg or (before.endswith(",") and rest[:1] in ("]", "}")):
        cause, hint = msg("a comma comes before the closing bracket"), msg("delete the comma")
        line = line if rest.startswith(",") else line_before
    elif rest.startswith(("//", "/*")):
        cause, hint = msg("JSON has no comments"), msg("delete the comment")
    elif rest.startswith("```"):
        cause, hint = msg("this is a Markdown code fence"), msg("delete the line")
    elif rest[:1] and rest[0] in "'“”，：":
        cause, hint = msg("`{mark}` is not JSON punctuation", mark=rest[0]), msg('use plain `"`, `,` and `:`')
    elif not rest.strip():
        cause, hint, line = msg("it ends before every bracket is closed"), msg("restore its end"), line_before
    elif "',' delimiter" in error.msg:
        cause, hint, line = msg("a comma is missing"), msg("add it at the end of this line"), line_before
    else:
        from dshconf.syntax.complaints import in_words

        cause, hint = in_words(error.msg.lower().removesuffix(" at")), msg("correct the JSON at this line")
        if error.msg in ("NaN", "Infinity", "-Infinity"):
            cause = msg("{word} is not JSON", word=error.msg)
    message = msg("{file} is not valid JSON: {cause}", file=_this(name), cause=cause)
    return UnreadableError("invalid-json", message, hint, line)


def spans(text: str) -> dict[KeyPath, JsonSpan]:
    """Return the place of every member of valid JSON text. A repeated key keeps its last place, as its value does."""
    found: dict[KeyPath, JsonSpan] = {}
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
        found[path] = JsonSpan(start, token.start(), end.end())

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
