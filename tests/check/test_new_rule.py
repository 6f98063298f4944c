"""Adding a rule with a fix means writing one file."""

import json
import sys

import pytest
from sandbox import BASE

RULE = '''\
"""The prompt is written in capitals."""

from dshconf.check.check_rule import CheckRule, Section
from dshconf.base.messages import msg
from dshconf.syntax.repairs import Repair


def check(context):
    for entry, path, value in context.values:
        if path[-1] == "personaPrefix" and value.isupper():
            yield entry.finding("shouted-prompt", "warning", msg("the prompt shouts"), msg("use small letters"), *path)


def fix(context):
    for path, value in context.on_line():
        return Repair(context.changed(path, value.capitalize()), msg("uses small letters"))


RULE = CheckRule("shouted-prompt", Section.CONFIGS, fixes=(fix,))
'''
# The real CLI, but for one more folder on the path of the rules package, so that the source tree is not written to.
CLI = """\
import sys
from importlib.util import find_spec

spec = find_spec("dshconf.check.rules")
spec.submodule_search_locations.append(sys.argv.pop(1))


class Finder:
    def find_spec(self, name, *_):
        return spec if name == spec.name else None


sys.meta_path.insert(0, Finder())
from dshconf.cli.main import main

main()
"""
PATCH = "- id: system-prompt\n  config:\n    personaPrefix: BE BRIEF  # mine\n"


@pytest.mark.slow
def test_a_rule_in_one_new_file_is_found_and_fixes(box):
    box.profile("sdk", [BASE, "@deepseek-ai/dsh-sdk-app"])
    patch, folder = box.patch("sdk", PATCH), box.root / "rules"
    folder.mkdir()

    def check(*options):
        result = box.run([sys.executable, "-c", CLI, folder, "check", "sdk", "--ignore=dropped-config-keys", *options])
        assert result.returncode in (0, 1) and "Traceback" not in result.stderr, result.stderr
        return result.stdout

    def found():
        return [(finding["rule"], finding["line"]) for finding in json.loads(check("--format", "json"))["findings"]]

    assert found() == []
    box.write("rules/shouted_prompt.py", RULE)
    assert found() == [("shouted-prompt", 3)]
    check("--fix")
    assert patch.read_text(encoding="utf-8") == PATCH.replace("BE BRIEF", "Be brief")
    assert found() == []
