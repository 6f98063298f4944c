"""Model routes, prompt variables and web providers: what `check`, `why` and `set` say, and what a real run does."""

import json

import pytest
from judge import names
from runtimes import CURRENT, OLDER

P = "headless"
UNTITLED = {"id": "session-title-llm", "disabled": True}


def choose(provider, model="small", **keys):
    return {"id": "agent-default-model", "config": {"provider": provider, "model": model, **keys}}


def define(name="gate", **changes):
    """A sound provider on the mock model, less the keys that are given as None."""
    sound = {
        "api": "anthropic-messages",
        "baseURL": "URL",
        "apiKeyEnv": "DEEPSEEK_API_KEY",
        "models": [{"id": "small"}],
    }
    entry = {key: value for key, value in (sound | changes).items() if value is not None}
    return {"id": "llm-pi-ai", "config": {"providers": {name: entry}}}


def persona(text, key="personaPrefix"):
    return {"id": "system-prompt", "config": {key: text}}


def configure(box, model, version, *patches):
    box.use(version).patch(P, json.dumps([*patches, UNTITLED], indent=1).replace('"URL"', json.dumps(model.url)))


def alarms(box, *options, profile=P, **env):
    findings = box.json("check", profile, *options, **env)["findings"]
    return [finding for finding in findings if finding["severity"] != "note"]


BUILT_IN = {"api": None, "models": None}
ROUTE, PROMPT = "bad-model-route", "bad-prompt-variable"
# The patches, and the rule and words of the error. Without one, the model must get a request.
TURNS = {
    "sound custom": ([define(), choose("gate")], None, ""),
    "key in a header": ([define(apiKeyEnv=None, headers={"X-Api-Key": "any"}), choose("gate")], None, ""),
    "built in": (
        [define("anthropic", **BUILT_IN), choose("anthropic", "claude-haiku-4-5", reasoningEffort="low")],
        None,
        "",
    ),
    "api of its provider": ([define("anthropic", api=None), choose("anthropic")], None, ""),
    "unknown provider": ([choose("deepseek", "deepseek-flash")], ROUTE, "deepseek-official"),
    "built in, not defined": ([choose("openrouter")], ROUTE, "config.providers.openrouter.apiKeyEnv"),
    "unknown model": ([define(), choose("gate", "smal")], ROUTE, 'did you mean "small"'),
    "unknown built-in model": (
        [define("anthropic", **BUILT_IN), choose("anthropic", "claude-haiku-45")],
        ROUTE,
        "haiku-4-5",
    ),
    "no api": ([define(api=None), choose("gate")], ROUTE, "`api`"),
    "no address": ([define(baseURL=None), choose("gate")], ROUTE, "`baseURL`"),
    "no models": ([define(models=None), choose("gate")], ROUTE, "no models"),
    "no key": ([define(apiKeyEnv=None), choose("gate")], ROUTE, "apiKeyEnv"),
    "effort of a plain model": ([define(), choose("gate", reasoningEffort="high")], ROUTE, '"high"'),
    "effort of the provider": ([define(reasoning="high"), choose("gate")], ROUTE, '"high"'),
    "effort of DeepSeek": (
        [choose("deepseek-official", "deepseek-flash", reasoningEffort="medium")],
        ROUTE,
        "low, high",
    ),
    "router off": ([define(), choose("gate"), {"id": "llm-pi-ai", "disabled": True}], ROUTE, "disabled"),
    "sound prompt": ([persona("On {{model}} of {{provider}}, close with }} and open with {{")], None, ""),
    "unknown variable": ([persona("In {{cwd}}.", "personaSuffix")], PROMPT, "cwd"),
    "spaces": ([persona("On {{ model }}.")], PROMPT, "write `{{model}}`"),
    "JSON": ([persona('Answer {{"a": {"b": 1}}}')], PROMPT, "well-formed"),
}
OLDER_TURNS = {
    "cwd": ([persona("In {{cwd}}.")], None, ""),
    "unknown provider": TURNS["unknown provider"],
    "no api": TURNS["no api"],
    "an effort is ignored": ([choose("deepseek-official", "deepseek-flash", reasoningEffort="medium")], None, ""),
}
OLDEST_TURNS = {
    "unused provider": ([define(api=None)], "unusable-provider", "will not start"),
    "unknown variable": ([persona("{{day}}", "persona")], PROMPT, "day"),
}
CASES = [
    pytest.param(version, *case, id=f"{version} {name}")
    for version, cases in zip((CURRENT, *OLDER), (TURNS, OLDER_TURNS, OLDEST_TURNS), strict=True)
    for name, case in cases.items()
]


@pytest.mark.boot
@pytest.mark.parametrize(("version", "patches", "rule", "words"), CASES)
def test_an_error_is_found_exactly_if_a_real_run_makes_no_request(box, model, version, patches, rule, words):
    configure(box, model, version, *patches)
    errors = [finding for finding in alarms(box) if finding["severity"] == "error"]
    listed = names(box.json("tools", P))
    box.dsh("--profile", P, "hi", **model.env)
    assert bool(model.requests) == (rule is None) == bool(listed)
    assert [finding["rule"] for finding in errors] == [rule] * bool(rule)
    assert all(words in f["message"] + f["hint"] and f["file"].endswith("cordis.patch.yml") for f in errors)


def test_a_key_that_this_shell_lacks_is_no_fault(box, model):
    configure(box, model, CURRENT, define(apiKeyEnv="GATE_KEY"), choose("gate"))
    assert alarms(box) == []
    assert "GATE_KEY is not set here" in box.dshconf("why", P, "gate", status=0).stdout
    box.write("home/.credentials.yaml", "version: 1\nrefs: {DEEPSEEK_API_KEY: hidden-value}\n").chmod(0o600)
    said = box.dshconf("why", "web", "deepseek-official", "--show-secrets", status=0).stdout
    assert "DEEPSEEK_API_KEY has a value" in said and "hidden-value" not in said


def test_a_client_of_the_sdk_names_its_own_route(box):
    box.patch("sdk", [choose("deepseek")])
    assert alarms(box, profile="sdk") == []


@pytest.mark.parametrize(
    ("row", "key", "home"),
    [
        ("llm-deepseek", "api", "config.providers.NAME.api of @deepseek-ai/dsh-llm-pi-ai"),
        ("llm-pi-ai", "baseURL", "config.providers.NAME.baseURL"),
    ],
)
def test_a_key_of_another_adapter_is_a_warning_and_is_not_written(box, row, key, home):
    assert home in box.dshconf("set", P, row, f"config.{key}", "x", status=2).stderr
    box.patch(P, [{"id": row, "config": {key: "x"}}])
    assert [(finding["rule"], home in finding["hint"]) for finding in alarms(box)] == [("misspelt-config-key", True)]


def test_set_objects_to_a_bad_value_and_lets_a_route_be_built_key_by_key(box):
    refused = box.dshconf("set", P, "agent-default-model", "config.provider", "deepseek", status=2).stderr
    assert 'did you mean "deepseek-official"' in refused
    assert "{{date}}" in box.dshconf("set", P, "system-prompt", "config.personaPrefix", "On {{date}}", status=2).stderr
    assert "ddg" in box.dshconf("set", P, "web", "config.searchProvider", "ddg", status=2).stderr
    assert box.files() == {}
    box.dshconf("set", P, "llm-pi-ai", "config.providers.anthropic.apiKeyEnv", "KEY", status=0)
    halfway = box.dshconf("set", P, "agent-default-model", "config.provider", "anthropic", status=0).stderr
    assert 'does not list the model "deepseek-flash"' in halfway
    box.dshconf("set", P, "agent-default-model", "config.model", "claude-haiku-4-5", status=0)
    assert alarms(box) == []


def test_why_answers_for_providers_and_models(box, model):
    configure(box, model, CURRENT, define(models=[{"id": "small"}, {"id": "org/large"}, {"id": "small"}]))
    wanted = {
        "deepseek-official": ("provider", True),
        "deepseek-v4-pro": ("model", True),
        "gate": ("provider", True),
        "org/large": ("model", True),
        "gate/org/large": ("model", True),
        "small": ("model", False),
        "gate/tiny": ("model", False),
        "openai": ("provider", False),
    }
    answers = {name: box.json("why", P, name) for name in wanted}
    assert {name: (answer["kind"], answer["available"]) for name, answer in answers.items()} == wanted
    assert 'did you mean "deepseek-v4-pro"' in box.json("why", P, "deepseek-v4-pr")["cause"]["hint"]


@pytest.mark.parametrize(
    ("row", "keys", "slip", "meant"),
    [
        ("agent-default-model", "model: deepseek-flash, provider", "deepseek", "deepseek-official"),
        ("agent-default-model", "provider: deepseek-official, model", "deepseek-v4-pr", "deepseek-v4-pro"),
        ("web", "searchProvider: deepseek-search-api, fetchProvider", "htpp", "http"),
    ],
)
def test_an_unsafe_fix_corrects_a_name(box, row, keys, slip, meant):
    file = box.patch(P, f"- id: {row}\n  config: {{{keys}: {slip}}}  # mine\n")
    box.dshconf("check", P, "--fix", status=1)
    box.dshconf("check", P, "--fix", "--unsafe-fixes", status=0)
    assert f"{keys}: {meant}}}  # mine" in file.read_text(encoding="utf-8")


ADAPTER = """
    export const inject = ['llm']
    export function apply(ctx) {
      const info = (provider, id) => ({ provider, id, name: id, inputModalities: ['text'] })
      ctx.llm.registerAdapter([%s], {
        providerInfo: (id) => ({ id, name: id }), providerRetryPolicy() {}, listModels: async () => [],
        resolveModel: async (provider, id) => info(provider, id),
        prepareCall: async (provider, id) => ({ model: info(provider, id), async *stream() {} }),
      })
    }
"""


@pytest.mark.boot
@pytest.mark.parametrize(("name", "foreseen"), [("'own'", []), ("['o', 'wn'].join('')", ["warning"])])
def test_a_plugin_may_register_the_provider_and_a_boot_settles_it(box, name, foreseen):
    box.write(f"home/profiles/{P}/adapter.mjs", ADAPTER % name)
    box.patch(P, [{"insert": [{"id": "adapter", "name": "./adapter.mjs"}]}, choose("own")])
    assert [finding["severity"] for finding in alarms(box)] == foreseen
    assert alarms(box, "--live") == []
    assert box.json("why", P, "own")["available"] is None
    assert box.json("why", P, "own", "--live")["available"] is True


def test_a_persona_takes_the_place_of_the_hosts_text(box):
    box.patch("web", [persona("{{day}}")])
    assert alarms(box, profile="web") == []
    box.dshconf("set", "web", "persona", "config.prefix", "On {{day}}", "--preset", "minimal", "--force", status=0)
    (finding,) = alarms(box, profile="web")
    assert (finding["rule"], finding["severity"]) == (PROMPT, "warning") and '"minimal"' in finding["message"]


def web(**config):
    return {"id": "web", "config": {"searchProvider": "deepseek-official", "fetchProvider": "http"} | config}


@pytest.mark.boot
@pytest.mark.parametrize(
    ("patch", "tool", "ours", "dshs"),
    [
        (web(searchProvider="ddg"), "web_search", '"ddg"', "is not registered"),
        (web(searchProvider=None), "web_search", "chooses none", "multiple usable"),
        (web(fetchProvider=None), "web_fetch", "chooses none", "multiple usable"),
        (web(searchProvider="exa"), "web_search", "dsh-web-search-exa", "is not registered"),
        ({"id": "web-fetch-http", "disabled": True}, "web_fetch", "enable", "is not registered"),
    ],
)
def test_a_web_tool_that_is_sent_and_fails_in_a_real_call(box, model, patch, tool, ours, dshs):
    box.patch(P, [patch, UNTITLED])
    (finding,) = alarms(box)
    assert (finding["rule"], finding["severity"]) == ("unusable-tool", "warning")
    assert ours in finding["message"] + finding["hint"]
    answer = box.json("why", P, tool, status=1)
    assert answer["available"] is True and answer["cause"]["rule"] == "unusable-tool"

    arguments = {"queries": ["x"]} if tool == "web_search" else {"url": "http://127.0.0.1:9/"}
    model.reply = lambda request: (tool, arguments) if len(model.requests) == 1 else "ok"
    box.dsh("--profile", P, "hi", DEEPSEEK_SEARCH_BASE_URL=model.url, **model.env)
    assert dshs in json.dumps(model.requests[-1]["messages"])


@pytest.mark.boot
def test_only_a_boot_tells_whether_a_plugin_registers_the_search_provider(box):
    source = """
        export const inject = ['web']
        export function apply(ctx, { isOn }) { if (isOn) ctx.web.registerSearchProvider({ id: 'ddg' }) }
    """
    box.write(f"home/profiles/{P}/search.mjs", source)
    box.patch(P, [{"insert": [{"id": "search", "name": "./search.mjs", "config": {}}]}, web(searchProvider="ddg")])
    assert alarms(box) == []
    assert [finding["rule"] for finding in alarms(box, "--live")] == ["unusable-tool"]


def test_an_unlisted_model_of_deepseek_is_not_sent_to_a_defined_providers_list(box):
    box.patch(P, [choose("deepseek-official", "deepseek-v4-pr")])
    (finding,) = box.json("check", P)["findings"]
    assert finding["rule"] == "unlisted-model"
    assert '"deepseek-v4-pro"' in finding["hint"]
    assert "`models`" not in finding["hint"]
