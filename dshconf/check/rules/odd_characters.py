"""Tabs and full-width characters where YAML needs spaces and ASCII. An input method often leaves both on one line."""

import contextlib
import re
from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.base.messages import msg
from dshconf.base.patterns import lazy_pattern
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.editing.fixes.context import FixContext
from dshconf.editing.fixes.continuations import ascii_punctuation, layout
from dshconf.editing.text.lines import line_span
from dshconf.syntax.document import UnreadableError, split_lines
from dshconf.syntax.repairs import Mend, Repair
from dshconf.syntax.values import Value, leaves, same

_CURLY_QUOTED = lazy_pattern(r"[“‘][!-~]+[”’]")
_ODD_INDENT = lazy_pattern(r"(?m)^(?:[\t\u3000]| +\u3000)[ \t\u3000]*")


def check(context: CheckContext) -> Iterator[Finding]:
    for entry, path, value in context.values:
        if not isinstance(value, str):
            continue
        if len(path) == 1 and re.match(r"[A-Za-z][\w.-]*：", value):
            message = msg("{key} has a full-width `：`, so it is read as text and not as a key", key=entry.named(path))
            hint = msg("write `: `")
        elif _CURLY_QUOTED.fullmatch(value):
            message = msg("{key} has curly quotes, which become part of the value", key=entry.named(path))
            hint = msg("use straight quotes")
        else:
            continue
        yield entry.finding("full-width-punctuation", "warning", message, hint, *path)


def _curly_quotes(context: FixContext) -> Repair | None:
    for path, value in context.on_line():
        if isinstance(value, str) and _CURLY_QUOTED.fullmatch(value):
            return Mend(context.changed(path, value[1:-1]), msg("takes the curly quotes away"))
    return None


def _full_width(context: FixContext) -> Repair | None:
    is_ascii = ascii_punctuation(context.line) == context.line
    if _ODD_INDENT.match(context.line) and is_ascii and not context.is_in_text:
        return _odd_indentation(context)
    lines, texts, text = context.file_text.lines, context.file_text.layout.texts, context.text
    # A parser that stumbles inside a text has missed its key. Keys that were read as one piece of text start below
    # the key that holds them, and must be mended together.
    first = texts.get(context.number, context.number + (is_ascii and context.line.rstrip().endswith(":")))
    for number, line in enumerate(lines[first - 1 :], first):
        if number in texts:
            continue
        if ascii_punctuation(line) == line:
            break
        start, end = line_span(text, number)
        text = text[:start] + ascii_punctuation(line).rstrip(" ") + text[end:]
    return Mend(text, msg("writes ASCII punctuation"))


def _odd_indentation(context: FixContext) -> Repair | None:
    """How wide a tab was meant to be is not written anywhere, so every width that parses must mean the same."""
    if context.is_in_text:
        return None
    if ascii_punctuation(context.line) != context.line:  # or the line would parse as more text of the one above
        return _full_width(context)
    lines = context.file_text.lines
    starts = [number for number, line in enumerate(lines, 1) if line.startswith("-")]
    first = max((number for number in starts if number <= context.number), default=1)
    last = min((number for number in starts if number > context.number), default=len(lines) + 1) - 1
    start, end = line_span(context.text, first)[0], line_span(context.text, last)[1]
    readings: list[tuple[str, Value]] = []
    for width in (2, 4, 8):
        entry = _with_spaces(context.text[start:end], width)
        with contextlib.suppress(UnreadableError):
            # The parser names one fault of an entry at a time, and these two may be next.
            readings.append((entry, context.file_text.read(re.sub(r"(?<=\s)(?:@|!js\b)", "x", entry)).value))
    if not readings or not all(same(value, readings[0][1]) for _, value in readings):
        return None
    has_block = any("\n" in str(leaf).replace("\\n", "\n") for _, leaf in leaves(readings[0][1]))
    spaced = split_lines(readings[0][0])
    has_block = has_block or any(spaced[n - 1] != lines[first + n - 2] for n in layout(spaced).texts)
    text = context.text[:start] + readings[0][0] + context.text[end:]
    return Mend(text, msg("indents with spaces"), not has_block)


def _with_spaces(entry: str, width: int) -> str:
    """A text that is already indented with spaces keeps its own tabs and full-width spaces."""
    pieces = re.split(r"(\r\n|\r|\n)", entry)
    texts = layout(pieces[::2]).texts
    for number, line in enumerate(pieces[::2], 1):
        if number not in texts:
            pieces[2 * number - 2] = _ODD_INDENT.sub(
                lambda found: found[0].replace("\u3000", "\t").expandtabs(width), re.sub(r"^([ \t]*-)\t", r"\1 ", line)
            )
    return "".join(pieces)


FULL_WIDTH_PUNCTUATION = CheckRule("full-width-punctuation", Section.UNREADABLE, fixes=(_curly_quotes, _full_width))
"""An input method left full-width punctuation where YAML needs the ASCII kind.

Often the file then does not parse. Sometimes it does, and a key and its value are read as one piece of text.

Bad:
```yaml
- id: tool-web
  config:
    fetch：false
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""

TAB_INDENTATION = CheckRule("tab-indentation", Section.UNREADABLE, fixes=(_odd_indentation,))
"""A line is indented with a tab, shown here as ⇥.

Bad:
```yaml
- id: tool-web
⇥disabled: true
```

Good:
```yaml
- id: tool-web
  disabled: true
```
"""
