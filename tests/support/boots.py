"""What the probe's and the catalog's tests share: real runtimes in throwaway homes, and a model that only listens."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import boot_guard
import pytest
from loopback import LoopbackServer, QuietHandler
from runtimes import CURRENT, VERSIONS, wheel

from dshconf.boot.probe import probe
from dshconf.boot.process.command_line import dsh_program
from dshconf.fs.machine import Machine
from dshconf.home.stack import Selection, Stack, load_stack
from dshconf.mount.boot_report import Boot, Observation
from dshconf.runtime.discovery import find_runtime
from dshconf.runtime.installation import Runtime

DSH = "@deepseek-ai/dsh-"
every_runtime = pytest.mark.parametrize("version", VERSIONS)


def row(row_id: str, package: str, **keys: Any) -> dict[str, Any]:
    return {"id": row_id, "name": package if package.startswith((".", "cordis:")) else DSH + package, **keys}


def insert(*rows: dict[str, Any]) -> dict[str, Any]:
    return {"insert": list(rows)}


def off(*row_ids: str) -> list[dict[str, Any]]:
    return [{"id": row_id, "disabled": True} for row_id in row_ids]


@dataclass(frozen=True)
class Site:
    """A folder that holds a home, a working directory and dshconf's own state."""

    root: Path
    runtime: Runtime

    @staticmethod
    def at(root: Path, version: str = CURRENT, **env: str) -> Site:
        kept = {name: value for name, value in os.environ.items() if name.upper() in ("PATH", "SYSTEMROOT")}
        for name in ("home", "user", "cwd"):
            (root / name).mkdir(parents=True, exist_ok=True)
        environ = kept | {
            "HOME": str(root / "user"),
            "USERPROFILE": str(root / "user"),
            "XDG_STATE_HOME": str(root / "state"),
            "XDG_CACHE_HOME": str(root / "cache"),
            "DSH_HOME": str(root / "home"),
            "DSH_TELEMETRY_DISABLED": "1",
            **boot_guard.environment(),
        }
        machine = replace(Machine.current(), environ=environ | env, cwd=root / "cwd", user_home=root / "user")
        return Site(root, replace(find_runtime(wheel(version), Machine.current()), machine=machine))

    @property
    def home(self) -> Path:
        return self.root / "home"

    def write(self, name: str, text: str) -> Path:
        (file := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        return file

    def profile(self, name: str, patches: Sequence[Any] = (), bundles: Sequence[str] | None = None) -> Stack:
        listed = self.runtime.behaviour.templates[name] if bundles is None else bundles
        self.write(f"profiles/{name}/package.json", json.dumps({"dsh": {"profile": {"bundles": list(listed)}}}))
        self.write(f"profiles/{name}/cordis.patch.yml", json.dumps(list(patches)))
        return load_stack(Selection(self.runtime, self.home, name))

    def boot(self, name: str, patches: Sequence[Any] = (), **options: Any) -> Boot:
        return probe(self.profile(name, patches, options.pop("bundles", None)), **options)

    def observe(self, name: str, patches: Sequence[Any] = (), **options: Any) -> Observation:
        boot = self.boot(name, patches, **options)
        assert boot.observation, boot.stderr
        return boot.observation

    def files(self) -> dict[Path, bytes | None]:
        return {path: path.read_bytes() if path.is_file() else None for path in self.home.rglob("*")}

    def leftovers(self) -> list[Path]:
        return list((self.root / "state").glob("dshconf/scratch/*"))

    def requests(self, name: str, *arguments: str, patches: Sequence[Any] = ()) -> list[dict[str, Any]]:
        """The requests with tools that an ordinary boot, without the probe, sends to the model."""
        (overlay := self.root / "overlay.json").write_text(
            json.dumps([*patches, *off(*self.runtime.behaviour.wheel_workarounds)])
        )
        with Listener() as model:
            env = {**self.runtime.machine.environ, "DEEPSEEK_API_KEY": "dummy", "DEEPSEEK_BASE_URL": model.url}
            command = [*dsh_program(self.runtime), "--profile", name, "--patch", str(overlay), *arguments]
            subprocess.run(command, env=env, cwd=self.root / "cwd", stdin=subprocess.DEVNULL, timeout=120, check=False)
        return [body for body in model.bodies if body.get("tools")]


def seen_row(seen: Observation, row_id: str, preset: str | None = None) -> Any:
    return next((each for each in seen.rows if (each.id, each.preset) == (row_id, preset)), None)


def tool_names(request: dict[str, Any]) -> list[str]:
    return [tool.get("function", tool)["name"] for tool in request["tools"]]


class Listener(LoopbackServer):
    """A loopback endpoint that records each JSON body and refuses it, which suits every version's protocol."""

    def __init__(self) -> None:
        bodies: list[dict[str, Any]] = []

        class Handler(QuietHandler):
            def do_POST(self) -> None:
                bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
                self.send_error(400)

        self.bodies = bodies
        super().__init__(Handler)


_MCP_SERVER = """
import json, sys
TOOLS = {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}
for line in sys.stdin:
    call = json.loads(line)
    if call.get("method") == "initialize":
        info = {"name": "demo", "version": "1"}
        version = call["params"]["protocolVersion"]
        answer = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}}
    elif call.get("method") == "tools/list":
        answer = {"result": TOOLS}
    else:
        answer = {"error": {"code": -32601, "message": "unknown"}}
    if "id" in call:
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **answer}), flush=True)
"""


def mcp_row(python: str) -> dict[str, Any]:
    """A server named demo, with one tool named echo."""
    config = {"transport": "stdio", "serverName": "demo", "command": python, "args": ["-c", _MCP_SERVER]}
    return row("demo", "mcp-client", config=config)
