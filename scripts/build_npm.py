"""Build the npm packages and the Windows zip: a launcher, and for each platform a Python with dshconf in it.

It runs on Linux or macOS, and needs only micromamba, which fetches the other tools. Delete the cache to get newer
versions of Python and the dependencies.
"""

from __future__ import annotations

import argparse
import gzip
import hashlib
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

from bundled_licences import write_licences
from bundled_python import (
    PLATFORMS,
    PYTHON,
    TEMPLATES,
    Platform,
    copy_libraries,
    copy_python,
    download,
    micromamba_create,
)

ROOT = TEMPLATES.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
VERSION = PROJECT["version"]
LARGEST_MB = 35
_FIXED_TIME = 499162500  # as `npm pack` writes


class Tools:
    """uv, and a Python that writes the bundled one's bytecode."""

    def __init__(self, cache: Path) -> None:
        self.cache, self._folder = cache, cache / f"tools-{PYTHON}"
        if not (self._folder / ".complete").exists():
            shutil.rmtree(self._folder, ignore_errors=True)
            micromamba_create(cache / "host", self._folder, f"python={PYTHON}", "uv")
            (self._folder / ".complete").touch()
        self._python = self._folder / "bin/python3"

    def uv(self, *arguments: str | Path) -> None:
        options = ["--quiet", "--cache-dir", str(self.cache / "uv"), "--python", str(self._python)]
        env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "11.0"}
        subprocess.run([self._folder / "bin/uv", *arguments, *options], check=True, env=env)

    def compile(self, folder: Path, *, keeps_sources: bool) -> None:
        """Write bytecode that needs no time stamp, since npm keeps none. Without it a start is far slower."""
        command = [str(self._python), "-I", "-m", "compileall", "-q", "--invalidation-mode", "unchecked-hash"]
        command += ["-s", str(folder.parent), *([] if keeps_sources else ["-b"]), str(folder)]
        subprocess.run(command, check=True)
        if not keeps_sources:  # half as many files to unpack, and for a virus scanner to read
            for source in list(folder.rglob("*.py")):
                source.unlink()


def base_folder(platform: Platform, tools: Tools) -> Path:
    """Return a folder with all of a platform's package but dshconf. It is kept until what it is made from changes."""
    recipes = [*sorted(Path(__file__).parent.glob("bundled_*.py")), Path(__file__), TEMPLATES / "ssl_defaults.py"]
    made_from = hashlib.sha256(json.dumps(PROJECT["dependencies"]).encode() + b"".join(map(Path.read_bytes, recipes)))
    folder, stamp = tools.cache / platform.name, tools.cache / f"{platform.name}.stamp"
    if stamp.exists() and stamp.read_text() == made_from.hexdigest():
        return folder
    stamp.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    python, packages = folder / "python", download(platform, tools.cache / "conda", f"python={PYTHON}")
    site_packages = python / platform.site_packages
    copy_python(platform, packages, python)
    wanted = ["--python-platform", platform.wheels, "--only-binary", ":all:", *PROJECT["dependencies"]]
    tools.uv("pip", "install", "--link-mode", "copy", "--target", site_packages, *wanted)
    shutil.rmtree(site_packages / "bin")
    (site_packages / ".lock").unlink(missing_ok=True)
    used = {"python", "ca-certificates"} | copy_libraries(platform, packages, python)
    # The wheels lack the licences of the C libraries and Rust crates in them, which are the same for each platform.
    embedded = download(PLATFORMS[0], tools.cache / "conda", "--no-deps", "yaml", "quickjs", "rpds-py")
    write_licences([packages[name] for name in used], embedded.values(), site_packages, folder / "licenses")
    tools.compile(python / platform.standard_library, keeps_sources=False)
    stamp.write_text(made_from.hexdigest())
    return folder


def unpacked_wheel(tools: Tools, scratch: Path) -> Path:
    """Build dshconf's wheel, which is the same for each platform. Its sources stay, since it runs some as scripts."""
    tools.uv("build", "--wheel", "--out-dir", scratch, ROOT)
    with zipfile.ZipFile(next(scratch.glob("*.whl"))) as wheel:
        wheel.extractall(scratch / "wheel")
    tools.compile(scratch / "wheel/dshconf", keeps_sources=True)
    return scratch / "wheel"


def files_in(folder: Path, below: str = "") -> dict[str, Path]:
    return {below + file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}


def write_tarball(manifest: dict[str, object], files: dict[str, Path], scratch: Path, out: Path) -> Path:
    """Write what `npm pack` would, but with every file, and with modes whatever the system."""
    (scratch / "package.json").write_text(json.dumps({**manifest, "version": VERSION}, indent=2) + "\n")
    target = out / f"{manifest['name']}-{VERSION}.tgz"
    with gzip.GzipFile(target, "wb", compresslevel=6, mtime=0) as packed, tarfile.open(None, "w", packed) as archive:
        for name, file in sorted({**files, "package.json": scratch / "package.json"}.items()):
            entry, status = tarfile.TarInfo(f"package/{name}"), file.stat()
            entry.size, entry.mtime = status.st_size, _FIXED_TIME
            entry.mode = 0o755 if status.st_mode & 0o100 else 0o644
            with file.open("rb") as content:
                archive.addfile(entry, content)
    return target


def write_zip(platform: Platform, files: dict[str, Path], out: Path) -> Path:
    target = out / f"dshconf-{platform.name}-{VERSION}.zip"
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for script in sorted(TEMPLATES.glob("*.cmd")):
            text = script.read_text(encoding="utf-8").replace("\n", "\r\n")
            # cmd.exe reads a file in the console's code page. No byte of this part of 936 means anything to it.
            archive.writestr(f"dshconf/{script.name}", text.encode("gb2312"))
        for name, file in sorted(files.items()):
            archive.write(file, f"dshconf/{name}")
    return target


def launcher_manifest() -> dict[str, object]:
    return {
        "name": "dshconf",
        "description": PROJECT["description"],
        "license": PROJECT["license"],
        "bin": {"dshconf": "dshconf.js"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {f"dshconf-{platform.name}": VERSION for platform in PLATFORMS},
    }


def platform_manifest(platform: Platform) -> dict[str, object]:
    return {
        "name": f"dshconf-{platform.name}",
        "description": f"dshconf and its Python for {platform.name}. The package dshconf starts it.",
        "license": "SEE LICENSE IN licenses/README.txt",
        "os": [platform.os],
        "cpu": [platform.cpu],
        **({"libc": ["glibc"]} if platform.os == "linux" else {}),
        "preferUnplugged": True,  # Yarn would leave it in a zip
    }


def build(platforms: list[Platform], tools: Tools, scratch: Path, out: Path) -> list[Path]:
    wheel = unpacked_wheel(tools, scratch)
    launcher = {name: ROOT / name for name in ("LICENSE", "README.md", "README.zh.md")}
    launcher["dshconf.js"] = TEMPLATES / "dshconf.js"
    written = [write_tarball(launcher_manifest(), launcher, scratch, out)]
    for platform in platforms:
        files = files_in(base_folder(platform, tools)) | files_in(wheel, f"python/{platform.site_packages}/")
        files["LICENSE"] = ROOT / "LICENSE"
        written.append(write_tarball(platform_manifest(platform), files, scratch, out))
        if platform.os == "win32":
            written.append(write_zip(platform, files, out))
    return written


def main() -> None:
    known = {platform.name: platform for platform in PLATFORMS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("platforms", nargs="*", metavar="PLATFORM", help=f"by default all: {', '.join(known)}")
    parser.add_argument("--out", type=Path, default=ROOT / "dist/npm")
    parser.add_argument("--cache", type=Path, default=ROOT / ".npm_cache")
    given = parser.parse_args()
    for name in set(given.platforms) - set(known):
        parser.error(f"{name} is none of {', '.join(known)}")
    if not shutil.which("micromamba"):
        raise SystemExit("micromamba is not on PATH. It fetches the bundled Python: install it, and try again.")
    given.out.mkdir(parents=True, exist_ok=True)
    platforms = [known[name] for name in given.platforms or known]
    with tempfile.TemporaryDirectory() as scratch:
        written = build(platforms, Tools(given.cache.resolve()), Path(scratch), given.out)
    for file in written:
        megabytes = file.stat().st_size / 1e6
        print(f"{megabytes:5.1f} MB  {file}")
        if megabytes >= LARGEST_MB:
            raise SystemExit(f"{file.name} must stay under {LARGEST_MB} MB")


if __name__ == "__main__":
    main()
