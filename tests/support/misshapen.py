"""Sound patches and manifests, and seeded ways to put a value of the wrong type anywhere in them."""

import copy
import math

from dshconf.syntax.values import children, js, value_at

DSH = "@deepseek-ai/dsh-"
GROUP = {"name": "cordis:group", "group": True}
PRESET = {"name": f"{DSH}agent-preset"}
SERVER = {"serverName": "s", "transport": "stdio", "command": "sh", "args": ["-c"], "env": {"PATH": "/bin"}, "cwd": "."}
PATCHES = [
    {"insert": [{"id": "mine", "name": "./mine.mjs", "inject": ["tools"], "config": {"a": [1]}, "disabled": False}]},
    {"insert": [{"id": "g", **GROUP, "isolate": {"fs": True}, "config": [{"id": "in", "name": f"{DSH}fs-local"}]}]},
    {"insert": [{"id": "mcp", "name": f"{DSH}mcp-client", "config": SERVER}]},
    {"insert": [{"id": "kit", "name": "kit/sub", "inject": {"tools": {}}, "intercept": {"tools": {}}}]},
    {"insert": [{"id": "p", **PRESET, "config": {"id": "own", "plugins": [{"id": "t", "name": f"{DSH}tool-fs"}]}}]},
    {"insert": [{"id": "inc", "name": "cordis:include", "config": {"path": "more.yml", "patches": []}}]},
    {"id": "g", "insert": [{"id": "late", "name": f"{DSH}tool-web", "config": {"fetch": False}}]},
    {"id": "preset-standard", "config": {"id": "standard", "plugins": [{"id": "g", **GROUP, "config": []}]}},
    {"id": "tool-fs", "name": f"{DSH}tool-fs", "disabled": False, "config": {"read": False}},
    {"id": "tools", "config": {"mode": "ptc"}, "inject": ["fs"], "isolate": {"fs": "realm"}},
    {"id": "tool-subagent", "config": {"provider": "spawn", "toolName": "helper"}},
    {"id": "sandbox-policy", "config": {"mode": "read-only", "workspaceRoot": "/"}},
    {"id": "approval", "config": {"policy": "never"}},
    {
        "id": "permission",
        "config": {"defaultPreset": "a", "presets": {"a": {"sandbox": "read-only", "approval": "ask"}}},
    },
    {"id": "llm-deepseek", "config": {"baseURL": "http://127.0.0.1:9", "apiKey": "k", "headers": {"a": "b"}}},
    {"id": "llm-pi-ai", "config": {"providers": {"a": {"baseURL": "http://127.0.0.1:9", "models": [{"id": "m"}]}}}},
    {"id": "webserver", "config": {"host": "127.0.0.1", "port": 1, "tls": {"cert": "c"}}},
    {"id": "connection", "config": {"trustedHosts": ["a"]}},
    {"id": "session-telemetry-otel", "config": {"mode": "FULL", "exporter": {"url": "http://127.0.0.1:9"}}},
    {"id": "session-log-deepseek", "config": {"enabled": False}},
]
KIT = {
    "name": "kit",
    "version": "1.0.0",
    "main": "index.mjs",
    "exports": {".": {"import": "./index.mjs"}, "./*": ["./index.mjs"]},
    "files": ["index.mjs"],
    "engines": {"node": "*"},
    "dependencies": {"left": "1"},
    "peerDependencies": {f"{DSH}tools": "*"},
    "dsh": {"bundle": {"patch": ["cordis.patch.yml"]}},
}
PLUGIN = f"import '{DSH}tools';\nexport const inject = ['tools'];\nexport function apply(ctx) {{}}\n"
WRONG = [
    *(None, True, False, 0, 1, -1.5, 1e300, math.nan, math.inf),
    *("", " ", "no", "\0", "\ud800", "a\nb", "²", "x" * 300, "../..", "/", "file:", "file://[", "http://[", "@", "中"),
    *([], [None], [[]], [1, "a"], [{}], [{"id": [], "name": {}}], {}, {"": None}, {"1": {}}, {"id": "tools"}),
    *(js("1"), js("[{}]"), js("({a: 1})"), js("ctx.x"), js("null.x"), js("undefined"), {"__jsExpr": [1]}),
    *("tools", "cordis:group", PRESET["name"]),
]
KEYS = ("id", "name", "config", "disabled", "group", "inject", "intercept", "isolate", "insert", "plugins", "__jsExpr")


def _paths(value, path=()):
    for key, item in children(value):
        yield (*path, key)
        yield from _paths(item, (*path, key))


def misshape(rng, value, slips):
    value = copy.deepcopy(value)
    for _ in range(slips):
        *above, key = rng.choice(list(_paths(value)) or [("id",)])
        holder = value_at(value, *above)
        if isinstance(holder, dict) and rng.random() < 0.2:
            key = rng.choice(KEYS)
        holder[key] = copy.deepcopy(rng.choice(WRONG))
    return value
