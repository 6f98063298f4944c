"""A matcher for the `files` of a package.json, which tells what `npm pack` takes. It follows npm 11."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import PurePosixPath

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_BEYOND_US = re.compile(r"[?*+@!]\(|\{[^{}]*\.\.|\[\[:|\\")  # extglobs, ranges, named classes and escapes
_MOST_EXPANSIONS = 1000
Rule = tuple[bool, str]  # whether it takes or leaves what its glob matches


def is_packed(file: PurePosixPath, patterns: Sequence[str]) -> bool | None:
    """Tell whether npm packs the file. Return None if a pattern has a form that we do not follow."""
    rules: list[Rule] = []
    exact: list[Rule] = []
    for written in patterns:
        pattern = written[1:] if written.startswith("./") else written
        pattern += "*" if pattern.endswith("/*") else ""
        glob = pattern.lstrip("!")
        takes, target = (len(pattern) - len(glob)) % 2 == 0, PurePosixPath(glob.lstrip("/"))
        globs = list(islice(_expanded(glob), _MOST_EXPANSIONS)) if glob.count("{") < 100 else []
        if _BEYOND_US.search(glob) or len(globs) in (0, _MOST_EXPANSIONS):
            return None
        if target == file:
            exact.insert(0, (takes, glob))  # a file's own name outranks every glob, and the first mention the others
        elif target in file.parents:
            rules += [(takes, glob), (takes, f"{glob}/**")]
        else:
            rules += [(takes, each) for each in globs]

    def passes(names: Sequence[str], *, is_folder: bool) -> bool:
        verdicts = (takes for takes, glob in reversed(rules + exact) if _hits(glob, names, is_folder, takes))
        return next(verdicts, False)

    # npm enters only the folders that pass, so `*.yml` finds nothing below the top by itself.
    names = [part.lower() for part in file.parts]
    return all(passes(names[:end], is_folder=end < len(names)) for end in range(1, len(names) + 1))


def _expanded(glob: str) -> Iterator[str]:
    if found := _BRACES.search(glob):
        for choice in found[1].split(","):
            yield from _expanded(glob[: found.start()] + choice + glob[found.end() :])
    else:
        yield glob


def _hits(glob: str, names: Sequence[str], is_folder: bool, takes: bool) -> bool:
    """A glob without a slash goes by the last name. A folder is taken for the sake of what may lie in it."""
    parts = re.split("/+", glob.lower().replace("[^", "[!"))
    if parts[-1] == "":
        if not is_folder:
            return False
        parts.pop()
    if len(parts) == 1:
        return fnmatchcase(names[-1], parts[0])
    parts = parts[1:] if parts[:1] == [""] else parts
    places = _past_stars(parts, {0})  # the parts that may match the next name
    for name in names:
        stay = {n for n in places if parts[n : n + 1] == ["**"]}
        matched = {n + 1 for n in places if n < len(parts) and fnmatchcase(name, parts[n])}
        places = _past_stars(parts, stay | matched)
    if len(parts) in places:
        return True
    return is_folder and (bool(places) if takes else parts[-1:] == ["**"] and len(parts) - 1 in places)


def _past_stars(parts: Sequence[str], places: set[int]) -> set[int]:
    """`**` may match no name at all, unless it comes last."""
    for number, part in enumerate(parts[:-1]):
        if part == "**" and number in places:
            places.add(number + 1)
    return places
