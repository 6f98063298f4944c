"""The npm packages, installed away from the checkout on a machine whose PATH has Node.js and no Python."""

import json
import os
import platform
import re
import select
import shlex
import shutil
import signal
import ssl
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from fake_releases import WheelIndex, executable
from filelock import FileLock
from folders import node_folder
from processes import linux_only, survivors
from runtimes import STORE
from sandbox import ROOT
from serving import Launch, SignalSpy, overlay_running

pytestmark = [pytest.mark.slow, linux_only]

SYSTEM = "linux-" + {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), "other")
BROKEN = "- id: tool-web\n\tdisabled: true\n"
# The launcher replaces itself with Python where Node.js can, and otherwise stays as its parent.
BOTH_WAYS = pytest.mark.parametrize("way", ["exec", "child"])


def npm_install(folder, *arguments):
    npm = [node_folder() / "node", node_folder().parent / "lib/node_modules/npm/bin/npm-cli.js"]
    options = ["--offline", "--ignore-scripts", "--no-audit", "--prefix", folder, "--cache", folder / "cache"]
    subprocess.run([*npm, "install", *options, *arguments], check=True, capture_output=True, timeout=300)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the tarballs in packed/, installed as with -g. The workers of one run share it."""
    if not (shutil.which("micromamba") or os.environ.get("DSHCONF_TESTS_NEED_MICROMAMBA")):
        pytest.skip("micromamba is not on PATH")
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "npm 全局"
    STORE.mkdir(exist_ok=True)
    with FileLock(STORE / "npm-build.lock"):
        if not (folder / "bin/dshconf").exists():
            build = [sys.executable, ROOT / "scripts/build_npm.py", SYSTEM, "--cache", STORE / "npm-build"]
            subprocess.run([*build, "--out", folder / "packed"], check=True, timeout=900)
            npm_install(folder, "--global", *(folder / "packed").iterdir())
    return folder


@pytest.fixture
def way():
    return "exec"


@pytest.fixture
def machine(box, built, way):
    """A sandbox whose commands are those of the installed package."""
    (tools := box.root / "node only").mkdir()
    (tools / "node").symlink_to(node_folder() / "node")
    box.env["PATH"] = f"{tools}{os.pathsep}{built / 'bin'}"
    start = ["dshconf"]
    if way == "child":
        start = ["node", "--require", str(box.write("old.cjs", "delete process.execve")), str(built / "bin/dshconf")]
    box.command = lambda *arguments: [*start, *map(str, arguments)]
    return box


def dshconf(box, *arguments, **options):
    return box.dshconf(*arguments, process=True, **options)


def python_folder(built):
    return built / f"lib/node_modules/dshconf-{SYSTEM}/python"


def suggestion(said, verb):
    return re.search(rf"(?m)(?:`|: |  )((?:(?!: )[^`\n])*dshconf\S* {verb} [^`\n]*)", said)[1].strip()


def test_it_fetches_a_version_with_its_own_pip(machine, built):
    before = set(python_folder(built).rglob("*"))
    machine.profile("p", [])
    with WheelIndex() as index:
        index.publish("0.7.1rc1", executable("0.7.1-rc.1"))
        settings = {"PIP_INDEX_URL": index.url, "PIP_CONFIG_FILE": os.devnull}
        assert "dsh 0.7.1-rc.1 at" in dshconf(machine, "layers", "p", "--runtime", "latest", **settings).stdout
    assert set(python_folder(built).rglob("*")) == before


@pytest.mark.boot
def test_it_explains_recovers_and_mends_and_writes_nothing_to_its_own_folder(machine, built, model):
    before = set(python_folder(built).rglob("*"))
    # An anchor takes the script that drives js-yaml, and a loop takes the child process that decides !!js.
    machine.patch("sdk", "- id: &id tool-web\n  disabled: !!js (() => { for (;;) return true })()\n")
    said = dshconf(machine, "why", "sdk", "web_fetch", status=1).stdout
    assert suggestion(said, "enable").startswith("dshconf enable sdk tool-web")

    machine.patch("headless", BROKEN)
    assert machine.dsh("--profile", "headless", "hi", **model.env).returncode != 0
    recovered = dshconf(machine, "launch", "headless", "--recover", "--yes", "--", "hi", status=0, **model.env)
    assert recovered.stdout.strip() == "ok"

    dshconf(machine, "doctor", "headless", "--fix", "--yes", status=0, **model.env)
    model.requests.clear()
    assert machine.dsh("--profile", "headless", "hi", **model.env).stdout.strip() == "ok"
    assert "read" in model.tools() and "web_fetch" not in model.tools()
    assert set(python_folder(built).rglob("*")) == before


@pytest.mark.boot
@BOTH_WAYS
def test_the_users_python_settings_reach_dsh_and_not_dshconf(machine):
    for name in ("hostile/sitecustomize.py", "hostile/_ruamel_yaml.py", "cwd/_ruamel_yaml.py"):
        machine.write(name, "raise SystemExit('the wrong module')")
    machine.write("user/.local/lib/python3.13/site-packages/a.pth", "import os; os._exit(9)")
    machine.env |= {"PYTHONPATH": str(machine.root / "hostile"), "PYTHONHOME": "/nowhere"}
    spy = overlay_running(machine, "fs.writeFileSync('seen', JSON.stringify(process.env));")
    seen = []
    for command in (machine.command("launch", "sdk-minimal"), [machine.runtime, "--profile", "sdk-minimal"]):
        assert machine.run([*command, *spy]).returncode == 0
        seen.append(json.loads((machine.cwd / "seen").read_text(encoding="utf-8")))
    assert seen[0] == seen[1] and seen[0]["PYTHONHOME"] == "/nowhere"


@pytest.mark.boot
@BOTH_WAYS
def test_each_signal_arrives_once_and_nothing_outlives_a_killed_launcher(machine):
    spy = SignalSpy(machine)
    with Launch(machine, "sdk-minimal", *spy.overlay) as launch:
        sent = spy.send_each(launch.ready().process)
        assert spy.arrived == sent
        launch.process.kill()
        assert survivors(machine.root) == []


@pytest.mark.boot
@BOTH_WAYS
def test_a_death_by_signal_is_passed_back(machine):
    spy = overlay_running(machine, "process.kill(process.pid, 'SIGKILL');")
    direct = machine.run([sys.executable, "-m", "dshconf", "launch", "sdk-minimal", *spy]).returncode
    assert dshconf(machine, "launch", "sdk-minimal", *spy).returncode == direct != 0
    with Launch(machine, "sdk-minimal") as launch:
        pid = launch.ready().process.pid
        is_python = Path(f"/proc/{pid}/exe").resolve().name == "python3"
        os.kill(pid if is_python else int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]), 9)
        assert launch.process.wait() == -signal.SIGKILL


@BOTH_WAYS
def test_arguments_and_a_shells_descriptors_arrive_unchanged(machine):
    value = "a 'b' \"c\" $HOME %PATH% \\ 中文 *"
    dshconf(machine, "set", "sdk", "system-prompt", "config.personaPrefix", value, "--string", status=0)
    assert json.dumps(value) in json.dumps(json.loads(dshconf(machine, "compose", "sdk", "--format", "json").stdout))
    machine.write("cwd/off.yml", "- {id: tool-web, disabled: true}\n")
    line = shlex.join(machine.command("why", "sdk", "web_fetch", "--patch", "/dev/fd/7")) + " 7<off.yml"
    assert machine.run(["/bin/sh", "-c", line]).returncode == 1


@BOTH_WAYS
def test_the_terminal_interface_runs_without_terminfo(machine):
    ours, theirs = os.openpty()
    env = machine.env | {"TERM": "xterm-256color", "TERMINFO": "/nowhere", "COLUMNS": "120", "LINES": "40"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(machine.command("tui", "sdk"), env=env, cwd=machine.cwd, **streams) as process:
        try:
            screen = b""
            while b"dsh-base" not in screen:
                assert select.select([ours], [], [], 60)[0], screen
                screen += os.read(ours, 65536)
            os.write(ours, b"q")
            while process.poll() is None and select.select([ours], [], [], 1)[0]:
                os.read(ours, 65536)
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_a_suggested_command_starts_as_the_typed_one(machine, built):
    npm_install(machine.cwd, *(built / "packed").iterdir())
    npx = node_folder().parent / "lib/node_modules/npm/bin/npx-cli.js"
    machine.write("node only/npx", f'#!/bin/sh\nexec node {shlex.quote(str(npx))} "$@"\n').chmod(0o755)
    (machine.root / "node only/sh").symlink_to("/bin/sh")
    machine.env |= {"PATH": str(machine.root / "node only"), "npm_config_offline": "true"}
    for typed in ("npx dshconf", shlex.quote(str(built / "bin/dshconf"))):
        patch = machine.patch("sdk", "- {id: tool-web, disabled: true}\n")
        suggested = suggestion(machine.run(["/bin/sh", "-c", f"{typed} why sdk web_fetch"]).stdout, "enable")
        assert suggested.startswith(f"{typed} enable")
        assert machine.run(["/bin/sh", "-c", suggested]).returncode == 0
        assert "disabled: true" not in patch.read_text()


def test_the_bundled_python_has_all_that_dshconf_imports_and_can_download(machine, built):
    sources = "\n".join(file.read_text(encoding="utf-8") for file in (ROOT / "dshconf").rglob("*.py"))
    imported = set(re.findall(r"(?m)^ *(?:import|from) (\w+)", sources)) & sys.stdlib_module_names
    names = ", ".join(imported - {"_winapi", "msvcrt", "winreg", "nt"})
    program = f"import {names}, ssl; print(ssl.create_default_context().cert_store_stats()['x509_ca'])"
    python = [python_folder(built) / "bin/python3", "-I", "-B"]
    result = machine.run([*python, "-c", program])
    assert result.stderr == "" and int(result.stdout) > 50
    # The user's own list replaces the usual ones.
    bundled = (python_folder(built) / "ssl/cacert.pem").read_text(encoding="utf-8")
    first = re.search(rf"(?s){ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}", bundled)
    assert machine.run([*python, "-c", program], SSL_CERT_FILE=str(machine.write("a.pem", first[0]))).stdout == "1\n"
    assert machine.run([*python, "-m", "pip", "download", "--help"]).returncode == 0


def test_with_no_dsh_it_does_not_send_the_user_to_pip(machine):
    del machine.env["DSHCONF_RUNTIME"]
    said = dshconf(machine, "doctor", status=2).stderr
    assert "no-runtime" in said and "desktop app, with --runtime" in said and "pip install" not in said


def test_a_hint_about_a_snapshot_starts_as_dshconf_was_started(machine, built):
    machine.env["PATH"] = machine.env["PATH"].split(os.pathsep)[0]
    file = machine.write("old.yml", "dshconf-snapshot: 1\n[")
    said = machine.run([built / "bin/dshconf", "diff", file, "sdk"]).stderr
    assert re.search(r"take it again with `.*/bin/dshconf'? snapshot`", said)


def test_the_zips_scripts_are_in_the_code_page_of_a_chinese_console(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from build_npm import PLATFORMS, write_zip

    with zipfile.ZipFile(write_zip(PLATFORMS[0], {}, tmp_path)) as archive:
        script = archive.read("dshconf/dshconf-doctor.cmd").decode("cp936")
    assert "chcp 936 >nul 2>&1\r\necho 请先解压" in script


def test_the_tarballs_hold_no_link_or_script_and_each_licence(built):
    for tarball in (built / "packed").iterdir():
        with tarfile.open(tarball) as archive:
            assert all(entry.isfile() for entry in archive)
            assert "scripts" not in json.load(archive.extractfile("package/package.json"))
    python = python_folder(built)
    licensed = {folder.name.lower() for folder in (python.parent / "licenses").iterdir()}
    assert {"python", "openssl", "libffi", "libzlib", "typer", "quickjs-ng", "yaml"} <= licensed
    crates = (python.parent / "licenses/rpds-py/THIRDPARTY.yml").read_text(encoding="utf-8")
    assert all(f"package_name: {name}\n" in crates for name in ("pyo3", "rpds", "archery", "triomphe"))
    assert "chardet" in licensed and "Permission is hereby granted" in crates
    assert not list(python.rglob("*readline*.so*"))


@pytest.mark.parametrize(
    ("version", "pretence", "said"),
    [
        (None, "", f"dshconf-{SYSTEM} is not installed"),
        ("0.0.1", "", f"dshconf-{SYSTEM} is 0.0.1"),
        (None, "Object.defineProperty(process, 'arch', {value: 'riscv64'})", "linux-riscv64. With Python"),
        (None, "require('fs').existsSync = () => false", f"{SYSTEM}-musl. With Python"),
        (None, "process.env.DSHCONF_LANG = 'zh'", "未安装"),
    ],
    ids=["omitted", "another version", "another processor", "musl", "Chinese"],
)
def test_the_launcher_says_why_it_cannot_start(machine, built, version, pretence, said):
    launcher = shutil.copytree(built / "lib/node_modules/dshconf", machine.root / "node_modules/dshconf")
    if version:
        machine.write(f"node_modules/dshconf-{SYSTEM}/package.json", {"version": version})
    result = machine.run(["node", "--require", machine.write("pretend.cjs", pretence), launcher / "dshconf.js"])
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1) and said in result.stderr


def test_the_translations_are_in_the_package(machine):
    assert re.search("[一-鿿]", dshconf(machine, "why", "sdk", "ralph", DSHCONF_LANG="zh").stdout)


def test_a_python_that_has_lost_its_mode_is_started(machine, built):
    shutil.copytree(built / "lib/node_modules", machine.root / "node_modules")
    (machine.root / f"node_modules/dshconf-{SYSTEM}/python/bin/python3").chmod(0o644)
    result = machine.run(["node", machine.root / "node_modules/dshconf/dshconf.js", "--version"])
    assert result.stdout.startswith("dshconf "), result.stderr
