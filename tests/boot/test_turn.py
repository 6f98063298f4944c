"""The turn of a trial boot: what it finds, whom it blames, and that it reaches no model."""

import json
import os

import pytest
from boots import Listener, every_runtime
from folders import node_folder, unpacked
from runtimes import CURRENT, OLDER
from sandbox import BASE

pytestmark = pytest.mark.boot

HOOK = "- insert:\n    - {id: idle, name: ./idle.mjs}\n    - {id: hook, name: ./hook.mjs}\n"
PASSES_ON = "export function apply(ctx) { ctx.on('agent/pre-step', (_, next) => next()) }"
THROWS = "ctx.on('agent/pre-step', () => { throw new Error('no savepoint folder') })"
GATEWAY = """
- id: llm-pi-ai
  config:
    providers:
      gateway: {%s, models: [{id: local-large}]}
- id: agent-default-model
  config:
    provider: gateway
    model: %s
"""


def with_hook(box, profile, body, inject=(), before=""):
    """A plugin at line 3, below a harmless one through which its errors pass."""
    box.write(f"home/profiles/{profile}/idle.mjs", PASSES_ON)
    source = f"export const inject = {json.dumps(inject)};\nexport function apply(ctx) {{\n{body}\n}}"
    box.write(f"home/profiles/{profile}/hook.mjs", source)
    box.profile(profile, bundles_of(profile))
    workaround = "- {id: session-title-llm, disabled: true}\n" if profile == "headless" else ""
    return box.patch(profile, HOOK + before + workaround)


def bundles_of(profile):
    apps = {"headless": "headless", "web": "web-app", "desktop": "web-app", "acp": "acp-app", "sdk": "sdk-app"}
    return [BASE, f"@deepseek-ai/dsh-{apps[profile]}"] if profile in apps else ["@deepseek-ai/dsh-sdk-minimal"]


def faults(box, profile, *options, **env):
    found = box.json("check", profile, "--live", *options, **env)["findings"]
    return [finding for finding in found if finding["severity"] != "note"]


def test_the_windows_wheel_on_another_drive_is_not_blamed_on_a_row(box):
    error = "Module not found.\n\\\\?\\D:\\snapshot\\node\\koffi.node"  # as the wheel words it under Wine
    with_hook(box, "headless", f"ctx.on('agent/pre-step', () => {{ throw new Error({json.dumps(error)}) }})")
    [finding] = faults(box, "headless")
    assert (finding["rule"], finding["file"]) == ("turn-fails", None)
    assert "in a folder on C:" in finding["hint"]


@every_runtime
def test_a_throw_in_a_hook_is_found_as_a_real_run_meets_it(box, model, version):
    file = with_hook(box.use(version), "headless", THROWS)
    (finding,) = faults(box, "headless", status=1, **model.env)
    real = box.dsh("--profile", "headless", "hi", **model.env)

    assert (real.returncode, model.tools()) == (1, set())
    assert (finding["rule"], finding["severity"], finding["file"], finding["line"]) == (
        "turn-fails",
        "error",
        str(file),
        3,
    )
    assert "no savepoint folder" in finding["message"] and "no savepoint folder" in real.stderr
    assert [(place["file"], place["line"]) for place in finding["related"]] == [(str(file.with_name("hook.mjs")), 3)]


@pytest.mark.parametrize(
    ("body", "rule", "said"),
    [
        ("ctx.on('agent/pre-step', () => {})", "turn-fails", "does not pass agent/pre-step on"),
        ("ctx.on('agent/pre-step', () => ({ kind: 'reject' }))", "turn-fails", "before the model was asked"),
        ("ctx.on('agent/request', async () => { throw 'plain text' })", "turn-fails", "agent/request: plain text"),
        ("ctx.on('agent/turn-stopping', () => ctx.missing.save())", "turn-fails", "agent/turn-stopping"),
        ("ctx.on('llm/stream', async function* () { throw new Error('meter') })", "turn-fails", "llm/stream: meter"),
        ("ctx.systemPrompt.variable('day', () => { throw new Error('no clock') })", "turn-fails", "no clock"),
        ("ctx.systemPrompt.section({ name: 'c', order: 1, text: () => '{{day}}' })", "bad-prompt-variable", "{{day}}"),
        ("ctx.on('agent/request', async (_, next) => ({ ...await next(), provider: 'gone' }))", "turn-fails", "gone"),
        (
            "ctx.on('system-prompt/assemble', (a, _, go) => (a.sections.push({ name: 's', text: '{{ a }}' }), go()))",
            "bad-prompt-variable",
            "{{ a }}",
        ),
        ("ctx.on('agent/status', () => setImmediate(() => { throw new Error('late') }))", "failed-at-boot", "late"),
    ],
)
def test_each_way_to_spoil_a_turn_is_blamed_on_its_row(box, body, rule, said):
    file = with_hook(box, "sdk-minimal", body, ["systemPrompt"])
    (finding,) = faults(box, "sdk-minimal", status=1)
    assert (finding["rule"], finding["file"], finding["line"]) == (rule, str(file), 3)
    assert said in finding["message"]


def test_a_plugin_that_never_yields_hangs_the_turn_and_not_the_boot(box):
    with_hook(box, "sdk-minimal", "ctx.on('agent/pre-step', () => { for (;;); })")
    assert [finding["rule"] for finding in faults(box, "sdk-minimal", "--timeout", 20, status=1)] == ["turn-hangs"]


@pytest.mark.parametrize(("profile", "version"), [("web", CURRENT), ("acp", OLDER[0]), ("sdk", OLDER[1])])
def test_every_app_runs_a_turn_unless_told_not_to(box, profile, version):
    with_hook(box.use(version), profile, THROWS)
    assert [finding["rule"] for finding in faults(box, profile, status=1)] == ["turn-fails"]
    assert faults(box, profile, "--no-turn", status=0) == []


def test_the_desktop_profile_runs_a_turn(box):
    with_hook(box, "desktop", THROWS)
    path = f"{node_folder()}{os.pathsep}{box.env['PATH']}"
    found = faults(box, "desktop", "--runtime", unpacked() / "@deepseek-ai/dsh", status=1, PATH=path)
    assert [finding["rule"] for finding in found] == ["turn-fails"]


def test_a_fault_in_another_preset_than_the_default_is_a_warning(box):
    persona = {"id": "persona", "name": "@deepseek-ai/dsh-persona", "config": {"prefix": "It is {{date}}."}}
    preset = {"id": "mine", "name": "@deepseek-ai/dsh-agent-preset", "config": {"id": "mine", "plugins": [persona]}}
    file = box.patch("web", [{"insert": [preset]}])
    (finding,) = faults(box, "web", status=1)
    assert (finding["rule"], finding["severity"], 'preset "mine"' in finding["message"]) == (
        "bad-prompt-variable",
        "warning",
        True,
    )
    assert "{{date}}" in file.read_text().splitlines()[finding["line"] - 1]


def test_tools_are_those_of_the_request_even_if_a_turn_changes_them(box, model):
    body = """
    const tool = { name: 'late', description: 'x', parameters: { type: 'object' }, execute() {},
                   output: { schema: { type: 'string' }, render: () => [] } };
    ctx.on('session/event', (_, { type }) => type === 'turn/start' && ctx.tools.register(tool));"""
    with_hook(box, "headless", body, ["tools"])
    listed = {tool["name"]: tool["row"] for tool in box.json("tools", "headless", "--live", status=0)["tools"]}
    box.dsh("--profile", "headless", "hi", **model.env)
    assert (set(listed), listed["late"]) == (model.tools(), "hook")


@every_runtime
def test_no_request_reaches_a_custom_provider_that_a_real_run_reaches(box, version):
    with Listener() as gateway:
        fields = f"api: openai-completions, baseURL: '{gateway.url}', apiKeyEnv: GATEWAY_KEY"
        log = "ctx.on('agent/turn-stopping', () => process.getBuiltinModule('fs').writeFileSync('turned', ''))"
        with_hook(box.use(version), "headless", log, before=GATEWAY % (fields, "local-large"))
        assert faults(box, "headless", "--unsealed", status=0, GATEWAY_KEY="dummy") == []
        assert (gateway.bodies, (box.cwd / "turned").exists()) == ([], True)
        box.dsh("--profile", "headless", "hi", GATEWAY_KEY="dummy")
        assert gateway.bodies


def test_a_plugins_own_adapter_is_not_asked(box, model):
    body = f"""
    class Own extends LlmAdapter {{
      async *stream() {{ await fetch('{model.url}/messages', {{ method: 'POST', body: '{{}}' }}) }}
    }}
    ctx.llm.registerAdapter(['own'], new Own());
    ctx.on('agent/request', async (_, next) => ({{ ...await next(), provider: 'own' }}));
    }}
    import {{ LlmAdapter }} from '@deepseek-ai/dsh-llm';
    {{"""
    with_hook(box, "sdk-minimal", body, ["llm"])
    assert (faults(box, "sdk-minimal", status=0), model.requests) == ([], [])


@pytest.mark.parametrize("event", ["llm/stream", "agent/pre-step"])
def test_a_plugin_that_calls_the_model_itself_is_refused_and_the_turn_proves_nothing(box, model, event):
    call = f"await fetch('{model.url}/messages', {{ method: 'POST', body: '{{}}' }})"
    listener = f"async function{'*' if event == 'llm/stream' else ''} () {{ {call} }}"
    endpoint = f"- {{id: llm-deepseek, config: {{baseURL: '{model.url}'}}}}\n" if event == "agent/pre-step" else ""
    with_hook(box, "sdk-minimal", f"ctx.on('{event}', {listener})", before=endpoint)
    (finding,) = faults(box, "sdk-minimal", "--ignore", "dropped-config-keys", status=1, **model.env)
    assert (finding["rule"], finding["line"], model.requests) == ("turn-not-run", 3, [])
    assert box.json("bisect", "sdk-minimal", status=2, **model.env)["outcome"] == "untested"


@pytest.mark.parametrize(
    ("fields", "chosen", "line", "said"),
    [
        ("baseURL: '{url}', apiKeyEnv: DEEPSEEK_API_KEY", "local-large", 5, "no `api`"),
        ("baseURL: '{url}', api: anthropic-messages", "local-large", 5, "apiKeyEnv"),
        ("baseURL: '{url}', api: anthropic-messages, apiKeyEnv: DEEPSEEK_API_KEY", "local-small", 9, "local-small"),
        (
            "baseURL: '{url}', api: anthropic-messages, apiKeyEnv: DEEPSEEK_API_KEY",
            "local-large\n    reasoningEffort: high",
            10,
            "high",
        ),
    ],
    ids=["api", "key", "model", "effort"],
)
def test_a_bad_route_is_placed_at_its_line(box, model, fields, chosen, line, said):
    file = box.patch("headless", GATEWAY % (fields.format(url=model.url), chosen))
    (finding,) = faults(box, "headless", status=1, **model.env)
    assert (finding["rule"], finding["file"], finding["line"]) == ("bad-model-route", str(file), line)
    assert said in finding["message"]
    assert (box.dsh("--profile", "headless", "hi", **model.env).returncode, model.requests) == (1, [])


def test_a_key_that_dsh_refuses_only_in_a_turn_is_placed_at_its_line(box):
    box.patch("sdk-minimal", "- id: system-prompt\n  config:\n    toolOrder: [gone, <unlisted-tools>]\n")
    (finding,) = faults(box, "sdk-minimal", "--ignore", "dropped-config-keys", status=1)
    assert (finding["rule"], finding["line"], "gone" in finding["message"]) == ("turn-fails", 3, True)


def test_a_route_that_the_ui_saved_is_placed_in_its_file(box):
    file = box.use(OLDER[0]).write("home/settings.yaml", "\nagent-default-model: {provider: gone, model: large}\n")
    box.patch("headless", "- {id: session-title-llm, disabled: true}\n")
    (finding,) = faults(box, "headless", status=1)
    assert (finding["rule"], finding["file"], finding["line"]) == ("bad-model-route", str(file), 2)


def test_bisect_finds_what_fails_the_turn_and_salvage_drops_it(box, model):
    file = with_hook(box, "headless", THROWS)
    answer = box.json("bisect", "headless", status=1, **model.env)
    assert [(culprit["file"], culprit["line"]) for culprit in answer["culprits"]] == [(str(file), 3)]
    assert "no savepoint folder" in answer["faults"][0]["cause"]["message"] and model.requests == []

    result = box.dshconf("launch", "headless", "--salvage", "--", "hi", status=0, **model.env)
    assert result.stderr.count("note[left-out]") == 1 and f"{file}:3" in result.stderr
    assert len([request for request in model.requests if request.get("tools")]) == 1
