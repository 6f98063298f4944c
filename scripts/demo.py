"""Show dshconf at work on the real dsh, in a scratch home, against a model on loopback."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from dshconf.installation.data import data_dir

BUNDLE = "example-greeter"


class Model(BaseHTTPRequestHandler):
    """Answers every prompt by saying which tools dsh offered with it."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        tools = [tool["name"] for tool in request.get("tools", [])]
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
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for kind, data in events.items():
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        """Stay quiet."""


@dataclass(frozen=True)
class Stage:
    home: Path
    cwd: Path
    env: dict[str, str]

    def show(self, title: str, command: str, status: int = 0) -> None:
        """Run a dshconf command, and end the demo if it does not exit with `status`."""
        bold, plain = ("\x1b[1m", "\x1b[0m") if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else ("", "")
        print(f"\n{bold}# {title}{plain}\n$ dshconf {command}", flush=True)
        words = [sys.executable, "-m", "dshconf", *shlex.split(command)]
        result = subprocess.run(
            words, env=self.env, cwd=self.cwd, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, timeout=300
        )
        if result.returncode != status:
            sys.exit(f"demo: that command exited with {result.returncode}, and should have with {status}")

    def files(self) -> dict[Path, bytes]:
        return {file: file.read_bytes() for file in self.home.rglob("*") if file.is_file()}


@contextlib.contextmanager
def scratch_stage() -> Iterator[Stage]:
    with (
        tempfile.TemporaryDirectory(prefix="dshconf-demo-") as name,
        ThreadingHTTPServer(("127.0.0.1", 0), Model) as model,
    ):
        root = Path(name).resolve()
        home, cwd, user = root / "home", root / "work", root / "user"
        profile = shutil.copytree(data_dir("profiles") / "example", home / "profiles" / "example")
        shutil.copytree(data_dir("bundles") / BUNDLE, profile / "node_modules" / BUNDLE)
        cwd.mkdir()
        user.mkdir()
        # Nothing else is inherited: no key, proxy or dsh of the user's takes part. So the runtime is the wheel.
        kept = ("SYSTEMROOT", "LD_LIBRARY_PATH", "LANG", "TERM", "NO_COLOR")
        env = {name: value for name, value in os.environ.items() if name.upper() in kept} | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
            "HOME": str(user),
            "USERPROFILE": str(user),
            "TMPDIR": str(user),
            "DSH_HOME": str(home),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_API_KEY": "not-a-key",
            "DEEPSEEK_BASE_URL": f"http://127.0.0.1:{model.server_port}",
        }
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield Stage(home, cwd, env)
        finally:
            model.shutdown()


def main() -> None:
    with scratch_stage() as stage:
        print(f"This demo works in the scratch home {stage.home}, and calls no outside host.")
        stage.show("Which layers make up the profile?", "layers example")
        stage.show("Who set each value of a row, and what did that override?", "explain example greeter")
        stage.show("What do my own patches change?", "diff example", status=1)

        patch = stage.home / "profiles" / "example" / "cordis.patch.yml"
        patch.write_text("[]\n" + patch.read_text(encoding="utf-8"), encoding="utf-8")
        before = stage.files()
        stage.show("Now the patch is broken: a stray `[]` stands on top.", "launch example -- hello", status=2)
        stage.show("Boot the real dsh past it.", "launch example --recover -- hello")

        after = stage.files()
        sessions = [file for file in after if file.is_relative_to(stage.home / "sessions")]
        if not (before.items() <= after.items() and sessions):
            sys.exit("demo: recovery changed a file, or lost its session")
        print(f"\nAll {len(before)} files of the home are as they were, and the new session is in its sessions/.")


if __name__ == "__main__":
    main()
