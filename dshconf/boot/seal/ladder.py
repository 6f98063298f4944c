"""Run dsh under the strongest seal that this system gives."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from dshconf.base.errors import refusal
from dshconf.base.findings import Finding, notice
from dshconf.base.messages import EMPTY, Message, joined, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import UNSEALED
from dshconf.boot.process.background import Confinement, Ended, run_background, shared_folder
from dshconf.boot.process.process_tree import UnavailableError
from dshconf.boot.seal.denials import ports_in_use, read_denials
from dshconf.boot.seal.secret_stand_ins import StandIns
from dshconf.home.stack import Selection
from dshconf.mount.boot_report import Denial
from dshconf.runtime.shipped_data import data_dir
from dshconf.syntax.values import Value, leaves

# Names the one rung to use, for a system on which a stronger one misbehaves.
RUNG_VARIABLE = "DSHCONF_SEAL"


class Rung(NamedTuple):
    name: str
    platforms: tuple[str, ...]  # none for every platform
    summary: Message  # what it is, and what it does not stop
    summary_with_network: Message


NAMESPACES = Rung(
    "namespaces",
    ("linux",),
    msg(
        "the trial was sealed by Linux namespaces: plugins wrote to scratch and reached no host, but could read your"
        " files"
    ),
    msg(
        "the trial was sealed by Linux namespaces: plugins wrote to scratch, but could read your files and reach hosts"
    ),
)
LANDLOCK = Rung(
    "landlock",
    ("linux",),
    msg(
        "the trial was sealed by Landlock: plugins wrote to scratch and reached no host, but could read your files and"
        " listen on ports, and their programs could change a file's mode or time"
    ),
    msg("the trial was sealed by Landlock: plugins wrote to scratch, but could read your files and reach hosts"),
)
SANDBOX_EXEC = Rung(
    "sandbox-exec",
    ("darwin",),
    msg(
        "the trial was sealed by sandbox-exec: plugins wrote to scratch and reached no host, but could read your files"
        " and listen on ports"
    ),
    msg("the trial was sealed by sandbox-exec: plugins wrote to scratch, but could read your files and reach hosts"),
)
GUARDS = Rung(
    "guards",
    (),
    msg(
        "the trial was sealed by guards in Node.js: plugins wrote to scratch, reached no host and had stand-ins for"
        " secrets, but could read your files and listen on ports"
    ),
    msg(
        "the trial was sealed by guards in Node.js: plugins wrote to scratch, but could read your files and reach hosts"
    ),
)
_LADDER = (NAMESPACES, LANDLOCK, SANDBOX_EXEC, GUARDS)
_FULL_PATH = re.compile(r"(?:--?[\w-]+=)?(~?/[^\0\n\ud800-\udfff]*)")
_UNSEALED = msg("the trial was not sealed: plugins can change your files, and reach hosts with your real secrets")


class SealedRun(NamedTuple):
    ended: Ended
    denials: tuple[Denial, ...]
    notice: Finding  # says which seal it was


class Trial(NamedTuple):
    """A dsh to run on a `home` in the scratch `folder`."""

    selection: Selection
    command: Sequence[str]
    env: Mapping[str, str]
    folder: Path
    home: Path
    timeout: float
    tick: Callable[[], None]
    with_network: bool = False
    find_stand_ins: Callable[[], StandIns] = StandIns
    patches: Sequence[Value] = ()  # those that dsh does not ship


def run_sealed(trial: Trial) -> SealedRun:
    """Run a trial under the first rung that the system gives, or under none if the selection says so."""
    if not trial.selection.sealed:
        ended = _run(trial, trial.env, {"reach": "all", "secrets": []}, None)
        denials = read_denials(shared_folder(trial.folder), None, sees_programs=True)
        return SealedRun(ended, denials, notice("unsealed", _UNSEALED))
    reason = EMPTY
    for rung in _rungs(trial.selection):
        try:
            return _run_on(rung, trial)
        except UnavailableError as error:
            reason = joined([rung.name, error.reason], ": ")
    message = msg("no trial was run, since its seal cannot be set up ({reason})", reason=reason)
    hint = msg("unset {name} if it is set, or accept the risk with {option}", name=RUNG_VARIABLE, option=UNSEALED)
    raise refusal("cannot-seal", message, hint)


def _rungs(selection: Selection) -> list[Rung]:
    machine = selection.runtime.machine
    rungs = [rung for rung in _LADDER if not rung.platforms or machine.platform in rung.platforms]
    wanted = machine.environ.get(RUNG_VARIABLE)
    if not wanted:
        return rungs
    chosen = [rung for rung in rungs if rung.name == wanted]
    if not chosen:
        message = msg("{name} names no seal of this system", name=RUNG_VARIABLE)
        hint = msg("unset it, or use one of: {seals}", seals=joined(rung.name for rung in rungs))
        raise refusal("cannot-seal", message, hint)
    return chosen


def _run_on(rung: Rung, trial: Trial) -> SealedRun:
    settings: dict[str, object] = {"reach": "none", "secrets": [], "sealed": True, "alone": rung is GUARDS}
    settings["inNamespaces"] = rung is NAMESPACES
    env, confinement, users_ports = trial.env, None, None
    if trial.with_network:
        settings["reach"] = "all"
    elif rung is NAMESPACES:
        users_ports = ports_in_use()
        settings |= {"reach": "loopback", "usersPorts": users_ports}
    elif rung is GUARDS:
        stand_ins = trial.find_stand_ins()
        settings["secrets"] = stand_ins.for_guards
        env = stand_ins.in_variables(env)
        stand_ins.put_in_file(trial.home / ".env")
    if rung is not NAMESPACES:
        (changes := trial.folder / "changes").mkdir(exist_ok=True)
        settings["redirect"] = {"folder": str(changes), "passThrough": [str(trial.folder)]}
    if rung is not GUARDS:
        confinement = Confinement(rung.name, trial.with_network, _likely_writes(trial))
    ended = _run(trial, env, settings, confinement)
    # Under the other two rungs, the system refuses a program's writes and tells nobody.
    sees_programs = rung is GUARDS or (rung is NAMESPACES and (ended.saw_connections or trial.with_network))
    shared = shared_folder(trial.folder)
    denials = read_denials(shared, users_ports, sees_programs=sees_programs)
    summary = rung.summary_with_network if trial.with_network else rung.summary
    return SealedRun(ended, denials, notice("sealed", summary))


def _likely_writes(trial: Trial) -> tuple[str, ...]:
    machine = trial.selection.runtime.machine
    folders = (machine.user_home, machine.cwd, trial.selection.home, trial.folder)
    named = _named_folders([*trial.patches, dict(trial.env)])
    return (*(os.path.realpath(folder) for folder in folders), *named)


def _named_folders(values: Value) -> set[str]:
    """Return the folders in which the user could write to a full path among the values, such as `--db=/data/x.db`."""
    folders = set()
    for _, value in leaves(values):
        found = _FULL_PATH.fullmatch(value) if isinstance(value, str) else None
        if not found:
            continue
        folder = os.path.realpath(os.path.expanduser(found[1]))
        while not os.path.isdir(folder):
            folder = os.path.dirname(folder)
        if os.access(folder, os.W_OK) and folder.split("/")[1] not in ("", "dev", "proc", "sys"):
            folders.add(folder)
    return folders


def _run(
    trial: Trial, env: Mapping[str, str], settings: Mapping[str, object], confinement: Confinement | None
) -> Ended:
    file = trial.folder / "guards.json"
    file.write_text(json.dumps({**settings, "shared": str(shared_folder(trial.folder))}), encoding="utf-8")
    guards = json.dumps(str(data_dir("bundles") / "seal" / "index.cjs"), ensure_ascii=False)
    options = f"--require {guards} {env.get('NODE_OPTIONS', '')}".strip()
    # A trial may be started from inside another, whose marks must not count here.
    own = {name: value for name, value in env.items() if name not in ("DSHCONF_STARTED_BY", "DSHCONF_ROLE")}
    return run_background(
        trial.command,
        own | {"NODE_OPTIONS": options, "DSHCONF_GUARDS": str(file)},
        trial.selection.runtime.machine.cwd,
        trial.folder,
        trial.timeout,
        trial.tick,
        home=trial.home,
        confinement=confinement,
    )
