"""The files that a script names, found by its text alone, so for any language."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from dshconf.installation.files import read_bytes
from dshconf.syntax.document import UnreadableError, decode

_NODE_ENDINGS = (".js", ".cjs", ".mjs", ".ts", ".json", ".node")
CODE_ENDINGS = (".js", ".cjs", ".mjs", ".ts", ".mts", ".cts", ".py", ".sh", ".ps1", ".cmd", ".bat", ".rb", ".wasm")
MOST_FILES = 200  # of one script
_MOST_WORDS = 2000
_IMPORT = re.compile(r"""(?:from|import|equire\w*(?:\([^()]*\))?)\s*\(?\s*["'`](\.\.?(?:/[^"'`\n]{0,200})?)["'`]""")
_PYTHON_IMPORT = re.compile(r"^\s*(?:from\s+\.?([\w.]*)\s+)?import\s+([\w.]+)", re.MULTILINE)
_FILE_NAME = re.compile(r"(?<![\w@./\\-])[\w@./\\-]{1,200}\.[a-z1]{2,4}\b")


def script_files(script: Path) -> list[Path]:
    """List a script and the code that it leads to, by their real paths. A list of rows counts as a script."""
    files = [Path(os.path.realpath(script))]
    for file in files:
        for found in _named_by(file):
            if len(files) < MOST_FILES and (real := Path(os.path.realpath(found))) not in files:
                files.append(real)
    return files


def imported_file(folder: Path, specifier: str) -> Path | None:
    """Find the file of a relative name as `require` does, with an ending or an index."""
    path = os.path.normpath(folder / specifier)
    tried = (path, *(path + ending for ending in _NODE_ENDINGS), *(f"{path}/index{end}" for end in _NODE_ENDINGS))
    return next(map(Path, filter(os.path.isfile, tried)), None)


def _named_by(file: Path) -> Iterator[Path]:
    try:
        text = "" if file.suffix in (".node", ".wasm") or file.name == "package.json" else decode(read_bytes(file))
    except UnreadableError:
        return
    endings = (*CODE_ENDINGS, ".yml", ".yaml") if file.suffix in (".yml", ".yaml") else CODE_ENDINGS
    names = [name for name in _FILE_NAME.findall(text) if name.endswith(endings)]
    for package, module in _PYTHON_IMPORT.findall(text) if file.suffix == ".py" else ():
        stems = (stem.strip(".").replace(".", "/") for stem in (package or module, f"{package}.{module}"))
        names += [stem + ending for stem in stems for ending in (".py", "/__init__.py")]
    near = (file.parent / name for name in list(dict.fromkeys(names))[:_MOST_WORDS])
    yield from filter(os.path.isfile, near)
    yield from filter(None, (imported_file(file.parent, name) for name in _IMPORT.findall(text)[:_MOST_WORDS]))
