"""The names of the tools that a profile sends, and how two such lists differ."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TypeAlias

from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.rows import Row
from dshconf.mount.row_names import row_label
from dshconf.mount.state import Mount
from dshconf.mount.tools import surfaces

ToolNames: TypeAlias = Mapping[str | None, tuple[str, ...]]  # by preset, or under None without presets


class ToolDifference(NamedTuple):
    """A tool that only one side has, or that is in doubt on only one. `old` and `new` are as in `tool_names`."""

    name: str
    old: str | None
    new: str | None


def tool_names(mount: Mount, only: Collection[str] | None = None) -> dict[str | None, tuple[str, ...]]:
    """Return what the model is sent, and of other plugins than dsh's perhaps `only` some tools.

    Tools that only a boot can list have a name with `*` or `?`.
    """

    def counts(row: Row | None, name: str) -> bool:
        return only is None or not row or mount.rows[row].source != "source" or name in only

    names: dict[str | None, tuple[str, ...]] = {}
    for preset, found in surfaces(mount).items():
        listed = [name for name, row in found.tools if counts(row, name)]
        for row, _, doubtful in found.unknown:
            if prefix := mount.rows[row].tool_prefix:
                listed.append(f"{prefix}*")
            listed += [f"* (of {row_label(row)})" if n == "*" else f"{n}?" for n in doubtful if counts(row, n)]
        names[preset] = tuple(sorted(set(listed)))
    return names


def tool_differences(old: ToolNames, new: ToolNames, preset: str | None) -> list[ToolDifference]:
    """Between a profile with presets and one without, each preset is held against the one list."""
    if preset is None and (preset in old) != (preset in new):
        return []
    before, after = _by_name(old, preset), _by_name(new, preset)
    tools = (ToolDifference(name, before.get(name), after.get(name)) for name in sorted({*before, *after}))
    return [tool for tool in tools if tool.old != tool.new]


def gained_and_lost(old: ToolNames, new: ToolNames, preset: str | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A tool that has only moved into doubt, or out of it, is not known to be gained or lost."""
    differences = tool_differences(old, new, preset)
    gained = tuple(each.name for each in differences if each.old is None and each.new and _is_certain(each.new))
    lost = tuple(each.name for each in differences if each.new is None and each.old and _is_certain(each.old))
    return gained, lost


def _is_certain(name: str) -> bool:
    """Tell whether a name from `tool_names` is that of a tool which is known to be sent."""
    return not name.endswith(("*", "?")) and not name.startswith("* (")


def _by_name(tools: ToolNames, preset: str | None) -> dict[str, str]:
    return {name.removesuffix("?"): name for name in reversed(tools.get(preset, tools.get(None, ())))}
