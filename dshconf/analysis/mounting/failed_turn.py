"""Explain a trial turn that did not pass, at the row or the line that is at fault."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from dshconf import rules
from dshconf.analysis.mounting.blockers import default_preset
from dshconf.analysis.mounting.boot_report import Turn
from dshconf.analysis.mounting.culprits import Culprits
from dshconf.analysis.mounting.model import Mount, Stop, named, stop_at
from dshconf.analysis.mounting.observed import culprits_of
from dshconf.composition.rows import Row
from dshconf.findings import Location, Related, did_you_mean
from dshconf.hints import ADD_UNSEALED, Command, Option, phrase
from dshconf.messages import listing
from dshconf.syntax.values import ABSENT, KeyPath, leaves, value_at

# dsh's codes for a route that leads nowhere, each with the key of the choice that it is about.
_ROUTE_KEYS = {
    "NO_ADAPTER": "provider",
    "UNKNOWN_MODEL": "model",
    "MODEL_UNSUPPORTED": "model",
    "UNSUPPORTED_REASONING_EFFORT": "reasoningEffort",
}
_PROVIDER_FAULTS = ("INVALID_CONFIG", "NO_KEY")
_DEEDS = {
    "threw": "throws in {event}",
    "stalled": "does not return from {event}",
    "interrupted": "does not pass {event} on",
    "routed": "chooses the model in {event}",
    "prolonged": "keeps a turn going",
}
_BAD_REFERENCE = re.compile(r'prompt variable (?:reference (?:at )?)?"(\{\{[^"…]*)')
_NOWHERE = Location(None, None)
_BISECT = phrase("find the patch or bundle at fault with ", Command("bisect"))


def presets_by_fault(faults: Iterable[tuple[str | None, Stop]]) -> list[tuple[Stop, list[str | None]]]:
    """List each fault once, with the presets whose turns it fails."""
    found: dict[tuple[rules.Rule, Location], tuple[Stop, list[str | None]]] = {}
    for preset, stop in faults:
        found.setdefault((stop.rule, stop.location), (stop, []))[1].append(preset)
    return list(found.values())


def has_default(mount: Mount, presets: Iterable[str | None]) -> bool:
    """Tell whether a new session would be one of these."""
    chosen = default_preset(mount)
    return not chosen or any(preset in (None, chosen[0]) for preset in presets)


def turn_of(mount: Mount, preset: str | None) -> Turn | None:
    """Return the turn that a session of this preset ran in a boot that started."""
    observation = mount.boot.observation if mount.boot and mount.boot.started else None
    return observation.turn(preset) if observation else None


def turn_fault(mount: Mount, preset: str | None) -> Stop | None:
    """Return why the turn of this preset failed, hung or proves nothing. None if it passed, or none was asked for."""
    turn = turn_of(mount, preset)
    if not turn or turn.outcome == "passed" or not (culprits := culprits_of(mount)):
        return None
    error = culprits.quote(turn.error or "it kept dsh too busy to answer")
    if turn.outcome == "not-run":
        stop = _by_plugin(culprits, turn, rules.TURN_NOT_RUN, "") or Stop("turn-not-run", "", _NOWHERE)
        hint = phrase("try a real session, or accept this with ", Option("no-turn"))
        if turn.follows_denial:
            hint = ADD_UNSEALED
        return replace(stop, message=f"the trial turn proves nothing: {error}", hint=hint)
    if turn.outcome == "hung":
        hint = phrase(_BISECT, ", or allow it longer with ", Option("timeout"))
        unplaced = Stop("turn-hangs", f"a turn did not end: {error}", _NOWHERE, hint)
        blamed = _by_plugin(culprits, turn, rules.TURN_HANGS, error)
        return (
            replace(blamed, hint=phrase(blamed.hint, "; if it is only slow, raise ", Option("timeout")))
            if blamed
            else unplaced
        )
    return (
        _in_prompt(culprits, turn, error)
        or _by_plugin(culprits, turn, rules.TURN_FAILS, error)
        or _in_route(culprits, turn, error)
        or _by_own_row(culprits, turn, error)
        or Stop("turn-fails", f"a turn failed: {error}", _NOWHERE, _BISECT)
    )


def _by_plugin(culprits: Culprits, turn: Turn, rule: rules.Rule, error: str) -> Stop | None:
    """Blame third-party code: what threw or stalled, else what the error came through or names, else what meddled."""
    traced = list(culprits.in_frames(turn.frames))
    deeds = [
        (suspect.how, row, _DEEDS[suspect.how].format(event=suspect.event))
        for suspect in turn.suspects
        if (row := culprits.row(suspect.row)) and culprits.is_foreign(row) and suspect.how in _DEEDS
    ]
    is_route = turn.code in (*_ROUTE_KEYS, *_PROVIDER_FAULTS)
    found = [
        *((row, deed) for how, row, deed in deeds if how in ("threw", "stalled", "prolonged")),
        *((row, "throws in a turn") for row, _ in traced if not is_route),
        *((row, "fails a turn") for row in culprits.named_in(error) if not is_route),
        *((row, deed) for how, row, deed in deeds if how == ("routed" if is_route else "interrupted")),
    ]
    if not found:
        return None
    row, deed = found[0]
    if rule is rules.TURN_FAILS and (clash := culprits.clash(row, turn.clash, error, "a turn fails")):
        return clash
    lines = [line for owner, line in traced if owner is row][:1]
    return culprits.blame(row, rule.id, f"{culprits.title(row)} {deed}: {error}", lines)


def _in_prompt(culprits: Culprits, turn: Turn, error: str) -> Stop | None:
    """Find who wrote a reference that dsh cannot fill in: a line of a config, or else a plugin's code."""
    if not (reference := _BAD_REFERENCE.search(error)):
        return None

    def suspects(how: str) -> list[Row]:
        return list(dict.fromkeys(row for s in turn.suspects if s.how == how and (row := culprits.row(s.row))))

    def message(row: Row) -> str:
        return f"{culprits.title(row)} adds prompt text that dsh cannot fill in: {error}"

    mount, writers = culprits.mount, suspects("wrote")[:1]
    # The row that builds the prompt adds its own text before the probe can see that.
    for row in writers or [row for row, seen in culprits.seen.items() if seen.state == "active" and not row.children]:
        held = (path for path, text in leaves(mount.rows[row].config) if isinstance(text, str) and reference[1] in text)
        if key := next((("config", *path) for path in held), None):
            hint = "take the double braces out, or name a variable that is registered"
            stop = stop_at(row, "bad-prompt-variable", message(row), hint, *key)
            return replace(stop, package=_author(culprits, row, key))
    rows = writers or [row for row in suspects("assembled") if culprits.is_foreign(row)]
    return culprits.blame(rows[0], "bad-prompt-variable", message(rows[0])) if len(rows) == 1 else None


def _author(culprits: Culprits, row: Row, key: KeyPath) -> str | None:
    """Return the third-party bundle that wrote a key, if one did."""
    layer = row.origin_of(*key).layer
    return layer if culprits.mount.inputs.is_third_party(layer) else None


def _in_route(culprits: Culprits, turn: Turn, error: str) -> Stop | None:
    route, rows = turn.route, culprits.mount.rows
    chooser, adapter = culprits.row(route.chooser), culprits.row(route.adapter)
    message = f'model "{route.model}" of provider "{route.provider}" cannot be used: {error}'
    if adapter and turn.code in _PROVIDER_FAULTS:
        path = ("config", "providers", route.provider)
        hint = "correct the provider here"
        if turn.code == "NO_KEY":
            hint = "add apiKeyEnv, and set that variable; any value does for a server that needs no key"
        chosen = [Related(rows[chooser].origin_of("provider"), "it is chosen here")] if chooser else []
        stop = rows[adapter].stop_at("bad-model-route", message, hint, *path[1:], related=chosen)
        return replace(stop, package=_author(culprits, adapter, path))
    if not chooser or not (turn.code in _ROUTE_KEYS or not (route.provider and route.model)):
        return None
    key = _ROUTE_KEYS.get(turn.code or "", "model" if route.provider else "provider")
    hint, related = f"choose another {key}", []
    if turn.code == "NO_ADAPTER":
        known = route.providers
        hint = did_you_mean(route.provider, known) or f"the providers are {listing(known) or 'none'}"
        broken = [row for row, seen in culprits.seen.items() if rows[row].is_broken and "llm" in seen.needs]
        related = [Related(row.origin, f"{named(row)} may be meant to provide it, but fails") for row in broken[:2]]
    stop = rows[chooser].stop_at("bad-model-route", message, hint, key, related=related)
    return replace(stop, package=_author(culprits, chooser, ("config", key)))


def _by_own_row(culprits: Culprits, turn: Turn, error: str) -> Stop | None:
    """Blame one of dsh's own plugins, which a config of the user's can make throw."""
    for suspect in turn.suspects:
        if suspect.how == "threw" and (row := culprits.row(suspect.row)):
            message = f"{named(row)} throws in {suspect.event}: {error}"
            return stop_at(row, "turn-fails", message, culprits.remedy(row), "config")
    # dsh's complaint about a key, such as `toolOrder`, begins with the key.
    key = error.partition(" ")[0]
    for row, mounted in culprits.mount.rows.items():
        if mounted.state == "on" and not culprits.is_foreign(row) and value_at(mounted.config, key) is not ABSENT:
            return stop_at(
                row, "turn-fails", f"config.{key} of {named(row)} is refused: {error}", "correct it", "config", key
            )
    return None
