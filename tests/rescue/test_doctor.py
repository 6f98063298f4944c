"""`doctor`, with plain dsh as the judge of what it leaves."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from unittest import mock

import pytest
from breakages import BREAKAGES, MINIMAL, PATIENCE, PROFILE, break_profile, leftovers, rows
from plain_boot import plain_boot
from processes import has_children, linux_only, processes_with, starts_children
from sandbox import BASE, DATA
from serving import plugin, wait_for
from small_plugins import install, source
from systems import needs_signals

import dshconf
from dshconf.boot import probe

HEADLESS = [BASE, "@deepseek-ai/dsh-headless"]
FAILS_TO_IMPORT = "import { gone } from '@deepseek-ai/dsh-tools'\nexport const apply = gone\n"
FAILS_AT_BOOT = "export function apply() { JSON.parse('{').licence }\n"
FAILS_TURNS = "export function apply(ctx) { ctx.on('agent/pre-step', () => { throw new Error('no savepoint') }) }\n"
EXITS = "export function apply() { process.exit(3) }\n"


@pytest.fixture(autouse=True)
def with_a_key(box):
    box.env["DEEPSEEK_API_KEY"] = "dummy"


def with_plugins(box, profile=PROFILE, **sources):
    """A source may come with the other patches of its bundle, in a tuple."""
    for name, given in sources.items():
        install(box, name, *(given if isinstance(given, tuple) else (given,)), profile=profile)
    stock = HEADLESS if profile == "headless" else [MINIMAL]
    box.profile(profile, [*stock, *sources], dependencies=dict.fromkeys(sources, "1.0.0"))


def fix(box, *options, status=0):
    return box.json("doctor", "--fix", "--yes", *options, status=status)


def kinds(answer):
    return [remedy["kind"] for remedy in answer["remedies"]]


def patch_text(box, profile=PROFILE):
    return (box.home / "profiles" / profile / "cordis.patch.yml").read_text(encoding="utf-8")


def everything(box):
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in box.home.rglob("*")}


@pytest.mark.boot
def test_a_sound_home_takes_twelve_lines_and_nothing_is_written(box):
    with_plugins(box, notes=source("find_note"))
    box.profile("headless", HEADLESS)
    box.write("home/storages/other.json", {})
    before = everything(box)
    result = box.dshconf("doctor", status=0)
    lines = (result.stderr + result.stdout).splitlines()
    assert lines[0] == "dsh works" and len(lines) <= 12 and "headless, sdk-minimal" in lines[1]
    assert "dshconf bundle add headless companion" in result.stdout
    assert everything(box) == before and leftovers(box) == []
    assert box.json("checkpoints", PROFILE)["checkpoints"] == []


@pytest.mark.boot
def test_the_first_line_says_that_a_key_is_lacking(box):
    box.profile("headless", HEADLESS)
    assert "DEEPSEEK_API_KEY" in box.dshconf("doctor", DEEPSEEK_API_KEY=None).stdout.splitlines()[0]


@pytest.mark.boot
def test_faults_that_hide_each_other_are_mended_in_one_write(box, model):
    sound = {"notes": source("find_note"), "tasks": source("find_task")}
    with_plugins(box, "headless", old=FAILS_TO_IMPORT, rewind=FAILS_TURNS, **sound)
    box.patch("headless", "[]\n# no shell here\n- id: tool-bash\n\tdisabled: true\n")
    before = everything(box)
    told = box.dshconf("doctor", status=1).stdout
    assert told.startswith("dsh does not work\n") and len(told.splitlines()) <= 30
    assert "dshconf doctor --fix`" in told and "dsh plugin --profile headless add " in told
    assert "add --yes" in box.dshconf("doctor", "--fix", status=2).stderr and everything(box) == before

    answer = fix(box)
    assert answer["verdict"]["works"] == "yes" and all(remedy["proven"] for remedy in answer["remedies"])
    assert kinds(answer) == ["mend", "mend", "switch-off", "switch-off"]
    assert '# dshconf doctor disabled "rewind": turn-fails: ' in patch_text(box, "headless")
    assert "# no shell here" in patch_text(box, "headless")
    assert box.dshconf("diff", "headless", "--since", "last-good").returncode == 0
    mended = everything(box)
    box.dshconf("undo", "headless", status=0)
    assert everything(box) == before
    box.dshconf("undo", "headless", "2", status=0)
    assert everything(box) == mended

    boot = plain_boot(box, "headless", model)
    assert boot.answers and not boot.warnings
    assert {"find_note", "find_task", "read"} <= boot.tools and "bash" not in boot.tools


@pytest.mark.boot
@pytest.mark.parametrize("kind", BREAKAGES)
def test_it_gets_past_each_breakage_and_keeps_the_rest(box, model, kind):
    break_profile(box, BREAKAGES[kind][0])
    box.profile(PROFILE, [MINIMAL])
    # The plugin that "crash" mounts twice is left as a warning.
    answer = fix(box, *(("--timeout", "8") if kind == "hang" else PATIENCE), status=int(kind == "crash"))
    assert answer["verdict"]["works"] == "yes"
    boot = plain_boot(box, PROFILE, model)
    assert boot.answers and "my_tool" in boot.tools and "You are a parrot." in json.dumps(boot.request)
    if kind == "syntax":  # which is corrected
        assert "\n    thresholdRatio: 0.5\n" in patch_text(box)
    assert patch_text(box).count("dshconf doctor") == int(kind != "syntax")


@pytest.mark.boot
def test_it_bisects_culprits_that_leave_no_word_and_keeps_the_sound_row_of_their_bundle(box, model):
    with_plugins(box, a=source("tool_a"), b=EXITS, c=source("tool_c"))
    two_rows = [{"insert": [{"id": "good", "name": "./good.js"}, {"id": "bad", "name": "./bad.js"}]}]
    box.bundle(PROFILE, "suite", two_rows, {"good.js": source("tool_good"), "bad.js": "process.reallyExit(3)"})
    box.profile(PROFILE, [MINIMAL, "a", "b", "suite", "c"])
    assert kinds(fix(box)) == ["switch-off", "switch-off"]
    assert {"tool_a", "tool_c", "tool_good"} <= plain_boot(box, PROFILE, model).tools


@pytest.mark.boot
@pytest.mark.parametrize("seal", [{}, {"DSHCONF_SEAL": "guards"}], ids=["strongest", "guards"])
def test_plugins_that_end_dsh_without_a_word_as_they_start_need_no_bisection(box, model, monkeypatch, seal):
    box.env.update(seal)
    boots, run_sealed = [], probe.run_sealed
    monkeypatch.setattr(probe, "run_sealed", lambda trial: boots.append(trial) or run_sealed(trial))
    sound = {f"p{n}": source(f"tool_{n}") for n in range(6)}
    killed = "export function apply() { process.kill(process.pid, 'SIGKILL') }"
    with_plugins(box, a="export function apply() { process.reallyExit(3) }", **sound, b=killed)
    answer = fix(box)
    assert {remedy["finding"]["package"] for remedy in answer["remedies"]} == {"a", "b"} and len(boots) == 6
    assert {f"tool_{n}" for n in range(6)} <= plain_boot(box, PROFILE, model).tools


@pytest.mark.boot
def test_a_plugin_that_ends_dsh_only_with_the_users_config_stays_on(box, model):
    with_plugins(box, notes=source("find_note", first="if (config?.native) process.reallyExit(3)"))
    box.patch(PROFILE, "- id: notes\n  config: {native: true}\n")
    fix(box)
    assert "find_note" in plain_boot(box, PROFILE, model).tools


@pytest.mark.boot
def test_a_plugin_that_another_brings_down_as_it_starts_stays_on(box, model):
    sets_a_trap = "globalThis.trap = () => process.reallyExit(3)\nexport function apply() {}"
    with_plugins(box, notes=source("find_note", first="globalThis.trap?.()"), trapper=sets_a_trap)
    assert [remedy["finding"]["package"] for remedy in fix(box)["remedies"]] == ["trapper"]
    assert "find_note" in plain_boot(box, PROFILE, model).tools


@pytest.mark.boot
def test_an_override_comes_before_a_switch_and_only_if_it_works(box, model):
    needs_config = source("find_note", first="const folder = config.folder")
    needs_more = source("find_task", first="config.folder.trim()")
    with_plugins(box, notes=needs_config, tasks=needs_more)
    assert kinds(fix(box)) == ["override", "switch-off"]
    assert patch_text(box).count("config") == 1 + patch_text(box).partition("#")[2].count("config")
    assert "find_note" in plain_boot(box, PROFILE, model).tools


@pytest.mark.boot
def test_what_it_switched_off_comes_back_once_it_works(box, model):
    takes = {"id": "tool-todo", "disabled": True}, {"id": "web", "config": {"searchProvider": "mine"}}
    with_plugins(box, "headless", todo=(FAILS_AT_BOOT, *takes), still=FAILS_AT_BOOT, mine=source("unwanted"))
    own = box.patch("headless", "# mine\n- id: mine\n  disabled: true\n").read_text()
    assert kinds(fix(box)) == ["switch-off", "switch-off"]
    assert "todo_write" in plain_boot(box, "headless", model).tools
    assert "searchProvider: deepseek-official" in patch_text(box, "headless")
    assert box.json("doctor", status=0)["remedies"] == []

    install(box, "todo", source("better_todo"), takes[0], profile="headless")
    offered = box.json("doctor", status=0)
    assert kinds(offered) == ["bring-back"] and '"todo"' in offered["remedies"][0]["what"]
    fix(box)
    tools = plain_boot(box, "headless", model).tools
    assert "better_todo" in tools and not tools & {"todo_write", "unwanted"}
    text = patch_text(box, "headless")
    assert text.startswith(own) and text.count("dshconf doctor") == 1 and "todo" not in text


@pytest.mark.boot
def test_a_bundle_goes_if_only_that_gives_a_row_back_and_returns_to_its_place(box, model):
    replaces = [{"insert": [{"id": "tool-todo", "name": "todo"}]}]
    with_plugins(box, "headless", todo="", last=source("last_tool"))
    box.bundle("headless", "todo", replaces, {"index.js": FAILS_TO_IMPORT})
    manifest = box.home / "profiles/headless/package.json"
    original = json.loads(manifest.read_bytes())
    assert kinds(fix(box)) == ["remove-bundle"]
    assert "todo_write" in plain_boot(box, "headless", model).tools
    install(box, "todo", source("better_todo"), profile="headless")
    assert kinds(fix(box)) == ["bring-back"]
    assert json.loads(manifest.read_bytes()) == original


def test_the_patch_of_an_uninstalled_plugin_is_not_aimed_at_a_namesake(box):
    takes = {"id": "tool-todo", "disabled": True}
    with_plugins(
        box, "headless", memory=(FAILS_TO_IMPORT, takes), **{"memory-gate": source("a"), "notes-pro": source("b")}
    )
    own = box.patch("headless", "- id: notes\n  disabled: true\n").read_text()
    assert kinds(fix(box, "--no-boot", status=1)) == ["switch-off"]
    shutil.rmtree(box.home / "profiles/headless/node_modules/memory")
    box.profile("headless", [*HEADLESS, "memory-gate", "notes-pro"])
    assert kinds(fix(box, "--no-boot", status=1)) == ["mend"]
    assert patch_text(box, "headless") == own


@pytest.mark.boot
def test_the_first_line_says_that_a_plugin_was_not_judged(box):
    with_plugins(box, online="export async function apply() { await fetch('http://example.invalid/') }")
    assert "could not judge" in box.dshconf("doctor", status=0).stdout.splitlines()[0]


@pytest.mark.boot
def test_a_mended_profile_becomes_last_good_although_a_warning_is_left(box):
    box.profile("headless", HEADLESS)
    server = {"serverName": "gone", "transport": "stdio", "command": "no-such-program"}
    row = {"id": "mcp-gone", "name": "@deepseek-ai/dsh-mcp-client", "config": server}
    fix(box)
    box.patch("headless", f"[]\n- insert: [{json.dumps(row)}]\n")
    fixed = box.dshconf("doctor", "--fix", "--yes", "--format", "json", status=1)
    assert kinds(json.loads(fixed.stdout)) == ["mend"]
    box.dshconf("diff", "headless", "--since", "last-good", status=0)
    to_earlier = re.search(r"`dshconf (diff headless --since \w+)`", fixed.stderr)[1]
    assert "mcp-gone" in box.dshconf(*to_earlier.split(), status=1).stdout


@pytest.mark.boot
def test_the_marks_of_format_1_are_read(box):
    shutil.copytree(DATA / "doctor-marks-1", box.home / "profiles/headless")
    install(box, "notes", source("find_note"), {"id": "tool-todo", "disabled": True}, profile="headless")
    install(box, "tasks", source("find_task"), profile="headless")
    assert kinds(fix(box)) == ["bring-back"] * 3
    assert patch_text(box, "headless") == "- id: tool-web\n  disabled: true\n"
    manifest = json.loads((box.home / "profiles/headless/package.json").read_bytes())
    assert manifest["dsh"]["profile"]["bundles"][2:] == ["tasks", "notes"] and "dshconf" not in manifest


@pytest.mark.boot
def test_a_broken_bundle_keeps_its_restrictions(box, model):
    read_only = {"id": "sandbox-policy", "config": {"mode": "read-only", "workspaceRoot": str(box.cwd)}}
    with_plugins(box, "headless", lockdown=(FAILS_TURNS, {"id": "tool-bash", "disabled": True}, read_only))
    box.json("doctor", "--fix", "--yes")
    boot = plain_boot(box, "headless", model)
    assert boot.answers and "bash" not in boot.tools and "read-only" in json.dumps(boot.request)


@pytest.mark.boot
@pytest.mark.parametrize(
    "text",
    [
        "- id: llm-deepseek\n  config: {baseURL: 'http://127.0.0.1:7\n",
        "- id: agent-default-model\n  config: {provider: my-gateway, model: m}\n",
        "- id: tool-bash\n  disabled true\n  x: [\n",
    ],
)
def test_it_leaves_to_the_user_what_would_widen(box, text):
    box.profile("headless", HEADLESS)
    box.patch("headless", text)
    before = everything(box)
    assert "Left for you" in box.dshconf("doctor", "--fix", "--yes", status=1).stdout
    assert everything(box) == before


@pytest.mark.boot
def test_a_gated_plugin_is_left_with_the_command_that_waives_the_gate(box):
    install(box, "notes", source("find_note"), profile=PROFILE, engines={"dsh": "<0.1.0"})
    box.profile(PROFILE, [MINIMAL, "notes"], dependencies={"notes": "1.0.0"})
    answer = fix(box, status=1)
    assert answer["remedies"] == [] and answer["verdict"]["works"] == "yes"
    assert "dsh plugin" in next(f["hint"] for f in answer["findings"] if f["rule"] == "incompatible-version")


@pytest.mark.boot
def test_damaged_data_and_stray_folders_are_moved_and_come_back_with_undo(box, model):
    box.use("0.1.5rc1")
    box.write("home/cordis.patch.yml", [{"id": "session-title-llm", "disabled": True}])
    box.profile("web", [BASE, "@deepseek-ai/dsh-web-app"])
    box.write("home/storages/workspace.json", '{"unit": {"name": "workspace", "mine')
    box.write("home/sessions/--work--/one/session.jsonl.zstd", "my session")
    box.write("home/profiles/node_modules/@deepseek-ai/dsh-tools/package.json", {"name": "stray"})
    box.write("home/.credentials.yaml", "version: 1\nrefs: {}\n").chmod(0o644)
    before = everything(box)
    assert kinds(fix(box)).count("move-aside") == 3
    assert sorted(box.files().values()) == sorted(data for _, data in before.values() if data)
    box.dshconf("undo", "web", status=0)
    assert everything(box) == before
    box.dshconf("undo", "web", "2", status=0)
    assert plain_boot(box, "web", model).page  # the wheel of 0.1.5 cannot list its presets, which a turn here needs


@pytest.mark.boot
def test_one_undo_through_any_profile_reverts_them_all(box):
    for name in ("one", "two"):
        with_plugins(box, name, old=FAILS_TO_IMPORT)
    box.write("home/cordis.patch.yml", "[]\n- {id: system-prompt, inject: []}\n")
    before = everything(box)
    answer = fix(box)
    assert [(each["profile"], each["kind"]) for each in answer["remedies"]] == [
        ("one", "mend"),
        ("one", "switch-off"),
        ("two", "switch-off"),
    ]
    box.dshconf("undo", "two", status=0)
    assert everything(box) == before


@pytest.mark.boot
def test_a_remedy_in_the_home_patch_may_not_harm_another_profile(box, model):
    box.write("home/picky.mjs", source("picky", first="if (ctx.baseUrl.includes('/one/')) JSON.parse('{')"))
    box.write("home/cordis.patch.yml", "- insert: [{id: picky, name: ./picky.mjs}]\n")
    for name in ("one", PROFILE):
        box.profile(name, [MINIMAL])
    for options in ((), ("one",)):
        box.json("doctor", "--fix", "--yes", *options)
        assert "picky" in plain_boot(box, PROFILE, model).tools


@pytest.mark.boot
def test_it_names_the_profile_whose_remedies_are_unproven(box):
    for name in ("one", "two"):
        box.profile(name, [MINIMAL])
        box.patch(name, "[]\n- {id: system-prompt, inject: []}\n")
    manifest = box.root / "home/profiles/two/package.json"
    manifest.write_text(manifest.read_text().replace(",", ",,", 1))
    told = box.dshconf("doctor", status=1).stdout
    assert "UNPROVEN for two," in told and "one: dsh starts and a turn works" in told


def test_without_a_boot_it_claims_nothing(box):
    with_plugins(box, rewind=FAILS_TURNS)
    assert box.json("doctor", "--no-boot", status=0)["verdict"]["works"] == "unknown"
    box.patch(PROFILE, "[]\n- {id: system-prompt, inject: []}\n")
    assert "UNPROVEN" in box.dshconf("doctor", "--no-boot", status=1).stdout
    assert "-[]" in box.dshconf("doctor", "--no-boot", "--fix", "--dry-run", status=1).stdout
    answer = fix(box, "--no-boot", status=2)
    assert [remedy["proven"] for remedy in answer["remedies"]] == [False] and answer["record"] == 1
    assert box.json("checkpoints", PROFILE)["checkpoints"] == []


def test_lines_that_it_set_aside_keep_their_bytes(box):
    box.profile(PROFILE, [MINIMAL])
    text = "\ufeff- id: system-prompt  # 我的\r\n  config: {personaPrefix: [\r\n"
    box.patch(PROFILE, text.encode())
    assert kinds(fix(box, "--no-boot", status=2)) == ["comment-out"]
    written = (box.home / "profiles" / PROFILE / "cordis.patch.yml").read_bytes().decode()
    assert written.startswith("\ufeff# dshconf doctor set aside the next 2 line(s): yaml-syntax")
    assert written.endswith("\r\n# - id: system-prompt  # 我的\r\n#   config: {personaPrefix: [\r\n[]\r\n")


@pytest.mark.boot
def test_lines_that_were_corrected_in_their_comment_come_back(box):
    box.profile(PROFILE, [MINIMAL])
    file = box.patch(PROFILE, "- id: system-prompt\n  config: {personaPrefix: [\n")
    fix(box)
    file.write_text(file.read_text().replace(": [\n", ": Hi}\n"))
    assert kinds(fix(box, status=1)) == ["bring-back"]  # with the warning that it drops other keys
    assert file.read_text() == "- id: system-prompt\n  config: {personaPrefix: Hi}\n"


@pytest.mark.boot
def test_a_secret_in_an_error_reaches_neither_the_screen_nor_the_comment(box):
    secret = "hunter2-hunter2-hunter2"
    with_plugins(box, leaky="")
    install(box, "leaky", "export function apply(_, c) { if (c) throw Error(c.password + '\\n- x') }", profile=PROFILE)
    box.patch(PROFILE, f"- id: leaky\n  config:\n    password: {secret}\n")
    result = box.dshconf("doctor", "--fix", "--yes", status=0)
    assert secret not in result.stdout + result.stderr and patch_text(box).count(secret) == 1


def test_the_log_is_the_evidence_where_desktop_cannot_be_tried(box):
    mounts = [{"insert": [{"id": "jotter", "name": "example-notes"}]}]
    box.bundle("desktop", "example-notes", mounts, {"index.js": FAILS_AT_BOOT})
    box.profile("desktop", [BASE, "@deepseek-ai/dsh-web-app", "example-notes"])
    header = "{\n  profile: 'desktop',\n}\n"
    log = box.write("home/logs/startup-1.log", header + (DATA / "logs/crash-of-host.txt").read_text(encoding="utf-8"))
    os.utime(log, (time.time() + 5,) * 2)
    told = box.dshconf("doctor", status=1, PATH=os.devnull).stdout
    assert "going by its log" in told and "UNPROVEN" in told and 'switch off row "jotter"' in told
    os.utime(log, (1, 1))
    assert box.json("doctor", status=2, PATH=os.devnull)["verdict"]["works"] == "unknown"


@pytest.mark.boot
def test_the_api_gives_the_same_answer_and_writes_nothing(box, monkeypatch):
    with_plugins(box, rewind=FAILS_TURNS)
    before = everything(box)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    found = dshconf.load(PROFILE).doctor()
    assert isinstance(found, dshconf.Diagnosis) and found.verdict.works == "no"
    assert [remedy.kind for remedy in found.remedies] == ["switch-off"]
    assert found.profiles[0].after_remedies.turn == "yes" and everything(box) == before


@pytest.mark.parametrize("options", [["--yes"], ["--dry-run"], ["--fix", "--log", "-"]])
def test_options_that_do_not_go_together(box, options):
    assert "bad-option" in box.dshconf("doctor", *options, status=2).stderr


@linux_only
@needs_signals
@pytest.mark.boot
def test_ctrl_c_leaves_nothing_behind(box):
    box.profile(PROFILE, [MINIMAL])
    box.write(f"home/profiles/{PROFILE}/plugins/spins.mjs", plugin(starts_children(box.root) + "for (;;);"))
    box.patch(PROFILE, "[]\n" + rows("spins"))
    before, command = everything(box), box.command("doctor", "--fix", "--yes")
    with subprocess.Popen(command, env=box.env, cwd=box.cwd, stderr=subprocess.PIPE) as process:
        wait_for(lambda: has_children(box.root))
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, leftovers(box), processes_with(box.root)) == (130, [], [])
    assert everything(box) == before


@pytest.mark.boot
def test_a_plugin_stays_on_if_it_only_refuses_a_value_of_the_user(box, model):
    schema = "import z from '@deepseek-ai/schemastery'\n"
    schema += "export const Config = z.object({ size: z.number(), all: z.boolean() })\n"
    with_plugins(box, "headless", notes=schema + source("find_note"))
    box.patch("headless", "- id: notes\n  config:\n    size: big\n")
    answer = box.json("doctor", status=1)
    (finding,) = answer["findings"]
    assert answer["remedies"] == [] and finding["line"] == 3
    assert finding["hint"] == "write a number there, without quotes"
    box.patch("headless", "- id: notes\n  config:\n    all: maybe\n")
    assert "`dshconf set headless notes config.all VALUE`" in box.dshconf("check", "headless", "--live").stdout
    box.dshconf("set", "headless", "notes", "config.all", "true", status=0)
    assert "find_note" in plain_boot(box, "headless", model).tools


@pytest.mark.boot
def test_why_does_not_advise_to_switch_on_what_doctor_switched_off(box):
    with_plugins(box, notes=FAILS_AT_BOOT)
    assert kinds(fix(box)) == ["switch-off"]
    told = box.dshconf("why", PROFILE, "notes", status=1).stdout
    assert "dshconf enable" not in told and f"`dshconf doctor {PROFILE} --fix`" in told


@pytest.mark.boot
def test_a_refused_value_that_stops_an_older_dsh_is_named(box):
    schema = "import z from '@deepseek-ai/schemastery'\nexport const Config = z.object({ size: z.number().max(3) })\n"
    with_plugins(box.use("0.1.5rc1"), notes=schema + source("find_note"))
    file = box.patch(PROFILE, "- id: notes\n  config:\n    size: 9\n")
    assert "config.size VALUE" in box.dshconf("check", PROFILE, "--live", status=1).stdout
    said = box.dshconf("doctor", "--fix", "--yes", status=0).stdout
    assert f"your config, at profiles/{PROFILE}/cordis.patch.yml:3" in said and "Another release" not in said
    file.write_text(file.read_text().replace("size: 9", "size: 2"))
    assert kinds(fix(box)) == ["bring-back"]


def test_a_missing_package_is_to_be_installed_again(box):
    with_plugins(box, "headless", gone=source("a"), old=FAILS_TO_IMPORT)
    shutil.rmtree(box.home / "profiles/headless/node_modules/gone")
    lines = box.dshconf("doctor", "--no-boot", status=1).stdout.splitlines()
    [release] = [line for line in lines if "Another release" in line]
    [again] = [line for line in lines if "install it again" in line]
    assert "add old@latest`" in release and "headless install`" in again


def test_the_findings_past_one_screen_lead_to_each_profile_that_has_some(box):
    for name in ("one", "two"):
        box.profile(name, HEADLESS)
        box.patch(name, [{"id": f"{name}-zz{number}", "config": {}} for number in range(4)])
    [more] = [line for line in box.dshconf("doctor", "--no-boot").stdout.splitlines() if "more findings" in line]
    assert "`dshconf check one --live` and `dshconf check two --live`" in more


def test_the_hint_for_a_read_only_file_names_no_option_of_another_command(box):
    box.profile("headless", HEADLESS)
    file = box.patch("headless", "- id: tool-web\n   disabled: true\n")
    may = os.access
    with mock.patch("os.access", lambda path, mode: may(path, mode) and (str(path), mode) != (str(file), os.W_OK)):
        said = box.dshconf("doctor", "--no-boot", "--fix", "--yes", status=2).stderr
    assert "read-only" in said and "permissions" in said and "--layer" not in said
