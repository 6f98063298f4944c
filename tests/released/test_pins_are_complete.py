"""Nothing that the last release documents is left without a pin."""

import re
import subprocess

import pytest
from pins import PROMPT, RELEASES, TRANSCRIPTS, frozen
from released_runs import BOOTS, RUNS, TEXT_ONLY
from sandbox import ROOT


def released_page(name):
    """A page of the docs as it was released. The pins are not made from these, so they are a second witness."""
    command = ["git", "show", f"{RELEASES[-1]}:docs/{name}"]
    shown = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    if shown.returncode:
        pytest.skip("this checkout does not have the release's commit")
    return shown.stdout


def pinned_commands():
    """Such as `check` and `bundle add`, but not the group `bundle`."""
    names = {key.removeprefix("dshconf ") for key, fact in frozen("commands").items() if fact == "command"}
    groups = {name.split()[0] for name in names if " " in name}
    return names - groups - {"dshconf"}


def commands_not_in(lines):
    missing = []
    for command in sorted(pinned_commands()):
        if not any(f"{line} ".startswith(f"{command} ") for line in lines):
            missing.append(command)
    return missing


def test_every_documented_rule_is_pinned():
    page = released_page("rules.md")
    documented = set(re.findall(r"(?m)^- `([\w-]+)`:", page))
    for listing in re.findall(r"(?m)^(?:`[\w-]+`[,.]?\s*)+$", page):
        documented.update(re.findall(r"[\w-]+", listing))
    ids = frozen("rule-ids")
    assert documented == {*ids["check"], *ids["audit"], *ids["others"]}
    of_check = page.partition("\n## Verification")[0]
    assert set(re.findall(r"(?m)^- `([\w-]+)`:", of_check)) == set(ids["check"])


def test_every_documented_command_is_pinned():
    documented = re.findall(r"(?m)^`([a-z]+(?: [a-z]+)?)\b.*`\\$", released_page("commands.md"))
    assert set(documented) == pinned_commands()


def test_every_command_has_a_transcript():
    lines = []
    for file in TRANSCRIPTS.glob("*.txt"):
        lines += re.findall(rf"(?m)^{re.escape(PROMPT)}(.*)", file.read_text(encoding="utf-8"))
    assert commands_not_in(lines) == []


def test_every_command_has_a_pinned_exit_status():
    assert commands_not_in([line.rpartition(" && ")[2] for line in RUNS | BOOTS | TEXT_ONLY]) == []


def test_every_command_with_a_json_form_has_a_pinned_answer():
    without = commands_not_in([line.rpartition(" && ")[2] for line in frozen("answers")])
    assert [command for command in without if f"dshconf {command} --format json" in frozen("commands")] == []
