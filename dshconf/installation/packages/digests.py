"""Hashes of what a bundle or a plugin consists of, the same wherever it is installed."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from dshconf.composition.layers import Layer
from dshconf.installation.files import File, Texts, is_file, is_packed_name, join
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.javascript import scan

_MOST_MODULES = 200


def bundle_digest(layer: Layer) -> str | None:
    """Hash a bundle. Of a shipped one only the patches count: npm and the wheel pack the rest differently."""
    found = layer.bundle.found if layer.bundle else None
    if found is None:
        return None
    if layer.is_shipped or is_packed_name(found.directory):
        return _digest(("", source.document.text.encode()) for source in layer.sources)
    return folder_digest(found.directory)


def folder_digest(folder: str) -> str:
    """Hash a package, without its dependencies and the dot files that editors and version control leave."""

    def files() -> Iterator[tuple[str, bytes]]:
        for top, folders, names in os.walk(folder):
            folders[:] = sorted(name for name in folders if name != "node_modules" and not name.startswith("."))
            for file in (Path(top, name) for name in sorted(names) if not name.startswith(".")):
                if is_file(file):
                    yield file.relative_to(folder).as_posix(), file.read_bytes()

    return _digest(files())


def module_digest(entry: File, texts: Texts) -> str | None:
    """Hash a local plugin and the files that it imports. Its folder may be the whole home, so cannot count."""
    files, sources = [entry], []
    for file in files:
        try:
            sources.append(source := texts.read(file))
        except UnreadableError:
            continue
        module = scan(source)
        near = (join(file.parent, name) for name in (*module.imports, *module.late_imports) if name.startswith("."))
        files += [found for found in near if found not in files and len(files) < _MOST_MODULES]
    return _digest(("", source.encode()) for source in sources) if sources else None


def _digest(files: Iterable[tuple[str, bytes]]) -> str:
    digest = hashlib.sha256()
    for name, content in files:
        content = content.replace(b"\r\n", b"\n")  # as Git checks text out on Windows
        digest.update(b"%b\0%d\0%b" % (os.fsencode(name), len(content), content))
    return f"sha256:{digest.hexdigest()[:32]}"
