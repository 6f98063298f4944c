"""A bare `dshconf`: what it found, and what to try."""

from dshconf.cli.commands import FIRST_STEPS
from dshconf.cli.options import with_run
from dshconf.cli.run import Run
from dshconf.errors import DshconfError
from dshconf.installation.home.profiles import profile_names
from dshconf.installation.runtime.desktop_apps import DESKTOP_PROFILE
from dshconf.installation.runtime.discovery import all_runtimes
from dshconf.installation.runtime.runtime import Runtime
from dshconf.report.terminal import Line, Span, table


@with_run()
def welcome(run: Run) -> None:
    runtime, home = run.found_runtime, run.found_runtime.machine.dsh_home()
    names = profile_names(home, runtime)
    own = [name for name in names if (home / "profiles" / name / "package.json").exists()]
    broken = [name for name in own if _is_broken(run, name)]
    listed = ", ".join(f"{name} (will not start)" if name in broken else name for name in names)
    found: list[Line] = [
        [Span("runtime", "dim"), _described(runtime)],
        [Span("home", "dim"), f"{home}{'' if home.is_dir() else ' (not created yet)'}"],
        [Span("profiles", "dim"), listed],
    ]
    others = [other for other in all_runtimes(run.machine) if other.path != runtime.path]
    desktop = run.selection(DESKTOP_PROFILE).runtime.path
    for other in others:
        use = f"used for the profile {DESKTOP_PROFILE}" if other.path == desktop else "choose it with --runtime"
        found.append([Span("other runtime", "dim"), f"{_described(other)}; {use}"])
    homes = [run.machine.expand("~/.dsh"), *(other.app.home for other in (runtime, *others) if other.app)]
    for folder in dict.fromkeys(folder for folder in homes if folder and folder != home and folder.is_dir()):
        found.append([Span("other home", "dim"), f"{folder}; choose it with --home"])
    example = (*broken, *(["web"] if "web" in own else own), "web")[0]
    steps = sorted(FIRST_STEPS.items(), key=lambda step: bool(broken) and not step[0].startswith("check"))
    steps = [step for step in steps if not (example == DESKTOP_PROFILE and step[0].startswith("launch"))]
    tries: list[Line] = [[f"  dshconf {words.replace('PROFILE', example)}", Span(text, "dim")] for words, text in steps]
    run.print([*table(found), [], ["Try:"], *table([*tries, ["  dshconf --help", Span("every command", "dim")]])])


def _described(runtime: Runtime) -> str:
    return f"dsh {runtime.version}{f' of {runtime.app.name}' if runtime.app else ''} at {runtime.path}"


def _is_broken(run: Run, profile: str) -> bool:
    try:
        return bool(run.inspect(profile).boot_errors)
    except DshconfError:
        return False  # a folder that the dsh command does not take for a profile
