"""`plugins --on` and the verdict of `upgrade`, held against plain dsh."""

import json
import shlex
import signal
import socket
import subprocess

import browser_plugins
import pytest
from markdown_it import MarkdownIt
from processes import linux_only, processes_with
from runtimes import CURRENT, OLDER, wheel
from sandbox import BASE
from serving import tool_plugin, wait_for
from small_plugins import PROFILE, install, listed, source

OLD, NEW = "0.1.5-rc.1", "0.2.1-rc.2"
GATED = {"engines": {"dsh": "<0.2.0-0"}}
IS_NEW = "ctx.get('profile' + 'Context')"
NO_IMPORT = "import { gone } from '@deepseek-ai/dsh-tools'\nexport function apply() { gone() }"
THROWS = source(first="if (Date.now()) throw new Error('no luck')")
HEADLESS = (BASE, "@deepseek-ai/dsh-headless")


def on(*versions):
    return [word for version in versions for word in ("--on", wheel(version))]


def table(box, *options, **more):
    """Return the cells of each column by name. The home stays as it was."""
    before = box.files()
    answer = box.json("plugins", PROFILE, *options, **more)
    assert box.files() == before
    return [{cell["name"]: cell for cell in column["plugins"]} for column in answer["versions"]]


def states(column):
    return {name: cell["state"] for name, cell in column.items()}


def test_the_files_tell_the_gated_plugins_apart(box):
    install(box, "sound", source("one"), **GATED)
    install(box, "broken", NO_IMPORT, **GATED)
    install(box, "allowed", source("two"), **GATED)
    install(box, "free", source("three"))
    listed(box, "sound", "broken", "allowed", "free", "absent")
    box.write(f"home/profiles/{PROFILE}/compatibility.json", {"allowed@1.0.0": [NEW]})
    new, old = table(box, *on(CURRENT, OLDER[0]), status=1)
    expected = {"sound": "unknown", "broken": "failed", "allowed": "unknown", "free": "unknown", "absent": "failed"}
    assert states(new) == states(old) == expected
    assert {name: cell["waived"] for name, cell in new.items() if cell["gated"]} == {
        "sound": False,
        "broken": False,
        "allowed": True,
    }
    assert '"gone"' in new["broken"]["reason"] and not any(cell["gated"] for cell in old.values())
    assert old["free"]["reason"] == new["free"]["reason"]  # and not that another plugin stops the old dsh


def test_the_columns_come_in_the_order_given(box):
    install(box, "sound", source("one"), **GATED)
    listed(box, "sound")
    answer = box.json("plugins", PROFILE, *on(CURRENT, OLDER[0], CURRENT), status=0)
    assert (answer["today"], [column["runtime"] for column in answer["versions"]]) == (NEW, [NEW, OLD, NEW])
    assert "--on names" in box.dshconf("plugins", PROFILE, "--on", "./nowhere", status=2).stderr


def test_markdown_is_a_table_whatever_a_plugin_is_called(box):
    box.patch(PROFILE, [{"insert": [{"id": "odd", "name": "./a|b <i>.mjs"}]}])
    listed(box)
    text = box.dshconf("plugins", PROFILE, *on(OLDER[0], CURRENT), "--format", "markdown", status=1).stdout
    blocks = MarkdownIt("commonmark").enable("table").parse(text)
    assert [block.type for block in blocks].count("td_open") == 3
    assert {token.type for block in blocks for token in block.children or ()} <= {"text", "code_inline"}


def test_a_row_of_a_package_that_only_one_dsh_ships(box):
    box.patch("headless", "- insert: [{id: hooks, name: '@deepseek-ai/dsh-hooks-codex', config: {configPath: x}}]")
    answer = box.json("plugins", "headless", *on(OLDER[0], CURRENT), status=1)
    found = [[(cell["name"], cell["state"]) for cell in column["plugins"]] for column in answer["versions"]]
    assert found == [[], [("@deepseek-ai/dsh-hooks-codex", "failed")]]


def test_an_unreadable_patch_fails_no_plugin(box):
    install(box, "sound", source("one"))
    listed(box, "sound")
    box.patch(PROFILE, "- id: [\n")
    [column] = box.json("plugins", PROFILE, *on(CURRENT), status=1)["versions"]
    assert column["blocked"]["line"] and [cell["state"] for cell in column["plugins"]] == ["unknown"]


@pytest.mark.boot
def test_no_plugin_that_stops_the_boot_or_the_turn_hides_another(box):
    install(box, "changing", source("stays"), **GATED)
    install(box, "quits", source(first="if (Date.now()) process.exit(3)"), **GATED)
    install(box, "spoils", source(first="ctx.on('agent/pre-step', () => { throw new Error('no turn') })"))
    install(box, "aging", source("old_tool", first=f"if ({IS_NEW}) return"))
    install(box, "throws", THROWS)
    listed(box, "quits", "changing", "spoils", "throws", "aging")
    old, new = table(box.use(OLDER[0]), *on(OLDER[0], CURRENT), "--live", status=1)
    expected = {"changing": "running", "aging": "running", "quits": "failed", "spoils": "failed", "throws": "failed"}
    assert states(old) == states(new) == expected
    assert "no turn" in new["spoils"]["reason"] and "no luck" in old["throws"]["reason"]
    assert (new["changing"]["gated"], new["changing"]["tools"], new["aging"]["loses"]) == (
        True,
        ["stays"],
        ["old_tool"],
    )


@pytest.mark.boot
@pytest.mark.parametrize("version", [OLDER[0], CURRENT])
def test_a_clash_and_a_lost_service_are_no_fault_of_a_plugin(box, version):
    install(box, "first", source("same"))
    install(box, "second", source("same", "more"))
    install(box, "provider", source(first="if (Date.now()) throw new Error('down')\nctx.provide('store', {})"))
    install(box, "user", source("needy", inject=["store"]))
    listed(box, "first", "second", "provider", "user")
    [column] = table(box.use(version), *on(version), "--live", status=1)
    assert states(column) == {"first": "running", "second": "running", "provider": "failed", "user": "unknown"}
    assert [column["first"]["blocked_by"], column["second"]["blocked_by"]] in ([["second"], []], [[], ["first"]])
    assert column["second"]["tools"] == ["more", "same"] and column["user"]["blocked_by"] == ["provider"]


@pytest.mark.boot
def test_nor_is_the_users_patch(box):
    install(box, "picky", source("one", first="if (config?.bad) throw new Error('bad config')"))
    install(box, "sound", source("two"))
    listed(box, "picky", "sound")
    box.patch(PROFILE, "- {id: picky, config: {bad: true}}\n- {id: tools, config: {mode: nonsense}}\n")
    [column] = table(box.use(OLDER[0]), *on(OLDER[0]), "--live", status=1)
    assert states(column) == {"picky": "running", "sound": "running"}
    assert "bad config" in column["picky"]["obstacle"] and column["sound"]["obstacle"] is None


@pytest.mark.boot
def test_an_old_core_package_counts_against_the_plugin_that_brings_it(box):
    core = "@deepseek-ai/dsh-tools"
    install(box, "bringer", source("one"), dependencies={core: "0.0.1"})
    install(box, "victim", f"import {{ defineTool }} from '{core}'\n" + source("two"))
    box.write(f"home/profiles/{PROFILE}/node_modules/{core}/package.json", {"name": core, "version": "0.0.1"})
    box.write(f"home/profiles/{PROFILE}/node_modules/{core}/index.js", "throw new Error('too old')")
    listed(box, "bringer", "victim", dependencies={"bringer": "1.0.0", "victim": "1.0.0"})
    [column] = table(box, *on(CURRENT), "--live", status=1)
    assert states(column) == {"bringer": "failed", "victim": "running"}
    assert column["victim"]["blocked_by"] == ["bringer"]


@pytest.mark.boot
def test_a_plugin_that_the_seal_stops_is_not_judged_and_gets_no_waiver(box):
    install(
        box, "online", "export async function apply() { await fetch('http://127.0.0.1:' + process.env.PORT) }", **GATED
    )
    install(box, "sound", source("one"))
    listed(box, "online", "sound")
    with socket.create_server(("127.0.0.1", 0)) as server:
        box.env["PORT"] = str(server.getsockname()[1])
        old, new = table(box, *on(OLDER[0], CURRENT), "--live", status=2)
        assert box.json("upgrade", PROFILE, "--to", wheel(CURRENT), "--live")["steps"] is None
    assert states(old) == states(new) == {"online": "unknown", "sound": "running"}


@pytest.mark.boot
@linux_only
def test_columns_run_side_by_side_and_ctrl_c_leaves_nothing(box):
    install(box, "holds", "export function apply() { for (;;); }")
    listed(box, "holds")

    def trials():
        return list((box.root / "user").glob("**/scratch/*/stderr"))

    command = box.command("plugins", PROFILE, *on(OLDER[0], CURRENT), "--live")
    with subprocess.Popen(command, env=box.env, cwd=box.cwd, stderr=subprocess.PIPE) as process:
        wait_for(lambda: len(trials()) == 2)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=30)[1]
    assert (process.returncode, list((box.root / "user").glob("**/scratch/*"))) == (130, [])
    assert b"Traceback" not in said and not processes_with(box.root / "user")


def paste(box, lines):
    """Run the commands of an answer as they are printed."""
    for line in lines:
        program, *words = shlex.split(line)
        result = box.run([program, *words]) if "plugin" in words else box.dshconf(*words[words.index("bundle") :])
        assert result.returncode == 0, result.stderr


@pytest.mark.boot
def test_the_commands_of_an_upgrade_leave_what_it_says(box, model):
    install(box, "sound", source("kept"), **GATED)
    install(box, "too-old", source("lost", first=f"if ({IS_NEW}) throw new Error('too new')"), **GATED)
    install(box, "quits", source("quit", first=f"if ({IS_NEW}) process.exit(3)"))
    box.profile(PROFILE, [*HEADLESS, "sound", "too-old", "quits"])
    before = box.files()
    answer = box.use(OLDER[0]).json("upgrade", PROFILE, "--to", wheel(CURRENT), "--live", status=1)
    assert box.files() == before and answer["outcome"]["verdict"]["starts"] == "no"
    steps, after = answer["steps"], answer["steps"]["outcome"]
    assert len(steps["waivers"]) == len(steps["removals"]) == 1
    assert (after["verdict"]["turn"], after["lost_plugins"]) == ("yes", ["quits", "too-old"])
    assert box.use(CURRENT).dsh("--profile", PROFILE, "hi", **model.env).returncode == 3
    paste(box, [*steps["removals"], *steps["waivers"]])
    assert box.dsh("--profile", PROFILE, "hi", **model.env).returncode == 0
    assert "kept" in model.tools() and model.tools().isdisjoint(after["lost_tools"])
    assert {"lost", "quit"} <= set(after["lost_tools"])


@pytest.mark.boot
def test_a_plugin_that_takes_a_tool_of_dshs_has_failed_and_gets_no_waiver(box, model):
    install(box, "reader", tool_plugin("read"), **GATED)
    box.profile(PROFILE, [*HEADLESS, "reader"])
    for options in ((), ("--live",)):
        [column] = table(box, *on(CURRENT), *options, status=1)
        assert column["reader"]["state"] == "failed" and '"tool-fs"' in column["reader"]["reason"]
    assert box.json("upgrade", PROFILE, "--runtime", wheel(OLDER[0]), "--to", wheel(CURRENT))["steps"] is None
    box.write(f"home/profiles/{PROFILE}/compatibility.json", {"reader@1.0.0": [NEW]})
    assert box.json("why", PROFILE, "read", "--live")["available"] is True
    said = box.dsh("--profile", PROFILE, "hi", **model.env).stderr
    assert "write" not in model.tools() or "reader" in said.partition("dsh: ")[2]


@pytest.mark.boot
@pytest.mark.parametrize("content", ["{ broken", {"no-version": [NEW]}])
def test_a_file_of_waivers_that_dsh_will_not_add_to_is_the_first_step(box, content):
    install(box, "sound", source("one"), **GATED)
    listed(box, "sound")
    file = box.write(f"home/profiles/{PROFILE}/compatibility.json", content)
    arguments = ("upgrade", PROFILE, "--runtime", wheel(OLDER[0]), "--to", wheel(CURRENT), "--live")
    steps = box.json(*arguments)["steps"]
    assert str(file) in steps["repair"] and steps["repair"] in box.dshconf(*arguments).stdout
    assert box.run(shlex.split(steps["waivers"][0])).returncode == 1
    file.unlink()
    assert box.json(*arguments)["steps"]["repair"] is None
    paste(box, steps["waivers"])


@pytest.mark.boot
def test_an_upgrade_fails_on_a_page_that_only_a_browser_shows_to_break(box):
    browser_plugins.with_browser(box)
    needs = "return { inject: ['settings' + String(Date.now() ? 'Scope' : '')], apply() {} }"
    browser_plugins.install(box, {"half": browser_plugins.script(needs)})
    answer = box.use(OLDER[0]).json("upgrade", "web", "--to", wheel(CURRENT), "--live", status=1)
    assert (answer["outcome"]["verdict"]["page"], answer["outcome"]["lost_plugins"]) == ("no", ["half"])
    [removal] = answer["steps"]["removals"]
    assert "bundle remove web half" in removal and answer["steps"]["outcome"]["verdict"]["page"] != "no"


@pytest.mark.boot
def test_a_waiver_in_markdown_starts_with_dsh(box):
    install(box, "sound", source("one"), **GATED)
    listed(box, "sound")
    result = box.use(OLDER[0]).dshconf("upgrade", PROFILE, "--to", wheel(CURRENT), "--live", "--format", "markdown")
    assert f"- `dsh plugin --profile {PROFILE} allow-version sound@1.0.0 " in result.stdout


@pytest.mark.boot
def test_the_trials_of_an_upgrade_repeat_no_notice(box):
    install(box, "sound", source("one"), **GATED)
    listed(box, "sound")
    lines = box.use(OLDER[0]).dshconf("upgrade", PROFILE, "--to", wheel(CURRENT), "--live").stderr.splitlines()
    assert len(set(lines)) == len(lines) > 1


def test_an_upgrade_of_twenty_plugins_fits_a_screen(box):
    names = [f"plugin-{number}" for number in range(20)]
    for number, name in enumerate(names):
        install(box, name, NO_IMPORT if number < 4 else source(f"tool_{number}"), **(GATED if number < 12 else {}))
    listed(box, *names)
    arguments = ("upgrade", PROFILE, "--runtime", wheel(OLDER[0]), "--to", wheel(CURRENT))
    lines = box.dshconf(*arguments, status=1).stdout.splitlines()
    assert len(lines) <= 40 and "without a boot" in lines[0] and "loses at least 8 plugins" in lines[2]
    assert set(box.json(*arguments)["steps"]["untried"]) == set(names[4:12])
    assert any(line.startswith("8 gated plugins may run") for line in lines)
    assert " migrate " in lines[-2] and " doctor " in lines[-1]
    assert "warning[incompatible-version]" in box.dshconf(*arguments, "--rows", status=1).stdout


def test_an_upgrade_shows_the_warning_of_a_plugin_whose_cell_gives_no_cause(box):
    waits = "export function apply(ctx) { ctx.on('agent/session-start', () => {}) }"
    install(box, "toy", waits, profile="headless")
    box.profile("headless", ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-headless", "toy"])
    new = box.runtime
    assert "agent/session-start" in box.use("0.1.5rc1").dshconf("upgrade", "headless", "--to", new, status=1).stdout


@pytest.mark.boot
def test_an_upgrade_gives_no_waiver_before_a_trial_has_passed_it(box):
    install(box, "sound", source("one"), **GATED)
    install(box, "too-old", source("two", first=f"if ({IS_NEW}) throw new Error('too new')"), **GATED)
    listed(box, "sound", "too-old")
    arguments = ("upgrade", PROFILE, "--runtime", wheel(OLDER[0]), "--to", wheel(CURRENT))
    for options in (["--rows"], ["--format", "markdown"], ["--format", "json"], ["--format", "sarif"]):
        assert "allow-version" not in box.dshconf(*arguments, *options, status=1).stdout
    [trial] = [line for line in box.dshconf(*arguments).stdout.splitlines() if "--live" in line]
    tried = box.dshconf(*shlex.split(trial)[1:], "--rows", status=1).stdout
    assert f"from dsh {OLD} to {NEW}" in tried
    assert "allow-version sound@" in tried and "allow-version too-old@" not in tried


def test_the_patches_of_a_gated_plugin_do_not_open_an_upgrade(box):
    install(box, "broken", NO_IMPORT, **GATED)
    install(box, "tuned", source("one"), **GATED)
    listed(box, "broken", "tuned")
    box.patch(PROFILE, "- {id: tuned, config: {level: 2}}\n")
    assert '"broken"' in box.use(OLDER[0]).dshconf("doctor", "--fix", "--yes", "--no-boot", status=2).stdout
    arguments = ("upgrade", PROFILE, "--to", wheel(CURRENT))
    said = box.dshconf(*arguments, status=1).stdout
    assert "dead-patch" not in said and "needs to be brought up" not in said
    dead = [each["severity"] for each in box.json(*arguments)["findings"] if each["rule"] == "dead-patch"]
    assert dead == ["warning", "note"]


def test_an_upgrade_shows_the_warning_of_a_plugin_that_is_waived_already(box):
    install(box, "toy", source("one", first="ctx.on('agent/session-start', () => {})"), profile="headless", **GATED)
    box.profile("headless", [*HEADLESS, "toy"])
    box.write("home/profiles/headless/compatibility.json", {"toy@1.0.0": [NEW]})
    said = box.use(OLDER[0]).dshconf("upgrade", "headless", "--to", wheel(CURRENT), status=1).stdout
    assert "agent/session-start" in said


def test_one_on_takes_several_versions_with_commas(box):
    listed(box)
    (box.cwd / "a,b").symlink_to(wheel(CURRENT))
    answer = box.json("plugins", PROFILE, "--on", f"{wheel(OLDER[0])},{NEW}", "--on", "./a,b", status=0)
    assert [column["runtime"] for column in answer["versions"]] == [OLD, NEW, NEW]


@pytest.mark.boot
def test_check_leads_with_the_command_that_tries_a_waiver(box):
    install(box, "too-old", THROWS, **GATED)
    listed(box, "too-old")
    [hint] = [each["hint"] for each in box.json("check", PROFILE)["findings"] if "allow-version" in each["hint"]]
    [trial] = [command for command in hint.partition("allow-version")[0].split("`") if "--live" in command]
    assert "no luck" in box.dshconf(*shlex.split(trial)[1:], status=1).stdout


def test_a_secret_in_a_skipped_patch_is_no_new_risk(box):
    install(box, "tuned", source("one"), **GATED)
    listed(box, "tuned")
    box.patch(PROFILE, "- {id: tuned, config: {apiKey: sk-4f9a1c7e2b8d4f6a9c3e5b7d1f2a4c6e}}\n")
    arguments = ("upgrade", PROFILE, "--to", wheel(CURRENT))
    assert "literal-secret" not in box.use(OLDER[0]).dshconf(*arguments, "--rows", status=1).stdout
    assert "literal-secret" not in box.dshconf(*arguments, "--format", "json").stdout
    assert "literal-secret" in box.use(CURRENT).dshconf("audit", PROFILE).stdout


@pytest.mark.boot
def test_a_plugin_whose_page_was_not_loaded_gets_no_waiver(box):
    install(box, "sound", source("one"), profile="web", **GATED)
    browser_plugins.install(box, {"half": browser_plugins.script("return { apply() {} }")})
    file = box.home / "profiles/web/node_modules/half/package.json"
    box.write(file, json.loads(file.read_text()) | GATED)
    box.profile("web", [BASE, "@deepseek-ai/dsh-web-app", "half", "sound"])
    result = box.use(OLDER[0]).dshconf("upgrade", "web", "--to", wheel(CURRENT), "--live", "--rows", status=1)
    assert "allow-version sound@" in result.stdout and "allow-version half@" not in result.stdout
    assert "no browser loaded the page: half" in " ".join(result.stderr.split())


@pytest.mark.boot
def test_the_tool_of_a_plugin_that_fails_today_is_not_lost_by_an_upgrade(box):
    does = "output: { schema: { type: 'string' }, render: () => [] }, execute: async () => 'done'"
    for name, tool, fails in (("hopeless", "never", "ctx.tools"), ("too-old", "lost", IS_NEW)):
        named = f"{{ name: '{tool}', description: 'A tool.', parameters: {{ type: 'object' }}, {does} }}"
        code = f"export function apply(ctx) {{ ctx.tools.register({named}); if ({fails} && Date.now()) throw 1 }}"
        install(box, name, f"export const inject = ['tools']\n{code}")
    box.profile(PROFILE, [*HEADLESS, "hopeless", "too-old"])
    box.patch(PROFILE, [{"insert": [{"id": "tool-web", "name": "cordis:group", "config": []}]}])  # stops the old dsh
    answer = box.use(OLDER[0]).json("upgrade", PROFILE, "--to", wheel(CURRENT), "--live", status=None)
    assert "lost" in answer["outcome"]["lost_tools"] and "never" not in answer["outcome"]["lost_tools"]
