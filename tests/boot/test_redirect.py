"""The copy-on-write view, judged by what the same calls do to real files."""

import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import pytest
from boots import Site, insert, row
from runtimes import wheel

REDIRECT = Path(__file__).parents[2] / "bundles/seal/redirect/index.cjs"
DRIVERS = Path(__file__).parents[1] / "data/redirect"
LOADER = """
const deny = (what) => new Error((globalThis.lastDenial = `denied ${what}`));
require(%s).redirectWrites({ ...%s, deny });
"""
# dsh's executable serves as a Node: the driver starts from --require, and outlives `dsh --version`.
STARTER = """
if (require("node:worker_threads").isMainThread) {
  const { exit } = process;
  process.exit = () => {};
  require(%s)().then(() => exit(0), (error) => { console.error(error); exit(1); });
}
"""
every_node = pytest.mark.parametrize("node", ["dsh", "node"])


def loader(root, pass_through):
    (root / "changes").mkdir()
    settings = {"folder": str(root / "changes"), "passThrough": [str(folder) for folder in pass_through]}
    file = root / "loader.cjs"
    file.write_text(LOADER % (json.dumps(str(REDIRECT)), json.dumps(settings)), encoding="utf-8")
    return file


def requiring(*files):
    return " ".join(f"--require {json.dumps(str(file), ensure_ascii=False)}" for file in files)


def drive(node, root, driver, preloaded=(), **variables):
    """Run a driver, and return what it wrote to RESULT."""
    (root / "out").mkdir(exist_ok=True)
    result = root / "out/result.json"
    start = f"require({json.dumps(str(DRIVERS / driver))})()"
    env = os.environ | variables | {"RESULT": str(result), "NODE_OPTIONS": requiring(*preloaded)}
    if node == "node":
        if not shutil.which("node"):
            pytest.skip("needs Node")
        command = ["node", "-e", start]
    else:
        starter = root / "starter.cjs"
        starter.write_text(STARTER % json.dumps(str(DRIVERS / driver)), encoding="utf-8")
        env |= {"NODE_OPTIONS": requiring(*preloaded, starter), "DSH_HOME": str(root / "out")}
        command = [str(wheel()), "--version"]
    done = subprocess.run(command, env=env, cwd=root, capture_output=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(result.read_text(encoding="utf-8"))


def state(folder):
    found = {}
    for file in [folder, *folder.rglob("*")]:
        stats = file.lstat()
        found[file] = (stats.st_mode, stats.st_mtime_ns, file.is_file() and file.read_bytes())
    return found


def populate(folder, hard_link):
    """Make a user's folder, and a scratch folder with a link to it and a hard link to a package's file."""
    for name in ("user/a", "user/d/a", "user/d/d/b", "user/d/文 件", "scratch/a", "package/file"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name, encoding="utf-8")
        os.utime(folder / name, (500, 500))
    (folder / "user/e").mkdir()
    hard_link(folder / "package/file", folder / "scratch/b")
    if os.name != "nt":
        (folder / "scratch/linked").symlink_to(folder / "user/d")
        (folder / "user/b").symlink_to("d/a")


@pytest.mark.sample(1)
@every_node
def test_random_operations_give_what_they_give_for_real_and_change_nothing(tmp_path, node):
    root = tmp_path / "files"
    cases = [root / str(seed) for seed in range(1, 41)]
    for case in cases:
        populate(case, shutil.copy2)
    expected = drive(node, tmp_path, "operations.cjs", ROOT=str(root), STEPS="60")
    shutil.rmtree(root)

    for case in cases:
        populate(case, os.link)
    originals = [case / name for case in cases for name in ("user", "package")]
    before = [state(folder) for folder in originals]
    guard = loader(tmp_path, [tmp_path / "out", *(case / "scratch" for case in cases)])
    seen = drive(node, tmp_path, "operations.cjs", [guard], ROOT=str(root), STEPS="60")

    assert [state(folder) for folder in originals] == before
    for redirected, real in zip(seen, expected, strict=True):
        assert redirected == real


def populate_with_database(folder):
    """Add a database whose only row is still in its write-ahead log, as while its program runs."""
    populate(folder, os.link)
    database = sqlite3.connect(folder / "package/notes.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE notes (text); INSERT INTO notes VALUES ('old')")
    for name in ("notes.db", "notes.db-wal"):
        shutil.copy(folder / "package" / name, folder / "user")
    database.close()


@pytest.mark.slow
@every_node
def test_modules_workers_children_watchers_and_sqlite_share_the_view(tmp_path, node):
    real, sealed = tmp_path / "real", tmp_path / "sealed"
    populate_with_database(real)
    populate_with_database(sealed)
    expected = drive(node, real, "uses.cjs")
    assert "failure" not in json.dumps(expected)
    before = state(sealed / "user")

    (sealed / "out").mkdir()
    assert drive(node, sealed, "uses.cjs", [loader(sealed, [sealed / "out"])]) == expected
    assert state(sealed / "user") == before


@pytest.mark.skipif(os.name == "nt", reason="needs modes and a FIFO")
def test_what_the_user_may_not_write_fails_as_it_would_and_what_cannot_be_redirected_is_denied():
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as name:
        root = Path(name).resolve()
        populate(root, os.link)
        os.mkfifo(root / "user/pipe")
        (root / "out").mkdir()
        guard = loader(root, [root / "out"])
        user = os.getuid() or 65534
        for file in [root, *root.rglob("*")]:
            os.lchown(file, user, -1)
        (root / "user/d").chmod(0o555)
        (root / "user/a").chmod(0o444)

        assert drive("dsh", root, "refusals.cjs", [guard], ORDINARY_USER=str(user)) == [
            "EACCES: permission denied, open 'user/d/new'",
            "EACCES: permission denied, mkdir 'user/d/new/inner'",
            "EACCES: permission denied, unlink 'user/d/a'",
            "EACCES: permission denied, rename 'user/d/a' -> 'user/moved'",
            "EACCES: permission denied, open 'user/a'",
            f"denied a write to {root}/user/pipe",
            f"denied a look at the newly written package {root}/user/node_modules/made",
        ]


WRITING_PLUGIN = """
import { appendFileSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { readdir, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
export async function apply(ctx, { result }) {
  appendFileSync(`${homedir()}/a`, " and more");
  rmSync(`${homedir()}/d`, { recursive: true });
  mkdirSync(`${homedir()}/e/made`);
  const seen = [readFileSync(`${homedir()}/a`, "utf8"), (await readdir(homedir())).includes("d")];
  await writeFile(result, JSON.stringify(seen));
}
"""


@pytest.mark.boot
def test_dsh_runs_a_turn_in_the_view_and_a_plugin_reads_back_what_it_wrote(tmp_path):
    populate(tmp_path, os.link)
    result = tmp_path / "scratch/result.json"
    site = Site.at(tmp_path, NODE_OPTIONS=requiring(loader(tmp_path, [tmp_path / "scratch"])))
    site.write("profiles/headless/writer.mjs", WRITING_PLUGIN)
    site.profile("headless", [insert(row("writer", "./writer.mjs", config={"result": str(result)}))])
    watched = [tmp_path / name for name in ("user", "home", "cwd")]
    before = [state(folder) for folder in watched]

    assert site.requests("headless", "hello")
    assert json.loads(result.read_text(encoding="utf-8")) == ["user/a and more", False]
    assert [state(folder) for folder in watched] == before
