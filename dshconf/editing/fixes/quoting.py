"""Fixes for a value that YAML does not read as it was meant."""

from __future__ import annotations

import re

from dshconf.editing.fixes.context import FixContext, Repair
from dshconf.editing.text.lines import line_span
from dshconf.syntax.document import LINE_BREAK
from dshconf.syntax.values import ABSENT, js

_MEMBER = re.compile(r"""(?P<head>\s*(?:-\s+)*(?:(?P<key>[\w$./-]+|'[^']*'|"[^"]*"):\s+)?)(?P<value>\S.*?)\s*""")
_IN_BRACKETS = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\s#.*|(?<=[\s\[{,])(?P<bare>(?:[@%]|\*\W)[^\s,\]}]*)""")
_CODE_STRING = re.compile(r"""(['"`])(?:\\.|(?!\1)[^\\])*\1""")
_ROW_KEYS = ("id", "name", "config", "disabled", "insert")
_BOOLEANS = dict.fromkeys(("no", "n", "off", "false", "0"), False) | dict.fromkeys(
    ("yes", "y", "on", "true", "1"), True
)


def _quoted(text: str) -> str:
    return f'"{text}"' if "'" in text and not re.search(r'["\\]', text) else "'" + text.replace("'", "''") + "'"


def expression(context: FixContext) -> Repair | None:
    member = _MEMBER.fullmatch(context.line)
    tag = re.match(r"!!js\s+", member["value"]) if member else None
    if not (member and tag) or context.is_in_text or context.number in context.file_text.layout.bracketed:
        return None
    start, rest = _whole_value(context, member.start("value") + tag.end())
    # A `#` inside one of the expression's own strings starts no comment.
    comment = re.search(r"\s+#", _CODE_STRING.sub(lambda found: "x" * len(found[0]), rest))
    text = _with_quotes(context, start, rest, comment.start() if comment else len(rest))
    # JavaScript may take a leading brace for a block.
    return Repair(text, "quotes the expression", not rest.startswith("{")) if text else None


def bare_value(context: FixContext) -> Repair | None:
    member = _MEMBER.fullmatch(context.line)
    if member is None or member["value"].startswith("!!js") or context.is_in_text:
        return None
    if member["value"][0] in "[{" or context.number in context.file_text.layout.bracketed:
        return _in_brackets(context, member["value"])
    if member["key"] is None and (key := re.match(r"@[\w./-]+(?=:(?:\s|$))", member["value"])):
        line = member["head"] + _quoted(key[0]) + context.line[member.start("value") + key.end() :]
        return Repair(context.with_line(line), "quotes the value")
    start, rest = _whole_value(context, member.start("value"))
    # In a sentence a `#` may be a word, as in `room #12`, though YAML takes it for a comment.
    is_name = member["key"] in _ROW_KEYS or re.match(r"@[\w.-]+/[\w./-]+\s+#", rest)
    comment = re.search(r"\s+#" if is_name else r"\s+#(?:\s|$)", rest)
    value = rest[: comment.start()] if comment else rest
    if re.fullmatch(r"\*[\w-]+(?:\s+#.*)?", value) or (is_name and re.search(r":(?:\s|$)", value)):
        return None  # a misspelt alias, or two lines run together
    has_two_readings = re.search(r"\s#", rest) and re.search(r"\s", value)
    # `a: b: c` may be text, or a nested key that belongs on a line of its own.
    safe = not (has_two_readings or re.match(r"[a-z][\w.-]*:(?:\s|$)", value))
    text = _with_quotes(context, start, rest, len(value))
    return Repair(text, "quotes the value", safe) if text else None


def _in_brackets(context: FixContext, value: str) -> Repair | None:
    line = _IN_BRACKETS.sub(lambda found: _quoted(found[0]) if found["bare"] else found[0], context.line)
    if not {context.number, context.number + 1} & context.file_text.layout.bracketed:
        # A sentence can start with a bracket too, and quotes inside it would become part of it.
        context.file_text.read(re.sub(r"(?<=[\s\[,])(?:!js\b|\*(?=\w))", "x", line[context.line.index(value) :]))
    return Repair(context.with_line(line), "quotes the value")


def _whole_value(context: FixContext, column: int) -> tuple[int, str]:
    """Where it starts, and its text from that column to the end of the last line that goes on with it."""
    last = context.number
    while context.file_text.layout.texts.get(last + 1) == context.number:
        last += 1
    start = line_span(context.text, context.number)[0] + column
    return start, context.text[start : line_span(context.text, last)[1]].rstrip(" \t")


def _with_quotes(context: FixContext, start: int, rest: str, length: int) -> str | None:
    """Quotes fold lines as a plain text does. None if a further line may be a key, an item or a comment instead."""
    if LINE_BREAK.search(rest, length) or re.search(r"[\r\n]\s*(?:#|-\s|\S+:(?:\s|$))", rest[:length]):
        return None
    return context.text[:start] + _quoted(rest[:length]) + context.text[start + length :]


def js_tag(context: FixContext) -> Repair | None:
    line = re.sub(r"(?<=[:,\[-] )!js(?=\s)", "!!js", context.line, count=1)
    if line != context.line and context.finding.severity == "error" and not context.is_in_text:
        return Repair(context.with_line(line), "writes `!!js`")
    for path, value in context.on_line():
        if isinstance(value, str) and (inside := re.match(r"!!?js\s+", value)):
            return Repair(context.changed(path, js(value[inside.end() :])), "makes it an expression", safe=False)
    return None


def curly_quotes(context: FixContext) -> Repair | None:
    for path, value in context.on_line():
        if isinstance(value, str) and re.fullmatch(r"[“‘][!-~]+[”’]", value):
            return Repair(context.changed(path, value[1:-1]), "takes the curly quotes away")
    return None


def text_as_boolean(context: FixContext) -> Repair | None:
    for path, value in context.on_line():
        if path[-1] == "disabled" and isinstance(value, str) and context.is_about(path[:-1]):
            if (meant := _BOOLEANS.get(value.lower(), ABSENT)) is not ABSENT:
                return Repair(context.changed(path, meant), f"writes `disabled: {str(meant).lower()}`")
            if re.search(r"process\.|ctx\.", value):
                return Repair(context.changed(path, js(value)), "makes it an expression", safe=False)
    return None
