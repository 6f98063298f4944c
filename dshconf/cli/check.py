"""`dshconf check`."""

import json
from typing import Annotated, Literal

import typer

from dshconf.check.run import accepts, check_rule_names, review
from dshconf.cli.fixing import FixOption, PreviewOption, UnsafeFixesOption, check_fix_options, fix_files, with_fix_hints
from dshconf.cli.live import LiveOption, TimeoutOption, mount_for
from dshconf.cli.options import ProfileArgument, with_run
from dshconf.cli.run import Run
from dshconf.findings import passes
from dshconf.report.check import check_text
from dshconf.report.ci import github, sarif
from dshconf.report.findings import finding_json
from dshconf.syntax.limits import BOOT_SECONDS


@with_run()
def command(
    run: Run,
    profile: ProfileArgument,
    live: LiveOption = False,
    fix: FixOption = False,
    unsafe_fixes: UnsafeFixesOption = False,
    dry_run: PreviewOption = False,
    with_bundle: Annotated[
        list[str] | None, typer.Option("--with-bundle", metavar="DIR", help="Check this bundle folder as if installed.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option("--ignore", metavar="RULE", help="Accept a rule's findings.")
    ] = None,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: Annotated[
        Literal["text", "json", "sarif", "github"], typer.Option("--format", help="The form of the answer.")
    ] = "text",
) -> int:
    """Find what is wrong with a profile, before the boot. Exits 1 on an error or a warning."""
    ignored = {name.strip() for names in ignore or () for name in names.split(",")}
    check_rule_names(ignored)
    run.show.wording.options = run.options._replace(bundle_folders=tuple(with_bundle or ()))
    check_fix_options(fix=fix, unsafe=unsafe_fixes, dry_run=dry_run)
    bundle_folders = tuple(map(run.machine.expand, with_bundle or ()))
    fixed = (
        fix_files(run, profile, bundle_folders, ignored, format, unsafe=unsafe_fixes, dry_run=dry_run) if fix else {}
    )
    inspection = run.inspect(profile, thorough=True, bundle_folders=bundle_folders)
    every = review(inspection, mount_for(run, inspection, live=live, timeout=timeout, problems=False))
    findings = [finding for finding in every if finding.rule not in ignored and not accepts(inspection, finding)]
    findings = with_fix_hints(inspection, findings)
    if format == "json":
        answer = {
            "ignored": len(every) - len(findings),
            "partial": inspection.stack.is_partial,
        }
        run.print_json({"findings": [finding_json(finding, run.show) for finding in findings], **answer, **fixed})
    elif format == "sarif":
        run.print_data(json.dumps(sarif(findings, run.show), indent=2) + "\n")
    elif format == "github":
        run.print_data(github(findings, run.show))
    else:
        run.print(check_text(profile, findings, len(every) - len(findings), run.show))
    return int(not passes(findings))
