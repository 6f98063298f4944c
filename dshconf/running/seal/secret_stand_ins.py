"""Stand-ins for the user's secrets, for a trial whose programs cannot all be kept off the network."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dshconf.analysis.secrets.masking import Secrets
from dshconf.analysis.secrets.names import is_secret_name
from dshconf.composition.layers import Layer
from dshconf.installation.home.environment import read_environment
from dshconf.installation.home.stack import Stack
from dshconf.syntax.values import leaves

# Such as `sk-`, `ghp_` or `Bearer `, which plugins check for.
_PREFIX = re.compile(r"(?:Bearer |Basic )?(?:[a-z]{2,6}[-_](?=.{12}))?")
_SHORTEST, _SHORTEST_PART = 4, 8


@dataclass(frozen=True)
class StandIns:
    pairs: list[tuple[str, str]] = field(default_factory=list)  # each secret with its stand-in, the longest first

    def in_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {name: self._in_text(value) for name, value in variables.items()}

    def put_in_file(self, file: Path) -> None:
        """Replace the secrets in a scratch copy of a `.env`. The guards see to the short ones."""
        if file.is_file():
            text = self._in_text(file.read_bytes().decode(errors="surrogateescape"))
            file.unlink()  # it may be a link
            file.write_bytes(text.encode(errors="surrogateescape"))

    def _in_text(self, text: str) -> str:
        for secret, stand_in in self.pairs:
            if len(secret) >= _SHORTEST_PART:
                text = text.replace(secret, stand_in)
        return text


def find_stand_ins(stack: Stack, layers: Iterable[Layer]) -> StandIns:
    """Find the secrets among the variables, in the `.env` files and in the layers that dsh does not ship."""
    selection, runtime = stack.selection, stack.runtime
    environment = read_environment(
        selection.inherited, runtime.machine.cwd, selection.home, runtime.behaviour, stack.texts
    )
    secrets = Secrets()
    secrets.learn_variables(selection.inherited)
    named = list(environment.values.items())
    for file in environment.files:
        secrets.learn_variables(file.values, written=True)
    for layer in layers:
        for source in layer.sources:
            if layer.is_shipped:
                continue
            secrets.learn(source.document.value)
            named += [(str(path[-1]), value) for path, value in leaves(source.document.value) if path]
    found = set(secrets.known)
    for name, value in named:
        if not isinstance(value, str) or len(value) < _SHORTEST or os.path.isabs(value):
            continue
        if name != "key" and is_secret_name(name):
            found.add(value)
    return StandIns([(secret, _stand_in(secret)) for secret in sorted(found, key=len, reverse=True)])


def _stand_in(secret: str) -> str:
    """Return a text of the same form, so that a plugin which checks only that is content."""
    prefix = _PREFIX.match(secret)
    start = prefix.end() if prefix else 0
    rest = re.sub(r"[^\W\d_]", lambda letter: "A" if letter[0].isupper() else "a", secret[start:])
    return secret[:start] + re.sub(r"\d", "0", rest)
