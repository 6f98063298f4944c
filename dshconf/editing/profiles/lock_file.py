"""Keep pnpm's lock file in step with an edit of a dependency, since a frozen install needs that."""

from __future__ import annotations

import re
from collections.abc import Iterable

from dshconf.editing.plan import to_bytes, to_text
from dshconf.editing.writes import Write, planned_bytes
from dshconf.home.profiles import DEPENDENCY_SECTIONS, LOCK_FILE
from dshconf.home.stack import Stack
from dshconf.syntax.values import ABSENT, Mapping, value_at

# The layout of pnpm 9 and later: the profile's own importer, its sections, and their packages.
_IMPORTER = re.compile(r"(?m)^  \.:(?: \{\})?(\r?\n)((?:    .*\n)*)")
_SECTION = re.compile(r"(?m)^    (\w+):\r?\n((?:      .*\n)+)")
_PACKAGE = re.compile(r"(?m)^      '?([^\s']+?)'?:\r?\n(?:        .*\n)+")


def lock_writes(stack: Stack, names: Iterable[str], before: Mapping, after: Mapping) -> tuple[Write, ...]:
    """Plan what becomes of packages between two manifests: each changes its section, or as a link comes or goes.

    A lock file of another layout is left alone.
    """
    changed = [name for name in names if _section_of(before, name) != _section_of(after, name)]
    file = stack.profile.directory / LOCK_FILE
    if not changed or (found := planned_bytes(file, stack.selection.pending)) is None:
        return ()
    text = to_text(found)
    importers = list(_IMPORTER.finditer(text))
    if not importers:
        return ()
    importer = importers[-1]  # a document before it locks pnpm's own packages
    newline, sections = importer[1], {}
    for section, lines in _SECTION.findall(importer[2]):
        sections[section] = {package[1]: package[0] for package in _PACKAGE.finditer(lines)}
    if _written(sections, newline) != importer[0]:
        return ()
    for name in changed:
        _change(sections, name, before, after, newline)
    required_first = sorted(sections, key=lambda section: section != DEPENDENCY_SECTIONS[0])
    written = _written({section: sections[section] for section in required_first}, newline)
    if written == importer[0]:
        return ()
    return (Write(file, found, to_bytes(text[: importer.start()] + written + text[importer.end() :]), is_data=True),)


def _change(sections: dict[str, dict[str, str]], name: str, before: Mapping, after: Mapping, newline: str) -> None:
    source, target = _section_of(before, name), _section_of(after, name)
    spec = value_at(after, target, name) if target else value_at(before, source or "", name)
    if not ((source and target) or str(spec).startswith("link:")):  # any other package has further entries
        return
    if source:
        entry = sections.get(source, {}).pop(name, None)
    else:
        entry = f"      {name}:{newline}        specifier: {spec}{newline}        version: {spec}{newline}"
    if target and entry:
        sections[target] = dict(sorted((sections.get(target, {}) | {name: entry}).items()))


def _section_of(manifest: Mapping, name: str) -> str | None:
    return next((section for section in DEPENDENCY_SECTIONS if value_at(manifest, section, name) is not ABSENT), None)


def _written(sections: dict[str, dict[str, str]], newline: str) -> str:
    lines = "".join(
        f"    {key}:{newline}{''.join(packages.values())}" for key, packages in sections.items() if packages
    )
    return f"  .:{newline}{lines}" if lines else f"  .: {{}}{newline}"
