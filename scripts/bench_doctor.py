"""Measure `doctor` on a profile of fourteen plugins, in multiples of one real turn of plain dsh with the sound ones."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import time
from statistics import median
from typing import NamedTuple

from stage import Stage, scratch_stage

PLUGINS, CULPRITS = 14, (4, 10)
_SOUND = """
export const inject = ["tools"];
export function apply(ctx) {
  ctx.tools.register({
    name: "tool_NUMBER", description: "A tool.", parameters: { type: "object", properties: {} },
    output: { schema: { type: "string" }, render: () => [] }, execute: async () => "done",
  });
}
"""
_IMPORTS = "import { gone } from '@deepseek-ai/dsh-tools';\nexport const apply = gone;\n"
_THROWS = "export function apply(ctx) { ctx.on('agent/pre-step', () => { throw new Error('no folder NUMBER'); }); }\n"
_CRASHES = "export function apply() { setImmediate(() => { throw new Error('no licence NUMBER'); }); }\n"
_VANISHES = "export function apply() { process.reallyExit(NUMBER); }\n"
_KILLS = "export function apply() { process.kill(process.pid, 'SIGKILL'); }\n"


class DoctorCase(NamedTuple):
    title: str
    culprits: tuple[str, ...]
    bar: float


CASES = (
    DoctorCase("a sound home", (), 1.5),
    DoctorCase("one culprit fails to import, and one fails every turn", (_IMPORTS, _THROWS), 8),
    DoctorCase("both fail every turn", (_THROWS, _THROWS), 8),
    DoctorCase("one crashes dsh, and one fails every turn", (_CRASHES, _THROWS), 8),
    DoctorCase("both end dsh without a word", (_VANISHES, _VANISHES), 8),
    DoctorCase("both have dsh killed, as a crash in native code does", (_KILLS, _KILLS), 8),
)


def install(stage: Stage, culprits: tuple[str, ...]) -> None:
    folder, sources = stage.home / "profiles" / "headless", dict(zip(CULPRITS, culprits, strict=False))
    names = [f"plugin-{number}" for number in range(PLUGINS)]
    for number, name in enumerate(names):
        (package := folder / "node_modules" / name).mkdir(parents=True, exist_ok=True)
        manifest = {"name": name, "version": "1.0.0", "type": "module", "dsh": {"bundle": {"patch": "patch.yml"}}}
        (package / "package.json").write_text(json.dumps(manifest))
        (package / "patch.yml").write_text(f"- insert: [{{id: {name}, name: {name}}}]\n")
        (package / "index.js").write_text(sources.get(number, _SOUND).replace("NUMBER", str(number)))
    bundles = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-headless", *names]
    profile = {"name": "mine", "version": "1.0.0", "dsh": {"profile": {"bundles": bundles}}}
    (folder / "package.json").write_text(json.dumps(profile))


def timed(stage: Stage, command: list[str], status: int) -> tuple[float, str]:
    began = time.perf_counter()
    done = subprocess.run(command, env=stage.env, cwd=stage.cwd, input="", capture_output=True, text=True, timeout=900)
    if done.returncode != status:
        sys.exit(f"bench: {' '.join(command)} exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return time.perf_counter() - began, done.stdout


def measure(stage: Stage, case: DoctorCase) -> tuple[float, float]:
    """Return the seconds of a real turn, and of `doctor`, which must have proved a remedy for each culprit."""
    install(stage, ())
    turn, _ = timed(stage, stage.dsh("--profile", "headless", "hi"), 0)
    install(stage, case.culprits)
    seconds, output = timed(stage, stage.dshconf("doctor", "--format", "json"), 1 if case.culprits else 0)
    answer = json.loads(output)
    blamed = sorted(remedy["finding"]["package"] for remedy in answer["remedies"])
    expected = sorted(f"plugin-{number}" for number in CULPRITS[: len(case.culprits)])
    if blamed != expected or answer["profiles"][0]["afterRemedies"]["turn"] != "yes":
        sys.exit(f"bench: doctor blamed {blamed}, and the culprits are {expected}")
    return turn, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each case (default: %(default)s)")
    parser.add_argument("-k", metavar="TEXT", default="", help="only the cases that hold TEXT")
    options = parser.parse_args()
    with scratch_stage() as stage:
        measure(stage, CASES[0])  # this unpacks dsh's native modules, and fills dshconf's cache
        for case in (case for case in CASES if options.k in case.title):
            pairs = [measure(stage, case) for _ in range(options.runs)]
            ratio, seconds = median(own / turn for turn, own in pairs), median(own for _, own in pairs)
            verdict = "met" if ratio <= case.bar else "MISSED"
            print(f"doctor, {case.title}: {ratio:.1f} turns ({seconds:.1f} s), bar {case.bar}: {verdict}", flush=True)


if __name__ == "__main__":
    main()
