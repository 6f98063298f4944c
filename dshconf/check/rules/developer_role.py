"""A model on a gateway has reasoning efforts, so dsh sends the system prompt in the role `developer`.

Many gateways refuse that role, and every turn then fails with HTTP 400. It is a note, since only the gateway can tell.
Either value of `supportsDeveloperRole` settles it.

Bad (headless):
```yaml
- id: llm-pi-ai
  config:
    providers:
      local:
        api: openai-completions
        baseURL: http://127.0.0.1:9/v1
        apiKeyEnv: LOCAL_KEY
        models: [{id: small, reasoningEfforts: {high: high}}]
```

Good:
```yaml
- id: llm-pi-ai
  config:
    providers:
      local:
        api: openai-completions
        baseURL: http://127.0.0.1:9/v1
        apiKeyEnv: LOCAL_KEY
        compat: {supportsDeveloperRole: false}
        models: [{id: small, reasoningEfforts: {high: high}}]
```
"""

from collections.abc import Iterator

from dshconf.base.findings import Finding
from dshconf.base.messages import Message, msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.mount import models
from dshconf.mount.config_schemas import held_at, schema_at
from dshconf.mount.models import Provider
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT, KeyPath, children, dotted

_SWITCH = ("compat", "supportsDeveloperRole")


def check(context: CheckContext) -> Iterator[Finding]:
    route = models.chosen_route(context.mount)
    for provider in models.providers(context.mount).values():
        if not (provider.adapter.may_run and provider.definition and _is_gateway(provider)):
            continue
        reasoning = _reasoning_models(provider)
        if not reasoning:
            continue
        is_chosen = route and route.provider == provider.name
        model = next((name for name in reasoning if route and is_chosen and name == route.model), next(iter(reasoning)))
        message = msg(
            'model "{model}" has reasoning efforts, so dsh sends its prompt in the role `developer`, '
            "which many gateways refuse with HTTP 400",
            model=model,
        )
        stop = provider.adapter.stop_at(RULE.id, message, _hint(context, provider), *provider.key, *reasoning[model])
        yield stop.finding("note")


def _is_gateway(provider: Provider) -> bool:
    """Tell whether it speaks one of OpenAI's protocols to a server of which neither dsh nor the user has said more."""
    address, api = provider.setting("baseURL"), provider.setting("api")
    if api is ABSENT and provider.name == "openai":
        api = "openai-responses"  # that of the built-in provider
    if api not in ("openai-completions", "openai-responses") or not isinstance(address, str):
        return False
    if provider.setting(*_SWITCH) is not ABSENT:
        return False
    if schema_at(provider.adapter.package.plugin.schema, (*provider.key, *_SWITCH)) is None:
        return False  # this dsh has no such switch
    if any(host in address for host in roles.TAKE_DEVELOPER_ROLE):
        return False
    is_known = provider.name in roles.SYSTEM_ROLE_PROVIDERS or any(host in address for host in roles.SYSTEM_ROLE_HOSTS)
    return api == "openai-responses" or not is_known


def _reasoning_models(provider: Provider) -> dict[str, KeyPath]:
    """Map the models that have efforts of their own, and no switch, to the key of those efforts."""
    found: dict[str, KeyPath] = {}
    for holder in ("models", "modelOverrides"):
        for key, settings in children(provider.setting(holder)):
            name = held_at(settings, "id") if holder == "models" else key
            efforts = held_at(settings, "reasoningEfforts")
            if isinstance(name, str) and isinstance(efforts, dict) and held_at(settings, *_SWITCH) is ABSENT:
                found[name] = (holder, key, "reasoningEfforts")
    return found


def _hint(context: CheckContext, provider: Provider) -> Message:
    adapter = provider.adapter
    if adapter.saved and adapter.saved.origin_of(*provider.key):  # no command edits settings.yaml
        return msg(
            'if yours does, add `compat: {{supportsDeveloperRole: false}}` to provider "{name}"', name=provider.name
        )
    key = dotted(("config", *provider.key, *_SWITCH))
    command = context.inputs.command("set", adapter.row, key, "false", place=adapter.origin_of(*provider.key))
    return msg("if yours does, run {command}", command=command)


RULE = CheckRule("developer-role", Section.TURNS, from_catalog=True)
