"""Tell installations apart by their code. A version's number says too little: rules have changed under any digit."""

from __future__ import annotations

import binascii
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from dshconf.base.errors import refusal
from dshconf.base.messages import msg
from dshconf.composition.layers import SCOPE
from dshconf.runtime.files import File, Texts, read_bytes, real
from dshconf.runtime.layout import RuntimeLayout
from dshconf.runtime.roles import BOOT_LIBRARY, LOADER
from dshconf.runtime.shipped_data import data_dir
from dshconf.syntax.document import UnreadableError

MAIN = "lib/index.js"
_SIBLING = re.compile(rb"""["']\./([\w.-]+\.js)["']""")
_DEPENDENCIES = ("dependencies", "peerDependencies", "optionalDependencies")


def tested_file() -> Path:
    return data_dir("schemas") / "tested-runtimes.json"


@cache
def tested() -> dict[str, Any]:
    """Return the digests and the events of each tested version. scripts/build_catalog.py writes them."""
    try:
        return dict(json.loads(tested_file().read_bytes()))
    except (OSError, ValueError):
        raise refusal("no-catalog", msg("dshconf's catalogs are missing or damaged"), msg("reinstall it")) from None


def rules_digest(runtime: RuntimeLayout) -> str:
    """Digest the code that resolves, composes and loads a profile: the command, the boot library and the loader."""
    command, names = [], ["bin.js"]
    for name in names:
        command.append(code := _code(runtime.root / "lib" / name))
        names += [found for match in _SIBLING.findall(code) if (found := match.decode()) not in names]
    folders = (runtime.dependency(BOOT_LIBRARY, name) for name in (BOOT_LIBRARY, LOADER))
    return "".join(map(_digest, (b"".join(command), *(_code(folder / MAIN) if folder else b"" for folder in folders))))


def package_digests(runtime: RuntimeLayout) -> dict[str, str]:
    """Digest the main file of each of dsh's own packages, by its name less the scope."""
    return {name: _digest(_code(folder / MAIN)) for name, folder in sorted(own_packages(runtime).items())}


def own_packages(runtime: RuntimeLayout) -> dict[str, File]:
    """Find the folder of each of dsh's own packages, by its name less the scope."""
    texts, pending = Texts(), [runtime.root]
    folders: dict[str, File] = {}
    for folder in pending:
        manifest = texts.optional_manifest(folder / "package.json")
        sections = (section for key in _DEPENDENCIES if isinstance(section := manifest.get(key), dict))
        for name in (name for section in sections for name in section if name.startswith(SCOPE)):
            short = name.removeprefix(SCOPE)
            if short not in folders and (found := next(runtime.lookup(name, folder), None)):
                folders[short] = found
                pending.append(real(found))
    return folders


def closest_version(runtime: RuntimeLayout) -> str:
    """Return the tested version whose packages are most alike. A shared name counts once, and with equal code twice."""
    ours = package_digests(runtime)

    def likeness(version: str) -> float:
        theirs = tested()[version]["packages"]
        return (len(ours.keys() & theirs.keys()) + len(ours.items() & theirs.items())) / len(ours | theirs)

    return max(tested(), key=likeness)


def _code(file: File) -> bytes:
    try:
        return read_bytes(file).replace(b"\r\n", b"\n")
    except UnreadableError:
        return b""


def _digest(code: bytes) -> str:
    return f"{binascii.crc32(code):08x}"  # it only has to notice a change
