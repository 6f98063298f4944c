"""Find what went wrong in a trial only after its seal had denied something. A real boot may do better there."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from dshconf.base.findings import Related
from dshconf.base.messages import EMPTY, Message, msg, verbatim
from dshconf.base.remedies import ADD_UNSEALED
from dshconf.composition.origins import NOWHERE
from dshconf.composition.rows import Row
from dshconf.mount.boot_report import Boot, Denial, Observation, ObservedPreset, ObservedRow, ObservedSurface, Turn
from dshconf.mount.culprits import Culprits
from dshconf.mount.mcp_servers import server_fault
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Stop, stop_at
from dshconf.mount.tools import missing_program
from dshconf.mount.trial_phrases import in_words

# The system refuses these writes without telling us, has none of the machine's IPv6 addresses, and tells
# package runners that they are offline.
_SEALS_ERROR = re.compile(
    r"EROFS|Read-only file system|EXDEV|[Ii]nvalid cross-device link|EOVERFLOW|Value too large for defined data type"
    r"|attempt to write a readonly database"
    r"|address not available \S*:\S*:|ENOTCACHED|NO_OFFLINE_\w+|[Nn]etwork (?:connectivity )?(?:is|was) disabled"
)
# Neither a stand-in for a secret nor a refused write leads to these.
_FAULT_IN_CODE = re.compile(
    r"is not defined|is not a function|without inject|Cannot find (?:module|package)|does not provide an export"
    r"|ModuleNotFoundError|IndentationError|SyntaxError: invalid syntax"
)


class Doubts:
    """What a boot leaves open because of its seal.

    `failed` holds the rows that failed after a denial, and `short` those that run but may lack tools.
    """

    def __init__(self, culprits: Culprits, boot: Boot) -> None:
        self._culprits, self._boot, self._mount = culprits, boot, culprits.mount
        self._own: dict[Row, list[Denial]] = {}
        self._nobodys: list[Denial] = []
        self._attribute()
        self.failed: dict[Row, Stop] = {}
        self.short: dict[Row, Stop] = {}
        for row, observed in culprits.seen.items():
            self._examine(row, observed)
        self._add_waiting_rows()

    def _attribute(self) -> None:
        by_mark = {observed.mark: row for row, observed in self._culprits.seen.items()}
        for denial in self._boot.denials:
            rows = [row for row, _ in self._culprits.in_frames(denial.frames)]
            if denial.by in by_mark:
                rows.append(by_mark[denial.by])
            for row in dict.fromkeys(rows):
                self._own.setdefault(row, []).append(denial)
            if not rows and denial.is_refusal:
                self._nobodys.append(denial)

    def _examine(self, row: Row, observed: ObservedRow) -> None:
        mounted = self._mount.rows[row]
        if observed.state in ("disabled", "pending") or mounted.is_broken or row.children:
            return  # what the files alone show is no matter of the seal
        if missing_program(self._mount, mounted):
            return
        own = self._own.get(row, [])
        server = server_fault(self._mount, mounted, observed)
        has_failed = observed.state != "active" or observed.error or server or any(d.was_uncaught for d in own)
        if has_failed:
            output = [observed.error or "", *observed.complaints, observed.server.output if observed.server else ""]
            denial = self._denial_behind(row, "\n".join(output), observed.failed_at)
            if denial and not observed.clash:
                error = server.message if server else verbatim(self._culprits.quote(observed.error or ""))
                self.failed[row] = _failed_after(row, denial, error)
            return
        listed_at = self._culprits.observation.listed_at
        early = [denial for denial in own if listed_at is None or denial.at <= listed_at]
        early.sort(key=lambda denial: not denial.is_refusal)
        if early and (mounted.is_foreign or mounted.tool_prefix):
            cause = _describe(early[0])
            message = msg(
                "{row} runs, but whether it has more tools was not judged: {cause}", row=named(row), cause=cause
            )
            self.short[row] = stop_at(row, "not-judged", message, ADD_UNSEALED)

    def _denial_behind(self, row: Row, error: str = "", failed_at: float | None = None) -> Denial | None:
        """Return a denial that may have led to a row's error.

        That is one to the row itself, to a plugin whose service it uses, or to nobody who is known.
        """
        found = sorted(self._own.get(row, []), key=lambda denial: not denial.is_refusal)
        needs = self._culprits.seen[row].needs
        for provider, denials in self._own.items():
            services = [service.name for service in self._culprits.seen[provider].provides]
            if self._culprits.is_foreign(provider) and any(name in needs for name in services):
                found += [denial for denial in denials if denial.is_refusal]
        mounted = self._mount.rows[row]
        if mounted.is_foreign or mounted.tool_prefix:
            found += self._nobodys
        for denial in found:
            is_too_late = failed_at is not None and denial.at > failed_at
            if not is_too_late and (denial.is_refusal or not _FAULT_IN_CODE.search(error)):
                return denial
        return self._in_error(error)

    def _in_error(self, text: str) -> Denial | None:
        found = _SEALS_ERROR.search(text) if self._boot.is_sealed else None
        return Denial("error", f'"{found[0]}"', None, 0) if found else None

    def _add_waiting_rows(self) -> None:
        """A row is not judged either if it waits for what a row in doubt may have failed to provide."""
        waiting = {row: seen.lacks for row, seen in self._culprits.seen.items() if seen.state == "pending"}
        while True:
            added = {}
            for row, lacks in waiting.items():
                if row in self.failed or self._mount.rows[row].is_broken or not lacks:
                    continue
                providers = [self._provider_in_doubt(service) for service in lacks]
                if providers[0] and all(providers):
                    message = msg(
                        "{row} was not judged: it waits for {provider}, which the seal held back",
                        row=named(row),
                        provider=named(providers[0]),
                    )
                    added[row] = stop_at(row, "not-judged", message, ADD_UNSEALED)
            if not added:
                return
            self.failed |= added

    def _provider_in_doubt(self, service: str) -> Row | None:
        denied = [row for row in self._own if self._culprits.is_foreign(row) and not self._mount.rows[row].is_broken]
        in_doubt = [*self.failed, *denied]
        offers = [mounted.row for mounted, _ in self._mount.providers.get(service, ())]
        hidden = [row for row in in_doubt if self._mount.rows[row].package.hides_services]
        return next((row for row in (*offers, *hidden) if row in in_doubt), None)

    def about_start(self) -> Stop | None:
        """Return why it is not judged that dsh did not start, if the seal may be the cause."""
        boot, seen = self._boot, self._culprits.seen
        if boot.started and not boot.status:
            return None
        inactive = [row for row, observed in seen.items() if observed.state not in ("active", "disabled")]
        if boot.hung:
            causes = [row for row in inactive if seen[row].state == "starting" and not row.children]
        elif ender := self._ender():
            return _start_failed_after(self._denial_behind(ender, boot.stderr))
        else:
            causes = [row for row in inactive if self._mount.is_required(row) and not row.children]
            # dsh 0.1.x stops at the first row that fails, and leaves others unfinished.
            causes = [row for row in causes if seen[row].state in ("failed", "import-failed")] or causes
        if not causes:
            return about_unobserved(self._mount, boot)
        if all(row in self.failed for row in causes):
            message = msg(
                "the other rows were not judged, since dsh does not start without {row}", row=named(causes[0])
            )
            return Stop("not-judged", message, NOWHERE, ADD_UNSEALED)
        return None

    def _ender(self) -> Row | None:
        """Return the plugin that made dsh exit, by an error that nobody caught or by its own call."""
        culprits = self._culprits
        if crash := culprits.crash(self._boot.stderr, EMPTY):
            return crash.row
        callers = [row for row, _ in culprits.in_frames(culprits.observation.exit_frames)]
        callers += [row for row, seen in culprits.seen.items() if seen.mark == culprits.observation.ended_by]
        return next(filter(culprits.is_foreign, callers), None)

    def observation(self) -> Observation:
        """Return the boot's observation without the verdicts on turns and presets that the seal may have caused."""
        seen = self._culprits.observation
        presets = tuple(self._preset(preset) for preset in seen.presets)
        return replace(seen, host=self._surface(seen.host), presets=presets)

    def _preset(self, preset: ObservedPreset) -> ObservedPreset:
        rows = [
            row
            for row, observed in self._culprits.seen.items()
            if row.preset == preset.id and observed.state not in ("active", "disabled")
        ]
        if preset.broken and rows and all(row in self.failed for row in rows):
            return ObservedPreset(preset.id, None, None)
        return replace(preset, tools=self._surface(preset.tools))

    def _surface(self, surface: ObservedSurface | None) -> ObservedSurface | None:
        turn = surface.turn if surface else None
        if not (surface and turn and turn.outcome in ("failed", "hung")):
            return surface
        denial = self._denial_in(turn)
        if denial is None:
            return surface
        error = in_words(self._culprits.quote(turn.error or "")) or msg("it did not end")
        message = msg("it failed ({error}), but was not judged: {cause}", error=error, cause=_describe(denial))
        turn = turn._replace(outcome="not-run", not_judged=message)
        # Without an agent, the tools are not known either.
        return replace(surface, turn=turn, error=None, is_unlisted=surface.error is not None)

    def _denial_in(self, turn: Turn) -> Denial | None:
        culprits = self._culprits
        acted = [culprits.row(each.row) for each in turn.suspects if each.how not in ("assembled", "changed")]
        involved = [*acted, *(row for row, _ in culprits.in_frames(turn.frames)), *culprits.named_in(turn.error or "")]
        plugins = [row for row in involved if row and culprits.is_foreign(row)]
        began, ended = turn.period
        if in_error := self._in_error(turn.error or ""):
            return in_error
        if plugins:
            return _first(self._denial_behind(row, turn.error or "", ended) for row in plugins)
        during = [d for d in self._boot.denials if d.is_refusal and began <= d.at <= (ended or d.at)]
        # Such a row may have been meant to register the provider, or a variable of the prompt.
        absent = [row for row in self._own if row in self.failed or "llm" in culprits.seen[row].needs]
        return _first([*during, *(self._denial_behind(row) for row in absent if culprits.is_foreign(row))])


def about_unobserved(mount: Mount, boot: Boot) -> Stop | None:
    """Return why a failed boot that shows no row at fault is not judged, if anything was denied in it."""
    if mount.inputs.home.blocked_links:
        return None
    return _start_failed_after(_first(denial for denial in boot.denials if denial.is_refusal))


def _start_failed_after(denial: Denial | None) -> Stop | None:
    if denial is None:
        return None
    message = msg("dsh failed, but the profile was not judged: {cause}", cause=_describe(denial))
    return Stop("not-judged", message, NOWHERE, ADD_UNSEALED)


def _failed_after(row: Row, denial: Denial, error: Message) -> Stop:
    message = msg("{row} failed, but was not judged: {cause}", row=named(row), cause=_describe(denial))
    repeats_denial = any(denial.target in str(quoted) for quoted in error.values())
    related = [Related(NOWHERE, error)] if error and not repeats_denial else []
    hint = ADD_UNSEALED
    if denial.kind == "not-copied":  # an unsealed trial lacks the file too
        hint = msg("start dsh itself to see whether the row works")
    return stop_at(row, "not-judged", message, hint, related=related)


def _describe(denial: Denial) -> Message:
    target = in_words(denial.target)
    return {
        "connection": msg("the trial refused a connection to {target}", target=target),
        "unknown-address": msg("the trial refused a connection to an unknown address"),
        "socket": msg("the trial refused a connection to the socket {target}", target=target),
        "lookup": msg("the trial refused to look up {target}", target=target),
        "write": msg("the trial refused {target}", target=target),
        "program": msg("the trial refused to start {target}", target=target),
        "addon": msg("the trial refused to load the native addon {target}", target=target),
        "signal": msg("the trial kept {target} out of reach", target=target),
        "network": msg("the trial had none of this machine's network for {target}", target=target),
        "call": msg("the trial refused to call a tool of {target}", target=target),
        "secret": msg("the trial gave {target} a stand-in for a secret", target=target),
        "stand-in": msg("the trial put a stand-in for a secret in {target}", target=target),
        "unseen": msg("the trial ran {target}, and cannot see what the system refused to it", target=target),
        "not-copied": msg("the trial had no copy of {target}, which does exist", target=target),
        "error": msg("the error {target} may come from the trial's seal", target=target),
    }[denial.kind]


def _first(denials: Iterable[Denial | None]) -> Denial | None:
    return next(filter(None, denials), None)
