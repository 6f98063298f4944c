"""Ask QuickJS whether source has a syntax error. Either parser alone refuses some source that Node accepts."""

from __future__ import annotations

import re
import threading
from typing import Any

try:
    import _quickjs as quickjs
except ImportError:
    quickjs = None

# Node takes these, or soon will, and neither parser does.
_NEWER_THAN_BOTH = re.compile(r"\bimport[\s.]+(?:source|defer)\b|\busing\s+\w+\s*=|\bassert\s*\{")
_DECLARATION = b"const dshconf_end_of_function = 0;"
_DECLARED_TWICE = "SyntaxError: invalid redefinition of lexical identifier\n    at <input>:%d:"
_of_thread = threading.local()  # a context belongs to the thread that made it


def _new_context() -> Any:
    context = quickjs.Context()
    context.set_memory_limit(64 << 20)
    context.set_max_stack_size(256 << 10)
    context.set_time_limit(2)
    return context


def is_whole_function(head: bytes, body: bytes) -> bool:
    """Tell whether some lines have no syntax error, and leave open just the block that a function's head opens.

    A name is declared before them and again after them. QuickJS objects to the second only if it found no fault up to
    there, and both are in the same block. So the text never compiles: nothing runs, and no time goes into making code.
    """
    if quickjs is None:
        return False
    if not hasattr(_of_thread, "context"):
        _of_thread.context = _new_context()
    code = b"".join((head, _DECLARATION, body, _DECLARATION))
    try:
        _of_thread.context.module(code.decode())
    except quickjs.JSException as error:
        return str(error).startswith(_DECLARED_TWICE % (code.count(b"\n") + 1))
    except (ValueError, MemoryError):  # it takes only UTF-8 without a zero byte
        pass
    return False


def syntax_error(source: str, *, is_esm: bool) -> tuple[str, int] | None:
    """Return the message and the line of a syntax error in source that tree-sitter did not understand either."""
    text = re.sub(r"\A\ufeff?(?:#!.*)?", "", source)
    if quickjs is None or "\0" in text or _NEWER_THAN_BOTH.search(text):
        return None
    context = _new_context()
    try:
        # Each form is compiled whole, and ends at its first statement, so nothing of the source runs.
        if is_esm:
            context.module(f"import 'dshconf:absent';{text}")
        else:
            context.eval(f"throw 0;(function(){{{text}\n}})")
    except quickjs.JSException as error:
        if found := re.match(r"SyntaxError: (?!stack overflow)(.*)\n\s*at <input>:(\d+)", str(error)):
            return found[1][:200], min(int(found[2]), text.count("\n") + 1)
    except MemoryError:
        pass
    return None
