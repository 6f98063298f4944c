"""Point the paths in a copied patch's configs into the copy, so that it does not write to its source's data."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from dshconf.base.frozen import frozen
from dshconf.composition.rows import children_path
from dshconf.fs.folders import resolved
from dshconf.home.stack import Selection
from dshconf.inspection import Inspection
from dshconf.review.comparison.plugin_limits import names_a_limit
from dshconf.syntax.values import JS_KEY, Value, children, is_js, value_at

_SEPARATOR = r"[/\\]+"
_NAME_END = r"""(?=[/\\"'`]|$)"""


@frozen(eq=False)
class ConfigPaths:
    source: Selection
    name: str  # of the copy

    def relocate(self, patches: Value) -> None:
        """Change the patches in place. A path that may be one to keep the agent away from stays."""
        for row in _rows(patches):
            config = self._value(row["config"], "")
            if config != row["config"] and row.get("id") not in self._guards:
                row["config"] = config

    def _value(self, value: Value, key: str) -> Value:
        if names_a_limit(key):
            return value
        if is_js(value):
            return {JS_KEY: self._expression(value[JS_KEY])} if isinstance(value[JS_KEY], str) else value
        if isinstance(value, dict):
            return {name: self._value(item, str(name)) for name, item in value.items()}
        if isinstance(value, list) and key == "args":
            return [self._value(item, "") for item in value]
        return self._text(value) if isinstance(value, str) and "\n" not in value else value

    def _expression(self, code: str) -> str:
        call = rf"""dshHomePath\(\s*["'`]profiles(?:{_SEPARATOR}|["'`]\s*,\s*["'`])"""
        return self._renamed(rf"""{call}|["'`](?:{self._profiles})""", code)

    def _text(self, text: str) -> str:
        for start, base in ((r"\.\.", self._folder), (r"(?:\./)?profiles", self.source.home)):
            if re.match(start, text):
                # A plugin may start a relative path anywhere, so only what is there shows that it means the source.
                target = Path(os.path.normpath(base / text))
                if self._folder in target.parents and os.path.lexists(target):
                    return self._renamed(f"^{start}{_SEPARATOR}", text)
        return self._renamed(rf"(?:^|=|^[a-z]+:/*)(?:{self._profiles})", text)

    def _renamed(self, before: str, text: str) -> str:
        pattern = f"({before}){re.escape(self.source.profile)}{_NAME_END}"
        return re.sub(pattern, lambda found: found[1] + self.name, text, flags=re.IGNORECASE if os.name == "nt" else 0)

    @property
    def _folder(self) -> Path:
        return self.source.home / "profiles" / self.source.profile

    @cached_property
    def _profiles(self) -> str:
        """A pattern for the ways to spell the folder of the profiles in full."""
        folder, user = self._folder.parent, Path(self.source.runtime.machine.user_home)
        spellings = [folder.as_posix(), resolved(folder).as_posix()]
        if folder.is_relative_to(user):
            spellings.append(f"~/{folder.relative_to(user).as_posix()}")
        return "|".join(_SEPARATOR.join(map(re.escape, f"{each}/".split("/"))) for each in spellings)

    @cached_property
    def _guards(self) -> list[str | None]:
        """The ids of the rows whose plugins can refuse tool calls."""
        rows = Inspection.load(self.source).mount.rows
        return [row.id for row, mounted in rows.items() if mounted.package.guards_tools]


def _rows(entries: Value) -> Iterator[Value]:
    """Yield each patch or row that has a config of its own, in groups and presets too."""
    for _, entry in children(entries):
        if not isinstance(entry, dict):
            continue
        yield from _rows(entry.get("insert"))
        if path := children_path(entry):
            yield from _rows(value_at(entry, *path))
        elif "config" in entry:
            yield entry
