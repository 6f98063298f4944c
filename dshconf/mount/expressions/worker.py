"""Holds QuickJS. It also runs as a script, and so imports nothing of dshconf.

As a script it reads one JSON request, and prints one line for each expression. That is a separate process because
some built-ins ignore QuickJS's time limit, and a process can always be killed.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

# After an expression that could change the globals, the next one gets new ones.
MAY_TAMPER = re.compile(
    r"[^=!<>]=[^=>]|\+\+|--|delete|Object|Reflect|prototype|__proto__|constructor|eval|Function|\\u"
)


def answers(request: dict[str, Any]) -> Iterator[dict[str, Any]]:
    import _quickjs as quickjs  # `quickjs` adds only a thread pool, which is slow to load

    with open(os.path.join(os.path.dirname(__file__), "scope.js"), encoding="utf-8") as file:
        scope = file.read()
    context = None
    for source in request["sources"]:
        try:
            if context is None:
                context = quickjs.Context()
                context.set_memory_limit(request["bytes"])
                context.eval(f"const __decide = {scope}({json.dumps(request['facts'])})")
                if request["seconds"]:
                    context.set_time_limit(request["seconds"])
            yield json.loads(context.eval(f"__decide({json.dumps(source)})"))
        except (quickjs.JSException, MemoryError, ValueError, TypeError):
            yield {"unknown": ["resources"]}
            context = None
        if MAY_TAMPER.search(source):
            context = None


def main() -> None:
    request = json.loads(sys.stdin.buffer.read())
    sys.path[:0] = request["path"]
    import _quickjs  # noqa: F401

    print(flush=True)  # the parent's clock starts here
    for answer in answers(request):
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
