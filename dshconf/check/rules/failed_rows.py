"""Rows that will not run and tools that silently vanish, grouped by the one cause behind them.

`check` here reports every `Stop` of the mount, under whichever rule the stop names. The rules below are those of
rows that fail as they start; others are in `unloadable_plugins.py`, `services_and_presets.py` and `duplicates.py`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace

from dshconf.base import rules
from dshconf.base.findings import Finding, Related, Severity
from dshconf.base.messages import all_of, msg, plural, quoted
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.composition.rows import Row
from dshconf.editing.fixes.config_fixers import correct_key, split_arguments
from dshconf.mount import blockers
from dshconf.mount.judge_rows import empty_mcp_value
from dshconf.mount.plugin_advice import way_around, with_way_around
from dshconf.mount.resolve_services import lack, session_clashes
from dshconf.mount.root_causes import Chain, Tracer
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Stop
from dshconf.mount.taken_rows import TakenRow, taken_by_failure
from dshconf.mount.tools import missing_program
from dshconf.runtime.plugin_facts import PRESET_SCOPE, Need
from dshconf.syntax.values import same


@dataclass(eq=False, repr=False)
class _Failure:
    root: Stop
    links: dict[Related, None] = field(default_factory=dict)
    service: str | None = None  # the one that the root takes away
    victims: dict[Row, None] = field(default_factory=dict)
    tools: dict[str, None] = field(default_factory=dict)
    presets: dict[str, None] = field(default_factory=dict)
    taken: dict[TakenRow, None] = field(default_factory=dict)  # by the bundle of a row that fails
    fatal: bool = False
    mute: bool = False  # dsh starts, and makes no request


def check(context: CheckContext) -> Iterator[Finding]:
    mount = context.mount
    tracer, chosen = Tracer(mount), blockers.default_preset(mount)
    defaults = chosen[:1] if chosen else ()
    found: dict[Hashable, _Failure] = {}

    def add(row: Row | None, stop: Stop) -> _Failure:
        chain = tracer.chain(row, stop) if row else Chain((), stop)
        root = chain.root
        # Many shipped rows that lack one service have one cause between them.
        is_shared = root.service and mount.inputs.is_shipped(root.location)
        key = root.service if is_shared else (root.rule, root.location, *root.message.values())
        failure = found.setdefault(key, _Failure(root))
        failure.service = failure.service or (chain.links[-1] if chain.links else root).service
        failure.links.update(dict.fromkeys(chain.related))
        return failure

    for row, mounted in mount.rows.items():
        stop = mounted.stop
        displaced = stop and (stop.rule.is_clash or stop.rule.is_unintended or stop.rule is rules.UNREADABLE_MANIFEST)
        if stop and (mounted.is_broken or displaced):
            failure = add(row, stop)
            if stop.service and failure.root.location != stop.location:
                failure.victims[row] = None
            failure.fatal |= mounted.is_broken and mount.is_required(row)
            if failure.root is stop:
                failure.taken.update(dict.fromkeys(taken_by_failure(mount, mounted)))
            if mounted.is_displaced:
                failure.tools.update(dict.fromkeys(tool.name for tool in mounted.tools if not tool.off_by))
        elif mounted.state == "on":
            if stop := empty_mcp_value(mounted, mount.inputs):
                failure = add(row, stop)
                failure.fatal |= mount.is_required(row)
                if row.preset:
                    failure.presets[row.preset] = None
                    failure.mute |= row.preset in defaults
            elif stop := missing_program(mount, mounted):
                add(row, stop)
            for name, stop in _optional_gaps(mount, row):
                if not mount.inputs.is_shipped(tracer.chain(row, stop).root.location):
                    add(row, stop).tools[name] = None
    for preset in dict.fromkeys([*filter(None, mount.scopes), *defaults]):
        is_default = preset in defaults
        for holder, stop in blockers.preset_blockers(mount, preset):
            if is_default or not (holder and holder.defines_preset and mount.rows[holder].state == "off"):
                failure = add(holder, stop)
                failure.presets[preset] = None
                failure.mute |= is_default
        for row, stop in session_clashes(mount, preset):
            add(row, stop).mute |= is_default
    for holder, stop in blockers.request_blockers(mount, None):
        if holder:
            add(holder, stop).mute = True
    if not any(failure.fatal for failure in found.values()):
        for _, stop in blockers.boot_blockers(mount):
            add(None, stop).fatal = True
    unimportable: dict[str | None, list[Row]] = defaultdict(list)
    for row, mounted in mount.rows.items():
        if mounted.package.kind == "missing" and mounted.is_broken:
            unimportable[row.origin.layer].append(row)
    return (_finding(failure, mount, unimportable[failure.root.location.layer]) for failure in found.values())


def _optional_gaps(mount: Mount, row: Row) -> Iterator[tuple[str, Stop]]:
    """Yield the tools that lack a service, each with a stop at the line that asks for it."""
    for tool in mount.rows[row].tools:
        for service in () if tool.off_by else tool.needs:
            if service != PRESET_SCOPE and mount.has(row, service) is False and not _copies_gap(mount, row, service):
                yield tool.name, _gap(mount, row, tool.name, service)


def _gap(mount: Mount, row: Row, tool: str, service: str) -> Stop:
    history = mount.inputs.row_history
    first_tools = mount.rows[row].package.plugin.tools(history.key_history(row, "config")[0].value)
    is_old = any(service in old.needs and not old.off_by for old in first_tools)  # a restated row asks for nothing new
    place = history.first_origin(row) if is_old else row.origin_of("config")
    return replace(lack(row, Need(service, "fails"), tool=tool), location=place, key=())


def _copies_gap(mount: Mount, row: Row, service: str) -> bool:
    """Tell whether the user's own preset has a row as a shipped preset has it, which lacks that service too."""
    is_shipped = mount.inputs.is_shipped
    return bool(row.preset and not is_shipped(row.origin)) and any(
        twin.preset and twin.data == row.data and is_shipped(twin.origin) and mount.has(twin, service) is False
        for twin in mount.rows
    )


def _only_repeats(stop: Stop, mount: Mount) -> bool:
    """Tell whether a third-party bundle inserts a row just as dsh has it, as those made for older versions do."""
    winner = stop.row
    if stop.rule is not rules.DUPLICATE_ID or not winner or not mount.inputs.third_party_at(stop.location):
        return False
    twins = [row for row in mount.rows if row.slot == winner.slot and row is not winner]
    return bool(twins) and all(same(twin.data, winner.data) for twin in twins)


def _finding(failure: _Failure, mount: Mount, unimportable: list[Row]) -> Finding:
    """`unimportable` holds such rows of the layer that the root is in."""
    root, effects = failure.root, []
    is_broken = root.row is not None and mount.rows[root.row].is_broken
    takes_something = root.rule is rules.DUPLICATE_ID and (failure.tools or failure.victims)
    if is_broken or takes_something or failure.fatal or failure.mute:
        root = with_way_around(mount, root)
    if victims := failure.victims:
        rows = quoted(dict.fromkeys(row.label for row in victims), limit=4)
        effect = plural(
            '{count} row cannot start for want of the service "{service}" ({rows})',
            '{count} rows cannot start for want of the service "{service}" ({rows})',
            len(victims),
            service=failure.service,
            rows=rows,
        )
        effects.append(effect)
    if failure.taken:
        effects.append(all_of((taken.what for taken in failure.taken), limit=3))
    if tools := [*failure.tools, *(tool for taken in failure.taken for tool in taken.tools)]:
        effects.append(msg("the model loses {tools}", tools=quoted(dict.fromkeys(tools))))
    if not failure.fatal:
        if failure.presets and root.rule is not rules.UNKNOWN_PRESET:
            effects.append(blockers.will_not_mount(failure.presets))
        elif failure.mute:
            effects.append(msg("no request can be made"))
        elif not effects and root.rule.loses_row:
            effects.append(msg("dsh warns, and goes on without the row"))
    severity: Severity = "error" if failure.fatal or failure.mute else "warning"
    if mount.inputs.is_shipped(root.location) and severity == "warning" and not root.rule.follows_variables:
        severity = "note"
    if _only_repeats(root, mount) and severity == "warning":
        severity, root = "note", replace(root, hint=msg("this does no harm, since the two rows are alike"))
    places = [*failure.links, *(Related(taken.location, taken.what) for taken in failure.taken)]
    finding = root.finding(severity, effects, places, fatal=failure.fatal)
    if not root.rule.is_deliberate:
        return finding
    # Switching on a provider that cannot be loaded would only bring its own fault back.
    is_doomed = root.rule is rules.ROW_DISABLED and root.row and mount.rows[root.row].package.source_fault
    if is_doomed and (victim := next((row for row in victims if mount.rows[row].is_foreign), None)):
        step = msg("to go on without {row}, {step}", row=named(victim), step=way_around(mount, victim))
        finding = replace(finding, hint=step)
    rule = "missing-service" if victims or root.service else "lost-provider"
    related = (*map(_meant_instead, unimportable[:2]), *finding.related)
    return replace(finding, rule_id=root.rule_id if root.rule is rules.NOT_A_GROUP else rule, related=related)


def _meant_instead(row: Row) -> Related:
    """People switch a shipped provider off to put their own in its place."""
    return Related(row.origin, msg("{row} may be meant to provide it, but cannot be imported", row=named(row)))


EXPRESSION_THROWS = CheckRule("expression-throws", Section.MISREAD, consequence=2)
"""A `!!js` expression throws for this platform and environment, which fails its row.

Bad:
```yaml
- id: tool-web
  disabled: !!js process.env.MODE.startsWith('offline')
```

Good:
```yaml
- id: tool-web
  disabled: !!js process.env.MODE?.startsWith('offline')
```
"""

INVALID_CONFIG = CheckRule(
    "invalid-config",
    Section.CONFIGS,
    row_fixes=(correct_key,),
    fixes_any_file=True,
    consequence=2,
    from_catalog=True,
)
"""A row's config fails its plugin's schema, so the row fails. Inside a preset, the whole preset fails.

The fix applies only where dsh has renamed a required key.

Bad:
```yaml
- id: tool-todo
  config:
    allowParallelInProgress: sometimes
```

Good:
```yaml
- id: tool-todo
  config:
    allowParallelInProgress: false
```
"""

MISSING_COMMAND = CheckRule("missing-command", Section.CONFIGS, row_fixes=(split_arguments,), fixes_any_file=True)
"""An MCP server's command is not found on this machine. dsh starts, says nothing, and has none of its tools.

dsh runs it without a shell, so a whole command line is taken for a program's name. The fix splits it.

Bad:
```yaml
- insert:
    - id: search
      name: '@deepseek-ai/dsh-mcp-client'
      config: {transport: stdio, serverName: search, command: no-such-program}
```

Good:
```yaml
- insert:
    - id: search
      name: '@deepseek-ai/dsh-mcp-client'
      config: {transport: streamable-http, serverName: search, url: 'http://127.0.0.1:8000/mcp'}
```
"""

FAILED_AT_BOOT = CheckRule("failed-at-boot", Section.SERVICES, from_catalog=True)
"""With `--live`: a row failed in a real boot, for a reason that no other rule can see.

Bad (sdk-minimal --live):
```js hello.js
export function apply() { throw new Error('no licence file') }
```
```yaml
- insert:
    - {id: hello, name: ./hello.js}
```

Good:
```js hello.js
export function apply() {}
```
"""
