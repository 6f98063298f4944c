"""The official SDK drives the notes-agent template in an isolated home. Only the model is a mock."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hosting import NOTES, harness, host, script, tool_results  # noqa: F401
from runtimes import OLDER, wheel
from sandbox import ROOT

import dshconf

pytestmark = pytest.mark.usefixtures("host")


def notes_agent(box, notes=NOTES):
    profile = dshconf.load_template("notes-agent")
    return profile, profile.overlay().set("notes-store", "config.file", box.write("notes.json", notes))


@pytest.mark.boot
def test_the_sdk_drives_the_notes_agent(box, model, monkeypatch):
    monkeypatch.setenv("HOST_MARKER", "1")
    box.write("cwd/.env", "DOTENV_MARKER=1\n")
    box.write("home/cordis.patch.yml", "[broken")
    before = box.files()
    profile, overlay = notes_agent(box)
    overlay.set("system-prompt", "config.personaPrefix", dshconf.js("'names: ' + Object.keys(process.env).join(' ')"))

    with profile.isolated(overlay, env={"PASSED_ON": "1"}) as home, harness(home, api_key="from-the-sdk") as agent:
        script(model, ("search_notes", {"query": "TEA minutes"}), ("read_note", {"id": "tea"}), "Two minutes.")
        result = agent.run("How long do I steep tea?")
        assert (result.final_response, result.finish_reason) == ("Two minutes.", "completed")
        assert tool_results(model.requests[-1]) == [
            {"total": 1, "matches": [{"id": "tea", "title": "Green tea", "excerpt": NOTES[0]["text"]}]},
            {"found": True, **NOTES[0]},
        ]

        # The limit is the default one, and holds for each turn afresh.
        model.reply = lambda _: ("search_notes", {"query": "again"})
        session = agent.start_session()
        for turn in (1, 2):
            assert session.run("Loop.").finish_reason == "blocked"
            assert len(model.requests) == 3 + 8 * turn
        assert home.path.is_dir()

    assert {tuple(sorted(tool["name"] for tool in r["tools"])) for r in model.requests} == {
        ("read_note", "search_notes")
    }
    names = set(re.search(r"names: ([\w ]+)", json.dumps(model.requests[0]["system"]))[1].split())
    assert {"PASSED_ON", "PATH", "DSH_TELEMETRY_DISABLED"} <= names
    assert not names & {"HOST_MARKER", "DOTENV_MARKER", "DSHCONF_RUNTIME"}
    assert "from-the-sdk" in json.dumps(model.headers[0])
    assert not [key for request in model.requests for key in request if key.startswith("dsh_")]
    assert not home.path.parent.exists()
    assert box.files() == before
    home.close()
    with pytest.raises(ValueError, match="closed"):
        harness(home)


@pytest.mark.boot
def test_the_tools_bound_their_input_and_output(box, model):
    long = {"id": "long", "title": "T" * 500, "text": "x" * 7999 + "😀" + "y" * 100}
    many = [{"id": f"n{n}", "title": "Many", "text": ""} for n in range(30)]
    profile, overlay = notes_agent(box, [long, *many])
    overlay.set("notes-tools", "config.maxSteps", 2)
    written = (box.root / "notes.json").read_bytes()

    with profile.isolated(overlay) as home, harness(home) as agent:

        def call(tool, **arguments):
            script(model, (tool, arguments), "done")
            assert agent.run("Go.").finish_reason == "completed"
            return tool_results(model.requests[-1])[-1]

        assert call("search_notes", query="absent") == {"total": 0, "matches": []}
        assert call("read_note", id="../notes.json") == {"found": False}
        found = call("search_notes", query="many")
        assert (found["total"], len(found["matches"])) == (30, 5)
        assert len(call("search_notes", query="many", limit=20)["matches"]) == 20
        assert call("search_notes", query="😀y")["matches"] == [
            {"id": "long", "title": "T" * 200, "excerpt": "x" * 200}
        ]
        first = call("read_note", id="long")
        rest = call("read_note", id="long", offset=first["nextOffset"])
        assert (first["text"], rest["text"], "nextOffset" in rest) == ("x" * 7999, "😀" + "y" * 100, False)

        assert "query must have 1 to 200" in call("search_notes", query="  ")
        assert "query must have 1 to 200" in call("search_notes", query="q" * 201)
        assert "limit must be from 1 to 20" in call("search_notes", query="many", limit=21)
        assert "query" in call("search_notes", query=7)
        assert "offset must be" in call("read_note", id="long", offset=-1)
        assert (box.root / "notes.json").read_bytes() == written

        for content, reason in [
            ("[private words", "is not valid JSON"),
            ({"private": 1}, "is not a list"),
            ([{"id": "private"}], "in entry 1"),
            ([NOTES[0], NOTES[0]], "repeats an id in entry 2"),
        ]:
            box.write("notes.json", content)
            error = call("search_notes", query="tea")
            assert reason in error
            assert "private" not in error
        (box.root / "notes.json").unlink()
        assert call("read_note", id="tea") == "Error: the notes file cannot be read (ENOENT)"

        model.requests.clear()
        model.reply = lambda _: ("read_note", {"id": "tea"})
        assert agent.run("Loop.").finish_reason == "blocked"
        assert len(model.requests) == 2


@pytest.mark.boot
def test_closing_waits_for_a_dsh_that_was_left_running(box, model):
    """The plugin writes into the home as it is disposed, and then says whether it could."""
    proof = box.root / "proof"
    plugin = box.write(
        "slow.mjs",
        """
        import { writeFileSync } from 'node:fs'
        export function apply(ctx, { proof }) {
          ctx.effect(() => async () => {
            await new Promise((resolve) => setTimeout(resolve, 500))
            writeFileSync(`${process.env.DSH_HOME}/last-words`, '')
            writeFileSync(proof, '')
          })
        }
        """,
    )
    profile, overlay = notes_agent(box)
    with profile.isolated(overlay.insert("slow", plugin, {"proof": proof})) as home:
        agent = harness(home)
        assert agent.run("Hello.").final_response == "ok"
    assert proof.exists() or sys.platform == "win32"
    assert not home.path.parent.exists()
    agent.close()
    assert not home.path.parent.exists()


@pytest.mark.boot
def test_homes_of_several_threads_are_apart_and_can_keep_their_sessions(box):
    profile, overlay = notes_agent(box)
    overlay.set("sessions", "config.root", box.root / "kept")
    with ThreadPoolExecutor(4) as pool:
        homes = list(pool.map(lambda _: profile.isolated(overlay), range(4)))
    for other in homes[1:]:
        other.close()
    assert [home.path.exists() for home in homes] == [True, False, False, False]
    with homes[0] as home, harness(home) as agent:
        agent.run("Hello.")
    assert any((box.root / "kept").rglob("*.jsonl"))


def test_an_overlay_restates_no_preference_of_the_layers_that_isolation_leaves_out(box):
    box.patch("sdk-minimal", [{"id": "llm-deepseek", "config": {"maxTokens": 4321}}])
    profile = dshconf.load("sdk-minimal")
    overlay = profile.overlay().set("llm-deepseek", "config.streamIdleTimeoutMs", 5000)
    assert "4321" in overlay.to_yaml()
    with profile.isolated(overlay) as home:
        [text] = (Path(file).read_text(encoding="utf-8") for file in home.arguments["patches"])
        assert "4321" not in text
        assert "apiKeyEnv: DEEPSEEK_API_KEY" in text
        assert [notice.rule for notice in home.notices] == ["layer-left-out"]


def test_isolation_refuses_to_go_on_without_a_bundle(box):
    box.profile("mine", ["@deepseek-ai/dsh-sdk-minimal", "dshconf-bare"])
    with pytest.raises(dshconf.Error, match="dshconf-bare") as caught:
        dshconf.load("mine").isolated()
    assert caught.value.findings[0].rule == "bundle-not-installed"


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_home_outlives_forked_workers_and_not_its_owner(box):
    program = """
import gc, os, sys, dshconf
path = dshconf.load("sdk-minimal").isolated().arguments["dsh_home"]
gc.collect()
if os.fork() == 0:
    sys.exit()
os.wait()
print(os.path.isdir(path), path)
"""
    alive, path = box.run([sys.executable, "-c", program]).stdout.strip().split(" ", 1)
    assert (alive, os.path.exists(path)) == ("True", False)


@pytest.mark.boot
def test_the_how_to_runs(box, model):
    """Its blocks make one program, and each that names a file in its first line is that file."""
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for name, content in re.findall(r"```js\n// (\S+)\n(.*?)```", page, re.DOTALL):
        box.write(f"cwd/{name}", content)
    program = box.write("app.py", "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))
    calls = [("search_notes", {"query": "tea"}), ("read_note", {"id": "tea"})]
    script(model, *calls, "Two minutes.", ("today", {}), "It is today.")
    result = box.run([sys.executable, program], **model.env)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines() == re.findall(
        r"^# prints: (.*)", program.read_text(encoding="utf-8"), re.MULTILINE
    )
    assert "two minutes" in tool_results(model.requests[2])[1]["text"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\d", tool_results(model.requests[-1])[0]["date"])


@pytest.mark.boot
def test_an_isolated_home_keeps_the_route_and_the_restrictions_of_the_profile(box, model, monkeypatch):
    monkeypatch.setenv("MY_KEY", "my-own-key")
    monkeypatch.setenv("DSH_PERMISSION_MODE", "read-only")
    mine = {"api": "openai-completions", "baseURL": model.url, "apiKeyEnv": "MY_KEY", "models": [{"id": "m"}]}
    patches = [
        {"id": "llm-pi-ai", "config": {"providers": {"mine": mine}}},
        {"id": "agent-default-model", "config": {"provider": "mine", "model": "m"}},
        {"id": "tool-web", "config": {"fetch": False}},
    ]
    box.patch("sdk", patches)
    profile = dshconf.load("sdk")
    overlay = profile.overlay().set("tool-web", "config.searchTimeoutMs", 5000)
    with profile.isolated(overlay) as home, harness(home) as agent:
        assert agent.run("Hello.").final_response == "ok"
    assert {request["model"] for request in model.requests} == {"m"} and "my-own-key" in json.dumps(model.headers)
    assert "web_search" in model.tools() and "web_fetch" not in model.tools()
    assert "file policy: read-only" in json.dumps(model.requests)


def test_an_isolated_home_raises_for_a_restriction_that_it_cannot_keep(box):
    file = box.patch("sdk", "- id: agent-default-model\n  config:\n\tprovider: mine\n")
    with pytest.raises(dshconf.Error) as raised:
        dshconf.load("sdk").isolated()
    assert [(each.rule, str(each.location.file), each.location.line) for each in raised.value.findings] == [
        ("protection-left-out", str(file), 3)
    ]
    with dshconf.load("sdk", user_layers=False).isolated() as home:
        assert "provider" not in home.arguments


def test_an_isolated_home_of_an_older_dsh_has_the_users_default_preset_and_no_other(box):
    for name in ("mine", "other"):
        box.write(f"home/.agent-presets/{name}/agent.cordis.yml", [{"id": "fs", "name": "@deepseek-ai/dsh-tool-fs"}])
    box.patch("web", [{"id": "agent-presets", "config": {"default": "mine"}}])
    with dshconf.load("web", runtime=wheel(OLDER[0])).isolated() as home:
        assert [folder.name for folder in (home.path / ".agent-presets").iterdir()] == ["mine"]
