"""Find damage in the data that dsh stores in a home: JSON stores, the folder of its own links, and session logs."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from dshconf.base.messages import Message, msg
from dshconf.composition.layers import SCOPE
from dshconf.home.damage import Damage
from dshconf.home.stack import Selection
from dshconf.runtime.archives.paths import PackedPath
from dshconf.runtime.files import Texts, packages_in, read_text
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import value_at

STORES_FOLDER, SESSIONS_FOLDER = "storages", "sessions"
SESSIONS_DATABASE = ".segments/sessions.sqlite"  # below the folder of sessions, in versions after 0.2.2
_ZSTANDARD = b"\x28\xb5\x2f\xfd"


def store_damage(file: Path, *, check_header: bool) -> Damage | None:
    """Judge the file of one store. Its text is the user's data, so none of it is quoted."""

    def damage(line: int, cause: Message, stand_in: bytes) -> Damage:
        hint = msg("restore it from a backup, or move it away to start with an empty store")
        return Damage("damaged-store", file, line, cause, hint, stand_in)

    try:
        value = json.loads(read_text(file))
    except json.JSONDecodeError as error:
        if not error.doc[error.pos :].strip() or error.msg.startswith("Unterminated"):
            return damage(error.lineno, msg("the store {file} is cut short", file=file.name), b"{")
        return damage(error.lineno, msg("the store {file} is not valid JSON", file=file.name), b"{")
    except (UnreadableError, ValueError, RecursionError):
        return None
    has_header = value_at(value, "unit", "name") == file.stem and isinstance(value_at(value, "unit", "version"), int)
    if check_header and not (has_header and isinstance(value.get("tables"), dict)):
        return damage(1, msg("the store {file} lacks the header or the tables that dsh writes", file=file.name), b"{}")
    return None


def blocked_links(selection: Selection) -> Iterator[Damage]:
    """Yield the real files and folders at which 0.1.x keeps a link, or a stand-in, for one of its own packages."""
    runtime, modules = selection.runtime, selection.home / "profiles" / "node_modules"
    if not runtime.behaviour.links_own_packages:
        return
    for name in packages_in(modules):
        place = modules / name
        if selection.pending.is_moved(place):
            continue
        if os.path.exists(place / "entry-0.js") or place.resolve() != place.parent.resolve() / place.name:
            continue
        own = next(runtime.lookup(name), None)
        marker = value_at(Texts().optional_manifest(place / "package.json"), "dsh", "moduleFallback")
        if own and (name.startswith(SCOPE) or isinstance(own, PackedPath)) and not isinstance(marker, dict):
            path = f"profiles/node_modules/{name}"
            cause = msg("{path} is not the link that dsh {version} keeps there", path=path, version=runtime.version)
            hint = msg("move it away; dsh makes the link again, and plugins belong in a profile's own node_modules")
            yield Damage("blocked-link", place, 1, cause, hint, None)


def corrupt_session_logs(folder: Path) -> list[Damage]:
    """List the compressed logs that do not even start as such. Damage further in is not looked for."""
    found = []
    for file in sorted(folder.glob("*/*/session*.jsonl.zstd")):
        with contextlib.suppress(OSError), file.open("rb") as log:
            if not _ZSTANDARD.startswith(log.read(len(_ZSTANDARD))):
                cause = msg("the log of the session {session} is corrupt", session=file.parent.name)
                hint = msg("move {folder} away", folder=file.parent)
                found.append(Damage("corrupt-session", file, 1, cause, hint, b"corrupt"))
    return found
