"""Try parts of a profile in scratch homes: by a watched boot, or by a command of the user's own."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from dshconf.base.errors import DshconfError, refusal
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, msg, plural
from dshconf.boot.homes.opt_outs import opt_out_patches
from dshconf.boot.homes.replica import Replica, replica_home
from dshconf.boot.probe import probe
from dshconf.boot.process.background import Ended, run_background
from dshconf.boot.process.command_line import boot_command
from dshconf.composition.layers import TELEMETRY_SWITCH, generated
from dshconf.home.stack import Stack
from dshconf.inspection import Inspection
from dshconf.mount.damaged_state import damaged_files
from dshconf.rescue.bisect.verdict import Verdict, judge
from dshconf.rescue.partial.pieces import Piece
from dshconf.rescue.partial.readable_parts import ReadableParts
from dshconf.runtime.files import read_bytes
from dshconf.syntax.document import UnreadableError
from dshconf.syntax.limits import BOOT_SECONDS

_CANNOT_TELL, _GIVE_UP = 125, 128  # exit statuses, as for `git bisect run`


@frozen
class Goal:
    """What a trial must show to pass. By default, that dsh starts and runs a turn."""

    tool: str | None = None
    preset: str | None = None
    command: str | None = None  # for the shell
    timeout: float = BOOT_SECONDS
    network: bool = False


@frozen
class TrialProgress:
    """News of a trial: a few times a second while it runs, and then once with its verdict."""

    number: int
    subject: Message
    seconds: float
    verdict: Verdict | None = None


Watch = Callable[[TrialProgress], None]


@dataclass(eq=False)
class Trials:
    """Runs trials, and remembers them so that no set of pieces is tried twice."""

    parts: ReadableParts
    goal: Goal
    watch: Watch
    steps: list[TrialProgress] = field(default_factory=list)
    verdicts: dict[frozenset[Piece], Verdict] = field(default_factory=dict)

    def of(self, chosen: frozenset[Piece]) -> Verdict:
        if chosen not in self.verdicts:
            part = self.parts.for_trial(chosen, self.goal.tool)
            test = partial(self._own_test if self.goal.command else self._judge_boot, part, self.parts.files)
            self.verdicts[chosen] = self._run(self._subject(chosen), test)
        return self.verdicts[chosen]

    def of_originals(self, full: Inspection) -> Verdict:
        """Try the files that dsh should refuse to read, so as to have its own words."""
        test = partial(self._judge_boot, full, {})
        if full.stack.fatal:
            test = partial(_dump, full.stack, self.goal.timeout)
        return self._run(msg("your files as they are"), test)

    def of_state(self, subject: Message, part: Inspection) -> Verdict:
        """Try a state of the profile that is not made of its pieces."""
        return self._run(subject, partial(self._judge_boot, part, self.parts.files))

    def _judge_boot(self, part: Inspection, files: Mapping[Path, bytes], tick: Callable[[], None]) -> Verdict:
        boot = probe(
            part.stack,
            part.stack.layers,
            timeout=self.goal.timeout,
            network=self.goal.network,
            page=not self.goal.tool,
            files=files,
            damaged=damaged_files(part.mount),
            on_progress=lambda _: tick(),
        )
        return replace(judge(part.mount, boot, self.goal.tool, self.goal.preset), boot=boot)

    def _own_test(self, part: Inspection, files: Mapping[Path, bytes], tick: Callable[[], None]) -> Verdict:
        stack, goal = part.stack, self.goal
        # The command starts dsh by itself, so the overlays join the home patch, which they would follow.
        later = [patch for layer in stack.layers if layer.kind == "overlay" for patch in layer.patches]
        layers = [*stack.layers, generated("dshconf", "home", [*later, *opt_out_patches(part)[0]])]
        variables = {
            TELEMETRY_SWITCH: "1",
            "DSHCONF_PROFILE": stack.profile.name,
            "DSHCONF_RUNTIME": str(stack.runtime.path),
        }
        with replica_home(stack, layers, files, damaged_files(part.mount)) as replica:
            env, cwd = stack.selection.inherited | variables, stack.runtime.machine.cwd
            ended = run_background(
                goal.command or "", env, cwd, replica.copy.folder, goal.timeout, tick, home=replica.home, users_own=True
            )
        if ended.status is not None and not 0 <= ended.status < _GIVE_UP:
            raise _gave_up(ended.status)
        if ended.status == _CANNOT_TELL:
            return Verdict(msg("your test cannot tell"), untested=True, notices=tuple(replica.notices))
        summary = msg("your test exits with status {status}", status=ended.status)
        if ended.status is None:
            summary = msg("your test has not ended after {seconds:.0f} s", seconds=ended.seconds)
        return _verdict(summary, ended, replica)

    def _run(self, subject: Message, trial: Callable[[Callable[[], None]], Verdict]) -> Verdict:
        number, began = len(self.steps) + 1, time.monotonic()
        verdict = trial(lambda: self.watch(TrialProgress(number, subject, time.monotonic() - began)))
        self.steps.append(TrialProgress(number, subject, time.monotonic() - began, verdict))
        self.watch(self.steps[-1])
        return verdict

    def _subject(self, chosen: frozenset[Piece]) -> Message:
        every = self.parts.pieces.all
        if not chosen and self.parts.pieces.fixed:
            return msg("your files as they are")
        if not chosen:
            return msg("the stock profile")
        if len(chosen) == len(every):
            return plural(
                "everything that can be read ({count} piece)",
                "everything that can be read ({count} pieces)",
                len(every),
            )
        if len(chosen) == 1:
            return msg("only {piece}", piece=next(iter(chosen)).label)
        if len(chosen) == len(every) - 1:
            return msg("all but {piece}", piece=next(piece for piece in every if piece not in chosen).label)
        return plural("{chosen} of {count} piece", "{chosen} of {count} pieces", len(every), chosen=len(chosen))


def _gave_up(status: int) -> DshconfError:
    message = msg("your test exited with status {status}, which ends the search", status=status)
    if status < 0:
        message = msg("your test was ended by signal {signal}, which ends the search", signal=-status)
    hint = msg("have it exit with 0 to pass, 125 if it cannot tell, or another status below 128")
    return refusal("test-gave-up", message, hint)


def _dump(stack: Stack, timeout: float, tick: Callable[[], None]) -> Verdict:
    """A dump reads the files as a boot does, and runs no plugin."""
    originals: dict[Path, bytes] = {}
    patch_files = (Path(layer.name) for layer in stack.layers if layer.kind in ("profile", "home") and layer.problems)
    for file in (stack.profile.manifest_file, *patch_files):
        with contextlib.suppress(UnreadableError):
            originals[file.relative_to(stack.selection.home)] = read_bytes(file)
    command = boot_command(stack.runtime, stack.profile.name, stack.selection.overlays, ["--dump-config"])
    with replica_home(stack, stack.layers, originals) as replica:
        env, cwd = stack.selection.inherited, stack.runtime.machine.cwd
        ended = run_background(command, env, cwd, replica.copy.folder, timeout, tick, home=replica.home)
    summary = msg("dsh exits with status {status}", status=ended.status)
    if ended.status is None:
        summary = msg("dsh has not ended after {seconds:.0f} s", seconds=ended.seconds)
    return _verdict(summary, ended, replica)


def _verdict(summary: Message, ended: Ended, replica: Replica) -> Verdict:
    symptoms = frozenset(() if ended.status == 0 else ("failed",))
    return Verdict(summary, symptoms, replica.outwards(ended.stderr), notices=tuple(replica.notices))
