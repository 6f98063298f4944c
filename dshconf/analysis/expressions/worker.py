"""The child process that holds QuickJS. It runs as a script, and imports nothing of dshconf.

It reads one JSON request, and prints one line for each expression. It is a separate process because
some built-ins ignore QuickJS's time limit, and a process can always be killed.
"""

import json
import os
import re
import sys

# After an expression that could change the globals, the next one gets new ones.
_MAY_TAMPER = re.compile(
    r"[^=!<>]=[^=>]|\+\+|--|delete|Object|Reflect|prototype|__proto__|constructor|eval|Function|\\u"
)


def main() -> None:
    request = json.loads(sys.stdin.buffer.read())
    sys.path[:0] = request["path"]
    import quickjs

    with open(os.path.join(os.path.dirname(__file__), "scope.js"), encoding="utf-8") as file:
        scope = file.read()
    context = None
    print(flush=True)  # the parent's clock starts here
    for source in request["sources"]:
        if context is None:
            context = quickjs.Context()
            context.set_memory_limit(request["bytes"])
            context.set_time_limit(request["seconds"])
            context.eval(f"const __decide = {scope}({json.dumps(request['facts'])})")
        try:
            answer = json.loads(context.eval(f"__decide({json.dumps(source)})"))
        except (quickjs.JSException, MemoryError, ValueError, TypeError):
            answer, context = {"unknown": "too much time or memory"}, None
        if _MAY_TAMPER.search(source):
            context = None
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
