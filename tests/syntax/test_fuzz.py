"""Seeded damage to everything that dshconf parses itself. Each reader gives a true answer or its own refusal."""

import contextlib
import json
import random
import re
import struct

import pytest
from judge import js_yaml
from sandbox import DATA
from test_syntax_properties import SAMPLES, mistyped

from dshconf.base.errors import DshconfError
from dshconf.editing.text.keys import with_value
from dshconf.editing.text.splices import Splicer
from dshconf.review.snapshots.files import parse_snapshot
from dshconf.review.snapshots.load import read_record
from dshconf.runtime import semver
from dshconf.runtime.archives.executable import Executable
from dshconf.runtime.archives.paths import NotPackedError
from dshconf.syntax.damaged_patches import read_entries
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.json_text import read_json, spans
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import ABSENT, leaves, same, value_at

SNAPSHOT = DATA.joinpath("format-1.snapshot").read_text(encoding="utf-8")
PACKED = {"/node/a/package.json": b'{"name": "a"}', "/node/a/lib/empty.js": b"", "/node/b.txt": b"text"}


def executable(offsets=None, after=(), **style):
    def record(name, content):
        return struct.pack("<Q", len(name)) + name + struct.pack("<Q", len(content)) + content

    archive = b"".join(PACKED.values())
    places = {name: [archive.index(content), len(content)] for name, content in PACKED.items()}
    places = (offsets or {}) | places | (offsets or {})
    manifest = json.dumps({"entrypoint": "/node/a", "offsets": places, **dict(after)}, **style).encode()
    return b"program" + record(b"__pkg_archive__", archive) + record(b"__pkg_manifest__", manifest) + b"tail"


def test_a_damaged_executable_is_refused_or_gives_read_errors(tmp_path):
    rng, file, whole = random.Random(1), tmp_path / "dsh", executable()
    file.write_bytes(whole)
    assert {name: Executable(file).read(name) for name in PACKED} == PACKED
    odd = [None, "ab", [], [1], [1, 2, 3], [-1, 2], [2, -9], [0.5, 1], [True, 1], [2**70, -(2**70)], {"a": 1, "b": 2}]
    cases = [whole[:end] for end in range(len(whole))]
    cases += [executable({name: place}) for name in ("/node/b.txt", "/x", "", "x", "//") for place in [*odd, [0, 1]]]
    for _ in range(600):
        at = rng.randrange(len(whole))
        cases.append(whole[:at] + rng.choice([b"", rng.randbytes(1), b"\xff" * 8, b"9", b"-"]) + whole[at + 1 :])
    opened = 0
    for content in cases:
        file.write_bytes(content)
        with contextlib.suppress(NotPackedError):
            archive = Executable(file)
            opened += 1
            for name in (*archive.files, *archive.directories):
                with contextlib.suppress(OSError):
                    read = archive.read(name)
                    assert len(read) == int(re.search(r"\[\s*\d+\s*,\s*(\d+)\s*\]", archive.files[name])[1])
                    assert read in content[: content.index(b"__pkg_manifest__")]
    assert 50 < opened < len(cases) - 50


@pytest.mark.parametrize("name", ["/plain", "/中文", '/a"b', "/a\\b", "/{a}", "/a],", "/[1,2]"])
@pytest.mark.parametrize("escaped", [True, False])
@pytest.mark.parametrize("after", [{}, {"later": {"/node/b.txt": [0, 1]}}])
def test_a_packed_file_is_found_whatever_its_name(tmp_path, name, escaped, after):
    file = tmp_path / "dsh"
    file.write_bytes(executable({name: [2, 4]}, after, ensure_ascii=escaped, separators=(",", ":")))
    archive = Executable(file)
    assert {each: archive.read(each) for each in archive.files} == {name: b"name", **PACKED}


def test_any_text_is_a_range_that_matches_or_not():
    rng = random.Random(2)
    pieces = [*"0012..xX*^~<>= -+v|\t²", "||", " - ", "0.2.1", "-rc.2", "9" * 30]
    answers = [semver.satisfies("0.2.1", "".join(rng.choices(pieces, k=rng.randrange(7)))) for _ in range(5000)]
    assert 100 < sum(answers) < len(answers) / 2


ENTRIES = [
    "- id: a\n  config:\n    list: [1, 2]\n    text: |\n      - one\n      # two\n",
    "# remark\n- insert:\n    - id: b\n      name: '@scope/b'\n      config: &shared {k: v}\n",
    '- id: c\n  disabled: !!js "x ? 1 : 0"\n\n',
    "- {id: d, config: *shared}\n",
    "- id: e\n  config:\n    deep:\n      key: value\n",
]


def test_salvage_keeps_every_undamaged_entry_and_no_part_of_another():
    rng, sound, damaged = random.Random(3), read_yaml("".join(ENTRIES), None).value, 0
    for _ in range(700):
        hit = rng.randrange(len(ENTRIES))
        text = "".join(mistyped(rng, entry[:-1]) + "\n" if n == hit else entry for n, entry in enumerate(ENTRIES))
        document, damage = read_entries(text, js_yaml())
        assert all(piece.first_line <= piece.error.line and piece.error.hint for piece in damage), text
        try:
            whole = read_yaml(text, js_yaml()).value
        except UnreadableError:
            damaged += 1
            # A slip at the start of an entry can join it to the one above, and `d` needs the anchor in `b`.
            spared = [entry for n, entry in enumerate(sound) if n not in (hit, hit - 1) and (n != 3 or hit > 2)]
            assert all(entry in document.value for entry in spared), text
        else:
            assert damage or same(document.value, whole), text
    assert damaged > 100


def test_salvage_of_any_text_accounts_for_its_lines():
    rng = random.Random(4)
    for _ in range(500):
        text = mistyped(rng, "".join(rng.choices(SAMPLES, k=2)))
        document, damage = read_entries(text, js_yaml())
        starts = [document.line_of(n) for n in range(len(document.value))]
        assert not any(piece.first_line <= line <= piece.last_line for piece in damage for line in starts), text


def test_json_spans_hold_their_values():
    rng, read = random.Random(6), 0
    sample = '{"a": [1, -2.5e3, {"": null}], "b\\"": "x\\\\", "c": {"d": [[], {}], "d": "]}"},\r\n\t"\\u00e9": true}'
    for _ in range(3000):
        text = mistyped(rng, sample)
        try:
            value = read_json(text, "package.json")
        except UnreadableError as error:
            assert 1 <= error.line <= text.count("\n") + 1 and error.hint, text
            continue
        read += 1
        places = spans(text)
        for path, leaf in leaves(value):
            assert json.loads(text[places[path].value_start : places[path].end]) == leaf, text
    assert read > 500


def test_a_splice_into_odd_yaml_is_made_or_refused():
    """Its caller reparses the result, so a wrong one is a refusal too. It must stay rare."""
    rng, right, tried = random.Random(7), 0, 0
    for _ in range(2000):
        text = mistyped(rng, rng.choice(SAMPLES))
        try:
            old = read_yaml(text, js_yaml()).value
        except UnreadableError:
            continue
        if isinstance(old, list) and old:
            tried += 1
            path = rng.choice([path for path, _ in leaves(old)])
            new = rng.choice(["x", "two\nlines", {"k": [1]}, *([ABSENT] if isinstance(path[-1], str) else [])])
            with contextlib.suppress(UnreadableError):
                edited = Splicer.of(text).revise(path, value_at(old, *path), new).text
                right += same(read_yaml(edited, js_yaml()).value, with_value(old, path, new))
    assert right > tried * 0.8 > 300


def test_a_mistyped_snapshot_is_refused_or_means_the_same():
    rng, original, refused = random.Random(8), parse_snapshot(SNAPSHOT, "s"), 0
    for _ in range(600):
        text = mistyped(rng, SNAPSHOT)
        try:
            record = parse_snapshot(text, "s")
        except DshconfError as error:
            assert error.findings[0].hint
            refused += 1
        else:
            assert record == original and read_record(record, "s").rows, text
    assert refused > 200
