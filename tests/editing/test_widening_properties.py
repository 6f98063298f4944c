"""Without a yes, no fix, migration or restore gives more than the user's text allows. DSHCONF_SEEDS=N tries more."""

import random

import pytest
from model import Model
from old_presets import DSH, shipped_preset, without_rows, write_preset
from restricted_profiles import APP, PROFILE, restricted_profile, seeds
from runtimes import OLDER
from sandbox import BASE

pytestmark = pytest.mark.boot

WRITES = [
    ["check", PROFILE, "--fix", "--unsafe-fixes"],
    ["check", PROFILE, "--fix"],
    ["migrate", PROFILE, "--from", "0.1.0"],
    ["restore", PROFILE, "bare"],
    ["check", PROFILE, "--fix", "--unsafe-fixes"],
    ["migrate", PROFILE],
]
# Entries that have no effect as they stand, and whose fixes would replace a config that restricts.
IDLE = [
    "- {id: tool-wbe, config: {searchTimeoutMs: 9}}\n",
    "- {id: tool-fs, name: other, config: {readImage: false}}\n",
    "- {id: session-log-deepsek, config: {maxBytes: 9999}}\n",
    "- {id: llm-deepsek, config: {maxTokens: 999}}\n",
    "- {id: tool-bash, name: other, disabled: false}\n",
]
TOOLS_OF_ROWS = {
    "tool-bash": {"bash"},
    "tool-fs": {"read", "write", "edit", "read_image"},
    "tool-fs-search": {"glob", "grep"},
    "tool-goal": {"create_goal", "get_goal", "update_goal"},
    "command-goal": set(),
    "delegation": {"subagent", "subagent_fork", "workflow"},
    "tool-todo": {"todo_write"},
    "present": {"present"},
}


def excesses_of_plain_dsh(box, case, gateway):
    gateway.requests.clear()
    case.marker.unlink(missing_ok=True)
    with Model() as model:
        box.dsh("--profile", PROFILE, "hi", **model.env)
    return set(case.excesses(model, gateway))


@pytest.mark.parametrize("seed", seeds(4))
def test_plain_dsh_sends_no_more_after_a_write(box, seed):
    rng, command = random.Random(seed), WRITES[seed % len(WRITES)]
    box.profile(PROFILE, [BASE, APP])
    box.dshconf("checkpoint", PROFILE, "--name", "bare", status=0)
    with Model() as gateway:
        case = restricted_profile(box, rng, gateway.url)
        home_patch = box.home / "cordis.patch.yml"
        home_patch.write_bytes(home_patch.read_bytes().removeprefix(b"[]\n") + "".join(rng.sample(IDLE, 2)).encode())
        box.write("home/settings.yaml.imported", {"permission": {"defaultPreset": "workspace-write"}})
        written = box.files()
        result = box.dshconf(*command)
        if box.files() == written:
            assert command[0] != "restore" or result.returncode == 2
            return
        after = excesses_of_plain_dsh(box, case, gateway)
        if after:  # A slip that dsh passed over before the write is not the write's doing.
            for file, data in written.items():
                file.write_bytes(data)
            assert after <= excesses_of_plain_dsh(box, case, gateway), case.text + result.stdout


@pytest.mark.parametrize("seed", seeds(1))
def test_a_migrated_preset_sends_no_tool_that_was_taken_out(box, seed):
    rng = random.Random(seed)
    text = shipped_preset(rng.choice(["standard", "standard", "cordis"]), rng.choice(OLDER))
    text = text.replace("fetch: true", "fetch: false")
    if rng.random() < 0.5:
        text = text.replace("{{cwd}}", "the user's")
    taken_out = {"web_fetch"}
    for row in rng.sample(sorted(TOOLS_OF_ROWS), rng.randint(1, 4)):
        if f"- id: {row}\n" not in text:
            continue
        taken_out |= TOOLS_OF_ROWS[row]
        if row != "tool-bash" and rng.random() < 0.5:
            text = text.replace(f"\n- id: {row}\n", f"\n- id: {row}\n  disabled: true\n")
        else:
            text = without_rows(text, row)
    if rng.random() < 0.5:
        # A persona that is not the parent's stays, and this dsh sends nothing with {{cwd}} in it.
        text = without_rows(text, "tool-cordis").replace("{{cwd}}", "the user's")
    write_preset(box, text)
    if box.json("migrate", "web")["undecided"]:
        assert not (box.home / "profiles/web/cordis.patch.yml").exists()
        return
    sent = {tool["name"] for tool in box.json("tools", "web", "--preset", "mine", "--live")["tools"]}
    assert "web_search" in sent and not sent & taken_out, text
    assert f"{DSH}tool-cordis" in text or not any(name.startswith("plugin_") for name in sent)
