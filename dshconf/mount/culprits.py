"""Tie an error of a real boot to the row at fault, which need not be the row that failed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from urllib.parse import unquote

from dshconf.base.findings import Location, Related
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, listing, msg, plural
from dshconf.base.remedies import Command
from dshconf.composition.rows import Row
from dshconf.mount.boot_report import Clash, Frame, Observation, ObservedRow
from dshconf.mount.error_words import SERVICE_TAKEN
from dshconf.mount.plugin_advice import plugin_advice
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Stop, stop_at
from dshconf.mount.taken_names import both_take, clash_rule
from dshconf.runtime.roles import REGISTRIES

_FRAME = re.compile(r"^ +at (?:.*? \(|async )?(.+):(\d+):\d+\)?\r?$", re.MULTILINE)


@frozen(eq=False)
class Culprits:
    mount: Mount
    observation: Observation
    seen: dict[Row, ObservedRow]

    @cached_property
    def _by_observed(self) -> dict[int, Row]:
        return {id(observed): row for row, observed in self.seen.items()}

    def row(self, observed: ObservedRow | None) -> Row | None:
        """Return the row of the configuration that an observed one stands for."""
        return self._by_observed.get(id(observed))

    def is_foreign(self, row: Row) -> bool:
        return self.mount.rows[row].is_foreign

    def title(self, row: Row) -> Message:
        owner = self.mount.owner(row)
        return named(row) if owner in (None, row.label) else msg("{row} ({package})", row=named(row), package=owner)

    def quote(self, error: str) -> str:
        """Put an error on one line, without its stack trace."""
        return self.mount.quote(error.strip().split("\n    at ")[0])

    def remedy(self, row: Row) -> Message:
        """Say what to do about a row at fault. None of dsh's own is to be disabled, since others may need it."""
        inputs = self.mount.inputs
        if not inputs.is_shipped(row.origin):
            return plugin_advice(self.mount, row)
        if not inputs.is_shipped(row.origin_of("config")):
            return msg("correct this config, or remove it")
        return msg(
            "the row is dsh's own; `{command}` finds a patch or bundle that breaks it", command=Command("bisect")
        )

    def blame(self, row: Row, rule: str, message: Message, related: Iterable[Related] = ()) -> Stop:
        """Make a stop at the row that is at fault."""
        stop = stop_at(row, rule, message, self.remedy(row), related=tuple(related))
        return replace(stop, package=self.mount.owner(row))

    def in_frames(self, frames: Iterable[Frame]) -> Iterator[tuple[Row, Related]]:
        """Yield the rows whose code an error came through, the innermost first, each with the line."""
        running = [row for row, observed in self.seen.items() if self.is_foreign(row) and observed.state != "disabled"]
        for frame in frames:
            file = _as_path(frame.file)
            for row in running:
                if self._holds(row, file):
                    place = Location(None, os.path.normpath(file), frame.line)
                    yield row, Related(place, msg("the error came from here"))

    def own_line(self, row: Row, frames: Iterable[Frame]) -> list[Related]:
        """List the innermost line of a row's code that an error came through, if there is one."""
        return [line for owner, line in self.in_frames(frames) if owner is row][:1]

    def _holds(self, row: Row, file: str) -> bool:
        owner, folder, file = self.mount.owner(row), self.mount.rows[row].package.directory, file.replace("\\", "/")
        if owner:
            return f"/node_modules/{owner}/" in file or bool(folder and file.startswith(_as_path(folder) + "/"))
        return file == _as_path(self.seen[row].package or "")

    def named_in(self, error: str) -> list[Row]:
        """Return a running row of each third-party package that an error names."""
        found: dict[str, Row] = {}
        for row, observed in self.seen.items():
            owner = self.mount.owner(row) if observed.state != "disabled" else None
            # A package may be called `notes`, so a plain word counts only where dsh puts a package's name.
            before = r"(?<![\w@.-])" if re.search(r"[-@_.]", owner or "") else r'(?:: "?|node_modules[\\/])'
            if owner and re.search(rf"{before}{re.escape(owner)}(?![\w-]|\.\w)", error):
                found.setdefault(owner, row)
        return list(found.values())

    def broken_by_plugin(self, victim: Row, error: str, frames: Iterable[Frame] = ()) -> Stop | None:
        """Blame the plugins that made one of dsh's own rows fail, if the error shows any."""
        if self.is_foreign(victim):
            return None
        traced = dict(list(self.in_frames(frames))[:1])
        if not (rows := self.named_in(error) or list(traced)):
            return None
        message = plural(
            "{plugins} breaks dsh's {row}: {error}",
            "{plugins} break dsh's {row}: {error}",
            len(rows),
            plugins=listing(self.mount.owner(row) or named(row) for row in rows),
            row=named(victim),
            error=self.quote(error),
        )
        others = [Related(row.origin, msg("{row} is at fault too", row=self.title(row))) for row in rows[1:]]
        return self.blame(rows[0], "broken-by-plugin", message, [*others, *traced.values()])

    def crash(self, stderr: str, outcome: Message) -> Stop | None:
        """Blame the plugin whose code threw the error that ended dsh."""
        frames = (Frame(file, int(line)) for file, line in _FRAME.findall(stderr.partition("dsh: fatal ")[2] or stderr))
        for row, line in self.in_frames(frames):
            if self.seen[row].state in ("active", "starting"):
                message = msg("{row} throws, and {outcome}", row=self.title(row), outcome=outcome)
                return self.blame(row, "failed-at-boot", message, [line])
        return None

    @cached_property
    def quitter(self) -> tuple[Row, Related] | None:
        """The row whose own code made dsh exit before it was ready, with the line."""
        if self.observation.outcome != "failed":
            return None
        callers = list(self.in_frames(self.observation.exit_frames))
        acting = [(row, line) for row, line in callers if self.seen[row].mark == self.observation.ended_by]
        return next(iter(acting or callers), None)

    def ending(self, outcome: Message) -> Stop | None:
        """Blame the plugin that made dsh exit."""
        if not self.quitter:
            return None
        row, line = self.quitter
        message = msg("{row} ends the process: {outcome}", row=self.title(row), outcome=outcome)
        return self.blame(row, "failed-at-boot", message, [line])

    def stuck_row(self) -> Row | None:
        """Return the third-party row that a hung boot waited for, if it waited for no other."""
        rows = [row for row, observed in self.seen.items() if observed.state == "starting" and not row.children]
        return rows[0] if len(rows) == 1 and self.is_foreign(rows[0]) else None

    def clash(self, loser: Row, clash: Clash | None, error: str, outcome: Message) -> Stop | None:
        """Name both rows that want one name, if that is what an error is about."""
        if clash and clash.row is not None:
            kind, name = REGISTRIES.get(clash.registry, "name"), clash.name
            holder = self.row(self.observation.rows[clash.row])
        elif taken := SERVICE_TAKEN.search(error):
            offers = (row for row, seen in self.seen.items() if any(s.name == taken[1] for s in seen.provides))
            kind, name = "service", taken[1]
            holder = next((row for row in offers if row.preset == loser.preset and row is not loser), None)
        else:
            return None
        if holder is None or holder is loser:
            return None
        # Which of the two comes second is a race, so the line to change does not depend on it.
        order = list(self.mount.rows)
        other, blamed = sorted((holder, loser), key=lambda row: (self._is_users(row), order.index(row)))
        both = both_take(self.title(other), self.title(blamed), kind, name)
        message = msg("{clash}, so {outcome}", clash=both, outcome=outcome)
        related = [Related(other.origin, msg("{row} is set up here", row=named(other)))]
        stop = self.blame(blamed, clash_rule(kind), message, related)
        if self._is_users(blamed):
            command = self.mount.inputs.command("disable", blamed, place=blamed.origin)
            stop = replace(stop, hint=msg("switch one off, as with {command}", command=command))
        return replace(stop, other=holder)

    def _is_users(self, row: Row) -> bool:
        return not self.mount.inputs.is_shipped(row.origin)


def _as_path(place: str) -> str:
    """Spell a path, or a `file:` URL, with forward slashes."""
    if not place.startswith("file://"):
        return place.replace("\\", "/")
    return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(place.removeprefix("file://").partition("?")[0]))
