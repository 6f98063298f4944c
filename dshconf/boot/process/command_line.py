"""The command line that starts dsh."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.messages import EMPTY, Message, msg
from dshconf.runtime.archives.paths import PackedPath
from dshconf.runtime.files import is_file
from dshconf.runtime.installation import Runtime
from dshconf.runtime.shipped_data import data_dir

_NODE_FOR_UNPACKED = 24


def boot_command(
    runtime: Runtime, profile: str, overlays: Iterable[Path] = (), arguments: Iterable[str] = ()
) -> list[str]:
    """Build the command that boots a profile, with the overlay of the app that it belongs to."""
    app = runtime.app_for(profile)
    is_refused = runtime.is_apps_alone(profile) and runtime.behaviour.reserves_desktop
    program = _desktop_program(runtime) if is_refused else dsh_program(runtime)
    return [*program, *boot_options(profile, (*(app.overlays if app else ()), *overlays)), *arguments]


def boot_options(profile: str, overlays: Iterable[Path]) -> list[str]:
    return ["--profile", profile, *(word for file in overlays for word in ("--patch", str(file)))]


def dsh_program(runtime: Runtime) -> list[str]:
    """Give the words that stand for `dsh`. A Windows shim is bypassed: cmd.exe would reinterpret the arguments."""
    if runtime.is_wheel:
        return [str(runtime.path)]
    shim = runtime.shim
    if shim and shim.suffix == "" and runtime.machine.platform != "win32" and not shim.is_symlink():
        return [str(shim)]  # pnpm's shell shim also sets NODE_PATH
    node, folder = _on_node(runtime, msg("the dsh in {path}", path=str(runtime.path)))
    return [node, str(folder / "lib" / "bin.js")]


def _desktop_program(runtime: Runtime) -> list[str]:
    """The dsh command refuses the desktop profile, so a script of ours calls what the app calls."""
    if not is_file(runtime.root / "lib" / "profile-boot.js"):
        message = msg("dsh {version} has no way to boot the desktop profile outside the app", version=runtime.version)
        raise refusal("cannot-start", message, msg("`check` and `why` answer without a boot"))
    node, folder = _on_node(runtime, msg("a boot of the desktop profile outside its app"))
    return [node, str(data_dir("bundles") / "probe" / "desktop.js"), str(folder)]


def _on_node(runtime: Runtime, subject: Message) -> tuple[str, Path]:
    """Node.js, and the folder of @deepseek-ai/dsh as it can read it."""
    root, node = runtime.root, runtime.node
    if not isinstance(root, PackedPath):
        if node is None:
            message = msg("{subject} needs Node.js, and no `node` is on PATH", subject=subject)
            hint = msg(
                "install Node.js, or use the self-contained runtime: pip install --pre deepseek-harness-runtime-bin"
            )
            raise refusal("no-node", message, hint)
        return str(node), root
    if lack := _unfit_node(node):
        message = msg(
            "{subject} needs Node.js {version} or later, and {lack}",
            subject=subject,
            version=_NODE_FOR_UNPACKED,
            lack=lack,
        )
        raise refusal("no-node", message, msg("put one on PATH; `check` and `why` answer without a boot"))
    from dshconf.boot.process.unpack import unpacked

    return str(node), unpacked(root, runtime.machine)


def _unfit_node(node: Path | None) -> Message:
    """Say why a Node.js cannot run an unpacked dsh, if it cannot."""
    if node is None:
        return msg("no `node` is on PATH")
    try:
        said = subprocess.run([node, "--version"], capture_output=True, timeout=20, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        said = b""
    found = re.match(rb"v([1-9]\d*)", said)
    if not found:
        return msg("{program} is not one", program=str(node))
    if int(found[1]) < _NODE_FOR_UNPACKED:
        return msg("{program} is version {version}", program=str(node), version=int(found[1]))
    return EMPTY
