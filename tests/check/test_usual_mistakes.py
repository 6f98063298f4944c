"""The usual mistakes in configs: `check` and `why` name each, and the small repair works without widening anything."""

import json
import os
import shlex
import sys

import pytest
from runtimes import CURRENT

from dshconf.base.options import Options
from dshconf.editing.store.transaction import commit
from dshconf.fs.machine import Machine
from dshconf.operations.check import check
from dshconf.operations.remedy_plans import plan_remedy
from dshconf.operations.session import Session
from dshconf.plugins.command_lines import needs_shell, split_command_line

P = "headless"
BUNDLES = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-headless"]
UNTITLED = "- {id: session-title-llm, disabled: true}\n"
SKILL = "---\nname: {0}\ndescription: Does {0}.\n---\nSteps.\n"
SERVER = """
import json, sys
for line in sys.stdin:
    call = json.loads(line)
    result = {"tools": [{"name": sys.argv[-1], "description": "A tool.", "inputSchema": {"type": "object"}}]}
    if call["method"] == "initialize":
        version, about = call["params"]["protocolVersion"], {"name": "desk", "version": "1"}
        result = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
    if "id" in call:
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}), flush=True)
"""


def findings(box, rule=None, profile=P, **env):
    found = box.json("check", profile, **env)["findings"]
    return [each for each in found if each["rule"] == rule or (rule is None and each["severity"] != "note")]


def mend(box, profile=P):
    """Apply the first remedy of the only finding, with nobody to agree to a widening."""
    session = Session(Options(), given_machine=Machine(box.env, box.cwd, box.root / "user", sys.platform))
    [finding] = [each for each in check(session, profile, False, 0).answer.findings if each.severity != "note"]
    plan = plan_remedy(session, profile, finding, finding.remedies[0])
    assert plan.writes, plan.undecided
    commit(plan)
    assert findings(box, profile=profile) == []


def gateway(address="http://127.0.0.1:9/v1", model=(), **keys):
    entry = {"api": "openai-completions", "baseURL": address, "apiKeyEnv": "GATE_KEY"}
    entry |= {"models": [{"id": "small", **dict(model)}], **keys}
    return {"providers": {"gate": entry}}


def use_gateway(box, config, *more):
    chooser = {"id": "agent-default-model", "config": {"provider": "gate", "model": "small"}}
    return box.patch(P, [{"id": "llm-pi-ai", "config": config}, chooser, *more])


def mount_by_hand(box, rest, ids=("mine",)):
    box.profile(P, BUNDLES, dependencies={"@acme/clock": "1.0.0"})
    source = {"index.js": "export function apply() {}\n"}
    box.bundle(P, "@acme/clock", "- insert: [{id: clock, name: '@acme/clock'}]\n", source, main="index.js")
    return box.patch(P, "".join(f"- insert: [{{id: {each}, name: '@acme/clock'}}]\n" for each in ids) + rest)


@pytest.mark.parametrize(
    "patch",
    [
        "{id: clock, disabled: true}",
        "{id: clock, name: '@acme/clock', config: {zone: UTC}}",
        "{id: timer-of-old, name: '@acme/clock', disabled: true}",
    ],
)
def test_a_patch_for_a_packages_own_id_is_aimed_at_its_row(box, patch):
    file = mount_by_hand(box, f"- {patch}\n")
    assert 'mounts @acme/clock as "mine"' in findings(box)[0]["message"]
    mend(box)
    assert file.read_text().count("id: mine") == 2
    assert file.read_text().count("insert") == 1


def test_of_two_rows_of_the_package_neither_is_guessed_and_no_third_is_added(box):
    file = mount_by_hand(box, "- {id: clock, name: '@acme/clock', disabled: true}\n", ("one", "two"))
    before = file.read_text()
    assert '"one" or "two"' in findings(box, "unknown-target")[0]["hint"]
    box.dshconf("check", P, "--fix", "--unsafe-fixes", "--yes")
    assert file.read_text() == before


def test_a_second_row_of_a_plugin_still_only_lacks_its_insert(box):
    mount_by_hand(box, "- {id: other, name: '@acme/clock', config: {zone: UTC}}\n")
    assert "`insert:`" in findings(box)[0]["hint"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("npx -y @acme/server", ["npx", "-y", "@acme/server"]),
        (
            r'"C:\Program Files\nodejs\node.exe" "D:\My Tools\a.js"',
            [r"C:\Program Files\nodejs\node.exe", r"D:\My Tools\a.js"],
        ),
        (r"C:\Program Files\nodejs\node.exe D:\a.js", [r"C:\Program Files\nodejs\node.exe", r"D:\a.js"]),
        (r"node C:\Users\O'Neil\a.js", ["node", r"C:\Users\O'Neil\a.js"]),
        (r"node my\ tools/a.js", ["node", "my tools/a.js"]),
        (r"C:\Program Files\server.exe", [r"C:\Program Files\server.exe"]),
        ("/opt/no such/server", ["/opt/no such/server"]),
        ("node 'open", ["node 'open"]),
        ("", [""]),
    ],
)
def test_a_command_line_is_split_and_a_path_is_not(line, words):
    assert split_command_line(line) == words
    assert not needs_shell(line)


def serve(box, command, **keys):
    config = {"transport": "stdio", "serverName": "desk", "command": command, **keys}
    return box.patch(P, [{"insert": [{"id": "desk", "name": "@deepseek-ai/dsh-mcp-client", "config": config}]}])


@pytest.mark.boot
def test_a_split_command_gives_the_servers_tools(box, model):
    script = box.write("cwd/my tools/desk.py", SERVER)
    serve(box, f"{sys.executable} {script}", args=["lookup"])
    mend(box)
    assert box.dsh("--profile", P, "hi", **model.env).returncode == 0
    assert "mcp__desk__lookup" in model.tools()


def test_a_command_line_is_not_joined_to_another_version_of_itself(box):
    serve(box, f"{sys.executable} files.py /srv", args=["files.py", "/srv/public"])
    [finding] = findings(box)
    assert "--fix" not in finding["hint"]


@pytest.mark.parametrize(
    "line",
    [
        *("A=1 {} a.py", "{} a.py | cat", "{} $HOME/a.py", "{} ~/a.py", "no-such-program a.py"),
        *("{} a.py # --allow-write", r'{} a.py --deny "[\"rm\"]"'),
    ],
)
def test_a_command_that_splitting_would_not_mend_has_no_fix(box, line):
    serve(box, line.format(sys.executable))
    [finding] = findings(box)
    assert "`args`" in finding["hint"]
    assert "--fix" not in finding["hint"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "written", "meant"), [("0.1.5rc1", "text", "prefix"), ("0.1.2rc1", "prefix", "text")]
)
def test_a_renamed_key_in_a_presets_folder(box, version, written, meant):
    box.use(version).write("home/cordis.patch.yml", UNTITLED)
    box.write("home/settings.yaml", "agent-presets: {default: mine}\n")
    rows = "- id: voice\n  name: '@deepseek-ai/dsh-persona'\n  config:\n    {}: Be brief. # mine\n"
    file = box.write("home/.agent-presets/mine/agent.cordis.yml", rows.format(written))
    mend(box, "web")
    assert file.read_text() == rows.format(meant)


def test_a_renamed_key_gets_its_new_name_and_not_the_nearest(box):
    file = box.patch(P, "- id: system-prompt\n  config: {persona: Be brief., personaSuffix: Bye.}\n")
    mend(box)
    assert "personaPrefix: Be brief." in file.read_text()


def test_a_dropped_key_is_not_renamed_to_one_of_another_meaning(box):
    box.patch(P, "- {id: spill-policy, config: {maxInlineBytes: 50000}}\n")
    [finding] = findings(box, "misspelt-config-key")
    assert "0.1.5" in finding["hint"]
    assert "--fix" not in finding["hint"]


@pytest.mark.parametrize(
    ("version", "name", "text"),
    [
        ("0.1.5rc1", "home/settings.yaml", "agent-presets:\n  default: code\n"),
        (CURRENT, "home/profiles/web/cordis.patch.yml", "- {id: agent-preset-registry, config: {default: code}}\n"),
    ],
)
def test_a_renamed_preset(box, version, name, text):
    box.use(version).write("home/cordis.patch.yml", UNTITLED)
    file = box.write(name, text)
    mend(box, "web")
    assert file.read_text() == text.replace("code", "ptc")


@pytest.mark.parametrize("place", ["folder", "skipped bundle", "skipped patch"])
def test_a_preset_of_ones_own_with_the_former_name_is_not_exchanged(box, place):
    row = {"id": "mine", "name": "@deepseek-ai/dsh-agent-preset", "config": {"id": "code", "plugins": []}}
    patches = [{"id": "agent-preset-registry", "config": {"default": "code"}}]
    if place == "folder":
        box.write("home/.agent-presets/code/agent.cordis.yml", "[]")
    elif place == "skipped bundle":
        box.profile("web", [BUNDLES[0], "@deepseek-ai/dsh-web-app", "acme"])
        box.bundle("web", "acme", [{"insert": [row]}], engines={"dsh": "0.1.5"})
    else:
        patches.append(row)
    file = box.patch("web", patches)
    [finding] = findings(box, "unknown-preset", "web")
    assert "renamed" not in finding["hint"]
    box.dshconf("check", "web", "--fix", "--unsafe-fixes")
    assert '"default": "code"' in file.read_text()


def test_a_migration_follows_a_renamed_preset(box):
    box.write("home/settings.yaml.imported", "agent-presets:\n  default: code\n")
    box.dshconf("migrate", "web", "--yes", status=0)
    assert box.json("tools", "web")["preset"] == "ptc"
    assert findings(box, profile="web") == []


@pytest.mark.parametrize(
    ("config", "meant"),
    [
        (gateway(model={"inputModalities": ["text", "image"]}), '"input"'),
        (gateway(maxTokens=4096), '"defaultMaxTokens"'),
        (gateway(model={"reasoningEfforts": {"high": "high"}}, reasoningEffort="high"), '"reasoning"'),
    ],
)
def test_a_key_of_another_adapter_in_the_saved_settings(box, config, meant):
    box.use("0.1.5rc1").write("home/cordis.patch.yml", UNTITLED)
    file = box.write("home/settings.yaml", {"llm-pi-ai": config})
    mend(box)
    assert meant in file.read_text()


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (gateway(reasoningEffort="high"), "`reasoningEfforts`"),
        (gateway(model={"reasoningEffort": "high"}), "config.providers.gate.reasoning"),
    ],
)
def test_another_adapters_key_has_no_fix_if_its_value_would_fail(box, config, words):
    use_gateway(box, config)
    [finding] = findings(box)
    assert words in finding["hint"]
    assert "--fix" not in finding["hint"]


def test_the_skills_of_other_agents_are_one_note_until_dsh_has_them(box):
    folders = ["user/.claude/skills/a", "user/.claude/skills/b", "user/.codex/skills/c", "cwd/.claude/skills/d"]
    for age, folder in enumerate(folders):
        os.utime(box.write(f"{folder}/SKILL.md", SKILL.format(folder[-1])).parent, (9 - age, 9 - age))
    [note] = findings(box, "skill-of-other-client")
    assert note["severity"] == "note"
    assert '"a", "b", "c" and "d"' in note["message"]
    answer = box.json("why", P, "d", status=1)
    assert answer["kind"] == "skill"
    assert ".dsh" in answer["cause"]["hint"]
    for folder in folders:
        box.write(f"home/skills/{folder[-1]}/SKILL.md", SKILL.format(folder[-1]))
    assert findings(box, "skill-of-other-client") == []
    box.dshconf("why", P, "d", status=0)


def test_another_agents_folder_that_the_profile_names_is_no_finding(box):
    folder = box.write("user/.claude/skills/a/SKILL.md", SKILL.format("a")).parents[1]
    box.patch(P, [{"id": "skill-filesystem", "config": {"customSkillDirs": [str(folder)]}}])
    assert findings(box, "skill-of-other-client") == []


def test_search_needs_a_deepseek_key_beside_another_provider(box):
    assert findings(box, "missing-search-key") == []
    use_gateway(box, gateway())
    [note] = findings(box, "missing-search-key", GATE_KEY="any")
    assert "DEEPSEEK_API_KEY" in box.dshconf("why", P, "web_search", status=1, GATE_KEY="any").stdout
    box.dshconf("why", P, "web_search", status=0)  # with neither key, dsh is not started from this shell
    box.dshconf(*shlex.split(note["hint"].split("`")[-2])[1:], status=0)
    assert findings(box, "missing-search-key") == []
    box.dshconf("undo", P, status=0)
    box.write("home/.env", "DEEPSEEK_API_KEY=any\n")
    assert findings(box, "missing-search-key") == []


@pytest.mark.boot
def test_the_role_developer_is_noted_as_long_as_dsh_sends_it(box, model):
    def roles():
        model.requests.clear()
        assert box.dsh("--profile", P, "hi", GATE_KEY="any").returncode == 0
        return {message["role"] for request in model.requests for message in request["messages"]}

    use_gateway(box, gateway(model.url, {"reasoningEfforts": {"high": "high"}}))
    [note] = findings(box, "developer-role")
    assert "developer" in roles()
    box.dshconf(*shlex.split(note["hint"].split("`")[-2])[1:], status=0)
    assert findings(box, "developer-role") == []
    assert "developer" not in roles()


@pytest.mark.parametrize(
    "keys",
    [
        {"api": "anthropic-messages"},
        {"baseURL": "https://api.deepseek.com"},
        {"compat": {"supportsDeveloperRole": True}},
    ],
)
def test_the_role_developer_is_not_noted_where_it_is_settled(box, keys):
    use_gateway(box, gateway(model={"reasoningEfforts": {"high": "high"}}, **keys))
    assert findings(box, "developer-role") == []


def test_the_role_developer_is_noted_for_the_built_in_openai_on_a_gateway(box):
    entry = gateway(model={"reasoningEfforts": {"high": "high"}})["providers"]["gate"]
    del entry["api"]
    box.patch(P, [{"id": "llm-pi-ai", "config": {"providers": {"openai": entry}}}])
    assert len(findings(box, "developer-role")) == 1


def test_a_provider_that_only_another_profile_defines(box):
    box.profile("work", BUNDLES)
    box.patch("work", [{"id": "llm-pi-ai", "config": gateway()}])
    box.write(
        "home/cordis.patch.yml", [{"id": "agent-default-model", "config": {"provider": "gate", "model": "small"}}]
    )
    assert 'only profile \\"work\\" defines it' in json.dumps(findings(box)[0]["related"])


def test_why_says_which_model_is_selected_and_by_which_line(box):
    patch = use_gateway(box.use("0.1.5rc1"), gateway(), {"id": "session-title-llm", "disabled": True})
    assert "It is selected" in box.dshconf("why", P, "gate/small", status=0).stdout
    saved = box.write("home/settings.yaml", "agent-default-model:\n  provider: deepseek-official\n  model: other\n")
    selected = box.json("why", P, "small")["selectedModel"]
    assert (selected["model"], selected["location"]["file"], selected["location"]["line"]) == ("other", str(saved), 3)
    text = box.dshconf("why", P, "small").stdout
    assert "It is not selected" in text
    assert patch.name in text.partition("outranks")[2].splitlines()[0]
