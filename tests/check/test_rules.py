"""Each rule's docstring holds a bad and a good example. Both are run, and the published page is made from them."""

import os
import re
import runpy
import shutil

import pytest
from altered import coming
from folders import use_folder, with_pnpm
from runtimes import wheel
from sandbox import ROOT

from dshconf.check.registry import RULE_IDS
from dshconf.check.rule_docs import FENCE, rule_docs
from dshconf.check.rules import RULES

DOCS = rule_docs()


def write_example(box, profile, text):
    for language, name, remark, content in FENCE.findall(text):
        if language == "sh" and not name:
            box.dshconf(*(wheel("0.1.2rc1") if w == "dsh-0.1.2" else w for w in content.split()[1:]), status=0)
            continue
        path = box.root / os.path.normpath(f"home/profiles/{profile}/{name or 'cordis.patch.yml'}")
        if path.is_dir():
            shutil.rmtree(path)
        if remark == "removed":
            shutil.rmtree(path.parent)
        else:
            box.write(path, content.replace("⇥", "\t").encode(remark or "utf-8")).chmod(0o600)


def boots(rule):
    return re.search(r"\nBad \(.*--live", DOCS[rule])


@pytest.mark.parametrize(
    "rule", [pytest.param(rule, marks=pytest.mark.boot) if boots(rule) else rule for rule in RULES]
)
def test_the_bad_example_gives_one_finding_and_the_good_one_none(box, rule):
    found = re.fullmatch(r"(?s).*?\nBad(?: \((.*?)\))?:\n(.*)\nGood:\n(.*)", DOCS[rule])
    arguments, _, version = (found[1] or "sdk").partition(", dsh ")
    profile, *options = arguments.split()
    if version == "0.3.0":
        use_folder(box, coming())
    elif version:
        box.use(f"{version}rc1")
    if "--with-bundle" in options:
        with_pnpm(box)
    options = [box.home / "profiles" / profile / word if word == "draft" else word for word in options]

    write_example(box, profile, found[2])
    findings = box.json("check", profile, *options)["findings"]
    # The web wheel has two faults of its own.
    (finding,) = [f for f in findings if f["rule"] == rule or "!/" not in f["file"]]
    assert finding["rule"] == rule
    assert finding["hint"] or finding["severity"] == "note"
    assert finding["file"].startswith(str(box.home))

    write_example(box, profile, found[3])
    left = box.json("check", profile, *options, status=0)["findings"]
    assert [finding for finding in left if str(box.home) in finding["file"]] == []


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
