"""Secrets that are written into the configuration."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from dshconf.base.findings import Location
from dshconf.base.messages import Message, msg
from dshconf.base.patterns import lazy_pattern
from dshconf.composition.rows import own_data
from dshconf.composition.trace import Replaced, Skipped
from dshconf.review.audit.deployment import Deployment, key_of_row
from dshconf.review.audit.model import Risk
from dshconf.secrets.masking import Secrets
from dshconf.secrets.names import is_secret_name
from dshconf.syntax.values import JS_KEY, KeyPath, Mapping, Value, as_text, dotted, is_js, leaves, value_at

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


def literal_secrets(deployment: Deployment) -> Iterator[Risk]:
    """Report each secret that was written down, even if dsh never uses it: whoever can read the file has it."""
    inputs = deployment.mount.inputs
    for row in deployment.mount.rows:
        if inputs.is_as_shipped(row):
            continue
        data = own_data(row)
        for path in secret_paths({key: data[key] for key in data if not inputs.is_shipped(row.origin_of(key))}):
            key = key_of_row(path, row)
            message = msg("{key} holds a secret in plain text, which dsh's dump prints", key=key)
            risk = _risk(key, row.origin_of(*path), value_at(data, *path), dotted(path))
            yield replace(risk, row=row, message=message)
    for composition in dict.fromkeys(row.composition for row in deployment.mount.rows):
        for event in composition.events:
            if isinstance(event, Skipped):
                data, start, holder = event.patch.data, event.patch.location, msg("a patch that dsh skips")
            elif isinstance(event, Replaced) and event.old_origin:
                data, start = {event.key: event.old}, event.old_origin
                holder = msg("a value that a later patch replaces")
            else:
                continue
            target = as_text(event.patch.data.get("id", "no id"))
            for path in () if inputs.is_shipped(start) else secret_paths(data):
                inner = (data, *path) if isinstance(event, Skipped) else (event.old, *path[1:])
                place = composition.origins.of_path(*inner, default=start)
                row_id = target if "id" in event.patch.data else msg("no id")
                key = msg('{key} of {holder} ("{id}")', key=dotted(path), holder=holder, id=row_id)
                yield _risk(key, place, value_at(data, *path), "unused", target, dotted(path))


def _risk(key: Message, place: Location, secret: Value, *values: str) -> Risk:
    title = msg("{key} holds a secret in plain text", key=key)
    hint = msg("read it from the environment with `!!js process.env.NAME`, and replace the exposed one")
    return Risk("literal-secret", title, place, hint, values=values, evidence=secret)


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
