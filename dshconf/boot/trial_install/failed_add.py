"""Why a plain `dsh plugin add` would fail although pnpm can fetch the package, and the command that works."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.base.findings import Finding, Location
from dshconf.base.messages import Message, joined, listing, msg, plural
from dshconf.base.remedies import DshCommand, dsh_plugin
from dshconf.boot.trial_install.builds import ALLOW_BUILDS
from dshconf.boot.trial_install.fetch import Fetched
from dshconf.boot.trial_install.scratch_profile import ScratchProfile
from dshconf.home.profiles import PNPM_SETTINGS


def add_command(scratch: ScratchProfile, *, allow_builds: bool = False) -> DshCommand:
    """Return the command that installs what was previewed. It approves no build unless told to."""
    fetched = scratch.fetched
    decisions = []
    if fetched.takes_decisions:
        mark = "" if allow_builds else "!"
        decisions = [f"--allow-build={mark}{key}" for key in _keys(fetched)]
    return dsh_plugin(scratch.real.profile.name, "add", scratch.argument, *fetched.root_options, *decisions)


def needs_preparing(fetched: Fetched) -> bool:
    """Tell whether that command works only after another step."""
    must_edit_builds = bool(fetched.undecided) and not fetched.takes_decisions
    return fetched.has_other_store or fetched.needs_block_style or must_edit_builds


def add_failures(scratch: ScratchProfile) -> Iterator[Finding]:
    fetched, name = scratch.fetched, scratch.request.name
    file = scratch.real.profile.directory / PNPM_SETTINGS

    def failure(message: Message, hint: Message, place: Location | None = None) -> Finding:
        return Finding("add-would-fail", "error", message, hint, place, package=name)

    if fetched.has_other_store:
        message = msg(
            "`dsh plugin add` would fail, since pnpm {version} cannot add to what another version of pnpm installed",
            version=fetched.major,
        )
        install = dsh_plugin(scratch.real.profile.name, "install", "--config.confirm-modules-purge=false")
        yield failure(message, msg("first install the profile's packages again with `{command}`", command=install))
    if fetched.refuses_root:
        message = msg(
            "a plain `dsh plugin add` would fail, since pnpm {version} takes the profile for the root of a workspace "
            "(ERR_PNPM_ADDING_TO_ROOT)",
            version=fetched.major,
        )
        hint = msg("run `{command}`", command=add_command(scratch))
        if fetched.unread_settings:
            lasting = msg(
                "this pnpm ignores dsh's settings, so put the lines {lines} in {file}, or later commands will install "
                "second copies of dsh's packages",
                lines=listing(fetched.unread_settings),
                file=file.with_name(".npmrc"),
            )
            hint = joined([hint, lasting], "; ")
        yield failure(message, hint)
    if fetched.needs_block_style:
        message = msg(
            "`dsh plugin add` would fail, since pnpm {version} has to note a very recent release in this file, "
            "and cannot edit what is written in JSON style",
            version=fetched.major,
        )
        hint = msg("rewrite the file as plain YAML, without braces or brackets, or wait until the release is a day old")
        yield failure(message, hint, Location(None, str(file)))
    if fetched.undecided:
        message = plural(
            "pnpm {version} wants a decision on the build script of {builds}, so a plain `dsh plugin add` would "
            "install {package}, fail, and leave the bundle list as it is",
            "pnpm {version} wants a decision on the build scripts of {builds}, so a plain `dsh plugin add` would "
            "install {package}, fail, and leave the bundle list as it is",
            len(fetched.undecided),
            package=name,
            version=fetched.major,
            builds=listing(dict.fromkeys(build.name for build in fetched.undecided)),
        )
        yield failure(message, _decide(scratch))


def _keys(fetched: Fetched) -> list[str]:
    return list(dict.fromkeys(build.key for build in fetched.undecided))


def _decide(scratch: ScratchProfile) -> Message:
    fetched, file = scratch.fetched, scratch.real.profile.directory / PNPM_SETTINGS
    if fetched.takes_decisions:
        return msg(
            "to install without building, as previewed, run `{deny}`; to let that code run, run `{allow}`",
            deny=add_command(scratch),
            allow=add_command(scratch, allow_builds=True),
        )
    keys = _keys(fetched)
    if fetched.major < ALLOW_BUILDS:
        return msg(
            "in {file}, list {keys} under ignoredBuiltDependencies, or under onlyBuiltDependencies to run that code",
            file=file,
            keys=listing(keys),
        )
    return msg(
        "in {file}, put {entries} under allowBuilds, or true in place of false to let that code run",
        file=file,
        entries=listing(f'`"{key}": false`' for key in keys),
    )
