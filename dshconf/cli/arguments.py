"""Lets every command leave out its PROFILE, or take it as --profile NAME.

A command declares all its arguments, the profile first. Here the words that were given are shared out among them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from typer.core import TyperCommand

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.messages import listing, msg, plural, quoted
from dshconf.operations.session import Session

PROFILE_OPTION = "named_profile"  # the parameter of --profile
_PROFILE_OR_SNAPSHOT, _OLD_SIDE = "subject", "old"
PROFILE_PARAMETERS = ("profile", _PROFILE_OR_SNAPSHOT, _OLD_SIDE)  # what a command may call its first argument

RUNTIME_VALUE = "RUNTIME"  # what the help calls the value of each option that names a dsh
_GIVEN = "dshconf.given"  # in the context's `meta`: the parameters, each as often as it was given


class Words(NamedTuple):
    """The words of a command line that are no options."""

    all: list[str]
    before_dashes: int  # how many of them stand before `--`


class ProfileCommand(TyperCommand):
    """Keeps its Words in the context's `obj`. `share_out` checks their number, once it knows which is the profile."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        parsed, extra, ctx.meta[_GIVEN] = self.make_parser(ctx).parse_args(list(args))
        if not any(parameter.name == PROFILE_OPTION for parameter in self.params):
            return super().parse_args(ctx, args)
        words: list[str] = []
        for slot in slots_of(ctx):
            value = parsed.get(slot.name)
            if value is not None:
                words += value if slot.nargs == -1 else [value]
        words += extra
        after_dashes = len(args) - args.index("--") - 1 if "--" in args else 0
        ctx.obj = Words(words, max(len(words) - after_dashes, 0))
        if ctx.resilient_parsing:  # for the shell's completion
            return super().parse_args(ctx, args)
        lacking = 1 + sum(slot.required for slot in slots_of(ctx)[1:]) - len(words)
        return super().parse_args(ctx, [""] * lacking + args)


def refuse_second_runtime(context: Any) -> None:
    """Refuse an option that names one dsh and is given twice. The last would win, and seem to answer for both."""
    given = context.meta.get(_GIVEN, []) if context else []
    for parameter in given:
        if parameter.metavar == RUNTIME_VALUE and not parameter.multiple and given.count(parameter) > 1:
            message = msg("{option} is given more than once, and names only one dsh", option=parameter.opts[0])
            hint = msg("give it once; to compare versions, use `upgrade --to` or `plugins --on`")
            raise refusal("bad-option", message, hint)


def slots_of(context: Any) -> list[Any]:
    """List the arguments that a command declares."""
    return [parameter for parameter in context.command.params if parameter.param_type_name == "argument"]


def share_out(session: Session, context: Any, named: str | None, *, writes: bool, needs_one: bool) -> dict[str, Any]:
    """Return the value of each argument. `named` is that of --profile. Only without `needs_one` may none be found."""
    first, *slots = slots_of(context)
    words: Words = context.obj
    profile, rest = named, words.all
    if named is not None and first.name == _OLD_SIDE and len(rest) == 1:  # `diff OLD --profile NEW`
        profile, rest = rest[0], [named]
    elif named is None and _starts_with_profile(session, words, first, slots, writes=writes):
        profile, rest = rest[0], rest[1:]
    _check_count(rest, slots, None if named is not None else profile)
    if profile is None and writes and [slot.name for slot in slots] == ["row", "more"]:
        from dshconf.operations.first_word import refuse_late_profile

        refuse_late_profile(session, rest[1:])
    values = {}
    for place, slot in enumerate(slots):
        if slot.nargs == -1:
            values[slot.name] = rest[place:] or None
        else:
            values[slot.name] = slot.type_cast_value(context, rest[place]) if place < len(rest) else slot.default
    if profile is None and needs_one:
        from dshconf.operations.profile_in_use import profile_in_use

        profile = profile_in_use(session, writes=writes, fallback=first.default)
    return {first.name: profile, **values}


def _starts_with_profile(session: Session, words: Words, first: Any, slots: Sequence[Any], *, writes: bool) -> bool:
    """The number of words mostly tells. Only where it does not is the first of them looked up."""
    if not words.all:
        return False
    count, least = len(words.all), sum(slot.required for slot in slots)
    if slots and slots[-1].metavar.startswith("[--"):
        # Any word can be passed on to another program, so only `--` shows that the profile is left out.
        count = words.before_dashes
        if count != least:
            return True
    elif first.name == _OLD_SIDE or (count > len(slots) and not any(slot.nargs == -1 for slot in slots)):
        return True
    from dshconf.operations.first_word import is_snapshot, stands_for_profile

    if first.name == _PROFILE_OR_SNAPSHOT and is_snapshot(session, words.all[0]):
        return True
    return stands_for_profile(session, words.all[0], slots[0].name, is_needed=count <= least, writes=writes)


def _check_count(words: Sequence[str], slots: Sequence[Any], leading_profile: str | None) -> None:
    if missing := [slot.metavar for slot in slots[len(words) :] if slot.required]:
        raise _lacking(missing, leading_profile)
    extra = words[len(slots) :]
    if extra and not any(slot.nargs == -1 for slot in slots):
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
