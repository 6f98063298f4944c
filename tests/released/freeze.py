"""Writes the facts, snapshot and history in tests/data/released/, with the Python of a checkout of the release.

    RELEASE/.venv/bin/python tests/released/freeze.py

The home, the policy and rule-ids.json are its inputs. Never freeze with later code to make a test pass.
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

RELEASE = "30d540e"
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


def freeze_answers(folder):
    described = {key.rpartition(".")[0] for key in pins.schema_facts() if " " not in key}
    answers = {}
    for number, (line, status) in enumerate((RUNS | BOOTS).items()):
        box = prepare(Sandbox(folder / str(number)))
        words = last_command(box, line)
        if output := box.dshconf(*words, "--format", "json", status=status).stdout:
            # What the schemas leave open holds a configuration's own keys, which are no fields of ours.
            fields = pins.answer_fields(json.loads(output), words[0])
            answers[line] = sorted({field for field in fields if field.rpartition(".")[0] in described})
    save("answers", answers)


def freeze_files(box):
    shutil.copytree(pins.DATA / "home", box.home, dirs_exist_ok=True)
    (pins.DATA / "rich.snapshot").unlink(missing_ok=True)
    box.dshconf("snapshot", "rich", "--platform", "linux", "-o", pins.DATA / "rich.snapshot", status=0)
    pins.furnish(box)
    answer = box.json("audit", "rich", "--policy", "policy.yml", "--platform", "linux", status=1)
    save("policy-findings", pins.verdicts(answer["findings"]))
    for line in EDITS:
        box.dshconf(*line.split(), status=0)
    shutil.rmtree(pins.DATA / "history", ignore_errors=True)
    (pins.DATA / "history").mkdir()
    for record in box.root.glob("user/**/history/*/*.json"):
        text = record.read_text(encoding="utf-8").replace(str(box.root), "/scratch")
        (pins.DATA / "history" / record.name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    commit = subprocess.check_output(["git", "describe", "--always", "--dirty"], cwd=pins.SOURCE, text=True).strip()
    assert commit == RELEASE, f"this Python imports dshconf at {commit}, not the release"
    save("api", pins.api_facts())
    save("commands", pins.command_facts())
    save("schemas", pins.schema_facts())
    with tempfile.TemporaryDirectory() as scratch:
        freeze_files(Sandbox(Path(scratch, "files")))
        freeze_answers(Path(scratch))
