"""Presets, tools and MCP servers, edited by their names."""

import json

import pytest
from editing_rig import dumped
from hosting import host  # noqa: F401
from runtimes import OLDER

import dshconf

SECRET = "Zx81kLq0Pw7Rt5Yv3Nb9"


def tools(box, profile="web", *options):
    return {tool["name"] for tool in box.json("tools", profile, *options, status=0)["tools"]}


def edit(box, *words, status=0):
    """Run an edit that may have a subcommand."""
    result = box.dshconf(*words, "--format", "json", status=status)
    return json.loads(result.stdout) if status == 0 else result.stderr


@pytest.mark.boot
def test_my_own_preset_with_one_tool_less(box):
    stock = tools(box)
    edit(box, "preset", "copy", "web", "standard", "mine")
    edit(box, "disable", "web", "--tool", "web_fetch", "--preset", "mine")
    edit(box, "preset", "default", "web", "mine")
    assert tools(box, "web", "--live") == stock - {"web_fetch"}
    assert tools(box, "web", "--preset", "standard") == stock

    assert "preset default web standard" in edit(box, "preset", "remove", "web", "mine", status=2)
    edit(box, "preset", "default", "web", "standard")
    edit(box, "preset", "remove", "web", "mine")
    assert (box.home / "profiles/web/cordis.patch.yml").read_text().endswith("\n[]\n")


@pytest.mark.slow
def test_the_default_also_replaces_the_choice_of_the_ui(box):
    box.patch("web", "- {id: agent-preset-registry, config: {default: standard, selectedDefault: ptc}}")
    edit(box, "preset", "default", "web", "minimal")
    assert set(dumped(box, "web")["agent-preset-registry"]["config"].values()) == {"minimal"}
    assert edit(box, "preset", "remove", "web", "ptc")["notices"] == []
    assert dumped(box, "web")["preset-ptc"]["disabled"] is True


@pytest.mark.slow
def test_each_stock_tool_goes_and_comes_back(box):
    stock, patch = tools(box, "headless"), box.patch("headless", "[]\n")
    for name in sorted(stock):
        answer = edit(box, "disable", "headless", "--tool", name)
        others = stock - tools(box, "headless") - {name}
        said = " ".join(notice["message"] for notice in answer["notices"])
        assert name in answer["tools"][0]["lost"] and all(other in said for other in others)
        assert not others or name not in ("web_fetch", "web_search", "read", "subagent_fork")
        edit(box, "enable", "headless", "--tool", name)
        assert patch.read_text() == "[]\n", name


@pytest.mark.boot
def test_the_model_is_sent_what_the_switches_say(box, model):
    stock = tools(box, "headless")
    box.patch("headless", "- {id: attachment-local, disabled: true}\n- {id: tool-fs, config: {read: false}}\n")
    for action, name in (("enable", "read"), ("enable", "read_image"), ("disable", "web_search"), ("disable", "glob")):
        edit(box, action, "headless", "--tool", name)
    box.dsh("--profile", "headless", "hi", **model.env)
    assert model.tools() == stock - {"web_search", "glob", "grep"}


@pytest.mark.slow
def test_a_tool_of_another_preset_is_added_to_this_one_alone(box):
    edit(box, "enable", "web", "--tool", "todo_write", "--preset", "minimal")
    rows = dumped(box, "web")
    assert rows["minimal:tool-todo"] == rows["standard:tool-todo"]
    assert rows["tool-todo"]["disabled"] is True


@pytest.mark.sample(5)
@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("disable web --tool web_serch", "web_search"),
        ("disable web --tool tool-web", "no tool"),
        ("disable web tool-web --tool bash", "either the ids of rows, or --tool"),
        ("disable web --tool run_code --preset ptc", "did not have"),
        ("disable web --tool working_directory --preset minimal", "every preset"),
        ("enable web --tool ralph", "bundle add"),
        ("preset copy web standrad mine", "standard"),
        ("preset copy web standard minimal", "already"),
        ("preset copy web standard a/b", "cannot be the name"),
        ("preset default headless standard", "no preset"),
        ("mcp add web a", "command or an address"),
        ("mcp add web a --url localhost:1", "http://"),
        ("mcp add web 服务 --url http://127.0.0.1:9", "Latin"),
        ("mcp remove web a", "has none"),
        ("mcp import web absent.json", "does not exist"),
    ],
)
def test_a_slip_writes_nothing(box, words, said):
    assert said in edit(box, *words.split(), status=2)
    assert box.files() == {}


def test_a_preset_that_is_a_folder_is_not_copied(box):
    assert "is a folder" in edit(box.use(OLDER[0]), "preset", "copy", "web", "standard", "mine", status=2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "patch",
    [
        "- id: hmr\n  disabled: true\n\n    # a remark\n",
        "[{id: hmr, disabled: true}]\n",
        '[{"id": "hmr", "disabled": true}]',
        "--- []\n",
    ],
)
@pytest.mark.parametrize("preset", ["standard", "minimal"])
def test_restated_text_is_readable(box, patch, preset):
    file = box.patch("web", patch)
    stock = dumped(box, "web")
    edit(box, "disable", "web", "--tool", "bash", "--preset", preset)
    assert max(line.count("name") for line in file.read_text().splitlines() if "dsh-" in line) == 1
    assert dumped(box, "web")[f"{preset}:persona"] == stock[f"{preset}:persona"]
    assert "bash" not in tools(box, "web", "--preset", preset)


@pytest.mark.slow
@pytest.mark.usefixtures("host")
def test_an_overlay_takes_the_same_edits(box):
    overlay = dshconf.load("web").overlay().copy_preset("standard", "mine").default_preset("mine")
    overlay.disable_tool("web_fetch", "todo_write").enable_tool("todo_write")
    overlay.add_mcp("docs", {"url": "http://127.0.0.1:9", "headers": {"Authorization": SECRET}})
    with pytest.raises(dshconf.Error, match="autoApprove"):
        overlay.add_mcp("other", {"command": "x", "autoApprove": []})
    rows = dumped(box, "web", "--patch", box.write("overlay.yml", overlay.to_yaml()))
    assert (rows["mine:tool-web"]["config"]["fetch"], rows["standard:tool-web"]["config"]["fetch"]) == (False, True)
    assert rows["mine:tool-todo"].get("disabled") in (None, False)
    assert rows["mcp-docs"]["config"]["headers"] == {"Authorization": SECRET}
