"""`frozen` gives what a frozen dataclass has."""

import pickle
from dataclasses import dataclass, field, replace

import pytest

from dshconf.base.frozen import frozen


@frozen
class Pair:
    first: object
    note: str = field(default="", compare=False, repr=False)


@pytest.mark.parametrize("eq", [True, False])
def test_it_compares_hashes_and_prints_as_a_dataclass(eq):
    def behaviour(declare):
        @declare
        class Thing:
            first: object
            note: str = field(default="", compare=False, repr=False)

        one, inner = Thing(1), []
        inner.append(loop := Thing(inner))
        others = (one, Thing(1, "other"), Thing(2), replace(one, first=True), (1,), Pair(1))
        return [one == other for other in others], len(set(others)), repr(one), repr(loop)

    assert behaviour(frozen(eq=eq)) == behaviour(dataclass(frozen=True, eq=eq))


def test_it_survives_a_pickle():
    assert pickle.loads(pickle.dumps(Pair((1, 2)))) == Pair((1, 2))
