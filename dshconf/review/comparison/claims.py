"""Read what the user asked for in text that has no effect: broken entries, skipped patches and misplaced keys."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterator
from dataclasses import replace

from dshconf.base import rules
from dshconf.base.findings import Location, close_matches
from dshconf.base.frozen import frozen
from dshconf.composition.layers import Layer, Source
from dshconf.composition.patches import PATCH_KEYS
from dshconf.composition.trace import Inserted, Patch, Replaced
from dshconf.explain.skips import skipped_events
from dshconf.inspection import Inspection
from dshconf.mount.config_schemas import unknown_keys
from dshconf.plugins.installed_packages import peek_bundle
from dshconf.runtime import roles
from dshconf.runtime.shipped_data import shipped_rows
from dshconf.syntax.document import LineTable, split_lines
from dshconf.syntax.values import Value, as_text, children, leaves, truthy, value_at

_COMMENT = re.compile(r"(?:^|\s)#.*")
_NEW_ENTRY = re.compile(r"[-－—–]")
_NEW_ITEM = re.compile(r"(?:^|[\[,])\s*\{|^\s*[-－—–]")
_SEPARATOR = re.compile(r"[{},，]")
# A key and its value, also with a full-width colon, with no space after the colon, or with no colon.
_PAIR = re.compile(r"""[\s\[\-－—–'"“”]*(\w+)['"“”]?(?:\s*[:：=]\s*|\s+)(.*)""")
_WORDS = {"true": True, "false": False}


@frozen
class Claim:
    """A key and a value that the user wrote for a row."""

    row: str | None  # the id as it is written, or None if none can be made out
    key: str  # the last key of its path
    value: Value
    location: Location
    within: str | None = None  # the id that its entry starts with, if that is another row
    is_unparsed: bool = False
    is_guess: bool = False  # the row or the key is only the likely one


def claims(profile: Inspection) -> list[Claim]:
    """Return the claims of a profile, each aimed at the rows that it may mean."""
    found: list[Claim] = []
    for layer in profile.stack.layers:
        if layer.status == "broken":
            for source in layer.sources:
                found += _in_unparsed_entries(layer, source)
    found += _in_misread_entries(profile)
    found += _in_settings(profile)
    found += _in_skipped_patches(profile)
    found += _in_skipped_bundles(profile)
    found += _in_ignored_keys(profile)
    found += _in_misspelt_config_keys(profile)
    found += _for_preset_twins(profile)
    ids = {row.id for row in profile.rows if row.id}
    return [aimed for claim in found for aimed in _aimed(claim, ids, profile)]


def _aimed(claim: Claim, ids: set[str], profile: Inspection) -> list[Claim]:
    """Put the likely rows in the place of an id that no row has."""
    if claim.row is None or claim.row in ids or claim.within == "insert":
        return [claim]
    likely = _likely_rows(claim.row, claim.key, profile)
    return [claim, *(replace(claim, row=row_id, is_guess=True) for row_id in likely)]


def _likely_rows(written: str, key: str, profile: Inspection) -> list[str]:
    rows = {row.id: mounted for row, mounted in profile.mount.rows.items() if row.id}
    # An id of another profile or of another version is no typo. Its plugin may have a row here.
    plugins = {known[written].plugin for known in shipped_rows().values() if written in known}
    is_shipped_id = bool(plugins)
    plugins |= {roles.RENAMED_PLUGINS.get(name, name) for name in plugins} | {written, roles.PREFIX + written}
    by_plugin = [row_id for row_id, mounted in rows.items() if mounted.row.name in plugins]
    if by_plugin or is_shipped_id:
        return by_plugin
    with_that_switch = [row_id for row_id, mounted in rows.items() if key in mounted.package.plugin.switches()]
    return list(dict.fromkeys([*close_matches(written, rows), *difflib.get_close_matches(written, with_that_switch)]))


def _in_unparsed_entries(layer: Layer, source: Source) -> Iterator[Claim]:
    document = source.document
    read = set(_lines_of(document.value, document.lines, set()))
    entries: list[list[tuple[Location, str]]] = [[]]
    for number, line in enumerate(split_lines(document.text.replace("\0", "")), 1):
        if number in read or _NEW_ENTRY.match(line):
            entries.append([])
        if number not in read:
            entries[-1].append((Location(layer.name, source.file, number), line))
    for entry in entries:
        yield from _in_lines(entry)


def _in_misread_entries(profile: Inspection) -> Iterator[Claim]:
    """Read the entries that are valid YAML only because a line without its colon has become part of a text."""
    patches = [event.patch for event in skipped_events(profile.composition)]
    misread = [patch for patch in patches if re.search(r"\s", as_text(patch.data.get("id")))]
    for row, mounted in profile.mount.rows.items():
        events = [each for each in profile.composition.replacements.get(id(row.data), ()) if each.key == "config"]
        is_invalid = mounted.stopped_by is rules.INVALID_CONFIG
        if events and (is_invalid or isinstance(row.data.get("config"), str)):
            misread.append(events[-1].patch)
    for patch in misread:
        if patch.layer.is_users and patch.location.line:
            lines = split_lines(patch.layer.sources[0].document.text)
            first = last = patch.location.line
            while last < len(lines) and not _NEW_ENTRY.match(lines[last]):
                last += 1
            yield from _in_lines([(patch.location.at(n), lines[n - 1]) for n in range(first, last + 1)])


def _lines_of(value: Value, lines: LineTable, seen: set[int]) -> Iterator[int]:
    """The table also has the lines of entries that parse, but are no patches and were put aside."""
    if id(value) not in seen:
        seen.add(id(value))
        yield from lines.get(id(value), {}).values()
        for _, item in children(value):
            yield from _lines_of(item, lines, seen)


def _in_lines(lines: list[tuple[Location, str]]) -> Iterator[Claim]:
    """Read one entry without regard to indentation. A key belongs to the id of its list item, or to the last above."""
    items: list[list[tuple[Location, str, Value]]] = [[]]
    for place, line in lines:
        for number, item in enumerate(_NEW_ITEM.split(_COMMENT.sub("", line))):
            if number:
                items.append([])
            for found in filter(None, map(_PAIR.match, _SEPARATOR.split(item))):
                text = found[2].strip().strip("'\"“”]")
                items[-1].append((place, found[1], _WORDS.get(text.lower(), text)))
    row: str | None = None
    holder: str | None = None
    for pairs in items:
        row = next((as_text(value) for _, key, value in pairs if key == "id"), row)
        holder = holder or ("insert" if any(key == "insert" for _, key, _ in pairs) else row)
        for place, key, value in pairs:
            if key == "id":
                row = as_text(value)
            yield Claim(row, key, value, place, within=None if row == holder else holder, is_unparsed=True)


def _in_skipped_bundles(profile: Inspection) -> Iterator[Claim]:
    """Read the bundles that dsh skips. Of one that adds rows, only the tools that it switches off count."""
    with_tools = {row.id for row, mounted in profile.mount.rows.items() if mounted.tools}
    for layer in profile.stack.layers:
        if layer.status != "skipped" or layer.problems[0].rule is rules.UNSUPPORTED_PLATFORM:
            continue
        for source in peek_bundle(profile.stack, layer.name).sources:
            document = source.document
            only_restricts = not any(truthy(patch.get("insert")) for patch in document.value)
            for (number, *path), value in leaves(document.value) if document.value else ():
                row = as_text(document.value[number].get("id"))
                if len(path) in (1, 2) and (only_restricts or (path == ["disabled"] and row in with_tools)):
                    place = Location(layer.name, source.file, document.line_of(number, *path))
                    yield Claim(row, str(path[-1]), value, place)


def _in_settings(profile: Inspection) -> Iterator[Claim]:
    """Read a settings.yaml that does not parse, and the sections that dsh passes over."""
    saved = profile.saved_settings
    if saved is None:
        return
    file = str(saved.file.path)
    if saved.file.document is None:
        text = profile.stack.texts.seen.get(file, "").replace("\0", "")
        for number, line in enumerate(split_lines(text), 1):
            yield from _in_lines([(Location(None, file, number), line)])
    for section in saved.sections:
        if section.refusal and section.name in roles.SAVED_SECTIONS:
            for path, value in leaves(section.values):
                if path:
                    yield Claim(None, str(path[-1]), value, saved.file.location(section.name, *path), is_guess=True)


def _in_patch(profile: Inspection, patch: Patch, key: str) -> Iterator[Claim]:
    row = as_text(patch.data["id"]) if truthy(patch.data.get("id")) else None
    for path, value in leaves(patch.data[key], (key,)):
        place = profile.composition.origins.of_path(patch.data, *path)
        # The keys of a list's items are those of other rows, or of models.
        if not any(isinstance(step, int) for step in path):
            yield Claim(row, str(path[-1]), value, place)


def _in_skipped_patches(profile: Inspection) -> Iterator[Claim]:
    for event in skipped_events(profile.composition):
        if event.patch.layer.is_users:
            for key in event.patch.data:
                if key not in ("id", "name", "insert"):
                    yield from _in_patch(profile, event.patch, key)


def _in_ignored_keys(profile: Inspection) -> Iterator[Claim]:
    """Read the keys that stand beside `config` and not in it, and other spellings of `disabled`."""
    events = profile.composition.events
    patches = dict.fromkeys(event.patch for event in events if isinstance(event, Replaced | Inserted))
    for patch in patches:
        if not patch.layer.is_users:
            continue
        for key in patch.data:
            if key not in PATCH_KEYS or (key == "disabled" and truthy(patch.data.get("insert"))):
                yield from _in_patch(profile, patch, key)


def _in_misspelt_config_keys(profile: Inspection) -> Iterator[Claim]:
    users = {layer.name for layer in profile.stack.layers if layer.is_users}
    for row, mounted in profile.mount.rows.items():
        if row.origin_of("config").layer not in users or row.children:
            continue
        within = row.parent.id if row.parent and row.preset else None
        for path, meant in unknown_keys(mounted.package.plugin.schema, mounted.config):
            value, place = value_at(mounted.config, *path), row.origin_of("config", *path)
            siblings = value_at(mounted.config, *path[:-1])
            for key in meant or [str(path[-1])]:
                if value_at(siblings, key) is value or key not in siblings:
                    yield Claim(row.id, key, value, place, within, is_guess=True)


def _for_preset_twins(profile: Inspection) -> Iterator[Claim]:
    """Read the patches that hit a host row which is off anyway, and miss its namesakes in the presets."""
    if profile.stack.runtime.behaviour.presets == "folders":
        return
    for row in profile.mount.preset_twins:
        last = {event.key: event for event in profile.composition.replacements.get(id(row.data), ())}
        for key, event in last.items():
            if event.patch.layer.is_users:
                yield from _in_patch(profile, event.patch, key)


def identity(claim: Claim) -> tuple[str | None, str, str]:
    """Return what makes two claims the same, wherever their lines have moved."""
    return claim.row, claim.key, json.dumps(claim.value, default=str)
