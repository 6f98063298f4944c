"""The tools that the model is sent."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from dshconf.base import rules
from dshconf.base.findings import Finding
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, joined, listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import CHECK_LIVE
from dshconf.composition.rows import Row, check_preset
from dshconf.mount import blockers
from dshconf.mount.foreseen_turn import foreseen_faults
from dshconf.mount.observed_rows import match_rows
from dshconf.mount.root_causes import Tracer
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, Stop, once_per_mount, stop_at, undecided_key
from dshconf.mount.trial_phrases import in_words
from dshconf.runtime.plugin_facts import ToolFacts
from dshconf.syntax.values import value_at


class SentTool(NamedTuple):
    name: str
    row: Row | None  # None only if a boot showed a tool and not its row


class UndecidedRow(NamedTuple):
    """A row whose tools only a boot can list."""

    row: Row
    reason: Message
    tools: tuple[str, ...] = ()  # those that it may have


@frozen
class Surface:
    preset: str | None
    tools: tuple[SentTool, ...]
    unknown: tuple[UndecidedRow, ...] = ()
    blocked: Finding | None = None  # why no request is made at all
    withheld: tuple[SentTool, ...] = ()  # registered, and not sent because of `blocked`, `exclusive` or `doubt`
    exclusive: Row | None = None  # the row whose mode leaves only one tool
    doubt: Stop | None = None  # why no tool at all is sure to be sent

    @property
    def names(self) -> list[str]:
        return [tool.name for tool in self.tools]


def choose_preset(mount: Mount, wanted: str | None) -> str | None:
    """Return the named preset, else the default one, else None: there are no presets, or the default is undecided."""
    if wanted is not None:
        check_preset(list(mount.rows), wanted)
        return wanted
    chosen = blockers.default_preset(mount)
    return chosen[0] if chosen else None


def surfaces(mount: Mount) -> dict[str | None, Surface]:
    """Return the tools of each preset, or under None those of a profile that has none."""
    return {preset: surface(mount, preset) for preset in mount.sessions}


def tools_by_row(mount: Mount) -> dict[Row | None, set[str]]:
    """Map each row to the tools that it registers in any session, sent or not."""
    found = defaultdict(set)
    for each in surfaces(mount).values():
        for name, row in (*each.tools, *each.withheld):
            found[row].add(name)
    return found


def blocker(mount: Mount, preset: str | None) -> Finding | None:
    def traced(row: Row | None, stop: Stop, *effects: Message, fatal: bool = False) -> Finding:
        if row is None:
            return stop.finding("error")
        found = Tracer(mount).chain(row, stop)
        return found.root.finding("error", effects, found.related, fatal=fatal)

    no_request = msg("no request can be made")
    if found := next(blockers.boot_blockers(mount), None):
        return traced(*found, fatal=True)
    if preset and (found := next(blockers.preset_blockers(mount, preset), None)):
        return traced(*found, blockers.will_not_mount([preset]))
    if found := next(blockers.request_blockers(mount, preset), None):
        return traced(*found, no_request)
    if foreseen := next((each for each in foreseen_faults(mount, preset) if not each.proviso), None):
        return foreseen.finding("error", [no_request])
    turn = mount.turn(preset)
    if turn and not turn.requested and turn.outcome != "not-run":
        from dshconf.mount.failed_turn import turn_fault

        if fault := turn_fault(mount, preset):
            return fault.finding("error", [no_request])
    return None


@once_per_mount
def surface(mount: Mount, preset: str | None) -> Surface:
    """Return the tools of a session."""
    blocked = blocker(mount, preset)
    if preset is None and not blocked and (undecided := blockers.undecided_default(mount)):
        return _of_any_preset(mount, *undecided)
    if observed := _observed(mount, preset, blocked):
        return observed
    rows = mount.session_rows(preset)
    sure: dict[str, SentTool] = {}
    unknown: list[UndecidedRow] = []
    exclusive: SentTool | None = None
    may_exclude: tuple[Row, Stop] | None = None
    for mounted in rows:
        if mounted.state == "off":
            continue
        verdicts, doubts = _tools_of(mount, mounted)
        for tool, registered in verdicts:
            if registered:
                providers = (m.row for m, _ in mount.providers.get(tool.via or "", ()) if m.state == "on")
                owner = next(providers, mounted.row)
                sure[tool.name] = SentTool(tool.name, owner)
                exclusive = sure[tool.name] if tool.exclusive else exclusive
            elif registered is None and tool.exclusive:
                may_exclude = mounted.row, mounted.stop or undecided_key(mounted.row, "mode")
        unknown += doubts
    sure |= {tool.name: tool for tool in _contested(mount, rows) if tool.name not in sure}
    unknown = [
        item._replace(tools=tuple(n for n in item.tools if n not in sure))
        for item in unknown
        if not item.tools or set(item.tools) - set(sure)
    ]
    tools = tuple(sorted(sure.values(), key=lambda tool: tool.name))
    if blocked:
        return Surface(preset, (), (), blocked, tools)
    if exclusive:
        withheld = tuple(tool for tool in tools if tool != exclusive)
        return Surface(preset, (exclusive,), withheld=withheld, exclusive=exclusive.row)
    if may_exclude:
        row, doubt = may_exclude
        unknown = [u._replace(tools=(*u.tools, *sorted(sure))) if u.row is row else u for u in unknown]
        return Surface(preset, (), tuple(unknown), withheld=tools, doubt=doubt)
    return Surface(preset, tools, tuple(unknown))


@once_per_mount
def _tools_of(mount: Mount, mounted: Mounted) -> tuple[list[tuple[ToolFacts, bool | None]], list[UndecidedRow]]:
    """Tell whether a row registers each of its tools, and what is in doubt. Every preset asks for the host's rows."""
    verdicts = [(tool, is_registered(mount, mounted, tool)) for tool in mounted.tools]
    doubtful = tuple(tool.name for tool, registered in verdicts if registered is None)
    return verdicts, list(_unsure(mount, mounted, doubtful))


def _of_any_preset(mount: Mount, registry: Row, doubt: Stop) -> Surface:
    each = [surface(mount, preset) for preset in mount.scopes if preset]
    names = {name for found in each for name in chain(found.names, *(item.tools for item in found.unknown))}
    return Surface(None, (), (UndecidedRow(registry, doubt.message, tuple(sorted(names))),), doubt=doubt)


def is_registered(mount: Mount, mounted: Mounted, tool: ToolFacts) -> bool | None:
    needs = [mount.has(mounted.row, service) for service in tool.needs]
    if not mounted.may_run or False in needs or tool.off_by not in (None, *mounted.undecided):
        return False
    return None if mounted.state == "unknown" or None in needs or mounted.doubt_about(tool) else True


def _contested(mount: Mount, rows: list[Mounted]) -> Iterator[SentTool]:
    """A tool that both sides of a race register is there whichever wins."""
    sides: dict[Stop, list[Mounted]] = {}
    for mounted in rows:
        if mounted.state == "unknown" and mounted.stop and mounted.stop.rule is rules.DUPLICATE_TOOL:
            sides.setdefault(mounted.stop, []).append(mounted)
    for first, *others in sides.values():
        for tool in first.tools:
            is_shared = all(any(t.name == tool.name and not t.off_by for t in m.tools) for m in others)
            if others and is_shared and not tool.off_by:
                yield SentTool(tool.name, first.row)


def missing_program(mount: Mount, mounted: Mounted) -> Stop | None:
    """Report an MCP server whose command does not exist. It has no tools, and dsh says nothing."""
    command, row = value_at(mounted.config, "command"), mounted.row
    is_server = mounted.tool_prefix and value_at(mounted.config, "transport") != "streamable-http"
    if not (is_server and isinstance(command, str) and mount.inputs.has_program(command, mounted.config) is False):
        return None
    from dshconf.mount.mcp_commands import command_hint

    hint = command_hint(command, mounted, mount.inputs)
    message = msg('the command "{name}" of MCP server {row} is not found on this machine', name=command, row=named(row))
    return stop_at(row, "missing-command", message, hint, "config", "command")


def _unsure(mount: Mount, mounted: Mounted, doubtful: tuple[str, ...]) -> Iterator[UndecidedRow]:
    row, package = mounted.row, mounted.package
    if not mounted.may_run:
        return
    if mounted.not_judged:
        yield from _not_judged(mounted, mounted.not_judged, doubtful)
        return
    if mounted.seen_in and not doubtful:
        return
    if prefix := mounted.tool_prefix:
        if not missing_program(mount, mounted):
            yield UndecidedRow(row, msg("its MCP server lists the tools {prefix}* when it starts", prefix=prefix))
    elif package.hides_tools:
        names = (*doubtful, *package.possible_tools, "*")
        yield UndecidedRow(row, msg("its source does not plainly declare its tools"), names)
    elif package.kind == "copy":
        yield UndecidedRow(row, msg("it is loaded from the profile's own copy of {plugin}", plugin=row.name))
    elif doubtful:
        reason = msg("a service that it needs is in doubt")
        if mounted.undecided:
            reason = msg("config.{keys} cannot be decided", keys=listing(mounted.undecided))
        yield UndecidedRow(row, mounted.stop.message if mounted.stop else reason, doubtful)
    elif mounted.state == "unknown" and mounted.stop and (row.preset or mount.is_required(row)):
        yield UndecidedRow(row, joined([mounted.stop.message, msg("if it fails, no tool is sent")], "; "))


def _not_judged(mounted: Mounted, stop: Stop, unsent: tuple[str, ...]) -> Iterator[UndecidedRow]:
    """Yield a row that the seal kept something from, unless it is known to have no other tools than it showed."""
    package = mounted.package
    registered = {tool.name for tool in mounted.tools}
    names = (*unsent, *(name for name in package.possible_tools if name not in registered))
    if package.hides_tools:
        names = (*names, "*")
    if names or mounted.state == "unknown" or mounted.tool_prefix:
        yield UndecidedRow(mounted.row, stop.message, names)


def unjudged_owner(mount: Mount, found: Surface, tool: str) -> UndecidedRow | None:
    """Return a row that may have this tool, and whose tools a sealed boot could not list."""
    for item in found.unknown:
        mounted = mount.rows[item.row]
        prefix = mounted.tool_prefix
        is_servers = prefix and tool.startswith(prefix.partition("{")[0])
        is_unheard_of = "*" in item.tools and not mount.inputs.catalog.packages_with_tool(tool)
        if mounted.not_judged and (is_servers or is_unheard_of or tool in item.tools):
            return item
    return None


def _observed(mount: Mount, preset: str | None, blocked: Finding | None) -> Surface | None:
    observation = mount.ready
    if observation is None:
        return None
    seen_preset = observation.preset(preset) if preset else None
    seen = (seen_preset and seen_preset.tools) if preset else observation.host
    error = (seen_preset and seen_preset.broken) or (seen and seen.error)
    if error:
        message = msg("no request can be made: {error}", error=in_words(error))
        cause = Finding("failed-at-boot", "error", message, msg("see `{command}`", command=CHECK_LIVE))
        return Surface(preset, (), (), blocked or cause)
    if not seen or seen.is_unlisted:
        return None
    rows = {id(observed): row for row, observed in match_rows(mount, observation).items()}
    sent, withheld = (
        tuple(sorted(SentTool(t.name, rows.get(id(t.row))) for t in tools)) for tools in (seen.sent, seen.withheld)
    )
    if blocked:
        return Surface(preset, (), (), blocked, sent)
    only = (
        m.row
        for m in mount.rows.values()
        if m.row.preset in (None, preset) and any(t.exclusive and is_registered(mount, m, t) for t in m.tools)
    )
    shown = {tool.name for tool in (*sent, *withheld)}
    unknown: list[UndecidedRow] = []
    for mounted in mount.session_rows(preset):
        if mounted.not_judged:
            unsent = tuple(tool.name for tool in mounted.tools if tool.name not in shown and not tool.off_by)
            unknown += _not_judged(mounted, mounted.not_judged, unsent)
    return Surface(preset, sent, tuple(unknown), None, withheld, next(only, None))
