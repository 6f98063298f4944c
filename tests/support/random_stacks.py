"""Seeded profiles whose patches meet every rule of composition."""

import random

from dshconf.syntax.writer import to_yaml

IDS = ("a", "b", "c", "d", "e", "g", "h", 1, "1")
NAMES = ("one", "two", "./local.js", "../up.js", "/absolute.js")


def random_value(rng, depth=0):
    scalars = [0, 1, True, False, None, "", "no", "1", 1.5, "two\nlines\n", "é: #", {"__jsExpr": "process.env.X"}]
    if depth > 1 or rng.random() < 0.5:
        return rng.choice(scalars)
    if rng.random() < 0.3:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return {key: random_value(rng, depth + 1) for key in rng.sample(["x", "y", "10", "2"], rng.randrange(4))}


def random_rows(rng, depth=0):
    rows = [{"id": rng.choice(IDS), "name": rng.choice(NAMES)} for _ in range(rng.randrange(1, 4))]
    for row in rows:
        if depth < 2 and rng.random() < 0.35:
            row |= {"group": rng.choice([True, True, 1, False]), "config": random_rows(rng, depth + 1)}
        elif rng.random() < 0.6:
            row["config"] = {"key": random_value(rng)}
    return rows


def random_layer(rng):
    makers = [
        lambda: {"insert": random_rows(rng)},
        lambda: {"id": rng.choice(IDS), "insert": random_rows(rng), "disabled": True},
        lambda: {"id": rng.choice(IDS), "config": random_rows(rng, 1)},
        lambda: {"id": rng.choice(IDS), "config": {"key": random_value(rng)}},
        lambda: {"id": rng.choice(IDS), "name": rng.choice(NAMES), "disabled": random_value(rng)},
        lambda: {"id": rng.choice([*IDS, "", None]), rng.choice(["disabled", "group", "7"]): random_value(rng)},
    ]
    patches = [rng.choice(makers)() for _ in range(rng.randrange(9))]
    return rng.choice([patches, to_yaml(patches)])


def random_stack(box, seed):
    """Writes the profile `mine`, and returns its overlays."""
    rng = random.Random(seed)
    box.bundle("mine", "first", [{"insert": random_rows(rng)} for _ in range(3)])
    box.bundle("mine", "second", random_layer(rng))
    box.profile("mine", ["first", "second"])
    box.patch("mine", random_layer(rng))
    box.write("home/cordis.patch.yml", random_layer(rng))
    return [box.write(f"overlay {number}.yml", random_layer(rng)) for number in range(rng.randrange(4))]
