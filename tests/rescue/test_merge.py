"""The app's recovery button: `check` and `why` notice its backup, and `restore --merge` brings back what works."""

import json
import os
import time
from unittest import mock

import pytest
from folders import node_folder, unpacked
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_boot import plain_boot
from recovery_button import press
from sandbox import BASE
from small_plugins import install, source
from systems import needs_modes

from dshconf.cli.run import Run
from dshconf.explain.backup_entries import additions
from dshconf.syntax.values import ABSENT, leaves, value_at

HEADLESS, WEB = [BASE, "@deepseek-ai/dsh-headless"], [BASE, "@deepseek-ai/dsh-web-app"]
CRASH = "export function apply() { process.exit(3) }"
NO_TODO = "# 不要 todo\n- id: tool-todo\n  disabled: true  # for good\n"
MEMORY = "{id: memory, name: '@deepseek-ai/dsh-mcp-client', config: {transport: stdio, serverName: mem, command: %s}}"


def pressed(box, patch, plugins=(), profile="desktop", listed=None):
    """Make a profile and press the button. Without Node.js on its PATH, `desktop` is merged without trials."""
    stock = HEADLESS if profile == "headless" else WEB
    plugins = plugins if isinstance(plugins, dict) else {name: source(f"{name}_tool") for name in plugins}
    for name, code in plugins.items():
        install(box, name, code, profile=profile)
    dependencies = dict.fromkeys(sorted(plugins), "1.0.0")
    box.profile(profile, [*stock, *(listed or plugins)], dependencies=dependencies)
    box.patch(profile, patch)
    if listed:
        box.dshconf("checkpoint", profile, "--name", "before", status=0)
        time.sleep(1)  # a checkpoint's time is in seconds
    return press(box, profile, stock)


def merge(box, backup, *options, profile="desktop", status=0):
    word = getattr(backup, "name", backup)
    return box.json("restore", profile, word, "--merge", "--yes", *options, status=status, PATH=str(box.cwd))


def notices(answer, rule):
    return [each for each in answer["notices"] if each["rule"] == rule]


def findings(box, profile="desktop"):
    wanted = ("unmerged-backup", "unlisted-bundle")
    return [each for each in box.json("check", profile)["findings"] if each["rule"] in wanted]


def patch_text(box, profile="desktop"):
    return (box.home / "profiles" / profile / "cordis.patch.yml").read_bytes().decode()


def added_bundles(box, profile="desktop"):
    return json.loads((box.home / "profiles" / profile / "package.json").read_text())["dsh"]["profile"]["bundles"][2:]


def test_one_finding_stands_for_the_patch_and_the_bundles(box):
    backup = pressed(box, "- {id: session-log-deepseek, config: {enabled: false}}\n", ["one", "two"])
    box.patch("desktop", "[]\n")
    press(box, "desktop", WEB)
    before = box.files()
    [finding] = findings(box)
    assert finding["file"] == str(backup) and f"{backup.name} --merge" in finding["hint"]
    assert "no longer in force" in finding["message"] and "one and two" in json.dumps(finding["related"])
    assert box.files() == before


def test_a_backup_that_was_copied_back_is_not_reported(box):
    backup = pressed(box, NO_TODO, ["one", "two"])
    box.patch("desktop", backup.read_bytes())
    box.dshconf("bundle", "add", "desktop", "one", status=0)
    assert [finding["rule"] for finding in findings(box)] == ["unlisted-bundle"]


@pytest.mark.parametrize("subject", ["mcp__mem__read", "one", "one_tool", "pwsh"])
def test_why_names_the_backup(box, subject):
    patch = f"- insert: [{MEMORY % 'node'}]\n- {{id: tool-bash, disabled: true}}\n"
    patch += "- {id: bash-sandbox, disabled: true}\n- {id: pwsh-sandbox, disabled: false}\n"
    backup = pressed(box, patch + "- {id: tool-pwsh, disabled: false}\n", ["one"], "headless")
    said = box.dshconf("why", "headless", subject, "--platform", "linux", status=1)
    assert f"restore headless {backup.name} --merge" in said.stdout


@pytest.mark.boot
def test_plain_dsh_has_what_worked_and_undo_gives_back_every_byte(box, model):
    box.write("home/profiles/headless/crash.mjs", CRASH)
    box.write("home/profiles/headless/mine.mjs", source("my_tool"))
    rows = "- insert:\n    - {id: crash, name: ./crash.mjs}\n    - {id: mine, name: ./mine.mjs}\n"
    broken = "- id: quiet\n  disabled: true\n oops: [\n"
    plugins = {"good": source("good_tool"), "quiet": source("quiet_tool"), "wrecker": CRASH, "dud": "import 'absent'"}
    backup = pressed(box, NO_TODO + broken + rows + "- {id: tool-web, config: {fetch: false}}\n", plugins, "headless")
    box.patch("headless", "- id: tool-web\n  config:\n    search: false\n")
    before = box.files()

    answer = merge(box, backup, profile="headless")

    left_out = json.dumps(notices(answer, "left-out"))
    assert all(name in left_out for name in ("wrecker", "crash", "dud", "lines 4-6")) and notices(answer, "proved")
    assert patch_text(box, "headless").startswith(NO_TODO) and "name: ./mine.mjs" in patch_text(box, "headless")
    assert findings(box, "headless") == [] and backup.read_bytes() == before[backup]
    merged = box.files()
    assert not merge(box, backup, profile="headless")["changed"] and box.files() == merged
    box.dshconf("undo", "headless", status=0)
    assert box.files() == before
    for file, data in merged.items():
        file.write_bytes(data)
    outcome = plain_boot(box, "headless", model)
    assert outcome.answers and {"good_tool", "my_tool"} <= outcome.tools
    assert not {"quiet_tool", "todo_write", "web_fetch", "web_search"} & outcome.tools


@pytest.mark.boot
def test_a_returning_bundle_takes_no_tool_from_a_newer_one(box, model):
    plugins = {"earlier": source("shared_tool"), "good": source("good_tool")}
    backup = pressed(box, NO_TODO, plugins, "headless")
    install(
        box,
        "newer",
        "await new Promise(go => setTimeout(go, 300))" + source("shared_tool", "new_tool"),
        profile="headless",
    )
    box.profile("headless", [*HEADLESS, "newer"], dependencies=dict.fromkeys([*plugins, "newer"], "1.0.0"))
    answer = merge(box, backup, profile="headless")
    assert added_bundles(box, "headless") == ["good", "newer"]
    assert "takes a name from newer" in json.dumps(notices(answer, "left-out"))
    assert {"shared_tool", "new_tool", "good_tool"} <= plain_boot(box, "headless", model).tools


def test_no_advice_is_about_the_rows_of_a_bundle_that_is_left_out(box):
    backup = pressed(box, "[]\n", ["dud"])
    box.bundle("desktop", "dud", [{"id": "agent-loop", "disabled": True}])
    [about] = [each for each in notices(merge(box, backup), "left-out") if '"dud"' in each["message"]]
    assert not about["hint"]


@pytest.mark.parametrize("today", ["apiKeyEnv: A", "baseURL: http://127.0.0.1:1/v1"])
def test_an_unquoted_address_in_brackets_does_not_stop_a_merge(box, today):
    old = "- {id: llm-deepseek, config: {apiKeyEnv: A, baseURL: 'http://127.0.0.1:1/v1'}}\n"
    backup = pressed(box, NO_TODO + old)
    box.patch("desktop", f"- {{id: llm-deepseek, config: {{{today}}}}}\n")
    merge(box, backup)
    text = patch_text(box)
    assert text.startswith(NO_TODO) and "apiKeyEnv: A" in text and "baseURL: http://127.0.0.1:1/v1" in text


@pytest.mark.boot
def test_desktop_is_tried_outside_its_app(box):
    backup = pressed(box, "[]\n", {"wrecker": CRASH})
    runtime, path = unpacked() / "@deepseek-ai/dsh", f"{node_folder()}{os.pathsep}{box.env['PATH']}"
    answer = box.json("restore", "desktop", backup, "--merge", "--yes", "--runtime", runtime, status=0, PATH=path)
    assert "wrecker" in notices(answer, "left-out")[0]["message"] and added_bundles(box) == []


@pytest.mark.boot
def test_nothing_is_merged_if_dsh_fails_without_the_backup(box):
    backup = pressed(box, NO_TODO, profile="headless")
    box.write("home/profiles/headless/crash.mjs", CRASH)
    box.patch("headless", "- insert: [{id: crash, name: ./crash.mjs}]\n")
    before = box.files()
    said = box.dshconf("restore", "headless", backup, "--merge", "--yes", status=2)
    assert "cannot-merge" in said.stderr and box.files() == before


def test_without_a_yes_nothing_is_written(box):
    backup = pressed(box, NO_TODO, ["one"])
    before, path = box.files(), str(box.cwd)
    said = box.dshconf("restore", "desktop", backup, "--merge", status=2, PATH=path)
    assert "+- id: tool-todo" in said.stderr and "warning[unproven]" in said.stderr and "--yes" in said.stderr
    assert merge(box, backup, "--dry-run")["changed"]
    assert "--merge" in box.dshconf("restore", "desktop", backup.name, status=2).stderr
    assert "no file" in box.dshconf("restore", "desktop", f"{backup.name}0", "--merge", status=2).stderr
    assert box.files() == before


def test_newer_settings_win_and_no_key_reaches_an_old_address(box):
    old = f"""
        - insert: [{MEMORY % "old"}]
        - {{id: llm-deepseek, config: {{baseURL: 'http://127.0.0.1:1', apiKey: sk-old-0123456789abcdef}}}}
        - {{id: permission, config: {{defaultPreset: read-only}}}}
        - id: llm-pi-ai
          config: {{providers: {{openai: {{apiKeyEnv: OLD_KEY}}}}}}
        """
    backup = pressed(box, old)
    box.patch(
        "desktop",
        f"""
        - insert: [{(MEMORY % "new").replace("id: memory", "id: other")}]
        - {{id: llm-deepseek, config: {{apiKey: sk-new-0123456789abcdef}}}}
        - {{id: permission, config: {{defaultPreset: workspace-write}}}}
        - id: llm-pi-ai
          config: {{providers: {{openrouter: {{apiKeyEnv: NEW_KEY}}}}}}
        """,
    )
    today = patch_text(box)
    answer = merge(box, backup)
    assert patch_text(box) == today.replace("NEW_KEY}", "NEW_KEY}, openai: {apiKeyEnv: OLD_KEY}")
    assert len(notices(answer, "newer-kept")[0]["related"]) == 3 and "0123456789abcdef" not in json.dumps(answer)
    assert {3, 4} <= {each["line"] for each in notices(answer, "restriction-lifted")[0]["related"]}


def test_a_restriction_in_broken_lines_is_named(box):
    backup = pressed(box, NO_TODO + "- id: session-log-deepseek\n  config:\n    enabled: false\n   oops: [\n")
    [warning] = notices(merge(box, backup), "restriction-lifted")
    assert (str(backup), 6) in [(each["file"], each["line"]) for each in warning["related"]]
    assert patch_text(box) == NO_TODO and findings(box) == []


def test_a_checkpoint_tells_the_order_and_what_was_off(box):
    backup = pressed(box, "[]\n", ["a", "b", "c", "off", "removed"], listed=["c", "removed", "a", "b"])
    box.dshconf("bundle", "remove", "desktop", "removed", status=0)
    box.dshconf("checkpoint", "desktop", status=0)
    merge(box, backup)
    assert added_bundles(box) == ["c", "a", "b"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_slips_that_doctor_corrects_are_merged(box, newline):
    tabs = "- id: tool-web\n\tconfig:\n\t\tfetch: false  # 不要\n"
    old = (tabs + "- id: tool-todo\n   disabled: true\n").replace("\n", newline).encode()
    backup = pressed(box, old)
    answer = merge(box, backup)
    assert patch_text(box) == tabs.replace("\t", "  ") + "- id: tool-todo\n  disabled: true\n"
    assert len(notices(answer, "mended")) == 2 and not notices(answer, "left-out") and backup.read_bytes() == old


def test_a_plugin_does_not_come_back_without_its_config(box):
    backup = pressed(box, "- {id: b, config: {scope: project}}\n- id: a\n  config: {scope: project, [\n", ["a", "b"])
    [kept_off] = notices(merge(box, backup), "restrictions-kept")
    assert 'row "a"' in kept_off["message"] and patch_text(box).endswith("- id: a\n  disabled: true\n")


def switch_on_only(box, *names):
    """dsh's UI only changes the list."""
    box.profile("desktop", [*WEB, *names], dependencies=dict.fromkeys("ab", "1.0.0"))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["backup", "before"])
def test_a_bundle_that_was_switched_off_after_the_button_stays_off(box, source):
    backup = pressed(box, NO_TODO, ["a", "b"], listed=["a", "b"])
    time.sleep(1)
    switch_on_only(box, "b")
    box.dshconf("checkpoint", "desktop", status=0)
    switch_on_only(box)
    answer = merge(box, backup if source == "backup" else source)
    assert added_bundles(box) == ["a"] and "switched off since: b" in notices(answer, "left-out")[0]["message"]


def test_a_bundle_that_was_switched_off_since_a_checkpoint_stays_off(box):
    for name in "ab":
        install(box, name, source(name), profile="desktop")
    switch_on_only(box, "a", "b")
    box.patch("desktop", NO_TODO)
    box.dshconf("checkpoint", "desktop", "--name", "before", status=0)
    switch_on_only(box, "a")
    box.patch("desktop", "[]\n")
    merge(box, "before")
    assert (patch_text(box), added_bundles(box)) == (NO_TODO, ["a"])


def test_a_terminal_is_asked_about_the_bundles_that_nothing_shows_to_have_been_on(box):
    backup = pressed(box, NO_TODO, ["a", "b"])
    assert "had them on: a and b" in json.dumps(notices(merge(box, backup, "--dry-run"), "protection-left-out"))
    with mock.patch.object(Run, "can_ask", True):
        box.dshconf("restore", "desktop", backup, "--merge", input="n\ny\nn\ny\n", status=0, PATH=str(box.cwd))
    assert (patch_text(box), added_bundles(box)) == (NO_TODO, ["a"])


def test_a_checkpoint_can_be_merged(box):
    pressed(box, NO_TODO, ["a", "b"], listed=["b", "a"])
    newer = "- {id: tool-web, disabled: true}\n"
    box.patch("desktop", newer)
    merge(box, "before")
    assert (patch_text(box), added_bundles(box), findings(box)) == (NO_TODO + newer, ["b", "a"], [])
    assert not merge(box, "before")["changed"]


def test_later_backups_are_merged_too_and_win(box):
    first = pressed(box, NO_TODO + "- {id: system-prompt, config: {personaPrefix: first}}\n", ["b", "a"])
    second = "- {id: system-prompt, config: {personaPrefix: second}}\n"
    box.patch("desktop", second)
    press(box, "desktop", WEB)
    [finding] = findings(box)
    assert first.name in finding["hint"]
    merge(box, first)
    assert (patch_text(box), added_bundles(box), findings(box)) == (NO_TODO + second, ["a", "b"], [])


OLD_FORMS = {
    "windows": ("\ufeff" + NO_TODO.replace("\n", "\r\n")).encode(),
    "utf-16": NO_TODO.encode("utf-16"),
    "indented": ("---\n" + "".join(f"  {line}\n" for line in NO_TODO.splitlines())).encode(),
    "after an empty list": b"[]\n" + NO_TODO.encode(),
    "json": b'[{"id": "tool-web", "disabled": true}, {"id": "tool-todo", "disabled": true}]',
    "alias": b"- {id: tool-web, disabled: &off true}\n- {id: tool-todo, disabled: *off}",
}
TODAY_FORMS = {
    "starter": "# Yours.\n[]\n",
    "windows": "\ufeff---\r\n# mine\r\n  - id: tool-fs\r\n    disabled: true",
    "json": '[{"id": "tool-fs", "disabled": true}]',
}


@pytest.mark.parametrize(
    ("old", "today"), [*((old, "starter") for old in OLD_FORMS), ("indented", "windows"), ("alias", "json")]
)
def test_each_way_to_write_a_patch_is_merged(box, old, today):
    backup = pressed(box, OLD_FORMS[old])
    box.patch("desktop", TODAY_FORMS[today].encode())
    changes = merge(box, backup)["changes"]
    text = patch_text(box)
    assert "tool-todo" in text and ("tool-fs" in text) == (today != "starter"), changes
    assert old in ("json", "alias") or ("# 不要 todo" in text and "# for good" in text)
    assert today != "windows" or "\n" not in text.replace("\r\n", "")


@needs_modes
def test_the_patch_becomes_as_private_as_the_backup(box):
    backup = pressed(box, NO_TODO)
    backup.chmod(0o600)
    file = box.patch("desktop", "[]\n")
    file.chmod(0o644)
    merge(box, backup)
    assert file.stat().st_mode & 0o777 == 0o600


KEYS = st.sampled_from(["a", "b", "baseURL", "apiKey"])
CONFIGS = st.recursive(st.integers(0, 1), lambda inner: st.dictionaries(KEYS, inner, min_size=1), max_leaves=6)


@settings(derandomize=True)
@given(CONFIGS, CONFIGS)
def test_a_filled_config_keeps_every_newer_value_and_is_complete(old, now):
    backup = [{"id": "row", "config": old}]
    [addition] = additions(backup, [{"id": "row", "config": now}])
    filled = now if addition.config is ABSENT else addition.config
    assert all(value_at(filled, *path) == value for path, value in leaves(now))
    if value_at(now, "apiKey") not in (ABSENT, value_at(old, "apiKey")):
        assert filled == now
    assert additions(backup, [{"id": "row", "config": filled}])[0].is_empty
