"""Try parts of a profile in scratch homes: by a watched boot, or by a command of the user's own."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from dshconf.analysis.mounting.boot_report import Boot
from dshconf.analysis.mounting.damaged_state import damaged_files
from dshconf.composition.layers import TELEMETRY_SWITCH, Layer, generated
from dshconf.errors import refusal
from dshconf.findings import Finding, counted
from dshconf.fs.scratch import scratch_dir
from dshconf.inspection import Inspection
from dshconf.installation.files import read_bytes
from dshconf.installation.home.damage import Damage
from dshconf.installation.home.stack import Stack
from dshconf.running.bisect.verdict import Verdict, judge
from dshconf.running.homes.opt_outs import opt_out_patches
from dshconf.running.homes.replica import Replica, build_replica
from dshconf.running.live.probe import probe
from dshconf.running.partial.pieces import Piece
from dshconf.running.partial.readable_parts import ReadableParts
from dshconf.running.process.background import Ended, run_background
from dshconf.running.process.command_line import boot_command
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.limits import BOOT_SECONDS

_CANNOT_TELL, _GIVE_UP = 125, 128  # exit statuses, as for `git bisect run`


@dataclass(frozen=True)
class Goal:
    """What a trial must show to pass. By default, that dsh starts and runs a turn."""

    tool: str | None = None
    preset: str | None = None
    command: str | None = None  # for the shell
    timeout: float = BOOT_SECONDS
    network: bool = False


@dataclass(frozen=True)
class Step:
    """News of a trial: a few times a second while it runs, and then once with its verdict."""

    number: int
    subject: str
    seconds: float
    verdict: Verdict | None = None


Watch = Callable[[Step], None]


@dataclass(eq=False)
class Trials:
    """Runs trials, and remembers them so that no set of pieces is tried twice."""

    parts: ReadableParts
    goal: Goal
    watch: Watch
    steps: list[Step] = field(default_factory=list)
    verdicts: dict[frozenset[Piece], Verdict] = field(default_factory=dict)

    def of(self, chosen: frozenset[Piece]) -> Verdict:
        if chosen not in self.verdicts:
            part, files = self.parts.for_trial(chosen, self.goal.tool), self.parts.files
            if self.goal.command:
                test = partial(_own_test, part, files, self.goal)
            else:
                test = partial(self._judge_boot, part, files)
            self.verdicts[chosen] = self._run(self._subject(chosen), test)
        return self.verdicts[chosen]

    def of_originals(self, full: Inspection) -> Verdict:
        """Try the files that dsh should refuse to read, so as to have its own words."""
        if full.stack.fatal:
            return self._run("your files as they are", lambda tick: _dump(full.stack, self.goal.timeout, tick))
        return self._run("your files as they are", partial(self._judge_boot, full, {}))

    def _judge_boot(self, part: Inspection, files: Mapping[Path, bytes], tick: Callable[[], None]) -> Verdict:
        return judge(part.mount, _boot(part, files, self.goal, tick), self.goal.tool, self.goal.preset)

    def _run(self, subject: str, trial: Callable[[Callable[[], None]], Verdict]) -> Verdict:
        number, began = len(self.steps) + 1, time.monotonic()
        verdict = trial(lambda: self.watch(Step(number, subject, time.monotonic() - began)))
        self.steps.append(Step(number, subject, time.monotonic() - began, verdict))
        self.watch(self.steps[-1])
        return verdict

    def _subject(self, chosen: frozenset[Piece]) -> str:
        every = self.parts.pieces.all
        if not chosen:
            return "the stock profile"
        if len(chosen) == len(every):
            return f"everything that can be read ({counted(len(every), 'piece')})"
        if len(chosen) == 1:
            return f"only {next(iter(chosen)).label}"
        if len(chosen) == len(every) - 1:
            return f"all but {next(piece for piece in every if piece not in chosen).label}"
        return f"{len(chosen)} of {len(every)} pieces"


def _boot(part: Inspection, files: Mapping[Path, bytes], goal: Goal, tick: Callable[[], None]) -> Boot:
    stack = part.stack
    return probe(
        stack,
        stack.layers,
        timeout=goal.timeout,
        network=goal.network,
        files=files,
        damaged=damaged_files(part.mount),
        on_progress=lambda _: tick(),
    )


def _own_test(part: Inspection, files: Mapping[Path, bytes], goal: Goal, tick: Callable[[], None]) -> Verdict:
    stack = part.stack
    # The command starts dsh by itself, so the overlays join the home patch, which they would follow.
    later = [
        patch
        for layer in stack.layers
        for source in (layer.sources if layer.kind == "overlay" else ())
        for patch in source.document.value
    ]
    layers = [*stack.layers, generated("dshconf", "home", [*later, *opt_out_patches(part)[0]])]
    variables = {
        TELEMETRY_SWITCH: "1",
        "DSHCONF_PROFILE": stack.profile.name,
        "DSHCONF_RUNTIME": str(stack.runtime.path),
    }
    with _copy(stack, layers, files, damaged_files(part.mount)) as (replica, notices):
        env, cwd = stack.selection.inherited | variables, stack.runtime.machine.cwd
        ended = run_background(
            goal.command or "", env, cwd, replica.copy.folder, goal.timeout, tick, home=replica.home, users_own=True
        )
    if ended.status is not None and not 0 <= ended.status < _GIVE_UP:
        how = f"exited with status {ended.status}" if ended.status > 0 else f"was ended by signal {-ended.status}"
        hint = f"have it exit with 0 to pass, {_CANNOT_TELL} if it cannot tell, or another status below {_GIVE_UP}"
        raise refusal("test-gave-up", f"your test {how}, which ends the search", hint)
    if ended.status == _CANNOT_TELL:
        return Verdict("your test cannot tell", untested=True, notices=notices)
    return replace(_verdict("your test", ended, replica), notices=notices)


def _dump(stack: Stack, timeout: float, tick: Callable[[], None]) -> Verdict:
    """A dump reads the files as a boot does, and runs no plugin."""
    originals: dict[Path, bytes] = {}
    patch_files = (Path(layer.name) for layer in stack.layers if layer.kind in ("profile", "home") and layer.problems)
    for file in (stack.profile.manifest_file, *patch_files):
        with contextlib.suppress(UnreadableError):
            originals[file.relative_to(stack.selection.home)] = read_bytes(file)
    command = boot_command(stack.runtime, stack.profile.name, stack.selection.overlays, ["--dump-config"])
    with _copy(stack, stack.layers, originals) as (replica, notices):
        env, cwd = stack.selection.inherited, stack.runtime.machine.cwd
        ended = run_background(command, env, cwd, replica.copy.folder, timeout, tick, home=replica.home)
    return replace(_verdict("dsh", ended, replica), notices=notices)


@contextlib.contextmanager
def _copy(
    stack: Stack, layers: Sequence[Layer], files: Mapping[Path, bytes], damaged: Sequence[Damage] = ()
) -> Iterator[tuple[Replica, tuple[Finding, ...]]]:
    with scratch_dir(stack.runtime.machine) as folder:
        replica, _, notices = build_replica(stack, layers, folder, files, damaged)
        yield replica, tuple(notices)


def _verdict(who: str, ended: Ended, replica: Replica) -> Verdict:
    how = f"has not ended after {ended.seconds:.0f} s" if ended.status is None else f"exits with status {ended.status}"
    return Verdict(f"{who} {how}", frozenset(() if ended.status == 0 else ("failed",)), replica.outwards(ended.stderr))
