"""Say whether dsh starts with a profile and whether a turn works, and what that rests on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.base.messages import Message, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.check.check_rule import Section
from dshconf.check.rules import RULES
from dshconf.mount.blockers import default_preset
from dshconf.mount.models import lacking_key
from dshconf.mount.state import Mount
from dshconf.mount.tools import blocker
from dshconf.runtime.roles import CLIENT_MODULES

Works = Literal["yes", "no", "unknown"]
Basis = Literal["files", "boot"]


class ProfileVerdict(NamedTuple):
    """Only a boot gives a "yes". The turn is that of a new session, with the default preset."""

    starts: Works
    turn: Works
    basis: Basis
    summary: Message
    page: Works | None  # whether the web page loads; None for a profile without one

    @property
    def works(self) -> bool:
        """Whether a boot showed all of it to work."""
        return self.starts == "yes" and self.turn == "yes" and self.page in ("yes", None)


def verdict_of(mount: Mount, findings: Sequence[Finding]) -> ProfileVerdict:
    """`findings` must include the accepted ones, since dsh fails on those all the same."""
    errors = [finding for finding in findings if finding.severity == "error"]
    boot, page = mount.boot, _page(mount, errors)
    dead_page: Works | None = "no" if page else None
    if boot and not boot.started:
        return ProfileVerdict("no", "no", "boot", msg("dsh does not start, as a trial boot showed"), dead_page)
    if any(error.is_fatal for error in errors):
        return ProfileVerdict("no", "no", "files", msg("dsh will not start, going by its files"), dead_page)
    if boot:
        return _after_start(mount, errors, page)
    return _from_files(mount, errors, page)


def stops_page(error: Finding) -> bool:
    return error.kills_page or (_section(error) is Section.BROWSER and not error.is_fatal)


def _page(mount: Mount, errors: Sequence[Finding]) -> Works | None:
    if any(map(stops_page, errors)):
        return "no"
    if mount.ready and mount.ready.page and mount.ready.page.outcome == "drawn":
        return "yes"
    has_page = any(mounted.row.name == CLIENT_MODULES and mounted.state != "off" for mounted in mount.scopes[None])
    return "unknown" if has_page else None


def _section(finding: Finding) -> Section | None:
    rule = RULES.get(finding.rule_id)
    return rule.section if rule else None


def _preset(mount: Mount) -> str | None:
    chosen = default_preset(mount)
    return chosen[0] if chosen else None


def fails_turns(finding: Finding) -> bool:
    return finding.fails_turns or (finding.severity == "error" and _section(finding) is Section.TURNS)


def _no_turn_works(mount: Mount, errors: Sequence[Finding]) -> bool:
    if any(map(fails_turns, errors)):
        return True
    return bool(errors) and blocker(mount, _preset(mount)) is not None


def _from_files(mount: Mount, errors: Sequence[Finding], page: Works | None) -> ProfileVerdict:
    turn: Works = "unknown"
    if any(error.rule.is_limit for error in errors):
        summary = msg("whether dsh starts and a turn works is unknown, since dshconf cannot read all of its files")
    elif _no_turn_works(mount, errors):
        turn, summary = "no", msg("no turn will work, going by its files; whether dsh starts is unknown without a boot")
    elif page == "no":
        summary = msg("the page will not load, going by its files; whether dsh starts is unknown without a boot")
    elif mount.not_judged:
        summary = msg("whether dsh starts and a turn works is unknown, since the seal may have stopped the trial boot")
    elif errors:
        summary = msg("its files have an error; whether dsh starts and a turn works is unknown without a boot")
    else:
        summary = msg("no fatal fault found; whether dsh starts and a turn works is unknown without a boot")
    return ProfileVerdict("unknown", turn, "files", summary, page)


def _after_start(mount: Mount, errors: Sequence[Finding], page: Works | None) -> ProfileVerdict:
    assert mount.boot
    tried = mount.turn(_preset(mount))
    turn: Works = "unknown"
    if tried and tried.outcome == "hung":
        turn, summary = "no", msg("dsh starts, but a turn does not end, as a trial boot showed")
    elif tried and tried.outcome == "failed":
        turn, summary = "no", msg("dsh starts, but a turn fails, as a trial boot showed")
    elif _no_turn_works(mount, errors):
        turn, summary = "no", msg("dsh starts in a trial boot, but no real turn will work")
    elif tried and tried.outcome == "passed":
        turn, summary = "yes", msg("dsh starts and a turn works, in a trial boot with a stand-in for the model")
        if variable := lacking_key(mount):
            summary = msg(
                "dsh starts and a turn works with a stand-in for the model, "
                "but a real turn needs {variable}, which is neither set here nor stored",
                variable=variable,
            )
    elif tried:
        summary = msg("dsh starts in a trial boot; whether a turn works is unknown, since the trial's proved nothing")
    else:
        summary = msg("dsh starts in a trial boot; whether a turn works is unknown, since none was run")
    if page == "no" and turn != "no":
        summary = msg("dsh starts in a trial boot, but its page does not load")
    elif page == "unknown" and turn != "no":
        summary = msg("{verdict}; its page was not seen to load", verdict=summary)
    if any(notice.rule is rules.WHEEL_WORKAROUND for notice in mount.boot.notices):
        summary = msg("{verdict}; the trial went round a fault of this wheel, which plain dsh meets", verdict=summary)
        return ProfileVerdict("unknown", "no" if turn == "no" else "unknown", "boot", summary, page)
    return ProfileVerdict("yes", turn, "boot", summary, page)
