"""`bisect`, and what `launch --salvage` shares with it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from dshconf.base.errors import refusal
from dshconf.base.messages import msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.inspection import Inspection
from dshconf.mount.tools import choose_preset
from dshconf.operations.session import Session, operation
from dshconf.rescue.bisect import run
from dshconf.rescue.bisect.trials import Goal, Trials, Watch
from dshconf.rescue.partial.readable_parts import ReadableParts, readable_parts
from dshconf.review.comparison.allowance import Allowance
from dshconf.secrets.names import is_secret_place
from dshconf.syntax.values import leaves

WatchTrials = Callable[[], AbstractContextManager[Watch]]  # is entered around the trial boots


class Bisected(NamedTuple):
    """What the search found, and whether `launch --salvage` would get past it."""

    bisection: run.Bisection
    salvageable: bool


@operation
def bisect(
    session: Session,
    profile: str,
    watching: WatchTrials,
    *,
    tool: str | None,
    preset: str | None,
    test: str | None,
    timeout: float,
    network: bool,
    unprotected: bool,
) -> Bisected:
    """Find the patches or bundles that break the boot, lose `tool`, or fail the user's own `test`."""
    if test is not None and (tool or preset):
        message = msg("with --run, your test alone decides what passes")
        raise refusal("bad-option", message, msg("leave out --tool and --preset"))
    if any(given is not None and not given.strip() for given in (test, tool)):
        raise refusal("bad-option", msg("--run and --tool cannot be empty"), msg("give a command, or a tool's name"))
    inspection = session.inspect(profile, thorough=True)
    parts = read_parts(session, inspection, mend_bundles=False)
    if not (unprotected and (tool or test)):  # a tool may be lost, or a test fail, because a plugin is disabled
        parts = replace(parts, keeps_off=Allowance(inspection))
    choose_preset(parts.sound.mount, preset)
    with watching() as watch:
        trials = Trials(parts, Goal(tool, preset, test, timeout, network), watch)
        found = run.bisect(inspection, trials, unprotected=unprotected)
    session.note(*found.notices)
    return Bisected(found, not (tool or test or preset or inspection.stack.runtime.is_apps_alone(profile)))


def read_parts(session: Session, inspection: Inspection, *, mend_bundles: bool) -> ReadableParts:
    """Take a profile apart for trial boots, and record the secrets that those could print."""
    parts = readable_parts(inspection, mend_bundles=mend_bundles)
    # A mended file can show more secrets. Excerpts come from the files that were met last, the originals.
    session.register(parts.whole)
    session.register(inspection)
    # dsh's errors quote values without their keys, so those that are secret by their place must be known by heart.
    for row in parts.sound.rows:
        for path, value in leaves(row.data):
            if isinstance(value, str) and is_secret_place(path):
                session.secrets.remember(value)
    return parts
