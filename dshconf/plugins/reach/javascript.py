"""The imports of a JavaScript or TypeScript file. The parser is loaded only for one that the cache lacks."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from dshconf.home.stack import Stack
from dshconf.plugins.script_cache import cached_answer

_IMPORT_LINE = re.compile(rb"""^(?:import|export)\s(?:[\w$\s,*{}]{1,2000}?\bfrom)?\s*["']([^"'\n]+)["']""", re.M)


def imports_of(stack: Stack, file: Path) -> Any:
    """Return what `imports_in` says of a file, or None if it cannot be read."""
    return cached_answer(stack, file, "imports", imports_in)


def imports_in(text: str) -> dict[str, Any]:
    """Return what a file imports `always` and `late`, with "" for a computed name, and whether it was `understood`."""
    from dshconf.plugins.javascript.module import JsModule

    module = JsModule(text.encode())
    always = [request.specifier for request in module.requests]
    recovered = []
    if not module.understood:  # types confuse the parser, but it still tells code from comments and strings
        for line in _IMPORT_LINE.finditer(module.source):
            token = module.node_at(line.start())
            if token and token.text in (b"import", b"export"):
                recovered.append(line[1].decode())
    return {"always": always, "late": module.late_imports, "recovered": recovered, "understood": module.understood}
