"""Each kind of suggested command is pasted into a real shell, and acts on what was asked about."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from runtimes import wheel

import dshconf
from dshconf.report.shell import shell_words

HOME = "my home 家"
WORDS = [
    "",
    "a b",
    "@scope/name",
    "it's",
    "‘curly’",
    "$HOME",
    "%PATH%",
    "100%",
    "a&b|c",
    "a,b;c",
    "(x)",
    "`n",
    "^",
    "*",
]
WORDS += ["C:\\a b\\", "a\\b", "--", "-x.y", "K=v", "中文", "~", "#1", "<overlay 1>", "{a: [1]}", "!"]


def run_in(box, shell, line):
    """Run a line as if it were typed, with this dshconf on PATH."""
    program = shutil.which({"posix": "sh", "powershell": "pwsh", "cmd": "cmd.exe"}[shell])
    if program is None:
        pytest.skip(f"there is no {shell} shell on PATH")
    folders = [box.root / "bin", Path(sys.executable).parent, box.env["PATH"]]
    (box.root / "bin").mkdir(exist_ok=True)
    path = os.pathsep.join(map(str, folders))
    if shell == "cmd":  # typed at its prompt, since /c and batch files have other rules for quotes and percent signs
        box.write("bin/dshconf.cmd", f'@"{sys.executable}" -m dshconf %*\r\n@exit /b %errorlevel%\r\n')
        result = box.run([program, "/d", "/q", "/k"], input=f"{line} && echo it suc^ceeded\n", PATH=path)
        result.returncode = int("it succeeded" not in result.stdout)
        return result
    return box.run([program, *(["-NoProfile"] if shell == "powershell" else []), "-c", line], PATH=path)


@pytest.mark.parametrize("shell", ["posix", "powershell", "cmd"])
def test_a_shell_reads_back_each_word_and_the_home(box, shell):
    words = [word for word in WORDS if word.isascii() or shell != "cmd"]  # its input has the console's code page
    show = box.write("show me.py", "import json, os, sys; print(json.dumps([os.environ['DSH_HOME'], *sys.argv[1:]]))")
    line = shell_words([sys.executable, str(show), *words], dsh_home="a b's", shell=shell)
    assert json.loads(re.search(r'\[".*\]', run_in(box, shell, line).stdout)[0]) == ["a b's", *words]


class Elsewhere:
    """A home, a runtime, an overlay and a variable that only options select."""

    def __init__(self, box, monkeypatch):
        monkeypatch.setattr("dshconf.report.shell.current_shell", lambda: self.shell)
        self.box, self.shell = box, "cmd" if os.name == "nt" else "posix"
        self.name = HOME.encode("ascii", "ignore").decode().strip() if os.name == "nt" else HOME
        self.home = box.cwd / self.name
        self.home.mkdir()
        box.env["DSHCONF_RUNTIME"] = str(box.root / "no such runtime")
        self.overlay = box.write("cwd/my overlay.yml", "[]\n")
        self.options = ["--home", self.name, "--runtime", wheel(), "--patch", self.overlay.name, "--env", "OFF=a b"]

    def patch(self, profile, content):
        return self.box.write(self.home / "profiles" / profile / "cordis.patch.yml", content)

    def ask(self, *words, status=None):
        result = self.box.dshconf(*words, *self.options, status=status)
        return result.stdout + result.stderr

    def paste(self, said, start, status=0, more=""):
        line = re.search(rf"(?m)(?:`|: |  )({start}[^`\n]*)(?:`|$)", said)[1]
        result = run_in(self.box, self.shell, line + more)
        assert result.returncode == status, f"{line}\n{result.stdout}{result.stderr}"
        assert self.box.files() == {}, "it acted on the default home"
        return result.stdout


@pytest.fixture
def elsewhere(box, monkeypatch):
    return Elsewhere(box, monkeypatch)


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    ("patch", "verb"),
    [
        ("- {id: tool-web, disabled: true}\n", "enable"),
        ("- id: tool-web\n  disabled: !!js process.env.OFF === 'a b'\n", "enable"),
        ("- {id: tool-web, config: {fetch: false}}\n", "set"),
    ],
)
@pytest.mark.parametrize("layer", ["profile", "overlay"])
def test_the_edit_that_why_suggests_brings_the_tool_back(elsewhere, patch, verb, layer):
    (elsewhere.patch("sdk", patch) if layer == "profile" else elsewhere.overlay).write_text(patch)
    elsewhere.paste(elsewhere.ask("why", "sdk", "web_fetch", status=1), f"dshconf {verb}")
    elsewhere.ask("why", "sdk", "web_fetch", status=0)


def test_an_id_that_starts_with_a_dash_stays_an_argument(elsewhere):
    elsewhere.patch("sdk", [{"insert": [{"id": "-my row", "name": "cordis:group", "config": [], "disabled": True}]}])
    said = elsewhere.box.dshconf("why", *elsewhere.options, "--", "sdk", "-my row", status=1).stdout
    assert "done: enable" in elsewhere.paste(said, "dshconf enable")


@pytest.mark.slow
def test_the_fix_that_check_suggests(elsewhere):
    elsewhere.overlay.write_text("[]\n- {id: tool-web, disabled: true}\n")
    elsewhere.paste(elsewhere.ask("check", "sdk", status=1), "dshconf check")
    elsewhere.ask("check", "sdk", status=0)


def test_the_edit_that_audit_suggests(elsewhere):
    elsewhere.paste(elsewhere.ask("audit", "sdk"), "dshconf disable sdk session-log-deepseek")
    assert "session-upload" not in elsewhere.ask("audit", "sdk")


def test_the_bundle_that_why_suggests(elsewhere):
    elsewhere.paste(elsewhere.ask("why", "sdk", "ralph", status=1), "dshconf bundle add")
    elsewhere.ask("why", "sdk", "ralph", status=0)


def test_a_question_keeps_the_platform(elsewhere):
    other = {"win32": ("linux", "pwsh")}.get(sys.platform, ("win32", "bash"))
    said = elsewhere.ask("tools", "sdk-minimal", "--platform", other[0], "--expect", other[1], status=1)
    assert f"{other[1]} is missing" in elsewhere.paste(said, "dshconf why", status=1)


@pytest.mark.slow
def test_the_check_that_profiles_suggests(elsewhere):
    elsewhere.patch("sdk", "- {id: tool-wbe, disabled: true}\n")
    assert "tool-wbe" in elsewhere.paste(elsewhere.ask("profiles"), "dshconf check", status=1)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["--salvage", "--recover"])
def test_the_ways_past_a_broken_patch(elsewhere, way):
    elsewhere.patch("sdk", "- id: a\n   b: 1\n")
    said = elsewhere.ask("launch", "sdk", "--dry-run", status=2)
    plan = elsewhere.paste(said, f"dshconf launch sdk {way}", more=" --dry-run")
    assert f"shadow of {elsewhere.home}" in plan and "my overlay.yml" in plan


def test_a_command_of_dsh_gets_the_home_and_the_runtime(elsewhere):
    said = elsewhere.box.dshconf("new", "mine", "--from", "sdk-minimal", *elsewhere.options[:4], status=0).stdout
    assert "dsh-sdk-minimal" in elsewhere.paste(said, '(?:set ")?DSH_HOME=', more=" --dump-config")


def test_the_api_suggests_commands_for_what_it_loaded(elsewhere, monkeypatch):
    elsewhere.patch("sdk", "- {id: tool-web, disabled: true}\n")
    monkeypatch.chdir(elsewhere.box.cwd)
    cause = dshconf.load("sdk", home=elsewhere.home, runtime=wheel()).why("web_fetch").cause
    elsewhere.paste(cause.hint, "dshconf enable")
    elsewhere.ask("why", "sdk", "web_fetch", status=0)
