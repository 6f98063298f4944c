"""The steps for a package that does not work: go on without it, or install another release."""

from __future__ import annotations

import os
import re

from dshconf.base.messages import Message, joined, msg
from dshconf.base.remedies import Command, DshCommand, dsh_plugin
from dshconf.home.profiles import PNPM_SETTINGS, ProfileFolder
from dshconf.runtime.installation import Runtime
from dshconf.syntax.limits import FILE_BYTES


def now_or_later(way_around: Message, repair: Message) -> Message:
    """Put the step that surely works before the one that needs something from outside, such as a release."""
    return msg("to go on without it, {step}; to keep it, {repair}", step=way_around, repair=repair)


def unlist_step(profile: ProfileFolder, bundle: str) -> Message:
    command = Command("bundle remove", (bundle,), profile=profile.name)
    return msg("take the bundle off the list with `{command}`", command=command)


def dsh_add(profile: ProfileFolder, *arguments: str) -> DshCommand:
    """Suggest `dsh plugin add`, with the options that it needs under the pnpm which installed the profile."""
    try:
        with open(profile.directory / "node_modules" / ".modules.yaml", encoding="utf-8", errors="replace") as file:
            record = file.read(FILE_BYTES)
    except OSError:
        record = ""
    found = re.search(r"packageManager\W+pnpm@(\d{1,3})\.", record)
    options = []
    if found and int(found[1]) == 9 and os.path.isfile(profile.directory / PNPM_SETTINGS):
        # It takes the profile for the root of a workspace, and does not read dsh's settings in that file.
        options = ["--workspace-root", "--config.auto-install-peers=false"]
        if re.search(r"nodeLinker\W+hoisted", record):
            options.append("--config.node-linker=hoisted")
    elif found and int(found[1]) >= 11:
        options = ["--config.strict-dep-builds=false"]  # it then skips a build that is not approved, as 10 does
    return dsh_plugin(profile.name, "add", *arguments, *options)


def names_a_release(spec: str) -> bool:
    """A package that came from git, a file or an alias may have a stranger's namesake in the registry."""
    return ":" not in spec and "/" not in spec and not spec.endswith((".tgz", ".tar.gz", ".tar"))


def release_step(profile: ProfileFolder, runtime: Runtime, package: str) -> Message:
    step = msg("install a release of {package} that suits dsh {version}", package=package, version=runtime.version)
    spec = profile.dependency(package)
    if not isinstance(spec, str) or names_a_release(spec):
        command = dsh_add(profile, f"{package}@latest")
    elif spec.startswith(("file:", "link:")):
        return step
    else:
        command = dsh_plugin(profile.name, "update", package)
    return joined([step, msg("as with `{command}`", command=command)])


def gets_another_release(command: DshCommand) -> bool:
    """Tell a command of `release_step` from one that only installs what is missing."""
    return "update" in command.arguments or any(word.endswith("@latest") for word in command.arguments)
