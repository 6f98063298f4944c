"""Evaluate expressions that may run long in a child process, which can always be killed."""

from __future__ import annotations

import contextlib
import json
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Sequence
from typing import Any

from dshconf.fs.own_command import windowless_flags
from dshconf.mount.expressions import worker
from dshconf.syntax import limits

_START_SECONDS = 30
_HANG_SECONDS = limits.EXPRESSION_SECONDS * 7  # by the clock, and so with room for a busy machine


def in_child(sources: Sequence[str], request: dict[str, Any]) -> list[dict[str, Any]]:
    answers: list[dict[str, Any]] = []
    wasted = 0.0
    while len(answers) < len(sources) and wasted < limits.EXPRESSIONS_SECONDS:
        with contextlib.closing(_run(request | {"sources": sources[len(answers) :]})) as results:
            for answer, seconds in results:
                answers.append(answer)
                wasted += seconds if seconds > limits.EXPRESSION_SECONDS / 4 else 0
                if wasted >= limits.EXPRESSIONS_SECONDS:
                    break
    return answers + [{"unknown": ["time-used-up"]}] * (len(sources) - len(answers))


def _run(request: dict[str, Any]) -> Generator[tuple[dict[str, Any], float], None, None]:
    """Answers with the time that each took. It ends early, with a last "unknown", if the child hangs or dies."""
    command = [sys.executable, "-I", "-S", worker.__file__]
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    pipe, flags = subprocess.PIPE, windowless_flags()
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, creationflags=flags) as child:

        def talk() -> None:
            assert child.stdin
            assert child.stdout
            with contextlib.suppress(OSError, ValueError):
                with child.stdin:
                    child.stdin.write(json.dumps(request).encode())
                for line in child.stdout:
                    lines.put(line)
            lines.put(b"")

        talker = threading.Thread(target=talk, daemon=True)
        talker.start()
        try:
            started = _next_line(lines, _START_SECONDS)
            for _ in request["sources"]:
                since = time.monotonic()
                line = started and _next_line(lines, _HANG_SECONDS)
                if not line.endswith(b"\n"):
                    reason = "resources" if started else "no-sandbox"
                    yield {"unknown": [reason]}, max(time.monotonic() - since, limits.EXPRESSION_SECONDS)
                    return
                yield json.loads(line), time.monotonic() - since
        finally:
            child.kill()
            talker.join()


def _next_line(lines: queue.SimpleQueue[bytes], seconds: float) -> bytes:
    try:
        return lines.get(timeout=seconds)
    except queue.Empty:
        return b""
