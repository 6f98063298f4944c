"""Lets every command leave out its PROFILE, or take it as --profile NAME.

A command declares all its arguments, the profile first. Here the words that were given are shared out among them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.messages import listing, msg, plural, quoted
from dshconf.cli.declarations import Parameter, Words
from dshconf.operations.session import Session

PROFILE_OPTION = "named_profile"  # the parameter of --profile
_PROFILE_OR_SNAPSHOT, _OLD_SIDE = "subject", "old"
PROFILE_PARAMETERS = ("profile", _PROFILE_OR_SNAPSHOT, _OLD_SIDE)  # what a command may call its first argument

RUNTIME_VALUE = "RUNTIME"  # what the help calls the value of each option that names a dsh


def refuse_second_runtime(repeated: Sequence[Parameter]) -> None:
    """Refuse an option that names one dsh and is given twice. The last would win, and seem to answer for both."""
    for parameter in repeated:
        if parameter.notation.metavar == RUNTIME_VALUE:
            flag = parameter.notation.flags[0]
            message = msg("{option} is given more than once, and names only one dsh", option=flag)
            hint = msg("give it once; to compare versions, use `upgrade --to` or `plugins --on`")
            raise refusal("bad-option", message, hint)


def values_of(slots: Sequence[Parameter], words: Sequence[str]) -> dict[str, Any]:
    """Give each argument its word, or else its default."""
    values: dict[str, Any] = {}
    for place, slot in enumerate(slots):
        if place >= len(words):
            values[slot.name] = slot.default
        elif slot.is_list:
            values[slot.name] = list(words[place:])
        else:
            try:
                values[slot.name] = slot.read(words[place])
            except ValueError:
                name = slot.notation.metavar
                message = msg('{name} must be a number, and "{word}" is none', name=name, word=words[place])
                raise refusal("bad-option", message, msg("add --help to see examples")) from None
    return values


def share_out(
    session: Session, all_slots: Sequence[Parameter], words: Words, named: str | None, *, writes: bool, needs_one: bool
) -> dict[str, Any]:
    """Return the value of each argument. `named` is that of --profile. Only without `needs_one` may none be found."""
    first, *slots = all_slots
    profile, rest = named, words.all
    if named is not None and first.name == _OLD_SIDE and len(rest) == 1:  # `diff OLD --profile NEW`
        profile, rest = rest[0], [named]
    elif named is None and _starts_with_profile(session, words, first, slots, writes=writes):
        profile, rest = rest[0], rest[1:]
    _check_count(rest, slots, None if named is not None else profile)
    if profile is None and writes and [slot.name for slot in slots] == ["row", "more"]:
        from dshconf.operations.first_word import refuse_late_profile

        refuse_late_profile(session, rest[1:])
    values = values_of(slots, rest)
    if profile is None and needs_one:
        from dshconf.operations.profile_in_use import profile_in_use

        profile = profile_in_use(session, writes=writes, fallback=first.default)
    return {first.name: profile, **values}


def _starts_with_profile(
    session: Session, words: Words, first: Parameter, slots: Sequence[Parameter], *, writes: bool
) -> bool:
    """The number of words mostly tells. Only where it does not is the first of them looked up."""
    if not words.all:
        return False
    count, least = len(words.all), sum(slot.is_required for slot in slots)
    if slots and str(slots[-1].notation.metavar).startswith("[--"):
        # Any word can be passed on to another program, so only `--` shows that the profile is left out.
        count = words.before_dashes
        if count != least:
            return True
    elif first.name == _OLD_SIDE or (count > len(slots) and not any(slot.is_list for slot in slots)):
        return True
    from dshconf.operations.first_word import is_snapshot, stands_for_profile

    if first.name == _PROFILE_OR_SNAPSHOT and is_snapshot(session, words.all[0]):
        return True
    return stands_for_profile(session, words.all[0], slots[0].name, is_needed=count <= least, writes=writes)


def _check_count(words: Sequence[str], slots: Sequence[Parameter], leading_profile: str | None) -> None:
    if missing := [str(slot.notation.metavar) for slot in slots[len(words) :] if slot.is_required]:
        raise _lacking(missing, leading_profile)
    extra = words[len(slots) :]
    if extra and not any(slot.is_list for slot in slots):
        message = msg("the command has no use for {words} beside --profile", words=quoted(extra))
        raise refusal("bad-option", message, msg("name the profile only once"))


def _lacking(missing: Sequence[str], leading_profile: str | None) -> DshconfError:
    message = plural(
        "the argument {names} is missing", "the arguments {names} are missing", len(missing), names=listing(missing)
    )
    hint = msg("add --help to see examples")
    if leading_profile is not None:
        hint = msg(
            '"{word}" was taken for the profile; if it is meant otherwise, name the profile with --profile NAME',
            word=leading_profile,
        )
    return refusal("bad-option", message, hint)
