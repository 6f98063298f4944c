"""The steps for a package that does not work: go on without it, or install another release."""

from __future__ import annotations

from dshconf.base.messages import Message, msg
from dshconf.base.remedies import Command, dsh_plugin
from dshconf.home.profiles import ProfileFolder
from dshconf.runtime.installation import Runtime


def now_or_later(way_around: Message, repair: Message) -> Message:
    """Put the step that surely works before the one that needs something from outside, such as a release."""
    return msg("to go on without it, {step}; to keep it, {repair}", step=way_around, repair=repair)


def unlist_step(profile: ProfileFolder, bundle: str) -> Message:
    command = Command("bundle remove", (bundle,), profile=profile.name)
    return msg("take the bundle off the list with `{command}`", command=command)


def release_step(profile: ProfileFolder, runtime: Runtime, package: str) -> Message:
    step = msg("install a release of {package} that suits dsh {version}", package=package, version=runtime.version)
    spec = profile.dependency(package)
    # One that came from git or a file may have a stranger's namesake in the registry.
    if not (isinstance(spec, str) and (":" in spec or "/" in spec)):
        command = dsh_plugin(profile.name, "add", f"{package}@latest")
    elif spec.startswith(("file:", "link:")):
        return step
    else:
        command = dsh_plugin(profile.name, "update", package)
    return msg("{step}, as with `{command}`", step=step, command=command)
