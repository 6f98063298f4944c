"""One turn of plain dsh in any profile, and what a user would see of it. Nothing of dshconf takes part."""

import contextlib
import http.cookiejar
import json
import re
import subprocess
import tempfile
import threading
import urllib.request
from dataclasses import dataclass

from sandbox import PATIENCE_SECONDS
from serving import INITIALIZE

ANSWER = "the model's answer"
# It does what the page does for a new session, in the default preset.
_WEB_USER = """
import { createUserMessage } from "@deepseek-ai/dsh-llm";
export const inject = ["agents", "agentPresets", "agentDefaultModel"];
export function apply(ctx) {
  const turn = async () => {
    const { id } = await ctx.agentPresets.resolve();
    const setup = async (agentCtx) => void (await ctx.agentPresets.mount(agentCtx, id));
    const meta = { cwd: process.cwd(), agentPreset: id };
    const agentOptions = ctx.agentDefaultModel.currentSelection();
    const { agent } = await ctx.agents.create({ sessionId: crypto.randomUUID(), meta, agentOptions, setup });
    ctx.on("session/event", (_, event) => event.type === "assistant/message" && console.log(JSON.stringify(event)));
    agent.followup(createUserMessage({ content: [{ type: "text", text: "hi" }], source: { kind: "user" } }));
    await agent.whenIdle();
  };
  const presets = async () => {
    const sound = (await ctx.agentPresets.list()).filter((each) => !each.broken);
    console.log("presets:", ...sound.map((each) => each.id));
  };
  ctx.get("appReady").onReady(() => presets().then(turn).catch(console.log).then(() => console.log("turn/end")));
}
"""
_SDK_CALLS = {
    "initialize": INITIALIZE,
    "session/prompt": {"sessionId": "one", "contentBlocks": [{"type": "text", "text": "hi"}]},
}


@dataclass
class Outcome:
    answers: bool  # it started, and showed the model's answer
    warnings: list[str]
    tools: set[str]
    request: dict  # the first with tools
    presets: list[str]  # those that `web` can start a session in
    page: str  # the HTML that `web` serves, which lists the scripts that the browser runs


def plain_boot(box, profile, model, patience=PATIENCE_SECONDS):
    arguments = ["hi"] if profile == "headless" else []
    if profile == "web":
        user = {"id": "the-user", "name": box.write("home/profiles/web/the-user.mjs", _WEB_USER).as_uri()}
        # The wheels of 0.1.x cannot load the row that names sessions.
        overlay = box.write("the-user.yml", [{"insert": [user]}, {"id": "session-title-llm", "disabled": True}])
        arguments = ["--patch", overlay, "--no-open", "--port", "0"]
    model.requests.clear()
    model.reply = lambda _: ANSWER
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        command = [box.runtime, "--profile", profile, *arguments]
        env = box.env | model.env | {"NODE_NO_WARNINGS": "1"}
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        with subprocess.Popen(command, env=env, cwd=box.cwd, encoding="utf-8", **streams) as dsh:
            watchdog = threading.Timer(patience, dsh.kill)
            watchdog.start()
            try:
                shown = _converse(dsh, profile)
                page = _page(shown)
            finally:
                watchdog.cancel()
                dsh.kill()
        errors.seek(0)
        warnings = [line for line in errors.read().splitlines() if line.strip()]
    request = next((each for each in model.requests if each.get("tools")), {})
    presets = " ".join(re.findall("(?m)^presets: (.*)", shown)).split()
    return Outcome(bool(request) and _is_answered(shown, profile), warnings, model.tools(), request, presets, page)


def _converse(dsh, profile):
    """Return dsh's output up to the end of the turn."""
    shown = ""
    if profile.startswith("sdk"):
        for number, (method, params) in enumerate(_SDK_CALLS.items()):
            with contextlib.suppress(OSError):  # dsh has left already
                call = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
                dsh.stdin.buffer.raw.write(json.dumps(call).encode() + b"\n")
            shown += dsh.stdout.readline()
    else:
        dsh.stdin.close()
    for line in dsh.stdout:
        shown += line
        if "turn/end" in line or re.match(r'{"jsonrpc":"2.0","id":\d+,"error"', line):
            break
    return shown


def _is_answered(shown, profile):
    """The session's title is the model's answer too, so only the assistant's message counts."""
    return any(ANSWER in line and (profile == "headless" or "assistant/message" in line) for line in shown.splitlines())


def _page(shown):
    address = re.search(r"http://127\.0\.0\.1:\d+/\S*", shown)
    if not address:
        return ""
    cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
    with contextlib.suppress(OSError), browser.open(address[0], timeout=60) as page:
        return page.read().decode()
    return ""
