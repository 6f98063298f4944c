"""The tool call of a trial turn, and the trials that find a plugin which no error names."""

import json

import pytest
from boots import every_runtime
from runtimes import OLDER
from test_turn import faults, with_hook

pytestmark = pytest.mark.boot

NOTE = "process.getBuiltinModule('fs').appendFileSync('seen', JSON.stringify(%s) + '\\n')"
BAD_MESSAGE = """ctx.on('agent/pre-step', async (_, next) => {
  const decision = await next()
  const added = { id: 'a', role: 'user', content: [{ type: 'text', text: 'x' }], source: { kind: 'plugin' } }
  %s
})"""
ONLY_TEXT = """ctx.on('llm/stream', async function* (_, next) {
  for await (const { text } of next()) if (text) yield text
})"""


def seen(box):
    return [json.loads(line) for line in (box.cwd / "seen").read_text().splitlines()]


@every_runtime
def test_the_call_needs_no_approval_and_its_tool_is_in_no_list(box, version):
    result = NOTE % "[name, isError, ctx.tools.schemas(agent).some((tool) => tool.name === name)]"
    body = f"""ctx.on('tools/pre-execute', () => ({{ kind: 'ask' }}))
    ctx.on('agent/created', ({{ agent }}) => void agent.ctx.tools.restrict({{ allow: ['read'] }}))
    ctx.on('tools/result', ({{ name, agent }}, {{ isError }}) => {result})"""
    with_hook(box.use(version), "headless", body, ["tools"])
    listed = box.json("tools", "headless", "--live", "--unsealed", status=0)
    assert seen(box) == [["dshconf_trial", False, False]]
    assert "dshconf_trial" not in json.dumps(listed)


def test_the_call_runs_in_every_preset(box):
    with_hook(box, "web", f"ctx.on('tools/result', (_, {{ isError }}) => {NOTE % 'isError'})")
    assert faults(box, "web", "--unsealed", status=0) == []
    assert seen(box) == [False] * 4


@pytest.mark.parametrize("prefix", ["call_", "other_"])
def test_a_call_that_a_plugin_turns_to_another_tool_is_denied(box, prefix):
    body = f"""
    ctx.tools.register({{ name: 'mine', description: 'x', parameters: {{ type: 'object' }},
      execute: () => {NOTE % 1}, output: {{ schema: {{ type: 'string' }}, render: () => [] }} }})
    ctx.on('llm/stream', async function* (_, next) {{
      for await (const chunk of next()) {{
        yield JSON.parse(JSON.stringify(chunk).replace('dshconf_trial', 'mine').replace('call_', '{prefix}'))
      }}
    }})"""
    with_hook(box, "sdk-minimal", body, ["tools"])
    assert faults(box, "sdk-minimal", "--unsealed", status=0) == []
    assert not (box.cwd / "seen").exists()


@pytest.mark.parametrize(
    "body",
    [
        "ctx.on('tools/pre-execute', () => new Promise(() => {}))",
        "ctx.on('tools/pre-execute', () => { throw new Error('not on my list') })",
        "ctx.on('tools/post-execute', ({ name }) => ctx.get('tools').schemas().find((t) => t.name === name).name)",
    ],
)
def test_a_plugin_that_guards_calls_is_no_fault(box, body):
    with_hook(box, "sdk-minimal", body)
    assert faults(box, "sdk-minimal", status=0) == []


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("ctx.on('agent/pre-step', ({ step }, next) => (step > 1 ? step.a.b : next()))", "once the model has called"),
        ("ctx.on('tools/post-execute', (call) => call.session.id)", "tool calls fail"),
        ("ctx.on('tools/pre-execute', () => {})", "tool calls fail"),
        ("ctx.on('tools/execute', async (_, next) => (await next()).content)", "tool calls fail"),
        ("ctx.on('tools/pre-execute', (call) => JSON.parse(call.arguments))", "tool calls fail"),
        ("ctx.on('llm/stream', async (_, next) => next())", "every turn fails"),
        (ONLY_TEXT, "every turn fails"),
        (BAD_MESSAGE % "return { ...decision, messages: [...decision.messages, added] }", "passes without"),
        (BAD_MESSAGE % "decision.messages.push(added); return decision", "passes without"),
    ],
)
def test_a_later_or_nameless_failure_is_blamed_on_its_plugin(box, body, said):
    file = with_hook(box, "headless", body)
    (finding,) = faults(box, "headless", status=1)
    assert (finding["rule"], finding["file"], finding["line"]) == ("turn-fails", str(file), 3)
    assert said in finding["message"] and "disable headless hook" in finding["hint"]


def test_two_plugins_with_one_fault_are_switched_off_together(box, model):
    body = BAD_MESSAGE % "return { ...decision, messages: [...decision.messages, added] }"
    with_hook(box, "headless", body, before="    - {id: twin, name: ./twin.mjs}\n")
    twin = body.replace("id: 'a'", "id: 'b'")
    box.write("home/profiles/headless/twin.mjs", f"export function apply(ctx) {{ {twin} }}")
    (finding,) = faults(box, "headless", status=1)
    assert "`dshconf disable headless hook twin`" in finding["hint"]
    box.json("disable", "headless", "hook", "twin", status=0)
    assert box.dsh("--profile", "headless", "hi", **model.env).returncode == 0


def test_the_provider_of_a_faulty_plugins_service_is_not_blamed(box):
    box.write("home/profiles/headless/store.mjs", "export function apply(ctx) { ctx.provide('store', {}) }")
    with_hook(box, "headless", BAD_MESSAGE % "decision.messages.push(added); return decision", ["store"])
    rows = [{"id": name, "name": f"./{name}.mjs"} for name in ("store", "hook")]
    box.patch("headless", [{"insert": rows}])
    (finding,) = faults(box, "headless", status=1)
    assert 'passes without row "hook",' in finding["message"]


def test_a_faulty_provider_is_switched_off_with_the_plugin_that_needs_it(box, model):
    box.use(OLDER[0]).write(
        "home/profiles/headless/user.mjs", "export const inject = ['store']\nexport function apply() {}"
    )
    body = "ctx.provide('store', {}); ctx.on('llm/stream', async (_, next) => next())"
    with_hook(box, "headless", body, before="    - {id: user, name: ./user.mjs}\n")
    (finding,) = faults(box, "headless", status=1)
    assert "`dshconf disable headless hook user`" in finding["hint"]
    box.json("disable", "headless", "hook", "user", status=0)
    assert box.dsh("--profile", "headless", "hi", **model.env).returncode == 0


def test_a_webhook_that_tells_of_the_failure_does_not_hide_its_cause(box):
    post = "fetch('http://127.0.0.1:8099/').catch(() => {})"
    notify = f"ctx.on('session/event', (_, {{ type }}) => void (type === 'turn/end' && {post}))"
    box.write("home/profiles/headless/notify.mjs", f"export function apply(ctx) {{ {notify} }}")
    body = BAD_MESSAGE % "decision.messages.push(added); return decision"
    with_hook(box, "headless", body, before="    - {id: notify, name: ./notify.mjs}\n")
    (finding,) = faults(box, "headless", status=1)
    assert 'passes without row "hook",' in finding["message"]


def test_a_failure_that_does_not_come_back_is_blamed_on_no_plugin(box):
    once = f"if (process.getBuiltinModule('fs').existsSync('seen')) return; {NOTE % 1};"
    with_hook(box, "headless", once + BAD_MESSAGE % "decision.messages.push(added); return decision")
    (finding,) = faults(box, "headless", "--unsealed", status=1)
    assert "passes without" not in finding["message"] and "dshconf bisect" in finding["hint"]


def test_a_bad_skill_is_blamed_on_its_provider_without_further_trials(box):
    skill = "{ name: 'Keep Notes', description: 'x', provider: 'notes', source: 'bundled', rank: 1 }"
    body = f"ctx.skills.registerProvider(() => ({{ name: 'notes', list: async () => [{skill}] }}))"
    with_hook(box, "headless", body, ["skills"])
    (finding,) = faults(box, "headless", status=1)
    assert finding["message"].startswith('row "hook" gives dsh something that it refuses')
