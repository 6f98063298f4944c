"""The model providers of a profile, the route of a new session, and what keeps either from working."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from dshconf.base.findings import Related, close_matches, if_not, question, sole
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.remedies import Blank
from dshconf.mount.config_schemas import held_at, schema_at
from dshconf.mount.provider_configs import ADD_KEY, Definition, defined_providers, definition, the_providers
from dshconf.mount.registrants import registrants
from dshconf.mount.row_names import named
from dshconf.mount.state import Mount, Mounted, Stop, once_per_mount
from dshconf.runtime import roles
from dshconf.syntax.values import ABSENT, KeyPath, Value, is_js, value_at

KIND, ROUTE_RULE, PROVIDER_RULE = "model provider", "bad-model-route", "unusable-provider"
_KEY_HEADERS = {"authorization", "x-api-key", "cf-aig-authorization"}


class Route(NamedTuple):
    """What a row chooses for a new session. An undecided part is its expression."""

    chooser: Mounted
    provider: Value
    model: Value
    effort: Value


@frozen(eq=False)
class Provider:
    """A provider that one of dsh's own adapters registers, if its row runs."""

    name: str
    adapter: Mounted
    mount: Mount

    @property
    def is_defined(self) -> bool:
        """Whether a config defines it. If not, it is DeepSeek's, and passes any model's name on to its server."""
        return self.adapter.row.name == roles.MODEL_ROUTER

    @property
    def key(self) -> KeyPath:
        return ("providers", self.name) if self.is_defined else ()

    def setting(self, *key: str) -> Value:
        return held_at(self.adapter.config, *self.key, *key)

    @property
    def key_variable(self) -> str | None:
        """The variable that holds its key, if that is known."""
        variable = self.setting("apiKeyEnv")
        if variable is ABSENT and self.name == roles.DEFAULT_PROVIDER:
            return roles.DEFAULT_KEY
        return variable if isinstance(variable, str) else None

    @cached_property
    def definition(self) -> Definition | None:
        return definition(self.name, self.setting(), self.mount.inputs.builtin_models) if self.is_defined else None

    @property
    def models(self) -> list[str]:
        if self.is_defined:
            return list(self.definition.efforts) if self.definition else []
        if isinstance(listed := self.setting("models"), list):
            return [model["id"] for model in listed if isinstance(value_at(model, "id"), str)]
        return list((schema_at(self.adapter.package.plugin.schema, ("models",)) or {}).get("defaultIds", ()))

    def efforts(self, model: str) -> tuple[str, ...] | None:
        """Return the reasoning efforts that a model takes, or None if they are not known."""
        if self.is_defined:
            return self.definition.efforts.get(model) if self.definition else None
        schema = schema_at(self.adapter.package.plugin.schema, ("reasoningEffort",)) or {}
        return ("off",) if self.setting("thinking") == "disabled" else tuple(schema.get("enum", ())) or None

    def faults(self, model: str | None = None) -> Iterator[Stop]:
        """Yield what is wrong with its definition, for one model or for any."""
        if not (found := self.definition):
            return
        for flaw in found.flaws:
            if model is None or flaw.model in (None, model):
                yield self.adapter.stop_at(PROVIDER_RULE, flaw.message, flaw.hint, *self.key, *flaw.key)
        if not (found.is_builtin or self._has_key_setting) and found.efforts:
            message = msg('provider "{name}" has no `apiKeyEnv`, without which dsh sends it nothing', name=self.name)
            yield self.adapter.stop_at(PROVIDER_RULE, message, ADD_KEY, *self.key)

    @property
    def _has_key_setting(self) -> bool:
        headers = self.setting("headers")
        in_header = is_js(headers) or (isinstance(headers, dict) and _KEY_HEADERS & {name.lower() for name in headers})
        is_signed_in = any(name.endswith(f"/{self.name}") for name in stored_names(self.mount))
        return self.setting("apiKeyEnv") is not ABSENT or bool(in_header) or is_signed_in


def stored_names(mount: Mount) -> set[str]:
    """Return the names of the stored keys and sign-ins."""
    rows = (m for m in mount.scopes[None] if m.row.name == roles.CREDENTIALS and m.may_run)
    return {name for mounted in rows for name in mount.inputs.home.credentials(mounted.config).names}


def has_value(mount: Mount, variable: str) -> bool:
    """Tell whether dsh would find a key of this name, if it were started from here."""
    return bool(mount.inputs.decider.target.env.get(variable)) or variable in stored_names(mount)


def has_foreign_key_store(mount: Mount) -> bool:
    return any(m.is_foreign and m.may_run for m, _ in mount.providers.get("credentials", ()))


def lacking_key(mount: Mount) -> str | None:
    """Name the variable in which a new session would find no key, if dsh were started from here."""
    route = chosen_route(mount)
    if not (route and isinstance(route.provider, str)) or has_foreign_key_store(mount):
        return None
    provider = providers(mount).get(route.provider)
    variable = provider.key_variable if provider else None
    return variable if variable and not has_value(mount, variable) else None


@once_per_mount
def providers(mount: Mount) -> dict[str, Provider]:
    """Return the providers by name. Of two rows with one name, that which runs."""
    found: dict[str, Provider] = {}
    for mounted in sorted((m for m in mount.rows.values() if m.package.plugin.record), key=lambda m: m.may_run):
        names = defined_providers(mounted.config) if mounted.row.name == roles.MODEL_ROUTER else ()
        for name in (*names, *(taken.name for taken in mounted.names if taken.kind == KIND)):
            found[name] = Provider(name, mounted, mount)
    return found


def chosen_route(mount: Mount) -> Route | None:
    """Return the route of a new session. None if no row chooses one, or a client of the SDK names its own."""
    running = {mounted.row.name: mounted for mounted in mount.scopes[None] if mounted.may_run}
    chooser = running.get(roles.ACP_SERVER)
    if not chooser or held_at(chooser.config, "provider") is ABSENT:
        chooser = running.get(roles.DEFAULT_MODEL)
    if not chooser or roles.SDK_SERVER in running:
        return None
    # 0.1.x takes an effort only from settings.yaml.
    has_effort = schema_at(chooser.package.plugin.schema, ("reasoningEffort",)) or (
        chooser.saved and chooser.saved.origin_of("reasoningEffort")
    )
    effort = held_at(chooser.config, "reasoningEffort") if has_effort else ABSENT
    return Route(chooser, held_at(chooser.config, "provider"), held_at(chooser.config, "model"), effort)


@once_per_mount
def route_fault(mount: Mount) -> Stop | None:
    """Return why no request of a new session can be made. It has a `proviso` if a plugin may yet make up for that."""
    route = chosen_route(mount)
    if not (route and isinstance(route.provider, str)):
        return None
    known = providers(mount)
    provider = known.get(route.provider)
    if provider and provider.adapter.may_run:
        stop = _in_provider(route, provider) if isinstance(route.model, str) else None
    else:
        stop = _unregistered(route, known, mount)
    rerouters = registrants(mount, "model route").likely if stop else []
    if stop and rerouters and not stop.proviso:
        return replace(stop, proviso=msg("the plugin of {row} chooses another model", row=named(rerouters[0].row)))
    return stop


def _unregistered(route: Route, known: dict[str, Provider], mount: Mount) -> Stop | None:
    name, chooser = route.provider, route.chooser
    others = registrants(mount, KIND, name)
    routers = (m for m in mount.rows.values() if m.row.name == roles.MODEL_ROUTER and m.may_run)
    if others.likely or any(is_js(held_at(mounted.config, "providers")) for mounted in routers):
        return None
    if (provider := known.get(name)) and (stop := provider.adapter.stop):
        chosen = Related(chooser.origin_of("provider"), msg('its provider "{name}" is chosen here', name=name))
        return replace(stop, related=(*stop.related, chosen), proviso=others.proviso)
    hint, meant = unknown_provider_hint(name, known, mount)
    message = msg('no row registers the model provider "{name}"', name=name)
    stop = chooser.stop_at(ROUTE_RULE, message, hint, "provider", related=others.related)
    return replace(stop, suggestion=meant, proviso=others.proviso)


def unknown_provider_hint(name: str, known: dict[str, Provider], mount: Mount) -> tuple[Message, str | None]:
    """Return the next step for a name that no row registers, and the one provider that was probably meant."""
    running = [each for each, provider in known.items() if provider.adapter.may_run]
    is_default = roles.DEFAULT_PROVIDER in running and roles.DEFAULT_PROVIDER.startswith(name.lower() or " ")
    meant = [roles.DEFAULT_PROVIDER] if is_default else close_matches(name, running)
    router = next((m.row for m in mount.scopes[None] if m.row.name == roles.MODEL_ROUTER), None)
    if router and mount.inputs.builtin_models.of(name) and not meant:
        define = mount.inputs.command("set", router, f"config.providers.{name}.apiKeyEnv", Blank("VARIABLE"))
        return msg("it is built in, and needs only an entry: {command}", command=define), None
    return question(meant) or the_providers(running), sole(meant)


def _in_provider(route: Route, provider: Provider) -> Stop | None:
    chooser, model = route.chooser, route.model
    if fault := next(provider.faults(model), None):
        chosen = Related(chooser.origin_of("provider"), msg("it is chosen here"))
        return replace(fault, rule_id=ROUTE_RULE, related=(chosen,))
    if provider.definition and model not in provider.models:
        return unknown_model(provider, model, chooser, "model")
    key: KeyPath = ("reasoningEffort",)
    holder, effort = chooser, route.effort
    if effort is ABSENT and provider.is_defined and provider.setting("reasoning") != "off":
        holder, key, effort = provider.adapter, (*provider.key, "reasoning"), provider.setting("reasoning")
    efforts = provider.efforts(model)
    if not isinstance(effort, str) or efforts is None or effort in efforts:
        return None
    message = msg(
        'model "{model}" of provider "{provider}" does not take the reasoning effort "{effort}"',
        model=model,
        provider=provider.name,
        effort=effort,
    )
    hint = msg("remove the key")
    if efforts:
        hint = msg("use {efforts}, or remove the key", efforts=listing(efforts, "or"))
    return holder.stop_at(ROUTE_RULE, message, hint, *key)


def unknown_model(provider: Provider, model: str, holder: Mounted, *key: str | int) -> Stop:
    """Say, at a key of `holder`, that a provider does not list a model."""
    elsewhere = [name for name, other in providers(provider.mount).items() if model in other.models]
    meant = [] if elsewhere else close_matches(model, provider.models)
    listed = listing(provider.models, limit=6)
    if elsewhere:
        hint = msg("it is a model of provider {names}", names=listing(elsewhere, "or"))
    elif not provider.is_defined:
        hint = question(meant) or msg("its models are {models}", models=listed)
    elif meant:
        hint = if_not(question(meant), msg("list it under the provider's `models`"))
    else:
        hint = msg("its models are {models}; or list it under the provider's `models`", models=listed)
    message = msg('provider "{provider}" does not list the model "{model}"', provider=provider.name, model=model)
    return replace(holder.stop_at(ROUTE_RULE, message, hint, *key), suggestion=sole(meant))
