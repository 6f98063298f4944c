"""Explain a trial turn that did not pass, at the row or the line that is at fault."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from dshconf.base import rules
from dshconf.base.findings import Location, Related, did_you_mean
from dshconf.base.messages import EMPTY, Message, either, joined, listing, msg
from dshconf.base.remedies import ADD_UNSEALED, Command, Option
from dshconf.composition.origins import NOWHERE
from dshconf.composition.rows import Row
from dshconf.mount.blockers import default_preset
from dshconf.mount.error_words import BAD_REFERENCE, OTHER_DRIVE, ROUTE_KEYS
from dshconf.mount.observed_rows import culprits_of
from dshconf.mount.provider_configs import ADD_KEY, the_providers
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Stop, stop_at
from dshconf.mount.trial_phrases import in_words
from dshconf.syntax.values import ABSENT, leaves, value_at

if TYPE_CHECKING:
    from dshconf.mount.boot_report import Turn
    from dshconf.mount.culprits import Culprits

_PROVIDER_FAULTS = ("INVALID_CONFIG", "NO_KEY")
START_ON_DRIVE_C = msg("start it in a folder on C:, or install dsh from npm")
_BISECT = msg("find the patch or bundle at fault with `{command}`", command=Command("bisect"))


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


def turn_fault(mount: Mount, preset: str | None) -> Stop | None:
    """Return why the turn of this preset failed, hung or proves nothing. None if it passed, or none was asked for."""
    turn = mount.turn(preset)
    if not turn or turn.outcome == "passed" or not (culprits := culprits_of(mount)):
        return None
    error = culprits.quote(turn.error or "")
    if turn.outcome == "not-run":
        stop = _by_plugin(culprits, turn, rules.TURN_NOT_RUN, "") or Stop("turn-not-run", EMPTY, NOWHERE)
        hint = msg("try a real session, or accept this with {option}", option=Option("no-turn"))
        if turn.not_judged:
            hint = ADD_UNSEALED
        stop = replace(stop, message=msg("the trial turn proves nothing"), hint=hint)
    elif turn.outcome == "hung":
        stop = _hang(culprits, turn, error)
    else:
        stop = (
            _by_evidence(culprits, turn, error)
            or _by_trials(culprits, turn)
            or _by_own_row(culprits, turn)
            or _by_own_key(culprits, error)
            or Stop("turn-fails", msg("a turn failed"), NOWHERE, _BISECT)
        )
    if stop.other:  # a clash, to which the error adds nothing
        return stop
    cause = turn.not_judged or in_words(error) or msg("it kept dsh too busy to answer")
    return replace(stop, message=joined([stop.message, cause], ": "))


def is_unexplained(culprits: Culprits, turn: Turn) -> bool:
    """Tell whether a turn failed, and nothing in its boot points at a plugin or at a line of a config."""
    error = culprits.quote(turn.error or "")
    return turn.outcome == "failed" and not (_by_evidence(culprits, turn, error) or _by_own_key(culprits, error))


def _by_evidence(culprits: Culprits, turn: Turn, error: str) -> Stop | None:
    if OTHER_DRIVE.search(error):
        return Stop(
            "turn-fails", msg("this wheel of dsh was started on another drive than C"), NOWHERE, START_ON_DRIVE_C
        )
    return (
        _in_prompt(culprits, turn, error)
        or _by_plugin(culprits, turn, rules.TURN_FAILS, error)
        or _in_route(culprits, turn)
    )


def _by_trials(culprits: Culprits, turn: Turn) -> Stop | None:
    rows = [row for suspect in turn.suspects if suspect.how == "tried" and (row := culprits.row(suspect.row))]
    if not rows:
        return None
    message = msg("a turn passes without {rows}, and fails otherwise", rows=listing(map(culprits.title, rows)))
    others = [Related(row.origin, msg("{row} is at fault too", row=culprits.title(row))) for row in rows[1:]]
    stop = culprits.blame(rows[0], rules.TURN_FAILS.id, message, others)
    if not others:
        return stop
    # An edit in the layer of the last row reaches the earlier ones too.
    command = culprits.mount.inputs.command("disable", rows[0], *(row.label for row in rows[1:]), place=rows[-1].origin)
    return replace(stop, hint=msg("to go on without them, switch them off with {command}", command=command))


def _hang(culprits: Culprits, turn: Turn, error: str) -> Stop:
    if blamed := _by_plugin(culprits, turn, rules.TURN_HANGS, error):
        step = msg("if it is only slow, raise {option}", option=Option("timeout"))
        return replace(blamed, hint=joined([blamed.hint, step], "; "))
    hint = either([_BISECT, msg("allow it longer with {option}", option=Option("timeout"))])
    return Stop("turn-hangs", msg("a turn did not end"), NOWHERE, hint)


def _by_plugin(culprits: Culprits, turn: Turn, rule: rules.Rule, error: str) -> Stop | None:
    """Blame third-party code: what threw or stalled, else what the error came through or names, else what meddled."""

    def suspects(*deeds: str) -> Iterator[tuple[Row, str, str | None]]:
        for suspect in turn.suspects:
            if suspect.how in deeds and (row := culprits.row(suspect.row)) and culprits.is_foreign(row):
                yield row, suspect.how, suspect.event

    found = list(suspects("threw", "stalled", "prolonged"))
    if turn.code in (*ROUTE_KEYS, *_PROVIDER_FAULTS):
        found += suspects("routed")
    else:
        found += [(row, "traced", None) for row, _ in culprits.in_frames(turn.frames)]
        found += suspects("registered")
        found += [(row, "named", None) for row in culprits.named_in(error)]
        found += suspects("interrupted")
    if not found:
        return None
    row, how, event = found[0]
    if rule is rules.TURN_FAILS and (clash := culprits.clash(row, turn.clash, error, msg("a turn fails"))):
        return clash
    return culprits.blame(row, rule.id, _deed(culprits.title(row), how, event), culprits.own_line(row, turn.frames))


def _deed(row: Message, how: str, event: str | None) -> Message:
    return {
        "threw": msg("{row} throws in {event}", row=row, event=event),
        "stalled": msg("{row} does not return from {event}", row=row, event=event),
        "interrupted": msg("{row} does not pass {event} on", row=row, event=event),
        "routed": msg("{row} chooses the model in {event}", row=row, event=event),
        "prolonged": msg("{row} keeps a turn going", row=row),
        "registered": msg("{row} gives dsh something that it refuses", row=row),
        "traced": msg("{row} throws in a turn", row=row),
        "named": msg("{row} fails a turn", row=row),
    }[how]


def _in_prompt(culprits: Culprits, turn: Turn, error: str) -> Stop | None:
    """Find who wrote a reference that dsh cannot fill in: a line of a config, or else a plugin's code."""
    if not (reference := BAD_REFERENCE.search(error)):
        return None

    def suspects(how: str) -> list[Row]:
        return list(dict.fromkeys(row for s in turn.suspects if s.how == how and (row := culprits.row(s.row))))

    def message(row: Row) -> Message:
        return msg("{row} adds prompt text that dsh cannot fill in", row=culprits.title(row))

    mount, writers = culprits.mount, suspects("wrote")[:1]
    # The row that builds the prompt adds its own text before the probe can see that.
    for row in writers or [row for row, seen in culprits.seen.items() if seen.state == "active" and not row.children]:
        held = (path for path, text in leaves(mount.rows[row].config) if isinstance(text, str) and reference[1] in text)
        if key := next((("config", *path) for path in held), None):
            hint = msg("take the double braces out, or name a variable that is registered")
            stop = stop_at(row, "bad-prompt-variable", message(row), hint, *key)
            return replace(stop, package=mount.inputs.third_party_at(stop.location))
    rows = writers or [row for row in suspects("assembled") if culprits.is_foreign(row)]
    return culprits.blame(rows[0], "bad-prompt-variable", message(rows[0])) if len(rows) == 1 else None


def _in_route(culprits: Culprits, turn: Turn) -> Stop | None:
    route, rows, inputs = turn.route, culprits.mount.rows, culprits.mount.inputs
    chooser, adapter = culprits.row(route.chooser), culprits.row(route.adapter)
    message = msg('model "{model}" of provider "{provider}" cannot be used', model=route.model, provider=route.provider)
    if adapter and turn.code in _PROVIDER_FAULTS:
        path = ("config", "providers", route.provider)
        hint = ADD_KEY if turn.code == "NO_KEY" else msg("correct the provider here")
        chosen = [Related(rows[chooser].origin_of("provider"), msg("it is chosen here"))] if chooser else []
        stop = rows[adapter].stop_at("bad-model-route", message, hint, *path[1:], related=chosen)
        return replace(stop, package=inputs.third_party_at(adapter.origin_of(*path)))
    if not chooser or not (turn.code in ROUTE_KEYS or not (route.provider and route.model)):
        return None
    key = ROUTE_KEYS.get(turn.code or "", "model" if route.provider else "provider")
    hint, related = msg("choose another {key}", key=key), []
    if turn.code == "NO_ADAPTER":
        hint = did_you_mean(route.provider, route.providers) or the_providers(route.providers)
        broken = [row for row, seen in culprits.seen.items() if rows[row].is_broken and "llm" in seen.needs]
        for row in broken[:2]:
            related.append(Related(row.origin, msg("{row} may be meant to provide it, but fails", row=named(row))))
    stop = rows[chooser].stop_at("bad-model-route", message, hint, key, related=related)
    return replace(stop, package=inputs.third_party_at(chooser.origin_of("config", key)))


def _by_own_row(culprits: Culprits, turn: Turn) -> Stop | None:
    """Blame one of dsh's own plugins, which a config of the user's can make throw."""
    for suspect in turn.suspects:
        if suspect.how == "threw" and (row := culprits.row(suspect.row)):
            message = _deed(named(row), suspect.how, suspect.event)
            return stop_at(row, "turn-fails", message, culprits.remedy(row), "config")
    return None


def _by_own_key(culprits: Culprits, error: str) -> Stop | None:
    """dsh's complaint about a key, such as `toolOrder`, begins with the key."""
    key = error.partition(" ")[0]
    for row, mounted in culprits.mount.rows.items():
        if mounted.state == "on" and not culprits.is_foreign(row) and value_at(mounted.config, key) is not ABSENT:
            message = msg("config.{key} of {row} is refused", key=key, row=named(row))
            return stop_at(row, "turn-fails", message, msg("correct it"), "config", key)
    return None
