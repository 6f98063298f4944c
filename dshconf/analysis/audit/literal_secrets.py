"""Secrets that are written into the configuration."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.analysis.audit.deployment import Deployment
from dshconf.analysis.audit.model import Risk
from dshconf.analysis.mounting.model import named
from dshconf.analysis.secrets import Secrets, is_secret_name
from dshconf.composition.rows import own_data
from dshconf.syntax.values import KeyPath, Value, dotted, is_js, leaves, value_at

_TOKEN_LIKE = re.compile(r"(?![/.~]|\w+://|[A-Za-z]:\\)(?:(?=.*\d).{8,}|\S{20,}|(?:Bearer|Basic) .+)", re.DOTALL)
# Words that say how to authenticate, as in `auth: oauth` or `credentials: none`.
_SCHEME = re.compile(
    r"(?:(?:none|off|auto|default|required|optional|disabled|enabled|anonymous|include|omit|same|origin|env|keychain"
    r"|o?auth|oidc|saml|sso|basic|bearer|digest|ntlm|kerberos|jwt|m?tls|hmac|sha|aws|sigv|iam|azure|google|api|key"
    r"|token|password|header|query|cookie|session|client|credentials|device|code)\d{0,3}[-_]?){1,3}",
    re.IGNORECASE,
)
_SCHEME_KEY = re.compile(r"auth(?:orization)?|credentials?|signature", re.IGNORECASE)


def literal_secrets(deployment: Deployment) -> Iterator[Risk]:
    """Report each secret in a config, in disabled rows too: whoever can read the file has the secret."""
    inputs = deployment.mount.inputs
    for row in deployment.mount.rows:
        if inputs.is_shipped(row.origin_of("config")):
            continue
        secrets, config = Secrets(), own_data(row).get("config")
        secrets.learn(config, ("config",))
        for path, value in leaves(config, ("config",)):
            if _is_secret(secrets, config, value, path):
                title = f"{dotted(path)} of {named(row)} holds a secret in plain text"
                hint = "read it from the environment with `!!js process.env.NAME`, and replace the exposed one"
                yield Risk(
                    "literal-secret",
                    title,
                    row.origin_of(*path),
                    hint,
                    row,
                    ", which dsh's dump prints",
                    values=(dotted(path),),
                )


def _is_secret(secrets: Secrets, config: Value, value: Value, path: KeyPath) -> bool:
    """Masking hides every header and variable to be safe, but `RETRIES: "3"` or `secretPolicy: reject` is no alarm."""
    hidden: list[str] = []

    def collect(piece: str) -> str:
        hidden.append(piece)
        return piece

    secrets.redact(value, path, collect)
    key = path[-1]
    if hidden == [value] and _SCHEME.fullmatch(value) and _names_scheme(config, path):
        return False
    if isinstance(key, int) or (isinstance(value, str) and hidden != [value]):
        return bool(hidden)  # it follows a flag, or stands in a URL
    is_named = is_secret_name(key) and is_secret_name(_last_word(key))
    is_fallback = is_js(value) and any(map(is_secret_name, re.findall(r"env\.(\w+)", str(value))))
    return any(is_named or is_fallback or _TOKEN_LIKE.fullmatch(piece) for piece in hidden)


def _names_scheme(config: Value, path: KeyPath) -> bool:
    """Whether the key, or the flag before a list item, may ask for a scheme. `password: password` is a password."""
    key = path[-1]
    name = value_at(config, *path[1:-1], key - 1) if isinstance(key, int) else key
    return isinstance(name, str) and _SCHEME_KEY.fullmatch(_last_word(name)) is not None


def _last_word(name: str) -> str:
    return re.split(r"[\W_]|(?<=[a-z])(?=[A-Z])", name)[-1]
