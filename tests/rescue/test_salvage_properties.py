"""Damage one entry of a valid patch file: every other entry is kept as it was, and none is made up."""

import pytest
from boots import Site
from hypothesis import assume, given
from hypothesis import strategies as st
from sampling import examples

from dshconf.home.stack import Selection, load_stack
from dshconf.inspection import Inspection
from dshconf.rescue.partial.readable_parts import readable_parts
from dshconf.runtime.files import Texts

SHAPES = [
    "- id: row{n}\n  disabled: true\n",
    "- id: row{n}\n  config:\n    first: {n}\n    nested:\n      second: 'two words'\n      list: [a, b]\n",
    "- id: row{n}\n  config:\n    text: |\n      - id: not-an-entry\n      # no comment\n\n      end\n    after: 1\n",
    '- {{id: row{n}, config: {{key: "value", other: [1, 2]}}}}\n',
    "- insert:\n    - id: row{n}\n      name: some-plugin\n    - id: other{n}\n      name: some-plugin\n",
    "- insert:\n  - id: row{n}\n    name: some-plugin\n    config:\n      path: !!js dshHomePath('x')\n",
    "- id: row{n}  # why\n  config:\n    args:\n    - --flag\n    - value\n",
    "- insert:\n  - id: row{n}\n    name: mcp\n    config:\n      args:\n"
    "        - one\n        - two\n  - id: last{n}\n    name: x\n",
    "- config:\n    first: {n}\n  id: row{n}\n",
]
FILLERS = ["", "", "\n", "# a comment\n"]
SLIPS = {
    "a tab": lambda line, at: "\t" + line.lstrip(" "),
    "one space more": lambda line, at: " " + line,
    "one space less": lambda line, at: line.removeprefix(" "),
    "no indentation": lambda line, at: line.lstrip(" "),
    "no colon": lambda line, at: line.replace(":", "", 1),
    "a full-width colon": lambda line, at: line.replace(": ", "：", 1),
    "no dash": lambda line, at: line.replace("- ", "  ", 1),
    "no space after the dash": lambda line, at: line.replace("- ", "-", 1),
    "another dash": lambda line, at: line.replace("- ", "– ", 1),
    "cut short": lambda line, at: line[: max(at, 1)],
    "repeated": lambda line, at: f"{line}\n{line}" if line.startswith(" ") else line,
    **{f"a stray {mark}": lambda line, at, mark=mark: line[:at] + mark + line[at:] for mark in "\"'[{]}*@`%\x01"},
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """From a patch file's text to whether dsh refuses it, and the entries that a salvage starts from."""
    site = Site.at(tmp_path_factory.mktemp("site"))

    def kept(text):
        stack = load_stack(
            Selection(site.runtime, site.home, "sdk-minimal"), Texts({str(site.home / "cordis.patch.yml"): text})
        )
        sound = readable_parts(Inspection(stack), mend_bundles=True).sound.stack
        return bool(stack.fatal), next(layer for layer in sound.layers if layer.kind == "home").sources[
            0
        ].document.value

    return kept


@examples(400)
@given(st.lists(st.tuples(st.sampled_from(SHAPES), st.sampled_from(FILLERS)), min_size=2, max_size=5), st.data())
def test_damage_to_one_entry_costs_that_entry_and_no_other(read, parts, data):
    entries = [shape.format(n=n) + filler for n, (shape, filler) in enumerate(parts)]
    refused, original = read("".join(entries))
    assert not refused and len(original) == len(entries)
    victim = data.draw(st.integers(0, len(entries) - 1))
    lines = entries[victim].split("\n")
    number = data.draw(st.integers(0, parts[victim][0].count("\n") - 1))
    slip = data.draw(st.sampled_from(sorted(SLIPS)))
    lines[number] = SLIPS[slip](lines[number], data.draw(st.integers(0, len(lines[number]))))
    text = "".join([*entries[:victim], "\n".join(lines), *entries[victim + 1 :]])

    refused, kept = read(text)

    assume(refused)  # else dsh itself reads it, as whatever it now says
    allowed = [original, original[:victim] + original[victim + 1 :]]
    if victim and lines[0].startswith("  config:"):
        # Nothing shows where the entry above ends and this one begins, so keeping either could be keeping half.
        allowed.append(original[: victim - 1] + original[victim + 1 :])
    assert kept in allowed, text
