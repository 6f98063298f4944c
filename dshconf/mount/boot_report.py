"""The probe's report of one real boot, as plain values."""

from __future__ import annotations

from typing import Any, Literal

from dshconf.base.findings import Finding
from dshconf.base.frozen import frozen
from dshconf.base.messages import EMPTY, Message
from dshconf.base.named_tuple import NamedTuple
from dshconf.mount.page_report import ObservedPage, read_page

PORT_TAKEN = "EADDRINUSE"

# starting: its import or its `apply` had not finished when the boot was given up.
State = Literal["active", "pending", "failed", "import-failed", "disabled", "starting"]


@frozen
class ProvidedService:
    name: str
    realm: str | None  # None is the host's; `#ID` is that of the isolating row, and `@LABEL` a shared one


class Frame(NamedTuple):
    """A line outside dsh that an error came through."""

    file: str  # a path or a `file:` URL
    line: int


class Denial(NamedTuple):
    """Something that a real boot would have had, and a trial did not."""

    kind: str  # such as "connection" or "program"
    target: str
    by: str | None  # the mark of the row that asked
    at: float  # in milliseconds since 1970
    frames: tuple[Frame, ...] = ()
    was_uncaught: bool = False  # its error would have ended dsh

    @property
    def is_refusal(self) -> bool:
        """Whether something was surely withheld. A stand-in that was only read, or a program that ran, may do."""
        return self.kind not in ("stand-in", "unseen")


class Clash(NamedTuple):
    """A name that could not be registered, since another row holds it."""

    registry: str  # the service and its method, as in `webServer.register`
    name: str
    row: int | None  # the holder's place among the observed rows


class ObservedServer(NamedTuple):
    """What became of an MCP server."""

    waited: int | None  # the seconds after which it was given up, if it never answered
    status: int | None  # set, or the signal is, if it ended by itself
    signal: str | None
    output: str  # the end of what it printed


class RefusedRequest(NamedTuple):
    """A `require` on which dsh's resolver throws, since it begins with the name of one of Node's own modules."""

    name: str
    file: str


@frozen
class ObservedRow:
    """A row as the loader held it. dsh makes up an id for a row without one, and some rows add others."""

    id: str | None
    package: str | None
    preset: str | None
    group: str | None
    state: State
    error: str | None  # of an active row: that of a part of it
    needs: tuple[str, ...]
    lacks: tuple[str, ...]
    provides: tuple[ProvidedService, ...]
    frames: tuple[Frame, ...] = ()  # of the error, the innermost first
    complaints: tuple[str, ...] = ()  # what it logged, if it is one of the rows that log a failure and go on
    server: ObservedServer | None = None
    clash: Clash | None = None
    mark: str = ""  # stands for it in denials
    failed_at: float | None = None  # as in `Denial.at`
    thrown_in: str | None = None  # the package of dsh's own in whose code the error began
    config_key: str | None = None  # what it failed to read, since the row has no config
    refused_request: RefusedRequest | None = None


class Suspect(NamedTuple):
    """A row that had a hand in a turn that went wrong."""

    row: ObservedRow | None
    # wrote: the prompt text at fault. assembled: it could change the prompt. interrupted: it did not pass an event on.
    # routed: it changed the model. prolonged: it sent the agent further messages.
    # registered: what the error names. changed: what an event returns. tried: a further trial passed without it.
    how: Literal[
        "wrote", "assembled", "threw", "stalled", "interrupted", "routed", "prolonged", "registered", "changed", "tried"
    ]
    event: str | None


class ObservedRoute(NamedTuple):
    """The model that a turn asked for."""

    provider: str
    model: str
    chooser: ObservedRow | None  # the row that chooses it; None if the app's client does
    adapter: ObservedRow | None  # the row that registered the provider
    providers: tuple[str, ...]  # all that are registered


class Turn(NamedTuple):
    """One turn of a new session, in which the stand-in for the model calls a tool and then answers."""

    outcome: Literal["passed", "failed", "hung", "not-run"]
    error: str | None
    code: str | None  # dsh's code for the error
    requested: bool  # it got as far as a request
    route: ObservedRoute
    suspects: tuple[Suspect, ...]  # the likeliest first
    frames: tuple[Frame, ...]
    clash: Clash | None
    period: tuple[float, float | None]  # when it began and ended, as in `Denial.at`
    not_judged: Message = EMPTY  # why it proves nothing, if the seal may have made it fail
    stage: Literal["start", "call", "after-call"] = "start"  # where it ended; in `call` only the tool call failed


@frozen
class ObservedTool:
    name: str
    row: ObservedRow | None  # None comes with a gap


@frozen
class ObservedSurface:
    """The tools of a new agent. With an `error` no request can be made, and every tool is withheld."""

    sent: tuple[ObservedTool, ...]  # in the order of the request
    withheld: tuple[ObservedTool, ...]  # registered, but not sent
    error: str | None
    turn: Turn | None = None  # None if none was asked for, and for the host's agent where there are presets
    skills: tuple[str, ...] = ()  # those that plugins register for the model, and not those in folders
    is_unlisted: bool = False  # the seal may be why no request was made, so the lists say nothing

    @property
    def names(self) -> list[str]:
        return [tool.name for tool in self.sent]


@frozen
class ObservedPreset:
    id: str
    broken: str | None  # dsh's reason for not mounting it
    tools: ObservedSurface | None


class WebProvider(NamedTuple):
    kind: str  # "search provider" or "fetch provider"
    name: str
    is_usable: bool


@frozen
class Observation:
    outcome: Literal["ready", "failed", "hung"]
    rows: tuple[ObservedRow, ...]
    launcher_services: tuple[str, ...]
    host: ObservedSurface | None  # for an agent of no preset; None if the boot ended before it could be asked
    presets: tuple[ObservedPreset, ...]
    default_preset: str | None  # which need not exist
    listed_at: float | None  # when the tools of a session were first settled, as in `Denial.at`
    gaps: tuple[str, ...]  # what could not be seen, and why
    model_providers: tuple[str, ...] = ()
    web_providers: tuple[WebProvider, ...] = ()
    ended_by: str | None = None  # the mark of the row that made dsh exit
    exit_frames: tuple[Frame, ...] = ()
    page: ObservedPage | None = None  # set if a browser was asked to open it

    def preset(self, preset_id: str) -> ObservedPreset | None:
        return next((preset for preset in self.presets if preset.id == preset_id), None)

    def turn(self, preset_id: str | None) -> Turn | None:
        """Return the turn of a session of this preset, or the one without a preset if the boot showed none."""
        preset = self.preset(preset_id) if preset_id else None
        surface = preset.tools if preset else self.host
        return surface.turn if surface else None

    @property
    def turns(self) -> list[Turn]:
        return [turn for preset in (None, *(each.id for each in self.presets)) if (turn := self.turn(preset))]


class RunningRow(NamedTuple):
    id: str  # dsh makes one up for a row that has none
    package: str


@frozen
class Boot:
    """One contained boot. Paths in it are those of the real home."""

    observation: Observation | None  # None if dsh ended, or froze, before the probe could write
    status: int | None  # None if it hung
    stderr: str
    seconds: float
    notices: tuple[Finding, ...] = ()
    denials: tuple[Denial, ...] = ()
    is_sealed: bool = False
    last_running: RunningRow | None = None  # without an observation: the plugin that was starting at the end, if known

    @property
    def refused_hosts(self) -> tuple[str, ...]:
        """Each `host:port` that the boot was kept from reaching."""
        return tuple(dict.fromkeys(denial.target for denial in self.denials if denial.kind == "connection"))

    @property
    def met_a_taken_port(self) -> bool:
        errors = [row.error or "" for row in self.observation.rows] if self.observation else []
        return any(PORT_TAKEN in text for text in (self.stderr, *errors))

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

    def row(index: int | None) -> ObservedRow | None:
        return None if index is None else rows[index]

    def turn(data: dict[str, Any] | None) -> Turn | None:
        if not data:
            return None
        to = data["route"]
        chooser, adapter = row(to["chooser"]), row(to["adapter"])
        route = ObservedRoute(to["provider"], to["model"], chooser, adapter, tuple(to["providers"]))
        suspects = tuple(Suspect(row(each["row"]), each["how"], each["event"]) for each in data["suspects"])
        what = data["outcome"], data["error"], data["code"], data["requested"]
        return Turn(*what, route, suspects, _frames(data), _clash(data), tuple(data["period"]), stage=data["stage"])

    def tools(listed: list[dict[str, Any]]) -> tuple[ObservedTool, ...]:
        return tuple(ObservedTool(tool["name"], row(tool["row"])) for tool in listed)

    def surface(data: dict[str, Any] | None) -> ObservedSurface | None:
        if not data:
            return None
        listed = tools(data["sent"]), tools(data["withheld"])
        return ObservedSurface(*listed, data["error"], turn(data["turn"]), tuple(data["skills"]))

    return Observation(
        report["outcome"],
        rows,
        tuple(report["launcher"]),
        surface(report["host"]),
        tuple(ObservedPreset(item["id"], item["broken"], surface(item["tools"])) for item in report["presets"]),
        report["defaultPreset"],
        report["listedAt"],
        tuple(report["gaps"]),
        tuple(report["modelProviders"]),
        tuple(WebProvider(*each) for each in report["webProviders"]),
        report["endedBy"]["mark"],
        _frames(report["endedBy"]),
        page=read_page(report.get("page")),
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
        _frames(data),
        tuple(data["complaints"]),
        ObservedServer(**data["server"]) if data["server"] else None,
        _clash(data),
        data["mark"],
        data.get("failedAt"),
        data.get("thrownIn"),
        data.get("configKey"),
        RefusedRequest(**data["refusedRequest"]) if data.get("refusedRequest") else None,
    )


def _frames(data: dict[str, Any]) -> tuple[Frame, ...]:
    return tuple(Frame(**frame) for frame in data["frames"])


def _clash(data: dict[str, Any]) -> Clash | None:
    return Clash(**data["clash"]) if data["clash"] else None
