"""Which pieces of a configuration touch the sandbox or approvals, whether or not dsh can make sense of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from dshconf.analysis.permissions import FULL_ACCESS
from dshconf.composition.rows import Row
from dshconf.findings import Location, Related
from dshconf.installation.runtime.roles import is_guard
from dshconf.running.partial.pieces import Piece
from dshconf.syntax.values import leaves, truthy, value_at

_TOUCHES = "concerns the sandbox or approvals"


def guarding_pieces(pieces: Iterable[Piece], rows: Sequence[Row]) -> list[Related]:
    """Find pieces that concern the sandbox. Comparing values misses one such as `mode: readonly`."""
    ids = _guard_ids(rows)
    return [
        Related(piece.location, f"{piece.label} {_TOUCHES}")
        for piece in pieces
        if value_at(piece.value, "id") in ids or is_guard(str(value_at(piece.value, "name")))
        if not _only_loosens(piece)
    ]


def guarding_lines(lines: Iterable[tuple[Location, str]], rows: Sequence[Row]) -> Iterator[Related]:
    """Yield the lines of unreadable entries that name a row of the sandbox or approvals."""
    ids = _guard_ids(rows)
    for place, line in lines:
        found = re.match(r"[^#]*?\bid['\"]?\s*[:： ]\s*['\"]?([\w-]+)", line)
        if found and found[1] in ids:
            yield Related(place, f"cannot be read, but {_TOUCHES}")


def _guard_ids(rows: Sequence[Row]) -> list[str]:
    return [row.id for row in rows if row.id and is_guard(row.name)]


def _only_loosens(piece: Piece) -> bool:
    config = value_at(piece.value, "config")
    asked = [value for path, value in leaves(config) if path in (("mode",), ("defaultPreset",))]
    return asked == [FULL_ACCESS] or (truthy(value_at(piece.value, "disabled")) and not truthy(config))
