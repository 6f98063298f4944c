"""The user's data around a recovery or a trial boot: nothing is damaged, and nothing is looked for in a wrong place."""

import contextlib
import errno
import json
import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from serving import Launch, overlay_running
from systems import needs_links

from dshconf.boot.homes.sync_back import record_files, sync_back
from dshconf.fs.machine import Machine

CRASH_WITH_OPEN_DATABASE = """
    const { DatabaseSync } = process.getBuiltinModule('node:sqlite')
    const db = new DatabaseSync(process.env.DSH_HOME + '/memory.db')
    db.exec("pragma journal_mode=wal; create table if not exists notes(text); insert into notes values ('new')")
    process.kill(process.pid, 'SIGKILL')
"""


def notes_in(file):
    with contextlib.closing(sqlite3.connect(file)) as db:
        assert db.execute("pragma integrity_check").fetchall() == [("ok",)]
        return db.execute("select count(*) from notes").fetchone()[0]


@pytest.mark.boot
@pytest.mark.parametrize("notes", [0, 200, 17_000])
def test_a_journal_stays_with_its_own_database(box, notes):
    file = box.home / "memory.db"
    if notes:
        with contextlib.closing(sqlite3.connect(file)) as db, db:
            db.execute("pragma journal_mode=wal")
            db.execute("create table notes(text)")
            db.executemany("insert into notes values (?)", [("x" * 1000,)] * notes)
    overlay = overlay_running(box, CRASH_WITH_OPEN_DATABASE)

    said = box.dshconf("launch", "sdk-minimal", "--recover", *overlay).stderr

    assert notes_in(file) == (notes or 1)
    kept = [notes_in(copy) for copy in (box.root / "user").glob("**/kept/*/memory.db")]
    assert kept == {0: [], 200: [201], 17_000: [1]}[notes]
    assert ("larger than 16 MB" in said) == (notes == 17_000)


@pytest.mark.boot
def test_sessions_in_sqlite_stay_there_and_survive_a_crash(box):
    (file := box.home / "sessions/.segments/sessions.sqlite").parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(file)) as db, db:
        db.execute("pragma journal_mode=wal")
        db.execute("create table notes(text)")
        db.executemany("insert into notes values (?)", [("x" * 1000,)] * 17_000)
    box.patch("sdk", "- {id: session-persistence-jsonl, config: {storage: sqlite\n")
    tell = "console.error('storage', [...ctx.get('loader').entries()].map((e) => e.options.config?.storage).join(''));"
    crash = CRASH_WITH_OPEN_DATABASE.replace("memory.db", "sessions/.segments/sessions.sqlite")
    assert "storage sqlite" in box.dshconf("launch", "sdk", "--recover", *overlay_running(box, tell + crash)).stderr
    assert notes_in(file) == 17_001


def test_a_move_that_is_cut_short_leaves_no_half_file(box, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "another file system")

    def fill_the_disk(source, target, **_):
        Path(target).write_bytes(source.read_bytes()[:4])
        if source.name.endswith("-wal"):
            raise OSError(errno.ENOSPC, "no space")

    folder, told = box.root / "shadow", []
    (folder / "home").mkdir(parents=True)
    record_files(folder, box.home, folder / "home")
    made = {"m.db": b"data", "m.db-wal": b"half and half", "sessions-journal": b"no database's"}
    for name, content in made.items():
        box.write(f"shadow/home/{name}", content)
    (box.home / "sessions").mkdir()
    machine = Machine({}, box.cwd, box.root / "user", "linux")
    monkeypatch.setattr(os, "link", refuse)
    with monkeypatch.context() as full:
        full.setattr(shutil, "copy2", fill_the_disk)
        assert not sync_back(folder, machine, told.append)
    assert (box.files(), [finding.rule_id for finding in told]) == ({box.home / "m.db": b"data"}, ["data-left-behind"])
    assert sync_back(folder, machine, told.append)
    assert box.files() == {box.home / name: content for name, content in made.items()}


@pytest.mark.boot
@pytest.mark.parametrize("mode", ["--recover", "--salvage"])
def test_a_moved_credentials_store_is_still_used(box, model, mode):
    box.write("vault/.credentials.yaml", "version: 1\nrefs:\n  DEEPSEEK_API_KEY: the-moved-key\n").chmod(0o600)
    box.patch("sdk", [{"id": "credentials", "config": {"dshHome": str(box.root / "vault")}}])
    with Launch(box, "sdk", mode, DEEPSEEK_BASE_URL=model.url) as launch:
        launch.ready().prompt(model, "hi")
    assert "the-moved-key" in json.dumps(model.headers)


@needs_links
@pytest.mark.boot
def test_a_trial_boot_copes_with_a_loop_and_with_our_state_in_the_home(box):
    (box.home / "loop").symlink_to("loop")
    answer = box.json("tools", "sdk-minimal", "--live", status=0, XDG_STATE_HOME=str(box.home / "state"))
    foreseen = box.json("tools", "sdk-minimal")
    assert [tool["name"] for tool in answer["tools"]] == [tool["name"] for tool in foreseen["tools"]] != []


def test_a_catalog_replaces_no_other_file(box):
    file = box.patch("sdk", "[]\n")
    assert "not-a-catalog" in box.dshconf("catalog", "-o", file, status=2).stderr
    assert file.read_text() == "[]\n"


def test_a_suggested_launch_keeps_the_variables(box):
    box.patch("sdk", "- [")
    said = box.dshconf("launch", "sdk", "--env", "COLOUR=red", "--env", "MY_TOKEN=it's Zq81").stderr
    assert "--recover --env COLOUR=red" in said
    assert "Zq81" not in said
