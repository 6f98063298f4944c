"""Broken homes that `doctor` mends without the user, and near misses that it must leave alone."""

import json
import os

import pytest
from plain_boot import plain_boot
from sandbox import BASE
from small_plugins import install, source
from test_doctor import FAILS_TO_IMPORT, FAILS_TURNS, HEADLESS, fix

WEB = [BASE, "@deepseek-ai/dsh-web-app"]
PATCH, MANIFEST = "home/profiles/headless/cordis.patch.yml", "home/profiles/headless/package.json"
NO_WEB = "- id: tool-web\n  disabled: true\n"
KEY = "sk-0123456789abcdef0123456789abcdef"


@pytest.fixture(autouse=True)
def with_a_key(box):
    box.env["DEEPSEEK_API_KEY"] = "dummy"


def listing(*bundles):
    return json.dumps({"dsh": {"profile": {"bundles": bundles}}}, indent=1) + "\n"


def sandbox_at(path):
    return f"- id: sandbox-policy\n  config:\n    mode: read-only\n    workspaceRoot: {path}\n"


def row_of(name):
    return f"- insert:\n    - id: editor\n      name: '@deepseek-ai/dsh-tool-{name}'\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("file", "written", "meant"),
    [
        (PATCH, "- id: tool-web\n   disabled: true\n", NO_WEB),
        (PATCH, "- id: tool-web\ndisabled: true\n", NO_WEB),
        (PATCH, "- id: tool-web\n  disabled:true\n", NO_WEB),
        (PATCH, f"```yaml\n{NO_WEB}```\n", NO_WEB),
        (PATCH, f"{NO_WEB}  disabled: true\n", NO_WEB),
        (PATCH, f"{NO_WEB}---\n{row_of('str-replace-editor')}", NO_WEB + row_of("str-replace-editor")),
        (PATCH, sandbox_at(r'"C:\Users\me\new"'), sandbox_at(r"'C:\Users\me\new'")),
        (PATCH, row_of("str-replace-editr"), row_of("str-replace-editor")),
        (MANIFEST, listing(*HEADLESS).replace(",", ""), listing(*HEADLESS)),
        (MANIFEST, listing(*HEADLESS).removesuffix("\n}\n") + "\n", listing(*HEADLESS).replace("\n}", "}")),
        (MANIFEST, listing("@deepseek-ai/dsh-bsae", HEADLESS[1]), listing(*HEADLESS)),
    ],
)
def test_a_slip_with_one_reading_is_corrected(box, file, written, meant, newline):
    box.profile("headless", HEADLESS)
    path = box.write(file, written.replace("\n", newline).encode())
    assert [remedy["kind"] for remedy in fix(box, "--no-boot", status=2)["remedies"]] == ["mend"]
    assert path.read_bytes().decode() == meant.replace("\n", newline)


def test_slips_that_hide_each_other_are_all_corrected(box):
    box.profile("headless", HEADLESS)
    path = box.write(PATCH, b"```\n- id: tool-web\n   disabled: true\n- id: tool-todo\n disabled: true\n```\n")
    fix(box, "--no-boot", status=2)
    assert path.read_text() == NO_WEB + "- id: tool-todo\n  disabled: true\n"


@pytest.mark.parametrize(
    ("file", "written"),
    [
        (PATCH, "- id: tool-web\n  config:\n    search: true\n   disabled: true\n"),  # of the row, or of its config
        (PATCH, f"{NO_WEB}  disabled: false\n"),
        (PATCH, "- id: tool-bsah\n   disabled: true\n"),  # dsh would start, and ignore the restriction
        (MANIFEST, listing(*HEADLESS).partition("\n   ]")[0]),  # more bundles may have followed
    ],
)
def test_a_slip_is_left_alone_if_its_correction_would_be_a_guess(box, file, written):
    box.profile("headless", HEADLESS)
    box.write(file, written.encode())
    assert fix(box, "--no-boot", status=1)["remedies"] == []


@pytest.mark.boot
def test_a_misspelt_bundle_and_a_forgotten_inject_lose_no_tool(box, model):
    install(box, "dsh-notes", source("find_note").replace('["tools"]', "[]"), profile="headless")
    box.profile("headless", [*HEADLESS, "dsh-ntoes"], dependencies={"dsh-notes": "1.0.0"})
    assert [remedy["kind"] for remedy in fix(box)["remedies"]] == ["mend", "override"]
    assert "find_note" in plain_boot(box, "headless", model).tools


def test_an_override_waits_until_the_patch_can_be_read(box):
    install(box, "notes", source("find_note").replace('["tools"]', "[]"), profile="headless")
    box.profile("headless", [*HEADLESS, "notes"])
    box.write(PATCH, "- id: tool-web\n   disabled: true\n".encode("utf-16"))
    assert [remedy["kind"] for remedy in fix(box, "--no-boot", status=2)["remedies"]] == ["mend", "mend", "override"]


@pytest.mark.parametrize("mode", [0o600, 0o644])
@pytest.mark.parametrize(
    "start", ['version: "1"\nrefs:\n', "refs:\n", "version: 1\nrefs:\n  OTHER_KEY:\n"], ids=["text", "none", "empty"]
)
def test_stored_keys_are_kept_and_never_shown(box, start, mode):
    box.profile("web", WEB)
    file = box.write("home/.credentials.yaml", f"{start}  MY_KEY: {KEY}\n")
    file.chmod(mode)
    before = file.read_bytes(), file.stat().st_mode
    shown = [
        box.dshconf("doctor", "--no-boot", "--fix", "--dry-run", status=1),
        box.dshconf("doctor", "--no-boot", "--fix", "--yes", "--format", "json", status=2),
        box.dshconf("check", "web", status=0),
    ]
    assert file.read_text().startswith("version: 1\nrefs:\n") and f"\n  MY_KEY: {KEY}\n" in file.read_text()
    shown.append(box.dshconf("undo", "web", status=0))
    assert (file.read_bytes(), file.stat().st_mode) == before
    assert "MY_KEY" not in "".join(result.stdout + result.stderr for result in shown)


@pytest.mark.boot
def test_plain_dsh_accepts_the_corrected_credentials(box, model):
    box.profile("web", WEB)
    box.write("home/.credentials.yaml", f'version: "1"\nrefs:\n  OTHER_KEY:\n  MY_KEY: {KEY}\n').chmod(0o600)
    assert [remedy["kind"] for remedy in fix(box)["remedies"]] == ["mend"]
    assert plain_boot(box, "web", model).answers


@pytest.mark.boot
@pytest.mark.parametrize("version", ["0.1.2rc1", "0.1.5rc1"])
def test_a_wheel_gets_its_workaround_and_keeps_it(box, model, version):
    box.use(version)
    box.profile("headless", HEADLESS)
    assert box.dshconf("doctor", "--no-boot", status=1).stdout.startswith("dsh does not work\n")
    assert fix(box)["verdict"]["works"] == "yes"
    assert plain_boot(box, "headless", model).answers
    assert box.json("doctor", status=0)["remedies"] == []


@pytest.mark.boot
@pytest.mark.parametrize(("version", "code"), [("0.2.1rc2", FAILS_TURNS), ("0.1.5rc1", FAILS_TO_IMPORT)])
def test_a_row_without_an_id_goes_and_its_neighbour_stays(box, model, version, code):
    box.use(version)
    box.profile("headless", HEADLESS)
    box.write("home/profiles/headless/bad.mjs", code)
    box.write("home/profiles/headless/good.mjs", source("good"))
    box.write(PATCH, "- insert:\n    - name: ./bad.mjs\n      config: {}\n    - name: ./good.mjs\n")
    fix(box)
    assert "good" in plain_boot(box, "headless", model).tools
    box.write("home/profiles/headless/bad.mjs", source("mended"))
    fix(box)
    assert {"good", "mended"} <= plain_boot(box, "headless", model).tools


def test_a_stray_copy_of_a_shipped_package_is_moved_aside(box):
    box.profile("headless", HEADLESS)
    stray = {"name": "@deepseek-ai/dsh-tools", "version": "0.1.0"}
    copy = box.write("home/profiles/headless/node_modules/@deepseek-ai/dsh-tools/package.json", stray)
    box.write(copy.with_name("index.js"), "export function apply() {}")
    assert [remedy["kind"] for remedy in fix(box, "--no-boot", status=2)["remedies"]] == ["move-aside"]
    assert not copy.exists()


@pytest.mark.boot
def test_the_last_good_state_is_offered_for_a_file_that_is_beyond_repair(box, model):
    box.profile("headless", HEADLESS)
    fix(box)
    box.write(MANIFEST, b"\0" * 200)  # as after a power cut
    assert "`dshconf restore headless last-good`" in box.dshconf("doctor", status=1).stdout
    box.dshconf("restore", "headless", "last-good", "--yes", status=0)
    assert plain_boot(box, "headless", model).answers


@pytest.mark.boot
def test_a_fault_of_two_profiles_counts_once_and_each_gets_its_own_advice(box):
    server = "{transport: stdio, serverName: s, command: no-such-program}"
    box.write("home/cordis.patch.yml", f"- insert: [{{id: s, name: '@deepseek-ai/dsh-mcp-client', config: {server}}}]")
    for name in ("headless", "other"):
        box.profile(name, HEADLESS)
    result = box.dshconf("doctor", "--fix", "--yes", status=1)
    assert result.stdout.startswith("dsh works, but has 1 fault\n")
    assert all(f"check {name} --live" in result.stdout + result.stderr for name in ("headless", "other"))


@pytest.mark.boot
def test_the_tools_of_a_plugin_that_cannot_start_are_not_called_lost(box):
    rest = "description: 'A tool.', parameters: {type: 'object', properties: {}}, execute: async () => 'done', "
    rest += "output: {schema: {type: 'string'}, render: () => []}"
    for name, tools in (("first", ["recall"]), ("second", ["recall", "forget"])):
        calls = "".join(f"ctx.tools.register({{name: '{tool}', {rest}}});" for tool in tools)
        code = f"export const inject = ['tools']\nexport function apply(ctx) {{ {calls} }}"
        install(box, name, code, profile="headless")
    box.write(MANIFEST, "\ufeff" + listing(*HEADLESS, "first", "second"))
    answer = box.json("doctor", status=1)
    assert [remedy["kind"] for remedy in answer["remedies"]] == ["mend", "switch-off"]
    assert answer["profiles"][0]["lostTools"] == []


def test_the_files_of_desktop_are_mended_where_it_cannot_be_tried(box):
    install(box, "old", FAILS_TO_IMPORT, profile="desktop")
    box.profile("desktop", [*WEB, "old"], dependencies={"old": "1.0.0"})
    file = box.patch("desktop", "[]\n- {id: system-prompt, inject: []}\n")
    result = box.dshconf("doctor", "--fix", "--yes", status=2, PATH=os.devnull)
    assert "UNPROVEN" in result.stdout and "Node.js 24" in result.stdout
    assert "install old@latest in the app" in result.stdout and "dsh plugin" not in result.stdout
    assert file.read_text().startswith("- {id: system-prompt, inject: []}\n")


@pytest.mark.boot
def test_a_tool_comes_back_that_made_room_for_a_gated_plugin(box, model):
    box.bundle("headless", "member", [], {"index.js": source("better_todo")}, engines={"dsh": "<0.1.0"})
    patch = [{"insert": [{"id": "member", "name": "member"}]}, {"id": "tool-todo", "disabled": True}]
    box.bundle("headless", "suite", patch, dependencies={"member": "1.0.0"})
    box.profile("headless", [*HEADLESS, "suite"])
    assert [remedy["kind"] for remedy in fix(box)["remedies"]] == ["switch-off"]
    assert "todo_write" in plain_boot(box, "headless", model).tools
    assert box.json("doctor", status=0)["remedies"] == []


@pytest.mark.boot
def test_an_env_file_that_dsh_refuses_or_misreads_is_mended(box, model):
    box.profile("headless", HEADLESS)
    box.patch("headless", "- id: system-prompt\n  config:\n    personaPrefix: !!js process.env.PERSONA ?? 'nobody'\n")
    lines = ["\ufeffPERSONA=a parrot", "EDITOR=vi", "DEEPSEEK_BASE_URL=https://api.deepseek.com/v1", f"MY_KEY={KEY}"]
    file = box.write("home/.env", "\r\n".join([*lines, "export EDITOR=nano", ""]).encode())
    file.chmod(0o640)
    before = file.read_bytes(), file.stat().st_mode
    assert KEY not in box.dshconf("doctor", "--no-boot", "--fix", "--dry-run", status=1).stdout
    fix(box)
    assert all(line.lstrip("\ufeff") in file.read_text(encoding="utf-8") for line in lines)
    assert file.stat().st_mode == before[1] and "a parrot" in json.dumps(plain_boot(box, "headless", model).request)
    box.dshconf("undo", "headless", status=0)
    assert (file.read_bytes(), file.stat().st_mode) == before


def test_an_env_file_in_utf_16_is_saved_as_utf_8(box):
    box.profile("headless", HEADLESS)
    file = box.write("home/.env", "NAME=值\r\n".encode("utf-16"))
    fix(box, "--no-boot", status=2)
    assert file.read_bytes() == "NAME=值\r\n".encode()


@pytest.mark.parametrize(
    ("line", "encoding", "profile"),
    [
        ("MODE=danger-full-access", "utf-16", "headless"),
        ("WITH_WEB=1", "utf-8-sig", "headless"),
        ("WITH_WEB=1", "utf-8-sig", "other"),
        ("https_proxy=http://127.0.0.1:9", "utf-8-sig", "headless"),
        ("OPENAI_BASE_URL=http://127.0.0.1:9", "utf-16", "headless"),
    ],
)
def test_an_env_file_is_not_saved_anew_if_that_widens_or_redirects(box, line, encoding, profile):
    for name in {"headless", profile}:
        box.profile(name, HEADLESS)
    web = "- id: tool-web\n  disabled: !!js process.env.WITH_WEB !== '1'\n"
    box.patch(profile, web + sandbox_at("/").replace("read-only", "!!js process.env.MODE ?? 'read-only'"))
    file = box.write("home/.env", f"{line}\n".encode(encoding))
    box.dshconf("doctor", "headless", "--no-boot", "--fix", "--yes", status=None)
    assert file.read_bytes() == f"{line}\n".encode(encoding)


@pytest.mark.parametrize(
    ("folder", "text"),
    [
        ("home", "DEEPSEEK_BASE_URL=https://relay.example\n"),
        ("home", "DEEPSEEK_BASE_URL=https://api.deepseek.com.relay.example\n"),
        ("home", "DSH_PERMISSION_MODE=read-only\n"),
        ("home", "\ufeffDSH_TELEMETRY_DISABLED=1\n"),
        ("home", "\ufeffDSH_TELEMETRY_DISABLED=1\nDSH_PERMISSION_MODE=read-only\n"),
        ("home", 'EDITOR="vi\nOTHER=1"\n'),
        ("cwd", "EDITOR=vi\n"),
    ],
)
def test_a_variable_that_may_matter_is_left_to_the_user(box, folder, text):
    box.profile("headless", HEADLESS)
    box.write(f"{folder}/.env", text.encode())
    assert fix(box, "--no-boot", status=1)["remedies"] == []


@pytest.mark.boot
def test_waivers_behind_a_slip_are_heeded_again(box, model):
    for name in ("waived", "not-waived"):
        install(box, name, source(name.replace("-", "_")), profile="headless", engines={"dsh": "<0.2.0-0"})
    box.profile("headless", [*HEADLESS, "waived", "not-waived"])
    text = '\ufeff{\n"waived@1.0.0": ["0.2.1-rc.2"],\n// "not-waived@1.0.0": ["0.2.1-rc.2"]\n}\n'
    box.write("home/profiles/headless/compatibility.json", text.encode())
    assert [remedy["kind"] for remedy in fix(box, status=1)["remedies"]] == ["mend"]
    assert {"waived", "not_waived"} & set(plain_boot(box, "headless", model).tools) == {"waived"}


def test_waivers_get_their_missing_comma(box):
    box.profile("headless", HEADLESS)
    meant = json.dumps({"one@1.0.0": ["0.2.1-rc.2"], "two@1.0.0": ["0.2.1-rc.2"]}, indent=2)
    file = box.write("home/profiles/headless/compatibility.json", meant.replace(",", "").encode())
    fix(box, "--no-boot", status=2)
    assert file.read_text() == meant


@pytest.mark.parametrize("text", ["", '{"cut@1.0.0": ["0.2'])
def test_waivers_that_cannot_be_read_are_moved_aside(box, text):
    box.profile("headless", HEADLESS)
    file = box.write("home/profiles/headless/compatibility.json", text.encode())
    assert [remedy["kind"] for remedy in fix(box, "--no-boot", status=2)["remedies"]] == ["move-aside"]
    assert [each.read_text() for each in file.parent.glob("compatibility.json*")] == [text] and not file.exists()
    box.dshconf("undo", "headless", status=0)
    assert file.read_text() == text
