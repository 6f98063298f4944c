"""The registry holds the ids that the source uses, and no others. `box.dshconf` checks those that a run shows."""

import ast

from sandbox import ROOT

from dshconf.check.registry import GROUPS, RULE_IDS

NODES = [
    node
    for file in (ROOT / "dshconf").rglob("*.py")
    if file.name != "registry.py"
    for node in ast.walk(ast.parse(file.read_bytes()))
]
PLACE_OF_THE_ID = {"Finding": 0, "refusal": 0, "notice": 0, "advice": 0, "Stop": 0, "Risk": 0, "stop_at": 1}


def test_every_id_in_the_source_is_registered():
    calls = [node for node in NODES if isinstance(node, ast.Call) and ast.unparse(node.func) in PLACE_OF_THE_ID]
    arguments = [argument for call in calls for argument in call.args[PLACE_OF_THE_ID[ast.unparse(call.func)] :][:1]]
    used = {argument.value for argument in arguments if isinstance(argument, ast.Constant) and argument.value}
    assert len(used) > 100
    assert used - RULE_IDS == set()


def test_every_registered_id_is_in_the_source():
    strings = {node.value for node in NODES if isinstance(node, ast.Constant)}
    built = {f"{demand}-{kind}" for demand in ("required", "forbidden") for kind in ("bundle", "package", "tool")}
    assert RULE_IDS - strings - built == set()


def test_an_id_has_one_meaning():
    listed = [name for group in GROUPS for name in group.meanings]
    assert len(listed) == len(set(listed))


def test_a_rule_of_audit_cannot_be_ignored_in_check(box):
    assert "a rule of audit" in box.dshconf("check", "sdk", "--ignore", "full-access", status=2).stderr
