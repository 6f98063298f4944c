"""Evaluate expressions in a child process that has no host access and can be killed."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Sequence
from importlib.util import find_spec
from typing import Any

from dshconf.syntax import limits

_START_SECONDS = 30
TOO_COSTLY = "too much time or memory"


def evaluate(sources: Sequence[str], facts: dict[str, Any]) -> list[dict[str, Any]]:
    """One raw answer for each source, as scope.js gives it."""
    engine = find_spec("quickjs")
    if engine is None or engine.origin is None:
        return [{"unknown": "quickjs-ng, which is not installed"}] * len(sources)
    path = [os.path.dirname(os.path.dirname(engine.origin))]
    answers: list[dict[str, Any]] = []
    wasted = 0.0
    while len(answers) < len(sources) and wasted < limits.EXPRESSIONS_SECONDS:
        with contextlib.closing(_run(sources[len(answers) :], facts, path)) as results:
            for answer, seconds in results:
                answers.append(answer)
                wasted += seconds if seconds > limits.EXPRESSION_SECONDS / 4 or answer.get("died") else 0
                if wasted >= limits.EXPRESSIONS_SECONDS:
                    break
    return answers + [{"unknown": "time that earlier expressions used up"}] * (len(sources) - len(answers))


def _run(sources: Sequence[str], facts: dict[str, Any], path: list[str]) -> Generator[tuple[dict[str, Any], float]]:
    """Answers with the time that each took. It ends early, with a last "unknown", if the child hangs or dies."""
    request = {
        "sources": list(sources),
        "facts": facts | {"longest": limits.EXPRESSION_RESULT_CHARACTERS},
        "path": path,
        "seconds": limits.EXPRESSION_SECONDS,
        "bytes": limits.EXPRESSION_BYTES,
    }
    command = [sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), "worker.py")]
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:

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
            for _ in sources:
                since = time.monotonic()
                line = started and _next_line(lines, limits.EXPRESSION_SECONDS * 7)
                if not line.endswith(b"\n"):
                    reason = TOO_COSTLY if started else "a sandbox, which could not be started"
                    yield {"unknown": reason, "died": True}, max(time.monotonic() - since, limits.EXPRESSION_SECONDS)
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
