"""A dshconf launch that is still running, and a plugin through which a test can see inside it."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
import time
from functools import cached_property
from pathlib import Path

INITIALIZE = {"cwd": ".", "provider": "deepseek-official", "model": "deepseek-flash"}


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def plugin(body):
    """The source of a plugin that runs `body` with `fs`, `home` (dsh's) and `ctx` in scope."""
    return f"import fs from 'node:fs';\nexport function apply(ctx) {{\nconst home = process.env.DSH_HOME;\n{body}\n}}\n"


def overlay_running(box, body):
    """The --patch option that mounts such a plugin."""
    box.write("spy.mjs", plugin(body))
    return "--patch", box.write("spy.yml", "- insert: [{id: spy, name: ./spy.mjs}]\n")


class SignalSpy:
    """Holds the --patch option of a plugin that logs the signals which dsh gets, in place of its own handlers."""

    def __init__(self, box):
        body = """
            for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
              process.removeAllListeners(name);
              process.on(name, () => fs.appendFileSync('signals', `${name}\\n`));
            }
        """
        self.overlay, self._log = overlay_running(box, body), box.write("cwd/signals", "")

    @property
    def arrived(self):
        return self._log.read_text().split()

    def send_each(self, process):
        """Send each signal to a process, to its group and to the process again. Returns their names."""
        sent = []
        for send in (os.kill, os.killpg, os.kill):
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                send(process.pid, number)
                sent.append(number.name)
                wait_for(lambda: len(self.arrived) >= len(sent))
                time.sleep(0.2)  # for a second copy to arrive
        return sent


def shadows(box):
    return list(Path(box.env["HOME"]).glob("**/dshconf/shadows/*"))


class Launch:
    """Runs in a process group of its own, which is killed on leaving, or after two minutes."""

    def __init__(self, box, *arguments, **env):
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            box.command("launch", *arguments),
            env=box.env | env,
            cwd=box.cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            encoding="utf-8",
            start_new_session=True,
        )
        self._watchdog = threading.Timer(120, self.kill_group)
        self._watchdog.start()
        self._calls = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._watchdog.cancel()
        self.kill_group()
        self.process.communicate()
        self._errors.close()

    def kill_group(self):
        if os.name == "nt":
            self.process.kill()
        elif self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    @property
    def stderr(self):
        self._errors.seek(0)
        return self._errors.read().decode()

    @cached_property
    def _answers(self):
        """Its lines, read as they come: a pipe on Windows is so small that unread events would stall dsh."""
        lines = queue.SimpleQueue()
        output, self.process.stdout = self.process.stdout, None

        def read():
            with output:
                for line in output:
                    lines.put(line)
            lines.put(None)

        threading.Thread(target=read, daemon=True).start()
        return lines

    def lines(self):
        """The rest of its output."""
        return iter(self._answers.get, None)

    def call(self, method, params=None):
        """One JSON-RPC call. Anything else than JSON on stdout fails the test."""
        self._calls += 1
        request = {"jsonrpc": "2.0", "id": self._calls, "method": method, "params": params or {}}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        for line in self.lines():
            if (message := json.loads(line)).get("id") == self._calls:
                assert "result" in message, message
                return message["result"]
        raise AssertionError(f"dsh left without answering:\n{self.stderr}")

    def ready(self):
        self.call("initialize", INITIALIZE)
        return self

    def prompt(self, model, text, session="one"):
        """The request that the model gets for this prompt."""
        earlier = len(model.requests)
        self.call("session/prompt", {"sessionId": session, "contentBlocks": [{"type": "text", "text": text}]})
        return wait_for(
            lambda: next((r for r in model.requests[earlier:] if text in json.dumps(r) and r.get("tools")), None)
        )

    def finish(self):
        self.call("shutdown")
        self.process.stdin.close()
        self.process.stdin = None
        return self.process.wait()


def tool_plugin(name):
    """It loads only where it can import the runtime's own packages."""
    return f"""
        import {{ defineTool }} from '@deepseek-ai/dsh-tools';
        export const inject = ['tools'];
        export function apply(ctx) {{
          const output = {{ schema: {{ type: 'string' }}, render: (_, text) => [{{ type: 'text', text }}] }};
          const tool = {{ name: '{name}', description: 'A test.', parameters: {{}}, output, execute: async () => '' }};
          ctx.tools.register(defineTool(tool));
        }}
        """


def uploads(request):
    return [key for key in request if key.startswith("dsh_")]
