"""Give a class its constructor without compiling one.

`dataclass` and `namedtuple` compile a function for each class, which was a seventh of a whole `check`. But classes with
as many fields differ only in their names, so one model is compiled for each number of fields, and then renamed.
"""

from collections.abc import Sequence
from types import FunctionType
from typing import Any


def model_fields(count: int) -> list[str]:
    return [f"field{number}" for number in range(count)]


def renamed(model: Any, owner: type, fields: Sequence[str], defaults: Sequence[object]) -> FunctionType:
    """Copy a model's constructor for a class with these fields, of which the last have these defaults."""
    names = dict(zip(model_fields(len(fields)), fields, strict=True))
    code = model.__code__.replace(
        co_varnames=tuple(names.get(name, name) for name in model.__code__.co_varnames),
        co_names=tuple(names.get(name, name) for name in model.__code__.co_names),
    )
    function = FunctionType(code, model.__globals__, model.__name__, tuple(defaults), model.__closure__)
    function.__qualname__ = f"{owner.__qualname__}.{model.__name__}"
    return function
