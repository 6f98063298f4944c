"""`launch` stands between the user and dsh, and neither should notice."""

import os
import signal

import pytest
from runtimes import OLDER
from serving import Launch, SignalSpy, overlay_running, shadows
from systems import command_words, needs_signals

BOTH_WAYS = pytest.mark.parametrize("mode", [[], ["--recover"]], ids=["plain", "recover"])


@pytest.mark.boot
def test_passes_overlays_variables_arguments_and_stdin(box, model):
    patch = "- id: system-prompt\n  config:\n    personaPrefix: !!js process.env.PERSONA\n"
    options = "--patch", box.write("persona.yml", patch), "--env", "PERSONA=You are a parrot."
    result = box.dshconf("launch", "headless", *options, "--", "-", input="from the pipe", status=0, **model.env)
    assert (result.stdout.strip(), result.stderr) == ("ok", "")
    assert "You are a parrot." in str(model.requests[0]) and "from the pipe" in str(model.requests[0])


@pytest.mark.boot
@BOTH_WAYS
def test_passes_the_exit_status(box, mode):
    box.dshconf("launch", "sdk-minimal", *mode, *overlay_running(box, "process.exit(37);"), status=37)
    assert shadows(box) == []


@needs_signals
@pytest.mark.boot
def test_dies_of_the_signal_that_dsh_died_of(box):
    spy = overlay_running(box, "process.kill(process.pid, 'SIGKILL');")
    box.dshconf("launch", "sdk-minimal", "--recover", *spy, status=-signal.SIGKILL)
    assert shadows(box) == []


@needs_signals
@pytest.mark.boot
def test_each_signal_arrives_once_whether_sent_to_us_or_to_the_group(box):
    spy = SignalSpy(box)
    with Launch(box, "sdk-minimal", "--recover", *spy.overlay) as launch:
        sent = spy.send_each(launch.ready().process)
        assert launch.finish() == 0
    assert spy.arrived == sent


@pytest.mark.boot
@needs_signals
@BOTH_WAYS
def test_ctrl_c_lets_dsh_shut_down_in_its_own_way(box, mode):
    with Launch(box, "sdk-minimal", *mode) as launch:
        os.killpg(launch.ready().process.pid, signal.SIGINT)
        assert launch.process.wait() == 130
        assert "Traceback" not in launch.stderr
    assert shadows(box) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("home/profiles/web/cordis.patch.yml", "# mine\n[]\n- id: x\n", 2),
        ("home/cordis.patch.yml", "- id: x\n\tdisabled: true\n", 2),
        ("home/.env", "A=1\n\nDSH_TOOLS_MODE=ptc\n", 3),
        ("home/profiles/web/package.json", '{\n"a": 1,\n}', 2),
    ],
)
def test_names_the_line_and_offers_a_command_that_works(box, name, text, line):
    file = box.write(name, text)
    before = box.files()
    result = box.dshconf("launch", "web", "--home", box.home, "--", "--dump-config", status=2)
    assert f"{file}:{line}" in result.stderr
    assert (result.stdout, box.files()) == ("", before)
    offered = command_words(result.stderr.partition("run: dshconf ")[2])
    assert "--recover" in offered
    assert "dsh-web-app" in box.dshconf(*offered, status=0, DSH_HOME=None).stdout


@pytest.mark.boot
def test_after_a_failed_boot_it_names_the_line_that_parses_but_stops_it(box):
    file = box.patch("sdk-minimal", "- id: llm\n  disabled: true\n")
    said = box.dshconf("launch", "sdk-minimal", status=1).stderr
    assert f"{file}:2" in said and said.rstrip().endswith("dshconf launch sdk-minimal --recover")


@pytest.mark.boot
def test_after_a_failed_recovery_it_names_the_bundle_and_finds_the_log(box):
    file = box.bundle("mine", "bad", "- id: llm\n  disabled: true\n") / "cordis.patch.yml"
    box.profile("mine", ["@deepseek-ai/dsh-sdk-minimal", "bad"])
    said = box.dshconf("launch", "mine", "--recover", status=1).stderr
    assert f"{file}:2" in said and "--recover --stock" in said and f"is now in {box.home}" in said
    assert any((box.home / "logs").iterdir())


@pytest.mark.boot
def test_names_the_row_that_an_older_wheel_cannot_start(box):
    said = box.use(OLDER[0]).dshconf("launch", "headless", "--", "hi", status=1).stderr
    assert "note: the wheel of dsh 0.1.5-rc.1 cannot start session-title-llm" in said


@pytest.mark.boot
def test_after_a_crash_that_nothing_foretold_it_offers_a_search_that_works(box):
    said = box.dshconf("launch", "sdk-minimal", *overlay_running(box, "process.exit(1);"), status=1).stderr
    assert "--salvage" in said
    offered = command_words(said.partition("at fault: dshconf ")[2].splitlines()[0])
    assert 'the inserted row "spy"' in box.dshconf(*offered, status=1).stdout


@pytest.mark.boot
def test_adds_nothing_to_a_failure_after_start_up(box):
    box.patch("headless", "- {id: llm-retry, disabled: true}\n")
    said = box.dshconf("launch", "headless", "--", "hi", status=1, DEEPSEEK_API_KEY="dummy").stderr
    assert said and "dshconf" not in said


@pytest.mark.parametrize("content", ["A=1\n".encode("utf-16"), "A=1\n".encode("utf-8-sig"), b"A=1\rB=2\r"])
def test_warns_of_an_env_that_dsh_misreads(box, content):
    box.write("home/.env", content)
    assert "wrong-encoding" in box.dshconf("launch", "web", "--dry-run", status=0).stderr


@pytest.mark.slow
def test_a_broken_overlay_needs_no_recovery(box):
    good, bad = box.write("good.yml", "[]"), box.write("bad.yml", "- [")
    result = box.dshconf("launch", "web", "--patch", good, "--patch", bad, status=2)
    assert command_words(result.stderr.partition("run: ")[2]) == ["dshconf", "launch", "web", "--patch", str(good)]
    assert "leave out this --patch" in box.dshconf("launch", "web", "--recover", "--patch", bad, status=2).stderr


@pytest.mark.boot
@BOTH_WAYS
def test_a_bad_env_in_the_working_directory_cannot_be_bypassed(box, mode):
    file = box.write("cwd/.env", "A=1\nPATH=/opt\n")
    result = box.dshconf("launch", "web", *mode, status=2)
    assert f"{file}:2" in result.stderr and "--recover" not in result.stderr
    assert "PATH" in box.dsh("--profile", "sdk-minimal").stderr


def test_refuses_the_option_that_deletes_a_profile(box):
    box.profile("mine", [])
    box.dshconf("launch", "mine", "--", "--from-default-profile", "web", status=2)
    assert len(box.files()) == 1


@BOTH_WAYS
def test_dry_run_prints_the_command_and_writes_nothing(box, mode, tmp_path_factory):
    box.env["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    before = sorted(box.root.rglob("*"))
    plan = box.json("launch", "web", *mode, "--dry-run", "--", "--port", "0", status=0)
    assert plan["command"][:3] == [str(box.runtime), "--profile", "web"]
    assert plan["command"][-2:] == ["--port", "0"]
    assert plan["shadow"] == bool(mode)
    assert "--profile web" in box.dshconf("launch", "web", *mode, "--dry-run", status=0).stdout
    assert sorted(box.root.rglob("*")) == before


def test_stock_needs_recover(box):
    assert "add --recover" in box.dshconf("launch", "web", "--stock", status=2).stderr
