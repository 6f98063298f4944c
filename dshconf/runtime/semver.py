"""npm's version ranges with `includePrerelease`, which the Python libraries get wrong."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import TypeAlias

Order: TypeAlias = tuple[int, int, int, tuple[tuple[int, int, str], ...]]
_Bound: TypeAlias = tuple[str, Order]

_NUMBER = r"(?:0|[1-9][0-9]{0,15})"
_IDENTIFIER = r"(?:[0-9]*[a-zA-Z-][a-zA-Z0-9-]*|0|[1-9][0-9]*)"
_PRERELEASE = rf"(?:-({_IDENTIFIER}(?:\.{_IDENTIFIER})*))?"
_BUILD = r"\+[a-zA-Z0-9-]+(?:\.[a-zA-Z0-9-]+)*"
_PART = rf"({_NUMBER}|[xX*])"
_PARTIAL = rf"([v=\s]*){_PART}(?:\.{_PART}(?:\.{_PART}{_PRERELEASE})?)?"
_EXACT = rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER}){_PRERELEASE}(?:{_BUILD})?"
_COMPARE: dict[str, Callable[[Order, Order], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
}
_LONGEST_RANGE = 2000


def order(version: str) -> Order | None:
    """Return a key that sorts versions by precedence, or None if the text is not an exact version."""
    found = re.fullmatch(_EXACT, version[:257])
    return _order([int(part) for part in found.groups()[:3]], found[4]) if found else None


def satisfies(version: str, wanted: str) -> bool:
    """Return whether a version lies in a range. A range that npm rejects matches nothing."""
    key = order(version)
    if key is None or len(wanted) > _LONGEST_RANGE:
        return False
    try:
        options = [_bounds(option.strip()) for option in " ".join(wanted.split()).split("||")]
    except ValueError:
        return False
    return any(all(_COMPARE[sign](key, bound) for sign, bound in option) for option in options)


def _order(numbers: list[int], prerelease: str | None) -> Order:
    major, minor, patch = [*numbers, 0, 0, 0][:3]
    if prerelease is None:
        return major, minor, patch, ((2, 0, ""),)
    return major, minor, patch, tuple((0, int(p), "") if p.isdigit() else (1, 0, p) for p in prerelease.split("."))


def _next(numbers: list[int]) -> Order:
    """The first prerelease after everything that starts with these numbers."""
    return _order([*numbers[:-1], numbers[-1] + 1], "0")


def _numbers(parts: tuple[str | None, ...]) -> list[int]:
    numbers = []
    for part in parts:
        if not part or not part.isdigit():
            break
        numbers.append(int(part))
    return numbers


def _bounds(option: str) -> list[_Bound]:
    option = re.sub(_BUILD, "", option)
    if hyphen := re.fullmatch(rf"\s*{_PARTIAL}\s+-\s+{_PARTIAL}\s*", option):
        low, high = _numbers(hyphen.groups()[1:4]), _numbers(hyphen.groups()[6:9])
        if len(low) == 3 and hyphen[1].strip() not in ("", "v"):
            raise ValueError(option)
        bounds = [(">=", _order(low, hyphen[5] if len(low) == 3 and hyphen[5] else "0"))] if low else []
        if len(high) == 3 and hyphen[10]:
            return [*bounds, ("<=", _order(high, hyphen[10]))]
        return [*bounds, ("<", _next(high))] if high else bounds
    option = re.sub(r"([<>]=?|=) (?=[v=]*[0-9xX*])", r"\1", option)
    option = re.sub(r"(~)>? |(\^) ", r"\1\2", option)
    return [bound for word in option.split() for bound in _comparator(word)]


def _comparator(word: str) -> list[_Bound]:
    found = re.fullmatch(rf"(\^|~>?|[<>]?=?){_PARTIAL}", word)
    if not found:
        raise ValueError(word)
    sign, parts = found[1], found.groups()[2:5]
    numbers = _numbers(parts)
    whole = len(numbers) == 3
    lowest = _order(numbers, found[6] if whole else "0")
    if sign.startswith(("^", "~")):
        kept = next((index + 1 for index, part in enumerate(numbers) if part), 3) if sign == "^" else 2
        return [(">=", lowest), ("<", _next(numbers[:kept]))] if numbers else []
    if any(part and part.isdigit() for part in parts[len(numbers) :]) or (whole and found[2] not in ("", "v")):
        raise ValueError(word)
    if whole:
        return [(sign or "=", lowest)]
    if not numbers:
        return [("<", lowest)] if sign in ("<", ">") else []
    after = _next(numbers)
    partial = {">": [(">=", after)], ">=": [(">=", lowest)], "<": [("<", lowest)], "<=": [("<", after)]}
    return partial.get(sign, [(">=", lowest), ("<", after)])
