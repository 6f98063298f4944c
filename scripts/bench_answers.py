"""Hold `tools` against real boots: with rows of `headless` switched off, and with seeded faulty presets on `web`."""

from __future__ import annotations

import argparse
import contextlib
import json
import random
import subprocess
import sys
from collections import Counter
from typing import Any

import faulty_presets
from stage import Stage, scratch_stage

# A boot with no app left never ends by itself.
_BOOT_SECONDS = 30


def ask(stage: Stage, *arguments: str) -> Any:
    command = stage.dshconf(*arguments, "--format", "json")
    return json.loads(subprocess.run(command, env=stage.env, cwd=stage.cwd, capture_output=True, check=False).stdout)


def disagreement(rows: list[str]) -> str | None:
    with scratch_stage() as stage:
        patch = json.dumps([{"id": row, "disabled": True} for row in rows])
        (stage.home / "cordis.patch.yml").write_text(patch, encoding="utf-8")
        answer = ask(stage, "tools", "headless")
        with contextlib.suppress(subprocess.TimeoutExpired):
            command = stage.dsh("--profile", "headless", "hi")
            subprocess.run(command, env=stage.env, cwd=stage.cwd, input=b"", capture_output=True, timeout=_BOOT_SECONDS)
        differing = {tool["name"] for tool in answer["tools"]} ^ stage.offered
        return f"{sorted(differing)} differ; unknown: {answer['unknown']}" if differing or answer["unknown"] else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--presets", type=int, default=300)
    parser.add_argument("--only-presets", action="store_true")
    options = parser.parse_args()
    boots = range(options.seed, options.seed + options.presets // faulty_presets.PER_BOOT)
    verdicts: Counter[str] = Counter()
    for verdict, detail in (found for seed in boots for found in faulty_presets.verdicts(seed)):
        verdicts[verdict] += 1
        if detail:
            print(f"{verdict}: {detail}", flush=True)
    print(f"{options.presets} presets: {verdicts['wrong']} answers wrong; {dict(verdicts)}")
    if options.only_presets:
        return int(verdicts["wrong"] > 0)
    with scratch_stage() as stage:
        rows = [row["id"] for row in ask(stage, "explain", "headless")["rows"] if row["state"] == "on"]
    chance = random.Random(options.seed)
    cases = [[row] for row in rows] + [chance.sample(rows, 2) for _ in range(options.pairs)]
    wrong = 0
    for case in cases:
        if fault := disagreement(case):
            wrong += 1
            print(f"without {' and '.join(case)}: {fault}", flush=True)
    print(f"{len(rows)} rows and {options.pairs} pairs switched off: {wrong} answers wrong or unknown")
    return int(wrong + verdicts["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
