"""Which values are secrets: by the key they stand under, by their shape, or because we met them before."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from dshconf.syntax.values import JS_KEY, KeyPath, Value, as_text, children, is_js, is_leaf, js

MASK = "********"
Replace = Callable[[str], str]

_SECRET_WORD = re.compile(
    r"(?:^|_)(?:\w*(?:apikey|secret|password|passwd|passphrase|token|credential)s?|(?:pass|pwd|pat|auth|authorization"
    r"|cookie|bearer|jwt|dsn|signature|sig|psk)|\w+_keys?|(?:access|private|license|app)key|session_id"
    r"|auth(?:orization)?_header"
    r"|connection_string|webhook(?:_url)?)(?:_(?:\d+|value|b64|base64|json|prod|dev|test|old|new))?$"
    r"|^key$|(?:^|_)(?:secret|password|api_key)_|密钥|密码|令牌"
)
# Counts of model tokens, keys that index something, and names of where a secret is kept.
_NOT_SECRET = re.compile(
    r"(?:^|_)(?:max|min|total|input|output|num|budget|reserve|retain|inline)_\w*tokens?$|\w_tokens$(?<!auth_tokens)"
    r"(?<!api_tokens)(?<!access_tokens)|_(?:env|envs|var|ref|file|path|dir|name|mode|type|ttl|ms|length|provider)$"
    r"|(?<!auth)(?<!authorization)_header$"
    r"|(?:^|_)(?:sort|cache|primary|storage|short|hot|public|locale|settings?|config|route|i18n)_keys?$"
)
_BAGS = re.compile(r"(?:^|_)(?:headers|env|environment|secrets|credentials|cookies)$")
# A mapping under such a name holds one secret for each service, beside settings such as these.
_KEYRING = re.compile(r"(?:apikey|secret|password|passphrase|token|_key)s?$")
_BESIDE_KEYS = re.compile(
    r"(?:max|min|total|input|output|budget|limit|reserve)(?:_\w+)?"
    r"|(?:\w+_)?(?:env|var|ref|file|path|dir|name|header|mode|type|ttl|ms|length|provider|source|url)"
    r"|from|encoding|tokenizer|model|(?:\w+_)?(?:at|count|threshold|window)"
)
_HARMLESS_IN_BAG = re.compile(
    r"content_type|accept(?:_\w+)?|user_agent|path|home|lang|lc_\w+|tz|term|shell|node_env|no_color|debug"
    r"|\w*(?:log_level|_dir|_path|_port|_host|_url|_proxy|_mode|_model|_version|_region)"
)
_SHAPES = re.compile(
    r"(?<![\w-])(?P<a>(?:sk|pk|rk)[-_][\w-]{12,}|(?:gh[pousr]|github_pat|hf|npm)_\w{16,}|glpat-[\w-]{16,}|AKIA[A-Z0-9]{16}"
    r"|xox[abpr]-[\w-]{10,}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})"
    r"|\b(?:Bearer|Basic) +(?P<b>(?=[\w.~+/=-]*[\d_=-]|[a-z]*[A-Z][a-z]*[A-Z])[\w.~+/=-]{6,})"
    r"|://[^/\s:@'\"]*:(?P<c>[^/\s'\"]+)@|://(?P<d>[^/\s:@'\"]{12,})@"
    r"|hooks\.slack\.com/services/(?P<e>[\w/]+)|/(?:api/webhooks|bot/v2/hook)/(?P<f>[\w/-]{12,})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?P<g>[^-]+)|\A(?:[Tt]oken|Api-?Key) +(?P<h>(?=\S*[\dA-Z])\S{8,})\Z"
)
_ASSIGNED = re.compile(
    r"""(?<![\w-])(?:(?P<flag>--[\w-]{1,60}) +(?!-)|(?P<name>[\w-]{1,60})(?:=(?!=)|"\s*:\s*(?=")))(?P<quote>["'])?"""
    r"""(?P<value>[^\s&"';,)](?(quote)[^"'\n]*|[^\s&"';,)]*))"""
)
# A header or a variable as one argument, which no shell splits. A scope, a volume or an image is neither.
_ARGUMENT = re.compile(r"([\w-]{1,60})(?:=(?!=)|: +|:(?!/|[a-z_]{1,12}\Z|v?\d{1,3}(?:\.\d+)*\Z))")
_HEADER_NAME = re.compile(r"authorization|(?:x-|api-)[a-z-]+", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"(?:\w+ )?\$\{\w+\}|\$[A-Z_]+|<[\w -]+>|\{\{?[\w .]+\}\}?")
_JS_STRING = re.compile(r"""(['"`])((?:\\.|(?!\1)[^\\])*)\1""", re.DOTALL)
_SHORTEST_KNOWN = 8


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name[:200])).strip("_").lower()


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Return whether a name is a secret's: `apiKey` and `--password` are, and `apiKeyEnv` is not."""
    words = _words(name)
    return name != "PWD" and _SECRET_WORD.search(words) is not None and not _NOT_SECRET.search(words)


@lru_cache(maxsize=4096)
def is_bag(name: str) -> bool:
    """Return whether values under this key are secret whatever they are called, as under `headers` and `env`."""
    return _BAGS.search(_words(name)) is not None


@lru_cache(maxsize=4096)
def _is_keyring(name: str) -> bool:
    return is_secret_name(name) and _KEYRING.search(_words(name)) is not None


def _in_keyring(names: Sequence[str]) -> bool:
    return any(map(_is_keyring, names[:-1])) and not _BESIDE_KEYS.fullmatch(_words(names[-1]))


def _secret_in_argument(argument: str) -> str:
    """The end of `X-Api-Key:…` or `PASSWORD=…`, also behind a flag as in `--header=X-Api-Key: …`."""
    found = _ARGUMENT.match(argument)
    if found and argument.startswith("-") and not is_secret_name(found[1]):
        found = _ARGUMENT.match(argument, found.end())
    secret = argument[found.end() :] if found and is_secret_name(found[1]) else ""
    return "" if not secret or _PLACEHOLDER.fullmatch(secret) else secret


def _names_a_header(path: KeyPath, text: str) -> bool:
    """`authHeader` holds a header's value for some plugins, and its name for others."""
    return str(path[-1]).lower().endswith("header") and _HEADER_NAME.fullmatch(text) is not None


def _is_secret_flag(word: Value) -> bool:
    return isinstance(word, str) and word.startswith("-") and "=" not in word and is_secret_name(word)


def is_secret_place(path: KeyPath) -> bool:
    names = [key for key in path if isinstance(key, str)]
    if not names:
        return False
    if is_secret_name(names[-1]) or (names[-1] in ("value", "default") and any(map(is_secret_name, names[-2:-1]))):
        return True
    if _in_keyring(names):
        return True
    return any(map(is_bag, names[:-1])) and not _HARMLESS_IN_BAG.fullmatch(_words(names[-1]))


@lru_cache(maxsize=256)
def spans_in_text(text: str) -> tuple[tuple[int, int], ...]:
    """Find secrets that show by their shape: tokens, passwords in URLs, `?key=…` and `--token …`."""
    return tuple(_shaped_spans(text)) if len(text) >= 6 else ()


def _shaped_spans(text: str) -> Iterator[tuple[int, int]]:
    for found in _SHAPES.finditer(text):
        if "${" not in found[found.lastgroup or 0]:
            yield found.span(found.lastgroup or 0)
    if "=" in text or "--" in text or '":' in text:
        position = 0
        while assigned := _ASSIGNED.search(text, position):
            secret = is_secret_name(assigned["flag"] or assigned["name"]) and assigned["value"][0] not in "$<{"
            if secret:
                yield assigned.span("value")
            position = assigned.end() if secret else assigned.start("value")


def _spans_in_code(source: str, secret_place: bool) -> Iterator[tuple[int, int]]:
    """String literals of an expression that stand for a secret, such as the fallback of a key."""
    if "'" in source or '"' in source or "`" in source:
        reads_secret = any(map(is_secret_name, re.findall(r"""env(?:\??\.|\[['"])(\w+)""", source)))
        for found in _JS_STRING.finditer(source):
            before, text = source[max(0, found.start() - 80) : found.start()].rstrip(), found[2]
            fixed = re.sub(r"\$\{[^}]*\}|^(?:Bearer|Basic|token)\b", "", text).strip()
            if not re.search(r"\w", fixed) or re.search(r"(?:env\[|\.get\(|Module\(|[=!]==?)$", before):
                continue
            key = re.search(r"""([\w-]+)['"]?\s*:$""", before)
            is_key = re.match(r"\s*:", source[found.end() :]) and not before.endswith("?")
            is_fallback = reads_secret and before.endswith(("??", "||"))
            if not is_key and (secret_place or is_fallback or (key and is_secret_name(key[1]))):
                yield found.span(2)
    yield from spans_in_text(source)


def _mask(_: str) -> str:
    return MASK


def replace_spans(text: str, spans: Iterable[tuple[int, int]], replace: Replace = _mask) -> str:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    for start, end in reversed(merged):
        text = text[:start] + replace(text[start:end]) + text[end:]
    return text


class Secrets:
    """Hides secrets. Those met by `learn` are hidden wherever they turn up again, as in an error message."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._arguments: set[str] = set()  # list items that follow a flag such as --token
        self._by_start: dict[str, set[str]] = {}
        self._clean: set[str] = set()  # keys and plugin names repeat in every row

    def learn(self, value: Value, path: KeyPath = ()) -> None:
        if not is_leaf(value):
            previous = None
            for key, item in children(value):
                if isinstance(key, int) and isinstance(item, str | int) and _is_secret_flag(previous):
                    self._arguments.add(as_text(item))
                    self.remember(as_text(item))
                self.learn(item, (*path, key))
                previous = item
        elif isinstance(value, str) or is_js(value):
            text = value if isinstance(value, str) else as_text(value[JS_KEY])
            names = [key for key in path if isinstance(key, str)]
            named = names[-1] if names else ""
            is_named = is_secret_name(named) and named != "key" and not _names_a_header(path, text)
            # `UPPER_SNAKE` there names a variable, which other rows name too.
            if isinstance(value, str) and (is_named or (_in_keyring(names) and not re.fullmatch(r"[A-Z_]+", text))):
                self.remember(text)
            elif isinstance(value, str) and path and isinstance(path[-1], int):
                self.remember(_secret_in_argument(text))
            for start, end in _spans_in_code(text, is_secret_name(named)) if is_js(value) else spans_in_text(text):
                self.remember(text[start:end])

    def learn_variables(self, variables: Mapping[str, str]) -> None:
        for name, value in variables.items():
            self.learn(value, (name,))

    def remember(self, secret: str) -> None:
        # Short texts, plain words and paths would hide too much that is no secret.
        if len(secret) >= _SHORTEST_KNOWN and not re.fullmatch(r"[a-z]{,12}|(?:[/~]|[A-Z]:\\).*", secret):
            self._known.add(secret)
            self._clean.clear()
            self._by_start.setdefault(secret[:_SHORTEST_KNOWN], set()).add(secret)

    def _known_spans(self, text: str) -> Iterator[tuple[int, int]]:
        if len(self._known) > len(text):
            starts = (text[at : at + _SHORTEST_KNOWN] for at in range(len(text)))
            candidates = {secret for start in starts for secret in self._by_start.get(start, ())}
        else:
            candidates = self._known
        for secret in candidates:
            at = text.find(secret)
            while at >= 0:
                yield at, at + len(secret)
                at = text.find(secret, at + 1)

    def spans(self, text: str) -> list[tuple[int, int]]:
        return [*self._known_spans(text), *spans_in_text(text)]

    def scrub(self, text: str, replace: Replace = _mask) -> str:
        """Mask the secrets in a free text."""
        if text in self._clean:
            return text
        if not (spans := self.spans(text)):
            self._clean.add(text)
        return replace_spans(text, spans, replace) if spans else text

    def clip(self, text: str, limit: int) -> str:
        """The start of a text, never ending in a secret: half of one would not be recognised when it is shown."""
        for start, end in sorted(self.spans(text), reverse=True) if len(text) > limit else ():
            if start < limit <= end:
                limit = start
        return text[:limit]

    def redact(self, value: Value, path: KeyPath = (), replace: Replace = _mask) -> Value:
        """Return a copy of the value at `path` without its secrets."""
        if is_js(value):
            source = as_text(value[JS_KEY])
            spans = [*self._known_spans(source), *_spans_in_code(source, is_secret_place(path))]
            return js(replace_spans(source, spans, replace))
        if isinstance(value, dict):
            return {self.scrub(key): self.redact(item, (*path, key), replace) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redact(item, (*path, index), replace) for index, item in enumerate(value)]
        if value is None or isinstance(value, bool) or value == "" or not isinstance(value, str | int | float):
            return value
        in_list = bool(path) and isinstance(path[-1], int)
        if in_list and as_text(value) in self._arguments:
            return replace(as_text(value))
        if not isinstance(value, str):
            return replace(as_text(value)) if abs(value) >= 1000 and is_secret_place(path) else value
        if is_secret_place(path) and value not in ("true", "false", "0", "1") and not _names_a_header(path, value):
            return replace(value)
        if in_list and (secret := _secret_in_argument(value)):
            return value.removesuffix(secret) + replace(secret)
        return self.scrub(value, replace)
