"""The commands by job, each with the examples that its --help shows.

A command is `NAME_command` in the module that MODULES names, by default that of its job.
"""

from importlib import import_module

from dshconf.base.messages import say
from dshconf.cli.declarations import CliCommand, CliGroup

TITLES = {
    "inspecting": say("Find out why a tool is missing"),
    "reviewing": say("Review before a deploy"),
    "booting": say("Boot when patches are broken"),
    "editing": say("Edit safely"),
    "managing": say("Manage profiles and upgrades"),
}
JOBS: dict[str, dict[str, tuple[str, ...]]] = {
    "inspecting": {
        "why": ("why web web_search", "why headless read_image --live", "why web bash --platform win32"),
        "tools": ("tools web --preset minimal", "tools sdk-minimal --expect bash,read_image,working_directory"),
        "check": ("check web", "check web --fix --dry-run", "check web --format github"),
        "rule": ("rule dropped-config-keys",),
        "plugins": ("plugins web", "plugins web --live"),
        "explain": ("explain web", "explain web sandbox-policy config.mode", "explain web tool-web --preset standard"),
        "layers": ("layers web",),
        "services": ("services sdk", "services web --format mermaid"),
        "tui": ("tui web",),
        "catalog": ("catalog",),
    },
    "reviewing": {
        "audit": ("audit web", "audit sdk --policy strict --format markdown"),
        "snapshot": ("snapshot web -o web.snapshot",),
        "diff": ("diff web", "diff web --since last-good", "diff web.snapshot web", "diff web web --patch extra.yml"),
        "compose": ("compose web", "compose web --effective --env DSH_PERMISSION_MODE=read-only"),
        "verify": ("verify web",),
        "preview": ("preview web ./my-plugin", "preview web my-plugin@2.0.0 --live"),
    },
    "booting": {
        "doctor": ("doctor", "doctor --fix", "doctor web --no-boot", "doctor --log crash.log"),
        "launch": ("launch web -- --no-open", "launch web --at last-good", "launch web --salvage"),
        "bisect": ("bisect web", "bisect headless --tool web_search"),
        "checkpoint": ("checkpoint web --name before-upgrade",),
        "checkpoints": ("checkpoints web",),
        "restore": ("restore web last-good",),
        "report": ("report web",),
    },
    "editing": {
        "set": (
            "set web sandbox-policy config.mode read-only",
            "set web tool-web config.fetch false --preset standard",
        ),
        "unset": ("unset web sandbox-policy config.mode --inherit",),
        "enable": ("enable headless tool-plugin-manager", "enable web --tool web_search --preset minimal"),
        "disable": ("disable web --tool web_fetch", "disable web tool-web --preset standard --dry-run"),
        "preset": ("preset copy web standard mine", "preset default web minimal"),
        "mcp": ("mcp add web files -- npx -y @modelcontextprotocol/server-filesystem .", "mcp import web mcp.json"),
        "history": ("history web",),
        "undo": ("undo web",),
    },
    "managing": {
        "profiles": ("profiles",),
        "new": ("new work --from web", "new safe --from hardened"),
        "bundle": ("bundle add web @deepseek-ai/dsh-experimental-ralph-bundle",),
        "upgrade": ("upgrade web --to latest", "upgrade web --to path/to/newer/dsh"),
        "migrate": ("migrate web --dry-run", "migrate web --from path/to/older/dsh"),
        "runtimes": ("runtimes", "runtimes --remove 0.1.5-rc.1", "runtimes --remove all"),
    },
}
COMMANDS = {name: job for job, commands in JOBS.items() for name in commands}
MODULES = (
    COMMANDS | dict.fromkeys(("preset", "mcp"), "named_edits") | dict.fromkeys(("upgrade", "migrate"), "upgrading")
)
MODULES |= dict.fromkeys(("checkpoint", "checkpoints", "restore", "report"), "checkpoints")
MODULES["doctor"] = "doctor"
# What the first screen of help lists, each in a few words.
MAIN_COMMANDS = {
    "doctor": say("Find out whether dsh works, and mend it."),
    "why": say("Say why a tool is missing."),
    "check": say("List everything that is wrong, without a boot."),
    "plugins": say("List the plugins, and whether each works."),
    "launch": say("Start dsh, even past a broken patch."),
    "disable": say("Switch a plugin's row or a tool off."),
    "undo": say("Take back dshconf's last write."),
    "diff": say("Show what has changed."),
    "audit": say("Show what dsh may do, and what it sends where."),
    "tui": say("Browse a profile."),
}
MAIN_EXAMPLES = ("doctor", "doctor --fix", "why web_search", "launch web --salvage")
# What a bare `dshconf` suggests.
FIRST_STEPS = {
    "doctor": say("whether dsh works, and what mends it"),
    "why PROFILE TOOL": say("why a tool is missing"),
    "check PROFILE": say("everything that is wrong"),
    "audit PROFILE": say("what a deployment may do and send"),
    "tui PROFILE": say("look around"),
    "--help": say("more commands"),
}


def declared(name: str) -> CliCommand | CliGroup:
    """Import one command."""
    command: CliCommand | CliGroup = getattr(import_module(f"dshconf.cli.{MODULES[name]}"), f"{name}_command")
    return command
