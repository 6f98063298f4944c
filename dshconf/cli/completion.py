"""What the shell offers for an argument, by the name of its parameter. It reads files, and runs no plugin code."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

import typer

from dshconf.cli.run import Run
from dshconf.editing.profiles.templates import templates
from dshconf.errors import DshconfError
from dshconf.inspection import Inspection
from dshconf.installation.home.profiles import profile_names

_Source = Callable[[Run, typer.Context], Iterable[str]]


def _profiles(run: Run, _: typer.Context) -> Iterable[str]:
    return profile_names(run.found_runtime.machine.dsh_home(), run.found_runtime)


def _inspected(run: Run, context: typer.Context) -> Inspection:
    # While an option's value is being typed, the arguments before it are not parsed yet.
    return run.inspect(context.params.get("profile") or next(iter(context.args), "web"))


def _sources(run: Run, context: typer.Context) -> Iterable[str]:
    return [*_profiles(run, context), *templates()]


def _rows(run: Run, context: typer.Context) -> Iterable[str]:
    preset = context.params.get("preset")
    return (row.id for row in _inspected(run, context).rows if row.id and preset in (None, row.preset))


def _presets(run: Run, context: typer.Context) -> Iterable[str]:
    return (row.preset for row in _inspected(run, context).rows if row.preset)


def _tools(run: Run, context: typer.Context) -> Iterable[str]:
    inspection = _inspected(run, context)
    return [*inspection.catalog.tool_names(), *(tool.name for m in inspection.mount.rows.values() for tool in m.tools)]


_SOURCES: dict[str, _Source] = dict.fromkeys(("profile", "old", "new"), _profiles)
_SOURCES |= {"row": _rows, "preset": _presets, "tool": _tools, "expect": _tools, "source": _sources}


def completer(parameter: str) -> Callable[[typer.Context, str], list[str]] | None:
    def complete(ctx: typer.Context, incomplete: str) -> list[str]:
        run = Run(home=ctx.params.get("home"), runtime=ctx.params.get("runtime"), patch=ctx.params.get("patch"))
        try:
            names = set(_SOURCES[parameter](run, ctx))
        except (DshconfError, OSError):
            return []
        # A shell puts these on the command line unquoted, and an id can hold anything.
        return sorted(name for name in names if name.startswith(incomplete) and re.fullmatch(r"[\w@./+-]+", name))

    return complete if parameter in _SOURCES else None
