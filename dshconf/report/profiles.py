"""The profiles of a home, and a new one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from dshconf.composition.layers import SCOPE
from dshconf.findings import Finding, counted
from dshconf.hints import DshCommand
from dshconf.installation.home.stack import Stack
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line, Span, Style, table
from dshconf.syntax.values import Mapping

if TYPE_CHECKING:
    from dshconf.editing.profiles.new_profile import NewProfile

Health = Literal["ok", "warnings", "errors", "broken", "unchecked"]
_STYLES: dict[Health, Style] = {"ok": "green", "warnings": "yellow", "errors": "red", "broken": "red"}


@dataclass(frozen=True)
class Listing:
    """`stack` is None for a folder that the dsh command does not take as a profile."""

    name: str
    directory: str
    stack: Stack | None
    findings: Sequence[Finding] = ()

    @property
    def bundles(self) -> list[str]:
        return [layer.name for layer in self.stack.layers if layer.kind == "bundle"] if self.stack else []

    @property
    def shipped(self) -> bool:
        return self.stack is not None and bool(self.stack.runtime.stock_bundles(self.name))

    @property
    def exists(self) -> bool:
        return self.stack is None or self.stack.profile.exists

    @property
    def counts(self) -> Counter[str]:
        return Counter(finding.severity for finding in self.findings)

    @property
    def health(self) -> Health:
        if self.stack is None or self.stack.fatal:
            return "broken" if self.stack else "unchecked"
        return "errors" if self.counts["error"] else "warnings" if self.counts["warning"] else "ok"


def profiles_json(listings: Sequence[Listing], show: Presenter) -> Mapping:
    return {
        "profiles": [
            {
                "name": item.name,
                "directory": item.directory,
                "shipped": item.shipped,
                "exists": item.exists,
                "bundles": [show.text(name) for name in item.bundles],
                "health": item.health,
                "errors": item.counts["error"],
                "warnings": item.counts["warning"],
            }
            for item in listings
        ]
    }


def profiles_text(listings: Sequence[Listing], show: Presenter) -> list[Line]:
    rows: list[Line] = [[Span(title, "dim") for title in ("profile", "kind", "health", "bundles")]]
    for item in listings:
        found = ", ".join(counted(item.counts[kind], kind) for kind in ("error", "warning") if item.counts[kind])
        health = found if item.health in ("errors", "warnings") else item.health
        kind = "own" if not item.shipped else "shipped" if item.exists else "shipped, not created"
        bundles = ", ".join(name.removeprefix(SCOPE) for name in item.bundles)
        rows.append([Span(item.name, "bold"), kind, Span(health, _STYLES.get(item.health, "dim")), show.text(bundles)])
    return table(rows)


def new_json(new: NewProfile, *, created: bool) -> Mapping:
    about = {"name": new.selection.profile, "source": new.source, "directory": str(new.directory)}
    return {**about, "bundles": list(new.bundles), "created": created}


def new_text(new: NewProfile, show: Presenter, *, created: bool) -> list[Line]:
    name = new.selection.profile
    details: list[Line] = [["  folder", str(new.directory)], ["  bundles", ", ".join(new.bundles) or "none"]]
    if created:
        details.append(["  start it", show.hint((DshCommand(("--profile", name)),))])
    return [
        [Span("created" if created else "would create", "bold"), f" profile {name} from {new.source}"],
        *table(details),
    ]
