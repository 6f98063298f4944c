"""Find what keeps a whole profile or preset from reaching the model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator

from dshconf.base.findings import Location, close_matches, question, sole
from dshconf.base.messages import Message, joined, listing, msg, plural, quoted
from dshconf.base.remedies import Command
from dshconf.composition.rows import Row
from dshconf.mount.config_schemas import held_at
from dshconf.mount.damaged_state import stop_for
from dshconf.mount.observed_rows import culprits_of
from dshconf.mount.renamed_presets import renamed_preset
from dshconf.mount.resolve_services import lack, session_clashes
from dshconf.mount.row_names import named
from dshconf.mount.state import LONGEST_ERROR, Mount, Mounted, Stop, once_per_mount, realm_of, stop_at, undecided_key
from dshconf.mount.unversioned_packages import unversioned
from dshconf.runtime import roles
from dshconf.runtime.behaviours import BASE_BUNDLE
from dshconf.runtime.plugin_facts import is_pseudo_service
from dshconf.syntax.values import ABSENT, Value, is_js

Blocker = tuple[Row | None, Stop]
_PRESET_SERVICE = "agentPresets"


def preset_registry(mount: Mount) -> Row | None:
    offers = [mounted for mounted, _ in mount.providers.get(_PRESET_SERVICE, ()) if mounted.state != "off"]
    return offers[-1].row if offers else None


def _default_key(mount: Mount) -> tuple[Mounted, str, Value] | None:
    """The registry, the key of it that names the default preset, and what that holds."""
    if registry := preset_registry(mount):
        mounted = mount.rows[registry]
        for key in ("selectedDefault", "default"):
            if isinstance(value := held_at(mounted.config, key), str) or is_js(value):
                return mounted, "default" if is_js(mounted.config) else key, value
    return None


def default_preset(mount: Mount) -> tuple[str, Location] | None:
    """Return the preset of a new session and the line that chooses it. None also if only a boot can tell."""
    if not (found := _default_key(mount)):
        return None
    registry, key, name = found
    if is_js(name) and mount.observation:
        name = mount.observation.default_preset
    return (name, registry.origin_of(key)) if isinstance(name, str) else None


def undecided_default(mount: Mount) -> tuple[Row, Stop] | None:
    """Return the registry and the doubt, if there are presets and only a boot can tell which is the default."""
    found = _default_key(mount)
    if not found or found[0].is_broken or default_preset(mount):
        return None
    return found[0].row, undecided_key(found[0].row, found[1])


def boot_blockers(mount: Mount) -> Iterator[Blocker]:
    """Yield the failed rows without which dsh exits, and the failure of a real boot that did not start."""
    for mounted in mount.scopes[None]:
        if mounted.stop and mounted.is_broken and mount.is_required(mounted.row):
            yield mounted.row, mounted.stop
    if blocked := mount.inputs.home.blocked_links:
        yield from ((None, stop_for(each)) for each in blocked)
    elif mount.boot and not mount.boot.started:
        lines = [line for line in mount.boot.stderr.splitlines() if line.strip() and not line.startswith("    at ")]
        ending = msg("dsh exited with status {status}", status=mount.boot.status)
        if mount.boot.hung:
            ending = msg("dsh did not finish starting")
        said = mount.secrets.clip("\n".join(lines), min(LONGEST_ERROR, len("\n".join(lines[:4]))))
        message = joined([ending, " ".join(said.split())], ": ")
        hint = msg("find the patch at fault with `{command}`", command=Command("bisect"))
        culprits = culprits_of(mount)
        blamed = (culprits.crash(mount.boot.stderr, message) or culprits.ending(message)) if culprits else None
        if culprits and mount.boot.hung and (stuck := culprits.stuck_row()):
            blamed = mount.rows[stuck].stop
        yield None, blamed or Stop("failed-at-boot", message, Location(None, None), hint)


def preset_blockers(mount: Mount, preset: str) -> Iterator[Blocker]:
    """Yield what keeps a preset from mounting. One failed or waiting row breaks its whole preset."""
    if preset not in mount.scopes:
        yield None, _unknown_preset(mount, preset)
        return
    holders = [mounted for mounted in mount.scopes[None] if mounted.row.defines_preset == preset]
    if holders and all(not holder.may_run for holder in holders) and holders[-1].stop:
        yield holders[-1].row, holders[-1].stop
    racers = Counter(m.stop for m in mount.scopes[preset] if m.state == "unknown" and m.stop and m.stop.race)
    for mounted in mount.scopes[preset]:
        row = mounted.row
        # Whichever of two of its rows loses a race, the preset has a failed row.
        if mounted.stop and (mounted.is_broken or racers[mounted.stop] > 1):
            yield row, mounted.stop
        if mounted.state != "on":
            continue
        for need in mounted.certain_needs:
            if need.effect != "blocks" and _is_only_leaked(mount, row, need.service):
                yield row, lack(row, need)
        for provision in mounted.provides:
            service = provision.service
            if not provision.off_by and not is_pseudo_service(service) and realm_of(row, service) is None:
                message = msg(
                    '{row} provides the service "{service}" outside a realm, which a preset may not do',
                    row=named(row),
                    service=service,
                )
                hint = msg("put it in a group with `isolate: {{{name}: true}}`, or move it to the host", name=service)
                yield row, stop_at(row, "leaked-service", message, hint)


def _unknown_preset(mount: Mount, preset: str) -> Stop:
    chosen, holder = default_preset(mount), _default_key(mount)
    known = [name for name in mount.scopes if name]
    new_name = renamed_preset(mount.inputs.stack, preset)
    meant: str | None
    if new_name in known:
        meant, hint = new_name, msg('dsh has renamed "{old}" to "{new}"', old=preset, new=new_name)
    elif matches := close_matches(preset, known):
        meant, hint = sole(matches), question(matches)
    elif known:
        meant, hint = None, msg("the presets are {names}", names=listing(known))
    else:
        meant, hint = None, msg("the presets are none")
    place = chosen[1] if chosen else Location(None, None)
    key = ("config", holder[1]) if holder else ()
    message = msg('the default preset "{preset}" does not exist', preset=preset)
    return Stop("unknown-preset", message, place, hint, row=preset_registry(mount), key=key, suggestion=meant)


def _is_only_leaked(mount: Mount, row: Row, service: str) -> bool:
    """Tell whether only other presets provide a service, outside a realm. dsh unloads those, service and all."""
    if realm_of(row, service) is not None or is_pseudo_service(service):
        return False
    offers = [m for m, _ in mount.providers.get(service, ()) if m.may_run and realm_of(m.row, service) is None]
    if not offers or any(m.row.preset in (None, row.preset) for m in offers):
        return False
    return not any(m.may_run and m.package.hides_services for m in mount.scopes[None])


def will_not_mount(presets: Collection[str]) -> Message:
    return plural("preset {ids} will not mount", "presets {ids} will not mount", len(presets), ids=quoted(presets))


def request_blockers(mount: Mount, preset: str | None) -> Iterator[Blocker]:
    """Yield the faults with which dsh starts, and yet makes no request."""
    rows = mount.session_rows(preset)
    for mounted in rows:
        for need in mounted.certain_needs if mounted.state == "on" else ():
            if need.effect == "blocks" and mount.has(mounted.row, need.service) is False:
                yield mounted.row, lack(mounted.row, need)
    yield from session_clashes(mount, preset)
    yield from _without_app_or_model(mount)
    if (stops := list(unversioned(mount, rows))) and _needs_default_adapter([m for m in rows if m.state == "on"]):
        yield from stops
    if (roles.LOOP_SERVICE, None) not in mount.possible:
        loop = next((mounted for mounted, _ in mount.providers.get(roles.LOOP_SERVICE, ()) if mounted.stop), None)
        if loop and loop.stop:
            yield loop.row, loop.stop
        else:
            place = Location(None, str(mount.inputs.stack.profile.manifest_file))
            hint = msg("list {bundle} first", bundle=BASE_BUNDLE)
            yield None, Stop("missing-base-bundle", msg("no row runs an agent"), place, hint)


@once_per_mount
def _without_app_or_model(mount: Mount) -> list[Blocker]:
    """Nobody asks the model if the app is off, or its adapter. A third-party row could stand in for either."""
    host = mount.scopes[None]
    running = [mounted for mounted in host if mounted.may_run]
    foreign = [mounted for mounted in running if mounted.is_foreign]

    def has_stand_in(service: str) -> bool:
        return any(m.package.hides_needs or any(need.service == service for need in m.needs) for m in foreign)

    kinds = [(roles.APPS, "agents"), *([(roles.DEFAULT_ADAPTERS, "llm")] if _needs_default_adapter(running) else [])]
    found: list[Blocker] = []
    for plugins, service in kinds:
        rows = [mounted for mounted in host if mounted.row.name in plugins]
        if rows and rows[-1].stop and not any(m.row.name in plugins for m in running) and not has_stand_in(service):
            found.append((rows[-1].row, rows[-1].stop))
    return found


def _needs_default_adapter(running: list[Mounted]) -> bool:
    def held(plugin: str, *keys: str) -> list[Value]:
        return [held_at(mounted.config, *keys) for mounted in running if mounted.row.name == plugin]

    # An SDK client names its provider, and the server mounts the default adapter itself if no row has.
    definitions = held(roles.MODEL_ROUTER, "providers", roles.DEFAULT_PROVIDER)
    if held(roles.SDK_SERVER) or any(definition is not ABSENT for definition in definitions):
        return False
    providers = [name for name in held(roles.ACP_SERVER, "provider") if name is not ABSENT]
    return (providers or held(roles.DEFAULT_MODEL, "provider")) == [roles.DEFAULT_PROVIDER]
