"""Judge `.credentials.yaml` as dsh does. Nothing of its text is kept or quoted, since even a key may be a secret."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.patterns import lazy_pattern
from dshconf.home.damage import Damage
from dshconf.home.stack import Selection
from dshconf.runtime.files import is_absent, read_bytes
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.values import ABSENT, KeyPath, Mapping, Value, value_at

CREDENTIALS_FILE = ".credentials.yaml"
RULE = "bad-credentials-file"
_VARIABLE, _RECORD = lazy_pattern(r"[A-Za-z_]\w*", re.ASCII), lazy_pattern(r"[a-z][a-z0-9-]*/[a-z][a-z0-9-]*")
_FIELDS = {"api-key": {"kind", "key", "env"}, "grant": {"kind", "payload"}}
_FORM = msg("its form is `version: 1`, then `refs:` with an indented `NAME: value` line for each key")


class Credentials(NamedTuple):
    """The names that have a stored key or record, or else why dsh refuses the file."""

    names: frozenset[str] = frozenset()
    damage: Damage | None = None


class _Fault(NamedTuple):
    path: KeyPath
    cause: Message
    hint: Message
    sample: str  # a document that dsh refuses for the same reason


def read_credentials(file: Path, selection: Selection) -> Credentials:
    if is_absent(file) or selection.pending.is_moved(file):
        return Credentials()

    def damaged(line: int, cause: Message, hint: Message, sample: str | None, mode: int = 0o600) -> Credentials:
        stand_in = None if sample is None else sample.encode()
        return Credentials(damage=Damage(RULE, file, line, cause, hint, stand_in, mode))

    runtime, name = selection.runtime, file.name
    try:
        data = selection.pending.content(file) or read_bytes(file)
        mode = 0o600 if selection.pending.is_private(file) else os.stat(file).st_mode & 0o777
        if mode & 0o077 and "win32" not in (selection.platform, runtime.machine.platform):
            cause = msg("{file} is open to other users (mode {mode}), so dsh refuses it", file=name, mode=f"{mode:o}")
            hint = msg("run `chmod 600 {file}`", file=shlex.quote(str(file)))
            return damaged(1, cause, hint, "{}\n", mode)
        document = runtime.yaml_package.parse(decode(data), mask="********")
    except UnreadableError as error:
        if error.rule.is_limit:
            return Credentials()
        sample = "\n" * (error.line - 1) + "a: b: c\n" if error.line else None
        cause = msg("{file} cannot be read: {cause}", file=name, cause=error.cause)
        return damaged(error.line or 1, cause, error.hint, sample)
    root = {} if document.value in (None, ABSENT) else document.value
    if fault := next(_faults(root, runtime.behaviour.credentials, name), None):
        return damaged(document.line_of(*fault.path), fault.cause, fault.hint, fault.sample)
    sections = (root.get("refs"), root.get("records")) if "version" in root else (root,)
    return Credentials(frozenset(key for section in sections for key in section or ()))


def _faults(root: Value, layout: str, file: str) -> Iterator[_Fault]:
    if not isinstance(root, dict):
        hint = msg("write `NAME: value` for each key") if layout == "flat" else _FORM
        yield _Fault((), msg("{file} does not hold keys with values", file=file), hint, "text\n")
    elif layout == "flat":
        yield from (fault._replace(sample="KEY: 1\n") for fault in _in_keys(root, (), file))
    elif "version" not in root:
        if any(_in_keys(root, (), file)):  # dsh itself converts a flat list of sound keys
            yield _Fault((), msg("{file} has no `version`", file=file), _FORM, "refs: {}\n")
    elif root["version"] != 1 or root["version"] is True:
        cause = msg("{file} has a `version` that is not the number 1", file=file)
        yield _Fault(("version",), cause, msg("write `version: 1`"), "version: 0\n")
    else:
        for key in root:
            if layout == "strict" and key not in ("version", "refs", "records"):
                cause = msg("{file} has an unknown top-level key", file=file)
                yield _Fault((key,), cause, msg("move it under `refs:`, or delete it"), "version: 1\nother: x\n")
        for key in ("refs", "records"):
            if not isinstance(root.get(key), dict | None):
                cause = msg("{file} has a `{key}` that is no mapping", file=file, key=key)
                yield _Fault((key,), cause, _FORM, f"version: 1\n{key}: text\n")
        yield from _in_keys(root.get("refs") or {}, ("refs",), file)
        for name, record in (root.get("records") or {}).items():
            if not (_RECORD.fullmatch(name) and _is_record(record)):
                cause = msg("{file} has a record of a form that dsh does not know", file=file)
                hint = msg("delete that record, and sign in again")
                yield _Fault(("records", name), cause, hint, "version: 1\nrecords: {a/b: {}}\n")


def _in_keys(keys: Mapping, above: KeyPath, file: str) -> Iterator[_Fault]:
    for name, value in keys.items():
        if not _VARIABLE.fullmatch(name):
            cause = msg("{file} has a name that no variable can have", file=file)
            hint, entry = msg("use letters, digits and _"), "a-b: x"
        elif value in (None, ""):
            cause = msg("{file} has a key without a value", file=file)
            hint, entry = msg("give it one, or delete the line"), "KEY: ''"
        elif not isinstance(value, str):
            cause = msg("{file} has a value that is not text", file=file)
            hint, entry = msg("put it in quotes"), "KEY: 1"
        else:
            continue
        yield _Fault((*above, name), cause, hint, f"version: 1\nrefs:\n  {entry}\n")


def _is_record(record: Value) -> bool:
    kind = value_at(record, "kind")
    if not isinstance(kind, str) or kind not in _FIELDS or not record.keys() <= _FIELDS[kind]:
        return False
    if kind == "grant":
        return "payload" in record
    key, variables = record.get("key", "none"), record.get("env", {})
    return bool(key) and isinstance(key, str) and isinstance(variables, dict) and not any(_in_keys(variables, (), ""))
