"""Make a folder with conda-forge's CPython for any platform, trimmed, that runs wherever it is put.

The files come from the packages as they were downloaded. An installed environment would hold the path of this machine,
and on macOS broken signatures.
"""

from __future__ import annotations

import json
import os
import shutil
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

PYTHON = "3.13"
TEMPLATES = Path(__file__).resolve().parents[1] / "npm"
# Modules of the standard library that neither dshconf, its dependencies nor pip needs. readline is under the GPL.
LEFT_OUT = (
    *("test", "_test*", "_ctypes_test", "_xxtestfuzz", "xx*", "__phello__", "_interp*", "site-packages", "config-3*"),
    *("idlelib", "tkinter", "_tkinter", "turtle", "turtledemo", "ensurepip", "venv", "pydoc_data", "_pyrepl"),
    *("curses", "_curses*", "readline", "dbm", "_dbm", "_gdbm", "winsound", "__pycache__"),
)
_PART_OF_THE_SYSTEM = ("ucrt",)  # since Windows 10
_OLDEST_SYSTEMS = {"CONDA_OVERRIDE_GLIBC": "2.17", "CONDA_OVERRIDE_OSX": "11.0"}


class Platform(NamedTuple):
    """A system, as npm, conda and uv name it."""

    os: str
    cpu: str
    conda: str
    wheels: str

    @property
    def name(self) -> str:
        return f"{self.os}-{self.cpu}"

    @property
    def standard_library(self) -> str:
        return "Lib" if self.os == "win32" else f"lib/python{PYTHON}"

    @property
    def site_packages(self) -> str:
        return f"{self.standard_library}/site-packages"


PLATFORMS = (
    Platform("linux", "x64", "linux-64", "x86_64-manylinux_2_28"),
    Platform("linux", "arm64", "linux-aarch64", "aarch64-manylinux_2_28"),
    Platform("win32", "x64", "win-64", "x86_64-pc-windows-msvc"),
    Platform("darwin", "x64", "osx-64", "x86_64-apple-darwin"),
    Platform("darwin", "arm64", "osx-arm64", "aarch64-apple-darwin"),
)


def micromamba_create(cache: Path, prefix: Path, *arguments: str) -> list[dict[str, str]]:
    """Return the records of the packages that it chose."""
    command = ["micromamba", "create", "--yes", "--json", "--root-prefix", str(cache), "--prefix", str(prefix)]
    command += ["--override-channels", "--channel", "conda-forge", *arguments]
    env = os.environ | _OLDEST_SYSTEMS | {"CONDA_PKGS_DIRS": str(cache / "pkgs")}
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise SystemExit(f"micromamba could not get {' '.join(arguments)}\n{done.stdout}")
    return list(json.loads(done.stdout)["actions"]["LINK"])


def download(platform: Platform, cache: Path, *wanted: str) -> dict[str, Path]:
    """Return the folder of each wanted package, and of each that they need, by name."""
    cache /= platform.conda  # two platforms may have packages of one file name
    shutil.rmtree(cache / "unused", ignore_errors=True)
    arguments = ("--download-only", "--platform", platform.conda, *wanted)
    chosen = {record["fn"] for record in micromamba_create(cache, cache / "unused", *arguments)}
    folders = {}
    for file in (cache / "pkgs").rglob("info/repodata_record.json"):
        record = json.loads(file.read_bytes())
        if record["fn"] in chosen and record["name"] not in _PART_OF_THE_SYSTEM:
            folders[record["name"]] = file.parents[1]
    return folders


def copy_python(platform: Platform, packages: dict[str, Path], target: Path) -> None:
    """Copy the interpreter, the standard library and the certificates."""
    source = packages["python"]
    left_out = list(LEFT_OUT)
    if "icu" in packages:  # this build of SQLite would bring 14 MB along, and `mcp import` can do without it
        left_out += ["sqlite3", "_sqlite3"]
    ignore = shutil.ignore_patterns(*left_out, *(f"{name}.*" for name in left_out), "*.orig", "*.pdb", "*.ico")
    shutil.copytree(source / platform.standard_library, target / platform.standard_library, ignore=ignore)
    if platform.os == "win32":
        shutil.copytree(source / "DLLs", target / "DLLs", ignore=ignore)
        _copy(source / "python.exe", target / "python.exe")
        _copy(source / "python3.dll", target / "python3.dll")
    else:
        _copy(source / f"bin/python{PYTHON}", target / "bin/python3")
    _copy(next(packages["ca-certificates"].rglob("cacert.pem")), target / "ssl/cacert.pem")
    with (target / platform.standard_library / "ssl.py").open("ab") as module:
        module.write(b"\n\n" + (TEMPLATES / "ssl_defaults.py").read_bytes())


def copy_libraries(platform: Platform, packages: dict[str, Path], target: Path) -> set[str]:
    """Copy each shared library that a binary in `target` names, and return the names of their packages.

    A library is copied under the name by which it is asked for, since an npm package cannot hold links.
    """
    if platform.os == "win32":
        patterns, folder = ("*.dll", "Library/bin/*.dll"), target
        binaries = [file for file in target.rglob("*") if file.suffix == ".pyd" or file.parent == target]
    else:
        patterns, folder = ("lib/*.so.*", "lib/*.dylib"), target / "lib"
        binaries = [target / "bin/python3", *(target / platform.standard_library / "lib-dynload").iterdir()]
        packages = {name: source for name, source in packages.items() if name not in ("python", "libpython")}  # static
    offered = {
        file.name: (name, file) for name, source in packages.items() for glob in patterns for file in source.glob(glob)
    }
    used = set()
    binaries = list(filter(Path.is_file, binaries))
    while binaries:
        binary = binaries.pop()
        if platform.os == "linux":
            _strip(binary)
        content = binary.read_bytes().lower()
        for library, (name, file) in offered.items():
            if not (folder / library).exists() and library.lower().encode() + b"\0" in content:
                _copy(file, folder / library)
                binaries.append(folder / library)
                used.add(name)
    return used


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(0o755 if source.stat().st_mode & 0o100 else 0o644)


def _strip(file: Path) -> None:
    """Cut an ELF file off after the last byte that is loaded. `strip` knows only its own kind of processor."""
    content = bytearray(file.read_bytes())
    (table,) = struct.unpack_from("<Q", content, 0x20)
    entry_size, entries = struct.unpack_from("<HH", content, 0x36)
    end = table + entry_size * entries
    for entry in range(entries):
        offset, _, _, size = struct.unpack_from("<QQQQ", content, table + entry * entry_size + 8)
        end = max(end, offset + size)
    struct.pack_into("<Q", content, 0x28, 0)  # there is no table of sections any more
    struct.pack_into("<HH", content, 0x3C, 0, 0)
    file.write_bytes(content[:end])
