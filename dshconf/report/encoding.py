"""Turn any result into JSON, with its messages worded and its secrets masked."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from types import NoneType
from typing import Any, TypeVar

from dshconf.base.findings import Finding, Location
from dshconf.base.messages import Message
from dshconf.base.results import KEYS, PLAIN
from dshconf.report import shown
from dshconf.report.presenter import Presenter
from dshconf.syntax.values import Mapping, Value

Filler = TypeVar("Filler", bound=Callable[[Any, Presenter], object])
FILLERS: dict[type, Callable[[Any, Presenter], object]] = {}
_JSON = {str, int, float, bool, NoneType, dict}  # a dict that has been masked holds a config value


def result_of(kind: type) -> Callable[[Filler], Filler]:
    """Register the function that gives the result for a type which is none itself.

    It masks each text and config value that it puts in. It may leave messages, findings and other results as they are.
    """

    def register(filler: Filler) -> Filler:
        FILLERS[kind] = filler
        return filler

    return register


@result_of(Finding)
def _finding(finding: Finding, show: Presenter) -> shown.Finding:
    return show.finding(finding)


@result_of(Location)
def _location(place: Location, show: Presenter) -> shown.Location:
    return show.location(place)


def encode(value: object, show: Presenter, *, masks: bool = True) -> Value:
    if type(value) in KEYS:
        return _object(value, show, masks)
    if type(value) is list or type(value) is tuple:
        return [item if type(item) in _JSON and not masks else encode(item, show, masks=masks) for item in value]
    if type(value) in _JSON and not masks:
        return value
    if isinstance(value, str | Message):
        return show.text(value)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, dict):
        return {key: encode(item, show) for key, item in value.items()}
    if isinstance(value, Path):
        return str(value)
    for kind in type(value).__mro__:
        if kind in FILLERS:
            return encode(FILLERS[kind](value, show), show, masks=False)
    raise TypeError(f"{type(value).__name__} is no result: see dshconf/base/results.py")


def _object(result: object, show: Presenter, masks: bool) -> Mapping:
    found: Mapping = {}
    for name, key in KEYS[type(result)].items():
        value = getattr(result, name)
        if masks or type(value) not in _JSON:  # most fields need no call, and a result may have millions
            value = encode(value, show, masks=masks and key.is_masked)
        if key is PLAIN:
            found[name] = value
            continue
        if value is None and key.is_optional:
            continue
        if key.only:
            value = [{kept: item[kept] for kept in key.only} for item in value]
        if key.is_inline:
            found |= value or _object(shown.NOWHERE, show, masks)  # only a location may be missing
        else:
            found[key.name or name] = value
    return found
