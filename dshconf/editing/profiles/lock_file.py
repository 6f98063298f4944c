"""Keep pnpm's lock file in step with a dependency that changes its section, since a frozen install needs that."""

from __future__ import annotations

import re
from collections.abc import Iterable

from dshconf.editing.plan import to_bytes, to_text
from dshconf.editing.writes import Write, planned_bytes
from dshconf.home.profiles import DEPENDENCY_SECTIONS, LOCK_FILE
from dshconf.home.stack import Stack
from dshconf.syntax.values import ABSENT, Mapping, value_at

# The layout of pnpm 9 and later: the profile's own importer, its sections, and their packages.
_IMPORTER = re.compile(r"(?m)(^  \.:\r?\n)((?:    .*\n)+)")
_SECTION = re.compile(r"(?m)^    (\w+):\r?\n((?:      .*\n)+)")
_PACKAGE = re.compile(r"(?m)^      '?([^\s']+?)'?:\r?\n(?:        .*\n)+")


def lock_writes(stack: Stack, names: Iterable[str], before: Mapping, after: Mapping) -> tuple[Write, ...]:
    """Plan the moves that packages make between two manifests. A lock file of another layout is left alone."""
    moves = []
    for package in names:
        source, target = _section_of(before, package), _section_of(after, package)
        if source and target and source != target:
            moves.append((package, source, target))
    file = stack.profile.directory / LOCK_FILE
    if not moves or (found := planned_bytes(file, stack.selection.pending)) is None:
        return ()

    def moved(importer: re.Match[str]) -> str:
        sections = importer[2]
        for move in moves:
            sections = _moved(sections, *move)
        return importer[1] + sections

    text = _IMPORTER.sub(moved, to_text(found))
    if text == to_text(found):
        return ()
    return (Write(file, found, to_bytes(text), is_data=True),)


def _section_of(manifest: Mapping, name: str) -> str | None:
    return next((section for section in DEPENDENCY_SECTIONS if value_at(manifest, section, name) is not ABSENT), None)


def _moved(importer: str, name: str, source: str, target: str) -> str:
    newline = "\r\n" if "\r" in importer else "\n"
    sections = {}
    for section, lines in _SECTION.findall(importer):
        sections[section] = {package[1]: package[0] for package in _PACKAGE.finditer(lines)}
    if name not in sections.get(source, ()) or _written(sections, newline) != importer:
        return importer
    packages = sections.get(target, {}) | {name: sections[source].pop(name)}
    sections[target] = dict(sorted(packages.items()))
    required_first = sorted(sections, key=lambda section: section != DEPENDENCY_SECTIONS[0])
    return _written({section: sections[section] for section in required_first}, newline)


def _written(sections: dict[str, dict[str, str]], newline: str) -> str:
    return "".join(f"    {key}:{newline}{''.join(packages.values())}" for key, packages in sections.items() if packages)
