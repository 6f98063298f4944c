"""The part of `dshconf check` that fixes."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from dshconf.cli.run import Run
from dshconf.errors import refusal
from dshconf.findings import Finding, with_further_step
from dshconf.hints import CHECK_FIX, Command, Option, phrase
from dshconf.inspection import Inspection
from dshconf.syntax.values import Mapping

FixOption = Annotated[bool, typer.Option("--fix", help="Apply the fixes that keep your evident meaning.")]
UnsafeFixesOption = Annotated[bool, typer.Option("--unsafe-fixes", help="With --fix: also those that may change it.")]
PreviewOption = Annotated[bool, typer.Option("--dry-run", help="With --fix: show the fixes, and write nothing.")]


def check_fix_options(*, fix: bool, unsafe: bool, dry_run: bool) -> None:
    if (unsafe or dry_run) and not fix:
        raise refusal("bad-option", f"{'--unsafe-fixes' if unsafe else '--dry-run'} goes with --fix", "add --fix")


def fix_files(
    run: Run,
    profile: str,
    bundle_folders: tuple[Path, ...],
    ignore: Collection[str],
    format: str,
    *,
    unsafe: bool,
    dry_run: bool,
) -> Mapping:
    """Fix, and report it. Returns what a JSON answer gains."""
    from dshconf.check.fix_planner import plan_fixes
    from dshconf.cli.writing import carry_out
    from dshconf.report.edits import plan_json, plan_text

    plan, record = carry_out(
        run,
        profile,
        lambda chosen: plan_fixes(replace(chosen, bundle_folders=bundle_folders), unsafe=unsafe, ignore=ignore),
        dry_run,
    )
    if format == "json":
        return {"fix": plan_json(plan, record, run.show)}
    lines = plan_text(plan, record, run.show) if plan.writes else [["nothing to fix automatically"]]
    run.print([*lines, []], sys.stdout if format == "text" else sys.stderr)
    return {}


def with_fix_hints(inspection: Inspection, findings: Sequence[Finding]) -> list[Finding]:
    """Add to each fixable finding the command that fixes it."""
    if not findings:
        return []
    from dshconf.check.fix_planner import proposals

    offered = {}
    for finding, repair in proposals(inspection, findings):
        command = CHECK_FIX if repair.safe else Command("check", options=(Option("fix"), Option("unsafe-fixes")))
        offered[finding] = with_further_step(finding, phrase(command, f" {repair.what}"))
    return [offered.get(finding, finding) for finding in findings]
