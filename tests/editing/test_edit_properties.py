"""Seeded properties of edits, over patch files written in many styles."""

import json
import random
import re

import pytest
from editing_rig import demo, dumped, selection
from hypothesis import given
from hypothesis import strategies as st
from sampling import examples

from dshconf.editing.rows.edits import Edit, plan_edit
from dshconf.editing.store.transaction import commit
from dshconf.editing.text.splices import Splicer
from dshconf.editing.undo import plan_undo
from dshconf.inspection import Inspection
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import ABSENT, is_leaf, js, leaves, same, truthy, value_at
from dshconf.syntax.writer import to_flow

WORDS = [
    "a",
    "no",
    "",
    " x",
    "a: b",
    "a #b",
    "it's",
    '"q"',
    "中文 😀",
    "1",
    "- x",
    "two\nlines\n",
    "x\n# y",
    "[a], {b}",
]
LEAVES = [*WORDS, 0, -2.5, True, None, js("a ? 'b' : c"), js("one\ntwo"), [], {}]
KEYS = ["a", "b", "c", "x y", "k:", "键"]


def some_value(rng, depth=2):
    kind = rng.randrange(4) if depth else 0
    if kind < 2:
        return rng.choice(LEAVES)
    if kind == 2:
        return [some_value(rng, depth - 1) for _ in range(rng.randint(1, 3))]
    return {key: some_value(rng, depth - 1) for key in rng.sample(KEYS, rng.randint(1, 3))}


def written(rng, value):
    """A list or mapping as some person might have typed it. Its comments are numbered."""
    if rng.random() < 0.15:
        return json.dumps(value, indent=rng.choice([None, 2, 4, "\t"]), ensure_ascii=rng.random() < 0.5)
    step, numbers = rng.choice([2, 2, 3, 4]), iter(range(10_000))

    def remark(lead=" "):
        return f"{lead}# note{next(numbers)};" if rng.random() < 0.25 else ""

    def block(holder, pad):
        lines = []
        for key, item in enumerate(holder) if isinstance(holder, list) else holder.items():
            head, inner = pad + ("-" if isinstance(key, int) else f"{to_flow(key)}:"), pad + " " * step
            if rng.random() < 0.2:
                lines.append(remark(pad))
            if isinstance(item, str) and item.endswith("s\n"):
                lines += [f"{head} |{remark()}", *(inner + line for line in item.splitlines())]
            elif item is None and isinstance(key, str):
                lines.append(head + remark())
            elif is_leaf(item) or rng.random() < 0.15:
                lines.append(f"{head} {to_flow(item)}{remark()}")
            elif isinstance(item, list) and rng.random() < 0.2:
                lines += [
                    f"{head} [",
                    *(f"{inner}{to_flow(each, nested=True)}," for each in item),
                    f"{inner}]{remark()}",
                ]
            elif isinstance(key, int) and (body := block(item, inner))[0].strip()[:1] not in ("", "#"):
                lines += [head + body[0][len(head) :], *body[1:]]
            else:
                flush = isinstance(key, str) and isinstance(item, list) and rng.random() < 0.5
                lines += [head + remark(), *block(item, pad if flush else inner)]
        return lines

    lines = [
        rng.choice(["# top", "---", ""]),
        *(block(value, "") or ["[]" + remark()]),
        *rng.choice([[], [""], ["# end", ""]]),
    ]
    return rng.choice(["", "", "\ufeff"]) + rng.choice(["\n", "\r\n"]).join(lines)


def mutated(rng, value):
    if is_leaf(value) or rng.random() < 0.15:
        return some_value(rng) if rng.random() < 0.4 else value
    if isinstance(value, list):
        return [mutated(rng, item) for item in value if rng.random() < 0.8] + [some_value(rng)] * (rng.random() < 0.3)
    kept = {key: mutated(rng, item) for key, item in value.items() if rng.random() < 0.8}
    return kept | ({rng.choice(KEYS): some_value(rng)} if rng.random() < 0.4 else {})


def notes(text):
    return sorted(re.findall(r"# note\d+;", text))


@examples(1500)
@given(st.integers(0, 2**32))
def test_a_splice_gives_the_wanted_value_and_keeps_every_comment(seed):
    rng = random.Random(seed)
    old = [{"k": some_value(rng, 3), "l": some_value(rng)} for _ in range(rng.randint(0, 3))]
    new = [mutated(rng, item) for item in old if rng.random() < 0.8] + [{"m": some_value(rng)}] * rng.randint(0, 1)
    draft = Splicer.of(written(rng, old))
    text = draft.revise((), old, new).text
    assert same(json.loads(text) if draft.is_json else read_yaml(text, None).value, new), (draft.text, text)
    assert notes(text) == notes(draft.text)
    if "\r\n" in draft.text:
        assert "\n" not in text.replace("\r\n", "")


def some_edit(rng, rows):
    row = rng.choice([row for row in rows if row.id and not row.children])
    paths = [("config", *path) for path, _ in leaves(row.data.get("config")) if path]
    paths = [path for path in paths if isinstance(path[-1], str)]  # removing an index twice removes two items
    path = rng.choice([*paths, ("config", "fresh")])
    action = rng.choice(["set", "set", "unset", "enable", "disable"])
    if action in ("enable", "disable"):
        return Edit(action, row.address, ("disabled",), preset=row.preset)
    return Edit(action, row.address, path, some_value(rng) if action == "set" else ABSENT, row.preset)


def untouched(before, after, row_id):
    """Whether every top-level entry that does not name the row is still there, byte for byte and in order."""
    draft, position = Splicer.of(before), 0
    for member in draft.root.members:
        piece = draft.body[member.start : member.value.end]
        if row_id not in piece and (position := after.find(piece, position)) < 0:
            return False
    return before.startswith("\ufeff") == after.startswith("\ufeff")


def check_edit(chosen, file, edit):
    """The edit arrives, the rest stays, a repeat does nothing, and undo restores the bytes. Returns the plan."""
    before = file.read_bytes()
    plan = plan_edit(chosen, edit, force=True)
    commit(plan)
    after = file.read_bytes()
    again = plan_edit(chosen, edit, force=True)
    assert not again.writes
    row = next(row for row in again.before.rows if row.address == edit.row)
    if edit.action in ("set", "unset"):
        assert same(value_at(row.data, *edit.key), edit.value)
    elif edit.action == "disable":
        assert truthy(row.data["disabled"])
    assert untouched(before.decode(), after.decode(), row.id) and notes(before.decode()) == notes(after.decode())
    if plan.writes:
        commit(plan_undo(chosen))
    assert file.read_bytes() == before
    return plan


@pytest.mark.sample(1)
@pytest.mark.parametrize("seed", range(4))
def test_edits_keep_the_rest_settle_and_undo(box, seed):
    rng, file, chosen = random.Random(seed), demo(box), selection(box)
    for _ in range(30):
        own = {"insert": [{"id": "mine", "name": "mine", "config": {"a": some_value(rng)}}]}
        patches = [{"id": name, "config": {"b": some_value(rng)}} for name in ("notes", "plain", "inner", "notes")]
        patches += [{"id": "plain", "disabled": True}, own]
        file.write_bytes(written(rng, rng.sample(patches, rng.randint(0, 5))).encode())
        plan = check_edit(chosen, file, some_edit(rng, Inspection.load(chosen).rows))
    commit(plan)
    assert same(dumped(box), {row.id: row.data for row in plan.after.rows})
