"""What the API's tests share: this process as an application that runs inside a sandbox."""

import json
import os

import pytest
from deepseek_harness import DeepSeekHarness

NOTES = [
    {"id": "tea", "title": "Green tea", "text": "Steep it for two minutes at 80 degrees."},
    {"id": "rice", "title": "Rice", "text": "Rinse it, then simmer for twelve minutes."},
]


@pytest.fixture
def host(box, model, monkeypatch):
    """The sandbox, with its environment and working directory taken over by this process."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in (box.env | model.env).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(box.cwd)
    return box


def script(model, *replies):
    """The model gives these replies in order."""
    pending = list(replies)
    model.reply = lambda _: pending.pop(0)


def tool_results(request):
    """Each result that a request carries: its JSON, or the text of an error."""
    blocks = [block for message in request["messages"] for block in message["content"] if isinstance(block, dict)]
    results = []
    for block in (block for block in blocks if block["type"] == "tool_result"):
        content = block["content"]
        text = content if isinstance(content, str) else "".join(part["text"] for part in content)
        results.append(text if block.get("is_error") else json.loads(text))
    return results


def harness(home, **options):
    # By default the SDK gives dsh one second to stop, which on a busy machine loses what it had yet to write.
    timeouts = {f"{phase}_timeout_seconds": 120 for phase in ("initialize", "request", "shutdown")}
    return DeepSeekHarness(**home.arguments, **timeouts, **options)
