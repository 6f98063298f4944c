"""Find the smallest sets of pieces that fail a test, with few trials. It knows nothing of dsh.

A part of a configuration can fail for a reason of its own, as when one entry disables a provider and the
entry that inserts another is left out. So a trial counts only if it shows a symptom of the failure that
is being hunted, and a set is blamed only if the rest still fails when that set alone is put back.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Generic, TypeVar

from dshconf.base.frozen import frozen
from dshconf.base.named_tuple import NamedTuple

T = TypeVar("T", bound=Hashable)


class Priorities(NamedTuple, Generic[T]):
    """The pieces to suspect first. `likely` gets a trial of its own, and `possible` never costs an extra one."""

    likely: Collection[T] = ()
    possible: Collection[T] = ()


@frozen
class FailingSet(Generic[T]):
    pieces: tuple[T, ...]  # they fail together, and none of them can be spared
    dropped: T  # the one that was left out of the further search


def find_faults(
    pieces: Sequence[T],
    symptoms: Callable[[frozenset[T]], Collection[Hashable]],
    priorities: Callable[[frozenset[T]], Priorities[T]] = lambda _: Priorities(),
    precious: Collection[T] = (),
) -> list[FailingSet[T]]:
    """Find faults without whose `dropped` pieces the rest shows no symptoms. The empty set must show none.

    `symptoms` is asked about some sets twice, so it should remember. Of a set, the last piece that is
    not `precious` is dropped.
    """
    faults: list[FailingSet[T]] = []
    left = list(pieces)
    while left and (hunted := frozenset(symptoms(frozenset(left)))):

        def holds(chosen: frozenset[T], hunted: frozenset[Hashable] = hunted) -> bool:
            return not hunted.isdisjoint(symptoms(chosen))

        found = smallest(left, holds, priorities(frozenset(left)))
        faults.append(FailingSet(found, max(reversed(found), key=lambda piece: piece not in precious)))
        left.remove(faults[-1].dropped)
    for fault in faults[:-1]:
        if not symptoms(frozenset([*left, fault.dropped])):
            faults.remove(fault)
            left.append(fault.dropped)
    return faults


def smallest(
    pieces: Sequence[T], holds: Callable[[frozenset[T]], bool], priorities: Priorities[T] | None = None
) -> tuple[T, ...]:
    """Find a subset for which `holds`, and from which no piece can be taken. It must hold for all, not for none."""
    likely, possible = priorities or Priorities()
    pool = [piece for piece in pieces if piece in likely]
    if not (pool and holds(frozenset(pool))):
        pool = sorted(pieces, key=lambda piece: piece not in possible)
    cut = sum(piece in possible for piece in pool)
    needed: list[T] = []
    while pool and not (needed and holds(frozenset(needed))):
        # The last piece of the shortest prefix that holds is needed. A patch builds on those before it,
        # so a prefix is also the kind of subset that is least likely to fail for a reason of its own.
        length = _shortest_prefix(pool, lambda prefix: holds(frozenset([*needed, *prefix])), cut)
        needed.append(pool[length - 1])
        pool, cut = pool[: length - 1], 0
    for piece in needed[:-1]:
        if holds(frozenset(needed) - {piece}):
            return smallest([other for other in pieces if other in needed and other != piece], holds)
    return tuple(piece for piece in pieces if piece in needed)


def _shortest_prefix(pool: list[T], holds: Callable[[list[T]], bool], cut: int) -> int:
    """Binary search. The first trial is as near to `cut` as it can be without making the search deeper."""
    low, high = 0, len(pool)
    half = 1 << max((high - 1).bit_length() - 1, 0)
    middle = min(max(cut, high - half), half) if 0 < cut < high else high // 2
    while high - low > 1:
        low, high = (low, middle) if holds(pool[:middle]) else (middle, high)
        middle = (low + high) // 2
    return high
