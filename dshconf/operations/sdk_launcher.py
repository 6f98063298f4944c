"""What the SDK starts in place of dsh. It runs as a script, with the standard library only.

The SDK adds its `env` to the host's whole environment, so the rest has to be taken out again here. The plan holds
names and no values, so that no key is written to disk.
"""

import json
import os
import signal
import sys


def main(plan_file: str, arguments: list[str]) -> int:
    # The lock is held for as long as dsh lives, which is how the home's owner can wait for a process not its own.
    try:
        lock = os.open(os.path.join(os.path.dirname(plan_file), f"{os.getpid()}.pid"), os.O_RDWR | os.O_CREAT, 0o600)
        _hold(lock)
        # Read only now: the owner removes the plan before it looks for locks, so no process is missed.
        with open(plan_file, encoding="utf-8") as file:
            plan = json.load(file)
    except OSError:
        print("dshconf: this isolated home has been closed", file=sys.stderr)
        return 1
    command = [*plan["program"], *arguments]
    env = {name: os.environ[name] for name in plan["variables"] if name in os.environ}
    if sys.platform == "win32":
        import subprocess

        return subprocess.call(command, env=env)
    os.set_inheritable(lock, True)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execve(command[0], command, env)
    except OSError as error:
        print(f"dshconf: {command[0]} cannot be started: {error.strerror}", file=sys.stderr)
        return 1


def _hold(descriptor: int) -> None:
    """The same locks as filelock takes."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
