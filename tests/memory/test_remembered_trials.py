"""`--salvage` takes over the trials that `bisect` has just run, and never refuses on their word."""

import re

import pytest
from serving import Launch
from small_plugins import PROFILE, install, listed, source

pytestmark = pytest.mark.boot


def salvaged(box, model, session="one"):
    """Launch, and return what each trial cost, and all that was said."""
    with Launch(box, PROFILE, "--salvage") as launch:
        launch.ready().prompt(model, "hello", session)
        assert launch.finish() == 0
        return re.findall(r"(?m)^trial \d+, .*\((.*)\)\r?$", launch.stderr), launch.stderr


def test_salvage_repeats_only_the_trials_that_a_change_has_reached(box, model):
    box.env |= model.env
    install(box, "sound", source("sound_tool"))
    install(box, "crasher", source(first="console.error('key', config.apiKey); process.exit(7)"))
    listed(box, "sound", "crasher")
    box.patch(PROFILE, [{"id": "crasher", "config": {"apiKey": "plain-looking-value"}}])
    box.dshconf("bisect", PROFILE, status=1)
    costs, said = salvaged(box, model)
    assert set(costs) == {"remembered"} and "left out" in said and "sound_tool" in model.tools()
    stored = b"".join(file.read_bytes() for file in (box.root / "user").rglob("trials-*/*"))
    assert b"key ****" in stored and b"plain-looking-value" not in stored

    install(box, "crasher", source("mended_tool"))
    costs, said = salvaged(box, model, "two")
    assert "remembered" not in costs and "[left-out]" not in said and "mended_tool" in model.tools()


def test_a_refusal_does_not_rest_on_remembered_trials(box, model):
    """Every boot dies while a file exists that dshconf cannot know of, and that is gone by the launch."""
    box.env |= model.env
    flag = box.write("flag", "")
    exits = (
        f"if (process.getBuiltinModule('fs').existsSync({str(flag)!r})) process.exit(7)\nexport function apply() {{}}"
    )
    copy = f"home/profiles/{PROFILE}/node_modules/@deepseek-ai/dsh-tool-working-directory"
    box.write(
        f"{copy}/package.json", {"name": copy.partition("node_modules/")[2], "version": "1.0.0", "type": "module"}
    )
    box.write(f"{copy}/index.js", exits)
    install(box, "sound", source("sound_tool"))
    listed(box, "sound")
    assert box.json("bisect", PROFILE)["outcome"] == "stock-fails"
    flag.unlink()
    costs, _ = salvaged(box, model)
    assert costs[0] == "remembered" != costs[-1] and "sound_tool" in model.tools()
