"""The plan of a remedy writes what its printed command writes, and the finding is then gone."""

import ast
import os
import re
import shlex
import sys
from dataclasses import replace

import pytest
from rule_examples import boots, write_bad_example
from sandbox import ROOT

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding
from dshconf.base.messages import EMPTY, joined
from dshconf.base.options import Options
from dshconf.base.remedies import (
    CHECK_FIX,
    CHECK_LIVE,
    MIGRATE,
    SAFE_FIX,
    UNSAFE_FIX,
    VALUE,
    Command,
    Option,
    TextFix,
    dsh_plugin,
    no_remedy,
)
from dshconf.check.rules import RULES
from dshconf.editing.store.transaction import commit
from dshconf.fs.machine import Machine
from dshconf.operations import named_edits
from dshconf.operations.audit import audit
from dshconf.operations.check import check
from dshconf.operations.remedy_plans import plan_remedy
from dshconf.operations.session import Session
from dshconf.operations.tools import why
from dshconf.report.presenter import Presenter

BASE, APP = "@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app"
EXAMPLES_WITHOUT_A_FIX = {
    *("wrong-encoding", "unreachable-row", "duplicate-id"),
    *("bad-credentials-file", "unreadable-settings", "unusable-tool"),
    *("invalid-config", "missing-command"),
}
TWIN = "- insert: [{id: twin, name: '@deepseek-ai/dsh-tool-web'}]\n"


def session_in(box, **options):
    return Session(Options(**options), given_machine=Machine(box.env, box.cwd, box.root / "user", sys.platform))


def checked(session, profile):
    return [each for each in check(session, profile, False, 0).answer.findings if "!/" not in each.location.file]


def cause_for(name, preset=None):
    def ask(session, profile):
        answer = why(session, profile, name, preset, False, 0).answer
        return [] if answer.available else [answer.cause]

    return ask


def risks(rule, policy=None):
    return lambda session, profile: [f for f in audit(session, profile, policy).answer.findings if f.rule_id == rule]


def fault_of(finding):
    return finding.rule, finding.location, finding.row, finding.key


def state(box):
    """The files of the home and the working directory, each with whether it is private."""
    files = [file for folder in (box.home, box.cwd) for file in folder.rglob("*") if file.is_file()]
    return {file: (file.read_bytes(), not file.stat().st_mode & 0o077) for file in files}


def follow(box, profile, ask, **options):
    """Write the plan of each remedy of the first finding, then paste its command. Return the commands so tried."""
    session = session_in(box, **options)
    finding, tried = ask(session, profile)[0], []
    show = Presenter(session)
    for remedy in finding.remedies:
        before = state(box)
        plan = plan_remedy(session, profile, finding, remedy, agrees=lambda _: True)
        assert state(box) == before
        if plan is None:
            continue
        line = show.wording.command(remedy, profile)
        assert line in show.finding(finding).hint
        commit(plan)
        planned = state(box)
        assert fault_of(finding) not in map(fault_of, ask(session_in(box, **options), profile))
        box.dshconf("undo", profile, status=0)
        words = shlex.split(line)[1:] if os.name == "posix" else show.wording.arguments(remedy, profile)
        box.dshconf(*words, *(["--yes"] if words[0] in ("check", "migrate") else []))
        assert state(box) == planned != before
        box.dshconf("undo", profile, status=0)
        tried.append(remedy)
    return tried


@pytest.mark.sample(3)
@pytest.mark.parametrize("rule", [rule for rule in RULES if not boots(rule)])
def test_the_remedies_of_each_rules_bad_example(box, rule):
    profile, options, _ = write_bad_example(box, rule)
    if options:  # it checks a bundle that is in no profile
        return
    tried = follow(box, profile, checked)
    has_fix = RULES[rule].is_fixable and rule not in EXAMPLES_WITHOUT_A_FIX
    assert any(isinstance(remedy, TextFix) for remedy in tried) == has_fix


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    ("profile", "file", "text", "ask", "command"),
    [
        ("sdk", "profile", "- {id: tool-web, disabled: true}\n", cause_for("web_fetch"), "enable"),
        ("sdk", "home", "- {id: tool-web, disabled: true}\n", cause_for("web_fetch"), "enable"),
        ("sdk", "overlay", "- {id: tool-web, config: {fetch: false}}\n", cause_for("web_fetch"), "set"),
        ("sdk", "profile", "[]\n", cause_for("ralph"), "bundle add"),
        ("web", "profile", "[]\n", cause_for("web_fetch", "minimal"), "enable"),
        ("sdk", "profile", TWIN, checked, "disable"),
        ("sdk", "home", TWIN, checked, "disable"),
        ("sdk", "profile", TWIN.replace("id: twin, ", ""), checked, "disable"),
        ("sdk", "profile", "[]\n", risks("session-upload"), "disable"),
        ("sdk", "profile", "[]\n", risks("mode-from-environment"), "set"),
    ],
)
def test_the_commands_that_why_check_and_audit_suggest(box, profile, file, text, ask, command):
    files = {"profile": f"home/profiles/{profile}/cordis.patch.yml", "home": "home/cordis.patch.yml"}
    written = box.write(files.get(file, "cwd/my overlay.yml"), text)
    tried = follow(box, profile, ask, patches=(str(written),) if file == "overlay" else ())
    assert [remedy.name for remedy in tried] == [command]


def test_the_command_that_a_policy_suggests_for_a_tool(box):
    policy = box.write("cwd/policy.yml", "tools: {forbid: [web_fetch]}\n")
    (remedy,) = follow(box, "sdk", risks("forbidden-tool", policy))
    assert remedy.options == (Option("tool", "web_fetch"),)


def test_a_bundle_that_is_not_installed_can_be_unlisted_but_not_installed(box):
    box.profile("mine", [BASE, APP, "not-installed"])
    unlist = Command("bundle remove", ("not-installed",), profile="mine")
    assert checked(session_in(box), "mine")[0].remedies == [unlist, dsh_plugin("mine", "add", "not-installed")]
    assert "bundle remove" in [remedy.name for remedy in follow(box, "mine", checked)]


def test_installing_a_misspelt_name_is_no_remedy(box):
    box.profile("mine", [BASE, APP, "my-bundel"])
    box.bundle("mine", "my-bundle", "[]\n")
    box.patch("mine", "- insert: [{id: mine, name: '@deepseek-ai/dsh-tool-wbe'}]\n")
    findings = checked(session_in(box), "mine")
    assert {each.rule_id: each.remedies for each in findings} == {"bundle-not-installed": [], "missing-plugin": []}
    assert "`dsh plugin --profile mine add my-bundel`" in box.dshconf("check", "mine").stdout


def edited(session, profile, planner):
    """The reasons why an edit is refused, or else its notices."""
    try:
        return named_edits.edit_by_name(session, profile, planner, named_edits.Destination(dry_run=True)).notices
    except DshconfError as error:
        return error.findings


@pytest.mark.slow
def test_another_default_is_the_remedy_for_a_preset_that_cannot_be_removed(box):
    def refusals(session, profile):
        return [f for f in edited(session, profile, named_edits.preset_remove("standard")) if f.severity == "error"]

    assert [remedy.name for remedy in follow(box, "web", refusals)] == ["preset default"]


@pytest.mark.slow
def test_a_copied_preset_needs_no_remedy(box):
    notices = edited(session_in(box), "web", named_edits.preset_copy("standard", "mine"))
    assert any("start new sessions" in str(each.hint) for each in notices)
    assert not any(each.remedies for each in notices)


@pytest.mark.slow
def test_deleting_a_server_can_be_planned_but_is_no_remedy_for_a_name_that_is_taken(box):
    box.dshconf("mcp", "add", "sdk", "notes", "--env", "TOKEN=0123456789abcdef", "--", sys.executable, status=0)
    session = session_in(box)
    (taken,) = edited(session, "sdk", named_edits.mcp_add(session, "notes", {"command": sys.executable}))
    assert (taken.rule_id, taken.remedies) == ("duplicate-name", [])
    removal = Command("mcp remove", ("notes",))

    def server(session, profile):
        finding = replace(taken, hint=joined([removal]))
        return [finding for row in session.inspect(profile).rows if row.id == "mcp-notes"]

    assert follow(box, "sdk", server) == [removal]


def test_full_access_is_narrowed_along_with_the_policy_that_is_paired_with_it(box):
    mode = "- {id: sandbox-policy, config: {mode: danger-full-access, workspaceRoot: !!js process.cwd()}}\n"
    box.patch("sdk", mode + "- {id: approval, config: {policy: never}}\n")
    session = session_in(box)
    (finding,) = risks("full-access")(session, "sdk")
    assert finding.remedies == []
    for line in re.findall("`dshconf (.*?)`", Presenter(session).finding(finding).hint):
        box.dshconf(*line.split(), status=0)
    assert risks("full-access")(session_in(box), "sdk") == checked(session_in(box), "sdk") == []


@pytest.mark.skipif(os.name != "posix", reason="it is about modes")
def test_the_fix_of_a_mode(box):
    box.write("home/.credentials.yaml", "version: 1\nrefs: {}\n").chmod(0o644)
    assert follow(box, "web", checked) == [SAFE_FIX]


def test_the_fix_of_one_finding_leaves_the_others(box):
    box.patch("sdk", "- {id: tool-todo, disabled: yes}\n- {id: tool-web, disabled: yes}\n")
    session = session_in(box)
    _, second = checked(session, "sdk")
    (write,) = plan_remedy(session, "sdk", second, second.remedies[0]).writes
    assert write.after == b"- {id: tool-todo, disabled: yes}\n- {id: tool-web, disabled: true}\n"


@pytest.mark.parametrize(
    ("text", "ask"),
    [
        ("- {id: session-log-deepseek, disabled: off}\n", checked),
        ("- {id: tool-web, disabled: true}\n", cause_for("web_fetch")),
    ],
)
def test_a_remedy_that_widens_needs_a_yes(box, text, ask):
    box.patch("sdk", text)
    session = session_in(box)
    (finding,) = ask(session, "sdk")
    for agrees in (None, lambda _: False):
        plan = plan_remedy(session, "sdk", finding, finding.remedies[0], agrees)
        assert (plan.writes, [each.rule_id for each in plan.undecided]) == ((), ["needs-consent"])
    plan = plan_remedy(session, "sdk", finding, finding.remedies[0], lambda _: True)
    assert plan.writes
    assert "widens" in [each.rule_id for each in plan.notices]


def test_a_remedy_that_narrows_needs_none(box):
    session = session_in(box)
    (finding,) = risks("session-upload")(session, "sdk")
    assert plan_remedy(session, "sdk", finding, finding.remedies[0]).writes


def finding_with(*parts):
    return Finding("undecided", "note", EMPTY, joined(parts))


def test_remedies_are_the_commands_that_cure_and_the_best_is_first():
    blank, install = Command("set", ("a", "config.b", VALUE)), dsh_plugin("sdk", "add", "a")
    looks = CHECK_LIVE, CHECK_FIX, Command("why", ("a",)), Command("undo"), Command("migrate", (), (Option("dry-run"),))
    finding = finding_with(*looks, blank, no_remedy(joined([MIGRATE])), install, UNSAFE_FIX, SAFE_FIX)
    assert finding.remedies == [SAFE_FIX, install, UNSAFE_FIX, blank]


@pytest.mark.parametrize(
    "remedy",
    [
        dsh_plugin("sdk", "add", "a"),
        Command("set", ("tool-web", "config.fetch", VALUE)),
        Command("disable", ("tool-web",), profile="another"),
        Command("disable", ("tool-web",), (Option("force"),)),
        Command("catalog"),
    ],
)
def test_some_remedies_only_the_user_can_run(box, remedy):
    assert plan_remedy(session_in(box), "sdk", finding_with(remedy), remedy) is None


@pytest.mark.slow
def test_every_placeholder_in_a_command_is_a_blank():
    for file in (ROOT / "dshconf").rglob("*.py"):
        for call in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(call, ast.Call) and re.search(r"\b[Cc]ommand$", ast.unparse(call.func)):
                bare = re.findall(r"(?<!Blank\()'[A-Z]{2,}'", ast.unparse(call))
                assert not bare, f"{file}:{call.lineno} would be planned with {bare} as a value"
