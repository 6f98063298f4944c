"""`migrate`: homes that dsh 0.1.x left, judged by what the real 0.2.1 makes of them."""

import json
import re
import shlex
import shutil
import sys
import time

import pytest
from editing_rig import at_a_terminal, dumped
from old_presets import DSH, FOLDER, OLD, shipped_preset, without_rows, write_preset
from plain_boot import plain_boot
from runtimes import CURRENT, OLDER, wheel
from sandbox import DATA
from small_plugins import source

OF_THE_HOST = {"working_directory"}  # 0.2.1 gives it to every preset, from a row outside them
SCHEDULES = {f"schedule_{verb}" for verb in ("create", "delete", "list", "update")}


def settings(url="http://127.0.0.1:9"):
    provider = {"api": "openai-completions", "baseURL": url, "apiKeyEnv": "OWN_KEY", "models": [{"id": "m"}]}
    return {
        "agent-presets": {"default": "mine"},
        "llm-pi-ai": {"providers": {"own": provider}},
        "agent-default-model": {"provider": "own", "model": "m"},
    }


def old_home(box):
    """An edited copy of the standard preset as the default, a provider of the user's, and a restated config."""
    rows = shipped_preset().replace("fetch: true", "fetch: false").replace("You are a coding agent", "You are Bob")
    box.write(f"{FOLDER}/agent.cordis.yml", f"{rows}\n- {{id: hello, name: ./lib/hello.mjs}}\n".encode())
    box.write(f"{FOLDER}/preset.yml", "name: 我的 preset\norder: 9\n")
    box.write(f"{FOLDER}/lib/hello.mjs", source("hello"))
    box.write("home/settings.yaml", settings())
    box.profile("web", [f"{DSH}base", f"{DSH}web-app"])
    config = {"personaSuffix": "Your working directory is {{cwd}}.", "personaPrefix": "Be brief."}
    box.patch("web", f"# my prompt\n- id: system-prompt\n  config: {json.dumps(config)}\n")
    box.env["OWN_KEY"] = "dummy"


def migrated(box, *options, profile="web", status=0):
    return box.json("migrate", profile, *options, status=status)


def steps(answer, rule):
    return [step["what"] for step in answer["fixes"] if step["rule"] == rule]


def sent(box, *options):
    return {tool["name"] for tool in box.json("tools", "web", "--live", *options, status=0)["tools"]}


@pytest.mark.boot
@pytest.mark.parametrize("booted_first", [False, True])
def test_the_new_dsh_sends_the_tools_that_the_user_had(box, booted_first):
    old_home(box)
    # The old wheel cannot list the presets that are packed inside it.
    own = box.write("own.yml", "- {id: agent-presets, config: {default: mine, includeShippedRoot: false}}")
    had = sent(box, "--runtime", wheel(OLD), "--patch", own)
    assert {"hello", "ralph", "web_search"} <= had and "web_fetch" not in had
    if booted_first:
        box.dsh("--profile", "sdk")  # it takes the settings for itself
        assert (box.home / "settings.yaml.imported").exists()
    hints = [finding["hint"] for finding in box.json("check", "web", status=1)["findings"]]
    assert sum("dshconf migrate web" in hint for hint in hints) == 2

    answer = migrated(box)
    assert sent(box) == (had | OF_THE_HOST) - {"ralph"} == {"hello", *answer["after"]["tools"]}
    box.dshconf("check", "web", "--live", status=0)
    rows = dumped(box, "web")
    assert rows["system-prompt"]["config"] == {"personaPrefix": "Be brief."}
    assert rows["mine:persona"]["config"]["prefix"].startswith("You are Bob")
    assert rows["agent-default-model"]["config"]["provider"] == "own"


@pytest.mark.slow
@pytest.mark.parametrize("exact", [False, True])
def test_one_write_that_one_undo_reverts(box, exact):
    old_home(box)
    options, files = ("--from", wheel(OLD)) if exact else (), box.files()
    preview = migrated(box, "--dry-run", *options)
    assert box.files() == files
    answer = migrated(box, *options)
    assert (answer["files"], answer["after"]["tools"]) == (preview["files"], preview["after"]["tools"])
    assert (answer["before"]["preset"], answer["after"]["preset"]) == ("mine" if exact else "standard", "mine")
    assert any("loses the tools ralph" in what for what in steps(answer, "tools-changed"))
    assert all(box.files()[file] == data for file, data in files.items() if file.name != "cordis.patch.yml")
    assert (box.home / "profiles/web/cordis.patch.yml").read_text(encoding="utf-8").startswith("# my prompt\n")

    after = box.files()
    assert migrated(box, *options)["changed"] is False
    assert box.json("migrate", "web", XDG_STATE_HOME=str(box.root / "another machine"))["changed"] is False
    assert box.files() == after
    box.dshconf("undo", "web", status=0)
    assert box.files() == files
    assert not (box.home / "profiles/web/presets").exists()


@pytest.mark.slow
@pytest.mark.parametrize("version", OLDER)
@pytest.mark.parametrize("name", ["standard", "minimal", "ptc"])
def test_an_unchanged_copy_becomes_the_new_default(box, version, name):
    box.write(f"{FOLDER}/agent.cordis.yml", shipped_preset(name, version).encode())
    migrated(box, "--yes")
    rows = dumped(box, "web")
    assert rows["preset-mine"]["config"]["plugins"] == rows[f"preset-{name}"]["config"]["plugins"]


@pytest.mark.slow
def test_a_preset_of_ones_own_gains_no_rows_and_follows_renames(box):
    rows = [
        {"id": "persona", "name": f"{DSH}persona", "config": {"text": "Review only."}},
        {"id": "tool-fs", "name": f"{DSH}tool-fs"},
        {"id": "skills", "name": f"{DSH}skill-filesystem", "config": {"customSkillDirs": [{"__jsExpr": "baseUrl"}]}},
    ]
    box.write(f"{FOLDER}/agent.cordis.yml", b"\xef\xbb\xbf" + json.dumps(rows, indent=1).replace("\n", "\r\n").encode())
    migrated(box)
    plugins = dumped(box, "web")["preset-mine"]["config"]["plugins"]
    assert [row["id"] for row in plugins] == ["persona", "tool-fs", "skills"]
    assert plugins[0]["config"] == {"prefix": "Review only."}
    assert "presets/mine/" in plugins[2]["config"]["customSkillDirs"][0]["__jsExpr"]


@pytest.mark.slow
def test_patches_are_retargeted_or_dropped_with_their_reasons(box):
    box.patch(
        "web",
        f"""\
        - id: llm-deepseek
          name: '{DSH}llm-deepseek'
          config: {{baseURL: 'http://127.0.0.1:9'}}  # proxy
        - {{id: agent-presets, config: {{default: minimal, includeUserRoot: true}}}}
        - {{id: tool-ralph, disabled: true}}
        - insert: [{{id: hooks, name: '{DSH}hooks-claude-code'}}]
        """,
    )
    assert "plugin --profile" not in box.dshconf("check", "web", status=1).stdout
    answer = migrated(box)
    assert (len(steps(answer, "retargeted")), len(steps(answer, "dropped"))) == (2, 3)
    assert box.dsh("--profile", "web", "--dump-config").stderr == ""
    rows = dumped(box, "web")
    assert rows["llm-deepseek"]["config"]["baseURL"] == "http://127.0.0.1:9"
    assert rows["agent-preset-registry"]["config"] == {"default": "minimal"}
    assert "# proxy" in (box.home / "profiles/web/cordis.patch.yml").read_text()


@pytest.mark.slow
def test_a_conflict_keeps_the_users_value(box):
    box.patch("sdk", "- {id: session-title-llm, config: {maxOutputTokens: 7}}")
    box.patch(
        "sdk", [{"id": "session-title-llm", "config": dumped(box.use(OLD), "sdk")["session-title-llm"]["config"]}]
    )
    (left,) = migrated(box.use(CURRENT), "--from", wheel(OLD), profile="sdk", status=1)["left"]
    assert left["rule"] == "merge-conflict"
    assert dumped(box, "sdk")["session-title-llm"]["config"]["maxOutputTokens"] == 7


def test_a_value_that_some_old_version_had_is_still_the_users(box):
    box.patch("sdk", "- {id: tool-web, config: {fetch: false, searchTimeoutMs: 60000}}")
    assert migrated(box, profile="sdk")["changed"] is False


@pytest.mark.slow
def test_a_recorded_copy_falls_behind_and_catches_up(box):
    def team(**config):
        rows = [{"id": "preset-team", "name": f"{DSH}agent-preset", "config": {"id": "team", **config}}]
        box.bundle("web", "team", [{"insert": rows}])

    def stale():
        return [f["line"] for f in box.json("check", "web")["findings"] if f["rule"] == "stale-copy"]

    web = {"id": "web", "name": f"{DSH}tool-web", "config": {"searchTimeoutMs": 1}}
    team(plugins=[web])
    box.profile("web", [f"{DSH}base", f"{DSH}web-app", "team"])
    box.dshconf("disable", "web", "--tool", "web_fetch", "--preset", "team", status=0)
    box.dshconf("preset", "copy", "web", "team", "mine", status=0)
    assert stale() == []
    (bases,) = box.root.rglob("bases.json")
    frozen = (DATA / "bases-1.json").read_text(encoding="utf-8")
    bases.write_text(frozen.replace('"PATCH"', json.dumps(str(box.home / "profiles/web/cordis.patch.yml"))))

    team(plugins=[{"id": "files", "name": f"{DSH}tool-fs"}, web | {"config": {"searchTimeoutMs": 2}}])
    assert len(stale()) == 2
    migrated(box)
    rows = dumped(box, "web")
    for preset in ("team", "mine"):
        assert rows[f"{preset}:web"]["config"] == {"searchTimeoutMs": 2, "fetch": False}
        assert rows[f"{preset}:files"]["disabled"] is True
    assert stale() == []
    box.dshconf("undo", "web", status=0)
    assert len(stale()) == 2


@pytest.mark.slow
@pytest.mark.parametrize("file", ["settings.yaml", "settings.yaml.imported"])
def test_a_setting_that_widens_access_needs_a_yes(box, file):
    box.write(f"home/{file}", {"permission": {"defaultPreset": "danger-full-access"}})
    answer = migrated(box, status=2)
    assert (answer["changed"], [part["rule"] for part in answer["undecided"]]) == (False, ["needs-consent"])
    assert "widens" in [notice["rule"] for notice in migrated(box, "--yes", status=None)["notices"]]
    assert dumped(box, "web")["permission"]["config"]["defaultPreset"] == "danger-full-access"


@pytest.mark.slow
def test_a_setting_goes_where_it_holds_and_a_later_choice_stays(box):
    saved = {"agent-default-model": {"model": "deepseek-v4-pro"}, "agent-presets": {"default": "minimal"}}
    box.write("home/cordis.patch.yml", "- {id: agent-default-model, config: {provider: deepseek-official}}")
    box.write("home/settings.yaml.imported", saved)
    box.dshconf("preset", "default", "web", "ptc", status=0)
    assert migrated(box)["after"]["preset"] == "ptc"
    assert dumped(box, "headless")["agent-default-model"]["config"]["model"] == "deepseek-v4-pro"


@pytest.mark.slow
def test_what_cannot_be_moved_is_named_and_the_rest_is_done(box):
    old_home(box)
    broken = box.write("home/.agent-presets/broken/agent.cordis.yml", "- id: a\n name: b\n")
    (left,) = migrated(box, status=1)["left"]
    assert (left["file"], left["line"]) == (str(broken), 2)
    assert "preset-mine" in dumped(box, "web")


def test_a_broken_patch_is_refused_and_nothing_is_written(box):
    old_home(box)
    box.patch("web", "- id: a\n name: b\n")
    files = box.files()
    box.dshconf("migrate", "web", status=2)
    assert box.files() == files


@pytest.mark.slow
def test_deleted_rows_do_not_make_a_copy_look_older(box):
    text = shipped_preset(version=OLDER[1]).replace("fetch: true", "fetch: false")
    write_preset(box, without_rows(text, "command-goal", "tool-goal"))
    migrated(box)
    assert dumped(box, "web")["mine:tool-web"]["config"]["fetch"] is False


@pytest.mark.slow
def test_a_copy_with_the_skills_of_cordis_does_not_get_its_tools(box):
    row = f"  name: '{DSH}skill-filesystem'\n"
    skills = "  config: {customSkillDirs: [!!js baseUrl]}\n"
    write_preset(box, shipped_preset().replace(row, row + skills).replace("You are a coding agent", "You take notes"))
    migrated(box)
    rows = dumped(box, "web")
    assert {key[5:] for key in rows if key.startswith("mine:")} == {k[9:] for k in rows if k.startswith("standard:")}


def of_two_versions():
    """A restricted copy of 0.1.2's preset, with nothing left that 0.1.0's lacks."""
    text = shipped_preset(version=OLDER[1]).replace("fetch: true", "fetch: false")
    return re.sub(r" *modelSelectionSettings: true\n", "", without_rows(text, "command-goal", "tool-goal"))


@pytest.mark.slow
def test_a_version_that_matters_is_not_guessed_and_the_rest_is_done(box):
    write_preset(box, of_two_versions())
    box.patch("web", "- {id: system-prompt, config: {persona: Be brief.}}")
    (question,) = migrated(box, status=2)["undecided"]
    assert "--from 0.1.2-rc.1 or --from 0.1.0-rc.8" in question["hint"]
    rows = dumped(box, "web")
    assert "preset-mine" not in rows and rows["system-prompt"]["config"] == {"personaPrefix": "Be brief."}
    migrated(box, "--from", "0.1.2")
    assert dumped(box, "web")["mine:tool-web"]["config"]["fetch"] is False


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "status"), [("1\nn\n", 0), ("\n", 2)])
def test_a_terminal_is_asked_for_the_version(box, typed, status):
    write_preset(box, of_two_versions())
    assert "1. 0.1.2-rc.1" in at_a_terminal(box, typed, "migrate", "web", status=status).stderr
    assert ("mine:tool-web" in dumped(box, "web")) == (status == 0)


@pytest.mark.slow
@pytest.mark.parametrize("parent", ["standard", "cordis"])
def test_a_parent_that_matters_is_not_guessed(box, parent):
    text = without_rows(shipped_preset("cordis"), "skill-filesystem", "tool-skill")
    write_preset(box, text.replace("You are a coding agent", "You take notes"))
    (question,) = migrated(box, status=2)["undecided"]
    assert f"--parent mine={parent}" in question["hint"]
    for wrong in ("mine", "mine=other", "yours=standard"):
        assert "bad-option" in box.dshconf("migrate", "web", "--parent", wrong, status=2).stderr
    assert migrated(box, "--parent", f"mine={parent}", "--yes", status=None)["undecided"] == []
    rows = dumped(box, "web")
    assert rows["mine:tool-plugin-manager"] == rows[f"{parent}:tool-plugin-manager"]


@pytest.mark.slow
def test_a_preset_of_ones_own_keeps_its_values_unasked(box):
    box.write(f"{FOLDER}/agent.cordis.yml", [{"id": "tool-web", "name": f"{DSH}tool-web", "config": {"fetch": False}}])
    migrated(box)
    assert dumped(box, "web")["mine:tool-web"]["config"] == {"fetch": False}


def test_a_key_that_only_one_old_version_lacked_is_not_added(box):
    box.patch("sdk", "- {id: web, config: {searchProvider: deepseek-official}}")
    assert migrated(box, profile="sdk")["changed"] is False


@pytest.mark.slow
def test_what_was_removed_after_a_migration_stays_away(box):
    old_home(box)
    (box.home / "settings.yaml").write_text("agent-presets: {default: minimal}")
    migrated(box)
    box.patch("web", "[]")
    answer = migrated(box, status=None)
    assert answer["changed"] is False
    assert [notice["rule"] for notice in answer["notices"]] == ["removed-since"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("with_other_work", [False, True])
def test_a_copy_takes_no_change_if_its_original_drops_a_guard(box, with_other_work):
    def team(*plugins):
        row = {"id": "preset-team", "name": f"{DSH}agent-preset", "config": {"id": "team", "plugins": plugins}}
        box.bundle("web", "team", [{"insert": [row]}])

    web = {"id": "web", "name": f"{DSH}tool-web", "config": {"searchTimeoutMs": 1}}
    guard = "export const apply = (ctx) => ctx.on('tools/pre-execute', () => ({ kind: 'deny', reason: 'no' }))"
    team(web, {"id": "guard", "name": box.write("guard.mjs", guard).as_posix()})
    box.profile("web", [f"{DSH}base", f"{DSH}web-app", "team"])
    box.dshconf("preset", "copy", "web", "team", "mine", status=0)
    before = dumped(box, "web")["preset-mine"]
    team(web | {"config": {"searchTimeoutMs": 2}})
    if with_other_work:
        box.write("home/cordis.patch.yml", "- {id: system-prompt, config: {persona: Be brief.}}\n")

    answer = migrated(box, status=None)

    assert dumped(box, "web")["preset-mine"] == before
    assert not any("preset-mine" in what for what in steps(answer, "rebased"))
    (kept,) = [notice for notice in answer["notices"] if notice["rule"] == "restrictions-kept"]
    assert "takes none of dsh's changes" in kept["message"] and answer["changed"] is with_other_work
    assert kept["hint"] == "if you want them, repeat this command with --yes"
    migrated(box, "--yes")
    rows = dumped(box, "web")
    assert "mine:guard" not in rows and rows["mine:web"]["config"] == {"searchTimeoutMs": 2}


@pytest.mark.slow
@pytest.mark.parametrize("importer", ["web", "sdk"])
def test_what_was_removed_after_dshs_import_stays_away(box, importer):
    saved = settings()
    del saved["agent-presets"]
    saved["agent-default-model"] = {"provider": "deepseek-official", "model": "deepseek-v4-pro"}
    box.write("home/settings.yaml.imported", saved)
    box.profile(importer, [f"{DSH}base", f"{DSH}{importer}-app"])
    box.patch(importer, [{"id": "agent-default-model", "config": saved["agent-default-model"]}])
    migrated(box)
    rows = dumped(box, "web")
    assert rows["agent-default-model"]["config"]["model"] == "deepseek-v4-pro"
    assert "own" not in json.dumps(rows["llm-pi-ai"])


@pytest.mark.slow
@pytest.mark.parametrize("file", ["profiles/sdk/cordis.patch.yml", "cordis.patch.yml"])
def test_a_new_default_that_widens_needs_a_yes_and_the_rest_is_done(box, file):
    fetch = "- {id: tool-web, config: {fetch: false, searchTimeoutMs: 60000}}\n"
    box.write(f"home/{file}", fetch + "- {id: system-prompt, config: {persona: Be brief.}}\n")
    (part,) = migrated(box, "--from", "0.1.0", profile="sdk", status=2)["undecided"]
    assert "web_fetch" in part["related"][0]["message"]
    rows = dumped(box, "sdk")
    assert rows["tool-web"]["config"]["fetch"] is False
    assert rows["system-prompt"]["config"]["personaPrefix"] == "Be brief."
    at_a_terminal(box, "y\n", "migrate", "sdk", "--from", "0.1.0")
    assert dumped(box, "sdk")["tool-web"]["config"]["fetch"] is True


def test_a_preset_of_ones_own_does_not_gain_what_a_shipped_one_gains(box):
    box.write(f"{FOLDER}/agent.cordis.yml", [{"id": "tool-web", "name": f"{DSH}tool-web", "config": {"fetch": False}}])
    answer = migrated(box, "--from", "0.1.0")
    assert dumped(box, "web")["mine:tool-web"]["config"]["fetch"] is False
    assert not any("fetch" in what for what in steps(answer, "rebased"))
    take_the_advice(box, answer)
    assert dumped(box, "web")["mine:tool-web"]["config"]["fetch"] is True


def take_the_advice(box, answer):
    (kept,) = [notice for notice in answer["notices"] if notice["rule"] == "restrictions-kept"]
    box.dshconf(*shlex.split(kept["hint"].split("`")[1])[1:], status=0)
    return kept["message"]


@pytest.mark.boot
def test_the_model_gets_no_new_tool_until_the_printed_command_is_run(box, model):
    write_preset(box, shipped_preset("cordis").replace("{{cwd}}", "the user's"))
    box.write("home/settings.yaml", {"agent-presets": {"default": "mine"}})
    box.profile("web", [f"{DSH}base", f"{DSH}web-app"])
    # The old wheel cannot list the presets that are packed inside it.
    box.patch("web", "- {id: agent-presets, config: {default: mine, includeShippedRoot: false}}")
    before = plain_boot(box.use(OLD), "web", model)
    box.use(CURRENT).patch("web", "[]")

    answer = migrated(box, status=None)

    after = plain_boot(box, "web", model)
    assert before.answers and after.answers and "cordis_inspect_list" in after.tools
    assert answer["undecided"] == [] and after.tools - before.tools == OF_THE_HOST
    assert migrated(box, status=None)["changed"] is False
    assert "tool-schedule, tool-plugin-manager and tool-plugin-market" in take_the_advice(box, answer)
    assert plain_boot(box, "web", model).tools - after.tools == SCHEDULES | {"plugin_manager"}


@pytest.mark.slow
@pytest.mark.parametrize("version", OLDER)
@pytest.mark.parametrize("name", ["standard", "minimal", "ptc"])
def test_no_copy_gains_a_tool_unasked(box, version, name):
    write_preset(box, shipped_preset(name, version))
    answer = migrated(box)
    assert "preset-mine" in dumped(box, "web")
    assert not any("gains the tools" in what for what in steps(answer, "tools-changed"))


def test_a_preset_that_would_lose_its_hooks_needs_a_yes(box):
    box.write(f"{FOLDER}/agent.cordis.yml", [{"id": "hooks", "name": f"{DSH}hooks-claude-code"}])
    assert "can refuse tool calls" in migrated(box, status=2)["undecided"][0]["related"][0]["message"]


def test_a_preset_that_would_lose_a_restriction_needs_a_yes(box):
    row = {
        "id": "sub",
        "name": f"{DSH}tool-subagent",
        "config": {"provider": "spawn", "toolFilter": {"deny": ["bash"]}},
    }
    box.write(f"{FOLDER}/agent.cordis.yml", [row])
    assert "toolFilter" in migrated(box, status=2)["undecided"][0]["related"][0]["message"]
    assert migrated(box, "--yes", status=1)["changed"] is True


@pytest.mark.boot
def test_what_was_removed_after_a_real_import_stays_away(box, model):
    box.dsh("--profile", "sdk", "--dump-config")  # a profile whose patch is empty
    box.write("home/settings.yaml", {"agent-default-model": {"model": "deepseek-v4-pro"}})
    box.dsh("--profile", "headless", "hi", **model.env)
    assert dumped(box, "headless")["agent-default-model"]["config"]["model"] == "deepseek-v4-pro"
    box.patch("headless", "[]")
    assert migrated(box, profile="headless")["changed"] is False


def test_an_old_patch_is_not_revived_over_a_newer_one(box):
    box.write("home/cordis.patch.yml", "- {id: agent-presets, config: {default: cordis}}")
    box.patch("web", "- {id: agent-preset-registry, config: {default: minimal}}")
    answer = migrated(box, status=1)
    assert answer["after"]["preset"] == "minimal" and answer["left"][0]["rule"] == "merge-conflict"


@pytest.mark.slow
@pytest.mark.parametrize("copy", [shutil.copy2, shutil.copyfile, None])
def test_only_the_original_home_shows_that_an_import_was_cut_short(box, copy):
    box.profile("headless", [f"{DSH}base", f"{DSH}headless"])
    patch = box.patch("headless", "[]")
    saved = box.write("home/settings.yaml", {"agent-default-model": {"model": "deepseek-v4-pro"}})
    time.sleep(0.3)
    saved = saved.rename(saved.with_name("settings.yaml.imported"))
    for file in (patch, saved) if copy else ():
        time.sleep(0.3)
        copy(file.rename(box.root / "original"), file)
        (box.root / "original").unlink()
    assert migrated(box, profile="headless")["changed"] is (copy is None and sys.platform != "win32")
