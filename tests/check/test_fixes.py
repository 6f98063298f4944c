"""check --fix."""

import pytest
from editing_rig import dumped, selection
from sandbox import BASE
from systems import command_words

from dshconf import inspection
from dshconf.check.fix_planner import plan_fixes
from dshconf.check.rules import RULES
from dshconf.check.run import check
from dshconf.composition.apply import compose
from dshconf.syntax.values import value_at

SDK = [BASE, "@deepseek-ai/dsh-sdk-app"]
OFF = "- id: tool-web\n  disabled: true\n"
ASK = "- insert:\n    - id: ask\n      name: '@deepseek-ai/dsh-tool-ask-user'\n"
ONE_LINE = '[{"id": "hmr", "config": {"disabled": "no"}}, {"id": "tool-web", "disabled": %s}]'
PROMPT = "|\n      Role：helper\n      ——孔子"
NOTE = "\n      Note: say: hi"
WRAPPED = "Be brief.\n      Role：helper"
INDENTED = ">-\n      \u3000\u3000你好"
WORKFLOW = "- insert:\n    - id: tool-workflow\n      name: '@deepseek-ai/dsh-tool-workflow'\n"


def persona(value):
    return f"- id: system-prompt\n  config:\n    personaPrefix: {value}\n"


def web(*keys):
    return "- id: web\n  config:\n" + "".join(f"    {key}\n" for key in keys)


SAFE = [
    ("list-already-ended", f"# mine\r\n[]\r\n{OFF}", f"# mine\r\n{OFF}"),
    ("list-already-ended", f"{OFF}[] # old\n", f"{OFF}# old\n"),
    ("list-already-ended", "[{id: tool-web, disabled: true}]\n" + ASK, OFF + ASK),
    ("empty-patch-file", "# nothing", "# nothing\n[]\n"),
    ("not-a-patch-list", "id: tool-web\ndisabled: true\n", OFF),
    ("insert-not-a-list", ASK.replace("- id", "  id"), ASK),
    ("wrong-encoding", OFF.encode("utf-16"), OFF),
    ("tab-indentation", "- id: tool-web\n\tdisabled: true\n", OFF),
    ("full-width-punctuation", "－ id：tool-web\n\u3000disabled： true\n", OFF),
    (
        "full-width-punctuation",
        web("searchProvider：a", "fetchProvider：b"),
        web("searchProvider: a", "fetchProvider: b"),
    ),
    ("full-width-punctuation", persona("“Terse.”"), persona("Terse.")),
    ("full-width-punctuation", persona(PROMPT).replace("x: ", "x："), persona(PROMPT)),
    (
        "full-width-punctuation",
        persona(PROMPT).replace("x: ", "x：") + "    personaSuffix：x\n",
        persona(PROMPT) + "    personaSuffix: x\n",
    ),
    ("full-width-punctuation", persona(PROMPT + NOTE).replace("x: ", "x："), persona(PROMPT + NOTE)),
    ("full-width-punctuation", persona(WRAPPED).replace("x: ", "x："), persona(WRAPPED)),
    ("tab-indentation", persona(INDENTED).replace("  config", "\tconfig"), persona(INDENTED)),
    ("unquoted-value", persona("Note: be brief\n      and kind"), persona("'Note: be brief\n      and kind'")),
    ("unquoted-value", persona("Note: ask @bob,\n\n      or me"), persona("'Note: ask @bob,\n\n      or me'")),
    ("unquoted-value", "- insert: [\n  {id: a,\n   name: @x/y}]\n", "- insert: [\n  {id: a,\n   name: '@x/y'}]\n"),
    ("unquoted-value", persona("!!js `a` +\n      `b`"), persona("!!js '`a` +\n      `b`'")),
    ("unquoted-value", ASK.replace("'", "")[:-1] + " # c\n", ASK[:-1] + " # c\n"),
    ("unquoted-value", "- insert: [{id: a, name: @x/y}]\n", "- insert: [{id: a, name: '@x/y'}]\n"),
    ("unquoted-value", persona("Be brief: it's late"), persona('"Be brief: it\'s late"')),
    ("unquoted-expression", persona("!!js true ? 'a' : 'b' # c"), persona("!!js \"true ? 'a' : 'b'\" # c")),
    ("unquoted-expression", persona("!!js String('a #b')"), persona("!!js \"String('a #b')\"")),
    ("wrong-js-tag", persona("!js process.cwd()"), persona("!!js process.cwd()")),
    (
        "wrong-js-tag",
        persona("""!js "'中 !js '"\n    personaSuffix: !js process.cwd()"""),
        persona("""!!js "'中 !js '"\n    personaSuffix: !!js process.cwd()"""),
    ),
    ("text-as-boolean", "- {id: tool-web, disabled: no} # c\n", "- {id: tool-web, disabled: false} # c\n"),
    ("text-as-boolean", ONE_LINE % '"no"', ONE_LINE % "false"),
    ("duplicate-id", ASK * 3, ASK),
]
UNSAFE = [
    ("unquoted-value", persona("Note: book room #12 first"), persona("'Note: book room #12 first'")),
    ("unquoted-value", persona("Note: be brief # why"), persona("'Note: be brief' # why")),
    ("dropped-config-keys", web("fetchProvider: http") + OFF, OFF),
    (
        "dropped-config-keys",
        web("searchProvider: &a a") + persona("*a"),
        web("searchProvider: &a a", "fetchProvider: http") + persona("*a"),
    ),
    ("dropped-config-keys", web("searchProvider: a # c"), web("searchProvider: a # c", "fetchProvider: http")),
    ("unknown-target", OFF.replace("web", "wbe"), OFF),
    ("unknown-target", "- id: ask\n  name: '@deepseek-ai/dsh-tool-ask-user'\n", ASK),
    (
        "entry-list",
        "- {id: a, name: x}\n- {id: b, name: z}\n",
        "- {insert: [{id: a, name: x}]}\n- {insert: [{id: b, name: z}]}\n",
    ),
    ("name-mismatch", "- id: tool-web\n  name: other\n  disabled: true\n", OFF),
    ("unknown-patch-key", "- id: tool-web\n  enabled: false\n", OFF),
    ("unknown-patch-key", "- id: tool-web\n  disabeld: true\n", OFF),
    ("misspelt-config-key", web("searchprovider: a", "fetchProvider: b"), web("searchProvider: a", "fetchProvider: b")),
    ("merge-key", web("<<: {searchProvider: a}", "fetchProvider: b"), web("fetchProvider: b", "searchProvider: a")),
    ("wrong-js-tag", persona('"!!js process.cwd()"'), persona("!!js process.cwd()")),
    ("duplicate-id", WORKFLOW + "      disabled: true\n", "- id: tool-workflow\n  disabled: true\n"),
]


@pytest.mark.sample(2)
@pytest.mark.parametrize(("rule", "before", "after"), SAFE + UNSAFE, ids=[case[0] for case in SAFE + UNSAFE])
def test_a_fix_gives_this_text_and_settles(box, rule, before, after):
    box.profile("sdk", SDK)
    file, chosen, safe = box.patch("sdk", before), selection(box, "sdk"), (rule, before, after) in SAFE
    if not safe:
        assert not plan_fixes(chosen).writes
    plan = plan_fixes(chosen, unsafe=not safe)
    assert rule in {fix.finding.rule_id for fix in plan.fixes}, check(plan.before)
    assert plan.writes[0].after.decode() == after
    file.write_bytes(plan.writes[0].after)
    assert not plan_fixes(chosen, unsafe=not safe).writes
    assert box.dsh("--profile", "sdk", "--dump-config").returncode == 0


def test_every_fixable_rule_has_a_case():
    elsewhere = {"manifest-bom", "invalid-json", "repeated-bundle", "preset-twin", "unreachable-row"}
    elsewhere |= {"bad-model-route", "unlisted-model", "unusable-tool", "dropped-skill", "unreadable-settings"}
    elsewhere |= {"bad-credentials-file", "invalid-config", "missing-command", "unknown-preset"}
    assert {case[0] for case in SAFE + UNSAFE} | elsewhere == {rule.id for rule in RULES.values() if rule.is_fixable}


@pytest.mark.parametrize(
    "text",
    [
        "- id: web\n  config:\n\tdisabled: true\n",
        "- id: tool-web disabled: true\n",
        "- id: web\n  config: *missing\n",
        persona("Note: be brief\n      personaSuffix: x"),
        persona(PROMPT) + "   personaSuffix: x\n",
    ],
    ids=["tab-of-unknown-width", "lines-run-together", "alias", "text-or-key", "fault-below-a-prompt"],
)
def test_what_has_two_readings_is_left(box, text):
    box.patch("sdk", text)
    plan = plan_fixes(selection(box, "sdk"), unsafe=True)
    assert plan.before.stack.fatal and not plan.writes


@pytest.mark.parametrize("key", ["apiKey", "Images"])
def test_a_key_is_not_renamed_to_one_that_only_holds_its_name(box, key):
    box.patch("sdk", f"- id: llm-deepseek\n  config:\n    {key}: correct-horse-9-battery\n")
    plan = plan_fixes(selection(box, "sdk"), unsafe=True)
    assert "misspelt-config-key" in {finding.rule_id for finding in check(plan.before)} and not plan.writes


@pytest.mark.slow
def test_faults_of_several_files_are_previewed_fixed_in_one_run_and_undone(box):
    listed = ", ".join(f'"{name}"' for name in [*SDK, SDK[1]])
    box.write("home/profiles/sdk/package.json", f'\ufeff{{"dsh": {{"profile": {{"bundles": [{listed},]}}}}}}')
    box.patch("sdk", "[]\n" + ASK.replace("'", "") * 2 + "- id: tool-web\n\tdisabled: no\n")
    box.write("home/cordis.patch.yml", "# apiKey: correct-horse-9-battery\n")
    broken = box.files()
    assert box.dsh("--profile", "sdk", "--dump-config").returncode == 1
    preview = box.dshconf("check", "sdk", "--fix", "--dry-run", status=1).stdout
    assert "+  disabled: false" in preview and "correct-horse" not in preview and box.files() == broken

    answer = box.json("check", "sdk", "--fix")
    assert len(answer["fix"]["files"]) == 3 and all(fix["safe"] for fix in answer["fix"]["fixes"])
    assert "nothing to fix" in box.dshconf("check", "sdk", "--fix").stdout
    rows = dumped(box, "sdk")
    assert rows["tool-web"]["disabled"] is False and rows["ask"]["name"] == "@deepseek-ai/dsh-tool-ask-user"
    box.dshconf("undo", "sdk", status=0)
    assert {file: box.files()[file] for file in broken} == broken


@pytest.mark.slow
def test_the_command_in_a_hint_moves_patches_into_their_preset(box):
    box.write("cwd/my overlay.yml", OFF + "- id: persona\n  config: {prefix: Be brief.}\n")
    findings = box.json("check", "web", "--patch", "my overlay.yml", status=1)["findings"]
    hints = {item["rule"]: item["hint"].split("`")[-2] for item in findings if item["severity"] != "note"}
    assert hints.keys() == {"preset-twin", "unreachable-row"} and len(set(hints.values())) == 1
    box.dshconf(*command_words(hints["preset-twin"])[1:])
    rows = dumped(box, "web", "--patch", "my overlay.yml")
    assert rows["standard:tool-web"]["disabled"] and rows["standard:persona"]["config"] == {"prefix": "Be brief."}


@pytest.mark.sample(1)
@pytest.mark.parametrize("name", ["cwd/team.yml", "home/cordis.patch.yml"])
def test_a_row_that_other_profiles_have_only_from_a_shared_file_stays_there(box, name):
    box.patch("sdk", ASK)
    file, options = box.write(name, ASK), ("--patch", "team.yml") if "team" in name else ()
    said = box.dshconf("check", "sdk", *options, "--fix", "--unsafe-fixes", status=1).stdout
    assert "duplicate-id" in said and "--fix" not in said and file.read_text() == ASK
    assert "ask" in dumped(box, "headless", *options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "path", "value"),
    [("disabled: true", ["disabled"], True), ("config: {fetch: false}", ["config", "fetch"], False)],
)
def test_a_home_patch_that_is_copied_into_a_preset_stays_for_other_profiles(box, change, path, value):
    box.write("home/cordis.patch.yml", f"- {{id: tool-web, {change}}}\n")
    assert "keeps this entry" in box.dshconf("check", "web", "--fix", "--unsafe-fixes").stdout
    assert value_at(dumped(box, "headless")["tool-web"], *path) is value
    assert value_at(dumped(box, "web")["standard:tool-web"], *path) is value
    assert "nothing to fix" in box.dshconf("check", "web", "--fix", "--unsafe-fixes").stdout


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("- {id: sandbox-policy, config: {workspaceRoot: /srv}}\n", "dropped-config-keys"),
        ("- {id: tool-web, name: '@deepseek-ai/dsh-tool-web', disabled: true}\n", "unknown-target"),
    ],
)
def test_a_fix_for_one_profile_does_not_loosen_another_through_the_home_patch(box, text, rule):
    file = box.write("home/cordis.patch.yml", text)
    findings = box.json("check", "sdk-minimal", "--fix", "--unsafe-fixes")["findings"]
    assert file.read_text() == text and {rule, "entry-list"} & {finding["rule"] for finding in findings}


def test_keys_that_every_profile_lost_are_restated_in_the_home_patch(box):
    box.write("home/cordis.patch.yml", web("searchProvider: a"))
    box.dshconf("check", "sdk", "--fix", "--unsafe-fixes")
    assert dumped(box, "headless")["web"]["config"] == {"searchProvider": "a", "fetchProvider": "http"}


@pytest.mark.slow
def test_hints_are_proved_without_composing_for_each(box, monkeypatch):
    box.bundle("p", "many", [{"insert": [{"id": f"r{n}", "name": "./x.js", "config": {"a": 1}} for n in range(30)]}])
    box.write("home/profiles/p/node_modules/many/x.js", "export function apply() {}")
    box.profile("p", [*SDK, "many"])
    box.patch("p", "".join(f"- {{id: r{n}, config: {{b: 2}}}}\n" for n in range(30)))
    calls = []
    monkeypatch.setattr(inspection, "compose", lambda *given: calls.append(given) or compose(*given))
    said = box.dshconf("check", "p", "--format", "json").stdout
    assert said.count("restates the dropped keys") == 30 and len(calls) < 5
    box.dshconf("check", "p", "--fix", "--unsafe-fixes")
    rows = dumped(box)
    assert all(rows[f"r{n}"]["config"] == {"a": 1, "b": 2} for n in range(30))


def test_installed_packages_and_accepted_findings_are_left(box):
    box.bundle("p", "demo", "- id: tool-web\n  disabled: no\n")
    box.profile("p", [*SDK, "demo"])
    box.patch(
        "p", "- id: tool-todo\n  disabled: no # dshconf: ignore[text-as-boolean]\n- id: tool-wbe\n  disabled: true\n"
    )
    before = box.files()
    result = box.dshconf("check", "p", "--fix", "--unsafe-fixes", "--ignore", "unknown-target", status=1)
    assert "text-as-boolean" in result.stdout and "--fix" not in result.stdout and box.files() == before
    assert "add --fix" in box.dshconf("check", "p", "--unsafe-fixes", status=2).stderr


@pytest.mark.parametrize(
    "text", ["---\n  - insert:\n    - id: a\n      name: @a/b\n", "- id: x\n  config:\n    list:\n    - @a/b #note\n"]
)
def test_a_package_name_is_quoted_below_a_marker_and_before_a_comment(box, text):
    file = box.patch("sdk", text.encode())
    box.dshconf("check", "sdk", "--fix")
    assert file.read_text() == text.replace("@a/b", "'@a/b'")


def test_another_broken_profile_does_not_stop_the_fix_of_an_overlay(box):
    box.patch("sdk", "- [")
    file = box.write("mine.yml", "- {id: tool-webb, disabled: true}\n")
    box.dshconf("check", "headless", "--patch", file, "--fix", "--unsafe-fixes", status=0)
    assert file.read_text() == "- {id: tool-web, disabled: true}\n"
