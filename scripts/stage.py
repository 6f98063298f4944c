"""A scratch home with a model on loopback, for the demo and the benchmarks."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from dshconf.boot.process.command_line import dsh_program
from dshconf.fs.machine import Machine
from dshconf.runtime.discovery import find_runtime


@dataclass(frozen=True)
class Stage:
    home: Path
    cwd: Path
    env: dict[str, str]
    offered: set[str]  # the tools that the model has been sent

    def dshconf(self, *arguments: str) -> list[str]:
        return [sys.executable, "-c", "from dshconf.cli.main import program; program()", *arguments]

    def dsh(self, *arguments: str) -> list[str]:
        machine = Machine(self.env, self.cwd, Path(self.env["HOME"]), sys.platform)
        return [*dsh_program(find_runtime(None, machine)), *arguments]

    def files(self) -> dict[Path, bytes]:
        return {file: file.read_bytes() for file in self.home.rglob("*") if file.is_file()}


def _reply(tools: list[str]) -> bytes:
    text = f"The model got your prompt and {len(tools)} tools, {'with' if 'greet' in tools else 'without'} greet."
    usage = {"input_tokens": 1, "output_tokens": 1}
    events: dict[str, dict[str, object]] = {
        "message_start": {"message": {"id": "demo", "role": "assistant", "content": [], "usage": usage}},
        "content_block_start": {"index": 0, "content_block": {"type": "text", "text": ""}},
        "content_block_delta": {"index": 0, "delta": {"type": "text_delta", "text": text}},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": "end_turn"}, "usage": usage},
        "message_stop": {},
    }
    return "".join(
        f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events.items()
    ).encode()


@contextlib.contextmanager
def scratch_stage() -> Iterator[Stage]:
    offered: set[str] = set()

    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            offered.update(tools := [tool["name"] for tool in request.get("tools", [])])
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(_reply(tools))

        def log_message(self, format: str, *args: object) -> None:
            """Stay quiet."""

    with tempfile.TemporaryDirectory(prefix="dshconf-") as name, ThreadingHTTPServer(("127.0.0.1", 0), Model) as model:
        home, cwd, user = (Path(name).resolve() / folder for folder in ("home", "work", "user"))
        for folder in (home, cwd, user):
            folder.mkdir()
        # Nothing else is inherited: no key, proxy or dsh of the user's takes part. So the runtime is the wheel.
        kept = ("SYSTEMROOT", "LD_LIBRARY_PATH", "LANG", "TERM", "NO_COLOR")
        env = {name: value for name, value in os.environ.items() if name.upper() in kept} | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
            "HOME": str(user),
            "USERPROFILE": str(user),
            "TMPDIR": str(user),
            "XDG_CACHE_HOME": str(user / "cache"),
            "DSH_HOME": str(home),
            # dsh's defaults reach public hosts.
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_API_KEY": "not-a-key",
            "DEEPSEEK_BASE_URL": f"http://127.0.0.1:{model.server_port}",
        }
        threading.Thread(target=model.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield Stage(home, cwd, env, offered)
        finally:
            model.shutdown()
