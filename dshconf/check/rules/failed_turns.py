"""Turns that fail in a trial boot. One runs for each preset, up to a stand-in for the model."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.base import rules
from dshconf.base.findings import Finding, Severity
from dshconf.base.messages import Message, msg, quoted
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.mount.blockers import boot_blockers, preset_blockers, request_blockers
from dshconf.mount.failed_turn import has_default, presets_by_fault, turn_fault
from dshconf.mount.foreseen_turn import foreseen_faults
from dshconf.mount.state import Mount


def check(context: CheckContext) -> Iterator[Finding]:
    mount = context.mount
    if not (mount.boot and mount.boot.observation) or any(boot_blockers(mount)):
        return
    tried = [p for p in (None, *(preset.id for preset in mount.boot.observation.presets)) if mount.turn(p)]
    unexplained = (preset for preset in tried if not has_known_cause(mount, preset))
    found = presets_by_fault((preset, stop) for preset in unexplained if (stop := turn_fault(mount, preset)))
    has_hung = any(stop.rule is rules.TURN_HANGS for stop, _ in found)
    for stop, presets in found:
        severity: Severity = "error" if has_default(mount, presets) else "warning"
        if stop.rule is rules.TURN_HANGS:
            yield stop.finding(severity, [msg("dsh starts, and a turn never ends")])
        elif stop.rule is not rules.TURN_NOT_RUN:
            yield stop.finding(severity, [_effect(mount, presets, tried)])
        elif not has_hung:  # a turn that hangs leaves no time for those of other presets
            effect = msg("no turn of preset {presets} is known to work", presets=quoted(filter(None, presets)))
            yield stop.finding("warning", [msg("no turn is known to work") if presets == tried else effect])


def _effect(mount: Mount, failing: list[str | None], tried: list[str | None]) -> Message:
    stages = {turn.stage for preset in failing if (turn := mount.turn(preset))}
    if "start" in stages:
        return every_turn_fails(failing, tried)
    effect = msg("dsh starts, and a turn fails once the model has called a tool")
    if stages == {"call"}:
        effect = msg("dsh starts, and the model's tool calls fail")
    if failing == tried:
        return effect
    return msg("{effect}, in preset {presets}", effect=effect, presets=quoted(filter(None, failing)))


def every_turn_fails(failing: list[str | None], tried: list[str | None]) -> Message:
    """Name the failing presets, unless they are all that were tried."""
    if failing == tried:
        return msg("dsh starts, and every turn fails")
    return msg("dsh starts, and every turn of preset {presets} fails", presets=quoted(filter(None, failing)))


def has_known_cause(mount: Mount, preset: str | None) -> bool:
    """What is known to stop every request is reported as the cause, and the turn only follows from it."""
    is_blocked = any(request_blockers(mount, preset)) or (preset and any(preset_blockers(mount, preset)))
    return bool(is_blocked) or any(foreseen_faults(mount, preset))


TURN_FAILS = CheckRule("turn-fails", Section.TURNS, consequence=2)
"""With `--live`: dsh starts, and a turn or its tool call fails.

A plugin throws in one of its hooks, does not pass it on, or hands dsh something that it refuses. If the error points at
no plugin, further trials find the one without which the turn passes.

Bad (sdk-minimal --live):
```js hook.js
export function apply(ctx) {
  ctx.on('agent/pre-step', () => { throw new Error('no savepoint folder') })
}
```
```yaml
- insert:
    - {id: hook, name: ./hook.js}
```

Good:
```js hook.js
export function apply(ctx) {
  ctx.on('agent/pre-step', (step, next) => next())
}
```
"""

TURN_HANGS = CheckRule("turn-hangs", Section.TURNS)
"""With `--live`: a turn has not ended when the time of the trial is up.

Bad (sdk-minimal --live --timeout 20):
```js hook.js
export function apply(ctx) {
  ctx.on('agent/pre-step', () => new Promise(() => {}))
}
```
```yaml
- insert:
    - {id: hook, name: ./hook.js}
```

Good:
```js hook.js
export function apply(ctx) {
  ctx.on('agent/pre-step', (step, next) => next())
}
```
"""

TURN_NOT_RUN = CheckRule("turn-not-run", Section.TURNS)
"""With `--live`: the trial could not take a turn to its end, so it says nothing about real ones.

A plugin may need a host that the trial keeps it from, answer in the model's place, or wait for an answer that the
stand-in never gives. `--no-turn` does without the turn.

Bad (sdk-minimal --live):
```js hook.js
export function apply(ctx) {
  ctx.on('agent/turn-stopping', ({ agent }) => {
    const content = [{ type: 'text', text: 'Go on until you are done.' }]
    agent.steer({ id: crypto.randomUUID(), role: 'user', content, source: { kind: 'user' } })
  })
}
```
```yaml
- insert:
    - {id: hook, name: ./hook.js}
```

Good:
```js hook.js
export function apply() {}
```
"""
