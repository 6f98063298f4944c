"""Plugins that are parsed side by side give the same facts, and no worker outlives the reading."""

import subprocess
import sys
import time

import pytest
from plugin_sources import DOUBTFUL, PLAIN, UNIMPORTABLE, UNSTARTABLE, after, install

from dshconf.plugins.javascript import parsers
from dshconf.plugins.javascript.module import JsModule

FILLER = "".join(f"function f{number}(a) {{ return a + {number} }}\n" for number in range(9000))


@pytest.fixture
def workers(monkeypatch):
    """The workers that were started. Each has finished before dshconf goes on, so that all its modules are used."""
    started, start = [], parsers.Parsers.start

    def start_and_wait(self, entries):
        start(self, entries)
        for worker, listener in self._workers:
            listener.join(60)
            started.append(worker)

    monkeypatch.setattr(parsers, "_cores", lambda: 3)
    monkeypatch.setattr(parsers.Parsers, "start", start_and_wait)
    return started


@pytest.mark.slow
def test_workers_change_no_answer(box, monkeypatch, workers):
    cases = {name: files for name, (_, files) in (UNIMPORTABLE | UNSTARTABLE | DOUBTFUL).items()}
    install(box, "headless", {"large": after(FILLER)} | cases | PLAIN)
    parsed_here = []
    monkeypatch.setattr(parsers, "JsModule", lambda source: parsed_here.append(source) or JsModule(source))

    def first_run(cache):
        parsed_here.clear()
        box.env["XDG_CACHE_HOME"] = str(box.root / cache)
        return (box.json("check", "headless"), box.json("tools", "headless")), len(parsed_here)

    helped, parsed_with_help = first_run("one")
    assert [worker.returncode is None for worker in workers] == [False, False]
    monkeypatch.setattr(parsers, "_cores", lambda: 1)
    alone, parsed_alone = first_run("another")
    assert len(workers) == 2
    assert helped == alone
    assert parsed_with_help < parsed_alone / 2


def test_a_file_that_changed_after_the_worker_read_it_is_parsed_again(tmp_path, workers):
    file = tmp_path / "插件 one.js"
    file.write_bytes(b"export const old = 1")
    reading = parsers.Parsers()
    reading.start([tmp_path / "absent.js", file])
    assert len(reading._ready) == 1
    assert list(reading.module_of(b"export const new_ = 1").exports) == ["new_"]
    assert list(reading.module_of(b"export const old = 1").exports) == ["old"]
    assert not reading._ready
    reading.stop()


def test_a_stop_signal_ends_the_workers(box, monkeypatch):
    install(box, "headless", {f"large{number}": after(FILLER) for number in range(4)})
    started, start = [], parsers.Parsers.start

    def start_and_stop(self, entries):
        start(self, entries)
        started.extend(worker for worker, _ in self._workers)
        sys.exit(143)  # as the handler of each stop signal does

    monkeypatch.setattr(parsers, "_cores", lambda: 2)
    monkeypatch.setattr(parsers.Parsers, "start", start_and_stop)
    assert box.dshconf("check", "headless").returncode == 143
    assert [worker.returncode is None for worker in started] == [False]


@pytest.mark.slow
def test_a_worker_ends_by_itself_if_dshconf_is_killed(tmp_path):
    """The worker's stderr is made this test's pipe, which stays open for as long as the worker lives."""
    for number in range(200):
        (tmp_path / f"{number}.js").write_text(FILLER, encoding="utf-8")
    program = """if True:
        import os, pathlib, subprocess, sys, time
        from dshconf.plugins.javascript import parsers
        parsers._cores, subprocess.DEVNULL = (lambda: 2), sys.stdout
        reading = parsers.Parsers()
        reading.start(list(pathlib.Path(sys.argv[1]).iterdir()))
        while not reading._ready:
            time.sleep(0.01)
        os._exit(0)"""
    start = time.monotonic()
    assert subprocess.run([sys.executable, "-c", program, tmp_path], stdout=subprocess.PIPE, timeout=60).returncode == 0
    assert time.monotonic() - start < 10  # all the files would take longer
