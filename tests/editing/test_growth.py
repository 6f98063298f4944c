"""Many steps take no more readings of the profile than a few, and give what they would give one by one."""

import random
import re

import pytest
from editing_rig import at_a_terminal, demo, dumped

from dshconf import inspection
from dshconf.editing.fixes import file_text
from dshconf.editing.rows import switches
from dshconf.rescue.doctor.examination import Examination

FIX = ("--fix", "--unsafe-fixes")
PLUGIN = "home/profiles/p/p.mjs"


def rows(count, *lines):
    """A patch that inserts rows which have these lines in turn."""
    written = (f"    - id: r{n}\n      name: ./p.mjs\n      {lines[n % len(lines)]}\n" for n in range(count))
    return "- insert:\n" + "".join(written)


@pytest.fixture
def readings(box, monkeypatch):
    """Run a command, and count how often it composes the profile."""
    box.write(PLUGIN, "export function apply() {}")
    compose, calls = inspection.compose, []
    monkeypatch.setattr(inspection, "compose", lambda *arguments: calls.append(1) or compose(*arguments))

    def count(*words, **options):
        calls.clear()
        box.dshconf(*words, **options)
        return len(calls)

    return count


def switched_off(box):
    return {name for name, row in dumped(box).items() if re.fullmatch(r"r\d+", name) and row.get("disabled") is True}


@pytest.mark.parametrize("layer", ["profile", "home"])
def test_switching_many_rows(box, readings, layer):
    counts = []
    for count in (4, 40):
        demo(box, rows(count, "config: {}", "disabled: false"))
        names = [f"r{n}" for n in range(count)]
        counts.append(readings("disable", "p", *names, "--layer", layer, status=0))
        assert switched_off(box) == set(names)
        counts.append(readings("enable", "p", *names, "--layer", layer, status=0))
        assert switched_off(box) == set()
    assert counts[:2] == counts[2:]


@pytest.mark.parametrize("names", [["notes"], ["plain", "notes"]])
def test_a_switch_that_goes_is_shown_at_the_users_line(box, names):
    demo(box, "- {id: notes, disabled: true}\n- {id: plain, disabled: true}\n- {id: inner, disabled: true}\n")
    shown = box.dshconf("enable", "p", *names, "--dry-run", status=0).stdout
    places = re.findall(r"- disabled: true +profiles.p.cordis.patch.yml:(\d)", shown)
    assert places == ["1", "2"][: len(names)]


ENTRIES = [
    "- id: {id}\n  disabled: true\n",
    "- id: {id}  # why\n  disabled: false  # because\n",
    "- id: {id}\n  inject: []\n",
    "- {{id: {id}, disabled: true, inject: []}}\n",
    "- id: {id}\n  disabled: !!js process.platform === 'none'\n",
    "- insert: [{{id: {id}, name: ./p.mjs}}]\n",
    "# a remark\n",
]
BELOW = rows(5, "config: {}", "disabled: true") + (
    "    - {id: r5, name: 'cordis:group', group: true, config: [{id: r6, name: ./p.mjs}, {id: r7, name: ./p.mjs}]}\n"
    "    - {id: r8, name: ./p.mjs, group: true}\n"
)


@pytest.mark.sample(1)
@pytest.mark.parametrize("seed", range(3))
def test_rows_that_are_switched_together_come_out_as_one_by_one(box, monkeypatch, seed):
    rng, names, written = random.Random(seed), [f"r{n}" for n in range(9)], 0
    demo(box, BELOW)
    for _ in range(20):
        entries = [rng.choice(ENTRIES).format(id=rng.choice(names)) for _ in range(rng.randint(0, 6))]
        text = "".join(entries).replace("\n", rng.choice(["\n", "\r\n"]))
        box.write("cwd/later.yml", rng.choice(["[]"] * 4 + ["- {id: r0, disabled: false}"]))
        words = [rng.choice(["enable", "disable"]), "p", *rng.sample([*names, "r5/r6"], rng.randint(2, 7))]
        words += ["--layer", "mine.yml", "--patch", "mine.yml", "--patch", "later.yml"]
        found = []
        for together in (switches._plan_together, lambda *_, **__: None):
            file = box.write("cwd/mine.yml", text.encode())
            with monkeypatch.context() as patched:
                patched.setattr(switches, "_plan_together", together)
                found.append((box.dshconf(*words).returncode, file.read_bytes()))
        assert found[0] == found[1], (text, words)
        written += found[0][1] != text.encode()
    assert written > 5


@pytest.mark.parametrize("yes", [(), ("--yes",)])
def test_fixes_that_each_need_a_yes(box, readings, yes):
    counts = []
    for count in (4, 40):
        file = demo(box, rows(count, "disabled: off", "disabled: 'yes'"))
        counts.append(readings("check", "p", *FIX, *yes))
        assert len(switched_off(box)) == count // 2
        assert file.read_text().count("disabled: off") == (0 if yes else count // 2)
    assert counts[0] == counts[1]


def test_each_of_those_fixes_gets_its_own_question_once(box, readings):
    file = demo(box, rows(3, "disabled: off"))
    questions = at_a_terminal(box, "y\nn\ny\n", "check", "p", *FIX, status=2).stderr.split("[y/N]")[:-1]
    assert [set(re.findall(r'"(r\d)"', question)) for question in questions] == [{"r0"}, {"r1"}, {"r2"}]
    assert file.read_text() == rows(3, "disabled: false", "disabled: off")


def test_a_yes_for_one_row_does_not_cover_the_rows_that_another_fix_starts(box, readings):
    group = "    - id: g\n      name: cordis:group\n      disabled: off\n      config: [{id: in, name: ./p.mjs}]\n"
    file = demo(box, rows(1, "disabled: off") + group)
    at_a_terminal(box, "y\nn\n", "check", "p", *FIX, status=2)
    assert file.read_text() == rows(1, "disabled: false") + group


def test_fixes_beside_aliases_read_only_their_own_lines(box, readings, monkeypatch):
    read, lengths, longer = file_text.FileText.read, [], []
    monkeypatch.setattr(file_text.FileText, "read", lambda own, text: lengths.append(len(text)) or read(own, text))
    for count in (20, 60):
        text = rows(count, "enabled: false\n      config: *shared").replace("*shared", "&shared {limit: 1}", 1)
        file = demo(box, text)
        lengths.clear()
        readings("check", "p", *FIX)
        assert file.read_text() == text.replace("enabled: false", "disabled: true")
        longer.append(sum(length > 500 for length in lengths))
    assert longer[0] == longer[1]


def test_doctor_mends_many_faults_and_leaves_those_that_widen(box, readings):
    counts = []
    for count in (6, 60):
        file = demo(box, rows(count, "enabled: false", "disabeld: true", "disabled: off"))
        counts.append(readings("doctor", "p", "--no-boot", "--fix", "--yes"))
        assert file.read_text().startswith(rows(count, "disabled: true", "disabled: true", "disabled: off"))
    assert counts[0] == counts[1]


def test_doctor_splits_the_fixes_of_a_rule_to_find_one_that_does_harm(box, monkeypatch):
    box.write(PLUGIN, "export function apply() {}")
    looks = []

    def is_worse_than(now, earlier):
        looks.append(now)
        return now.inspection.rows_by_id["r21"][0].data.get("disabled") is True

    monkeypatch.setattr(Examination, "is_worse_than", is_worse_than)
    demo(box, rows(32, "enabled: false"))
    box.dshconf("doctor", "p", "--no-boot", "--fix", "--yes")
    assert switched_off(box) == {f"r{n}" for n in range(32) if n != 21} and len(looks) < 20


def test_doctor_says_of_each_fix_that_it_would_widen(box):
    box.write("home/profiles/sdk/p.mjs", "export function apply() {}")
    box.patch("sdk", rows(2, "disabled: off"))
    said = box.dshconf("doctor", "sdk", "--no-boot").stdout
    assert said.count("since it would widen") == 2 and "Remedies" not in said
