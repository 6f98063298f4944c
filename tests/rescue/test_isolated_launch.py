"""`launch --isolated` on the real runtime."""

import json
import os
import signal
from pathlib import Path

import pytest
from breakages import BEFORE, MINIMAL, PERSONA, PROFILE, leftovers, rows
from runtimes import OLDER
from serving import Launch, overlay_running, tool_plugin, uploads
from systems import needs_signals

TELLS = "fs.writeFileSync('seen.json', JSON.stringify(process.env));"


@pytest.mark.boot
def test_boots_the_bundles_and_overlays_with_nothing_else_of_the_hosts(box, model):
    box.bundle("mine", "extra", "- insert: [{id: extra, name: ./index.js}]\n", {"index.js": tool_plugin("extra")})
    box.profile("mine", [MINIMAL, "extra"])
    box.patch("mine", "- insert: [{id: left-out, name: ./missing.mjs}]\n")
    box.write("home/cordis.patch.yml", "- [")
    box.write("home/.env", "FROM_THE_HOME=1\nDSH_TOOLS_MODE=ptc\n")
    options = "--patch", box.write("persona.yml", BEFORE), *overlay_running(box, TELLS), "--env", "ADDED=1"
    before = box.files()
    with Launch(box, "mine", "--isolated", *options, MARKER="1", DSH_TELEMETRY_DISABLED="", **model.env) as launch:
        request = launch.ready().prompt(model, "hi")
        seen = json.loads((box.cwd / "seen.json").read_text(encoding="utf-8"))
        assert Path(seen["DSH_HOME"]).parents[len(box.home.parts) - 2] in leftovers(box)
        assert launch.finish() == 0
        assert launch.stderr == ""
    assert PERSONA in json.dumps(request) and "extra" in model.tools() and not uploads(request)
    assert (seen["ADDED"], seen["DSH_TELEMETRY_DISABLED"], seen["DEEPSEEK_API_KEY"]) == ("1", "1", "dummy")
    assert not {"MARKER", "FROM_THE_HOME", "DSHCONF_RUNTIME"} & set(seen)
    assert (box.files(), leftovers(box)) == (before, [])


@pytest.mark.boot
def test_an_older_wheel_starts_and_sees_no_skills_of_the_users(box, model):
    for folder in ("home", "user/.agents"):
        box.write(f"{folder}/skills/knit/SKILL.md", "---\nname: knit\ndescription: Knits a scarf.\n---\nKnit.\n")
    result = box.use(OLDER[0]).dshconf("launch", "headless", "--isolated", "--", "hi", status=0, **model.env)
    assert result.stdout.strip() == "ok" and "Knits" not in json.dumps(model.requests)


@needs_signals
@pytest.mark.boot
def test_the_home_stays_until_dsh_has_ended(box):
    lingers = """
        process.removeAllListeners('SIGTERM');
        process.on('SIGTERM', () => setTimeout(() => process.exit(fs.existsSync(`${home}/profiles`) ? 7 : 8), 500));
    """
    with Launch(box, PROFILE, "--isolated", *overlay_running(box, lingers)) as launch:
        os.kill(launch.ready().process.pid, signal.SIGTERM)
        assert launch.process.wait() == 7
    assert leftovers(box) == []


@pytest.mark.boot
def test_a_broken_manifest_takes_recovery_and_a_broken_overlay_takes_salvage(box, model):
    manifest = box.profile("mine", [MINIMAL])
    manifest.write_bytes(manifest.read_bytes()[:-8])
    assert "mine --isolated --recover" in box.dshconf("launch", "mine", "--isolated", status=2).stderr
    assert box.json("launch", "mine", "--isolated", "--recover", "--dry-run", status=0)["layers"] == [MINIMAL]
    box.patch("mine", rows("exit"))
    overlay = box.write("extra.yml", "- id: [\n" + BEFORE)
    with Launch(box, "mine", "--isolated", "--salvage", "--patch", overlay, **model.env) as launch:
        assert PERSONA in json.dumps(launch.ready().prompt(model, "hi"))
        assert launch.finish() == 0
    assert not (box.home / "sessions").exists()


@pytest.mark.parametrize(
    ("patch", "env"),
    [
        ("- {id: llm-deepseek, config: {baseURL: 'http://127.0.0.1:7'}}\n", {}),
        ("[]", {"DSH_PERMISSION_MODE": "read-only"}),
    ],
)
def test_keeps_the_endpoint_and_the_permission_mode(box, patch, env):
    box.patch("sdk", patch)
    answer = box.json("launch", "sdk", "--isolated", "--dry-run", status=0, **env)
    assert answer["carried"] and not answer["widenings"]
    options = ["--no-user-layer", *(f"--env={name}={value}" for name, value in env.items())]
    assert box.json("launch", "sdk", "--isolated", "--dry-run", *options, status=0, **env)["carried"] == []


def test_a_dry_run_masks_the_key_and_tells_of_the_working_directorys_env(box):
    box.write("cwd/.env", "LOCAL=1\n")
    result = box.dshconf("launch", PROFILE, "--isolated", "--dry-run", status=0, DEEPSEEK_API_KEY="Zq81-private")
    assert "DEEPSEEK_API_KEY=********" in result.stdout and "LOCAL" in result.stderr
