"""Keys, variables and flags that name a secret."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from dshconf.base.patterns import lazy_pattern
from dshconf.syntax.values import KeyPath, Value

_SECRET_WORD = lazy_pattern(
    r"(?:^|_)(?:\w*(?:apikey|secret|password|passwd|passphrase|token|credential)s?|(?:pass|pwd|pat|auth|authorization"
    r"|cookie|bearer|jwt|dsn|signature|sig|psk)|\w+_keys?|(?:access|private|license|app)key|session_id"
    r"|auth(?:orization)?_header"
    r"|connection_string|webhook(?:_url)?)(?:_(?:\d+|value|b64|base64|json|prod|dev|test|old|new))?$"
    r"|^key$|(?:^|_)(?:secret|password|api_key)_|密钥|密码|令牌"
)
# Counts of model tokens, keys that index something, and names of where a secret is kept.
_NOT_SECRET = lazy_pattern(
    r"(?:^|_)(?:max|min|total|input|output|num|budget|reserve|retain|inline)_\w*tokens?$|\w_tokens$(?<!auth_tokens)"
    r"(?<!api_tokens)(?<!access_tokens)|_(?:env|envs|var|ref|file|path|dir|name|mode|type|ttl|ms|length|provider)$"
    r"|(?<!auth)(?<!authorization)_header$"
    r"|(?:^|_)(?:sort|cache|primary|storage|short|hot|public|locale|settings?|config|route|i18n)_keys?$"
)
# These may mean something else, as `pin` and `sk` do. So they only mask: no rule or edit goes by them.
_LIKELY_ENDINGS = frozenset(
    {"pw", "psw", "pswd", "pin", "pincode", "passcode", "passkey", "otp", "totp", "ak", "sk", "aksk", "mnemonic"}
    | {"sendkey", "sckey", "pushkey", "devicekey", "mima", "miyao", "siyao", "lingpai", "kouling", "shouquanma"}
    | {"pin_code", "access_code", "auth_code", "key_id", "mi_ma", "mi_yao", "ling_pai", "kou_ling"}
)
_LIKELY_IN_CHINESE = ("口令", "秘钥", "私钥", "凭证", "凭据", "授权码", "访问码", "密碼", "密鑰", "金鑰", "權杖")
_BAGS = lazy_pattern(r"(?:^|_)(?:headers|env|environment|secrets|credentials|cookies)$")
# A mapping under such a name holds one secret for each service, beside settings such as these.
_KEYRING = lazy_pattern(r"(?:apikey|secret|password|passphrase|token|_key)s?$")
_BESIDE_KEYS = lazy_pattern(
    r"(?:max|min|total|input|output|budget|limit|reserve)(?:_\w+)?"
    r"|(?:\w+_)?(?:env|var|ref|file|path|dir|name|header|mode|type|ttl|ms|length|provider|source|url)"
    r"|from|encoding|tokenizer|model|(?:\w+_)?(?:at|count|threshold|window)"
)
_HARMLESS_IN_BAG = lazy_pattern(
    r"content_type|accept(?:_\w+)?|user_agent|path|home|lang|lc_\w+|tz|term|shell|node_env|no_color|debug"
    r"|\w*(?:log_level|_dir|_path|_port|_host|_url|_proxy|_mode|_model|_version|_region)"
)
_HEADER_NAME = lazy_pattern(r"authorization|(?:x-|api-)[a-z-]+", re.IGNORECASE)


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name[:200])).strip("_").lower()


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Return whether a name is a secret's: `apiKey` and `--password` are, and `apiKeyEnv` is not."""
    words = _words(name)
    return name != "PWD" and _SECRET_WORD.search(words) is not None and not _NOT_SECRET.search(words)


@lru_cache(maxsize=4096)
def is_likely_secret_name(name: str) -> bool:
    """Return whether a name is a secret's or may well be, as are `dbPw`, `ak` and `mima`."""
    if is_secret_name(name):
        return True
    words = _words(name).rstrip("0123456789_").split("_")
    if words[-1] in _LIKELY_ENDINGS or "_".join(words[-2:]) in _LIKELY_ENDINGS:
        return True
    return words[-1].endswith(("mima", "miyao", *_LIKELY_IN_CHINESE))


@lru_cache(maxsize=4096)
def is_bag(name: str) -> bool:
    """Return whether values under this key are secret whatever they are called, as under `headers` and `env`."""
    return _BAGS.search(_words(name)) is not None


@lru_cache(maxsize=4096)
def _is_keyring(name: str) -> bool:
    return is_secret_name(name) and _KEYRING.search(_words(name)) is not None


def in_keyring(names: Sequence[str]) -> bool:
    return any(map(_is_keyring, names[:-1])) and not _BESIDE_KEYS.fullmatch(_words(names[-1]))


def names_a_header(path: KeyPath, text: str) -> bool:
    """`authHeader` holds a header's value for some plugins, and its name for others."""
    return str(path[-1]).lower().endswith("header") and _HEADER_NAME.fullmatch(text) is not None


def is_flag(word: Value) -> bool:
    return isinstance(word, str) and word.startswith("-") and "=" not in word


def is_secret_place(path: KeyPath) -> bool:
    return _are_secret_keys(tuple([key for key in path if isinstance(key, str)]))


@lru_cache(maxsize=4096)
def _are_secret_keys(names: tuple[str, ...]) -> bool:
    if not names:
        return False
    if is_secret_name(names[-1]) or (names[-1] in ("value", "default") and any(map(is_secret_name, names[-2:-1]))):
        return True
    if in_keyring(names):
        return True
    return any(map(is_bag, names[:-1])) and not _HARMLESS_IN_BAG.fullmatch(_words(names[-1]))
