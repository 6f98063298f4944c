"""Time dshconf against the real dsh: whole processes, run in turn. Needs a POSIX system, for `wait4`."""

from __future__ import annotations

import argparse
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Literal, NamedTuple

import large_plugins
from stage import Stage, scratch_stage

from dshconf.fs.machine import Machine
from dshconf.runtime.discovery import find_runtime
from dshconf.runtime.files import Texts, join
from dshconf.runtime.roles import PRESET_ROSTER

DUMP = "dsh --profile web --dump-config"
OLDER = "deepseek-harness-runtime-bin==0.1.5rc1"
_ROW = "    - id: row-{0}-{1}\n      name: ./plugin.mjs\n      config:\n        n: {0}.{1}\n"
_SKILL = "---\nname: skill-{0}\ndescription: Use this for task {0}.\n---\n" + "Do the next step.\n" * 300
_FAULTY = "- {id: tool-wbe, disabled: true}\n- {id: web, config: {searchProvider: none}}\n- {id: hmr, disabled: no}\n"
HEADLESS = "dsh --profile headless hi"
FEWEST_RUNS, PRECISION = 9, 0.04  # a case ends once its ratio is known to within this share of itself


# Before a first run the cache is emptied. An old home has a preset folder and the settings of 0.1.5.
Home = Literal[
    "stock",
    "plugins",
    "plugins, first run",
    "gated plugins",
    "200 skills",
    "old home",
    "20,000 files",
    "bad input",
    "huge .env",
]


class Case(NamedTuple):
    """Two commands, and the bar for the ratio of their times. `{rows}x{layers}` stands for generated overlays."""

    ours: str
    against: str
    bar: float
    runs: int = 31  # at most
    before: str = ""  # a command that prepares each run of ours, and is not timed
    after: str = ""  # and one that takes it back
    home: Home = "stock"

    @property
    def label(self) -> str:
        return f"`{self.ours}`" + ("" if self.home == "stock" else f", {self.home}")


def cases() -> Iterator[Case]:
    yield Case("compose web", DUMP, 0.6)
    yield Case("explain web sandbox-policy", DUMP, 0.75)
    for pattern in ("*-win_amd64", "*-macosx_*", "*-manylinux_*", "app-*"):  # as far as the tests have installed them
        for folder in filter(Path.is_dir, Path(sys.prefix, "runtimes").glob(pattern)):
            yield Case(f"compose web --runtime {shlex.quote(str(folder))}", "compose web", 1.25)
    for command in ("compose web", "check web"):
        yield Case(f"{command} --runtime UNTESTED", command, 1.1)
    yield Case("compose web 20000x200", f"{DUMP} 20000x200", 0.3, 9)
    for command in ("compose", "explain", "diff", "check"):
        for larger in ("20000x20", "20000x200"):
            yield Case(f"{command} web {larger}", f"{command} web 2000x20", 12, 1)
    yield Case("why headless read_image", HEADLESS, 0.25, 5)
    yield Case("why headless read_image --live", HEADLESS, 1.5, 5)
    yield Case("tools sdk --live", "dsh --profile sdk", 1.5, 5)
    for command in ("check web", "snapshot web -o web.snapshot", "diff web --patch mine.yml", "audit web"):
        yield Case(command, DUMP, 2)
    yield Case("snapshot web --patch servers.yml", DUMP, 3)
    yield Case(
        "diff a.snapshot web --patch servers.yml", DUMP, 3, before="snapshot web --patch servers.yml -o a.snapshot"
    )
    yield Case("upgrade web --runtime OLD --to NEW", DUMP, 3)
    yield Case("set web sandbox-policy config.mode ALTERNATE", DUMP, 2)
    yield Case("undo web", DUMP, 2, before="set web sandbox-policy config.mode read-only")
    for command in ("preset copy web standard mine", "disable web --tool web_fetch", "mcp import web mcp.json"):
        yield Case(command, DUMP, 2, after="undo web")
    yield Case("migrate web", DUMP, 5, after="undo web", home="old home")
    yield Case("check web --fix --patch 200-faults.yml", "check web --fix --patch 20-faults.yml", 5, 5)
    for home in ("plugins", "20,000 files"):
        yield Case("diff web --since good", DUMP, 3, home=home)
    goals: dict[Home, tuple[float, int]] = {"plugins": (1, 31), "plugins, first run": (5, 11)}
    for home, (bar, runs) in goals.items():
        for command in ("check web", "why web large_0_0", "diff web --patch mine.yml"):
            yield Case(command, DUMP, bar, runs, home=home)
        yield Case("set web sandbox-policy config.mode ALTERNATE", DUMP, bar, runs, home=home)
    yield Case("check web", DUMP, 2, home="200 skills")
    for command in ("check cut", "check web --patch cut.json", "plugins web --patch long-statement.yml"):
        yield Case(command, DUMP, 8, 1, home="bad input")
    yield Case("check web", DUMP, 8, 1, home="huge .env")
    yield Case("check headless --live", HEADLESS, 1.5, 5, home="plugins")
    yield Case("check web", DUMP, 2, home="gated plugins")
    yield Case("plugins web --on NEW", DUMP, 2, home="gated plugins")
    yield Case("plugins headless --on NEW --live", HEADLESS, 2, 5, home="plugins")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def overlays(stage: Stage, rows: int, layers: int) -> list[str]:
    """Each overlay inserts its share of the rows, and reconfigures a tenth of those of the overlay before it."""
    share, options = rows // layers, []
    (stage.cwd / "plugin.mjs").write_text("export function apply() {}\n", encoding="utf-8")
    for layer in range(layers):
        file = stage.cwd / f"{rows}x{layers}-{layer}.yml"
        options += ["--patch", str(file)]
        if not file.exists():
            inserted = (_ROW.format(layer, number) for number in range(share))
            changed = (
                f"- id: row-{layer - 1}-{n}\n  config:\n    n: {layer}.{n}\n" for n in range(0, share, 10) if layer
            )
            file.write_text("".join(["- insert:\n", *inserted, *changed]), encoding="utf-8")
    return options


def faults(stage: Stage, name: str) -> str:
    """Write an overlay anew, with as many faults of three kinds as its name says. Each has a safe fix."""
    kinds = ("      disabled: 'false'\n", "      disabeld: true\n", "      config: {key: !js process.env.KEY}\n")
    rows = (f"    - id: r{n}\n      name: cordis:group\n{kinds[n % 3]}" for n in range(int(name.partition("-")[0])))
    (stage.cwd / name).write_text("".join(["- insert:\n", *rows]), encoding="utf-8")
    return name


def furnish(stage: Stage, home: Home) -> None:
    """Write the files that the cases name, and fill the home."""
    files = {
        stage.cwd / "mine.yml": "- id: sandbox-policy\n  config:\n    mode: read-only\n",
        stage.cwd / "servers.yml": json.dumps([{"insert": list(map(server, range(20)))}]),
        stage.cwd / "mcp.json": json.dumps({f"s{n}": {"command": "node", "env": {"KEY": f"k{n}"}} for n in range(3)}),
    }
    if home == "200 skills":
        files |= {stage.home / f"skills/skill-{n}/SKILL.md": _SKILL.format(n) for n in range(200)}
    if home == "bad input":
        files[stage.home / "profiles/cut/package.json"] = '{"description": "' + 'say \\"hi\\" ' * 8000
        files[stage.cwd / "cut.json"] = "[" + '{"id": "a"}, ' * 20_000
        files[stage.cwd / "long-statement.yml"] = "- insert:\n    - {id: long, name: ./long.mjs}\n"
        files[stage.cwd / "long.mjs"] = f"export const table = [{'1,' * 3_000_000}]\nexport function apply() {{}}\n"
    if home == "huge .env":
        files[stage.home / ".env"] = "NAME=value\n" * 700_000
    if home == "old home":
        presets = next(find_runtime(older_wheel(), Machine.current()).lookup(PRESET_ROSTER))
        rows = Texts().read(join(presets, "presets/standard/agent.cordis.yml")).replace("fetch: true", "fetch: false")
        files[stage.home / ".agent-presets/mine/agent.cordis.yml"] = rows
        files[stage.home / "settings.yaml"] = "agent-presets: {default: mine}\nagent-default-model: {model: m}\n"
    if home.startswith("plugins") or home == "20,000 files":
        large_plugins.install(stage.home, "web", "@deepseek-ai/dsh-web-app", 1000 * (home == "20,000 files"))
        large_plugins.install(stage.home, "headless", "@deepseek-ai/dsh-headless")
        time.sleep(2)  # dshconf caches nothing by the time stamp of a file that is newer than this
    if home == "gated plugins":
        large_plugins.install(stage.home, "web", "@deepseek-ai/dsh-web-app", gated=12)
    for file, text in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    if home in ("plugins", "20,000 files"):
        measure(stage.dshconf("checkpoint", "web", "--name", "good"), stage)
    if home.startswith("plugins") or home == "20,000 files":
        (stage.home / "profiles/web/cordis.patch.yml").write_text(_FAULTY, encoding="utf-8")


def server(number: int) -> dict[str, object]:
    """An MCP row with six values that are masked."""
    env = {f"SETTING_{n}": f"value-{number}-{n}" for n in range(6)}
    config = {"transport": "stdio", "serverName": f"s{number}", "command": "node", "env": env}
    return {"id": f"s{number}", "name": "@deepseek-ai/dsh-mcp-client", "config": config}


def older_wheel() -> Path:
    """dsh 0.1.5, from where the tests keep it."""
    folder = Path(sys.prefix, "runtimes", OLDER.replace("==", "-"))
    if not (folder / "deepseek_harness_runtime").exists():
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder, OLDER], check=True
        )
    return folder


def renumbered(stage: Stage) -> Path:
    """The wheel's executable, calling itself by a number that was not tested."""
    if not (copy := stage.cwd.with_name("dsh")).exists():
        # In pieces, since a child's peak memory starts at that of its parent.
        with open(stage.dsh()[0], "rb") as source, copy.open("wb") as file:
            while piece := source.read(1 << 20) + source.readline(1 << 20):
                file.write(piece.replace(b'"version": "0.2.1-rc.2"', b'"version": "0.2.1-rc.9"'))
        copy.chmod(0o755)
    return copy


def command_of(text: str, stage: Stage, turn: int) -> list[str]:
    words: list[str] = []
    for word in shlex.split(text):
        rows, _, layers = word.partition("x")
        if rows.isdigit():
            words += overlays(stage, int(rows), int(layers))
        elif word.endswith("-faults.yml"):
            words.append(faults(stage, word))
        elif word == "UNTESTED":
            words.append(str(renumbered(stage)))
        elif word in ("OLD", "NEW"):
            words.append(str(older_wheel()) if word == "OLD" else stage.dsh()[0])
        else:
            words.append(("read-only", "workspace-write")[turn % 2] if word == "ALTERNATE" else word)
    return stage.dsh(*words[1:]) if words[0] == "dsh" else stage.dshconf(*words)


def measure(command: list[str], stage: Stage) -> Cost:
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, env=stage.env, cwd=stage.cwd, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.read().decode(errors="replace")
    # Exit 1 is an answer, such as "there are differences", unless it comes from a crash.
    if child.returncode not in (0, 1) or (child.returncode and "Error" in said):
        sys.exit(f"bench: {shlex.join(command[:9])} exited with {child.returncode}\n{said}")
    unit = 1 << (20 if sys.platform == "darwin" else 10)
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit)


class Timing(NamedTuple):
    """The costs of our command and of the other one, round by round."""

    ours: list[Cost]
    theirs: list[Cost]

    @property
    def ratios(self) -> list[float]:
        """Both commands of a round meet the same load, so their ratio varies less than their times do."""
        return sorted(a.wall / b.wall for a, b in zip(self.ours, self.theirs, strict=True))

    @property
    def bounds(self) -> tuple[float, float]:
        """The range in which the true median of the ratio lies nine times in ten, whatever the noise is like."""
        ratios, count = self.ratios, len(self.ours)
        dropped = 0
        while sum(math.comb(count, below) for below in range(dropped + 2)) <= 0.05 * 2**count:
            dropped += 1
        return ratios[dropped], ratios[-1 - dropped]

    def is_settled(self, bar: float) -> bool:
        """Tell whether the ratio is known closely enough, and on which side of the bar it lies."""
        if len(self.ours) < FEWEST_RUNS:
            return False
        low, high = self.bounds
        return high - low <= 2 * PRECISION * median(self.ratios) and not low <= bar < high


def run_once(case: Case, text: str, stage: Stage, turn: int) -> Cost:
    """In a case of one round, neither command may gain by what the other has cached."""
    if case.home == "plugins, first run" or case.runs == 1:
        shutil.rmtree(Path(stage.env["XDG_CACHE_HOME"], "dshconf"), ignore_errors=True)
    return measure(command_of(text, stage, turn), stage)


def compare(case: Case) -> Timing:
    """Run both commands in turn until their ratio is settled. A first round fills caches, unless it is the only one."""
    timing = Timing([], [])
    with scratch_stage() as stage:
        furnish(stage, case.home)
        texts = [text for text in (case.before, case.ours, case.against) if text]
        for turn in range(case.runs + (case.runs > 1)):
            *_, ours, theirs = (run_once(case, text, stage, turn) for text in texts)
            if case.after:
                measure(command_of(case.after, stage, turn), stage)
            if turn or case.runs == 1:
                timing.ours.append(ours)
                timing.theirs.append(theirs)
            if timing.is_settled(case.bar):
                break
    return timing


def summary(costs: list[Cost]) -> Cost:
    return Cost(median(c.wall for c in costs), median(c.cpu for c in costs), max(c.megabytes for c in costs))


def row_of(case: Case, timing: Timing) -> str:
    """A bar counts as met only if the whole range of the ratio is within it."""
    a, b = summary(timing.ours), summary(timing.theirs)
    low, high = timing.bounds
    cells = (
        case.label,
        f"`{case.against}`",
        f"{a.wall:.2f} / {b.wall:.2f}",
        f"{median(timing.ratios):.2f}{'' if high <= case.bar else ' (missed)'}",
        f"{low:.2f} to {high:.2f}",
        f"{case.bar:g}",
        str(len(timing.ours)),
        f"{a.cpu / b.cpu:.2f}",
        f"{a.megabytes:.0f} / {b.megabytes:.0f}",
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", metavar="TEXT", default="", help="only the cases that hold TEXT")
    wanted = parser.parse_args().k
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}\n")
    print("| dshconf | Against | Time, s | Ratio | Range | Bar | Runs | CPU ratio | Peak MB |\n" + "|---" * 9 + "|")
    for case in cases():
        if wanted in case.label:
            print(row_of(case, compare(case)), flush=True)


if __name__ == "__main__":
    main()
