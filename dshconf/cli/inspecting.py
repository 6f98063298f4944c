"""The commands that find out why a tool is missing."""

import sys
from functools import partial
from typing import Annotated, Literal

from dshconf.base.errors import refusal
from dshconf.base.findings import exit_status
from dshconf.base.messages import msg, say
from dshconf.base.remedies import Command
from dshconf.cli.declarations import argument, option
from dshconf.cli.options import (
    FORMAT,
    TRIAL_OPTIONS,
    FormatOption,
    LiveOption,
    OnOption,
    PresetOption,
    ProfileArgument,
    TableFormat,
    TimeoutOption,
    only_with_fix,
    with_run,
)
from dshconf.cli.run import Run
from dshconf.syntax.limits import BOOT_SECONDS, CATALOG_SECONDS


@with_run()
def why_command(
    run: Run,
    profile: ProfileArgument,
    tool: Annotated[str, argument("TOOL", say("A tool, a row's id, a package, a skill, a provider or a model."))],
    preset: PresetOption = None,
    live: LiveOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: FormatOption = "text",
) -> int:
    """Say why a tool is there or not, and which line to change. Exits 1 if it is missing or broken, 2 if unknown."""
    from dshconf.operations.tools import why
    from dshconf.report.why import why_text

    found = run.answer(why(run.session, profile, tool, preset, live, timeout), format, text=why_text)
    return 1 if found.always_fails else {True: 0, False: 1, None: 2}[found.available]


@with_run()
def tools_command(
    run: Run,
    profile: ProfileArgument,
    preset: PresetOption = None,
    expect: Annotated[str | None, option("--expect", say("Exit 1 unless these are exactly the tools."), "A,B")] = None,
    live: LiveOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: FormatOption = "text",
) -> int:
    """List the tools that the model is sent, each with its row."""
    from dshconf.operations.tools import tools
    from dshconf.report.tools import tools_text

    expected = None if expect is None else {name.strip() for name in expect.split(",")} - {""}
    result = tools(run.session, profile, preset, live, timeout, expected)
    found = run.answer(result, format, text=tools_text)
    if found.mismatch:
        run.tell(found.mismatch)
    if found.surface.blocked:
        return 1
    return exit_status([found.mismatch] if found.mismatch else [])


@with_run(also=("bundle_folders",), writes="fix")
def check_command(
    run: Run,
    profile: ProfileArgument,
    live: LiveOption = False,
    fix: Annotated[bool, option("--fix", say("Apply the fixes that keep your evident meaning."))] = False,
    unsafe_fixes: Annotated[bool, option("--unsafe-fixes", say("With --fix: also those that may change it."))] = False,
    yes: Annotated[bool, option("--yes", say("With --fix: also those that widen what you allowed."))] = False,
    dry_run: Annotated[bool, option("--dry-run", say("With --fix: show the fixes, and write nothing."))] = False,
    ignore: Annotated[
        list[str] | None, option("--ignore", say("Accept the findings of a RULE, a PACKAGE, or RULE:PACKAGE."), "RULE")
    ] = None,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: Annotated[Literal["text", "json", "sarif", "github"], FORMAT] = "text",
) -> int:
    """Find what is wrong with a profile, before the boot. Exits 1 on an error or a warning."""
    from dshconf.operations.check import Fixed, check
    from dshconf.report.check import check_text
    from dshconf.report.ci import CI_FORMATS

    only_with_fix(fix, {"--unsafe-fixes": unsafe_fixes, "--dry-run": dry_run, "--yes": yes})
    ignored = {name.strip() for names in ignore or () for name in names.split(",")}
    written = None
    if fix:
        from dshconf.operations.check import fix as apply_fixes
        from dshconf.report.edits import plan_text

        agrees = run.agreement(yes=yes, dry_run=dry_run)
        fixes = apply_fixes(run.session, profile, unsafe=unsafe_fixes, ignore=ignored, agrees=agrees, dry_run=dry_run)
        written = fixes.answer
        if format != "json":  # the check that follows stands for their effects
            lines = plan_text(written, run.show) if written.plan.writes else [[say("nothing to fix automatically")]]
            run.print([*lines, []], sys.stdout if format == "text" else sys.stderr)
        run.tell(*written.plan.notices, *written.plan.undecided)
    found, notices = check(run.session, profile, live, timeout, ignored)
    run.tell(*notices)
    if written and format == "json":
        run.render(Fixed(found, written), format)
    else:
        run.render(found, format, text=check_text, **CI_FORMATS)
    if written and written.plan.undecided and not dry_run:
        return 2
    return exit_status(found.findings)


@with_run()
def plugins_command(
    run: Run,
    profile: ProfileArgument,
    on: OnOption = None,
    live: LiveOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: TableFormat = "text",
) -> int:
    """List the third-party plugins: whether each works, its tools and its rows. Exits 1 if one fails."""
    if on or format == "markdown":
        from dshconf.operations.plugin_table import plugin_table
        from dshconf.report.plugin_table import table_markdown, table_text

        answer, notices = plugin_table(run.session, profile, on or (), live, timeout)
        run.tell(*notices)
        if format == "json":
            run.render(answer, format)
        else:
            run.render(answer.table, format, text=table_text, markdown=table_markdown)
        return answer.table.exit_status

    from dshconf.operations.plugins import plugins
    from dshconf.report.plugins import plugins_text

    found = run.answer(plugins(run.session, profile, live, timeout), format, text=plugins_text)
    if found.has_failure:
        return 1
    return 2 if found.has_unjudged else 0


@with_run()
def explain_command(
    run: Run,
    subject: Annotated[
        str, argument("[PROFILE]", say("A profile, or a snapshot file; by default the profile in use."))
    ],
    row: Annotated[str | None, argument("[ROW]", say("A row's id. Without it, all rows."))] = None,
    key: Annotated[str | None, argument("[KEY]", say("A dotted path, such as config.mode."))] = None,
    preset: PresetOption = None,
    format: FormatOption = "text",
) -> None:
    """Show which layer and line set each row and value, and what they overrode."""
    from dshconf.operations.explain import explain
    from dshconf.report.explain import explain_text, overview_text

    text = overview_text if row is None else partial(explain_text, whole_values=key is not None)
    run.answer(explain(run.session, subject, row, key, preset), format, text=text)


@with_run()
def layers_command(run: Run, profile: ProfileArgument, format: FormatOption = "text") -> None:
    """List a profile's layers in order, and where each bundle was found. A broken layer is marked."""
    from dshconf.operations.compose import layers
    from dshconf.report.layers import layers_text

    run.answer(layers(run.session, profile), format, text=layers_text)


@with_run()
def services_command(
    run: Run,
    profile: ProfileArgument,
    live: LiveOption = False,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: Annotated[Literal["text", "json", "mermaid"], FORMAT] = "text",
) -> None:
    """List who provides and who needs each service, and mark those with no provider or two."""
    from dshconf.operations.tools import services
    from dshconf.report.services import services_mermaid, services_text

    result = services(run.session, profile, live, timeout)
    run.answer(result, format, text=services_text, mermaid=services_mermaid)


@with_run(also=TRIAL_OPTIONS)
def tui_command(run: Run, profile: ProfileArgument = "web") -> int:
    """Browse a profile: its rows, layers, tools and findings, with what-ifs and edits."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        hint = msg("use `{command}`, which prints the same facts", command=Command("explain", profile=profile))
        raise refusal("no-terminal", msg("the interface needs a terminal"), hint)
    from dshconf.cli.run_line import run_line
    from dshconf.tui.app import browse

    status, way_out = browse(run.session, profile, show_secrets=run.show.show_secrets)
    if way_out:
        words = run.show.wording.arguments(way_out, profile)
        if way_out.name == "launch" and not run.session.options.user_layers:
            words.append("--no-user-layer")
        run_line(words)
    return status


@with_run(without=("home", "runtime", "patch", "no_user_layer", "platform", "env", "show_secrets"))
def rule_command(
    run: Run,
    name: Annotated[str | None, argument("[ID]", say("The word in a finding's brackets."))] = None,
) -> None:
    """Explain the id of a finding, with examples. Without an id, list them all."""
    from dshconf.operations.rules import describe, summaries
    from dshconf.report.rules import rule_text, rules_text

    run.print(rule_text(name, describe(name)) if name else rules_text(summaries()))


@with_run(without=("home", "patch", "no_user_layer", "platform", "env", "show_secrets"))
def catalog_command(
    run: Run,
    output: Annotated[
        str | None,
        option("--output -o", say("Build it into this file, not into the cache."), "FILE"),
    ] = None,
    rebuild: Annotated[bool, option("--rebuild", say("Build it again although one is cached."))] = False,
    timeout: Annotated[
        float, option("--timeout", say("Give up after this long."), "SECONDS", least=1)
    ] = CATALOG_SECONDS,
    format: FormatOption = "text",
) -> None:
    """Study a dsh that was not tested: what its plugins do, and how it boots. Runs dsh's own plugins."""
    from dshconf.cli.progress import watch_catalog
    from dshconf.operations.catalog import catalog
    from dshconf.report.saved_files import catalog_text

    run.answer(catalog(run.session, output, rebuild, timeout, watch_catalog), format, text=catalog_text)
