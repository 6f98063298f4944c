"""Stand-ins for the user's secrets, for a trial whose programs cannot all be kept off the network."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import field
from pathlib import Path

from dshconf.base.frozen import frozen
from dshconf.base.named_tuple import NamedTuple
from dshconf.composition.layers import Layer
from dshconf.home.environment import read_environment
from dshconf.home.stack import Stack
from dshconf.secrets.masking import Secrets
from dshconf.secrets.names import is_secret_name
from dshconf.syntax.values import Value, leaves

# Such as `sk-`, `ghp_` or `Bearer `, which plugins check for.
_PREFIX = re.compile(r"(?:Bearer |Basic )?(?:[a-z]{2,6}[-_](?=.{12}))?")
_SHORTEST = 4


class StandIn(NamedTuple):
    secret: str
    text: str
    key: str | None  # set for a secret such as "postgres", which is one only as the whole value of this key

    def put_in(self, value: str, key: str | None) -> str:
        if self.key is None:
            return value.replace(self.secret, self.text)
        return self.text if (key, value) == (self.key, self.secret) else value


@frozen
class StandIns:
    of_variables: list[StandIn] = field(default_factory=list)
    of_files: list[StandIn] = field(default_factory=list)

    @property
    def for_guards(self) -> list[StandIn]:
        """This goes into a file, so it lacks the secrets that are in none."""
        return [*self.of_files, *(each._replace(secret=each.text) for each in self.of_variables)]

    def in_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {name: self._in_text(value, name) for name, value in variables.items()}

    def put_in_file(self, file: Path) -> None:
        """Replace the secrets in a scratch copy of a `.env`. The guards see to those that go by their key."""
        if file.is_file():
            text = self._in_text(file.read_bytes().decode(errors="surrogateescape"), None)
            file.unlink()  # it may be a link
            file.write_bytes(text.encode(errors="surrogateescape"))

    def _in_text(self, text: str, key: str | None) -> str:
        for stand_in in (*self.of_variables, *self.of_files):
            text = stand_in.put_in(text, key)
        return text


def find_stand_ins(stack: Stack, layers: Iterable[Layer]) -> StandIns:
    """Find the secrets among the variables, in the `.env` files and in the layers that dsh does not ship."""
    selection, runtime = stack.selection, stack.runtime
    variables = dict(selection.inherited)
    in_variables = Secrets()
    in_variables.learn_variables(variables)

    environment = read_environment(
        selection.inherited, runtime.machine.cwd, selection.home, runtime.behaviour, stack.texts
    )
    values: list[Value] = [file.values for file in environment.files]
    values += [source.document.value for layer in layers if not layer.is_shipped for source in layer.sources]
    in_files = Secrets()
    in_files.learn(values)
    return StandIns(_stand_ins(in_variables, variables), _stand_ins(in_files, values))


def _stand_ins(secrets: Secrets, values: Value) -> list[StandIn]:
    found = [StandIn(secret, _look_alike(secret), None) for secret in sorted(secrets.known, key=len, reverse=True)]
    for path, value in leaves(values):
        if not isinstance(value, str) or len(value) < _SHORTEST or os.path.isabs(value) or value in secrets.known:
            continue
        key = str(path[-1])
        if key != "key" and is_secret_name(key):
            found.append(StandIn(value, _look_alike(value), key))
    return found


def _look_alike(secret: str) -> str:
    """Return a text of the same form, so that a plugin which checks only that is content."""
    if secret.startswith('"'):  # it is stored as JSON, in which another letter would be no escape
        secret = re.sub(r"\\u[0-9a-fA-F]{4}|\\.", "a", secret)
    prefix = _PREFIX.match(secret)
    start = prefix.end() if prefix else 0
    rest = re.sub(r"[^\W\d_]", lambda letter: "A" if letter[0].isupper() else "a", secret[start:])
    return secret[:start] + re.sub(r"\d", "0", rest)
