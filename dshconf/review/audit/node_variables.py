"""What the variables do to Node itself: a proxy, unchecked certificates, and code that loads first."""

from __future__ import annotations

from collections.abc import Iterator

from dshconf.base import rules
from dshconf.base.messages import msg
from dshconf.base.patterns import lazy_pattern
from dshconf.review.audit.addresses import Address, read_address
from dshconf.review.audit.deployment import Deployment
from dshconf.review.audit.model import Fact, Risk
from dshconf.runtime.behaviours import PROXY_NAMES

TRUST_ITS_OWNER = msg("make sure that you trust whoever runs it")
_NO_TLS_CHECK, _NODE_OPTIONS = "NODE_TLS_REJECT_UNAUTHORIZED", "NODE_OPTIONS"
_PRELOAD = lazy_pattern(r"""(?<![^\s"])(?:-r|--require|--import|--(?:experimental[-_])?loader)[\s="]""")


def proxies(deployment: Deployment) -> Iterator[tuple[str, Address | None]]:
    """Yield each proxy variable that is set, with its address."""
    for name, value in deployment.mount.inputs.decider.target.env.items():
        if name.upper() in PROXY_NAMES - {"NO_PROXY"} and deployment.variable(name):
            yield name, read_address(value) or read_address(f"http://{value.partition('://')[2] or value}")


def surroundings(deployment: Deployment) -> Iterator[Fact | Risk]:
    inputs = deployment.mount.inputs
    env = inputs.decider.target.env
    for name, address in proxies(deployment):
        if address and not address.is_local:
            title = msg("{variable} sends dsh's requests through {address}", variable=name, address=str(address))
            yield Risk("proxy", title, None, TRUST_ITS_OWNER, values=(name.upper(), str(address)))
    if env.get(_NO_TLS_CHECK) == "0":
        deployment.variable(_NO_TLS_CHECK)
        title = msg("{variable}=0 makes dsh accept any certificate", variable=_NO_TLS_CHECK)
        message = msg("{risk}, so anyone on the way can read its key", risk=title)
        hint = msg("unset it, and name your own authority in NODE_EXTRA_CA_CERTS")
        yield Risk("unverified-tls", title, None, hint, message=message)
    if _PRELOAD.search(env.get(_NODE_OPTIONS, "")):
        options = deployment.variable(_NODE_OPTIONS)
        title = msg("{variable} loads code into dsh before it starts", variable=_NODE_OPTIONS)
        yield Fact("code", msg("what {variable} loads", variable=_NODE_OPTIONS), True)
        yield Risk("preloaded-code", title, None, msg("review that code, or unset it"), evidence=options)
    for file in inputs.environment.files:
        if file.misread and file.misread.rule is rules.BEYOND_DSHCONF:
            title = msg("a .env is too large to read, and its variables can set endpoints and permissions")
            yield Risk("undecided", title, file.misread.location, file.misread.hint, values=(".env",))
