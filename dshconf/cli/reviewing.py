"""The commands that review a profile before a deploy."""

from functools import partial
from typing import Annotated, Literal

from dshconf.base.errors import refusal
from dshconf.base.findings import exit_status
from dshconf.base.messages import msg, say
from dshconf.cli.declarations import argument, option
from dshconf.cli.options import (
    FORMAT,
    FormatOption,
    LiveOption,
    OnOption,
    ProfileArgument,
    ReportFormat,
    TableFormat,
    TimeoutOption,
    with_run,
)
from dshconf.cli.run import Run
from dshconf.syntax.limits import BOOT_SECONDS


@with_run(writes="write_policy")
def audit_command(
    run: Run,
    profile: ProfileArgument,
    policy: Annotated[
        str | None, option("--policy", say("Hold it against this policy; `strict` is the shipped one."), "FILE")
    ] = None,
    write_policy: Annotated[
        str | None,
        option("--write-policy", say("Write a policy that accepts today's findings, and no others."), "FILE"),
    ] = None,
    force: Annotated[bool, option("--force", say("Let --write-policy replace a file."))] = False,
    live: LiveOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: ReportFormat = "text",
) -> int:
    """Show what a deployment may do, and what it sends where. Exits 1 on an error or a warning."""
    from dshconf.operations.audit import accept_findings, audit
    from dshconf.report.audit import audit_markdown, audit_text
    from dshconf.report.ci import CI_FORMATS

    if write_policy is not None:
        result = accept_findings(run.session, profile, policy, live, timeout, write_policy, force=force)
    elif force:
        raise refusal("bad-option", msg("--force goes with --write-policy"), msg("add --write-policy FILE"))
    else:
        result = audit(run.session, profile, policy, live, timeout)
    found = run.answer(result, format, text=audit_text, markdown=audit_markdown, **CI_FORMATS)
    return exit_status(found.findings)


@with_run(writes="output")
def snapshot_command(
    run: Run,
    profile: ProfileArgument,
    output: Annotated[
        str | None, option("--output -o", say("The file to write; by default, print it."), "FILE")
    ] = None,
    live: LiveOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: FormatOption = "text",
) -> None:
    """Record a profile's effective configuration for review. The file holds no secret and no path of this machine.

    Only --platform and --env count, not the environment. Compare it later with `dshconf diff FILE PROFILE`.
    """
    from dshconf.operations.snapshot import snapshot
    from dshconf.report.saved_files import snapshot_text

    result = snapshot(run.session, profile, None if output == "-" else output, live, timeout)
    run.answer(result, format, text=partial(snapshot_text, output=output))


@with_run()
def diff_command(
    run: Run,
    old: Annotated[str, argument("[OLD]", say("A profile, or a snapshot file; by default the profile in use."))],
    new: Annotated[str | None, argument("[NEW]", say("Another one, or the same profile."))] = None,
    since: Annotated[
        str | None, option("--since", say("Compare with a checkpoint, such as last-good."), "CHECKPOINT")
    ] = None,
    live: LiveOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: Annotated[Literal["text", "json", "markdown"], FORMAT] = "text",
) -> int:
    """Show what changes between two profiles or snapshots, and what that means. Exits 1 if anything does.

    One profile is compared without and with your own layers, and one snapshot with its profile as it is now.
    --patch applies to the new side, so `diff web web --patch x.yml` previews an overlay.
    Beside one other side, --profile is the new one.
    """
    if since is not None:
        if new or live:
            raise refusal(
                "bad-option", msg("--since compares one profile's files"), msg("leave out the second side and --live")
            )
        return _diff_since(run, old, since, format)
    from dshconf.operations.diff import diff
    from dshconf.report.comparison import diff_markdown, diff_text

    markdown = partial(diff_markdown, old=old, new=new)
    result = diff(run.session, old, new, live, timeout)
    found = run.answer(result, format, text=diff_text, markdown=markdown)
    return 1 if found.differs else 0


def _diff_since(run: Run, profile: str, word: str, format: str) -> int:
    from dshconf.operations.checkpoints import diff_since
    from dshconf.report.checkpoints import since_markdown, since_text

    result, markdown = diff_since(run.session, profile, word), partial(since_markdown, profile=profile)
    found = run.answer(result, format, text=since_text, markdown=markdown)
    if found.comparison.differs:
        return 1
    return 0 if found.is_whole else 2


@with_run()
def compose_command(
    run: Run,
    profile: ProfileArgument,
    effective: Annotated[
        bool, option("--effective", say("As a boot would mount it: !!js decided, repeated ids collapsed."))
    ] = False,
    format: FormatOption = "text",
) -> None:
    """Print the final list of rows, as `dsh --dump-config` does, without writing or running anything."""
    from dshconf.operations.compose import compose
    from dshconf.report.compose import compose_yaml

    run.answer(compose(run.session, profile, effective=effective), format, text=compose_yaml)


@with_run(without=("platform",))
def verify_command(
    run: Run, profile: ProfileArgument, timeout: TimeoutOption = BOOT_SECONDS, format: FormatOption = "text"
) -> int:
    """Compare dshconf's rows with dsh's own dump, made in a scratch copy. Runs no plugin. Exits 1 if they differ."""
    from dshconf.operations.verify import verify
    from dshconf.report.verify import verify_text

    return int(not run.answer(verify(run.session, profile, timeout), format, text=verify_text).agrees)


@with_run()
def preview_command(
    run: Run,
    profile: ProfileArgument,
    package: Annotated[str, argument("PACKAGE", say("A folder, a .tgz file, or an npm name."))],
    on: OnOption = None,
    live: LiveOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: TableFormat = "text",
) -> int:
    """Show what installing or upgrading a package would change. Exits 1 on a new error or warning.

    pnpm installs it in a scratch copy of the profile, with scripts off. Only --live runs its code.
    With --on it exits 1 if the package, or a part of it, fails on a dsh that its own range admits.
    """
    if on or format == "markdown":
        from dshconf.operations.preview_table import preview_table
        from dshconf.report.preview_table import package_table_markdown, package_table_text

        table = preview_table(run.session, profile, package, on or (), live, timeout)
        return run.answer(table, format, text=package_table_text, markdown=package_table_markdown).exit_status

    from dshconf.operations.preview import preview
    from dshconf.report.preview import preview_text

    result = preview(run.session, profile, package, live, timeout)
    return exit_status(run.answer(result, format, text=preview_text).findings)
