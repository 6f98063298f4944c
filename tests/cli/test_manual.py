"""The README's commands are run, the generated pages are current, and the command line helps a newcomer."""

import re
import runpy
import shlex

import pytest
from folders import with_pnpm
from sandbox import ROOT

from dshconf.cli.commands import COMMANDS, JOBS, MAIN_EXAMPLES, TITLES

PAGES = [ROOT / "README.md", ROOT / "README.zh.md", *sorted((ROOT / "docs").glob("*.md"))]


def transcript(box, model, readme):
    """Each console block as it comes out now. A YAML block before it is the profile's patch."""
    for language, text in re.findall(r"(?s)```(yaml|console)\n(.*?)```", readme):
        if language == "yaml":
            box.patch("headless", text)
            continue
        output = ""
        for command in re.findall(r"(?m)^\$ (.*)$", text):
            result = box.dshconf(*shlex.split(command)[1:], **model.env)
            output += f"$ {command}\n{result.stderr}{result.stdout}"
        yield text, re.sub(r" \([\d.]+ s\)", "", output.replace(str(box.home), "~/.dsh"))


@pytest.mark.boot
def test_the_readme_shows_real_output(box, model):
    blocks = list(transcript(box, model, PAGES[0].read_text(encoding="utf-8")))
    assert len(blocks) == 3
    for shown, real in blocks:
        assert shown == real
    assert "read_image" in model.tools() and "bash" not in model.tools()  # the recovery kept only the restriction


@pytest.mark.boot
def test_the_chinese_readme_names_commands_that_work(box):
    with_pnpm(box)
    manifest = {"name": "my-plugin", "version": "1.0.0", "dsh": {"bundle": {"patch": "cordis.patch.yml"}}}
    box.write("cwd/my-plugin/package.json", manifest)
    box.write("cwd/my-plugin/cordis.patch.yml", "- {id: hmr, disabled: true}\n")
    commands = re.findall(r"`dshconf (.*?)`", PAGES[1].read_text(encoding="utf-8"))
    assert len(commands) > 5
    for command in commands:
        words = shlex.split(command)
        if words[0] == "tui":  # it gets as far as asking for a terminal
            assert "no-terminal" in box.dshconf(*words, status=2).stderr
            continue
        if words[0] == "launch":  # `web` would serve for ever
            words.append("--dry-run")
        result = box.dshconf(*words)
        assert result.returncode in (0, 1), command + result.stderr


def test_the_page_of_commands_is_current():
    page = runpy.run_path(str(ROOT / "scripts/build_command_page.py"))["page"]()
    assert (ROOT / "docs/commands.md").read_text(encoding="utf-8") == page, "run scripts/build_command_page.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)$", file.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_example_of_the_help_parses():
    from typer.main import get_command

    from dshconf.cli.app import build_app

    root = get_command(build_app())
    own = [example for commands in JOBS.values() for examples in commands.values() for example in examples]
    for example in (*MAIN_EXAMPLES, *own):
        command, words = root, shlex.split(example)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("dshconf", words).args == []


def test_help_groups_the_commands_by_job(box):
    text = box.dshconf("--help-all", status=0).stdout
    assert all(word in text for word in (*TITLES.values(), *COMMANDS, "Examples:"))
    assert "dshconf why web web_search" in box.dshconf("why", "--help", status=0).stdout


@pytest.mark.parametrize("flag", ["--help", "-h"])
def test_the_first_help_is_one_screen_that_starts_with_doctor(box, flag):
    text = box.dshconf(flag, status=0).stdout
    listed = re.findall(r"(?m)^│ ([a-z]+) ", text)
    assert listed[0] == "doctor" and len(listed) == 10 and set(listed) <= set(COMMANDS)
    assert "--help-all" in text and len(text.splitlines()) <= 32


def test_a_command_outside_the_first_help_is_still_suggested_and_completed(box):
    assert "'migrate'" in box.dshconf("migarte", status=2).stderr
    words = {"COMP_WORDS": "dshconf mig", "COMP_CWORD": "1"}
    assert box.dshconf(process=True, _DSHCONF_COMPLETE="complete_bash", **words).stdout.split() == ["migrate"]


def test_a_bare_dshconf_and_a_failed_launch_lead_to_doctor_first(box):
    box.patch("headless", "- id: @broken\n")
    assert box.dshconf(status=0).stdout.partition("Try:\n")[2].split()[:2] == ["dshconf", "doctor"]
    ways = re.findall(r"dshconf (doctor|launch|bisect) headless", box.dshconf("launch", "--dry-run", status=2).stderr)
    assert ways == ["doctor", "launch", "launch"]
    box.write("cwd/broken.yml", "- id: @broken\n")
    assert "doctor" not in box.dshconf("launch", "sdk", "--patch", "broken.yml", "--dry-run", status=2).stderr


def test_a_bare_dshconf_says_what_it_found(box):
    box.profile("mine", [])
    box.patch("mine", "")
    text = box.dshconf(status=0).stdout
    assert all(
        part in text for part in ("dsh 0.2.1-rc.2", str(box.home), "mine (will not start)", "dshconf check mine")
    )


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("why sd", ["sdk", "sdk-minimal"]),
        ("why web web_", ["web_fetch", "web_search"]),
        ("set sdk mi", ["mine"]),
        ("tools web --preset m", ["minimal"]),
        ("bisect sdk --tool web_f", ["web_fetch"]),
        ("tools sdk --expect web_f", ["web_fetch"]),
        ("new x --from h", ["hardened", "headless"]),
        ("new x --from e", []),
        ("explain nowhere x", []),
    ],
)
def test_the_shell_is_offered_profiles_rows_and_tools(box, line, offered):
    box.patch("sdk", [{"insert": [{"id": "mine", "name": "a"}, {"id": "mi;ne", "name": "b"}]}])
    words = {"COMP_WORDS": f"dshconf {line}", "COMP_CWORD": str(len(line.split()))}
    assert box.dshconf(process=True, _DSHCONF_COMPLETE="complete_bash", **words).stdout.split() == offered
