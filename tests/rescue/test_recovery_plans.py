"""What a recovery boots, and when it asks first."""

import json
import os
import subprocess

import pytest
from runtimes import OLDER
from sandbox import BASE
from systems import needs_terminal

WEB = "@deepseek-ai/dsh-web-app"
READ_ONLY = "- id: sandbox-policy\n  config:\n    mode: read-only\n    workspaceRoot: !!js process.cwd()\n"
BROKEN_READ_ONLY = "- id: sandbox-policy\n  config:\n\tmode: read-only\n"
ENDPOINT = "- id: llm-deepseek\n  config:\n    baseURL: https://gateway.example/v1\n"
PATCH = "home/profiles/web/cordis.patch.yml"
FULL_PRESET = {"sandbox": "danger-full-access", "approval": "never"}


def whole(row, members):
    return f'- id: {row}\n  config: !!js "({{{members}}})"\n'


def preset(name, sandbox, approval):
    presets = json.dumps({name: {"sandbox": sandbox, "approval": approval}, "all": FULL_PRESET})
    return f"- id: permission\n  config:\n    defaultPreset: {name}\n    presets: {presets}\n"


def plan(box, profile="web", *options):
    return box.json("launch", profile, "--recover", "--dry-run", *options, status=0)


def lines_of(items):
    return list(dict.fromkeys((item["file"], item["line"]) for item in items))


def asked_about(box, *arguments):
    return lines_of(plan(box, *arguments)["widenings"])


def carried(box, *arguments):
    answer = plan(box, *arguments)
    assert answer["widenings"] == []
    return lines_of(answer["carried"])


CARRIED = {
    "sandbox": (PATCH, READ_ONLY, 3),
    "default preset": (PATCH, "- id: permission\n  config:\n    defaultPreset: read-only\n", 3),
    "approvals": (PATCH, "- id: approval\n  config:\n    policy: never\n", 3),
    "endpoint": ("home/cordis.patch.yml", ENDPOINT, 3),
    "endpoint in a whole config": (PATCH, whole("llm-deepseek", "baseURL: 'http://127.0.0.1:8/gw'"), 2),
    "sandbox in a whole config": (PATCH, whole("sandbox-policy", "mode: 'read-only', workspaceRoot: process.cwd()"), 2),
    "the plugin's default mode": (PATCH, "- id: sandbox-policy\n  config: {}\n", 2),
    "a strict preset with a loose name": (PATCH, preset("workspace-write", "read-only", "ask"), 3),
    "a preset that never asks": (PATCH, preset("mine", "workspace-write", "never"), 3),
    "after a broken entry": (PATCH, "- id: a\n\tb: 1\n" + READ_ONLY, 5),
    "after a closed list": (PATCH, "[]\n" + ENDPOINT, 4),
    "in UTF-16": (PATCH, ENDPOINT.encode("utf-16"), 3),
    "settings that await import": ("home/settings.yaml", "permission:\n  defaultPreset: read-only\n", 2),
    "permission mode in .env": ("home/.env", "A=1\nDSH_PERMISSION_MODE=read-only\n", 2),
    "endpoint in .env": ("home/.env", "DEEPSEEK_SEARCH_BASE_URL=https://gateway.example\n", 1),
    "a row off": (PATCH, "- id: schedule\n  disabled: true\n", 2),
    "a tool of the presets off": (PATCH, "- id: tool-web\n  disabled: true\n", 2),
    "a tool off in a broken entry": (PATCH, "[]\n- id: tool-web\n\tdisabled: true\n", 3),
    "a switch in a broken entry": (PATCH, "- id: tool-web\n  config: {fetch: false\n", 2),
    "the default agent preset": (PATCH, "- id: agent-preset-registry\n  config:\n    default: minimal\n", 3),
    "the second row of a broken list": (PATCH, '[{id: a},\n{"disabled": true, "id": "schedule"}\n', 2),
    "the default skills off": (PATCH, "- id: skill-filesystem\n  config:\n    includeDefaultRoots: false\n", 3),
    "a preset off": (PATCH, "- id: preset-cordis\n  disabled: true\n", 2),
}
NOT_CARRIED = {
    "endpoint from an expression": (PATCH, ENDPOINT.replace("https://gateway.example/v1", "!!js ctx.get('x').url"), 3),
    "provider": (PATCH, "- id: agent-default-model\n  config:\n    provider: local\n    model: m\n", 3),
    "endpoint in an undecidable config": (PATCH, whole("llm-deepseek", "baseURL: process.arch"), 2),
    "undecidable sandbox": (PATCH, whole("sandbox-policy", "mode: process.arch && 'read-only'"), 2),
    "undecidable approvals": (PATCH, whole("approval", "policy: process.arch && 'never'"), 2),
    "a default preset that is no name": (PATCH, "- id: permission\n  config:\n    defaultPreset: 5\n", 3),
    "a mode that is no mode": (PATCH, READ_ONLY.replace("read-only", "readonly"), 3),
    "in the broken entry": (PATCH, BROKEN_READ_ONLY, 3),
    "in an entry that is no patch": (PATCH, "- insert:\n    id: llm\n    config:\n      baseURL: http://gw\n", 4),
    "in a file that is no list": (PATCH, "id: sandbox-policy\nconfig:\n  mode: read-only\n", 3),
    "a misspelt id": (PATCH, "- id: tool-bsh\n  disabled: true\n", 2),
    "a misspelt key": (PATCH, "- id: schedule\n  disable: true\n", 2),
    "a misspelt endpoint key": (PATCH, ENDPOINT.replace("baseURL", "baseUrl"), 3),
    "a misspelt agent preset": (PATCH, "- id: agent-preset-registry\n  config:\n    default: minimall\n", 3),
    "a preset that does not parse": (PATCH, "- id: preset-standard\n  config:\n\tplugins: []\n", 1),
    "settings that do not parse": ("home/settings.yaml", "permission:\n  defaultPreset: read-only\n a: [\n", 2),
    "an adapter that is cut short": (PATCH, "- id: llm-deepseek\n  config:\n\tbaseU", 1),
    "an endpoint that became text": (PATCH, ENDPOINT.replace("baseURL: ", "baseURL："), 3),
    "a search provider that does not parse": (PATCH, "- id: web\n  config:\n\tsearchProvider: own\n", 3),
    "a model provider under a wrong id": (PATCH, "- id: route\n  config:\n    provider: openai\n", 3),
    "the adapter off": (PATCH, "- id: llm-deepseek\n  disabled: true\n", 2),
}
HARMLESS = {
    "a broken entry": "[]\n- id: system-prompt\n\tconfig: {}\n",
    "a provider that is not chosen": "- id: llm-pi-ai\n  config:\n    providers: !!js ctx.get('x')\n",
    "a broken entry that was taken back": "- id: schedule\n\tdisabled: true\n- {id: schedule, disabled: false}\n",
    "a preset whose config has lost its rows": "- id: preset-standard\n  config: {order: 2}\n",
    "a preset registry that fails": "- id: agent-preset-registry\n  config: {}\n",
    "a row of another profile": "- id: headless-runner\n  disabled: true\n",
    "a looser sandbox": READ_ONLY.replace("read-only", "danger-full-access"),
    "the shipped sandbox": READ_ONLY.replace("read-only", "workspace-write"),
    "the endpoint that is exported anyway": ENDPOINT.replace("https://gateway.example/v1", "http://127.0.0.1:9"),
    "another model": "- id: agent-default-model\n  config:\n    provider: deepseek-official\n    model: m\n",
    "a looser whole config": whole("sandbox-policy", "mode: 'danger-full-access'"),
    "an undecidable number": "- id: llm-deepseek\n  config:\n    maxTokens: !!js process.pid\n",
    "a loose preset with a strict name": preset("read-only", "danger-full-access", "never"),
    "a comment": "[]\n# mode: read-only\n- id: a\n",
    "a protection that was taken back": READ_ONLY + READ_ONLY.replace("read-only", "workspace-write"),
    "a patch for a plugin that is gone": "- id: gone\n  config:\n    provider: sqlite\n",
    "a broken row of another author": "- insert:\n  - id: m\n    name: memo\n\tprovider: own\n\tbaseUrl: http://m\n",
    "an MCP server": "- insert:\n  - {id: m, name: '@deepseek-ai/dsh-mcp-client', config: {url: 'http://x/mcp'}}\n",
}


@pytest.mark.sample(1)
@pytest.mark.parametrize(("name", "content", "line"), CARRIED.values(), ids=CARRIED)
def test_carries_the_line_that_restricts(box, name, content, line):
    file = box.write(name, content)
    assert carried(box) == [(str(file), line)]
    assert carried(box, "web", "--unrestricted") == []


@pytest.mark.sample(1)
@pytest.mark.parametrize(("name", "content", "line"), NOT_CARRIED.values(), ids=NOT_CARRIED)
def test_asks_about_the_line_that_cannot_be_carried(box, name, content, line):
    file = box.write(name, content)
    assert asked_about(box) == [(str(file), line)]


@pytest.mark.boot
def test_the_endpoint_that_a_whole_config_gives_is_the_one_dsh_calls(box, model):
    file = box.patch("headless", whole("llm-deepseek", f"baseURL: '{model.url}/gw'"))
    box.dsh("--profile", "headless", "hi", DEEPSEEK_API_KEY="dummy")
    assert model.requests
    assert carried(box, "headless") == [(str(file), 2)]


def test_a_misspelt_restriction_has_a_next_step(box):
    box.write(PATCH, "- id: tool-bsh\n  disabled: true\n")
    assert "`dshconf check web`" in box.dshconf("launch", "web", "--recover", "--dry-run", status=0).stderr


@pytest.mark.sample(2)
@pytest.mark.parametrize("patch", HARMLESS.values(), ids=HARMLESS)
def test_does_not_ask_about(box, patch):
    box.write(PATCH, patch)
    assert carried(box) == []


def test_workspace_write_protects_where_the_bundle_gives_full_access(box):
    file = box.patch("sdk-minimal", READ_ONLY.replace("read-only", "workspace-write"))
    assert carried(box, "sdk-minimal") == [(str(file), 3)]


def test_an_overlay_that_restates_the_protection_settles_it(box):
    box.write(PATCH, "[]\n" + READ_ONLY + ENDPOINT)
    assert carried(box, "web", "--patch", box.write("again.yml", READ_ONLY + ENDPOINT)) == []


@pytest.mark.slow
def test_a_bundle_counts_only_when_it_is_left_out(box):
    file = box.bundle("web", "company", ENDPOINT) / "cordis.patch.yml"
    manifest = box.profile("web", [BASE, WEB, "company"])
    assert carried(box) == []
    assert carried(box, "web", "--stock") == [(str(file), 3)]
    manifest.write_bytes(b"\xef\xbb\xbf" + manifest.read_bytes())
    assert carried(box) == [(str(file), 3)]


@pytest.mark.slow
def test_without_a_terminal_it_takes_yes(box):
    file = box.write(PATCH, BROKEN_READ_ONLY)
    refused = box.dshconf("launch", "web", "--recover", "--", "--dump-config", input="y\n", status=2)
    assert f"{file}:3" in refused.stderr and "mode: read-only" in refused.stderr and "--yes" in refused.stderr
    assert refused.stdout == ""
    assert BASE in box.dshconf("launch", "web", "--recover", "--yes", "--", "--dump-config", status=0).stdout


@pytest.mark.slow
@needs_terminal
@pytest.mark.parametrize(("typed", "status"), [(b"y\n", 0), (b"\n", 2), (b"no\n", 2), (b"\x04", 2)])
def test_on_a_terminal_it_asks(box, typed, status):
    box.write(PATCH, BROKEN_READ_ONLY)
    ours, theirs = os.openpty()
    os.write(ours, typed)
    command = box.command("launch", "web", "--recover", "--", "--dump-config")
    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE}
    result = subprocess.run(command, env=box.env, cwd=box.cwd, timeout=120, **streams)
    os.close(theirs)
    shown = b""
    while b"[y/N]" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    assert (result.returncode, bool(result.stdout)) == (status, status == 0)


@pytest.mark.slow
def test_an_unreadable_manifest_falls_back_step_by_step(box):
    torn = f'{{"dsh": {{"profile": {{"bundles": [\n"{BASE}",\n"third-party",\n"@deepseek-ai/dsh-sdk-app",\n'
    for name in ("web", "mine"):
        box.write(f"home/profiles/{name}/package.json", torn)
    assert plan(box, "web")["layers"] == [BASE, WEB]
    assert plan(box, "mine")["layers"] == [BASE, "@deepseek-ai/dsh-sdk-app"]
    assert 'using the shipped profile "web"' in box.dshconf("launch", "web", "--recover", "--dry-run").stderr
    file = box.write("home/profiles/mine/package.json", "")
    assert str(file) in box.dshconf("launch", "mine", "--recover", status=2).stderr


@pytest.mark.slow
def test_a_bundle_that_would_stop_an_older_runtime_is_left_out(box):
    box.use(OLDER[0]).profile("web", [BASE, WEB, "gone"])
    assert "--recover" in box.dshconf("launch", "web", status=2).stderr
    assert plan(box)["layers"] == [BASE, WEB]


def test_data_that_the_user_moved_stays_in_reach(box):
    folder = box.write("elsewhere/old", "").parent
    box.write(PATCH, [{"id": "session-persistence-jsonl", "config": {"root": str(folder)}}])
    assert {"id": "session-persistence-jsonl", "config": {"root": str(folder)}} in plan(box)["patches"]


def test_telemetry_is_off_without_the_users_switch(box):
    answer = box.json("launch", "web", "--recover", "--dry-run", DSH_TELEMETRY_DISABLED=None)
    assert answer["environment"]["DSH_TELEMETRY_DISABLED"] == "1"
