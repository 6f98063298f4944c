"""Command lines with the status that the release gives each, in the home of `pins.furnish`."""

import shlex

from folders import with_pnpm
from packages import bundle_files
from pins import furnish
from runtimes import OLDER, wheel

RALPH = "@deepseek-ai/dsh-experimental-ralph-bundle"
RUNS = {
    "why rich read": 0,
    "why rich todo_write": 1,
    "why web web_search --preset minimal": 1,
    "why rich mcp__tracker__search": 2,
    "why nowhere read": 2,
    "tools rich": 0,
    "tools web": 0,
    "tools sdk-minimal --expect nothing": 1,
    "tools nowhere": 2,
    "check sdk-minimal": 0,
    "check rich": 1,
    "check rich --fix --unsafe-fixes --dry-run": 1,
    "check sdk-minimal --patch broken.yml": 1,
    "check nowhere": 2,
    "explain rich": 0,
    "explain rich notes": 0,
    "explain rich notes config.limit": 0,
    "explain rich no-such-row": 2,
    "layers rich": 0,
    "layers rich --patch broken.yml": 0,
    "layers nowhere": 2,
    "services rich": 0,
    "services nowhere": 2,
    "catalog": 0,
    "catalog --runtime nowhere": 2,
    "audit headless": 0,
    "audit rich --policy policy.yml": 1,
    "audit rich --policy broken.yml": 2,
    "snapshot rich": 0,
    "snapshot rich -o new.snapshot": 0,
    "snapshot rich --patch broken.yml": 2,
    "diff rich rich": 0,
    "diff rich": 1,
    "diff rich.snapshot sdk-minimal": 1,
    "diff rich nowhere": 2,
    "compose rich": 0,
    "compose rich --effective": 0,
    "compose rich --patch broken.yml": 2,
    "upgrade sdk-minimal --to CURRENT": 0,
    "upgrade headless --runtime OLDER --to CURRENT --patch dying.yml --rows": 1,
    "upgrade rich --to nowhere": 2,
    "launch rich --dry-run": 0,
    "launch rich --recover --dry-run": 0,
    "launch rich --salvage --dry-run --patch broken.yml": 0,
    "launch sdk --salvage --dry-run --patch gateway.yml": 0,
    "launch rich --dry-run --patch broken.yml": 2,
    "bisect nowhere": 2,
    "set rich notes config.limit 30": 0,
    "set rich sandbox-policy config.mode read-only --dry-run": 0,
    "set rich no-such-row config.limit 30": 2,
    "unset rich notes config.limit": 0,
    "unset rich no-such-row config.limit": 2,
    "enable rich files": 0,
    "enable rich no-such-row": 2,
    "disable rich tool-web": 0,
    "disable rich no-such-row": 2,
    "disable rich greeter && history rich": 0,
    "history ../nowhere": 2,
    "disable rich greeter && undo rich": 0,
    "undo rich": 2,
    "profiles": 0,
    "profiles --runtime nowhere": 2,
    "new copy --from rich": 0,
    "new rich --from web": 2,
    f"bundle add rich {RALPH}": 0,
    "bundle add rich no-such-bundle": 2,
    "bundle remove rich example-notes": 0,
    "bundle remove rich no-such-bundle": 2,
    "bundle move rich example-notes --first --force": 0,
    "bundle move rich no-such-bundle --first": 2,
    "plugins rich": 0,
    "plugins rich --patch missing.yml": 1,
    "plugins nowhere": 2,
    "verify rich": 0,
    "verify nowhere": 2,
    "preview rich ./example-extra": 0,
    "preview rich ./example-clash": 1,
    "preview rich ./nowhere": 2,
    "report rich": 0,
    "report nowhere": 0,
    "checkpoint rich --name good": 0,
    "checkpoint rich --name last-good": 2,
    "checkpoint rich --name good && checkpoints rich": 0,
    "checkpoints rich --forget nothing": 2,
    "checkpoint rich --name good && disable rich greeter && diff rich --since good": 1,
    "checkpoint rich --name good && disable rich greeter && restore rich good --yes": 0,
    "checkpoint rich --name good && disable rich greeter && restore rich good": 2,
    "checkpoint rich --name good && launch rich --at good --dry-run": 0,
    "restore rich nothing --yes": 2,
    "disable rich --tool web_fetch": 0,
    "preset copy web minimal mine": 0,
    "preset copy web nothing mine": 2,
    "preset default web minimal": 0,
    "preset default web nothing": 2,
    "preset remove web minimal": 0,
    "preset remove web nothing": 2,
    "mcp add rich wiki --url https://wiki.example/mcp": 0,
    "mcp add rich wiki": 2,
    "mcp import rich servers.json": 0,
    "mcp import rich broken.yml": 2,
    "mcp remove rich tracker": 0,
    "mcp remove rich nothing": 2,
    "migrate sdk-minimal": 0,
    "migrate rich": 1,
    "migrate nowhere": 2,
}
BOOTS = {"bisect sdk-minimal": 0, "bisect sdk-minimal --patch crash.yml": 1, "check sdk-minimal --live": 0}
# These have no --format, and `tui` finds no terminal.
TEXT_ONLY = {"rule yaml-syntax": 0, "rule no-such-rule": 2, "tui web": 2}


def prepare(box):
    box.write("cwd/broken.yml", "- id: @broken\n")
    box.write("cwd/dying.yml", "- {id: code-runtime, disabled: true}\n")
    box.write("cwd/crash.yml", "- insert: [{id: crash, name: ./crash.mjs}]\n")
    box.write("cwd/crash.mjs", "export function apply() { process.exit(3); }\n")
    box.write("cwd/gateway.yml", "- id: agent-default-model\n  config: {provider: gateway, model: @broken}\n")
    box.write("cwd/missing.yml", "- {id: notes, inject: [nothing]}\n")
    box.write("cwd/servers.json", {"mcpServers": {"wiki": {"url": "https://wiki.example/mcp"}}})
    for name, tool in (("example-extra", "extra"), ("example-clash", "read")):
        for file, content in bundle_files(name, tool=tool).items():
            box.write(f"cwd/{name}/{file}", content)
    return furnish(box)


def last_command(box, line):
    """The words of a line's last command, after those before it have run."""
    *earlier, last = (shlex.split(part) for part in line.split(" && "))
    for words in earlier:
        box.dshconf(*words, status=0)
    if last[0] == "preview":
        with_pnpm(box)
        # `rich` lacks dsh's settings for pnpm, which would then fetch the package's peers, and with them all of dsh.
        box.write("user/.npmrc", "registry=http://127.0.0.1:9/\nauto-install-peers=false\n")
    return [wheel(OLDER[0]) if word == "OLDER" else box.runtime if word == "CURRENT" else word for word in last]
