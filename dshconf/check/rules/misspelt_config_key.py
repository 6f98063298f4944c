"""A config has a key that its plugin does not know. dsh passes over it without a word.

It is a warning if the key resembles a known one, has another name in this dsh, or belongs to another model adapter, and
otherwise a note.

Bad:
```yaml
- id: llm-deepseek
  config:
    baseUrl: http://127.0.0.1:8000
```

Good:
```yaml
- id: llm-deepseek
  config:
    baseURL: http://127.0.0.1:8000
```
"""

from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Finding, question, sole
from dshconf.base.messages import joined, listing, msg, quoted
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.editing.fixes.config_fixers import correct_key
from dshconf.mount.config_schemas import known_keys, schema_at, unknown_keys
from dshconf.mount.key_names import KeyAdvice, home_of_key, known_name
from dshconf.mount.row_names import named
from dshconf.mount.state import Mounted
from dshconf.syntax.values import KeyPath, dotted


def check(context: CheckContext) -> Iterator[Finding]:
    for mounted in context.configured:
        for path, guesses in unknown_keys(mounted.package.plugin.schema, mounted.config):
            if path[-1] in ("<<", "[object Object]"):
                continue
            key = dotted(("config", *path))
            message = msg(
                "the plugin of {row} does not know {key}, and dsh ignores it", row=named(mounted.row), key=key
            )
            advice = _advice(context, mounted, path, guesses)
            known = known_keys(schema_at(mounted.package.plugin.schema, path[:-1])) or ()
            hint = advice.hint if advice else msg("its keys are {keys}", keys=listing(known, limit=12))
            finding = mounted.stop_at(RULE.id, message, hint, *path).finding("warning" if advice else "note")
            yield replace(finding, suggestion=advice.name if advice else None)


def _advice(context: CheckContext, mounted: Mounted, path: KeyPath, guesses: list[str]) -> KeyAdvice | None:
    """What is known of a key comes before the nearest spelling."""
    plugin = mounted.row.name
    if advice := known_name(plugin, mounted.package.plugin.schema, mounted.config, path):
        return advice
    if home := home_of_key(context.inputs.catalog, plugin, path[-1]):
        return KeyAdvice(joined([home, question(guesses)], "; "), sole(guesses))
    if guesses and (version := _last_version_with(context, mounted, path)):
        hint = msg(
            "dsh {version} still read it; remove it, and see whether {keys}, which may differ in meaning, serves you",
            version=version,
            keys=quoted(guesses, "or"),
        )
        return KeyAdvice(hint)
    if guesses:
        return KeyAdvice(question(guesses), sole(guesses))
    if len(path) == 1 and path[0] in ("disabled", "enabled", "inject", "config"):
        return KeyAdvice(msg("it belongs beside `config`, not inside it; a row is switched off with `disabled: true`"))
    return None


def _last_version_with(context: CheckContext, mounted: Mounted, path: KeyPath) -> str | None:
    """Return the newest of the older versions of dsh in which one of its own plugins had this key."""
    from dshconf.runtime.older_versions import Former

    if mounted.is_foreign:
        return None
    for version, catalog in Former(context.stack.runtime).catalogs.items():
        old = catalog.plugin(mounted.row.name or "")
        if old and path[-1] in (known_keys(schema_at(old.schema, path[:-1])) or ()):
            return version
    return None


RULE = CheckRule(
    "misspelt-config-key",
    Section.CONFIGS,
    row_fixes=(correct_key,),
    consequence=2,
    fixes_any_file=True,
    from_catalog=True,
)
