"""Show how the CPU time of edits grows, from one size to ten times that."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bench import Cost, measure
from stage import Stage, scratch_stage

_FIX_ALL = ("check", "web", "--fix", "--unsafe-fixes", "--yes")
# Each is a line of a row, and no fix leaves it as it is.
_SAFE, _UNSAFE, _WIDENS = "disabled: 'true'", "enabled: false", "disabled: off"
_UNREADABLE = "config: {key: @scope/name}"
_MIXED = (_SAFE, _UNSAFE, "disabeld: true", "config: {key: '!!js process.env.KEY'}", "config: {key: “value”}")
_ADD_AND_SET = "add_mcp(f's{n}', {'command': 'node'}).set(f'mcp-s{n}', 'config.command', 'sh')"


def _write_rows(stage: Stage, lines: tuple[str, ...], count: int) -> list[str]:
    """Write an overlay of rows that have these lines in turn, and return the option that names it."""
    rows = (f"    - id: r{n}\n      name: ./plugin.mjs\n      {lines[n % len(lines)]}\n" for n in range(count))
    (stage.cwd / "rows.yml").write_text("".join(["- insert:\n", *rows]), encoding="utf-8")
    return ["--patch", "rows.yml"]


def fixes(lines: tuple[str, ...], stage: Stage, count: int) -> Cost:
    cost = measure(stage.dshconf(*_FIX_ALL, *_write_rows(stage, lines, count)), stage)
    text = (stage.cwd / "rows.yml").read_text(encoding="utf-8")
    if left := [line for line in lines if line in text]:
        sys.exit(f"bench: check --fix has left {left}")
    return cost


def calls(call: str, stage: Stage, count: int) -> Cost:
    script = f"import dshconf\noverlay = dshconf.load('web').overlay()\nfor n in range({count}): overlay.{call}"
    return measure([sys.executable, "-c", script], stage)


def switches(stage: Stage, count: int) -> Cost:
    names, patch = (f"r{n}" for n in range(count)), _write_rows(stage, ("config: {}",), count)
    return measure(stage.dshconf("disable", "web", *names, "--layer", "rows.yml", *patch), stage)


def doctor(stage: Stage, count: int) -> Cost:
    return measure(stage.dshconf("doctor", "web", "--no-boot", *_write_rows(stage, (_UNSAFE,), count)), stage)


class GrowthCase(NamedTuple):
    title: str
    size: int
    run: Callable[[Stage, int], Cost]
    bar: int | None = 12


CASES = (
    GrowthCase("`check --fix`, safe fixes of one rule", 200, partial(fixes, (_SAFE,))),
    GrowthCase("`check --fix`, unsafe fixes of one rule", 200, partial(fixes, (_UNSAFE,))),
    GrowthCase("`check --fix`, five kinds of fix", 200, partial(fixes, _MIXED)),
    GrowthCase("`Overlay.insert`", 200, partial(calls, "insert(f'r{n}', './plugin.mjs', {'n': n})")),
    GrowthCase("`Overlay.add_mcp`, then `set`", 20, partial(calls, _ADD_AND_SET)),
    # Each step of these reads the whole profile again, so larger sizes would show quadratic growth.
    GrowthCase("`check --fix`, fixes that each need a yes", 2, partial(fixes, (_WIDENS,)), None),
    GrowthCase("`check --fix`, syntax errors in one entry", 5, partial(fixes, (_UNREADABLE,)), None),
    GrowthCase("`disable` of as many rows", 10, switches, None),
    GrowthCase("`doctor --no-boot`, faults that it can mend", 2, doctor, None),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", metavar="TEXT", default="", help="only the cases that hold TEXT")
    wanted = parser.parse_args().k
    print("| Work | Sizes | CPU time, s | Ratio | Bar | Peak MB |\n|---|---|---|---|---|---|")
    with scratch_stage() as stage:
        (stage.cwd / "plugin.mjs").write_text("export function apply() {}\n", encoding="utf-8")
        fixes((_UNSAFE,), stage, 1)  # this fills the cache
        for case in CASES:
            if wanted in case.title:
                small, large = case.run(stage, case.size), case.run(stage, 10 * case.size)
                ratio = large.cpu / small.cpu
                sizes, times = f"{case.size:,} / {10 * case.size:,}", f"{small.cpu:.2f} / {large.cpu:.2f}"
                verdict = f"{ratio:.1f} (missed)" if case.bar and ratio > case.bar else f"{ratio:.1f}"
                cells = (case.title, sizes, times, verdict, str(case.bar or "none"), f"{large.megabytes:.0f}")
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
