"""The commands that boot a profile whose patches may be broken."""

import contextlib
import os
import signal
import sys
from functools import partial
from typing import Annotated, NoReturn

from dshconf.base.messages import msg, say
from dshconf.cli.declarations import argument, option
from dshconf.cli.options import TRIAL_OPTIONS, FormatOption, PresetOption, ProfileArgument, TimeoutOption, with_run
from dshconf.cli.progress import watch_trials
from dshconf.cli.run import Run
from dshconf.syntax.limits import BOOT_SECONDS


@with_run(without=("platform",), also=TRIAL_OPTIONS)
def launch_command(
    run: Run,
    profile: ProfileArgument,
    arguments: Annotated[list[str] | None, argument("[-- APP ARGS]", say("For dsh's app."))] = None,
    at: Annotated[str | None, option("--at", say("Boot an earlier state, such as last-good."), "CHECKPOINT")] = None,
    salvage: Annotated[bool, option("--salvage", say("Leave out only what is broken."))] = False,
    recover: Annotated[
        bool, option("--recover", say("Boot the bundles alone, with only the restrictions of your patches."))
    ] = False,
    stock: Annotated[bool, option("--stock", say("With --recover: only the shipped bundles."))] = False,
    isolated: Annotated[
        bool, option("--isolated", say("In a temporary home, without your patches, data or environment."))
    ] = False,
    timeout: Annotated[
        float | None, option("--timeout", say("With --salvage: when to give up on a trial boot."), "SECONDS", least=1)
    ] = None,
    yes: Annotated[bool, option("--yes", say("Go on even if a restriction of yours cannot be kept."))] = False,
    unrestricted: Annotated[
        bool, option("--unrestricted", say("Do not keep what you switched off, your sandbox or your provider."))
    ] = False,
    dry_run: Annotated[bool, option("--dry-run", say("Print the plan and the command, and stop."))] = False,
    format: FormatOption = "text",
) -> None:
    """Start the real dsh. --at, --salvage and --recover get past broken patches, and change none of your files."""
    from dshconf.operations.launch import Mode, launch, plan_launch
    from dshconf.report.launch import plan_text, widenings_text

    mode = Mode(salvage, recover, stock, isolated, timeout, dry_run, at, unrestricted)
    plan, notices = plan_launch(run.session, profile, arguments or (), mode, partial(watch_trials, run.show, run.print))
    run.tell(*notices)
    if plan.carried.widenings:
        run.print(widenings_text(plan, run.show), sys.stderr)
    if dry_run:
        return run.render(plan, format, text=plan_text)
    hint = msg("add --yes to boot anyway, or restate those lines in a file and give it with --patch")
    status, notices = launch(run.session, plan, consent=lambda: yes or run.ask(say("Boot without them?"), hint))
    run.tell(*notices)
    _exit_like(status)


def _exit_like(status: int) -> NoReturn:
    """End this process the way the child ended."""
    if status < 0:
        sys.stderr.flush()
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    if status >= 1 << 31:  # as Windows reports a crash or Ctrl-C; `sys.exit` takes a signed number
        sys.exit(status - (1 << 32))
    sys.exit(status if status >= 0 else 128 - status)


@with_run(without=("platform",), also=TRIAL_OPTIONS)
def bisect_command(
    run: Run,
    profile: ProfileArgument,
    tool: Annotated[str | None, option("--tool", say("Hunt the loss of this tool."), "NAME")] = None,
    test: Annotated[str | None, option("--run", say("Your own test, run with a scratch $DSH_HOME."), "COMMAND")] = None,
    preset: PresetOption = None,
    timeout: TimeoutOption = BOOT_SECONDS,
    network: Annotated[bool, option("--network", say("Let plugins reach other machines in trials."))] = False,
    yes: Annotated[bool, option("--yes", say("With --run or --tool: also try without protections."))] = False,
    format: FormatOption = "text",
) -> int:
    """Find the patches or bundles that break the boot, by trial boots in scratch homes. Exits 1 if it finds any."""
    from dshconf.operations.bisect import bisect
    from dshconf.report.bisect import bisection_text

    search = partial(bisect, tool=tool, preset=preset, test=test, timeout=timeout, network=network, unprotected=yes)
    result = search(run.session, profile, partial(watch_trials, run.show, run.print))
    found = run.answer(result, format, text=bisection_text)
    return {"passes": 0, "found": 1}.get(found.bisection.outcome, 2)
