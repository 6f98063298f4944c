"""The real dsh releases that judge the tests. Each is installed into the virtual environment on first use."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from filelock import FileLock

CURRENT = "0.2.1rc2"
OLDER = ("0.1.5rc1", "0.1.2rc1")
VERSIONS = (CURRENT, *OLDER)
STORE = Path(sys.prefix, "runtimes").resolve()


def installed(name, install):
    """The folder `name` in the store, filled by `install(folder)` once, however many workers ask."""
    STORE.mkdir(exist_ok=True)
    folder = STORE / name
    with FileLock(STORE / f"{name}.lock"):
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)  # what an installation that failed has left
            folder.mkdir()
            install(folder)
            (folder / ".complete").touch()
    return folder


def pip_install(requirement, platform=None):
    def install(folder):
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade", "--target", folder]
        command += ["--platform", platform, "--only-binary=:all:"] if platform else []
        subprocess.run([*command, requirement], check=True, timeout=900)

    return installed("-".join(filter(None, (*requirement.split("=="), platform))), install)


@cache
def wheel(version=CURRENT, platform=None):
    """The executable of a runtime wheel, by default this system's."""
    if version == CURRENT and not platform:
        import deepseek_harness_runtime

        return deepseek_harness_runtime.bundled_runtime_path()
    folder = pip_install(f"deepseek-harness-runtime-bin=={version}", platform)
    return min(
        folder.glob("deepseek_harness_runtime/runtime/deepseek-harness-sdk-runtime-*"), key=lambda p: len(p.name)
    )
