"""Credentials, saved settings and stores that dsh refuses or passes over.

`failed_rows.py` reports those on which a row fails.
"""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.base.findings import Finding, Related, close_matches, notice, question, with_further_step
from dshconf.base.messages import joined, msg, plural, quoted
from dshconf.base.remedies import MIGRATE
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.editing.fixes.common_fixers import repair_file
from dshconf.home import credentials, saved_settings
from dshconf.mount.blockers import default_preset
from dshconf.mount.damaged_state import damaged_stores, stop_for
from dshconf.mount.row_names import named
from dshconf.mount.saved_settings import SavedSection, SavedSettings
from dshconf.mount.state import Mount
from dshconf.runtime import roles
from dshconf.syntax.values import Value, value_at


def check(context: CheckContext) -> Iterator[Finding]:
    mount = context.mount
    yield from _stores_of_plugins(mount)
    yield from _lost_default(context)
    if not (saved := mount.inputs.saved):
        return
    if error := saved.file.past_limit:
        name, cause = saved.file.path.name, error.cause
        message = msg("{file} is not checked, and this answer lacks its settings: {cause}", file=name, cause=cause)
        yield Finding(error.rule_id, "warning", message, msg("make the file smaller"), saved.file.location())
    is_imported = not context.stack.runtime.behaviour.settings_file
    if (damage := saved.file.damage) and is_imported:
        new_name = f"{damage.file.name}.imported"
        effect = msg("at its next boot dsh renames it to {file}, and every saved setting is lost", file=new_name)
        yield with_further_step(stop_for(damage).finding("warning", [effect]), msg("do so before dsh starts"))
    for section in saved.sections:
        yield from _refused(mount, section, is_imported)
    if is_imported and saved.sections:
        yield _pending(saved)


def _stores_of_plugins(mount: Mount) -> Iterator[Finding]:
    running = [mounted for mounted in mount.rows.values() if mounted.state != "off"]
    for name, damage in damaged_stores(running, mount.inputs).items():
        users = [m for m in running if m.package.kind != "shipped" and "storageDomain" in (n.service for n in m.needs)]
        owners = [m for m in users if m.package.words is None or name in m.package.words]
        if owners and not mount.inputs.catalog.has_store(name):
            related = [Related(m.row.origin, msg("it may be the store of {row}", row=named(m.row))) for m in owners[:3]]
            yield stop_for(damage).finding("warning", [msg("the plugin that keeps it cannot open it")], related)


def _refused(mount: Mount, section: SavedSection, is_imported: bool) -> Iterator[Finding]:
    refusal, row, name = section.refusal, section.row, section.name
    if refusal is None or (section.values is None and refusal.kind == "invalid"):
        return
    related: tuple[Related, ...] = ()
    if refusal.kind == "invalid":
        reason, hint = refusal.detail, msg("correct it")
    elif refusal.kind == "outranked" and row:
        reason = msg("{layer} sets the config of {row}", layer=refusal.detail, row=named(row))
        hint = msg("move the values there with `{command}`, or remove that config", command=MIGRATE)
        related = (Related(row.origin_of("config"), msg("this holds instead")),)
    elif (preset := value_at(section.values, "default")) and name == roles.SAVED_PRESET and is_imported:
        if not _is_lost(mount, preset):
            return
        reason = msg('it knows no such section, so "{preset}" is no longer the default preset', preset=preset)
        hint = msg("keep it with `{command}`", command=MIGRATE)
    elif name not in roles.SAVED_SECTIONS and (meant := _slips(name)) and all(r.id != name for r in mount.rows):
        reason, hint = msg("nothing reads it"), question(meant)
    else:
        return
    if is_imported:
        message = msg('dsh will not import the section "{section}", since {reason}', section=name, reason=reason)
    else:
        message = msg('dsh ignores the section "{section}", since {reason}', section=name, reason=reason)
    yield Finding(IGNORED.id, "warning", message, hint, section.file.location(name, *refusal.key), related)


def _is_lost(mount: Mount, preset: Value) -> bool:
    """Tell whether a saved default preset does not hold, though the user has chosen no other since."""
    default = default_preset(mount)
    return isinstance(preset, str) and bool(default and default[0] != preset and mount.inputs.is_shipped(default[1]))


def _lost_default(context: CheckContext) -> Iterator[Finding]:
    """Report the default preset that dsh's import has dropped."""
    mount = context.mount
    if context.stack.runtime.behaviour.settings_file or mount.inputs.saved or not _is_lost(mount, ""):
        return
    file = mount.inputs.home.imported_settings()
    if file and _is_lost(mount, preset := value_at(file.sections, roles.SAVED_PRESET, "default")):
        message = msg(
            'dsh dropped this section when it imported the file, so "{preset}" is no longer the default preset',
            preset=preset,
        )
        hint = msg("get it back with `{command}`, or delete the section", command=MIGRATE)
        yield Finding(IGNORED.id, "warning", message, hint, file.location(roles.SAVED_PRESET, "default"))


def _slips(name: str) -> list[str]:
    """Plugins have sections of their own, so only a name that is nearly one of dsh's counts."""
    return [known for known in close_matches(name, roles.SAVED_SECTIONS, 1) if abs(len(known) - len(name)) < 2]


def _pending(saved: SavedSettings) -> Finding:
    move = msg(
        "dsh moves {file} into the patch of the first profile that boots, and the answers here assume that it has",
        file=saved.file.path.name,
    )
    count, total = len(saved.by_row), len(saved.sections)
    if lost := quoted(section.name for section in saved.sections if not section.row):
        share = plural(
            "{count} section of {total} would move into this one, which has no row for {sections}",
            "{count} sections of {total} would move into this one, which has no row for {sections}",
            count,
            total=total,
            sections=lost,
        )
    else:
        share = plural(
            "{count} section of {total} would move into this one",
            "{count} sections of {total} would move into this one",
            count,
            total=total,
        )
    message = joined([move, share], "; ")
    return notice(PENDING.id, message, msg("keep a copy if other profiles need it too"), saved.file.location())


CREDENTIALS = CheckRule(credentials.RULE, Section.HOME, makes_private=True, from_behaviour="credentials")
"""dsh refuses `.credentials.yaml`, which stops `web`. Others may open it, or its YAML, `version` or shape is wrong.

dshconf shows no line of this file. The fix only mends its mode.

Bad (web):
```yaml ../../.credentials.yaml
version: '1'
refs: {}
```

Good:
```yaml ../../.credentials.yaml
version: 1
refs: {}
```
"""

SETTINGS = CheckRule(saved_settings.RULE, Section.HOME, fixes=(repair_file,), fixes_any_file=True)
"""`settings.yaml` does not parse. dsh 0.1.x will not start, and 0.2.1 renames the file and imports nothing.

Bad (headless):
```yaml ../../settings.yaml
agent-default-model:
  provider: deepseek-official
   model: deepseek-v4-pro
```

Good:
```yaml ../../settings.yaml
```
"""

IGNORED = CheckRule("ignored-setting", Section.HOME)
"""dsh passes over a whole section of `settings.yaml`, without a word.

It is invalid or misspelt. On 0.2.1 it may also be gone, or be for a row that the home patch or an overlay sets. A
default preset that was lost in the import is also reported, from `settings.yaml.imported`.

Bad (headless, dsh 0.1.5):
```yaml ../../settings.yaml
agent-default-model:
  model: 4
```

Good:
```yaml ../../settings.yaml
agent-default-model:
  model: deepseek-v4-pro
```
"""

PENDING = CheckRule("pending-settings", Section.HOME)
"""dsh 0.2.1 has yet to import `settings.yaml` into a profile's patch. The first `headless` run starts before it has.

Bad (headless):
```yaml ../../settings.yaml
agent-default-model:
  model: deepseek-v4-pro
```

Good:
```yaml ../../settings.yaml
```
"""

STORE = CheckRule("damaged-store", Section.HOME)
"""A store under `storages/` is cut short, or is no store. Its row fails, and with it the rows that need that one.

Bad (web):
```json ../../storages/schedule.json
{"unit": {"name": "schedule",
```

Good:
```json ../../storages/schedule.json
{"unit": {"name": "schedule", "version": 1}, "global": null, "tables": {}}
```
"""

LINK = CheckRule("blocked-link", Section.HOME, from_behaviour="links_own_packages")
"""A real folder lies in `profiles/node_modules` where dsh 0.1.x keeps a link to its own package. dsh will not start.

Bad (headless, dsh 0.1.5):
```json ../node_modules/@deepseek-ai/dsh-tools/package.json
{"name": "@deepseek-ai/dsh-tools"}
```

Good:
```json ../node_modules/@deepseek-ai/dsh-tools/package.json removed
```
"""
