"""Boot the real runtime in a scratch copy of the home, with the probe watching."""

from __future__ import annotations

import json
import os
import re
import time
from collections import abc
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.findings import Finding, notice
from dshconf.base.frozen import frozen
from dshconf.base.messages import listing, msg
from dshconf.base.remedies import ADD_UNSEALED
from dshconf.boot.browser import find_browser
from dshconf.boot.homes.damaged_files import not_included
from dshconf.boot.homes.opt_outs import unstartable
from dshconf.boot.homes.replica import Replica, replica_home
from dshconf.boot.process.background import REPORT_FILE, Ended, read_json, shared_folder
from dshconf.boot.process.command_line import boot_command
from dshconf.boot.seal.ladder import Trial, run_sealed
from dshconf.boot.seal.secret_stand_ins import find_stand_ins
from dshconf.composition.apply import compose
from dshconf.composition.layers import TELEMETRY_SWITCH, Layer
from dshconf.composition.rows import Row, build_rows
from dshconf.home.damage import Damage
from dshconf.home.stack import Stack
from dshconf.inspection import Inspection
from dshconf.mount.boot_report import Boot, Denial, Frame, Observation, RunningRow, read_observation
from dshconf.mount.browser_faults import judge_page
from dshconf.mount.damaged_state import damaged_files
from dshconf.mount.observed import with_boot
from dshconf.mount.state import Mount
from dshconf.mount.trial_phrases import in_words
from dshconf.runtime.behaviours import WEB_BUNDLE
from dshconf.runtime.installation import Runtime
from dshconf.runtime.roles import CLIENT_MODULES, UNATTENDED_ARGUMENTS
from dshconf.runtime.shipped_data import data_dir
from dshconf.syntax.limits import BOOT_SECONDS
from dshconf.syntax.values import Mapping, js
from dshconf.syntax.writer import to_yaml

# After the probe's own deadline, at which it still says which rows were stuck.
_GRACE_SECONDS = 1.0
_NO_SUCH_FILE = re.compile(r"(?m)ENOENT: no such file or directory, \w+ '(.+)'$")
_PROGRESS_FILE, _FAILURE_FILE = "progress.json", "failure.json"
_START = """(() => {
  const config = %(config)s;
  try {
    const probe = process.getBuiltinModule("node:module").createRequire(%(module)s)(%(module)s);
    probe.start(ctx, ctx[Symbol.for("cordis.entry")], config);
  } catch (error) {
    process.getBuiltinModule("node:fs").writeFileSync(config.failure, JSON.stringify(String(error)));
    process.reallyExit(1);
  }
  return false;
})()"""
# Node.js names the preloader if it cannot load the guards, and dsh names the probe's row if that fails.
_OWN_FAILURE = re.compile(r"^.*(?:internal/preload|is not allowed in NODE_OPTIONS|dshconf-probe).*$", re.MULTILINE)
_RUNNING_FILE = "running.json"
_DRAFT_FILE = "draft.json"  # the report as it stood before a turn
# After this, 0.2.1 winds down and exits with 1. The probe can see it get ready meanwhile, and leave first.
_FATAL = re.compile(r"^dsh: fatal (?:load failure|uncaught exception)", re.MULTILINE)


@frozen
class Progress:
    seconds: float
    rows: int  # 0 until the loader has read the tree
    starting: tuple[str, ...]  # ids of the rows that are being imported or applied


def probe(
    stack: Stack,
    layers: Sequence[Layer] | None = None,
    *,
    timeout: float = BOOT_SECONDS,
    network: bool = False,
    page: bool = False,
    files: abc.Mapping[Path, bytes] = {},
    damaged: Sequence[Damage] = (),
    on_progress: Callable[[Progress], None] | None = None,
) -> Boot:
    """Boot the profile with all its layers, or with `layers` instead.

    A bundle layer stands for the whole bundle. Of any other, the patches in `sources` are used, so a
    subset is a `generated` layer of the same kind. `network` lets plugins reach other machines.
    `files` replace those of the copy, by their place in the home. With `page`, a browser opens the web page, if any.
    """
    if layers is None and stack.fatal:
        raise DshconfError(*stack.fatal)
    chosen = stack.layers if layers is None else layers
    runtime = stack.runtime
    rows = build_rows(compose(chosen, runtime.behaviour.patch_rules))
    env = {name: value for name, value in stack.selection.inherited.items() if name != TELEMETRY_SWITCH}
    if runtime.is_apps_alone(stack.profile.name):
        env = runtime.own_variables(stack.profile.name) | env
    if any(layer.kind == "telemetry" for layer in chosen):
        env[TELEMETRY_SWITCH] = stack.selection.inherited.get(TELEMETRY_SWITCH) or "1"
    browser, no_browser = find_browser(runtime.machine) if page and _serves_page(rows) else (None, None)
    with replica_home(stack, chosen, files, damaged) as replica:
        folder, overlay = replica.copy.folder, replica.patches_of(chosen, "overlay")
        avoided = unstartable(runtime, rows)
        overlay += [{"id": row_id, "disabled": True} for row_id in avoided]
        overlay.append({"insert": [_probe_row(folder, timeout, browser, turn=stack.selection.turn)]})
        (folder / "overlay.yml").write_text(to_yaml(overlay), encoding="utf-8")
        command = boot_command(runtime, stack.profile.name, [folder / "overlay.yml"], _app_arguments(rows))
        began, shared = time.monotonic(), shared_folder(folder)

        def tick() -> None:
            if on_progress:
                seen = read_json(shared / _PROGRESS_FILE) or {"rows": 0, "starting": []}
                on_progress(Progress(time.monotonic() - began, seen["rows"], tuple(seen["starting"])))

        stand_ins = partial(find_stand_ins, stack, chosen)
        patches = [layer.patches for layer in chosen if not layer.is_shipped]
        seconds = timeout + _GRACE_SECONDS
        trial = Trial(stack.selection, command, env, folder, replica.home, seconds, tick, network, stand_ins, patches)
        ended, denials, seal_notice = run_sealed(trial)
        report = read_json(shared / REPORT_FILE)
        # dsh was ready, and then a plugin kept it busy in a turn until it was killed.
        if not report and ended.status is None and (report := read_json(shared / _DRAFT_FILE)):
            ended = replace(ended, status=0)
        running = None if report else replica.outwards(read_json(shared / _RUNNING_FILE))
        _check_probe(runtime, env, read_json(shared / _FAILURE_FILE), report, ended)
    observation = read_observation(replica.outwards(report)) if report else None
    status = None if observation and observation.outcome == "hung" else ended.status
    if observation and observation.outcome == "ready" and _FATAL.search(ended.stderr):
        observation, status = replace(observation, outcome="failed"), status or 1
    denials = (*(_outwards(denial, replica) for denial in denials), *_files_not_copied(observation, stack))
    boot = Boot(observation, status, replica.outwards(ended.stderr), ended.seconds, (), denials, stack.selection.sealed)
    notices = [seal_notice, *replica.notices, *_notices(runtime, avoided, boot)]
    if no_browser and boot.started:
        notices.append(no_browser)
    if browser and boot.started and observation and not observation.page:
        message = msg("the web page was not judged, since dsh served none before the trial ended")
        notices.append(notice("page-not-judged", message))
    return replace(boot, notices=tuple(notices), last_running=RunningRow(**running) if running else None)


def _serves_page(rows: Sequence[Row]) -> bool:
    names = {row.name for row in rows if row.data.get("disabled") is not True}
    return {WEB_BUNDLE, CLIENT_MODULES} <= names


def _check_probe(
    runtime: Runtime, env: abc.Mapping[str, str], failure: str | None, report: Mapping | None, ended: Ended
) -> None:
    """Refuse to judge by a boot in which the probe or the guards did not work."""
    if report and report["outcome"] == "ready":
        failure = failure or report["blind"]
    elif not report and not failure and ended.status is not None:
        own_line = _OWN_FAILURE.search(ended.stderr)
        if own_line and env.get("NODE_OPTIONS") and "dshconf-probe" not in own_line[0]:
            message = msg("the trial gives no verdict, since Node.js did not start with your NODE_OPTIONS")
            raise refusal("cannot-probe", message, msg("correct or unset NODE_OPTIONS, which a plain dsh reads too"))
        if own_line:
            failure = own_line[0].strip()
    if failure:
        message = msg(
            "the trial gives no verdict, since its probe does not work on dsh {version}: {failure}",
            version=runtime.version,
            failure=in_words(failure),
        )
        raise refusal("cannot-probe", message, msg("upgrade dshconf; `check` and `why` answer without a boot"))


def _outwards(denial: Denial, replica: Replica) -> Denial:
    frames = tuple(Frame(replica.outwards(file), line) for file, line in denial.frames)
    return denial._replace(target=replica.outwards(denial.target), frames=frames)


def _files_not_copied(observation: Observation | None, stack: Stack) -> list[Denial]:
    """List the files that a row failed to find, and that do exist: it computed their paths, so the copy lacks them.

    A file of a bundle's folder does not count. The copy lacks it since the package would not publish it.
    """
    denials, drafts = [], [folder.resolve() for folder in stack.selection.bundle_folders]
    for row in observation.rows if observation else ():
        found = _NO_SUCH_FILE.search(row.error or "")
        if not (found and os.path.isabs(found[1]) and os.path.exists(found[1])):
            continue
        if not any(map(Path(found[1]).resolve().is_relative_to, drafts)):
            denials.append(Denial("not-copied", found[1], row.mark, 0))
    return denials


def _probe_row(folder: Path, timeout: float, browser: str | None, *, turn: bool) -> Mapping:
    module, shared = data_dir("bundles") / "probe" / "index.js", shared_folder(folder)
    config = {
        "report": str(shared / REPORT_FILE),
        "progress": str(shared / _PROGRESS_FILE),
        "running": str(shared / _RUNNING_FILE),
        "draft": str(shared / _DRAFT_FILE),
        "failure": str(shared / _FAILURE_FILE),
        "deadline": round((time.time() + timeout) * 1000),
        "stores": str(folder),
        "turn": turn,
        "browser": {"program": browser, "folder": str(folder / "browser")} if browser else None,
    }
    # The loader decides `disabled` before any row's import has ended, which is the only moment early enough to see
    # every row start, and to stop them all if the probe cannot work.
    early = js(_START % {"module": json.dumps(str(module)), "config": json.dumps(config)})
    return {"id": "dshconf-probe", "name": module.as_uri(), "disabled": early, "config": config}


def _app_arguments(rows: Sequence[Row]) -> Sequence[str]:
    names = {row.name for row in rows if row.data.get("disabled") is not True}
    return next((arguments for name, arguments in UNATTENDED_ARGUMENTS.items() if name in names), ())


def _notices(runtime: Runtime, avoided: Sequence[str], boot: Boot) -> list[Finding]:
    observation, notices = boot.observation, []
    for row in avoided:
        message = msg(
            'the dsh {version} wheel cannot start with row "{row}", so the trial boot ran without it',
            version=runtime.version,
            row=row,
        )
        hint = msg("a real boot needs the same patch: - {{id: {row}, disabled: true}}", row=row)
        notices.append(notice("wheel-workaround", message, hint))
    hosts: list[Hashable] = list(boot.refused_hosts)
    if any(denial.kind == "unknown-address" for denial in boot.denials):
        hosts.append(msg("an unknown address"))
    if hosts:
        message = msg("the trial boot was kept from connecting to {hosts}", hosts=listing(hosts))
        hint = msg("a row that needs that may fare better in a real boot")
        notices.append(notice("connection-refused", message, hint))
    if observation:
        for gap in observation.gaps:
            message = msg("the probe could not see everything: {gap}", gap=in_words(gap))
            notices.append(notice("probe-gap", message))
        for reason in dict.fromkeys(turn.error or "" for turn in observation.turns if turn.outcome == "not-run"):
            message = msg("a turn could not be run to its end: {reason}", reason=in_words(reason))
            notices.append(notice("probe-gap", message))
    return notices


def check_platform(inspection: Inspection) -> None:
    selection = inspection.stack.selection
    if selection.platform not in (None, selection.runtime.machine.platform):
        message = msg("a live boot runs on this machine, so it cannot stand for another platform")
        raise refusal("bad-option", message, msg("leave out the platform, or do without the boot"))


def observe(
    inspection: Inspection, timeout: float, on_progress: Callable[[Progress], None] | None = None, *, page: bool = False
) -> tuple[Mount, list[Finding]]:
    """Boot, and return the mount with what qualifies it. Files that stop the boot leave nothing to observe."""
    check_platform(inspection)
    if inspection.boot_errors:
        message = msg("dsh cannot start with these files, so no boot was tried")
        return inspection.mount, [notice("not-booted", message)]
    if any(draft.missing for draft in inspection.stack.drafts):
        message = msg("no boot was tried, since the bundle's folder lacks some of its dependencies")
        return inspection.mount, [notice("not-booted", message)]
    damaged = damaged_files(inspection.mount)
    boot = probe(inspection.stack, timeout=timeout, page=page, damaged=damaged, on_progress=on_progress)
    return observed(inspection, boot, page=page)


def observed(inspection: Inspection, boot: Boot, *, page: bool) -> tuple[Mount, list[Finding]]:
    """Return the mount as a boot of this profile showed it, with what qualifies it."""
    mount, notices = with_boot(inspection.mount, boot), [*boot.notices, *not_included(inspection.stack)]
    if page:
        notices += judge_page(mount).notices
    if mount.boot is None:
        message = msg("the seal may be why dsh did not start in the trial, so this answer rests on the files alone")
        notices.append(notice("not-booted", message, ADD_UNSEALED))
    return mount, notices
