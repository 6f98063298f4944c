"""Every way in which a tool goes missing: a real boot must lack it, and `why` must blame the right line."""

import json
import sys
from pathlib import Path

import pytest
from judge import names, sent_by_a_real_boot
from runtimes import OLDER
from sandbox import BASE
from systems import SHELL_TOOL

HEADLESS = [BASE, "@deepseek-ai/dsh-headless"]
PATCH = "home/profiles/headless/cordis.patch.yml"
MANIFEST = "home/profiles/headless/package.json"
NOTES = "home/profiles/headless/node_modules/notes"


def tool_plugin(name, inject="'tools'"):
    return f"""
        export const inject = [{inject}]
        export function apply(ctx) {{
          ctx.tools.register({{
            name: '{name}',
            description: 'For a test; it\\'s (not) much',
            parameters: {{ type: 'object', properties: {{ name: {{ type: 'string' }} }} }},
            output: {{ schema: {{ type: 'string' }}, render: (_, text) => [{{ type: 'text', text }}] }},
            execute: async () => 'done',
          }})
        }}
    """


def notes_bundle(box, listed, **fields):
    rows = "- insert:\n    - id: notes\n      name: notes\n"
    box.bundle("headless", "notes", rows, {"index.js": tool_plugin("jot")}, **fields)
    box.profile("headless", [*HEADLESS, *(["notes"] if listed else [])], dependencies={"notes": "1.0.0"})


def gated_row(box):
    notes_bundle(box, False, engines={"dsh": "<0.2"})
    box.patch("headless", "- insert:\n    - id: notes\n      name: notes\n")


def waiting_plugin(box):
    box.write("home/profiles/headless/jot.js", tool_plugin("jot", "'tools', 'workspaceRegistry'"))
    box.patch("headless", "- insert:\n    - id: jot\n      name: ./jot.js\n")


def line_with(box, file, text):
    return next(
        n for n, line in enumerate((box.root / file).read_text(encoding="utf-8").split("\n"), 1) if text in line
    )


# A patch or a function that sets the home up; the tool; the step that fails; the file and the text to blame.
CAUSES = {
    "bundle not listed": (lambda box: notes_bundle(box, False), "jot", "bundle", MANIFEST, '"bundles"'),
    "bundle skipped": (
        lambda box: notes_bundle(box, True, engines={"dsh": "<0.2"}),
        *("jot", "bundle", f"{NOTES}/package.json", '"<0.2"'),
    ),
    "row disabled": ("- id: tool-todo\n  disabled: true\n", "todo_write", "row", PATCH, "disabled"),
    "disabled: no": ("- id: tool-todo\n  disabled: no\n", "todo_write", "row", PATCH, "disabled"),
    "platform": (
        f"- id: tool-todo\n  disabled: !!js process.platform === '{sys.platform}'\n",
        *("todo_write", "conditions", PATCH, "disabled"),
    ),
    "id reused": (
        "- insert:\n    - id: tool-todo\n      name: '@deepseek-ai/dsh-tool-ask-user'\n",
        *("todo_write", "row", PATCH, "id: tool-todo"),
    ),
    "read: false": ("- id: tool-fs\n  config:\n    read: false\n", "read", "conditions", PATCH, "read:"),
    "fetch: false": ("- id: tool-web\n  config:\n    fetch: false\n", "web_fetch", "conditions", PATCH, "fetch:"),
    "mode: ptc": ("- id: tools\n  config:\n    mode: ptc\n", "grep", "conditions", PATCH, "mode:"),
    "renamed": (
        "- id: tool-subagent-fork\n  config:\n    provider: fork\n    toolName: clone\n",
        *("subagent_fork", "conditions", PATCH, "toolName"),
    ),
    "optional service": ("- id: attachment-local\n  disabled: true\n", "read_image", "services", PATCH, "disabled"),
    "optional registration": (
        "- id: subagent-fork-in-process\n  disabled: true\n",
        *("subagent_fork", "services", PATCH, "disabled"),
    ),
    "MCP command": (
        """\
        - insert:
            - id: docs
              name: '@deepseek-ai/dsh-mcp-client'
              config:
                transport: stdio
                serverName: docs
                command: no-such-program
        """,
        *("mcp__docs__search", "conditions", PATCH, "command:"),
    ),
    "insert forgotten": (
        "- id: ask\n  name: '@deepseek-ai/dsh-tool-ask-user'\n",
        *("ask_user_question", "row", PATCH, "id: ask"),
    ),
    "enabling patch misspelt": (
        "- id: tool-plugin-manger\n  disabled: false\n",
        *("plugin_manager", "row", PATCH, "manger"),
    ),
    "required key lost": ("- id: tool-todo\n  config: {}\n", "todo_write", "conditions", PATCH, "config"),
    "schema": ("- id: tool-web\n  config:\n    fetch: maybe\n", "web_search", "conditions", PATCH, "maybe"),
    "expression throws": (
        "- id: tool-web\n  config:\n    fetch: !!js process.env.UNSET.length > 1\n",
        *("web_search", "conditions", PATCH, "fetch"),
    ),
    "chain of services": ("- id: sandbox\n  disabled: true\n", "workflow", "services", PATCH, "disabled"),
    "service nobody provides": (waiting_plugin, "jot", "services", PATCH, "id: jot"),
    "another realm": ("- id: web\n  isolate:\n    web: true\n", "web_search", "name", PATCH, "web: true"),
    "not importable": (
        "- insert:\n    - id: jot\n      name: ./gone.js\n",
        *("jot", "bundle", PATCH, "gone.js"),
    ),
    "version gate": (gated_row, "jot", "bundle", PATCH, "name: notes"),
    "no adapter": ("- id: llm-deepseek\n  disabled: true\n", "grep", "services", PATCH, "disabled"),
}
# A boot each, so one of each kind of thing that the probe must confirm.
ALSO_LIVE = ("id reused", "optional registration", "MCP command", "schema", "chain of services", "version gate")


@pytest.mark.boot
@pytest.mark.parametrize("cause", CAUSES)
def test_each_cause(box, model, cause):
    setup, tool, step, file, text = CAUSES[cause]
    setup(box) if callable(setup) else box.patch("headless", setup)
    before = box.files()
    answers = [(box.json("why", "headless", tool, *live, status=1), box.json("tools", "headless", *live))
               for live in ([], ["--live"])[: 1 + (cause in ALSO_LIVE)]]  # fmt: skip
    assert box.files() == before

    sent = sent_by_a_real_boot(box, model)
    assert tool not in sent
    for why, tools in answers:
        assert (names(tools), tools["unknown"]) == (sent, [])
        assert why["available"] is False
        assert next(s["step"] for s in why["steps"] if s["status"] == "failed") == step
        assert (why["cause"]["file"], why["cause"]["line"]) == (str(box.root / file), line_with(box, file, text))
        assert why["cause"]["hint"]


@pytest.mark.boot
def test_a_third_party_tool_is_read_from_its_source(box, model):
    notes_bundle(box, True)
    answer = box.json("why", "headless", "jot", status=0)
    assert (answer["row"], answer["cause"]) == ("notes", None)
    assert {step["status"] for step in answer["steps"]} == {"passed"}
    assert names(box.json("tools", "headless")) == sent_by_a_real_boot(box, model) >= {"jot"}


@pytest.mark.boot
def test_a_computed_tool_name_is_unknown_until_a_boot(box):
    box.write("home/profiles/sdk-minimal/jot.js", tool_plugin("jot").replace("'jot'", "['j', 'ot'].join('')"))
    box.patch("sdk-minimal", "- insert: [{id: jotter, name: ./jot.js}]")

    assert [item["row"] for item in box.json("tools", "sdk-minimal")["unknown"]] == ["jotter"]
    assert box.json("why", "sdk-minimal", "jot", status=2)["available"] is None
    assert box.json("why", "sdk-minimal", "jot", "--live", status=0)["row"] == "jotter"


@pytest.mark.boot
def test_a_plugin_that_throws_is_seen_only_live(box):
    source = tool_plugin("jot").replace("ctx.tools.register", "JSON.parse('{');\n ctx.tools.register")
    box.write("home/profiles/sdk-minimal/jot.js", source)
    box.patch("sdk-minimal", "- insert: [{id: jotter, name: ./jot.js}]")

    cause = box.json("why", "sdk-minimal", "jot", "--live", status=1)["cause"]
    assert (cause["rule"], cause["line"]) == ("failed-at-boot", 1)
    assert "JSON" in cause["message"]


@pytest.mark.boot
def test_a_name_that_is_taken_is_a_race_that_only_a_boot_settles(box, model):
    box.write("home/profiles/headless/mine.js", tool_plugin("glob"))
    box.patch("headless", "- insert:\n    - id: mine\n      name: ./mine.js\n")

    unsure = box.json("why", "headless", "grep", status=2)
    assert (unsure["cause"]["rule"], unsure["cause"]["line"]) == ("duplicate-tool", 2)
    assert names(box.json("tools", "headless")) - {"glob"} <= sent_by_a_real_boot(box, model)
    rows = [box.json("why", "headless", row)["available"] for row in ("mine", "tool-fs-search")]
    assert rows == [None, None]


@pytest.mark.boot
def test_a_name_that_another_plugin_may_take_is_open_until_a_boot(box):
    unsure = tool_plugin("recall").replace("ctx.tools.register", "if (!process.env.NO_RECALL) ctx.tools.register")
    box.write("home/profiles/sdk-minimal/notes.js", unsure)
    box.write("home/profiles/sdk-minimal/vault.js", tool_plugin("recall"))
    box.patch("sdk-minimal", "- insert: [{id: notes, name: ./notes.js}, {id: vault, name: ./vault.js}]")

    def rules(*options, **env):
        return [finding["rule"] for finding in box.json("check", "sdk-minimal", *options, **env)["findings"]]

    assert rules() == ["possible-clash"]
    assert box.json("why", "sdk-minimal", "vault")["steps"][-1]["status"] == "unknown"
    assert rules("--live") == ["duplicate-tool"]
    assert rules("--live", NO_RECALL="1") == []


@pytest.mark.boot
def test_one_plugin_twice_fails_the_later_row(box):
    box.patch("sdk-minimal", "- insert: [{id: again, name: '@deepseek-ai/dsh-jobs-local'}]")
    for live in ([], ["--live"]):
        cause = box.json("why", "sdk-minimal", "again", *live, status=1)["cause"]
        assert (cause["rule"], cause["line"]) == ("duplicate-service", 1)
        assert {s["name"]: s for s in box.json("services", "sdk-minimal", *live)["services"]}["jobs"][
            "status"
        ] == "duplicate"


def test_a_known_tool_wins_over_a_row_id(box):
    box.patch("headless", "- id: tool-skill\n  disabled: true\n")
    assert box.json("why", "headless", "skill", status=1)["kind"] == "tool"
    assert box.json("why", "headless", "skill-filesystem", status=0)["kind"] == "row"
    assert box.json("why", "headless", "@deepseek-ai/dsh-tool-skill", status=1)["kind"] == "package"


@pytest.mark.boot
def test_an_optional_bundle_is_named(box, model):
    bundle = "@deepseek-ai/dsh-experimental-ralph-bundle"
    assert bundle in box.json("why", "headless", "ralph", status=1)["cause"]["hint"]
    box.profile("headless", [*HEADLESS, bundle])
    assert names(box.json("tools", "headless")) == sent_by_a_real_boot(box, model) >= {"ralph"}


def test_a_misspelt_tool_gets_suggestions(box):
    assert '"web_search"' in box.dshconf("why", "headless", "web_serch", status=1).stdout


def test_the_platform_and_the_environment_decide(box):
    assert box.json("why", "headless", "pwsh", "--platform", "win32", status=0)["row"] == "tool-pwsh"
    assert "win32" in box.json("why", "headless", "bash", "--platform", "win32", status=1)["cause"]["message"]
    assert names(box.json("tools", "headless", "--env", "DSH_TOOLS_MODE=ptc")) == {"run_code"}


def test_a_preset_that_lacks_the_row(box):
    cause = box.json("why", "web", "web_search", "--preset", "minimal", status=1)["cause"]
    assert Path(cause["file"]).name == "minimal.patch.yml"
    assert "standard" in cause["hint"]


@pytest.mark.boot
def test_one_failed_row_breaks_its_preset(box):
    plugins = [{"id": "fs", "name": "@deepseek-ai/dsh-tool-fs"}, {"id": "todo", "name": "@deepseek-ai/dsh-tool-todo"}]
    file = box.patch("web", [{"id": "preset-minimal", "config": {"id": "minimal", "plugins": plugins}}])
    for live in ([], ["--live"]):
        answer = box.json("why", "web", "read", "--preset", "minimal", *live, status=1)
        assert [step["step"] for step in answer["steps"] if step["status"] == "failed"] == ["preset"]
        assert (answer["cause"]["file"], answer["cause"]["line"]) == (str(file), line_with(box, file, '"todo"'))

    dropped = box.json("why", "web", SHELL_TOOL, "--preset", "minimal", status=1)["cause"]
    assert (dropped["rule"], dropped["file"]) == ("dropped-row", str(file))


def test_a_broken_file_is_the_cause_and_the_answer_is_partial(box):
    box.patch("headless", "[]\n- id: tool-todo\n  disabled: true\n")
    result = box.dshconf("why", "headless", "grep", "--format", "json", status=1)
    assert json.loads(result.stdout)["cause"]["rule"] == "list-already-ended"
    assert "partial" in result.stderr
    box.dshconf("tools", "headless", status=2)


@pytest.mark.boot
@pytest.mark.parametrize("version", OLDER)
def test_older_runtimes(box, model, version):
    box.use(version).patch("headless", "- {id: session-title-llm, disabled: true}\n- {id: tool-todo, disabled: true}\n")
    assert box.json("why", "headless", "todo_write", status=1)["cause"]["line"] == 2
    sent = sent_by_a_real_boot(box, model)
    assert names(box.json("tools", "headless")) == names(box.json("tools", "headless", "--live")) == sent != set()


@pytest.mark.parametrize(("platform", "tool", "other"), [("win32", "bash", "pwsh"), ("linux", "pwsh", "bash")])
def test_the_presets_own_row_is_blamed_before_the_hosts(box, platform, tool, other):
    cause = box.json("why", "web", tool, "--preset", "standard", "--platform", platform, status=1)["cause"]
    assert (cause["rule"], cause["file"].endswith("standard.patch.yml")) == ("condition", True)
    assert f'"{other}" instead' in cause["related"][-1]["message"]
