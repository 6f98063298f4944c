"""The reader of logs.

Those in data/logs were printed by real runtimes and by pnpm, with their stack traces cut short. The ones of the page
and of the apps are written after their source and their users' reports.
"""

import io
import json
import os
import re
import sys
import textwrap
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sandbox import DATA

from dshconf.base.errors import DshconfError
from dshconf.base.findings import exit_status
from dshconf.base.options import Options
from dshconf.base.remedies import Command
from dshconf.check.rule_ids import RULE_IDS
from dshconf.operations.logs import explain_log, newest_log
from dshconf.operations.session import Session
from dshconf.rescue.logs.reader import read_log
from dshconf.syntax import limits

NOTES = "example-notes"
# The one finding of each log: its rule, the package at fault, and words that it has to say.
EXPECTED = {
    "app-renderer": ("failed-in-page", "@example/notes"),
    "browser-script-missing": ("unserved-browser-half", NOTES),
    "bundle-gated": ("incompatible-version", NOTES, "0.2.1-rc.2"),
    "bundle-skipped": ("bundle-not-installed", NOTES),
    "core-copy-gated": ("shadowed-package", "@deepseek-ai/dsh-tools"),
    "crash-of-host": ("failed-at-boot", NOTES, "settings.register"),
    "crash-of-page": ("unregistered-browser-half", NOTES),
    "credentials-open": ("bad-credentials-file", None, "600"),
    "default-model-of-other-profile": ("bad-model-route", None, "chain"),
    "default-preset-persona-key-renamed": ("invalid-config", None, '"text" to "prefix"', "dispatcher"),
    "duplicate-id": ("duplicate-id", None, "jotter"),
    "empty-patch": ("not-a-patch-list", None, "[]"),
    "gateway-key-left-blank": ("bad-model-route", None, "gateway", "apiKeyEnv"),
    "gateway-refuses-developer-role": ("developer-role", None, "supportsDeveloperRole"),
    "launch-only": ("launch-only-variable", None, "DEEPSEEK_BASE_URL"),
    "listed-bundle-never-published": ("bundle-not-installed", NOTES),
    "manifest-bom": ("manifest-bom", None),
    "mcp-added-below-empty-list": ("list-already-ended", None, "`[]` on line 2"),
    "page-module-gone": ("missing-browser-module", NOTES, "dsh-client-runtime"),
    "page-waits": ("missing-browser-service", "@example/pinned-summary", "settingsScope"),
    "plugin-fails-after-tool-call": ("turn-fails", None, "'some'"),
    "plugin-imports-settings-section": ("missing-export", NOTES, "installSettingsSection"),
    "plugin-message-of-old-source-kind": ("turn-fails", None, "source kind"),
    "plugin-reads-agent-from-context": ("turn-fails", None, '"agent" without inject'),
    "plugin-registers-preset-old-way": ("failed-at-boot", NOTES, "jotter", "'some'"),
    "pnpm-11-not-found": ("install-failed", None, NOTES, "mirror"),
    "pnpm-12-build": ("install-failed", None, NOTES, "allowBuilds"),
    "pnpm-12-not-found": ("install-failed", None, NOTES, "mirror"),
    "pnpm-9-root": ("install-failed", None, "`-w`"),
    "pnpm-missing": ("no-pnpm", None),
    "port-in-use": ("port-in-use", None),
    "preinstalled-plugin-lacks-dependency": ("unreachable-import", NOTES, "example-schema"),
    "prompt-variable": ("bad-prompt-variable", None, "{{date}}"),
    "provider-off": ("lost-provider", None, "webRuntime"),
    "route-taken": ("duplicate-name", "example-tasks", "/board"),
    "search-without-deepseek-key": ("missing-search-key", None, "web_search", "DEEPSEEK_API_KEY"),
    "settings-default-preset-gone": ("unknown-preset", None, '"code"', '"ptc"'),
    "settings-unreadable": ("unreadable-settings", None),
    "store-damaged": ("damaged-store", None, "workspace"),
    "stray-folder": ("blocked-link", None, "dsh-tools"),
    "suite-member-imports-removed-package": ("unreachable-import", NOTES, "dsh-host-apiproxy"),
    "typert": ("refused-typert-manifest", NOTES),
    "uncaught": ("failed-at-boot", NOTES, "late boom"),
    "waits-on-0.1": ("missing-service", NOTES, "workspaceRegistry"),
    "wheel-of-0.1": ("wheel-workaround", None, "session-title-llm"),
    "wrong-key": ("request-failed", None, "AUTH"),
}
LOGS = {file.stem: file.read_text(encoding="utf-8") for file in sorted((DATA / "logs").glob("*.txt"))}
LINES = sorted({line for text in LOGS.values() for line in text.splitlines()})


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def at_column(width):
    return each_line(lambda line: "\n".join(line[at : at + width] for at in range(0, len(line), width)))


def on_windows(text):
    text = text.replace("file:///home/user", "file:///C:/Users/%E5%BC%A0%20%E4%B8%89")
    return re.sub(r"/home/user(\S*)", lambda found: "C:\\Users\\张 三" + found[1].replace("/", "\\"), text)


def by_powershell(text):
    first, _, rest = text.lstrip("\n").partition("\n")
    return (
        f"node.exe : {first}\nAt C:\\npm\\dsh.ps1:24 char:5\n+     & node.exe $args\n+     ~~~~~\n"
        "    + CategoryInfo          : NotSpecified: (:String) [], RemoteException\n"
        f"    + FullyQualifiedErrorId : NativeCommandError\n \n{rest}"
    )


SAVED = {
    "plain": str,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "colours": each_line(lambda line: f"\x1b[31m{line}\x1b[0m"),
    "timestamps": each_line(lambda line: f"2026-09-02T12:50:39.049Z [stderr] {line}"),
    "journal": each_line(lambda line: f"Sep  2 12:50:39 nas dsh[812]: {line}"),
    "compose": each_line(lambda line: f"dsh-1  | {line}"),
    "quoted": each_line(lambda line: f"> {line}"),
    "json": each_line(lambda line: json.dumps({"log": line + "\n", "stream": "stderr"})),
    "fenced": lambda text: f"启动不了，日志如下：\n\n```text\n{text}```\n",
    "80 columns": at_column(80),
    "120 columns": at_column(120),
    "between words": each_line(lambda line: textwrap.fill(line, 119, break_on_hyphens=False)),
    "windows": on_windows,
    "powershell": by_powershell,
    "after another start": lambda text: LOGS["duplicate-id"].replace("jotter", "earlier") + text,
}


def said(reading):
    parts = [
        (finding.message, finding.hint, *(each.message for each in finding.related)) for finding in reading.findings
    ]
    return " ".join(str(message) for messages in parts for message in messages)


def test_every_log_has_its_expectation():
    assert LOGS.keys() == EXPECTED.keys()


@pytest.mark.parametrize("way", SAVED)
def test_a_log_gives_its_one_cause_however_it_was_saved(way):
    wrong = {}
    for name, (rule, package, *words) in EXPECTED.items():
        reading = read_log(SAVED[way](LOGS[name]), "log")
        found = [(finding.rule_id, finding.package) for finding in reading.findings]
        if found != [(rule, package)] or not all(word in said(reading) for word in words):
            wrong[name] = found, said(reading)
    assert not wrong


def test_the_remedies_carry_the_profile_and_the_place_is_the_line_of_the_log():
    text = on_windows(LOGS["plugin-imports-settings-section"])
    reading = read_log("my dsh is dead\n\n" + text, "dead.txt")
    (finding,) = reading.findings
    assert (finding.location.file, finding.location.line, finding.is_fatal) == ("dead.txt", 3, True)
    assert finding.remedies == [
        Command("disable", ("jotter",), profile="headless"),
        Command("bundle remove", (NOTES,), profile="headless"),
    ]
    assert (reading.packages, reading.rows, reading.did_start) == ([NOTES], ["jotter"], False)


def test_a_crash_report_names_its_profile_and_version():
    reading = read_log(LOGS["crash-of-page"], "log")
    assert reading.first_line == 1
    assert (reading.profile, reading.version, reading.findings[0].kills_page) == ("desktop", "0.2.2-rc.5", True)


def test_rows_that_wait_for_the_culprit_are_told_of_below_it():
    (finding,) = read_log(LOGS["credentials-open"], "log").findings
    assert "11 rows wait" in str(finding.related[0].message)


@pytest.mark.parametrize(("service", "packages"), [("notesIndex", [NOTES]), ("apiProxy", [NOTES, "task-board"])])
def test_a_waiting_plugin_is_a_victim_only_of_one_that_may_have_its_service(service, packages):
    text = f"jotter ({NOTES}): Error: no\nboard (task-board): pending (waiting for service: {service})\n"
    assert [finding.package for finding in read_log(text, "log").findings] == packages


def test_a_part_of_dsh_that_fails_in_the_page_comes_after_a_plugin_and_is_not_to_be_removed():
    text = f"web boot: 2 entries did not activate\n@deepseek-ai/dsh-client-ui-chat: failed\n{NOTES}: failed\n"
    assert [len(finding.remedies) for finding in read_log(text, "log").findings] == [1, 0]


def test_a_start_that_worked_ends_the_failures_before_it_and_is_not_called_fine():
    reading = read_log(LOGS["port-in-use"] + "dsh web: http://127.0.0.1:3080/\n", "log")
    assert ([finding.rule_id for finding in reading.findings], reading.did_start) == (["not-judged"], True)
    assert exit_status(reading.findings) == 2


@pytest.mark.parametrize(
    "after", ["Error: dsh exited with code 1", "dsh web 还是启动不了\n谢谢", "$ dsh plugin list\nnone"]
)
def test_what_follows_a_failure_is_not_taken_for_a_new_start(after):
    assert read_log(LOGS["plugin-imports-settings-section"] + "Node.js v24.1.0\n" + after, "log").packages == [NOTES]


def test_an_unknown_failure_is_quoted():
    text = "starting up\nError: the flux capacitor is empty\n    at boot (node:internal/x:1:1)\n\nNode.js v24.1.0\n"
    (finding,) = read_log(text, "log").findings
    assert (finding.rule_id, finding.severity, finding.location.line) == ("unknown-cause", "error", 2)
    assert str(finding.message).splitlines()[1:] == ["Error: the flux capacitor is empty"]


def test_a_warning_is_not_given_as_the_cause_of_a_crash():
    text = LOGS["bundle-skipped"] + "Error: the flux capacitor is empty\n\nNode.js v24.1.0\n"
    assert [finding.rule_id for finding in read_log(text, "log").findings] == ["unknown-cause", "bundle-not-installed"]


@pytest.mark.parametrize(
    "secret",
    [
        "sk-Zq81xW0pLm4Tt7Yv2Kd9",
        "Authorization: Bearer Zq81xW0pLm4Tt7Yv2Kd9",
        "https://me:Zq81xW0p@gateway.test/v1",
        "http://127.0.0.1:3080/?token=Zq81xW0pLm4Tt7Yv2Kd9",
        "{ apiKey: 'Zq81xW0p' }",
        "password: Zq81xW0p",
    ],
)
@pytest.mark.parametrize(
    "frame", ["Error: {}", "dsh: UNKNOWN: {}", "jotter (example-notes): Error: {}", "ERR_PNPM_X {}"]
)
def test_secrets_are_masked_even_where_a_quotation_is_cut(secret, frame):
    for padding in (0, 135, 140, 145):
        assert "Zq81" not in said(read_log(frame.format("a " * padding + secret), "log"))


@pytest.mark.parametrize(
    "complaint",
    [
        "$.apiKey expected string but got 80418041 (at apiKey)",
        'expected { env?: object } but got {"env":{"PIN":80418041}}',
    ],
)
def test_a_value_that_a_schema_refuses_is_masked(complaint):
    told = said(read_log(f"jotter ({NOTES}): ValidationError: invalid config:\n  - {complaint}\n", "log"))
    assert "8041" not in told and complaint.partition(" but got")[0] in told


def test_the_row_of_a_provider_that_failed_comes_before_the_model_that_is_missing():
    text = (
        "dsh: warning: 1 entry did not activate\n"
        "llm-pi-ai (@deepseek-ai/dsh-llm-pi-ai): ValidationError: invalid config:\n  - $.providers expected object\n"
        'dsh: NO_ADAPTER: no adapter registered for provider "gateway"\n'
    )
    first = read_log(text, "log").findings[0]
    assert (first.rule_id, first.row) == ("invalid-config", "llm-pi-ai")


def test_a_patch_in_utf_16_is_named_as_that():
    text = "Error: dsh: failed to parse overlay /x/a.yml: YAMLException: null byte is not allowed in input (1:4)\n"
    assert read_log(text, "log").findings[0].rule_id == "wrong-encoding"


def test_the_app_itself_is_not_to_be_removed():
    text = "Failed to load plugins\nfailed to apply loader entry 12ab34cd (dsh-plugin-desktop): no mode\n"
    reading = read_log(text, "log")
    assert reading.findings[0].kills_page and "dshconf doctor" in said(reading) and "bundle remove" not in said(reading)


@pytest.mark.parametrize("line", ["bash: dsh: command not found", "Segmentation fault", "dsh : 无法加载文件 dsh.ps1"])
def test_what_a_shell_says_of_dsh_counts_as_a_failure(line):
    assert read_log(line, "log").findings[0].rule_id == "unknown-cause"


def test_the_lines_that_a_parser_quotes_are_not_shown():
    text = (
        "Error: dsh: failed to parse overlay /x/cordis.patch.yml: YAMLException: bad indentation (3:11)\n\n"
        " 2 |   config:\n 3 |     pass: @hunter\n----------------^\n"
    )
    reading = read_log(text, "log")
    assert reading.findings[0].rule_id == "unquoted-value"
    assert "hunter" not in said(reading)


PIECES = st.one_of(
    st.sampled_from(LINES),
    st.text(max_size=30),
    st.builds(
        lambda line, at, text: line[:at] + text + line[at + 2 :],
        st.sampled_from(LINES),
        st.integers(0, 200),
        st.text("\x1b\0\x9b\u202e\r;$`-{}()'\" 0\\", max_size=4),
    ),
)


@st.composite
def damaged_logs(draw):
    text = draw(st.sampled_from(list(LOGS.values())))
    lines = text[draw(st.sampled_from([0, 0, 7, 300])) : draw(st.integers(0, len(text)) | st.none())].split("\n")
    for piece in draw(st.lists(PIECES, max_size=8)):
        lines.insert(draw(st.integers(0, len(lines))), piece)
    return SAVED[draw(st.sampled_from(list(SAVED)))]("\n".join(lines))


@given(damaged_logs())
def test_any_text_gets_a_finding_that_is_safe_to_show(text):
    reading = read_log(text, "log")
    assert exit_status(reading.findings) != 0
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", said(reading))
    for finding in reading.findings:
        assert finding.rule_id in RULE_IDS
        assert finding.hint
        for remedy in finding.remedies:
            if isinstance(remedy, Command):
                assert all(re.fullmatch(r"[\w@][\w@./:-]*", word) for word in remedy.arguments)


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit",
    [
        *("a", " ", "a ", "a: ", "dsh", "dsh: ", "[a] ", "/profiles/a", "\x1b]", "Error", "a (", '{"a":', "a, ", "1"),
        *("overlay ", "failed to parse overlay ", "SyntaxError: ", "a: pending (waiting for service: b) "),
        *("dsh: AUTH: a ", "Error: a\n", "failed to apply loader entry a (b): ", 'skipping profile bundle "a": \n'),
    ],
)
def test_no_text_is_slow(unit):
    line = unit * (limits.LOG_LINE_CHARACTERS // len(unit)) + "\n"
    began = time.process_time()
    read_log("source: host\nMissing services\n" + line * (limits.LOG_BYTES // len(line)), "log")
    assert time.process_time() - began < 5


@pytest.mark.slow
def test_a_long_chain_of_waiting_rows_is_not_slow():
    text = "".join(f"p{n}: pending (waiting for services: p{n + 1}, p{n + 2}, q{n})\n" for n in range(5000))
    began = time.process_time()
    read_log(text, "log")
    assert time.process_time() - began < 5


@pytest.fixture
def session(box, monkeypatch):
    for name in ("HOME", "USERPROFILE", "DSH_HOME"):
        monkeypatch.setenv(name, box.env[name])
    for name in ("APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(box.root / "user/data"))
    return Session(Options())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gbk"])
@pytest.mark.parametrize("earlier_lines", [0, 60_000])
def test_the_end_of_a_file_is_read_in_any_encoding(box, session, encoding, earlier_lines):
    text = "a plugin of mine is chatty here\r\n" * earlier_lines + on_windows(LOGS["empty-patch"]) + "启动失败\r\n"
    file = box.write("cwd/日志 1.txt", text.encode(encoding))
    (finding,) = explain_log(session, str(file)).findings
    line = next(n for n, text in enumerate(LOGS["empty-patch"].splitlines(), 1) if text.startswith("Error"))
    assert finding.location.line == earlier_lines + line
    assert "C:\\Users\\张 三\\.dsh\\cordis.patch.yml" in str(finding.message)
    assert [note.rule_id for note in session.waiting] == ["partial"] * bool(earlier_lines)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
@pytest.mark.parametrize("shift", range(3))
def test_a_long_log_may_be_cut_inside_a_character(box, session, encoding, shift):
    text = "上面的插件话很多\n" * 70_000 + on_windows(LOGS["empty-patch"]).lstrip() + "." * shift
    (finding,) = explain_log(session, str(box.write("cwd/log", text.encode(encoding)))).findings
    assert "张 三" in str(finding.message)
    assert text.split("\n")[finding.location.line - 1].startswith("Error")


@pytest.mark.parametrize(
    "data",
    [
        SAVED["colours"](LOGS["typert"]).encode(),
        b"\0" * 500 + b"\n" + LOGS["typert"].encode(),
        LOGS["typert"].encode("utf-16")[:-1],
        f"启动\n{LOGS['typert']}".encode() + "失败".encode("gbk"),
    ],
    ids=["colours", "padded", "cut", "mixed"],
)
def test_bytes_that_fit_no_encoding_are_read_all_the_same(box, session, data):
    assert explain_log(session, str(box.write("cwd/log", data))).packages == [NOTES]


def test_standard_input_is_read_as_bytes(session, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LOGS["typert"].encode("utf-16"))))
    assert explain_log(session, "-").packages == [NOTES]


@pytest.mark.parametrize(("name", "rule"), [("absent.txt", "missing-file"), ("cwd", "unreadable-file")])
def test_a_log_that_cannot_be_read_is_refused(box, session, name, rule):
    with pytest.raises(DshconfError) as refused:
        explain_log(session, str(box.root / name))
    assert refused.value.findings[0].rule_id == rule


def test_the_newest_log_is_that_of_the_profile(box, session):
    def log(name, profile, written):
        file = box.write(name, f"{{\n  profile: '{profile}',\n")
        os.utime(file, (written, written))
        return file, written

    assert newest_log(session, "web") is None
    log("home/logs/startup-1.log", "web", 1000)
    of_web = log("home/logs/startup-2.log", "web", 2000)
    log("home/logs/startup-3.log", "desktop", 3000)
    folder = "Library/Logs/DeepSeek Harness" if sys.platform == "darwin" else "data/@deepseek-ai/dsh-desktop/logs"
    of_app = log(f"user/{folder}/crash-4-host.log", "", 4000)
    assert (newest_log(session, "web"), newest_log(session, "desktop")) == (of_web, of_app)


@pytest.mark.boot
def test_the_startup_log_of_a_real_boot_gives_the_cause_of_what_it_printed(box, session):
    box.patch("sdk", "- {id: agent-loop, config: {maxParallelToolCalls: many}}\n")
    printed = read_log(box.dsh("--profile", "sdk").stderr, "log")
    saved = explain_log(session, str(newest_log(session, "sdk")[0]))
    for reading in (printed, saved):
        assert [(finding.rule_id, finding.row) for finding in reading.findings] == [("invalid-config", "agent-loop")]
        assert reading.did_start is False
    assert (saved.profile, saved.version) == ("sdk", "0.2.1-rc.2")


NO_DSH = {"DSHCONF_RUNTIME": None, "DSH_HOME": None, "PATH": ""}


def test_doctor_explains_a_log_of_windows_with_no_dsh_and_no_home(box):
    text = by_powershell(on_windows(LOGS["plugin-imports-settings-section"])).replace("\n", "\r\n")
    box.write("cwd/dsh.log", text.encode("utf-16"))
    shown = box.dshconf("doctor", "--log", "dsh.log", status=1, **NO_DSH).stdout
    assert shown.startswith("dsh did not start")
    assert "installSettingsSection" in shown
    assert "`dshconf disable headless jotter`" in shown
    assert not list((box.root / "user").iterdir())


def test_doctor_gives_a_piped_log_as_json(box):
    answer = box.json("doctor", "--log", "-", input=LOGS["browser-script-missing"], status=1, **NO_DSH)
    assert answer["verdict"]["works"] == "no"
    assert json.dumps(answer["findings"]).count("unserved-browser-half") == 1


@pytest.mark.parametrize("text", ["", "dsh web: http://127.0.0.1:3080/\n"])
def test_doctor_calls_no_log_fine(box, text):
    assert "no known cause" in box.dshconf("doctor", "--log", "-", input=text, status=2).stdout


def test_doctor_shows_neither_secrets_nor_control_characters_of_a_log(box):
    text = "Error: \x1b]0;title\x07\x1b[2J\x9b1m\u202e refused sk-Zq81xW0pLm4Tt7Yv2Kd9 and plainly-mine-1\n"
    shown = box.dshconf("doctor", "--log", "-", input=text, status=1, MY_API_KEY="plainly-mine-1").stdout
    assert "refused ******** and ********" in shown
    assert not re.search("[\x1b\x07\x9b\u202e]", shown)


@pytest.mark.boot
def test_the_command_that_doctor_takes_from_a_log_makes_dsh_start(box):
    box.use("0.1.5rc1")
    box.profile("sdk", ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app", NOTES])
    files = {"index.js": "import { gone } from '@deepseek-ai/dsh-settings'\nexport function apply() {}\n"}
    box.bundle("sdk", NOTES, f"- insert: [{{id: jotter, name: {NOTES}}}]\n", files, main="index.js")
    failed = box.dsh("--profile", "sdk")
    assert failed.returncode == 1
    shown = box.dshconf("doctor", "--log", "-", input=failed.stderr, status=1).stdout
    box.dshconf(*re.search("`dshconf (.*?)`", shown)[1].split(), status=0)
    assert box.dsh("--profile", "sdk").returncode == 0
