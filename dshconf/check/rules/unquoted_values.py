"""Values and expressions that YAML refuses or cuts short, for want of quotes."""

import re
from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.base.messages import joined, msg
from dshconf.base.patterns import lazy_pattern
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.editing.fixes.context import FixContext
from dshconf.editing.text.lines import line_span
from dshconf.syntax.document import LINE_BREAK
from dshconf.syntax.repairs import Mend, Repair
from dshconf.syntax.values import is_js

_QUOTES_VALUE = msg("quotes the value")
_COMMENTED = lazy_pattern(r"""!!js\s+[^\s'"|>].*\s#""")
_MEMBER = lazy_pattern(r"""(?P<head>\s*(?:-\s+)*(?:(?P<key>[\w$./-]+|'[^']*'|"[^"]*"):\s+)?)(?P<value>\S.*?)\s*""")
_IN_BRACKETS = lazy_pattern(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\s#.*|(?<=[\s\[{,])(?P<bare>(?:[@%]|\*\W)[^\s,\]}]*)""")
_CODE_STRING = lazy_pattern(r"""(['"`])(?:\\.|(?!\1)[^\\])*\1""")
_ROW_KEYS = ("id", "name", "config", "disabled", "insert")


def check(context: CheckContext) -> Iterator[Finding]:
    decide = context.inputs.decider.decide
    for entry, path, value in context.values:
        if not isinstance(value, dict):
            continue
        if "[object Object]" in value and "!!js" in context.line(entry.at(*path, "[object Object]")):
            message = msg(
                "the expression in {key} holds ` : `, so YAML reads it as a mapping, and dsh never evaluates it",
                key=entry.named(path),
            )
            if path == ("disabled",):
                message = joined([message, msg("a mapping counts as true, so the row is always disabled")], ": ")
        # A comment after an expression is fine, so it counts only if what is left does not parse.
        elif is_js(value) and _COMMENTED.search(context.line(entry.at(*path))) and "SyntaxError" in decide(value).error:
            message = msg("the expression in {key} is cut off at ` #`, which starts a comment", key=entry.named(path))
        else:
            continue
        hint = msg("put the whole expression in double quotes")
        yield entry.finding("unquoted-expression", "warning", message, hint, *path)


def _expression(context: FixContext) -> Repair | None:
    member = _MEMBER.fullmatch(context.line)
    tag = re.match(r"!!js\s+", member["value"]) if member else None
    if not (member and tag) or context.is_in_text or context.number in context.file_text.layout.bracketed:
        return None
    start, rest = _whole_value(context, member.start("value") + tag.end())
    # A `#` inside one of the expression's own strings starts no comment.
    comment = re.search(r"\s+#", _CODE_STRING.sub(lambda found: "x" * len(found[0]), rest))
    text = _with_quotes(context, start, rest, comment.start() if comment else len(rest))
    # JavaScript may take a leading brace for a block.
    return Mend(text, msg("quotes the expression"), not rest.startswith("{")) if text else None


def _bare_value(context: FixContext) -> Repair | None:
    member = _MEMBER.fullmatch(context.line)
    if member is None or member["value"].startswith("!!js") or context.is_in_text:
        return None
    if member["value"][0] in "[{" or context.number in context.file_text.layout.bracketed:
        return _in_brackets(context, member["value"])
    if member["key"] is None and (key := re.match(r"@[\w./-]+(?=:(?:\s|$))", member["value"])):
        line = member["head"] + _quoted(key[0]) + context.line[member.start("value") + key.end() :]
        return Mend(context.with_line(line), _QUOTES_VALUE)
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
    return Mend(text, _QUOTES_VALUE, safe) if text else None


def _in_brackets(context: FixContext, value: str) -> Repair | None:
    line = _IN_BRACKETS.sub(lambda found: _quoted(found[0]) if found["bare"] else found[0], context.line)
    if not {context.number, context.number + 1} & context.file_text.layout.bracketed:
        # A sentence can start with a bracket too, and quotes inside it would become part of it.
        context.file_text.read(re.sub(r"(?<=[\s\[,])(?:!js\b|\*(?=\w))", "x", line[context.line.index(value) :]))
    return Mend(context.with_line(line), _QUOTES_VALUE)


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


def _quoted(text: str) -> str:
    return f'"{text}"' if "'" in text and not re.search(r'["\\]', text) else "'" + text.replace("'", "''") + "'"


UNQUOTED_VALUE = CheckRule("unquoted-value", Section.UNREADABLE, fixes=(_expression, _bare_value))
"""A value starts with, or holds, a character that means something to YAML, such as the `@` of a package.

Bad:
```yaml
- insert:
    - id: editor
      name: @deepseek-ai/dsh-tool-str-replace-editor
```

Good:
```yaml
- insert:
    - id: editor
      name: '@deepseek-ai/dsh-tool-str-replace-editor'
```
"""

UNQUOTED_EXPRESSION = CheckRule("unquoted-expression", Section.MISREAD, fixes=(_expression,))
"""YAML cut a `!!js` expression short, because it is not in quotes.

In `a ? b : c` the colon makes it a mapping with the key `[object Object]`, and ` #` starts a comment.

Bad:
```yaml
- id: agent-instructions
  config:
    maxBytes: !!js process.env.BIG ? 65536 : 1024
```

Good:
```yaml
- id: agent-instructions
  config:
    maxBytes: !!js "process.env.BIG ? 65536 : 1024"
```
"""
