"""Find where the top-level entries of a patch file begin and end, when a parser cannot tell.

In doubt, lines go with the entry above, which is then lost whole: half a `config` would replace the entire one.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from dshconf.base.named_tuple import NamedTuple

_FILLER = re.compile(r"\s*(#.*)?")
_SEPARATOR = re.compile(r"(\[\s*\]|---|\.\.\.|```\w*)\s*(#.*)?")
DASH = re.compile(r"( *)-(\s|$)")
# What a slip makes of an entry's dash: one column off, a stray character beside it, another dash, or no space.
_DAMAGED_DASH = re.compile(r"[ \t]-(?:\s|$)|[^\s\w#-]?[-－—–](?!-)|[ \t][-－—–][\s\u3000]*(?:id|insert)\s*[:：]")
_PATCH_START = re.compile(r"\W*(?:id|insert|config|disabled|name|inject)\b")
_FIRST_KEY = re.compile(r"(?:id|insert):(?:\s|$)|\{")
_TEXT_FOLLOWS = re.compile(r"(?::|^\s*-)\s+(?:!!js\s+)?[|>][-+\d]*\s*(?:#.*)?$")
_VALUE_FOLLOWS = re.compile(r":\s*(?:#.*)?$")
_MOST_QUESTIONS = 1000  # each is a parse, and only odd lines raise one

IsPatch = Callable[[Sequence[str]], bool]  # whether these lines parse as patches


class Extent(NamedTuple):
    first: int
    last: int
    stray: int | None = None  # a line that looks like the start of another entry, and seems to be part of this one


def find_entries(lines: list[str], is_patch: IsPatch) -> list[Extent]:
    """List the extent of each top-level entry. Lines count from 1."""
    margin = next((len(dash[1]) for line in lines if (dash := DASH.match(line))), 0)
    if any(line.startswith("- ") for line in lines):
        margin = 0
    questions = itertools.count()

    def asked(part: Sequence[str]) -> bool:
        return next(questions) < _MOST_QUESTIONS and is_patch(part)

    found: list[Extent] = []
    above: list[str] = []
    for extent in _by_dashes(lines, margin):
        own = _content(lines, extent)
        if above and _goes_on(above, own, margin) and not (_at_margin(own[0], margin) and asked(own)):
            found[-1] = Extent(found[-1].first, extent.last, found[-1].stray or extent.first)
            above += own
        else:
            found += _by_lost_dash(lines, extent, margin, asked)
            above = _content(lines, found[-1])
    return [extent._replace(last=_with_trailing_text(lines, extent.last)) for extent in found]


def _by_dashes(lines: list[str], margin: int) -> list[Extent]:
    found: list[Extent] = []
    for number, line in enumerate(lines, 1):
        # What follows a separator may still be the rest of the entry above. Then the two are read, and fail, together.
        if _FILLER.fullmatch(line) or _SEPARATOR.fullmatch(line if found else line.lstrip()):
            continue
        damaged = not line[:margin].strip() and _DAMAGED_DASH.match(line, margin)
        if not found or _at_margin(line, margin) or damaged:
            found.append(Extent(number, number))
        else:
            found[-1] = found[-1]._replace(last=number)
    return found


def _goes_on(above: list[str], below: list[str], margin: int) -> bool:
    """Whether `below` may be a list item or text of the entry `above`, with a first line that lost its indentation."""
    holders = list(_holders(above))
    items = {_indent(line) for line in holders if DASH.match(line) and _indent(line) > margin}
    text = next((line for line in holders if _TEXT_FOLLOWS.search(line)), None)
    if text is holders[0] or (text is None and _VALUE_FOLLOWS.search(holders[0])):
        return True
    second = _indent(below[1]) if below[1:] else None
    if _VALUE_FOLLOWS.search(below[0]) or below[0].strip() == "-":
        return second is not None and second - 4 in items and "insert" not in below[0]
    if second == margin + 2 and not DASH.match(below[1]):
        return False
    if not _PATCH_START.match(below[0]):
        plain_items = items - {min(items)} if items and "insert" in above[0] else items  # not the list of rows
        return bool(text) or (bool(plain_items) and (second in items or not DASH.match("".join(below[1:2]))))
    if text and second is not None and second > _indent(text):
        return True
    # Its keys line up with those of such an item. A patch with a key that is too far in does too, but has no `name`.
    if "insert" in above[0] and not any(re.search(r"\bname:", line) for line in below[:2]):
        return False
    if second is None or DASH.match(below[1]):
        return bool(items) and "name:" in below[0]
    return second - 2 in items


def _holders(entry: list[str]) -> Iterator[str]:
    """Its last line, and then each line that encloses that one."""
    depth = None
    for line in reversed(entry):
        if depth is None or _indent(line) < depth:
            depth = _indent(line)
            yield line
        if depth == 0:
            return


def _by_lost_dash(lines: list[str], extent: Extent, margin: int, is_patch: IsPatch) -> list[Extent]:
    """An entry without its dash runs into the one above. That shows where both are whole patches of their own."""
    pad = " " * margin
    numbers = [
        number
        for number in range(extent.first, extent.last + 1)
        if lines[number - 1][: margin + 2] in (f"{pad}  ", f"{pad}- ")
        and _FIRST_KEY.match(lines[number - 1], margin + 2)
    ]
    if len(numbers) < 2:
        return [extent]
    upper, lower = Extent(extent.first, numbers[1] - 1), Extent(numbers[1], extent.last)
    above, (first, *others) = _content(lines, upper), _content(lines, lower)
    below = [f"{pad}- {first.lstrip()}", *others]
    apart = (
        all(len(part) > 1 or "{" in part[0] for part in (above, below))
        and not _goes_on(above, below, margin)
        and is_patch(above)
        and is_patch(below)
        and not is_patch(_content(lines, extent))
    )
    return [upper, lower] if apart else [extent]


def _at_margin(line: str, margin: int) -> bool:
    return DASH.match(line) is not None and _indent(line) == margin


def _content(lines: list[str], extent: Extent) -> list[str]:
    return [line for line in lines[extent.first - 1 : extent.last] if not _FILLER.fullmatch(line)]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _with_trailing_text(lines: list[str], last: int) -> int:
    """Indented `#` lines and blank lines may be the end of a block of text, so they stay with their entry."""
    while last < len(lines) - 1 and _FILLER.fullmatch(lines[last]) and not lines[last].startswith("#"):
        last += 1
    return last
