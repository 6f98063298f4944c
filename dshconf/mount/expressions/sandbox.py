"""Evaluate expressions in QuickJS, which has no access to the host."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from dshconf.mount.expressions import worker
from dshconf.syntax import limits

_STRING = re.compile(r"""(['"])(?:(?!\1)[^\\\n])*\1""")
_QUICK_CALLS = (
    *("", "get", "cwd", "includes", "dshHomePath", "Number", "parse"),
    *("getBuiltinModule", "createRequire", "resolve", "dirname"),
)
_JOIN_OF_PATHS = "process.getBuiltinModule('node:path').join("  # that of a list could make a huge text of a short one
_LONGEST_QUICK = 500


def evaluate(sources: Sequence[str], facts: dict[str, Any]) -> list[dict[str, Any]]:
    """Return one raw answer for each source, as scope.js gives it."""
    engine = find_spec("_quickjs")
    if engine is None or engine.origin is None:
        return [{"unknown": ["no-engine"]}] * len(sources)
    request = {"facts": facts | {"longest": limits.EXPRESSION_RESULT_CHARACTERS}, "bytes": limits.EXPRESSION_BYTES}
    quick = [source for source in sources if is_quick(source)]
    found = dict(zip(quick, worker.answers(request | {"sources": quick, "seconds": None}), strict=True))
    if others := [source for source in sources if source not in found]:
        from dshconf.mount.expressions.child import in_child

        request |= {"path": [os.path.dirname(engine.origin)], "seconds": limits.EXPRESSION_SECONDS}
        found.update(zip(others, in_child(others, request), strict=True))
    return [found[source] for source in sources]


def is_quick(source: str) -> bool:
    """Return whether it plainly cannot run long, and so needs no process of its own. All of dsh's own are like this.

    It may only read, compare and choose: no loop, function, pattern or assignment, and only a few calls by name.
    """
    if len(source) > _LONGEST_QUICK:
        return False
    code = _STRING.sub("0", source.replace(_JOIN_OF_PATHS, "resolve("))
    if not re.fullmatch(r"[\w\s.?!=&|:,()\[\]+]*", code, re.ASCII) or worker.MAY_TAMPER.search(code):
        return False
    return all(callee in _QUICK_CALLS for callee in re.findall(r"([\w\])]*|\.)\s*\(", code))
