"""Parse JavaScript files in other processes too, since tree-sitter holds Python's lock.

The workers start further down the list of plugins than dshconf, which never waits for them. A module is taken from a
worker only if its source is the very same, so a worker that is slow, fails or reads a wrong file does no harm.
Workers write no file. They are killed when the plugins have been read, and else end when their pipe closes.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from dshconf.plugins.javascript.module import JsModule
from dshconf.syntax import limits

if TYPE_CHECKING:
    from pathlib import Path
    from subprocess import Popen
    from threading import Thread

_WORTH_HELP_BYTES = 256 << 10  # parsing this much takes as long as starting a worker
# These bound the memory. A worker takes 15 MB, the file, and 40 times its largest piece.
_MOST_WORKERS, _LARGEST_PIECE_BYTES = 2, 256 << 10
_PACKAGES = ("dshconf", "tree_sitter", "tree_sitter_javascript")
_PROGRAM = f"import sys; sys.path += sys.argv[1:]; from {__name__} import work; work()"


class Parsers:
    """Gives the module for a source, from a worker if one has read it already."""

    def __init__(self) -> None:
        self._ready: dict[bytes, JsModule] = {}  # by the digest of the source, which they lack
        self._workers: list[tuple[Popen[bytes], Thread]] = []
        self._parsed_bytes = 0

    def module_of(self, source: bytes) -> JsModule:
        self._parsed_bytes += len(source)
        module = self._ready.pop(_digest(source), None) if self._ready else None
        if module is None:
            return JsModule(source)
        module.source = source
        return module

    def want_help(self, coming_bytes: int) -> bool:
        return self._parsed_bytes + coming_bytes > _WORTH_HELP_BYTES

    def start(self, entries: Sequence[Path]) -> None:
        """Have these files read, with the files that they import. The caller must `stop` the workers."""
        import subprocess
        import threading

        from dshconf.fs.own_command import windowless_flags

        folders = [os.path.dirname(sys.modules[name].__path__[0]) for name in _PACKAGES]
        command = [sys.executable, "-I", "-S", "-B", "-c", _PROGRAM, *folders]
        count = min(_MOST_WORKERS, _cores() - 1, len(entries))
        pipe, nowhere, flags = subprocess.PIPE, subprocess.DEVNULL, windowless_flags()
        order = _in_working_order(entries, count)
        for number in range(count):
            try:
                worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere, creationflags=flags)
            except OSError:
                return
            share = [str(file) for file in order[number::count]]
            listener = threading.Thread(target=self._listen, args=(worker, share), daemon=True)
            self._workers.append((worker, listener))
            listener.start()

    def stop(self) -> None:
        for worker, _ in self._workers:
            worker.kill()
        for worker, listener in self._workers:
            worker.wait()
            if listener.is_alive():
                listener.join()
        self._workers.clear()
        self._ready.clear()

    def _listen(self, worker: Popen[bytes], files: list[str]) -> None:
        assert worker.stdin
        assert worker.stdout
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError), worker.stdout:
            with worker.stdin:
                pickle.dump(files, worker.stdin)
            while True:
                digest, module = pickle.load(worker.stdout)
                self._ready[digest] = module


def _in_working_order(entries: Sequence[Path], workers: int) -> list[Path]:
    """Leave the first plugins to dshconf, but fewer than an even share, since it also has to go through the others."""
    first = len(entries) // (2 * workers + 1)
    return [*entries[first:], *reversed(entries[:first])]


def _digest(source: bytes) -> bytes:
    return hashlib.sha256(source).digest()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def work() -> None:
    """Be a worker: take the entry files from stdin, and write each module to stdout."""
    for module in _modules(pickle.load(sys.stdin.buffer)):
        digest, module.source = _digest(module.source), b""
        pickle.dump((digest, module), sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _modules(entries: list[str]) -> Iterator[JsModule]:
    """Follow the imports that plainly name a file. What is not understood is left to dshconf."""
    waiting, seen = entries[::-1], set()
    while waiting:
        file = os.path.normpath(waiting.pop())
        if file in seen or not os.path.isfile(file) or os.path.getsize(file) > limits.FILE_BYTES:
            continue
        seen.add(file)
        with open(file, "rb") as opened:
            module = JsModule(opened.read(), _LARGEST_PIECE_BYTES)
        if module.understood:
            yield module
        relative = (name for name in module.specifiers if name.startswith(".") and name.endswith("js"))
        waiting += [os.path.join(os.path.dirname(file), name) for name in relative]
