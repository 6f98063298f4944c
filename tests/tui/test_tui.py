"""The terminal interface, driven by textual's pilot on real profiles."""

import asyncio
import os
import re
import select
import sys
import time
from unittest import mock

import pytest
from editing_rig import demo, dumped
from systems import needs_sh, needs_terminal

from dshconf.base import language
from dshconf.base.options import Options
from dshconf.base.remedies import Command, Option
from dshconf.fs.machine import Machine
from dshconf.operations.session import Session
from dshconf.report.terminal import width
from dshconf.syntax.reader import read_yaml
from dshconf.tui.app import Dshconf
from dshconf.tui.view import View

SECRET = "hunter2-hunter2"


def drive(box, profile, script, size=(80, 24), platform=sys.platform, **env):
    """Run `script(pilot, main)` on the interface, and return what the application returns."""
    machine = Machine(box.env | env, box.cwd, box.root / "user", platform)
    app = Dshconf(View.open(Session(Options(), given_machine=machine), profile))

    async def run():
        async with app.run_test(size=size) as pilot:
            await pilot.pause()
            await script(pilot, app.main)

    asyncio.run(run())
    return app.return_value


async def press(pilot, *keys):
    """The screen's text after the keys. A word in a list is typed letter by letter."""
    for key in keys:
        if isinstance(key, list):
            with mock.patch("textual.app.wait_for_idle", mock.AsyncMock()):  # it sleeps 40 ms after each letter
                await pilot.press(*key[0])
        else:
            await pilot.press(key)
        await pilot.pause()
    await pilot.pause()
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())


async def until(pilot, text, seconds=120):
    deadline = time.monotonic() + seconds
    while text not in (screen := await press(pilot)):
        assert time.monotonic() < deadline, screen
        await asyncio.sleep(0.1)
    return screen


@pytest.mark.slow
def test_search_finds_ids_packages_keys_and_values(box):
    box.patch(
        "web",
        "- id: system-prompt\n  config: {personaPrefix: 你好 [bold]needle}\n".replace(
            "你好 [bold]needle", '"你好 [bold]needle\\e[2J"'
        ),
    )

    async def script(pilot, main):
        assert "299 rows" in await press(pilot)
        screen = await press(pilot, "/", ["needle"])
        assert "1 of 299 rows" in screen
        assert "你好 [bold]needle\\u001b[2J" in screen
        assert os.path.normpath("profiles/web/cordis.patch.yml:2") in screen
        for query, count in (("dsh-tool-web", 4), ("fetchProvider", 1), ("tool-fs-search", 4)):
            assert f"{count} of 299 rows" in await press(pilot, "escape", "/", [query])
        screen = await press(pilot, "escape", "m")
        assert "1 of 299 rows, only yours" in screen
        assert main.row_tree.row.id == "system-prompt"

    drive(box, "web", script)


@pytest.mark.slow
def test_a_what_if_updates_rows_tools_and_findings_and_writes_nothing(box):
    box.patch("headless", "- id: attachment-local\n  disabled: true\n")
    before = box.files()

    async def script(pilot, main):
        assert "24 tools sent" in await press(pilot, "2")
        assert "lost-provider" in await press(pilot, "3")
        screen = await press(pilot, "m", "l", "down", "down", "space")
        assert "WHAT-IF" in screen
        assert "on     ~attachment-local" in screen
        screen = await press(pilot, "2")
        assert "25 tools sent" in screen
        assert "+  sent     read_image" in screen
        assert "- gone warning[lost-provider]" in await press(pilot, "3")
        assert "- disabled: true" in await press(pilot, "4")
        assert "WHAT-IF" not in await press(pilot, "l", "space")

    drive(box, "headless", script)
    assert box.files() == before


def test_enter_says_why_and_jumps_to_the_row(box):
    box.patch("headless", "- id: attachment-local\n  disabled: true\n")

    async def script(pilot, main):
        await press(pilot, "2")
        main.tools.highlighted = main.tools.items.index("read_image")
        assert "read_image is missing" in await press(pilot, "enter")
        await press(pilot, "escape", "3", "enter")
        assert (main.tabs.active, main.row_tree.row.id) == ("rows", "attachment-local")

    drive(box, "headless", script)


@pytest.mark.slow
def test_an_edit_needs_a_yes_and_can_be_undone(box):
    file = box.patch("sdk", "# mine\n[]\n")
    box.dsh("--profile", "sdk", "--dump-config")
    original = file.read_bytes()

    async def script(pilot, main):
        preview = await press(pilot, "/", ["id: tool-todo"], "enter", "d")
        assert "+- id: tool-todo" in preview
        assert "tools lost: todo_write" in preview
        await press(pilot, "enter", "n")
        assert file.read_bytes() == original

        assert "off    tool-todo" in await press(pilot, "d", "y")
        await press(pilot, "s", ["allowParallelInProgress=false"], "enter", "y")
        dump = box.dsh("--profile", "sdk", "--dump-config").stdout
        assert (
            "allowParallelInProgress: false\n  disabled: true" in dump
            or "disabled: true\n  config:\n    allowP" in dump
        )

        assert "must be true or false" in await press(pilot, "s", ["allowParallelInProgress=x"], "enter")
        await press(pilot, "escape", "u", "y", "u", "y")
        assert file.read_bytes() == original

    drive(box, "sdk", script, size=(100, 40))


@pytest.mark.slow
def test_a_broken_patch_shows_its_line_and_the_rest_and_can_be_fixed(box):
    box.patch("sdk", "[]\n- id: tool-todo\n  disabled: true\n")

    async def script(pilot, main):
        screen = await press(pilot, "m")
        assert os.path.normpath("profiles/sdk/cordis.patch.yml") + ":1: `[]` on line 1 already ends the list" in screen
        assert "profile BROKEN" in screen
        assert "off    tool-todo" in screen
        assert "BROKEN" not in await press(pilot, "f", "y")

    drive(box, "sdk", script)
    assert box.dsh("--profile", "sdk", "--dump-config").returncode == 0


@pytest.mark.slow
def test_a_fix_that_widens_is_named_and_left_out(box):
    upload = "- {id: session-log-deepseek, disabled: off}\n"
    file = box.patch("sdk", upload + "- {id: tool-todo, disabled: yes}\n")

    async def script(pilot, main):
        assert "needs-consent" in await press(pilot, "f")
        await press(pilot, "y")

    drive(box, "sdk", script)
    assert file.read_text() == upload + "- {id: tool-todo, disabled: true}\n"


@pytest.mark.slow
def test_the_remedy_of_a_finding_mends_that_finding_alone(box):
    other = "- {id: tool-web, disabled: yes}\n"
    file = box.patch("sdk", "- {id: tool-todo, disabled: yes}\n" + other)

    async def script(pilot, main):
        assert "dry run, nothing written" in await press(pilot, "3", "r")
        await press(pilot, "n")
        assert "disabled: true" not in file.read_text()
        await press(pilot, "r", "y")

    drive(box, "sdk", script)
    assert file.read_text() == "- {id: tool-todo, disabled: true}\n" + other


@pytest.mark.slow
def test_the_remedy_of_a_missing_tool_or_row_names_what_it_widens(box):
    file = box.patch("sdk", "- {id: tool-web, disabled: true}\n- {id: tool-todo, disabled: true}\n")

    async def script(pilot, main):
        await press(pilot, "2")
        main.tools.highlighted = main.tools.items.index("web_fetch")
        assert "`enable tool-web` widens" in await press(pilot, "r")
        await press(pilot, "y", "1")
        assert "tool-web" not in file.read_text()
        main.row_tree.go_to("tool-todo")
        await press(pilot, "r", "y")

    drive(box, "sdk", script, size=(120, 50))
    assert "disabled" not in file.read_text()


@pytest.mark.slow
def test_the_remedy_of_a_row_may_be_the_fix_of_a_patch_that_missed_it(box):
    file = box.patch("sdk", "- {id: session-title-lm, disabled: false}\n")

    async def script(pilot, main):
        main.row_tree.go_to("session-title-llm")
        await press(pilot, "r", "y")

    drive(box, "sdk", script)
    assert file.read_text() == "- {id: session-title-llm, disabled: false}\n"


@pytest.mark.slow
def test_the_remedy_of_a_row_is_not_that_of_another_on_its_line(box):
    box.patch("sdk", "[{id: tool-todo, disabled: yes}, {insert: [{id: mine, name: ./gone.mjs}]}]\n")

    async def script(pilot, main):
        main.row_tree.go_to("mine")
        assert "No command mends this" in await press(pilot, "r")

    drive(box, "sdk", script)


@pytest.mark.slow
def test_a_remedy_that_only_the_user_can_run_is_shown(box):
    box.patch("sdk", "- insert: [{id: mine, name: not-installed}]\n")
    before = box.files()

    async def script(pilot, main):
        screen = await press(pilot, "3", "r")
        assert "Only you can run this" in screen
        assert "plugin --profile sdk add not-installed" in screen
        await press(pilot, "y")

    drive(box, "sdk", script, size=(200, 24))
    assert box.files() == before


@pytest.mark.slow
def test_secrets_stay_masked_until_revealed(box):
    box.patch("sdk", f"- id: llm-deepseek\n  config:\n    apiKey: {SECRET}\n")

    async def script(pilot, main):
        for keys in (["m"], ["3"], ["4"], ["1", "d"], ["n"]):
            assert SECRET not in await press(pilot, *keys)
        assert "0 of" in await press(pilot, "/", [SECRET[:7]], "enter")
        screen = await press(pilot, "R")
        assert SECRET in screen
        assert "SECRETS SHOWN" in screen

    drive(box, "sdk", script)


@pytest.mark.slow
def test_the_editor_opens_the_line_and_the_change_is_loaded(box):
    file = box.patch("sdk", "# first\n- id: tool-todo\n  disabled: true\n")
    editor = box.write(
        "editor.py",
        "import sys\nopen(sys.argv[2], 'a').write(f'- id: tool-goal # {sys.argv[1]}\\n  disabled: true\\n')",
    )

    async def script(pilot, main):
        assert "off    tool-goal" in await press(pilot, "m", "o")
        assert "# +3" in file.read_text()
        box.write("home/cordis.patch.yml", "- {id: tool-web, disabled: true}\n")
        await until(pilot, "off    tool-web")

    drive(box, "sdk", script, EDITOR=f'"{sys.executable}" "{editor}"')


@pytest.mark.slow
@needs_sh
def test_on_windows_the_editor_may_be_a_batch_file(box):
    file = demo(box, "# first\n- id: plain\n  disabled: true\n")
    box.write("bin/code.cmd", f'#!/bin/sh\necho "$@" > "{box.root}/opened"\n').chmod(0o755)

    async def script(pilot, _):
        await press(pilot, "m", "o")

    drive(box, "p", script, platform="win32", EDITOR="code --wait", PATH=str(box.root / "bin"))
    assert (box.root / "opened").read_text() == f"--wait --goto {file}:3\n"


def group(name, child):
    return f"{{id: {name}, name: 'cordis:group', group: true, config: [{{id: {child}, name: two}}]}}"


@pytest.mark.slow
@pytest.mark.parametrize("chosen", ["one", "two"])
@pytest.mark.parametrize(
    "rows",
    [
        ["{id: a, name: one}", group("h", "a")],
        ["{id: a, name: one}", "{id: a, name: two}"],
        [group("g", "b"), "{id: g/b, name: one}"],
        ["{id: a, name: zero}", "{id: a, name: one}", "{id: 'a#2', name: two}"],
    ],
    ids=["in-a-group", "repeated", "like-an-address", "like-a-repeat"],
)
def test_an_edit_goes_to_the_selected_row_whatever_its_namesakes(box, rows, chosen):
    box.profile("p", [])
    box.patch("p", "- insert:\n" + "".join(f"  - {row}\n" for row in rows))

    async def script(pilot, main):
        for _ in range(len(rows) + 1):
            if main.row_tree.row.name == chosen:
                break
            await press(pilot, *(["enter"] if main.row_tree.row.children else []), "down")
        await press(pilot, "d", "y")
        assert main.row_tree.row.name == chosen
        await press(pilot, "s", ["x=1"], "enter", "y")

    drive(box, "p", script)
    entries = read_yaml(box.dsh("--profile", "p", "--dump-config").stdout, None).value
    flat = [row for entry in entries for row in (entry["config"] if entry.get("group") else [entry])]
    edited = [(row["name"], row.get("disabled"), row.get("config")) for row in flat if len(row) > 2]
    assert edited == [(chosen, True, {"x": 1})]


@pytest.mark.slow
def test_an_edit_in_a_what_if_goes_to_the_row_on_show(box):
    demo(box, "- insert:\n  - {id: plain, name: mine}\n")

    async def script(pilot, main):
        assert "WHAT-IF" in await press(pilot, "l", "space", "m")
        assert main.row_tree.row.name == "mine"
        await press(pilot, "d", "y")

    drive(box, "p", script)
    assert dumped(box)["plain"] == {"id": "plain", "name": "mine", "disabled": True}


@pytest.mark.slow
def test_plugins_and_skills_have_tabs_and_the_search_finds_tools(box):
    box.write("home/profiles/sdk/broken.mjs", "import 'no-such-package'\n")
    box.patch("sdk", "- insert:\n    - {id: mine, name: ./broken.mjs}\n")
    box.write("home/skills/good/SKILL.md", "---\nname: good\ndescription: '[b]Works'\n---\nText\n")
    box.write("home/skills/bare/SKILL.md", "No front matter\n")

    async def script(pilot, main):
        assert re.search(r"broken\.mjs +- +failed", await press(pilot, "5"))
        assert "no-such-package" in await press(pilot, "down", "enter")
        skills = await press(pilot, "escape", "6")
        assert re.search(r"dropped +bare", skills)
        assert re.search(r"found +good", skills)
        assert "bare" in await press(pilot, "enter")
        found = await press(pilot, "escape", "/", ["read_image"], "enter")
        assert main.row_tree.row.id == "tool-fs"
        assert re.search(r"tools: .*read_image", found)

    drive(box, "sdk", script, size=(140, 40))


@pytest.mark.slow
def test_switching_profile_and_platform_and_leaving(box):
    async def script(pilot, main):
        assert "sdk-minimal  dsh" in await press(pilot, "p", "down", "enter")
        assert "on if  persistent-pwsh" in await press(pilot, "P", "end", "enter", "/", ["persistent-pwsh"], "enter")
        assert "Reveal or mask secrets" in await press(pilot, "?")
        await press(pilot, "escape")
        await pilot.press("L", "end", "enter")

    assert drive(box, "sdk", script) == Command("launch", options=(Option("recover"),), profile="sdk-minimal")


@pytest.mark.slow
def test_a_key_leaves_into_doctor(box):
    async def script(pilot, main):
        await pilot.press("D")

    assert drive(box, "sdk", script) == Command("doctor", options=(Option("fix"),), profile="sdk")


@pytest.mark.boot
def test_the_probe_runs_in_the_background(box):
    box.write("home/profiles/sdk-minimal/bad.js", "export function apply() { throw new Error('no licence') }")
    box.patch("sdk-minimal", "- insert: [{id: bad, name: ./bad.js}]")

    async def script(pilot, main):
        assert "on ?   bad" in await press(pilot, "m")
        assert "booting" in await press(pilot, "b")
        screen = await until(pilot, "observed in a boot")
        assert "BROKEN bad" in screen
        assert "no licence" in screen
        await press(pilot, "b")  # and quit while it runs

    async def later(pilot, main):
        screen = await press(pilot, "m")
        assert "on ?   bad" in screen and "BROKEN" not in screen
        assert 'row "bad" did not work then' in await press(pilot, "5")

    drive(box, "sdk-minimal", script)
    assert list((box.root / "user").glob("**/scratch/*")) == []
    drive(box, "sdk-minimal", later)


def test_without_a_terminal_it_points_to_explain(box):
    assert "dshconf explain web" in box.dshconf("tui", status=2).stderr


@pytest.mark.slow
@needs_terminal
@pytest.mark.parametrize(("keys", "expected"), [([b"q"], b""), ([b"L", b"\r"], b"already ends the list")])
def test_in_a_real_terminal(box, keys, expected):
    box.patch("sdk-minimal", "[]\n- id: jobs\n")
    child, terminal = os.forkpty()
    if child == 0:
        os.chdir(box.cwd)
        os.execve(
            sys.executable,
            box.command("tui", "sdk-minimal"),
            box.env | {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"},
        )

    def read_until(text):
        seen = b""
        while text is None or text not in seen:
            assert select.select([terminal], [], [], 60)[0], seen
            try:
                seen += os.read(terminal, 65536)
            except OSError:
                break
        return seen

    for key, sign in zip(keys, (b"quit", b"--salvage"), strict=False):
        read_until(sign)
        os.write(terminal, key)
    after_leaving = read_until(None).rpartition(b"\x1b[?1049l")[2]
    assert expected in after_leaving
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == (2 if expected else 0)


@pytest.mark.slow
def test_it_compares_with_a_checkpoint(box):
    box.dshconf("checkpoint", "sdk", "--name", "monday", status=0)
    box.dshconf("disable", "sdk", "--tool", "web_fetch", status=0)

    async def script(pilot, main):
        assert "monday" in await press(pilot, "c")
        assert "lost: web_fetch" in await press(pilot, "enter")

    drive(box, "sdk", script)


def test_the_names_of_rows_line_up_after_chinese_states(box, monkeypatch):
    monkeypatch.setattr(language, "catalog", None)
    language.speak_chinese()

    async def script(pilot, main):
        states = re.findall(r"(?m)^│( +\S*[启禁]用 +)\w", await press(pilot))
        assert any("条件" in state for state in states) and len(set(states)) > 1
        assert len(set(map(width, states))) == 1

    drive(box, "headless", script)


def test_a_crash_prints_no_secret(box, monkeypatch, capfd):
    def crash(view, row):
        token = view.selection.runtime.machine.environ["MY_TOKEN"]
        raise RuntimeError(f"a bug at {len(token)}")

    monkeypatch.setattr("dshconf.tui.rows.state_span", crash)
    with pytest.raises(RuntimeError):
        drive(box, "sdk-minimal", lambda pilot, _: press(pilot), MY_TOKEN=SECRET)
    said = "".join(capfd.readouterr())
    assert "a bug at" in said and SECRET not in said
