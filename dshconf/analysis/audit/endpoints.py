"""The addresses that dsh calls, and whether a key goes with the call."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.analysis.audit.addresses import Address, read_address
from dshconf.analysis.audit.deployment import Deployment, Setting
from dshconf.analysis.audit.model import Fact, Risk
from dshconf.analysis.mounting.model import Mounted, named
from dshconf.analysis.secrets.names import is_secret_place
from dshconf.composition.rows import children_path
from dshconf.installation.runtime.roles import ENDPOINTS, MODEL_ROUTER, Endpoint
from dshconf.syntax.values import dotted, value_at

_ADDRESS_KEY = re.compile(r"(?i)(?:url|uri|endpoint|origin|proxy|api_?base)$")
_NOT_CALLED = ("publicUrl", "contactFormUrl")


def endpoints(deployment: Deployment) -> Iterator[Fact | Risk]:
    purposes: dict[str, dict[str, None]] = {}
    for mounted in deployment.enabled:
        for setting, known in _addresses(deployment, mounted):
            url, source = setting.value, f"{dotted(setting.path)} of {named(mounted.row)}"
            if setting.doubt:
                purposes.setdefault("unknown", {})[known.purpose] = None
                yield setting.undecided()
                continue
            if not setting.written:
                url = known.default
                if known.variable and (given := deployment.variable(known.variable)):
                    url, source = given, known.variable
            if isinstance(url, str) and (address := read_address(url)):
                purposes.setdefault(str(address), {})[known.purpose] = None
                yield from _judge(deployment, mounted, setting, known, address, source)
    for place, uses in sorted(purposes.items(), key=lambda item: "model" not in item[1]):
        yield Fact("endpoints", f"{place} ({', '.join(sorted(uses))})", place == "unknown")
    if any(tool.name == "web_fetch" for found in deployment.surfaces.values() for tool in found.tools + found.withheld):
        yield Fact("endpoints", "whatever the model asks for, through web_fetch")


def _addresses(deployment: Deployment, mounted: Mounted) -> Iterator[tuple[Setting, Endpoint]]:
    row, known = mounted.row, ENDPOINTS.get(mounted.row.name or "")
    if children_path(row.data):
        return
    if known and not (known.unless and value_at(mounted.config, known.unless[0]) == known.unless[1]):
        yield deployment.setting(mounted, *known.key), known
    other = Endpoint(f'row "{row.id}"' if row.id else "a row without an id", sends_key=False)
    for path in deployment.paths(mounted):
        if _ADDRESS_KEY.search(str(path[-1])) and path[-1] not in _NOT_CALLED and not (known and path == known.key):
            is_route = row.name == MODEL_ROUTER or path == ("inferenceOrigin",)
            yield deployment.setting(mounted, *path), Endpoint("model") if is_route else other


def _judge(
    deployment: Deployment, mounted: Mounted, setting: Setting, known: Endpoint, address: Address, source: str
) -> Iterator[Risk]:
    row, place = mounted.row, setting.location
    keyed = known.sends_key or address.has_secret or _has_key(deployment, mounted)
    if address.is_plain and not address.is_local:
        what = "a key" if keyed else "data"
        title = f"{named(row)} sends {what} unencrypted to {address}"
        detail = f", as {source} says; anyone on the way can read it"
        rule = "key-over-http" if keyed else "plain-http"
        yield Risk(
            rule,
            title,
            place,
            "use https://, or a tunnel that ends on this machine",
            row,
            detail,
            values=(str(address),),
        )
    is_stock = deployment.mount.inputs.is_shipped(place) and not any(map(deployment.variable, setting.variables))
    if not setting.written or is_stock or str(address) == known.default:
        return
    title = f"{named(row)} sends {'its key and ' if keyed else ''}its requests to {address}"
    detail = f"; {dotted(setting.path)} outranks {known.variable}" if known.variable else ""
    rule = "local-endpoint" if address.is_local else "custom-endpoint"
    yield Risk(
        rule,
        title,
        place,
        "make sure that you trust whoever runs it",
        row,
        detail,
        values=("key" if keyed else "no-key", str(address)),
    )


def _has_key(deployment: Deployment, mounted: Mounted) -> bool:
    return any(
        is_secret_place(path) or str(path[-1]).lower().endswith(("keyenv", "tokenenv"))
        for path in deployment.paths(mounted)
    )
