"""Files that are no files, consoles that are not UTF-8, pipes that close, and paths that need care."""

import os
import shlex
import shutil
import signal
import subprocess

import pytest
from processes import has_children, linux_only, processes_with, starts_children
from runtimes import wheel
from sandbox import Sandbox
from serving import overlay_running, wait_for
from systems import needs_fifos, needs_links, needs_modes, needs_sh, needs_signals, not_on_windows

MINIMAL, FOLDER = "@deepseek-ai/dsh-sdk-minimal", "home/profiles/p"
PLUGIN = "export function apply() {}\n"


def furnish(box):
    box.profile("p", [MINIMAL, "kit"])
    box.bundle("p", "kit", "- insert: [{id: kit, name: kit}]\n", {"index.js": PLUGIN})
    box.patch("p", "- insert: [{id: mine, name: ./mine.mjs, config: {greeting: 你好}}]\n")
    box.write(f"{FOLDER}/mine.mjs", PLUGIN)


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    "kind", [pytest.param("loop", marks=needs_links), pytest.param("pipe", marks=needs_fifos), "folder"]
)
@pytest.mark.parametrize("name", ["cordis.patch.yml", "package.json", "node_modules/kit/cordis.patch.yml", "mine.mjs"])
def test_something_else_in_a_files_place_is_named(box, name, kind):
    furnish(box)
    (file := box.root / FOLDER / name).unlink()
    {"loop": lambda: file.symlink_to(file.name), "pipe": lambda: os.mkfifo(file), "folder": file.mkdir}[kind]()
    result = box.dshconf("check", "p")
    assert result.returncode == 1 and str(file) in result.stdout
    # dsh goes on without a patch whose link leads nowhere, and without a bundle unless reading it would never end.
    stopping = {"cordis.patch.yml": ("pipe", "folder"), "node_modules/kit/cordis.patch.yml": ("pipe",)}
    stops_dsh = name == "package.json" or kind in stopping.get(name, ())
    assert box.json("why", "p", "bash")["available"] is not stops_dsh
    assert "sdk-minimal" in box.dshconf("profiles", status=0).stdout
    refuses = stops_dsh or name == "cordis.patch.yml"
    edit = box.dshconf("disable", "p", "mine", "--dry-run", status=2 if refuses else 0)
    assert (str(file) if refuses else "disabled: true") in edit.stdout + edit.stderr
    recovery = box.dshconf("launch", "p", "--recover", "--dry-run", status=2 if name == "package.json" else 0)
    assert (str(file) if name == "package.json" else "--profile p") in recovery.stdout + recovery.stderr


@pytest.mark.sample(1)
@needs_modes
@pytest.mark.parametrize("name", [FOLDER, f"{FOLDER}/cordis.patch.yml", f"{FOLDER}/mine.mjs", "home/.env"])
def test_what_may_not_be_read_is_named(box, name):
    humble = []
    if os.geteuid() == 0:
        humble = [
            shutil.which("setpriv") or pytest.skip("root reads everything"),
            "--bounding-set=-dac_override,-dac_read_search",
        ]
    furnish(box)
    box.write("home/.env", "A=1\n")
    (box.root / name).chmod(0)
    try:
        result = box.run([*humble, *box.command("check", "p")])
    finally:
        (box.root / name).chmod(0o700)
    assert result.returncode == 1 and "permission denied" in result.stdout and name in result.stdout


@not_on_windows("Windows has other words for a loop of links")
def test_a_shipped_profile_out_of_reach_is_not_taken_for_a_fresh_one(box):
    (box.home / "profiles").symlink_to("profiles")
    assert box.dsh("--profile", "sdk-minimal", "--dump-config").returncode == 1
    assert "symbolic links" in box.dshconf("compose", "sdk-minimal", status=2).stderr


@pytest.mark.parametrize("size", [0, 1000, 3_000_000])
def test_a_truncated_executable(box, size):
    with wheel().open("rb") as whole:
        file = box.write("dsh", whole.read(size))
    assert "cut short" in box.dshconf("layers", "web", "--runtime", file, status=2).stderr


@pytest.mark.sample(1)
@pytest.mark.parametrize("command", ["compose web", "explain web", "--help"])
def test_a_closed_pipe_ends_it_quietly(box, command):
    reader, writer = os.pipe()
    os.close(reader)
    env = box.env | {"DSH_TELEMETRY_DISABLED": ""}
    result = subprocess.run(
        box.command(*command.split()), env=env, cwd=box.cwd, stdout=writer, stderr=subprocess.PIPE, timeout=60
    )
    os.close(writer)
    assert result.stderr == b""


@linux_only
@needs_signals
@pytest.mark.boot
def test_ctrl_c_during_a_live_boot_ends_dsh_and_leaves_nothing(box):
    hold = starts_children(box.root) + "return new Promise((end) => setTimeout(end, 90000));"
    command = box.command("tools", "sdk-minimal", "--live", *overlay_running(box, hold))
    with subprocess.Popen(command, env=box.env, cwd=box.cwd, stderr=subprocess.PIPE, start_new_session=True) as child:
        wait_for(lambda: has_children(box.root))
        os.killpg(child.pid, signal.SIGINT)
        said = child.communicate(timeout=60)[1]
    assert child.returncode == 130 and b"Traceback" not in said
    assert processes_with(box.root) == []
    assert [*box.root.glob("user/**/package.json"), *box.root.glob("tmp/**/package.json")] == []


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "gbk"])
def test_a_console_that_is_not_utf8(box, encoding):
    furnish(box)

    def output(*words):
        env = box.env | {"PYTHONIOENCODING": encoding, "LANG": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        return subprocess.run(
            box.command(*words), env=env, cwd=box.cwd, capture_output=True, check=True, timeout=60
        ).stdout

    assert "你好".encode(encoding, "backslashreplace") in output("explain", "p", "mine")
    assert "你好".encode() in output("compose", "p")  # dsh reads it back as UTF-8
    assert b"recover" in output("launch", "--help")


@pytest.mark.boot
def test_a_home_with_spaces_cjk_and_marks_that_urls_escape(tmp_path):
    box = Sandbox(tmp_path / "我的 文档 #1 (100%) [it's]!")
    furnish(box)
    assert box.json("check", "p", "--live", status=0)["findings"] == []
    before = (box.root / FOLDER / "cordis.patch.yml").read_bytes()
    box.dshconf("set", "p", "mine", "config.greeting", "再见", status=0)
    ours, real = box.dshconf("compose", "p").stdout, box.dsh("--profile", "p", "--dump-config").stdout
    [url] = [word for word in real.split() if word.startswith("file:")]
    assert "再见" in real and url in ours
    assert "我的" not in box.dshconf("snapshot", "p", status=0).stdout
    box.dshconf("undo", "p", status=0)
    assert (box.root / FOLDER / "cordis.patch.yml").read_bytes() == before
    box.patch("p", "[]\n- id: x\n")
    assert "1 | []" in (said := box.dshconf("check", "p", status=1).stdout) and f"--> {box.home}" in said
    spy = overlay_running(box, "console.log('booted'); process.exit(0);")
    assert "booted" in box.dshconf("launch", "p", "--recover", *spy, status=0).stdout


@pytest.mark.sample(1)
@needs_sh
@pytest.mark.parametrize(
    ("command", "status"), [("check sdk >&-", 0), ("compose sdk >&- 2>&- <&-", 0), ("--help >/dev/full", 2)]
)
def test_streams_that_are_closed_or_full(box, command, status):
    if "full" in command and not os.path.exists("/dev/full"):
        pytest.skip("there is no /dev/full")
    result = box.run(["sh", "-c", f"{shlex.join(box.command())} {command}"])
    assert (result.returncode, "Traceback" in result.stderr) == (status, False)


def test_ctrl_c_while_it_starts(box):
    box.write("slow/_ruamel_yaml.py", "import signal\nsignal.raise_signal(signal.SIGINT)\n")
    assert box.dshconf("check", "sdk", status=130, process=True, PYTHONPATH=str(box.root / "slow")).stderr == ""


@pytest.mark.boot
@pytest.mark.parametrize("kind", [pytest.param("loop", marks=needs_links), "folder"])
def test_the_file_that_dsh_rewrites_is_blocked(box, kind):
    furnish(box)
    file = box.root / FOLDER / "cordis.yml"
    file.mkdir() if kind == "folder" else file.symlink_to(file.name)
    assert box.dsh("--profile", "p").returncode == 1
    assert "rewrites this file" in box.dshconf("check", "p", status=1).stdout
    assert "rewrites this file" in box.dshconf("bisect", "p", status=2).stderr
    box.dshconf("launch", "p", "--recover", "--yes", status=0)


def test_invisible_characters_are_shown(box):
    box.patch("sdk", "- id: tool-web\u200b\n  disabled: true\n")
    assert '"tool-web\\u200b"' in box.dshconf("check", "sdk", status=1).stdout
    box.patch("sdk", "\ufeff- id: tool-web\n  disabled: true\n" * 2)
    assert box.dsh("--profile", "sdk", "--dump-config").returncode == 1
    finding = box.json("check", "sdk", status=1)["findings"][0]
    assert (finding["line"], "byte order mark" in finding["message"]) == (3, True)


def test_without_quickjs_expressions_are_unknown(box):
    """As on an Intel Mac, for which it has no wheel."""
    box.write("site/sitecustomize.py", "import sys\nsys.modules['_quickjs'] = None\n")
    box.patch("sdk", "- id: tool-web\n  disabled: &off !!js 1 + 1 == 2\n")
    assert box.json("why", "sdk", "web_fetch")["available"] is False
    assert box.json("why", "sdk", "web_fetch", process=True, PYTHONPATH=str(box.root / "site"))["available"] is None


@needs_fifos
@pytest.mark.parametrize("name", ["package.json", "cordis.patch.yml"])
def test_a_profile_with_a_pipe_in_it_is_not_copied(box, name):
    furnish(box)
    (file := box.root / FOLDER / name).unlink()
    os.mkfifo(file)
    assert str(file) in box.dshconf("new", "copy", "--from", "p", status=2).stderr
    assert os.listdir(box.home / "profiles") == ["p"]


def test_chinese_prose_is_not_blamed_for_the_fault_below_it(box):
    box.patch("sdk", "- id: system-prompt\n  config:\n    personaPrefix: |\n      Role：helper\n   disabled: false\n")
    finding = box.json("check", "sdk", status=1)["findings"][0]
    assert (finding["rule"], finding["line"]) == ("yaml-syntax", 5)
