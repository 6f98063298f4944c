"""The search behind bisect and salvage, against made-up tests whose faults are known."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshconf.rescue.bisect.minimize import Priorities, find_faults


def search(size, symptoms, priorities=None, precious=()):
    """The faults, and the number of trials with those of the whole and of nothing."""
    remembered = cache(symptoms)
    assert not remembered(frozenset())
    faults = find_faults(range(size), remembered, lambda _: priorities or Priorities(), precious)
    return faults, remembered.cache_info().misses


def failing(*sets):
    return lambda chosen: ["failed"] if any(set(each) <= chosen for each in sets) else []


@pytest.mark.slow
@given(st.sets(st.integers(0, 63)))
def test_one_culprit_among_64_takes_at_most_10_trials_whatever_is_thought_possible(possible):
    for culprit in range(64):
        faults, trials = search(64, failing([culprit]), Priorities(possible=possible))
        assert [fault.pieces for fault in faults] == [(culprit,)]
        assert trials <= 10


def test_a_right_hunch_saves_trials_and_a_wrong_one_costs_only_its_own():
    assert search(64, failing([41]), Priorities(likely=[41]))[1] == 4
    assert search(20, failing([11]), Priorities(possible=range(10, 14)))[1] < search(20, failing([11]))[1]
    faults, trials = search(64, failing([41]), Priorities(likely=[7]))
    assert ([fault.pieces for fault in faults], trials) == ([(41,)], 11)


@given(st.permutations(range(24)), st.lists(st.integers(1, 3), min_size=1, max_size=3))
def test_finds_each_of_several_independent_sets(order, sizes):
    pieces = iter(order)
    sets = {tuple(sorted(next(pieces) for _ in range(size))) for size in sizes}
    assert {fault.pieces for fault in search(24, failing(*sets))[0]} == sets


@given(st.lists(st.sets(st.integers(0, 9), min_size=1, max_size=3), min_size=1, max_size=4))
def test_with_overlapping_sets_the_rest_passes_and_each_set_is_minimal(sets):
    test = failing(*sets)
    faults, _ = search(10, test)
    rest = frozenset(range(10)) - {fault.dropped for fault in faults}
    assert not test(rest)
    for fault in faults:
        assert test(frozenset(fault.pieces)) and test(rest | {fault.dropped})
        assert not any(test(frozenset(fault.pieces) - {piece}) for piece in fault.pieces)


@given(st.permutations(range(12)), st.sampled_from(["failed", "no provider"]))
def test_does_not_blame_a_piece_that_fails_only_without_its_partner(order, other_symptom):
    culprit, disables, replaces = order[:3]

    def symptoms(chosen):
        return [other_symptom] if disables in chosen and replaces not in chosen else failing([culprit])(chosen)

    assert [fault.pieces for fault in search(12, symptoms)[0]] == [(culprit,)]


def test_of_a_pair_it_drops_the_later_piece_unless_that_is_precious():
    assert search(8, failing([2, 5]))[0][0].dropped == 5
    assert search(8, failing([2, 5]), precious=[5])[0][0].dropped == 2
