"""`last-good` and `launch --at`, with real boots."""

import shlex

import pytest
from folders import with_pnpm
from packages import bundle_files, packed
from runtimes import OLDER, VERSIONS
from serving import Launch, plugin, tool_plugin, wait_for
from systems import needs_links, needs_sh, needs_signals, not_on_windows

pytestmark = pytest.mark.boot
P = "sdk-minimal"


def last_good(box, profile=P):
    listed = box.json("checkpoints", profile, status=0)["checkpoints"]
    return next((each["id"] for each in listed if "last-good" in each["names"]), None)


def own_files(box):
    """dsh and pnpm write the rest by themselves."""
    names = ("package.json", "pnpm-lock.yaml", "cordis.patch.yml", "mine.mjs")
    return {file: data for file, data in box.files().items() if file.name in names and "node_modules" not in file.parts}


def sent(box, model, *options):
    model.requests.clear()
    result = box.dshconf("launch", "headless", *options, "--", "hi", status=0, **model.env)
    return model.tools(), result.stderr


@not_on_windows("the suggested command is split as a POSIX shell does")
def test_it_worked_yesterday(box, model):
    with_pnpm(box)

    def install(name, version, tool):
        archive = box.write(f"{name}-{version}.tgz", packed(bundle_files(name, version, tool)))
        result = box.dsh("plugin", "--profile", "headless", "add", archive)
        assert result.returncode == 0, result.stderr

    install("notes", "1.0.0", "old_note")
    box.write("home/profiles/headless/mine.mjs", tool_plugin("mine"))
    box.patch("headless", "- insert: [{id: mine, name: ./mine.mjs}]\n")
    had, good = sent(box, model)[0], own_files(box)
    assert {"mine", "old_note"} <= had

    install("notes", "2.0.0", "new_note")
    install("extra", "1.0.0", "extra")
    box.write("home/profiles/headless/mine.mjs", "throw new Error('typo')")
    found = box.json("diff", "headless", "--since", "last-good", status=1)["meaning"]
    changes = {(change["kind"], change["name"]) for change in found}
    assert {("upgraded", "notes"), ("added", "extra"), ("removed", "old_note"), ("removed", "mine")} <= changes
    box.patch("headless", "- insert: [{id: mine\n")
    broken = own_files(box)
    refused = box.dshconf("launch", "headless", "--", "hi", status=2).stderr
    assert "since the last good start: extra added, notes upgraded" in refused

    tools, said = sent(box, model, "--at", "last-good")
    assert tools == had - {"old_note"} | {"new_note"} and "not as they were: notes" in said
    assert own_files(box) == broken

    (hint,) = [n["hint"] for n in box.json("restore", "headless", "last-good", "--yes")["notices"] if n["hint"]]
    assert own_files(box) == good
    result = box.run(shlex.split(hint.split("`")[1].replace("dsh ", f"{shlex.quote(str(box.runtime))} ", 1)))
    assert result.returncode == 0, result.stdout + result.stderr
    box.dshconf("diff", "headless", "--since", "last-good", status=0)
    assert sent(box, model)[0] == had
    box.dshconf("undo", "headless", status=0)
    assert own_files(box) == broken


@pytest.mark.parametrize("version", VERSIONS)
def test_only_a_plain_start_moves_it(box, version):
    box.use(version).dshconf("launch", P, status=0)
    first = last_good(box)
    box.dshconf("diff", P, "--since", "last-good", status=0)
    box.patch(P, "[] # changed")
    for options in (["--recover"], ["--at", "last-good"], ["--patch", box.write("x.yml", "[]")], ["--", "--help"]):
        box.dshconf("launch", P, *options, status=0)
    box.write(f"home/profiles/{P}/quit.mjs", plugin("process.exit(3)"))
    box.patch(P, "- insert: [{id: quit, name: ./quit.mjs}]")
    assert "cordis.patch.yml changed" in box.dshconf("launch", P, status=3).stderr
    assert last_good(box) == first is not None


@needs_signals
def test_a_server_is_recorded_as_it_started_while_it_still_runs(box):
    box.patch("web", "[] # as it started")
    with Launch(box, "web", "--", "--no-open", "--port", "0") as server:
        wait_for(lambda: (box.home / "profiles/web/cordis.yml").exists())
        box.patch("web", "[] # edited meanwhile")
        wait_for(lambda: last_good(box, "web"))
        assert server.process.poll() is None
    box.dshconf("restore", "web", "last-good", "--yes", status=0)
    assert (box.home / "profiles/web/cordis.patch.yml").read_text() == "[] # as it started"


@needs_signals
def test_a_start_that_hangs_is_not_good(box):
    body = "setTimeout(() => fs.writeFileSync(`${home}/stuck`, ''), 4000); return new Promise(() => {})"
    box.write(f"home/profiles/{P}/hang.mjs", plugin(body).replace("export function", "export async function"))
    box.patch(P, "- insert: [{id: hang, name: ./hang.mjs}]")
    with Launch(box, P) as server:
        wait_for((box.home / "stuck").exists)
        server.process.terminate()
        server.process.wait(60)
    assert last_good(box) is None


def test_a_task_that_fails_is_not_good(box, model):
    box.patch("headless", "- {id: agent-default-model, config: {provider: nobody, model: m}}")
    assert box.dshconf("launch", "headless", "--", "hi", **model.env).returncode
    assert last_good(box, "headless") is None


FAILURES = {
    "schema": "- {id: tool-fs, config: {readLimit: many}}",
    "import": "- insert: [{id: tool-fs-2, name: ./absent.mjs}]",
    "server": """- insert:
  - {id: tool-fs-3, name: '@deepseek-ai/dsh-mcp-client', config: {transport: stdio, serverName: s, command: absent}}""",
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_start_in_which_a_row_fails_is_kept_but_not_as_good(box, model, failure):
    box.patch("headless", FAILURES[failure])
    said = sent(box, model)[1]
    (kept,) = box.json("checkpoints", "headless")["checkpoints"]
    assert 'did not move, since these rows did not work: "tool-fs' in said and kept["id"] in said and not kept["names"]


@needs_signals
def test_a_start_with_a_broken_preset_is_not_good(box):
    box.dshconf("preset", "copy", "web", "standard", "mine", status=0)
    box.dshconf("set", "web", "tool-fs", "config.readLimit", "many", "--preset", "mine", "--force", status=0)
    with Launch(box, "web", "--", "--no-open", "--port", "0"):
        wait_for(lambda: box.json("checkpoints", "web")["checkpoints"])
    assert last_good(box, "web") is None


def test_a_live_check_that_ignores_a_failed_row_does_not_move_it(box):
    box.write(f"home/profiles/{P}/bad.mjs", plugin("throw new Error('no licence')"))
    box.patch(P, "- insert: [{id: bad, name: ./bad.mjs}]")
    said = box.dshconf("check", P, "--live", "--ignore", "failed-at-boot", status=0).stderr
    assert last_good(box) is None and "did not move" in said


@needs_links
@needs_sh
def test_it_boots_with_the_links_and_modes_of_then(box):
    folder = f"home/profiles/{P}"
    script = "import { execFileSync } from 'node:child_process'; import { fileURLToPath } from 'node:url'\n"
    script += "const helper = fileURLToPath(new URL('./say.sh', import.meta.url))\n"
    script += "export function apply() { console.error(`${execFileSync(helper)}`) }"
    box.write(f"{folder}/one/say.mjs", script)
    helper = box.write(f"{folder}/one/say.sh", "#!/bin/sh\necho as it was")
    helper.chmod(0o755)
    other = box.write("user/two/say.mjs", "broken(")
    link = box.root / folder / "current"
    link.symlink_to("one")
    box.patch(P, "- insert: [{id: say, name: ./current/say.mjs}]")
    box.dshconf("checkpoint", P, "--name", "good", status=0)
    helper.chmod(0o644)
    link.unlink()
    link.symlink_to(other.parent)
    assert "as it was" in box.dshconf("launch", P, "--at", "good", "--yes", status=0).stderr
    assert other.read_text() == "broken(" and link.resolve() == other.parent and helper.stat().st_mode & 0o111 == 0


def test_a_live_check_moves_it_only_with_a_turn_that_passes(box):
    box.dshconf("check", P, "--live", "--no-turn", status=0)
    box.patch(P, "- {id: absent, disabled: true}")
    box.dshconf("check", P, "--live", status=1)
    assert last_good(box) is None
    box.patch(P, "[]")
    box.dshconf("check", P, "--live", status=0)
    assert last_good(box)


def test_dsh_sees_nothing_of_the_recording(box, model):
    box.write("home/profiles/headless/spy.mjs", plugin("setTimeout(() => console.error(Object.keys(process.env)), 1)"))
    box.patch("headless", "- insert: [{id: spy, name: ./spy.mjs}]")
    said = sent(box, model)[1]
    assert (
        "DSH_HOME" in said
        and "DSHCONF_STARTED" not in said
        and "dshconf" not in str(model.requests).replace(str(box.root), "")
    )


def test_a_state_folder_that_cannot_be_written_stops_no_launch(box):
    result = box.dshconf("launch", P, status=0, XDG_STATE_HOME=str(box.write("a file", "")))
    assert "could not be kept as last-good" in result.stderr


@pytest.mark.parametrize(
    ("version", "then", "now"),
    [
        (VERSIONS[0], None, ("home/cordis.patch.yml", "- {id: sandbox-policy, config: {mode: read-only}")),
        (OLDER[0], ("home/settings.yaml", "permission: {defaultPreset: danger-full-access}"), None),
    ],
)
def test_it_asks_before_a_boot_with_weaker_protections(box, version, then, now):
    file = box.use(version).write(*then) if then else None
    box.dshconf("checkpoint", "sdk", "--name", "loose", status=0)
    file.unlink() if file else box.write(*now)
    assert "needs-consent" in box.dshconf("launch", "sdk", "--at", "loose", status=2).stderr
    box.dshconf("launch", "sdk", "--at", "loose", "--yes", status=0)


def test_a_plugin_beside_the_profiles_boots_as_it_was(box):
    file = box.write("home/plugins/say.mjs", plugin("console.error('as it was')"))
    box.write("home/cordis.patch.yml", "- insert: [{id: say, name: ./plugins/say.mjs}]")
    box.dshconf("checkpoint", P, "--name", "good", status=0)
    file.write_text("broken(")
    assert "as it was" in box.dshconf("launch", P, "--at", "good", status=0).stderr
    assert file.read_text() == "broken("


@pytest.mark.parametrize("folder", ["../lib", pytest.param("./linked", marks=needs_links)])
def test_an_unchanged_plugin_boots_with_its_helper_of_then(box, folder):
    box.write("home/plugins/say.mjs", f"import '{folder}/helper.mjs'\n" + plugin(""))
    file = box.write("home/lib/helper.mjs", "console.error('as it was')")
    patch = box.write("home/cordis.patch.yml", "- insert: [{id: say, name: ./plugins/say.mjs}]")
    if folder == "./linked":
        (box.home / "plugins/linked").symlink_to(file.parent)
        patch.symlink_to(patch.rename(box.home / "plugins/patch.yml"))
    box.dshconf("checkpoint", P, "--name", "good", status=0)
    file.write_text("console.error('as it is')")
    assert "as it was" in box.dshconf("launch", P, "--at", "good", status=0).stderr
    assert "as it is" in file.read_text() and patch.read_text() == "- insert: [{id: say, name: ./plugins/say.mjs}]"
