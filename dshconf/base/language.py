"""The language of text for people. It is English until the command line chooses, and so always in the Python API."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gettext import NullTranslations

CHINESE = "zh_CN"
_VARIABLES = ("DSHCONF_LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
_WINDOWS_CHINESE = 0x04  # in the low ten bits of a language's id, whatever the region

catalog: NullTranslations | None = None  # None for English


def wants_chinese(environ: Mapping[str, str]) -> bool:
    """The first variable with a value decides. Any Chinese gets Simplified, and any other language English."""
    wish = next(filter(None, (environ.get(name, "").strip() for name in _VARIABLES)), None)
    if wish is None:
        return _windows_shows_chinese()
    for choice in wish.lower().split(":"):  # LANGUAGE lists several, the best first
        name = re.split(r"[-_.@]", choice)[0]
        if name in ("zh", "en", "c", "posix"):
            return name == "zh"
    return False


def _windows_shows_chinese() -> bool:
    if sys.platform != "win32":
        return False
    import ctypes

    return bool(ctypes.windll.kernel32.GetUserDefaultUILanguage() & 0x3FF == _WINDOWS_CHINESE)


def speak_chinese() -> None:
    global catalog
    from gettext import GNUTranslations

    from dshconf.base.compiled_catalogs import compile_catalog, compiled_file, is_stale

    with contextlib.suppress(ImportError, OSError):  # a checkout that cannot be compiled has its earlier catalog
        if is_stale(CHINESE):
            compile_catalog(CHINESE)
    with contextlib.suppress(FileNotFoundError), compiled_file(CHINESE).open("rb") as file:
        catalog = GNUTranslations(file)


def is_english() -> bool:
    return catalog is None


@contextlib.contextmanager
def english() -> Iterator[None]:
    """Speak English while making output for programs."""
    global catalog
    chosen, catalog = catalog, None
    try:
        yield
    finally:
        catalog = chosen


def translated_templates() -> list[str]:
    """List the templates without a plural that have a translation. gettext has no public way to."""
    keys = vars(catalog)["_catalog"] if catalog else ()
    return [key for key in keys if isinstance(key, str) and key]


def translated_paragraph(text: str) -> str:
    """Translate a paragraph of a docstring. A translation is one line."""
    line = " ".join(text.split())
    found = catalog.gettext(line) if catalog and line else line
    return text if found == line else found
