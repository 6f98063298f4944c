"""Say what a file that does not parse was meant to hold, where a slip has only one reading. No value is dropped."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import takewhile

from dshconf.base.messages import msg
from dshconf.syntax.repairs import Mend, is_json

_FENCE = re.compile(r"(?m)(?:^|(?<=^\ufeff))```\w*[ \t]*(?:\r?\n|\Z)")
_TIGHT_KEY = re.compile(r"^( *(?:- )?(?:id|name|disabled)):(?=[^\s:])")
_WINDOWS_PATH = re.compile(r'"([A-Za-z]:(?:\\[^\\"\']+)+)"')
_KEY = re.compile(r"( *)[\w-]+:(?:\s|$)")
_MOST_BRACKETS = 4


def likely_yaml(text: str, number: int, is_sound: Callable[[str], bool]) -> Mend | None:
    """Mend the slip at a line. `is_sound` tells whether a text parses, with each key in a place that it may have."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    if not 0 < number <= len(lines):
        return None
    line = lines[number - 1]

    def with_line(new: str) -> str:
        return "".join([*lines[: number - 1], new, *lines[number:]])

    def fits(new: str) -> bool:
        """Later entries may have slips of their own."""
        rest = takewhile(lambda later: not later.startswith("- "), lines[number:])
        return is_sound("".join([*lines[: number - 1], new, *rest]))

    if _FENCE.match(line):
        return Mend(_FENCE.sub("", text), msg("delete the Markdown code fences"))
    if _TIGHT_KEY.match(line):
        return Mend(with_line(_TIGHT_KEY.sub(r"\1: ", line)), msg("add the space after the colon"))
    for mend in _readings(line, lines[number - 2] if number > 1 else ""):
        if fits(mend.text):
            return mend._replace(text=with_line(mend.text))
    if key := _KEY.match(line):
        moved = (" " * column + line.lstrip(" ") for column in range(len(key[1]) + 5))
        sound = [each for each in moved if fits(each)]
        if len(sound) == 1:
            return Mend(with_line(sound[0]), msg("line the key up with the others of its entry"))
    return None


def _readings(line: str, above: str) -> Iterator[Mend]:
    """Yield what may stand in the place of one line."""
    if line.rstrip() == "---":
        yield Mend("", msg("delete the `---`, so that the entries form one list"))
    if _KEY.match(line) and line.rstrip() == above.rstrip():
        yield Mend("", msg("delete the repeated line"))
    if _WINDOWS_PATH.search(line):
        yield Mend(_WINDOWS_PATH.sub(r"'\1'", line), msg("put the Windows path in single quotes"))


def likely_manifest(text: str, number: int) -> Mend | None:
    """Add the comma that a line lacks, or the last braces. A text that ends inside a list may have lost a bundle."""
    lines = text.split("\n")
    if 0 < number <= len(lines):
        lines[number - 1] = re.sub(r'(["\]}])(\s*)$', r"\1,\2", lines[number - 1])
    if is_json(with_comma := "\n".join(lines)):
        return Mend(with_comma, msg("add the missing comma"))
    body = text.rstrip()
    if re.search(r'"bundles"\s*:\s*\[[^\]]*\][\s}]*\Z', body):
        for count in range(1, _MOST_BRACKETS + 1):
            if is_json(closed := body + "}" * count + text[len(body) :]):
                return Mend(closed, msg("close the braces at the end"))
    return None
