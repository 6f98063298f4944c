"""A bare `dshconf`: what it found, and what to try."""

from dshconf.cli.commands import FIRST_STEPS
from dshconf.cli.options import with_run
from dshconf.cli.run import Run
from dshconf.errors import DshconfError
from dshconf.installation.profiles import profile_names
from dshconf.report.terminal import Line, Span, table


@with_run()
def welcome(run: Run) -> None:
    runtime, home = run.found_runtime, run.machine.dsh_home()
    names = profile_names(home, runtime)
    own = [name for name in names if (home / "profiles" / name / "package.json").exists()]
    broken = [name for name in own if _is_broken(run, name)]
    listed = ", ".join(f"{name} (will not start)" if name in broken else name for name in names)
    found: list[Line] = [
        [Span("runtime", "dim"), f"dsh {runtime.version} at {runtime.path}"],
        [Span("home", "dim"), f"{home}{'' if home.is_dir() else ' (not created yet)'}"],
        [Span("profiles", "dim"), listed],
    ]
    example = (*broken, *(["web"] if "web" in own else own), "web")[0]
    steps = sorted(FIRST_STEPS.items(), key=lambda step: bool(broken) and not step[0].startswith("check"))
    tries: list[Line] = [[f"  dshconf {words.replace('PROFILE', example)}", Span(text, "dim")] for words, text in steps]
    run.print([*table(found), [], ["Try:"], *table([*tries, ["  dshconf --help", Span("every command", "dim")]])])


def _is_broken(run: Run, profile: str) -> bool:
    try:
        return bool(run.inspect(profile).stoppers)
    except DshconfError:
        return False  # a folder that the dsh command does not take for a profile
