"""Finding the runtime in the layouts that package managers leave, without running anything."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest
from runtimes import VERSIONS, wheel
from systems import WINDOWS, needs_sh, not_on_windows

from dshconf.base.errors import DshconfError
from dshconf.boot.process.command_line import dsh_program
from dshconf.fs.machine import Machine
from dshconf.runtime.discovery import find_runtime

PACKAGE = "node_modules/@deepseek-ai/dsh"


@pytest.fixture
def find(box, monkeypatch):
    """Search a machine that has no runtime wheel, and only these folders on PATH."""
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if "site-packages" not in folder])

    def search(*path, given=None, platform="linux", **environ):
        environ["PATH"] = os.pathsep.join(str(box.root / folder) for folder in path)
        return find_runtime(given, Machine(environ, box.cwd, box.root / "user", platform))

    return search


def install(box, prefix, version="0.2.1-rc.2"):
    box.write(f"{prefix}/{PACKAGE}/package.json", {"name": "@deepseek-ai/dsh", "version": version})
    return box.write(f"{prefix}/{PACKAGE}/lib/bin.js", "").parents[1]


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


@not_on_windows("npm links its commands only on other systems")
def test_npm_global(box, find):
    root = install(box, "prefix/lib")
    link(box.root / "prefix/bin/dsh", root / "lib/bin.js")
    assert find("prefix/bin").root == root
    assert find("prefix/bin", given="dsh").root == root
    assert find(given=box.root / "prefix").root == root


def test_npm_local_above_the_working_directory(box, find):
    root = install(box, ".")
    assert find().root == root


def test_the_newest_in_the_npx_cache(box, find):
    install(box, "user/.npm/_npx/aaa", "0.1.5-rc.1")
    install(box, "user/.npm/_npx/bbb", "0.2.1-rc.10")
    install(box, "user/.npm/_npx/ccc", "0.2.1-rc.2")
    assert find().version == "0.2.1-rc.10"


@needs_sh
def test_pnpm_resolves_from_the_store_and_starts_through_its_shim(box, find):
    store = "pnpm/global/5/.pnpm/@deepseek-ai+dsh@0.2.1"
    root = install(box, store)
    base = box.write(f"{store}/{PACKAGE}-base/package.json", {}).parent
    link(box.root / "pnpm/global/5" / PACKAGE, root)
    shim = box.write("pnpm/dsh", f'#!/bin/sh\nexec node  "$basedir/global/5/{PACKAGE}/lib/bin.js" "$@"\n')
    runtime = find("pnpm")
    assert next(runtime.lookup("@deepseek-ai/dsh-base")) == base
    assert dsh_program(runtime) == [str(shim)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dsh.cmd", '@ECHO off\r\n"%_prog%"  "%dp0%\\node_modules\\@deepseek-ai\\dsh\\lib\\bin.js" %*\r\n'),
        ("dsh.cmd", '@node  "%~dp0\\node_modules\\@deepseek-ai\\dsh\\lib\\bin.js" %*\r\n'),
        ("dsh.ps1", f'& "node$exe"  "$basedir/{PACKAGE}/lib/bin.js" $args\n'),
    ],
    ids=["npm", "pnpm", "powershell"],
)
def test_windows_shims_are_read_and_bypassed(box, find, name, text):
    root = install(box, "npm")
    box.write(f"npm/{name}", text)
    node = box.write("npm/node.exe", "")
    assert dsh_program(find("npm", platform="win32")) == [str(node), str(root / "lib" / "bin.js")]


def test_the_wheels_shim_and_the_wheel_beside_dshconf(box):
    shim = Path(sysconfig.get_path("scripts"), "dsh.exe" if WINDOWS else "dsh")
    if not shim.exists():
        pytest.skip("the wheel was installed without its command")
    for env in ({"DSHCONF_RUNTIME": str(shim)}, {"DSHCONF_RUNTIME": None, "PATH": ""}):
        assert Path(box.json("layers", "web", **env)["runtime"]["path"]).samefile(wheel())


@pytest.mark.parametrize("version", VERSIONS)
def test_a_packed_executable_tells_its_version(find, version):
    assert find(given=wheel(version)).version == version.replace("rc", "-rc.")


def test_an_unrelated_dsh_is_passed_over_and_never_run(box, find):
    box.write("first/dsh", f"#!/bin/sh\ntouch {box.root}/ran\n").chmod(0o755)
    with pytest.raises(DshconfError, match="not DeepSeek Harness"):
        find("first")
    root = install(box, "second")
    box.write("second/dsh", f'exec node "$basedir/{PACKAGE}/lib/bin.js"')
    assert find("first", "second").root == root
    assert not (box.root / "ran").exists()


@needs_sh
def test_a_wrapper_on_the_path_is_not_replaced_in_silence(box):
    box.write("bin/dsh", f'#!/bin/sh\nexec "{wheel(VERSIONS[1])}" "$@"\n').chmod(0o755)
    said = box.dshconf("layers", "sdk", status=0, DSHCONF_RUNTIME=None, PATH=str(box.root / "bin")).stderr
    assert f"{box.root / 'bin/dsh'} is on PATH" in said
    assert "using dsh 0.2.1" in said
    assert "on PATH" not in box.dshconf("layers", "sdk", status=0, PATH=str(box.root / "bin")).stderr


@pytest.mark.parametrize("variable", ["npm_config_cache", "NPM_CONFIG_CACHE"])
def test_a_moved_npm_cache(box, find, variable):
    folder = install(box, "cache/_npx/abc")
    assert find(**{variable: str(box.root / "cache")}).root == folder


def test_none_found_says_where_it_looked_and_how_to_get_one(find):
    with pytest.raises(DshconfError) as caught:
        find()
    for text in ("PATH", "Python environment", "node_modules", "npx cache", "dshconf[runtime]", "--runtime"):
        assert text in str(caught.value)


def test_a_named_runtime_is_never_replaced_by_another(box):
    with wheel().open("rb") as whole:
        torn = box.write("torn", whole.read(2 << 20))
    assert "cut short" in box.dshconf("layers", "web", "--runtime", torn, status=2).stderr
    assert "does not exist" in box.dshconf("layers", "web", status=2, DSHCONF_RUNTIME=str(box.root / "no")).stderr


@pytest.mark.slow
def test_an_unknown_version_gets_a_notice(box):
    box.profile("bare", [])
    result = box.dshconf("compose", "bare", "--runtime", install(box, "next", "0.9.0"), status=0)
    assert "dsh 0.9.0 is not a version that was tested" in result.stderr
