"""What the shell offers for an argument, by the name of its parameter."""

from __future__ import annotations

import re
from collections.abc import Callable

import typer

from dshconf.base.errors import DshconfError
from dshconf.base.options import Options
from dshconf.operations.completion import known_names
from dshconf.operations.session import Session

_KINDS = {name: name for name in ("profile", "source", "row", "preset", "tool")}
_KINDS |= {"old": "profile", "new": "profile", "expect": "tool"}


def completer(parameter: str) -> Callable[[typer.Context, str], list[str]] | None:
    """Return the function that completes a parameter, if its values are names that dshconf knows."""

    def complete(ctx: typer.Context, incomplete: str) -> list[str]:
        given = ctx.params
        session = Session(
            Options(given.get("home"), given.get("runtime"), tuple(given.get("patch") or ())), measures=False
        )
        # While an option's value is being typed, the arguments before it are not parsed yet.
        profile = given.get("profile") or next(iter(ctx.args), "web")
        try:
            names = set(known_names(session, _KINDS[parameter], profile, given.get("preset")))
        except (DshconfError, OSError):
            return []
        # A shell puts these on the command line unquoted, and an id can hold anything.
        return sorted(name for name in names if name.startswith(incomplete) and re.fullmatch(r"[\w@./+-]+", name))

    return complete if parameter in _KINDS else None
