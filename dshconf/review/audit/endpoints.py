"""The addresses that dsh calls, whether a key goes with the call, and which of them gets the prompts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from dshconf.base.messages import Message, joined, listing, msg
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.patterns import lazy_pattern
from dshconf.composition.rows import children_path
from dshconf.mount.config_schemas import known_keys, schema_at
from dshconf.mount.models import chosen_route, providers
from dshconf.mount.provider_configs import defined_providers
from dshconf.mount.row_names import named
from dshconf.mount.state import Mounted
from dshconf.review.audit.addresses import Address, is_loopback, read_address
from dshconf.review.audit.deployment import Deployment, EffectiveSetting
from dshconf.review.audit.model import Fact, Risk
from dshconf.review.audit.node_variables import TRUST_ITS_OWNER, proxies
from dshconf.review.audit.plugin_tools import has_outside_tools
from dshconf.runtime import roles
from dshconf.runtime.roles import ENDPOINTS, Endpoint
from dshconf.secrets.names import is_secret_place
from dshconf.syntax.values import ABSENT, KeyPath, as_text, dotted, leaves, value_at

_ADDRESS_KEY = lazy_pattern(r"(?i)(?:url|uri|endpoint|origin|proxy|api_?base)$")
_NOT_CALLED = ("publicUrl", "contactFormUrl")
_GETS_TOKEN = ("inferenceOrigin",)  # the one model address that an account's token may go to
_MODEL = Endpoint("model")
_DEEPSEEK_DOMAINS = (".deepseek.com", ".deepseeksvc.com")
_OF_ROW = Endpoint("row", sends_key=False)  # only its row says what it is for
PURPOSES = {
    "model": msg("model"),
    "account": msg("account"),
    "search": msg("search"),
    "telemetry": msg("telemetry"),
    "analytics": msg("analytics"),
    "MCP server": msg("MCP server"),
    "packages": msg("packages"),
    "proxy": msg("proxy"),
}


class _Use(NamedTuple):
    """What an address is called for."""

    purpose: str
    row_id: str = ""

    @staticmethod
    def of(mounted: Mounted, known: Endpoint = _OF_ROW) -> _Use:
        return _Use(known.purpose, mounted.row.id or "") if known is _OF_ROW else _Use(known.purpose)

    @property
    def label(self) -> Message:
        if self.row_id:
            return msg('row "{id}"', id=self.row_id)
        return msg("a row without an id") if self.purpose == _OF_ROW.purpose else PURPOSES[self.purpose]


class _Call(NamedTuple):
    """An address that a row may call. It is None if nobody can tell without a boot."""

    mounted: Mounted
    setting: EffectiveSetting
    known: Endpoint
    address: Address | None
    variable: str | None = None  # set if that gives the address, and not the setting
    provider: str | None = None  # of the router
    is_builtin: bool = False


def endpoints(deployment: Deployment) -> Iterator[Fact | Risk]:
    calls = [call for mounted in deployment.enabled for call in _calls(deployment, mounted)]
    uses: dict[str | None, set[_Use]] = {}  # by address, or under None if that is not known
    for call in calls:
        uses.setdefault(str(call.address) if call.address else None, set()).add(_Use.of(call.mounted, call.known))
        # One variable can move several rows.
        if not call.variable or call is next(other for other in calls if other.variable == call.variable):
            yield from _judge(deployment, call)
    for setting, registry in _registries(deployment):
        uses.setdefault(str(registry), {_Use("packages")})
        if not registry.is_local:
            title = msg("{row} finds or fetches plugins at {address}", row=named(setting.row), address=str(registry))
            yield setting.risk("custom-endpoint", title, TRUST_ITS_OWNER, "registry", str(registry))
    for mounted, address in _addresses_under_any_key(deployment):
        uses.setdefault(str(address), {_Use.of(mounted)})
    yield from _given_addresses(deployment, calls)
    for _, proxy in proxies(deployment):
        uses.setdefault(str(proxy) if proxy else None, {_Use("proxy")})
    yield _route(deployment, calls)
    for place in sorted(uses, key=lambda place: _Use("model") not in uses[place]):
        labels = joined(use.label for use in sorted(uses[place]))
        yield Fact("endpoints", msg("{address} ({uses})", address=place or msg("unknown"), uses=labels), not place)
    yield from _tried(deployment, filter(None, uses))
    for mounted in deployment.enabled:
        if any(key.get("defaultOrigins") == [] for key in (known_keys(mounted.package.plugin.schema) or {}).values()):
            yield Fact("endpoints", msg("public mirrors, when {row} downloads something", row=_Use.of(mounted).label))
    if any(tool.name == "web_fetch" for found in deployment.surfaces.values() for tool in found.tools + found.withheld):
        yield Fact("endpoints", msg("whatever the model asks for, through web_fetch"))
    if any(has_outside_tools(m) and value_at(m.config, "transport") != "streamable-http" for m in deployment.enabled):
        yield Fact("endpoints", msg("whatever the other code calls"))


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
            wanted[path] = _MODEL if is_route else _OF_ROW
    for path, endpoint in wanted.items():
        setting = deployment.setting(mounted, *path)
        provider = str(path[1]) if row.name == roles.MODEL_ROUTER and path[1:] else None
        call = _Call(mounted, setting, endpoint, None, provider=provider)
        urls = [url for _, url in leaves(setting.value)]
        if setting.doubt:
            yield call
        elif not setting.written and endpoint.variable and (given := deployment.variable(endpoint.variable)):
            call, urls = call._replace(variable=endpoint.variable), [given]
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
        models = builtin.of(name)
        if setting.doubt:
            yield _Call(mounted, setting, _MODEL, None, provider=name)
        elif (setting.value is ABSENT or not setting.written) and models != {}:
            moved = list(filter(None, map(deployment.variable, roles.PROVIDER_VARIABLES.get(name, ()))))
            urls = moved[:1] or [model.url for model in (models or {}).values()]
            setting = replace(setting, location=mounted.origin_of("providers", name))
            for address in dict.fromkeys(map(read_address, urls or [""])):
                yield _Call(mounted, setting, _MODEL, address, provider=name, is_builtin=True)


def _judge(deployment: Deployment, call: _Call) -> Iterator[Risk]:
    mounted, setting, known, address = call.mounted, call.setting, call.known, call.address
    if call.is_builtin:
        yield from _judge_builtin(call)
        return
    if address is None:
        yield setting.undecided()
        return
    sends_key = known.sends_key or address.has_secret or _has_key(deployment, mounted)
    if address.is_plain and not address.is_local:
        yield _unencrypted(call, str(address), sends_key=sends_key)
    is_shipped = deployment.mount.inputs.is_shipped(setting.location)
    is_stock = is_shipped and not any(map(deployment.variable, setting.variables))
    defaults = (schema_at(mounted.package.plugin.schema, setting.path[1:]) or {}).get("defaultOrigins", ())
    if setting.written and not is_stock and str(address) not in (known.default, *defaults):
        yield _written_host(call, address, sends_key=sends_key)
    elif not (address.is_local or address.host.endswith(_DEEPSEEK_DOMAINS)):
        yield _unwritten_host(deployment, call, str(address))


def _judge_builtin(call: _Call) -> Iterator[Risk]:
    row, place, name, address = call.mounted.row, call.setting.location, call.provider or "", call.address
    if address is None:
        title = msg('the address of provider "{provider}" of {row} is not known', provider=name, row=named(row))
        yield Risk("undecided", title, place, msg("give it a baseURL"), row, values=("provider", name))
    elif str(address) != ENDPOINTS[roles.DEFAULT_ADAPTERS[0]].default:
        provider = msg('the built-in provider "{provider}" of {row}', provider=name, row=named(row))
        title = msg("{provider} sends its key and the prompts to {address}", provider=provider, address=str(address))
        yield Risk(_rule_for(address), title, place, TRUST_ITS_OWNER, row, values=("builtin", name, str(address)))


def _rule_for(address: Address) -> str:
    return "local-endpoint" if address.is_local else "custom-endpoint"


def _unencrypted(call: _Call, url: str, *, sends_key: bool) -> Risk:
    row = named(call.mounted.row)
    if sends_key:
        rule, title = "key-over-http", msg("{row} sends a key unencrypted to {address}", row=row, address=url)
    else:
        rule, title = "plain-http", msg("{row} sends data unencrypted to {address}", row=row, address=url)
    source = call.variable or call.setting.named
    message = msg("{risk}, as {source} says; anyone on the way can read it", risk=title, source=source)
    hint = msg("use https://, or a tunnel that ends on this machine")
    return call.setting.risk(rule, title, hint, url, message=message)


def _written_host(call: _Call, address: Address, *, sends_key: bool) -> Risk:
    row, url, setting = named(call.mounted.row), str(address), call.setting
    if sends_key:
        sort, title = "key", msg("{row} sends its key and its requests to {address}", row=row, address=url)
    else:
        sort, title = "no-key", msg("{row} sends its requests to {address}", row=row, address=url)
    message = title
    if variable := call.known.variable:
        message = msg("{risk}; {key} outranks {variable}", risk=title, key=dotted(setting.path), variable=variable)
    return setting.risk(_rule_for(address), title, TRUST_ITS_OWNER, sort, url, message=message)


def _unwritten_host(deployment: Deployment, call: _Call, url: str) -> Risk:
    """Report a host that the config need not name: that of a variable, or a plugin's own default."""
    row, variable = call.mounted.row, call.variable
    if not variable:
        title = msg("{row} sends its requests to {address}, as its plugin does by default", row=named(row), address=url)
        return Risk("custom-endpoint", title, row.origin, TRUST_ITS_OWNER, row, values=("default", url))
    title = msg(
        "{variable} sends the requests of {row}, with any key, to {address}",
        variable=variable,
        row=named(row),
        address=url,
    )
    files = deployment.mount.inputs.environment.files
    place = next((file.location(variable) for file in files if variable in file.values), None)
    values, evidence = ("variable", variable, url), deployment.variable(variable)
    return Risk("custom-endpoint", title, place, TRUST_ITS_OWNER, row, values=values, evidence=evidence)


def _has_key(deployment: Deployment, mounted: Mounted) -> bool:
    return any(
        is_secret_place(path) or str(path[-1]).lower().endswith(("keyenv", "tokenenv"))
        for path in deployment.paths(mounted)
    )


def _addresses_under_any_key(deployment: Deployment) -> Iterator[tuple[Mounted, Address]]:
    """Yield the addresses that other code is handed under any key, such as a program's arguments."""
    for mounted in filter(has_outside_tools, deployment.enabled):
        for path, value in leaves(mounted.config):
            url = re.sub(r"^[\w-]+=", "", value) if isinstance(value, str) and path[-1:] != ("url",) else ""
            if address := read_address(url):
                yield mounted, address


def _given_addresses(deployment: Deployment, calls: list[_Call]) -> Iterator[Risk]:
    """Report another machine that a plugin is given under a key of any name, such as that of a webhook."""
    judged = {(call.mounted.row, call.setting.path) for call in calls}
    for mounted in deployment.enabled:
        row = mounted.row
        if not mounted.is_foreign or children_path(row.data):
            continue
        for path, value in leaves(mounted.config):
            address = read_address(value) if path and isinstance(value, str) else None
            if not address or address.is_local or path[-1] in _NOT_CALLED or (row, ("config", *path)) in judged:
                continue
            setting = deployment.setting(mounted, *path)
            title = msg("{key} gives its plugin an address at {address}", key=setting.named, address=str(address))
            yield setting.risk("custom-endpoint", title, TRUST_ITS_OWNER, "given", str(address))


def _registries(deployment: Deployment) -> Iterator[tuple[EffectiveSetting, Address]]:
    """Yield the places from which the user has dsh get its plugins."""
    for plugin, key in roles.PLUGIN_SOURCES.items():
        for mounted in deployment.of(plugin):
            setting = deployment.setting(mounted, key)
            if deployment.mount.inputs.is_shipped(setting.location):
                continue
            for _, url in leaves(setting.value):
                if isinstance(url, str) and (address := read_address(url)):
                    yield setting, address


def _route(deployment: Deployment, calls: list[_Call]) -> Fact:
    """Say which provider and model a new session uses, and where that is."""
    if not (route := chosen_route(deployment.mount)):
        text = msg("whichever the SDK's client names") if deployment.of(roles.SDK_SERVER) else msg("none")
        return Fact("model", text)
    name, model = (deployment.setting(route.chooser, key) for key in ("provider", "model"))
    if name.doubt:
        return name.unknown("model")
    provider = providers(deployment.mount).get(as_text(name.value))
    mine = (call for call in calls if provider and call.mounted is provider.adapter and call.known.purpose == "model")
    places = dict.fromkeys(str(call.address) for call in mine if call.address and call.provider in (None, name.value))
    text = msg(
        "{model} of provider {provider}, at {addresses}",
        model=msg("a model") if model.doubt else as_text(model.value),
        provider=as_text(name.value),
        addresses=listing(places, "or") or msg("an unknown address"),
    )
    return Fact("model", text, not places)


def _tried(deployment: Deployment, named_places: Iterable[str]) -> Iterator[Fact | Risk]:
    """Report the hosts that a boot tried to reach, and that the configuration does not name."""
    named_hosts = {address.host for address in map(read_address, named_places) if address}
    refused = deployment.mount.boot.refused_hosts if deployment.mount.boot else ()
    for host in dict.fromkeys(re.sub(r":\d+$", "", target) for target in refused if re.search(r"[.:]", target)):
        if host not in named_hosts and not is_loopback(host):
            yield Fact("endpoints", msg("{host} (tried in the trial boot)", host=host), True)
            title = msg("the trial boot tried to reach {host}, which the configuration does not name", host=host)
            yield Risk("custom-endpoint", title, None, msg("search your plugins for that name"), values=("tried", host))
