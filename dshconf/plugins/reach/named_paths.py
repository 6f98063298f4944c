"""Find the paths that a text names, in any language, also in its comments and strings.

A path may be found by mistake. It may be copied or hashed, but never written to.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from dshconf.base.patterns import lazy_pattern
from dshconf.runtime.files import Texts, read_text
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.values import Value

_SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".py", ".sh", ".cmd", ".bat", ".ps1")
CODE_ENDINGS = (*_SCRIPTS, ".rb", ".wasm")
_NODE_ENDINGS = (".js", ".cjs", ".mjs", ".ts", ".json", ".node", ".tsx")
_PROGRAMS = (*_SCRIPTS, ".node", ".exe")
_SETTINGS = (".json", ".yml", ".yaml", ".toml", ".env")
_PACKAGE_RECORDS = ("package.json", "package-lock.json", "pnpm-lock.yaml")  # what they name is in node_modules
_LARGEST_READ = 4 << 20
_NEXT_ARGUMENT = lazy_pattern(r"""["'`]\s*[,/+]\s*["'`]""")  # as in join(here, "..", "lib")
_PARENT_OF = lazy_pattern(r"""((?:(?:path\.)?dirname\(){1,20})[^\n,]{0,80}\)\s*,\s*["'`]""")
_IN_HOME = lazy_pattern(r"""dshHomePath\(\s*["'`]([^"'`\n\0$]{1,500})""")
_RELATIVE = lazy_pattern(r"""\.\.?[/\\][^"'`\n\0$*?<>|]{1,500}""")
_MOST_WORDS = 2000
_IMPORT = lazy_pattern(r"""(?:from|import|equire\w*(?:\([^()]*\))?)\s*\(?\s*["'`](\.\.?(?:/[^"'`\n]{0,200})?)["'`]""")
_PYTHON_IMPORT = lazy_pattern(r"^[ \t]*(?:from\s+\.?([\w.]*)\s+)?import\s+([\w.]+)", re.MULTILINE)
_FILE_NAME = lazy_pattern(r"(?<![\w@./\\-])[\w@./\\-]{1,200}\.[a-z1]{2,4}\b")


def code_named_in(file: Path) -> Iterator[Path]:
    """Yield the files of code that a file names, from its own folder."""
    try:
        text = read_text(file)
    except UnreadableError:
        return
    endings = (*CODE_ENDINGS, ".yml", ".yaml") if file.suffix in (".yml", ".yaml") else CODE_ENDINGS
    names = [name for name in _FILE_NAME.findall(text) if name.endswith(endings)]
    if file.suffix == ".py":
        for package, module in _PYTHON_IMPORT.findall(text):
            stems = (stem.strip(".").replace(".", "/") for stem in (package or module, f"{package}.{module}"))
            names += [stem + ending for stem in stems for ending in (".py", "/__init__.py")]
    near = (file.parent / name for name in list(dict.fromkeys(names))[:_MOST_WORDS])
    yield from filter(os.path.isfile, near)
    yield from filter(None, (imported_file(file.parent, name) for name in _IMPORT.findall(text)[:_MOST_WORDS]))


def imported_file(folder: Path, specifier: str, *, is_typed: bool = False) -> Path | None:
    """Find the file of a relative name as `require` does. TypeScript also writes `x.js` for `x.ts`."""
    path = os.path.normpath(folder / specifier)
    tried = [path, *(path + ending for ending in _NODE_ENDINGS)]
    if is_typed:
        tried.append(re.sub(r"js(x?)$", r"ts\1", path))
    main = Texts().optional_manifest(Path(path, "package.json")).get("main")
    if main and isinstance(main, str):
        tried += [os.path.normpath(f"{path}/{main}{ending}") for ending in ("", ".js", "/index.js")]
    tried += [f"{path}/index{ending}" for ending in _NODE_ENDINGS]
    return next(map(Path, filter(os.path.isfile, tried)), None)


def is_program(path: Path) -> bool:
    """Return whether a file is code, which looks for other files from the place where it really lies."""
    return os.path.isfile(path) and (path.suffix in _PROGRAMS or (os.name != "nt" and os.access(path, os.X_OK)))


def paths_in_file(file: Path, home: Path, profile: Path) -> Iterator[Path]:
    """Yield what a script or a file of settings names."""
    try:
        is_text = file.name not in _PACKAGE_RECORDS and (
            (file.suffix or file.name) in (*_SCRIPTS, *_SETTINGS) or (not file.suffix and is_program(file))
        )
        text = file.read_text("utf-8", "replace") if is_text and file.stat().st_size <= _LARGEST_READ else ""
    except OSError:
        return
    yield from paths_in_text(text, file.parent, home, profile)


def paths_in_text(text: str, folder: Path, home: Path, profile: Path) -> Iterator[Path]:
    """Yield the files and folders that text in `folder` names, from there or else from the profile or the home."""
    joined = _PARENT_OF.sub(lambda call: '"' + "../" * call[1].count("("), _NEXT_ARGUMENT.sub("/", text))
    for name in set(_IN_HOME.findall(joined)):
        yield from _nearest(home, name)
    for written in {*_RELATIVE.findall(text), *_RELATIVE.findall(joined)}:  # strings side by side may be a list too
        for name in {written, written.split()[0]}:  # outside quotes, a space ends it
            is_settled = name[1] != "." or os.path.exists(os.path.normpath(folder / name))
            for start in (folder,) if is_settled else {folder, profile, home}:
                yield from _nearest(start, name)


def strings_in(value: Value) -> Iterator[str]:
    """Yield each string in patches, the source of `!!js` among them."""
    waiting, seen = [value], set()
    while waiting:
        if isinstance(item := waiting.pop(), str):
            yield item
        elif isinstance(item, dict | list) and id(item) not in seen:
            seen.add(id(item))
            waiting += item.values() if isinstance(item, dict) else item


def _nearest(start: Path, name: str) -> Iterator[Path]:
    """Yield the path, with a suffix if `require` would add one, or else the last folder of it that exists."""
    path = Path(os.path.normpath(start / name.replace("\\", "/").lstrip("/")))
    folders = (folder for folder in path.parents if not start.is_relative_to(folder))
    for candidate in (path, *(Path(f"{path}{suffix}") for suffix in (".js", ".json")), *folders):
        if os.path.exists(candidate):
            yield candidate
            return
