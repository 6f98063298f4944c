"""Compile the .po files of a checkout into the one file for each language that gettext reads.

The build of a wheel runs this file by itself, so it imports nothing of dshconf.
"""

from __future__ import annotations

import os
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
SOURCES = _PACKAGE.parent / "translations"  # a folder for each language; only a checkout has them


def compiled_file(language: str) -> Path:
    return _PACKAGE / "locale" / f"{language}.mo"


def source_files(language: str) -> list[Path]:
    return sorted((SOURCES / language).glob("*.po"))


def is_stale(language: str) -> bool:
    """Tell whether a checkout's .po files have changed. The compiled file bears the time of the newest."""
    if not (SOURCES.with_name("pyproject.toml").exists() and source_files(language)):
        return False
    compiled = compiled_file(language)
    return not compiled.exists() or compiled.stat().st_mtime_ns != _last_change(language)


def _last_change(language: str) -> int:
    return max(file.stat().st_mtime_ns for file in [SOURCES / language, *source_files(language)])


def compile_catalog(language: str) -> Path:
    from babel.messages.catalog import Catalog
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    changed = _last_change(language)
    whole = Catalog(locale=language, project="dshconf", fuzzy=False)
    whole.creation_date = whole.revision_date = whole.creation_date.min.replace(year=2000)  # equal builds, equal bytes
    for file in source_files(language):
        with file.open("rb") as stream:
            for entry in read_po(stream, abort_invalid=True):
                if entry.id and all(entry.string if entry.pluralizable else [entry.string]):
                    whole[entry.id] = entry
    compiled = compiled_file(language)
    compiled.parent.mkdir(exist_ok=True)
    unfinished = compiled.with_name(f"{language}.{os.getpid()}.mo")  # another dshconf may be reading, or compiling
    with unfinished.open("wb") as output:
        write_mo(output, whole)
    os.utime(unfinished, ns=(changed, changed))
    return unfinished.replace(compiled)
