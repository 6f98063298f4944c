"""What the shell offers for an argument, by the name of its parameter."""

from __future__ import annotations

import re
from collections.abc import Callable

import typer

from dshconf.base.errors import DshconfError
from dshconf.base.options import Options
from dshconf.cli.arguments import PROFILE_OPTION, PROFILE_PARAMETERS
from dshconf.operations.completion import known_names
from dshconf.operations.first_word import is_profile
from dshconf.operations.profile_in_use import choose
from dshconf.operations.session import Session

_KINDS = {name: name for name in ("source", "row", "preset", "tool")} | {"more": "row", "expect": "tool"}
_KINDS |= dict.fromkeys((*PROFILE_PARAMETERS, PROFILE_OPTION, "new"), "profile")


def completer(parameter: str) -> Callable[[typer.Context, str], list[str]] | None:
    """Return the function that completes a parameter, if its values are names that dshconf knows."""

    def complete(ctx: typer.Context, incomplete: str) -> list[str]:
        try:
            return _offers(ctx, parameter, incomplete)
        except (DshconfError, OSError):
            return []

    return complete if parameter in _KINDS else None


def _offers(ctx: typer.Context, parameter: str, incomplete: str) -> list[str]:
    given = ctx.params
    session = Session(Options(given.get("home"), given.get("runtime"), tuple(given.get("patch") or ())), measures=False)
    words = ctx.obj.all if ctx.obj else []
    profile = given.get(PROFILE_OPTION)
    arguments = [each.name for each in ctx.command.params if each.param_type_name == "argument"]
    slots = [str(name) for name in arguments] if PROFILE_OPTION in given else []
    tried = [parameter]
    if profile is None and words and is_profile(session, words[0]):
        profile = words[0]
    elif parameter in slots and parameter != "more":
        # With the profile left out, each word belongs to the next argument. A first word may still become either.
        following = slots[slots.index(parameter) + 1 :][:1]
        tried = following if profile or words else [parameter, *following]
    if profile is None:
        choice = choose(session)
        profile = choice.profile if choice else "web"
    for kind in (_KINDS[name] for name in tried if name in _KINDS):
        names = set(known_names(session, kind, profile, given.get("preset")))
        # A shell puts these on the command line unquoted, and an id can hold anything.
        if offers := [name for name in names if name.startswith(incomplete) and re.fullmatch(r"[\w@./+-]+", name)]:
            return sorted(offers)
    return []
