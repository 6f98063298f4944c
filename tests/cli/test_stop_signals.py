"""Any signal that would end dshconf first ends its trial, and removes the scratch folder."""

import contextlib
import os
import signal
import subprocess
import sys
import threading

import pytest
from serving import Launch, wait_for

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
PROFILE = "sdk-minimal"


def hold_the_boot(box):
    """Make a boot block for good. Returns a function that waits for it, and gives the processes of the trial."""
    box.write(f"home/profiles/{PROFILE}/holds.mjs", "export function apply() { for (;;); }")
    box.patch(PROFILE, "- insert: [{id: holds, name: ./holds.mjs}]\n")

    def running():
        listed = subprocess.run(["ps", "-eww", "-o", "args="], capture_output=True, text=True, check=True).stdout
        return [line for line in listed.splitlines() if str(box.root) in line and "--profile" in line]

    return running


def scratch_folders(box):
    return list((box.root / "user").glob("**/scratch/*"))


@pytest.mark.boot
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU"])
def test_a_signal_during_a_live_boot(box, name):
    running, number = hold_the_boot(box), getattr(signal, name)
    command = box.command("check", PROFILE, "--live")
    with subprocess.Popen(command, env=box.env, cwd=box.cwd, stderr=subprocess.PIPE) as process:
        wait_for(running)
        process.send_signal(number)
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, running(), scratch_folders(box)) == (128 + number, [], [])
    assert b"Traceback" not in said


def test_a_signal_that_was_ignored_at_the_start_stays_ignored(box):
    raises = "import signal\nsignal.raise_signal(signal.SIGHUP)\nsignal.raise_signal(signal.SIGTERM)\n"
    box.write("slow/_ruamel_yaml.py", raises)
    result = box.run(["nohup", *box.command("check", PROFILE)], PYTHONPATH=str(box.root / "slow"))
    assert result.returncode == 128 + signal.SIGTERM


def test_a_second_signal_does_not_cut_the_clean_up_short(box):
    script = """
        import signal
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGINT)
            print("cleaned up")
    """
    box.write("slow/_ruamel_yaml.py", script)
    result = box.dshconf("check", PROFILE, status=143, process=True, PYTHONPATH=str(box.root / "slow"))
    assert result.stdout == "cleaned up\n"


def test_the_api_installs_no_handler(box):
    script = f"""
        import signal
        before = [signal.getsignal(number) for number in signal.valid_signals()]
        import dshconf
        dshconf.load({PROFILE!r}).check()
        assert before == [signal.getsignal(number) for number in signal.valid_signals()]
    """
    result = box.run([sys.executable, box.write("script.py", script)])
    assert result.returncode == 0, result.stderr


@pytest.mark.boot
@pytest.mark.parametrize("send", ["kill", "killpg"])
def test_a_signal_that_a_launch_does_not_forward_ends_dsh_too(box, send):
    with Launch(box, PROFILE, "--recover") as launch:
        getattr(os, send)(launch.ready().process.pid, signal.SIGALRM)
        assert launch.process.wait() == 128 + signal.SIGALRM
        with pytest.raises(ProcessLookupError):
            os.killpg(launch.process.pid, 0)
        assert "Traceback" not in launch.stderr


@pytest.mark.boot
@pytest.mark.parametrize("how", ["SIGTERM", "closed terminal"])
def test_a_signal_during_the_boot_of_the_interface(box, how):
    running, screen, done = hold_the_boot(box), bytearray(), threading.Event()
    ours, theirs = os.openpty()
    os.set_blocking(ours, False)

    def read():
        while not done.wait(0.02):
            with contextlib.suppress(OSError):
                screen.extend(os.read(ours, 1 << 16))

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    command, env = box.command("tui", PROFILE), box.env | {"TERM": "xterm"}
    process = subprocess.Popen(command, env=env, cwd=box.cwd, preexec_fn=lambda: os.login_tty(theirs))
    try:
        wait_for(lambda: b"Rows" in screen)
        os.write(ours, b"b")
        wait_for(running)
        if how == "SIGTERM":
            process.terminate()
            wait_for(lambda: b"\x1b[?1049l" in screen)  # the terminal is back on its normal screen
            assert process.wait(60) == 128 + signal.SIGTERM
        done.set()
        reader.join()
        os.close(ours)
        assert process.wait(60) == 128 + (signal.SIGTERM if how == "SIGTERM" else signal.SIGHUP)
    finally:
        done.set()
        process.kill()
        os.close(theirs)
    assert (running(), scratch_folders(box)) == ([], []) and b"Traceback" not in screen
