"""Time the npm build against this virtual environment. Needs micromamba, and Node.js with npm on PATH."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from bench import measure
from stage import scratch_stage

COMMANDS = ("--version", "compose web", "why headless read_image", "check web")
RUNS = 21
GOAL_MS = 80


def installed(folder: Path) -> Path:
    system = subprocess.check_output(["node", "-p", "`${process.platform}-${process.arch}`"], text=True).strip()
    build = [sys.executable, str(Path(__file__).with_name("build_npm.py")), system, "--out", str(folder / "packed")]
    subprocess.run(build, check=True)
    install = ["npm", "install", "--global", "--offline", "--silent", "--prefix", str(folder)]
    subprocess.run([*install, *map(str, (folder / "packed").iterdir())], check=True)
    return folder / "bin/dshconf"


def main() -> None:
    node = shutil.which("node") or sys.exit("bench: node is not on PATH")
    with tempfile.TemporaryDirectory() as folder, scratch_stage() as stage:
        programs = ([node, str(installed(Path(folder)))], [str(Path(sys.executable).with_name("dshconf"))])
        stage.env["DSHCONF_RUNTIME"] = stage.dsh()[0]
        print("\nNode.js", subprocess.check_output([node, "--version"], text=True))
        print(f"| dshconf | npm, ms | venv, ms | More (goal: {GOAL_MS}) | More CPU |\n|---|---|---|---|---|")
        for command in COMMANDS:
            rounds = [[measure([*start, *command.split()], stage) for start in programs] for _ in range(RUNS + 1)][1:]
            npm, venv = (1000 * median(cost.wall for cost in costs) for costs in zip(*rounds, strict=True))
            cpu = 1000 * median(ours.cpu - theirs.cpu for ours, theirs in rounds)
            more = f"{npm - venv:.0f}{' (missed)' if npm - venv > GOAL_MS else ''}"
            print(f"| `{command}` | {npm:.0f} | {venv:.0f} | {more} | {cpu:.0f} |", flush=True)


if __name__ == "__main__":
    main()
