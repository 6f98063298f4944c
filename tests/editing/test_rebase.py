"""Seeded properties of the three-way merge, and of writing its result into the user's text."""

import copy
import json
import random

import pytest

from dshconf.editing.rebase import outline, rebase
from dshconf.editing.text.splices import Splicer
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import ABSENT, js, same
from dshconf.syntax.writer import to_flow, to_yaml

LEAVES = [1, 2, True, None, "a", "two\nlines\n", js("a"), js("b"), ["x"], ["x", "y"]]


def some_row(rng, name):
    if rng.random() < 0.2:
        return {"id": name, "config": [some_row(rng, f"{name}{n}") for n in range(rng.randint(1, 3))]}
    return {"id": name, "config": {key: rng.choice(LEAVES) for key in rng.sample("abcd", rng.randint(1, 3))}}


def edited(rng, rows, prefix):
    rows = copy.deepcopy(rows)
    for number in range(rng.randrange(4)):
        action, row = rng.randrange(4), rng.choice(rows)
        if action == 0:
            rows.insert(rng.randrange(len(rows) + 1), some_row(rng, f"{prefix}{number}"))
        elif action == 1 and rows[1:]:
            rows.remove(row)
        elif isinstance(row["config"], list):
            row["config"] = edited(rng, row["config"], f"{prefix}{number}-")
        elif action == 2:
            row["config"][rng.choice("abcde")] = rng.choice(LEAVES)
        elif len(row["config"]) > 1:
            del row["config"][rng.choice(list(row["config"]))]
    return rows


def flat(rows, path=()):
    """Each row, and each value of a row, by where it is."""
    found = {}
    for row in rows:
        place, config = (*path, row["id"]), row["config"]
        found[place] = "row"
        found |= flat(config, place) if isinstance(config, list) else {(*place, k): v for k, v in config.items()}
    return found


def sides(seed):
    rng = random.Random(seed)
    base = [some_row(rng, f"r{n}") for n in range(4)]
    return base, edited(rng, base, "mine"), edited(rng, base, "theirs")


@pytest.mark.slow
@pytest.mark.parametrize("block", range(4))
def test_no_change_is_lost_and_the_rest_follows(block):
    conflicts = 0
    for seed in range(block * 500, block * 500 + 500):
        base, mine, theirs = sides(seed)
        known = json.loads(json.dumps(outline(base)))
        merged, updates = rebase(known, mine, theirs)
        old, own, new, result = map(flat, (base, mine, theirs, merged))
        for place in {*old, *own, *new}:
            was, wanted, default, found = (side.get(place, ABSENT) for side in (old, own, new, result))
            if not same(was, wanted):
                assert same(found, wanted), (seed, place)
            elif all(place[:end] in own and place[:end] in new for end in range(1, len(place))) and wanted != "row":
                assert same(found, default) or (default == "row" and was is ABSENT), (seed, place)
        assert same(rebase(known, base, theirs).value, theirs), seed
        assert same(rebase(known, mine, base).value, mine), seed
        assert same(rebase(known, merged, theirs).value, merged), seed
        conflicts += any(update.kind == "conflict" for update in updates)
    assert conflicts > 5


@pytest.mark.sample(1)
@pytest.mark.parametrize("style", [to_yaml, to_flow, json.dumps, lambda value: json.dumps(value, indent=2)])
def test_the_result_can_be_spliced_into_any_style(style):
    for seed in range(150):
        base, mine, theirs = sides(seed)
        merged = rebase(outline(base), mine, theirs).value
        text = style([{"config": mine}]).replace("\n", "\r\n" if seed % 2 else "\n")
        written = Splicer.of(text).revise((0, "config"), mine, merged).text
        assert same(read_yaml(written, None).value, [{"config": merged}]), (seed, written)
