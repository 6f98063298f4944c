"""What spares a command the work on a whole file or folder gives exactly what the plain way gives."""

import random
import re
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from test_edit_properties import some_value, written

from dshconf.editing.fixes import file_text
from dshconf.editing.fixes.context import FixContext
from dshconf.editing.text.line_edits import LineEdits
from dshconf.editing.text.lines import line_span
from dshconf.editing.text.short_text import shortened
from dshconf.fs.machine import Machine
from dshconf.plugins.reach.digests import dependency_digest, one_look, package_digest
from dshconf.plugins.reach.model import Dependency
from dshconf.secrets import known_words
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import ABSENT, leaves

NO_SECOND_PARSER = SimpleNamespace(stack=SimpleNamespace(runtime=SimpleNamespace(patch_parser=None)))


def outcome(change, *arguments):
    try:
        return change(*arguments)
    except UnreadableError as error:
        return error.rule_id


@pytest.mark.parametrize("seed", range(4))
def test_a_fix_of_a_short_text_is_that_of_the_whole(seed, monkeypatch):
    rng, cut = random.Random(seed), 0
    for _ in range(25):
        value = [
            {"insert": [{"a": some_value(rng), "b": some_value(rng, 1)} for _ in range(rng.randint(1, 7))]}
            if rng.random() < 0.4
            else some_value(rng)
            for _ in range(rng.randint(3, 8))
        ]
        source = written(rng, value).replace("\\ud83d\\ude00", "😀")  # only js-yaml reads such a pair
        text = file_text.FileText(NO_SECOND_PARSER, Path("patch.yml"), source)
        context, paths = FixContext(text, None), [path for path, _ in leaves(value)]
        for path in rng.choices(paths, k=8):
            path = path[: rng.randint(1, len(path))]
            new = ABSENT if rng.random() < 0.3 else some_value(rng)
            change = (context.changed, path, new)
            if isinstance(path[-1], str) and rng.random() < 0.3:
                change = (context.renamed, path, "other", new)
            found = outcome(*change)
            with monkeypatch.context() as plain:
                plain.setattr(file_text, "shortened", lambda *_: None)
                assert found == outcome(*change), (text.text, change[1:])
            cut += shortened(text.splicer, text.document.value, path) is not None
    assert cut > 100


def test_what_a_fix_reads_does_not_grow_with_its_file(monkeypatch):
    read, longest = file_text.FileText.read, []
    for count in (100, 900):
        rows = "".join(f"    - id: r{n}\n      disabled: 'no'\n" for n in range(count))
        patches = "".join(f"- id: r{n}\n  disabled: 'no'\n" for n in range(count))
        text = file_text.FileText(NO_SECOND_PARSER, Path("patch.yml"), f"- insert:\n{rows}{patches}- insert:\n{rows}")
        assert len(text.document.value) == count + 2
        lengths = []
        with monkeypatch.context() as counting:
            counting.setattr(file_text.FileText, "read", lambda s, t, to=lengths: to.append(len(t)) or read(s, t))
            for path in ((0, "insert", 50, "disabled"), (50, "disabled")):
                assert FixContext(text, None).changed(path, False).count("disabled: false") == 1
        longest.append(max(lengths))
    assert longest[0] == longest[1] < 200


def plain_hunk(text, edited):
    old, new = text.splitlines(keepends=True), edited.splitlines(keepends=True)
    start, end = 0, len(old)
    while start < end and new and old[start] == new[0]:
        start, new = start + 1, new[1:]
    while start < end and new and old[end - 1] == new[-1]:
        end, new = end - 1, new[:-1]
    return start, end, new


def test_edits_are_combined_as_by_comparing_every_line():
    rng, pieces = random.Random(0), ["a", "a\n", "b\n", "\n", "\r", "\r\n", "\f"]
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 12)))
        edits, taken = LineEdits(text), []
        for _ in range(4):
            cut = rng.randint(0, len(text))
            edited = text[:cut] + "".join(rng.choices(pieces, k=rng.randint(0, 2))) + text[cut + rng.randint(0, 3) :]
            start, end, new = plain_hunk(text, edited)
            is_apart = not any(other[0] == start or (other[0] < end and start < other[1]) for other in taken)
            assert edits.add(edited) == is_apart, (text, edited)
            taken += [(start, end, new)] if is_apart else []
        lines = text.splitlines(keepends=True)
        for start, end, new in sorted(taken, reverse=True):
            lines[start:end] = new
        assert edits.text(len(taken)) == "".join(lines)


def test_a_line_is_found_as_by_splitting():
    rng = random.Random(0)
    for _ in range(300):
        body = "".join(rng.choices(["a", "键", "\n", "\r", "\r\n"], k=rng.randint(0, 9)))
        text, lines = rng.choice(["", "\ufeff"]) + body, re.split(r"\r\n|\r|\n", body)
        found = [text[slice(*line_span(text, number))] for number in range(len(lines) + 2)]
        assert found == [lines[0], *lines, lines[-1]]


def test_digests_that_share_a_look_are_those_that_do_not(tmp_path):
    rng, machine = random.Random(0), Machine({}, tmp_path, tmp_path, sys.platform)
    folders = [tmp_path / name for name in ("one", "two")]

    def digests():
        return [(package_digest(f, machine), dependency_digest(Dependency("p", None, f), machine)) for f in folders]

    earlier = None
    for turn in range(20):
        file = rng.choice(folders) / rng.choice(["", "lib", ".hidden"]) / rng.choice(["a.js", "b.js", ".c.js"])
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(str(turn))
        with one_look():
            found = digests()
        assert found == digests() != earlier
        earlier = found


def test_a_word_that_is_searched_for_is_one_of_the_list(monkeypatch):
    rng, listed = random.Random(0), known_words._own_words()
    monkeypatch.setattr(known_words, "_own_words", cache(lambda: listed))
    for word in ("", " ", "the file", "file.", *rng.sample(sorted(listed), 40)):
        for asked in (word, word[1:], word + "q", word.upper()):
            known_words._own_words.cache_clear()
            assert known_words.KnownWords.is_own(asked) == (asked in listed), asked


def test_a_fix_beside_anchors_and_aliases_is_that_of_the_whole(monkeypatch):
    rng, changed = random.Random(0), 0
    members = ["a: *x", "b: *y", "c: &x {k: 1}", "d: &y [1, *x]", "e: 2", "f: {g: *y}", "h: !!str &x t", "&y i: 3"]
    for _ in range(60):
        entries = ["\n  ".join(rng.sample(members, rng.randint(1, 2))) for _ in range(rng.randint(4, 8))]
        source = "- x: &x {k: 0}\n  y: &y two\n" + "".join(f"- {entry}\n" for entry in entries)
        text = file_text.FileText(NO_SECOND_PARSER, Path("patch.yml"), source)
        if isinstance(outcome(getattr, text, "document"), str):
            continue
        context = FixContext(text, None)
        for path, _ in rng.choices(list(leaves(text.document.value)), k=8):
            path, new = path[: rng.randint(1, len(path))], rng.choice([ABSENT, 5, {"k": 2}])
            change = (context.changed, path, new)
            if isinstance(path[-1], str) and rng.random() < 0.3:
                change = (context.renamed, path, "other")
            found = outcome(*change)
            with monkeypatch.context() as plain:
                plain.setattr(file_text, "shortened", lambda *_: None)
                assert found == outcome(*change), (source, change[1:])
            changed += found.startswith("- ")
    assert changed > 50
