"""Mask a translated message by its English.

The rules that find secrets and unknown words rest on spaces, ASCII punctuation and dshconf's English vocabulary. So
they judge the English sentence, and the translation gets each argument as it stands there afterwards. It thus shows
only its own template and what English would show.
"""

from __future__ import annotations

from collections.abc import Callable

from dshconf.base.messages import Message
from dshconf.secrets.masking import MASK


class _Argument:
    """Stands in a sentence for an argument: first as a mark that says where it is, and then as its masked text."""

    def __init__(self, value: object, number: int) -> None:
        self.value, self.number = value, number
        self.plain = ""
        self.masked: str | None = None

    def __format__(self, form: str) -> str:
        if self.masked is not None:
            return self.masked
        self.plain = format(self.value, form)
        return f"\0{self.number}\0"


def masked_translation(message: Message, mask: Callable[[str], str]) -> str:
    english = str(message)
    masked = mask(english)
    if masked == english:
        return message.render()
    arguments: list[_Argument] = []

    def hold(value: object) -> _Argument:
        arguments.append(_Argument(value, len(arguments)))
        return arguments[-1]

    pieces = message.in_english(hold).split("\0")
    placed = [arguments[int(number)] for number in pieces[1::2]]
    texts = _masked_arguments(masked, pieces[::2], [argument.plain for argument in placed])
    if texts is None:  # a mask reaches into the template, so an argument is either untouched or hidden as a whole
        texts = [each.plain if masked.count(each.plain) >= english.count(each.plain) else MASK for each in placed]
    for argument, text in zip(placed, texts, strict=True):
        if argument.masked in (None, argument.plain):  # of two uses, the one that hides something counts
            argument.masked = text
    # An argument that English leaves out is the count of a plural.
    shown = (argument.value if argument.masked is None else argument for argument in arguments)
    return message.render(lambda _: next(shown))


def _masked_arguments(masked: str, literals: list[str], plain: list[str]) -> list[str] | None:
    """Return what stands between the template's own pieces, or None if one of those is not there any more."""
    if not masked.startswith(literals[0]):
        return None
    rest, found = masked.removeprefix(literals[0]), []
    for number, (argument, literal) in enumerate(zip(plain, literals[1:], strict=True), 1):
        if number == len(plain):
            end = len(rest) - len(literal) if rest.endswith(literal) else -1
        elif rest.startswith(argument + literal):
            end = len(argument)
        else:
            end = rest.find(literal)
        if end < 0:
            return None
        found.append(rest[:end])
        rest = rest[end + len(literal) :]
    return found
