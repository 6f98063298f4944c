"""Rewrite a server's config so that it reads its secrets, and another client's `${NAME}`, from the environment."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from dshconf.analysis.audit.literal_secrets import secret_paths
from dshconf.analysis.secrets.masking import Secrets
from dshconf.editing.text.keys import with_value
from dshconf.syntax.values import KeyPath, Mapping, Value, js, leaves, value_at

_REFERENCE = re.compile(r"\$?\{(?:env|input):([\w.-]+)\}|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_OF_THE_EDITOR = {"workspaceFolder": "process.cwd()", "userHome": "process.getBuiltinModule('node:os').homedir()"}
_HOLE = "\0"


class Variable(NamedTuple):
    name: str
    server: str
    path: KeyPath  # in the server's config
    is_secret: bool  # else the config named the variable itself


@dataclass
class References:
    """Hands out variables. One that is `taken` may hold another server's secret, and is never given a new one."""

    taken: set[str]
    variables: list[Variable] = field(default_factory=list)
    _by_secret: dict[str, str] = field(default_factory=dict)

    def rewrite(self, config: Mapping) -> Mapping:
        secrets, server = Secrets(), config["serverName"]
        secrets.learn(config)
        places = set(secret_paths(config))
        # A variable of the server keeps its name, so those go first.
        for path, value in sorted(leaves(config), key=lambda leaf: leaf[0][0] != "env"):
            if not isinstance(value, str) or path == ("serverName",):
                continue
            holes: list[str] = []
            if _REFERENCE.search(value):
                holes = [self._named(found, server, path) for found in _REFERENCE.finditer(value)]
                value = _REFERENCE.sub(_HOLE, value)
            elif path in places:
                value, holes = self._without_secrets(value, secrets, config, path)
            if holes and value.count(_HOLE) == len(holes):
                config = with_value(config, path, js(_expression(value, holes)))
        return config

    def _named(self, found: re.Match[str], server: str, path: KeyPath) -> str:
        if found[2] in _OF_THE_EDITOR:
            return _OF_THE_EDITOR[found[2]]
        name = found[2] or (_as_name(found[1]) if "{input:" in found[0] else re.sub(r"\W", "_", found[1]))
        if found[3] is None:
            self.variables.append(Variable(name, server, path, False))
        return _read(name, found[3] or "")

    def _without_secrets(self, text: str, secrets: Secrets, config: Mapping, path: KeyPath) -> tuple[str, list[str]]:
        pieces: list[str] = []

        def cut(piece: str) -> str:
            scheme = re.match(r"(?:Bearer|Basic|token) +", piece) if path[0] == "headers" else None
            pieces.append(piece[scheme.end() if scheme else 0 :])
            return (scheme[0] if scheme else "") + _HOLE

        rest = secrets.redact(text, path, cut)
        return rest, [_read(self._variable(piece, config, path)) for piece in sorted(pieces, key=text.find)]

    def _variable(self, secret: str, config: Mapping, path: KeyPath) -> str:
        server, key = config["serverName"], path[-1]
        before: Value = value_at(config, *path[:-1], key - 1) if isinstance(key, int) else key
        label = before if isinstance(before, str) and re.fullmatch(r"-*[\w-]{3,40}", before) else "secret"
        label = "token" if label.lower() == "authorization" else "secret" if label == "url" else label
        own = _as_name(f"{server}_{label.lstrip('-')}")
        names = [str(key)] if path[0] == "env" and re.fullmatch(r"(?!DSH_)[A-Za-z_]\w*", str(key), re.ASCII) else []
        names += [own, *(f"{own}_{number}" for number in range(2, len(self.taken) + 3))]
        name = next(name for name in names if name not in self.taken or self._by_secret.get(name) == secret)
        self.taken.add(name)
        self._by_secret[name] = secret
        self.variables.append(Variable(name, server, path, True))
        return name


def _as_name(text: str) -> str:
    """dsh refuses a `.env` that sets a name with its own prefix."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).upper()
    return f"MCP_{name}" if re.match(r"\d|DSH_", name) else name


def _read(name: str, default: str = "") -> str:
    """Without the fallback, an unset variable would fail the row's schema, or be sent as "undefined"."""
    return f"process.env.{name} || {json.dumps(default)}" if default else f"process.env.{name} ?? ''"


def _expression(text: str, holes: list[str]) -> str:
    if text == _HOLE:
        return holes[0]
    parts = re.sub(r"[`\\]|\$(?=\{)", r"\\\g<0>", text).split(_HOLE)
    return "`" + "".join(f"{part}${{{hole}}}" for part, hole in zip(parts, holes, strict=False)) + parts[-1] + "`"
