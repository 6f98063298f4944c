"""Find the secrets that are written into a piece of configuration. Masking hides more, to be safe."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dshconf.base.patterns import lazy_pattern
from dshconf.secrets.masking import Secrets
from dshconf.secrets.names import is_secret_name
from dshconf.syntax.values import JS_KEY, KeyPath, Mapping, Value, as_text, is_js, leaves, value_at

_TOKEN_LIKE = lazy_pattern(r"(?![/.~]|\w+://|[A-Za-z]:\\)(?:(?=.*\d).{8,}|\S{20,}|(?:Bearer|Basic) .+)", re.DOTALL)
# Words that say how to authenticate, as in `auth: oauth` or `credentials: none`.
_SCHEME = lazy_pattern(
    r"(?:(?:none|off|auto|default|required|optional|disabled|enabled|anonymous|include|omit|same|origin|env|keychain"
    r"|o?auth|oidc|saml|sso|basic|bearer|digest|ntlm|kerberos|jwt|m?tls|hmac|sha|aws|sigv|iam|azure|google|api|key"
    r"|token|password|header|query|cookie|session|client|credentials|device|code)\d{0,3}[-_]?){1,3}",
    re.IGNORECASE,
)
_SCHEME_KEY = lazy_pattern(r"auth(?:orization)?|credentials?|signature", re.IGNORECASE)
_PIN = lazy_pattern(r"--(?:rev|revision|ref|commit|sha)[ =]([0-9a-f]{7,64})\b")
_PLAIN_NAME = lazy_pattern(
    r"(?:^|_)(?:(?:model|project|channel|team|bucket|database|namespace|user)(?:_?name|_id)?"
    r"|email|pythonpath|node_options)$",
    re.IGNORECASE,
)


def secret_paths(data: Mapping) -> Iterator[KeyPath]:
    """Yield the path of each secret value. For a secret inside a key, it is that of the mapping."""
    secrets = Secrets()
    secrets.learn(data)
    for path, value in leaves(data):
        keys = (n for n, key in enumerate(path) if isinstance(key, str) and secrets.scrub(key) != key)
        if (end := next(keys, None)) is not None:
            yield path[:end]
        elif path and _is_secret(secrets, data, value, path):
            yield path


def _is_secret(secrets: Secrets, data: Value, value: Value, path: KeyPath) -> bool:
    """Masking hides every header and variable to be safe, but `RETRIES: "3"` or `secretPolicy: reject` is no alarm."""
    hidden: list[str] = []

    def collect(piece: str) -> str:
        hidden.append(piece)
        return piece

    secrets.redact(value, path, collect)
    key = path[-1]
    if hidden == [value] and _SCHEME.fullmatch(value) and _names_scheme(data, path):
        return False
    if isinstance(value, str) and hidden and _is_plain(secrets, data, value, path, hidden):
        return False
    if isinstance(key, int) or (isinstance(value, str) and hidden != [value]):
        return bool(hidden)  # it follows a flag, or stands in a URL
    is_named = is_secret_name(key) and is_secret_name(_last_word(key).lower())
    is_fallback = is_js(value) and any(map(is_secret_name, re.findall(r"env\.(\w+)", str(value))))
    is_telling = is_named or is_fallback or secrets.spans(as_text(value[JS_KEY] if is_js(value) else value))
    return any(is_telling or _TOKEN_LIKE.fullmatch(piece) for piece in hidden)


def _is_plain(secrets: Secrets, data: Value, text: str, path: KeyPath, hidden: list[str]) -> bool:
    """Whether what is masked is a commit's hash, or a variable such as `MODEL_NAME: gpt-4o-mini`."""
    key = path[-1]
    if isinstance(key, int):
        before = value_at(data, *path[:-1], key - 1) if key else ""
        pins = _PIN.findall(f"{as_text(before)} {text}")
        return all(piece in pins for piece in hidden)
    is_variable = path[-2:-1] == ("env",)
    return is_variable and bool(_PLAIN_NAME.search(key)) and not is_secret_name(key) and not secrets.spans(text)


def _names_scheme(data: Value, path: KeyPath) -> bool:
    """Whether the key, or the flag before a list item, may ask for a scheme. `password: password` is a password."""
    key = path[-1]
    name = value_at(data, *path[:-1], key - 1) if isinstance(key, int) else key
    return isinstance(name, str) and _SCHEME_KEY.fullmatch(_last_word(name)) is not None


def _last_word(name: str) -> str:
    return re.split(r"[\W_]|(?<=[a-z])(?=[A-Z])", name)[-1]
