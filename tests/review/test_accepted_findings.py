"""`audit --write-policy`, and the gates that must not pass by mistake."""

import json
import shutil

import pytest
from sandbox import BASE, DATA, Sandbox, validator

from dshconf.syntax.reader import read_yaml

PATCH = """\
- id: llm-deepseek
  config: {baseURL: 'https://gw.example/team-a'}
- insert:
    - id: mine
      name: ./plugins/mine.mjs
      config:
        password: hunter2-planted
        banner: !!js process.getBuiltinModule('fs').readFileSync('/srv/planted/a', 'utf8')
    - id: notes
      name: '@deepseek-ai/dsh-mcp-client'
      config: {transport: stdio, serverName: notes, command: /srv/planted/npx, args: [-y, notes@1]}
"""
GREETER = """\
export const inject = ['tools']
export function apply(ctx) {
  ctx.tools.register({name: 'greet', description: 'Greets.', parameters: {}, execute: () => 'hi'})
}
"""


def furnish(box, patch=PATCH):
    box.profile("own", [BASE])
    for folder in ("plugins", "other"):
        box.write(f"home/profiles/own/{folder}/mine.mjs", "export function apply() {}\n")
    box.patch("own", patch)
    return box


def failing(box, *arguments, **env):
    result = box.dshconf("audit", "--format", "json", *arguments, **env)
    rules = {finding["rule"] for finding in json.loads(result.stdout)["findings"] if finding["severity"] != "note"}
    assert result.returncode == bool(rules)
    return rules


@pytest.mark.parametrize("base", [(), ("--policy", "strict")])
def test_the_written_policy_passes_in_another_checkout_and_holds_nothing_private(box, tmp_path_factory, base):
    assert failing(furnish(box), "own", *base)
    assert not failing(box, "own", *base, "--write-policy", "policy.yml")
    text = (box.cwd / "policy.yml").read_text(encoding="utf-8")
    validator("policy").validate(read_yaml(text, None).value)
    assert "planted" not in text and "team-a" not in text and box.root.name not in text
    other = furnish(Sandbox(tmp_path_factory.mktemp("另一个 checkout")))
    other.write("cwd/policy.yml", text.replace("\n", "\r\n").encode())
    assert not failing(other, "own", "--policy", "policy.yml")


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("gw.example", "other.example", "custom-endpoint"),
        ("team-a", "team-b", "custom-endpoint"),
        ("notes@1", "other@1", "starts-program"),
        ("id: notes", "id: second", "starts-program"),
        ("hunter2", "hunter3", "literal-secret"),
        ("planted/a", "planted/b", "reaching-expression"),
        ("./plugins/", "./other/", "local-code"),
        ("- insert:", "- {id: sandbox-policy, config: {mode: danger-full-access}}\n- insert:", "full-access"),
    ],
)
def test_a_new_finding_or_a_changed_value_fails_the_frozen_policy(box, old, new, rule):
    shutil.copy(DATA / "policy-2.yml", box.cwd / "policy.yml")
    assert not failing(furnish(box), "own", "--policy", "policy.yml")
    box.patch("own", PATCH.replace(old, new))
    assert rule in failing(box, "own", "--policy", "policy.yml")


def test_mending_an_accepted_finding_passes(box):
    shutil.copy(DATA / "policy-2.yml", box.cwd / "policy.yml")
    assert not failing(furnish(box, "[]\n"), "own", "--policy", "policy.yml")


def test_a_policy_of_format_1_is_extended_only_when_asked_and_keeps_its_text(box):
    text = "# ours\nformat: 1\ntools:\n  forbid: [web_fetch]  # it leaks\n"
    text += "accept:\n  - {rule: local-code, reason: we wrote it}\n"
    file = furnish(box).write("cwd/policy.yml", text)
    arguments = ("own", "--policy", "policy.yml", "--write-policy", "policy.yml")
    assert "file-exists" in box.dshconf("audit", *arguments, status=2).stderr
    assert file.read_text() == text
    assert not failing(box, *arguments, "--force")
    extended = file.read_text()
    assert extended.startswith(text.replace("format: 1", "format: 2")) and "rule: forbidden-tool" in extended
    assert not failing(box, *arguments, "--force")
    assert file.read_text() == extended
    file.write_text(extended.replace("format: 2", "format: 3"))
    assert "up to format 2" in box.dshconf("audit", *arguments[:3], status=2).stderr


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_policy_in_another_encoding_is_refused(box, encoding):
    box.write("cwd/policy.yml", "tools:\n  forbid: [我的]\n".encode(encoding))
    assert "UTF-8" in box.dshconf("audit", "sdk", "--policy", "policy.yml", status=2).stderr


def insert(plugin, config="{}"):
    return f"- insert:\n    - {{id: added, name: '@deepseek-ai/dsh-{plugin}', config: {config}}}\n"


YOLO = """\
- id: permission
  config:
    defaultPreset: safe
    presets:
      safe: {sandbox: workspace-write, approval: ask}
      yolo: {sandbox: danger-full-access, approval: ask}
"""
ROOT_AT = "- {id: sandbox-policy, config: {mode: workspace-write, workspaceRoot: %s}}\n"


@pytest.mark.sample(3)
@pytest.mark.parametrize(
    ("patch", "env", "rule"),
    [
        ("[]", {"DEEPSEEK_BASE_URL": "https://gw.example"}, "custom-endpoint"),
        ("[]", {"DEEPSEEK_BASE_URL": "https://api.deepseek.com.example"}, "custom-endpoint"),
        ("[]", {"DEEPSEEK_SEARCH_BASE_URL": "https://gw.example"}, "custom-endpoint"),
        ("[]", {"HTTPS_PROXY": "proxy.example:3128"}, "proxy"),
        ("[]", {"NODE_TLS_REJECT_UNAUTHORIZED": "0"}, "unverified-tls"),
        ("[]", {"NODE_OPTIONS": "--max-old-space-size=900 --require ./hook.cjs"}, "preloaded-code"),
        (insert("web-search-exa"), {}, "custom-endpoint"),
        (insert("web-search-perplexity", "{baseURL: 'https://api.perplexity.ai'}"), {}, "custom-endpoint"),
        (insert("experimental-auto-review"), {}, "forbidden-package"),
        ("- {id: plugin-manager, config: {registry: 'https://npm.example'}}", {}, "custom-endpoint"),
        (YOLO, {}, "full-access-offered"),
        ("- {id: permission, config: {defaultPreset: workspace-write}}", {}, "full-access-offered"),
        (ROOT_AT % "/", {}, "wide-workspace"),
        (ROOT_AT % "!!js process.env.HOME", {}, "wide-workspace"),
    ],
)
def test_strict_refuses_what_widens_a_hardened_profile(box, patch, env, rule):
    box.dshconf("new", "own", "--from", "hardened", status=0)
    assert not failing(box, "own", "--policy", "strict", DEEPSEEK_BASE_URL="https://api.deepseek.com/v1")
    box.patch("own", patch)
    assert failing(box, "own", "--policy", "strict", **env) == {rule}


def test_a_tool_that_was_only_read_in_a_source_passes_no_gate(box):
    box.write("home/profiles/sdk-minimal/greeter.mjs", GREETER)
    box.patch("sdk-minimal", "- insert:\n    - {id: greeter, name: ./greeter.mjs}\n")
    names = [tool["name"] for tool in box.json("tools", "sdk-minimal")["tools"]]
    assert "greet" in names
    assert "--live" in box.dshconf("tools", "sdk-minimal", "--expect", ",".join(names), status=1).stderr
    box.write("cwd/policy.yml", "tools:\n  require: [greet]\n")
    assert "policy-undecided" in failing(box, "sdk-minimal", "--policy", "policy.yml")


@pytest.mark.parametrize(
    ("plugin", "old", "new", "rule"),
    [
        (
            "./plugins/mine.mjs",
            {"hooks": ["http://localhost/a"]},
            {"hooks": ["https://b.example/a"]},
            "custom-endpoint",
        ),
        ("./plugins/mine.mjs", {"slack": "https://b.example/a"}, {"slack": "https://b.example/b"}, "custom-endpoint"),
        ("cordis:include", {"path": "./a.yml"}, {"path": "./b.yml"}, "undecided"),
    ],
)
def test_an_accepted_plugin_cannot_be_pointed_elsewhere(box, plugin, old, new, rule):
    furnish(box, [{"insert": [{"id": "mine", "name": plugin, "config": old}]}])
    for name in ("a", "b"):
        box.write(f"home/profiles/own/{name}.yml", "[]\n")
    assert not failing(box, "own", "--write-policy", "policy.yml")
    box.patch("own", [{"insert": [{"id": "mine", "name": plugin, "config": new}]}])
    assert failing(box, "own", "--policy", "policy.yml") == {rule}
