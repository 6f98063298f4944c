"""What the companion does inside the real dsh: it has starts recorded, gives a skill, and does no harm."""

import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest
from altered import coming
from folders import use_folder
from plain_boot import plain_boot
from runtimes import VERSIONS
from sandbox import BASE
from serving import plugin, wait_for

pytestmark = pytest.mark.boot
NAME = "dshconf-companion"
# The wheels of 0.1.x cannot load the row that names sessions.
NO_TITLES = {"id": "session-title-llm", "disabled": True}
FAILS_TURNS = "ctx.on('agent/pre-step', () => { throw new Error('no turn'); });"
# It stands between the companion and dshconf, and only notes the call, so that a test decides when that runs.
NOTES_CALL = """
import json, os, sys
with open(sys.argv[1], "a") as calls:
    print(json.dumps({"words": sys.argv[2:], "env": dict(os.environ), "pid": os.getpid()}), file=calls)
"""


class Companion:
    def __init__(self, box, model, profile="headless"):
        self.box, self.model, self.profile = box, model, profile
        box.dshconf("bundle", "add", profile, "companion", status=0)
        self.folder = box.home / "profiles" / profile
        self.log = box.root / "calls"
        self.configure()

    def configure(self, *bodies, rows=()):
        """Give the profile a patch with one plugin for each body."""
        for number, body in enumerate(bodies):
            self.box.write(self.folder / f"p{number}.mjs", plugin(body))
        own = [{"id": f"p{number}", "name": f"./p{number}.mjs"} for number in range(len(bodies))]
        self.box.patch(self.profile, [NO_TITLES, {"insert": [*own, *rows]}])

    def redirect(self, **changes):
        file = self.folder / "node_modules" / NAME / "dshconf.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | changes))

    def intercept(self, then=""):
        self.redirect(command=[sys.executable, "-c", NOTES_CALL + then, str(self.log)])
        return self

    def calls(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()] if self.log.exists() else []

    def run(self, *options, **env):
        return self.box.dsh("--profile", self.profile, *options, "hi", **self.model.env, **env)

    def reported(self):
        """Run dsh, and return the words with which it has called dshconf last."""
        self.log.unlink(missing_ok=True)
        assert self.run().returncode == 0
        return wait_for(lambda: [call for call in self.calls() if '"answered":true' in call["words"][-1]])[0]["words"]

    def last_good(self):
        listed = self.box.json("checkpoints", self.profile)["checkpoints"]
        return next((each["id"] for each in listed if "last-good" in each["names"]), None)

    def after(self, words, **report):
        """Let dshconf take a report, and return what is the last good state then."""
        self.box.dshconf(*words[:-1], json.dumps(json.loads(words[-1]) | report), status=0)
        return self.last_good()


def ask_with_skill(model):
    """Have the model load the skill, and run each of its commands. Returns what it is told, in order."""
    results, commands = [], []

    def reply(request):
        if not request.get("tools"):
            return "a title"
        last = request["messages"][-1]
        blocks = [each for each in last["content"] if isinstance(each, dict) and each["type"] == "tool_result"]
        if not blocks and last["role"] != "tool":
            assert "Find out why a tool" in json.dumps(request)
            return ("skill", {"name": "dshconf"})
        content = blocks[0]["content"] if blocks else last["content"]
        results.append(content if isinstance(content, str) else "".join(part["text"] for part in content))
        if len(results) == 1:
            commands.extend(re.findall(r"(?m)^   `(.*)`$", results[0]))
        if not commands:
            return "ok"
        shell = "pwsh" if os.name == "nt" else "bash"
        return (shell, {"command": commands.pop(0).replace(" TOOL ", " web_fetch "), "description": "Ask dshconf"})

    model.reply = reply
    return results


@pytest.mark.parametrize("version", VERSIONS)
def test_a_short_run_is_recorded_and_the_skills_commands_work(box, model, version):
    companion = Companion(box.use(version), model)
    box.patch("headless", [NO_TITLES, {"id": "tool-web", "disabled": True}])
    del box.env["DSHCONF_RUNTIME"]
    done = companion.run()
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, "ok", "")
    wait_for(lambda: list((box.root / "user").rglob("named-last-good")))
    box.dshconf("diff", "headless", "--since", "last-good", "--runtime", box.runtime, status=0)

    results = ask_with_skill(model)
    assert companion.run(DSH_PERMISSION_MODE="danger-full-access").returncode == 0
    skill, why, tools, check, plugins, diff = results
    assert "Leave every change to the user" in skill
    assert "cordis.patch.yml:" in why and "tool-web" in why
    assert "grep" in tools and NAME in plugins
    assert "headless" in check and "last-good" in diff
    assert "exit code" not in tools + check + plugins + diff


def test_only_the_state_that_booted_and_answered_replaces_a_good_one(box, model):
    companion = Companion(box, model).intercept()
    words = companion.reported()
    assert "DEEPSEEK_API_KEY" not in companion.calls()[0]["env"]
    assert companion.after(words, answered=False) is None  # its one task has not been done
    first = companion.after(words)
    assert first

    companion.configure("")
    box.write("home/cordis.patch.yml", "[]\n")
    assert companion.after(words) == first
    words = companion.reported()
    assert companion.after(words, failed=[["p0", "./p0.mjs", True]]) == first
    aside = (box.home / "cordis.patch.yml").rename(box.root / "aside")
    assert companion.after(words) == first
    aside.rename(box.home / "cordis.patch.yml")

    words = companion.reported()
    second = companion.after(words)
    assert second != first
    box.write(companion.folder / "p0.mjs", "export function apply( {")
    assert companion.after(words) == second


@pytest.mark.parametrize("version", [VERSIONS[0], VERSIONS[-1]])
def test_a_start_is_not_recorded_if_a_patch_went_while_dsh_loaded(box, model, version):
    def deleting(file):
        """A row whose switch, which dsh decides before it loads the companion, deletes a file."""
        removal = f"process.getBuiltinModule('node:fs').rmSync({json.dumps(str(file))}, {{force: true}})"
        return {"id": "tool-web", "disabled": {"__jsExpr": f"{removal} ?? false"}}

    companion = Companion(box.use(version), model).intercept()
    home_patch = box.write("home/cordis.patch.yml", [{"id": "tool-todo", "disabled": True}])
    box.patch("headless", [NO_TITLES, deleting(home_patch)])
    words = companion.reported()
    assert "cordis.patch.yml" not in json.loads(words[-1])["files"]["home"]
    assert companion.after(words) is None


def test_a_start_is_not_recorded_if_a_file_of_a_plugin_went_after_dsh_loaded_it(box, model):
    companion = Companion(box, model).intercept()
    helper = box.write(companion.folder / "helper.mjs", "")
    box.write(companion.folder / "own.mjs", 'import "./helper.mjs";\n' + plugin(""))
    box.patch("headless", [NO_TITLES, {"insert": [{"id": "own", "name": "./own.mjs"}]}])
    words = companion.reported()
    helper.unlink()
    assert companion.after(words) is None


def test_a_failed_row_a_failed_part_and_a_lost_server_are_reported(box, model):
    companion = Companion(box, model).intercept()
    config = {"serverName": "gone", "transport": "stdio", "command": str(box.root / "gone")}
    server = {"id": "server", "name": "@deepseek-ai/dsh-mcp-client", "config": config}
    companion.configure("throw new Error('row');", "ctx.plugin(() => { throw new Error('part'); });", rows=[server])
    words = companion.reported()
    assert {row[0] for row in json.loads(words[-1])["failed"]} == {"p0", "p1", "server"}
    assert companion.after(words) is None


def test_a_start_without_a_turn_gives_the_first_checkpoint_and_replaces_none(box, model):
    def start():
        companion.log.unlink(missing_ok=True)
        done = box.dsh("--profile", "sdk-minimal")  # it has no `skills`, and leaves when its input ends
        assert (done.returncode, done.stderr) == (0, "")
        return companion.after(wait_for(companion.calls)[0]["words"])

    companion = Companion(box, model, "sdk-minimal").intercept()
    first = start()
    companion.configure("")
    assert first and start() == first


def test_the_wheels_own_faults_do_not_keep_web_from_being_recorded(box, model):
    companion = Companion(box, model, "web")
    with subprocess.Popen(
        [box.runtime, "--profile", "web", "--no-open", "--port", "0"],
        env=box.env,
        cwd=box.cwd,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as dsh:
        try:
            wait_for(lambda: list((box.root / "user").rglob("named-last-good")))
        finally:
            dsh.kill()
    assert companion.last_good()
    assert "Find out why a tool" in json.dumps(plain_boot(box, "web", model).request)


def test_overlays_failed_turns_trials_and_recoveries_start_no_dshconf(box, model):
    companion = Companion(box, model).intercept()
    assert companion.run("--patch", box.write("extra.yml", "[]\n")).returncode == 0
    box.dshconf("launch", "headless", "--recover", "--", "hi", status=0, **model.env)
    plugins = box.json("plugins", "headless", "--live", status=0)["plugins"]
    assert [(each["name"], each["state"]) for each in plugins] == [(NAME, "running")]
    assert not companion.calls()
    companion.configure(FAILS_TURNS)
    assert companion.run().returncode != 0
    time.sleep(1)  # for a call that should not come
    for call in companion.calls():  # a slow first turn may come after the news of the start
        assert not json.loads(call["words"][-1])["answered"]


@pytest.mark.parametrize("fault", ["gone", "no program", "hangs", "damaged"])
def test_dsh_runs_as_ever_whatever_became_of_dshconf(box, model, fault):
    box.profile("mine", [BASE, "@deepseek-ai/dsh-headless"])
    companion = Companion(box, model, "mine")
    if fault == "gone":
        companion.redirect(folder=str(box.root / "gone"))
    elif fault == "no program":
        companion.redirect(windowless=str(box.write("text", "")))
    elif fault == "hangs":
        companion.intercept("print('noise'); import time; time.sleep(200)")
    else:
        (companion.folder / "node_modules" / NAME / "dshconf.json").write_text("{")
    done = companion.run()
    for call in wait_for(companion.calls) if fault == "hangs" else ():
        os.kill(call["pid"], signal.SIGTERM)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, "ok", "")
    assert ("Find out why a tool" in json.dumps(model.requests)) == (fault in ("no program", "hangs"))


def test_a_dsh_on_node_is_recorded_as_itself(box, model):
    companion = Companion(box, model, "sdk-minimal").intercept()
    program = use_folder(box, coming())
    done = box.run([*program, "--profile", "sdk-minimal"])
    assert (done.returncode, done.stderr) == (0, "")
    del box.env["DSHCONF_RUNTIME"]
    assert companion.after(wait_for(companion.calls)[0]["words"])
    assert box.json("checkpoints", "sdk-minimal")["checkpoints"][0]["runtime"] == "0.3.0"
