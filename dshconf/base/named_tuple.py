"""`typing.NamedTuple`, but quick to define. `constructors` says how."""

from __future__ import annotations

from collections import namedtuple
from functools import cache
from typing import TYPE_CHECKING, Any

from dshconf.base.constructors import model_fields, renamed


class _WithFields(tuple[Any, ...]):
    __slots__ = ()
    _fields: tuple[str, ...]

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, /, **changes: Any) -> Any:
        changed = tuple.__new__(type(self), map(changes.pop, self._fields, self))
        if changes:
            raise TypeError(f"{type(self).__name__} has no fields {list(changes)}")
        return changed

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._asdict().items())})"

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)


@cache
def _model(count: int) -> Any:
    return namedtuple("Model", model_fields(count))


class _TupleMaker(type):
    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        if not bases:
            return super().__new__(cls, name, bases, namespace)
        kind: Any = type(name, (_WithFields, *bases[1:]), namespace | {"__slots__": ()})
        kind._fields = fields = tuple(kind.__annotations__)
        model, defaults = _model(len(fields)), [namespace[field] for field in fields if field in namespace]
        kind.__new__ = staticmethod(renamed(model.__new__, kind, fields, defaults))
        for field, model_field in zip(fields, model._fields, strict=True):
            setattr(kind, field, getattr(model, model_field))
        return kind


if TYPE_CHECKING:
    from typing import NamedTuple as NamedTuple
else:

    class NamedTuple(metaclass=_TupleMaker):
        """Derive from it alone, or from it and then `Generic`."""
