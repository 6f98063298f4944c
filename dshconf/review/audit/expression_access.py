"""What a `!!js` expression reaches for, from its text and from what it touched when it was decided.

The text shows the branches that were not taken, and the run shows names that were put together.
"""

from __future__ import annotations

import re

from dshconf.base.messages import msg
from dshconf.base.patterns import lazy_pattern
from dshconf.mount.expressions.decide import Decision

FILES, PROCESSES, NETWORK, CODE = "files", "processes", "network", "code"
REACHES = {
    FILES: msg("files"),
    PROCESSES: msg("processes"),
    NETWORK: msg("the network"),
    CODE: msg("code that cannot be followed"),
}
_MODULES = {
    **dict.fromkeys(("fs", "sqlite"), FILES),
    **dict.fromkeys(("child_process", "cluster", "worker_threads"), PROCESSES),
    **dict.fromkeys(("net", "http", "https", "http2", "tls", "dgram", "dns", "undici"), NETWORK),
}
_QUIET_MODULES = ("path", "os", "url", "util", "crypto", "buffer", "querystring", "module")
_SERVICES = {"fs": FILES, "credentials": FILES, "shell": PROCESSES, "subprocess": PROCESSES, "web": NETWORK}
_QUIET_MEMBERS = "env|platform|arch|cwd|argv|execPath|execArgv|pid|ppid|versions?|getuid|getgid|stdin|stdout|stderr"
# A quote that is never closed matches too: to fail there and try again would take quadratic time.
_LITERAL = lazy_pattern(r"""(?:'(?:\\.|[^'\\\n])*+|"(?:\\.|[^"\\\n])*+|`(?:\\.|[^`\\])*+)(['"`])?""", re.DOTALL)
_LOADER = r"\b(?:getBuiltinModule|require|import)"
_LOADED = lazy_pattern(rf"""{_LOADER}\s*(?:\?\.)?\(\s*['"`](?:node:)?([^'"`$]*)['"`]\s*\)""")
_SERVICE = lazy_pattern(r"""\bctx\s*\??\.\s*(?:get\(\s*['"`](\w+)|(\w+))""")
_OWN = r"(?<![\w$])(?<![^.]\.)"  # not a member of something else, though it may follow `...`
_SIGNS = {
    NETWORK: lazy_pattern(rf"{_OWN}(?:fetch|WebSocket|EventSource)\b(?!\s*:)"),
    FILES: lazy_pattern(r"\bprocess\s*\??\.\s*(?:loadEnvFile|chdir|report)\b"),
    PROCESSES: lazy_pattern(
        r"\bprocess\s*\??\.\s*(?:kill|exit|abort|execve)\b|\bprocess\.env\.\w+\s*(?:\?\?|\|\|)?=(?!=)"
    ),
    CODE: lazy_pattern(
        rf"{_OWN}(?:eval|Function|globalThis|global|this|Reflect|WebAssembly)\b(?!\s*:)|\bconstructor\b|\\u"
        rf"|{_OWN}process\b(?!\s*:|\s*\??\.\s*(?:{_QUIET_MEMBERS}|getBuiltinModule|loadEnvFile|chdir|report"
        r"|kill|exit|abort|execve)\b)"
        rf"|{_LOADER}\b(?!\s*(?:\?\.)?\(\s*''\s*\)|\s*:)|\bcreateRequire\b(?!\((?:[^()]|\([^()]*\))*\)\s*\.resolve\()"
    ),
}


def reaches(source: str, decision: Decision) -> list[str]:
    """Return what an expression reaches for beyond the environment, the platform, paths and dsh's own state."""
    code = _LITERAL.sub(_interpolations, source)
    found = {kind for kind, sign in _SIGNS.items() if sign.search(code)}
    touched = [read.removeprefix("node:") for read in decision.reads if read.startswith("node:")]
    for module in (*_LOADED.findall(source), *touched):
        if (name := module.partition("/")[0]) not in _QUIET_MODULES:
            found.add(_MODULES.get(name, CODE))
    services = (got or member for got, member in _SERVICE.findall(" ".join((source, *decision.reads))))
    found.update(_SERVICES[service] for service in services if service in _SERVICES)
    if {"fetch", "WebSocket"} & set(decision.reads):
        found.add(NETWORK)
    if "a change to process.env" in decision.reads:
        found.add(PROCESSES)
    return [kind for kind in REACHES if kind in found]


def _interpolations(literal: re.Match[str]) -> str:
    """A string stands for no code, but a template does from its first `${` to its last `}`."""
    text = literal[0]
    if not literal[1]:
        return text
    inner = re.search(r"\$\{(.*)\}", text, re.DOTALL) if text[0] == "`" else None
    return f"({_LITERAL.sub(_interpolations, re.sub(r'}[^{}]*[$]{', ',', inner[1]))})" if inner else "''"
