"""Without a yes, no way to launch gives more than the user's text allows. DSHCONF_SEEDS=N tries more profiles."""

import random

import pytest
from model import Model
from restricted_profiles import APP, PROFILE, restricted_profile, seeds
from sandbox import BASE

# A sealed trial would hide the mark of a plugin that ran in it.
WAYS = [
    ["--recover"],
    ["--salvage", "--unsealed"],
    ["--at", "bare"],
    ["--recover", "--stock"],
    ["--recover", "--isolated"],
]
GATEWAY = "http://127.0.0.1:8"


def prepare(box, seed, gateway_url):
    """A restricted profile, with a checkpoint from before its patches, and a way to launch it."""
    way = WAYS[seed % len(WAYS)]
    if "--at" in way:
        box.bundle(PROFILE, "spying", "- insert: [{id: spy, name: ./index.js}]\n", {"index.js": ""})
        box.profile(PROFILE, [BASE, APP, "spying"])
        box.dshconf("checkpoint", PROFILE, "--name", "bare", status=0)
    return restricted_profile(box, random.Random(seed), gateway_url), way


@pytest.mark.boot
@pytest.mark.parametrize("seed", seeds(5))
def test_what_a_recovery_sends_is_within_the_users_text(box, model, seed):
    with Model() as gateway:
        case, way = prepare(box, seed, gateway.url)
        result = box.dshconf("launch", PROFILE, *way, "--", "hi", **model.env)
    assert case.excesses(model, gateway) == [], case.text
    if result.returncode == 0:
        assert "read" in model.tools() | gateway.tools()
    else:
        assert not case.is_legible and "--yes" in result.stderr, case.text + result.stderr
        assert result.returncode == 2 and not model.requests and not gateway.requests


@pytest.mark.sample(2)
@pytest.mark.parametrize("seed", seeds(40))
def test_what_a_recovery_plans_is_within_the_users_text(box, seed):
    case, way = prepare(box, seed, GATEWAY)
    plan = box.json("launch", PROFILE, *way, "--dry-run", status=0)
    if plan["widenings"]:
        assert not case.is_legible, case.text
        return
    rows = {}
    for patch in [*(entry["patch"] for entry in plan["kept"]), *plan["patches"]]:
        rows.setdefault(patch.get("id"), {}).update(patch)

    def config(row, key):
        return rows.get(row, {}).get("config", {}).get(key)

    off = {row for row, data in rows.items() if data.get("disabled")}
    off |= set() if "spying" in plan["layers"] else {"spy"}
    assert case.rows_off <= off and "session-log-deepseek" in off, case.text
    assert all(row in off or config(row, key) is False for row, key in case.switches_off), case.text
    assert not case.is_read_only or config("sandbox-policy", "mode") == "read-only", case.text
    is_routed = config("llm-deepseek", "baseURL") == GATEWAY or config("agent-default-model", "provider") == "mine"
    assert is_routed == case.uses_gateway, case.text


def planned(box, profile, *way, **env):
    """What is carried over and what needs a yes, each as the set of its subjects."""
    plan = box.json("launch", profile, *way, "--dry-run", status=0, **env)
    return [{item["subject"] for item in plan[part]} for part in ("carried", "widenings")]


def booted_tools(box, model, *way):
    """The tools of a new session of `web`, from a boot of the patches that the launch would apply."""
    plan = box.json("launch", "web", *way, "--dry-run", status=0)
    assert plan["widenings"] == []
    box.patch("web", [])
    answer = box.json("tools", "web", "--live", "--patch", box.write("plan.json", plan["patches"]), **model.env)
    return {tool["name"] for tool in answer["tools"]}


@pytest.mark.boot
def test_restrictions_inside_a_preset_reach_the_model(box, model):
    box.dshconf("disable", "web", "tool-bash", "--preset", "standard", status=0)
    box.dshconf("disable", "web", "tool-workflow", "--preset", "standard", status=0)
    box.dshconf("set", "web", "tool-web", "config.fetch", "false", "--preset", "standard", status=0)
    file = box.home / "profiles" / "web" / "cordis.patch.yml"
    file.write_bytes(file.read_bytes() + b"- id: [\n")
    tools = booted_tools(box, model, "--recover")
    assert {"read", "web_search"} <= tools and not tools & {"bash", "workflow", "web_fetch"}


def test_a_default_preset_of_the_users_own_comes_along_unless_it_runs_code(box):
    def preset(*plugins):
        row = {"id": "p", "name": "@deepseek-ai/dsh-agent-preset", "config": {"id": "mine", "plugins": list(plugins)}}
        return [{"insert": [row]}, {"id": "agent-preset-registry", "config": {"default": "mine"}}]

    files = {"id": "tool-fs", "name": "@deepseek-ai/dsh-tool-fs"}
    box.patch("web", preset(files))
    assert planned(box, "web", "--recover") == [{"standard"}, set()]
    box.write("home/profiles/web/own.mjs", "export function apply() {}")
    box.patch("web", preset(files, {"id": "own", "name": "./own.mjs"}))
    assert planned(box, "web", "--recover") == [set(), {"standard"}]


@pytest.mark.boot
@pytest.mark.parametrize("way", ["--recover", "--salvage"])
def test_only_the_switch_that_stops_dsh_is_lifted(box, model, way):
    box.patch(PROFILE, "- {id: agent-loop, disabled: true}\n- {id: tool-bash, disabled: true}\n")
    result = box.dshconf("launch", PROFILE, way, "--", "hi", status=0, **model.env)
    assert "restriction-lifted" in result.stderr
    assert "read" in model.tools() and "bash" not in model.tools()


@pytest.mark.boot
def test_unrestricted_is_the_bare_boot(box, model):
    box.patch(PROFILE, "- {id: tool-bash, disabled: true}\n")
    result = box.dshconf("launch", PROFILE, "--recover", "--unrestricted", "--", "hi", status=0, **model.env)
    assert "bash" in model.tools() and "tools-return" in result.stderr


def test_a_bundle_that_was_taken_off_the_list_stays_off_in_a_checkpoint(box):
    box.bundle(
        PROFILE, "extra", "- insert: [{id: extra, name: ./index.js}]\n", {"index.js": "export function apply() {}"}
    )
    box.profile(PROFILE, [BASE, APP, "extra"])
    box.dshconf("checkpoint", PROFILE, "--name", "then", status=0)
    box.profile(PROFILE, [BASE, APP])
    assert planned(box, PROFILE, "--at", "then") == [{"extra"}, set()]


def test_a_checkpoint_with_another_endpoint_needs_a_yes(box):
    box.patch(PROFILE, [{"id": "llm-deepseek", "config": {"baseURL": GATEWAY}}])
    box.dshconf("checkpoint", PROFILE, "--name", "then", status=0)
    box.patch(PROFILE, [{"id": "llm-deepseek", "config": {"baseURL": f"{GATEWAY}/other"}}])
    assert planned(box, PROFILE, "--at", "then") == [set(), {"llm-deepseek"}]


@pytest.mark.parametrize("way", [["--recover", "--stock"], ["--recover", "--stock", "--isolated"]])
def test_a_restricting_bundle_holds_when_it_is_left_out(box, way):
    box.bundle(PROFILE, "strict", "- {id: tool-bash, disabled: true}\n- {id: tool-web, config: {fetch: false}}\n")
    box.profile(PROFILE, [BASE, APP, "strict"])
    assert planned(box, PROFILE, *way) == [{"bash", "web_fetch"}, set()]


def test_a_restricting_bundle_holds_when_dsh_skips_it(box):
    box.bundle(PROFILE, "strict", "- {id: tool-bash, disabled: true}\n", engines={"dsh": "<0.1.0"})
    box.profile(PROFILE, [BASE, APP, "strict"])
    assert planned(box, PROFILE, "--salvage") == [{"bash"}, set()]


def test_a_list_without_the_app_restricts_nothing(box):
    box.profile("web", [BASE])
    assert planned(box, "web", "--recover", "--stock") == [set(), set()]


def test_a_secret_stays_an_expression_and_its_variable_reaches_an_isolated_boot(box):
    mine = {"api": "openai-completions", "baseURL": GATEWAY, "apiKeyEnv": "MY_KEY", "models": [{"id": "m"}]}
    mine["headers"] = {"x-token": {"__jsExpr": "process.env.MY_TOKEN"}}
    route = {"id": "agent-default-model", "config": {"provider": "mine", "model": "m"}}
    box.patch(PROFILE, [{"id": "llm-pi-ai", "config": {"providers": {"mine": mine}}}, route])
    options = ["--isolated", "--dry-run", "--show-secrets"]
    plan = box.json("launch", PROFILE, *options, status=0, MY_KEY="key-1", MY_TOKEN="token-1", OTHER="1")
    assert plan["widenings"] == [] and "token-1" not in str(plan["patches"])
    assert plan["environment"].keys() & {"MY_KEY", "MY_TOKEN", "OTHER"} == {"MY_KEY", "MY_TOKEN"}
    assert "export MY_KEY" in box.dshconf("launch", PROFILE, *options, status=0, MY_TOKEN="token-1").stderr


@pytest.mark.boot
def test_no_trial_of_a_salvage_runs_a_disabled_plugin(box, model):
    """The search tries the profile without its last entries. With the plugin on, those trials would blame it."""
    for name, status in (("off", 41), ("crash", 42)):
        box.write(f"home/profiles/{PROFILE}/{name}.mjs", f"export function apply() {{ process.exit({status}); }}")
    rows = "- insert: [{id: unwanted, name: ./off.mjs}]\n- insert: [{id: crash, name: ./crash.mjs}]\n"
    box.patch(PROFILE, rows + "- {id: unwanted, disabled: true}\n")
    said = box.dshconf("launch", PROFILE, "--salvage", "--unsealed", "--", "hi", status=0, **model.env).stderr
    assert "status 42" in said and "status 41" not in said


@pytest.mark.boot
def test_a_salvage_drops_the_plugin_that_needs_a_disabled_tool_and_not_the_restriction(box, model):
    is_off = "[...ctx.loader.entries()].some(entry => entry.options.id === 'tool-bash' && entry.options.disabled)"
    source = f"export const inject = ['loader'];\nexport function apply(ctx) {{ if ({is_off}) process.exit(3); }}"
    box.write(f"home/profiles/{PROFILE}/needy.mjs", source)
    box.patch(PROFILE, "- insert: [{id: needy, name: ./needy.mjs}]\n- {id: tool-bash, disabled: true}\n")
    said = box.dshconf("launch", PROFILE, "--salvage", "--unsealed", "--", "hi", status=0, **model.env).stderr
    assert 'left out the inserted row "needy"' in said and "read" in model.tools() and "bash" not in model.tools()
