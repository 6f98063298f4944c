"""Two plugins that may register one tool, where a source leaves open whether it does. Only a boot can tell."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from dshconf.base.messages import Message, msg, quoted
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import Row
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted


class PossibleClash(NamedTuple):
    earlier: Row
    later: Row
    tools: list[str]

    @property
    def message(self) -> Message:
        first, second, tools = named(self.earlier), named(self.later), quoted(self.tools)
        return msg("{first} and {second} may both register {tools}", first=first, second=second, tools=tools)


def possible_clashes(mount: Mount) -> Iterator[PossibleClash]:
    """A plugin that names one of dsh's own tools is left out: it mostly stands in for it in one agent, as it may."""
    claims: dict[tuple[str | None, str], dict[str | None, Mounted]] = {}  # one row for each plugin
    for mounted in () if mount.boot else mount.rows.values():
        if mounted.may_run and mounted.package.kind in ("installed", "local"):
            for name in dict.fromkeys((*(tool.name for tool in mounted.tools), *_open_tools(mounted))):
                claims.setdefault((mounted.row.preset, name), {}).setdefault(mounted.row.name, mounted)
    shared: dict[tuple[Row, Row], list[str]] = {}
    for (_, name), claimants in claims.items():
        for one, other in combinations(claimants.values(), 2):
            if name in (*_open_tools(one), *_open_tools(other)):
                shared.setdefault((one.row, other.row), []).append(name)
    return (PossibleClash(*rows, tools) for rows, tools in shared.items())


def _open_tools(mounted: Mounted) -> tuple[str, ...]:
    return () if mounted.seen_in else mounted.package.possible_tools
