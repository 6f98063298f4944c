"""The probe's report of one real boot, as plain values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from dshconf.findings import Finding

# starting: its import or its `apply` had not finished when the boot was given up.
State = Literal["active", "pending", "failed", "import-failed", "disabled", "starting"]


@dataclass(frozen=True)
class ProvidedService:
    name: str
    realm: str | None  # None is the host's; `#ID` is that of the isolating row, and `@LABEL` a shared one


@dataclass(frozen=True)
class ObservedRow:
    """A row as the loader held it. dsh makes up an id for a row without one, and some rows add others."""

    id: str | None
    package: str | None
    preset: str | None
    group: str | None
    state: State
    error: str | None
    needs: tuple[str, ...]
    lacks: tuple[str, ...]
    provides: tuple[ProvidedService, ...]


@dataclass(frozen=True)
class ObservedTool:
    name: str
    row: ObservedRow | None  # None comes with a gap


@dataclass(frozen=True)
class Surface:
    """The tools of a new agent. With an `error` no request can be made, and every tool is withheld."""

    sent: tuple[ObservedTool, ...]  # in the order of the request
    withheld: tuple[ObservedTool, ...]  # registered, but not sent
    error: str | None

    @property
    def names(self) -> list[str]:
        return [tool.name for tool in self.sent]


@dataclass(frozen=True)
class ObservedPreset:
    id: str
    broken: str | None  # dsh's reason for not mounting it
    tools: Surface | None


@dataclass(frozen=True)
class Observation:
    outcome: Literal["ready", "failed", "hung"]
    rows: tuple[ObservedRow, ...]
    launcher_services: tuple[str, ...]
    host: Surface | None  # for an agent of no preset; None if the boot ended before it could be asked
    presets: tuple[ObservedPreset, ...]
    default_preset: str | None  # which need not exist
    refused: tuple[str, ...]  # each `host:port` that the boot was kept from reaching
    gaps: tuple[str, ...]  # what could not be seen, and why

    def preset(self, preset_id: str) -> ObservedPreset | None:
        return next((preset for preset in self.presets if preset.id == preset_id), None)


@dataclass(frozen=True)
class Boot:
    """One contained boot. Paths in it are those of the real home."""

    observation: Observation | None  # None if dsh ended, or froze, before the probe could write
    status: int | None  # None if it hung
    stderr: str
    seconds: float
    notices: tuple[Finding, ...] = ()

    @property
    def hung(self) -> bool:
        return self.status is None

    @property
    def started(self) -> bool:
        """Tell whether dsh got as far as being ready."""
        return self.observation is not None and self.observation.outcome == "ready"


def read_observation(report: dict[str, Any]) -> Observation:
    """Build an observation from the JSON that `bundles/probe` writes."""
    rows = tuple(_row(row) for row in report["rows"])

    def tools(listed: list[dict[str, Any]]) -> tuple[ObservedTool, ...]:
        return tuple(ObservedTool(tool["name"], None if tool["row"] is None else rows[tool["row"]]) for tool in listed)

    def surface(data: dict[str, Any] | None) -> Surface | None:
        return Surface(tools(data["sent"]), tools(data["withheld"]), data["error"]) if data else None

    return Observation(
        report["outcome"],
        rows,
        tuple(report["launcher"]),
        surface(report["host"]),
        tuple(ObservedPreset(item["id"], item["broken"], surface(item["tools"])) for item in report["presets"]),
        report["defaultPreset"],
        tuple(report["refused"]),
        tuple(report["gaps"]),
    )


def _row(data: dict[str, Any]) -> ObservedRow:
    return ObservedRow(
        data["id"],
        data["package"],
        data["preset"],
        data["group"],
        data["state"],
        data["error"],
        tuple(data["needs"]),
        tuple(data["lacks"]),
        tuple(ProvidedService(service["name"], service["realm"]) for service in data["provides"]),
    )
