"""Checkpoints of format 1, which recorded no link and no folder, and also held files that a comment named."""

from __future__ import annotations

import base64
import os
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from dshconf.composition.patches import as_path
from dshconf.fs.blobs import digest_of
from dshconf.fs.folders import is_link, plain
from dshconf.home.stack import Selection
from dshconf.rescue.checkpoints.plugin_files import local_rows, quoted_files
from dshconf.rescue.checkpoints.state import (
    HeldFile,
    HeldLink,
    PackageVersion,
    PathNames,
    State,
    fixed_files,
    inspect_at,
    is_in_home,
    preset_folders,
)
from dshconf.runtime.roles import INCLUDE_PLUGINS
from dshconf.syntax import libyaml
from dshconf.syntax.document import decode
from dshconf.syntax.values import as_text, expansion_fault, leaves, value_at

_ENDINGS = ("", ".js", ".cjs", ".mjs", ".ts", ".json", "/index.js", "/index.ts")


def read_state(record: Any) -> State:
    state = State(record["runtime"], format=1, omitted=set(record["omitted"]))
    for name, file in record["files"].items():
        data = base64.b64decode(file["data"])
        state.files[name] = HeldFile(digest_of(data), file["mode"])
        state.contents[digest_of(data)] = data
    state.packages = {name: PackageVersion(**package) for name, package in record["packages"].items()}
    return state


def sure_part(old: State, taken: str, selection: Selection) -> State:
    """Return what can be relied on: the files that were surely loaded, behind the links that were surely there."""
    names, moment = PathNames(selection.home), datetime.fromisoformat(taken).timestamp()
    fixed = [names.of(file) for file in fixed_files(selection)]
    state = replace(old, files={}, links={}, absent=set(), omitted=set())
    entries = _entries(old, selection)
    for name in (*fixed, *old.files, *old.omitted, *map(names.of, entries)):
        _add_older_links(state, name, moment, names)
    own = {*fixed, *_loaded(old, entries, names)}
    for name, file in old.files.items():
        if name in own or any((selection.home / name).is_relative_to(top) for top in preset_folders(selection)):
            state.files[state.real_name(name)] = file
    state.omitted = {state.real_name(name) for name in old.omitted}
    state.absent = {state.real_name(name) for name in fixed if name not in old.files and name not in old.omitted}
    return state


def _add_older_links(state: State, name: str, moment: float, names: PathNames) -> None:
    """Add the links on the way to a name that have not been touched since the checkpoint."""
    while True:
        path = Path(state.real_name(name))
        link = next((each for each in (*reversed(path.parents), path) if is_link(names.real_home / each)), None)
        if link is None or link.as_posix() in state.links:
            return
        place = names.real_home / link
        if os.lstat(place).st_ctime >= moment:
            return
        target = plain(os.readlink(place))
        state.links[link.as_posix()] = HeldLink(target, names.of(Path(os.path.normpath(place.parent / target))))


def _entries(old: State, selection: Selection) -> list[Path]:
    """List the paths that the stored rows name, as they spell them."""
    then, found = inspect_at(selection, old), []
    for row in local_rows(then):
        written = as_text(value_at(row.data, "config", "path")) if row.name in INCLUDE_PLUGINS else row.name or ""
        if "\0" not in written:
            found.append(Path(os.path.normpath(then.stack.profile.directory / as_path(written))))
    return found


def _loaded(old: State, entries: list[Path], names: PathNames) -> list[str]:
    """List the stored files that these entries load, going by their stored text."""
    found = [name for entry in entries for name in (names.of(entry), names.of_real(entry)) if name in old.files]
    for name in found:  # the list grows meanwhile
        for specifier in _specifiers(name, decode(old.contents[old.files[name].digest])):
            path = names.of(Path(os.path.normpath(names.real_home / posixpath.dirname(name) / specifier)))
            loaded = next((path + ending for ending in _ENDINGS if path + ending in old.files), None)
            if loaded and loaded not in found:
                found.append(loaded)
    return found


def _specifiers(name: str, text: str) -> Iterator[str]:
    from dshconf.plugins.reach.javascript import imports_in

    if name.endswith((".yml", ".yaml", ".json")):
        document = libyaml.read(text)
        if not (document.aliased and expansion_fault(document.value)):
            for path, value in leaves(document.value):
                if path[-1:] in (("name",), ("path",)) and isinstance(value, str):
                    yield value
        return
    imports = imports_in(text)
    for specifier in (*imports["always"], *imports["recovered"], *imports["late"]):
        if specifier.startswith((".", "/")):
            yield specifier
    if is_in_home(name):
        for helper in quoted_files(text):
            if not posixpath.normpath(posixpath.join(posixpath.dirname(name), helper)).startswith(("../", "/")):
                yield helper
