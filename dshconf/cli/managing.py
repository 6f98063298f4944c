"""The commands that list and create profiles, and order their bundles."""

import os
import sys
from typing import Annotated, Literal

from dshconf.base.errors import refusal
from dshconf.base.findings import advice
from dshconf.base.messages import msg, say
from dshconf.base.remedies import Command
from dshconf.cli.declarations import CliGroup, argument, option
from dshconf.cli.options import DryRunOption, ForceOption, FormatOption, ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.operations.edit import bundle

_RECORDING_SECONDS = 300


@with_run()
def profiles_command(run: Run, format: FormatOption = "text") -> None:
    """List the home's profiles and the shipped ones, with their bundles and what `check` makes of each."""
    import dshconf.report.unverified  # noqa: F401 (it gives the JSON of such rows)
    from dshconf.operations.profiles import profiles
    from dshconf.report.profiles import profiles_text

    listings = run.answer(profiles(run.session), format, text=profiles_text)
    ailing = [item.name for item in listings.profiles if item.health not in ("ok", "unchecked")]
    if ailing and format == "text":
        check = Command("check", profile=ailing[0])
        run.tell(advice("profiles", msg("for the details, run: {command}", command=check)))


@with_run(without=("patch", "no_user_layer"))
def new_command(
    run: Run,
    name: Annotated[str, argument("NAME", say("The new profile's name."))],
    source: Annotated[str, option("--from", say("A profile, or the template hardened or notes-agent."), "SOURCE")],
    dry_run: Annotated[bool, option("--dry-run", say("Say what would be made, and stop."))] = False,
    format: FormatOption = "text",
) -> None:
    """Install a template, or copy a profile with its patch, plugins and packages. Nothing is overwritten."""
    from dshconf.operations.profiles import new
    from dshconf.report.profiles import new_text

    run.answer(new(run.session, name, source, dry_run=dry_run), format, text=new_text)


@with_run(without=("home", "runtime", "patch", "no_user_layer", "platform", "env", "show_secrets"))
def runtimes_command(
    run: Run,
    remove: Annotated[
        list[str] | None, option("--remove", say("Remove this version, or `all`. Repeatable."), "VERSION")
    ] = None,
    format: FormatOption = "text",
) -> None:
    """List the versions of dsh that dshconf has fetched, with their sizes, or remove some."""
    from dshconf.operations.runtimes import runtimes
    from dshconf.report.runtimes import runtimes_text

    run.answer(runtimes(run.session, remove or ()), format, text=runtimes_text)


bundle_command = CliGroup(say("Edit a profile's ordered list of bundles. A later bundle wins."), hidden=("started",))

NameArgument = Annotated[str, argument("NAME", say("The bundle's package name."))]


def _placing(action: Literal["add", "move"], summary: str) -> None:
    def command(
        run: Run,
        profile: ProfileArgument,
        name: NameArgument,
        before: Annotated[str | None, option("--before", say("Just before this one."), "NAME")] = None,
        after: Annotated[str | None, option("--after", say("Just after this one."), "NAME")] = None,
        to: Annotated[int | None, option("--to", say("At this position, from 1."), "N", least=1)] = None,
        first: Annotated[bool, option("--first", say("Before all others."))] = False,
        last: Annotated[bool, option("--last", say("After all others."))] = False,
        dry_run: DryRunOption = False,
        force: ForceOption = False,
        format: FormatOption = "text",
    ) -> None:
        if sum((to is not None, first, last)) > 1:
            raise refusal(
                "bad-option", msg("give one place for the bundle"), msg("use one of --to, --first and --last")
            )
        if first or last:
            to = 1 if first else sys.maxsize
        run.written(
            bundle(run.session, profile, action, name, (before, after, to), force=force, dry_run=dry_run), format
        )

    command.__doc__ = summary
    bundle_command.commands[action] = with_run(writes=True)(command)


_placing(
    "add", say("List a bundle, by default last: an installed one, or dshconf's companion, hardened, bare or notes.")
)
_placing("move", say("Give a listed bundle another place."))


@bundle_command.command("remove")
@with_run(writes=True)
def remove(
    run: Run,
    profile: ProfileArgument,
    name: NameArgument,
    dry_run: DryRunOption = False,
    force: ForceOption = False,
    format: FormatOption = "text",
) -> None:
    """Take a bundle off the list. Its package stays installed, unless it is the companion."""
    run.written(bundle(run.session, profile, "remove", name, force=force, dry_run=dry_run), format)


@bundle_command.command("started")
@with_run(without=("patch", "no_user_layer"))
def started(run: Run, report: Annotated[str, argument("REPORT", say("What the companion says of a start."))]) -> None:
    """Record a start of dsh. Only the companion bundle calls this."""
    import faulthandler

    from dshconf.operations.companion import record_reported_start

    # Nobody waits for this process, so it has to end by itself.
    with open(os.devnull, "w", encoding="utf-8") as nowhere:
        faulthandler.dump_traceback_later(_RECORDING_SECONDS, exit=True, file=nowhere)
        try:
            run.tell(*record_reported_start(run.session, report).notices)
        finally:
            faulthandler.cancel_dump_traceback_later()
