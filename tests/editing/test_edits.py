"""set, unset, enable and disable, with the real runtime as the judge."""

import json

import pytest
from editing_rig import DEMO, demo, dumped, selection
from runtimes import VERSIONS
from systems import SHELL_TOOL

from dshconf.boot.probe import probe
from dshconf.home.stack import load_stack

FOLDER = {"__jsExpr": "process.env.NOTES ?? 'notes'"}
SECRET = "correct-horse-9-battery"


@pytest.mark.slow
def test_set_restates_the_siblings_and_going_back_removes_the_patch(box):
    file = demo(box, "# mine\n[]\n")
    box.dshconf("set", "p", "notes", "config.limit", "20", "--env", "NOTES=decided", status=0)
    assert dumped(box)["notes"]["config"] == {"folder": FOLDER, "limit": 20, "tags": ["a", "b"]}
    box.dshconf("set", "p", "notes", "config.tags[2]", "c", status=0)
    box.dshconf("disable", "p", "notes", status=0)
    assert file.read_text().count("id: notes") == 1
    assert dumped(box)["notes"]["disabled"] is True
    box.dshconf("enable", "p", "notes", status=0)
    box.dshconf("unset", "p", "notes", "config.tags.2", status=0)
    box.dshconf("unset", "p", "notes", "config.limit", "--inherit", status=0)
    assert file.read_text() == "# mine\n[]\n"


@pytest.mark.slow
def test_unset_removes_an_inherited_key_and_prunes_what_set_made(box):
    file = demo(box, "[]\n")
    box.dshconf("set", "p", "plain", 'config.a."b.c".d', "1", status=0)
    assert dumped(box)["plain"]["config"] == {"a": {"b.c": {"d": 1}}}
    box.dshconf("unset", "p", "plain", "config.a.b.c.d", status=0)
    assert file.read_text() == "[]\n"
    assert "--inherit" in box.dshconf("unset", "p", "notes", "config.limit", status=0).stderr
    assert dumped(box)["notes"]["config"] == {"folder": FOLDER, "tags": ["a", "b"]}


@pytest.mark.slow
def test_values_are_typed_as_dsh_reads_them(box):
    demo(box)
    cases = [
        (["0x10"], 16),
        (["no"], "no"),
        (["8", "--string"], "8"),
        (["@scope/x: a #b"], "@scope/x: a #b"),
        (["{a: [1, null]}"], {"a": [1, None]}),
        (["a ? b : c", "--js"], {"__jsExpr": "a ? b : c"}),
        (["!!js x ? 1 : 2"], {"__jsExpr": "x ? 1 : 2"}),
        (["两行\n- id: evil\n"], "两行\n- id: evil\n"),
        (["--", "-1"], -1),
    ]
    for number, (words, _) in enumerate(cases):
        box.dshconf("set", "p", "plain", f"config.k{number}", *words, status=0)
    assert list(dumped(box)["plain"]["config"].values()) == [value for _, value in cases]


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "\ufeff# a\r\n-   id: 'plain' # b\r\n    config:\r\n        x: \"old\"   # c\r\n\r\n# d",
            "\ufeff# a\r\n-   id: 'plain' # b\r\n    config:\r\n        x: \"new\"   # c\r\n\r\n# d",
        ),
        ("- {id: plain, config: {y: 1}}", "- {id: plain, config: {y: 1, x: new}}"),
        ("[] # none yet\n", "# none yet\n- id: plain\n  config:\n    x: new\n"),
        ("# only a comment", "# only a comment\n- id: plain\n  config:\n    x: new\n"),
        ("- id: plain\n  config: # why\n", "- id: plain\n  config: # why\n    x: new\n"),
        ("# \udcd6\udcd0\n- id: plain\n  config: {x: 1}\n", "# \udcd6\udcd0\n- id: plain\n  config: {x: new}\n"),
        (
            '[\n\t{\n\t\t"id": "plain",\n\t\t"config": {\n\t\t\t"y": 1\n\t\t}\n\t}\n]',
            '[\n\t{\n\t\t"id": "plain",\n\t\t"config": {\n\t\t\t"y": 1,\n\t\t\t"x": "new"\n\t\t}\n\t}\n]',
        ),
        (
            "- insert:\n  - id: plain\n    name: mine\n- id: box\n  disabled: false\n",
            "- insert:\n  - id: plain\n    name: mine\n    config:\n      x: new\n- id: box\n  disabled: false\n",
        ),
    ],
    ids=["bom-crlf", "flow", "empty-list", "no-list", "null", "gbk", "json", "own-insert"],
)
def test_all_other_bytes_stay(box, before, after):
    file = demo(box, before.encode("utf-8", "surrogateescape"))
    box.dshconf("set", "p", "plain", "config.x", "new", status=0)
    assert file.read_bytes().decode("utf-8", "surrogateescape") == after
    assert dumped(box)["plain"]["config"]["x"] == "new"


def test_an_anchor_does_not_carry_the_edit_to_another_row(box):
    demo(box, "- id: plain\n  config: &both {x: 1}\n- id: inner\n  config: *both\n")
    box.dshconf("set", "p", "plain", "config.x", "2", status=0)
    box.dshconf("set", "p", "inner", "config.y", "3", status=0)
    rows = dumped(box)
    assert (rows["plain"]["config"], rows["inner"]["config"]) == ({"x": 2}, {"x": 1, "y": 3})


def test_a_row_of_a_restated_group_is_edited_in_the_restatement(box):
    demo(box, "- id: box\n  config:\n    - id: inner\n      name: other\n")
    box.dshconf("disable", "p", "inner", status=0)
    assert dumped(box)["inner"] == {"id": "inner", "name": "other", "disabled": True}


def test_a_later_layer_is_named_and_never_copied_from(box):
    file = demo(box, "[]\n")
    box.write("home/cordis.patch.yml", "- id: notes\n  config: {above: 1}\n")
    refused = box.dshconf("set", "p", "notes", "config.limit", "5", status=2)
    assert "cordis.patch.yml:2" in refused.stderr and "--layer home" in refused.stderr
    assert file.read_text() == "[]\n"
    box.dshconf("set", "p", "notes", "config.limit", "5", "--force", status=0)
    assert "limit: 5" in file.read_text() and "above" not in file.read_text()
    box.dshconf("set", "p", "notes", "config.limit", "6", "--layer", "home", status=0)
    assert dumped(box)["notes"]["config"] == {"above": 1, "limit": 6}


def test_a_json_overlay_stays_json_and_secrets_are_copied_but_not_shown(box):
    demo(box, f"- id: plain\n  config:\n    apiKey: {SECRET}\n    url: !!js process.env.URL\n")
    edit = ("p", "plain", "config.n", "1", "--layer", "o.json", "--force")
    assert SECRET not in json.dumps(box.json("set", *edit, "--dry-run"))
    assert SECRET in box.dshconf("set", *edit, "--dry-run", "--show-secrets").stdout
    assert not (box.cwd / "o.json").exists()
    result = box.dshconf("set", *edit, status=0)
    assert SECRET not in result.stdout + result.stderr and "copies a secret" in result.stderr
    config = {"apiKey": SECRET, "url": {"__jsExpr": "process.env.URL"}, "n": 1}
    assert json.loads((box.cwd / "o.json").read_text()) == [{"id": "plain", "config": config}]
    assert dumped(box, "p", "--patch", "o.json")["plain"]["config"] == config
    shown = box.dshconf("set", "p", "plain", "config.apiKey", "short", status=0).stdout
    assert SECRET not in shown and "short" not in shown


@pytest.mark.sample(8)
@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("set sdk llm-deepseek config.baseUrl x", '"baseURL"'),
        ("set sdk agent-instructions config.maxBytes many", "must be a number"),
        ("unset sdk agent-instructions config.maxBytes", "is required"),
        ("set sdk web searchProvider x", "config.searchProvider"),
        ("set sdk web config.searchProvider.x 1", "single value"),
        ("set sdk web config.searchProvider [a", "--string"),
        ("set sdk web config.searchProvider ********", "secret"),
        ("set sdk web disabled no", "any text disables"),
        ("set sdk tool-web disabled --js a+", "SyntaxError"),
        ("set sdk tool-web config.x 12345678901234567890", "would round"),
        ("set sdk tool-web config.x [1,{a:\t0x20000000000001}]", "would round"),
        ("set web tool-web disabled true", "--preset standard"),
        ("set sdk-minimal sandbox-policy config.workspaceRoot /srv --layer home", "also change config.mode"),
        ("disable sdk tool-wbe", '"tool-web"'),
        ("disable sdk web --layer hom", "neither a layer"),
        ("disable sdk web --layer node_modules/x/patch.yml", "installed package"),
        ("enable sdk session-telemetry-otel", "DSH_TELEMETRY_DISABLED"),
        ("disable web tool-web", "--preset standard"),
    ],
)
def test_a_refusal_says_why_and_writes_nothing(box, words, said):
    assert said in box.dshconf(*words.split(" "), status=2).stderr
    assert not box.files()


@pytest.mark.parametrize("value", ["!!{}", "!!{}^%", "!!a!{} b", "[*{}]", "[@{}]", "{{{0}: 1, {0}: 2}}"])
def test_a_value_that_cannot_be_read_is_not_echoed(box, value):
    said = box.dshconf("set", "sdk", "web", "config.password", value.format(SECRET), status=2).stderr
    assert "--string" in said and "horse" not in said


def test_a_long_number_is_taken_if_dsh_keeps_it(box):
    demo(box)
    box.dshconf("set", "p", "plain", "config.n", "[9007199254740992, 0.30000000000000004, '12345678901234567890']")
    assert dumped(box)["plain"]["config"]["n"] == [2**53, 0.1 + 0.2, "12345678901234567890"]


def test_the_schemas_of_our_own_plugins_count(box):
    box.dshconf("new", "notes", "--from", "notes-agent", status=0)
    assert "at most 100" in box.dshconf("set", "notes", "notes-tools", "config.maxSteps", "101", status=2).stderr
    box.dshconf("set", "notes", "notes-tools", "config.maxSteps", "100", status=0)
    assert dumped(box, "notes")["notes-tools"]["config"]["maxSteps"] == 100


@pytest.mark.boot
def test_a_row_whose_disabled_dsh_ignores_is_not_reported_as_disabled(box):
    box.patch("sdk-minimal", "- insert:\n  - {id: odd, name: ./odd.mjs, group: true}\n")
    box.write("home/profiles/sdk-minimal/odd.mjs", "export function apply() { console.error('odd runs') }")
    assert "ignores its `disabled`" in box.dshconf("disable", "sdk-minimal", "odd", status=2).stderr
    box.dshconf("disable", "sdk-minimal", "odd", "--force", status=0)
    assert "odd runs" in box.dsh("--profile", "sdk-minimal", timeout=60).stderr
    box.dshconf("set", "sdk-minimal", "odd", "group", "false", status=0)
    assert "odd runs" not in box.dsh("--profile", "sdk-minimal", timeout=60).stderr


@pytest.mark.slow
def test_the_home_patch_takes_only_what_leaves_the_rest_of_other_profiles_alone(box):
    stock = dumped(box, "web")["sandbox-policy"]["config"]
    box.profile("Desktop", [])
    edit = ("set", "sdk", "sandbox-policy", "config.workspaceRoot", "/srv", "--layer", "home")
    assert 'in profile "sdk-minimal"' in box.dshconf(*edit, status=2).stderr
    said = box.dshconf("set", "sdk-minimal", *edit[2:3], "config.mode", "read-only", *edit[5:], status=0).stderr
    assert 'the effect on profile "Desktop"' in said
    assert dumped(box, "web")["sandbox-policy"]["config"] == stock | {"mode": "read-only"}
    box.dshconf(*edit, status=0)
    assert dumped(box, "web")["sandbox-policy"]["config"] == {"mode": "read-only", "workspaceRoot": "/srv"}


@pytest.mark.sample(1)
@pytest.mark.parametrize("layer", ["home", "../home/profiles/q/cordis.patch.yml"])
def test_a_secret_is_not_carried_into_another_profile_unasked(box, layer):
    demo(box, f"- id: plain\n  config: {{apiKey: {SECRET}}}\n")
    box.bundle("q", "demo", DEMO)
    box.profile("q", ["demo"])
    edit = ("set", "p", "plain", "config.n", "1", "--layer", layer)
    refused = box.dshconf(*edit, status=2).stderr
    assert 'in profile "q"' in refused and "config.apiKey" in refused and SECRET not in refused
    assert "config" not in dumped(box, "q")["plain"]
    assert {"shared-layer", "secret-copied"} <= {item["rule"] for item in box.json(*edit, "--force")["notices"]}


def test_a_broken_patch_is_not_edited(box):
    demo(box, "[]\n- id: plain\n")
    before = box.files()
    assert "cordis.patch.yml:1" in box.dshconf("disable", "p", "notes", status=2).stderr
    assert box.files() == before


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_a_shipped_profile_is_created_as_dsh_would(box, version):
    box.use(version)
    assert box.json("disable", "sdk", "tool-web", "--dry-run")["createsProfile"]
    assert not box.files()
    answer = box.json("disable", "sdk", "tool-web")
    assert "web_search" in answer["tools"][0]["lost"]
    box.dsh("--profile", "sdk", "--dump-config", DSH_HOME=str(box.root / "theirs"))
    for name in ("package.json", "pnpm-workspace.yaml"):
        assert (box.home / "profiles/sdk" / name).read_bytes() == (box.root / "theirs/profiles/sdk" / name).read_bytes()
    assert dumped(box, "sdk")["tool-web"]["disabled"] is True


@pytest.mark.slow
def test_enable_goes_back_to_an_inherited_condition_that_holds(box):
    box.dshconf("disable", "sdk", "tool-bash", status=0)
    box.dshconf("enable", "sdk", "tool-bash", "--platform", "linux", status=0)
    box.dshconf("enable", "sdk", "tool-pwsh", "--platform", "linux", status=0)
    rows = dumped(box, "sdk")
    assert "__jsExpr" in rows["tool-bash"]["disabled"] and rows["tool-pwsh"]["disabled"] is False


@pytest.mark.boot
def test_preset_edits_hold_in_a_real_boot(box):
    first = box.json("disable", "web", "tool-web", "--preset", "standard")
    assert first["tools"] == [{"preset": "standard", "gained": [], "lost": ["web_fetch", "web_search"]}]
    assert any(notice["rule"] == "preset-restated" and "migrate" in notice["hint"] for notice in first["notices"])
    second = box.json("set", "web", "tool-fs", "config.read", "true", "--preset", "minimal")
    assert second["tools"] == [{"preset": "minimal", "gained": ["read"], "lost": []}]

    seen = probe(load_stack(selection(box, "web"))).observation
    tools = {preset.id: set(preset.tools.names) for preset in seen.presets}
    assert "web_search" in tools["cordis"] - tools["standard"] and SHELL_TOOL in tools["standard"]
    assert {"read", "read_image", SHELL_TOOL} <= tools["minimal"] and "write" not in tools["minimal"]

    box.dshconf("enable", "web", "tool-web", "--preset", "standard", status=0)
    box.dshconf("set", "web", "tool-fs", "config.read", "false", "--preset", "minimal", status=0)
    assert (box.home / "profiles/web/cordis.patch.yml").read_text().endswith("\n[]\n")


@pytest.mark.slow
def test_a_profile_that_was_never_started_only_warns_of_a_home_edit(box):
    edit = ("set", "web", "llm-deepseek", "config.baseURL", "http://127.0.0.1:9/v1", "--layer", "home")
    assert 'in profile "sdk-minimal"' in box.dshconf(*edit, "--dry-run", status=0).stderr
    dumped(box, "sdk-minimal")
    assert 'in profile "sdk-minimal"' in box.dshconf(*edit, status=2).stderr


def test_a_row_of_asterisks_is_no_mask(box):
    box.dshconf("set", "sdk", "system-prompt", "config.personaPrefix", "********** RULES", "--string", status=0)
    assert dumped(box, "sdk")["system-prompt"]["config"]["personaPrefix"] == "********** RULES"
