"""`check` as a whole. Each rule's own examples run in test_rules.py."""

import json
import os
import runpy
import shutil

import jsonschema
import pytest
from boots import off
from folders import with_pnpm
from runtimes import OLDER, VERSIONS
from sandbox import BASE, ROOT
from serving import INITIALIZE, Launch
from systems import SHELL_TOOL

from dshconf.fs.machine import Machine
from dshconf.runtime.discovery import find_runtime

SDK = [BASE, "@deepseek-ai/dsh-sdk-app"]


def found(box, *arguments, **options):
    findings = box.json("check", *arguments, **options)["findings"]
    return [(finding["rule"], finding["line"]) for finding in findings if "!/" not in (finding["file"] or "")]


@pytest.mark.parametrize("version", VERSIONS)
def test_untouched_profiles_raise_no_warning(box, version):
    box.use(version)
    for profile in ("web", "headless", "sdk", "sdk-minimal", "acp"):
        assert {f["severity"] for f in box.json("check", profile, status=0)["findings"]} <= {"note"}
    assert box.files() == {}


def test_one_run_finds_faults_in_every_layer_and_past_the_damage(box):
    box.profile("sdk", [*SDK, "absent"])
    box.patch(
        "sdk",
        """\
        - id: tool-todo
          disabled: no
        - id: @scope/thing
        - id: tool-wbe
          disabled: true
        - id: tool-goal
        \tdisabled: true
        """,
    )
    box.write("home/cordis.patch.yml", "# empty\n")
    box.write("home/.env", "A=1\nDSH_HOME=/x\n")
    assert sorted(found(box, "sdk", status=1)) == [
        ("bundle-not-installed", 9),
        ("empty-patch-file", 1),
        ("launch-only-variable", 2),
        ("tab-indentation", 7),
        ("text-as-boolean", 2),
        ("unknown-target", 4),
        ("unquoted-value", 3),
    ]


def test_one_cause_gives_one_finding(box):
    box.patch("sdk", "- id: subprocess\n  disabled: no\n")
    (finding,) = box.json("check", "sdk", status=1)["findings"]
    assert (finding["rule"], finding["line"]) == ("text-as-boolean", 2)
    assert '"subprocess"' in finding["related"][0]["message"]
    assert f"tool-{SHELL_TOOL}" in json.dumps(finding["related"])


def test_faults_on_one_line_stay_apart(box):
    overlay = box.write(
        "o.json", json.dumps([{"id": "web", "disabled": True}, {"id": "nope"}, {"id": "tool-todo", "config": {}}])
    )
    assert sorted(found(box, "sdk", "--patch", overlay)) == [
        ("invalid-config", 1),
        ("missing-service", 1),
        ("unknown-target", 1),
    ]


@pytest.mark.boot
@pytest.mark.parametrize("version", VERSIONS[:2])
@pytest.mark.parametrize(
    "patch",
    [
        "- insert: [{id: x, name: ./gone.js}]",
        "- insert: [{id: jobs, name: '@deepseek-ai/dsh-jobs-local'}]",
        "- {id: session-title, config: {}}",
        "- {id: agent, disabled: true}",
        "- {id: nothing, disabled: true}",
    ],
)
def test_an_error_is_what_stops_this_version(box, version, patch):
    box.use(version).patch("sdk-minimal", patch)
    severities = {finding["severity"] for finding in box.json("check", "sdk-minimal", status=1)["findings"]}
    assert ("error" in severities) == (box.dsh("--profile", "sdk-minimal").returncode != 0)


@pytest.mark.parametrize("version", OLDER[:1])
def test_a_bad_bundle_stops_an_older_runtime(box, version):
    box.use(version).profile("sdk", [*SDK, "absent"])
    assert box.json("check", "sdk", status=1)["findings"][0]["severity"] == "error"
    assert box.dsh("--profile", "sdk", "--dump-config").returncode == 1


def test_a_removed_row_names_the_version_that_had_it(box):
    box.patch("sdk", "- {id: workflow-worker-thread, disabled: true}")
    assert "0.1.5-rc.1 still had" in box.json("check", "sdk")["findings"][0]["hint"]


def test_the_home_patch_may_aim_at_another_profile(box):
    box.write("home/cordis.patch.yml", "- {id: webserver, disabled: true}")
    assert box.json("check", "sdk", status=0)["findings"][0]["severity"] == "note"


def test_dropped_keys_say_who_set_them_and_what_applies(box):
    box.patch("sdk", "- id: tool-web\n  config: {search: true}\n")
    (finding,) = box.json("check", "sdk", status=1)["findings"]
    (related,) = finding["related"]  # fetch: true is the default anyway
    assert related["layer"] == BASE
    assert related["message"] == f"searchTimeoutMs: 60000 was set by {BASE}; now the default 30000 applies"


def test_a_row_inside_a_preset_is_validated(box):
    plugins = [{"id": "web", "name": "@deepseek-ai/dsh-tool-web", "config": {"fetch": "no", "serach": True}}]
    box.patch(
        "web",
        [
            {
                "insert": [
                    {"id": "p", "name": "@deepseek-ai/dsh-agent-preset", "config": {"id": "mine", "plugins": plugins}}
                ]
            }
        ],
    )
    findings = box.json("check", "web", status=1)["findings"]
    assert [f["rule"] for f in findings if f["severity"] == "warning"] == ["invalid-config", "misspelt-config-key"]
    assert 'preset "mine" will not mount' in findings[0]["message"]


@pytest.mark.boot
@pytest.mark.parametrize("version", VERSIONS[:2])
def test_a_mode_that_no_permission_preset_has(box, version):
    mode = {"mode": "danger-full-access", "workspaceRoot": str(box.cwd)}
    box.use(version).patch("sdk", [{"id": "sandbox-policy", "config": mode}])
    booted = box.dsh("--profile", "sdk")
    assert "match no preset" in booted.stderr
    for live in ([], ["--live"]):
        (finding,) = box.json("check", "sdk", *live, status=1)["findings"]
        assert (finding["rule"], finding["severity"] == "error") == ("permission-fails", booted.returncode != 0)


def test_a_restated_preset_raises_nothing_new(box):
    box.dshconf("disable", "web", "tool-web", "--preset", "standard", status=0)
    assert found(box, "web", status=0) == []


def test_a_tool_that_asks_for_a_provider_that_is_not_there(box):
    box.patch("sdk", "- id: tool-subagent\n  config: {provider: nope, toolName: subagent}\n")
    assert found(box, "sdk") == [("missing-service", 2)]


def test_a_preset_that_lost_its_id_is_one_fault(box):
    box.patch("web", "- id: preset-standard\n  config: {plugins: []}\n")
    assert found(box, "web") == [("invalid-config", 2)]


def test_a_comment_cuts_an_expression(box):
    box.patch("sdk", "- id: system-prompt\n  config:\n    personaPrefix: !!js process.env.P ?? 'No. #1'\n")
    assert found(box, "sdk") == [("unquoted-expression", 3)]
    box.patch("sdk", "- id: system-prompt\n  config:\n    personaPrefix: !!js process.env.P ?? 'One' # why\n")
    assert found(box, "sdk") == []


@pytest.mark.boot
def test_live_adds_only_what_a_boot_shows(box):
    box.write("home/profiles/sdk-minimal/bad.js", "export function apply() { throw new Error('no licence') }")
    box.patch("sdk-minimal", "- insert:\n    - {id: bad, name: ./bad.js}\n    - {id: gone, name: ./gone.js}\n")
    before = box.files()
    assert found(box, "sdk-minimal") == [("missing-plugin", 3)]
    assert found(box, "sdk-minimal", "--live") == [("failed-at-boot", 2), ("missing-plugin", 3)]
    assert box.files() == before


def test_a_bundle_is_checked_before_it_is_published(box):
    manifest = {"name": "draft", "version": "1.0.0", "type": "module", "dsh": {"bundle": {"patch": "p.yml"}}}
    folder = box.write("draft/package.json", manifest).parent
    box.write(
        "draft/index.js",
        "import '@deepseek-ai/cordis'\nexport const inject = ['webServer']\nexport function apply() {}",
    )
    box.write("draft/p.yml", "- insert:\n    - {id: mine, name: draft}\n")
    assert found(box, "sdk", "--with-bundle", folder, status=1) == [("missing-service", 2)]
    assert found(box, "web", "--with-bundle", folder, status=0) == []
    assert box.files() == {}
    assert "no package.json" in box.dshconf("check", "sdk", "--with-bundle", box.cwd, status=2).stderr


@pytest.mark.parametrize(
    ("text", "accepted"),
    [
        ("- id: web\n  config: {searchProvider: x}  # dshconf: ignore[dropped-config-keys]\n", True),
        ("- id: web  # dshconf: ignore[other, dropped-config-keys]\n  config: {searchProvider: x}\n", True),
        ("# dshconf: ignore[dropped-config-keys]\n# since\n- id: web\n  config: {searchProvider: x}\n", True),
        ("- id: web  # dshconf: ignore[unknown-target]\n  config: {searchProvider: x}\n", False),
        (
            "- {id: skill}  # dshconf: ignore[dropped-config-keys]\n- id: web\n  config: {searchProvider: x}\n",
            False,
        ),
    ],
)
def test_a_comment_accepts_a_finding_of_its_own_patch(box, text, accepted):
    box.patch("sdk", text)
    assert box.json("check", "sdk", status=int(not accepted))["ignored"] == int(accepted)


def test_ignore_takes_only_real_rules(box):
    box.patch("sdk", "- {id: nope}")
    assert found(box, "sdk", "--ignore", "unknown-target", status=0) == []
    assert '"unknown-target"' in box.dshconf("check", "sdk", "--ignore", "unknown-targte", status=2).stderr


def test_formats_for_ci_keep_text_as_text(box):
    box.write("cwd/a,b.yml", [{"id": "x\n::error::[y](z) 100%"}])
    (line,) = box.dshconf("check", "sdk", "--patch", "a,b.yml", "--format", "github", status=1).stdout.splitlines()
    assert line.startswith("::warning file=a%2Cb.yml,line=3,title=unknown-target::")
    assert "100%25" in line

    log = json.loads(box.dshconf("check", "sdk", "--patch", "a,b.yml", "--format", "sarif", status=1).stdout)
    (result,) = log["runs"][0]["results"]
    assert (log["version"], result["ruleId"], result["level"]) == ("2.1.0", "unknown-target", "warning")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%2Cb.yml"},
        "region": {"startLine": 3},
    }
    assert "\\[y\\]" in result["message"]["text"]


def test_the_patch_schema_takes_what_dsh_ships_and_refuses_a_typo(box):
    schema = json.loads((ROOT / "schemas/patch.schema.json").read_bytes())
    jsonschema.validate([{"insert": box.json("compose", "web")["entries"]}], schema)
    for patch in ({"id": "a", "disabled": "no"}, {"id": "a", "enabled": False}, {"insert": [{"id": "a"}]}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate([patch], schema)


@pytest.mark.parametrize("version", VERSIONS)
def test_the_index_of_shipped_rows_is_current(box, version):
    runtime = find_runtime(box.use(version).runtime, Machine.current())
    rows, defaults = runpy.run_path(str(ROOT / "scripts/build_row_index.py"))["indexes"](runtime)
    assert json.loads((ROOT / "schemas/shipped-rows.json").read_bytes())[runtime.version] == rows
    assert json.loads((ROOT / "schemas/shipped-defaults.json").read_bytes())[runtime.version] == defaults


def test_the_home_patch_may_change_another_profile(box):
    patch = "- {id: hmr, disabled: true}\n"
    box.write("home/cordis.patch.yml", patch)
    assert box.json("diff", "web", status=1)["changes"][0]["id"] == "hmr"
    assert found(box, "sdk") == []
    box.write("home/cordis.patch.yml", patch * 2)
    assert found(box, "sdk") == [("redundant-patch", 2)]
    box.write("home/cordis.patch.yml", "- {id: row-of-a-bundle-elsewhere, disabled: true}")
    assert "no other profile" in box.json("check", "sdk")["findings"][0]["hint"]


@pytest.mark.boot
@pytest.mark.parametrize("provider", ["mine", "deepseek-official"])
def test_an_sdk_client_chooses_its_own_provider(box, model, provider):
    mine = {"api": "openai-completions", "baseURL": model.url, "apiKeyEnv": "DEEPSEEK_API_KEY", "models": [{"id": "m"}]}
    box.patch("sdk", [*off("llm-deepseek"), {"id": "llm-pi-ai", "config": {"providers": {"mine": mine}}}])
    with Launch(box, "sdk", **model.env) as launch:
        launch.call("initialize", INITIALIZE | {"provider": provider, "model": "m"})
        launch.prompt(model, "hello")
    for live in ([], ["--live"]):
        assert {tool["name"] for tool in box.json("tools", "sdk", *live, status=0)["tools"]} == model.tools()
    assert found(box, "sdk", status=0) == []


def test_other_apps_need_the_adapter_of_their_provider(box):
    box.write("home/cordis.patch.yml", off("llm-deepseek"))
    for profile in ("headless", "acp"):
        assert [rule for rule, _ in found(box, profile, status=1)] == ["lost-provider"]
    box.patch("acp", [{"id": "acp", "config": {"provider": "mine", "model": "m"}}])
    assert [rule for rule, _ in found(box, "acp", status=1)] == ["bad-model-route"]


@pytest.mark.slow
@pytest.mark.parametrize("service", ["nope", "nope{}"])
def test_rows_that_wait_in_vain_cost_linear_time(box, service):
    def seconds(count):
        rows = [{"id": f"r{n}", "name": "./idle.js", "inject": [service.format(n)]} for n in range(count)]
        box.patch("sdk-minimal", [{"insert": rows}])
        before = os.times().children_user
        assert len(box.json("check", "sdk-minimal", status=1, process=True)["findings"]) == count
        return os.times().children_user - before

    box.write("home/profiles/sdk-minimal/idle.js", "export function apply() {}")
    assert seconds(4000) <= 10 * seconds(500)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("patch", "files"),
    [
        ("patch.yml", ["*.{js,yml}"]),
        ("patch.yml", ["*.yml", "!patch.yml"]),
        ("conf/patch.yml", ["*.yml"]),
        ("conf/patch.yml", ["conf", "!conf/*.yml"]),
        ("conf/patch.yml", ["conf/patch.yml", "!conf/*.yml"]),
        ("conf/patch.yml", ["**/*.yml"]),
        ("conf/deep/patch.yml", ["./conf/*"]),
        ("conf/deep/patch.yml", ["conf/*.yml"]),
    ],
)
def test_unpublished_is_what_pnpm_leaves_out(box, patch, files):
    manifest = {"name": "draft", "version": "1.0.0", "files": files, "dsh": {"bundle": {"patch": patch}}}
    folder = box.write("cwd/package.json", manifest).parent
    box.write(f"cwd/{patch}", "[]")
    with_pnpm(box)
    pnpm = shutil.which("pnpm", path=box.env["PATH"])
    packed = json.loads(box.run([pnpm, "pack", "--json", "--pack-destination", box.root]).stdout)
    expected = [] if patch in [file["path"] for file in packed["files"]] else ["unpublished-file"]
    assert [rule for rule, _ in found(box, "sdk-minimal", "--with-bundle", folder)] == expected


def draft_with_scripts(box):
    scripts = dict.fromkeys(("prepack", "prepare", "postpack"), f'echo > "{box.cwd / "ran"}"')
    manifest = {"name": "draft", "version": "1.0.0", "files": ["conf"], "scripts": scripts}
    manifest |= {"devDependencies": {"other": "workspace:*"}, "dsh": {"bundle": {"patch": "conf/补丁 1.yml"}}}
    box.write("cwd/conf/补丁 1.yml", "[]")
    box.write("cwd/.pnpmfile.cjs", "require('fs').writeFileSync(__dirname + '/ran', '')")
    return box.write("cwd/package.json", manifest).parent


@pytest.mark.slow
def test_asking_pnpm_runs_no_script_and_heeds_ignore_files(box):
    with_pnpm(box)
    folder = draft_with_scripts(box)
    before = sorted(folder.rglob("*"))
    assert found(box, "sdk-minimal", "--with-bundle", folder, status=0) == []
    assert sorted(folder.rglob("*")) == before
    box.write("cwd/conf/.npmignore", "*.yml")
    assert [rule for rule, _ in found(box, "sdk-minimal", "--with-bundle", folder, status=1)] == ["unpublished-file"]


@pytest.mark.slow
@pytest.mark.parametrize(("files", "left"), [(["lib"], None), (["lib/index.js"], "helper.js"), ([], "index.js")])
def test_the_code_of_a_row_must_be_published(box, files, left):
    with_pnpm(box)
    manifest = {"name": "draft", "version": "1.0.0", "type": "module", "exports": "./lib/index.js"}
    manifest |= {"files": ["patch.yml", *files], "dsh": {"bundle": {"patch": "patch.yml"}}}
    folder = box.write("cwd/package.json", manifest).parent
    box.write("cwd/patch.yml", "- insert: [{id: draft, name: draft}]")
    box.write("cwd/lib/index.js", "import './helper.js' // built by ../build.js\nexport function apply() {}")
    box.write("cwd/lib/helper.js", "export {}")
    box.write("cwd/build.js", "")
    findings = box.json("check", "sdk-minimal", "--with-bundle", folder, status=1 if left else 0)["findings"]
    assert [(f["rule"], left in f["message"]) for f in findings] == ([("unpublished-file", True)] if left else [])


@pytest.mark.slow
def test_asking_pnpm_downloads_no_other_node(box):
    with_pnpm(box)
    folder = draft_with_scripts(box)
    settings = box.write("npmrc", "use-node-version=20.11.0\nnode-mirror:release=http://127.0.0.1:9/\n")
    answer = box.json("check", "sdk-minimal", "--with-bundle", folder, status=0, npm_config_userconfig=str(settings))
    assert answer["findings"] == []


def test_without_pnpm_the_files_list_is_not_judged(box):
    folder = draft_with_scripts(box)
    answer = box.json("check", "sdk-minimal", "--with-bundle", folder, status=2, PATH=str(box.cwd))
    assert [(f["rule"], "pnpm" in f["hint"]) for f in answer["findings"]] == [("not-judged", True)]


def test_an_id_that_only_prints_like_that_of_a_row_is_unknown(box):
    box.patch(
        "headless", "- insert: [{id: 1, name: '@deepseek-ai/dsh-tool-todo', disabled: true}]\n- {id: '1', x: 1}\n"
    )
    said = box.dshconf("compose", "headless").stderr
    assert 'no row has the id "1"' in said and "cannot reach" not in said
