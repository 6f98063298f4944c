"""`doctor`: one command from a dsh that does not work to one that does."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

from dshconf.base.errors import refusal
from dshconf.base.findings import exit_status
from dshconf.base.messages import msg, say
from dshconf.base.remedies import Option
from dshconf.cli.declarations import argument, option
from dshconf.cli.options import FormatOption, TimeoutOption, only_with_fix, with_run
from dshconf.cli.run import Run
from dshconf.syntax.limits import BOOT_SECONDS

if TYPE_CHECKING:
    from dshconf.operations.doctor import Examined


@with_run(without=("no_user_layer", "platform"), also=("unsealed",))
def doctor_command(
    run: Run,
    profile: Annotated[str | None, argument("[PROFILE]", say("A profile's name; by default each one."))] = None,
    fix: Annotated[bool, option("--fix", say("Show the remedies, ask, and write them."))] = False,
    yes: Annotated[bool, option("--yes", say("With --fix: write them without asking."))] = False,
    dry_run: Annotated[
        bool, option("--dry-run", say("With --fix: show each changed line, and write nothing."))
    ] = False,
    no_boot: Annotated[bool, option("--no-boot", say("Go by the files alone, and run no plugin code."))] = False,
    log: Annotated[
        str | None, option("--log", say("Explain what dsh printed, or a crash log. - is standard input."), "FILE")
    ] = None,
    timeout: TimeoutOption = BOOT_SECONDS,
    format: FormatOption = "text",
) -> int:
    """Say whether dsh works, why not, and what mends it. Boots dsh in a scratch copy, and so runs plugin code."""
    only_with_fix(fix, {"--yes": yes, "--dry-run": dry_run})
    if log is not None:
        if fix:
            message = msg("a log is only read, since it may come from another machine")
            raise refusal("bad-option", message, msg("leave out --log to mend this machine's dsh"))
        return _explain_log(run, log, format)
    from dshconf.cli.progress import watch_doctor
    from dshconf.operations.doctor import diagnose
    from dshconf.report.doctor import diagnosis_text

    with watch_doctor(run.session, run.show) as watch:
        found, notices = diagnose(run.session, profile, boots=not no_boot, timeout=timeout, watch=watch)
    run.tell(*notices)
    if fix and not dry_run:
        return _fix(run, found, profile, format, yes=yes)
    run.render(found, format, text=partial(diagnosis_text, named=profile, with_lines=dry_run))
    if found.has_faults:
        return 1
    return 0 if found.works == "yes" or no_boot else 2


def _fix(run: Run, found: "Examined", profile: str | None, format: str, *, yes: bool) -> int:
    from dshconf.operations.doctor import apply
    from dshconf.report.doctor import diagnosis_text, fixed_text

    text = partial(diagnosis_text, named=profile, will_ask=True)
    if found.plan:
        if format == "text" or not yes:
            run.print([*text(found, run.show), []], sys.stdout if format == "text" else sys.stderr)
        hint = msg("nothing was written; to write this plan, add {option}", option=Option("yes"))
        if not (yes or run.ask(say("Write this?"), hint)):
            run.print([[say("Nothing was written.")]], sys.stderr)
            return 2
    found, notices = apply(run.session, found)
    run.render(found, format, text=fixed_text if found.record else text)
    run.tell(*notices)
    if found.has_faults:
        return 1
    return 0 if found.works == "yes" else 2


def _explain_log(run: Run, source: str, format: str) -> int:
    from dshconf.operations.doctor_logs import read_log
    from dshconf.report.doctor_log import log_text

    reading = run.answer(read_log(run.session, source), format, text=log_text)
    return exit_status(reading.findings) or 2  # a log never shows that dsh works
