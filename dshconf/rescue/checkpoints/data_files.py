"""The data that a plugin or a row may read, such as a prompt. It may write there too, so this is never restored."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from dshconf.fs.folders import resolved
from dshconf.home.profiles import LOCK_FILE
from dshconf.home.stack import Stack
from dshconf.plugins.reach.named_paths import CODE_ENDINGS, strings_in
from dshconf.plugins.script_cache import cached_answer
from dshconf.rescue.checkpoints.state import is_kept
from dshconf.syntax.values import Value

_ENDINGS = (
    *(".md", ".mdx", ".txt", ".prompt", ".tmpl", ".tpl", ".hbs", ".j2", ".html", ".sql", ".csv", ".xml"),
    *(".json", ".jsonc", ".json5", ".yml", ".yaml", ".toml", ".ini", ".conf", ".cfg", ".pem", ".crt"),
)
_PACKAGE_RECORDS = ("package.json", "package-lock.json", LOCK_FILE)
_QUOTED_WORD = re.compile(r"""["'`]([\w./~][^"'`\n\0$*?<>|]{0,200})(?=["'`])""")
_AFTER_FOLDER = re.compile(r"\}(/[^`\n\0$]{1,200})`")  # as in `${here}/prompt.md`
_NEXT_ARGUMENT = re.compile(r"""["'`]\s*[,/]\s*["'`]""")  # as in join(here, "prompts", "main.md")
_MOST_WORDS, _MOST_FOLDERS, _MOST_IN_FOLDER, _LONGEST_PATH = 2000, 50, 200, 1000


def read_by_script(stack: Stack, script: Path) -> Iterator[Path]:
    """Yield the data that a script names from its own folder, and that in the folders which it names there."""
    if not script.name.endswith(CODE_ENDINGS):
        return
    home = resolved(stack.selection.home)
    for word in cached_answer(stack, script, "quoted words", _quoted_words) or ():
        yield from _data_at(script.parent / word)
        folder = Path(os.path.normpath(script.parent / word.lstrip("/")))
        yield from _data_at(folder)
        # The folders of the home itself hold sessions and stores.
        if script.parent in folder.parents and not home.is_relative_to(script.parent) and os.path.isdir(folder):
            yield from islice(_data_in(folder), _MOST_IN_FOLDER)


def read_by_row(stack: Stack, config: Value) -> Iterator[Path]:
    """Yield the data that a row's values and expressions name, from any folder that a plugin might start from."""
    machine = stack.runtime.machine
    for text in strings_in(config):
        for word in (text, *_quoted_words(text)):
            if not word.endswith(_ENDINGS) or len(word) > _LONGEST_PATH or "\0" in word:
                continue
            if word.startswith("~/"):
                yield from _data_at(machine.user_home / word[2:])
            for start in (stack.selection.home, stack.profile.directory, machine.cwd):
                yield from _data_at(start / word)


def _quoted_words(text: str) -> list[str]:
    joined = _NEXT_ARGUMENT.sub("/", text)
    words = [*_QUOTED_WORD.findall(text), *_QUOTED_WORD.findall(joined), *_AFTER_FOLDER.findall(text)]
    return list(dict.fromkeys(words))[:_MOST_WORDS]


def _data_at(path: Path) -> Iterator[Path]:
    if str(path).startswith(("//", "\\\\")):  # it may be a URL, which Windows would take for a server to ask
        return
    is_data = path.name.endswith(_ENDINGS) and is_kept(path.name) and path.name not in _PACKAGE_RECORDS
    if is_data and "node_modules" not in path.parts and os.path.isfile(path):
        yield resolved(path)


def _data_in(top: Path) -> Iterator[Path]:
    if not is_kept(top.name):
        return
    for parent, folders, files in islice(os.walk(top), _MOST_FOLDERS):
        folders[:] = sorted(name for name in folders if is_kept(name) and not name.startswith("."))
        yield from (file for name in sorted(files) for file in _data_at(Path(parent, name)))
