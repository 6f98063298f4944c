"""A run that leaves out the tests marked `slow` takes only a sample of the cases of a costly test."""

from collections import defaultdict

import pytest
from hypothesis import settings


def examples(count):
    """Hypothesis settings for so many examples in a full run. A profile's `max_examples` scales it, as a percentage."""
    return settings(max_examples=count * settings().max_examples // 100)


def mark_slow_beyond_samples(items):
    """Of each test with `@pytest.mark.sample(n)`, mark all cases `slow` but for n that are evenly spread."""
    tests = defaultdict(list)
    for item in items:
        is_left_out = item.get_closest_marker("boot") or item.get_closest_marker("slow")
        if item.get_closest_marker("sample") and not is_left_out:
            tests[item.function].append(item)
    for cases in tests.values():
        (size,) = cases[0].get_closest_marker("sample").args
        kept = {number * len(cases) // size for number in range(size)}
        for index, case in enumerate(cases):
            if index not in kept:
                case.add_marker(pytest.mark.slow)
