"""The entry list as YAML that dsh can read."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from dshconf.base.findings import Finding
from dshconf.base.named_tuple import NamedTuple
from dshconf.base.results import result
from dshconf.composition.layers import Layer
from dshconf.operations.compose import Composed
from dshconf.report.encoding import result_of
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import inert, no_commands
from dshconf.syntax.values import Value
from dshconf.syntax.writer import to_yaml


@result()
class Entries(NamedTuple):
    entries: list[Value]
    warnings: list[Finding]  # those of dsh's dump


@result_of(Composed)
def entries_of(composed: Composed, show: Presenter) -> Entries:
    return Entries([show.json(entry) for entry, _ in _entries(composed, show)], composed.warnings)


def compose_yaml(composed: Composed, show: Presenter) -> str:
    """Write runs of entries under the `# ==` comments of dsh's dump."""
    parts = [
        f"# == {no_commands(inert(comment))}\n{to_yaml([show.value(entry) for entry, _ in run])}"
        for comment, run in groupby(_entries(composed, show), key=lambda pair: _origin_comment(pair[1]))
    ]
    return "".join(parts) or "[]\n"


def _entries(composed: Composed, show: Presenter) -> list[tuple[Value, Sequence[Layer]]]:
    """Each entry with the layers that touched it. What an expression took from a secret variable is masked."""
    touched = zip(composed.composition.entries, composed.composition.touched_by, strict=True)
    if composed.mount is None:
        return list(touched)
    from dshconf.mount.effective_rows import effective_data
    from dshconf.report.decisions import decided_value

    layers, reveal = {id(entry): by for entry, by in touched}, partial(decided_value, show=show)
    return [(effective_data(row, composed.mount, reveal), layers[id(row.data)]) for row in composed.rows]


def _origin_comment(layers: Sequence[Layer]) -> str:
    first, *later = (layer.name for layer in layers)
    return f"{first}, patched by {', '.join(later)}" if later else first
