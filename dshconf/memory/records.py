"""A boot as JSON without its secrets, and back."""

from __future__ import annotations

import dataclasses
import json
import re
import typing
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from types import UnionType
from typing import Any
from urllib.parse import quote

from dshconf.analysis.mounting.boot_report import Boot
from dshconf.analysis.mounting.model import Mount
from dshconf.analysis.secrets import Secrets, is_secret_name, is_secret_place, replace_spans
from dshconf.findings import notice
from dshconf.syntax.values import Value, as_text, leaves

# Fields that name rows, tools and services. Any other may hold whatever a plugin or a server chose to say.
_NAMES = frozenset(
    "id package preset group state name realm needs lacks outcome launcher_services default_preset".split()  # noqa: SIM905
)
_SHORTEST_SECRET, _SHORTEST_CLIPPED = 4, 200


def to_record(boot: Boot, mount: Mount, secrets: Secrets) -> dict[str, Any]:
    """Make a boot fit to store. `mount` has the decided configs, and `secrets` those that the run has met."""
    mask = _masker(mount, secrets)

    def plain(value: Any, field: str) -> Any:
        if dataclasses.is_dataclass(value):
            return {each.name: plain(getattr(value, each.name), each.name) for each in dataclasses.fields(value)}
        if hasattr(value, "_asdict"):
            return {name: plain(item, name) for name, item in value._asdict().items()}
        if isinstance(value, tuple):
            return [plain(item, field) for item in value]
        return value if not isinstance(value, str) else secrets.scrub(value) if field in _NAMES else mask(value)

    notices = [[n.rule, mask(n.message), mask(n.hint) if isinstance(n.hint, str) else ""] for n in boot.notices]
    return {"boot": plain(dataclasses.replace(boot, notices=()), ""), "notices": notices}


def from_record(record: dict[str, Any]) -> Boot:
    built: dict[Any, Any] = {}  # a tool's row must be the very object that is among the rows

    def build(kind: Any, value: Any) -> Any:
        if not isinstance(value, list | dict):
            return value
        if isinstance(kind, UnionType):
            kind = kind.__args__[0]
        if isinstance(value, list):
            return tuple(build(kind.__args__[0], item) for item in value)
        made = kind(**{name: build(_field_types(kind)[name], item) for name, item in value.items()})
        return built.setdefault((kind, made), made)

    boot: Boot = build(Boot, record["boot"])
    return dataclasses.replace(boot, notices=tuple(notice(*each) for each in record["notices"]))


@cache
def _field_types(kind: Any) -> dict[str, Any]:
    return typing.get_type_hints(kind)


def _masker(mount: Mount, secrets: Secrets) -> Callable[[str], str]:
    """Mask more than output does: also short secrets, those that are secret by their place, and escaped ones."""
    values = {value for name, value in mount.inputs.decider.target.env.items() if is_secret_name(name)}
    for row, mounted in mount.rows.items():
        if not row.children:
            held = ((path, value) for path, value in leaves(mounted.config) if isinstance(value, str | int))
            values.update(as_text(value) for path, value in held if is_secret_place(path))
            values.update(_behind_secret_flags(mounted.config))
    values |= {value.partition(" ")[2] for value in values}  # as in "Bearer TOKEN"
    values -= {"true", "false"}
    spellings = {
        spelling
        for value in values
        for spelling in (value, *value.splitlines(), json.dumps(value)[1:-1], quote(value.encode(errors="replace"), ""))
        if len(spelling.strip()) >= _SHORTEST_SECRET
    }

    @cache
    def mask(text: str) -> str:
        found = (match.span() for word in spellings if word in text for match in re.finditer(re.escape(word), text))
        cut = (span for word in spellings for span in _cut_off(word, text)) if len(text) > _SHORTEST_CLIPPED else ()
        return replace_spans(text, [*found, *cut, *secrets.spans(text), *mount.secrets.spans(text)])

    return mask


def _cut_off(secret: str, text: str) -> Iterator[tuple[int, int]]:
    """Find the piece of a secret with which a clipped text begins or ends."""
    for size in range(_SHORTEST_SECRET, min(len(secret), len(text))):
        if text.startswith(secret[-size:]):
            yield 0, size
        if text.endswith(secret[:size]):
            yield len(text) - size, len(text)


def _behind_secret_flags(config: Value) -> Iterator[str]:
    words = [as_text(value) for path, value in leaves(config) if path and isinstance(path[-1], int)]
    return (word for flag, word in pairwise(words) if flag.startswith("-") and "=" not in flag and is_secret_name(flag))
