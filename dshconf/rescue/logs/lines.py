"""Turn a log as someone saved it back into the lines that were printed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from dshconf.base.named_tuple import NamedTuple
from dshconf.mount.error_words import COLOUR
from dshconf.syntax import limits
from dshconf.syntax.values import leaves

_TITLE_OR_LINK = re.compile(r"\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)")
_INVISIBLE = re.compile("[\0-\x1f\x7f-\x9f\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff]")
_SPACES = str.maketrans("\t\xa0\u2009", "   ")
_TIME = r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d| [AP]M)?"
_PREFIXES = (
    rf"(?:\d{{4}}[-/]\d\d?[-/]\d\d?[T ])?{_TIME}:?",
    rf"[A-Z][a-z]{{2}} [ \d]\d {_TIME} \S+ \S+:",  # the system's journal
    r"\[(?!(?:cause|errors|stack|message)\]|ERR_)[^\]\[]{1,60}\]:?",
    r" {0,2}(?:INFO|WARN|ERROR|DEBUG|TRACE|stdout|stderr|STDOUT|STDERR)\b:?",
    r"\w+(?:::\w+)+:",  # a module of an app that is written in Rust
    r"(?:\d+\|)?[A-Za-z][\w.-]{0,40} {1,20}\|",  # Docker Compose and pm2
    r"(?:dsh|node|npx|pnpm)(?:\.\w{3})? :",  # PowerShell
    r">(?= |$)",
)
_PREFIX = re.compile(rf"(?:(?:{'|'.join(_PREFIXES)}) ?){{1,8}}")
# A Markdown fence, and what PowerShell adds to the first line that a program writes to stderr.
_PADDING = re.compile(r" *(?:```|~~~|\+ (?:CategoryInfo|FullyQualifiedErrorId))|\+ |At \S.*char:\d+$|所在位置 ")
_PIECE_OF_STRING = re.compile(r""" *(?:\[?\w+\]?: )?['"`](.*)\\n['"`] \+$""")  # as Node.js prints a long one
_STARTS_LINE = re.compile(
    r" {2}|\s*$|dsh[\w-]*(?: web)?: |\w*Error\b|\S+ \(\S+\): (?:pending|failed to import|\w*Error)|Node\.js v"
    r"|\S+: (?:pending \(|import failed|failed$)|web boot: |Failed (?:to load )?plugins|Full diagnostics|\[|\W*ERR_PNPM"
)
_TERMINAL_WIDTHS = range(60, 241)


class LogLine(NamedTuple):
    number: int
    text: str


def printed_lines(text: str, first_number: int = 1) -> list[LogLine]:
    """Take off colours, prefixes and fences, and join the lines that were wrapped."""
    pieces = text.split("\n" if "\n" in text else "\r")
    numbered = list(enumerate(pieces, first_number))[-limits.LOG_LINES :]
    lines = [LogLine(number, _visible(part)) for number, piece in numbered for part in _unpacked(piece)]
    lines = _unwrapped([line for line in lines[-limits.LOG_LINES :] if not _PADDING.match(line.text)])
    bare = [LogLine(line.number, _without_prefix(line.text)) for line in lines]
    if bare != lines:  # the prefixes may have been added after the wrapping
        bare = _unwrapped(bare)
    return [LogLine(number, text[: limits.LOG_LINE_CHARACTERS].rstrip()) for number, text in bare if text.strip()]


def _unpacked(piece: str) -> Iterator[str]:
    """Yield the lines in the texts of a JSON record, or else the line itself."""
    texts = [piece]
    if piece.startswith('{"'):
        try:
            texts = [value for _, value in leaves(json.loads(piece)) if isinstance(value, str) and " " in value]
        except (ValueError, RecursionError):
            texts = [piece]
    for text in texts:
        yield from text.split("\n")


def _visible(piece: str) -> str:
    shown = piece.rstrip("\r").rpartition("\r")[2]  # a progress line is written over
    shown = COLOUR.sub("", _TITLE_OR_LINK.sub("", shown[: 4 * limits.LOG_LINE_CHARACTERS]))
    return _INVISIBLE.sub("", shown.translate(_SPACES))


def _without_prefix(text: str) -> str:
    if prefix := _PREFIX.match(text):
        text = text[prefix.end() :]
    piece = _PIECE_OF_STRING.match(text) if text.endswith(" +") else None
    return piece[1].replace("\\\\", "\\") if piece else text


def _unwrapped(lines: list[LogLine]) -> list[LogLine]:
    """Join what a terminal broke at its last column, or a program between words."""
    width = max((len(line.text) for line in lines if " " in line.text.strip()), default=0)
    if width not in _TERMINAL_WIDTHS:
        return lines
    broken = {at for at in range(1, len(lines)) if _is_broken(lines[at - 1].text, lines[at].text, width)}
    # Both ways of wrapping split a word that is longer than a line, so only the other breaks tell them apart.
    telling = {at for at in broken if len(_word_across(lines[at - 1].text, lines[at].text)) <= width}
    full = sum(len(lines[at - 1].text) == width for at in telling)
    # The longest line is always full, so one alone shows nothing unless it is as wide as terminals usually are.
    at_last_column = full > len(telling) / 2 and (full > 1 or width % 20 == 0)
    if at_last_column:
        broken = {at for at in broken if len(lines[at - 1].text) >= width - 1}  # a last space may have been trimmed
    joined: list[LogLine] = []
    for at, line in enumerate(lines):
        if at not in broken or len(joined[-1].text) > limits.LOG_LINE_CHARACTERS:
            joined.append(line)
            continue
        before = lines[at - 1].text
        is_in_word = len(before) == width and (at_last_column or at not in telling)
        gap = "" if is_in_word or before.endswith((" ", "-")) else " "
        joined[-1] = LogLine(joined[-1].number, joined[-1].text + gap + line.text)
    return joined


def _word_across(text: str, following: str) -> str:
    return text.rpartition(" ")[2] + following.partition(" ")[0]


def _is_broken(text: str, following: str, width: int) -> bool:
    goes_on = text.rstrip().endswith(":") and following[:1].isalpha()  # with the error that caused this one
    if (_STARTS_LINE.match(following) and not goes_on) or _PREFIX.match(following):
        return False
    return bool(text.strip()) and len(text) + 1 + len(following.partition(" ")[0]) > width
