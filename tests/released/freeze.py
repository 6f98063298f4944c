"""Writes the facts and stored files in tests/data/released/, with the Python of a checkout of the release.

    RELEASE/.venv/bin/python tests/released/freeze.py

Add the release to `pins.RELEASES` first. The home and the policy are the inputs. The facts of earlier releases are
kept, and so are their folders. Never freeze with later code to make a test pass.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path += [str(Path(__file__).resolve().parents[1] / folder) for folder in ("support", "support/guard")]

import pins
from released_runs import BOOTS, RALPH, RUNS, last_command, prepare
from sandbox import Sandbox

from dshconf.base.rules import AUDIT_RULES
from dshconf.check.rule_ids import RULE_IDS
from dshconf.check.rules import RULES as CHECK_RULES

RELEASE = pins.RELEASES[-1]
STORED = pins.DATA / RELEASE
EDITS = (
    "set rich greeter config.greeting 早上好",
    f"bundle add rich {RALPH}",
    "disable rich tracker",
    "undo rich",
    "unset rich web-search-deepseek config.apiKey",
    "enable rich tool-todo --layer home",
    "disable rich tool-web --layer extra.yml",
)


def save(name, facts):
    (pins.DATA / f"{name}.json").write_text(json.dumps(facts, indent=1) + "\n", encoding="utf-8")


def freeze_facts(name, facts):
    """Replace the facts of the release before, all of which must still hold."""
    broken = pins.lost(pins.frozen(name), facts)
    assert not broken, broken
    save(name, facts)


def add_to_lists(name, lists):
    """Add to the lists of the release before, and take nothing from them."""
    merged = pins.frozen(name)
    for key, items in lists.items():
        merged[key] = sorted({*merged.get(key, ()), *items})
    save(name, merged)


def freeze_answers(folder):
    described = {key.rpartition(".")[0] for key in pins.schema_facts() if " " not in key}
    answers = {}
    for number, (line, status) in enumerate((RUNS | BOOTS).items()):
        box = prepare(Sandbox(folder / str(number)))
        words = last_command(box, line)
        if output := box.dshconf(*words, "--format", "json", status=status).stdout:
            # What the schemas leave open holds a configuration's own keys, which are no fields of ours.
            fields = pins.answer_fields(json.loads(output), words[0])
            answers[line] = {field for field in fields if field.rpartition(".")[0] in described}
    add_to_lists("answers", answers)


def freeze_files(box):
    shutil.rmtree(STORED, ignore_errors=True)
    (STORED / "history").mkdir(parents=True)
    shutil.copytree(pins.DATA / "home", box.home, dirs_exist_ok=True)
    box.dshconf("snapshot", "rich", "--platform", "linux", "-o", STORED / "rich.snapshot", status=0)
    pins.furnish(box)
    answer = box.json("audit", "rich", "--policy", "policy.yml", "--platform", "linux", status=1)
    save(f"{RELEASE}/policy-findings", pins.verdicts(answer["findings"]))
    box.dshconf("checkpoint", "rich", "--name", "good", status=0)
    shutil.copytree(pins.state_folder(box, "checkpoints"), STORED / "checkpoints", copy_function=shutil.copyfile)
    for line in EDITS:
        box.dshconf(*line.split(), status=0)
    for record in pins.state_folder(box, "history").glob("0*.json"):
        text = record.read_text(encoding="utf-8").replace(str(box.root), "/scratch")
        (STORED / "history" / record.name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    commit = subprocess.check_output(["git", "describe", "--always", "--dirty"], cwd=pins.SOURCE, text=True).strip()
    assert commit == RELEASE, f"this Python imports dshconf at {commit}, not the release"
    freeze_facts("api", pins.api_facts())
    freeze_facts("commands", pins.command_facts())
    freeze_facts("schemas", pins.schema_facts())
    other_ids = RULE_IDS - set(CHECK_RULES) - set(AUDIT_RULES)
    add_to_lists("rule-ids", {"check": CHECK_RULES, "audit": AUDIT_RULES, "others": other_ids})
    with tempfile.TemporaryDirectory() as scratch:
        freeze_files(Sandbox(Path(scratch, "files")))
        freeze_answers(Path(scratch))
