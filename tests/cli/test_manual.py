"""The README's commands are run, the generated pages are current, and the command line helps a newcomer."""

import os
import re
import runpy
import shlex

import pytest
from folders import with_pnpm
from sandbox import ROOT

from dshconf.cli.commands import COMMANDS, JOBS, MAIN_EXAMPLES, TITLES

READMES = {"en": ROOT / "README.md", "zh": ROOT / "README.zh.md"}
PAGES = [*READMES.values(), *sorted((ROOT / "docs").glob("*.md"))]
TWINS = [page for page in PAGES if page.name.endswith(".zh.md")]
BLOCK = re.compile(r"(?s)```(\w+)\n(.*?)```")
LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")
SEAL_NOTE = re.compile(r"(?m)^(note: the trial was|提示\W+试启动).*$")


def transcript(box, model, readme):
    """Each console block as it comes out now. A YAML block before it is the profile's patch."""
    for language, text in BLOCK.findall(readme):
        if language == "yaml":
            box.patch("headless", text)
        if language != "console":
            continue
        output = ""
        for command in re.findall(r"(?m)^\$ (.*)$", text):
            words = shlex.split(command)[1:]
            result = box.dshconf(*words, process=True, **model.env)
            output += f"$ {command}\n{result.stderr}"
            if words[0] == "launch":  # the README leaves out the answer, which is the mock's
                assert result.stdout == "ok\n"
            else:
                output += result.stdout
        yield text, re.sub(r" \([\d.]+ s\)", "", output.replace(str(box.home), "~/.dsh"))


@pytest.mark.boot
@pytest.mark.parametrize("language", READMES)
def test_the_readme_shows_real_output(box, model, language):
    """`DSHCONF_REWRITE=1` puts today's output into the README."""
    box.env["DSHCONF_LANG"] = language
    readme = READMES[language].read_text(encoding="utf-8")
    blocks = list(transcript(box, model, readme))
    assert len(blocks) == 4
    for shown, real in blocks:
        if os.environ.get("DSHCONF_REWRITE"):
            readme = readme.replace(shown, real)
            READMES[language].write_text(readme, encoding="utf-8")
        else:  # which seal a trial gets depends on the machine
            assert SEAL_NOTE.sub("SEAL", shown) == SEAL_NOTE.sub("SEAL", real)
    assert "read_image" in model.tools() and "bash" not in model.tools()  # the recovery kept only the restriction


def outline(page):
    """For each section, its level and what a translation must keep: commands, code, links, items and rows."""
    text = page.read_text(encoding="utf-8")
    blocks = []
    for language, content in BLOCK.findall(text):
        lines = [line.partition(" # ")[0].rstrip() for line in content.splitlines()]
        blocks.append([line for line in lines if language != "console" or line.startswith("$ ")])
    sections = []
    for section in re.split(r"(?m)^(?=#+ )", BLOCK.sub("", text))[1:]:
        sections.append(
            {
                "level": section.split()[0],
                "code": set(re.findall(r"`([^`]+)`", section)),
                "links": {(target.replace(".zh.md", ".md"), anchor) for target, anchor in LINK.findall(section)},
                "items": re.findall(r"(?m)^(- |\d+\. |\|)", section),
            }
        )
    return blocks, sections


@pytest.mark.parametrize("twin", TWINS, ids=lambda page: page.name)
def test_a_chinese_page_keeps_up_with_the_english(twin):
    assert outline(twin) == outline(twin.with_name(twin.name.replace(".zh.md", ".md")))


def test_the_manual_has_at_most_twenty_pages_and_the_readme_names_each():
    assert len(PAGES) - len(TWINS) <= 20
    linked = {ROOT / target for target, _ in LINK.findall(READMES["en"].read_text(encoding="utf-8"))}
    assert set(PAGES) - set(TWINS) - linked == {READMES["en"]}


@pytest.mark.boot
def test_the_readme_names_commands_that_work(box):
    """The Chinese one has the same commands, as its twin."""
    box.profile("web", ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app"])
    with_pnpm(box)
    manifest = {"name": "my-plugin", "version": "1.0.0", "dsh": {"bundle": {"patch": "cordis.patch.yml"}}}
    box.write("cwd/my-plugin/package.json", manifest)
    box.write("cwd/my-plugin/cordis.patch.yml", "- {id: hmr, disabled: true}\n")
    commands = re.findall(r"`dshconf (.*?)`", READMES["en"].read_text(encoding="utf-8"))
    assert len(commands) > 5
    for command in commands:
        words = [str(box.runtime) if word == "latest" else word for word in shlex.split(command)]  # no registry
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
    for target, anchor in LINK.findall(page.read_text(encoding="utf-8")):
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
