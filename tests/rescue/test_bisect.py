"""`bisect`, by real boots."""

import os
import shlex
import signal
import subprocess
import sys

import pytest
from breakages import BREAKAGES, MINIMAL, PATIENCE, PROFILE, break_profile, leftovers, rows
from processes import has_children, linux_only, processes_with, starts_children
from runtimes import OLDER
from serving import plugin, tool_plugin, wait_for
from systems import needs_sh, needs_signals


def lines(fault):
    return [culprit["line"] for culprit in fault["culprits"]]


@pytest.mark.boot
@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("syntax", "YAMLException"),
        ("config", "expected array"),
        ("crash", "out of cheese"),
        ("hang", "stuck in hang"),
        ("pair", "status 4"),
    ],
)
def test_names_the_lines_and_leaves_no_trace(box, model, kind, said):
    middle, blamed = BREAKAGES[kind]
    file = break_profile(box, middle)
    before = box.files()
    answer = box.json("bisect", PROFILE, *(PATIENCE if kind == "hang" else ()), status=1, **model.env)
    [fault] = answer["faults"]
    assert [(culprit["file"], culprit["line"]) for culprit in answer["culprits"]] == [(str(file), n) for n in blamed]
    assert said in fault["output"] + fault["summary"]
    assert kind == "pair" or answer["trials"] <= 4
    assert (box.files(), leftovers(box), model.requests) == (before, [], [])


@pytest.mark.boot
def test_one_culprit_among_64_entries_takes_at_most_10_boots(box):
    break_profile(box, "".join(rows("exit" if n == 45 else f"idle{n}") for n in range(62)))
    answer = box.json("bisect", PROFILE, status=1)
    assert lines(answer) == [4 + 2 * 45 + 1]
    assert answer["trials"] <= 10


@pytest.mark.boot
def test_finds_independent_faults_in_a_bundle_a_patch_and_an_env_and_says_what_to_do(box):
    files = {"index.js": "throw new Error('unreachable');", "exit.js": "process.exit(5);"}
    box.bundle(PROFILE, "shaky", "- insert: [{id: shaky, name: ./exit.js}]\n", files)
    manifest = box.profile(PROFILE, [MINIMAL, "shaky"])
    home_patch = box.write("home/cordis.patch.yml", "# mine\n- id: llm\n  disabled: true\n")
    dotenv = box.write("home/.env", "A=1\nNODE_OPTIONS=--inspect\n")
    result = box.dshconf("bisect", PROFILE, status=1)
    listed = manifest.read_text().splitlines().index('        "shaky"') + 1
    for said in ("3 faults", f"{manifest}:{listed}", f"{home_patch}:2", f"{dotenv}:2", "--salvage"):
        assert said in result.stdout
    assert f"dshconf bundle remove {PROFILE} shaky" in result.stdout
    assert "the stock profile: dsh starts" in result.stderr


@pytest.mark.boot
def test_does_not_blame_the_entry_that_makes_way_for_a_replacement(box):
    replaced = "- {id: llm, disabled: true}\n- insert: [{id: my-llm, name: '@deepseek-ai/dsh-llm'}]\n"
    break_profile(box, replaced + rows("exit"))
    assert lines(box.json("bisect", PROFILE, status=1)) == [7]


@pytest.mark.boot
def test_on_an_older_runtime_a_plugin_that_throws_is_fatal(box):
    box.use(OLDER[0]).write(f"home/profiles/{PROFILE}/throws.mjs", plugin("throw new Error('out of cheese');"))
    box.patch(PROFILE, "- {id: timer, config: {}}\n- insert: [{id: throws, name: ./throws.mjs}]\n")
    [fault] = box.json("bisect", PROFILE, status=1)["faults"]
    assert lines(fault) == [2] and "out of cheese" in fault["output"]


@pytest.mark.boot
def test_says_so_if_the_whole_passes(box):
    box.write(f"home/profiles/{PROFILE}/throws.mjs", plugin("throw new Error('only a warning');"))
    box.patch(PROFILE, "- insert: [{id: throws, name: ./throws.mjs}]\n")
    said = box.dshconf("bisect", PROFILE, status=0).stdout
    assert "Nothing to find" in said and "only a warning" in said


@pytest.mark.boot
def test_says_so_if_the_stock_profile_fails_too(box):
    box.profile("mine", [])
    box.patch("mine", "- {id: timer, config: {}}\n")
    answer = box.json("bisect", "mine", status=2)
    assert (answer["outcome"], answer["culprits"]) == ("stock-fails", [])
    assert answer["stock"]["cause"]["rule"] == "missing-base-bundle"


@pytest.mark.boot
def test_hunts_a_tool_that_only_an_added_bundle_brings(box):
    box.bundle(PROFILE, "extra", "- insert: [{id: extra, name: ./index.js}]\n", {"index.js": tool_plugin("extra")})
    box.profile(PROFILE, [MINIMAL, "extra"])
    break_profile(box, "- {id: extra, disabled: true}\n")
    assert lines(box.json("bisect", PROFILE, "--tool", "extra", status=1)) == [4]


@pytest.mark.boot
def test_a_misspelt_tool_gets_a_suggestion(box):
    assert '"read_image"' in box.dshconf("bisect", PROFILE, "--tool", "read_imag", status=2).stdout


@pytest.mark.boot
def test_masks_secrets_in_the_runtimes_own_errors(box):
    secrets = ("correct-horse-battery", "Tr0ub4dor-and-3", "hunter2")
    break_profile(
        box,
        f"""\
        - insert:
            - {{id: loud, name: ./loud.mjs, config: {{apiKey: {secrets[0]}, headers: {{X-Team: {secrets[1]}}}}}}}
        - id: timer
          config:
            password: {secrets[2]}
           broken: [
        """,
    )
    loud = "export function apply(_, c) { console.error('refused', c.apiKey, c.headers['X-Team']); process.exit(1); }"
    box.write(f"home/profiles/{PROFILE}/loud.mjs", loud)
    result = box.dshconf("bisect", PROFILE, status=1)
    assert "refused ******** ********" in result.stdout
    assert not [secret for secret in secrets if secret in result.stdout + result.stderr]


def own_test(box, body):
    """A --run option whose test sees the scratch home's patches as `text`."""
    start = "import os, pathlib, sys\nhome = pathlib.Path(os.environ['DSH_HOME'])\n"
    read = "text = ''.join(file.read_text() for file in home.rglob('cordis.patch.yml'))\n"
    words = [sys.executable, str(box.write("test.py", start + read + body))]
    return "--run", subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


@pytest.mark.slow
@needs_sh
def test_the_users_own_test_starts_dsh_on_the_scratch_home(box):
    break_profile(box, rows("idle"))
    overlay = box.write("extra.yml", "- {id: timer, config: {}}\n- {id: jobs, config: {marker: 1}}\n")
    test = '! "$DSHCONF_RUNTIME" --profile "$DSHCONF_PROFILE" --dump-config | grep marker'
    [fault] = box.json("bisect", PROFILE, "--patch", overlay, "--run", test, status=1)["faults"]
    assert (fault["culprits"][0]["file"], lines(fault), fault["output"].strip()) == (str(overlay), [2], "marker: 1")


@pytest.mark.slow
def test_the_users_test_can_pass_on_a_trial_or_end_the_search(box):
    break_profile(box, rows("idle1", "idle2", "idle3"))
    unsure = own_test(box, "sys.exit(1 if 'idle3' in text else 125 if 'idle1' in text and 'idle2' in text else 0)")
    result = box.dshconf("bisect", PROFILE, *unsure, status=1)
    assert '"idle3"' in result.stdout and "gave no verdict" in result.stderr
    assert "whether the rest passes: your test cannot tell" in result.stdout
    assert "status 200" in box.dshconf("bisect", PROFILE, *own_test(box, "sys.exit(200)"), status=2).stderr
    assert box.json("bisect", PROFILE, *own_test(box, "sys.exit(125)"), status=2)["outcome"] == "untested"
    assert leftovers(box) == []


@pytest.mark.slow
def test_the_users_test_never_runs_without_their_sandbox_or_endpoint_unless_they_say_so(box):
    protections = "- {id: sandbox-policy, config: {mode: read-only}}\n"
    protections += "- {id: llm-deepseek, config: {baseURL: 'http://127.0.0.1:7'}}\n"
    file = break_profile(box, protections + rows("idle"))
    watchful = "sys.exit(200 if 'read-only' not in text or ':7' not in text else 'idle' in text)"
    assert lines(box.json("bisect", PROFILE, *own_test(box, watchful), status=1)) == [7]
    assert lines(box.json("bisect", PROFILE, "--yes", *own_test(box, "sys.exit(':7' in text)"), status=1)) == [5]
    file.write_text(file.read_text().replace("'}}", "'}"))
    assert "was not run" in box.dshconf("bisect", PROFILE, *own_test(box, "sys.exit(200)"), status=1).stderr


@linux_only
@needs_signals
@pytest.mark.boot
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_leaves_no_process_or_folder(box, number):
    spins = starts_children(box.root) + "for (;;);"
    box.write(f"home/profiles/{PROFILE}/spins.mjs", plugin(spins))
    box.patch(PROFILE, "- insert: [{id: spins, name: ./spins.mjs}]\n")
    with subprocess.Popen(box.command("bisect", PROFILE), env=box.env, cwd=box.cwd, stderr=subprocess.PIPE) as process:
        wait_for(lambda: has_children(box.root))
        process.send_signal(number)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, leftovers(box)) == (128 + number, [])
    assert processes_with(box.root) == []


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--run", "true", "--tool", "bash"], "leave out --tool"),
        (["--run", " "], "cannot be empty"),
        (["--patch", "nowhere.yml"], "does not exist"),
        (["--preset", "standard"], "preset"),
    ],
)
def test_refuses_before_any_boot(box, options, said):
    stderr = box.dshconf("bisect", PROFILE, *options, status=2).stderr
    assert said in stderr and "trial 1" not in stderr


@pytest.mark.slow
@needs_sh
def test_the_users_test_runs_no_disabled_plugin_without_a_yes(box):
    box.write(f"home/profiles/{PROFILE}/off.mjs", "export function apply() {}")
    off = "- insert: [{id: unwanted, name: ./off.mjs}]\n- {id: unwanted, disabled: true}\n"
    break_profile(box, off)
    mark = box.root / "ran"
    body = f"if text.count('unwanted') == text.count('off.mjs') == 1: open({str(mark)!r}, 'w').close()\n"
    body += "sys.exit('off.mjs' in text)"
    box.dshconf("bisect", PROFILE, *own_test(box, body), status=1)
    assert not mark.exists()
    box.dshconf("bisect", PROFILE, *own_test(box, body), "--yes", status=1)
    assert mark.exists()


@pytest.mark.boot
def test_the_hunt_for_a_tool_runs_no_other_disabled_plugin(box):
    box.write(f"home/profiles/{PROFILE}/off.mjs", "export function apply() { process.exit(41); }")
    break_profile(box, "- insert: [{id: unwanted, name: ./off.mjs}]\n- {id: unwanted, disabled: true}\n")
    said = box.dshconf("bisect", PROFILE, "--tool", "absent", status=2)
    assert "status 41" not in said.stdout + said.stderr
