"""Shorten what dsh has written to stderr."""

import re

from dshconf.base.messages import Message, plural, verbatim

STACK_FRAME = re.compile(r"\s+(?:at |\.\.\. \d+ lines matching)")
# Lines that quote a file, which may hold secrets that we could not read, and one that names a scratch file.
_UNFIT = re.compile(r"\s*\d+ \| |\s*\d+ \|$|[-\s]*\^+\s*$|Full diagnostics:|Node\.js v\d|\s*[{}]$")
_QUOTED_SOURCE = re.compile(
    r"^\S+:\d+\n.*\n\s*\^+\s*$|(?:\.\.\.)?\"(?s:.{0,60}?)\"(?:\.\.\.)? (?=is not valid JSON)", re.M
)
_DSH_OR_NODE = re.compile(r"/@deepseek-ai/|node:|/snapshot/|sea-main")
_MOST_LINES = 12


def gist(output: str) -> list[str]:
    """Pick the lines of dsh's errors that tell a user something. Of a stack trace, the first frame outside dsh."""
    kept: list[str] = []
    traced = False
    # Node prints an error's causes after it, though dsh has already put them in its message.
    for line in _QUOTED_SOURCE.sub("", output).partition("[cause]:")[0].splitlines():
        if STACK_FRAME.match(line):
            if not traced and re.search(r":\d+:\d+", line) and not _DSH_OR_NODE.search(line):
                kept.append(line)
                traced = True
        elif line.strip() and not _UNFIT.match(line) and line not in kept:
            kept.append(line)
    return kept


def complaint(output: str) -> str:
    return next(iter(gist(output)), "").strip()


def abridged(lines: list[str]) -> list[Message]:
    shown = [verbatim(line) for line in lines]
    if len(lines) > _MOST_LINES:
        shown[_MOST_LINES - 1 :] = [plural("({count} more line)", "({count} more lines)", len(lines) - _MOST_LINES + 1)]
    return shown
