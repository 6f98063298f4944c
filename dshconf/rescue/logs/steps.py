"""Next steps that need nothing but the names in a log, and the plugin that a stack trace points at."""

from __future__ import annotations

import re
from urllib.parse import unquote

from dshconf.base.messages import Message, either, listing, msg, plural
from dshconf.base.remedies import Command, Option, in_backquotes
from dshconf.home.releases import now_or_later
from dshconf.rescue.logs.entries import PACKAGE
from dshconf.rescue.logs.starts import LoggedStart

_IN_PROFILE = re.compile(
    rf"/profiles/[^/\n]{{1,200}}/node_modules/"
    rf"(?:\.pnpm/[^/\n]{{1,200}}/node_modules/)?({PACKAGE})/"
)


def packages_in_paths(text: str) -> list[str]:
    """List the packages of a profile whose files an error names, the innermost first."""
    paths = re.sub(r"\\+", "/", unquote(text))
    return list(dict.fromkeys(_IN_PROFILE.findall(paths)))


def doctor(start: LoggedStart, *, fix: bool = False) -> Command:
    return Command("doctor", options=(Option("fix"),) if fix else (), profile=start.profile)


def examine(start: LoggedStart) -> Message:
    return msg("to find what is at fault, run `{command}` on the machine that wrote the log", command=doctor(start))


def or_mend(start: LoggedStart, step: Message) -> Message:
    mend = msg("run `{command}` on the machine that wrote the log", command=doctor(start, fix=True))
    return either([step, mend])


def unlist(start: LoggedStart, *bundles: str) -> Message:
    commands = (in_backquotes(Command("bundle remove", (name,), profile=start.profile)) for name in bundles)
    return plural(
        "take the bundle off the list with {commands}",
        "take the bundles off the list with {commands}",
        len(bundles),
        commands=listing(commands),
    )


def switch_off(start: LoggedStart, row: str) -> Message:
    return msg("switch it off with `{command}`", command=Command("disable", (row,), profile=start.profile))


def without_plugin(start: LoggedStart, row: str | None, package: str | None, repair: Message | None = None) -> Message:
    """Say how to go on without a plugin, and how to keep it.

    No command installs a release: a log does not show whether the package came from git, and has a namesake.
    """
    steps = [switch_off(start, row)] if row else []
    steps += [unlist(start, package)] if package else []
    if not steps:
        return repair or msg("correct the row or its plugin")
    if not repair and package:
        repair = msg("install a release of {package} that suits this dsh", package=package)
    return now_or_later(either(steps), repair or msg("correct the row or its plugin"))
