"""Ask QuickJS whether a module has a syntax error. Either parser alone refuses some source that Node accepts."""

from __future__ import annotations

import re

from dshconf.syntax.document import decode

# Node takes these, or soon will, and neither parser does.
_NEWER_THAN_BOTH = re.compile(r"\bimport[\s.]+(?:source|defer)\b|\busing\s+\w+\s*=|\bassert\s*\{")


def syntax_error(source: bytes, *, is_esm: bool) -> tuple[str, int] | None:
    """Return the message and the line of a syntax error in source that tree-sitter did not understand either."""
    try:
        import _quickjs as quickjs
    except ImportError:
        return None
    text = re.sub(r"\A\ufeff?(?:#!.*)?", "", decode(source))
    if "\0" in text or _NEWER_THAN_BOTH.search(text):
        return None
    context = quickjs.Context()
    context.set_memory_limit(64 << 20)
    context.set_max_stack_size(256 << 10)
    context.set_time_limit(2)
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
