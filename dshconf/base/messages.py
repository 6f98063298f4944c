"""Text for people: a whole sentence with named arguments, which becomes a string only when it is shown.

Babel extracts the literal first argument of `msg` and `say`, and the first two of `plural`:

    pybabel extract --no-default-keywords -k msg -k say -k plural:1,2 -o dshconf.pot dshconf

Its default keywords would take a variable `_` for a call. On Python 3.11 it cannot see a call inside an f-string.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Literal

Word = Callable[[Any], object]  # gives what stands in the text for an argument, such as the words of a command


def _unchanged(argument: object) -> object:
    return argument


class Message:
    """A template in the syntax of `str.format`, and its arguments. Make one with `msg`, `plural` or `verbatim`."""

    __slots__ = ("arguments", "plural", "template")

    def __init__(self, template: str, arguments: dict[str, Any], plural: str | None = None) -> None:
        self.template, self.arguments, self.plural = template, arguments, plural

    def render(self, word: Word = _unchanged) -> str:
        """Return the text for a person to read."""
        template = self.template
        if self.plural is not None and self.arguments["count"] != 1:
            template = self.plural
        worded = {}
        for name, value in self.arguments.items():
            worded[name] = value.render(word) if isinstance(value, Message) else word(value)
        return template.format_map(worded)

    def __str__(self) -> str:
        """Return the English text, for what is stored or read by programs."""
        return self.render()

    def __repr__(self) -> str:
        return f"<{self.render()!r}>"

    def __bool__(self) -> bool:
        return bool(self.template)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.template, self.arguments) == (other.template, other.arguments)

    def __hash__(self) -> int:
        try:
            return hash((self.template, frozenset(self.arguments.values())))
        except TypeError:  # a value from a user's file may be a list where a name belongs
            return hash(self.template)

    def values(self) -> list[Hashable]:
        """List the arguments, and those of the messages among them, in the order in which they were given."""
        found: list[Hashable] = []
        for value in self.arguments.values():
            found += value.values() if isinstance(value, Message) else [value]
        return found

    def with_values(self, change: Word) -> Message:
        """Return the same sentence, with `change` applied to each of its `values`."""
        changed = {
            name: value.with_values(change) if isinstance(value, Message) else change(value)
            for name, value in self.arguments.items()
        }
        return type(self)(self.template, changed, self.plural)


EMPTY = Message("", {})


def msg(template: str, /, **arguments: Hashable) -> Message:
    return Message(template, arguments)


def plural(one: str, many: str, count: int, /, **arguments: Hashable) -> Message:
    """Make a message whose form depends on a number, which both forms may show as `{count}`."""
    return Message(one, {"count": count, **arguments}, many)


def say(template: str, /, **arguments: Hashable) -> str:
    """Make a message and render it at once. This is for the front ends, which show it next."""
    return Message(template, arguments).render()


def verbatim(text: str) -> Message:
    """Wrap text that is not dshconf's own and is never translated, such as a plugin's error."""
    return Message("{text}", {"text": text}) if text else EMPTY


def joined(parts: Iterable[Message | str], separator: str = ", ") -> Message:
    """Put punctuation between names, or between whole sentences. Empty ones are left out."""
    present = {f"part{number}": part for number, part in enumerate(filter(None, parts))}
    return Message(separator.join(f"{{{name}}}" for name in present), present)


def either(steps: Iterable[Message]) -> Message:
    """Offer some next steps as alternatives. Empty ones are left out."""
    found = EMPTY
    for step in filter(None, steps):
        found = msg("{first}, or {second}", first=found, second=step) if found else step
    return found


def listing(words: Iterable[Hashable], conjunction: Literal["and", "or"] = "and", limit: int = 8) -> Message:
    """Make a list such as "a, b and c"."""
    items = [word if isinstance(word, Message) else Message("{text}", {"text": word}) for word in words]
    if len(items) > limit:
        items[limit - 1 :] = [msg("{count} more", count=len(items) - limit + 1)]
    if len(items) < 2:
        return items[0] if items else EMPTY
    if conjunction == "or":
        return msg("{others} or {last}", others=joined(items[:-1]), last=items[-1])
    return msg("{others} and {last}", others=joined(items[:-1]), last=items[-1])


def quoted(words: Iterable[str], conjunction: Literal["and", "or"] = "and", limit: int = 8) -> Message:
    return listing((Message('"{text}"', {"text": word}) for word in words), conjunction, limit)
