"""The registry holds the ids that the source uses, and no others. `box.dshconf` checks those that a run shows."""

import ast
import re
from itertools import permutations

import pytest
from sandbox import ROOT

from dshconf.base import rules
from dshconf.check.rule_ids import GROUPS, RULE_IDS

DECLARATIONS = (ROOT / "dshconf/base/rules.py", ROOT / "dshconf/check/rule_ids.py")
PLACE_OF_THE_ID = {"Finding": 0, "refusal": 0, "notice": 0, "advice": 0, "Stop": 0, "Risk": 0, "stop_at": 1}


@pytest.fixture(scope="module")
def trees():
    files = (file for file in (ROOT / "dshconf").rglob("*.py") if file not in DECLARATIONS)
    return {file: ast.parse(file.read_bytes()) for file in files}


@pytest.fixture(scope="module")
def nodes(trees):
    return [node for tree in trees.values() for node in ast.walk(tree)]


@pytest.mark.slow
def test_every_id_in_the_source_is_registered(nodes):
    calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) in PLACE_OF_THE_ID]
    arguments = [argument for call in calls for argument in call.args[PLACE_OF_THE_ID[ast.unparse(call.func)] :][:1]]
    used = {argument.value for argument in arguments if isinstance(argument, ast.Constant) and argument.value}
    assert len(used) > 100
    assert used - RULE_IDS == set()


def test_every_registered_id_is_in_the_source(nodes):
    strings = {node.value for node in nodes if isinstance(node, ast.Constant)}
    built = {f"{demand}-{kind}" for demand in ("required", "forbidden") for kind in ("bundle", "package", "tool")}
    assert RULE_IDS - strings - built == set()


def test_every_declared_rule_is_registered_and_named_for_its_id():
    declared = {name: rule for name, rule in vars(rules).items() if isinstance(rule, rules.Rule)}
    assert {rule.id for rule in declared.values()} - RULE_IDS == set()
    for name, rule in declared.items():
        assert rules.rule_of(name.lower().replace("_", "-")) is rule


def holds_an_id(node):
    return any(isinstance(part, ast.Constant) and part.value in RULE_IDS for part in ast.walk(node))


def comparisons_with_strings(tree):
    """List the tests of a rule's id against text that the source spells out, be it in a table or behind a name."""
    tables = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and not isinstance(node.value, ast.Call) and holds_an_id(node.value):
            tables.add(ast.unparse(node.targets[0]))

    def is_rule(text):
        return re.search(r"(\.|^)rule(_id|\.id)?\b(?!\.\w)", text)

    def is_spelt_out(node):
        text = ast.unparse(node)
        if isinstance(node, ast.Constant):
            return isinstance(node.value, str)
        if isinstance(node, ast.Tuple | ast.List | ast.Set | ast.Dict):
            return holds_an_id(node)
        is_constant = re.fullmatch(r"(\w+\.)?[A-Z_]+", text) and not re.fullmatch(r"rules\..*|(AUDIT_)?RULES", text)
        return is_constant or text in tables or text.endswith(".id")

    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("get", "startswith", "endswith"):
            sides = [node.func.value, *node.args[:1]]
        elif isinstance(node, ast.Subscript):
            sides = [node.value, node.slice]
        else:
            continue
        if any(is_rule(ast.unparse(one)) and is_spelt_out(other) for one, other in permutations(sides, 2)):
            found.append(ast.unparse(node))
    return found


@pytest.mark.parametrize(
    "source",
    [
        'finding.rule_id == "missing-file"',
        '"missing-file" != finding.rule.id',
        'stop.rule_id.startswith("duplicate-")',
        "stop.rule_id in _TABLE",
        "_TABLE[stop.rule_id]",
        'shown = ("condition", "row-disabled"); stop.rule_id in shown',
        '{"condition": 1}.get(stop.rule_id)',
        "stop.rule_id == TURN_HANGS.id",
    ],
)
def test_a_comparison_with_a_string_is_noticed(source):
    assert len(comparisons_with_strings(ast.parse(source))) == 1


@pytest.mark.slow
def test_at_most_ten_comparisons_of_a_rule_with_a_string_remain(trees):
    """Give the rule a property in base/rules.py instead. Those that remain mostly read ids from stored files."""
    found = []
    for file, tree in trees.items():
        found += [f"{file.name}: {each}" for each in comparisons_with_strings(tree)]
    assert len(found) <= 10, "\n".join(found)


def test_an_id_has_one_meaning():
    listed = [name for group in GROUPS for name in group.meanings]
    assert len(listed) == len(set(listed))


def test_a_rule_of_audit_cannot_be_ignored_in_check(box):
    assert "a rule of audit" in box.dshconf("check", "sdk", "--ignore", "full-access", status=2).stderr
