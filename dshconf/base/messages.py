"""Text for people: a whole sentence with named arguments, which becomes a string only when it is shown.

`scripts/build_translations.py` extracts the literal templates of `msg`, `say`, `plural` and `term`. On Python 3.11 it
cannot see a call inside an f-string.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Literal

from dshconf.base import language

_AFTER_CONTEXT = "\x04"  # as in a compiled catalog

Word = Callable[[Any], object]  # gives what stands in the text for an argument, such as the words of a command


def _unchanged(argument: object) -> object:
    return argument


class Message:
    """A template in the syntax of `str.format`, and its arguments. Make one with `msg`, `plural` or `verbatim`."""

    __slots__ = ("arguments", "plural", "template")

    def __init__(self, template: str, arguments: dict[str, Any], plural: str | None = None) -> None:
        self.template, self.arguments, self.plural = template, arguments, plural

    def render(self, word: Word = _unchanged) -> str:
        """Return the text for a person to read, in that person's language."""
        if language.is_english():
            return self.in_english(word)
        from dshconf.base.chinese import filled

        worded: dict[str, object] = {}
        nested = []
        for name, value in self.arguments.items():
            if isinstance(value, Message):
                worded[name] = value.render(word)
                nested.append(name)
            else:
                worded[name] = word(value)
        return filled(self._translation(), worded, nested)

    def _translation(self) -> str:
        catalog, template = language.catalog, self.template
        if not (catalog and template):
            return template
        if template.startswith(("{part0}", "{item0}")):
            from dshconf.base.chinese import punctuated

            has_clauses = any(isinstance(value, Message) for value in self.arguments.values())
            return punctuated(template, is_list="item0" in self.arguments or not has_clauses)
        if self.plural is not None:
            return catalog.ngettext(template, self.plural, self.arguments["count"])
        for spelling in (template, template.lower()):  # the system's errors come in both
            if (found := catalog.gettext(spelling)) != spelling:
                return found
        return template.rpartition(_AFTER_CONTEXT)[2]

    def in_english(self, word: Word = _unchanged) -> str:
        template = self.template.rpartition(_AFTER_CONTEXT)[2]
        if self.plural is not None and self.arguments["count"] != 1:
            template = self.plural
        worded = {}
        for name, value in self.arguments.items():
            worded[name] = value.in_english(word) if isinstance(value, Message) else word(value)
        return template.format_map(worded)

    def __str__(self) -> str:
        """Return the English text, for what is stored or read by programs."""
        return self.in_english()

    def __repr__(self) -> str:
        return f"<{self.in_english()!r}>"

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


def term(context: str, words: str, /) -> Message:
    """Make a message of words that mean something else elsewhere. Only a translator sees the context."""
    return Message(context + _AFTER_CONTEXT + words, {})


def say(template: str, /, **arguments: Hashable) -> str:
    """Make a message and render it at once. This is for the front ends, which show it next."""
    return Message(template, arguments).render()


def verbatim(text: str) -> Message:
    """Wrap text that is not dshconf's own and is never translated, such as a plugin's error."""
    return Message("{text}", {"text": text}) if text else EMPTY


def joined(parts: Iterable[Message | str], separator: str = ", ") -> Message:
    """Put punctuation between names, or between whole sentences. Empty ones are left out."""
    return _separated(parts, separator, "part")


def _separated(parts: Iterable[Message | str], separator: str, kind: Literal["part", "item"]) -> Message:
    """Chinese has a comma of its own for the items of a list."""
    present = {f"{kind}{number}": part for number, part in enumerate(filter(None, parts))}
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
    others = _separated(items[:-1], ", ", "item")
    if conjunction == "or":
        return msg("{others} or {last}", others=others, last=items[-1])
    return msg("{others} and {last}", others=others, last=items[-1])


def all_of(clauses: Iterable[Message], limit: int = 8) -> Message:
    """Make "a, b and c" of whole clauses, which Chinese joins in another way than names."""
    items = list(clauses)
    if len(items) > limit:
        others, count = joined(items[: limit - 1]), len(items) - limit + 1
        return msg("{clauses} and {count} more", clauses=others, count=count)
    if len(items) < 2:
        return items[0] if items else EMPTY
    return msg("{clauses} and {last}", clauses=joined(items[:-1]), last=items[-1])


def quoted(words: Iterable[str], conjunction: Literal["and", "or"] = "and", limit: int = 8) -> Message:
    return listing((Message('"{text}"', {"text": word}) for word in words), conjunction, limit)
