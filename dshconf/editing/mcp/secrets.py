"""Keep the secrets of MCP servers in the home's `.env`, each under a name that only its server's row reads.

dsh gives a variable whose name holds SECRET to no child process, so neither another server nor the agent's shell
inherits one.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Location
from dshconf.base.messages import msg
from dshconf.editing.plan import to_bytes, to_text
from dshconf.editing.store.history import History
from dshconf.editing.text.lines import newline_of
from dshconf.editing.writes import Write, current_bytes, private_file
from dshconf.home.profiles import PATCH_FILE, profile_names
from dshconf.inspection import Inspection
from dshconf.mount.unset_variables import STORED_SECRET
from dshconf.runtime.files import read_text
from dshconf.syntax.document import UnreadableError, looks_like_utf16, zero_bytes_error
from dshconf.syntax.dotenv import read_dotenv
from dshconf.syntax.values import KeyPath


def needs_json(secret: str) -> bool:
    """Return whether a secret is stored as JSON: `.env` has no escape for a quote, and drops a carriage return."""
    return "'" in secret or not secret.isprintable()


def own_names(text: str) -> set[str]:
    """Return the variables of dshconf's making that a text mentions."""
    return set(STORED_SECRET.findall(text))


@dataclass
class ServerSecrets:
    """Names one server's secrets."""

    server: str
    taken: Collection[str]  # by other servers, in any profile
    former: Mapping[str, str]  # what the names that no row reads hold in `.env`, or held there
    values: dict[str, str] = field(default_factory=dict)  # as `.env` is to hold them
    paths: list[KeyPath] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)

    def keep(self, label: str, secret: str, path: KeyPath) -> str:
        """Return the variable that will hold a secret."""
        value = json.dumps(secret).replace("'", r"\u0027") if needs_json(secret) else secret
        name = self._new_name(label, value)
        self.values[name] = value
        self.paths.append(path)
        return name

    def reserve(self, label: str) -> str:
        """Return the variable for a value that the user has to supply."""
        if label not in self.inputs:
            self.inputs[label] = self._new_name(label)
        return self.inputs[label]

    @property
    def names(self) -> set[str]:
        return {*self.values, *self.inputs.values()}

    def _new_name(self, label: str, value: str | None = None) -> str:
        words = re.findall(r"[A-Z0-9]+", f"{self.server} {label[:24]}".upper())
        base = "_".join(["DSHCONF", *words]).removesuffix("_SECRET") + "_SECRET"
        if not words or base == "DSHCONF_SECRET":
            base = "DSHCONF_MCP_SECRET"
        used = self.names | {name for name, held in self.former.items() if held != value}
        candidates = (base if number == 1 else f"{base}_{number}" for number in count(1))
        return next(name for name in candidates if name not in self.taken and name not in used)


def env_file(inspection: Inspection) -> Path:
    return inspection.stack.selection.home / ".env"


def names_in_patches(inspection: Inspection) -> set[str]:
    """Return the variables of dshconf's making that this profile or another one of the home reads."""
    stack, home = inspection.stack, inspection.stack.selection.home
    own = [Path(layer.name) for layer in stack.layers if layer.is_users and layer.name in stack.texts.seen]
    seen = {os.path.realpath(file) for file in own}
    others = [home / PATCH_FILE, *home.glob(f"profiles/*/{PATCH_FILE}")]
    names: set[str] = set()
    for file in [*own, *(file for file in others if os.path.realpath(file) not in seen)]:
        try:
            names |= own_names(stack.texts.read(file).replace("\0", ""))
        except UnreadableError:
            continue
    return names


def read_by_overlays(inspection: Inspection, names: Collection[str], written: Collection[Path]) -> dict[str, Path]:
    """Return those variables that an overlay reads, each with such a file. The `written` files do not count.

    Nothing lists the overlays of a home. These are the ones that dshconf has edited, and those in the usual folders.
    """
    selection = inspection.stack.selection
    files = {*selection.home.glob("*"), *selection.home.glob("*/*"), *selection.home.glob("profiles/*/*")}
    files.update(selection.runtime.machine.cwd.glob("*"))
    files = {file for file in files if file.suffix in (".yml", ".yaml") and file.name != "cordis.yml"}
    for profile in profile_names(selection.home, selection.runtime):
        with contextlib.suppress(DshconfError, OSError):
            records = History.of(replace(selection, profile=profile)).records()
            files.update(file for record in records for file in record.files)
    skipped = {os.path.realpath(file) for file in (*written, env_file(inspection))}
    readers: dict[str, Path] = {}
    for file in sorted(file for file in files if os.path.realpath(file) not in skipped):
        with contextlib.suppress(UnreadableError):
            readers |= dict.fromkeys(own_names(read_text(file).replace("\0", "")).intersection(names), file)
    return readers


def former_secrets(inspection: Inspection) -> dict[str, str]:
    """Return the secrets that the history of any profile saw go.

    A row that reads one can come back by `undo` or `restore`, and must not find another server's secret there.
    """
    selection = inspection.stack.selection
    former: dict[str, str] = {}
    for profile in profile_names(selection.home, selection.runtime):
        history = History.of(replace(selection, profile=profile))
        with contextlib.suppress(DshconfError, OSError):  # a damaged history brings nothing back
            for record in history.records():
                if env_file(inspection) in record.files:
                    for write in history.writes(record):
                        former |= moved_secrets(write)[1]
    return former


def moved_secrets(write: Write) -> tuple[dict[str, str], dict[str, str]]:
    """Return the servers' secrets that a write added to a `.env`, and those that it removed."""
    if not write.is_secret:
        return {}, {}
    old, new = _values(to_text(write.before or b"")), _values(to_text(write.after or b""))
    added = {name: value for name, value in new.items() if name not in old and STORED_SECRET.fullmatch(name)}
    removed = {name: value for name, value in old.items() if name not in new and STORED_SECRET.fullmatch(name)}
    return added, removed


def stored_values(file: Path) -> dict[str, str]:
    return _values(to_text(current_bytes(file) or b""))


def write_adding(file: Path, values: Mapping[str, str]) -> Write:
    """Append variables to a `.env`, and make it private."""
    before = current_bytes(file)
    old = to_text(before or b"")
    newline = newline_of(old) if "\n" in old else "\n"
    new = old + newline if old and not old.endswith("\n") else old
    new += "".join(f"{name}='{value}'{newline}" for name, value in values.items())
    if zeroed := zero_bytes_error(old):
        raise refusal(zeroed.rule_id, zeroed.cause, zeroed.hint, Location(None, str(file), 1))
    if looks_like_utf16(old):
        message = msg("this .env is saved as UTF-16, so dsh could not read a secret from it")
        raise refusal("wrong-encoding", message, msg("save it as UTF-8 without a BOM"), Location(None, str(file), 1))
    if _values(new) != _values(old) | dict(values):
        message = msg("a secret cannot be added to this .env without changing another variable")
        raise refusal("cannot-edit", message, msg("close the quote that is open in it"), Location(None, str(file)))
    return private_file(file, before, to_bytes(new))


def write_removing(file: Path, names: Collection[str]) -> Write | None:
    """Delete variables from a `.env`, and the file if that empties it. None if no line can go."""
    before = current_bytes(file)
    old = new = to_text(before or b"")
    for name in names:
        shorter = re.sub(rf"(?m)^(?:export +)?{name} *=.*\n?", "", new)
        if _values(shorter) == {key: value for key, value in _values(new).items() if key != name}:
            new = shorter
    if new == old:
        return None
    if not new and not file.is_symlink():
        return Write(file, before, None, is_data=True, is_secret=True)
    return Write(file, before, to_bytes(new), is_data=True, is_secret=True)


def _values(text: str) -> dict[str, str]:
    return {name: assignment.value for name, assignment in read_dotenv(text).items()}
