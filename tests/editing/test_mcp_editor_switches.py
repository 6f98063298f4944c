"""A server that is off in Cursor or VS Code stays off, though their lists of servers do not say so."""

import contextlib
import json
import sqlite3
import sys

import pytest
from editing_rig import dumped

SERVERS = {name: {"command": "serve"} for name in ("a", "b", "c", "b-a")}


@pytest.fixture
def data(box):
    """The folder in which the editors keep their own."""
    folder = box.root / "user" / ("Library/Application Support" if sys.platform == "darwin" else "editors")
    box.env |= {"APPDATA": str(folder), "XDG_CONFIG_HOME": str(folder)}
    return folder


def store(folder, key, value, workspace=None):
    folder.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(folder / "state.vscdb")) as database, database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute("CREATE TABLE ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
        database.execute("INSERT INTO ItemTable VALUES (?, ?)", (key, json.dumps(value)))
    if workspace:
        (folder / "workspace.json").write_text(json.dumps({"folder": workspace.as_uri()}))


def switched_off(box, file, *options):
    said = box.dshconf("mcp", "import", "sdk", file, *options, status=0).stderr
    rows = dumped(box, "sdk")
    return {name for name in SERVERS if rows[f"mcp-{name}"].get("disabled")}, said


def test_cursors_switches_are_read_and_its_folder_is_left_alone(box, data):
    store(data / "Cursor/User/globalStorage", "cursor/disabledGlobalMcpServers", ["user-b-a"])
    store(data / "Cursor/User/workspaceStorage/1", "cursor/disabledMcpServers", ["user-b"], box.cwd)
    box.write("user/.cursor/projects/app/mcp-disabled.json", ["c"])
    before = set(data.rglob("*"))
    off, said = switched_off(box, box.write("user/.cursor/mcp.json", {"mcpServers": SERVERS}))
    assert off == {"b", "c", "b-a"} and "state.vscdb" in said
    assert set(data.rglob("*")) == before


def test_vs_codes_switches_count_for_their_own_project(box, data):
    project, spaces = box.root / "我的 app", data / "Code/User/workspaceStorage"
    store(spaces / "1", "mcp.enablement", [["mcp.config.ws0.a", False], ["mcp.config.ws0.b", True]], project)
    store(spaces / "2", "mcp.enablement", [["mcp.config.ws0.c", False]], box.cwd)
    assert switched_off(box, box.write(project / ".vscode/mcp.json", {"servers": SERVERS}))[0] == {"a"}


def test_a_portable_vs_code_is_found_by_its_file(box):
    store(box.root / "stick/User/globalStorage", "mcp.enablement", [["mcp.config.usrlocal.c", False]])
    assert switched_off(box, box.write("stick/User/mcp.json", {"servers": SERVERS}))[0] == {"c"}


@pytest.mark.parametrize("fault", ["damaged", "another shape", "on another system"])
def test_switches_that_cannot_be_read_leave_every_server_off(box, data, fault):
    if fault == "damaged":
        box.write(data / "Cursor/User/globalStorage/state.vscdb", "no database " * 100)
    elif fault == "another shape":
        store(data / "Cursor/User/globalStorage", "cursor/disabledGlobalMcpServers", {"user-a": True})
    else:
        (box.root / "user/.cursor-server").mkdir()
    file = box.write("cwd/copy.json", {"mcpServers": SERVERS})
    off, said = switched_off(box, file, "--client", "cursor")
    assert off == set(SERVERS) and "--force" in said
    box.dshconf("undo", "sdk", status=0)
    assert switched_off(box, file, "--client", "cursor", "--force")[0] == set()
