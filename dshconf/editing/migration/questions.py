"""What a migration has to be told, because the plausible answers give different results."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from dshconf.findings import Finding, Location
from dshconf.hints import Option, joined, phrase
from dshconf.messages import listing


class Question(NamedTuple):
    """A question about the old version, or with `preset` about the parent of that preset."""

    finding: Finding
    choices: tuple[str, ...]
    preset: str | None = None


def which_version(subject: str, versions: Iterable[str], place: Location) -> Question:
    choices = tuple(dict.fromkeys(versions))
    message = f"{subject} is not migrated yet: the result depends on whether it comes from dsh {listing(choices, 'or')}"
    hint = phrase("add ", joined(" or ", ((Option("from", version),) for version in choices)))
    return Question(Finding("unknown-origin", "error", message, hint, place), choices)


def which_parent(preset: str, parents: Iterable[str], place: Location) -> Question:
    choices = tuple(dict.fromkeys(parents))
    names = listing(choices, "or")
    message = f'preset "{preset}" is not migrated yet: the result depends on whether it is a copy of {names}'
    hint = phrase("add ", joined(" or ", ((Option("parent", f"{preset}={name}"),) for name in choices)))
    return Question(Finding("unknown-origin", "error", message, hint, place), choices, preset)
