"""Show how the CPU time of edits grows, from one size to ten times that."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bench import Cost, measure
from stage import Stage, scratch_stage

GOAL = 12  # the most times as long that ten times the size may take
_FIX_ALL = ("check", "web", "--fix", "--unsafe-fixes", "--yes")
# Each is a line of a row, and no fix leaves it as it is.
_SAFE, _UNSAFE, _WIDENS = "disabled: 'true'", "enabled: false", "disabled: off"
_MISSPELT, _UNREADABLE = "disabeld: true", "config: {key: @scope/name}"
_MIXED = (_SAFE, _UNSAFE, _MISSPELT, "config: {key: '!!js process.env.KEY'}", "config: {key: “value”}")
_ADD_AND_SET = "add_mcp(f's{n}', {'command': 'node'}).set(f'mcp-s{n}', 'config.command', 'sh')"


def _rows(lines: tuple[str, ...], count: int) -> str:
    """Return a patch that inserts rows, which have these lines in turn."""
    rows = (f"    - id: r{n}\n      name: ./plugin.mjs\n      {lines[n % len(lines)]}\n" for n in range(count))
    return "".join(["- insert:\n", *rows])


def _write_overlay(stage: Stage, text: str, name: str = "rows.yml") -> list[str]:
    """Write an overlay, and return the option that names it."""
    (stage.cwd / name).write_text(text, encoding="utf-8")
    return ["--patch", name]


def _require(stage: Stage, name: str, line: str, count: int) -> None:
    if (found := (stage.cwd / name).read_text(encoding="utf-8").count(line)) != count:
        sys.exit(f"bench: {name} holds `{line}` {found} times, and not {count}")


def fixes(lines: tuple[str, ...], stage: Stage, count: int) -> Cost:
    cost = measure(stage.dshconf(*_FIX_ALL, *_write_overlay(stage, _rows(lines, count))), stage)
    for line in lines:
        _require(stage, "rows.yml", line, 0)
    return cost


def aliased_fixes(stage: Stage, count: int) -> Cost:
    text = _rows((f"{_UNSAFE}\n      config: *shared",), count).replace("*shared", "&shared {limit: 1}", 1)
    cost = measure(stage.dshconf(*_FIX_ALL, *_write_overlay(stage, text)), stage)
    _require(stage, "rows.yml", _UNSAFE, 0)
    return cost


def calls(call: str, stage: Stage, count: int) -> Cost:
    script = f"import dshconf\noverlay = dshconf.load('web').overlay()\nfor n in range({count}): overlay.{call}"
    return measure([sys.executable, "-c", script], stage)


def own_rows(stage: Stage, count: int) -> Cost:
    _write_overlay(stage, _rows(("config: {}",), count))
    script = "import dshconf\noverlay = dshconf.load('web', patches=['rows.yml']).overlay()\n"
    script += f"for n in range({count}): overlay.set(f'r{{n}}', 'config.n', n)"
    return measure([sys.executable, "-c", script], stage)


def switches(action: str, stage: Stage, count: int) -> Cost:
    """Switch rows of one overlay in another, to which `disable` adds entries, and from which `enable` takes them."""
    names, is_off = [f"r{n}" for n in range(count)], action == "enable"
    entries = "".join(f"- id: {name}\n  disabled: true\n" for name in names) if is_off else "[]\n"
    patches = [*_write_overlay(stage, _rows(("config: {}",), count)), *_write_overlay(stage, entries, "off.yml")]
    cost = measure(stage.dshconf(action, "web", *names, "--layer", "off.yml", *patches), stage)
    _require(stage, "off.yml", "disabled: true", 0 if is_off else count)
    return cost


def doctor(stage: Stage, count: int) -> Cost:
    patch = _write_overlay(stage, _rows((_UNSAFE, _MISSPELT, _WIDENS), count))
    return measure(stage.dshconf("doctor", "web", "--no-boot", *patch), stage)


class GrowthCase(NamedTuple):
    title: str
    size: int
    run: Callable[[Stage, int], Cost]


CASES = (
    GrowthCase("`check --fix`, safe fixes of one rule", 200, partial(fixes, (_SAFE,))),
    GrowthCase("`check --fix`, unsafe fixes of one rule", 200, partial(fixes, (_UNSAFE,))),
    GrowthCase("`check --fix`, five kinds of fix", 200, partial(fixes, _MIXED)),
    GrowthCase("`check --fix`, fixes that each need a yes", 100, partial(fixes, (_WIDENS,))),
    GrowthCase("`check --fix`, in a file with aliases", 100, aliased_fixes),
    GrowthCase("`check --fix`, syntax errors in one entry", 5, partial(fixes, (_UNREADABLE,))),
    GrowthCase("`Overlay.insert`", 200, partial(calls, "insert(f'r{n}', './plugin.mjs', {'n': n})")),
    GrowthCase("`Overlay.add_mcp`, then `set`", 20, partial(calls, _ADD_AND_SET)),
    GrowthCase("`Overlay.set` on the profile's own rows", 100, own_rows),
    GrowthCase("`disable` of as many rows", 200, partial(switches, "disable")),
    GrowthCase("`enable` of as many rows", 200, partial(switches, "enable")),
    GrowthCase("`doctor --no-boot`, faults that it can mend", 100, doctor),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", metavar="TEXT", default="", help="only the cases that hold TEXT")
    wanted = parser.parse_args().k
    print("| Work | Sizes | CPU time, s | Ratio | Goal | Peak MB |\n|---|---|---|---|---|---|")
    with scratch_stage() as stage:
        (stage.cwd / "plugin.mjs").write_text("export function apply() {}\n", encoding="utf-8")
        fixes((_UNSAFE,), stage, 1)  # this fills the cache
        for case in CASES:
            if wanted in case.title:
                small, large = case.run(stage, case.size), case.run(stage, 10 * case.size)
                ratio = large.cpu / small.cpu
                sizes, times = f"{case.size:,} / {10 * case.size:,}", f"{small.cpu:.2f} / {large.cpu:.2f}"
                verdict = f"{ratio:.1f} (missed)" if ratio > GOAL else f"{ratio:.1f}"
                cells = (case.title, sizes, times, verdict, str(GOAL), f"{large.megabytes:.0f}")
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
