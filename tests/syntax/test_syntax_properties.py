"""Our readers and our writer against the runtime's own, on seeded random input."""

import json
import random

import pytest
from folders import node_folder, unpacked
from hypothesis import given
from hypothesis import strategies as st
from judge import js_yaml
from sampling import examples
from sandbox import DATA
from systems import TOO_DEEP

from dshconf.runtime import semver
from dshconf.syntax import libyaml
from dshconf.syntax.document import UnreadableError, decode
from dshconf.syntax.dotenv import assignment_text, read_dotenv
from dshconf.syntax.reader import read_yaml
from dshconf.syntax.values import children, js, number, same
from dshconf.syntax.writer import to_flow, to_yaml

SAMPLES = [decode(file.read_bytes()) for file in sorted(DATA.glob("dialect/*.yml")) if file.stem not in TOO_DEEP]
SLIPS = [
    *" \n:-#\"'[]{},!&*|>?%@`\\.0a\t",
    "\n  ",
    "\n    ",
    ": ",
    "- ",
    " #",
    "!!js ",
    "\r\n",
    "|\n",
    ">-\n",
    "[a, b]",
]


def mistyped(rng, text):
    for _ in range(rng.choice([0, 1, 1, 2, 3])):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice([*SLIPS, *[""] * 12]) + text[at + rng.randrange(2) :]
    return text


def with_lines(document, value):
    lines = document.lines.get(id(value), {})
    inner = [(key, item is None or lines.get(key), with_lines(document, item)) for key, item in children(value)]
    return inner or repr(value)


def test_what_the_fast_reader_is_sure_of_js_yaml_reads_alike():
    rng, compared = random.Random(1), 0
    for _ in range(4000):
        text = mistyped(rng, rng.choice(SAMPLES))
        try:
            fast = libyaml.read(text)
        except UnreadableError:
            continue
        if not fast.doubt and isinstance(fast.value, list | dict):
            exact = js_yaml().read(text)
            assert with_lines(fast, fast.value) == with_lines(exact, exact.value), text
            compared += 1
    assert compared > 500


def test_a_refusal_is_js_yamls_and_has_a_line_and_a_next_step():
    rng, refused = random.Random(2), 0
    for _ in range(1200):
        text = mistyped(rng, rng.choice(SAMPLES))
        try:
            read_yaml(text, js_yaml())
        except UnreadableError as error:
            assert error.line >= 1 and error.cause and error.hint, text
            if error.rule_id != "alias-expansion":
                with pytest.raises(UnreadableError):
                    js_yaml().read(text)
            refused += 1
    assert refused > 200


texts = st.text() | st.lists(st.sampled_from([*SLIPS, "null", "1e3", "0x1", "~", "\x85", "\ufeff"])).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.floats().map(number) | texts | texts.map(js),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


@examples(300)
@given(values)
def test_js_yaml_reads_back_what_we_write(value):
    assert same(js_yaml().read(to_yaml([value])).value, [value])
    assert same(js_yaml().read(to_flow([value])).value, [value])


def random_range(rng):
    def version():
        parts = rng.choices(["0", "0", "1", "2", "2", "3", "x", "*"], k=rng.choice([1, 2, 3, 3, 3]))
        return ".".join(parts) + rng.choice(["", "", "", "-rc.1", "-rc.2", "-0", "+build"])

    def comparator():
        return rng.choice(["", "^", "~", ">", ">=", "<", "<=", "=", "v", ">= ", "~>", "^ "]) + version()

    def option():
        forms = [comparator(), comparator(), f"{comparator()} {comparator()}", f"{version()} - {version()}"]
        return rng.choice([*forms * 5, "latest", "*"])

    return " || ".join(option() for _ in range(rng.choice([1, 1, 2])))


def test_ranges_match_as_in_the_runtimes_semver(box):
    rng = random.Random(3)
    versions = ["0.2.1-rc.2", "0.2.1", "0.1.2-rc.1", "0.2.0", "1.0.0", "0.0.2", "2.1.3-0"]
    cases = [(rng.choice(versions), random_range(rng)) for _ in range(5000)]
    script = """
        const { satisfies } = require(process.argv[1]), cases = JSON.parse(require('fs').readFileSync(0));
        console.log(JSON.stringify(cases.map(([v, range]) => satisfies(v, range, { includePrerelease: true }))));
    """
    result = box.run([node_folder() / "node", "-e", script, unpacked() / "semver"], input=json.dumps(cases))
    answers = json.loads(result.stdout)
    assert 500 < sum(answers) < 4500
    assert [case for case, answer in zip(cases, answers, strict=True) if semver.satisfies(*case) != answer] == []


def random_dotenvs():
    rng = random.Random(4)
    pieces = [*"AB==\n\n \t#'\"`", "\\n", "\r\n", "export ", "KEY=", "\nC=", "value", "${A}", "\ufeff", "é"]
    return ["".join(rng.choices(pieces, k=rng.randrange(14))) for _ in range(4000)]


@pytest.mark.boot
def test_dotenv_is_read_as_the_runtime_reads_it(box):
    files = random_dotenvs()
    box.write("cwd/cases.json", files)
    plugin = """
        import fs from 'node:fs';
        import { parseEnv } from 'node:util';
        export function apply() {
          const cases = JSON.parse(fs.readFileSync('cases.json', 'utf8'));
          fs.writeFileSync('answers.json', JSON.stringify(cases.map((text) => parseEnv(text))));
          process.exit(0);
        }
    """
    box.write("judge.mjs", plugin)
    box.profile("bare", [])
    box.dsh("--profile", "bare", "--patch", box.write("judge.yml", "- insert: [{id: judge, name: ./judge.mjs}]\n"))
    answers = json.loads((box.cwd / "answers.json").read_text(encoding="utf-8"))
    for text, answer in zip(files, answers, strict=True):
        answer.pop("", None)  # no variable can have that name
        assert {name: found.value for name, found in read_dotenv(text).items()} == answer, repr(text)


def test_dotenv_is_written_so_that_it_reads_back():
    for text in random_dotenvs():
        lines = {name: (found.value, assignment_text(name, found.value)) for name, found in read_dotenv(text).items()}
        written = {name: value for name, (value, line) in lines.items() if line}
        again = read_dotenv("".join(line or "" for _, line in lines.values()))
        assert {name: found.value for name, found in again.items()} == written
    assert assignment_text("KEY", "it's # here") == "KEY=`it's # here`\n"
