"""Measure what the companion bundle adds to a start of dsh, on each tested version."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

PROFILE = "sdk"  # it has skills, and leaves as soon as its input ends, so a run includes the start of dshconf
GOAL_MS = 50
PAUSE_SECONDS = 1  # for the dshconf that a run leaves behind


class Cost(NamedTuple):
    wall_ms: float
    cpu_ms: float  # of dsh's own process; Windows gives 0


def tested_runtimes() -> list[str]:
    support = Path(__file__).resolve().parents[1] / "tests" / "support"
    code = "import runtimes; print(*map(runtimes.wheel, runtimes.VERSIONS), sep='\\n')"
    return subprocess.check_output([sys.executable, "-c", code], cwd=support, text=True).splitlines()


def run(root: Path, *command: str) -> Cost:
    env = {
        **{name: value for name, value in os.environ.items() if name.upper() in ("PATH", "SYSTEMROOT")},
        **dict.fromkeys(("HOME", "USERPROFILE"), str(root)),
        "DSH_HOME": str(root / "home"),
        # dsh's defaults reach public hosts.
        "DSH_TELEMETRY_DISABLED": "1",
        "DEEPSEEK_BASE_URL": "http://127.0.0.1:9",
    }
    before, began = os.times(), time.perf_counter()
    done = subprocess.run(command, env=env, cwd=root, input="", capture_output=True, text=True, timeout=300)
    wall, after = time.perf_counter() - began, os.times()
    if done.returncode:
        sys.exit(f"bench: {' '.join(command)} exited with {done.returncode}\n{done.stderr}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(wall * 1000, cpu * 1000)


def measure(runtime: str, runs: int) -> list[tuple[Cost, Cost]]:
    """Return each round's cost without the companion, and with it. The first round fills caches."""
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        plain, accompanied = Path(one), Path(other)
        run(accompanied, sys.executable, "-m", "dshconf", "bundle", "add", PROFILE, "companion", "--runtime", runtime)
        rounds = []
        for number in range(runs + 1):
            costs = {}
            for root in (plain, accompanied) if number % 2 else (accompanied, plain):
                costs[root] = run(root, runtime, "--profile", PROFILE)
                time.sleep(PAUSE_SECONDS)
            rounds.append((costs[plain], costs[accompanied]))
        if not list(accompanied.rglob("named-last-good")):
            sys.exit(f"bench: the companion has recorded nothing on {runtime}")
    return rounds[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15, help="timed rounds (default: %(default)s)")
    parser.add_argument(
        "--runtime", metavar="PATH", action="append", help="a wheel's executable (default: each tested)"
    )
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    print(f"What the companion adds to a run of {PROFILE}, as medians of {options.runs} (goal: under {GOAL_MS} ms)")
    for runtime in options.runtime or tested_runtimes():
        version = subprocess.check_output([runtime, "--version"], text=True).strip()
        rounds = measure(runtime, options.runs)
        wall = median(longer.wall_ms - plain.wall_ms for plain, longer in rounds)
        cpu = median(longer.cpu_ms - plain.cpu_ms for plain, longer in rounds)
        whole = median(plain.wall_ms for plain, _ in rounds)
        print(f"dsh {version}: {wall:+.0f} ms, and {cpu:+.0f} ms of CPU time, to {whole:.0f} ms", flush=True)


if __name__ == "__main__":
    main()
