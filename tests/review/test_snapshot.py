"""`snapshot`, and snapshots in `diff` and `explain`."""

import difflib
import json
import shutil

import jsonschema
import pytest
from folders import unpacked
from runtimes import CURRENT, OLDER
from sandbox import BASE, ROOT, Sandbox

from dshconf.base.messages import verbatim
from dshconf.review.audit.model import Risk
from dshconf.review.snapshots.files import read_snapshot, snapshot_text

FROZEN = ROOT / "tests/data/format-1.snapshot"
PATCH = """\
- id: web
  config:
    searchProvider: mine
- id: web-search-deepseek
  config: {apiKey: first-secret}
- insert:
    - name: ./mine.js
    - {id: extras, name: 'cordis:group', group: true, config: [{id: inner, name: ../../mine.js, config: {n: 1}}]}
- id: extras
  insert:
    - {id: late, name: ./mine.js, config: {list: [1, .inf, {a: null}], 7: "two\\nlines"}}
- id: late
  disabled: !!js process.platform === 'win32'
"""
SMALL = """\
- insert:
    - id: first
      name: 'cordis:group'
      group: true
      config:
        - {id: inner, name: ./mine.js, config: {password: frozen-secret, size: 1}}
    - id: second
      name: ./mine.js
      disabled: !!js process.env.QUIET === '1'
      config: {kept: 1, lost: 2}
- id: second
  config:
    kept: 3
"""
NO_RUNTIME = {"DSHCONF_RUNTIME": "no-such-dsh"}


def furnish(box, profile="web"):
    box.patch(profile, PATCH)
    for folder in ("home", f"home/profiles/{profile}"):
        box.write(f"{folder}/mine.js", "export function apply() {}\n")
    return box


def small(box):
    box.profile("small", [])
    box.patch("small", SMALL)
    box.write("home/profiles/small/mine.js", "export function apply() {}\n")


def pooled_patch():
    configs = [{"size": 1, "env": {f"V{n}": f"value-{row}-{n}" for n in range(6)}} for row in range(5)]
    rows = [{"id": f"r{row}", "name": "absent", "config": config} for row, config in enumerate(configs)]
    return [{"insert": [*rows, {"id": "mcp-k3j9x2m7q1", "name": "absent"}]}, {"id": "mcp-x9q2k7m3j1", "disabled": True}]


def take(box, profile, name="a.snapshot", *arguments, **env):
    box.dshconf("snapshot", profile, "-o", name, *arguments, status=0, **env)
    return (box.cwd / name).read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("version", [CURRENT, OLDER[0]])
def test_equal_configurations_give_equal_bytes_on_any_machine(tmp_path, version):
    texts = []
    for name, ambient in (("one", {}), ("другая машина", {"DSH_PERMISSION_MODE": "danger-full-access"})):
        box = furnish(Sandbox(tmp_path / name, version))
        box.write("home/.agent-presets/own/agent.cordis.yml", "- {id: persona, name: '@deepseek-ai/dsh-persona'}")
        overlay = box.write(
            f"{name}/team.yml", "- {id: extras, config: [{id: new, name: ./x.js}]}\n- insert: [{name: ./y.js}]"
        )
        if ambient:
            box.write("home/.env", "MODE=x\n")
            box.patch("web", PATCH.replace("\n", "\r\n").encode())
            ambient["DSH_TELEMETRY_DISABLED"] = None
        before = box.files()
        texts.append(take(box, "web", "a.snapshot", "--patch", overlay, process=True, **ambient))
        assert box.files() == before
    assert texts[0] == texts[1]
    assert tmp_path.name not in texts[0]
    schema = json.loads((ROOT / "schemas/snapshot-file.schema.json").read_text(encoding="utf-8"))
    jsonschema.validate(read_snapshot(box.cwd / "a.snapshot") | {"checksum": ""}, schema)


def test_a_folder_installation_and_the_wheel_agree(box):
    from_wheel = take(box, "web")
    box.env["DSHCONF_RUNTIME"] = str(unpacked() / "@deepseek-ai/dsh")
    assert take(box, "web") == from_wheel


@pytest.mark.boot
def test_a_boot_is_no_drift_and_is_sent_the_recorded_tools(box, model):
    text = take(box, "headless")
    box.dsh("--profile", "headless", "hi", **model.env)
    assert set(read_snapshot(box.cwd / "a.snapshot")["tools"][0]["names"]) == model.tools()
    assert box.json("snapshot", "headless")["text"] == text


@pytest.mark.slow
@pytest.mark.parametrize("version", [CURRENT, OLDER[0]])
def test_explain_answers_from_a_snapshot_as_from_the_profile(box, version):
    def essence(value):
        if isinstance(value, dict):
            if "line" in value:
                return value["file"] and value["file"].replace("\\", "/").rpartition("/")[2], value["line"]
            return {key: essence(item) for key, item in value.items() if key not in ("decided", "skipped")}
        if isinstance(value, str) and (value == "two\nlines" or "<secret-" in value):
            return "********"
        if isinstance(value, str) and "file:" in value:
            return value.rpartition("/")[2]
        return [essence(item) for item in value] if isinstance(value, list) else value

    take(furnish(box.use(version)), "web", "a.snapshot", "--env", "DSH_TELEMETRY_DISABLED=1")
    assert essence(box.json("explain", "a.snapshot", **NO_RUNTIME)) == essence(box.json("explain", "web"))


@pytest.mark.slow
def test_the_drift_gate(box):
    old = take(furnish(box), "web")
    assert box.dshconf("diff", "a.snapshot", "web", status=0).stdout == "no differences\n"
    file = box.patch("web", PATCH.replace("Provider: mine", "Provider: yours"))
    [change] = box.json("diff", "a.snapshot", status=1)["changes"]
    assert (change["old"], change["new"], change["origin"]["file"], change["origin"]["line"]) == (
        "mine",
        "yours",
        str(file),
        3,
    )
    assert box.json("diff", "web", "a.snapshot", status=1)["changes"][0]["new"] == "mine"
    new = take(box, "web", "b.snapshot")
    assert len([line for line in difflib.ndiff(old.split("\n"), new.split("\n")) if line[0] == "+"]) == 2
    assert box.json("diff", "a.snapshot", "b.snapshot", status=1, **NO_RUNTIME)["changes"][0]["new"] == "yours"


def test_a_changed_secret_shows_and_the_secret_does_not(box):
    small(box)
    box.patch("small", SMALL.replace("size: 1", "token: frozen-secret"))
    take(box, "small")
    config = read_snapshot(box.cwd / "a.snapshot")["rows"][0]["rows"][0]["row"]["config"]
    assert config["password"] != config["token"]
    box.patch("small", SMALL.replace("size: 1", "token: other-secret"))
    result = box.dshconf("diff", "a.snapshot", "small", status=1)
    assert "config.token: '********' -> '********' (a secret changed)" in result.stdout


@pytest.mark.slow
def test_diff_reuses_the_platform_and_the_variables(box):
    given = ("--platform", "win32", "--env", "DSH_PERMISSION_MODE=danger-full-access", "--env", "MY_TOKEN=given-secret")
    text = take(box, "sdk", "a.snapshot", *given)
    assert "- pwsh\n" in text and "rule: full-access" in text and "given-secret" not in text
    box.dshconf("diff", "a.snapshot", "sdk", status=0, DSH_PERMISSION_MODE="read-only")
    summary_changes = box.json("diff", "a.snapshot", "sdk", "--env", "MY_TOKEN=another-one", status=1)["meaning"]
    assert [(shift["subject"], shift["name"]) for shift in summary_changes] == [("env", "MY_TOKEN")]


def test_changed_code_is_drift_though_the_rows_are_the_same(box):
    box.profile("own", [BASE, "extra"])
    folder = box.bundle("own", "extra", "[]", {"lib/a.js": "1"})
    box.patch("own", "- insert: [{id: mine, name: ./mine.js}]")
    box.write("home/profiles/own/mine.js", "import './part.js'; export function apply() {}")
    box.write("home/profiles/own/part.js", "1")
    take(box, "own")
    (folder / "lib/a.js").write_text("2")
    box.write("home/profiles/own/part.js", "2")
    answer = box.json("diff", "a.snapshot", "own", status=1)
    assert answer["changes"] == []
    assert [(s["subject"], s["kind"], s["name"]) for s in answer["meaning"]] == [
        ("bundle", "changed", "extra"),
        ("code", "changed", "mine.js"),
    ]


def test_the_frozen_file_of_format_1_is_still_read_and_matched(box):
    small(box)
    shutil.copy(FROZEN, box.cwd / "frozen")
    [row] = box.json("explain", "frozen", "second", **NO_RUNTIME)["rows"]
    assert row["state"] == "off"
    assert [(lost["path"], lost["origin"]["line"], lost["by"]["line"]) for lost in row["dropped"]] == [
        (["config", "lost"], 10, 12)
    ]
    assert box.json("diff", "frozen", "small")["changes"] == []


@pytest.mark.parametrize("format", [2, 3])
def test_the_frozen_files_of_later_formats_are_still_read_and_matched(box, format):
    small(box)
    frozen = FROZEN.with_name(f"format-{format}.snapshot")
    assert read_snapshot(frozen)["dshconf-snapshot"] == format
    box.dshconf("diff", frozen, "small", status=0)
    box.patch("small", SMALL.replace("frozen-secret", "other-secret"))
    assert [change["path"] for change in box.json("diff", frozen, status=1)["changes"]] == [["config", "password"]]


def test_a_snapshot_of_format_2_with_pooled_secrets_and_random_ids(box):
    box.profile("pooled", [])
    box.patch("pooled", pooled_patch())
    frozen = FROZEN.with_name("format-2-pooled.snapshot")
    box.dshconf("diff", frozen, status=0)
    box.patch("pooled", json.dumps(pooled_patch()).replace("value-1-1", "other"))
    assert [change["path"][-1] for change in box.json("diff", frozen, status=1)["changes"]] == ["V1"]


@pytest.mark.slow
def test_between_files_of_two_formats_only_a_value_that_the_profile_holds_is_the_same(box):
    box.profile("pooled", [])
    box.patch("pooled", json.dumps(pooled_patch()).replace("value-1-1", "other"))
    take(box, "pooled")
    files = FROZEN.with_name("format-2-pooled.snapshot"), "a.snapshot"
    changes = box.json("diff", *files, status=1)["changes"]
    assert [change["path"][-1] for change in changes if change["kind"] == "changed"] == ["V1"]
    shutil.rmtree(box.home)
    assert "count as changed: config.env.V0 of r0" in box.dshconf("diff", *files, status=1).stderr


def test_risks_are_compared_by_identity_in_both_formats(box, monkeypatch):
    shutil.copytree(ROOT / "tests/data/released/home", box.home, dirs_exist_ok=True)
    take(box, "rich", "new.snapshot", "--platform", "linux")
    files = ("new.snapshot", ROOT / "tests/data/released/30d540e/rich.snapshot")
    make = Risk.__init__

    def reworded(self, rule_id, title, *rest, **named):
        make(self, rule_id, verbatim(str(title).upper()), *rest, **named)

    monkeypatch.setattr(Risk, "__init__", reworded)
    for file in files:
        box.dshconf("diff", file, "rich", status=0)
    patch = (box.home / "profiles/rich/cordis.patch.yml").read_bytes()
    box.patch("rich", patch.replace(b"tracker.example", b"other.example"))
    for file in files:
        added, removed = box.json("diff", file, "rich", status=1)["meaning"]
        assert "OTHER.EXAMPLE" in added["new"] and "tracker.example" in removed["old"]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text.replace("snapshot: 1", "snapshot: 4") + "\t{", "newer format 4"),
        (lambda text: text[: text.index("\nrows:")], "its end is missing"),
        (lambda text: text.replace("kept: 3", "kept: 4"), "changed after it was written"),
        (lambda text: text.replace("\nrows:", "\n<<<<<<< HEAD\nrows:"), "merge conflict"),
        (lambda text: text.replace("\nrows:", "\nrows: ["), "damaged"),
        (lambda text: text.encode("utf-16"), "UTF-16"),
        (lambda text: snapshot_text({"profile": "small"}), "it lacks 'layers'"),
        (lambda text: SMALL, "not a snapshot"),
    ],
)
def test_a_damaged_or_newer_snapshot_is_refused(box, damage, words):
    box.write("cwd/bad.snapshot", damage(FROZEN.read_text(encoding="utf-8")))
    result = box.dshconf("diff", "bad.snapshot", FROZEN, status=2, **NO_RUNTIME)
    assert words in result.stderr and "bad.snapshot" in result.stderr


def test_a_checkout_on_windows_is_no_damage(box):
    box.write("cwd/crlf.snapshot", b"\xef\xbb\xbf" + FROZEN.read_text(encoding="utf-8").replace("\n", "\r\n").encode())
    box.dshconf("diff", "crlf.snapshot", FROZEN, status=0, **NO_RUNTIME)


def test_only_a_snapshot_is_overwritten(box):
    small(box)
    file = box.home / "profiles/small/cordis.patch.yml"
    assert "not a snapshot" in box.dshconf("snapshot", "small", "-o", file, status=2).stderr
    assert file.read_text() == SMALL
    take(box, "small")
    assert box.json("snapshot", "small", "-o", "a.snapshot")["changed"] is False
    assert box.json("snapshot", "small", "-o", "a.snapshot", "--env", "A=1")["changed"] is True
