"""Remember what was found in a plugin's browser or typert script, for as long as the file does not change."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dshconf.fs.cache import Cache
from dshconf.fs.stamps import stamp
from dshconf.home.stack import Stack
from dshconf.runtime.files import File, read_text
from dshconf.syntax.document import UnreadableError


def cached_answer(stack: Stack, file: File, question: object, answer: Callable[[str], object]) -> Any:
    """Answer a question about a script's text, or return None if it cannot be read."""
    cache, mark = Cache(stack.runtime.machine, "browser-script-4", 2000), stamp(str(file))
    key = [str(file), mark, question]
    if mark and (known := cache.get(key)) is not None:
        return known
    try:
        found = answer(read_text(file))
    except UnreadableError:
        return None
    if mark:
        cache.put(key, found)
    return found
