"""The addresses that dsh calls, whether a key goes with the call, and which of them gets the prompts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from dshconf.analysis.audit.addresses import Address, is_loopback, read_address
from dshconf.analysis.audit.deployment import Deployment, Setting
from dshconf.analysis.audit.model import Fact, Risk
from dshconf.analysis.audit.plugin_tools import is_foreign
from dshconf.analysis.audit.surroundings import proxies
from dshconf.analysis.config_schemas import known_keys, schema_at
from dshconf.analysis.models import chosen_route, providers
from dshconf.analysis.mounting.model import Mounted, named
from dshconf.analysis.provider_configs import defined_providers
from dshconf.analysis.secrets.names import is_secret_place
from dshconf.composition.rows import children_path
from dshconf.installation.runtime import roles
from dshconf.installation.runtime.roles import ENDPOINTS, Endpoint
from dshconf.messages import listing
from dshconf.syntax.values import ABSENT, KeyPath, as_text, dotted, leaves, value_at

_ADDRESS_KEY = re.compile(r"(?i)(?:url|uri|endpoint|origin|proxy|api_?base)$")
_NOT_CALLED = ("publicUrl", "contactFormUrl")
_GETS_TOKEN = ("inferenceOrigin",)  # the one model address that an account's token may go to
_MODEL = Endpoint("model")
_DEEPSEEK_DOMAINS = (".deepseek.com", ".deepseeksvc.com")
_TRUST = "make sure that you trust whoever runs it"


class _Call(NamedTuple):
    """An address that a row may call. It is None if nobody can tell without a boot."""

    mounted: Mounted
    setting: Setting
    known: Endpoint
    address: Address | None
    source: str = ""  # the key or the variable that gives it
    provider: str | None = None  # of the router
    is_builtin: bool = False


def endpoints(deployment: Deployment) -> Iterator[Fact | Risk]:
    calls = [call for mounted in deployment.enabled for call in _calls(deployment, mounted)]
    purposes: dict[str, set[str]] = {}
    for call in calls:
        purposes.setdefault(str(call.address or "unknown"), set()).add(call.known.purpose)
        # One variable can move several rows.
        if call.source != call.known.variable or call is next(other for other in calls if other.source == call.source):
            yield from _judge(deployment, call)
    for mounted, setting, registry in _registries(deployment):
        purposes.setdefault(str(registry), {"packages"})
        if not registry.is_local:
            title = f"{named(mounted.row)} finds or fetches plugins at {registry}"
            values = ("registry", str(registry))
            yield Risk(
                "custom-endpoint",
                title,
                setting.location,
                _TRUST,
                mounted.row,
                values=values,
                evidence=setting.evidence,
            )
    for place, purpose in _mentioned(deployment):
        purposes.setdefault(place, {purpose})
    yield from _given_addresses(deployment, calls)
    for _, proxy in proxies(deployment):
        purposes.setdefault(str(proxy), {"proxy"})
    yield _route(deployment, calls)
    for place, uses in sorted(purposes.items(), key=lambda item: "model" not in item[1]):
        yield Fact("endpoints", f"{place} ({', '.join(sorted(uses))})", place == "unknown")
    yield from _tried(deployment, list(purposes))
    for mounted in deployment.enabled:
        if any(key.get("defaultOrigins") == [] for key in (known_keys(mounted.package.plugin.schema) or {}).values()):
            yield Fact("endpoints", f"public mirrors, when {_label(mounted)} downloads something")
    if any(tool.name == "web_fetch" for found in deployment.surfaces.values() for tool in found.tools + found.withheld):
        yield Fact("endpoints", "whatever the model asks for, through web_fetch")
    if any(value_at(m.config, "transport") != "streamable-http" for m in filter(is_foreign, deployment.enabled)):
        yield Fact("endpoints", "whatever the other code calls")


def _calls(deployment: Deployment, mounted: Mounted) -> Iterator[_Call]:
    row, known, schema = mounted.row, ENDPOINTS.get(mounted.row.name or ""), mounted.package.plugin.schema
    if children_path(row.data):
        return
    wanted: dict[KeyPath, Endpoint] = {}
    if known and not (known.unless and value_at(mounted.config, known.unless[0]) == known.unless[1]):
        wanted[known.key] = known
    written = (path for path in deployment.paths(mounted) if _ADDRESS_KEY.search(str(path[-1])))
    by_default = ((key,) for key, inner in (known_keys(schema) or {}).items() if "defaultOrigins" in inner)
    for path in (*written, *(path for path in by_default if path != _GETS_TOKEN)):
        if path[-1] not in _NOT_CALLED and not (known and path == known.key):
            is_route = row.name == roles.MODEL_ROUTER or path == _GETS_TOKEN
            wanted[path] = _MODEL if is_route else Endpoint(_label(mounted), sends_key=False)
    for path, endpoint in wanted.items():
        setting = deployment.setting(mounted, *path)
        call = _Call(mounted, setting, endpoint, None, f"{dotted(setting.path)} of {named(row)}")
        call = call._replace(provider=str(path[1])) if row.name == roles.MODEL_ROUTER and path[1:] else call
        urls = [url for _, url in leaves(setting.value)]
        if setting.doubt:
            yield call
        elif not setting.written and endpoint.variable and (given := deployment.variable(endpoint.variable)):
            call, urls = call._replace(source=endpoint.variable), [given]
        elif not setting.written:
            urls = (schema_at(schema, path) or {}).get("defaultOrigins", [endpoint.default])
        yield from (call._replace(address=at) for url in urls if isinstance(url, str) and (at := read_address(url)))
    if row.name == roles.MODEL_ROUTER:
        yield from _builtin_providers(deployment, mounted)


def _builtin_providers(deployment: Deployment, mounted: Mounted) -> Iterator[_Call]:
    """A provider without a `baseURL` sends to the hosts that the installation lists for it."""
    every, builtin = deployment.setting(mounted, "providers"), deployment.mount.inputs.builtin_models
    if every.doubt and not defined_providers(mounted.config):
        yield _Call(mounted, every, _MODEL, None)
    for name in defined_providers(mounted.config):
        setting = deployment.setting(mounted, "providers", name, "baseURL")
        call = _Call(mounted, replace(setting, location=mounted.origin_of("providers", name)), _MODEL, None)
        call, models = call._replace(provider=name, is_builtin=True), builtin.of(name)
        if setting.doubt:
            yield call._replace(setting=setting, is_builtin=False)
        elif (setting.value is ABSENT or not setting.written) and models != {}:
            urls = [model.url for model in (models or {}).values()]
            if moved := [
                given for key in roles.PROVIDER_VARIABLES.get(name, ()) if (given := deployment.variable(key))
            ]:
                urls = moved[:1]
            yield from (call._replace(address=at) for at in dict.fromkeys(map(read_address, urls or [""])))


def _judge(deployment: Deployment, call: _Call) -> Iterator[Risk]:
    (mounted, setting, known, address, source, provider, is_builtin), row = call, call.mounted.row
    place, evidence = setting.location, setting.evidence
    if address is None and is_builtin:
        title = f'the address of provider "{provider}" of {named(row)} is not known'
        yield Risk("undecided", title, place, "give it a baseURL", row, values=("provider", provider or ""))
    elif address is None:
        yield setting.undecided()
    elif is_builtin:
        title = f'the built-in provider "{provider}" of {named(row)} sends its key and the prompts to {address}'
        if str(address) != ENDPOINTS[roles.DEFAULT_ADAPTERS[0]].default:
            rule = "local-endpoint" if address.is_local else "custom-endpoint"
            yield Risk(rule, title, place, _TRUST, row, values=("builtin", provider or "", str(address)))
    else:
        keyed = known.sends_key or address.has_secret or _has_key(deployment, mounted)
        if address.is_plain and not address.is_local:
            title = f"{named(row)} sends {'a key' if keyed else 'data'} unencrypted to {address}"
            detail = f", as {source} says; anyone on the way can read it"
            hint = "use https://, or a tunnel that ends on this machine"
            rule = "key-over-http" if keyed else "plain-http"
            yield Risk(rule, title, place, hint, row, detail, values=(str(address),), evidence=evidence)
        is_stock = deployment.mount.inputs.is_shipped(place) and not any(map(deployment.variable, setting.variables))
        defaults = (schema_at(mounted.package.plugin.schema, setting.path[1:]) or {}).get("defaultOrigins", ())
        if setting.written and not is_stock and str(address) not in (known.default, *defaults):
            title = f"{named(row)} sends {'its key and ' if keyed else ''}its requests to {address}"
            detail = f"; {dotted(setting.path)} outranks {known.variable}" if known.variable else ""
            rule = "local-endpoint" if address.is_local else "custom-endpoint"
            yield Risk(
                rule,
                title,
                place,
                _TRUST,
                row,
                detail,
                values=("key" if keyed else "no-key", str(address)),
                evidence=evidence,
            )
        elif not (address.is_local or address.host.endswith(_DEEPSEEK_DOMAINS)):
            yield _unwritten_host(deployment, call, address)


def _unwritten_host(deployment: Deployment, call: _Call, address: Address) -> Risk:
    """Report a host that the config need not name: that of a variable, or a plugin's own default."""
    row, variable = call.mounted.row, call.known.variable
    if variable and call.source == variable:
        title = f"{variable} sends the requests of {named(row)}, with any key, to {address}"
        files = deployment.mount.inputs.environment.files
        place = next((file.location(variable) for file in files if variable in file.values), None)
        values = ("variable", variable, str(address))
        return Risk("custom-endpoint", title, place, _TRUST, row, values=values, evidence=deployment.variable(variable))
    title = f"{named(row)} sends its requests to {address}, as its plugin does by default"
    return Risk("custom-endpoint", title, row.origin, _TRUST, row, values=("default", str(address)))


def _has_key(deployment: Deployment, mounted: Mounted) -> bool:
    return any(
        is_secret_place(path) or str(path[-1]).lower().endswith(("keyenv", "tokenenv"))
        for path in deployment.paths(mounted)
    )


def _label(mounted: Mounted) -> str:
    return f'row "{mounted.row.id}"' if mounted.row.id else "a row without an id"


def _mentioned(deployment: Deployment) -> Iterator[tuple[str, str]]:
    """Yield the addresses that other code is handed under any key, such as a program's arguments."""
    for mounted in filter(is_foreign, deployment.enabled):
        for path, value in leaves(mounted.config):
            url = re.sub(r"^[\w-]+=", "", value) if isinstance(value, str) and path[-1:] != ("url",) else ""
            if address := read_address(url):
                yield str(address), _label(mounted)


def _given_addresses(deployment: Deployment, calls: list[_Call]) -> Iterator[Risk]:
    """Report another machine that a plugin is given under a key of any name, such as that of a webhook."""
    judged = {(call.mounted.row, call.setting.path) for call in calls}
    for mounted in deployment.enabled:
        row = mounted.row
        if mounted.package.kind in ("shipped", "group") or children_path(row.data):
            continue
        for path, value in leaves(mounted.config):
            address = read_address(value) if path and isinstance(value, str) else None
            if not address or address.is_local or path[-1] in _NOT_CALLED or (row, ("config", *path)) in judged:
                continue
            setting = deployment.setting(mounted, *path)
            title = f"{dotted(setting.path)} of {named(row)} gives its plugin an address at {address}"
            values = ("given", str(address))
            yield Risk(
                "custom-endpoint", title, setting.location, _TRUST, row, values=values, evidence=setting.evidence
            )


def _registries(deployment: Deployment) -> Iterator[tuple[Mounted, Setting, Address]]:
    """Yield the places from which the user has dsh get its plugins."""
    for plugin, key in roles.PLUGIN_SOURCES.items():
        for mounted in deployment.of(plugin):
            setting = deployment.setting(mounted, key)
            if deployment.mount.inputs.is_shipped(setting.location):
                continue
            for _, url in leaves(setting.value):
                if isinstance(url, str) and (address := read_address(url)):
                    yield mounted, setting, address


def _route(deployment: Deployment, calls: list[_Call]) -> Fact:
    """Say which provider and model a new session uses, and where that is."""
    if not (route := chosen_route(deployment.mount)):
        return Fact("model", "whichever the SDK's client names" if deployment.of(roles.SDK_SERVER) else "none")
    name, model = (deployment.setting(route.chooser, key) for key in ("provider", "model"))
    if name.doubt:
        return Fact("model", f"unknown: {name.doubt}", True)
    provider = providers(deployment.mount).get(as_text(name.value))
    mine = (call for call in calls if provider and call.mounted is provider.adapter and call.known.purpose == "model")
    places = dict.fromkeys(str(call.address) for call in mine if call.address and call.provider in (None, name.value))
    chosen = f"{'a model' if model.doubt else as_text(model.value)} of provider {as_text(name.value)}"
    return Fact("model", f"{chosen}, at {listing(places, 'or') or 'an unknown address'}", not places)


def _tried(deployment: Deployment, named_places: list[str]) -> Iterator[Fact | Risk]:
    """Report the hosts that a boot tried to reach, and that the configuration does not name."""
    named_hosts = {address.host for address in map(read_address, named_places) if address}
    refused = deployment.refused_hosts
    for host in dict.fromkeys(re.sub(r":\d+$", "", target) for target in refused if re.search(r"[.:]", target)):
        if host not in named_hosts and not is_loopback(host):
            yield Fact("endpoints", f"{host} (tried in the trial boot)", True)
            title = f"the trial boot tried to reach {host}, which the configuration does not name"
            yield Risk("custom-endpoint", title, None, "search your plugins for that name", values=("tried", host))
