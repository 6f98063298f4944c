"""What a migration has to be told, because the plausible answers give different results."""

from __future__ import annotations

from collections.abc import Iterable

from dshconf.base.findings import Finding, Location
from dshconf.base.messages import Message, listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Option, add_one_of


class OriginQuestion(NamedTuple):
    """A question about the old version, or with `preset` about the parent of that preset."""

    finding: Finding
    choices: tuple[str, ...]
    preset: str | None = None


def which_version(subject: Message, versions: Iterable[str], place: Location) -> OriginQuestion:
    choices = tuple(dict.fromkeys(versions))
    message = msg(
        "{subject} is not migrated yet: the result depends on whether it comes from dsh {versions}",
        subject=subject,
        versions=listing(choices, "or"),
    )
    hint = add_one_of(Option("from", version) for version in choices)
    return OriginQuestion(Finding("unknown-origin", "error", message, hint, place), choices)


def which_parent(preset: str, parents: Iterable[str], place: Location) -> OriginQuestion:
    choices = tuple(dict.fromkeys(parents))
    message = msg(
        'preset "{preset}" is not migrated yet: the result depends on whether it is a copy of {parents}',
        preset=preset,
        parents=listing(choices, "or"),
    )
    hint = add_one_of(Option("parent", f"{preset}={name}") for name in choices)
    return OriginQuestion(Finding("unknown-origin", "error", message, hint, place), choices, preset)
