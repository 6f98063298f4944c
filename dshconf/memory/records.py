"""A boot as JSON without its secrets, and back."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any
from urllib.parse import quote

from dshconf.analysis.mounting import boot_report
from dshconf.analysis.mounting.boot_report import Boot
from dshconf.analysis.mounting.model import Mount
from dshconf.analysis.secrets.masking import Secrets, replace_spans
from dshconf.analysis.secrets.names import is_secret_name, is_secret_place
from dshconf.findings import notice
from dshconf.syntax.values import Value, as_text, leaves

# The fields of each record in a boot's report.
LAYOUT = {
    name: list(kind.__annotations__)
    for name, kind in vars(boot_report).items()
    if isinstance(kind, type) and kind.__module__ == boot_report.__name__
}
# Fields that name rows, tools and services. Any other may hold whatever a plugin or a server chose to say.
_NAMES = frozenset(
    "id package preset group state name realm needs lacks outcome how launcher_services default_preset".split()  # noqa: SIM905
)
_SHORTEST_SECRET, _SHORTEST_CLIPPED = 4, 200


def to_record(boot: Boot, mount: Mount, secrets: Secrets) -> dict[str, Any]:
    """Make a boot fit to store. `mount` has the decided configs, and `secrets` those that the run has met."""
    mask = _masker(mount, secrets)

    places: dict[tuple[type, object], int] = {}
    table: list[list[Any]] = []

    def plain(value: Any, field: str) -> Any:
        """Put each record into the table once, after those that it holds, and refer to it by its place."""
        if (kind := type(value)).__name__ in LAYOUT:
            if (kind, value) not in places:
                fields = [plain(getattr(value, name), name) for name in LAYOUT[kind.__name__]]
                places[kind, value] = len(table)
                table.append([kind.__name__, *fields])
            return {"at": places[kind, value]}
        if isinstance(value, tuple):
            return [plain(item, field) for item in value]
        return value if not isinstance(value, str) else secrets.scrub(value) if field in _NAMES else mask(value)

    plain(replace(boot, notices=()), "")
    notices = [[n.rule, mask(n.message), mask(n.hint) if isinstance(n.hint, str) else ""] for n in boot.notices]
    return {"boot": table, "notices": notices}


def from_record(record: dict[str, Any]) -> Boot:
    """Rebuild a boot. As in the original, a tool's row is the very object that is among the rows."""
    built: list[Any] = []

    def resolved(values: list[Any]) -> list[Any]:
        return [built[v["at"]] if type(v) is dict else tuple(resolved(v)) if type(v) is list else v for v in values]

    for kind, *fields in record["boot"]:
        built.append(getattr(boot_report, kind)(*resolved(fields)))
    boot: Boot = built[-1]
    return replace(boot, notices=tuple(notice(*each) for each in record["notices"]))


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
