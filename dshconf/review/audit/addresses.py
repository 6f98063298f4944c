"""Where a URL or a host name leads."""

from __future__ import annotations

import re

from dshconf.base.frozen import frozen
from dshconf.base.patterns import lazy_pattern
from dshconf.secrets.shapes import spans_in_text

# As in Node's URL parser, a backslash ends the host, and the slashes after the scheme are optional.
_URL = lazy_pattern(r"(?i)(https?|wss?):[/\\]*(?:([^/\\?#]*)@)?((\[[^\]/]*\]|[^/\\?#:]+)(?::\d*)?)(?:[/\\?#]|$)")


@frozen
class Address:
    """A URL's scheme and host. It keeps no user, path or query, since those can hold a secret."""

    scheme: str
    authority: str
    is_local: bool
    has_secret: bool

    @property
    def host(self) -> str:
        return re.sub(r":\d*$", "", self.authority).lower()

    @property
    def is_plain(self) -> bool:
        return not self.scheme.endswith("s") or self.scheme == "ws"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


def read_address(url: str) -> Address | None:
    found = _URL.match(re.sub(r"[\t\r\n]", "", url.strip()))
    if not found:
        return None
    is_local = is_loopback(found[4]) or found[4] == "0.0.0.0"
    return Address(found[1].lower(), found[3], is_local, bool(found[2]) or any(spans_in_text(url)))


def is_loopback(host: str) -> bool:
    from ipaddress import ip_address

    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return host.lower().removesuffix(".") == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
