"""The classes that are quick to define behave as those of the standard library do."""

import copy
import dataclasses
import inspect
import pickle
import typing

import pytest

from dshconf.base import named_tuple
from dshconf.base.frozen import frozen

T = typing.TypeVar("T")


class OurPair(named_tuple.NamedTuple, typing.Generic[T]):
    field1: T  # the names of the model, in another order
    field0: str = "b"
    index: int = 3


class TheirPair(typing.NamedTuple, typing.Generic[T]):
    field1: T
    field0: str = "b"
    index: int = 3


@frozen
class OurRecord:
    field1: int
    field0: str = "b"
    index: int = 3


@dataclasses.dataclass(frozen=True)
class TheirRecord:
    field1: int
    field0: str = "b"
    index: int = 3


def outcome(kind, use):
    try:
        return repr(use(kind)).replace("Their", "Our")
    except (TypeError, ValueError, AttributeError):
        return "refused"


USES = [
    lambda kind: kind(1),
    lambda kind: kind(1, index=4).index,
    lambda kind: kind(field0="x", field1=2),
    lambda kind: kind(),
    lambda kind: kind(1, 2, 3, 4),
    lambda kind: kind(1, field1=2),
    lambda kind: kind(1, other=2),
    lambda kind: (kind(1) == kind(1, "b"), kind(1) == kind(2), hash(kind(1)) == hash(kind(1))),
    lambda kind: pickle.loads(pickle.dumps(kind(1, "x"))),
    lambda kind: copy.deepcopy(kind([1])),
    lambda kind: list(inspect.signature(kind).parameters),
    lambda kind: dataclasses.replace(kind(1), field0="y"),
    lambda kind: (kind(1)._replace(index=9), kind(1)._asdict(), kind._fields, [*kind[int](1)]),
    lambda kind: kind(1)._replace(other=9),
]


@pytest.mark.parametrize("use", USES)
def test_each_use_has_the_same_outcome(use):
    assert outcome(OurPair, use) == outcome(TheirPair, use)
    assert outcome(OurRecord, use) == outcome(TheirRecord, use)


@pytest.mark.parametrize("name", ["index", "other"])
def test_a_tuple_cannot_be_changed(name):
    with pytest.raises(AttributeError):
        setattr(OurPair(1), name, 2)
