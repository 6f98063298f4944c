"""Time what a person waits for: the interface's first screen and search, and `import dshconf`."""

from __future__ import annotations

import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from statistics import median

from stage import Stage, scratch_stage

_RUNS = 5


def wait_for(terminal: int, text: str) -> float:
    start, seen = time.perf_counter(), b""
    while text.encode() not in seen:
        if not select.select([terminal], [], [], 60)[0]:
            sys.exit(f"bench: the interface never showed {text!r}")
        seen += os.read(terminal, 1 << 16)
    return time.perf_counter() - start


def settle(terminal: int) -> None:
    while select.select([terminal], [], [], 0.4)[0]:
        os.read(terminal, 1 << 16)


def session(stage: Stage) -> tuple[float, float, float]:
    """Seconds to the first screen, seconds for the slowest key of a search, and peak megabytes."""
    terminal, child_side = pty.openpty()
    fcntl.ioctl(child_side, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
    command, env = stage.dshconf("tui", "web"), stage.env | {"TERM": "xterm-256color"}
    child = subprocess.Popen(command, env=env, cwd=stage.cwd, stdin=child_side, stdout=child_side, stderr=child_side)
    first, answers = wait_for(terminal, "inserted at"), []
    for key in "/web_":
        settle(terminal)
        os.write(terminal, key.encode())
        answers += [] if key == "/" else [wait_for(terminal, " of ")]
    for key in "\rq":
        settle(terminal)
        os.write(terminal, key.encode())
    settle(terminal)
    usage = os.wait4(child.pid, 0)[2]
    child.returncode = 0
    os.close(terminal)
    os.close(child_side)
    return first, max(answers), usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))


def main() -> None:
    print("| `dshconf tui web` | First screen, s | Slowest key of a search, ms | Peak MB |\n|---|---|---|---|")
    for extra in (0, 2000):
        with scratch_stage() as stage:
            rows = [
                {"id": f"row-{n}", "name": "@deepseek-ai/dsh-time-context", "config": {"n": n}} for n in range(extra)
            ]
            (stage.home / "cordis.patch.yml").write_text(json.dumps([{"insert": rows}], indent=1), encoding="utf-8")
            first, search, memory = map(median, zip(*(session(stage) for _ in range(_RUNS)), strict=True))
        label = f"with {extra:,} more rows" if extra else "as shipped"
        print(f"| {label} | {first:.2f} | {search * 1000:.0f} | {memory:.0f} |")
    timed = "import time; start = time.perf_counter(); import dshconf; print(time.perf_counter() - start)"
    seconds = median(float(subprocess.check_output([sys.executable, "-c", timed])) for _ in range(_RUNS))
    print(f"\n`import dshconf` takes {seconds * 1000:.1f} ms.")


if __name__ == "__main__":
    main()
