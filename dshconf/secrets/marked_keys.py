"""Find the values that the user gave to keys which a plugin's schema marks as secret, as with `.role("secret")`.

The source is searched as text, and only that of plugins which the user has configured, so `compose` parses no plugin.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from dshconf.base.patterns import lazy_pattern
from dshconf.composition.layers import SCOPE, Layer
from dshconf.composition.patches import as_path, is_path
from dshconf.composition.rows import children_path
from dshconf.runtime.files import read_bytes
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import Mapping, Value, leaves, value_at

KnownMarks = dict[tuple[Path, str], set[str]]  # by a profile's folder and a plugin's name

_MARK = lazy_pattern(r"""\.role\(\s*["'`](?:secret|password)["'`]""")
_STRING = r""""(?:"\\|[^"\n])*"|'(?:'\\|[^'\n])*'|`[^`]*`"""
# These two are for text that has been reversed.
_TOKEN = lazy_pattern(rf"{_STRING}|[(){{}}:=;]")
_NAME = lazy_pattern(r"""\s*(?:\)\(\s*=\s*)?["']?([\w$-]+)""")
_IMPORT = lazy_pattern(r"""["'](\.{1,2}/[^"'\n]{1,200}\.[cm]?[jt]s)["']""")
_SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".mts")
_LONGEST_SCHEMA, _MOST_FILES = 2000, 3000


def marked_values(layers: Sequence[Layer], profile: Path, known: KnownMarks) -> Iterator[tuple[str, Value]]:
    """Yield each such value with the last of its keys. `known` keeps the marked keys of each plugin that was read."""
    plugins: dict[str, str] = {}  # by the id of a row
    for layer in layers:
        for row in _rows(layer.patches):
            row_id = str(row.get("id"))
            if isinstance(row.get("name"), str):
                plugins[row_id] = row["name"]
            name = plugins.get(row_id, SCOPE)
            if name.startswith(SCOPE) or not layer.is_users or "config" not in row:
                continue
            if (profile, name) not in known:
                known[profile, name] = {key for source in _sources(name, profile) for key in keys_marked_in(source)}
            marked = known[profile, name]
            for path, value in leaves(row["config"]) if marked else ():
                keys = [key for key in path if isinstance(key, str)]
                if marked.intersection(keys):
                    yield keys[-1], value


def keys_marked_in(source: bytes) -> set[str]:
    if b".role(" not in source:
        return set()
    text, keys = source.decode(errors="replace"), set()
    for mark in _MARK.finditer(text):
        key, is_variable = _owner(text[max(0, mark.start() - _LONGEST_SCHEMA) : mark.start()])
        keys.add(key)
        if is_variable:  # as in `const hidden = z.string().role("secret")`, and then `pushUrl: hidden`
            keys.update(_keys_given(key, text))
    return keys - {""}


def _owner(before: str) -> tuple[str, bool]:
    """Return the key or the variable whose value is still being written at the end of a text, and which it is."""
    backwards, depth = before[::-1], 0
    for token in _TOKEN.finditer(backwards):
        if token[0] in (")", "}"):
            depth += 1
        elif token[0] in ("(", "{"):
            depth = max(0, depth - 1)
        elif depth == 0 and token[0] in (":", "=", ";"):
            name = _NAME.match(backwards, token.end())
            if name and token[0] != ";":
                return name[1][::-1], token[0] == "="
            break
    return "", False


def _keys_given(variable: str, text: str) -> Iterator[str]:
    for lead in (f":{variable}", f": {variable}"):
        at = text.find(lead)
        while at >= 0:
            after = text[at + len(lead) : at + len(lead) + 1]
            name = _NAME.match(text[max(0, at - 100) : at][::-1])
            if name and not (after.isalnum() or after in "_$"):
                yield name[1][::-1]
            at = text.find(lead, at + 1)


def _rows(entries: Iterable[Value]) -> Iterator[Mapping]:
    """Yield the patches and the rows of a list, and the rows inside those."""
    for entry in entries:
        if not isinstance(entry, dict):
            continue
        yield entry
        inner = entry.get("insert") or value_at(entry, *children_path(entry) or ("config",))
        if isinstance(inner, list):
            yield from _rows(inner)


def _sources(name: str, profile: Path) -> Iterator[bytes]:
    if is_path(name):
        return _local_sources(profile / as_path(name))
    return _package_sources(profile.joinpath("node_modules", *name.split("/")[: 2 if name.startswith("@") else 1]))


def _package_sources(package: Path) -> Iterator[bytes]:
    count = 0
    with contextlib.suppress(ValueError):  # a name may hold a NUL
        for folder, folders, names in os.walk(package):
            folders[:] = [name for name in folders if name != "node_modules" and not name.startswith(".")]
            count += len(names)
            yield from (_read(Path(folder, name)) for name in names if name.endswith(_SCRIPTS))
            if count > _MOST_FILES:
                return


def _local_sources(entry: Path) -> Iterator[bytes]:
    pending, seen = [entry], {entry}
    while pending and len(seen) <= _MOST_FILES:
        file = pending.pop()
        source = _read(file)
        yield source
        if b"./" in source:
            names = _IMPORT.findall(source.decode(errors="replace"))
            imported = {Path(os.path.normpath(file.parent / name)) for name in names}
            pending += imported - seen
            seen |= imported


def _read(file: Path) -> bytes:
    try:
        return read_bytes(file)
    except UnreadableError:
        return b""
