"""`upgrade` from 0.1.5 to 0.2.1, held against both runtimes."""

import re

import pytest
from runtimes import CURRENT, OLDER, wheel
from sandbox import BASE

PATCH = """\
- id: agent-presets
  config: {default: minimal}
- id: code-runtime
  disabled: true
- id: llm-deepseek
  name: '@deepseek-ai/dsh-llm-deepseek'
  config: {apiKeyEnv: OTHER_KEY}
- id: never-existed
  disabled: true
- id: web
  config: {searchProvider: mine}
"""


@pytest.fixture
def old(box):
    return box.use(OLDER[0])


def upgrade(box, profile, status=1):
    before = box.files()
    answer = box.json("upgrade", profile, "--to", wheel(CURRENT), status=status)
    assert box.files() == before
    return answer


def breaks(answer):
    return [(f["rule"], f["line"]) for f in answer["findings"] if f["severity"] != "note"]


@pytest.mark.boot
def test_a_stock_profile_breaks_nothing_and_its_tools_change_as_in_real_boots(old, model):
    answer = upgrade(old, "headless", status=0)
    overlay, sent = old.write("x.yml", "- {id: session-title-llm, disabled: true}"), []
    for version in (OLDER[0], CURRENT):
        model.requests.clear()
        old.use(version).dsh("--profile", "headless", "--patch", overlay, "hi", **model.env)
        sent.append(model.tools())
    assert sent[0] and sent[1] and sent[0] != sent[1]
    tools = {(shift["kind"], shift["name"]) for shift in answer["meaning"] if shift["subject"] == "tool"}
    assert tools == {("added", name) for name in sent[1] - sent[0]} | {("removed", name) for name in sent[0] - sent[1]}
    assert ("risk", "added", "session-upload") in [(s["subject"], s["kind"], s["name"]) for s in answer["meaning"]]
    assert answer["changes"]


@pytest.mark.slow
def test_dead_patches_are_those_that_only_the_new_dump_warns_of(old):
    old.patch("web", PATCH)
    answer = upgrade(old, "web")
    assert breaks(answer) == [("dead-patch", 1), ("dead-patch", 3), ("dead-patch", 5)]
    for finding, heir in zip(answer["findings"], ("agent-preset-registry", "ptc-runtime", "-api-key"), strict=False):
        assert heir in finding["hint"]
    ids = "agent-presets|code-runtime|llm-deepseek|never-existed"
    before, after = (
        set(re.findall(ids, old.use(v).dsh("--profile", "web", "--dump-config").stderr)) for v in (OLDER[0], CURRENT)
    )
    assert after - before == {"agent-presets", "code-runtime", "llm-deepseek"}


@pytest.mark.boot
def test_a_config_that_no_longer_validates_comes_first(old, model):
    old.patch("headless", "- {id: code-runtime, config: {}}\n- id: tools\n  config:\n    mode: both\n")
    assert breaks(upgrade(old, "headless")) == [("invalid-config", 4), ("dead-patch", 1)]
    lines = old.dshconf("upgrade", "headless", "--to", wheel(CURRENT)).stdout.splitlines()
    assert lines[2].startswith("error[invalid-config]")
    assert old.use(CURRENT).dsh("--profile", "headless", "hi", **model.env).returncode == 1


def test_new_defaults_that_a_restated_config_would_hide(old):
    entries = {row["id"]: row for row in old.json("compose", "headless")["entries"]}
    title, telemetry = (entries[name]["config"] for name in ("session-title-llm", "session-telemetry-otel"))
    patches = [
        {"id": "session-title-llm", "config": title | {"targetWords": 9}},
        {"id": "session-telemetry-otel", "config": telemetry},
    ]
    old.patch("headless", patches)
    del old.env["DSH_TELEMETRY_DISABLED"]  # nothing is booted here
    hidden = [f["message"] for f in upgrade(old, "headless")["findings"] if f["rule"] == "hidden-default"]
    assert len(hidden) == 2
    assert hidden[0].endswith("the new default of config.maxOutputTokens")
    assert "config.maxRequestBytes" in hidden[1] and "config.exporter.url" in hidden[1]


@pytest.mark.slow
def test_a_bundle_that_the_version_gate_will_stop(old):
    old.profile("own", [BASE, "extra"])
    old.bundle(
        "own", "extra", "- insert: [{id: e, name: '@deepseek-ai/dsh-tool-ask-user'}]", engines={"dsh": "<0.2.0-0"}
    )
    answer = upgrade(old, "own")
    assert [rule for rule, _ in breaks(answer)] == ["incompatible-version"]
    assert ("removed", "ask_user_question") in [(shift["kind"], shift["name"]) for shift in answer["meaning"]]
    assert "id: e\n" in old.dsh("--profile", "own", "--dump-config").stdout
    assert "id: e\n" not in old.use(CURRENT).dsh("--profile", "own", "--dump-config").stdout


def test_presets_that_will_be_ignored_and_settings_that_will_move(old):
    rows = "- {id: persona, name: '@deepseek-ai/dsh-persona', config: {prefix: You review.}}"
    old.write("home/.agent-presets/reviewer/agent.cordis.yml", rows)
    old.write("team/writer/agent.cordis.yml", rows)
    old.write("home/settings.yaml", "locale: {}\n")
    old.patch(
        "web", [{"id": "agent-presets", "config": {"default": "standard", "roots": [{"path": str(old.root / "team")}]}}]
    )
    answer = upgrade(old, "web")
    assert {"ignored-preset-folder", "ignored-preset", "settings-move"} < {f["rule"] for f in answer["findings"]}
    assert {s["name"] for s in answer["meaning"] if s["subject"] == "preset"} == {"reviewer", "writer"}
    (move,) = (f for f in answer["findings"] if (f["file"] or "").endswith("settings.yaml"))
    assert move["rule"] == "settings-move" and "of 1 would move" in move["message"]


@pytest.mark.parametrize("form", ["text", "markdown", "json", "sarif", "github"])
def test_each_format_says_once_that_the_home_needs_a_migration(old, form):
    old.write("home/settings.yaml", "locale: {}\n")
    old.patch("web", PATCH)
    result = old.dshconf("upgrade", "web", "--to", wheel(CURRENT), "--format", form, status=1)
    assert (result.stdout + result.stderr).count("The home needs to be brought up to the new dsh") == 1


def test_the_same_runtime_changes_nothing_and_a_missing_one_is_refused(box):
    box.patch("sdk", "- {id: never-existed, disabled: true}")
    answer = upgrade(box, "sdk", status=0)
    assert answer["findings"] == answer["meaning"] == answer["changes"] == []
    assert "--to names" in box.dshconf("upgrade", "sdk", "--to", "nowhere", status=2).stderr
