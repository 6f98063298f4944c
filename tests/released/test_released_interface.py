"""A program written against the release keeps working. Additions pass; what is lost or changed fails.

To give up a fact on purpose, write the upgrade step in CHANGELOG.md and list the fact in `pins.WITHDRAWN`.
"""

import json

import pytest
from pins import WITHDRAWN, answer_fields, api_facts, command_facts, frozen, lost, schema_facts
from released_runs import BOOTS, RUNS, TEXT_ONLY, last_command, prepare
from sandbox import ROOT, validator

from dshconf.check.rule_ids import RULE_IDS


def test_the_python_names_and_signatures():
    assert lost(frozen("api"), api_facts()) == []


def test_the_commands_and_flags():
    assert lost(frozen("commands"), command_facts()) == []


def test_the_fields_of_the_schemas():
    assert lost(frozen("schemas"), schema_facts()) == []


@pytest.mark.parametrize("words", WITHDRAWN)
def test_the_changelog_tells_of_what_is_withdrawn(words):
    assert words in " ".join((ROOT / "CHANGELOG.md").read_text(encoding="utf-8").split())


@pytest.mark.sample(20)
@pytest.mark.parametrize("line", [*RUNS, *(pytest.param(line, marks=pytest.mark.boot) for line in BOOTS)])
def test_the_exit_status_and_the_fields_of_the_answer(box, line):
    words, status = last_command(prepare(box), line), (RUNS | BOOTS)[line]
    result = box.dshconf(*words, "--format", "json", status=status)
    if (fields := frozen("answers").get(line)) is None:
        assert result.stderr and not result.stdout
    else:
        answer = json.loads(result.stdout)
        assert sorted(set(fields) - set(answer_fields(answer, words[0]))) == []
        validator(words[0]).validate(answer)


@pytest.mark.sample(10)
@pytest.mark.parametrize("line", RUNS)
def test_the_exit_status_of_the_text_form(box, line):
    box.dshconf(*last_command(prepare(box), line), status=RUNS[line])


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("", 0),
        ("--version", 0),
        ("-h", 0),
        ("check -h", 0),
        ("no-such-command", 2),
        ("why", 2),
        ("check web --no-such-flag", 2),
        *TEXT_ONLY.items(),
        ("launch sdk-minimal -- --dump-config", 0),
        pytest.param("launch sdk-minimal --patch crash.yml", 3, marks=pytest.mark.boot),  # dsh's own
    ],
)
def test_the_exit_status_of_a_real_process(box, line, status):
    prepare(box).dshconf(*line.split(), status=status, process=True)


def test_every_rule_id_is_still_there():
    assert sorted({rule for rules in frozen("rule-ids").values() for rule in rules} - RULE_IDS) == []


def test_every_rule_of_check_can_still_be_ignored(box):
    box.dshconf("check", "sdk-minimal", *(f"--ignore={rule}" for rule in frozen("rule-ids")["check"]), status=0)
    box.dshconf("check", "sdk-minimal", "--ignore=no-such-rule", status=2)


def test_a_policy_can_still_rate_every_rule_of_audit(box):
    box.write("cwd/rated.yml", {"severity": dict.fromkeys(frozen("rule-ids")["audit"], "note")})
    box.dshconf("audit", "sdk-minimal", "--policy", "rated.yml", status=0)
