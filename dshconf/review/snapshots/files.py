"""Snapshot files: their frame of a version and a checksum, and reading and writing them."""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, Location
from dshconf.base.messages import Message, msg
from dshconf.base.patterns import lazy_pattern
from dshconf.base.remedies import EVERY_PROFILE, Command
from dshconf.fs.atomic import write_file
from dshconf.fs.folders import resolved
from dshconf.runtime.behaviours import COMING_PROFILES, NEWEST
from dshconf.runtime.files import exists, is_file, read_bytes
from dshconf.syntax import libyaml
from dshconf.syntax.document import UnreadableError, decode, looks_like_utf16, zero_bytes_error
from dshconf.syntax.values import Mapping, expansion_fault
from dshconf.syntax.writer import to_yaml

FORMAT = 3
VERSION_KEY, CHECKSUM_KEY = "dshconf-snapshot", "checksum"
_HEADER = "# Written by `dshconf snapshot`. Do not edit it: change the configuration, and take it again.\n"
_VERSION_LINE = lazy_pattern(rf"""^[^\w\n#]{{0,20}}{VERSION_KEY}["']?: *(\d{{1,9}})\b""", re.MULTILINE)
_SNAPSHOT = Command("snapshot", profile=EVERY_PROFILE)
_AGAIN = msg("restore it from version control, or take it again with `{command}`", command=_SNAPSHOT)


def names_a_snapshot(word: str, cwd: Path, home: Path) -> bool:
    """Return whether an argument names a snapshot. A profile wins over a file of its name, which `./` then reaches."""
    if "/" in word or "\\" in word:
        return True
    is_stock = word in (*NEWEST.templates, *COMING_PROFILES)
    if "\0" in word or is_stock or exists(home / "profiles" / word / "package.json"):
        return False
    return is_file(cwd / word) or word.endswith(".snapshot")


def snapshot_text(record: Mapping) -> str:
    framed = {VERSION_KEY: FORMAT, **record}
    return _HEADER + to_yaml(framed | {CHECKSUM_KEY: _checksum(framed)})


def _checksum(framed: Mapping) -> str:
    """Of the values, so that other line endings or another indentation do no harm."""
    return hashlib.sha256(json.dumps(framed).encode()).hexdigest()[:16]


def damaged(file: str, cause: Message, line: int | None = None, hint: Message = _AGAIN) -> DshconfError:
    message, place = msg("this snapshot is damaged: {cause}", cause=cause), Location(None, file, line)
    return DshconfError(Finding("damaged-snapshot", "error", message, hint, place, cause=cause))


def read_snapshot(file: Path) -> Mapping:
    try:
        text = decode(read_bytes(file))
    except UnreadableError as error:
        message = msg("the snapshot cannot be read: {cause}", cause=error.cause)
        raise refusal("unreadable-snapshot", message, error.hint, Location(None, str(file))) from None
    return parse_snapshot(text, str(file))


def parse_snapshot(text: str, file: str) -> Mapping:
    if zeroed := zero_bytes_error(text):
        raise damaged(file, zeroed.cause, 1, zeroed.hint)
    if looks_like_utf16(text):
        hint = msg("write it with -o; PowerShell's `>` changes the encoding")
        raise damaged(file, msg("it is saved as UTF-16"), 1, hint)
    # The version comes first, since a later format need not even parse.
    if not (version := _VERSION_LINE.search(text)):
        hint = msg("give a profile's name, or a file that `dshconf snapshot` wrote")
        raise refusal("not-a-snapshot", msg("this file is not a snapshot"), hint, Location(None, file, 1))
    if int(version[1]) > FORMAT:
        message = msg(
            "this snapshot has the newer format {format}, and this dshconf reads up to format {newest}",
            format=version[1],
            newest=FORMAT,
        )
        place = Location(None, file, text.count("\n", 0, version.end()) + 1)
        raise refusal("newer-snapshot", message, msg("upgrade dshconf"), place)
    if conflict := re.search(r"^<{7} ", text, re.MULTILINE):
        hint = msg("merge the configuration, then take the snapshot again")
        raise damaged(file, msg("it holds a merge conflict"), text.count("\n", 0, conflict.start()) + 1, hint)
    try:
        document = libyaml.read(text)
    except UnreadableError as error:
        raise damaged(file, error.cause, error.line) from None
    framed = document.value
    if not isinstance(framed, dict) or CHECKSUM_KEY not in framed:
        raise damaged(file, msg("its end is missing"), text.rstrip().count("\n") + 1)
    record = {key: value for key, value in framed.items() if key != CHECKSUM_KEY}
    if (document.aliased and expansion_fault(framed)) or framed[CHECKSUM_KEY] != _checksum(record):
        raise damaged(file, msg("it was changed after it was written"), document.line_of(CHECKSUM_KEY))
    return record


def write_snapshot(file: Path, text: str) -> bool:
    """Write it, and return whether the file changed. Only a snapshot is replaced, in case `-o` was a slip."""
    target, content = resolved(file), text.encode()
    if exists(target):
        old = target.read_bytes() if is_file(target) else None
        if old == content:
            return False
        if old is None or (old.strip() and not _VERSION_LINE.search(decode(old).replace("\0", ""))):
            hint = msg("choose another name, or leave out -o to print the snapshot")
            message = msg("{file} exists and is not a snapshot, so it is left as it is", file=file)
            raise refusal("not-a-snapshot", message, hint)
    write_file(target, content, private=False)
    return True
