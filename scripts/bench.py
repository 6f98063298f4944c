"""Time dshconf against the real dsh: whole processes, run in turn. Needs a POSIX system, for `wait4`."""

from __future__ import annotations

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from dshconf.errors import DshconfError
from dshconf.installation.discovery import find_runtime
from dshconf.installation.machine import Machine

DUMP = "--profile web --dump-config"
# The arguments of dshconf, and those of the dsh command that it is held against.
CASES = (
    ("compose web", DUMP),
    ("explain web tool-web", DUMP),
)


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def measure(command: list[str], env: dict[str, str], cwd: Path) -> Cost:
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.read().decode(errors="replace")
    # Exit 1 is an answer, such as "there are differences", unless it comes from a crash.
    if child.returncode not in (0, 1) or (child.returncode and ("Traceback" in said or "Error" in said)):
        sys.exit(f"bench: {shlex.join(command)} exited with {child.returncode}\n{said}")
    return Cost(
        wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    )


def compare(commands: tuple[list[str], list[str]], env: dict[str, str], cwd: Path, runs: int) -> list[Cost]:
    """Median times and peak memory of each command. The first round only fills caches."""
    rounds = [[measure(command, env, cwd) for command in commands] for _ in range(runs + 1)][1:]
    return [
        Cost(median(c.wall for c in costs), median(c.cpu for c in costs), max(c.megabytes for c in costs))
        for costs in zip(*rounds, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=11, help="timed runs of each command (default: %(default)s)")
    parser.add_argument("--runtime", metavar="PATH", help="as for dshconf")
    parser.add_argument("-k", metavar="TEXT", default="", help="only the cases that hold TEXT")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    try:
        runtime = find_runtime(options.runtime, Machine.current())
        dsh = runtime.command()
    except DshconfError as error:
        sys.exit(f"bench: {error}")
    print(
        f"dsh {runtime.version}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, medians of {options.runs} runs"
    )
    print(f"{'':32}{'wall ms':>9}{'dsh':>7}{'ratio':>7}{'CPU ms':>10}{'dsh':>7}{'ratio':>7}{'peak MB':>10}{'dsh':>6}")
    for ours, theirs in CASES:
        if options.k not in ours:
            continue
        with tempfile.TemporaryDirectory() as root:
            env = {
                "PATH": os.environ.get("PATH", os.defpath),
                "HOME": root,
                "DSH_HOME": os.path.join(root, "home"),
                "DSHCONF_RUNTIME": str(runtime.path),
                # dsh's defaults reach public hosts.
                "DSH_TELEMETRY_DISABLED": "1",
                "DEEPSEEK_BASE_URL": "http://127.0.0.1:9",
            }
            commands = [sys.executable, "-m", "dshconf", *shlex.split(ours)], [*dsh, *shlex.split(theirs)]
            a, b = compare(commands, env, Path(root), options.runs)
        print(
            f"{ours:32}{a.wall * 1000:9.0f}{b.wall * 1000:7.0f}{a.wall / b.wall:7.2f}"
            f"{a.cpu * 1000:10.0f}{b.cpu * 1000:7.0f}{a.cpu / b.cpu:7.2f}{a.megabytes:10.0f}{b.megabytes:6.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
