"""Credentials, settings.yaml and stores: the findings, and what real boots make of the same files."""

import json

import pytest
from boots import Site
from runtimes import CURRENT, OLDER, VERSIONS
from systems import needs_modes

P, SECRET = "headless", "plain-looking-value"
UNTITLED = {"id": "session-title-llm", "disabled": True}
SOUND = f"version: 1\nrefs:\n  KEY: {SECRET}\n"
CREDENTIALS = {
    "sound": SOUND,
    "bom-crlf": "\ufeff# 我的密钥\r\n" + SOUND.replace("\n", "\r\n"),
    "cr": SOUND.replace("\n", "\r"),
    "empty": "",
    "comment": "# none yet\n",
    "flat": f"KEY: {SECRET}\n",
    "null-refs": "version: 1\nrefs:\n",
    "float-version": "version: 1.0\n",
    "records": "version: 1\nrecords:\n  a/b: {kind: api-key, key: x}\n  a/c: {kind: grant, payload: {t: 1}}\n",
    "other-key": f"version: 1\n{SECRET}: x\n",
    "utf16": SOUND.encode("utf-16"),
    "dotenv": f"KEY={SECRET}\n",
    "bare": f"{SECRET}\n",
    "text-version": SOUND.replace("1", "'1'"),
    "next-version": SOUND.replace("1", "2"),
    "no-version": f"refs:\n  KEY: {SECRET}\n",
    "list": f"version: 1\nrefs:\n  - {SECRET}\n",
    "no-space": f"version: 1\nrefs:\n  KEY:{SECRET}\n",
    "tab": f"version: 1\nrefs:\n\tKEY: {SECRET}\n",
    "twice": SOUND + f"  KEY: {SECRET}\n",
    "at-sign": f"version: 1\nrefs:\n  KEY: @{SECRET}\n",
    "alias": f"version: 1\nrefs:\n  KEY: *{SECRET}\n",
    "unclosed": f'version: 1\nrefs:\n  KEY: "{SECRET}\n',
    "number": "version: 1\nrefs:\n  KEY: 12345678\n",
    "blank": "version: 1\nrefs:\n  KEY:\n",
    "key-as-name": f"version: 1\nrefs:\n  {SECRET}: x\n",
    "bad-record": f"version: 1\nrecords:\n  a/b: {{kind: api-key, token: {SECRET}}}\n",
}


def findings(box, *options, profile=P):
    return [f for f in box.json("check", profile, *options)["findings"] if "!/" not in (f["file"] or "")]


def alarms(box, *options, profile=P):
    return [finding for finding in findings(box, *options, profile=profile) if finding["severity"] != "note"]


@pytest.mark.boot
@pytest.mark.parametrize("version", VERSIONS[:2])
def test_credentials_get_the_verdict_of_dsh_and_are_never_shown(box, version):
    rows = []
    for name, text in CREDENTIALS.items():
        (file := box.write(f"keys/{name}.yaml", text if isinstance(text, bytes) else text.encode())).chmod(0o600)
        row = {"id": name, "name": "@deepseek-ai/dsh-credentials-local", "isolate": {"credentials": True}}
        rows.append(row | {"config": {"path": str(file), "watch": False}})
    box.use(version).patch(P, [{"insert": rows}, UNTITLED])
    said = box.dshconf("check", P, "--show-secrets").stdout
    refused = {finding["file"] for finding in alarms(box) if finding["rule"] == "bad-credentials-file"}
    assert SECRET not in said and "12345678" not in said and "end in CR alone" in said

    seen = Site.at(box.root / "judge", version).observe(P, [{"insert": rows}])
    states = {row.id: row.state for row in seen.rows if row.id in CREDENTIALS}
    assert set(states.values()) == {"active", "failed"}
    assert refused == {str(box.root / f"keys/{name}.yaml") for name, state in states.items() if state == "failed"}


@pytest.mark.boot
@needs_modes
def test_open_credentials_stop_web_and_a_trial_sees_that_without_the_keys(box):
    file = box.write("home/.credentials.yaml", SOUND)
    file.chmod(0o644)
    spy = (
        "import fs from 'node:fs'\nconsole.error(fs.readFileSync(process.env.DSH_HOME + '/.credentials.yaml', 'utf8'))"
    )
    box.write("home/profiles/web/spy.mjs", f"{spy}\nexport function apply() {{}}")
    box.patch("web", [{"insert": [{"id": "spy", "name": "./spy.mjs"}]}])
    for options in ((), ("--live",)):
        (finding,) = alarms(box, *options, profile="web")
        assert (finding["severity"], finding["file"]) == ("error", str(file)) and "chmod 600" in finding["hint"]
    assert alarms(box, "--platform", "win32", profile="web") == []
    result = box.dshconf("bisect", "web", "--show-secrets", status=1)
    assert "bad-credentials-file" in result.stdout and "readable beyond its owner" in result.stdout
    assert "none of your stored credentials" in result.stderr and SECRET not in result.stdout + result.stderr
    assert not any(SECRET.encode() in each.read_bytes() for each in (box.root / "user").rglob("*") if each.is_file())
    assert box.dsh("--profile", "web", "--no-open", "--port", "0").returncode == 1


def saved_model(box, version, *patches, text="agent-default-model:\n  model: deepseek-v4-pro\n"):
    box.use(version).write("home/cordis.patch.yml", [UNTITLED, *patches])
    return box.write("home/settings.yaml", text if isinstance(text, bytes) else text.encode())


def explained_model(box):
    (value,) = box.json("explain", P, "agent-default-model", "config.model")["rows"][0]["values"]
    return value


MINE = {"id": "agent-default-model", "config": {"provider": "deepseek-official", "model": "deepseek-mine"}}
PRO = "agent-default-model:\n  model: deepseek-v4-pro\n"
SETTINGS = {
    "bom-crlf-cjk": ("\ufeff# 模型\r\n" + PRO.replace("\n", "\r\n") + "jotter: {title: 笔记}\r\n", [], None, None),
    "home patch": (PRO, [MINE], "ignored-setting", None),
    "unknown key": (PRO + "  colour: red\n", [], "ignored-setting", None),
    "invalid": (PRO + "  provider: 4\n", [], "ignored-setting", "ignored-setting"),
    "misspelt": (PRO.replace("default", "defualt"), [], "ignored-setting", "ignored-setting"),
    "syntax": (PRO + "jotter:\n  - a\n    b: c\n", [], "unreadable-settings", "unreadable-settings"),
    "utf16": (PRO.encode("utf-16"), [], "unreadable-settings", "unreadable-settings"),
}


@pytest.mark.boot
@pytest.mark.parametrize("version", VERSIONS[:2])
@pytest.mark.parametrize("case", SETTINGS)
def test_the_saved_model_is_the_one_that_dsh_asks_for(box, model, version, case):
    text, patches, *rules = SETTINGS[case]
    file, rule = saved_model(box, version, *patches, text=text), rules[version != CURRENT]
    found, value = alarms(box), explained_model(box)
    assert [(finding["rule"], finding["file"]) for finding in found] == [(rule, str(file))] * bool(rule)
    assert (value["origin"]["file"] == str(file)) == (rule is None)
    # The first run of 0.2.1 does not wait for its import.
    runs = [box.dsh("--profile", P, "hi", **model.env) for _ in range(1 + (version == CURRENT))]
    if found and found[0]["severity"] == "error":
        assert (runs[0].returncode, model.requests) == (1, [])
    else:
        assert model.requests[-1]["model"] == value["value"]
    assert file.exists() == (version != CURRENT)


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "command",
    [
        "explain web agent-default-model",
        "tools web",
        "diff web",
        "audit web",
        "disable web tool-web --preset standard --dry-run",
    ],
)
def test_an_answer_says_that_it_leaves_out_settings_that_cannot_be_read(box, command):
    saved_model(box, CURRENT, text="agent-default-model:\n\tmodel: deepseek-v4-pro\n")
    said = box.dshconf(*command.split()).stderr
    assert "unreadable-settings" in said and "settings.yaml:2" in said


@pytest.mark.slow
def test_every_command_follows_the_saved_preset_and_permission(box):
    text = "agent-presets:\n  default: minimal\npermission:\n  defaultPreset: danger-full-access\n"
    file = saved_model(box, OLDER[0], text=text)
    assert box.json("tools", "web")["preset"] == box.json("why", "web", "grep", status=1)["preset"] == "minimal"
    changes = {
        (c["id"], c["new"], c["origin"]["line"]) for c in box.json("diff", "web")["changes"] if c["path"][0] == "config"
    }
    assert changes == {("agent-presets", "minimal", 2), ("permission", "danger-full-access", 4)}
    assert "default: minimal" in box.dshconf("compose", "web", "--effective").stdout
    assert "default: minimal" not in box.dshconf("compose", "web").stdout
    assert "settings.yaml:2" in box.dshconf("set", "web", "agent-presets", "config.default", "ptc", status=2).stderr
    file.write_text("agent-presets:\n  default: gone\n", encoding="utf-8")
    assert [(f["rule"], f["file"], f["line"]) for f in alarms(box, profile="web")] == [("unknown-preset", str(file), 2)]

    box.use(CURRENT)
    assert box.json("tools", "web")["preset"] == "standard"
    (finding,) = alarms(box, profile="web")
    assert finding["rule"] == "ignored-setting" and "dshconf migrate web" in finding["hint"]


def test_settings_that_were_saved_as_utf16_are_fixed(box):
    file = saved_model(box, CURRENT, text=PRO.encode("utf-16"))
    box.dshconf("check", P, "--fix", status=0)
    assert file.read_bytes() == PRO.encode()


def test_a_milder_setting_that_is_not_imported_hides_no_risk(box):
    wide = {"id": "permission", "config": {"defaultPreset": "danger-full-access"}}
    saved_model(box, CURRENT, wide, text="permission:\n  defaultPreset: workspace-write\n")
    assert "full-access" in [finding["rule"] for finding in box.json("audit", P, status=1)["findings"]]


@pytest.mark.boot
def test_a_trial_waits_for_the_import(box):
    file = saved_model(box, CURRENT, text="agent-default-model:\n  provider: deepseek\n")
    for options in ((), ("--live",)):
        assert [(f["rule"], f["file"], f["line"]) for f in alarms(box, *options)] == [("bad-model-route", str(file), 2)]


def test_an_edit_of_the_home_patch_says_what_the_ui_loses(box):
    edit = ("agent-default-model", "config.model", "deepseek-v4-pro", "--layer", "home", "--dry-run")
    assert "UI cannot save" in box.dshconf("set", P, *edit, status=0).stderr
    assert "UI cannot save" not in box.use(OLDER[0]).dshconf("set", P, *edit, status=0).stderr


@pytest.mark.boot
@pytest.mark.parametrize(("version", "severity"), [(CURRENT, "warning"), (OLDER[0], "error")])
def test_a_damaged_store_fails_its_row(box, version, severity):
    file = box.use(version).write("home/storages/workspace.json", '{"unit": {"name": "workspace",\n "ver')
    box.write("home/storages/of_nobody.json", "{")
    box.write("home/cordis.patch.yml", [UNTITLED])
    assert alarms(box) == []
    for options in ((), ("--live",)):
        (finding,) = alarms(box, *options, profile="web")
        assert (finding["rule"], finding["severity"]) == ("damaged-store", severity)
        assert (finding["file"], finding["line"]) == (str(file), 2)
    assert box.json("why", "web", "workspace", status=1)["cause"]["rule"] == "damaged-store"


@pytest.mark.boot
def test_a_real_folder_among_the_links_of_an_older_dsh(box, model):
    box.use(OLDER[0]).write("home/cordis.patch.yml", [UNTITLED])
    assert box.dsh("--profile", P, "hi", **model.env).returncode == 0
    box.write("home/profiles/node_modules/mine/package.json", "{}")
    assert alarms(box) == []
    for file in (folder := box.home / "profiles/node_modules/@deepseek-ai/dsh-tools").iterdir():
        file.unlink()
    assert [(f["rule"], f["file"]) for f in alarms(box, "--live")] == [("blocked-link", str(folder))]
    assert "module proxy" in box.dsh("--profile", P, "hi", **model.env).stderr
    box.dshconf("launch", P, "--salvage", "--", "hi", status=0, **model.env)


DAMAGE = {
    ".credentials.yaml": (f"version: 2\nrefs: {{KEY: {SECRET}}}\n", "stored keys"),
    "settings.yaml": ("agent-default-model:\n  model: a\n   b: c\n", "model, preset and permissions"),
    "storages/workspace.json": ("{", "what that store holds"),
}


@pytest.mark.boot
@pytest.mark.parametrize("mode", ["--recover", "--salvage"])
@pytest.mark.parametrize("version", VERSIONS[:2])
def test_a_recovery_boots_past_damaged_files_and_leaves_them(box, model, version, mode):
    box.use(version).write("home/cordis.patch.yml", [UNTITLED])
    box.write(
        "cwd/workspace.yml",
        [
            {"insert": [{"id": "workspace", "name": "@deepseek-ai/dsh-workspace"}]},
            {"id": "credentials", "disabled": False},
        ],
    )
    for name, (text, _) in DAMAGE.items():
        box.write(f"home/{name}", text).chmod(0o600)
    box.write("home/storages/other.json", "{}")
    before = box.files()
    said = box.dshconf("launch", P, mode, "--patch", "workspace.yml", "--", "hi", status=0, **model.env).stderr
    assert model.requests and "did not activate" not in said and SECRET not in said
    assert all(lack in said for _, lack in DAMAGE.values())
    assert box.files().items() >= before.items()
    assert list(box.home.glob("storages/session_projcache/*/*"))


@pytest.mark.boot
def test_a_recovery_keeps_a_patchs_provider_that_the_settings_choose(box, model):
    entry = {"api": "openai-completions", "baseURL": model.url, "apiKeyEnv": "KEY", "models": [{"id": "small"}]}
    gate = {"id": "llm-pi-ai", "config": {"providers": {"gate": entry}}}
    saved_model(box, OLDER[0], gate, text="agent-default-model:\n  provider: gate\n  model: small\n")
    assert "bad-model-route" not in box.dshconf("launch", P, "--recover", "--", "hi", status=1, **model.env).stderr
    box.dshconf("launch", P, "--recover", "--", "hi", status=0, KEY="dummy", **model.env)
    assert {request["model"] for request in model.requests} == {"small"}


@pytest.mark.boot
def test_a_failed_launch_names_a_corrupt_session_log(box, model):
    box.use(OLDER[0]).write("home/cordis.patch.yml", [UNTITLED])
    box.dsh("--profile", P, "hi", **model.env)
    (log,) = box.home.glob("sessions/*/*/*.zstd")
    log.write_bytes(json.dumps("not compressed").encode())
    said = box.dshconf("launch", "web", "--", "--no-open", "--port", "0", status=1).stderr
    assert "corrupt Zstandard session log" in said and f"move {log.parent} away" in said
