"""Time dshconf against the real dsh: whole processes, run in turn. Needs a POSIX system, for `wait4`."""

from __future__ import annotations

import argparse
import json
import mmap
import os
import re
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

DUMP = "dsh --profile web --dump-config"
OLDER = "deepseek-harness-runtime-bin==0.1.5rc1"
_ROW = "    - id: row-{0}-{1}\n      name: ./plugin.mjs\n      config:\n        n: {0}.{1}\n"
_SKILL = "---\nname: skill-{0}\ndescription: Use this for task {0}.\n---\n" + "Do the next step.\n" * 300
HEADLESS = "dsh --profile headless hi"


class Case(NamedTuple):
    """Two commands, and the bar for the ratio of their times. `{rows}x{layers}` stands for generated overlays."""

    ours: str
    against: str
    bar: float
    runs: int = 11
    before: str = ""  # a command that prepares each run of ours, and is not timed
    home: Literal["stock", "plugins", "plugins, first run", "200 skills"] = (
        "stock"  # before a first run, the cache is emptied
    )

    @property
    def label(self) -> str:
        return f"`{self.ours}`" + ("" if self.home == "stock" else f", {self.home}")


def cases() -> Iterator[Case]:
    yield Case("compose web", DUMP, 0.75, 31)
    yield Case("explain web sandbox-policy", DUMP, 0.75, 31)
    for pattern in ("*-win_amd64", "*-macosx_*", "*-manylinux_*", "app-*"):  # as far as the tests have installed them
        for folder in filter(Path.is_dir, Path(sys.prefix, "runtimes").glob(pattern)):
            yield Case(f"compose web --runtime {shlex.quote(str(folder))}", "compose web", 1.25, 31)
    for command in ("compose web", "check web"):
        yield Case(f"{command} --runtime UNTESTED", command, 1.1, 31)
    yield Case("compose web 20000x200", f"{DUMP} 20000x200", 0.33, 5)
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
    for command in ("check web", "why web large_0_0", "diff web --patch mine.yml"):
        yield Case(command, DUMP, 2, home="plugins")
        yield Case(command, DUMP, 8, 5, home="plugins, first run")
    yield Case("check web", DUMP, 2, home="200 skills")
    yield Case("check headless --live", HEADLESS, 1.5, 5, home="plugins")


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
        shutil.copy(stage.dsh()[0], copy)
        with copy.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
            for found in [found.start(1) for found in re.finditer(rb'"version": "0.2.1-rc.(2)"', data)]:
                data[found] = ord("9")
    return copy


def command_of(text: str, stage: Stage, turn: int) -> list[str]:
    words: list[str] = []
    for word in shlex.split(text):
        rows, _, layers = word.partition("x")
        if rows.isdigit():
            words += overlays(stage, int(rows), int(layers))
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


def compare(case: Case) -> list[Cost]:
    """Median times and peak memory of each command. A first round fills caches, unless a single run takes long."""
    with scratch_stage() as stage:
        (stage.cwd / "mine.yml").write_text("- id: sandbox-policy\n  config:\n    mode: read-only\n", encoding="utf-8")
        (stage.cwd / "servers.yml").write_text(json.dumps([{"insert": list(map(server, range(20)))}]), encoding="utf-8")
        texts = [text for text in (case.before, case.ours, case.against) if text]
        for number in range(200 * (case.home == "200 skills")):
            (folder := stage.home / "skills" / f"skill-{number}").mkdir(parents=True)
            (folder / "SKILL.md").write_text(_SKILL.format(number), encoding="utf-8")
        if case.home.startswith("plugins"):
            large_plugins.install(stage.home, "web", "@deepseek-ai/dsh-web-app")
            large_plugins.install(stage.home, "headless", "@deepseek-ai/dsh-headless")
        rounds = []
        for turn in range(case.runs + (case.runs > 1)):
            if case.home == "plugins, first run":
                shutil.rmtree(Path(stage.env["XDG_CACHE_HOME"], "dshconf"), ignore_errors=True)
            rounds.append([measure(command_of(text, stage, turn), stage) for text in texts])
    timed = [costs[-2:] for costs in rounds[-case.runs :]]
    return [
        Cost(median(c.wall for c in costs), median(c.cpu for c in costs), max(c.megabytes for c in costs))
        for costs in zip(*timed, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", metavar="TEXT", default="", help="only the cases that hold TEXT")
    wanted = parser.parse_args().k
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}\n")
    print("| dshconf | Against | Time, s | Ratio | Bar | CPU ratio | Peak MB |\n|---|---|---|---|---|---|---|")
    for case in cases():
        if wanted in case.label:
            a, b = compare(case)
            ratio = f"{a.wall / b.wall:.2f}{'' if a.wall / b.wall <= case.bar else ' (missed)'}"
            cells = (case.label, f"`{case.against}`", f"{a.wall:.2f} / {b.wall:.2f}", ratio, f"{case.bar:g}")
            print(
                "|",
                " | ".join((*cells, f"{a.cpu / b.cpu:.2f}", f"{a.megabytes:.0f} / {b.megabytes:.0f}")),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
