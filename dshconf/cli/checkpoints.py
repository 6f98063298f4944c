"""The commands that keep earlier states of a profile, go back to one, and report on it."""

import sys
from functools import partial
from typing import Annotated, Literal

from dshconf.base.messages import EMPTY, Message, msg, say
from dshconf.cli.declarations import argument, option
from dshconf.cli.options import FORMAT, DryRunOption, FormatOption, LiveOption, ProfileArgument, TimeoutOption, with_run
from dshconf.cli.run import Run
from dshconf.operations.edit import Written
from dshconf.report.terminal import titled
from dshconf.syntax.limits import BOOT_SECONDS

_OWN_FILES = ("patch", "no_user_layer")  # a checkpoint holds the home's files, and no others


@with_run(without=_OWN_FILES, writes=True)
def checkpoint_command(
    run: Run,
    profile: ProfileArgument,
    name: Annotated[str | None, option("--name", say("A named one is never pruned."), "NAME")] = None,
    format: FormatOption = "text",
) -> None:
    """Keep the files that configure a profile, and the list of its packages, to compare with or go back to."""
    from dshconf.operations.checkpoints import checkpoint
    from dshconf.report.checkpoints import taken_text

    run.answer(checkpoint(run.session, profile, name), format, text=taken_text)


@with_run(without=_OWN_FILES, writes="forget")
def checkpoints_command(
    run: Run,
    profile: ProfileArgument,
    forget: Annotated[str | None, option("--forget", say("Delete this one."), "CHECKPOINT")] = None,
    format: FormatOption = "text",
) -> None:
    """List a profile's checkpoints, the newest first. `last-good` is the state of its last good start."""
    from dshconf.operations.checkpoints import checkpoints
    from dshconf.report.checkpoints import checkpoints_text

    run.answer(checkpoints(run.session, profile, forget), format, text=checkpoints_text)


@with_run(without=_OWN_FILES, also=("unsealed",), writes=True)
def restore_command(
    run: Run,
    profile: ProfileArgument,
    checkpoint: Annotated[str, argument("CHECKPOINT", say("A name, an id, or last-good. With --merge, also a file."))],
    merge: Annotated[bool, option("--merge", say("Keep today's settings, and add what still works."))] = False,
    yes: Annotated[bool, option("--yes", say("Do not ask."))] = False,
    dry_run: DryRunOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: FormatOption = "text",
) -> int:
    """Write a checkpoint's files back, after a preview. It installs nothing. Exits 1 if it has to leave one."""
    from dshconf.operations.checkpoints import restore
    from dshconf.report.edits import plan_text

    text = partial(plan_text, with_rows=not merge)  # the rows of twenty bundles would bury what is left out

    def consent(preview: Written) -> bool:
        run.print(text(preview, run.show), sys.stderr)
        run.tell(*preview.notices)
        return run.ask(say("Restore these files?"), msg("add --yes to restore them"))

    def wants(question: Message) -> bool:
        return run.ask(run.show.text(question), EMPTY)

    asks = None if yes else consent
    if merge:
        from dshconf.cli.progress import watch_trials
        from dshconf.operations.merge import merge as merge_backup

        watching = partial(watch_trials, run.show, run.print)
        picks = wants if run.can_ask and not (yes or dry_run) else None
        result = merge_backup(
            run.session, profile, checkpoint, asks, watching, wants=picks, timeout=timeout, dry_run=dry_run
        )
    else:
        result = restore(run.session, profile, checkpoint, asks, dry_run=dry_run)
    if yes or format == "json" or not result.answer.record:
        run.render(result.answer, format, text=text)
    else:
        run.print([[titled(say("done"), run.show.text(result.answer.plan.summary))]])
    run.tell(*result.notices)
    return 1 if result.answer.plan.undecided else 0


@with_run(without=("show_secrets",))
def report_command(
    run: Run,
    profile: ProfileArgument,
    live: LiveOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: Annotated[Literal["text", "json", "markdown"], FORMAT] = "markdown",
) -> None:
    """Print one Markdown page to post when you ask for help. It holds no secret, user name or private path."""
    from dshconf.operations.support_report import support_report
    from dshconf.report.support_report import support_markdown as page

    result = support_report(run.session, profile, live, timeout)
    run.answer(result, format, markdown=page, text=page)
