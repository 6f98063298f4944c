"""Write a server's texts as config values, with an expression where one reads a secret or a variable."""

from __future__ import annotations

import copy
import json
import re
from dataclasses import dataclass, field

from dshconf.editing.mcp.placeholders import Computed, Input, Part, Secret, Unexpanded, Variable
from dshconf.editing.mcp.secrets import ServerSecrets, needs_json
from dshconf.secrets.masking import Secrets
from dshconf.secrets.names import is_secret_name
from dshconf.secrets.written_down import secret_paths
from dshconf.syntax.values import KeyPath, Mapping, Value, js, value_at

_SCHEME = re.compile(r"(?i)(?:Bearer|Basic|token) +")
_SHORT_SECRET_NAME = re.compile(r"(?i)(?:^|[-_])(?:pw|pin|ak|sk)$|(?<!by)(?<!com)pass(?:code)?$|\w(?<!old)pwd$")
_PLAIN_PIECE = re.compile(r"[A-Z]?[a-z]{0,14}|[a-z\d]{1,3}|\d+|[^\x00-\x7f]+")
_UNSET = "${unset}"


@dataclass
class References:
    """Writes one server's config. `variables` gathers those that the user has to set, with a path that reads each."""

    secrets: ServerSecrets
    variables: dict[str, KeyPath] = field(default_factory=dict)

    def rewrite(self, config: Mapping, texts: dict[KeyPath, list[Part]]) -> Mapping:
        literal = _with_values(config, {path: "".join(map(_literal, parts)) for path, parts in texts.items()})
        known, places = Secrets(), set(secret_paths(literal))
        known.learn(literal)
        values = {}
        for path, parts in texts.items():
            label, text = _label(literal, path), value_at(literal, *path)
            if _SHORT_SECRET_NAME.search(label) or _follows_a_user(literal, path):
                parts = _hide_from(0, parts)
            elif path in places and not _is_plain(known, text, path):
                is_whole = path[0] in ("env", "headers") and len(parts) == 1
                parts = _hide_from(0 if is_whole else _first_secret(known, text, path), parts)
            values[path] = self._value(parts, path, label)
        return _with_values(config, values)

    def _value(self, parts: list[Part], path: KeyPath, label: str) -> Value:
        texts = [part if isinstance(part, str) else part.text for part in parts if isinstance(part, str | Unexpanded)]
        if len(texts) == len(parts):
            return "".join(texts)
        template = ""
        for part in parts:
            if isinstance(part, str):
                template += _in_template(part)
            elif isinstance(part, Unexpanded):
                template += _in_template(part.text)
            elif len(parts) == 1:
                return js(self._source(part, path, label))
            else:
                template += "${" + self._source(part, path, label) + "}"
        return js(f"`{template}`")

    def _source(self, part: Computed | Secret | Input | Variable, path: KeyPath, label: str) -> str:
        """Return the expression for a part. A variable that is not set gives a placeholder, never an empty text.

        `undefined` would fail the row: dsh then prints its whole config, and 0.1.x does not start.
        """
        if isinstance(part, Computed):
            return part.source
        if isinstance(part, Secret):
            name = self.secrets.keep(label, part.text, path)
            if needs_json(part.text):
                return f"JSON.parse({_read(name)} ?? {_quoted(json.dumps(_UNSET))})"
            return f"{_read(name)} ?? {_quoted(_UNSET)}"
        if isinstance(part, Input):
            name, unset = self.secrets.reserve(part.id), _UNSET
        elif part.default is None:
            name, unset = part.name, f"${{{part.name}}}"
        else:
            if part.default and (part.is_secret or is_secret_name(part.name)):
                return f"{_read(part.name)} || ({self._source(Secret(part.default), path, label)})"
            return f"{_read(part.name)} || {_quoted(part.default)}"
        self.variables.setdefault(name, path)
        return f"{_read(name)} ?? {_quoted(unset)}"


def _literal(part: Part) -> str:
    """Return what the file itself says of a part."""
    if isinstance(part, Variable):
        return part.default or ""
    return part if isinstance(part, str) else ""


def _is_plain(known: Secrets, text: str, path: KeyPath) -> bool:
    """Whether a variable or a header holds only words and numbers, as `eu-west-1` does, under a harmless name."""
    if path[0] not in ("env", "headers") or is_secret_name(str(path[-1])) or known.spans(text) or _SCHEME.match(text):
        return False
    return all(_PLAIN_PIECE.fullmatch(piece) for piece in re.split(r"[-_.,/ ]", text))


def _follows_a_user(config: Mapping, path: KeyPath) -> bool:
    """Whether an argument is the password of `-u NAME -p WORD`. Without a user, `-p` may mean a port or a package."""
    index = path[-1]
    if not (isinstance(index, int) and index and config["args"][index - 1] == "-p"):
        return False
    has_user = any(word in config["args"] for word in ("-u", "--user", "--username"))
    return has_user and not re.fullmatch(r"[\d.:]+(?:/tcp|/udp)?", config["args"][index])


def _label(config: Mapping, path: KeyPath) -> str:
    """Return the key of a value, or the flag before an argument."""
    if isinstance(path[-1], str):
        return path[-1]
    if joined := re.match(r"(--[A-Za-z-]{2,30})=", config["args"][path[-1]]):
        return joined[1]
    before = config["args"][path[-1] - 1] if path[-1] else ""
    return before if re.fullmatch(r"--[A-Za-z-]{2,30}", before) else "argument"


def _first_secret(known: Secrets, text: str, path: KeyPath) -> int:
    """Return where the word starts that holds the first secret of a text."""
    masked = known.redact(text, path, lambda _: "\0")
    start = max(0, masked.find("\0"))
    if start == 0 and (scheme := _SCHEME.match(text)):
        return scheme.end()
    while start and (text[start - 1].isalnum() or text[start - 1] in "-_"):
        start -= 1
    host = re.match(r"https?://[^/@?#]+/", text)
    if host and start < host.end() and re.fullmatch(r"(?:[a-z]{2,6}|\d{1,5})/", text[start : host.end()]):
        return host.end()  # a random path ran together with the end of the host
    return start


def _hide_from(start: int, parts: list[Part]) -> list[Part]:
    """Make a secret of all literal text from `start` on, since nothing tells for sure where a password ends."""
    hidden: list[Part] = []
    for part in parts:
        text = _literal(part)
        kept, rest = text[: max(0, start)], text[max(0, start) :]
        start -= len(text)
        if not rest or (len(parts) > 1 and not re.search(r"\w", rest)):
            hidden.append(part)
        elif isinstance(part, Variable):
            hidden.append(part._replace(is_secret=True))
        elif kept:
            hidden += [kept, Secret(rest)]
        else:
            hidden.append(Secret(rest))
    return hidden


def _with_values(config: Mapping, values: dict[KeyPath, Value]) -> Mapping:
    config = copy.deepcopy(config)
    for path, value in values.items():
        if len(path) == 1:
            config[str(path[0])] = value
        else:
            config.setdefault(str(path[0]), {})[path[1]] = value
    return config


def _read(name: str) -> str:
    if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        return f"process.env.{name}"
    return f"process.env[{_quoted(name)}]"


def _quoted(text: str) -> str:
    """Return a JavaScript string in single quotes."""
    return "'" + _escaped(text).replace("'", "\\'") + "'"


def _in_template(text: str) -> str:
    return _escaped(text).replace("`", "\\`").replace("${", "\\${")


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1].replace('\\"', '"')
