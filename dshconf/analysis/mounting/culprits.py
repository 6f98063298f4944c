"""Tie an error of a real boot to the row at fault, which need not be the row that failed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import unquote

from dshconf.analysis.mounting.boot_report import Clash, Frame, Observation, ObservedRow
from dshconf.analysis.mounting.model import LONGEST_ERROR, Mount, Stop, named, stop_at
from dshconf.composition.rows import Row
from dshconf.findings import Location, Related
from dshconf.hints import Command, Hint, phrase
from dshconf.installation.runtime.roles import REGISTRIES
from dshconf.messages import listing

_FRAME = re.compile(r"^ +at (?:.*? \(|async )?(.+):(\d+):\d+\)?\r?$", re.MULTILINE)
_SERVICE_TAKEN = re.compile(r'service "([^"]+)" has been registered')


@dataclass(frozen=True, eq=False)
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
        """Tell whether a row runs code that dsh does not ship."""
        return self.mount.rows[row].package.kind not in ("shipped", "group")

    def title(self, row: Row) -> str:
        owner = self.mount.owner(row)
        return named(row) if owner in (None, row.label) else f"{named(row)} ({owner})"

    def quote(self, error: str) -> str:
        """Put an error on one line, without its stack trace."""
        return " ".join(self.mount.secrets.clip(error.strip().split("\n    at ")[0], LONGEST_ERROR).split())

    def remedy(self, row: Row) -> Hint:
        """Say what to do about a row at fault. None of dsh's own is to be disabled, since others may need it."""
        inputs = self.mount.inputs
        if not inputs.is_shipped(row.origin):
            owner = self.mount.owner(row)
            step = f"update {owner}" if owner else "correct the row or its plugin"
            return phrase(f"{step}, or switch it off with ", inputs.command("disable", row, place=row.origin))
        if not inputs.is_shipped(row.origin_of("config")):
            return "correct this config, or remove it"
        return phrase("the row is dsh's own; ", Command("bisect"), " finds a patch or bundle that breaks it")

    def blame(self, row: Row, rule: str, message: str, related: Iterable[Related] = ()) -> Stop:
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
                    yield row, Related(Location(None, os.path.normpath(file), frame.line), "the error came from here")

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
        who = listing(self.mount.owner(row) or named(row) for row in rows)
        message = f"{who} {'breaks' if len(rows) == 1 else 'break'} dsh's {named(victim)}: {self.quote(error)}"
        others = [Related(row.origin, f"{self.title(row)} is at fault too") for row in rows[1:]]
        return self.blame(rows[0], "broken-by-plugin", message, [*others, *traced.values()])

    def crash(self, stderr: str, message: str) -> Stop | None:
        """Blame the plugin whose code threw the error that ended dsh."""
        frames = (Frame(file, int(line)) for file, line in _FRAME.findall(stderr.partition("dsh: fatal ")[2] or stderr))
        for row, line in self.in_frames(frames):
            if self.seen[row].state in ("active", "starting"):
                return self.blame(row, "failed-at-boot", f"{self.title(row)} throws, and {message}", [line])
        return None

    def clash(self, loser: Row, clash: Clash | None, error: str, outcome: str) -> Stop | None:
        """Name both rows that want one name, if that is what an error is about."""
        if clash and clash.row is not None:
            kind, name = REGISTRIES.get(clash.registry, "name"), clash.name
            holder = self.row(self.observation.rows[clash.row])
        elif taken := _SERVICE_TAKEN.search(error):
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
        what = f'provide the service "{name}"' if kind == "service" else f'register the {kind} "{name}"'
        message = f"{self.title(other)} and {self.title(blamed)} both {what}, so {outcome}"
        rule = f"duplicate-{kind if kind in ('tool', 'service') else 'name'}"
        stop = self.blame(blamed, rule, message, [Related(other.origin, f"{named(other)} is set up here")])
        if self._is_users(blamed):
            command = self.mount.inputs.command("disable", blamed, place=blamed.origin)
            stop = replace(stop, hint=phrase("switch one off, as with ", command))
        return replace(stop, other=holder)

    def _is_users(self, row: Row) -> bool:
        return not self.mount.inputs.is_shipped(row.origin)


def _as_path(place: str) -> str:
    """Spell a path, or a `file:` URL, with forward slashes."""
    if not place.startswith("file://"):
        return place.replace("\\", "/")
    return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(place.removeprefix("file://").partition("?")[0]))
