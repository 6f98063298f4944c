"""Model routes, providers and prompt text with which dsh starts, and a turn fails. They are found without a boot."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from dshconf.base import rules
from dshconf.base.findings import Finding, Severity
from dshconf.base.messages import msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.check.rules.failed_turns import every_turn_fails
from dshconf.editing.fixes.common_fixers import use_suggestion
from dshconf.mount import models, prompt_variables
from dshconf.mount.blockers import boot_blockers, request_blockers
from dshconf.mount.failed_turn import has_default, presets_by_fault
from dshconf.mount.foreseen_turn import foreseen_faults
from dshconf.mount.state import Mount, Stop
from dshconf.syntax.values import ABSENT


def check(context: CheckContext) -> Iterator[Finding]:
    mount = context.mount
    failing = list(_failing_turns(context))
    yield from failing
    reported = {finding.location for finding in failing}
    for provider in models.providers(mount).values():
        faults = {stop.location: stop for stop in reversed(list(provider.faults()))} if provider.adapter.may_run else {}
        for place, stop in faults.items():
            if place not in reported:
                yield stop.finding("warning", [msg("its requests fail")])
    for stop in prompt_variables.plan_mode_faults(mount):
        yield stop.finding("warning", [msg("every turn in plan mode fails")])
    yield from _unlisted_model(mount)


def _failing_turns(context: CheckContext) -> Iterator[Finding]:
    mount = context.mount
    presets = mount.sessions
    faults = ((preset, stop) for preset in presets for stop in foreseen_faults(mount, preset))
    for stop, failing in presets_by_fault(faults):
        if stop.rule not in (rules.BAD_MODEL_ROUTE, rules.BAD_PROMPT_VARIABLE):
            # The row of the provider does not run. If that was reported, it explains this too.
            is_reported = any(request_blockers(mount, None)) or any(boot_blockers(mount))
            if is_reported or stop.service:
                continue
            stop = replace(stop, rule_id=BAD_MODEL_ROUTE.id)
        if name := _shared_unknown_provider(context, stop):
            from dshconf.check.provider_elsewhere import with_other_profile

            stop = with_other_profile(stop, name, context.inspection)
        severity: Severity = "error" if has_default(mount, failing) and not stop.proviso else "warning"
        yield stop.finding(severity, [every_turn_fails(failing, presets)])


def _shared_unknown_provider(context: CheckContext, stop: Stop) -> str | None:
    """Return the provider, if the fault is that no row registers it, and a file that all profiles read chooses it."""
    route = models.chosen_route(context.mount)
    if not (route and isinstance(route.provider, str)) or stop.location != route.chooser.origin_of("provider"):
        return None
    if stop.key != ("config", "provider") or stop.related:
        return None
    shared = [None, *(layer.name for layer in context.stack.layers if layer.kind == "home")]
    return route.provider if stop.location.layer in shared else None


def _unlisted_model(mount: Mount) -> Iterator[Finding]:
    """DeepSeek's adapter sends any name, and its server may know more models than dsh lists."""
    route = models.chosen_route(mount)
    provider = models.providers(mount).get(route.provider) if route and isinstance(route.provider, str) else None
    if not (route and provider and isinstance(route.model, str)) or provider.is_defined or not provider.models:
        return
    if route.model in provider.models or mount.inputs.is_shipped(route.chooser.origin_of("model")):
        return
    stop = replace(models.unknown_model(provider, route.model, route.chooser, "model"), rule_id=UNLISTED_MODEL.id)
    is_slip = any(SequenceMatcher(None, route.model.lower(), name).ratio() > 0.92 for name in provider.models)
    is_foreign = not route.model.lower().startswith("deepseek") and provider.setting("baseURL") is ABSENT
    effect = msg("dsh sends the name, and the server may refuse it")
    yield stop.finding("warning" if is_slip or is_foreign else "note", [effect])


BAD_MODEL_ROUTE = CheckRule(
    models.ROUTE_RULE, Section.TURNS, row_fixes=(use_suggestion,), consequence=2, fixes_any_file=True, from_catalog=True
)
"""The provider, model or reasoning effort of a new session cannot be used. Every turn fails.

No key is read, so one that is missing or wrong is not found.

Bad (headless):
```yaml
- id: agent-default-model
  config: {provider: deepseek, model: deepseek-v4-pro}
```

Good:
```yaml
- id: agent-default-model
  config: {provider: deepseek-official, model: deepseek-v4-pro}
```
"""

UNUSABLE_PROVIDER = CheckRule(
    models.PROVIDER_RULE, Section.TURNS, consequence=2, from_behaviour="defers_provider_flaws"
)
"""A provider of `llm-pi-ai` lacks its models, `api`, `baseURL` or `apiKeyEnv`, so a session that chooses it fails.

On dsh 0.1.2 and older, all but a missing `apiKeyEnv` fail the row itself.

Bad (headless):
```yaml
- id: llm-pi-ai
  config:
    providers:
      local: {api: openai-completions, baseURL: 'http://127.0.0.1:9/v1', models: [{id: small}]}
```

Good:
```yaml
- id: llm-pi-ai
  config:
    providers:
      local: {api: openai-completions, baseURL: 'http://127.0.0.1:9/v1', models: [{id: small}], apiKeyEnv: LOCAL_KEY}
```
"""

UNLISTED_MODEL = CheckRule("unlisted-model", Section.TURNS, row_fixes=(use_suggestion,), fixes_any_file=True)
"""The default model is not among those that DeepSeek's adapter lists. dsh sends its name all the same.

It is a warning if the name is nearly a listed one, or is not DeepSeek's at all, and otherwise a note.

Bad (headless):
```yaml
- id: agent-default-model
  config: {provider: deepseek-official, model: deepseek-v4-pr}
```

Good:
```yaml
- id: agent-default-model
  config: {provider: deepseek-official, model: deepseek-v4-pro}
```
"""

BAD_PROMPT_VARIABLE = CheckRule(prompt_variables.RULE, Section.TURNS, consequence=2, from_catalog=True)
"""Prompt text holds `{{name}}`, and no such variable is registered. Every turn fails.

Text that a plugin's code adds is judged only with `--live`.

Bad (headless):
```yaml
- id: system-prompt
  config:
    personaPrefix: 'Today is {{date}}.'
```

Good:
```yaml
- id: system-prompt
  config:
    personaPrefix: 'You run on {{model}}.'
```
"""
