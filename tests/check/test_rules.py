"""Each rule's docstring holds a bad and a good example. Both are run, and the published page is made from them."""

import runpy

import pytest
from rule_examples import boots, write_bad_example, write_example
from sandbox import ROOT

from dshconf.check.rule_ids import RULE_IDS
from dshconf.check.rules import RULES


@pytest.mark.sample(5)
@pytest.mark.parametrize(
    "rule", [pytest.param(rule, marks=pytest.mark.boot) if boots(rule) else rule for rule in RULES]
)
def test_the_bad_example_gives_one_finding_and_the_good_one_none(box, rule):
    profile, options, good = write_bad_example(box, rule)
    findings = box.json("check", profile, *options)["findings"]
    # The web wheel has two faults of its own.
    (finding,) = [f for f in findings if f["rule"] == rule or "!/" not in f["file"]]
    assert finding["rule"] == rule
    assert finding["hint"] or finding["severity"] == "note"
    folder = box.root / "user" if rule == "skill-of-other-client" else box.home
    assert finding["file"].startswith(str(folder))

    write_example(box, profile, good)
    left = box.json("check", profile, *options, status=0)["findings"]
    assert [finding for finding in left if str(folder) in finding["file"]] == []


def test_the_page_of_rules_is_current():
    page = runpy.run_path(str(ROOT / "scripts/build_rules_page.py"))["page"]()
    assert (ROOT / "docs/rules.md").read_text(encoding="utf-8") == page, "run scripts/build_rules_page.py"


def test_rule_explains_an_id_without_a_runtime(box):
    said = box.dshconf("rule", "overridden-patch", status=0, DSHCONF_RUNTIME="missing").stdout
    assert "A later layer replaces the same key" in said
    assert "  ../../cordis.patch.yml\n    - id: agent-instructions\n" in said
    assert "There is no such checkpoint." in box.dshconf("rule", "unknown-checkpoint", status=0).stdout
    assert 'did you mean "overridden-patch"' in box.dshconf("rule", "overriden-patch", status=2).stderr
    assert set(box.dshconf("rule", status=0).stdout.split()) >= RULE_IDS
