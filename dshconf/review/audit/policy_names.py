"""Find what a forbidden name was meant to be when it can match nothing, since it would pass for ever."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

from dshconf.base.findings import Finding, Location, close_matches, if_not, notice, question
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, msg, quoted
from dshconf.composition.layers import SCOPE
from dshconf.mount.state import Mount, Mounted
from dshconf.plugins.entry_points import split_specifier
from dshconf.review.audit.third_party_code import is_local, last_part
from dshconf.runtime import roles

Noun = Literal["bundle", "package", "tool"]
THE_POLICY = msg("the policy")
SEPARATOR = re.compile(r"\s*[,，、;；|]\s*|\s+")
_WILDCARD = re.compile(r"[*?\[]")
_SPELLINGS = {
    "tool": re.compile(r"[\w*?\[\]!-]+", re.ASCII),
    "package": re.compile(r"file:.+|[\w*?\[\]!@/.:~-]+", re.ASCII),
}
# An MCP tool is `mcp__SERVER__TOOL`. This is one with other joints, or a server alone.
_MCP_SLIP = re.compile(r"(?i)mcp(?!_?\*$)(?:(?:__|[-_.:/])([^_.:/]+|\w+?(?=__))(?:(?:__|[_.:/])(.*))?)?")
_OTHER_LISTS: dict[Noun, Message] = {
    "bundle": msg("that is a bundle: did you mean to list it under `bundles`?"),
    "package": msg("that is a package: did you mean to list it under `packages`?"),
    "tool": msg("that is a tool: did you mean to list it under `tools`?"),
}


def named_item(noun: Noun, name: str) -> Message:
    if noun == "bundle":
        return msg('the bundle "{name}"', name=name)
    return msg('the package "{name}"', name=name) if noun == "package" else msg('the tool "{name}"', name=name)


def policy_fault(message: Message, hint: Message, place: Location) -> Finding:
    """Make the error for a demand that does not fit the profile."""
    return Finding("policy-mismatch", "error", message, hint, place)


def package_names(name: str) -> tuple[str, str | None]:
    """Return what a policy calls a row's plugin, and its package."""
    return (f"file:{last_part(name)}", None) if is_local(name) else (name, split_specifier(name)[0])


@frozen(eq=False)
class KnownNames:
    """The bundles, packages and tools that this dsh or this profile knows, whether they are in use or not."""

    mount: Mount

    def of(self, noun: Noun) -> list[str]:
        return self._known[noun]

    @cached_property
    def _known(self) -> dict[Noun, list[str]]:
        inputs, rows = self.mount.inputs, self.mount.rows
        shipped = (name for names in inputs.stack.runtime.behaviour.templates.values() for name in names)
        listed = (layer.name for layer in inputs.stack.layers if layer.bundle)
        plugins = (name for row in rows if row.name for name in package_names(row.name) if name)
        return {
            "bundle": [*shipped, *inputs.catalog.optional_bundles, *listed],
            "package": [*inputs.catalog.names, *plugins],
            "tool": [*inputs.catalog.tool_names(), *(tool.name for mounted in rows.values() for tool in mounted.tools)],
        }

    def mismatch(self, noun: Noun, pattern: str, place: Location) -> Finding | None:
        """Judge a pattern that matches no known name. To forbid what simply is not there is no error."""
        is_spelt = _SPELLINGS.get(noun, _SPELLINGS["package"]).fullmatch(pattern) and ".*" not in pattern
        is_spelt = is_spelt or pattern.startswith("file:")
        item = named_item(noun, pattern)
        if is_spelt and "[" in pattern:
            return None
        if hint := next(self._readings(noun, pattern), None):
            if is_spelt:
                at = max((n for n, letter in enumerate(pattern) if letter.isalnum()), default=0)
                escaped = f"{pattern[:at]}[{pattern[at]}]{pattern[at + 1 :]}"
                hint = if_not(hint, msg('write it as the pattern "{pattern}"', pattern=escaped))
            return policy_fault(msg("the policy forbids {item}, which matches nothing", item=item), hint, place)
        if not is_spelt:
            hint = msg("list one name an entry; `*`, `?` and `[ ]` are the only wildcards")
            return policy_fault(msg("the policy forbids {item}, which no name can match", item=item), hint, place)
        if not _WILDCARD.search(pattern) and (noun == "tool" or pattern.startswith(SCOPE)):
            message = msg("the policy forbids {item}, which neither this dsh nor this profile knows", item=item)
            return notice("policy-mismatch", message, msg("check its spelling"), place)
        return None

    def _readings(self, noun: Noun, pattern: str) -> Iterator[Message]:
        """Yield a question for each way to read it as something that is known, the likeliest first."""
        plain = re.sub(r"""[\^$()"'“”{}\\]""", "", unicodedata.normalize("NFKC", pattern)).strip()
        pieces = [piece for piece in SEPARATOR.split(re.sub(r"\.[*+]|%", "*", plain)) if piece]
        if len(pieces) > 1:
            yield msg("did you mean {names}, each as an entry of its own?", names=quoted(pieces))
        for piece in pieces[:1]:
            by_row = self._by_row(noun, piece)
            if meant := ([] if _WILDCARD.search(piece) else by_row) or self._respelt(noun, piece) or by_row:
                yield msg("did you mean {names}?", names=quoted(meant))
            yield from (hint for other, hint in _OTHER_LISTS.items() if other != noun and piece in self.of(other))
            if any(row.id == piece for row in self.mount.rows):
                yield msg("that is a row: did you mean to demand `disabled` of it, under `values`?")
            by_stem = {name.removeprefix(roles.PREFIX): name for name in self.of(noun)}
            near = [] if _WILDCARD.search(piece) else close_matches(piece.removeprefix(roles.PREFIX), by_stem)
            if near:
                yield question([by_stem[stem] for stem in near])

    def _respelt(self, noun: Noun, pattern: str) -> list[str]:
        """Return it with the right joints and case, with its scope or its server, or without a version."""
        known = self.of(noun)
        if noun == "tool":
            snake = re.sub(r"(?<=[a-z])(?=[A-Z])|[-.:/]", "_", pattern).lower()
            served = _MCP_SLIP.fullmatch(pattern)
            if served and not fnmatchcase(pattern, "mcp__*[*]") and not fnmatchcase(pattern, "mcp__*__?*"):
                return ["mcp__*" if served[1] in (None, "*") else f"mcp__{served[1]}__{served[2] or '*'}"]
            forms = [pattern, snake, f"mcp__*__{pattern}"]
        else:
            bare = re.sub(r"(?<=.)@[^/]*$", "", pattern.lower().replace("_", "-")).rstrip("/")
            scopes = dict.fromkeys(name.partition("/")[0] for name in known if name.startswith("@"))
            forms = [pattern, bare, f"@{bare}", f"{bare}/*", f"@{bare}/*", *(f"{scope}/{bare}" for scope in scopes)]
            forms += [roles.PREFIX + bare, f"file:{last_part(pattern)}"]
            # As written, `dsh-*` is every plugin without a scope. With dsh's own, it would leave nothing.
            forms = [form for form in forms if form not in (f"{roles.PREFIX}*", f"{SCOPE}*") or "deepseek" in bare]
        return [form for form in forms if any(fnmatchcase(name, form) for name in known)][:1]

    def _by_row(self, noun: Noun, pattern: str) -> list[str]:
        """Return the tools or the packages of the rows that it names: by id, by plugin or by MCP server."""
        rows = [m for m in self.mount.rows.values() if any(fnmatchcase(name, pattern) for name in _aliases(m))]
        if noun == "package":
            return list(dict.fromkeys(package_names(m.row.name)[0] for m in rows if m.row.name))
        if noun == "bundle":
            return []
        names: list[str] = []
        for mounted in rows:
            names += [f"{mounted.tool_prefix}*"] if mounted.tool_prefix else [tool.name for tool in mounted.tools]
        return list(dict.fromkeys(names))


def _aliases(mounted: Mounted) -> Iterator[str]:
    row, prefix = mounted.row, mounted.tool_prefix
    yield from filter(None, (row.id, row.name, prefix and prefix.split("__")[1]))
