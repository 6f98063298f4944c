"""Measure the rescue commands on the real dsh: the boots that `bisect` takes, and what a launch adds to a boot."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from dshconf.base.errors import DshconfError
from dshconf.boot.process.command_line import dsh_program
from dshconf.fs.machine import Machine
from dshconf.runtime.discovery import find_runtime
from dshconf.runtime.installation import Runtime

PROFILE = "sdk-minimal"  # it leaves as soon as its input ends, so a run is one boot and one shutdown
DSHCONF = (sys.executable, "-m", "dshconf")
ENTRIES, PACKAGES, DIRECT, FILES_EACH = 64, 500, 20, 40


@dataclass(frozen=True)
class Bench:
    root: Path
    runtime: Runtime

    @property
    def profile(self) -> Path:
        (folder := self.root / "home" / "profiles" / PROFILE).mkdir(parents=True, exist_ok=True)
        return folder

    def run(self, *command: str, status: int = 0) -> tuple[float, str]:
        """The seconds that it took, and its output."""
        env = {
            **{name: value for name, value in os.environ.items() if name.upper() in ("PATH", "SYSTEMROOT")},
            **dict.fromkeys(("HOME", "USERPROFILE"), str(self.root)),
            "DSH_HOME": str(self.root / "home"),
            "DSHCONF_RUNTIME": str(self.runtime.path),
            # dsh's defaults reach public hosts.
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_BASE_URL": "http://127.0.0.1:9",
        }
        began = time.perf_counter()
        done = subprocess.run(command, env=env, cwd=self.root, input="", capture_output=True, text=True, timeout=900)
        if done.returncode != status or "Traceback" in done.stderr:
            sys.exit(f"bench: {' '.join(command)} exited with {done.returncode}\n{done.stderr}")
        return time.perf_counter() - began, done.stdout


def bisect_cost(bench: Bench, culprit: int) -> tuple[int, float]:
    """Trials and seconds. The culprit leaves without a word, so that nothing points to it."""
    (bench.profile / "idle.mjs").write_text("export function apply() {}\n")
    (bench.profile / "exit.mjs").write_text("export function apply() { process.exit(3); }\n")
    names = ["exit" if number == culprit else "idle" for number in range(1, ENTRIES + 1)]
    entries = (f"- insert: [{{id: row{number}, name: ./{name}.mjs}}]\n" for number, name in enumerate(names, 1))
    (bench.profile / "cordis.patch.yml").write_text("".join(entries))
    seconds, output = bench.run(*DSHCONF, "bisect", PROFILE, "--format", "json", status=1)
    answer = json.loads(output)
    if [place["line"] for place in answer["culprits"]] != [culprit]:
        sys.exit(f"bench: bisect blamed {answer['culprits']}, and the culprit is on line {culprit}")
    return answer["trials"], seconds


def launch_cost(bench: Bench, packages: int, runs: int, work: str) -> tuple[float, float, float]:
    """Median seconds without the work, with it, and of their difference in a round. The first round fills caches."""
    for package in range(packages):
        (folder := bench.profile / "node_modules" / f"package-{package}" / "lib").mkdir(parents=True)
        (folder.parent / "package.json").write_text(json.dumps({"name": folder.parent.name, "version": "1.0.0"}))
        for number in range(FILES_EACH - 1):
            (folder / f"{number}.js").write_text("export {};\n")
    launch = (*DSHCONF, "launch", PROFILE)
    commands = [(*dsh_program(bench.runtime), "--profile", PROFILE), (*launch, "--recover")]
    if work == "recording":  # a launch with an overlay is not recorded
        (bench.root / "empty.yml").write_text("[]\n")
        bench.run(*commands[0])
        manifest = json.loads((file := bench.profile / "package.json").read_text())
        direct = {f"package-{package}": "1.0.0" for package in range(min(packages, DIRECT))}
        file.write_text(json.dumps(manifest | {"dependencies": direct}))
        commands = [(*launch, "--patch", "empty.yml"), launch]
    rounds = [[bench.run(*command)[0] for command in commands] for _ in range(runs + 1)][1:]
    return median(r[0] for r in rounds), median(r[1] for r in rounds), median(r[1] - r[0] for r in rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9, help="timed runs of each boot (default: %(default)s)")
    parser.add_argument("--runtime", metavar="PATH", help="as for dshconf")
    parser.add_argument("--only", choices=("bisect", "launch"))
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    try:
        runtime = find_runtime(options.runtime, Machine.current())
        dsh_program(runtime)
    except DshconfError as error:
        sys.exit(f"bench: {error}")
    load = f", load {os.getloadavg()[0]:.1f}" if sys.platform != "win32" else ""
    print(f"dsh {runtime.version}, profile {PROFILE}, {os.cpu_count()} cores{load}")
    for culprit in (1, 23, ENTRIES) if options.only != "launch" else ():
        with tempfile.TemporaryDirectory() as root:
            trials, seconds = bisect_cost(Bench(Path(root), runtime), culprit)
        print(f"bisect, culprit {culprit:2} of {ENTRIES}: {trials:2} boots, {seconds:.1f} s", flush=True)
    cases = [("--recover", 0), ("--recover", PACKAGES), ("recording", PACKAGES)]
    for work, packages in cases if options.only != "bisect" else ():
        with tempfile.TemporaryDirectory() as root:
            plain, longer, added = launch_cost(Bench(Path(root), runtime), packages, options.runs, work)
        print(
            f"{work}, {packages * FILES_EACH:5} files in node_modules: adds {added:.3f} s "
            f"({longer:.2f} s against {plain:.2f} s, medians of {options.runs})",
            flush=True,
        )


if __name__ == "__main__":
    main()
