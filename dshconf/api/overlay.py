"""The overlay builder."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from dshconf.api.results import public_errors
from dshconf.operations import named_edits
from dshconf.operations.overlay import (
    Assign,
    ByName,
    Insert,
    Request,
    absolute_path,
    change_overlay,
    empty_overlay,
    plugin_name,
)
from dshconf.report.presenter import Presenter
from dshconf.syntax import limits, values

if TYPE_CHECKING:
    from dshconf.inspection import Inspection


def js(source: str) -> dict[str, str]:
    """Make a `!!js` value: JavaScript that dsh evaluates at boot, such as `process.env.NAME`."""
    if not isinstance(source, str) or not source.strip():
        raise ValueError('js() takes the text of an expression, such as "process.env.NAME"')
    return values.js(source)


class Overlay:
    """Changes to a profile, from `Profile.overlay()`.

    Each method checks its change against the profile and the changes before it, and returns this same builder. One
    that raises `Error` has changed nothing. `force` takes a change that seems wrong, or without effect.
    """

    def __init__(self, inspection: Inspection, show: Presenter) -> None:
        self._target, self._show = empty_overlay(show.session.inspect(inspection)), show
        self._requests: tuple[Request, ...] = ()

    def __repr__(self) -> str:
        profile = self._target.profile.empty.inspection.stack.profile.name
        return f"<dshconf.Overlay on {profile!r}, changes: {len(self._requests)}>"

    def disable(self, *rows: str, preset: str | None = None, force: bool = False) -> Self:
        """Switch rows off."""
        return self._take(*(Assign(row, "disabled", True, preset, force) for row in rows))

    def enable(self, *rows: str, preset: str | None = None, force: bool = False) -> Self:
        """Switch rows on, whatever condition they had."""
        return self._take(*(Assign(row, "disabled", False, preset, force) for row in rows))

    def set(
        self, row: str, key: str | Sequence[str | int], value: object, *, preset: str | None = None, force: bool = False
    ) -> Self:
        """Change one key, such as `config.baseURL`, and keep its siblings, which a plain patch would drop."""
        return self._take(Assign(row, key if isinstance(key, str) else tuple(key), _plain(value), preset, force))

    def replace_config(self, row: str, config: object, *, preset: str | None = None, force: bool = False) -> Self:
        """Give a row this config and nothing of its old one."""
        return self.set(row, "config", config, preset=preset, force=force)

    def insert(self, id: str, plugin: str | os.PathLike[str], config: object = None, *, force: bool = False) -> Self:
        """Add a row. `plugin` is a package, or a local file as a `Path` or as text that starts with `./`."""
        if not isinstance(id, str) or not id:
            raise ValueError("a row's id must be text that is not empty")
        data = {"id": id, "name": plugin_name(plugin)}
        return self._take(Insert(_plain(data if config is None else {**data, "config": config}), force))

    def disable_tool(self, *tools: str, preset: str | None = None, force: bool = False) -> Self:
        """Take tools from the model, each by its config switch or its row. Other tools of that row go with it."""
        return self._take(*(ByName(named_edits.tool_switch("disable", tool, preset), force) for tool in tools))

    def enable_tool(self, *tools: str, preset: str | None = None, force: bool = False) -> Self:
        """Give the model tools that are switched off, or that only another preset has."""
        return self._take(*(ByName(named_edits.tool_switch("enable", tool, preset), force) for tool in tools))

    def copy_preset(self, source: str, new: str, *, force: bool = False) -> Self:
        """Add a preset with the rows of another one."""
        return self._take(ByName(named_edits.preset_copy(source, new), force))

    def default_preset(self, preset: str, *, force: bool = False) -> Self:
        """Start new sessions with this preset."""
        return self._take(ByName(named_edits.preset_default(preset), force))

    def add_mcp(self, name: str, server: Mapping[str, object], *, force: bool = False) -> Self:
        """Add an MCP server, given as an entry of the usual `mcpServers` JSON. Its values are written as they are."""
        planner = named_edits.mcp_add(self._show.session, name, _plain(server), as_given=True)
        return self._take(ByName(planner, force, named_edits.mcp_rivals(name)))

    def to_yaml(self) -> str:
        """Return the text of a file for dsh's `--patch`. Since dsh must read it, its secrets are not masked."""
        return self._target.text

    def _take(self, *requests: Request) -> Self:
        with public_errors(self._show):
            self._target = change_overlay(self._show.session, self._target, requests)
        self._requests += requests
        return self


def _plain(value: object, depth: int = 0) -> Any:
    """A copy that holds only what YAML can, and no subclass such as an enum. A path becomes absolute."""
    if depth > limits.NESTING:
        raise ValueError("the value contains itself, or is nested more deeply than dsh reads")
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        if isinstance(value, int) and abs(value) > 2**53:
            raise ValueError("JavaScript cannot hold so large a whole number exactly; pass it as text")
        return values.number(float(value))
    if isinstance(value, os.PathLike):
        return absolute_path(value)
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("the keys of a config must be text")
        return {_plain(key): _plain(item, depth + 1) for key, item in value.items()}
    raise TypeError(f"a config cannot hold a {type(value).__name__}; use JSON's types, a Path or js()")
