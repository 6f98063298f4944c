"""What `snapshot` and `catalog` say about the file that they made."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dshconf.findings import counted
from dshconf.messages import listing
from dshconf.report.presenter import Presenter
from dshconf.report.terminal import Line
from dshconf.syntax.values import Mapping

if TYPE_CHECKING:
    from dshconf.operations.catalog import CatalogFile
    from dshconf.operations.snapshot import Recorded


def snapshot_json(recorded: Recorded, show: Presenter) -> Mapping:
    snapshot, text, file, changed = recorded
    return {"file": file and str(file), "changed": changed, "rows": len(snapshot.rows), "text": None if file else text}


def snapshot_text(recorded: Recorded, show: Presenter, *, output: str | None) -> str | list[Line]:
    """Say what was written to `output`. Without a file, the answer is the snapshot itself."""
    snapshot, text, file, changed = recorded
    if file is None:
        return text
    rows, summary = counted(len(snapshot.rows), "row"), snapshot.summary
    facts = f"{rows} of {snapshot.profile}, for dsh {summary.runtime} on {summary.platform}"
    return [[f"Wrote {output}: {facts}" if changed else f"{output} is up to date: {facts}"]]


def catalog_json(found: CatalogFile, show: Presenter) -> Mapping:
    return found._asdict() | {"file": str(found.file)}


def catalog_text(found: CatalogFile, show: Presenter) -> list[Line]:
    plugins = counted(found.plugins, "plugin")
    lines: list[Line] = [[f"The catalog of dsh {found.version} is {found.source}: {plugins}, in {found.file}"]]
    if found.unobserved:
        lines.append([f"These would not start, so their services and tools are unknown: {listing(found.unobserved)}"])
    return lines
