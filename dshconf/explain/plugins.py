"""The third-party packages of a profile: whether each works, and what it brings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from dshconf.base.findings import Finding, cause_of
from dshconf.base.messages import EMPTY, Message, joined, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import NOT_IN_JSON, Key, result
from dshconf.composition.layers import Layer
from dshconf.composition.patches import url_path
from dshconf.composition.rows import Row
from dshconf.mount.blockers import boot_blockers
from dshconf.mount.dropped_events import vain_waits
from dshconf.mount.mcp_servers import server_fault
from dshconf.mount.observed_rows import culprits_of
from dshconf.mount.root_causes import Tracer
from dshconf.mount.row_names import named, shown_label
from dshconf.mount.state import Mount, Mounted, Stop
from dshconf.mount.tools import missing_program, surfaces, tools_by_row
from dshconf.mount.unverified import doubt
from dshconf.plugins.entry_points import package_of
from dshconf.plugins.installed_packages import InstalledPackage
from dshconf.syntax.values import as_text, value_at

if TYPE_CHECKING:
    from dshconf.mount.culprits import Culprits

PluginState = Literal["running", "off", "failed", "unknown"]


@result(is_local=Key("local"), cause=NOT_IN_JSON, fails_in_part=NOT_IN_JSON, is_ours=NOT_IN_JSON)
class PluginStatus(NamedTuple):
    """A third-party package, or a local plugin."""

    name: str  # a package's name, or a local plugin's file
    version: str | None
    is_local: bool
    state: PluginState  # running only if a boot showed it
    reason: Message | None  # why it is not running or not known to be, or which part of a running one has failed
    source: Literal["source", "boot"]  # what the state rests on
    tools: tuple[str, ...]  # in any preset
    all_tools_known: bool  # false if a boot may show more tools
    rows: tuple[str, ...]  # the ids of adds, then of patches
    adds: tuple[str, ...]  # the rows that its bundle inserts, and those that mount its code
    patches: tuple[str, ...]  # the other rows that its bundle changes
    cause: Finding | None = None  # the fault behind `reason`, if it has failed in whole or in part
    fails_in_part: bool = False  # by a boot or by its source, and `reason` says which part
    is_ours: bool = False  # it is dshconf's companion, to the byte, and is neither off nor at fault


class _Judged(NamedTuple):
    state: PluginState
    reason: Message
    cause: Finding | None = None
    fails_in_part: bool = False


@dataclass
class _Parts:
    """What a profile holds of one package."""

    layer: Layer | None = None
    installed: InstalledPackage | None = None
    rows: list[Mounted] = field(default_factory=list)  # those that its bundle inserts, and those of its plugins
    is_local: bool = False


def plugin_of(mount: Mount, row: Row) -> str | None:
    """Name the third-party package or the local file that a row's code comes from."""
    name, kind = row.name or "", mount.rows[row].package.kind
    if owner := mount.owner(row):
        return owner
    if kind not in ("local", "missing") or not name or mount.inputs.is_shipped(row.origin_of("name")):
        return None
    if name.startswith("file:"):
        return url_path(name)
    return name if kind == "local" else package_of(name)


def plugin_names(mount: Mount, installed: Sequence[InstalledPackage]) -> list[str]:
    return list(_gather(mount, installed))


def plugin_rows(mount: Mount, installed: Sequence[InstalledPackage]) -> dict[str, list[Mounted]]:
    return {name: parts.rows for name, parts in _gather(mount, installed).items()}


def plugins(mount: Mount, installed: Sequence[InstalledPackage], faults: Sequence[Finding]) -> list[PluginStatus]:
    """List the packages by name, then the local plugins. `faults` keep the package that they name from working."""
    sent = tools_by_row(mount)
    unlisted = {item.row for surface in surfaces(mount).values() for item in surface.unknown}
    found, culprits = [], culprits_of(mount)
    for name, parts in _gather(mount, installed).items():
        rows = tuple(mounted.row for mounted in parts.rows)
        patched = tuple(row for row in mount.rows if row not in rows and _is_patched_by(row, name))
        state, reason, cause, in_part = _state(mount, parts, patched, list(_own(faults, name, rows)), culprits)
        tools = tuple(sorted({tool for row in rows for tool in sent.get(row, ())}))
        version, source = _version(mount, parts), _source(mount, parts)
        is_whole = unlisted.isdisjoint(rows)
        labels = _labels([*rows, *patched]), _labels(rows), _labels(patched)
        status = PluginStatus(name, version, parts.is_local, state, reason or None, source, tools, is_whole, *labels)
        is_ours = any(mounted.package.is_ours for mounted in parts.rows if mounted.row.name == name)
        found.append(
            status._replace(cause=cause, fails_in_part=in_part, is_ours=is_ours and state != "off" and not cause)
        )
    return sorted(found, key=lambda status: (status.is_local, status.name))


def _labels(rows: Sequence[Row]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(shown_label, rows)))


def _own(faults: Sequence[Finding], name: str, rows: Sequence[Row]) -> Iterator[Finding]:
    """A local plugin is no package, so its faults are known by their row."""
    labels = {row.label for row in rows}
    return (fault for fault in faults if (fault.package == name if fault.package else fault.row in labels))


def _gather(mount: Mount, installed: Sequence[InstalledPackage]) -> dict[str, _Parts]:
    inputs = mount.inputs
    found: dict[str, _Parts] = defaultdict(_Parts)
    for layer in inputs.stack.layers:
        if layer.bundle and not layer.is_shipped:
            found[layer.name].layer = layer
    bundles = set(found)
    for row, mounted in mount.rows.items():
        if name := plugin_of(mount, row):
            found[name].rows.append(mounted)
            is_file = mounted.package.kind == "local" or (row.name or "").startswith("file:")
            found[name].is_local = is_file and name not in bundles
        if row.origin.layer in bundles and row.origin.layer != name:
            found[row.origin.layer].rows.append(mounted)
    servers = [mounted for mounted in mount.rows.values() if mounted.tool_prefix]
    for package in installed:
        for server in servers:
            if _runs(server, package) and server not in found[package.name].rows:
                found[package.name].rows.append(server)
        is_spare = (package.is_bundle or package.wanted_at) and not inputs.catalog.is_library(package.name)
        if is_spare or package.name in found:
            found[package.name].installed = package
    return found


def _runs(server: Mounted, package: InstalledPackage) -> bool:
    """Tell whether an MCP server's command line names a package, a file in it, or one of its programs."""
    command, arguments = value_at(server.config, "command"), value_at(server.config, "args")
    arguments = arguments if isinstance(arguments, list) else []
    words = [as_text(word).replace("\\", "/") for word in (command, *arguments)]
    programs = package.manifest.get("bin") or {}
    programs = programs if isinstance(programs, dict) else [package.name.rpartition("/")[2]]
    is_npx = words[0].rpartition("/")[2].removesuffix(".cmd") == "npx"
    return any(
        f"/node_modules/{package.name}/" in f"/{word}"
        or (is_npx and word == package.name)
        or any(word.removesuffix(".cmd").endswith(f"node_modules/.bin/{program}") for program in programs)
        for word in words
    )


def _is_patched_by(row: Row, layer: str) -> bool:
    return any(event.patch.layer.name == layer for event in row.composition.replacements.get(id(row.data), ()))


def _version(mount: Mount, parts: _Parts) -> str | None:
    if parts.layer and parts.layer.bundle and parts.layer.bundle.found:
        return parts.layer.bundle.found.version
    if parts.installed:
        version = parts.installed.manifest.get("version")
        return version if isinstance(version, str) else None
    return next((version_of(mount, mounted) for mounted in parts.rows), None)


def version_of(mount: Mount, mounted: Mounted) -> str | None:
    """Return the version of the package that a row's plugin comes from. A local plugin has none."""
    if not (mounted.package.directory and mount.owner(mounted.row)):
        return None
    version = mount.inputs.stack.texts.optional_manifest(Path(mounted.package.directory, "package.json")).get("version")
    return version if isinstance(version, str) else None


def _source(mount: Mount, parts: _Parts) -> Literal["source", "boot"]:
    """A bundle without rows of its own is seen with the boot as a whole."""
    rows = [mounted for mounted in parts.rows if mounted.state != "off"]
    if not parts.rows and parts.layer and parts.layer.status == "loaded" and mount.boot:
        return "boot"
    return "boot" if rows and all(mounted.seen_in for mounted in rows) else "source"


def dead_server(mount: Mount, mounted: Mounted, culprits: Culprits | None) -> Stop | None:
    seen = culprits.seen.get(mounted.row) if culprits else None
    return missing_program(mount, mounted) or (server_fault(mount, mounted, seen) if seen else None)


def _failed_parts(rows: Sequence[Mounted], culprits: Culprits | None) -> Iterator[Stop]:
    for mounted in rows:
        if culprits and mounted.is_foreign and (seen := culprits.seen.get(mounted.row)) and seen.error:
            error = culprits.quote(seen.error)
            message = msg("a part of {row} failed in a real boot: {error}", row=named(mounted.row), error=error)
            yield culprits.blame(mounted.row, "partly-failed", message)


def _state(
    mount: Mount, parts: _Parts, patched: Sequence[Row], faults: Sequence[Finding], culprits: Culprits | None
) -> _Judged:
    layer, rows = parts.layer, [mounted for mounted in parts.rows if mounted.package.kind != "group"]
    if layer and layer.problems and layer.status != "loaded":
        return _Judged("failed", cause_of(layer.problems[0]), layer.problems[0])
    if not (layer or rows):
        if parts.installed and parts.installed.is_bundle:
            return _Judged("off", msg("it is not listed in dsh.profile.bundles"))
        return _Judged("off", msg("no row mounts it"))
    # A row that its patch breaks counts against it too.
    spoilt = [m for row in patched if (m := mount.rows[row]).stop and layer and m.stop.location.layer == layer.name]
    for mounted in (*rows, *spoilt):
        stop = mounted.stop
        if stop and (mounted.is_broken or (mounted.state == "off" and stop.rule.is_unintended)):
            root = Tracer(mount).chain(mounted.row, stop).root
            reason = joined([stop.message, EMPTY if root.location == stop.location else root.message], ": ")
            return _Judged("failed", reason, root.finding())
        if mounted.state == "on" and (stop := dead_server(mount, mounted, culprits)):
            return _Judged("failed", stop.message, stop.finding())
    if faults:
        return _Judged("failed", faults[0].message, faults[0])
    enabled = [mounted for mounted in rows if mounted.state != "off"]
    if rows and not enabled:
        return _Judged("off", next((mounted.stop.message for mounted in rows if mounted.stop), EMPTY))
    if any(boot_blockers(mount)) or mount.inputs.stack.fatal:
        return _Judged("unknown", msg("dsh does not start"))
    waits = [vain_waits(mount, mounted) for mounted in enabled]
    in_vain = [wait.finding for found in waits for wait in found]
    if in_vain and all(found and found[0].is_all for found in waits):
        return _Judged("failed", in_vain[0].message, in_vain[0])
    if all(mounted.seen_in for mounted in enabled) and (enabled or mount.boot):
        flaws = [*(stop.finding() for stop in _failed_parts(enabled, culprits)), *in_vain]
        return _Judged("running", flaws[0].message, flaws[0], True) if flaws else _Judged("running", EMPTY)
    if in_vain:
        return _Judged("unknown", in_vain[0].message, fails_in_part=True)
    return _Judged("unknown", next(filter(None, map(doubt, enabled)), msg("no boot has shown it")))
