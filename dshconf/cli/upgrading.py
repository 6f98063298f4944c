"""The commands for a move to another version of dsh."""

from functools import partial
from typing import Annotated

from dshconf.base.errors import refusal
from dshconf.base.findings import advice, exit_status
from dshconf.base.messages import msg, say
from dshconf.cli.declarations import option
from dshconf.cli.options import (
    DryRunOption,
    FormatOption,
    LiveOption,
    ProfileArgument,
    ReportFormat,
    TimeoutOption,
    with_run,
)
from dshconf.cli.run import Run
from dshconf.syntax.limits import BOOT_SECONDS


@with_run(also=("upgrade_to",))
def upgrade_command(
    run: Run,
    profile: ProfileArgument,
    rows: Annotated[
        bool, option("--rows", say("Also list every finding, and every row and value that changes."))
    ] = False,
    live: LiveOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: ReportFormat = "text",
) -> int:
    """Say whether another dsh would start, and what it loses. Changes nothing. Exits 1 on an error or a warning."""
    from dshconf.operations.upgrade import upgrade
    from dshconf.report.ci import CI_FORMATS
    from dshconf.report.upgrade import needed_migration, upgrade_markdown, upgrade_text

    run.stop_repeating()  # each of its trials has the same notices
    result, text = upgrade(run.session, profile, live, timeout), partial(upgrade_text, rows=rows)
    found = run.answer(result, format, text=text, markdown=upgrade_markdown, **CI_FORMATS)
    if format not in ("text", "markdown") and (needed := needed_migration(found)):  # those two end with it
        run.tell(advice("migration", needed))
    # A profile that does not start today has no upgrade that could be called safe.
    return 2 if found.starts_on_neither else exit_status(found.findings)


@with_run(without=("no_user_layer",), writes=True)
def migrate_command(
    run: Run,
    profile: ProfileArgument,
    source: Annotated[
        str | None, option("--from", say("The older dsh whose defaults you copied, or its version."), "RUNTIME")
    ] = None,
    parent: Annotated[
        list[str] | None,
        option("--parent", say("The shipped preset that yours is a copy of, or none."), "PRESET=SHIPPED"),
    ] = None,
    yes: Annotated[bool, option("--yes", say("Also write what widens what your files allowed."))] = False,
    dry_run: DryRunOption = False,
    format: FormatOption = "text",
) -> int:
    """Bring the presets, settings and patches of an older dsh up to this one. Exits 1 if work is left for you."""
    from dshconf.operations.migrate import migrate
    from dshconf.report.migration import migration_text

    parents = []
    for pair in parent or ():
        preset, _, shipped = pair.rpartition("=")
        if not (preset and shipped):
            message = msg('--parent cannot use "{pair}"', pair=pair)
            raise refusal("bad-option", message, msg("write it as in --parent mine=standard"))
        parents.append((preset, shipped))
    choose = run.choose if run.can_ask and not dry_run else None
    agrees = run.agreement(yes=yes, dry_run=dry_run)
    result = migrate(run.session, profile, source, parents, choose=choose, agrees=agrees, dry_run=dry_run)
    found = run.answer(result, format, text=migration_text)
    if undecided := found.written.plan.undecided:
        run.tell(*undecided)
        return 2
    return int(bool(found.left))
