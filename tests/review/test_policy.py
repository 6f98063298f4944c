"""`audit --policy`."""

import json

import pytest
from sandbox import BASE, ROOT
from systems import SHELL_TOOL

from dshconf.base.rules import AUDIT_RULES as RULES

SERVER = """\
- insert:
    - id: notes
      name: '@deepseek-ai/dsh-mcp-client'
      config: {transport: stdio, serverName: notes, command: no-such-program}
"""
HARDENED = """\
- id: sandbox-policy
  config: {mode: workspace-write}
- {id: session-log-deepseek, disabled: true}
- {id: plugin-package-inventory-deepseek, disabled: true}
- {id: session-telemetry-otel, disabled: true}
- id: tool-web
  config: {fetch: false}
- id: permission
  config:
    presets:
      workspace-write: {sandbox: workspace-write, approval: ask}
"""


def violations(box, policy, profile="sdk", *arguments):
    """Each error or warning, with the line of the policy behind it."""
    file = str(box.write("cwd/policy.yml", policy))
    result = box.dshconf("audit", profile, "--policy", "policy.yml", "--format", "json", *arguments)
    findings = [f for f in json.loads(result.stdout)["findings"] if f["severity"] != "note"]
    assert result.returncode == bool(findings)
    return [(f["rule"], next((p["line"] for p in (f, *f["related"]) if p["file"] == file), None)) for f in findings]


@pytest.mark.boot
def test_the_strict_example_refuses_stock_and_passes_a_hardened_profile_that_boots(box, model):
    refused = box.json("audit", "headless", "--policy", "strict", status=1)["findings"]
    assert {"session-upload", "forbidden-tool", "mode-from-environment"} <= {finding["rule"] for finding in refused}
    box.patch("headless", HARDENED)
    assert box.json("audit", "headless", "--policy", "strict", status=0, DSH_TELEMETRY_DISABLED=None)["findings"] == []
    box.dsh("--profile", "headless", "hi", **model.env)
    assert SHELL_TOOL in model.tools()
    assert "web_fetch" not in model.tools()
    assert not [key for request in model.requests for key in request if key.startswith("dsh_")]


def test_bundles_packages_and_tools(box):
    box.profile("own", [BASE, "extra"])
    box.bundle("own", "extra", "[]")
    policy = """\
        bundles:
          require: ['@deepseek-ai/dsh-base', ours]
          allow: ['@deepseek-ai/*']
        packages:
          require: ['@deepseek-ai/dsh-fs-sandbox']
          forbid: ['@deepseek-ai/dsh-fs-local', '*-tool-web']
        tools:
          require: [read, str_replace_editor]
          forbid: [pwsh]
        """
    assert violations(box, policy, "own", "--platform", "win32") == [
        *(("required-bundle", 2), ("forbidden-bundle", 3), ("forbidden-package", 6)),
        *(("required-tool", 8), ("forbidden-tool", 9)),
    ]


def test_tools_are_judged_in_every_preset_and_behind_run_code(box):
    policy = """\
        tools:
          require: [web_search]
          presets:
            ptc: {forbid: [bash]}
            minimal: {forbid: [write], require: [edit]}
            minimum: {forbid: [bash]}
        """
    expected = [("forbidden-tool", 4), ("required-tool", 5), ("policy-mismatch", 6)]
    assert violations(box, policy, "web", "--platform", "linux") == expected


def test_values(box):
    policy = """\
        values:
          - {row: sandbox-policy, key: config.mode, equals: workspace-write}
          - {row: sandbox-policy, key: config.mode, none-of: [workspace-write]}
          - {row: session-log-deepseek, key: config.enabled, equals: false}
          - {row: session-log-deepseek, key: config.enabled, equals: 1}
          - {row: agent-default-model, key: config.model, matches: 'deepseek-.*'}
          - {row: agent-default-model, key: config.model, matches: deepseek}
          - {row: repeat-tool-reminder, key: 'config.thresholds[2]', min: 1, max: 8}
          - {row: repeat-tool-reminder, key: config.thresholds.2, max: 7}
          - {row: llm-deepseek, key: config.baseURL, set: false}
          - {row: llm-deepseek, key: config.baseURL, none-of: [x]}
          - {row: session-telemetry-otel, key: disabled, equals: true}
          - {row: session-telemetry-otel, key: config.mode, equals: FEEDBACK_ONLY}
          - {row: session-telemetry-otel, key: config.mode, equals: DISABLED, or-disabled: true}
        """
    assert violations(box, policy) == [("forbidden-value", line) for line in (3, 4, 5, 7, 9, 11, 13)]


def test_a_row_in_presets_is_judged_where_it_runs(box):
    policy = "values:\n- {row: tool-web, key: disabled, equals: true}\n- {row: tool-fs, preset: minimal, key: config.write, equals: false}"  # noqa: E501
    assert violations(box, policy, "web") == [("forbidden-value", 2)] * 3


def test_what_cannot_be_decided_fails_and_says_why(box):
    box.patch("web", SERVER)
    policy = """\
        tools:
          forbid: [pwsh, mcp__other__*, mcp__notes__delete]
          require: [mcp__notes__list]
        values:
          - {row: webserver, key: config.host, equals: 127.0.0.1}
        accept:
          - {rule: starts-program, reason: reviewed}
        """
    assert violations(box, policy, "web", "--platform", "linux") == [("policy-undecided", line) for line in (3, 5)]
    text = box.dshconf("audit", "web", "--policy", "policy.yml").stdout
    assert "lists its tools only when it starts" in text
    assert "it needs ctx.webStartup" in text


def test_names_that_match_nothing_are_errors(box):
    policy = """\
        tools:
          forbid: [web_fecth]
        packages:
          forbid: ['@deepseek-ai/dsh-fs-locla']
        values:
          - {row: sandbox-polcy, key: config.mode, set: false}
          - {row: llm-deepseek, key: config.baseUrl, set: false}
          - {row: llm-deepseek, key: baseURL, set: false}
        accept:
          - {rule: telemetry, row: nowhere, reason: none}
        """
    assert sorted(violations(box, policy)) == [("policy-mismatch", line) for line in (2, 4, 6, 7, 8, 10)]


def test_severities_and_acceptances(box):
    box.patch("sdk-minimal", SERVER + SERVER.replace("notes", "other"))
    policy = """\
        severity:
          session-upload: error
        accept:
          - {rule: full-access, reason: it runs in a container}
          - {rule: starts-program, row: notes, reason: ours}
          - {rule: plain-http, reason: long gone}
        """
    assert violations(box, policy, "sdk-minimal") == [("session-upload", 2), ("starts-program", None)]
    notes = {f["rule"]: f["message"] for f in box.json("audit", "sdk-minimal", "--policy", "policy.yml")["findings"]}
    assert notes["full-access"].endswith("accepted: it runs in a container")
    assert "plain-http" in notes["unused-acceptance"]


@pytest.mark.parametrize(
    ("policy", "line", "words"),
    [
        ("tools:\n  forbidd: [bash]\n", 2, 'did you mean "forbid"?'),
        ("severity:\n  telemetry: note\n  full-acess: note\n", 3, 'did you mean "full-access"?'),
        ("accept:\n  - rule: full-access\n", 2, "lacks `reason`"),
        ("values:\n  - {row: a, key: b}\n", 2, "demands nothing"),
        ("values:\n  - {row: a, key: b, matches: '('}\n", 2, "not a regular expression"),
        ("tools:\n  forbid: bash\n", 2, "must be a list"),
        ("tools: {forbid: [a]}\ntools: {forbid: [b]}\n", 2, "cannot be read"),
        ("format: 3\n", 1, "up to format 2"),
        ("# nothing\n", 1, "must be a mapping"),
    ],
)
def test_a_faulty_policy_is_refused(box, policy, line, words):
    box.write("cwd/policy.yml", policy)
    result = box.dshconf("audit", "sdk-minimal", "--policy", "policy.yml", status=2)
    assert f"policy.yml:{line}\n" in result.stderr
    assert words in result.stderr


def test_sarif_points_into_the_checkout(box):
    box.write("cwd/overlay.yml", SERVER)
    result = box.dshconf("audit", "sdk", "--patch", "overlay.yml", "--format", "sarif", status=1)
    first = json.loads(result.stdout)["runs"][0]["results"][0]
    assert (first["ruleId"], first["level"]) == ("starts-program", "warning")
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "overlay.yml"},
        "region": {"startLine": 4},
    }


def test_the_schema_knows_every_rule():
    schema = json.loads((ROOT / "schemas/policy.schema.json").read_text(encoding="utf-8"))
    assert schema["$defs"]["rule"]["enum"] == list(RULES)
    assert schema["properties"]["accept"]["items"]["properties"]["rule"]["enum"][: len(RULES)] == list(RULES)


@pytest.mark.sample(6)
@pytest.mark.parametrize(
    ("section", "written", "meant"),
    [
        ("tools", "web-*", '"web_*"'),
        ("tools", "web_.*", '"web_*"'),
        ("tools", "^web_(fetch|search)$", "each as an entry"),
        ("tools", "web_fetch, web_search", '"web_fetch" and "web_search"'),
        ("tools", "web_fetch，web_search", '"web_fetch" and "web_search"'),
        ("tools", "web_fetch web_search", '"web_fetch" and "web_search"'),
        ("tools", "WebFetch", '"web_fetch"'),
        ("tools", "web_＊", '"web_*"'),
        ("tools", "tool-web", '"web_fetch"'),
        ("tools", "tool-fs*", '"read"'),
        ("tools", "@deepseek-ai/dsh-tool-web", '"web_fetch"'),
        ("tools", "notes", '"mcp__notes__*"'),
        ("tools", "mcp__notes", '"mcp__notes__*"'),
        ("tools", "mcp.notes.delete", '"mcp__notes__delete"'),
        ("tools", "mcp-*", '"mcp__'),
        ("tools", "网页", "no name can match"),
        ("packages", "dsh-tool-web", '"@deepseek-ai/dsh-tool-web"'),
        ("packages", "dsh-tool-*", '"@deepseek-ai/dsh-tool-*"'),
        ("packages", "tool-web", '"@deepseek-ai/dsh-tool-web"'),
        ("packages", "deepseek-ai/dsh-mcp-client", '"@deepseek-ai/dsh-mcp-client"'),
        ("packages", "@deepseek-ai/dsh-tool-web@0.2.1", '"@deepseek-ai/dsh-tool-web"'),
        ("packages", "mine.js", '"file:mine.js"'),
        ("bundles", "dsh-experimental-*", '"@deepseek-ai/dsh-experimental-*"'),
        ("bundles", "@deepseek-ai/dsh-tool-web", "under `packages`"),
    ],
)
def test_a_forbidden_name_that_can_never_match_is_an_error(box, section, written, meant):
    box.patch("sdk", SERVER + "    - {id: own, name: ./mine.js}\n")
    box.write("cwd/policy.yml", {section: {"forbid": [written]}})
    findings = box.json("audit", "sdk", "--policy", "policy.yml", status=1)["findings"]
    [error] = [finding for finding in findings if finding["severity"] == "error"]
    assert error["rule"] == "policy-mismatch" and meant in error["message"] + error["hint"]


def test_forbidding_what_is_not_there_stays_fine(box):
    policy = """\
        tools: {forbid: [pwsh, 'mcp__*', 'mcp_*', 'mcp__github__*', mcp__my-server__delete_all, 'browser_*', 'we[b]']}
        packages: {forbid: ['dsh-*', '@other/*', some-plugin, 'file:*', '@deepseek-ai/dsh-fs-local']}
        bundles: {forbid: ['dsh-*', '@deepseek-ai/dsh-experimental-*']}
        values:
          - {row: sandbox-policy, key: config.mode, none-of: [danger-full-access]}
          - {row: agent-default-model, key: config.provider, none-of: [openai, openrouter]}
          - {row: tool-web, key: disabled, none-of: [true]}
        """
    assert violations(box, policy, "sdk", "--platform", "linux") == []


@pytest.mark.parametrize(
    ("row", "key", "written", "meant"),
    [
        ("sandbox-policy", "config.mode", "workspace_write", "workspace-write"),
        ("sandbox-policy", "config.mode", "full-access", "danger-full-access"),
        ("sandbox-policy", "config.mode", "workspace-write, danger-full-access", "workspace-write and danger"),
        ("session-log-deepseek", "config.enabled", "true", "true"),
        ("tool-web", "disabled", "no", "false"),
        ("agent-default-model", "config.provider", "DeepSeek*", "deepseek-official"),
    ],
)
def test_a_forbidden_value_that_the_key_can_never_have_is_an_error(box, row, key, written, meant):
    box.write("cwd/policy.yml", {"values": [{"row": row, "key": key, "none-of": [written]}]})
    error = box.json("audit", "sdk", "--policy", "policy.yml", status=1)["findings"][0]
    assert error["rule"] == "policy-mismatch" and meant in error["hint"]
