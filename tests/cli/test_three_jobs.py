"""Diagnosis, review and rescue from start to end, for a user with CJK and spaces in every path.

Each command gets a process of its own, so that its arguments and its output cross the system's boundary.
"""

import json
from functools import partial

import pytest
from breakages import leftovers
from sandbox import Sandbox
from serving import plugin
from systems import SHELL_TOOL

pytestmark = pytest.mark.boot
PERSONA = "你是一只鹦鹉 🦜"
GOOD = f"# 我的设置\n- id: system-prompt\n  config:\n    personaPrefix: {PERSONA}\n"


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path / "张 三的 文档")


def said(box, *arguments, status=0, **env):
    result = box.dshconf(*arguments, status=status, process=True, **env)
    print("$ dshconf", *arguments, f"\n{result.stdout}{result.stderr}")
    return result.stdout + result.stderr


def request(box, model, *options):
    """What the model is sent for one prompt, as text, and what was said meanwhile."""
    model.requests.clear()
    model.reply = lambda _: "收到"
    output = said(box, "launch", "headless", *options, "--", "你好 世界", **model.env)
    [sent] = [json.dumps(each, ensure_ascii=False) for each in model.requests if each.get("tools")]
    assert "你好 世界" in sent and "收到" in output
    assert not [folder for folder in leftovers(box) if folder.name == "home"]
    return sent, output


def test_a_missing_tool_is_explained_restored_and_taken_away_again(box, model):
    file, run = box.patch("headless", GOOD + "- id: tool-web\n  disabled: true\n"), partial(said, box)
    original = file.read_bytes()
    assert f"{file}:6" in run("why", "headless", "web_search", status=1)
    run("check", "headless")
    run("snapshot", "headless", "-o", "~/之 前.snapshot")
    run("set", "headless", "tool-web", "disabled", "false")
    assert "web_search" in run("diff", "~/之 前.snapshot", "headless", status=1)
    run("why", "headless", "web_search", "--live")
    assert PERSONA in request(box, model)[0] and {"web_search", SHELL_TOOL} <= model.tools()
    run("undo", "headless")
    assert file.read_bytes() == original
    run("diff", "~/之 前.snapshot", "headless")
    assert PERSONA in request(box, model)[0] and "web_search" not in model.tools()


def test_a_broken_profile_is_diagnosed_and_booted(box, model):
    box.write("home/profiles/headless/插 件/退出.mjs", plugin("process.exit(3);"))
    faults = "- insert:\n    - {id: quit, name: ./插 件/退出.mjs}\n- id: tool-todo\n  disabled：true\n"
    file = box.patch("headless", GOOD + faults)
    original = file.read_bytes()
    assert f"{file}:8" in said(box, "check", "headless", status=1)
    found = said(box, "bisect", "headless", status=1)
    assert f"{file}:6" in found and f"{file}:8" in found
    assert PERSONA not in request(box, model, "--recover")[0]
    sent, output = request(box, model, "--salvage")
    assert PERSONA in sent and f"{file}:6" in output
    assert file.read_bytes() == original
    assert len([session for session in (box.home / "sessions").glob("*/*") if session.is_dir()]) == 2
