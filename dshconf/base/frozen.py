"""Declare an immutable dataclass that is quick to define.

`dataclass(frozen=True)` compiles six methods for each class. Here at most `__init__` is compiled, and it is mypy that
refuses an assignment. The classes of the Python API are frozen in earnest.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import Field, dataclass, field, fields, make_dataclass
from functools import cache
from operator import attrgetter
from reprlib import recursive_repr
from typing import Any, TypeVar, dataclass_transform, overload

from dshconf.base.constructors import model_fields, renamed

T = TypeVar("T")


@overload
def frozen(kind: type[T], /) -> type[T]: ...
@overload
def frozen(*, eq: bool = True, kw_only: bool = False, slots: bool = False) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field, Field))
def frozen(kind: Any = None, /, *, eq: bool = True, kw_only: bool = False, slots: bool = False) -> Any:
    """The options are those of `dataclass`. Methods that the class defines itself are kept."""

    def declare(kind: Any) -> Any:
        kind.__doc__ = kind.__doc__ or kind.__name__  # or `dataclass` would work out a signature for it
        if kw_only or slots or not _has_plain_fields(kind):
            kind = dataclass(kind, repr=False, eq=False, kw_only=kw_only, slots=slots)
            compared = [each.name for each in fields(kind) if each.compare]
        else:
            compared = list(kind.__annotations__)
            defaults = [vars(kind)[name] for name in compared if name in vars(kind)]
            kind.__init__ = renamed(_model(len(compared)).__init__, kind, compared, defaults)
            kind.__dataclass_fields__ = _FieldsOnFirstUse(kind)
        methods = {"__repr__": _repr, **(_comparisons(compared) if eq else {})}
        for name, method in methods.items():
            if vars(kind).get(name) is None:
                setattr(kind, name, method)
        return kind

    return declare if kind is None else declare(kind)


class _FieldsOnFirstUse:
    """Makes a class a real dataclass once `replace` or `fields` asks for that, which for most never happens."""

    def __init__(self, kind: Any) -> None:
        self._kind = kind

    def __get__(self, instance: object, owner: type) -> Any:
        return dataclass(self._kind, init=False, repr=False, eq=False).__dataclass_fields__


def _has_plain_fields(kind: type) -> bool:
    """Tell whether its constructor has nothing to do but to assign each argument."""
    has_extras = "__post_init__" in vars(kind) or any(isinstance(value, Field) for value in vars(kind).values())
    has_marks = any("KW_ONLY" in str(each) or "ClassVar" in str(each) for each in kind.__annotations__.values())
    return kind.__bases__ == (object,) and not (has_extras or has_marks)


@cache
def _model(count: int) -> Any:
    return make_dataclass("Model", model_fields(count), namespace={"__doc__": "Model"}, repr=False, eq=False)


@recursive_repr()
def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _comparisons(names: list[str]) -> dict[str, Any]:
    values = attrgetter("__class__", *names)

    def equals(self: object, other: object) -> Any:
        return values(self) == values(other) if type(other) is type(self) else NotImplemented

    return {"__eq__": equals, "__hash__": lambda self: hash(values(self))}
