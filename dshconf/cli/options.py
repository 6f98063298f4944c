"""The options that commands share, declared once."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.messages import msg, say
from dshconf.base.options import Options
from dshconf.cli.arguments import (
    PROFILE_OPTION,
    PROFILE_PARAMETERS,
    RUNTIME_VALUE,
    refuse_second_runtime,
    share_out,
    values_of,
)
from dshconf.cli.declarations import REQUIRED, CliCommand, GivenLine, Notation, Parameter, argument, option
from dshconf.cli.run import Run
from dshconf.operations.session import as_refusal
from dshconf.operations.stop_signals import is_closed_pipe

ProfileArgument = Annotated[str, argument("[PROFILE]", say("A profile's name; by default the one in use."))]
PresetOption = Annotated[str | None, option("--preset", say("Look inside this agent preset."), "ID")]
FORMAT = option("--format", say("The form of the answer."))
FormatOption = Annotated[Literal["text", "json"], FORMAT]
ReportFormat = Annotated[Literal["text", "json", "markdown", "sarif", "github"], FORMAT]
TableFormat = Annotated[Literal["text", "json", "markdown"], FORMAT]
OnOption = Annotated[
    list[str] | None,
    option("--on", say("Judge on this dsh, given as for --runtime. Repeatable."), "RUNTIME"),
]
LiveOption = Annotated[bool, option("--live", say("Boot dsh in a scratch copy, for one turn. Runs plugin code."))]
TimeoutOption = Annotated[float, option("--timeout", say("When to give up on a boot."), "SECONDS", least=1)]
DryRunOption = Annotated[bool, option("--dry-run", say("Show the change and its effect, and write nothing."))]
LayerOption = Annotated[str, option("--layer", say("The patch file to edit."), "profile|home|FILE")]
ForceOption = Annotated[bool, option("--force", say("Write it in spite of an objection."))]


def only_with_fix(fix: bool, flags: dict[str, bool]) -> None:
    """Refuse the first of these flags that is given without --fix."""
    for flag, is_given in flags.items():
        if is_given and not fix:
            raise refusal("bad-option", msg("{option} goes with --fix", option=flag), msg("add --fix"))


def _common(kind: Any, flag: str, help: str, metavar: str | None = None) -> Any:
    return Annotated[kind, Notation((flag,), help, metavar, panel=say("Common options"))]


_PROFILE = _common(
    str | None, "--profile", say("The profile; by default $DSH_PROFILE, the only one, or the one used last."), "NAME"
)
# What every command takes unless it goes `without`, each with its declaration and default.
_SHARED: dict[str, tuple[Any, Any]] = {
    "home": (_common(str | None, "--home", say("The dsh home; by default $DSH_HOME, else ~/.dsh."), "DIR"), None),
    "runtime": (
        _common(
            str | None,
            "--runtime",
            say("A version, `latest`, or a dsh command, wheel executable, package folder or desktop app."),
            RUNTIME_VALUE,
        ),
        None,
    ),
    "patch": (_common(list[str] | None, "--patch", say("An overlay, as in dsh. Repeatable."), "FILE"), None),
    "no_user_layer": (_common(bool, "--no-user-layer", say("Do not open the profile and home patches.")), False),
    "platform": (
        _common(Literal["linux", "darwin", "win32"] | None, "--platform", say("Decide !!js for this system.")),
        None,
    ),
    "env": (_common(list[str] | None, "--env", say("Set a variable for the boot. Repeatable."), "NAME=VALUE"), None),
    "show_secrets": (_common(bool, "--show-secrets", say("Print secrets instead of masking them.")), False),
}
# What a command can `also` take. These are here because suggested commands depend on them, as on the shared ones.
_RARE: dict[str, tuple[Any, Any]] = {
    "bundle_folders": (
        Annotated[list[str] | None, option("--with-bundle", say("Check this bundle folder as if installed."), "DIR")],
        None,
    ),
    "upgrade_to": (
        Annotated[str, option("--to", say("The other dsh, given as for --runtime."), "RUNTIME")],
        REQUIRED,
    ),
    "no_turn": (
        Annotated[bool, option("--no-turn", say("In a trial boot, run no turn for plugins to see."))],
        False,
    ),
    "unsealed": (
        Annotated[bool, option("--unsealed", say("Let a trial boot use your real files, secrets and the network."))],
        False,
    ),
}
TRIAL_OPTIONS = ("no_turn", "unsealed")


def with_run(
    *, without: tuple[str, ...] = (), also: tuple[str, ...] = (), writes: bool | str = False
) -> Callable[[Callable[..., int | None]], CliCommand]:
    """Make a command of a function whose first parameter is a Run, and whose result is the exit status.

    A command that has `live` gets the options of a trial boot with it. One whose first argument is a profile gets
    --profile, and is given the profile in use if none is named, unless that argument's default is None. Any other
    default serves where none is in use. `writes` is true if the command writes, or names the parameter that makes it.
    """

    def decorate(function: Callable[..., int | None]) -> CliCommand:
        _, *declared = inspect.signature(function).parameters.values()
        own = [Parameter(parameter.name, parameter.annotation, parameter.default) for parameter in declared]
        rare = (*also, *TRIAL_OPTIONS) if any(parameter.name == "live" for parameter in own) else also
        added = {name: _RARE[name] for name in rare} | {name: _SHARED[name] for name in _SHARED if name not in without}
        has_profile = bool(own) and own[0].name in PROFILE_PARAMETERS
        needs_profile = has_profile and own[0].default is not None
        if has_profile:
            added = {PROFILE_OPTION: (_PROFILE, None)} | added
            if own[0].is_required:
                own[0].default = None

        def run_line(line: GivenLine) -> int:
            arguments = dict(line.values)
            given = {name: arguments.pop(name, None) for name in added}
            run = Run(
                _options(given), show_secrets=bool(given.get("show_secrets")), format=arguments.get("format", "text")
            )
            try:
                refuse_second_runtime(line.repeated)
                if not all(assignment.find("=") > 0 for assignment in given.get("env") or ()):
                    raise refusal(
                        "bad-option", msg("--env needs a name, `=` and a value"), msg("write it as --env NAME=VALUE")
                    )
                if has_profile:
                    will_write = arguments[writes] not in (None, False) if isinstance(writes, str) else writes
                    named = given[PROFILE_OPTION]
                    arguments |= share_out(
                        run.session, command.slots, line.words, named, writes=will_write, needs_one=needs_profile
                    )
                else:
                    arguments |= values_of(command.slots, line.words.all)
                return function(run, **arguments) or 0
            except (DshconfError, OSError) as error:
                if isinstance(error, OSError) and is_closed_pipe(error):
                    return 141
                run.tell(*as_refusal(error).findings)
                return 2

        shared = [Parameter(name, annotation, default) for name, (annotation, default) in added.items()]
        command = CliCommand([*own, *shared], function.__doc__, run_line)
        return command

    return decorate


def _options(given: dict[str, Any]) -> Options:
    """Collect the Options from a command's parsed parameters."""
    assignments = (assignment.partition("=") for assignment in given.get("env") or ())
    return Options(
        home=given.get("home"),
        runtime=given.get("runtime"),
        patches=tuple(given.get("patch") or ()),
        user_layers=not given.get("no_user_layer"),
        platform=given.get("platform"),
        env=tuple((name, value) for name, _, value in assignments),
        bundle_folders=tuple(given.get("bundle_folders") or ()),
        upgrade_to=given.get("upgrade_to"),
        turn=not given.get("no_turn"),
        sealed=not given.get("unsealed"),
    )
