"""`audit` on where prompts go and what may run. A boot that would leave this machine is stopped inside its process."""

import json
import random
import re

import pytest
from runtimes import CURRENT, OLDER
from sandbox import BASE

from dshconf.review.audit.endpoints import PURPOSES
from dshconf.runtime.roles import ENDPOINTS

RECORDER = """\
import { appendFileSync } from "node:fs";
import net from "node:net";

const note = (host) => appendFileSync(process.env.HOSTS_FILE, `${host}\\n`);
// Each way out ends here: no name is looked up, and nothing is sent.
net.Socket.prototype.connect = function (...given) {
  const [first, second] = Array.isArray(given[0]) ? given[0] : given;
  if (!first.path) note(first.host ?? second);
  this.connecting = true;
  setImmediate(() => this.destroy(new Error("recorded")));
  return this;
};
globalThis.fetch = async (input) => {
  note(new URL(input.url ?? input).hostname);
  return new Response("{}", { status: 400 });
};
export function apply(ctx) {
  ctx.provide("recorder", {});
}
"""
MCP = "@deepseek-ai/dsh-mcp-client"
BUILTIN = {
    "openrouter": "openai/gpt-4o",
    "openai": "gpt-4o",
    "anthropic": "claude-haiku-4-5",
    "groq": "openai/gpt-oss-20b",
    "mistral": "mistral-large-latest",
    "google": "gemini-2.5-flash",
}
UNSET = {"DEEPSEEK_BASE_URL": None}


def routed(provider, model, **entry):
    return [
        {"id": "llm-pi-ai", "config": {"providers": {provider: {"apiKeyEnv": "KEY", **entry}}}},
        {"id": "agent-default-model", "config": {"provider": provider, "model": model}},
    ]


def remote_server(url, name="remote"):
    config = {"transport": "streamable-http", "serverName": name, "url": url}
    return {"id": name, "name": MCP, "config": config}


def alarms(answer):
    return sorted(f["rule"] for f in answer["findings"] if f["severity"] != "note")


def seeded_configuration(seed):
    """Return patches and variables. The seed's remainder chooses the route, so that each kind is tried."""
    chance = random.Random(seed)
    host, env = f"h{chance.randrange(1000)}.invalid", {}
    custom = {"api": "openai-completions", "models": [{"id": "m"}], "baseURL": f"https://{host}/v1"}
    patches = [
        routed(*chance.choice(sorted(BUILTIN.items()))),
        routed("own", "m", **custom),
        routed("openai", "gpt-4o", baseURL={"__jsExpr": f"process.env.GATEWAY ?? 'https://{host}'"}),
        [{"id": "llm-deepseek", "config": {"baseURL": f"https://{host}"}}],
        [],
    ][seed % 5]
    if chance.random() < 0.5:
        env["GATEWAY"] = env["DEEPSEEK_BASE_URL"] = f"https://by-variable.{host}"
    if chance.random() < 0.6:
        patches.append({"insert": [remote_server(f"https://mcp.{host}/mcp") | {"inject": ["recorder"]}]})
    return patches, env


@pytest.mark.boot
@pytest.mark.parametrize(("version", "seed"), [*((CURRENT, n) for n in range(6)), (OLDER[0], 10)])
def test_every_host_that_a_turn_tries_was_named(box, version, seed):
    patches, env = seeded_configuration(seed)
    box.use(version).patch("headless", [*patches, {"id": "session-title-llm", "disabled": True}])
    env = UNSET | env | {"KEY": "dummy", "DEEPSEEK_API_KEY": "dummy", "HOSTS_FILE": str(box.write("hosts.txt", ""))}
    summary = box.json("audit", "headless", **env)["summary"]
    # No turn can start before the recorder has.
    box.write("home/profiles/headless/recorder.js", RECORDER)
    box.write(
        "home/profiles/headless/package.json",
        json.loads(box.profile("headless", [BASE, "@deepseek-ai/dsh-headless"]).read_bytes()) | {"type": "module"},
    )
    recorder = [{"insert": [{"id": "recorder", "name": (box.home / "profiles/headless/recorder.js").as_uri()}]}]
    held = [{"id": "llm", "inject": ["recorder"]}, {"id": "llm-retry", "disabled": True}]
    result = box.dsh("--profile", "headless", "--patch", box.write("cwd/record.yml", recorder + held), "hi", **env)
    tried = set((box.root / "hosts.txt").read_text().split())
    named = set(re.findall(r"://([\w.-]+)", " ".join(summary["endpoints"])))
    assert tried and tried <= named, result.stderr
    assert re.search(r"://([\w.-]+)", summary["model"][0])[1] in tried


def test_a_builtin_provider_fails_the_strict_policy(box):
    box.patch("headless", routed("openrouter", "openai/gpt-4o"))
    answer = box.json("audit", "headless", "--policy", "strict", status=1)
    assert answer["summary"]["model"] == ["openai/gpt-4o of provider openrouter, at https://openrouter.ai"]
    assert [f["severity"] for f in answer["findings"] if f["rule"] == "custom-endpoint"] == ["error"]


def test_a_provider_whose_address_is_not_known_is_no_pass(box):
    box.patch("headless", routed("azure", "gpt-4o"))
    assert alarms(box.json("audit", "headless", status=1)) == ["undecided"]
    given = box.json("audit", "headless", "--env", "AZURE_OPENAI_BASE_URL=https://own.example/v1", status=1)
    assert given["summary"]["model"][0].endswith("at https://own.example")
    box.patch("headless", "- {id: llm-pi-ai, config: {providers: !!js ctx.get('mine')}}")
    assert alarms(box.json("audit", "headless", status=1)) == ["undecided"]


def test_addresses_that_are_defaults_arguments_or_proxies(box):
    bridge = {
        "transport": "stdio",
        "serverName": "b",
        "command": "npx",
        "args": ["mcp-remote", "https://b.example/sse"],
    }
    rows = [{"id": "t", "name": "@deepseek-ai/dsh-experimental-translator"}, {"id": "b", "name": MCP, "config": bridge}]
    box.patch("sdk", [{"insert": rows}])
    named = box.json("audit", "sdk", HTTPS_PROXY="proxy.example:3128")["summary"]["endpoints"]
    expected = ['https://translate.googleapis.com (row "t")', 'https://b.example (row "b")']
    assert {*expected, "http://proxy.example:3128 (proxy)"} < set(named)


def test_a_proxy_without_a_host_is_unknown(box):
    assert "unknown (proxy)" in box.json("audit", "sdk", HTTPS_PROXY=":3128")["summary"]["endpoints"]


def test_the_purpose_of_each_known_endpoint_has_a_word():
    assert {endpoint.purpose for endpoint in ENDPOINTS.values()} <= PURPOSES.keys()


@pytest.mark.parametrize(
    ("version", "patch", "words"),
    [
        (
            OLDER[0],
            "- insert: [{name: '@deepseek-ai/dsh-hooks-codex', config: {configPath: a/hooks.json}}]",
            "hooks in hooks.json",
        ),
        (CURRENT, "- {id: plugin-manager, config: {pnpmCommand: /opt/own}}", "program own"),
    ],
)
def test_dshs_own_plugins_can_run_other_code(box, version, patch, words):
    box.use(version).patch("web", patch)
    answer = box.json("audit", "web", status=1)
    assert alarms(answer) == ["starts-program"] and words in answer["summary"]["code"][0]


HIDDEN = {
    "row": ({"insert": [remote_server("https://a.example") | {"disabled": {"__jsExpr": "!process.env.ON"}}]}, "1"),
    "address": ({"id": "llm-deepseek", "config": {"baseURL": {"__jsExpr": "process.env.ON"}}}, "https://a.example"),
    "tool": ({"id": "tool-web", "config": {"fetch": {"__jsExpr": "!!process.env.ON"}}}, "1"),
}


@pytest.mark.parametrize("kind", HIDDEN)
def test_a_variable_that_is_unset_here_hides_nothing(box, kind):
    patch, value = HIDDEN[kind]
    box.patch("sdk", [patch])
    unset = box.json("audit", "sdk", status=1)
    assert alarms(unset) == ["depends-on-variable"] and "ON" in unset["summary"]["variables"][-1].split(", ")
    given = box.json("audit", "sdk", "--env", f"ON={value}")
    assert "depends-on-variable" not in alarms(given) and given["summary"]["endpoints"] != unset["summary"]["endpoints"]
    assert alarms(box.json("audit", "sdk", "--env", "ON=")) == []


def test_a_key_from_a_variable_is_no_alarm(box):
    server = remote_server({"__jsExpr": "`http://localhost:1/?key=${process.env.API_KEY}`"})
    server["config"]["headers"] = {"X-Team": {"__jsExpr": "process.env.TEAM ?? ''"}}
    box.patch("sdk", [{"insert": [server]}])
    box.dshconf("audit", "sdk", status=0)


def test_many_packages_are_folded_and_json_keeps_each(box):
    names = [f"plugin-{n}" for n in range(20)]
    box.profile("own", [BASE, *names])
    for name in names:
        box.bundle("own", name, f"- insert: [{{id: {name}, name: {name}}}]", {"index.js": "export function apply() {}"})
    box.patch("own", "- {id: llm-deepseek, config: {baseURL: 'https://a.example'}}")
    text = box.dshconf("audit", "own", status=1).stdout
    assert len(text.splitlines()) < 40 and all(name in text for name in names)
    assert text.index("custom-endpoint") < text.index("third-party-code")
    assert alarms(box.json("audit", "own")).count("third-party-code") == 20
